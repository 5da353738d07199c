"""The two modes: two lists of steps over one set of parts, in the order of the paper's Fig. 4."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from postprocess.assessment import Measures
from postprocess.checks import Check
from postprocess.denoising import denoise_light, paper_denoise
from postprocess.imaging.warp import Box, Warp
from postprocess.job import Job
from postprocess.masking import enlarged
from postprocess.photometry import match_colours, relight
from postprocess.rectification import Trimmed, draw_pair
from postprocess.registration import PaperSteps, paper_steps
from postprocess.stopwatch import Stopwatch
from postprocess.survey import Survey, survey


@dataclass(frozen=True)
class Result:
    images: dict[str, tuple[np.ndarray, np.ndarray]]
    """The ground truth and the blurred image of each rendering, trimmed to `box`."""
    mask: np.ndarray
    """uint8, of the images' size: 255 where shake alone explains the pair, else 0."""
    box: Box
    warp: Warp
    checks: list[Check]
    measures: Measures | None
    """None if a frame is black or blown out."""
    transforms: dict[str, Any]
    """Every estimate, as plain JSON values."""
    seconds: dict[str, float]
    steps: list[Warp] = field(default_factory=list)
    """In paper mode, the warp after align 1, 2 and 3."""

    @property
    def failed(self) -> dict[str, float]:
        """The value of each check that did not pass."""
        return {check.name: check.value for check in self.checks if not check.passed}

    @property
    def shake_path(self) -> list[tuple[float, float]]:
        return self.measures.shake_path if self.measures else []


def process(job: Job, mode: str = "precise", denoise: bool = True) -> Result:
    """Denoising moves nothing and takes much of the time, so a study of the alignment may leave it out."""
    noisy = [name for name in job.pictures if denoise and job.is_linear(name)]
    return {"precise": _precise, "paper": _paper}[mode](job, noisy, Stopwatch())


def _precise(job: Job, noisy: list[str], step: Stopwatch) -> Result:
    found = survey(job, step)
    pair = step(draw_pair, job, found.warp, (found.sharp, found.blur))
    pair = step(denoise, job, pair, noisy)
    pair = step(relight, job, pair, found.light)
    return _result(job, pair, found, step)


def _paper(job: Job, noisy: list[str], step: Stopwatch) -> Result:
    found = survey(job, step)  # Only to judge the pair, so that none is rejected for the paper's error.
    steps = step(paper_steps, found.job, found.blur).resized(found.job.canvas.shape, job.canvas.shape)
    pair = step(draw_pair, job, steps.warps[-1])
    pair = step(denoise_as_published, pair, noisy)
    pair = step(match_colours, job, pair)
    return _result(job, pair, found, step, steps)


def denoise(job: Job, pair: Trimmed, names: list[str]) -> Trimmed:
    reduction = job.sharp_camera.intrinsics[0, 0] / job.canvas.intrinsics[0, 0]
    for name in names:
        truth, noise = denoise_light(pair.truths[name], reduction)
        pair = pair.with_truths({name: truth}, noise=noise)
    return pair


def denoise_as_published(pair: Trimmed, names: list[str]) -> Trimmed:
    for name in names:
        truth, sigma = paper_denoise(pair.truths[name])
        pair = pair.with_truths({name: truth}, bm3d_sigma=sigma)
    return pair


def _result(job: Job, pair: Trimmed, found: Survey, step: Stopwatch, steps: PaperSteps | None = None) -> Result:
    measures, checks = found.verdict(job, pair.warp if steps else None)
    images = {name: (truth, pair.blurred[name]) for name, truth in pair.truths.items()}
    mask = enlarged(found.marked_for(job, pair.warp), job.canvas.shape, pair.box)
    result = Result(images, mask, pair.box, pair.warp, checks, measures, found.to_json() | pair.to_json(), step.seconds)
    return replace(result, transforms=result.transforms | steps.to_json(), steps=steps.warps) if steps else result
