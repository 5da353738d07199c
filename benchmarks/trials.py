"""One rendered scene through the pipeline, against the simulator's truth."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from time import process_time

import cv2
import numpy as np

from benchmarks import recipe
from benchmarks.scenes import SETTINGS, Planted, Scene, load
from benchmarks.true_error import OUT_PX, at_points, error_map, moved_map, textured
from ingest.files.decode import camera_of, canvas_of
from ingest.pair import Pair
from ingest.pipeline import job_for
from postprocess.imaging.pixels import quantise
from postprocess.imaging.warp import Warp
from postprocess.job import Job
from postprocess.kernel import cell_displacement
from postprocess.pipeline import Result, process
from postprocess.rectification import common_box, draw_sharp, rectify
from postprocess.registration import centroid_shift
from rig.config import RigConfig

_JPEG = "RealBlur-J"
WRONG_CODES = 12
"""Light counts as wrong where a colour is this many 8-bit codes from the truth, once noise is smoothed away."""


@dataclass(frozen=True)
class Options:
    other_methods: bool = False
    """Also run paper mode and the recipe."""
    downsample: int | None = None
    pictures: Path | None = None
    """A folder for each good pair's ground truth, blurred image, errors and mask."""


@dataclass
class Score:
    """Of a good blur pair. Errors are means in output pixels, where the picture has texture."""

    shake_px: float
    errors: dict[str, float]
    """By method. Things that cross the frame are left out; things that sway are not."""
    trusted_error: float
    """Where the mask vouches for the pair."""
    whole_frame_error: float
    light_error: float
    """The mean, in 8-bit codes."""
    wrong_light: float
    """A share of the picture."""
    bad_points: tuple[int, int]
    """How many of the points that moved or are over a pixel out the mask marks, and how many there are."""
    good_points: tuple[int, int]
    sizes: dict[str, tuple[float, float]]
    """Estimated and true, for blur, smear and error."""
    error_terms: dict[str, float]
    table_one: dict[str, float] = field(default_factory=dict)


@dataclass
class Trial:
    setting: str
    name: str
    fault: str | None
    failed: dict[str, float]
    """The value of each check that failed."""
    seconds: float
    """Of processor time, without denoising."""
    score: Score | None = None

    @property
    def accepted(self) -> bool:
        return not self.failed


def run_scene(options: Options, folder: Path) -> list[Trial]:
    """A rejected reference pair is used all the same, so that the scene's errors are known. Its pairs count as lost."""
    scene = load(folder)
    moving = "moving" if SETTINGS[scene.setting].group == "moving" else None
    config = scene.config.with_pipeline(scenes=moving, downsample=options.downsample)
    others = _OtherMethods(scene, config) if options.other_methods else None
    reference, trials = None, []
    for pair in scene.pairs:
        started = process_time()
        job = _job(pair, config, reference)
        result = process(job, denoise=False)
        trial = Trial(scene.setting, pair.name, pair.fault, result.failed, process_time() - started)
        if trials and not trials[0].accepted and not pair.fault:
            trial.failed["reference_rejected"] = 1
        if pair.truth and result.measures:
            trial.score = _score(pair, config, job, result, others, options.pictures)
        reference = reference or result
        trials.append(trial)
    return trials


def _job(pair: Planted, config: RigConfig, reference: Result | None) -> Job:
    if pair.is_reference or reference is None:
        return job_for(Pair("reference", pair.sharp, pair.blur, config))
    return job_for(Pair("blur", pair.sharp, pair.blur, config, reference.transforms))


