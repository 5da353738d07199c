"""Between a JPEG's values and light."""

import cv2
import numpy as np

from postprocess.pixels import quantise

# The shape of a Sony body's standard picture style: a toe, a steep middle and a long shoulder.
# Other styles differ from it mostly by a power, which the alignment fits for each pair.
_CODES = np.array([0, 0.05, 0.15, 0.27, 0.45, 0.6, 0.74, 0.85, 0.93, 1])
_LIGHT = np.array([0.002, 0.008, 0.02, 0.04, 0.08, 0.125, 0.2, 0.33, 0.55, 1])
_STEPS = 1 << 16


def _smooth_curve() -> np.ndarray:
    codes = np.linspace(0, 1, _STEPS)
    logs = np.polynomial.Polynomial.fit(_CODES, np.log(_LIGHT + 0.02), 5)(codes)
    light = np.exp(logs) - np.exp(logs[0])
    return light / light[-1]


_TO_LIGHT = _smooth_curve().astype(np.float32)
_TO_CODE = np.interp(np.linspace(0, 1, _STEPS), _TO_LIGHT, np.linspace(0, 1, _STEPS)).astype(np.float32)


def to_light(encoded: np.ndarray) -> np.ndarray:
    return cv2.LUT(quantise(encoded, np.uint16), _TO_LIGHT).reshape(encoded.shape)


def from_light(light: np.ndarray) -> np.ndarray:
    return cv2.LUT(quantise(light, np.uint16), _TO_CODE).reshape(light.shape)
