"""Geometric alignment: by the fitted shake, or by the paper's three steps.

Every homography here leads from the blurred image's pixels to the sharp one's.
"""

from dataclasses import astuple, dataclass, replace
from itertools import accumulate
from typing import Any

import cv2
import numpy as np
from scipy import fft

from postprocess.imaging import tone
from postprocess.imaging.grid import Shape
from postprocess.imaging.light import Light
from postprocess.imaging.pixels import grey, resize, srgb_encode
from postprocess.imaging.warp import Box, Warp, transform, translation, valid_box, zoom
from postprocess.job import Job
from postprocess.kernel import centroid, estimate_kernel
from postprocess.rectification import Drawn, draw_sharp, rectify
from postprocess.shake.comparison import Sight
from postprocess.shake.fit import Fit, refine
from postprocess.shake.near_things import with_finer_relief

_ANGLES = 720
_MOST_REFINEMENTS = 3
"""Each doubles the size. The third works on about 8 million pixels."""


def sight_of(job: Job, blur: Light) -> Sight:
    """The guide's pair in grey, at the size of `blur`, with the sharp half where it is expected."""
    name, shape = job.guide, blur.values.shape[:2]
    start = draw_sharp(job, job.start, [name])
    sharp = Light.of(start.images[name], job.is_linear(name), start.valid, shape)
    return Sight(sharp.grey(), blur.grey(), job.canvas.resized(shape).intrinsics, job.is_linear(name), job.moving)


