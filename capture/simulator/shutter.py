"""When each row of a sensor is exposed."""

from dataclasses import dataclass

import numpy as np

from capture.simulator.motion import Path
from rig.config import RigConfig, Role

_READOUT, _LAG = 0.045, 0.010
"""Seconds: a rolling shutter's run down the frame, and how long after the sharp body the blur body opens."""
_POSES_PER_EXPOSURE = 4
"""At least, under a rolling shutter: with fewer, a short exposure's picture would jump from one pose to the next."""


@dataclass(frozen=True)
class Shutter:
    seconds: float
    opens: float = 0.0
    """At the crop's top row."""
    row_delay: float = 0.0
    """How much later each row opens than the one above."""
    rows: int = 0

    @classmethod
    def of(cls, config: RigConfig, role: Role, seconds: float) -> Shutter:
        if "rolling_shutter" not in config.simulator.flaws:
            return cls(seconds)
        return cls(seconds, _LAG * (role == "blur"), _READOUT / config.frame.height, config.frame.crop.height)

    @property
    def closes(self) -> float:
        """At the crop's bottom row."""
        return self.opens + self.rows * self.row_delay + self.seconds

    def at_middle_row(self, path: Path) -> Path:
        opens = self.opens + self.rows / 2 * self.row_delay
        return path.between(opens, opens + self.seconds)

    def sweep(self, path: Path, step: float, at_least: int) -> Sweep:
        """The exposed part of `path`, as poses about `step` radians apart."""
        if self.row_delay:
            at_least = max(at_least, int(_POSES_PER_EXPOSURE * (self.closes - self.opens) / self.seconds))
        poses, shares = path.between(self.opens, self.closes).thinned(step, at_least)
        return Sweep(self, poses, shares)


@dataclass(frozen=True)
class Sweep:
    """The poses that a camera goes through while any of its rows is exposed."""

    shutter: Shutter
    poses: Path
    shares: np.ndarray
    """Of that whole time."""

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """Each pose's share of the light in these rows of the crop: (n, 1) or (n, poses) gives (n, poses)."""
        shutter = self.shutter
        if not shutter.row_delay:
            return np.broadcast_to(self.shares, (len(rows), len(self.shares)))
        edges = np.concatenate([[0], np.cumsum(self.shares)]) * (shutter.closes - shutter.opens)
        opens = np.clip(rows, 0, shutter.rows) * shutter.row_delay
        exposed = np.maximum(np.minimum(edges[1:], opens + shutter.seconds) - np.maximum(edges[:-1], opens), 0)
        return exposed / exposed.sum(1, keepdims=True)
