"""What a picture's small lamps say of its smear: none is rounder than it leaves them, and all are drawn out alike."""

import math

import cv2
import numpy as np

_LIT = 0.3
"""A pixel belongs to a lamp if this share of it is clipped."""
_AREAS = (6, 80)
"""In pixels. A smaller speck has no shape, and a larger light has one of its own."""
_THINNEST, _THICK = 0.4, 2
"""A lamp's variance across. What is thinner than the first is a piece of a highlight along an edge, and those do run
one way. From the second it surely is not."""
_FEWEST = 6
_ROUNDEST = 0.25
"""The quantile of the lamps that is trusted, since many are long by themselves."""
_MARGIN = 2.5
"""A faint lamp clips along only a part of its smear."""
_ALIKE, _MOST = 0.6, 0.62
"""The second share of the lamps must be drawn out as the median one is, to within the first."""
_BLOOM = 1.0
"""A lamp clips this many pixels further than its smear."""


def lamp_shapes(clipped: np.ndarray) -> np.ndarray:
    """The covariance of each small lamp's x and y. `clipped` holds the share of each pixel that clipped."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((clipped > _LIT).view(np.uint8))
    lamps = [
        cv2.moments((labels[top : top + rows, left : left + columns] == label).astype(np.uint8))
        for label, (left, top, columns, rows, area) in enumerate(boxes)
        if label and _AREAS[0] <= area <= _AREAS[1]
    ]
    shapes = np.reshape([[m[key] / m["m00"] for key in ("mu20", "mu11", "mu11", "mu02")] for m in lamps], (-1, 2, 2))
    return shapes[np.linalg.eigvalsh(shapes)[:, 0] > _THINNEST]


def longest_smear(shapes: np.ndarray) -> float:
    """From how much longer than wide the roundest lamps are. Infinite if there are too few."""
    if len(shapes) < _FEWEST:
        return math.inf
    widths, lengths = 4 * np.sqrt(np.linalg.eigvalsh(shapes)).T
    return _MARGIN * float(np.quantile(lengths - widths, _ROUNDEST))


def common_smear(shapes: np.ndarray) -> tuple[float, float] | None:
    """The length and the degrees of a line that most lamps are drawn out along, whatever their sizes."""
    if len(shapes) < _FEWEST:
        return None
    # A line adds a twelfth of its squared length to this, at twice its angle. A round lamp adds nothing.
    stretches = shapes[:, 0, 0] - shapes[:, 1, 1] + 2j * shapes[:, 0, 1]
    say = np.minimum(np.linalg.eigvalsh(shapes)[:, 0], _THICK)
    usual = complex(*np.quantile([stretches.real, stretches.imag], 0.5, 1, method="inverted_cdf", weights=say))
    alike, length = np.abs(stretches - usual) < _ALIKE * abs(usual), math.sqrt(12 * abs(usual)) - _BLOOM
    if np.average(alike, weights=say) < _MOST or length > longest_smear(shapes):
        return None
    return length, float(np.angle(usual, deg=True) / 2 % 180)
