"""The blurred image and the re-blurred sharp one, in colour, on a grid of cells."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from postprocess.imaging import grid, tone
from postprocess.imaging.light import Light, Near, smooth
from postprocess.shake import reblur

_SIGMA, _STRIDE = 1.5, 3
_BLOWN = 0.15
"""A cell counts as blown if this share of what it averages is clipped."""
_DIM = 0.12
"""No difference in light makes so little light clip."""
_MISMATCH_SCALES = (0.7, 5)
"""In cells: the detail that a mismatch is judged by lies between these."""


@dataclass(frozen=True)
class Samples:
    """Images are (cell rows, cell columns, channels), and 0 where they are not usable."""

    observed: np.ndarray
    reblurred: np.ndarray
    usable: np.ndarray
    """Not where the shake leaves the sharp picture, or a clipped light reaches."""
    trails: np.ndarray
    """Where the blurred image is clipped, though nothing bright in the sharp one passes there."""
    sharp: Light
    poses: np.ndarray
    """Homographies from the blurred image's pixels to the aligned sharp one's."""
    bends: np.ndarray

    @classmethod
    def of(cls, sharp: Light, blur: Light, poses: np.ndarray, bends: np.ndarray) -> Samples:
        """The averages are taken with the fit's `bends` to the tone curve, and those are then taken out again."""
        shape = blur.values.shape[:2]
        cells = shape[0] // _STRIDE, shape[1] // _STRIDE
        points = grid.centres(shape, cells).astype(np.float32)
        reblurred = reblur.blurred(sharp.bent(bends).smoothed(_SIGMA), poses, points)
        observed = reblur.blurred(blur.bent(bends).smoothed(_SIGMA), np.eye(3)[None], points)
        if bends.any():
            reblurred, observed = tone.unbend(reblurred, bends), tone.unbend(observed, bends)
        usable = np.isfinite(reblurred[..., 0] + observed[..., 0])
        blown = cv2.remap(smooth(blur.clipped, _SIGMA), points[0], points[1], cv2.INTER_LINEAR) > _BLOWN
        trails = blown & (reblurred.max(2) < _DIM)
        reblurred[~usable] = observed[~usable] = 0
        return cls(observed, reblurred, usable, trails, sharp, poses, bends)

    @property
    def level(self) -> float:
        """The blurred image's mean light."""
        return max(float(self.observed.mean()) / max(float(self.usable.mean()), 1e-9), 1e-5)

    @cached_property
    def beyond_usable(self) -> float:
        """How much the sharp image's mean light exceeds `level`, mostly by its clipped lamps."""
        return max(float(np.nanmean(self.sharp.values)) - self.level, 0)

    def floor(self, share: float, level: float) -> float:
        """That share of the light. A curve with a steeper foot than the assumed one's lifts it, noise and all."""
        return max(share * level, tone.unbend(share * tone.bend(np.array([level]), self.bends), self.bends).item())

    def mismatch(self, model: np.ndarray, compared: np.ndarray) -> float:
        """The share of the blurred image's detail that the model of it does not explain."""
        where = self.usable & compared
        fine, coarse = (Near(where, sigma) for sigma in _MISMATCH_SCALES)
        observed, modelled = (np.sqrt(np.maximum(mean_channel(image), 0)) for image in (self.observed, model))
        detail, left = (np.abs(fine(x) - coarse(x))[where].sum() for x in (observed, observed - modelled))
        return float(left / detail) if detail else 1.0


def mean_channel(image: np.ndarray) -> np.ndarray:
    return image @ np.full(image.shape[-1], 1 / image.shape[-1], np.float32)
