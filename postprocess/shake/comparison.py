"""The re-blurred sharp image against the blurred one, at one level of detail."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from postprocess.imaging import grid, tone
from postprocess.imaging.light import DARK, Light, smooth
from postprocess.shake import Shake, flows, reblur

_FEWEST_POINTS = 50
_INTERPOLATION_VARIANCE = 0.2
"""Sampling between pixels smooths the sharp image by this much, so it is smoothed less beforehand."""
_DROWNED = (8, 13), (0.4, 0)
"""For `Light.smoothed`, by the shake's spread. A bright surface whose highlights clip here and there still shows where
it is. The light that it lost would shift a long streak, though."""
_OTHER_LIGHT = 0.15
"""A point that differs by this share is more likely lit differently than seen through a wrong curve."""
_DIMMEST = 0.1
"""No curve gives less than this share of the assumed one's light."""
_VARIANCE_PER_MEDIAN = 2.2
"""Of a squared Gaussian variable."""
_TRUST = (0.6, 0.3, 0.1)
"""A point's variance mixes the usual one, its neighbourhood's and its own squared residual: a Cauchy-like loss."""
_MOVER, _STILL = (9, 100), 1.0
"""In a moving scene, a neighbourhood with so many times the usual variance is left out altogether. The first is for a
camera that is still, with poses under so many pixels from their mean. One that travels blurs near things more, and
they must stay in."""


@dataclass(frozen=True)
class Sight:
    """What the fit is given: two grey images of one size."""

    sharp: Light
    blur: Light
    intrinsics: np.ndarray
    exactly_linear: bool
    moving: bool
    """Whether things may move. The field is then too stiff to follow them, and what does not fit is left out."""


@dataclass
class BlurModel:
    """The unknowns of the model that fit.py writes out."""

    shake: Shake
    field: np.ndarray
    """(3, node rows, node columns): x, y and log gain."""
    offset: float
    vignette: float
    """How fast the blur camera darkens outwards. It dims the outer end of every streak, which looks like a shift."""
    tone: np.ndarray
    """Amounts of `tone.bends` to add to both images, for a tone curve that is not quite the assumed one."""
    relief: np.ndarray | None = None
    """(3, cell rows, cell columns): more of the same as `field`, for things with hard edges."""

    def layers(self, cells: grid.Shape) -> np.ndarray:
        """The field and the relief together, at the centres of equal cells."""
        layers = grid.spread(self.field, cells)
        return layers if self.relief is None else layers + grid.interpolate(self.relief, cells)


@dataclass(frozen=True)
class Comparison:
    """Flat arrays, one value for each point of a Level. Points that cannot be used have no weight."""

    views: reblur.PoseViews
    reblurred: np.ndarray
    by_vignette: np.ndarray
    by_rolling: np.ndarray
    by_curve: np.ndarray
    """A row for the offset, and one for each bend of the tone curve."""
    residuals: np.ndarray
    evenness: np.ndarray
    """Multiplied by this, dark and bright places are equally noisy."""
    squares: np.ndarray
    """Of the evened residuals."""
    noise: float
    """The variance of evened residuals, where the model fits."""
    weights: np.ndarray


