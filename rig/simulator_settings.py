"""The simulated rig: the `simulator` section of the configuration."""

from typing import Literal

from pydantic import Field

from rig.model import Model

Flaw = Literal[
    "slide", "creep", "vignetting", "miscalibration", "flicker", "near_things", "empty_sky",
    "lamps", "pulsing_lamps", "reflections", "flare", "jpeg_engine", "rolling_shutter", "soft_corners",
    "posts", "overhangs", "wind", "traffic", "travel",
]  # fmt: skip


class SimulatorSettings(Model):
    sensor_scale: float = Field(1.0, ge=0.05, le=1)
    """Shrinks the simulated sensors, and the frame and calibration with them. 1 is true size."""
    photos: str = ""
    """A folder of photographs to use as scenes. Empty draws night streets."""
    flaws: tuple[Flaw, ...] = ("slide", "creep", "vignetting", "miscalibration", "flicker")
    """Also: near_things, empty_sky, lamps, pulsing_lamps, reflections, flare, jpeg_engine, rolling_shutter,
    soft_corners, posts, overhangs, wind, traffic and travel."""
    shakes: str = ""
    """A gyroscope's log to take the shakes' shapes from: lines of nanoseconds and three rates. Empty makes them up."""
    compressed_raw: bool = True
    """As the camera's RAW File Type."""
    seed: int = Field(0, ge=0)
    """Another seed gives other scenes, shakes and flaws."""
