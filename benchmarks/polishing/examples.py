"""What the pipeline makes of a made-up street, beside what it should have made of it."""

import cv2
import numpy as np

from benchmarks.polishing.streets import SHAPE, lesson
from postprocess.imaging import grid, tone
from postprocess.imaging.light import smooth
from postprocess.shake.clues import COUNT, find_clues
from postprocess.shake.fit import fit_shake
from postprocess.shake.relief import find_relief

MAPS = (COUNT + 4, SHAPE[0] // 2, SHAPE[1] // 2)
_LOST = 1.0
"""A fit whose median error is over this many pixels would be rejected, so there is nothing to learn from it."""
_TEXTURE, _PLAIN_WEIGHT = 0.01, 0.1
"""Under this local contrast no error can be seen, so it counts for only that much."""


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
    weight = in_frame * np.maximum(grid.sample(_textured(street.sight.sharp.values)[None], sources)[0], _PLAIN_WEIGHT)
    maps = np.array([*clues, *correction, swayed, weight], np.float16)
    return maps if np.isfinite(maps).all() and np.median(np.hypot(*correction)) < _LOST else None


def _textured(light: np.ndarray) -> np.ndarray:
    codes = smooth(tone.from_light(np.nan_to_num(light, nan=np.nanmedian(light))), 0.7)
    return cv2.blur((codes - smooth(codes, 3)) ** 2, (12, 12)) > _TEXTURE**2
