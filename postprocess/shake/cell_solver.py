"""Least squares for the values of many small cells and a backdrop's amounts together, by conjugate gradients.

Arrays over the cells are (rows + 2, columns + 1, 4): a rim of zeros spares the loops their edge cases, and a cell's
four values make a vector. The backdrop adds to the first two.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from postprocess.imaging import grid
from postprocess.imaging.vectors import load, store, total
from postprocess.shake.backdrop import Backdrop

INSIDE = np.s_[1:-1, :-1]
_FILL_IN = 0.9
"""This share of what the incomplete factors drop goes to their diagonal, so that level patches move as one."""
_TOGETHER = 2.0
"""Cells that move together tell about this many times more than their own squares say."""


class Equations(NamedTuple):
    """A sparse row for each compared point, with an entry for each cell that the shake carries past it."""

    starts: np.ndarray
    cells: np.ndarray
    entries: np.ndarray
    targets: np.ndarray
    squares: np.ndarray
    """Of each cell's entries, summed."""


class Costs(NamedTuple):
    """Of squares: of each cell's steps to the right and below, and of its values. The last is a matrix."""

    right: np.ndarray
    below: np.ndarray
    own: np.ndarray
    backdrop: np.ndarray


def blank(cells: grid.Shape) -> np.ndarray:
    return np.zeros((cells[0] + 2, cells[1] + 1, 4), np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def linearised(
    effects: tuple[np.ndarray, ...], xs: np.ndarray, ys: np.ndarray, weights: np.ndarray, residuals: np.ndarray,
    shape: grid.Shape, now: np.ndarray,
) -> Equations:  # fmt: skip
    """`effects` are those of the four values on each pose's view of each point. The residuals include `now`."""
    used, poses, rows, columns = np.flatnonzero(weights), len(xs), now.shape[0] - 2, now.shape[1] - 1
    down, across, (along, athwart, gain, blur) = np.float32(rows / shape[0]), np.float32(columns / shape[1]), effects
    starts, targets = np.zeros(len(used) + 1, np.uint32), weights[used] * residuals[used]
    cells, entries = np.empty(len(used) * poses, np.uint32), np.zeros((len(used) * poses, 4), np.float32)
    entry_of, squares, count = np.full(now.size // 4, -1), np.zeros_like(now), 0
    for row, n in enumerate(used):
        share, first = weights[n] / np.float32(poses), count
        for pose in range(poses):
            i, j = min(int((xs[pose, n] + 0.5) * across), columns - 1), min(int((ys[pose, n] + 0.5) * down), rows - 1)
            cell = (j + 1) * (columns + 1) + i
            if entry_of[cell] < first:
                entry_of[cell], cells[count] = count, cell
                count += 1
            for layer, effect in enumerate((along[pose, n], athwart[pose, n], gain[pose, n], blur[pose, n])):
                entries[entry_of[cell], layer] += share * effect
        for k in range(first, count):
            entry, at = load(entries, 4 * k, 4), 4 * np.intp(cells[k])
            store(squares, at, load(squares, at, 4) + entry * entry)
            targets[row] += total(entry * load(now, at, 4))
        starts[row + 1] = count
    return Equations(starts, cells[:count], entries[:count], targets, squares)


def improve(values: np.ndarray, backdrop: Backdrop, equations: Equations, costs: Costs, iterations: int) -> None:
    """Changes the values and the backdrop's amounts."""
    rows, columns = map(grid.basis, backdrop.shapes.shape[2:], values[INSIDE].shape[:2], strict=True)
    down, across = np.pad(rows, ((1, 1), (0, 0))), np.pad(columns, ((0, 1), (0, 0)))
    shapes = backdrop.shapes.reshape(len(backdrop.amounts), -1)
    at_nodes = down.T @ np.moveaxis(equations.squares[..., :2], 2, 0).copy() @ across
    normal = costs.backdrop + shapes * (_TOGETHER * np.maximum(at_nodes.ravel(), 0) + 1e-3) @ shapes.T
    inverse = np.linalg.inv(normal + np.diag(1e-4 * normal.diagonal() + 1e-2))
    unknowns = np.append(values, backdrop.amounts)
    _descend(unknowns, equations, costs, (shapes, down, across), inverse, iterations)
    values.ravel()[:], backdrop.amounts = np.split(unknowns, [values.size])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _descend(
    x: np.ndarray, equations: Equations, costs: Costs, spreading: tuple[np.ndarray, ...], inverse: np.ndarray,
    iterations: int,
) -> None:  # fmt: skip
    scales, count, tiny = _factorise(costs, equations.squares), costs.own.size, np.float32(1e-20)
    gradient, change, direction, better = np.zeros_like(x), np.zeros_like(x), np.zeros_like(x), np.zeros_like(x)
    _gradient(x, equations, 1, costs, spreading, gradient)
    size = np.float32(1)
    for _ in range(iterations):
        _substitute(gradient, costs, scales, better)
        better[count:] = inverse @ gradient[count:]
        last, size = size, np.dot(gradient, better)
        kept = size / (last + tiny)
        for i in range(len(x)):
            direction[i] = kept * direction[i] - better[i]
        _gradient(direction, equations, 0, costs, spreading, change)
        step = size / (np.dot(direction, change) + tiny)
        for i in range(len(x)):
            x[i] += step * direction[i]
            gradient[i] += step * change[i]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _factorise(costs: Costs, squares: np.ndarray) -> np.ndarray:
    """The inverse pivots of a modified incomplete Cholesky factorisation of the cells' costs and `squares`."""
    right, below, width = costs.right.ravel(), costs.below.ravel(), 4 * squares.shape[1]
    scales = (costs.own + squares + costs.right + costs.below).ravel()
    scales[:width] = 0
    for i in range(width, len(scales)):
        left, above = right[i - 4], below[i - width]
        pivot = scales[i] + left * (1 - scales[i - 4] * (left + _FILL_IN * below[i - 4]))
        scales[i] = 1 / (pivot + above * (1 - scales[i - width] * (above + _FILL_IN * right[i - width])))
    return scales


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _substitute(x: np.ndarray, costs: Costs, scales: np.ndarray, out: np.ndarray) -> None:
    """Forwards and back through those factors."""
    right, below, width = costs.right, costs.below, 4 * costs.own.shape[1]
    last = load(out, width - 4, 4)
    for i in range(width, len(scales) - width, 4):
        scale, known = load(scales, i, 4), load(x, i, 4) + load(below, i - width, 4) * load(out, i - width, 4)
        last = scale * known + scale * load(right, i - 4, 4) * last
        store(out, i, last)
    for i in range(len(scales) - width - 4, width - 4, -4):
        scale = load(scales, i, 4)
        known = load(out, i, 4) + scale * load(below, i, 4) * load(out, i + width, 4)
        last = known + scale * load(right, i, 4) * last
        store(out, i, last)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _gradient(
    x: np.ndarray, equations: Equations, with_targets: int, costs: Costs, spreading: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:  # fmt: skip
    (shapes, down, across), count, width = spreading, costs.own.size, 4 * costs.own.shape[1]
    nodes, totals = (x[count:] @ shapes).reshape(2, down.shape[1], -1), x[:count].copy()
    for layer in range(2):
        for cell, offset in enumerate((down @ (nodes[layer] @ across.T)).ravel()):
            totals[4 * cell + layer] += offset
    out[:] = 0
    _add_images(totals, equations, with_targets, out)
    for layer in range(2):
        nodes[layer] = down.T @ out[layer:count:4].copy().reshape(len(down), -1) @ across
    out[count:] = shapes @ nodes.ravel() + costs.backdrop @ x[count:]
    right, below = costs.right, costs.below
    for i in range(width, count - width, 4):
        own = load(x, i, 4)
        steps = load(right, i, 4) * (own - load(x, i + 4, 4)) + load(right, i - 4, 4) * (own - load(x, i - 4, 4))
        steps = steps + load(below, i, 4) * (own - load(x, i + width, 4))
        steps = steps + load(below, i - width, 4) * (own - load(x, i - width, 4))
        store(out, i, load(out, i, 4) + load(costs.own, i, 4) * own + steps)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_images(x: np.ndarray, equations: Equations, with_targets: int, out: np.ndarray) -> None:
    starts, cells, entries, targets, _ = equations
    for row in range(len(targets)):
        first, last = np.intp(starts[row]), np.intp(starts[row + 1])
        sums = load(entries, 4 * first, 4) * load(x, 4 * np.intp(cells[first]), 4)
        for k in range(first + 1, last):
            sums = sums + load(entries, 4 * k, 4) * load(x, 4 * np.intp(cells[k]), 4)
        misfit = total(sums) - np.float32(with_targets) * targets[row]
        for k in range(first, last):
            at = 4 * np.intp(cells[k])
            store(out, at, load(out, at, 4) + load(entries, 4 * k, 4) * misfit)
