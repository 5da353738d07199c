"""The true answer for a shot, which only the simulator knows."""

from dataclasses import dataclass

import numpy as np

from capture.simulator.motion import Path
from capture.simulator.optics import Mount, project, rays
from capture.simulator.render import camera_poses
from capture.simulator.scenery import Facet
from rig.config import Lens, Role


@dataclass(frozen=True)
class Truth:
    blur_px: float
    """The extent of the shake at the lens's axis, in output pixels."""
    smear_px: float
    """The same during the sharp camera's exposure."""
    lenses: dict[Role, Lens]
    facets: tuple[Facet, ...]
    sharp_mount: Mount
    sharp_path: Path
    blur_path: Path

    def mean_positions(self, sharp_pixels: np.ndarray) -> np.ndarray:
        """Where the things seen at `sharp_pixels` (n, 2) were, on average, in the blur camera's exposure.

        Both are (x, y) in their camera's cropped, un-mirrored frame.
        """
        points = self._points_seen(sharp_pixels)
        path, shares = self.blur_path.thinned(step=0.002, at_least=8)
        mean = np.zeros((len(points), 2))
        for rotation, centre, share in zip(path.rotations(), path.centres, shares, strict=True):
            seen = (points - centre) @ rotation
            mean += share * seen[:, :2] / seen[:, 2:]
        return project(self.lenses["blur"], mean)

    def _points_seen(self, pixels: np.ndarray) -> np.ndarray:
        rotation, centre = (values.mean(0) for values in camera_poses(self.sharp_path, self.sharp_mount))
        directions = np.column_stack([rays(self.lenses["sharp"], pixels), np.ones(len(pixels))]) @ rotation.T
        points = np.zeros_like(directions)
        for facet in reversed(self.facets):
            distance = (1 - facet.plane @ centre) / (directions @ facet.plane)
            on_plane = centre + distance[:, None] * directions
            u, v, w = facet.to_texture @ np.column_stack([on_plane, np.ones(len(pixels))]).T
            left, right, top, bottom = facet.bounds
            hit = (distance > 0) & (left <= u / w) & (u / w <= right) & (top <= v / w) & (v / w <= bottom)
            points[hit] = on_plane[hit]
        return points
