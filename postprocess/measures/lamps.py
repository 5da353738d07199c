"""What a picture's small lamps say of its smear: none can be rounder than the smear leaves it."""

import math

import cv2
import numpy as np

_LIT = 0.3
"""A pixel belongs to a lamp if this share of it is clipped."""
_AREAS = (6, 80)
"""In pixels. A smaller speck has no shape, and a larger light has one of its own."""
_FEWEST = 6
_ROUNDEST = 0.25
"""The quantile of the lamps that is trusted, since many are long by themselves."""
_MARGIN = 2.5
"""A faint lamp clips along only a part of its smear."""


def longest_smear(clipped: np.ndarray) -> float:
    """In the pixels of `clipped`, which holds the share of each that clipped. Infinite if there are too few lamps."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((clipped > _LIT).view(np.uint8))
    excesses = [
        _elongation(labels[top : top + rows, left : left + columns] == label)
        for label, (left, top, columns, rows, area) in enumerate(boxes)
        if label and _AREAS[0] <= area <= _AREAS[1]
    ]
    return _MARGIN * float(np.quantile(excesses, _ROUNDEST)) if len(excesses) >= _FEWEST else math.inf


def _elongation(lamp: np.ndarray) -> float:
    """By how much the ellipse of the same spread is longer than it is wide."""
    width, length = 4 * np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(np.nonzero(lamp), bias=True))))
    return float(length - width)
