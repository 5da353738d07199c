"""The simulated operator, who does as the prompts say."""

import math
import random

from capture.bench import Cue
from capture.simulator.take import Take
from rig.config import RigConfig
from rig.shot import Manifest

STILL_PX = 0.5
SHAKES_PX = (4.0, 40.0)  # Beyond that the short exposure is now and then smeared enough to be rejected.
_LARGEST_SHARE = 0.075  # Of the output's width, so that a small sensor's shakes stay measurable.
_GOLDEN = (math.sqrt(5) - 1) / 2


def take_for(config: RigConfig, cue: Cue) -> Take:
    """Depends on the seed and the cue alone, so a continued session goes on as an unbroken one would have."""
    place = max(cue.scene, 1)
    if not cue.move:
        return Take(place, cue.number, STILL_PX, cue.subject)
    low, high = SHAKES_PX
    high = max(low, min(high, _LARGEST_SHARE * config.frame.crop.width / config.pipeline.downsample))
    # Steps of the golden ratio spread even a few shots over the whole range.
    share = (random.Random(f"{config.simulator.seed} {place}").random() + cue.number * _GOLDEN) % 1
    return Take(place, cue.number, low * (high / low) ** share, cue.subject)


def take_of_shot(config: RigConfig, scene: int, shot: Manifest) -> Take:
    """What made a shot of a simulated session. `Studio(config).truth` gives its true answer."""
    return take_for(config, Cue(scene, shot.number, move=shot.kind == "blur"))
