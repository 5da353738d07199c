"""Least squares for an offset and a gain in each of many small cells, by conjugate gradients.

Arrays over the cells are (rows + 2, columns + 1, 4): a rim of zeros spares the loops their edge cases, and x, y and log
gain with one spare place make a vector.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from postprocess.imaging.grid import Shape
from postprocess.imaging.vectors import load, store
from postprocess.shake.reblur import PoseViews

INSIDE = np.s_[1:-1, :-1, :3]


class Equations(NamedTuple):
    """A sparse row for each compared point, with an entry for each cell that the shake carries past it."""

    starts: np.ndarray
    cells: np.ndarray
    entries: np.ndarray
    targets: np.ndarray


def blank(cells: Shape) -> np.ndarray:
    return np.zeros((cells[0] + 2, cells[1] + 1, 4), np.float32)


def linearised(
    views: PoseViews, weights: np.ndarray, residuals: np.ndarray, shape: Shape, now: np.ndarray
) -> Equations:
    """About the values `now`, which the views and their residuals already include."""
    per_pose = (views.slopes_x, views.slopes_y, views.values, views.xs, views.ys)
    return Equations(*_rows(*per_pose, weights.astype(np.float32), residuals.astype(np.float32), *shape, now))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _rows(
    slopes_x: np.ndarray, slopes_y: np.ndarray, values: np.ndarray, xs: np.ndarray, ys: np.ndarray,
    weights: np.ndarray, residuals: np.ndarray, height: int, width: int, now: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    used, poses, rows, columns = np.flatnonzero(weights), len(xs), now.shape[0] - 2, now.shape[1] - 1
    down, across, flat = rows / height, columns / width, now.reshape(-1, 4)
    starts, targets = np.zeros(len(used) + 1, np.uint32), weights[used] * residuals[used]
    cells, entries = np.empty(len(used) * poses, np.uint32), np.zeros((len(used) * poses, 4), np.float32)
    entry_of, count = np.full(len(flat), -1), 0
    for row, n in enumerate(used):
        share, first = weights[n] / np.float32(poses), count
        for pose in range(poses):
            i, j = min(int((xs[pose, n] + 0.5) * across), columns - 1), min(int((ys[pose, n] + 0.5) * down), rows - 1)
            cell = (j + 1) * (columns + 1) + i
            if entry_of[cell] < first:
                entry_of[cell], cells[count] = count, cell
                count += 1
            for layer, slope in enumerate((slopes_x[pose, n], slopes_y[pose, n], values[pose, n])):
                entries[entry_of[cell], layer] += share * slope
                targets[row] += share * slope * flat[cell, layer]
        starts[row + 1] = count
    return starts, cells[:count], entries[:count], targets


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def improve(
    values: np.ndarray, equations: Equations, right: np.ndarray, below: np.ndarray, pulls: np.ndarray, iterations: int
) -> None:
    """`right` and `below` are the costs of the squared steps to those neighbours, and `pulls` of the squared values."""
    x, width = values.ravel(), 4 * values.shape[1]
    right, below, own = right.ravel(), below.ravel(), pulls.ravel() + np.float32(1e-3)
    for i in range(width, len(x)):
        own[i] += right[i] + right[i - 4] + below[i] + below[i - width]
    scale = own.copy()
    for k, cell in enumerate(equations.cells):
        entry, at = load(equations.entries, 4 * k, 4), 4 * np.intp(cell)
        store(scale, at, load(scale, at, 4) + entry * entry)
    scale = np.float32(1) / scale
    gradient, change, tiny = np.zeros_like(x), np.zeros_like(x), np.float32(1e-20)
    _gradient(x, equations, 1, right, below, own, width, gradient)
    direction = -gradient * scale
    size = -np.dot(gradient, direction)
    for _ in range(iterations):
        _gradient(direction, equations, 0, right, below, own, width, change)
        step, last, size = size / (np.dot(direction, change) + tiny), size, np.float32(0)
        for i in range(len(x)):
            x[i] += step * direction[i]
            gradient[i] += step * change[i]
            size += gradient[i] * gradient[i] * scale[i]
        kept = size / (last + tiny)
        for i in range(len(x)):
            direction[i] = kept * direction[i] - gradient[i] * scale[i]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _gradient(
    x: np.ndarray, equations: Equations, with_targets: int, right: np.ndarray, below: np.ndarray, own: np.ndarray,
    width: int, out: np.ndarray,
) -> None:  # fmt: skip
    for i in range(width, len(x) - width, 4):
        sideways = load(right, i, 4) * load(x, i + 4, 4) + load(right, i - 4, 4) * load(x, i - 4, 4)
        upright = load(below, i, 4) * load(x, i + width, 4) + load(below, i - width, 4) * load(x, i - width, 4)
        store(out, i, load(own, i, 4) * load(x, i, 4) - sideways - upright)
    starts, cells, entries, targets = equations
    sums = np.empty(4, np.float32)
    for row in range(len(targets)):
        first, last = np.intp(starts[row]), np.intp(starts[row + 1])
        total = load(entries, 4 * first, 4) * load(x, 4 * np.intp(cells[first]), 4)
        for k in range(first + 1, last):
            total = total + load(entries, 4 * k, 4) * load(x, 4 * np.intp(cells[k]), 4)
        store(sums, 0, total)
        misfit = sums[0] + sums[1] + sums[2] - np.float32(with_targets) * targets[row]
        for k in range(first, last):
            at = 4 * np.intp(cells[k])
            store(out, at, load(out, at, 4) + load(entries, 4 * k, 4) * misfit)
