"""What no pose explains: a smooth field of offsets (parallax, calibration error) and gains (vignetting, flicker).

The field belongs to the sharp image, so a blurred pixel depends on it all along the shake.
Bending costs in proportion to its amount, not its square. The field therefore stays flat where the images do
not insist, which keeps straight lines straight, and still follows the edge of a near thing.
"""

import numpy as np
from numba import njit
from scipy.linalg import solveh_banded

from postprocess.imaging.grid import Shape
from postprocess.shake.comparison import Comparison

_BEND_COST = 12.0
"""For each pixel of second difference between nodes, against squared residuals in units of their noise."""
_GAIN_BEND = 0.03
"""The usual second difference of the log gain."""
_LEVEL_COST = 0.1
"""For each squared pixel of difference between neighbours. It stops a slope from running on into empty sky."""


def improve_field(
    field: np.ndarray, shape: Shape, comparison: Comparison, softness: float, stiffness: float
) -> np.ndarray:
    """One Gauss-Newton step. `field` is (3, node rows, node columns): x, y and log gain.

    Bends under `softness` pixels cost as their square. `stiffness` multiplies all the costs.
    """
    (_, rows, columns), views = field.shape, comparison.views
    to_nodes = np.array([(columns - 1) / shape[1], (rows - 1) / shape[0]], np.float32)
    reach = int(np.ptp(views.ys[:, ::16], axis=0).max(initial=0) * to_nodes[1] * 1.05) + 3
    normal = np.zeros((field.size, min(3 * columns * reach, field.size)))
    gradient = np.zeros(field.size)
    per_pose = (views.slopes_x, views.slopes_y, views.values, views.xs, views.ys)
    _add_images(*per_pose, comparison.weights, comparison.residuals, to_nodes, rows, columns, normal, gradient)
    _add_smoothness(
        field, softness, stiffness * _BEND_COST, stiffness * _LEVEL_COST, stiffness / _GAIN_BEND**2, normal, gradient
    )
    normal[:, 0] += 1e-3
    step = solveh_banded(normal.T, gradient, lower=True, overwrite_ab=True, check_finite=False)
    return field + step.reshape(rows, columns, 3).transpose(2, 0, 1)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_images(
    slopes_x: np.ndarray, slopes_y: np.ndarray, values: np.ndarray, xs: np.ndarray, ys: np.ndarray,
    weights: np.ndarray, residuals: np.ndarray, to_nodes: np.ndarray, rows: int, columns: int,
    normal: np.ndarray, gradient: np.ndarray,
) -> None:  # fmt: skip
    """Adds each point's row of the Jacobian to the banded normal matrix. A row touches only a few nodes."""
    poses, band = len(xs), normal.shape[1]
    row, entries, places = np.zeros(len(gradient)), np.empty(len(gradient)), np.empty(len(gradient), np.int64)
    for n in range(len(weights)):
        if weights[n] == 0:
            continue
        top, bottom, left, right = rows, 0, columns, 0
        for pose in range(poses):
            x, y = (xs[pose, n] + 0.5) * to_nodes[0], (ys[pose, n] + 0.5) * to_nodes[1]
            i, j = min(int(x), columns - 2), min(int(y), rows - 2)
            top, bottom, left, right = min(top, j), max(bottom, j + 1), min(left, i), max(right, i + 1)
            gx, gy, value = slopes_x[pose, n], slopes_y[pose, n], values[pose, n]
            for down in range(2):
                for across in range(2):
                    share = (y - j if down else 1 + j - y) * (x - i if across else 1 + i - x)
                    at = np.uint64(3 * ((j + down) * columns + i + across))
                    row[at] += share * gx
                    row[at + np.uint64(1)] += share * gy
                    row[at + np.uint64(2)] += share * value
        count = 0
        for j in range(top, bottom + 1):
            for at_node in range(3 * (j * columns + left), 3 * (j * columns + right + 1)):
                entries[count], places[count] = row[at_node] * weights[n] / poses, at_node
                count += row[at_node] != 0
                row[at_node] = 0
        for a in range(count):
            gradient[places[a]] += entries[a] * residuals[n] * weights[n]
            line = normal[places[a]]
            for b in range(a, count):
                line[np.uint64(min(places[b] - places[a], band - 1))] += entries[a] * entries[b]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_smoothness(
    field: np.ndarray, softness: float, bend_cost: float, level_cost: float, gain_cost: float,
    normal: np.ndarray, gradient: np.ndarray,
) -> None:  # fmt: skip
    _, rows, columns = field.shape
    flat = field.reshape(3, -1)
    # (rows reached, columns reached, node offsets, coefficients): three second differences, then two first ones.
    stencils = (
        (0, 2, (0, 1, 2, 2), (1.0, -2.0, 1.0, 0.0)),
        (2, 0, (0, columns, 2 * columns, 2 * columns), (1.0, -2.0, 1.0, 0.0)),
        (1, 1, (0, 1, columns, columns + 1), (1.4, -1.4, -1.4, 1.4)),
        (0, 1, (0, 1, 1, 1), (1.0, -1.0, 0.0, 0.0)),
        (1, 0, (0, columns, columns, columns), (1.0, -1.0, 0.0, 0.0)),
    )
    differences = np.empty(3)
    for index in range(len(stencils)):
        tall, wide, offsets, coefficients = stencils[index]
        for node in range((rows - tall) * columns):
            if node % columns + wide >= columns:
                continue
            differences[:] = 0
            for layer in range(3):
                for a in range(4):
                    differences[layer] += coefficients[a] * flat[layer, node + offsets[a]]
            bend = np.sqrt(differences[0] ** 2 + differences[1] ** 2 + softness**2)
            for layer in range(3):
                cost = level_cost if index > 2 else gain_cost if layer == 2 else bend_cost / bend
                for a in range(4):
                    at = 3 * (node + offsets[a]) + layer
                    gradient[at] -= cost * coefficients[a] * differences[layer]
                    for b in range(a, 4):
                        normal[at, 3 * (offsets[b] - offsets[a])] += cost * coefficients[a] * coefficients[b]
