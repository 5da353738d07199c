"""Images as amounts of light, which is the only form in which blur is an average."""

from dataclasses import dataclass

import cv2
import numpy as np

from postprocess.imaging import tone
from postprocess.imaging.grid import Shape
from postprocess.imaging.pixels import brightest, grey, resize

DARK = 0.15
"""Noise stops falling with brightness at this share of the mean."""
_WHITE = 0.85
"""Light over this may have clipped in one of the sensor's colours."""
_LAMP = 0.4
"""A small lamp that clipped is averaged with its surround when the frame is reduced, but still stands out this much."""
_TAINTED = 0.03
"""A smoothed value is not used if more than this share of it was clipped."""
_VEIL_NODES = (12, 12)


@dataclass(frozen=True)
class Light:
    values: np.ndarray
    """Grey or colour. NaN is outside the picture."""
    clipped: np.ndarray
    """The share of each pixel that was brighter than the file can say."""

    @classmethod
    def of(cls, image: np.ndarray, linear: bool, valid: np.ndarray, shape: Shape) -> Light:
        """From a drawn picture, reduced to `shape`."""
        light = np.atleast_3d(image if linear else tone.to_light(image))
        values, peaks = resize(light, shape), brightest(light)
        if not valid.all():
            values[resize(valid.astype(np.float32), shape) < 0.999] = np.nan
        clipped = peaks > np.minimum(cv2.blur(peaks, (5, 5)) + np.float32(_LAMP), np.float32(_WHITE))
        return cls(values, resize(clipped.astype(np.float32), shape) if clipped.any() else np.zeros(shape, np.float32))

    def grey(self) -> Light:
        return Light(grey(self.values), self.clipped)

    def veil(self) -> np.ndarray:
        """The shape of the flare that this light would scatter, at the nodes of a grid: (channels, rows, columns)."""
        known = np.isfinite(self.values).astype(np.float32)
        coarse = (resize(np.atleast_3d(image), _VEIL_NODES) for image in (cv2.patchNaNs(self.values.copy(), 0), known))
        sums, counts = (smooth(image, 0.6) for image in coarse)
        return np.moveaxis(sums / np.maximum(counts, 1e-3), 2, 0)

    def smoothed(self, sigma: float, drowned: float = 0) -> np.ndarray:
        """With NaN wherever a clipped light or the picture's edge reaches.

        For a grey image, `drowned` times a place's light may be clipped too.
        """
        values = smooth(self.values, sigma)
        values[smooth(self.clipped, sigma) > _TAINTED + (drowned * values if drowned else 0)] = np.nan
        return values

    def bent(self, amounts: np.ndarray) -> Light:
        """With these amounts of `tone.bends` added."""
        if not amounts.any():
            return self
        return Light(tone.bend(self.values, amounts), self.clipped)


def smooth(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (2 * int(3 * sigma) + 1,) * 2, sigma).reshape(image.shape)


class Near:
    """Gaussian means over the cells `where`."""

    def __init__(self, where: np.ndarray, sigma: float) -> None:
        self._where, self._sigma = where.astype(np.float32), sigma
        self._scale = 1 / np.maximum(smooth(self._where, sigma), 1e-3)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return smooth(values * self._where, self._sigma) * self._scale