def rough_guess(job: Job, mirrored: bool = False) -> Warp:
    """Where to start for pictures that may be far out of line, by phase correlation."""
    name, (rows, columns), small = job.guide, job.canvas.shape, job.small_canvas.shape
    start = job.start.homography @ (np.array([[-1, 0, columns - 1], [0, 1, 0], [0, 0, 1]]) if mirrored else np.eye(3))
    shown = srgb_encode if job.is_linear(name) else np.asarray
    sharp, blur = (
        shown(resize(half.images[name], small)) for half in (draw_sharp(job, Warp(start), [name]), rectify(job, [name]))
    )
    found = Warp(similarity(sharp, blur, max_loss=max(small) // 2)).resized(small, (rows, columns))
    return Warp(start @ found.homography)


def refined(job: Job, fit: Fit) -> Fit:
    """For an output larger than the paper's, the fit carried on in finer pictures, up to half the output's size."""
    if (factor := job.enlargement) < 2:
        return fit
    job = replace(job, pictures={job.guide: job.pictures[job.guide]})
    if not job.from_rig and tone.is_far_from_assumed(fit.model.tone):
        job, fit = _with_known_curve(job, fit)
    for turn in range(_MOST_REFINEMENTS):
        if factor < 2 or not fit.can_be_refined:
            break
        finer = job.reduced(factor)
        fit = refine(fit, _sight_at(finer, finer.canvas.shape))
        if turn == 0:  # At larger sizes still, near things would stand out further than the network knows.
            fit = with_finer_relief(fit)
        factor = (factor + 1) // 2
    return fit


def _with_known_curve(job: Job, fit: Fit) -> tuple[Job, Fit]:
    """Decoded anew, by the known curve that fits best. The fit's own comes too late to average fine detail by."""
    start = replace(fit, model=replace(fit.model, tone=tone.UNBENT, offset=0))
    fits = {
        curve: refine(start, _sight_at(job.in_light(curve).reduced(job.enlargement), fit.level.shape))
        for curve in tone.CURVES.values()
    }
    best = min(fits, key=lambda curve: fits[curve].unexplained)
    return job.in_light(best), fits[best]


def _sight_at(job: Job, shape: Shape) -> Sight:
    blur = rectify(job)
    return sight_of(job, Light.of(blur.images[job.guide], job.is_linear(job.guide), blur.valid, shape))


def mean_position_warp(job: Job, fit: Fit) -> Warp:
    """The warp that draws each point of the sharp picture at its mean position during the exposure."""
    to_output = zoom(*np.divide(job.canvas.shape, fit.level.shape)[::-1])
    nodes = fit.model.field.shape[1:]
    sources = transform(job.start.homography @ to_output, fit.sources((3 * nodes[0], 3 * nodes[1])))
    warp = Warp.through(job.canvas.shape, sources, nodes)
    if (relief := fit.model.relief) is None:
        return warp
    return warp.with_relief(fit.aligned(relief[:2]) * to_output.diagonal()[:2, None, None])


@dataclass(frozen=True)
class PaperSteps:
    """The paper's align 1, 2 and 3, each to follow the one before. A reference pair has only the first."""

    homography: np.ndarray
    similarity: np.ndarray | None = None
    centroid_shift: np.ndarray | None = None

    @property
    def warps(self) -> list[Warp]:
        """The warp after each step."""
        steps = [step for step in (self.homography, self.similarity, self.centroid_shift) if step is not None]
        return [Warp(homography) for homography in accumulate(steps, np.matmul)]

    def resized(self, shape: Shape, new_shape: Shape) -> PaperSteps:
        return PaperSteps(
            *(Warp(step).resized(shape, new_shape).homography for step in astuple(self) if step is not None)
        )

    def to_json(self) -> dict[str, Any]:
        steps = {"similarity": self.similarity, "centroid_shift": self.centroid_shift}
        return {name: step.tolist() for name, step in steps.items() if step is not None}


def paper_steps(job: Job, rectified: Drawn) -> PaperSteps:
    """Found on the JPEG pair, where there is one. They were made for pictures of the paper's size."""
    name, homography = min(job.pictures, key=job.is_linear), job.start.homography
    shown = srgb_encode if job.is_linear(name) else np.asarray
    sharp, blur = shown(draw_sharp(job, job.start, [name]).images[name]), shown(rectified.images[name])
    if job.is_reference:
        return PaperSteps(homography @ reference_homography(sharp, blur))
    second = similarity(sharp, blur)
    drawn = draw_sharp(job, Warp(homography @ second), [name])
    box = valid_box(drawn.valid) if drawn.valid.mean() > 0.5 else np.s_[:, :]
    return PaperSteps(homography, second, centroid_shift(shown(drawn.images[name][box]), blur[box]))


def reference_homography(sharp: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """Align 1, by ECC (Evangelidis and Psarakis 2008). If that fails, its start from phase correlation."""
    start = similarity(sharp, blur).astype(np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 300, 1e-6)
    try:
        fitted = cv2.findTransformECC(grey(blur), grey(sharp), start.copy(), cv2.MOTION_HOMOGRAPHY, criteria)[1]
    except cv2.error:
        fitted = start
    return fitted.astype(float)


def similarity(sharp: np.ndarray, blur: np.ndarray, max_loss: int = 80) -> np.ndarray:
    """Align 2, by phase correlation (Reddy and Chatterji 1996).

    Falls back to a translation, then to nothing, where the result would cost `max_loss` px or more of the frame.
    """
    sharp, blur = grey(sharp), grey(blur)
    window = cv2.createHanningWindow(sharp.shape[::-1], cv2.CV_32F)
    for turn in (_turn_and_zoom(sharp * window, blur * window), np.eye(3)):
        shift, _ = cv2.phaseCorrelate(blur * window, moved(sharp, turn) * window)
        candidate = turn @ translation(*np.nan_to_num(shift))
        kept = sharp[overlap(candidate, sharp.shape)].shape
        if max(np.subtract(sharp.shape, kept)) < max_loss:
            return candidate
    return np.eye(3)


def centroid_shift(sharp: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """Align 3, to the centroid of the blur kernel."""
    return translation(*-centroid(estimate_kernel(sharp, blur)))


def moved(image: np.ndarray, homography: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, homography, image.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def overlap(homography: np.ndarray, shape: tuple[int, ...]) -> Box:
    """The part of a `moved` image that came from inside it."""
    x, y = transform(homography, np.indices(shape[:2])[::-1])
    return valid_box(
        (np.abs(x - (shape[1] - 1) / 2) <= shape[1] / 2) & (np.abs(y - (shape[0] - 1) / 2) <= shape[0] / 2)
    )


def _turn_and_zoom(sharp: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """A spectrum's magnitude ignores shifts, and in log-polar axes a turn and a zoom are a shift of it."""
    side = 2 * fft.next_fast_len((max(sharp.shape) + 1) // 2)
    radius = side // 2
    spectra = [np.log1p(np.abs(fft.fftshift(fft.fft2(image, (side, side))))) for image in (sharp, blur)]
    flags = cv2.INTER_LINEAR | cv2.WARP_POLAR_LOG | cv2.WARP_FILL_OUTLIERS
    polar = [cv2.warpPolar(s, (side, _ANGLES), (radius, radius), radius, flags)[: _ANGLES // 2] for s in spectra]
    taper = np.hanning(side).astype(np.float32) ** 0.25
    (outwards, around), _ = cv2.phaseCorrelate(*((p - p.mean(0)) * taper for p in polar))
    degrees, scale = np.nan_to_num(around * 360 / _ANGLES), radius ** np.nan_to_num(outwards / side)
    middle = ((sharp.shape[1] - 1) / 2, (sharp.shape[0] - 1) / 2)
    return np.vstack([cv2.getRotationMatrix2D(middle, float(degrees), float(scale)), [0, 0, 1]])
