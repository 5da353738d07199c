"""Every check on a pair, in one table: its name, limit, meaning and remedy."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    limit: float
    passed: bool
    reason: str
    """What went wrong and what to do about it. Empty if the check passed."""


@dataclass(frozen=True)
class Rule:
    setting: str
    """The key of the configuration's `pipeline` section that sets the limit. `min_` makes it a lower limit."""
    default: float
    """Limits in pixels are for the paper's output size, and grow with a larger one."""
    meaning: str
    remedy: str = ""
    """For the rig's operator. It is left out for a pair from elsewhere, which nobody can shoot again."""

    def check(self, name: str, value: float, limit: float, reason: str) -> Check:
        return (at_least if self.setting.startswith("min_") else at_most)(name, value, limit, reason)


# fmt: off
RULES = {
    "sharp_light": Rule("min_light", 0.004, "The sharp frame is black", "check the lens cap and the ISO"),
    "blur_light": Rule("min_light", 0.004, "The blur frame is black", "check the lens cap and the ISO"),
    "sharp_clipped": Rule("max_clipped", 0.5, "The sharp frame is blown out", "lower the ISO"),
    "blur_clipped": Rule("max_clipped", 0.5, "The blur frame is blown out", "lower the ISO"),
    "swapped": Rule(
        "max_swapped", 2,
        "The halves are swapped, or the sharp one is out of focus: the blurred one has the finer detail",
    ),
    "mismatch": Rule(
        "max_mismatch", 0.4, "The frames do not match: they show different scenes, or the shake is too large to measure"
    ),
    "texture": Rule(
        "min_texture", 0.05, "The frames share too little texture to align", "aim at something with detail"
    ),
    "smear_px": Rule("max_smear_px", 5, "The sharp frame is smeared by {value:.1f} px", "start the movement gently"),
    "exposure_stops": Rule(
        "max_exposure_stops", 0.6, "The exposures differ by {value:.1f} stops",
        "check both aperture rings, ISOs and white balances",
    ),
    "settings_stops": Rule(
        "max_settings_stops", 0.7, "The exposures do not match, {settings}",
        "set the ISOs to make up for the shutter speeds and for exposure.filter_stops",
    ),
    "defocus_px": Rule(
        "max_defocus_px", 1.35, "The lenses are focused differently, and the {softer} camera is softer",
        "check its focus ring",
    ),
    "moved_share": Rule(
        "max_moved_share", 0.015, "Something moved in the scene, {place}", "wait until it is still"
    ),
    "blur_px": Rule(
        "max_blur_px", 160, "The blur of {value:.0f} px is over the limit of {limit:.0f}", "move the rig less"
    ),
    "off_path_px": Rule(
        "max_off_path_px", 3.5, "The frames are of different shots, or a camera has slipped",
        "if it recurs, redo the reference pair",
    ),
    "calibration_misfit_px": Rule(
        "max_calibration_misfit_px", 2, "The calibration does not fit this rig",
        "calibrate it, or name the right configuration",
    ),
    "error_px": Rule(
        "max_error_px", 0.65, "About {value:.1f} px of misalignment may remain",
        "move less, or keep further from near things",
    ),
}
FOR_REFERENCES = {
    "mismatch": Rule(
        "max_mismatch", 0.4, "The reference pair will not align",
        "check both cameras' view, the mirroring and the calibration",
    ),
    "smear_px": Rule(
        "max_smear_px", 5, "The reference pair is shaken by {value:.1f} px", "hold still and shoot it again"
    ),
    "defocus_px": replace(RULES["defocus_px"], default=0.9),
    "moved_share": Rule(
        "max_moved_share", 0.08, "The reference frames differ, {place}", "check that nothing covers one lens"
    ),
}
"""With no shake to hide it, a smaller difference in focus can be told. And both frames are of one instant, so what
differs in them is seldom movement: flicker and flare are at their strongest there."""
FROM_ELSEWHERE = {name: replace(RULES[name], default=0.0003) for name in ("sharp_light", "blur_light")}
"""A picture from elsewhere may be linear, as RealBlur-R is, and then looks ten times darker than it is."""
FOR_MOVING_SCENES = {"mismatch": replace(RULES["mismatch"], default=0.45)}
"""Blur that grows with nearness is no fault there, and one shake cannot explain it."""
MIRRORED = Rule("max_mismatch", 0.4, "One frame is the mirror image of the other", "change frame.mirrored")
"""Takes the place of `mismatch`'s words where that is the cause."""
# fmt: on


def at_most(name: str, value: float, limit: float, reason: str) -> Check:
    return _check(name, value, limit, value <= limit, reason)


def at_least(name: str, value: float, limit: float, reason: str) -> Check:
    return _check(name, value, limit, value >= limit, reason)


def _check(name: str, value: float, limit: float, passed: bool, reason: str) -> Check:
    return Check(name, round(float(value), 4), float(limit), bool(passed), "" if passed else reason)
