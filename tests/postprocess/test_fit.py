"""The fit's harder cases, on planted pairs."""

import cv2
import numpy as np
import pytest

from benchmarks.real_pairs import RealPair, run_real_pair
from ingest.files.images import read_image
from postprocess.align import align
from postprocess.imaging import grid, tone
from postprocess.imaging.light import Light, smooth
from postprocess.shake import Shake
from postprocess.shake.comparison import Level, Sight
from postprocess.shake.fit import Fit, fit_shake
from tests.postprocess.planted import HOOK, INTRINSICS, SHAPE, encoded, leaves, noisy, shaken

CELLS = (15, 17)


def fitted(sharp, blur, moving=False):
    """From a JPEG's values."""
    lights = (Light.of(image, False, np.ones(SHAPE, bool), SHAPE).grey() for image in (sharp, blur))
    return fit_shake(Sight(*lights, INTRINSICS, False, moving))


def error(fit, shift):
    return np.hypot(*(grid.centres(SHAPE, CELLS) - fit.sources(CELLS) - np.reshape(shift, (2, 1, 1)))).mean()


def test_a_tone_curve_far_from_the_cameras_holds_outside_the_fit():
    """The light's matching and the network are given the curve, and not the fit's linear stand-in for it."""
    scene = 2 * leaves()
    fit = fitted(noisy(scene, 0.002), noisy(shaken(scene, 2 * HOOK), 0.001, 2))
    level = Level(fit.level.sight, fit.level.sigma, fit.level.stride, fit.model)
    assert Fit(fit.model, level, level.compare(fit.model)).unexplained < 1.3 * fit.unexplained


@pytest.mark.parametrize("gamma", [1, 2.2])
def test_a_plain_power_law_is_found_in_a_dark_picture(gamma):
    scene, times = leaves() ** 3, np.linspace(0, 1, 60)
    path = np.column_stack([24 * times, 6 * np.sin(4 * times)])
    codes = (np.maximum(noisy(half, 0.0001), 0) ** (1 / gamma) for half in (scene, shaken(scene, path)))
    fit = fitted(*codes)
    ends = np.quantile(scene, [0.2, 0.5, 0.95])
    found = tone.bend(tone.to_light(ends ** (1 / gamma)), fit.model.tone)
    assert (found[2] - found[1]) / (found[1] - found[0]) == pytest.approx(np.divide(*np.diff(ends)[::-1]), rel=0.05)
    assert error(fit, path.mean(0)) < 0.05


def test_a_long_and_winding_shake_is_traced_and_accepted():
    scene, turns = leaves(), np.linspace(0, 14, 240)
    path = np.column_stack([20 * np.sin(turns) + turns, 14 * np.cos(0.7 * turns) - 14])
    found = align(tone.from_light(noisy(scene, 0.002)), tone.from_light(shaken(scene, path))).work
    assert not found.failed
    moved = grid.centres(SHAPE, CELLS) - found.warp.sources(SHAPE, CELLS)
    assert np.hypot(*(moved - path.mean(0)[:, None, None])).mean() < 0.1


def test_a_jerk_of_the_hand_is_not_taken_for_stray_poses():
    scene, path = leaves(), np.vstack([HOOK, np.tile((-6.5, -1), (7, 1))])
    fit = fitted(tone.from_light(noisy(scene, 0.002)), tone.from_light(shaken(scene, path)))
    assert fit.model.shake.strays(INTRINSICS[0, 0], leeway=0.5).any()
    assert error(fit, path.mean(0)) < 0.1


def test_a_black_sky_under_a_veil_of_flare_does_not_outvote_the_signs():
    scene, lit = leaves(), np.zeros((*SHAPE, 1), np.float32)
    for top, left in ((30, 40), (50, 250), (140, 150), (230, 60), (220, 260)):
        lit[top : top + 25, left : left + 45] = 1
    scene *= lit
    veil = 0.05 * smooth(scene, 40) + 0.0005
    sharp, blur = noisy(scene + veil, 0.001), noisy(shaken(scene) - 0.0005, 0.0002, 2)
    assert error(fitted(tone.from_light(sharp), tone.from_light(blur)), HOOK.mean(0)) < 0.1


