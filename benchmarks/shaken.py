"""Real pictures under recorded shakes of every size, as cameras with other tone curves would have them."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.plantings import Bed
from benchmarks.real_pairs import PlantedTrial, run_planting
from capture.simulator.motion import hand_path
from capture.simulator.take import Take
from ingest.files.images import read_image
from postprocess.imaging import grid, tone
from postprocess.imaging.light import DARK, smooth
from postprocess.imaging.pixels import resize, srgb_decode, to_unit
from postprocess.shake import MOTIONS, Shake
from realblur.learning.variations import log_uniform
from rig.simulator_settings import SimulatorSettings

CURVES = tone.CURVES | {"gamma 2.2": lambda codes: codes**2.2}
_SIZES_PX = (4, 20, 50, 100, 150)
_SHAPE, _LARGE = (773, 680), (2124, 2040)
"""Of the paper's output, which the sizes are for. The second has three times the side."""
_PICTURES = ("realblur-frames/*_gt_*", "real-pairs/still/sharp/*.jpg", "koehler/sharp/*", "scenes/*.jpg")
_CODES = np.linspace(0, 1, 4096, dtype=np.float32)
_WHITE, _CELLS = 0.96, (48, 48)


def pictures(data: Path) -> list[Path]:
    return [path for pattern in _PICTURES for path in sorted(data.glob(pattern))]


def run_shakes(seed: int, recording: Path, picture: Path) -> list[PlantedTrial]:
    """Two shakes from each range of sizes, and two of a large picture if there is room. The curves go round."""
    rng, whole = np.random.default_rng([seed, *picture.stem.encode()]), read_image(picture)
    trials, first = [], rng.integers(len(CURVES))
    kinds = [(f"{low} to {high} px", (low, high), _SHAPE) for low, high in pairwise(_SIZES_PX)]
    if min(whole.shape[:2]) >= max(_LARGE):
        kinds.append(("three times as large", (_SIZES_PX[0], _SIZES_PX[2]), _LARGE))
    for turn, (name, sizes, shape) in enumerate(2 * kinds):
        codes, curve = _part_of(whole, shape, rng), list(CURVES)[(first + turn + turn // len(kinds)) % len(CURVES)]
        size = log_uniform(rng, *sizes) * max(codes.shape) / max(_SHAPE)
        bed = shaken(codes, CURVES[curve], size, SimulatorSettings(shakes=str(recording)), rng)
        trials.append(run_planting(name, f"{picture.name}, {curve}", bed))
    return trials


def shaken(
    codes: np.ndarray,
    to_light: tone.Curve,
    size: float,
    hand: SimulatorSettings,
    rng: np.random.Generator,
) -> Bed:
    """Through a lens that `align` does not know. What is white in the picture was up to 20 times brighter."""
    (rows, columns), focal = codes.shape[:2], max(codes.shape) * rng.uniform(0.8, 1.6)
    intrinsics = np.array([[focal, 0, columns / 2], [0, focal, rows / 2], [0, 0, 1]])
    clipped = np.maximum(2 * smooth((codes.min(2, keepdims=True) > _WHITE).astype(np.float32), 1) - 1, 0)
    light = to_light(codes) * (1 + log_uniform(rng, 1, 20) * clipped)
    turns = hand_path(Take(int(rng.integers(1 << 30)), 1, size), hand, 1 / 80, 1 / 80, 1 / 2, focal).turns
    poses = np.zeros((16 + round(1.5 * size), len(MOTIONS)))
    poses[:, :3] = resize(turns - turns.mean(0), (len(poses), 3))
    shake, flags = Shake(poses), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    views = (
        cv2.warpPerspective(light, pose, (columns, rows), None, flags, cv2.BORDER_REFLECT)
        for pose in shake.homographies(intrinsics)
    )
    # Drawing the views has softened them by this much.
    halves, level = (smooth(light, 0.4), sum(views) / len(poses)), np.minimum(light, 1).mean()
    noise = log_uniform(rng, 0.02, 0.15) * np.sqrt(level)
    sharp, blur = (
        np.interp(rng.normal(half, share * noise * np.sqrt(half + DARK * level)), to_light(_CODES), _CODES)
        for half, share in zip(halves, (1, 0.3), strict=True)
    )
    places = grid.centres((rows, columns), _CELLS)
    offsets = grid.interpolate(shake.at_mean_position(intrinsics, places) - places, (rows, columns))
    return Bed(srgb_decode(sharp), srgb_decode(blur), [], offsets, np.zeros((rows, columns), bool))


def _part_of(picture: np.ndarray, shape: grid.Shape, rng: np.random.Generator) -> np.ndarray:
    """A small picture is left whole."""
    spare = min(np.divide(picture.shape[:2], shape))
    if spare < 1:
        return to_unit(picture)
    sides = (np.multiply(shape, max(rng.uniform(0.7, 1) * spare, 1))).astype(int)
    top, left = rng.integers(picture.shape[:2] - sides + 1)
    return resize(to_unit(picture[top : top + sides[0], left : left + sides[1]]), shape)
