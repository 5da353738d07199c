"""Published pairs through `align`. Their authors kept every one. None has a true answer, until one is planted."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.plantings import Bed, plantings_for
from benchmarks.true_error import OUT_PX, textured
from ingest.files.images import read_image
from postprocess.align import align
from postprocess.imaging.pixels import to_unit
from postprocess.imaging.warp import transform

_NUDGE_DEGREES, _NUDGE_SCALE, _NUDGE_PX = 0.4, 1.004, (2.4, -1.8)
_CELLS = (25, 25)


@dataclass(frozen=True)
class RealPair:
    group: str
    sharp: Path
    blur: Path


@dataclass(frozen=True)
class RealTrial:
    pair: RealPair
    failed: dict[str, float]
    followed_px: float
    """How far the ground truth moves, on average, when the sharp picture is nudged. It should stay."""


@dataclass(frozen=True)
class PlantedTrial:
    """The scores are as a simulated pair's, in trials.py."""

    planting: str
    picture: str
    failed: dict[str, float]
    error: float
    bad_points: tuple[int, int]
    good_points: tuple[int, int]


def real_pairs(data: Path) -> list[RealPair]:
    pairs = [
        RealPair(name, blur.parents[1] / "sharp" / blur.name, blur)
        for name, folder in (("still", "still"), ("real_moving", "moving"))
        for blur in sorted(data.glob(f"real-pairs/{folder}/blur/*"))
    ]
    shaken = sorted(data.glob("koehler/blur/*.png"))
    return pairs + [RealPair("koehler", data / f"koehler/sharp/{p.stem.split('_')[0]}.jpg", p) for p in shaken]


def run_real_pair(pair: RealPair) -> RealTrial:
    sharp, blur = read_image(pair.sharp), read_image(pair.blur)
    size = sharp.shape[1::-1]
    nudge = np.vstack([cv2.getRotationMatrix2D(np.divide(size, 2), _NUDGE_DEGREES, _NUDGE_SCALE), (0, 0, 1)])
    nudge[:2, 2] += _NUDGE_PX
    nudged = cv2.warpPerspective(sharp, nudge, size, flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
    plain, other = (align(picture, blur, moving=pair.group == "real_moving").work for picture in (sharp, nudged))
    before, after = (result.warp.sources(blur.shape[:2], _CELLS) for result in (plain, other))
    return RealTrial(pair, plain.failed, float(np.hypot(*(after - transform(nudge, before))).mean()))


def run_plantings(seed: int, pair: RealPair) -> list[PlantedTrial]:
    """The pair is aligned first, so the errors that it has by itself are not seen."""
    bed = Bed.of(align(read_image(pair.sharp), read_image(pair.blur)))
    rng = np.random.default_rng([seed, *pair.blur.stem.encode()])
    return [run_planting(name, pair.blur.name, planting(bed, rng)) for name, planting in plantings_for(bed).items()]


def run_planting(name: str, picture: str, bed: Bed) -> PlantedTrial:
    (sharp, blur), shape, moving = bed.pictures, bed.moved.shape, name == "traffic"
    work = align(sharp, blur, moving=moving).work
    errors = np.hypot(*(work.warp.sources(shape, shape) - np.indices(shape)[::-1] - bed.offsets))[work.box]
    seen, moved, marked = textured(to_unit(sharp))[work.box], bed.moved[work.box], work.mask < 128
    bad = moved | (errors > OUT_PX)
    counts = [(int(marked[points].sum()), int(points.sum())) for points in (bad & seen, ~bad)]
    return PlantedTrial(name, picture, work.failed, float(errors[seen & ~(moving & moved)].mean()), *counts)