def test_a_first_guess_that_leads_nowhere_gives_way_to_the_second(monkeypatch):
    scene = leaves()
    pair = tone.from_light(noisy(scene, 0.002)), tone.from_light(shaken(scene))
    right = fitted(*pair).model.shake
    wrong = Shake(right.poses + 0.1 * np.eye(8)[0])
    monkeypatch.setattr("postprocess.shake.fit.guess_shakes", lambda *_: [wrong])
    assert error(fitted(*pair), HOOK.mean(0)) > 5
    monkeypatch.setattr("postprocess.shake.fit.guess_shakes", lambda *_: [wrong, right])
    assert error(fitted(*pair), HOOK.mean(0)) < 0.1


def test_the_mask_vouches_for_nothing_if_the_fit_has_lost_its_way(monkeypatch):
    """One pose is held far from the path. It explains little, but pulls the mean."""
    scene = leaves()
    pair = tone.from_light(noisy(scene, 0.002)), tone.from_light(shaken(scene))
    assert align(*pair).mask.all()

    def with_stray(sight):
        fit = fit_shake(sight)
        fit.model.shake.poses[0, 0] += 0.15
        return fit

    monkeypatch.setattr("postprocess.survey.fit_shake", with_stray)
    lost = align(*pair, limits={"max_mismatch": 9, "max_moved_share": 1})
    assert lost.work.measures.error > 2
    assert not lost.mask.any()


def test_the_mask_vouches_for_nothing_if_the_papers_steps_have_lost_the_shake(monkeypatch):
    scene = leaves()
    pair = encoded(noisy(scene, 0.002)), encoded(shaken(scene))
    assert align(*pair, "paper").mask.all()
    monkeypatch.setattr("postprocess.registration.centroid", lambda _: np.array([30, 0]))
    assert not align(*pair, "paper").mask.any()


def driven_past(scene):
    """Nearer things, at the bottom and in two bands, blur more. The sharp frame is of the exposure's middle."""
    x, y = np.indices(SHAPE, np.float32)[::-1]
    nearness = (0.7 + 0.6 * y / SHAPE[0]) * (1 + 0.3 * np.sin(x / 30))
    speed = nearness * [30 + 0.05 * (x - 170), 0.05 * (y - 150)]
    places = (([x, y] + time * speed).astype(np.float32) for time in np.linspace(-0.5, 0.5, 51))
    return np.mean([cv2.remap(scene, *at, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT) for at in places], 0)


def test_a_vehicles_blur_is_taken_for_a_steady_glide():
    scene = leaves()
    found = align(tone.from_light(noisy(scene, 0.002)), tone.from_light(driven_past(scene)), moving=True).work
    assert all(check.passed for check in found.checks)
    assert np.hypot(*(found.warp.sources(SHAPE, CELLS) - grid.centres(SHAPE, CELLS))).mean() < 0.3
    assert np.ptp(np.array(found.measures.shake_path)[:, 1]) < 1, "free poses would stray from the line"
    assert (found.mask == 0).mean() < 0.2


def test_a_hands_loop_is_not_straightened():
    scene, turns = leaves(), np.linspace(0, 5.5, 40) ** 1.2
    loop = 8 * np.column_stack([np.sin(turns), 1 - np.cos(turns)])
    fit = fitted(tone.from_light(noisy(scene, 0.004)), tone.from_light(shaken(scene, loop)), moving=True)
    assert error(fit, loop.mean(0)) < 0.1


@pytest.mark.parametrize("name", ["rb2v_1", "reloblur_4"])
def test_the_truth_of_a_real_moving_pair_does_not_follow_a_nudge(real_data, name):
    """One is from a car. The other has a bright rider before a dim park."""
    sharp, blur = (real_data / f"real-pairs/moving/{half}/{name}.png" for half in ("sharp", "blur"))
    trial = run_real_pair(RealPair("real_moving", sharp, blur))
    assert not trial.failed
    assert trial.followed_px < 0.2


def test_a_real_rider_does_not_draw_a_still_cameras_truth_along(real_data):
    """The pair was shot from a tripod, and published in line."""
    pair = (read_image(real_data / f"real-pairs/moving/{half}/reloblur_4.png") for half in ("sharp", "blur"))
    assert align(*pair, moving=True).offset_px < 0.35
