"""The mask: where shake alone explains a pair."""

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import Near
from postprocess.imaging.warp import Box
from postprocess.job import Job
from postprocess.photometry import LightMatch
from postprocess.shake.fit import Fit
from postprocess.shake.polish import OUT, Polished

_DOUBTFUL = (-2, 0.5)
"""Log odds. The second is for moving scenes: their warp does not rest on the network, and it is sure of what moves."""
_BY_STEP = 8
"""How the log odds rise with a step between cells, in pixels. The network answers only for the cells' centres."""
_LOST = 1.5
"""From this estimated error, in pixels, most of a frame is over a pixel out."""
_AROUND, _MOSTLY = 4, 0.35
"""A Gaussian window, in cells, and a share of it."""
_ROUND = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def unexplained_places(fit: Fit, light: LightMatch, job: Job, error: float) -> np.ndarray:
    """The cells in which something moved, the light could not be matched, or the warp cannot be trusted.

    `error` is the warp's, as estimated for the whole frame.
    """
    if light.mismatch > job.limit("mismatch") or (error > _LOST and not job.moving):
        return np.ones_like(light.left.differs)
    found, visible = light.differences, light.left.visible()
    moved = found.differs & (visible | ~light.left.usable) if job.moving else found.moved
    moved = cv2.morphologyEx(moved.view(np.uint8), cv2.MORPH_CLOSE, _ROUND, iterations=2)
    marked = cv2.dilate(moved, np.ones((3, 3))).view(bool) | (light.left.differs & visible)
    # Nothing can be compared where a clipped light reaches, so it goes with what is around it, as a car's lamps do.
    marked |= ~light.left.usable & (Near(light.left.usable, _AROUND)(moved) > _MOSTLY)
    if not fit.polished:
        return marked
    # A depth edge is thinner than the light's cells.
    return (enlarged(marked, fit.level.shape, np.s_[:, :]) == 0) | _doubtful(fit, fit.polished)


def _doubtful(fit: Fit, found: Polished) -> np.ndarray:
    """The fit's pixels where the network doubts its relief, or that steps, or the warp does not follow it."""
    offsets, followed = (model.layers(found.doubt.shape)[:2] for model in (found.model, fit.model))
    steps = np.linalg.norm(np.vstack(np.gradient(offsets, axis=(1, 2))), axis=0)
    doubt = found.doubt + _BY_STEP * steps - _DOUBTFUL[fit.level.sight.moving]
    excess = np.array([doubt, np.hypot(*offsets - followed) - OUT])
    return (grid.interpolate(fit.aligned(excess), fit.level.shape) > 0).any(0)


def enlarged(marked: np.ndarray, shape: grid.Shape, box: Box) -> np.ndarray:
    """The mask of the `box` of a frame of `shape`, from its marked cells."""
    mask = cv2.resize(np.uint8(255) * ~marked, shape[::-1], interpolation=cv2.INTER_LINEAR)[box]
    return cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1]
