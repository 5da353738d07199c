"""What a picture shows of its shake, for each cell, in terms that hardly depend on what it is of.

Shake lowers the fine detail along its own direction, and repeats it along its own path. Convolutions alone are slow to
learn the squares and ratios that show this.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

CELL = 32
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""Of second differences, as (down, across)."""
_REACH = 3
_LAGS = tuple((y, x) for y in range(_REACH + 1) for x in range(-_REACH, _REACH + 1) if y or x > 0)
"""At which the detail is correlated with itself. The opposite lags would say the same."""
_ENERGY_SCALES, _ECHO_SCALES = 4, 3
CHANNELS = _ENERGY_SCALES * len(_DIRECTIONS) + _ECHO_SCALES * len(_LAGS)
_GAIN = 4
"""It brings the results near 1."""
_NOISE_ENERGY, _NOISE_DETAIL = 2e-4, 1e-3
"""Those of about half a grey level, under which a flat place says nothing."""
_CONTRAST_REMOVED = 0.8
"""The ratios tell the blur. The little that is left of the contrast tells how far to trust them."""


class Turn(NamedTuple):
    """One of a square's eight orientations. It is transposed first."""

    transposed: bool
    upside_down: bool
    mirrored: bool


def blur_signature(pictures: Tensor) -> Tensor:
    """(pictures, CHANNELS, cell rows, cell columns), of RGB in 0..1 whose sides are multiples of CELL."""
    grey, energies, echoes = (pictures[:, :1] + pictures[:, 1:2] + pictures[:, 2:]) * (_GAIN / 3), [], []
    for scale in range(_ENERGY_SCALES):
        grey, cell = functional.avg_pool2d(grey, 2) if scale else grey, CELL >> scale
        at, twice = _shifted(grey), 2 * grey
        differences = [at(y, x) + at(-y, -x) - twice for y, x in _DIRECTIONS]
        energies.append(_cell_means([each * each for each in differences], cell))
        if scale < _ECHO_SCALES:
            echoes.append(_echoes(differences[0] + differences[1], cell))
    logs = (torch.cat(energies, 1) + _NOISE_ENERGY).log()
    return torch.cat([logs - _CONTRAST_REMOVED * (logs.mean(1, keepdim=True) - 1), *echoes], 1)


@cache
def channels_after(turn: Turn) -> list[int]:
    """The signature of a turned picture is these channels of the picture's own."""

    def before(offset: tuple[int, int], offsets: tuple[tuple[int, int], ...]) -> int:
        y, x = (-length if flipped else length for length, flipped in zip(offset, turn[1:], strict=True))
        y, x = (x, y) if turn.transposed else (y, x)
        return offsets.index((y, x) if (y, x) in offsets else (-y, -x))

    channels: list[int] = []
    for offsets in (_DIRECTIONS,) * _ENERGY_SCALES + (_LAGS,) * _ECHO_SCALES:
        channels += [len(channels) + before(offset, offsets) for offset in offsets]
    return channels


def _echoes(detail: Tensor, cell: int) -> Tensor:
    """The autocorrelation in each cell. Contrast is evened out first, so that one strong edge does not decide it."""
    energy = detail * detail
    for down, across in _DIRECTIONS[:2]:
        at = _shifted(energy)
        energy = sum((at(n * down, n * across) for n in (-2, -1, 1, 2)), energy) / 5
    detail = detail * (energy + _NOISE_DETAIL).rsqrt().sqrt()
    at = _shifted(detail)
    products = _cell_means([detail * at(*lag) for lag in ((0, 0), *_LAGS)], cell)
    return _GAIN * products[:, 1:] / (products[:, :1] + 2 * _NOISE_DETAIL)


def _shifted(plane: Tensor) -> Callable[[int, int], Tensor]:
    """The plane as seen from so far down and across. Convolutions of one channel take ten times as long as slices."""
    padded = functional.pad(plane, (_REACH, _REACH + 1) * 2, "replicate")
    return lambda y, x: padded[..., _REACH + y : y - _REACH - 1, _REACH + x : x - _REACH - 1]


def _cell_means(planes: list[Tensor], cell: int) -> Tensor:
    strips = [plane.reshape(plane.shape[0], 1, -1, cell, plane.shape[3]).mean(3) for plane in planes]
    joined = torch.cat(strips, 1)
    return joined.reshape(*joined.shape[:3], -1, cell).mean(4)
