"""The mask: where shake alone explains a pair."""

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import Near, smooth
from postprocess.imaging.warp import Box
from postprocess.job import Job
from postprocess.photometry import LightMatch
from postprocess.shake.fit import Fit

_ASKED, _USUAL = 0.08, 1.5
"""A place is marked if it asks to move by the first, in the fit's pixels, beyond so many times what is usual in the
frame. The asking is cautious: most such places are a pixel or more out, or have swayed as far."""
_ASKED_WINDOW = 0.9
"""In cells of the relief."""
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
    if fit.asked is not None:
        asked = cv2.resize(smooth(fit.aligned(fit.asked[None])[0], _ASKED_WINDOW), marked.shape[::-1])
        marked |= asked > _ASKED + _USUAL * np.median(asked)
    return marked


def enlarged(marked: np.ndarray, shape: grid.Shape, box: Box) -> np.ndarray:
    """The mask of the `box` of a frame of `shape`, from its marked cells."""
    mask = cv2.resize(np.uint8(255) * ~marked, shape[::-1], interpolation=cv2.INTER_LINEAR)[box]
    return cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1]
