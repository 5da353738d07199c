"""Made-up night pictures in grey light, as unlike each other as photographs are."""

from functools import lru_cache

import cv2
import numpy as np

from capture.simulator import textures
from postprocess.imaging.pixels import grey
from realblur.learning.clutter import add_clutter
from realblur.learning.variations import log_uniform

SIDE = 512
_PAINTINGS = 600


def mottle(rng: np.random.Generator, cells: int) -> np.ndarray:
    return textures.mottle(SIDE, SIDE, cells, rng)


def night_picture(rng: np.random.Generator) -> np.ndarray:
    """Busy in some parts, and plain or nearly black in others."""
    logs = _view_of_painting(rng)
    for _ in range(rng.integers(4)):
        other = _view_of_painting(rng) * rng.choice([0.02, 0.15, 0.5, 1, 1])
        other = cv2.GaussianBlur(other, (0, 0), log_uniform(rng, 0.2, 3)) + rng.normal(0, 1.2)
        skyline = (
            mottle(rng, 3)
            + rng.uniform(0, 0.2) * mottle(rng, 20)
            - 0.2
            + rng.normal() * np.linspace(-2, 2, SIDE)[:, None]
        )
        share = np.clip(0.5 + skyline * log_uniform(rng, 1, 100), 0, 1).astype(np.float32)
        logs += share * (other - logs)
    light = np.exp(logs + rng.uniform(0, 1) * mottle(rng, rng.integers(3, 8)))
    return light * np.float32(
        log_uniform(rng, 0.02, 0.1) / np.minimum(light, np.quantile(light[::4, ::4], 0.97)).mean()
    )


def _view_of_painting(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 360) if rng.random() < 0.3 else rng.normal(0, 2)
    view = cv2.getRotationMatrix2D(rng.uniform(0, SIDE, 2), angle, log_uniform(rng, 0.7, 2))
    painting = _painting(int(rng.integers(_PAINTINGS)))
    return cv2.warpAffine(painting, view, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT) * np.float32(
        rng.uniform(0.6, 1.4)
    )


@lru_cache(_PAINTINGS)
def _painting(number: int) -> np.ndarray:
    """The logarithm of its light."""
    rng = np.random.default_rng([number, 1])
    if number % 4:
        paint = np.full((SIDE, SIDE, 3), rng.integers(30, 120), np.uint8)
        for _ in range(rng.integers(4, 20)):
            add_clutter(paint, rng)
        roughness = rng.uniform(0, 0.7)
        grain = sum(mottle(rng, cells) * (8 / cells) ** roughness for cells in (8, 20, 50, 120, 300))
        logs = 2.2 * np.log(grey(paint).astype(np.float32) + 15) + log_uniform(rng, 0.02, 0.3) * grain
    else:
        logs = np.log(grey(textures.night_street(SIDE, SIDE, rng)))
    return ((logs - logs.mean()) / logs.std()).astype(np.float32)
