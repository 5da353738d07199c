"""Between a JPEG's values and light."""

from collections.abc import Callable

import numpy as np
from numba import njit

from postprocess.imaging.pixels import srgb_decode

type Curve = Callable[[np.ndarray], np.ndarray]
"""From values to light."""

# The shape of a Sony body's standard picture style: a toe, a steep middle and a long shoulder.
# The alignment fits what other styles add to it, for each pair.
_CODES = np.array([0, 0.05, 0.15, 0.27, 0.45, 0.6, 0.74, 0.85, 0.93, 1])
_LIGHT = np.array([0.002, 0.008, 0.02, 0.04, 0.08, 0.125, 0.2, 0.33, 0.55, 1])
_KNEES, _GAMMAS = (0.008, 0.1), (2.2, 1)
BEND_RANGES = np.array([(-0.3, 3)] * len(_KNEES) + [(0, 1)] * len(_GAMMAS))
"""For each of `bends`. Under these a curve could turn back on itself."""
UNBENT = np.zeros(len(BEND_RANGES))
_STEPS = 1 << 11


def _smooth_curve() -> np.ndarray:
    codes = np.linspace(0, 1, _STEPS)
    logs = np.polynomial.Polynomial.fit(_CODES, np.log(_LIGHT + 0.02), 5)(codes)
    light = np.exp(logs) - np.exp(logs[0])
    return light / light[-1]


_TO_LIGHT = _smooth_curve().astype(np.float32)
# Looked up by the root of the light, so that dark 16-bit pictures lose no levels.
_BY_ROOT = np.linspace(0, 1, _STEPS, dtype=np.float32) ** 2
_TO_CODE = np.interp(_BY_ROOT, _TO_LIGHT, np.linspace(0, 1, _STEPS)).astype(np.float32)
_BY_GAMMA = [_TO_CODE**gamma for gamma in _GAMMAS]


def to_light(encoded: np.ndarray) -> np.ndarray:
    return _look_up(encoded.ravel(), _TO_LIGHT, by_root=False).reshape(encoded.shape)


def from_light(light: np.ndarray) -> np.ndarray:
    return _look_up(light.ravel(), _TO_CODE, by_root=True).reshape(light.shape)


CURVES: dict[str, Curve] = {
    "Sony": to_light,
    "sRGB": srgb_decode,
    "video": lambda codes: np.where(codes < 0.081, codes / 4.5, ((codes + 0.099) / 1.099) ** (1 / 0.45)),
    "linear": lambda codes: codes,
}
"""Those that pictures often have. Video's is that of ITU-R BT.709."""


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _look_up(values: np.ndarray, table: np.ndarray, by_root: bool) -> np.ndarray:
    """Linear interpolation in a table that spans 0..1. NaN counts as 0."""
    out, last = np.empty(len(values), np.float32), np.float32(len(table) - 1)
    rises = np.append(np.diff(table), np.float32(0))
    for n in range(len(values)):  # Apart from the look-up, this loop is done in vectors.
        value = min(np.float32(values[n]), np.float32(1)) if values[n] > 0 else np.float32(0)
        out[n] = (np.sqrt(value) if by_root else value) * last
    for n in range(len(values)):
        whole = np.uint32(out[n])
        out[n] = table[whole] + (out[n] - np.float32(whole)) * rises[whole]
    return out


def bends(light: np.ndarray) -> np.ndarray:
    """Changes to the curve. Those to its toe and middle rise with the light up to a knee, then level off.

    The others turn it into a power law and into a straight line. Mixed, those come near to sRGB's curve and video's.
    """
    knees = np.array(_KNEES, np.float32).reshape(-1, *[1] * light.ndim)
    by_gamma = [_look_up(light.ravel(), table, by_root=True).reshape(light.shape) for table in _BY_GAMMA]
    return np.concatenate([light * knees / (np.abs(light) + knees), by_gamma - light])


def bend(light: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """With these amounts of `bends` added."""
    return _look_up(light.ravel(), _bent_curve(amounts), by_root=True).reshape(light.shape) + 0 * light  # Keeps NaN.


def unbend(bent: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    return np.interp(bent, _bent_curve(amounts), _BY_ROOT).astype(np.float32)


def is_far_from_assumed(amounts: np.ndarray) -> bool:
    return bool(amounts[len(_KNEES) :].sum() > 0.5)


def _bent_curve(amounts: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(_BY_ROOT + amounts.astype(np.float32) @ bends(_BY_ROOT))
