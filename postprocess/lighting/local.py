"""The light's local differences: polarised reflections, and lamps and signs that flicker.

The gain belongs to the sharp image, and is solved for through the shake. So a sign's streak brightens the sign, and
is not painted on the wall beside it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from postprocess.imaging import grid
from postprocess.imaging.light import DARK
from postprocess.imaging.pixels import resize
from postprocess.imaging.warp import Box, transform, zoom
from postprocess.lighting.samples import Samples, mean_channel

_FEWEST_CELLS = 20
_MARGIN = 2
"""In cells. The gain may differ from 1 this far around the places that support it."""
_STEP_COST, _SMALL_STEP = 0.012, 0.03
"""Of a step in the gain between neighbours, in proportion to its size; below the second, to its square."""
_EDGE = 0.25
"""A step costs half as much where the sharp image's log light steps by this."""
_PULL = 0.01
"""The cost of a gain's squared difference from 1."""
_ROUNDS, _ITERATIONS = 3, 15
_GAINS = (0.3, 3.5)
_FLAT = 0.02
"""The guided filter's epsilon: the gain follows only those edges of the log light whose variance is larger."""


@dataclass(frozen=True)
class LocalGain:
    """A gain of slope * log(light) + intercept, with both given for cells (a guided filter)."""

    lines: np.ndarray
    """(2, cell rows, cell columns): slope and intercept."""
    effect: np.ndarray
    """The factor by which it changes the model of the blurred image, for each cell."""

    def gains(self, light: np.ndarray, level: float, shape: grid.Shape, box: Box) -> np.ndarray:
        """For `light`, which is the `box` of a frame of `shape` whose mean is `level`: (rows, columns, 1)."""
        slope, intercept = grid.interpolate(self.lines, shape, box[0])[..., box[1]]
        return np.clip(slope * _log_light(light, level) + intercept, *_GAINS)[..., None]


def fit_local_gain(
    samples: Samples, model: np.ndarray, level: float, lit: np.ndarray, others: np.ndarray
) -> LocalGain | None:
    """Matches the cells that are `lit`, and ignores the `others` that differ. `level` is the sharp image's mean."""
    if lit.sum() < _FEWEST_CELLS:
        return None
    cells, square = lit.shape, np.ones((3, 3))
    free = cv2.dilate(lit.view(np.uint8), square, iterations=_MARGIN).view(bool)
    compared = free & samples.usable & ~others
    sharp = resize(np.nan_to_num(samples.sharp.values), cells)
    shares = _shares(samples, np.maximum(mean_channel(sharp), 0) + 0.01 * level, compared)[:, free.ravel()]
    observed, expected = (np.maximum(mean_channel(image)[compared], 0) for image in (samples.observed, model))
    evenness = 1 / (np.sqrt(observed * expected) + DARK * samples.level)
    design = sparse.diags_array(expected * evenness) @ shares
    guide = _log_light(sharp, level)
    excess = _solve(design, (observed - expected) * evenness, free, guide)
    gain, effect = np.ones((2, *cells), np.float32)
    gain[free] += excess
    effect[compared] += shares @ excess
    return LocalGain(_lines(np.clip(gain, *_GAINS), guide), effect)


def _log_light(light: np.ndarray, level: float) -> np.ndarray:
    return np.log(np.maximum(mean_channel(light), 0) / np.float32(level) + np.float32(DARK))


def _shares(samples: Samples, sharp: np.ndarray, compared: np.ndarray) -> sparse.csr_array:
    """For each compared cell of the blurred image, the share of its light that came from each cell of the sharp one."""
    shape, cells = samples.sharp.values.shape[:2], sharp.shape
    to_cells, points = zoom(*np.divide(cells, shape)[::-1]), grid.centres(shape, cells)[:, compared]
    x, y = np.rint(np.stack([transform(to_cells @ pose, points) for pose in samples.poses], 2)).astype(int)
    sources = np.asarray(np.ravel_multi_index((y, x), cells, mode="clip"))
    light = sharp.ravel()[sources]
    starts = np.arange(len(sources) + 1) * len(samples.poses)
    entries = (light / light.sum(1, keepdims=True)).ravel(), sources.ravel(), starts
    return sparse.csr_array(entries, (len(sources), sharp.size))


def _solve(design: sparse.csr_array, target: np.ndarray, free: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Least squares with a total-variation prior that yields at the guide's edges, by reweighting."""
    index = np.arange(free.size).reshape(free.shape)
    pairs = np.hstack([[index[:, :-1].ravel(), index[:, 1:].ravel()], [index[:-1].ravel(), index[1:].ravel()]])
    pairs = pairs[:, free.ravel()[pairs].any(0)]
    entries = np.tile([1.0, -1.0], pairs.shape[1]), pairs.T.ravel(), 2 * np.arange(pairs.shape[1] + 1)
    steps = sparse.csr_array(entries, (pairs.shape[1], free.size))
    costs, steps = _STEP_COST / (1 + (steps @ guide.ravel() / _EDGE) ** 2), steps[:, free.ravel()]
    images = design.T @ design + _PULL * sparse.eye_array(design.shape[1])
    excess, sizes = np.zeros(design.shape[1]), np.full(len(costs), 3 * _SMALL_STEP)
    for _ in range(_ROUNDS):
        normal = images + steps.T @ sparse.diags_array(costs / sizes) @ steps
        jacobi = sparse.diags_array(1 / normal.diagonal())
        excess = cg(normal, design.T @ target, excess, maxiter=_ITERATIONS, M=jacobi)[0]
        sizes = np.hypot(steps @ excess, _SMALL_STEP)
    return excess


def _lines(gain: np.ndarray, guide: np.ndarray) -> np.ndarray:
    mean_gain, mean_guide, product, square = (cv2.blur(x, (3, 3)) for x in (gain, guide, gain * guide, guide * guide))
    slope = cv2.blur((product - mean_gain * mean_guide) / (square - mean_guide**2 + _FLAT), (3, 3))
    return np.array([slope, gain - slope * guide])