def _score(
    pair: Planted, config: RigConfig, job: Job, result: Result, others: _OtherMethods | None, pictures: Path | None
) -> Score:
    assert pair.truth and pair.true_light and result.measures
    truth, box, (gt, blur) = pair.truth, result.box, result.images[_JPEG]
    lit = draw_sharp(job_for(Pair("reference", pair.true_light, pair.blur, config)), result.warp).images[_JPEG][box]
    light = 255 * np.abs(cv2.GaussianBlur(np.clip(gt, 0, 1) - lit, (0, 0), 1.5)).max(-1)
    marked = result.mask < 128
    errors, moved = error_map(config, truth, result.warp), moved_map(config, truth, result.warp)
    kept, seen, marks = (at_points(config, part, box) for part in (np.ones_like(marked), textured(lit), marked))
    still = ~moved if any(facet.speed for facet in truth.facets) else True
    bad, judged = moved | (errors > OUT_PX), seen & still
    # A point of empty sky that is out is neither: nothing shows it, and marking it does no harm.
    good = kept & ~bad & (at_points(config, light, box) < WRONG_CODES)
    error, scale = _mean(errors[judged]), result.measures
    score = Score(
        shake_px=truth.blur_px,
        errors={"precise": error},
        trusted_error=_mean(errors[seen & ~marks]),
        whole_frame_error=_mean(errors[kept & still]),
        light_error=float(light.mean()),
        wrong_light=float((light > WRONG_CODES).mean()),
        bad_points=(int((marks & bad & seen).sum()), int((bad & seen).sum())),
        good_points=(int((marks & good).sum()), int(good.sum())),
        sizes={
            "blur": (scale.blur, truth.blur_px),
            "smear": (scale.smear, truth.smear_px),
            "error": (scale.error, error),
        },
        error_terms=scale.error_terms,
    )
    if others:
        warps = others.warps(pair, job) | {"precise": result.warp}
        score.errors = {name: _mean(error_map(config, truth, warp)[judged]) for name, warp in warps.items()}
        score.table_one = {
            name: cell_displacement(*_pictures(job, warp)) for name, warp in warps.items() if name != "recipe"
        }
    if pictures:
        enlarged = [np.kron(np.nan_to_num(points), np.ones((8, 8)))[box] for points in (errors, moved)]
        _save(pictures / f"{pair.name.replace('/', '_')}.png", gt, blur, *enlarged, light=light, marked=marked)
    return score


def _mean(values: np.ndarray) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan


def _pictures(job: Job, warp: Warp) -> tuple[np.ndarray, np.ndarray]:
    sharp, blur = draw_sharp(job, warp), rectify(job)
    box = common_box(sharp, blur)
    return sharp.images[_JPEG][box], blur.images[_JPEG][box]


def _save(
    path: Path,
    gt: np.ndarray,
    blur: np.ndarray,
    errors: np.ndarray,
    moved: np.ndarray,
    light: np.ndarray,
    marked: np.ndarray,
) -> None:
    """The third panel has the error in red (full at 1 px), wrong light in green, and what moved in blue.

    The fourth is the ground truth, dimmed where the mask marks it.
    """
    rows, columns = errors.shape
    wrong = np.dstack([errors / OUT_PX, light[:rows, :columns] / (2 * WRONG_CODES), moved])
    masked = np.where(marked[..., None], 0.3 * gt + (0.4, 0, 0.4), gt)
    panels = np.hstack([panel[:rows, :columns] for panel in (gt, blur, wrong, masked)]).astype(np.float32)
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), quantise(panels, np.uint8)[..., ::-1])


class _OtherMethods:
    """Paper mode and the recipe, which both align on the JPEGs."""

    def __init__(self, scene: Scene, config: RigConfig) -> None:
        self._config = config.with_pipeline(mode="paper")
        self._reference = self._paper(scene.pairs[0], None)
        self._homography = recipe.homography(*self._recipe_images(scene.pairs[0]))

    def warps(self, pair: Planted, job: Job) -> dict[str, Warp]:
        paper = self._paper(pair, self._reference)
        # The recipe leaves each image in its own camera's intrinsics.
        own = recipe.scaled(camera_of(self._config, "sharp").intrinsics, 0.25)
        sharp_to_blur = recipe.align(*self._recipe_images(pair), self._homography)
        plain = Warp(canvas_of(self._config).intrinsics @ np.linalg.inv(sharp_to_blur @ own))
        first = paper.steps[0]
        shifted = Warp(first.homography @ centroid_shift(*_pictures(job, first)))
        return {"recipe": plain, "align 1": first, "align 1 + 3": shifted, "paper": paper.warp}

    def _paper(self, pair: Planted, reference: Result | None) -> Result:
        jpegs = replace(pair, sharp=replace(pair.sharp, raw=None), blur=replace(pair.blur, raw=None))
        return process(_job(jpegs, self._config, reference), "paper", denoise=False)

    @staticmethod
    def _recipe_images(pair: Planted) -> list[np.ndarray]:
        frames = zip((pair.sharp, pair.blur), recipe.LENS, strict=True)
        return [recipe.rectify(recipe.decode(frame.jpeg), side) for frame, side in frames]
