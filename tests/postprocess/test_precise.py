import cv2
import numpy as np
import pytest

from benchmarks.levin import levin_pairs
from ingest.files.images import read_image
from postprocess import shake
from postprocess.align import align
from postprocess.imaging import grid, tone
from postprocess.imaging.pixels import grey, quantise, srgb_encode, to_unit
from postprocess.imaging.trajectory import convolve, rasterise
from postprocess.kernel import cell_displacement
from postprocess.measures.focus import focus_difference
from postprocess.measures.smear import smear_length
from postprocess.measures.spectra import tile_spectra
from tests.postprocess.planted import HOOK, INTRINSICS, SHAPE, apply, encoded, leaves, move, noisy, shaken, shift

CELLS = (30, 34)
POINTS = grid.centres(SHAPE, CELLS)
INNER = np.s_[:, 3:-3, 3:-3]


@pytest.fixture(scope="module")
def scene():
    return leaves()


@pytest.fixture(scope="module")
def blur(scene):
    return shaken(scene)


def failed(aligned):
    return list(aligned.work.failed)


def motion(aligned):
    return POINTS - aligned.work.warp.sources(SHAPE, CELLS)


def test_each_point_goes_to_its_own_mean_position(scene):
    turns = [cv2.Rodrigues(np.array([-y, x, 0.6 * x]) / 200)[0] for x, y in HOOK]
    poses = [INTRINSICS @ turn @ np.linalg.inv(INTRINSICS) for turn in turns]
    aligned = align(encoded(scene), encoded(np.mean([move(scene, pose) for pose in poses], 0)))
    sources = aligned.work.warp.sources(SHAPE, CELLS)
    errors = np.hypot(*(np.mean([apply(pose, sources) for pose in poses], 0) - POINTS)[INNER])
    assert np.ptp(motion(aligned)[0]) > 3
    assert errors.mean() < 0.1
    assert failed(aligned) == []


def test_each_row_of_a_rolling_shutter_goes_to_its_own_mean_position(scene):
    times = np.linspace(0, 1.12, 85)
    path = 30 * np.column_stack([times, 0.6 * np.sin(3 * times)])
    opens = np.linspace(0, 0.12, SHAPE[0])
    shares = np.clip(0.5 + (0.5 - np.abs(times[:, None] - opens - 0.5)) / times[1], 0, 1)
    shares /= shares.sum(0)
    blur = sum(move(scene, shift(*at)) * row[:, None, None] for at, row in zip(path, shares, strict=True))
    moved = motion(align(encoded(scene), encoded(blur)))
    expected = (path.T @ shares)[:, POINTS[1].astype(int)]
    assert np.ptp(expected[0]) > 3
    assert np.hypot(*(moved - expected)[INNER]).mean() < 0.3


def test_the_record_has_the_shakes_size_and_path(scene, blur):
    work = align(encoded(scene), encoded(blur)).work
    assert work.measures.blur == pytest.approx(15, abs=2.5)
    assert work.shake_path[0] == pytest.approx(HOOK[0] - HOOK.mean(0), abs=1)
    assert work.shake_path[-1] == pytest.approx(HOOK[-3] - HOOK.mean(0), abs=2.5)


def test_a_near_thing_is_moved_and_the_rest_left_alone(scene):
    shifted = scene.copy()
    shifted[90:220, 100:240] = move(scene, shift(1.5, 0))[90:220, 100:240]
    moved = motion(align(encoded(scene), encoded(shaken(shifted)))) - HOOK.mean(0)[:, None, None]
    assert moved[:, 13:19, 14:21].mean((1, 2)) == pytest.approx([1.5, 0], abs=0.15)
    assert np.abs(moved[:, 2:6, 2:-2]).mean() < 0.08


def test_brightness_and_colour_match_everywhere(scene):
    x, y = (np.indices(SHAPE)[::-1] - 160) / 200
    tint = np.dstack([1.1 - 0.2 * (x * x + y * y), 1 + 0.1 * x, 0.9 + 0.1 * y]).astype(np.float32)
    aligned = align(encoded(scene), encoded(shaken(scene) * tint))
    truth = encoded(move(scene, shift(*HOOK.mean(0))) * tint)[aligned.work.box]
    assert np.abs(cv2.blur(aligned.gt - truth.astype(np.float32), (41, 41))).max() < 1.5


