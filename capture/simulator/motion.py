"""The operator's hands: where the rig points and stands during one release."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from capture.simulator.take import Take
from rig.errors import RealBlurError
from rig.simulator_settings import SimulatorSettings

_STEPS = 1200
_AIM_SPREAD = (0.03, 0.03, 0.015)
_SLIDE_RADII = {"slide": 0.12, "posts": 0.235, "overhangs": 0.235}
"""Metres of slide for each radian of turn, by flaw: 0.15 and 0.3 mm for each pixel of shake."""
_TRAVEL_SPEED = 0.1
"""Metres a second."""


@dataclass(frozen=True)
class Path:
    """Poses of the blur camera at equal steps of time."""

    times: np.ndarray
    turns: np.ndarray
    """Rotation vectors, camera to scene."""
    centres: np.ndarray

    def between(self, start: float, end: float) -> Path:
        first, last = np.searchsorted(self.times, (start, end))
        part = slice(first, max(last, first + 1))
        return Path(self.times[part], self.turns[part], self.centres[part])

    def rotations(self) -> np.ndarray:
        return Rotation.from_rotvec(self.turns).as_matrix()

    def extent(self, focal: float) -> float:
        """The largest distance, in pixels, between two positions of the picture's centre."""
        samples = self.turns[np.linspace(0, len(self.turns) - 1, 150).astype(int), :2]
        return float(pdist(samples).max() * focal)

    def thinned(self, step: float, at_least: int) -> tuple[Path, np.ndarray]:
        """Poses about `step` radians apart, and the share of the time that each stands for."""
        travelled = np.cumsum(np.linalg.norm(np.diff(self.turns, axis=0, prepend=self.turns[:1]), axis=1))
        progress = np.maximum(travelled / step, np.linspace(0, at_least, len(travelled), endpoint=False))
        _, starts, counts = np.unique(progress.astype(int), return_index=True, return_counts=True)
        times, turns, centres = (
            (np.add.reduceat(values, starts).T / counts).T for values in (self.times, self.turns, self.centres)
        )
        return Path(times, turns, centres), counts / counts.sum()


def hand_path(take: Take, settings: SimulatorSettings, sharp: float, jolted: float, end: float, focal: float) -> Path:
    """A shake that lasts until `end`. A jolt lasts until `jolted`, and has its size in the time `sharp`.

    Times are seconds from the release. `focal` is in output pixels.
    """
    rng = np.random.default_rng([settings.seed, take.place, take.number, 2])
    times = (np.arange(_STEPS) + 0.5) / _STEPS * end
    aim = np.clip(rng.standard_normal(3), -2, 2) * _AIM_SPREAD * (take.subject == "street")
    turns = _recorded(settings.shakes, times, rng) if settings.shakes else _wander(rng) * (1, 1, 0.6)
    slide, reach = _wander(rng), take.shake_px / focal
    turns *= reach / Path(times, turns, slide).extent(1.0)
    radius = max((radius for flaw, radius in _SLIDE_RADII.items() if flaw in settings.flaws), default=0)
    slide *= reach * radius / np.ptp(slide, axis=0).max()
    if "travel" in settings.flaws:
        slide[:, 0] += times * _TRAVEL_SPEED
    if take.mishap == "jolt":
        direction, length = rng.uniform(0, 2 * np.pi), take.mishap_size or rng.uniform(8, 14)
        jolt = np.array([np.cos(direction), np.sin(direction), 0]) * length / focal
        turns += np.minimum(times, jolted)[:, None] / sharp * jolt
    if take.steady:
        turns[:], slide[:] = turns.mean(0), slide.mean(0)
    return Path(times, aim + turns, slide)


def _wander(rng: np.random.Generator) -> np.ndarray:
    """A drift with a tremor on it."""
    speeds = rng.standard_normal((2, 3 * _STEPS, 3))
    drift = gaussian_filter1d(speeds[0], _STEPS / 6, axis=0, truncate=3)
    tremor = gaussian_filter1d(speeds[1], _STEPS / 30, axis=0, truncate=3)
    return np.cumsum((drift + rng.uniform(0.15, 0.5) * tremor)[_STEPS : 2 * _STEPS], axis=0)


def _recorded(file: str, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The turns in a random stretch of a gyroscope's log, to no scale."""
    logged, rates = _gyroscope_log(file)
    if logged[-1] <= times[-1]:
        raise RealBlurError(f"simulator.shakes: {file} is shorter than one exposure")
    moments = rng.uniform(0, logged[-1] - times[-1]) + times
    stretch = np.column_stack([np.interp(moments, logged, rate).cumsum() for rate in rates])
    # Shakes are sized by pan and tilt. A stretch that is nearly all roll would be scaled into a whirl.
    ranges = np.ptp(stretch, axis=0)
    if not ranges[:2].any():
        raise RealBlurError(f"simulator.shakes: {file} has a stretch with no pan or tilt at all")
    stretch[:, 2] *= min(ranges[:2].max() / max(ranges[2], 1e-12), 1)
    return stretch - stretch[0]


@lru_cache(1)
def _gyroscope_log(file: str) -> tuple[np.ndarray, np.ndarray]:
    """Seconds, and the rates of turn about each axis."""
    try:
        log = np.loadtxt(file, usecols=range(4), ndmin=2)
    except (OSError, ValueError) as error:
        raise RealBlurError(f"simulator.shakes: cannot read {file} as a gyroscope's log ({error})") from error
    seconds = (log[:, 0] - log[:1, 0]) / 1e9
    if len(log) < 2 or not np.isfinite(log).all() or (np.diff(seconds) <= 0).any():
        raise RealBlurError(f"simulator.shakes: {file} must hold finite numbers, at times that rise from line to line")
    return seconds, log[:, 1:].T
