import cv2
import numpy as np
import pytest

from postprocess.kernel import centroid, estimate_kernel
from realblur.learning.variations import varied
from tests.realblur.datasets.sets import linear, texture

SIDE = 192


def planes(blur, gt, *mask):
    return np.ascontiguousarray(np.dstack([blur, gt, *mask]).transpose(2, 0, 1))


def views(stored, reshaken, count=12):
    return [varied(stored, SIDE, reshaken, np.random.default_rng(seed)) for seed in range(count)]


@pytest.mark.parametrize("shape", [(300, 400), (20, 30)])
def test_both_images_are_turned_and_recoloured_alike(shape):
    picture = texture(0, shape)
    found = views(planes(picture, picture), reshaken=0)
    for view in found:
        assert view.gt.shape == (SIDE, SIDE, 3)
        assert np.array_equal(view.blur, view.gt)
        assert view.mask.all()
    assert len({view.gt.tobytes() for view in found}) == len(found)


def test_a_new_shake_leaves_the_ground_truth_at_its_mean_position():
    picture = texture(0, (300, 400))
    shaken = [view for view in views(planes(0 * picture, picture), reshaken=1) if (view.blur != view.gt).any()]
    assert len(shaken) > 8
    assert np.median([cv2.Laplacian(blur, -1).std() / cv2.Laplacian(gt, -1).std() for blur, gt, _ in shaken]) < 0.7
    assert np.median([np.hypot(*centroid(estimate_kernel(gt, blur))) for blur, gt, _ in shaken]) < 0.25


def test_linear_pairs_stay_linear():
    picture = linear(texture(0, (300, 400)), 0.1)
    found = views(planes(picture, picture), reshaken=1)
    assert np.median([view.gt.mean() for view in found]) == pytest.approx(picture.mean() / 65535, rel=0.4)
    assert np.median([view.blur.mean() / view.gt.mean() for view in found]) == pytest.approx(1, abs=0.005)


def test_views_favour_detail_over_empty_sky():
    picture = texture(0, (2000, 300))
    picture[:1000] = 90
    found = views(planes(picture, picture), reshaken=0, count=80)
    assert np.mean([view.blur.std((0, 1)).max() < 0.005 for view in found]) < 0.3


@pytest.mark.parametrize("reshaken", [0, 1])
def test_what_the_mask_marks_of_the_ground_truth_is_never_seen(reshaken):
    blur, gt = (linear(texture(seed, (300, 400))) for seed in (0, 1))
    mask = np.full((300, 400, 1), 65535, np.uint16)
    mask[100:200, 150:250] = 0
    spoilt = np.where(mask, gt, 65535 - gt)
    for first, second in zip(*(views(planes(blur, each, mask), reshaken) for each in (gt, spoilt)), strict=True):
        assert all(map(np.array_equal, first, second, strict=True))
        assert first.mask.mean() < 1
