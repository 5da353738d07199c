"""The checks that a pair must pass, and what to tell the operator when it does not."""

from dataclasses import dataclass

import numpy as np

from postprocess.checks import Check, at_least, at_most
from postprocess.light import Light


@dataclass(frozen=True)
class Limits:
    """In output pixels."""

    smear: float = 5.0
    blur: float = 90.0
    error: float = 0.6


@dataclass(frozen=True)
class Measures:
    """Lengths are in output pixels. None is what this kind of pair cannot show."""

    mismatch: float
    textured: float
    moved: float
    exposure_stops: float
    smear: float
    defocus: float
    blur: float
    error: float
    off_path: float | None
    """How far the sharp frame's pose is from the shake's path, beyond what the path's coarseness explains."""
    calibration_misfit: float | None


def exposure_checks(role: str, light: Light) -> list[Check]:
    values = light.values[::3, ::3]
    highlights = np.quantile(values[np.isfinite(values)], 0.995) if np.isfinite(values).any() else 0
    return [
        at_least(f"{role}_light", highlights, 0.004, f"The {role} frame is black: check the lens cap and the ISO."),
        at_most(f"{role}_clipped", light.clipped.mean(), 0.5, f"The {role} frame is blown out: lower the ISO."),
    ]


def judge(measures: Measures, limits: Limits, is_reference: bool, by_error: bool) -> list[Check]:
    """Where one failure explains later ones, only its own reason is given."""
    m = measures
    match = at_most(
        "mismatch", m.mismatch, 0.5,
        "The reference pair will not align: check that both cameras see the scene, and the mirroring and calibration."
        if is_reference else
        "The frames do not match: they show different scenes or shots, the scene has too little texture, or the shake was too large to measure.",
    )  # fmt: skip
    texture = at_least(
        "texture", m.textured, 0.05, "There is too little texture to align: aim at something with detail."
    )
    if not match.passed or not texture.passed:
        return [match, texture]
    checks = [
        match,
        texture,
        at_most("exposure_stops", m.exposure_stops, 0.6,
                f"The exposures differ by {m.exposure_stops:.1f} stops: check both aperture rings, ISOs and white balances."),
        at_most("smear_px", m.smear, limits.smear,
                f"The reference pair is shaken by {m.smear:.1f} px: hold still and shoot it again." if is_reference else
                f"The sharp frame is smeared by {m.smear:.1f} px: start the movement gently."),
        at_most("defocus_px", abs(m.defocus), 1.1,
                f"The lenses are focused differently: the {'blur' if m.defocus > 0 else 'sharp'} camera is softer. Check its focus ring."),
        at_most("moved_share", m.moved, 0.004, "Something moved in the scene: wait until it is still."),
        at_most("blur_px", m.blur, limits.blur, f"The blur of {m.blur:.0f} px is too large to measure: move the rig less."),
    ]  # fmt: skip
    if m.off_path is not None:
        reason = "The frames are of different shots, or a camera has slipped: if it recurs, shoot a new reference pair."
        checks.append(at_most("off_path_px", m.off_path, 4.0, reason))
    if m.calibration_misfit is not None:
        reason = "The calibration does not fit this rig: run `realblur calibrate`, or name the right configuration."
        checks.append(at_most("calibration_misfit_px", m.calibration_misfit, 1.5, reason))
    if by_error:
        reason = f"About {m.error:.1f} px of misalignment may remain: move less, or keep further from near things."
        checks.append(at_most("error_px", m.error, limits.error, reason))
    return checks