def test_a_clipped_lamp_stays_white_and_does_not_pull(scene):
    lit = scene.copy()
    lit[100:106, 200:206] = 60
    aligned = align(encoded(lit), encoded(shaken(lit) * 0.8))
    assert np.hypot(*(motion(aligned) - HOOK.mean(0)[:, None, None])[INNER]).mean() < 0.1
    assert aligned.gt.min(2).max() == 255


@pytest.mark.parametrize("convert", [lambda i: i[..., 1], lambda i: i.astype(np.uint16) * 257, lambda i: i / 255])
def test_any_kind_of_image_and_the_blurred_one_is_only_cropped(scene, blur, convert):
    blurred = convert(encoded(blur))
    aligned = align(convert(encoded(scene)), blurred)
    assert np.array_equal(aligned.blur, blurred[aligned.work.box])
    assert (aligned.gt.dtype, aligned.gt.shape) == (blurred.dtype, aligned.blur.shape)
    assert motion(aligned)[INNER].mean((1, 2)) == pytest.approx(HOOK.mean(0), abs=0.1)


def test_a_dark_linear_16_bit_pair_is_aligned_and_keeps_its_levels(scene, blur):
    aligned = align(*(np.rint(image * 2000).astype(np.uint16) for image in (scene, blur)))
    assert failed(aligned) == []
    assert motion(aligned)[INNER].mean((1, 2)) == pytest.approx(HOOK.mean(0), abs=0.1)
    assert len(np.unique(aligned.gt)) > 0.95 * np.ptp(aligned.gt)


def test_a_pair_far_out_of_line_is_still_found(scene, blur):
    turn = np.vstack([cv2.getRotationMatrix2D((170, 150), 14, 1.0), [0, 0, 1]]) @ shift(20, -10)
    aligned = align(encoded(move(scene, turn)), encoded(blur))
    expected = apply(turn, POINTS - HOOK.mean(0)[:, None, None])
    assert np.hypot(*(aligned.work.warp.sources(SHAPE, CELLS) - expected)[:, 8:-8, 8:-8]).mean() < 0.2


def with_passer_by(image):
    image = image.copy()
    image[120:180, 150:175] = leaves(5)[:60, :25]
    return image


SPOILERS = {
    "mismatch": lambda sharp, blur: (leaves(1), blur),
    "swapped": lambda sharp, blur: (shaken(sharp, np.linspace((-2, 0), (2, 0), 9)), sharp),
    "smear_px": lambda sharp, blur: (shaken(sharp, np.linspace((-3, -3), (3, 3), 20)), blur),
    "defocus_px": lambda sharp, blur: (sharp, cv2.GaussianBlur(blur, (0, 0), 2)),
    "moved_share": lambda sharp, blur: (sharp, with_passer_by(blur)),
    "exposure_stops": lambda sharp, blur: (sharp, blur / 2),
    "blur_light": lambda sharp, blur: (sharp, blur * 0),
    "sharp_clipped": lambda sharp, blur: (sharp * 30, blur),
    "texture": lambda sharp, blur: (noisy(sharp * 0 + 0.2, 0.01), noisy(blur * 0 + 0.2, 0.01, seed=2)),
}


@pytest.mark.parametrize("check", SPOILERS)
def test_a_bad_pair_fails_its_check(scene, blur, check):
    assert check in failed(align(*map(encoded, SPOILERS[check](scene, blur))))


@pytest.mark.parametrize("sigma", [1.6, 3.5])
def test_a_soft_sharp_frame_is_blamed_on_its_own_camera(scene, blur, sigma):
    work = align(encoded(cv2.GaussianBlur(scene, (0, 0), sigma)), encoded(blur)).work
    assert work.measures.defocus < -1.2


def test_a_very_soft_sharp_frame_is_found_though_the_shake_shrinks_to_suit_it(scene):
    blur = shaken(scene, HOOK * (1, 0.1))
    soft = noisy(cv2.GaussianBlur(scene, (0, 0), 3.5), 0.006)
    assert focus_difference(*(tile_spectra(grey(image)) for image in (soft, blur)), np.zeros((6, 3)), 0) < -3.5