class Level:
    """Both images smoothed by `sigma`, and compared at points `stride` apart."""

    def __init__(self, sight: Sight, sigma: float, stride: int, model: BlurModel) -> None:
        self.sight, self.sigma, self.stride, self.shape = sight, sigma, stride, sight.blur.values.shape
        self.intrinsics, self.focal = sight.intrinsics, float(sight.intrinsics[0, 0])
        self.sharp, self.blur, self._tone = sight.sharp.bent(model.tone), sight.blur.bent(model.tone), model.tone
        self.samples = np.s_[stride // 2 :: stride, stride // 2 :: stride]
        points = np.mgrid[stride // 2 : self.shape[0] : stride, stride // 2 : self.shape[1] : stride][::-1]
        self.cells = points.shape[1:]
        self.points = np.ascontiguousarray(points.reshape(2, -1), np.float32)
        self._rays = ((self.points - self.intrinsics[:2, 2:]) / self.focal).astype(np.float32)
        ys, xs = (np.linspace(-0.5, side - 0.5, n) for side, n in zip(self.shape, model.field.shape[1:], strict=True))
        self.node_rays = (np.stack(np.meshgrid(xs, ys)) - self.intrinsics[:2, 2:, None]) / self.focal
        # Smoothing makes neighbouring points say the same, so each counts as only part of a measurement.
        self.redundancy = max(4 * np.pi * sigma**2 / stride**2, 1)
        self._sharp_sigma = np.sqrt(sigma**2 - _INTERPOLATION_VARIANCE)
        drowned = float(np.interp(model.shake.spread(self.focal), *_DROWNED))
        self._smoothed = self.sharp.smoothed(self._sharp_sigma, drowned)
        self.observed = self.blur.smoothed(sigma, drowned)[self.samples].ravel()
        self._by_tone = np.zeros((len(tone.BEND_RANGES), len(self.observed)), np.float32)
        self._brightening = np.zeros(len(tone.BEND_RANGES), np.float32)
        self.may_roll = False
        """Whether the poses are in order, so that a rolling shutter can be fitted."""
        self.apply_field(model)

    @cached_property
    def flows(self) -> np.ndarray:
        return self.focal * flows(self._rays)

    @cached_property
    def shading(self) -> np.ndarray:
        return shading_terms(*self._rays)

    def apply_field(self, model: BlurModel) -> None:
        x, y, log_gain = model.layers(self.shape)
        x += np.arange(self.shape[1], dtype=np.float32)
        y += np.arange(self.shape[0], dtype=np.float32)[:, None]
        self._field = x, y, np.exp(np.clip(log_gain, -8, 8))
        self.corrected = self.through_field(self._smoothed)

    def prepare_tone(self, model: BlurModel) -> None:
        """Finds how each bend of the tone curve would change the residuals.

        It shows in the spread of values along a streak. Its effect on the blurred value itself is taken from the
        model, since the observed value would let the fit shrink its own noise by flattening the curve.
        """
        self.apply_field(model)
        homographies = model.shake.homographies(self.intrinsics)
        mean = reblur.look(self.corrected, homographies, self.points).values.mean(0) + float(model.offset)
        # A curve that flattened the brightest parts would hide a strong reflection, so what fits badly has no say.
        usual = _OTHER_LIGHT * ((np.abs(self.observed) + np.abs(mean)) / 2 + DARK * np.nanmean(self.observed))
        say = 1 / (1 + ((self.observed - mean) / np.maximum(usual, 1e-6)) ** 4)
        # The amounts apply to the light as it was given, not as it has been bent so far. The model's may be negative.
        observed, mean = (np.sign(light) * tone.unbend(np.abs(light), self._tone) for light in (self.observed, mean))
        effects = tone.bends(observed)
        self._brightening = np.nansum(effects, 1) / max(np.nansum(self.observed), np.float32(1e-5))
        effects += float(model.offset) * self._brightening[:, None] - tone.bends(mean)
        for effect, sharp_bend, blur_bend in zip(
            effects, tone.bends(self.sight.sharp.values), tone.bends(self.sight.blur.values), strict=True
        ):
            moved = self.through_field(smooth(sharp_bend, self._sharp_sigma))
            effect += reblur.look(moved, homographies, self.points).values.mean(0)
            effect -= smooth(blur_bend, self.sigma)[self.samples].ravel()
        self._by_tone = np.nan_to_num(effects * say)

    def _curve(self, model: BlurModel) -> tuple[np.ndarray, np.ndarray]:
        """What the offset and the bends since this level was made add to the model, and its derivatives.

        In a dark picture the bends do little but brighten both images. That is divided out, or steps would overshoot.
        """
        amounts = (model.tone - self._tone).astype(np.float32)
        brighter = max(1 + float(amounts @ self._brightening), _DIMMEST)
        added = (amounts @ self._by_tone + float(model.offset)) / brighter
        return added, np.vstack([np.ones_like(added), self._by_tone - np.outer(self._brightening, added)]) / brighter

    def by_blur(self, model: BlurModel) -> np.ndarray:
        """How each pose's view of each point would change with the variance of a little more blur."""
        curvature = cv2.Laplacian(self.corrected, -1, scale=0.5)
        return np.nan_to_num(reblur.look(curvature, model.shake.homographies(self.intrinsics), self.points).values)

    def through_field(self, image: np.ndarray) -> np.ndarray:
        x, y, gain = self._field
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderValue=np.nan) * gain

    def apply_gain(self, log_gain: np.ndarray) -> None:
        self.corrected = self.corrected * grid.spread(np.exp(log_gain), self.shape)

    def compare_anew(self, model: BlurModel) -> Comparison:
        """For a model whose field or relief is not the last one's."""
        self.apply_field(model)
        return self.compare(model)

    def compare(self, model: BlurModel) -> Comparison:
        views = reblur.look(self.corrected, model.shake.homographies(self.intrinsics), self.points)
        centre = self.intrinsics[:2, 2].astype(np.float32)
        plain, outward = reblur.average(views.values, views.xs, views.ys, self.points, centre)
        outward /= np.float32(self.intrinsics[0, 0] ** 2)
        later = self._rays[1] * (views.values[-1] - views.values[0])
        added, by_curve = self._curve(model)
        reblurred = plain + float(model.vignette) * outward + float(model.shake.rolling) * later + added
        usable = np.isfinite(self.observed - reblurred)
        residuals = np.where(usable, self.observed - reblurred, 0)
        if usable.sum() < _FEWEST_POINTS:
            nothing = np.zeros_like(residuals)
            return Comparison(views, reblurred, outward, later, by_curve, nothing, nothing, nothing, 1.0, nothing)
        dark = DARK * max(float(self.observed[usable].mean()), 1e-5)
        evenness = np.where(usable, 1 / np.sqrt(np.maximum(reblurred, 0) + dark), 0)
        squares = (residuals * evenness) ** 2
        noise = max(_VARIANCE_PER_MEDIAN * float(np.median(squares[usable][::3])), 1e-9)
        nearby = cv2.GaussianBlur(squares.reshape(self.cells), (0, 0), 2).ravel()
        variances = _TRUST[0] * noise + _TRUST[1] * nearby + _TRUST[2] * squares
        weights = evenness / np.sqrt(variances * float(self.redundancy))
        if self.sight.moving:
            spread = (model.shake.spread(self.focal) / _STILL) ** 2
            weights *= np.maximum(1 - (nearby / (float(np.clip(_MOVER[0] * spread, *_MOVER)) * noise)) ** 2, 0)
        return Comparison(views, reblurred, outward, later, by_curve, residuals, evenness, squares, noise, weights)


def shading_terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A quadratic's terms at these rays."""
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
