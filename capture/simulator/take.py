"""What the simulated operator does for one release, and what each body is set to."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rig.exposure import Exposure

Subject = Literal["street", "chessboard", "wall"]
Mishap = Literal["jolt", "defocus", "passer_by", "lens_cap", "floodlight", "aperture", "fog"]


@dataclass(frozen=True)
class Take:
    """One release. Equal takes give equal pictures, so either body can be rendered alone and in any order."""

    place: int
    """Chooses the scene."""
    number: int
    """Chooses the aim, the shake's path and the noise."""
    shake_px: float = 0.0
    """How far the picture moves during the plan's long exposure, in output pixels."""
    subject: Subject = "street"
    """A 9x6 chessboard of 25 mm squares in a pose chosen by `number`, or a bright plain wall, serve calibration."""
    mishap: Mishap | None = None
    """jolt smears even a short exposure. defocus, lens_cap and aperture befall one camera alone."""


@dataclass(frozen=True)
class BodySettings:
    exposure: Exposure
    clock: datetime
    white_balance: str = "Daylight"
    jpeg: bool = True
    raw: bool = True
