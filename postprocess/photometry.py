"""Photometric alignment: giving the sharp image the blurred one's brightness and colour."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from postprocess.imaging import grid, tone
from postprocess.imaging.light import Light
from postprocess.imaging.pixels import brightest
from postprocess.imaging.warp import Box
from postprocess.job import Job
from postprocess.lighting.differences import Differences, LogPair, tell_apart
from postprocess.lighting.glows import glow_gains, round_lamps
from postprocess.lighting.local import LocalGain, fit_local_gain
from postprocess.lighting.samples import Samples
from postprocess.lighting.smooth import SmoothGain, fit_smooth_gain
from postprocess.rectification import Trimmed
from postprocess.shake.fit import Fit

_NEARLY_WHITE, _WHITE = 0.8, 0.98
"""Between these, light becomes ever more likely to have clipped."""


@dataclass(frozen=True)
class LightMatch:
    smooth: dict[str, SmoothGain]
    """For each rendering."""
    local: LocalGain | None
    """For reflections and lamps that flicker, if there are any."""
    glows: np.ndarray | None
    """Gains for the fit's pixels, around clipped lamps."""
    differences: Differences
    left: LogPair
    """What remains after the smooth and local gains."""
    mismatch: float
    """The share of the blurred image's detail that re-blurring does not explain, in the worst rendering."""


def compare_light(job: Job, sharp: dict[str, Light], blur: dict[str, Light], fit: Fit) -> LightMatch:
    """Compares like with like, by first blurring the aligned sharp image along the shake."""
    poses = fit.model.shake.about_mean(job.small_canvas.intrinsics)
    samples = {name: Samples.of(sharp[name], blur[name], poses, fit.model.tone) for name in job.pictures}
    guide = samples[job.guide]
    # A stiff gain cannot hide a reflection or a passer-by. The supple one is then fitted around them.
    plain = ~LogPair(guide, fit_smooth_gain(guide, stiff=True).model(guide)).differs
    smooth = {name: fit_smooth_gain(each, plain, stiff=job.moving) for name, each in samples.items()}
    models = {name: gain.model(samples[name]) for name, gain in smooth.items()}
    model = models[job.guide]
    left = LogPair(guide, model)
    found = tell_apart(guide, left, fit.relief.misfit if fit.relief else None)
    compared = ~found.differs | (found.moved & (not job.moving))
    mismatch = max(samples[name].mismatch(each, compared) for name, each in models.items())
    if job.moving:
        return LightMatch(smooth, None, None, found, left, mismatch)
    local = fit_local_gain(guide, model, smooth[job.guide].level, found.lit, found.differs & ~found.lit)
    glows = None
    if len(lamps := round_lamps(guide.sharp.clipped)):
        light, bends = guide.sharp.values, fit.model.tone
        relit = replace(guide.sharp, values=_relit(light, smooth[job.guide], local, light.shape[:2], np.s_[:, :]))
        glows = glow_gains(lamps, relit.grey().bent(bends), blur[job.guide].grey().bent(bends), poses)
    left = LogPair(guide, model * local.effect[..., None]) if local else left
    return LightMatch(smooth, local, glows, found, left, mismatch)


def _relit(light: np.ndarray, smooth: SmoothGain, local: LocalGain | None, shape: grid.Shape, box: Box) -> np.ndarray:
    relit = smooth.apply(light, shape, box)
    return relit * local.gains(light, smooth.level, shape, box) if local else relit


def relight(job: Job, pair: Trimmed, match: LightMatch | None) -> Trimmed:
    """Changes the ground truths in place."""
    if match is None:
        return pair
    (top, left), shape = (side.start for side in pair.box), job.canvas.shape
    for name, truth in pair.truths.items():
        for rows in grid.strips(truth.shape[:2]):
            box = slice(top + rows.start, top + rows.stop), slice(left, left + truth.shape[1])
            light = truth[rows] if job.is_linear(name) else tone.to_light(truth[rows])
            relit = _relit(light, match.smooth[name], match.local, shape, box)
            if match.glows is not None:
                relit *= grid.interpolate(match.glows[None], shape, box[0])[0, :, box[1], None]
            _keep_white(light, relit)
            truth[rows] = relit if job.is_linear(name) else tone.from_light(relit)
    return pair.with_truths({}, relighting={name: gain.to_json() for name, gain in match.smooth.items()})


def _keep_white(light: np.ndarray, relit: np.ndarray) -> None:
    """A clipped light was brighter than white, so dimming must not turn it grey."""
    rows, columns = np.nonzero(brightest(light) > _NEARLY_WHITE)
    bright = light[rows, columns]
    clipped = np.clip((bright - _NEARLY_WHITE) / (_WHITE - _NEARLY_WHITE), 0, 1)
    relit[rows, columns] += clipped * np.maximum(bright - relit[rows, columns], 0)


def match_colours(job: Job, pair: Trimmed) -> Trimmed:
    """The paper's step: a gain and an offset for each channel. Changes the ground truths in place."""
    colours = {name: _alpha_and_beta(job, name, truth, pair.blurred[name]) for name, truth in pair.truths.items()}
    for name, (alpha, beta) in colours.items():
        pair.truths[name] *= np.float32(alpha)
        pair.truths[name] += np.float32(beta)
    return pair.with_truths({}, colours={name: values.tolist() for name, values in colours.items()})


def moment_match(sharp: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """The paper's alpha and beta for each channel, from an aligned reference pair: (2, channels)."""
    (sharp_mean, sharp_deviation), (blur_mean, blur_deviation) = cv2.meanStdDev(sharp), cv2.meanStdDev(blur)
    alpha = blur_deviation / np.maximum(sharp_deviation, 1e-9)
    return np.stack([alpha, blur_mean - alpha * sharp_mean])[..., 0]


def _alpha_and_beta(job: Job, name: str, sharp: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """Without the reference pair's own, only the means can be matched: blur lowers the deviation."""
    if job.is_reference:
        return moment_match(sharp, blur)
    if job.reference and name in job.reference.colours:
        return job.reference.colours[name]
    white = 1 if job.from_rig else job.pictures[name][1].white
    ratio = blur.mean((0, 1), np.float64) / white / np.maximum(sharp.mean((0, 1), np.float64), 1e-6)
    return np.stack([ratio, 0 * ratio])
