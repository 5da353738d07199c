"""Measuring a pair once its shake has been fitted."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from postprocess import shake
from postprocess.imaging import grid, tone
from postprocess.imaging.light import smooth
from postprocess.imaging.pixels import grey
from postprocess.imaging.resampling import Canvas
from postprocess.imaging.warp import Warp, transform, translation
from postprocess.job import Job
from postprocess.measures import lamps
from postprocess.measures.focus import detail_ratio, focus_difference
from postprocess.measures.residuals import Leftovers, examine
from postprocess.measures.smear import SHORTEST_SMEAR, is_soft_along, smear_length
from postprocess.measures.spectra import FEWEST_TILES, TILE, has_detail, tile_spectra
from postprocess.photometry import LightMatch
from postprocess.rectification import Drawn, common_box, draw_sharp, rectify
from postprocess.shake.fit import Fit

_LENGTHS = ("smear", "defocus", "blur", "error", "off_path", "calibration_misfit")
ERROR_WEIGHTS = {
    "floor": 0.013,
    "shift": 0.29,
    "streaks": 0.0014,
    "depth": 0.17,
    "foreseen": 0.65,
    "tone": 0.06,
    "drift": 1,
}
"""The error is the root of the sum of these times their terms, squared. `benchmarks.error_weights` refits them."""
_CELLS = (24, 24)
_ALONG_BASELINE = 0.15
"""Near things shift along the baseline by a few pixels, so a misfit that way counts for only this much."""
_SCATTER = 0.5
"""How far noise spreads the fitted poses, in the fit's pixels."""


@dataclass(frozen=True)
class Measures:
    """Lengths are in output pixels. None is what this kind of pair cannot show."""

    mismatch: float
    textured: float
    has_detail: bool
    """Whether the sharp picture has any structure of its own."""
    swapped: float
    """The blurred picture's fine detail over the sharp one's, in the direction where that is largest."""
    moved: float
    moved_at: tuple[float, float]
    """Where most of that is, as shares of the frame's width and height."""
    exposure_stops: float
    smear: float
    defocus: float
    blur: float
    error: float
    error_terms: dict[str, float]
    """What `error` is estimated from, in the fit's pixels."""
    off_path: float | None
    """How far the sharp frame's pose is from the shake's path, beyond one step between poses. A brisk start leaves too
    little light for a pose of its own, and one shutter may open a little before the other."""
    calibration_misfit: float | None
    shake_path: list[tuple[float, float]]
    """Where the frame's centre was, against its mean position, at equal shares of the exposure."""


class _Spectra(NamedTuple):
    sharp: np.ndarray
    blur: np.ndarray
    for_smear: np.ndarray
    """Of the whole sharp frame, as lamps show a smear best. Where things may move, those have smears of their own."""


def assess(job: Job, sharp: Drawn, blur: Drawn, fit: Fit, light: LightMatch) -> Measures:
    scale = job.canvas.shape[0] / fit.level.shape[0]
    path = _path(job, fit)
    whole_path = shake.with_ends(path)
    extent, step = shake.extent(whole_path), float(np.linalg.norm(np.diff(whole_path, axis=0), axis=1).mean())
    leftovers = examine(fit)
    plain = light.left.usable & ~(light.differences.differs if job.moving else light.differences.moved)
    spectra = _spectra(job, sharp, blur, plain)
    smear, defocus = _smear_and_defocus(job, spectra, path, fit.level.sharp.clipped) if spectra else (0.0, 0.0)
    terms = _error_terms(leftovers, extent / scale, job.is_linear(job.guide))
    return Measures(
        mismatch=light.mismatch,
        textured=leftovers.textured,
        has_detail=bool(spectra and has_detail(spectra.sharp)),
        swapped=detail_ratio(spectra.sharp, spectra.blur) if spectra else 1.0,
        moved=float(light.differences.moved.mean()),
        moved_at=_densest(light.differences.moved),
        exposure_stops=_exposure_stops(job, light.smooth[job.guide].overall),
        smear=smear,
        defocus=defocus,
        blur=smear if job.is_reference else extent,
        error=scale * math.hypot(leftovers.strays, *(ERROR_WEIGHTS[name] * term for name, term in terms.items())),
        error_terms=terms,
        off_path=None if job.reference is None else max(shake.distance_from_origin(whole_path) - step, 0),
        calibration_misfit=_calibration_misfit(job, sharp.warp) if job.is_reference and job.calibrated else None,
        shake_path=[] if job.is_reference else _recorded(path),
    )


def at_full_size(measures: Measures, surveyed: Job, job: Job, finest: Fit, warp: Warp) -> Measures:
    """In the output's pixels. A blur of a few of those is lost at the survey's size, so it is looked for again."""
    factor = job.canvas.shape[0] / surveyed.canvas.shape[0]
    lengths = {name: getattr(measures, name) for name in _LENGTHS}
    measures = replace(measures, **{name: length and length * factor for name, length in lengths.items()})
    if not job.is_reference:
        path = _path(job, finest)
        measures = replace(measures, blur=shake.extent(shake.with_ends(path)), shake_path=_recorded(path))
    if job.from_rig:
        return measures
    left, top = np.subtract(job.canvas.shape, surveyed.canvas.shape)[::-1] // 2
    to_middle = translation(-left, -top)
    middle = replace(job, canvas=Canvas(to_middle @ job.canvas.intrinsics, surveyed.canvas.shape))
    sharp = draw_sharp(middle, Warp(to_middle @ warp.homography @ translation(left, top)))
    spectra = _spectra(middle, sharp, rectify(middle), np.ones((1, 1), bool))
    return replace(measures, swapped=max(measures.swapped, detail_ratio(spectra.sharp, spectra.blur) if spectra else 0))


