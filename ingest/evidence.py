"""What the pictures say about whether two frames are halves of one shot.

Both cameras open together, so a true pair is aimed alike to within its blur. Two shots of one scene are not.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ingest.shots import Half
from rig.config import Role

Shift = tuple[float, float, float]
NO_SHIFT: Shift = (0.0, 0.0, 0.0)
AGAINST = -3.0
"""The most that one pair of pictures can weigh against a pairing. It may only be a spoilt shot."""
_CREEP_PX = 2.0
_AIM_SPREAD_PX = 24.0


class Look(NamedTuple):
    """How a second frame compares with a first, in pixels of a preview."""

    same_place: bool | None
    """None where nothing can be told: a frame is black, blank or unreadable."""
    shift: Shift = NO_SHIFT
    reach: float = 0.0


Question = tuple[Half, Half, Role]
"""A frame of the sharp camera, another frame, and the camera that took the other."""
Ask = Callable[[Sequence[Question]], list[Look]]


def weight(look: Look, expected: Shift = NO_SHIFT) -> float:
    """The log of the odds that the two frames are one shot rather than two of one scene."""
    if not look.same_place:
        return 0.0 if look.same_place is None else AGAINST
    spread = _CREEP_PX + 0.7 * look.reach
    off = math.dist(look.shift, expected) / spread
    return max(2 * math.log(_AIM_SPREAD_PX / spread / (1 + off**2)), AGAINST)


def joint_weight(looks: Sequence[Look]) -> tuple[float, Shift]:
    """The weight of several pairs together, and the shift that they have in common.

    Cameras that have crept since their calibration shift every pair alike, which is as telling as no shift.
    """
    best = sum(map(weight, looks)), NO_SHIFT
    if alike := [look for look in looks if look.same_place]:
        sharpest = min(alike, key=lambda look: look.reach)
        shared = sum(weight(look, sharpest.shift) for look in looks) - weight(sharpest, sharpest.shift)
        best = max(best, (shared - 1, sharpest.shift))
    return best
