"""The rig's configuration. The defaults are the paper's rig; the docstrings become the comments of the file."""

import hashlib
import math
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from rig.exposure import NATIVE_ISOS, SHUTTER_LADDER, Exposure, Seconds, partner_iso
from rig.model import Model
from rig.trigger_config import TriggerConfig

Role = Literal["sharp", "blur"]
ROLES: tuple[Role, Role] = ("sharp", "blur")
Mode = Literal["precise", "paper"]
WhiteBalance = Literal["Daylight", "Shade", "Cloudy", "Tungsten", "Flash"]

MAX_FRAME_SIDE = 30_000
MAX_FRAME_PIXELS = 300_000_000


def _on_shutter_ladder(seconds: Fraction) -> Fraction:
    below, above = sorted(SHUTTER_LADDER, key=lambda step: abs(math.log(step / seconds)))[:2]
    if seconds not in SHUTTER_LADDER:
        raise ValueError(f"the camera has no such speed; the nearest are {below} and {above}")
    return seconds


def _whole_number(value: object) -> object:
    """YAML scalars arrive as text, which pydantic does not match against a literal number."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _iso_or_auto(value: object) -> object:
    if value != "auto" and not str(value).isdecimal():
        raise ValueError("must be auto, or an ISO such as 6400")
    return value


Shutter = Annotated[Seconds, AfterValidator(_on_shutter_ladder)]
Serial = Annotated[str, Field(pattern=r"^[0-9A-Za-z]{0,32}$")]
Side = Annotated[int, Field(ge=32, le=MAX_FRAME_SIDE)]


class Serials(Model):
    sharp: Serial = ""
    """The body that sees the reflection and always takes the short exposure."""
    blur: Serial = ""
    """The body that sees straight through and takes the long exposure."""

    @model_validator(mode="after")
    def _two_bodies(self) -> Self:
        if self.sharp and self.sharp.lstrip("0") == self.blur.lstrip("0"):
            raise ValueError("sharp and blur must be two different serial numbers")
        return self

    def of(self, role: Role) -> str:
        return self.sharp if role == "sharp" else self.blur


class ExposurePlan(Model):
    sharp_shutter: Shutter = Fraction(1, 80)
    """Seconds. Both cameras use it for the reference pair."""
    blur_shutter: Shutter = Fraction(1, 2)
    """Seconds. The blur camera's ISO is divided by the ratio of the two speeds."""
    iso: Annotated[Literal["auto"] | int, BeforeValidator(_iso_or_auto)] = "auto"
    """The sharp camera's ISO, or auto to find it for each scene from test shots."""
    white_balance: WhiteBalance = "Daylight"
    """Daylight, Shade, Cloudy, Tungsten or Flash. Never automatic: it must not change within a scene."""
    pairs_per_scene: int = Field(20, ge=1, le=10_000)
    """Blur pairs after each scene's reference pair."""

    @model_validator(mode="after")
    def _can_be_shot(self) -> Self:
        if self.ratio <= 1:
            raise ValueError("blur_shutter must be longer than sharp_shutter")
        if not self.usable_isos:
            raise ValueError(f"no two ISOs of the camera differ {float(self.ratio):g} times, as the two shutters do")
        if self.iso != "auto":
            self.blur_exposure(self.iso)
        return self

    @property
    def ratio(self) -> Fraction:
        return self.blur_shutter / self.sharp_shutter

    @property
    def usable_isos(self) -> list[int]:
        return [iso for iso in NATIVE_ISOS if partner_iso(iso, self.ratio)]

    def sharp_exposure(self, iso: int) -> Exposure:
        return Exposure(shutter=self.sharp_shutter, iso=iso)

    def blur_exposure(self, iso: int) -> Exposure:
        """The long exposure that matches `iso`. Raises ValueError, naming the nearest ISOs, if there is none."""
        partner = partner_iso(iso, self.ratio)
        if partner is None:
            nearest = sorted(sorted(self.usable_isos, key=lambda usable: abs(usable - iso))[:2])
            raise ValueError(
                f"ISO {iso} and ISO {iso} / {float(self.ratio):g} are not both native ISOs of the camera; "
                f"the nearest that work are {' and '.join(map(str, nearest))}"
            )
        return Exposure(shutter=self.blur_shutter, iso=partner)


class Crop(Model):
    left: int = Field(ge=0)
    top: int = Field(ge=0)
    width: Side
    height: Side