def _path(job: Job, fit: Fit) -> np.ndarray:
    """In the job's pixels."""
    scatter = _SCATTER * job.canvas.shape[0] / fit.level.shape[0]
    return shake.without_scatter(fit.model.shake.path(job.canvas.intrinsics[0, 0]), scatter)


def _recorded(path: np.ndarray) -> list[tuple[float, float]]:
    return [(x, y) for x, y in (path - path.mean(0))[:, :2].round(2).tolist()]


def _error_terms(leftovers: Leftovers, extent: float, linear: bool) -> dict[str, float]:
    """Where the fit is blind, it misplaces long streaks and misses near things. A tone curve that is not known exactly
    weights the ends of a streak wrongly, the more so the longer it is."""
    return {
        "floor": 1,
        "shift": leftovers.shift,
        "streaks": extent * leftovers.blindness,
        "depth": leftovers.relief**0.25 * leftovers.blindness,
        "foreseen": leftovers.foreseen,
        "drift": leftovers.drift,
        "tone": 0 if linear else math.sqrt(extent) * leftovers.shift,
    }


def _densest(cells: np.ndarray) -> tuple[float, float]:
    row, column = np.unravel_index(smooth(cells.astype(np.float32), len(cells) / 16).argmax(), cells.shape)
    return float(column / cells.shape[1]), float(row / cells.shape[0])


def _spectra(job: Job, sharp: Drawn, blur: Drawn, plain: np.ndarray) -> _Spectra | None:
    """Of the `plain` cells, if they are enough: a lamp's clipped streak has hard edges whatever the focus, and a thing
    that moved has a blur of its own."""
    name, box = job.guide, common_box(sharp, blur)
    images = [grey(half.images[name][box]) for half in (sharp, blur)]
    if min(images[0].shape) < TILE:
        return None
    lights = [image if job.is_linear(name) else tone.to_light(image) for image in images]
    for kept in (cv2.resize(smooth(plain.astype(np.float32), 0.7), job.canvas.shape[::-1])[box], None):
        first, second = (tile_spectra(light, kept) for light in lights)
        if len(first) >= FEWEST_TILES:
            break
    return _Spectra(first, second, first if job.moving or plain.all() else tile_spectra(lights[0]))


def _smear_and_defocus(job: Job, spectra: _Spectra, path: np.ndarray, clipped: np.ndarray) -> tuple[float, float]:
    smear, shapes = smear_length(spectra.for_smear), lamps.lamp_shapes(clipped)
    scale = job.canvas.shape[0] / len(clipped)
    # A scene's own grain can give the spectrum stripes, but it leaves the lamps round.
    if smear is None or smear > scale * lamps.longest_smear(shapes):
        smear = _smear_from_speed(job, path)
    # Clipped lamps can drown the stripes, but then show the smear themselves.
    if (line := lamps.common_smear(shapes)) and is_soft_along(spectra.for_smear, scale * line[0], line[1]):
        smear = max(smear, scale * line[0])
    if job.is_reference:  # Both frames have the same smear, and no other blur.
        return smear, focus_difference(spectra.sharp, spectra.blur, path[:1], 0)
    return smear, focus_difference(spectra.sharp, spectra.blur, shake.with_ends(path), smear)


def _smear_from_speed(job: Job, path: np.ndarray) -> float:
    """For a smear too short to leave stripes: the path's speed at its start, times the short exposure."""
    if job.is_reference or not job.from_rig:
        return 0.0
    travel = np.linalg.norm(path[2, :2] - path[0, :2]) / 2 * len(path)
    return min(float(travel / job.exposure_ratio), SHORTEST_SMEAR + 1)


def _exposure_stops(job: Job, brightness: np.ndarray) -> float:
    """Against the reference pair's own difference where there is one, since a beam splitter need not be even."""
    usual = job.reference.brightness.get(job.guide, 1) if job.reference else 1
    return float(np.abs(np.log2(brightness / usual)).max())


def _calibration_misfit(job: Job, warp: Warp) -> float:
    """What neither a turn of one camera nor parallax explains of the reference pair's warp."""
    assert job.calibrated
    intrinsics = job.canvas.intrinsics
    to_ray = np.linalg.inv(intrinsics)
    x, y = transform(to_ray, grid.centres(job.canvas.shape, _CELLS)).reshape(2, -1)
    sources = warp.sources(job.canvas.shape, _CELLS).reshape(2, -1)
    sharp = transform(to_ray @ np.linalg.inv(job.calibrated.homography), sources)
    turns = np.array([[x * y, 1 + y * y], [1 + x * x, x * y], [-y, x]])
    moved = sharp - (x, y)
    right, down, forward = job.baseline if any(job.baseline) else (1, 0, 0)
    parallax = np.array([right - x * forward, down - y * forward])
    along = parallax / np.maximum(np.hypot(*parallax), 1e-9)
    axes = np.array([[-along[1], along[0]], _ALONG_BASELINE * along])
    design, target = (turns[:, None] * axes).sum(2).reshape(3, -1).T, (moved * axes).sum(1).ravel()
    misfit = target - design @ np.linalg.lstsq(design, target)[0]
    return float(np.hypot(*misfit.reshape(2, -1)).mean() * intrinsics[0, 0])
