"""The relief's solver, against the same least squares written out in full."""

import numpy as np
import pytest

from postprocess.imaging import grid
from postprocess.shake import cell_solver
from postprocess.shake.backdrop import Backdrop
from postprocess.shake.cell_solver import INSIDE

SHAPE, CELLS, POSES, POINTS = (40, 48), (8, 12), 3, 900
RAYS = np.stack(np.meshgrid(np.linspace(-0.5, 0.5, 11), np.linspace(-0.4, 0.4, 14)))


def test_it_reaches_the_least_of_its_cost():
    rng = np.random.default_rng(0)
    effects = rng.normal(size=(4, POSES, POINTS)).astype(np.float32)
    ys, xs = (rng.uniform(0, side - 1, (POSES, POINTS)).astype(np.float32) for side in SHAPE)
    weights, residuals = rng.uniform(0, 2, (2, POINTS)).astype(np.float32)
    values, backdrop = cell_solver.blank(CELLS), Backdrop(np.zeros_like(RAYS), RAYS)
    right, below, own = rng.uniform(0.1, 3, (3, *values.shape)).astype(np.float32)
    right[[0, -1]] = right[:, -2:] = below[[0, -2, -1]] = below[:, -1] = 0
    costs = cell_solver.Costs(right, below, own, np.eye(len(backdrop.amounts), dtype=np.float32))

    def errors(unknowns):
        cells, amounts = unknowns[: values[INSIDE].size].reshape(*CELLS, 4), unknowns[values[INSIDE].size :]
        totals = cells.copy()
        totals[..., :2] += np.moveaxis(grid.spread(np.tensordot(amounts, backdrop.shapes, 1), CELLS), 0, 2)
        seen = totals[((ys + 0.5) // 5).astype(int), ((xs + 0.5) // 4).astype(int)]
        misfits = weights * (np.einsum("lpn,pnl->n", effects, seen) / POSES - residuals)
        steps = right[1:-1, :-2] ** 0.5 * np.diff(cells, axis=1), below[1:-2, :-1] ** 0.5 * np.diff(cells, axis=0)
        return np.concatenate([part.ravel() for part in (misfits, *steps, own[INSIDE] ** 0.5 * cells, amounts)])

    each = np.eye(values[INSIDE].size + len(backdrop.amounts))
    start = errors(0 * each[0])
    best = np.linalg.lstsq(np.array([errors(one) - start for one in each]).T, -start)[0]
    equations = cell_solver.linearised(tuple(effects), xs, ys, weights, residuals, SHAPE, values)
    cell_solver.improve(values, backdrop, equations, costs, 80)
    assert np.append(values[INSIDE], backdrop.amounts) == pytest.approx(best, abs=2e-3)


def test_a_backdrop_finds_the_way_of_the_grounds_parallax():
    way = np.array([0.8, -0.6])
    offsets = np.multiply.outer(way, 5 * np.maximum(RAYS[1], 0)) + 0.7 * RAYS[::-1]
    backdrop = Backdrop(offsets, RAYS)
    assert abs(backdrop.axes[:, 0] @ way) > np.cos(np.radians(15))
    assert np.tensordot(backdrop.axes, backdrop.turned, 1) == pytest.approx(offsets, abs=0.2)
