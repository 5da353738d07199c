"""What the pipeline makes of a made-up street, beside what it should have made of it."""

import numpy as np

from benchmarks.polishing.streets import SHAPE, lesson
from benchmarks.true_error import textured
from postprocess.imaging import grid, tone
from postprocess.shake.clues import COUNT, find_clues
from postprocess.shake.fit import fit_shake
from postprocess.shake.relief import find_relief

MAPS = (COUNT + 4, SHAPE[0] // 2, SHAPE[1] // 2)
_LOST = 1.0
"""A fit whose median error is over this many pixels would be rejected, so there is nothing to learn from it."""
_PLAIN_WEIGHT = 0.1
"""Where no error can be seen, it counts for only this much."""


def example(seed: int) -> np.ndarray | None:
    """Maps of the cells: the clues, the correction along and across, how far each swayed, and its weight."""
    street = lesson(seed)
    fit = fit_shake(street.sight)
    relief = find_relief(fit.model, fit.level, fit.comparison)
    clues, model = find_clues(relief, fit.level), relief.model
    points = grid.centres(SHAPE, cells := clues.shape[1:]).astype(np.float32)
    found = points + model.layers(cells)[:2]
    places = model.shake.mean_position(street.sight.intrinsics, points)
    sources, swayed = street.answer(places)
    correction = np.tensordot(relief.axes.T, sources - found, 1)
    middle = (np.array(SHAPE[::-1])[:, None, None] - 1) / 2
    in_frame = (np.maximum(np.abs(places - middle), np.abs(sources - middle)) < middle).all(0)
    light = street.sight.sharp.values
    seen = textured(tone.from_light(np.nan_to_num(light, nan=np.nanmedian(light))), reduced=2)
    weight = in_frame * np.maximum(grid.sample(seen[None], sources)[0], _PLAIN_WEIGHT)
    maps = np.array([*clues, *correction, swayed, weight], np.float16)
    return maps if np.isfinite(maps).all() and np.median(np.hypot(*correction)) < _LOST else None
