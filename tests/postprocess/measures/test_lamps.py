import cv2
import numpy as np
import pytest

from postprocess.measures.lamps import common_smear, lamp_shapes, longest_smear


def lamps(count, length, tubes=0, thickness=3):
    """Lamps drawn out by a slanting smear, and upright tubes."""
    clipped = np.zeros((60, 30 * (count + tubes)), np.float32)
    for index in range(count + tubes):
        start = np.array([30 * index + 10, 20])
        reach = np.rint(length * np.array([0.8, 0.6])).astype(int) if index < count else (0, 10)
        cv2.line(clipped, start, start + reach, 1, thickness)
    return lamp_shapes(clipped)


def test_round_lamps_rule_a_smear_out_even_among_tubes():
    assert longest_smear(lamps(5, 0, tubes=8)) < 1


@pytest.mark.parametrize("length", [3, 5, 9])
def test_a_true_smear_is_never_ruled_out(length):
    assert length < longest_smear(lamps(8, length)) < 4 * length


def test_a_few_lamps_say_nothing():
    assert longest_smear(lamps(3, 0)) == np.inf
    assert common_smear(lamps(3, 9)) is None


def test_lamps_that_are_all_drawn_out_alike_give_the_smear():
    length, degrees = common_smear(lamps(8, 9))
    assert length == pytest.approx(9, abs=1.5)
    assert degrees == pytest.approx(37, abs=4)


def test_pieces_of_a_highlight_neither_hide_a_smear_nor_feign_one():
    def among_pieces(length):
        clipped = np.zeros((90, 600), np.float32)
        clipped[60::4, np.arange(600) % 20 < 9] = 1
        for x in range(10, 250, 30):
            cv2.line(clipped, (x, 20), (x, 20 + length), 1, 3)
        return lamp_shapes(clipped)

    assert common_smear(among_pieces(9)) == pytest.approx((9, 90), abs=1.5)
    assert longest_smear(among_pieces(0)) < 1


@pytest.mark.parametrize(
    "shapes", [lamps(5, 0, tubes=8), lamps(5, 9, tubes=5), lamps(8, 9, thickness=1), lamps(3, 0, tubes=7)]
)
def test_tubes_among_lamps_and_pieces_of_a_highlight_give_none(shapes):
    assert common_smear(shapes) is None
