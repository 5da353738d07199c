"""How each scene is shot: the `exposure` section of the configuration.

Both halves of a pair are equally bright. The sharp camera always has the short exposure; the blur camera's ISO makes
up for its shutter and its filter. In a reference pair both shutters are short, so that both pictures are sharp and
show the same instant. The filter stays on for it, since touching the rig would move it.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from rig.camera_models import ISO_LADDER, NATIVE_ISOS, SHUTTER_LADDER
from rig.exposure import Exposure, Seconds
from rig.model import Model

if TYPE_CHECKING:
    from rig.config import Role
    from rig.shot import Kind

WhiteBalance = Literal["Daylight", "Shade", "Cloudy", "Tungsten", "Flash"]
MATCHED_STOPS = 0.2
"""Two exposures this close count as equally bright: half a camera's step, plus the rounding of its numbers."""
_NIGHT_ISO = 6400  # Most of the paper's scenes have it.
_DAYLIGHT_ISO = 100


def _iso_or_auto(value: object) -> object:
    if value != "auto" and not str(value).isdecimal():
        raise ValueError("must be auto, or an ISO such as 6400")
    return value


def _by_distance[Step: (int, Fraction)](steps: Iterable[Step], value: float) -> list[Step]:
    return sorted(steps, key=lambda step: abs(math.log(step / value)))


class ExposurePlan(Model):
    sharp_shutter: Seconds = Fraction(1, 80)
    """Seconds. Both cameras use it for the reference pair."""
    blur_shutter: Seconds = Fraction(1, 2)
    """Seconds. The blur camera's ISO is divided by the ratio of the two speeds."""
    filter_stops: float = Field(0, ge=0, le=16)
    """The neutral-density filter on the blur camera, such as 3 for an ND8. That camera's ISO rises by as much."""
    iso: Annotated[Literal["auto"] | PositiveInt, BeforeValidator(_iso_or_auto)] = "auto"
    """The sharp camera's ISO, or auto to find it for each scene from test shots."""
    white_balance: WhiteBalance = "Daylight"
    """Daylight, Shade, Cloudy, Tungsten or Flash. Never automatic: it must not change within a scene."""
    reference: bool = True
    """Whether each scene begins with a reference pair. If not, the calibration alone starts the alignment."""
    pairs_per_scene: int = Field(20, ge=1, le=10_000)
    """Blur pairs in each scene."""

    @model_validator(mode="after")
    def _can_be_shot(self) -> Self:
        if self.ratio <= 1:
            raise ValueError("blur_shutter must be longer than sharp_shutter")
        return self

    @property
    def ratio(self) -> Fraction:
        return self.blur_shutter / self.sharp_shutter

    @property
    def usual_iso(self) -> int:
        """Where to start when nothing is known of the scene. A filter means daylight."""
        return self.nearest_usable_iso(_DAYLIGHT_ISO if self.filter_stops else _NIGHT_ISO)

    def transmission(self, role: Role) -> float:
        """The share of the light that the role's filter passes."""
        return 2**-self.filter_stops if role == "blur" else 1.0

    def exposures(self, kind: Kind, iso: int | None = None) -> dict[Role, Exposure]:
        """Both cameras' settings for a shot. `iso` is the sharp camera's: by default the plan's, or the usual one."""
        sharp = self.sharp_exposure(iso or (self.usual_iso if self.iso == "auto" else self.iso))
        shutter = self.blur_shutter if kind == "blur" else self.sharp_shutter
        ideal = sharp.brightness / float(shutter) / self.transmission("blur")
        step = _by_distance((sharp.iso, *ISO_LADDER), ideal)[0]
        partner = step if abs(math.log2(step / ideal)) <= MATCHED_STOPS else max(round(ideal), 1)
        return {"sharp": sharp, "blur": Exposure(shutter=shutter, iso=partner)}

    def test_exposures(self, iso: int) -> dict[Role, Exposure]:
        """For the meter, the mounts and calibration: a reference pair, as nearly as tethered bodies can take it."""
        sharp, blur = self.exposures("reference", iso).values()
        return {"sharp": sharp, "blur": self.sharp_exposure(_by_distance(NATIVE_ISOS, blur.iso)[0])}

    def sharp_exposure(self, iso: int) -> Exposure:
        return Exposure(shutter=self.sharp_shutter, iso=iso)

    def mismatch_stops(self, sharp: Exposure, blur: Exposure) -> float:
        """How much brighter the blur camera's picture is, behind its filter. Negative if it is darker."""
        return math.log2(blur.brightness / sharp.brightness) - self.filter_stops

    def kind_of(self, sharp: Exposure, blur: Exposure) -> Kind | None:
        """The kind of shot that two exposures make. None for a test shot, or if the sharp one is the longer."""
        if sharp.shutter != blur.shutter:
            return "blur" if sharp.shutter < blur.shutter else None
        # Equal settings behind a filter are a reference pair gone wrong, which should be judged and not overlooked.
        matched = sharp == blur or abs(self.mismatch_stops(sharp, blur)) <= MATCHED_STOPS
        return "reference" if self.reference and matched else None

    @property
    def usable_isos(self) -> list[int]:
        """The sharp camera's ISOs at which tethered bodies can take every shot of a scene."""
        kinds: tuple[Kind, ...] = ("reference", "blur") if self.reference else ("blur",)
        return [iso for iso in NATIVE_ISOS if all(self.exposures(k, iso)["blur"].iso in NATIVE_ISOS for k in kinds)]

    def nearest_usable_iso(self, iso: float) -> int:
        return _by_distance(self.usable_isos or ISO_LADDER, iso)[0]

    def tethering_fault(self, iso: Literal["auto"] | int) -> str:
        """Why tethered bodies cannot shoot this plan at `iso`, and what would work. Empty if they can."""
        for key, seconds in (("sharp_shutter", self.sharp_shutter), ("blur_shutter", self.blur_shutter)):
            if seconds not in SHUTTER_LADDER:
                nearest = " and ".join(map(str, _by_distance(SHUTTER_LADDER, float(seconds))[:2]))
                return f"exposure.{key}: the cameras have no speed of {seconds} s; the nearest are {nearest}"
        if not (usable := self.usable_isos):
            filtered = f" behind a filter of {self.filter_stops:g} stops" if self.filter_stops else ""
            remedy = "bring the two speeds closer, or change the filter"
            if self.model_copy(update={"reference": False}).usable_isos:
                remedy = "the filter is too dark for a reference pair, so set exposure.reference to false"
            return f"no ISO of the cameras makes up for {float(self.ratio):g} times the exposure{filtered}; {remedy}"
        if iso != "auto" and iso not in usable:
            nearest = " and ".join(map(str, sorted(_by_distance(usable, max(iso, 1))[:2])))
            return (
                f"ISO {iso} and the blur camera's ISO that matches it are not both native ISOs of the cameras; "
                f"the nearest that work are {nearest}"
            )
        return ""
