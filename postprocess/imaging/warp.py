"""Where each output pixel is taken from."""

import base64
import zlib
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.grid import Box

_COMPARED_CELLS = (24, 24)
_RELIEF_STEPS = 16
"""To a pixel."""


def translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def zoom(x: float, y: float) -> np.ndarray:
    """From an image's pixels to those of the same image resized by these factors."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def transform(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points are (2, ...)."""
    x, y, w = (row[0] * points[0] + row[1] * points[1] + row[2] for row in homography)
    return np.stack([x / w, y / w])


@dataclass(frozen=True)
class Warp:
    """Output pixel p shows the undistorted picture at homography(p + offset(p))."""

    homography: np.ndarray
    offsets: np.ndarray | None = None
    """(2, rows, columns): x and y in output pixels, at the nodes of a grid that spans the output."""
    relief: np.ndarray | None = None
    """More offsets, at the centres of small equal cells, for the things that stand out of those."""

    @classmethod
    def through(cls, shape: grid.Shape, sources: np.ndarray, nodes: grid.Shape) -> Warp:
        """The warp that takes the centres of equal cells to `sources`."""
        targets = grid.centres(shape, sources.shape[1:])
        start, end = (points[:, ::2, ::2].reshape(2, -1).T for points in (targets, sources))
        homography = cv2.findHomography(start, end)[0]
        if homography is None:  # The fit has collapsed, which the verdict will say.
            return cls(np.eye(3))
        return cls(homography, grid.gather(transform(np.linalg.inv(homography), sources) - targets, nodes).round(3))

    def with_relief(self, relief: np.ndarray) -> Warp:
        """Rounded as it is recorded, so that a record gives the very same warp."""
        steps = np.rint(relief * _RELIEF_STEPS)
        return replace(self, relief=steps / _RELIEF_STEPS if steps.any() else None)

    def sources(self, shape: grid.Shape, cells: grid.Shape) -> np.ndarray:
        """Where the centres of equal cells of the output come from."""
        return transform(self.homography, grid.centres(shape, cells) + self.offsets_at(cells))

    def offsets_at(self, cells: grid.Shape, rows: slice = np.s_[:]) -> np.ndarray:
        """For these rows of equal cells: (2, rows, columns)."""
        offsets = np.zeros((2, len(range(cells[0])[rows]), cells[1]), np.float32)
        if self.offsets is not None:
            offsets += grid.spread(self.offsets, cells, np.s_[rows, :])
        if self.relief is not None:
            offsets += grid.interpolate(self.relief, cells, rows)
        return offsets

    def distance(self, other: Warp, shape: grid.Shape) -> float:
        """The mean distance between what the two show at each place."""
        return float(np.hypot(*(self.sources(shape, _COMPARED_CELLS) - other.sources(shape, _COMPARED_CELLS))).mean())

    def resized(self, shape: grid.Shape, new_shape: grid.Shape) -> Warp:
        """The same warp for an output of another size."""
        if shape == new_shape:
            return self
        factors = np.divide(new_shape, shape)[::-1]
        layers = (None if layer is None else layer * factors[:, None, None] for layer in (self.offsets, self.relief))
        return Warp(zoom(*factors) @ self.homography @ zoom(*1 / factors), *layers)

    def to_json(self) -> dict[str, Any]:
        offsets = None if self.offsets is None else self.offsets.astype(float).round(3).tolist()
        relief = {} if self.relief is None else {"relief": _packed(self.relief)}
        return {"homography": self.homography.tolist(), "offsets": offsets} | relief

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Warp:
        offsets, relief = values["offsets"], values.get("relief")
        return cls(np.array(values["homography"]), offsets and np.array(offsets), relief and _unpacked(relief))


def _packed(relief: np.ndarray) -> dict[str, Any]:
    """As a list, its 20,000 numbers would make a record ten times larger."""
    steps = np.rint(relief * _RELIEF_STEPS).astype("<i2")
    return {"shape": list(steps.shape), "sixteenths": base64.b64encode(zlib.compress(steps.tobytes())).decode()}


def _unpacked(packed: dict[str, Any]) -> np.ndarray:
    steps = np.frombuffer(zlib.decompress(base64.b64decode(packed["sixteenths"])), "<i2")
    return steps.reshape(packed["shape"]) / _RELIEF_STEPS


def valid_box(valid: np.ndarray) -> Box:
    """A large box with no invalid pixel, found by dropping the worst edge until none is left. It may be empty."""
    sums = cv2.integral((~valid).view(np.uint8))
    edges = [0, valid.shape[0], 0, valid.shape[1]]
    while edges[0] < edges[1] and edges[2] < edges[3]:
        top, bottom, left, right = edges
        rows, columns = [(top, top + 1), (bottom - 1, bottom)], [(left, left + 1), (right - 1, right)]
        lines = [(*row, left, right) for row in rows] + [(top, bottom, *column) for column in columns]
        shares = [(sums[b, r] - sums[t, r] - sums[b, x] + sums[t, x]) / ((b - t) * (r - x)) for t, b, x, r in lines]
        if max(shares) == 0:
            break
        worst = shares.index(max(shares))
        edges[worst] += -1 if worst % 2 else 1
    return slice(edges[0], edges[1]), slice(edges[2], edges[3])
