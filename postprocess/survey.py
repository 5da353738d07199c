"""A pair at its best alignment: its shake, its light, and what neither explains. Both modes judge it by this.

All of it is found at about the paper's output size, so that the verdict does not follow `downsample`.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from postprocess.assessment import Measures, assess, at_full_size
from postprocess.checks import Check
from postprocess.imaging.warp import Warp
from postprocess.job import Job
from postprocess.masking import unexplained_places
from postprocess.measures.residuals import is_strained
from postprocess.photometry import LightMatch, compare_light
from postprocess.rectification import Drawn, draw_sharp, rectify
from postprocess.registration import mean_position_warp, refined, rough_guess, sight_of
from postprocess.shake import Shake
from postprocess.shake.fit import fit_shake
from postprocess.shake.near_things import is_bent, with_relief
from postprocess.stopwatch import Stopwatch
from postprocess.verdict import Cause, exposure_checks, judge

_POOR_MATCH = 0.2
"""Past this mismatch, the pictures may have been too far apart for the fit to find its own way."""
_UNRELATED = 0.7
"""A guess that leaves this much is no match. It may have shrunk the sharp picture until it seems to lack detail."""
_CLEARLY_BETTER = 0.5
"""A mirrored or swapped reading is believed if it leaves under this share of the mismatch."""
_BEYOND_STREAKS = 3
"""In the paper's pixels."""


@dataclass(frozen=True)
class Survey:
    job: Job
    """Reduced to the size at which it was surveyed, as are `sharp` and `blur`."""
    sharp: Drawn
    blur: Drawn
    warp: Warp
    """For the output's own size."""
    exposure_checks: list[Check]
    shake: Shake | None = None
    """None if a frame is black or blown out, as are the next two."""
    light: LightMatch | None = None
    measures: Measures | None = None
    """In the output's own pixels."""
    marked: np.ndarray = field(default_factory=lambda: np.ones((1, 1), bool))
    """Cells of the frame that shake alone does not explain."""
    cause: Cause | None = None

    @property
    def mismatch(self) -> float:
        """A black frame has nothing more to look for."""
        return self.light.mismatch if self.light else 0

    def verdict(self, job: Job, paper_warp: Warp | None) -> tuple[Measures | None, list[Check]]:
        """The paper's warp adds to the estimated error, but no pair is rejected for that."""
        if (measures := self.measures) is None:
            return None, self.exposure_checks
        if paper_warp:
            measures = replace(
                measures, error=math.hypot(measures.error, paper_warp.distance(self.warp, job.canvas.shape))
            )
        return measures, self.exposure_checks + judge(job, measures, self.cause, by_error=paper_warp is None)

    def marked_for(self, job: Job, warp: Warp) -> np.ndarray:
        """The paper's steps can lose a long shake. One that puts the truth beyond the streaks explains nothing."""
        reach = self.measures.blur + _BEYOND_STREAKS * job.enlargement if self.measures else 0
        return self.marked | (warp is not self.warp and warp.distance(self.warp, job.canvas.shape) > reach)

    def to_json(self) -> dict[str, Any]:
        if self.shake is None or self.light is None:
            return {}
        brightness = {name: light.overall.tolist() for name, light in self.light.smooth.items()}
        return {"poses": self.shake.poses.round(6).tolist(), "brightness": brightness}


def survey(job: Job, step: Stopwatch) -> Survey:
    """If the frames do not match where they are expected, looks further for a match, or for the reason."""
    found = _survey(job, step)
    uncalibrated = job.calibrated is None and job.reference is None
    if uncalibrated and found.mismatch > _POOR_MATCH:
        guess = rough_guess(found.job).resized(found.job.canvas.shape, job.canvas.shape)
        guessed = _survey(replace(job, guess=guess), step)
        found = guessed if guessed.mismatch < min(found.mismatch, _UNRELATED) else found
    if found.mismatch <= job.limit("mismatch") or job.reference:
        return found
    guess = rough_guess(found.job, mirrored=True).resized(found.job.canvas.shape, job.canvas.shape)
    mirrored = _survey(replace(job, calibrated=None, guess=guess), step)
    if mirrored.mismatch < _CLEARLY_BETTER * found.mismatch:
        return mirrored if uncalibrated and job.from_rig else replace(found, cause="mirrored")
    if not job.from_rig and _survey(found.job.swapped(), step).mismatch < _CLEARLY_BETTER * found.mismatch:
        return replace(found, cause="swapped")
    return found


def _survey(full: Job, step: Stopwatch) -> Survey:
    job = step(full.reduced, full.enlargement)
    blur = step(rectify, job)
    lights = step(blur.lights, job)
    sight = step(sight_of, job, lights[job.guide])
    checks = exposure_checks(full, "sharp", sight.sharp) + exposure_checks(full, "blur", sight.blur)
    if not all(check.passed for check in checks):
        return Survey(job, draw_sharp(job, job.start), blur, full.start, checks)
    fit = step(fit_shake, sight)
    if is_bent(fit) or is_strained(fit):
        fit = step(with_relief, fit)
    finest = step(refined, full, fit)
    warp = mean_position_warp(full, finest)
    sharp = step(draw_sharp, job, warp.resized(full.canvas.shape, job.canvas.shape))
    light = step(compare_light, job, sharp.lights(job), lights, fit)
    measures = step(assess, job, sharp, blur, fit, light)
    marked = step(unexplained_places, fit, light, job, measures.error)
    if full is not job:
        measures = step(at_full_size, measures, job, full, finest, warp)
    return Survey(job, sharp, blur, warp, checks, finest.model.shake, light, measures, marked)
