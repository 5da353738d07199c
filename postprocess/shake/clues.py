"""What the network of polish.py is shown: maps of the sharp image's cells, each squeezed to about -1..1.

It was trained on exactly these, so any change here means training it again.
"""

import cv2
import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import DARK, Near, smooth
from postprocess.imaging.pixels import resize
from postprocess.imaging.warp import translation, zoom
from postprocess.shake import flows, reblur
from postprocess.shake.comparison import Comparison, Level
from postprocess.shake.relief import Relief

COUNT = 35
ACROSS, SIDEWAYS = [1, 3, 12, 17, 19, 29, 33], [21, 24, 30]
"""These clues change sign with the direction across the parallax, and in a mirror."""
_SIGMA, _CELL = 1.0, 2
"""Finer than the fit's last level, so that the images have something to say that the relief has not heard."""
_BLOCK = 16
"""The network halves the cells four times."""
_LAMP_GAIN = 2.5
"""A clipped pixel is taken to have lost this many times its light."""


def find_clues(relief: Relief, level: Level) -> np.ndarray:
    """(clues, cell rows, cell columns). `level` is any of the pair's."""
    rows, columns = (_BLOCK * max(round(length / _CELL / _BLOCK), 1) for length in level.shape)
    level, cells = Level(level.sight, _SIGMA, _CELL, relief.model), (rows, columns)
    light = level.through_field(level.sharp.values)
    dark = DARK * max(float(np.nanmean(light)), 1e-5)
    found, looks = _found(relief, level, cells), _looks(light, level.sharp.clipped, dark, cells)
    comparison = level.compare(relief.model)
    asked = _asked_for(relief, level, comparison, light, dark, cells)
    overall, broad = _overall(relief, level, comparison.noise / dark), _broad(relief, level, cells)
    return np.array([np.broadcast_to(each, cells) for each in (*found, *looks, *asked, *overall, *broad)], np.float32)


def _overall(relief: Relief, level: Level, noise: float) -> list[float]:
    """The parallax's direction, the shake's direction and size, the noise, and whether things may move."""
    (xx, xy), (_, yy) = np.cov(level.focal * relief.model.shake.poses[:, :2].T, bias=True)
    slant = np.array([xx - yy, 2 * xy]) / (xx + yy + 1)
    return [*relief.axes[:, 0], *slant, np.log1p(np.sqrt(xx + yy)) / 2, np.log(noise) / 4 + 1.5, level.sight.moving]


def _broad(relief: Relief, level: Level, cells: grid.Shape) -> list[np.ndarray | float]:
    """The smooth field's own opinion, and what a misjudged shutter or vignette follows: the place, and the path."""
    shake, (y, x) = relief.model.shake, np.ix_(*(np.linspace(-1, 1, count) for count in cells))
    opinion = np.tensordot(relief.axes.T, grid.spread(relief.field, cells) - relief.model.layers(cells)[:2], 1)
    chord = relief.axes.T @ (shake.poses[-1, :2] - shake.poses[0, :2]) * level.focal
    return [*2 * opinion, x, y, *np.arcsinh(chord / 8), 10 * shake.rolling]


def _found(relief: Relief, level: Level, cells: grid.Shape) -> list[np.ndarray]:
    """The relief, and the backdrop less what a homography would do."""
    field, rigid = relief.model.field[:2], flows(level.node_rays.reshape(2, -1))
    amounts = np.linalg.lstsq(rigid.reshape(len(rigid), -1).T, field.ravel())[0]
    bent = np.tensordot(relief.axes.T, field - np.tensordot(amounts, rigid, 1).reshape(field.shape), 1)
    along, across, gain, blur = grid.interpolate(relief.layers, cells)
    return [2 * along, 2 * across, *2 * grid.spread(bent, cells), 2 * gain, np.arcsinh(blur)]


