"""The rig's configuration. The defaults are the paper's rig; the docstrings become the comments of the file."""

import hashlib
import json
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, ValidationError, model_validator

from rig.camera_models import A7R_III
from rig.exposure_plan import ExposurePlan
from rig.model import Model, whole_number
from rig.pipeline_settings import FIRST_LIMITS, PipelineSettings
from rig.simulator_settings import SimulatorSettings
from rig.trigger_config import TriggerConfig

Role = Literal["sharp", "blur"]
ROLES: tuple[Role, Role] = ("sharp", "blur")
BayerOrder = Literal["none", "RGGB", "BGGR", "GRBG", "GBRG"]

MAX_FRAME_SIDE = 30_000
MAX_FRAME_PIXELS = 300_000_000
_NOMINAL_FOCAL = 1.05
"""In longer sides of the crop: a normal lens, as on the paper's rig."""
_SHAPING: dict[str, Any] = {"frame": True, "pipeline": True, "exposure": {"filter_stops", "reference"}}
_ALWAYS_HASHED: dict[str, Any] = {
    "frame": {"width", "height", "mirrored", "crop"},
    "calibration": True,
    "pipeline": {"mode", "downsample", "max_smear_px", "max_blur_px", "max_error_px"},
}

SerialNumber = Annotated[str, Field(pattern=r"^[0-9A-Za-z]{0,32}$")]
Side = Annotated[int, Field(ge=32, le=MAX_FRAME_SIDE)]


class Serials(Model):
    sharp: SerialNumber = ""
    """The body that sees the reflection and always takes the short exposure."""
    blur: SerialNumber = ""
    """The body that sees straight through and takes the long exposure."""

    @model_validator(mode="after")
    def _two_bodies(self) -> Self:
        if self.sharp and self.sharp.lstrip("0") == self.blur.lstrip("0"):
            raise ValueError("sharp and blur must be two different serial numbers")
        return self

    def of(self, role: Role) -> str:
        return self.sharp if role == "sharp" else self.blur


class Crop(Model):
    left: int = Field(ge=0)
    top: int = Field(ge=0)
    width: Side
    height: Side


def _level_or_auto(value: object) -> object:
    if value != "auto" and not str(value).isdecimal():
        raise ValueError("must be auto, or a value such as 4095")
    return value


