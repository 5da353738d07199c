"""The checks of `realblur doctor`, which every capture also runs first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from capture.bench import Cue
from capture.cameras import part_name, same_body
from capture.errors import Fault, RigError
from capture.frames import ClockWatch, Exposures
from capture.hardware import Rig
from capture.metering import USUAL_ISO, nearest_usable_iso
from capture.settings import FIXED, SETTINGS, Reading
from rig.config import ROLES, RigConfig, Role
from rig.exposure import Exposure

LOW_BATTERY = 20
APS_C_WIDTH = 5168
_CALIBRATE = "Run `realblur calibrate`"
# One missed release is no fault of the rig's, so there are two tries. Each has a speed that no other shot has:
# a frame left over cannot pass for the test, and on a copied card the test is not taken for a reference pair.
_TEST_SHUTTERS = (Fraction(1, 250), Fraction(1, 320), Fraction(1, 400))


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "mended", "warning", "fault"]
    part: str
    text: str
    remedy: str = ""


def calibration_misfit(config: RigConfig) -> str:
    """A calibration holds for the bodies that it was made with, in the same roles. Empty if those are ours."""
    made_for, ours = config.calibration.made_for, config.cameras
    if all(same_body(made_for.of(r), ours.of(r)) or same_body(ours.of(r), made_for.of(r)) for r in ROLES):
        return ""
    whose = f"sharp {made_for.sharp} and blur {made_for.blur}" if made_for.sharp else "the paper's own rig"
    return f"was made for {whose}, not for these cameras"


def check_rig(rig: Rig, stems: Mapping[Role, Path], needs_calibration: bool = False) -> list[Finding]:
    """Everything that can be checked from here. The test release is saved at `stems`."""
    iso = nearest_usable_iso(rig.config, USUAL_ISO)
    shutters = [shutter for shutter in _TEST_SHUTTERS if shutter != rig.config.exposure.sharp_shutter][:2]
    with rig.lock:
        mended: list[Finding] = []
        for shutter in shutters:
            rig.clocks = ClockWatch()  # The test release measures the offset afresh.
            faults = _test_release(rig, dict.fromkeys(ROLES, Exposure(shutter=shutter, iso=iso)), stems, mended)
            if not faults:
                break
        findings = [*(finding for role in ROLES for finding in _camera_findings(rig, role)), *mended, *_disk(rig)]
    if not faults:
        findings.append(Finding("ok", "trigger", f"both cameras answered a release through {rig.trigger.path}"))
    findings += [Finding("fault", fault.part, fault.problem, fault.remedy) for fault in faults]
    if not rig.simulated and (misfit := calibration_misfit(rig.config)):
        text = f"{misfit}, so capture refuses it"
        findings.append(Finding("fault" if needs_calibration else "warning", "calibration", text, _CALIBRATE))
    return findings


def _test_release(rig: Rig, exposures: Exposures, stems: Mapping[Role, Path], mended: list[Finding]) -> list[Fault]:
    faults: list[Fault] = []
    try:
        rig.prepare(exposures)
    except RigError as error:
        faults += error.faults
    mended += [finding for role, reading in rig.readings.items() for finding in _mended(role, reading)]
    if not faults:
        try:
            with rig.release(exposures, Cue()) as pair:
                pair.moved(stems)
        except RigError as error:
            faults += error.faults
    return faults


def _mended(role: Role, reading: Reading) -> Iterator[Finding]:
    for name, was in reading.changed.items():
        if name in FIXED and reading.values[name] == FIXED[name]:
            setting = SETTINGS[name]
            text = f"{setting.label} was {setting.spell(was)}, and is now {setting.spell(FIXED[name])}"
            yield Finding("mended", part_name(role), text)


def _camera_findings(rig: Rig, role: Role) -> Iterator[Finding]:
    status, part = rig.camera_status(role), part_name(role)
    if not status.connected:
        return
    battery = "unknown" if status.battery is None else f"{status.battery} %"
    yield Finding("ok", part, f"serial number {status.serial}, battery {battery}")
    if status.battery is not None and status.battery < LOW_BATTERY:
        yield Finding("warning", part, f"battery is at {battery}", "Change it before the next scene")
    crop, full_frame = rig.readings[role].values["sensorcrop"], rig.config.frame.width > APS_C_WIDTH
    if crop == "On" and full_frame:
        yield Finding("fault", part, "APS-C crop is on, but the calibration is for full frame", "Turn APS-C off")
    if crop == "Off" and not full_frame:
        text = "APS-C crop is off, so files are over twice the size that the calibration uses"
        yield Finding("warning", part, text, "Set APS-C/Super 35mm to Manual, On")


def _disk(rig: Rig) -> Iterator[Finding]:
    shots = rig.shots_left()
    if shots > rig.config.exposure.pairs_per_scene:
        yield Finding("ok", "disk", f"room for {shots:,} shots")
    elif shots:
        yield Finding("warning", "disk", f"room for {shots} shots, which is less than a scene", "Free some space")
