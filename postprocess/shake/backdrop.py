"""The broad shape that small things stand out of: what the rig's own errors add, and the parallax of ground and walls.

Parallax runs one way all over the frame, so beyond a homography and a lens's bulge it is one number for each place.
So the backdrop has a tenth of the field's freedom, and bends less towards the edges of the things before it.
"""

import numpy as np

from postprocess.imaging import grid
from postprocess.shake import flows

_NODES = (12, 8)
"""Down and across. The ground meets the walls in a crease, which needs more."""
_BEND_COSTS = (3.0, 5.0, 5.0)
"""For each pixel of second difference between nodes: down, across and twisting. See `field._BEND_COST`."""


def parallax(offsets: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """What the rig's own errors do not explain of `offsets`, which are x and y at the nodes that have these `rays`."""
    design = _rigid(rays).reshape(-1, rays.size).T
    return (offsets.ravel() - design @ np.linalg.lstsq(design, offsets.ravel())[0]).reshape(2, -1)


def _rigid(rays: np.ndarray) -> np.ndarray:
    """A homography's shapes, and a lens's bulge."""
    flat = rays.reshape(2, -1)
    return np.vstack([flows(flat), [flat * (flat**2).sum(0)]])


class Backdrop:
    """Offsets at the field's nodes, as amounts of a few shapes. They are given along the parallax and across it."""

    def __init__(self, offsets: np.ndarray, rays: np.ndarray) -> None:
        """The nearest to `offsets`."""
        rigid, bent = _rigid(rays), parallax(offsets, rays)
        self.axes = np.linalg.svd(bent @ bent.T)[0].astype(np.float32)
        """Its columns are the directions along and across."""
        swells = np.kron(*(grid.basis(*counts) for counts in zip(_NODES, rays.shape[1:], strict=True))).T
        shapes = np.vstack([np.stack([swells, 0 * swells], 1), self.axes.T @ rigid])
        self.shapes = shapes.reshape(-1, *rays.shape).astype(np.float32)
        design, turned = shapes.reshape(len(shapes), -1), (self.axes.T @ offsets.reshape(2, -1)).ravel()
        self.amounts = np.linalg.solve(design @ design.T + 1e-2 * np.eye(len(design)), design @ turned).astype(
            np.float32
        )
        each = np.eye(len(swells), len(shapes)).reshape(*_NODES, -1)
        bends = np.diff(each, 2, 0), np.diff(each, 2, 1), np.diff(np.diff(each, 1, 0), 1, 1)
        self._bends = np.vstack([bend.reshape(-1, len(shapes)) for bend in bends])
        self._bend_costs = np.repeat(_BEND_COSTS, [bend[..., 0].size for bend in bends])

    @property
    def turned(self) -> np.ndarray:
        return np.tensordot(self.amounts, self.shapes, 1)

    def costs(self, softness: float) -> np.ndarray:
        """The matrix of the squared cost that stands in for the bends' at these amounts."""
        weights = self._bend_costs / np.hypot(self._bends @ self.amounts, softness)
        return (self._bends.T * weights @ self._bends).astype(np.float32)
