"""How far a ground truth is from the simulator's answer. Maps have one point for every 8 x 8 output pixels."""

import cv2
import numpy as np

from capture.simulator.truth import Truth
from ingest.files.decode import camera_of, canvas_of
from postprocess.imaging.pixels import grey
from postprocess.imaging.resampling import inside, locate
from postprocess.imaging.warp import Box, Warp
from rig.config import RigConfig

OUT_PX = 1.0
"""A point that is further out than this should be marked by the mask."""
_EVERY = np.s_[4::8, 4::8]
_TEXTURE = 0.01
"""The local contrast, in a 0..1 picture, under which a place counts as empty."""


def error_map(config: RigConfig, truth: Truth, warp: Warp) -> np.ndarray:
    """Output pixels between each point of the ground truth and its mean position. NaN outside the sharp frame."""
    shown, placed = _shown(config, warp), locate(camera_of(config, "blur"), canvas_of(config))[:, *_EVERY]
    belongs = truth.mean_positions(shown.reshape(2, -1).T).T.reshape(shown.shape)
    errors = np.hypot(*(belongs - placed)) / config.pipeline.downsample
    return np.where(inside(camera_of(config, "sharp"), shown), errors, np.nan)


def moved_map(config: RigConfig, truth: Truth, warp: Warp) -> np.ndarray:
    """Which points of the ground truth moved during the exposure, or were hidden by something that did."""
    shown = _shown(config, warp)
    return truth.moved(shown.reshape(2, -1).T).reshape(shown.shape[1:])


def at_points(config: RigConfig, trimmed: np.ndarray, box: Box) -> np.ndarray:
    """A map of the output's `box`, at the points of the other maps. Zero where the output was trimmed."""
    whole = np.zeros(canvas_of(config).shape, trimmed.dtype)
    whole[box] = trimmed
    return whole[_EVERY]


def textured(picture: np.ndarray, reduced: int = 1) -> np.ndarray:
    """Which pixels show something. In empty sky no error can be seen, and none does harm.

    The picture is `reduced` so many times from the paper's output size.
    """
    smooth = cv2.GaussianBlur(grey(picture), (0, 0), 1.5 / reduced)
    return cv2.blur((smooth - cv2.GaussianBlur(smooth, (0, 0), 6 / reduced)) ** 2, (24 // reduced,) * 2) > _TEXTURE**2


def _shown(config: RigConfig, warp: Warp) -> np.ndarray:
    return locate(camera_of(config, "sharp"), canvas_of(config), warp)[:, *_EVERY].astype(float)
