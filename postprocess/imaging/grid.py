"""Smooth functions over a frame, held as values at the nodes of a coarse grid that spans it."""

from functools import lru_cache

import cv2
import numpy as np

Shape = tuple[int, int]
Box = tuple[slice, slice]

_STRIP_PIXELS = 100_000


@lru_cache(64)
def basis(nodes: int, length: int) -> np.ndarray:
    """Quadratic B-splines, continued straight past both ends so that a ramp stays a ramp: (length, nodes)."""
    places = (np.arange(length) + 0.5) / length * (nodes - 1)
    distance = np.abs(places[:, None] - np.arange(-1, nodes + 1))
    weights = np.where(distance < 0.5, 0.75 - distance**2, 0.5 * np.maximum(1.5 - distance, 0) ** 2)
    weights[:, 1:3] += weights[:, :1] * (2, -1)
    weights[:, -3:-1] += weights[:, -1:] * (-1, 2)
    return weights[:, 1:-1].astype(np.float32)


def spread(nodes: np.ndarray, shape: Shape, box: Box = np.s_[:, :]) -> np.ndarray:
    """(..., node rows, node columns) to a value at every pixel of the frame's `box`: (..., rows, columns)."""
    down, across = basis(nodes.shape[-2], shape[0])[box[0]], basis(nodes.shape[-1], shape[1])[box[1]]
    return down @ (nodes.astype(np.float32) @ across.T)


def interpolate(cells: np.ndarray, shape: Shape, rows: slice = np.s_[:]) -> np.ndarray:
    """(layers, cell rows, cell columns), given at the centres of equal cells, at every pixel of these rows."""
    top, bottom, _ = rows.indices(shape[0])
    down, across = np.divide(cells.shape[1:], shape)
    to_cells = np.array([[across, 0, (across - 1) / 2], [0, down, top * down + (down - 1) / 2]])
    options = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    size = shape[1], bottom - top
    return np.array([cv2.warpAffine(layer, to_cells, size, None, *options) for layer in cells.astype(np.float32)])


def sample(layers: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(layers, rows, columns) at points (2, ...), given in its own pixels."""
    (x, y), layers = points.astype(np.float32), layers.astype(np.float32, copy=False)
    return np.array([cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for layer in layers])


def strips(shape: tuple[int, ...]) -> list[slice]:
    """Rows to work on at a time, so that no step holds more than the picture itself."""
    step = max(_STRIP_PIXELS // shape[1], 16)
    return [slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step)]


def gather(values: np.ndarray, nodes: Shape) -> np.ndarray:
    """The nodes whose `spread` is nearest to `values`."""
    rows, columns = (
        np.linalg.pinv(basis(count, length)) for count, length in zip(nodes, values.shape[-2:], strict=True)
    )
    return rows @ values @ columns.T


def centres(shape: Shape, cells: Shape) -> np.ndarray:
    """The centres (x, y) of equal cells of a frame, in its pixels: (2, cell rows, cell columns)."""
    ys, xs = ((np.arange(count) + 0.5) * length / count - 0.5 for length, count in zip(shape, cells, strict=True))
    return np.stack(np.meshgrid(xs, ys))


def node_counts(shape: Shape, cells: int) -> Shape:
    """For nearly square cells, `cells` of them along the longer side."""
    rows, columns = (max(round(cells * length / max(shape)), 2) + 1 for length in shape)
    return rows, columns
