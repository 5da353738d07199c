"""The offsets between two cameras' clocks that the capture times allow. Times are sorted arrays of seconds."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

TOLERANCE_S = 1.4
"""Whole seconds spread a true pair's difference over two values, and the long exposure can add a third."""
_BOTH_SURVIVE = 0.8
"""The share of frames taken to have a partner: low, so that a night with many losses still pairs."""
_LEAST_CHANCE = 0.2
"""No rhythm is trusted to be more distinctive than this: a few gaps can look uneven by luck."""
_ON_BEAT = 0.85
"""The share of gaps that must be multiples of one beat for a rhythm to count as even."""
CROWDED_S = 2.5
"""Shots closer than this can swap places on clocks of whole seconds."""
_CALM, _HASTY = 0.02, 0.2
"""The least crowding assumed: even a calm operator now and then fires twice, and one seen to do so does it often."""
_ON_TIME_S, _LATE_S, _COST_PER_S = 0.8, 1.5, 4.0
"""Rounding explains the first. Over the next `_LATE_S` a true pair grows rarer, by this log of odds a second."""


@dataclass(frozen=True)
class ClockOffset:
    seconds: float
    """The sharp camera's clock less the blur camera's."""
    partners: dict[int, range]
    """For each blur frame that has any, the sharp frames taken at its time."""
    lone: int
    """Frames left without a partner though the other camera has frames before and after them."""
    left_over: int
    """All frames without a partner."""


@dataclass(frozen=True)
class Rhythm:
    """When each camera took its frames."""

    sharp: np.ndarray
    blur: np.ndarray

    @cached_property
    def _gaps(self) -> list[np.ndarray]:
        return [np.sort(np.diff(side)) for side in (self.sharp, self.blur) if len(side) > 1]

    @cached_property
    def chance(self) -> float:
        """How often a frame finds a partner under a wrong offset, by crowding or because the gaps repeat."""
        chances = [2 * TOLERANCE_S / max(gaps[len(gaps) // 2], 1) for gaps in self._gaps]
        chances += [(_most_alike(gaps, 2) - 1) / max(len(gaps) - 1, 1) for gaps in self._gaps]
        return min(max([_LEAST_CHANCE, *chances]), _BOTH_SURVIVE)

    @cached_property
    def beat(self) -> float | None:
        """The gap between shots, if they keep an even one. A lost frame doubles a gap, and leaves the beat."""
        for gaps in self._gaps:
            beat = max(gaps[(len(gaps) - 1) // 2], 1)
            on_beat = np.abs(gaps - np.rint(gaps / beat) * beat) <= 1
            if _most_alike(gaps, 1) > max(len(gaps) / 2, 1) and on_beat.mean() >= _ON_BEAT:
                return float(beat)
        return None

    @property
    def crowding(self) -> float:
        """The share of shots that follow the last within `CROWDED_S`."""
        seen = max((float(np.mean(gaps < CROWDED_S)) for gaps in self._gaps), default=0)
        return max(seen, _HASTY) if seen else _CALM

    def fit(self, seconds: float) -> ClockOffset:
        """The offset close to `seconds`, centred on the frames that it pairs."""
        sharp, blur = self.sharp, self.blur
        first = near(sharp, blur + seconds, TOLERANCE_S)
        if sure := [
            sharp[found[0]] - time for time, found in zip(blur.tolist(), first, strict=True) if len(found) == 1
        ]:
            seconds = float(sum(sure) / len(sure))
        times = blur + seconds
        partners = {index: found for index, found in enumerate(near(sharp, times, TOLERANCE_S)) if found}
        start, end = max(sharp[0], times[0]), min(sharp[-1], times[-1])
        inside = [range(side.searchsorted(start), side.searchsorted(end, "right")) for side in (sharp, times)]
        taken = {index for found in partners.values() for index in found}
        lone = len(set(inside[0]) - taken) + len(set(inside[1]) - partners.keys())
        return ClockOffset(seconds, partners, lone, len(sharp) + len(blur) - 2 * min(len(partners), len(taken)))

    def weight(self, offset: ClockOffset) -> float:
        """The log of how much likelier these times are if the offset is true. Any offset pairs one frame."""
        paired, lone = _BOTH_SURVIVE / self.chance, (1 - _BOTH_SURVIVE) / (1 - self.chance)
        return (len(offset.partners) - 1) * math.log(paired) + offset.lone / 2 * math.log(lone)


def _most_alike(gaps: np.ndarray, within_s: float) -> int:
    """The most of the sorted `gaps` that lie this close together."""
    return int((gaps.searchsorted(gaps + within_s, "right") - np.arange(len(gaps))).max())


def near(sharp: np.ndarray, times: np.ndarray, tolerance: float) -> list[range]:
    """For each of `times`, the sharp frames within `tolerance` of it."""
    starts, ends = sharp.searchsorted(times - tolerance), sharp.searchsorted(times + tolerance, "right")
    return list(map(range, starts.tolist(), ends.tolist(), strict=True))


def punctuality(late_s: float) -> float:
    """The log of how likely a true pair is to lie this far off its offset."""
    return -_COST_PER_S * min(max(abs(late_s) - _ON_TIME_S, 0), _LATE_S)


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


def spread(items: list[int], count: int) -> list[int]:
    """Up to `count` of `items`, the first and the last among them."""
    if len(items) <= count or count == 1:
        return items[:count]
    return [items[round(step * (len(items) - 1) / (count - 1))] for step in range(count)]
