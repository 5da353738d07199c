"""The bodies' settings, and the plain data that crosses to and from a camera's process."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from capture.errors import Fault


@dataclass(frozen=True)
class CameraPort:
    model: str
    path: str


@dataclass(frozen=True)
class Download:
    path: Path
    name: str
    """The camera's own name for it, as on its card."""
    size: int
    sha256: str
    arrived: float
    """On the monotonic clock."""


@dataclass(frozen=True)
class Reading:
    values: dict[str, str]
    """By libgphoto2's widget name."""
    changed: dict[str, str]
    """What the widgets that had to be changed read before."""


@dataclass(frozen=True)
class Setting:
    label: str
    remedy: str
    words: Mapping[str, str] | None = None
    """For the raw widgets, which read as numbers."""

    def spell(self, value: str) -> str:
        return (self.words or {}).get(value, value)


MODE_DIAL = "expprogram"
_BY_HAND = "Close the camera's menu, check that Exposure step is 0.3EV, or set it by hand"
SETTINGS = {
    MODE_DIAL: Setting("mode dial", "Turn the mode dial to M"),
    "capturemode": Setting("drive mode", "Set Drive Mode to Single Shooting"),
    "focusmode": Setting("focus mode", "Set the lens and Focus Mode to manual focus"),
    "imagequality": Setting("quality", "Set File Format to RAW & JPEG, and JPEG Quality to Extra fine"),
    "imagesize": Setting("image size", "Set JPEG Image Size to L"),
    "aspectratio": Setting("aspect ratio", "Set Aspect Ratio to 3:2"),
    "d201": Setting("DRO", "Set DRO/Auto HDR to Off", {"1": "off", "31": "auto"}),
    "d222": Setting(
        "save destination",
        "In PC Remote Settings, set Still Img. Save Dest. to PC+Camera, and insert a card",
        {"1": "PC only", "17": "PC and card"},
    ),
    "whitebalance": Setting("white balance", "Set White Balance by hand"),
    "iso": Setting("ISO", _BY_HAND),
    "shutterspeed": Setting("shutter speed", _BY_HAND),
}
WIDGETS = (*SETTINGS, "sensorcrop", "batterylevel")

# DRO is off because it bends each picture's tones by its content, and so differently in the two cameras.
FIXED = {
    MODE_DIAL: "M",
    "capturemode": "Single Shot",
    "focusmode": "Manual",
    "imagequality": "RAW+JPEG (X.Fine)",
    "imagesize": "Large",
    "aspectratio": "3:2",
    "d201": "1",
    "d222": "17",
}

MANUAL_CHECKLIST = (
    "SteadyShot: Off",
    "Silent Shooting and e-Front Curtain Shutter: the same on both bodies",
    "Long Exposure NR and High ISO NR: Off",
    "RAW File Type: the same on both bodies",
    "RAW+J PC Save Img: RAW & JPEG",
    "Creative Style: Standard, and Picture Profile: Off",
    "Release w/o Lens: Enable",
    "Exposure step: 0.3EV",
    "APS-C/Super 35mm: Manual, On",
    "Pwr Save Start Time: the longest",
    "Both clocks set, and a card with room in each body",
    "Focus and aperture rings: equal on both lenses, and taped",
)


def differing(values: Mapping[str, str], wanted: Mapping[str, str]) -> list[str]:
    """Outside M the body keeps the exposure to itself, so there the dial is all that counts."""
    names = [name for name in wanted if values[name] != wanted[name]]
    return [name for name in names if MODE_DIAL not in names or name not in ("iso", "shutterspeed")]


def setting_faults(part: str, values: Mapping[str, str], wanted: Mapping[str, str]) -> list[Fault]:
    faults = []
    for name in differing(values, wanted):
        setting = SETTINGS[name]
        problem = f"{setting.label} is {setting.spell(values[name])}, not {setting.spell(wanted[name])}"
        faults.append(Fault(part, problem, setting.remedy))
    return faults
