"""The operator's hands: where the rig points and stands during one release."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from capture.simulator.take import Take

_STEPS = 1200
_AIM_SPREAD = (0.03, 0.03, 0.015)
_SLIDE_RADIUS = 0.12
"""Metres of slide for each radian of turn."""


@dataclass(frozen=True)
class Path:
    """Poses of the blur camera at equal steps of time."""

    times: np.ndarray
    turns: np.ndarray
    """Rotation vectors, camera to scene."""
    centres: np.ndarray

    def until(self, seconds: float) -> "Path":
        count = max(int(np.searchsorted(self.times, seconds)), 1)
        return Path(self.times[:count], self.turns[:count], self.centres[:count])

    def rotations(self) -> np.ndarray:
        return Rotation.from_rotvec(self.turns).as_matrix()

    def extent(self, focal: float) -> float:
        """The largest distance, in pixels, between two positions of the picture's centre."""
        samples = self.turns[np.linspace(0, len(self.turns) - 1, 150).astype(int), :2]
        return float(pdist(samples).max() * focal)

    def thinned(self, step: float, at_least: int) -> tuple["Path", np.ndarray]:
        """Poses about `step` radians apart, and the share of the time that each stands for."""
        travelled = np.cumsum(np.linalg.norm(np.diff(self.turns, axis=0, prepend=self.turns[:1]), axis=1))
        progress = np.maximum(travelled / step, np.linspace(0, at_least, len(travelled), endpoint=False))
        _, starts, counts = np.unique(progress.astype(int), return_index=True, return_counts=True)
        times, turns, centres = (
            (np.add.reduceat(values, starts).T / counts).T for values in (self.times, self.turns, self.centres)
        )
        return Path(times, turns, centres), counts / counts.sum()


def hand_path(take: Take, seed: int, short: float, long: float, focal: float, slides: bool) -> Path:
    """A drift with a tremor on it, over the long exposure. `focal` is in output pixels."""
    rng = np.random.default_rng([seed, take.place, take.number, 2])
    times = (np.arange(_STEPS) + 0.5) / _STEPS * long
    aim = np.clip(rng.standard_normal(3), -2, 2) * _AIM_SPREAD * (take.subject == "street")
    turns, slide = _wander(rng) * (1, 1, 0.6), _wander(rng)
    reach = take.shake_px / focal
    turns *= reach / Path(times, turns, slide).extent(1.0)
    slide *= reach * _SLIDE_RADIUS * slides / np.ptp(slide, axis=0).max()
    if take.mishap == "jolt":
        direction = rng.uniform(0, 2 * np.pi)
        jolt = np.array([np.cos(direction), np.sin(direction), 0]) * rng.uniform(8, 14) / focal
        turns += np.minimum(times / short, 1.3)[:, None] * jolt
    return Path(times, aim + turns, slide)


def _wander(rng: np.random.Generator) -> np.ndarray:
    speeds = rng.standard_normal((2, 3 * _STEPS, 3))
    drift = gaussian_filter1d(speeds[0], _STEPS / 6, axis=0, truncate=3)
    tremor = gaussian_filter1d(speeds[1], _STEPS / 30, axis=0, truncate=3)
    return np.cumsum((drift + rng.uniform(0.15, 0.5) * tremor)[_STEPS : 2 * _STEPS], axis=0)
