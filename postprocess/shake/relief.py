"""Things with hard edges, which the smooth field passes over: a post before a wall, a bough in the wind.

Each cell of a fine grid gets its own offset, on top of a backdrop that takes the field's place. Steps between
neighbours cost in proportion to their size, so the offsets are level within a thing. A street's edges are long, and
upright or level, so a step costs less in line with others: a post is carried on where it is as dark as its wall.

Each cell also gets a gain and a blur of its own, or the edge of a reflection, or a soft corner, would pass for a shift.
Like the field, all belong to the sharp image and are solved for through the shake.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import smooth
from postprocess.shake import cell_solver
from postprocess.shake.backdrop import Backdrop
from postprocess.shake.cell_solver import INSIDE
from postprocess.shake.comparison import BlurModel, Comparison, Level


class _Steps(NamedTuple):
    """What steps between neighbours cost, against squared residuals in units of their noise."""

    offset: float
    """For each pixel."""
    gain: float
    """For the logarithm of the size, so that a pane's edge is cheap beside the ripples that could hide a shift."""
    blur: float
    line: tuple[int, int]
    """The window of cells, across and down, whose steps are in line with this one."""


_CELL = (5, 3)
"""Down and across. Lengths are in the fit's pixels."""
_SIDEWAYS, _DOWNWARDS = _Steps(1.2, 0.45, 0.4, (1, 17)), _Steps(2.6, 0.27, 0.25, (29, 1))
_EDGE = 0.045
"""An offset's step costs half as much where those in line with it average this."""
_EAGER = 0.14
"""No line is known at first, so every step costs this share."""
_ACROSS = 1.9, 3.8
"""An offset across the parallax counts as this many times larger: later, and at first."""
_PULL, _GAIN_PULL, _BLUR_PULL = 0.004, 0.014, 0.01
_SOFTNESS = np.geomspace((0.12, 0.2, 0.07), (0.003, 0.003, 0.01), 9).reshape(3, 3, 3)
"""Offsets, gains and the backdrop's bends under these cost as their square. Each linearisation has three rounds of
reweighting."""
_BLUR_SOFTNESS = 0.03
_ITERATIONS = 8
_LARGEST = np.array([4, 4, 1.5, 9], np.float32)
"""The bounds of a cell's values. What has gone further is left to be found as movement."""
_NOISE, _NEARBY, _OWN = 1.7, 0.01, 0.12
"""The shares of the usual, its neighbours' and its own squared residual in a point's variance. The fit's own shares
would take the very places that are sought here for outliers."""
_JITTER = 0.2
"""No point tells a shift more exactly than this, however strong its edge."""
_STANDS_OUT = 0.2, 0.8
"""Offsets count as evidence between these sizes."""


@dataclass(frozen=True)
class Relief:
    model: BlurModel
    """With the relief, and the backdrop as its field."""
    axes: np.ndarray
    """Its columns are the directions along the parallax, the way that most things stand out, and across it."""
    layers: np.ndarray
    """(4, cell rows, cell columns): how far each stands out in those directions, its log gain and its blur."""
    field: np.ndarray
    """The offsets of the field that it replaces."""
    evidence: float
    """That anything stands out: its mean size over what the images show."""


def find_relief(model: BlurModel, level: Level, comparison: Comparison) -> Relief:
    """`comparison` is the model's own. The level is left with a field that is neither model's."""
    cells = round(level.shape[0] / _CELL[0]), round(level.shape[1] / _CELL[1])
    replaced = model.field[:2]
    backdrop, values = Backdrop(replaced, level.node_rays), cell_solver.blank(cells)
    layers = np.moveaxis(values[INSIDE], 2, 0)  # A view, so it follows the values.
    layers[:2] = grid.spread(np.tensordot(backdrop.axes.T, replaced, 1) - backdrop.turned, cells)
    by_blur = level.by_blur(model)
    for turn, rounds in enumerate(_SOFTNESS.tolist()):
        equations = _equations(level, level.compare_anew(model) if turn else comparison, by_blur, backdrop, values)
        for *softness, bend_softness in rounds:
            costs = cell_solver.Costs(*_costs(values, turn == 0, *softness), backdrop.costs(bend_softness))
            cell_solver.improve(values, backdrop, equations, costs, _ITERATIONS)
        np.clip(values, -_LARGEST, _LARGEST, values)
        field, relief = (np.tensordot(backdrop.axes, offsets, 1) for offsets in (backdrop.turned, layers[:2]))
        model = replace(model, field=np.vstack([field, model.field[2:]]), relief=np.vstack([relief, layers[2:3]]))
    layers[:2] -= np.median(layers[:2], (1, 2), keepdims=True)
    sign = np.copysign(1, (layers[0] * np.abs(layers[0])).sum())
    layers[0] *= sign
    evidence = _evidence(layers[:2], equations.squares[INSIDE][..., 0])
    return Relief(model, backdrop.axes * np.array([sign, 1], np.float32), layers, replaced, evidence)


