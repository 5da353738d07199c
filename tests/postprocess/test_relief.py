"""Small things that are out of line with what is around them, on planted pairs."""

import numpy as np
import pytest

from ingest.files.images import read_image
from postprocess import registration
from postprocess.align import align
from postprocess.imaging import grid, tone
from tests.postprocess.planted import HOOK, SHAPE, leaves, move, noisy, shaken, shift

PATH = HOOK - HOOK.mean(0)
POST, BOUGH = np.s_[40:260, 150:172], np.s_[60:120, 200:260]


@pytest.fixture(scope="module")
def scene():
    return leaves()


def exposed(scene, part, tracks):
    """The blurred frame, in which `part` is also carried along `tracks`."""
    cover = np.zeros((*SHAPE, 3), np.float32)
    cover[part] = 1
    frames = []
    for pose, track in zip(PATH, tracks, strict=True):
        thing, share = (move(image, shift(*track)) for image in (scene * cover, cover))
        frames.append(move(thing + (1 - share) * scene, shift(*pose)))
    return np.mean(frames, 0)


def aligned(sharp, blur, **options):
    """The result, how far each pixel was moved, and the marks, in the untrimmed frame."""
    found = align(tone.from_light(noisy(sharp, 0.002)), tone.from_light(noisy(blur, 0.001, 2)), **options).work
    marked = np.zeros(SHAPE, bool)
    marked[found.box] = found.mask == 0
    return found, grid.centres(SHAPE, SHAPE) - found.warp.sources(SHAPE, SHAPE), marked


def test_a_thin_post_is_moved_by_its_own_parallax(scene):
    found, moved, marked = aligned(scene, exposed(scene, POST, [(-1.5, -1)] * len(PATH)))
    assert all(check.passed for check in found.checks)
    assert moved[:, 60:240, 155:165].mean((1, 2)) == pytest.approx([-1.5, -1], abs=0.3)
    assert np.hypot(*moved[:, 20:-20, 20:135]).mean() < 0.06
    assert marked[:, :130].mean() < 0.01


def test_a_post_is_carried_on_where_it_cannot_be_seen(scene):
    dark = scene.copy()
    dark[125:175, 110:210] = 0.05
    _, moved, _ = aligned(dark, exposed(dark, POST, [(-1.5, -1)] * len(PATH)))
    assert moved[:, 142:158, 156:164].mean((1, 2)) == pytest.approx([-1.5, -1], abs=0.4)


def test_the_mask_marks_a_posts_edges_and_trusts_its_face(scene):
    wide = np.s_[20:, 140:190]
    _, _, marked = aligned(scene, exposed(scene, wide, [(-2, 0)] * len(PATH)))
    assert marked[60:260, 135:142].any(1).mean() > 0.9
    assert marked[60:260, 185:192].any(1).mean() > 0.9
    assert marked[60:260, 152:176].mean() < 0.05


def test_a_slow_walker_is_not_trusted_as_a_post_is(scene):
    walker = np.s_[100:, 140:190]
    _, _, marked = aligned(scene, exposed(scene, walker, np.linspace((0, 0), (4, 0), len(PATH))))
    assert marked[110:280, 145:190].mean() > 0.9


def test_a_swaying_bough_goes_towards_its_mean_position_and_is_marked(scene):
    """Its own blur is not modelled, so it stops short, nearer to where it lingered."""
    sway = np.outer(1.5 * np.sin(np.linspace(0, 2.5, len(PATH))), (1, 0))
    found, moved, marked = aligned(scene, exposed(scene, BOUGH, sway))
    assert all(check.passed for check in found.checks)
    assert 0.5 < moved[0, 70:110, 212:252].mean() / sway[:, 0].mean() < 1.1
    assert marked[BOUGH].mean() > 0.9
    assert marked[150:].mean() < 0.01


def test_where_things_may_move_it_is_marked_and_left_where_it_was(scene):
    found, moved, marked = aligned(scene, exposed(scene, BOUGH, [(1.5, 0)] * len(PATH)), moving=True)
    assert found.warp.relief is None
    assert np.hypot(*moved[:, *BOUGH]).mean() < 0.15
    assert marked[BOUGH].mean() > 0.9


def test_a_pane_or_a_flickering_lamp_bends_nothing(scene):
    sharp, lit = scene.copy(), scene.copy()
    sharp[BOUGH] *= 1.8
    glow = 1 / (1 + (np.hypot(*(np.indices(SHAPE) - np.reshape([200, 90], (2, 1, 1)))) / 3) ** 3)[..., None]
    sharp += 6 * glow
    lit += 11 * glow
    found, moved, _ = aligned(sharp, exposed(lit, BOUGH, 0 * PATH))
    assert "with_relief" in found.seconds
    assert np.hypot(*moved[:, 15:-15, 15:-15]).max() < 0.25


@pytest.mark.parametrize("name", ["1_11", "2_5", "2_11"])
def test_a_real_flat_print_asks_for_a_relief_and_gets_none(name, real_data):
    sharp, blur = (read_image(real_data / "koehler" / path) for path in (f"sharp/{name[0]}.jpg", f"blur/{name}.png"))
    found = align(sharp, blur).work
    assert "with_relief" in found.seconds
    assert found.warp.relief is None
    assert (found.mask == 0).mean() < 0.02


def test_a_thing_of_another_hue_in_the_sharp_frame_alone_is_no_reflection(scene):
    """It is plain before a plain wall, so in grey a gain explains it."""
    wall = scene.copy()
    wall[90:270, 200:320] = (0.1, 0.03, 0.12)
    sharp = wall.copy()
    sharp[130:230, 240:280] = (0.06, 0.25, 0.08)
    found, _, _ = aligned(sharp, exposed(wall, POST, [(1.5, 0)] * len(PATH)))
    assert "with_relief" in found.seconds
    assert list(found.failed) == ["moved_share"]


def test_a_large_pictures_relief_is_sought_again_at_a_finer_size(monkeypatch):
    shape, post = (1100, 1200), np.s_[100:1000, 450:510]
    scene, cover = leaves(shape=shape), np.zeros((*shape, 1), np.float32)
    cover[post] = 1
    thing, share = (move(image, shift(2.5, 0)).reshape(*shape, -1) for image in (scene * cover, cover))
    pair = [tone.from_light(image) for image in (noisy(scene, 0.002), shaken(thing + (1 - share) * scene, PATH[::2]))]
    wanted = np.zeros((2, *shape))
    wanted[0] = 2.5 * share[..., 0] + PATH[::2, 0].mean()
    wanted[1] = PATH[::2, 1].mean()

    def error():
        moved = grid.centres(shape, shape) - align(*pair).work.warp.sources(shape, shape)
        return np.hypot(*(moved - wanted))[100:1000, 420:540].mean()

    finer = error()
    monkeypatch.setattr(registration, "with_finer_relief", lambda fit: fit)
    assert finer < 0.9 * error()
