"""Running a network over a picture of any size, a tile at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from postprocess.imaging.pixels import quantise, to_unit

TILE = 1024
STRIDE = 64
"""Networks halve their input several times. Tiles start at multiples of this, so that all see the same grid."""
_OVERLAP = 4 * STRIDE
_FADE = 1 / 4
"""The share of an overlap, in its middle, over which one tile fades into the next. Outside it a tile's edge, where the
network lacked context, is dropped."""

TileShape = tuple[int | None, int | None]
"""The rows and columns that a network insists on. None where it takes any."""


class _Axis(NamedTuple):
    starts: range
    tile: int
    overlap: int

    @staticmethod
    def of(length: int, fixed: int | None) -> _Axis:
        tile = fixed or TILE
        overlap = min(_OVERLAP, tile // 2)
        return _Axis(range(0, max(length - overlap, 1), tile - overlap), tile, overlap)


def in_tiles(restore: Callable[[np.ndarray], np.ndarray], picture: np.ndarray, fixed: TileShape) -> np.ndarray:
    """The result has the picture's shape and depth. `restore` maps (rows, columns, channels) in 0..1 to the same.

    Only one row of tiles is held as floats.
    """
    down, across = (_Axis.of(length, side) for length, side in zip(picture.shape, fixed, strict=False))

    def tile(top: int, left: int) -> np.ndarray:
        part = picture[top : top + down.tile, left : left + across.tile]
        lacking = [side - n if side else -n % STRIDE for n, side in zip(part.shape, fixed, strict=False)]
        padded = np.pad(part, [(0, lacking[0]), (0, lacking[1]), (0, 0)], mode="symmetric")
        return restore(to_unit(padded))[: part.shape[0], : part.shape[1]]

    def row(top: int) -> np.ndarray:
        columns = _faded((tile(top, left).swapaxes(0, 1) for left in across.starts), across)
        return np.hstack([part.swapaxes(0, 1) for part in columns])

    result = np.empty_like(picture)
    for top, rows in zip(down.starts, _faded(map(row, down.starts), down), strict=True):
        result[top : top + len(rows)] = quantise(rows, picture.dtype).reshape(rows.shape)
    return result


def _faded(pieces: Iterable[np.ndarray], axis: _Axis) -> Iterator[np.ndarray]:
    """Pieces that overlap along their first axis, as pieces that do not."""
    place = (np.arange(axis.overlap, dtype=np.float32) + 0.5) / max(axis.overlap, 1)
    earlier_share = np.clip(0.5 - (place - 0.5) / _FADE, 0, 1)[:, None, None]
    tail = None
    for start, piece in zip(axis.starts, pieces, strict=True):
        if tail is not None:
            piece[: axis.overlap] += earlier_share * (tail - piece[: axis.overlap])
        kept = len(piece) if start == axis.starts[-1] else axis.starts.step
        tail = piece[kept:]
        yield piece[:kept]