def _looks(light: np.ndarray, clipped: np.ndarray, dark: float, cells: grid.Shape) -> list[np.ndarray]:
    """The sharp image, whose edges say where a thing may end."""
    logs = np.log(np.fmax(light, 0) / dark + 1)
    edges = [np.log1p(5 * np.abs(resize(cv2.Sobel(logs, -1, x, 1 - x), cells))) / 2 for x in (1, 0)]
    logs, known = resize(logs, cells), resize(np.isfinite(light) - 3 * clipped, cells)
    return [logs / 2 - 1, np.arcsinh(8 * (logs - smooth(logs, 3))) / 2, *edges, known]


def _asked_for(
    relief: Relief, level: Level, comparison: Comparison, light: np.ndarray, dark: float, cells: grid.Shape
) -> list[np.ndarray]:
    """Which way the residuals still pull each cell, and how much they can tell there."""
    homographies = relief.model.shake.homographies(level.intrinsics)
    views, weights = comparison.views, comparison.weights
    along, across = relief.axes.T @ np.nan_to_num([views.slopes_x.mean(0), views.slopes_y.mean(0)]) * weights
    misfit = comparison.residuals * weights
    at_points = misfit * weights, misfit**2, along**2, across**2, along * across
    by_lamps = _by_lamps(level, light, dark, homographies, relief.axes, weights.reshape(level.cells) == 0)
    pull, misfit, along, across, both, *lamp_pulls, lamps = _carried_back(
        [*at_points, *by_lamps], level, homographies, cells
    )
    sharp = resize(level.corrected, cells)
    return [
        *(np.arcsinh(3 * smooth(pull * slopes, 1)) / 2 for slopes in _slopes(sharp, relief.axes) / _CELL),
        np.arcsinh(pull * np.nan_to_num(sharp) / 20) / 2,
        np.log1p(4 * misfit) / 2,
        *np.log1p([20 * along, 20 * across]) / 4,
        both / (along + across + 0.1),
        *(10 * each / (lamps + 0.005) for each in lamp_pulls),
        lamps / (lamps + 0.005),
    ]


def _by_lamps(
    level: Level, light: np.ndarray, dark: float, homographies: np.ndarray, axes: np.ndarray, unused: np.ndarray
) -> list[np.ndarray]:
    """The pull of the streaks that the fit leaves out, and their strength. A lamp's unknown light cancels around it."""
    lamps = light * (1 + _LAMP_GAIN * level.through_field(level.sharp.clipped))
    reblurred = reblur.look(smooth(lamps, 1.35), homographies, level.points).values.mean(0).reshape(level.cells)
    observed = smooth(level.blur.values, 1.4)[level.samples]
    seen, expected = (np.log(np.clip(image, 0, 1) + 4 * dark) for image in (observed, reblurred))
    unused = unused & np.isfinite(seen - expected)
    ratio, slopes = np.nan_to_num(seen - expected), _slopes((seen + expected) / 2, axes) * unused
    ratio -= Near(unused, 3)(ratio)
    return [smooth(each, 3.5) for each in (*slopes * ratio, (slopes**2).sum(0))]


def _slopes(image: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.tensordot(axes.T, np.nan_to_num(np.gradient(image)[::-1]), 1)


def _carried_back(maps: list[np.ndarray], level: Level, homographies: np.ndarray, cells: grid.Shape) -> np.ndarray:
    """Eight maps of the level's points, each averaged along the streak that a cell leaves."""
    fours = [cv2.merge([each.reshape(level.cells).astype(np.float32) for each in maps[n : n + 4]]) for n in (0, 4)]
    to_points = np.diag([1, 1, level.stride]) @ translation(*-level.points[:, 0])
    sums, flags = np.zeros((2, *cells, 4), np.float32), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    for back in to_points @ np.linalg.inv(homographies) @ zoom(*np.divide(level.shape, cells)[::-1]):
        for total, four in zip(sums, fours, strict=True):
            total += cv2.warpPerspective(four, back, cells[::-1], None, flags)
    return np.moveaxis(sums, 3, 1).reshape(8, *cells) / len(homographies)
