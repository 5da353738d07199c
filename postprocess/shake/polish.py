"""A small network corrects the relief, and says where it is still in doubt.

The relief's costs know only that edges are long and straight. The network has learnt more from made-up streets: that a
thing ends at an edge of the picture, how the ground runs on where it is plain, and what a flickering lamp or a
reflection does to the fit. It gives offsets and never pixels. `python -m benchmarks.polishing` trains it.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from postprocess.imaging import grid
from postprocess.networks import open_network
from postprocess.shake import Shake, extent
from postprocess.shake.clues import find_clues
from postprocess.shake.comparison import BlurModel, Level
from postprocess.shake.relief import Relief

NETWORK = Path(__file__).with_name("polish.onnx")
OUT = 0.5
"""A place counts as out from this many of the fit's pixels, which is one of the paper's output."""
LARGEST_SHAKE = 40
"""That it has learnt from, in the fit's pixels."""
_network = cache(open_network)


@dataclass(frozen=True)
class Polished:
    """Maps are of equal cells of the sharp image."""

    model: BlurModel
    doubt: np.ndarray
    """The log odds that a cell swayed, or is still OUT."""
    error: np.ndarray
    """How far out it is expected to be."""


def can_polish(shake: Shake, focal: float) -> bool:
    """The network has seen neither a larger shake nor a vehicle's blur, and would doubt all of such a pair."""
    return not shake.steady and extent(shake.path(focal)) <= LARGEST_SHAKE


def polish(relief: Relief, level: Level) -> Polished:
    assert relief.model.relief is not None
    maps = _network(NETWORK).run(None, {"clues": find_clues(relief, level)[None]})[0][0]
    finer = grid.interpolate(relief.model.relief, maps.shape[1:])
    finer[:2] += np.tensordot(relief.axes, maps[:2], 1)
    return Polished(replace(relief.model, relief=finer), maps[2], np.exp(maps[3]))
