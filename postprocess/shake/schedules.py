"""The order in which the fit takes its steps, from coarse to fine. Lengths are in the fit's pixels."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

_WIDEST_GAP, _FINEST_GAP = 2.0, 1.0
"""Between neighbouring poses, in sigmas of the smoothing. Wider ones show as separate copies of the picture. The
second is for large outputs, where each pose's equal share of the light would otherwise be too coarse a step."""
_LENGTHS = (35, 55)
"""Of a short path and a long one."""
_MANY_POSES, _MOST_POSES = 40, 100
"""A step's time grows with their square, and a fit that has failed scatters them over a long path. So only one that has
found its way gets more than the first."""
_FINEST_STRIDE, _MOST_POINTS = 4, 60_000
"""Larger images are compared at points at least so far apart, and at about so many at most."""


class Update(Enum):
    POSES = auto()
    """Move the poses, together with the broad terms of the light."""
    RESEAT = auto()
    """Move the poses that explain nothing to where more of the exposure was spent."""
    FILL = auto()
    """Put the poses in order, which frees the rolling shutter, and add more where a long path has too few."""
    FIELD = auto()
    """Improve the field of offsets and gains."""
    TONE = auto()
    """Let the next steps correct the tone curve, unless the images are exactly linear."""


@dataclass(frozen=True)
class Stage:
    sigma: float
    """Both images are smoothed by this many pixels,"""
    stride: int
    """and compared at points this far apart."""
    steps: tuple[Update, ...]
    softness: tuple[float, ...] = ()
    """For each FIELD step: bends under this many pixels cost as their square. It starts high, so that the edge of a
    near thing can form before small bends are penalised."""
    gaps: tuple[float, float] = (_WIDEST_GAP, 1.4)
    """For a FILL step, at each of _LENGTHS. A long path's speed varies more, so it gets closer poses. On a short one,
    spare poses only mimic other faults."""
    most_poses: int = _MANY_POSES

    def poses_for(self, length: float) -> int:
        """How many a FILL step gives to a path of this length."""
        return min(round(length / (float(np.interp(length, _LENGTHS, self.gaps)) * self.sigma)), self.most_poses)


_POSES, _RESEAT, _FILL, _FIELD, _TONE = Update
USUAL = (
    Stage(5.0, 5, (*[_POSES] * 6, _RESEAT, *[_POSES] * 3)),
    Stage(2.6, 4, (_FILL, _POSES, _POSES, _RESEAT, _TONE, *[_POSES] * 3)),
    Stage(2.6, 4, (_FILL, _TONE, _POSES, _FIELD, _POSES, _POSES, _RESEAT, _POSES, _POSES, _FIELD, _POSES), (0.1, 0.03)),
    Stage(1.4, 3, (_FILL, _TONE, *[_POSES] * 3, _FIELD, _POSES, _POSES, _FIELD, _POSES, _FIELD, _POSES), (0.01,) * 3),
)
SHORT = (
    Stage(5.0, 6, (*[_POSES] * 4, _RESEAT, _POSES, _POSES)),
    Stage(
        2.6, 4, (_POSES, _POSES, _RESEAT, _TONE, *[_POSES] * 2, _FIELD, _POSES, _RESEAT, _POSES, _FIELD), (0.1, 0.03)
    ),
    Stage(1.4, 3, (_FILL, _TONE, _POSES, _POSES, _FIELD, _POSES, _POSES, _FIELD, _POSES), (0.01,) * 2),
)
FEW_POSES = 12
"""So few, which is a shake of under about 25 output pixels, settle in the short schedule."""
REFINEMENT = Stage(1.4, 3, (_FILL, _TONE, _POSES, _POSES, _RESEAT, _FILL, _POSES, _FIELD, *[_POSES] * 4), (0.01,))
_SPREADING = Stage(2.6, 4, (_FILL, _TONE, _POSES, _POSES, _RESEAT, _POSES, _POSES), gaps=(_FINEST_GAP,) * 2)
LONG = tuple(replace(stage, most_poses=_MOST_POSES) for stage in (_SPREADING, _SPREADING, REFINEMENT))
LONG_PATH = 80
"""Poses are slow to pass along such a path to where the hand lingered, so the long schedule follows the usual one."""
LONGEST_ENLARGED = _MANY_POSES * _WIDEST_GAP * REFINEMENT.sigma
"""The longest path that poses can trace in an enlarged fit."""


def for_enlarged(pixels: int) -> tuple[Stage, ...]:
    """For a fit that is carried on in images of so many pixels."""
    stride = max(_FINEST_STRIDE, round(np.sqrt(pixels / _MOST_POINTS)))
    return (replace(REFINEMENT, stride=stride, gaps=(_FINEST_GAP,) * 2),)
