"""The re-blurred sharp image against the blurred one, at one level of detail."""

from dataclasses import dataclass

import cv2
import numpy as np

from postprocess import grid, reblur
from postprocess.light import Light
from postprocess.shake import Shake

_DARK = 0.15
"""Noise stops falling with brightness at this share of the mean."""
_FEWEST_POINTS = 50
_INTERPOLATION_VARIANCE = 0.2


@dataclass
class Model:
    """blur(p) = offset + the mean over poses of (gain * sharp)(field(pose(p))), both images raised to `power`."""

    shake: Shake
    field: np.ndarray
    """(3, node rows, node columns): x, y and log gain."""
    offset: float
    vignette: float
    """How fast the blur camera darkens outwards. It dims the outer end of every streak, which looks like a shift."""
    power: float
    """Makes up for a tone curve that is not quite the assumed one."""


@dataclass(frozen=True)
class Comparison:
    """Flat arrays, one value for each point of a Level. Points that cannot be used have no weight."""

    views: reblur.Views
    reblurred: np.ndarray
    by_vignette: np.ndarray
    residuals: np.ndarray
    evenness: np.ndarray
    """Multiplied by this, dark and bright places are equally noisy."""
    noise: float
    """The variance of evened residuals, where the model fits."""
    weights: np.ndarray


class Level:
    """Both images smoothed by `sigma`, and compared at points `stride` apart."""

    def __init__(
        self, sharp: Light, blur: Light, intrinsics: np.ndarray, sigma: float, stride: int, power: float | None
    ) -> None:
        """`power` is None for images that are exactly linear."""
        self.intrinsics, self.sigma, self.stride, self.shape = intrinsics, sigma, stride, blur.values.shape
        self._samples = np.s_[stride // 2 :: stride, stride // 2 :: stride]
        points = np.indices(self.shape, np.float32)[::-1][:, *self._samples]
        self.cells = points.shape[1:]
        self.points = np.ascontiguousarray(points.reshape(2, -1))
        self.rays = ((self.points - intrinsics[:2, 2:]) / intrinsics[0, 0]).astype(np.float32)
        # Smoothing makes neighbouring points say the same, so each counts as only part of a measurement.
        self.redundancy = max(4 * np.pi * sigma**2 / stride**2, 1)
        self._power = power or 1.0
        sharp_sigma = np.sqrt(sigma**2 - _INTERPOLATION_VARIANCE)
        self._sharp, self._sharp_bend = _smooth(sharp, sharp_sigma, power)
        observed, bend = _smooth(blur, sigma, power)
        self.observed = observed[self._samples].ravel()
        self._blur_bend = None if bend is None else bend[self._samples].ravel()
        self.by_power = np.zeros_like(self.observed)
        self._corrected = self._sharp

    def apply_field(self, model: Model) -> None:
        x, y, log_gain = grid.spread(model.field, self.shape)
        x += np.arange(self.shape[1], dtype=np.float32)
        y += np.arange(self.shape[0], dtype=np.float32)[:, None]
        gain = np.exp(np.clip(log_gain, -8, 8))
        self._corrected = cv2.remap(self._sharp, x, y, cv2.INTER_LINEAR, borderValue=np.nan) * gain
        if self._sharp_bend is not None:
            # Only the spread of values within a streak tells of the power. The rest of its effect is a gain.
            homographies = model.shake.homographies(self.intrinsics)
            bend = cv2.remap(self._sharp_bend, x, y, cv2.INTER_LINEAR) * gain + self._corrected * log_gain
            mean_bend, mean = (
                reblur.look(v, homographies, self.points).values.mean(0) for v in (bend, self._corrected)
            )
            spread = mean_bend - _bend(mean) - self._blur_bend + _bend(self.observed)
            self.by_power = np.nan_to_num(spread / np.float32(self._power))

    def apply_gain(self, log_gain: np.ndarray) -> None:
        self._corrected = self._corrected * np.exp(grid.spread(log_gain, self.shape))

    def compare(self, model: Model) -> Comparison:
        views = reblur.look(self._corrected, model.shake.homographies(self.intrinsics), self.points)
        centre = self.intrinsics[:2, 2].astype(np.float32)
        plain, outward = reblur.average(views.values, views.xs, views.ys, self.points, centre)
        outward /= np.float32(self.intrinsics[0, 0] ** 2)
        reblurred = plain + float(model.vignette) * outward + float(model.power - self._power) * self.by_power
        reblurred += float(model.offset)
        usable = np.isfinite(self.observed - reblurred)
        residuals = np.where(usable, self.observed - reblurred, 0)
        if usable.sum() < _FEWEST_POINTS:
            nothing = np.zeros_like(residuals)
            return Comparison(views, reblurred, outward, nothing, nothing, 1.0, nothing)
        dark = _DARK * max(float(self.observed[usable].mean()), 1e-5)
        evenness = np.where(usable, 1 / np.sqrt(np.maximum(reblurred, 0) + dark), 0)
        squares = (residuals * evenness) ** 2
        noise = max(2.2 * float(np.median(squares[usable][::3])), 1e-9)
        # A point counts for less where it, or its neighbourhood, does not fit.
        nearby = cv2.GaussianBlur(squares.reshape(self.cells), (0, 0), 2).ravel()
        weights = evenness / np.sqrt((0.6 * noise + 0.3 * nearby + 0.1 * squares) * float(self.redundancy))
        return Comparison(views, reblurred, outward, residuals, evenness, noise, weights)


def _smooth(light: Light, sigma: float, power: float | None) -> tuple[np.ndarray, np.ndarray | None]:
    if power is None:
        return light.smoothed(sigma), None
    # Raised about a middle grey, so that a change of power is not also a change of gain.
    values = (np.maximum(light.values, 1e-4) * 10) ** np.float32(power) / 10
    return Light(values, light.clipped).smoothed(sigma), Light(_bend(values), light.clipped).smoothed(sigma)


def _bend(values: np.ndarray) -> np.ndarray:
    return values * np.log(np.maximum(values * 10, 1e-3))
