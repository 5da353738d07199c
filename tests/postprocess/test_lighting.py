"""Light against movement, and the mask, on planted pairs."""

import cv2
import numpy as np
import pytest

from postprocess.align import align
from postprocess.imaging import grid, tone
from postprocess.imaging.overlay import red_cyan
from tests.postprocess.planted import HOOK, SHAPE, leaves, move, shaken, shift

PATH = HOOK - HOOK.mean(0)
PANE, BESIDE = np.s_[100:170, 120:200], np.s_[100:170, 206:220]


@pytest.fixture(scope="module")
def scene():
    return leaves()


def aligned(sharp, blur, **options):
    """With the results back in light, and in the untrimmed frame."""
    found = align(*(tone.from_light(image.astype(np.float32)) for image in (sharp, blur)), **options)
    truth, marked = np.full_like(sharp, np.nan), np.zeros(SHAPE, bool)
    truth[found.work.box], marked[found.work.box] = tone.to_light(found.gt), found.mask == 0
    return truth, marked, list(found.work.failed), found.work.warp


def with_pane(image, gain):
    image = image.copy()
    image[PANE] *= gain
    return image


def with_walker(scene, steps):
    """The frame as it is at each of these steps to the right."""
    frames = [scene.copy() for _ in steps]
    for frame, step in zip(frames, steps, strict=True):
        frame[100:200, 100 + step : 150 + step] = leaves(5)[:100, :50] * (1.5, 0.7, 0.7)
    return frames


def test_a_clean_pair_has_a_clean_mask(scene):
    assert aligned(scene, shaken(scene, PATH))[1].mean() < 0.01


@pytest.mark.parametrize("gains", [(0.5, 1), (2, 1), (1, 1.6)])
def test_a_reflection_is_accepted_and_matched_without_a_halo(scene, gains):
    wanted = with_pane(scene, gains[1])
    truth, marked, failed, _ = aligned(with_pane(scene, gains[0]), shaken(wanted, PATH))
    assert failed == []
    assert truth[PANE].mean() == pytest.approx(wanted[PANE].mean(), rel=0.08)
    assert truth[BESIDE].mean() == pytest.approx(scene[BESIDE].mean(), rel=0.04)
    assert marked.mean() < 0.04


def test_a_reflection_too_strong_to_match_is_marked_and_not_taken_for_movement(scene):
    truth, marked, failed, _ = aligned(with_pane(0.3 * scene, 3.8), shaken(0.3 * scene, PATH))
    too_bright = cv2.blur((truth / (0.3 * scene)).mean(2), (5, 5)) > 1.3
    assert failed == []
    assert too_bright[PANE].mean() > 0.5
    assert marked[too_bright].mean() > 0.9


@pytest.mark.parametrize(("darkness", "share"), [(0.002, 0), (0.1, 1)])
def test_a_difference_is_marked_only_if_it_would_show(scene, darkness, share):
    dark = scene * darkness
    dark[:40, :40] = 0.6
    _, marked, _, _ = aligned(dark, shaken(with_pane(dark, 1.4), PATH), moving=True)
    assert marked[PANE].mean() == pytest.approx(share, abs=0.1)


def test_a_glow_in_the_blurred_frame_is_marked_and_not_painted(scene):
    glow = np.zeros_like(scene)
    glow[135, 160] = 400
    truth, marked, _, _ = aligned(scene, shaken(scene, PATH) + cv2.GaussianBlur(glow, (0, 0), 16))
    middle = np.s_[120:150, 145:175]
    assert truth[middle].mean() == pytest.approx(scene[middle].mean(), rel=0.1)
    assert marked[middle].mean() > 0.9


@pytest.mark.parametrize("travel", [2, 30])
def test_a_moving_scene_keeps_its_walker_untouched_and_marks_it(scene, travel):
    frames = with_walker(scene, np.linspace(0, travel, len(PATH)).round().astype(int))
    blur = np.mean([move(frame, shift(*point)) for frame, point in zip(frames, PATH, strict=True)], 0)
    truth, marked, failed, warp = aligned(frames[0], blur, moving=True)
    walker = np.s_[103:197, 103:147]
    assert failed == []
    assert np.hypot(*(warp.sources(SHAPE, SHAPE) - grid.centres(SHAPE, SHAPE)))[walker].max() < 0.2
    assert truth[walker].mean((0, 1)) == pytest.approx(frames[0][walker].mean((0, 1)), rel=0.03)
    assert marked[walker].mean() > 0.9
    assert marked[:, 210:].mean() < 0.02


def test_the_overlay_shows_a_mask_of_any_size():
    grey, mask = np.full((80, 80), 128, np.uint8), np.full((40, 40), 255, np.uint8)
    mask[10:20, 10:20] = 0
    yellow = red_cyan(grey, grey, mask)[..., 2] == 0
    assert yellow[20, 20:40].all()
    assert 0 < yellow[22:38, 22:38].mean() < 0.3
    assert yellow.sum() == yellow[20:40, 20:40].sum()


@pytest.mark.parametrize("colour", [(0.01, 0.01, 0.01), (0.12, 0.12, 0.12), (0.3, 0.1, 0.05)])
def test_a_plain_passer_by_is_not_taken_for_a_reflection(scene, colour):
    blur = shaken(scene, PATH)
    blur[110:200, 140:185] = colour
    truth, marked, failed, _ = aligned(scene, blur)
    assert failed == ["moved_share"]
    assert marked[110:200, 140:185].mean() > 0.9
    assert truth[110:200, 140:185].mean() == pytest.approx(scene[110:200, 140:185].mean(), rel=0.05)


@pytest.mark.parametrize("flicker", [0.6, 1, 1.45])
def test_a_clipped_lamps_glow_is_matched_and_its_streak_not_painted(scene, flicker):
    distance = np.hypot(*(np.indices(SHAPE) - np.reshape((150, 170), (2, 1, 1))))[..., None]
    night = (0.2 * scene + 30 * np.exp(-((distance / 2) ** 4)) + 0.4 * np.exp(-distance / 4)).astype(np.float32)
    truth, _, failed, _ = aligned(night * (1 + (flicker - 1) * np.exp(-((distance / 12) ** 4))), shaken(night, PATH))
    glow, beyond = ((distance[..., 0] > near) & (distance[..., 0] < far) for near, far in ((5, 9), (18, 30)))
    assert failed == []
    assert np.abs(np.log(truth / night))[glow].mean() < 0.1
    assert np.abs(np.log(truth / night))[beyond].mean() < 0.03
