"""A gain around each clipped lamp, which flickers together with its glow and with what stands near it.

That is too close to the lamp's streak for the cells of samples.py, so it is compared on a finer grid. Each lamp has two
unknowns, a narrow bell and a wide one. They scale the sharp image's own light, so no streak can be painted with them.
"""

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from postprocess.imaging import grid
from postprocess.imaging.light import DARK, Light
from postprocess.shake import reblur

_CLIPPED, _AREAS, _ROUND = 0.5, (2, 150), 0.4
"""A lamp's pixels have this share clipped, are between so many, and fill this share of the square around them."""
_BELLS, _REACH = np.array([3, 5], np.float32), 1.4
"""Their radii, in the lamp's; and where a bell ends, in its own."""
_SIGMA, _STRIDE = 0.8, 3
_PULL = 0.15
"""The cost of a bell's squared height, against a point's squared ratio."""
_OUTLIER, _ROUNDS = 0.15, 2
"""A point counts half once its ratio is this far from the bells'."""
_STEADY = 0.15
"""A lamp whose gain is this near to 1 is left alone. Flare and a lens's softness give steady ones that much."""
_GAINS = (0.5, 2)


def glow_gains(lamps: np.ndarray, sharp: Light, blur: Light, poses: np.ndarray) -> np.ndarray | None:
    """For each pixel of two grey images whose light matches elsewhere. None if no lamp flickered."""
    shape = sharp.clipped.shape
    bells = _bells(lamps, shape)
    lit = (np.diff(bells.indptr) > 0).reshape(shape)
    points = _STRIDE * np.argwhere(lit[::_STRIDE, ::_STRIDE]).T[::-1]
    views = reblur.look(sharp.smoothed(_SIGMA), poses, points)
    observed, expected = blur.smoothed(_SIGMA)[points[1], points[0]], views.values.mean(0)
    usable = np.isfinite(observed - expected)
    scale = 1 / (np.maximum(expected[usable], 0) + DARK * max(float(np.nanmean(sharp.values)), 1e-5))
    values, ys, xs = (each.T[usable] for each in (views.values, views.ys, views.xs))
    sources = (np.rint(ys) * shape[1] + np.rint(xs)).astype(int)
    shares = (values * scale[:, None] / len(poses)).ravel(), sources.ravel(), len(poses) * np.arange(len(scale) + 1)
    heights = _solve(sparse.csr_array(shares, (len(scale), lit.size)) @ bells, (observed - expected)[usable] * scale)
    heights *= np.repeat(np.abs(heights.reshape(len(lamps), -1).sum(1)) > _STEADY, len(_BELLS))
    return np.clip(1 + bells @ heights, *_GAINS).reshape(shape).astype(np.float32) if heights.any() else None


def round_lamps(clipped: np.ndarray) -> np.ndarray:
    """The x, y and radius of each. Letters and long highlights are left out."""
    _, _, boxes, centres = cv2.connectedComponentsWithStats((clipped > _CLIPPED).view(np.uint8))
    areas, sides = boxes[:, cv2.CC_STAT_AREA], boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
    is_lamp = (areas >= np.maximum(_AREAS[0], _ROUND * sides**2)) & (areas <= _AREAS[1])
    return np.column_stack([centres, np.sqrt(areas / np.pi)])[is_lamp].astype(np.float32)


def _bells(lamps: np.ndarray, shape: grid.Shape) -> sparse.csr_array:
    """(pixels, bells), each with a flat top of 1."""
    x, y = (np.repeat(each, len(_BELLS)) for each in lamps.T[:2])
    radii = np.outer(lamps[:, 2], _BELLS).ravel()
    sides = 2 * np.ceil(_REACH * radii).astype(int) + 1
    bell = np.repeat(np.arange(len(radii)), sides**2)
    down, across = np.divmod(np.arange(len(bell)) - (np.cumsum(sides**2) - sides**2)[bell], sides[bell])
    rows, columns = (step + (np.rint(at).astype(int) - sides // 2)[bell] for step, at in ((down, y), (across, x)))
    squares = ((columns - x[bell]) ** 2 + (rows - y[bell]) ** 2) / radii[bell] ** 2
    kept = (squares < _REACH**2) & (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    places = (rows * shape[1] + columns)[kept], bell[kept]
    return sparse.csr_array((np.exp(-(squares[kept] ** 2)), places), (shape[0] * shape[1], len(radii)))


def _solve(design: sparse.csr_array, ratios: np.ndarray) -> np.ndarray:
    heights, pull = np.zeros(design.shape[1]), _PULL * sparse.eye_array(design.shape[1])
    for _ in range(_ROUNDS):
        weighted = design.T.multiply(1 / (1 + ((ratios - design @ heights) / _OUTLIER) ** 2))
        heights = spsolve((weighted @ design + pull).tocsc(), weighted @ ratios)
    return heights
