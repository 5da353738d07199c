"""Made-up things to paint over a picture, so that a few places can stand for many."""

import cv2
import numpy as np

_MEAN_COUNT = 40
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_DISC = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2
_LARGEST, _LARGEST_REPEATED = (200, 200), ((12, 12), (12, 100))
"""In pixels: of a lone shape, and of the dots or bars of a pattern."""
_MOST_REPEATS = 16
_ALIGNED_SHARE, _REPEATED_SHARE, _TEXTURED_SHARE = 0.7, 0.5, 0.25
_FRACTION_BITS = 4


def add_clutter(picture: np.ndarray, rng: np.random.Generator) -> None:
    """Paints on a square 8-bit RGB picture.

    Much of it is in rows that run one way, as windows and railings are. A network must learn that those are no shake.
    """
    side, elsewhere = len(picture), cv2.rotate(picture, cv2.ROTATE_90_CLOCKWISE)
    upright, contrast = rng.uniform(0, np.pi) * rng.integers(2), rng.uniform(0.15, 0.8)
    for _ in range(int(rng.exponential(_MEAN_COUNT))):
        angle = rng.normal(upright, 0.08) if rng.random() < _ALIGNED_SHARE else rng.uniform(0, np.pi)
        axes = rng.normal([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]], 0.1)
        x, y = centre = rng.uniform(0, side, 2)
        outlines = ((centre + _outlines(rng) @ axes) * 2**_FRACTION_BITS).astype(np.int32)
        if rng.random() < _TEXTURED_SHARE:
            cover = cv2.fillPoly(np.zeros((side, side), np.uint8), outlines, 1, cv2.LINE_8, _FRACTION_BITS)
            cv2.copyTo(elsewhere, cover, picture)
            continue
        gains = np.exp(rng.normal(0, contrast) + rng.normal(0, 0.12, 3))
        colour = (picture[int(y), int(x)] + 20.0) * gains + rng.normal(-20, 30 * contrast)
        cv2.fillPoly(picture, outlines, colour.tolist(), cv2.LINE_AA, _FRACTION_BITS)


def _outlines(rng: np.random.Generator) -> np.ndarray:
    """One shape, or a lattice of it with gaps: (shapes, corners, 2)."""
    shape = (_SQUARE, _SQUARE, _SQUARE, _DISC, rng.normal(0, 0.4, (5, 2)))[rng.integers(5)]
    if rng.random() > _REPEATED_SHARE:
        return shape[None] * _LARGEST ** rng.random(2)
    size = rng.permutation(_LARGEST_REPEATED[rng.integers(2)] ** rng.random(2))
    pitch = size * rng.uniform(1.2, 2.5, 2) + rng.uniform(1, 5, 2)
    counts = np.clip(rng.uniform(10, 150, 2) / pitch, 1, _MOST_REPEATS).astype(int)
    places = rng.normal(np.indices(counts).reshape(2, -1).T - counts / 2, float(rng.random() < 0.3)) * pitch
    return rng.permutation(places)[: max(int(rng.uniform(0.3, 1.5) * len(places)), 1), None] + shape * size