def test_the_reason_names_the_real_cause(scene, blur):
    def reason(*pair, **options):
        (only,) = [check.reason for check in align(*map(encoded, pair), **options).work.checks if not check.passed]
        return only

    assert "mirror image" in reason(scene[:, ::-1], blur)
    assert "swapped" in reason(shaken(scene, 3 * HOOK), scene)
    assert all("different scenes" in reason(leaves(seed), blur, moving=True) for seed in (1, 2))
    assert reason(scene, blur, limits={"max_blur_px": 9}).endswith("over the limit of 9 (pipeline.max_blur_px is 9).")
    assert reason(scene, with_passer_by(blur)) == "Something moved in the scene, in the middle."


def test_a_shake_of_a_fifth_of_the_frame_is_measured(scene):
    path = np.array([(64 * t, 20 * t**2) for t in np.linspace(0, 1, 70)])
    aligned = align(encoded(scene), encoded(shaken(scene, path)))
    assert failed(aligned) == []
    assert aligned.work.measures.blur == pytest.approx(67, abs=4)
    assert motion(aligned)[:, 8:-3, 10:-3].mean((1, 2)) == pytest.approx(path.mean(0), abs=0.05)


def test_a_large_picture_is_fitted_as_finely_as_a_small_one():
    shape = (1350, 1400)
    large = np.tile(leaves(2, (450, 700)).mean(2), (3, 2)) * cv2.resize(leaves(3).mean(2), shape[::-1]) * 5
    blurred = convolve(large, rasterise(HOOK))
    aligned = align(encoded(large), encoded(blurred))
    moved = grid.centres(shape, CELLS) - aligned.work.warp.sources(shape, CELLS)
    assert failed(aligned) == []
    assert np.hypot(*(moved - HOOK.mean(0)[:, None, None])).mean() < 0.05
    assert aligned.work.measures.blur == pytest.approx(15, abs=4)
    assert aligned.mask.shape == aligned.gt.shape == aligned.blur.shape
    assert failed(align(encoded(cv2.blur(large, (4, 1))), encoded(large))) == ["swapped"]


@pytest.mark.parametrize(("enlargement", "limit"), [(1, 0.08), (4, 0.06)])
def test_srgb_pictures_are_averaged_in_their_own_light_at_any_size(enlargement, limit):
    """A wrong tone curve weighs the bright end of a streak wrongly, the more so the longer it is."""
    shape = 520 * enlargement, 560 * enlargement
    light = np.tile(leaves(2, (520, 560)).mean(2), (enlargement,) * 2) ** 2 * cv2.resize(grey(leaves(3)), shape[::-1])
    light *= 0.8 / light.max()
    path = HOOK * (1 + enlargement) / 1.5
    pair = (quantise(srgb_encode(image), np.uint8) for image in (light, convolve(light, rasterise(path))))
    moved = grid.centres(shape, CELLS) - align(*pair).work.warp.sources(shape, CELLS)
    assert np.hypot(*(moved - path.mean(0)[:, None, None])).mean() < limit


@pytest.mark.parametrize("encode", [tone.from_light, srgb_encode])
def test_a_large_pictures_finest_detail_is_averaged_as_light(encode):
    """Averaged as values, the grainy parts of the sharp picture would come out darker than their blur."""
    shape, rng = (1350, 1400), np.random.default_rng(0)
    smooth = cv2.resize(grey(leaves(3)), shape[::-1])
    light = smooth * np.where(smooth > 0.18, rng.choice([0.2, 1.8], shape), 1).astype(np.float32)
    times = np.linspace(0, 1, 80)
    path = np.column_stack([30 * times**1.5, 8 * np.sin(4 * times)])
    pair = (quantise(encode(image), np.uint8) for image in (light, convolve(light, rasterise(path))))
    moved = grid.centres(shape, CELLS) - align(*pair).work.warp.sources(shape, CELLS)
    assert np.hypot(*(moved - path.mean(0)[:, None, None])).mean() < 0.06


def test_a_passing_cars_clipped_lights_count_as_movement(scene, blur):
    trail = cv2.line(blur.copy(), (60, 200), (200, 215), (5, 5, 5), 2)
    assert failed(align(encoded(scene), encoded(trail))) == ["moved_share"]


@pytest.mark.parametrize("sigma", [0.01, 1.6])
def test_focus_is_read_in_a_picture_that_is_mostly_plain(scene, sigma):
    image = np.full((700, 700), 0.1, np.float32)
    image[300:440, 300:440] = grey(scene)[:140, :140]
    spectra = [tile_spectra(noisy(x, 0.001, n)) for n, x in enumerate((image, cv2.GaussianBlur(image, (0, 0), sigma)))]
    assert focus_difference(*spectra, np.zeros((1, 3)), 0) == pytest.approx(sigma, abs=0.3)


