"""The mask: where shake alone explains a pair."""

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import Near, smooth
from postprocess.imaging.warp import Box
from postprocess.job import Job
from postprocess.photometry import LightMatch
from postprocess.shake.fit import Fit

_STEEP, _LOOSE = 0.07, 0.13
"""In the fit's pixels: the relief's slope at a depth edge, and how far a loose thing stands out."""
_STANDING = 0.27
"""What is this tall, as a share of the frame, stands on the ground. Anything shorter may have swayed."""
_OWN_BLUR = 20
"""A thing that leaves this many times the usual squared residual has a blur of its own, so it moved."""
_AROUND, _MOSTLY = 4, 0.35
"""A Gaussian window, in cells, and a share of it."""
_ROUND = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def unexplained_places(fit: Fit, light: LightMatch, job: Job) -> np.ndarray:
    """The cells in which something moved, the light could not be matched, or the warp cannot be trusted."""
    if light.mismatch > job.limit("mismatch"):
        return np.ones_like(light.left.differs)
    found = light.differences
    moved = cv2.morphologyEx(
        (found.differs if job.moving else found.moved).view(np.uint8), cv2.MORPH_CLOSE, _ROUND, iterations=2
    )
    marked = cv2.dilate(moved, np.ones((3, 3))).view(bool) | light.left.differs
    # Nothing can be compared where a clipped light reaches, so it goes with what is around it, as a car's lamps do.
    marked |= ~light.left.usable & (Near(light.left.usable, _AROUND)(moved) > _MOSTLY)
    return marked | (cv2.resize(_doubt(fit), marked.shape[::-1]) > 1) if fit.relief else marked


def _doubt(fit: Fit) -> np.ndarray:
    """Over 1 at the edges of what the relief found, and within it, but for standing things that the warp follows."""
    assert fit.relief
    offsets = fit.aligned(fit.relief.offsets)
    heights, cell = np.hypot(*offsets), np.divide(fit.level.shape, offsets.shape[1:])
    slopes = np.linalg.norm(np.vstack(np.gradient(offsets, *cell, axis=(1, 2))), axis=0)
    if fit.model.relief is not None:
        upright = np.ones((round(_STANDING * len(heights)) | 1, 1))
        misfit = smooth((fit.comparison.squares / fit.comparison.noise).reshape(fit.level.cells), 2)
        followed = cv2.resize(misfit, heights.shape[::-1]) < _OWN_BLUR
        heights -= followed * cv2.morphologyEx(heights, cv2.MORPH_OPEN, upright, borderValue=0)
    return np.maximum(slopes / _STEEP, heights / _LOOSE).astype(np.float32)


def enlarged(marked: np.ndarray, shape: grid.Shape, box: Box) -> np.ndarray:
    """The mask of the `box` of a frame of `shape`, from its marked cells."""
    mask = cv2.resize(np.uint8(255) * ~marked, shape[::-1], interpolation=cv2.INTER_LINEAR)[box]
    return cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1]
