"""The offsets between two cameras' clocks that the capture times allow. Times are sorted arrays of seconds."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

TOLERANCE_S = 1.4
"""Whole seconds spread a true pair's difference over two values, and the long exposure can add a third."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class Offset:
    seconds: float
    """The sharp camera's clock less the blur camera's."""
    partners: dict[int, range]
    """For each blur frame that has any, the sharp frames taken at its time."""
    lone: int
    """Frames left without a partner though the other camera has frames before and after them."""

    @property
    def support(self) -> int:
        """One coincidence is none: any two frames give it."""
        return (len(self.partners) if len(self.partners) > 1 else 0) - self.lone


def near(sharp: np.ndarray, times: np.ndarray, tolerance: float) -> list[range]:
    """For each of `times`, the sharp frames within `tolerance` of it."""
    starts, ends = sharp.searchsorted(times - tolerance), sharp.searchsorted(times + tolerance, "right")
    return list(map(range, starts.tolist(), ends.tolist()))


def fit(sharp: np.ndarray, blur: np.ndarray, seconds: float) -> Offset:
    """The offset close to `seconds`, centred on the frames that it pairs."""
    first = near(sharp, blur + seconds, TOLERANCE_S)
    if sure := [sharp[found[0]] - time for time, found in zip(blur.tolist(), first, strict=True) if len(found) == 1]:
        seconds = float(sum(sure) / len(sure))
    times = blur + seconds
    partners = {index: found for index, found in enumerate(near(sharp, times, TOLERANCE_S)) if found}
    start, end = max(sharp[0], times[0]), min(sharp[-1], times[-1])
    inside = [range(side.searchsorted(start), side.searchsorted(end, "right")) for side in (sharp, times)]
    taken = {index for found in partners.values() for index in found}
    return Offset(seconds, partners, len(set(inside[0]) - taken) + len(set(inside[1]) - partners.keys()))


def likely_seconds(sharp: np.ndarray, blur: np.ndarray, count: int) -> list[float]:
    """The differences of time that most pairs of frames share, at least two seconds apart."""
    values, votes = np.unique(np.rint(sharp[:, None] - blur), return_counts=True)
    running = np.concatenate([[0], votes.cumsum()])
    around = running[values.searchsorted(values + 1, "right")] - running[values.searchsorted(values - 1)]
    chosen: dict[float, None] = {}
    for value in values[np.lexsort((-votes, -around))][: 3 * count].tolist():
        if value - 1 not in chosen and value + 1 not in chosen:
            chosen[value] = None
    return list(chosen)[:count]


def share_paired(sharp: np.ndarray, blur: np.ndarray, seconds: float) -> float:
    times = blur + seconds
    return float(np.mean(sharp.searchsorted(times - TOLERANCE_S) < sharp.searchsorted(times + TOLERANCE_S, "right")))


def is_even(times: np.ndarray) -> bool:
    """Whether shots come so regularly that, moved on by one, they would fit each other."""
    gaps = np.sort(np.diff(times))
    return len(gaps) > 1 and bool(np.mean(np.abs(gaps - gaps[(len(gaps) - 1) // 2]) <= 1) >= 0.6)


def spread(items: list[Item], count: int) -> list[Item]:
    """Up to `count` of `items`, the first and the last among them."""
    if len(items) <= count:
        return items
    return [items[round(step * (len(items) - 1) / (count - 1))] for step in range(count)]