class FrameLayout(Model):
    width: Side = A7R_III.aps_c[0]
    """The size of the cameras' pictures. A Sony body's full-frame files also fit its APS-C layout."""
    height: Side = A7R_III.aps_c[1]
    mirrored: bool = True
    """Whether the sharp camera's picture is flipped left to right against the blur camera's."""
    crop: Crop = Crop(left=953, top=0, width=2721, height=3094)
    """The part that both cameras see clear of the box, in pixels of the un-mirrored frame."""
    linear: bool = False
    """Whether PNG, TIFF and JPEG frames are proportional to light. If so they make RealBlur-R, as raw files do."""
    bayer: BayerOrder = "none"
    """For PNG or TIFF frames that are undeveloped mosaics, their first 2 x 2 pixels: RGGB, BGGR, GRBG or GBRG."""
    black_level: int = Field(0, ge=0, le=65_535)
    """The value of black in linear frames and mosaics. Raw files state their own."""
    white_level: Annotated[Literal["auto"] | int, BeforeValidator(_level_or_auto)] = "auto"
    """Where PNG and TIFF frames clip, such as 4095 for 12 bits in a 16-bit file. auto is the file's full range."""
    raw_offset: tuple[float, float] = (0, 0)
    """How far right and down a raw file shows things from where its JPEG does. Ingest says if it needs one."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.crop.left + self.crop.width > self.width or self.crop.top + self.crop.height > self.height:
            raise ValueError(f"the crop must lie inside the {self.width} x {self.height} frame")
        if self.white_level != "auto" and not self.black_level < self.white_level <= 65_535:
            raise ValueError("white_level must lie above black_level, and at 65535 or below")
        return self

    @property
    def is_linear(self) -> bool:
        return self.linear or self.bayer != "none"


class Lens(Model):
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    k1: float
    k2: float
    k3: float

    def scaled(self, scale: float) -> Lens:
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

    @classmethod
    def nominal(cls, crop: Crop) -> Calibration:
        """For a rig that has none: two perfect lenses in one place. The alignment makes up for the rest."""
        focal = round(_NOMINAL_FOCAL * max(crop.width, crop.height))
        lens = Lens(fx=focal, fy=focal, cx=(crop.width - 1) / 2, cy=(crop.height - 1) / 2, k1=0, k2=0, k3=0)
        return cls(made_for=Serials(), sharp=lens, blur=lens, rotation=(0, 0, 0), translation_mm=(0, 0, 0))

    def lens(self, role: Role) -> Lens:
        return self.sharp if role == "sharp" else self.blur


PAPER_CALIBRATION = Calibration(
    made_for=Serials(),
    sharp=Lens(fx=3142.21, fy=3148.71, cx=1670.44, cy=1736.89, k1=-0.144495, k2=0.080486, k3=-0.012636),
    blur=Lens(fx=3131.45, fy=3130.31, cx=1637.93, cy=1692.24, k1=-0.137183, k2=0.045511, k3=0.034364),
    rotation=(-0.02505, 0.00631, -0.00556),
    translation_mm=(-6.389, -3.853, 3.505),
)


class RigConfig(Model):
    format: Annotated[Literal[1], BeforeValidator(whole_number)] = 1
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
    """The lenses and their relative pose. `realblur calibrate` writes this. `none` for a rig that has none yet."""
    pipeline: PipelineSettings = PipelineSettings()
    """How pairs are processed and judged."""
    simulator: SimulatorSettings = SimulatorSettings()
    """Used only with --mock."""

    @model_validator(mode="before")
    @classmethod
    def _without_calibration(cls, values: Any) -> Any:
        """`calibration: none` stands for the nominal one. The crop is then the whole frame, unless one is given."""
        if not isinstance(values, dict) or str(values.get("calibration", "")).lower() not in ("none", "null", "~"):
            return values
        frame = values.get("frame", {})
        if isinstance(frame, dict) and "crop" not in frame and {"width", "height"} <= frame.keys():
            frame = {**frame, "crop": {"left": 0, "top": 0, "width": frame["width"], "height": frame["height"]}}
        calibration = PAPER_CALIBRATION
        with suppress(ValidationError):  # The frame's faults are reported under its own key.
            calibration = Calibration.nominal(FrameLayout.model_validate(frame).crop)
        return {**values, "frame": frame, "calibration": calibration}

    @property
    def is_calibrated(self) -> bool:
        return self.calibration != Calibration.nominal(self.frame.crop)

    def with_pipeline(self, **settings: object) -> Self:
        """With those pipeline settings changed that are not None."""
        given = {key: value for key, value in settings.items() if value is not None}
        return self.model_copy(update={"pipeline": self.pipeline.model_copy(update=given)})

    def digest(self) -> str:
        """A short hash of the values that shape a dataset's images and verdicts.

        Datasets store it, so a key that is added later counts only where it differs from its default.
        """
        limits = self.pipeline.limits
        always = self.with_pipeline(**FIRST_LIMITS | limits).model_dump_json(include=_ALWAYS_HASHED)
        changed = self.model_dump(mode="json", include=_SHAPING, exclude=_ALWAYS_HASHED, exclude_defaults=True)
        changed["fixed"] = [key for key, value in FIRST_LIMITS.items() if limits.get(key) == value]
        added = "".join(json.dumps(item, sort_keys=True) for item in sorted(changed.items()) if item[1])
        return hashlib.sha256((always + added).encode()).hexdigest()[:16]