def _equations(
    level: Level, comparison: Comparison, by_blur: np.ndarray, backdrop: Backdrop, values: np.ndarray
) -> cell_solver.Equations:
    views, compared = comparison.views, values.copy()
    compared[INSIDE][..., :2] += np.moveaxis(grid.spread(backdrop.turned, values[INSIDE].shape[:2]), 0, 2)
    compared[..., 3] = 0  # The blur is never drawn, so the residuals do not include it.
    slopes = (x * views.slopes_x + y * views.slopes_y for x, y in backdrop.axes.T)
    effects = (*slopes, views.values, by_blur)
    weights, residuals = (x.astype(np.float32) for x in (_weights(level, comparison), comparison.residuals))
    return cell_solver.linearised(effects, views.xs, views.ys, weights, residuals, level.shape, compared)


def _weights(level: Level, comparison: Comparison) -> np.ndarray:
    views, evenness = comparison.views, comparison.evenness.reshape(level.cells)
    squares = comparison.squares.reshape(level.cells)
    slopes = np.nan_to_num(views.slopes_x.mean(0) ** 2 + views.slopes_y.mean(0) ** 2).reshape(level.cells)
    variances = (_NOISE * comparison.noise + _NEARBY * smooth(squares, 2) + _OWN * squares) * level.redundancy
    variances += (_JITTER * evenness) ** 2 * cv2.blur(slopes, (3, 3))
    return (evenness / np.sqrt(variances)).ravel()


def _costs(
    values: np.ndarray, first: bool, softness: float, gain_softness: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The squared costs that stand in for the real ones at these values: of steps right and down, and of the values."""

    def of_steps(axis: int, costs: _Steps) -> np.ndarray:
        along, across, gain, blur = cv2.split(np.diff(values[INSIDE], axis=axis) ** 2)
        size = np.sqrt(along + _ACROSS[first] ** 2 * across + softness**2)
        in_line = cv2.blur(cv2.blur(size - softness, costs.line), costs.line)
        offset = costs.offset / size * (_EAGER if first else 1 / (1 + in_line / _EDGE))
        return cv2.merge([offset, _ACROSS[first] ** 2 * offset, *of_light(gain, blur, costs.gain, costs.blur)])

    def of_light(gain: np.ndarray, blur: np.ndarray, gain_cost: float, blur_cost: float) -> list[np.ndarray]:
        return [gain_cost / (gain + gain_softness**2), blur_cost / np.sqrt(blur + _BLUR_SOFTNESS**2)]

    right, below = np.zeros((2, *values.shape), np.float32)
    right[1:-1, :-2], below[1:-2, :-1] = of_steps(1, _SIDEWAYS), of_steps(0, _DOWNWARDS)
    _, _, gain, blur = cv2.split(values**2)
    return right, below, cv2.merge([*[np.full_like(gain, _PULL)] * 2, *of_light(gain, blur, _GAIN_PULL, _BLUR_PULL)])


def _evidence(offsets: np.ndarray, information: np.ndarray) -> float:
    seen = smooth(information, 1.5)
    seen /= seen + np.median(seen) + 1e-9
    return float((seen * (np.clip(np.hypot(*offsets), *_STANDS_OUT) - _STANDS_OUT[0])).sum() / (seen.sum() + 1e-9))
