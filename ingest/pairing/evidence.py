"""What the pictures say about whether two frames are halves of one shot.

Both cameras open together, so a true pair is aimed alike to within its blur, while two shots differ by however
much the operator moved the rig. Weights are logs of likelihood ratios between these two, so they can be added.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance

from ingest.discover.shots import Half
from postprocess.likeness import Likeness
from rig.config import Role

_SPOILT = 0.04
"""The share of true pairs whose pictures mislead, as when someone walks through the shot."""
WORST_WEIGHT = math.log(_SPOILT)
LEAD = 3.0
"""An offset or a partner must be 20 times as likely as its best rival."""
_MISCALIBRATED = 0.1
"""The share of rigs whose cameras have moved far since they were calibrated."""
_USELESS_REACH_PX, _MOST_DOUBT = 20.0, 0.9
"""Near this much blur a shift says almost nothing, though never quite nothing."""
_OTHER_PLACE_DISCOUNT = 3
"""Beside pairs of one place, a pair of two is more likely a spoilt shot than a sign of the wrong offset."""
_SECOND_ANCHOR_COST = 2.0
"""The sharpest pair is the natural anchor, so the next sharpest must explain the rest better by this much."""

# Standard deviations of x, y and roll, in pixels of a preview.
_MOUNT_DRIFT = (3.5, 3.5, 0.7)
"""Of a true pair's shift from what the calibration says."""
_JITTER = (0.8, 0.8, 0.3)
"""Of one true pair's shift from another's."""
_PER_REACH = (0.8, 0.8, 0.2)
"""Added for each pixel of blur: the sharp frame lies at the start of the shake, not at its centre."""
_USUAL_MOVES = (10.0, 10.0, 1.5)
"""Of a hand-held rig's aim from shot to shot, where it cannot be measured."""


Question = tuple[Half, Half, Role]
"""A frame of the sharp camera, another frame, and the camera that took the other."""
Ask = Callable[[Sequence[Question]], list[Likeness]]


@dataclass(frozen=True)
class Scales:
    """Weighs looks for a scene in which the rig moves by `moves` from shot to shot. On a tripod all weigh nothing."""

    moves: tuple[float, ...] = _USUAL_MOVES

    @classmethod
    def from_neighbours(cls, looks: Sequence[Likeness]) -> Scales:
        """From looks between successive sharp frames."""
        shifts = [look.shift for look in looks if look.same_place]
        if not shifts:
            return cls()
        # A steady pan shifts every wrong pair alike, just as drift shifts every true one, so it counts for nothing.
        x, y, roll = (
            pvariance(axis) if len(shifts) > 2 else fmean(value**2 for value in axis)
            for axis in zip(*shifts, strict=True)
        )
        return cls((math.sqrt((x + y) / 2), math.sqrt((x + y) / 2), math.sqrt(roll)))

    def weight(self, look: Likeness, anchor: Likeness | None = None) -> float:
        """For one pair, given another that is true, or else given only the calibration."""
        if not look.same_place:
            return 0.0 if look.same_place is None else WORST_WEIGHT
        expected, slack, doubt = (
            (anchor, _JITTER, _SPOILT) if anchor else (Likeness(True), _MOUNT_DRIFT, _MISCALIBRATED)
        )
        reach, total = math.hypot(look.reach, expected.reach), 0.0
        for axis, move in enumerate(self.moves):
            true = (slack[axis] + _PER_REACH[axis] * reach) ** 2
            false = true + move**2
            total += (
                math.log(false / true) - (look.shift[axis] - expected.shift[axis]) ** 2 * (1 / true - 1 / false)
            ) / 2
        doubt = min(doubt + (reach / _USELESS_REACH_PX) ** 2, _MOST_DOUBT)
        return math.log(doubt + (1 - doubt) * math.exp(total))

    def joint_weight(self, looks: Sequence[Likeness]) -> float:
        """For several pairs. Mount drift shifts every true pair alike, which is as good evidence as no shift."""
        total, anchor = self.anchored(looks)
        elsewhere = sum(look.same_place is False for look in looks)
        return total + elsewhere * WORST_WEIGHT / (_OTHER_PLACE_DISCOUNT if anchor else 1)

    def anchored(self, looks: Sequence[Likeness]) -> tuple[float, Likeness | None]:
        """The weight of the looks of one place, and the anchor: the one taken to show the mounts' drift.

        That is the sharpest, unless it is a spoilt shot itself.
        """
        alike = sorted((look for look in looks if look.same_place), key=lambda look: look.reach)
        totals = [
            (
                self.weight(anchor)
                + sum(self.weight(look, anchor) for look in alike if look is not anchor)
                - _SECOND_ANCHOR_COST * rank,
                anchor,
            )
            for rank, anchor in enumerate(alike[:2])
        ]
        return max(totals, default=(0.0, None))
