"""Small things with hard edges, which the smooth field passes over: a post before a wall, a bough in the wind.

Each cell of a fine grid gets its own offset. Steps between neighbours cost in proportion to their size, so the offsets
are level within a thing and zero around it. Each cell also gets a gain, or the edge of a reflection or a flickering
sign would pass for a shift. Like the field, both belong to the sharp image and are solved for through the shake.
"""

from dataclasses import replace

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import smooth
from postprocess.imaging.warp import transform
from postprocess.shake import cell_solver
from postprocess.shake.comparison import BlurModel, Comparison, Level

_CELL = 4.5
"""Lengths are in the fit's pixels."""
_STEP_COST, _PULL = 2.0, 0.02
"""For each pixel of a step, and of an offset, against squared residuals in units of their noise."""
_EDGE = 0.4
"""Once the things have been found, a step of this size costs half as much for each pixel. They are then not shrunk."""
_ACROSS = 2.5
"""Parallax runs one way, and so does wind. An offset across the frame's usual way costs up to this many times more."""
_GAIN_STEP_COST, _GAIN_PULL = 0.4, 0.02
"""The same for the logarithm of the size, so that a pane's edge is cheap beside the ripples that could hide a shift."""
_PULL_WHERE_LIT, _LIT = 0.1, 0.2
"""Where the log gain reaches the second, an offset costs this much more. Light is then the likelier cause."""
_SOFTNESS = np.geomspace((0.15, 0.07), (0.02, 0.003), 6).reshape(3, 2, 2)
"""Offsets and gains under these cost as their square. For each linearisation, each round of reweighting has its own."""
_ITERATIONS = 30
_LARGEST = np.array([4, 4, 1.5, 0], np.float32)
"""The offsets' and the log gain's bounds. What has gone further is left to be found as movement."""
_NEARBY, _OWN = 0.1, 0.05
"""The shares of its neighbours' and its own squared residual in a point's variance. They are lower than the fit's,
which takes the very places that are sought here for outliers."""
_JITTER = 0.15
"""No point tells a shift more exactly than this, however strong its edge."""
_FAINTEST, _LEAST_MASS = 0.12, 12.0
"""A patch of offsets over the first may be a thing if they add up to the second."""
_CERTAIN, _LIKELY = 0.25, 0.08
"""Its evidence is its mean offset, times the share of the residuals that it removes. A real camera's tone curve and
sharpening ask for offsets too, even in a flat print. So the likely things are believed only beside a certain one."""
_SKIRT = np.ones((5, 5))
"""The fainter offsets around a thing go with it."""


def find_relief(model: BlurModel, level: Level, comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
    """The model's relief, and the size of the offset that each cell asked for, whether it was believed or not.

    `comparison` is the model's own.
    """
    values = cell_solver.blank((round(level.shape[0] / _CELL), round(level.shape[1] / _CELL)))
    relief = np.moveaxis(values[cell_solver.INSIDE], 2, 0)  # A view, so it follows the values.
    for rounds in _SOFTNESS.tolist():
        weights, edge = _weights(level, comparison), _EDGE if values.any() else np.inf
        equations = cell_solver.linearised(comparison.views, weights, comparison.residuals, level.shape, values)
        axes, across = _usual_way(relief[:2])
        turned, equations = values @ axes, equations._replace(entries=equations.entries @ axes)
        for softness in rounds:
            cell_solver.improve(turned, equations, *_costs(turned, across, edge, *softness), _ITERATIONS)
        np.clip(turned @ axes.T, -_LARGEST, _LARGEST, values)
        comparison = level.compare_anew(replace(model, relief=relief))
    unmoved = level.compare_anew(replace(model, relief=relief * np.reshape([0, 0, 1], (3, 1, 1))))
    asked = np.hypot(*relief[:2])
    relief[:2] *= _things(asked, _misfits(model, level, asked.shape, unmoved, comparison))
    return relief, asked


def _usual_way(offsets: np.ndarray) -> tuple[np.ndarray, float]:
    """A turn of a cell's values that puts the offsets' main direction first, and how much less they are across it."""
    flat, axes = offsets.reshape(2, -1), np.eye(4, dtype=np.float32)
    axes[:2, :2], (along, across), _ = np.linalg.svd(flat @ flat.T + 1e-6 * np.eye(2))
    return axes, min(float(np.sqrt(along / across)), _ACROSS)


def _weights(level: Level, comparison: Comparison) -> np.ndarray:
    views, evenness = comparison.views, comparison.evenness.reshape(level.cells)
    squares = (comparison.residuals.reshape(level.cells) * evenness) ** 2
    slopes = np.nan_to_num(views.slopes_x.mean(0) ** 2 + views.slopes_y.mean(0) ** 2).reshape(level.cells)
    variances = (comparison.noise + _NEARBY * smooth(squares, 2) + _OWN * squares) * level.redundancy
    variances += (_JITTER * evenness) ** 2 * cv2.blur(slopes, (3, 3))
    return (evenness / np.sqrt(variances)).ravel()


def _costs(
    values: np.ndarray, across: float, edge: float, softness: float, gain_softness: float
) -> tuple[np.ndarray, ...]:
    """The squared costs that stand in for the real ones at these values: of steps right and down, and of the values."""

    def of(amounts: np.ndarray, offset_cost: np.ndarray | float, gain_cost: float, knee: float) -> np.ndarray:
        first, second, gain, _ = cv2.split(amounts * amounts)
        size = np.sqrt(first + across**2 * second + softness**2)
        offset = offset_cost / (size * (1 + size / knee))
        return cv2.merge([offset, across**2 * offset, gain_cost / (gain + gain_softness**2), offset])

    right, below = np.zeros((2, *values.shape), np.float32)
    right[1:-1, :-2] = of(np.diff(values[1:-1, :-1], axis=1), _STEP_COST, _GAIN_STEP_COST, edge)
    below[1:-2, :-1] = of(np.diff(values[1:-1, :-1], axis=0), _STEP_COST, _GAIN_STEP_COST, edge)
    lit = np.minimum(np.abs(values[..., 2]) / _LIT, 1)
    return right, below, of(values, _PULL + _PULL_WHERE_LIT * lit, _GAIN_PULL, np.inf)


def _misfits(model: BlurModel, level: Level, cells: grid.Shape, *comparisons: Comparison) -> np.ndarray:
    """Each one's squared residuals, where the blurred image shows the sharp one's cells."""
    to_blur = np.linalg.inv(model.shake.homographies(level.intrinsics)).mean(0)
    points = (transform(to_blur, grid.centres(level.shape, cells)) - level.stride // 2) / level.stride
    squares = [(each.residuals * comparisons[0].evenness).reshape(level.cells) ** 2 for each in comparisons]
    return grid.sample(np.array(squares), points)


def _things(sizes: np.ndarray, misfits: np.ndarray) -> np.ndarray:
    """`misfits` are the squared residuals without the offsets, and with them."""
    parts = cv2.connectedComponents((sizes > _FAINTEST).view(np.uint8))[1].astype(int)
    mass, before, after = (np.bincount(parts.ravel(), x.ravel()) for x in (sizes, *misfits))
    evidence = (mass > _LEAST_MASS) * mass * (before - after) / (np.bincount(parts.ravel()) * before + 1e-20)
    evidence[0] = 0  # All that lies between the patches.
    return cv2.dilate(((evidence > _LIKELY) & (evidence.max() > _CERTAIN))[parts].view(np.uint8), _SKIRT)
