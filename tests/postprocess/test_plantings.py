"""Real pictures and real shakes, with known answers planted in them."""

from functools import cache

import numpy as np
import pytest

from benchmarks.plantings import EFFECTS, FAULTS, Bed
from benchmarks.real_pairs import real_pairs, run_planting
from benchmarks.shaken import CURVES, shaken
from ingest.files.images import read_image
from postprocess.align import align
from postprocess.imaging.pixels import to_unit
from rig.simulator_settings import SimulatorSettings


@cache
def bed_of(pair):
    return Bed.of(align(read_image(pair.sharp), read_image(pair.blur)))


@pytest.fixture
def planted(real_data):
    def run(name, stem, seed=0):
        (pair,) = [pair for pair in real_pairs(real_data) if pair.blur.stem == stem]
        return run_planting(name, pair.blur.name, (FAULTS | EFFECTS)[name](bed_of(pair), np.random.default_rng(seed)))

    return run


@pytest.mark.parametrize("stem", ["realblur_crop1", "realblur_shed"])
def test_a_soft_blur_camera_is_not_taken_for_a_small_shake(planted, stem):
    assert "defocus_px" in planted("soft lens", stem, seed=11).failed


@pytest.mark.parametrize("stem", ["1_5", "1_11"])
def test_a_passer_by_of_the_walls_own_colours_is_not_taken_for_light(planted, stem):
    assert "moved_share" in planted("passer-by", stem).failed


@pytest.mark.parametrize("stem", ["realblur_shed", "1_5"])
def test_a_relief_halves_the_error_among_posts(planted, monkeypatch, stem):
    found = planted("posts", stem)
    monkeypatch.setattr("postprocess.survey.with_relief", lambda fit: fit)
    assert not found.failed
    assert found.error < 0.5 * planted("posts", stem).error


@pytest.mark.parametrize(("stem", "seed"), [("realblur_crop0", 10), ("realblur_crop0", 13), ("realblur_rack", 9)])
def test_a_large_moving_thing_does_not_carry_the_warp_off(planted, stem, seed):
    assert planted("traffic", stem, seed).error < 0.3


def test_a_moving_scenes_mask_marks_the_thing_and_little_else(planted):
    found = planted("traffic", "2_12", seed=3)
    assert not found.failed
    assert np.divide(*found.bad_points) > 0.9
    assert np.divide(*found.good_points) < 0.08


@pytest.mark.parametrize(("curve", "size"), [("sRGB", 45), ("linear", 30), ("gamma 2.2", 15), ("Sony", 70)])
def test_a_real_night_picture_is_aligned_whatever_its_curve(real_data, curve, size):
    codes = to_unit(read_image(real_data / "real-pairs/still/sharp/realblur_stairs.jpg"))
    hand = SimulatorSettings(shakes=str(real_data / "gyro/gyro_train.txt"))
    found = run_planting("shake", "stairs", shaken(codes, CURVES[curve], size, hand, np.random.default_rng(size)))
    assert not found.failed
    assert found.error < 0.15