class FrameLayout(Model):
    width: Side = 5168
    """The size of the cameras' JPEGs. Files shot in full frame (7952 x 5304) also fit an APS-C layout."""
    height: Side = 3448
    mirrored: bool = True
    """Whether the sharp camera's picture is flipped left to right against the blur camera's."""
    crop: Crop = Crop(left=953, top=0, width=2721, height=3094)
    """The part that both cameras see clear of the box, in pixels of the un-mirrored frame."""

    @model_validator(mode="after")
    def _crop_inside(self) -> Self:
        if self.crop.left + self.crop.width > self.width or self.crop.top + self.crop.height > self.height:
            raise ValueError(f"the crop must lie inside the {self.width} x {self.height} frame")
        return self


class Lens(Model):
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    k1: float
    k2: float
    k3: float

    def scaled(self, scale: float) -> "Lens":
        centre = {"cx": (self.cx + 0.5) * scale - 0.5, "cy": (self.cy + 0.5) * scale - 0.5}
        return self.model_copy(update={"fx": self.fx * scale, "fy": self.fy * scale, **centre})


class Calibration(Model):
    made_for: Serials
    """The bodies that were calibrated. Real capture refuses any others. Empty for the paper's own rig."""
    sharp: Lens
    """OpenCV's lens model without tangential terms, in pixels of the cropped, un-mirrored frame."""
    blur: Lens
    rotation: tuple[float, float, float]
    """A point X in the sharp camera's axes is R X + t in the blur camera's. R as a rotation vector, in radians."""
    translation_mm: tuple[float, float, float]

    def lens(self, role: Role) -> Lens:
        return self.sharp if role == "sharp" else self.blur


PAPER_CALIBRATION = Calibration(
    made_for=Serials(),
    sharp=Lens(fx=3142.21, fy=3148.71, cx=1670.44, cy=1736.89, k1=-0.144495, k2=0.080486, k3=-0.012636),
    blur=Lens(fx=3131.45, fy=3130.31, cx=1637.93, cy=1692.24, k1=-0.137183, k2=0.045511, k3=0.034364),
    rotation=(-0.02505, 0.00631, -0.00556),
    translation_mm=(-6.389, -3.853, 3.505),
)


class PipelineSettings(Model):
    mode: Mode = "precise"
    """precise, or paper for the published method."""
    downsample: Annotated[Literal[1, 2, 4, 8], BeforeValidator(_whole_number)] = 4
    """The output is this many times smaller than the crop on each axis: 1, 2, 4 or 8."""
    max_smear_px: PositiveFloat = 5.0
    """A pair is rejected if its sharp frame is smeared by more output pixels than this."""
    max_blur_px: float = Field(90.0, gt=0, le=100)
    """A pair is rejected if its blur is larger. 100 is the most that can be measured."""
    max_error_px: PositiveFloat = 0.65
    """A pair is rejected if its estimated alignment error is larger. Not applied in paper mode."""


Flaw = Literal["slide", "creep", "vignetting", "miscalibration", "flicker", "near_things", "empty_sky"]


class SimulatorSettings(Model):
    sensor_scale: float = Field(1.0, ge=0.05, le=1)
    """Shrinks the simulated sensors, and the frame and calibration with them. 1 is true size."""
    photos: str = ""
    """A folder of photographs to use as scenes. Empty draws night streets."""
    flaws: tuple[Flaw, ...] = ("slide", "creep", "vignetting", "miscalibration", "flicker")
    """Any of slide, creep, vignetting, miscalibration, flicker, near_things and empty_sky."""
    compressed_raw: bool = True
    """As the camera's RAW File Type."""
    seed: int = Field(0, ge=0)
    """Another seed gives other scenes, shakes and flaws."""


class RigConfig(Model):
    format: Annotated[Literal[1], BeforeValidator(_whole_number)] = 1
    """The version of this file's layout."""
    cameras: Serials = Serials()
    """Serial numbers by role. `realblur doctor` prints them."""
    trigger: TriggerConfig = TriggerConfig()
    """The serial device that releases both shutters."""
    exposure: ExposurePlan = ExposurePlan()
    """How each scene is shot."""
    frame: FrameLayout = FrameLayout()
    """Where the scene lies in the cameras' pictures. `realblur calibrate` writes this."""
    calibration: Calibration = PAPER_CALIBRATION
    """The lenses and their relative pose. `realblur calibrate` writes this."""
    pipeline: PipelineSettings = PipelineSettings()
    """How pairs are processed and judged."""
    simulator: SimulatorSettings = SimulatorSettings()
    """Used only with --mock."""

    def digest(self) -> str:
        """A short hash of the values that shape a dataset's images and verdicts."""
        shaping = self.model_dump_json(include={"frame", "calibration", "pipeline"})
        return hashlib.sha256(shaping.encode()).hexdigest()[:16]
