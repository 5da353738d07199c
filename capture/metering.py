"""Finding a scene's ISO from a test shot."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageStat

from rig.config import RigConfig

if TYPE_CHECKING:
    from capture.frames import DownloadedPair

MAX_TEST_SHOTS = 3
TARGET_LEVEL = 0.22
"""The mean JPEG level of a well exposed night scene, from 0 to 1. Lamps hardly move it, as they clip."""
DAYLIGHT_LEVEL = 0.46
"""Mid grey in sRGB, at which cameras' own meters aim."""
_DAY_AND_NIGHT = (1, 8)
"""Seconds times ISO that bring a scene to the night's level: less is day, and more is night. The paper's is 80."""
_STOPS_PER_DOUBLING = 1.5  # Of the level. Less than a gamma of 2.2 gives, as cameras steepen the shadows.


@dataclass(frozen=True)
class Metering:
    iso: int
    """The nearest ISO that the exposure plan can use."""
    sure: bool
    """False if the test shot was too far off to judge by."""
    warning: str


def meter_pair(pair: DownloadedPair, config: RigConfig) -> Metering:
    """By the sharp camera, which has no filter."""
    frame = pair.frames["sharp"]
    return meter(mean_level(frame.jpeg.path, config), frame.exposure.iso, config)


def mean_level(jpeg: Path, config: RigConfig) -> float:
    """Of the sharp camera's picture, inside the crop: the rest shows the box."""
    frame, crop = config.frame, config.frame.crop
    left = frame.width - crop.left - crop.width if frame.mirrored else crop.left
    with Image.open(jpeg) as image:
        # A full-frame picture holds the layout's frame in its middle.
        x, y = left + (image.width - frame.width) / 2, crop.top + (image.height - frame.height) / 2
        full_width = image.width
        image.draft("L", (image.width // 8, image.height // 8))
        x0, y0, x1, y1 = (v * image.width / full_width for v in (x, y, x + crop.width, y + crop.height))
        return ImageStat.Stat(image.convert("L").crop((x0, y0, x1, y1))).mean[0] / 255


def meter(level: float, tested_iso: int, config: RigConfig) -> Metering:
    def iso_for(target: float) -> float:
        return tested_iso * (target / max(level, 1e-3)) ** _STOPS_PER_DOUBLING

    plan = config.exposure
    darkness = iso_for(TARGET_LEVEL) * float(plan.sharp_shutter)
    ideal = iso_for(float(np.interp(math.log(darkness), np.log(_DAY_AND_NIGHT), (DAYLIGHT_LEVEL, TARGET_LEVEL))))
    iso = plan.nearest_usable_iso(ideal)
    stops, warning = math.log2(ideal / iso), ""
    if abs(stops) > 1:
        fault, remedy = ("dark", "Open") if stops > 0 else ("bright", "Close")
        warning = f"The scene is {abs(stops):.1f} stops too {fault} for ISO {iso}. {remedy} both apertures alike."
    return Metering(iso, abs(math.log2(iso / tested_iso)) <= 1, warning)
