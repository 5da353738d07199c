"""How much say each point has in the fit, apart from its noise."""

import numpy as np

from postprocess.imaging.light import DARK, smooth
from postprocess.shake.comparison import Level

_DIM = (0.5, 0.15)
"""Light under this share of the mean is dark. The second is for moving scenes, where a dim background must count."""
_PLAIN, _AROUND, _LEAST = 0.7, 1.5, 0.03
"""A place is plain where the slopes around it are under this share of the mean. Around is in points."""
_COARSE = 2
"""Smoothed by more than this, the fit is still choosing between a moving thing and its background."""


def votes(level: Level) -> np.ndarray:
    """Near 0 where the blurred image is both dark and plain, and 1 where it is bright or has edges.

    A night sky tells no shift. It would still decide the gain and the tone curve, by its veil of flare and its crushed
    blacks, and the signs and lamps that do tell one would then pass for outliers.
    """
    light = np.maximum(level.observed, 0) / max(float(np.nanmean(level.blur.values)), 1e-5)
    slopes = np.nan_to_num(np.hypot(*np.gradient(np.sqrt(light + DARK).reshape(level.cells))))
    edges = smooth(slopes, _AROUND).ravel() / max(_PLAIN * slopes.mean(), 1e-9)
    found = np.clip(np.hypot(np.nan_to_num(light) / _DIM[level.sight.moving], edges), _LEAST, 1)
    if level.sight.moving and level.sigma > _COARSE:
        # A subject's strong edges must not outvote the background. The plainer that is, the more they may count.
        found /= np.maximum(edges * np.median(edges), 1)
    return found
