"""What the fitted shake leaves unexplained, and what that says of the pair."""

from dataclasses import dataclass

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import Near, smooth
from postprocess.imaging.pixels import resize
from postprocess.shake.fit import Fit

_TILES = 12
"""Along the frame's longer side."""
_TEXTURED = 30
"""The inverse variance of a tile's shift, from which it counts as textured."""
_REACH, _BLANK = 10, 0.01
"""Texture holds the warp this many compared points away. The second bounds the blindness of an empty place."""
_EVEN = 3
"""In compared points."""
_WINDOW, _RIM = 1.8, 7
"""In compared points. The glow around a clipped lamp flickers with it, and would pass for strain."""
_QUIET = 0.2
"""This quantile of the frame is taken to show only noise."""
_FAINTEST = 0.02
"""Even in a flawless pair, what a shift by this share of the points' distance would leave is usual."""
_STRAINED, _STRAINED_SHARE = 4.5, 0.015
"""This many times the usual energy, in this share of the frame."""


@dataclass(frozen=True)
class Leftovers:
    """Lengths are in the fit's pixels."""

    textured: float
    """The share of the frame in which a shift could be seen."""
    shift: float
    """The mean shift that textured tiles still ask for."""
    blindness: float
    """How unsure one point's shift is, in its least sure direction, on average over the frame."""
    relief: float
    """The evidence that things stand out of the backdrop. Where the fit is blind, others like them go unseen."""
    foreseen: float
    """The mean error that the polishing network expects of textured tiles. 0 if the warp is not its own."""
    drift: float
    """How far the fit was still moving when it stopped."""
    strays: float
    """How far poses that lie apart from the rest pull the mean."""


def examine(fit: Fit) -> Leftovers:
    shifts = _tile_shifts(fit)
    textured = np.isfinite(shifts)
    relief = fit.relief.evidence if fit.relief else 0
    shift = shifts[textured].mean() if textured.any() else 0
    foreseen = 0.0
    if fit.model.relief is not None and fit.polished and textured.any():
        foreseen = float(resize(fit.aligned(fit.polished.error[None])[0], shifts.shape)[textured].mean())
    focal, turns = fit.level.intrinsics[0, 0], fit.model.shake.poses[:, :2]
    strays = fit.model.shake.strays(focal)
    pull = 0 if strays.all() else focal * np.linalg.norm(turns.mean(0) - turns[~strays].mean(0))
    return Leftovers(float(textured.mean()), float(shift), _blindness(fit), relief, foreseen, fit.drift, float(pull))


def is_strained(fit: Fit) -> bool:
    """Whether some of the frame has residuals far above what is usual for its texture, away from clipped lamps."""
    evenness, residuals, reblurred = (
        np.nan_to_num(values).reshape(fit.level.cells)
        for values in (fit.comparison.evenness, fit.comparison.residuals, fit.comparison.reblurred)
    )
    usable = cv2.erode((evenness > 0).view(np.uint8), np.ones((_RIM, _RIM))).view(bool)
    if not usable.any():
        return False
    near, evened = Near(usable, _WINDOW), residuals * evenness
    rough, slopes = evened - cv2.medianBlur(evened, 5), np.hypot(*np.gradient(reblurred)) * evenness
    energy, texture = near(rough**2), near(slopes**2)
    textured = usable & (texture >= np.median(texture[usable]))
    by_texture = max(np.median(energy[textured] / (texture[textured] + 1e-12)), _FAINTEST**2)
    usual = np.quantile(energy[usable], _QUIET) + by_texture * texture
    return bool((energy > _STRAINED * usual).mean() > _STRAINED_SHARE)


def _blindness(fit: Fit) -> float:
    views, weights = fit.comparison.views, fit.comparison.weights.reshape(fit.level.cells)
    slopes = (np.nan_to_num(each.mean(0)).reshape(weights.shape) for each in (views.slopes_x, views.slopes_y))
    # A sky's even slope tells no shift, as a gain would do as well.
    near = Near(weights > 0, _EVEN)
    x, y = ((each - near(each)) * weights for each in slopes)
    xx, xy, yy = (smooth(product, _REACH) for product in (x * x, x * y, y * y))
    return float(np.mean((np.maximum(_least_eigenvalue(xx, xy, yy), 0) + _BLANK) ** -0.5))


def _least_eigenvalue(xx: np.ndarray, xy: np.ndarray, yy: np.ndarray) -> np.ndarray:
    return (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)


def _tile_shifts(fit: Fit) -> np.ndarray:
    """How far each tile would move if it were free. NaN where it has no texture."""
    level, comparison = fit.level, fit.comparison
    weights, residuals = comparison.weights.reshape(level.cells), comparison.residuals.reshape(level.cells)
    (my, mx), (by, bx) = (
        np.nan_to_num(np.gradient(image.reshape(level.cells), level.stride))
        for image in (comparison.reblurred, level.observed)
    )
    rows, columns = (count - 1 for count in grid.node_counts(level.shape, _TILES))
    # One image's slopes times the other's: their noises are independent, so noise does not pass for texture.
    products = mx * bx, (mx * by + my * bx) / 2, my * by, mx * residuals, my * residuals
    xx, xy, yy, xr, yr = (resize(p * weights**2, (rows, columns)) * weights.size / (rows * columns) for p in products)
    textured = xx + yy > _TEXTURED
    # Along a lone edge a shift cannot be seen, so none is asked for.
    ridge = 0.03 * np.abs(xx + yy) + np.maximum(-_least_eigenvalue(xx, xy, yy), 0) + 1e-3
    xx, yy = xx + ridge, yy + ridge
    return np.where(
        textured, np.hypot(yy * xr - xy * yr, xx * yr - xy * xr) / np.maximum(xx * yy - xy**2, 1e-9), np.nan
    )
