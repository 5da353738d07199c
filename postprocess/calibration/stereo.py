"""Both lenses, their relative pose and the mirroring, from views that may be unpaired, mispaired or spoilt."""

from dataclasses import dataclass

import cv2
import numpy as np

from postprocess.calibration.board import Board
from postprocess.calibration.lens import LENS_MODEL, LensFit, fit_lens, stacked_poses, tilt_spread
from postprocess.calibration.matching import Match, match_views
from postprocess.imaging import grid

MIN_VIEWS = 8
MIN_TILT_DEGREES = 3.0
_OUTLIER = 3.0
"""A view fits badly if its error is this many times the median,"""
_GOOD_ENOUGH = 1e-4
"""and is more than this share of the frame's width."""

BoardViews = dict[str, np.ndarray]
"""One camera's views by name. No name is used by both cameras."""


class PoorViewsError(Exception):
    """The views do not determine the rig. The message says why, and what to shoot."""


@dataclass(frozen=True)
class StereoFit:
    """In pixels of the whole un-mirrored frame."""

    sharp: LensFit
    blur: LensFit
    rotation: np.ndarray
    """A point X in the sharp camera's axes is R X + t in the blur camera's. R as a rotation vector."""
    translation_mm: np.ndarray
    mirrored: bool
    pairs: list[tuple[str, str]]


def fit_stereo(
    sharp: BoardViews,
    blur: BoardViews,
    namesakes: dict[str, str],
    board: Board,
    shape: grid.Shape,
    dropped: dict[str, str],
) -> StereoFit:
    """Adds the views that it leaves out to `dropped`, with the reason, even if it then raises PoorViewsError."""
    blur, blur_lens = _sound_views(_facing(blur, board), "the blur camera", board, shape, dropped)
    sharp, sharp_lens = _sound_views(_facing(sharp, board), "the sharp camera", board, shape, dropped)
    flipped = _facing({name: unmirrored(view, shape) for name, view in sharp.items()}, board)
    readings = [(sharp, sharp_lens), (flipped, fit_lens(list(flipped.values()), board, shape))]

    sharp_names, blur_names = list(sharp), list(blur)
    named = {sharp_names.index(s): blur_names.index(b) for s, b in namesakes.items() if s in sharp and b in blur}
    matches = [match_views(lens, blur_lens, board, named) for _, lens in readings]
    mirrored = _is_mirrored(*matches)
    sharp, sharp_lens = readings[mirrored]
    pairs = {(sharp_names[m.sharp], blur_names[m.blur]): m.order for m in matches[mirrored]}
    for name in sorted({*sharp, *blur}.difference(*pairs)):
        dropped[name] = "no view of the other camera shows the board in the same place"

    while True:
        _need_enough(len(pairs), "the two cameras together")
        views = [sharp[name] for name, _ in pairs], [blur[name][order] for (_, name), order in pairs.items()]
        lenses, rotation, translation = _adjust(views, (sharp_lens, blur_lens), board, shape)
        bad = _outliers(list(pairs), np.maximum(lenses[0].errors, lenses[1].errors), shape)
        if not bad:
            return StereoFit(*lenses, rotation, translation, mirrored, list(pairs))
        for pair, error in bad.items():
            dropped |= dict.fromkeys(pair, f"the two cameras disagree by {error:.2f} px: did the board move?")
            del pairs[pair]


def unmirrored(view: np.ndarray, shape: grid.Shape) -> np.ndarray:
    return (view * (-1, 1) + (shape[1] - 1, 0)).astype(np.float32)


def parallax_distance_m(fit: StereoFit, pixels: np.ndarray, downsample: int) -> float:
    """Beyond this distance, parallax is under one output pixel at all of the blur camera's `pixels` (n, 2)."""
    focal, centre = fit.blur.intrinsics.diagonal()[:2], fit.blur.intrinsics[:2, 2]
    shifts_at_1_mm = focal * fit.translation_mm[:2] - (pixels - centre) * fit.translation_mm[2]
    return float(np.linalg.norm(shifts_at_1_mm, axis=1).max() / downsample / 1000)


def _facing(views: BoardViews, board: Board) -> BoardViews:
    return {name: board.from_the_front(view) for name, view in views.items()}


def _sound_views(
    views: BoardViews, whose: str, board: Board, shape: grid.Shape, dropped: dict[str, str]
) -> tuple[BoardViews, LensFit]:
    while True:
        _need_enough(len(views), whose)
        lens = fit_lens(list(views.values()), board, shape)
        bad = _outliers(list(views), lens.errors, shape)
        if not bad:
            break
        for name, error in bad.items():
            dropped[name] = f"it fits badly, by {error:.2f} px: was the board bent, or the picture blurred?"
            del views[name]
    if not tilt_spread(lens) >= MIN_TILT_DEGREES:
        raise PoorViewsError(
            "the board is tilted too much alike in all views, which leaves the focal length open. "
            "Add views with it leaning about 30 degrees to the left, to the right, forwards and backwards"
        )
    return views, lens


def _need_enough(count: int, whose: str) -> None:
    if count < MIN_VIEWS:
        raise PoorViewsError(f"too few usable views from {whose}: {count}. At least {MIN_VIEWS} are needed; shoot 20")


def _is_mirrored(as_seen: list[Match], in_mirror: list[Match]) -> bool:
    fewer, more = sorted((len(as_seen), len(in_mirror)))
    if more < MIN_VIEWS:
        raise PoorViewsError(
            f"too few pairs of views agree on where the cameras stand: {more}, and {MIN_VIEWS} are needed. "
            "Both cameras must shoot each view together, and must not move against each other between views"
        )
    if fewer > 0.75 * more:
        raise PoorViewsError(
            "the views do not tell whether the sharp camera is mirrored. "
            "Add views with the board off centre, turned and tilted in different ways"
        )
    return len(in_mirror) > len(as_seen)


def _outliers[ViewKey](names: list[ViewKey], errors: np.ndarray, shape: grid.Shape) -> dict[ViewKey, float]:
    """Only the worst: a very bad view spoils the fit of good ones."""
    limit = max(_OUTLIER * np.median(errors), _GOOD_ENOUGH * shape[1], errors.max() / 2)
    return {name: float(error) for name, error in zip(names, errors, strict=True) if error > limit}


def _adjust(
    views: tuple[list[np.ndarray], list[np.ndarray]], start: tuple[LensFit, LensFit], board: Board, shape: grid.Shape
) -> tuple[tuple[LensFit, LensFit], np.ndarray, np.ndarray]:
    """Everything at once, so that both cameras must agree on each board's pose."""
    guess = [values.copy() for lens in start for values in (lens.intrinsics, lens.distortion)]
    _, sharp_k, sharp_d, blur_k, blur_d, turn, shift, _, _, turns, places, errors = cv2.stereoCalibrateExtended(
        [board.points()] * len(views[0]), views[0], views[1], guess[0], guess[1], guess[2], guess[3], shape[::-1],
        np.eye(3), np.zeros((3, 1)), flags=LENS_MODEL | cv2.CALIB_USE_INTRINSIC_GUESS,
    )  # fmt: skip
    rotation, shift, poses = cv2.Rodrigues(turn)[0].ravel(), shift.ravel(), stacked_poses(turns, places)
    seen_by_blur = np.array([np.ravel(cv2.composeRT(pose[:3], pose[3:], rotation, shift)[:2]) for pose in poses])
    sharp = LensFit(sharp_k, sharp_d.ravel(), poses, errors[:, 0])
    blur = LensFit(blur_k, blur_d.ravel(), seen_by_blur, errors[:, 1])
    return (sharp, blur), rotation, shift
