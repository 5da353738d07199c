"""Measuring a pair once its shake has been fitted."""

import numpy as np

from postprocess import grid, shake, sharpness, tone
from postprocess.leftovers import Leftovers, examine
from postprocess.mean_pose import Fit
from postprocess.pixels import grey
from postprocess.verdict import Measures
from postprocess.warp import transform
from postprocess.work import Job, Work

_CELLS = (24, 24)


def assess(work: Work, fit: Fit) -> tuple[Measures, np.ndarray]:
    """The pair's measures, and the path of its shake in output pixels."""
    job = work.job
    scale = job.canvas.shape[0] / fit.level.shape[0]
    raw_path = fit.model.shake.path(job.canvas.intrinsics[0, 0])
    path = shake.without_scatter(raw_path, _SCATTER * scale)
    whole_path = shake.with_ends(path)
    leftovers = examine(fit)
    work.leftovers = leftovers
    smear, defocus = _sharpness(work, path[:1] if job.is_reference else whole_path)
    step = float(np.linalg.norm(np.diff(whole_path, axis=0), axis=1).mean())
    measures = Measures(
        mismatch=max(relighting.mismatch for relighting in work.relighting.values()),
        textured=leftovers.textured,
        moved=leftovers.moved,
        exposure_stops=_exposure_stops(work),
        smear=smear,
        defocus=defocus,
        blur=smear if job.is_reference else shake.extent(whole_path),
        error=float(np.hypot(scale * _remaining_error(leftovers), _distance_from_best(work))),
        off_path=None if job.reference is None else max(_off_path(work, fit, whole_path) - step / 2, 0),
        calibration_misfit=_calibration_misfit(work) if job.is_reference else None,
    )
    return measures, path[:, :2] - path[:, :2].mean(0)


_SCATTER = 0.5


def _remaining_error(leftovers: Leftovers) -> float:
    return leftovers.shift


def _off_path(work: Work, fit: Fit, path: np.ndarray) -> float:
    return shake.distance_from_origin(path)


def _distance_from_best(work: Work) -> float:
    used, best = (warp.sources(work.job.canvas.shape, _CELLS) for warp in (work.warp, work.mean_warp))
    return float(np.hypot(*(used - best)).mean())


def _sharpness(work: Work, path: np.ndarray) -> tuple[float, float]:
    name = work.job.guide
    linear = work.job.pictures[name][0].linear
    images = [grey(image) for image in work.images(name)]
    if min(images[0].shape) < 64:
        return 0.0, 0.0
    spectra = [sharpness.tile_spectra(image if linear else tone.to_light(image)) for image in images]
    weights = sharpness.tile_weights(spectra[0])
    sharp, blur = (np.tensordot(weights, x, 1) for x in spectra)
    return sharpness.smear_length(sharp), sharpness.focus_difference(sharp, blur, path)


def _exposure_stops(work: Work) -> float:
    """Against the reference pair's own difference where there is one, since a beam splitter need not be even."""
    job = work.job
    usual = job.reference["brightness"].get(job.guide, 1) if job.reference else 1
    return float(np.abs(np.log2(work.relighting[job.guide].overall / usual)).max())


def _calibration_misfit(work: Work) -> float:
    """What neither a turn of one camera nor parallax explains of the reference pair's warp."""
    job = work.job
    assert job.calibrated
    intrinsics = job.canvas.intrinsics
    to_ray = np.linalg.inv(intrinsics)
    x, y = transform(to_ray, grid.centres(job.canvas.shape, _CELLS)).reshape(2, -1)
    sources = work.mean_warp.sources(job.canvas.shape, _CELLS).reshape(2, -1)
    sharp = transform(to_ray @ np.linalg.inv(job.calibrated.homography), sources)
    turns = np.array([[x * y, 1 + y * y], [1 + x * x, x * y], [-y, x]])
    moved = sharp - (x, y)
    parallax = np.array([job.baseline[0] - x * job.baseline[2], job.baseline[1] - y * job.baseline[2]])
    across = np.array([-parallax[1], parallax[0]]) / np.maximum(np.hypot(*parallax), 1e-9)
    design, target = (turns * across).sum(1).T, (moved * across).sum(0)
    misfit = target - design @ np.linalg.lstsq(design, target)[0]
    return float(np.abs(misfit).mean() * intrinsics[0, 0])
