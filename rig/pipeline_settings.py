"""How pairs are processed and judged: the `pipeline` section of the configuration."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveFloat, model_validator

from rig.model import Model, whole_number

Mode = Literal["precise", "paper"]
Limit = PositiveFloat | Literal["auto"]

FIRST_LIMITS = {"max_smear_px": 5.0, "max_blur_px": 90.0, "max_error_px": 0.65}
"""What files from before `auto` hold for limits that nobody chose. They have these keys, and no other limit:"""
_FIRST_KEYS = {"mode", "downsample", *FIRST_LIMITS}


class PipelineSettings(Model):
    mode: Mode = "precise"
    """precise, or paper for the published method."""
    downsample: Annotated[Literal[1, 2, 4, 8], BeforeValidator(whole_number)] = 4
    """The output is this many times smaller than the crop on each axis: 1, 2, 4 or 8."""
    max_smear_px: Limit = "auto"
    """The limits of the verdict. Those in output pixels are, when auto, as given here for a downsample of 4, and
    grow with the output. This one is for the sharp frame's smear: 5."""
    max_blur_px: Limit = "auto"
    """The blur's extent: 160, which is a fifth of the frame and about the most that can be measured."""
    max_error_px: Limit = "auto"
    """The estimated alignment error: 0.65. Not applied in paper mode, nor to moving scenes."""
    max_defocus_px: Limit = "auto"
    """The difference in focus, as a Gaussian's sigma: 1.35, and 0.9 for a reference pair."""
    max_off_path_px: Limit = "auto"
    """How far the sharp frame's pose is from the shake's path: 3.5."""
    max_calibration_misfit_px: Limit = "auto"
    """What the calibration leaves unexplained of a reference pair: 2."""
    max_moved_share: Limit = "auto"
    """The share of the frame in which something moved: 0.015."""
    max_mismatch: Limit = "auto"
    """The share of the blurred image's detail that re-blurring does not explain: 0.4, and 0.45 in moving scenes."""
    max_swapped: Limit = "auto"
    """For align, how many times more fine detail the blurred picture may have than the sharp one: 2."""
    min_texture: Limit = "auto"
    """The share of the frame that has detail to align by: 0.05."""
    max_exposure_stops: Limit = "auto"
    """The difference in brightness, against the reference pair's: 0.6."""
    max_settings_stops: Limit = "auto"
    """The difference in exposure that the files' settings imply: 0.7."""
    min_light: Limit = "auto"
    """The light of a frame's brightest parts, where 1 is white: 0.004."""
    max_clipped: Limit = "auto"
    """The share of a frame that is clipped: 0.5."""
    scenes: Literal["static", "moving"] = "static"
    """static rejects a pair in which something moved. moving keeps it, and marks the movement in its mask."""

    @model_validator(mode="before")
    @classmethod
    def _first_defaults_are_auto(cls, values: Any) -> Any:
        if not isinstance(values, dict) or "max_mismatch" in values or not _FIRST_KEYS.issubset(values):
            return values
        return values | {key: "auto" for key, default in FIRST_LIMITS.items() if str(values[key]) == str(default)}

    @property
    def limits(self) -> dict[str, float]:
        """Those that are set."""
        return {key: value for key, value in self if key.startswith(("max_", "min_")) and value != "auto"}