@pytest.mark.parametrize("softer", [0, 1])
def test_a_references_focus_is_read_where_its_finest_detail_is_noise(scene, softer):
    images = [cv2.GaussianBlur(grey(scene), (0, 0), np.hypot(3, 1.4 * (n == softer))) for n in range(2)]
    spectra = [tile_spectra(noisy(image, 0.004, n)) for n, image in enumerate(images)]
    assert focus_difference(*spectra, np.zeros((1, 3)), 0) == pytest.approx(1.4 if softer else -1.4, abs=0.45)


@pytest.mark.parametrize("length", [4.5, 7, 12])
def test_a_smears_length_is_read_from_one_image(scene, length):
    path = np.linspace(-0.5, 0.5, 41)[:, None] * length * np.array([0.8, 0.6])
    assert smear_length(tile_spectra(noisy(grey(shaken(scene, path)), 0.002))) == pytest.approx(length, abs=1)


def test_a_smear_is_read_across_the_scenes_own_grain(scene):
    grained = cv2.GaussianBlur(grey(scene), (1, 0), 0.1, sigmaY=2.1)
    smeared = shaken(grained, np.linspace((-4.5, 0), (4.5, 0), 41))
    assert (smear_length(tile_spectra(grained)) or 0) < 3
    assert smear_length(tile_spectra(noisy(smeared, 0.001))) == pytest.approx(9, abs=1)


def test_real_sharp_frames_are_not_called_smeared(real_data):
    frames = sorted((real_data / "realblur-frames").glob("*_gt_*"))
    assert max(smear_length(tile_spectra(grey(to_unit(read_image(f))) ** 2)) or 0 for f in frames) < 4


def test_poses_are_put_in_order_from_the_sharp_frames_end():
    poses = np.zeros((len(HOOK), 8))
    poses[:, :2] = -np.random.default_rng(0).permutation(HOOK + 1) / 100
    assert shake.Shake(poses).path(100)[5:, :2] == pytest.approx(HOOK[5:] + 1)


def test_real_shakes(real_data):
    errors = []
    for sharp, blurred, truth in levin_pairs(real_data / "levin"):
        moved = grid.centres(sharp.shape, (9, 9)) - align(sharp, blurred).work.warp.sources(sharp.shape, (9, 9))
        errors.append(np.hypot(*(moved - truth[:, None, None])).mean())
    assert np.mean(errors) < 0.08


def test_the_authors_pair_is_accepted_and_improved(real_data):
    gt, blurred = (read_image(real_data / f"realblur-frames/scene230_{side}_21.png") for side in ("gt", "blur"))
    aligned = align(gt, blurred)
    before, after = (cell_displacement(to_unit(x), to_unit(aligned.blur)) for x in (gt[aligned.work.box], aligned.gt))
    assert failed(aligned) == []
    assert after < 0.6 * before


@pytest.mark.parametrize(
    ("sharp", "blur", "moving"),
    [
        ("real-pairs/still/sharp/realblur_rack.jpg", "real-pairs/still/blur/realblur_rack.jpg", False),
        ("real-pairs/still/sharp/realblur_stairs.jpg", "real-pairs/still/blur/realblur_stairs.jpg", False),
        ("koehler/sharp/1.jpg", "koehler/blur/1_2.png", False),
        ("koehler/sharp/1.jpg", "koehler/blur/1_9.png", False),
        ("real-pairs/moving/sharp/rbi_bottom.png", "real-pairs/moving/blur/rbi_bottom.png", True),
        ("real-pairs/moving/sharp/reloblur_6.png", "real-pairs/moving/blur/reloblur_6.png", True),
    ],
)
def test_published_pairs_are_accepted(real_data, sharp, blur, moving):
    assert failed(align(read_image(real_data / sharp), read_image(real_data / blur), moving=moving)) == []


@pytest.mark.parametrize("moving", [False, True])
def test_a_passing_tail_light_is_not_painted_on_the_tailgate(real_data, moving):
    sharp, blurred = (read_image(real_data / f"real-pairs/moving/{h}/adobe240_bottom.png") for h in ("sharp", "blur"))
    aligned = align(sharp, blurred, moving=moving)
    change = cv2.blur(aligned.gt - sharp[aligned.work.box].astype(np.float32), (31, 31))
    assert np.abs(change[300:]).max() < 12
