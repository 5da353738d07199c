"""What the fitted shake leaves unexplained, and what that says of the pair."""

from dataclasses import dataclass

import cv2
import numpy as np

from postprocess import grid
from postprocess.mean_pose import Fit
from postprocess.pixels import resize

_TILES = 12


@dataclass(frozen=True)
class Leftovers:
    """Lengths are in the fit's pixels."""

    textured: float
    """The share of the frame in which a shift could be seen."""
    moved: float
    """The share of the frame that differs beyond noise and small misalignment."""
    shift: float
    """The mean shift that textured tiles still ask for."""
    uncertainty: float
    """How far noise alone could have moved a textured tile."""
    bend: float
    """The field's mean second difference. It is large at the edges of near things, which it cannot follow exactly."""


def examine(fit: Fit) -> Leftovers:
    level, comparison = fit.level, fit.comparison
    weights, evenness, residuals = (
        x.reshape(level.cells) for x in (comparison.weights, comparison.evenness, comparison.residuals)
    )
    (my, mx), (by, bx) = (
        np.nan_to_num(np.gradient(x.reshape(level.cells), level.stride)) for x in (comparison.reblurred, level.observed)
    )
    tiles = tuple(n - 1 for n in grid.node_counts(level.shape, _TILES))
    # One image's slopes times the other's: their noises are independent, so noise does not pass for texture.
    products = (
        np.dstack([mx * bx, (mx * by + my * bx) / 2, my * by, mx * residuals, my * residuals]) * weights[..., None] ** 2
    )
    xx, xy, yy, xr, yr = (resize(p, tiles) * weights.size / np.prod(tiles) for p in cv2.split(products))
    textured = xx + yy > _TEXTURED
    if not textured.any():
        return Leftovers(0, 0, 0, 10, 0)
    xx, xy, yy, xr, yr = (x[textured] for x in (xx, xy, yy, xr, yr))
    ridge = 0.03 * (xx + yy) + np.maximum(np.hypot((xx - yy) / 2, xy) - (xx + yy) / 2, 0)
    xx, yy = xx + ridge, yy + ridge
    determinant = xx * yy - xy**2
    shifts = np.hypot(yy * xr - xy * yr, xx * yr - xy * xr) / determinant

    smooth = lambda x: cv2.GaussianBlur(x, (0, 0), 2.0)
    slopes = smooth((mx**2 + my**2) * evenness**2)
    surprise = smooth((residuals * evenness) ** 2) / (
        _MOVED_NOISE * comparison.noise + _MOVED_SHIFT**2 * slopes + _MOVED_FLOOR * np.nanmean(level.observed)
    )
    bends = [np.hypot(*np.diff(fit.model.field[:2], 2, axis)).mean() for axis in (1, 2)]
    return Leftovers(
        float(textured.mean()),
        float((surprise > 1).mean()),
        float(shifts.mean()),
        float(np.sqrt((xx + yy) / determinant).mean()),
        float(sum(bends)),
    )


_TEXTURED = 30
_MOVED_NOISE, _MOVED_SHIFT, _MOVED_FLOOR = 9, 1.0, 1e-3
