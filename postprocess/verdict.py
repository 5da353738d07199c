"""Holding a pair's measures against the limits."""

from typing import Literal

import numpy as np

from postprocess.assessment import Measures
from postprocess.checks import MIRRORED, Check, Rule
from postprocess.imaging.light import Light
from postprocess.job import Job

Cause = Literal["mirrored", "swapped"]
"""Why two frames of one scene did not match."""

_HIGHLIGHTS = 0.995
"""A frame is black if even this quantile of its light is."""


def check(job: Job, name: str, value: float, rule: Rule | None = None, /, **details: str) -> Check:
    """By the name's own rule, unless another is given. `details` fill in the rule's meaning."""
    rule, limit = rule or job.rules[name], job.limit(name)
    reason = rule.meaning.format(value=value, limit=limit, **details)
    if rule.setting in job.limits:
        reason += f" (pipeline.{rule.setting} is {limit:g})"
    if job.from_rig and rule.remedy:
        reason += f": {rule.remedy}"
    return rule.check(name, value, limit, f"{reason}.")


def exposure_checks(job: Job, role: str, light: Light) -> list[Check]:
    values = light.values[::3, ::3]
    highlights = np.quantile(values[np.isfinite(values)], _HIGHLIGHTS) if np.isfinite(values).any() else 0
    return [check(job, f"{role}_light", highlights), check(job, f"{role}_clipped", light.clipped.mean())]


def judge(job: Job, found: Measures, cause: Cause | None, by_error: bool) -> list[Check]:
    """A pair that is swapped, smeared or could not be aligned is spared the checks whose measures then mean nothing."""
    mismatch = check(job, "mismatch", found.mismatch, MIRRORED if cause == "mirrored" else None)
    # Two unrelated pictures differ in detail too.
    swapped = (
        [check(job, "swapped", found.swapped)] if not job.from_rig and (mismatch.passed or cause == "swapped") else []
    )
    if swapped and not swapped[0].passed:
        return swapped
    smear = check(job, "smear_px", found.smear)
    if not mismatch.passed and found.has_detail:
        return [mismatch] if smear.passed or cause else [smear, mismatch]  # A smear can be why no shake fits.
    # What moves hides the background's texture from the fit, but the picture has it all the same.
    texture = [] if job.moving and found.has_detail else [check(job, "texture", found.textured)]
    checks = [*swapped, mismatch, *texture, smear]
    if not all(each.passed for each in checks):
        return checks
    rest = {
        "exposure_stops": found.exposure_stops,
        "defocus_px": abs(found.defocus),
        "moved_share": None if job.moving else found.moved,
        "blur_px": found.blur,
        "off_path_px": found.off_path,
        "calibration_misfit_px": found.calibration_misfit,
        "error_px": found.error if by_error and not job.moving else None,
    }
    details = {"softer": "blur" if found.defocus > 0 else "sharp", "place": _place(found.moved_at)}
    return checks + [check(job, name, value, None, **details) for name, value in rest.items() if value is not None]


def _place(at: tuple[float, float]) -> str:
    """In words, from shares of the frame's width and height."""
    across, down = (min(int(3 * share), 2) for share in at)
    words = f"{('top', '', 'bottom')[down]} {('left', '', 'right')[across]}".strip()
    return f"at the {words}" if words else "in the middle"
