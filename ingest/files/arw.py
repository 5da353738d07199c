"""Sony's raw file: its directory, whether it is whole, and the sensor values of a part of it."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit
from PIL import TiffImagePlugin

from ingest.files.images import refuse_absurd_size
from ingest.pair import UnusableFileError
from rig.camera_models import model_of

WHITE = 16383
_MARGIN_ROWS, _MARGIN_COLUMNS = 8, 64
_COMPRESSED, _PLAIN = 32767, 1
_MODEL, _SUB_DIRECTORIES = 0x110, 0x14A
_WIDTH, _HEIGHT, _COMPRESSION, _STRIP_START, _STRIP_BYTES = 0x100, 0x101, 0x103, 0x111, 0x117
_KNEES, _BLACK_LEVELS, _WHITE_BALANCE, _PATTERN = 0x7010, 0x7310, 0x7313, 0x828E
_CROP_ORIGIN, _CROP_SIZE = 0xC61F, 0xC620


@dataclass(frozen=True)
class Arw:
    data: bytes
    model: str
    tags: dict[int, tuple[int, ...]]
    """Those of the sensor data's directory."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.tags[_HEIGHT][0], self.tags[_WIDTH][0]

    @property
    def black(self) -> float:
        return float(np.mean(self.tags[_BLACK_LEVELS]))

    @property
    def gains(self) -> np.ndarray:
        """The camera's white balance for red, green and blue. The smallest is 1."""
        gains = np.array(self.tags[_WHITE_BALANCE])[[0, 1, 3]]
        return gains / gains.min()

    @property
    def origin(self) -> tuple[int, int]:
        """Where the JPEG's frame starts in the sensor data: x and y."""
        return self.tags[_CROP_ORIGIN][0], self.tags[_CROP_ORIGIN][1]

    @property
    def size(self) -> tuple[int, int]:
        return self.tags[_CROP_SIZE][0], self.tags[_CROP_SIZE][1]

    @property
    def packing(self) -> tuple[object, ...]:
        """What files share that are stored alike."""
        return self.model, self.shape, self.tags[_STRIP_BYTES]

    @property
    def is_plain(self) -> bool:
        """Whether everything needed to develop it is in the open, so that LibRaw is not needed."""
        model = model_of(self.model)
        return (
            model is not None
            and model.own_unpacker
            and self._strip() is not None
            and all(len(self.tags.get(tag, ())) == 2 for tag in (_CROP_ORIGIN, _CROP_SIZE))
            and all(len(self.tags.get(tag, ())) == 4 for tag in (_KNEES, _BLACK_LEVELS, _WHITE_BALANCE))
            and min(self.tags[_WHITE_BALANCE]) > 0
            and self.tags.get(_PATTERN) == (0, 1, 1, 2)
        )

    def mosaic(self, rows: slice, columns: slice) -> np.ndarray:
        """Sensor values, as LibRaw unpacks them."""
        strip = self._strip()
        assert strip is not None
        if strip.dtype == np.uint16:
            return strip[rows, columns].copy()
        edges = [0, *(knee >> 2 & 0xFFF for knee in self.tags[_KNEES]), 4095]
        steps = 1 << np.searchsorted(edges[1:-1], np.arange(4095), side="right")
        curve = np.concatenate([[0], np.cumsum(steps)])[::2].astype(np.uint16)
        first, last = columns.start // 32, -(-columns.stop // 32)
        return _unpack(strip[rows], first, last, curve)[:, columns.start - 32 * first : columns.stop - 32 * first]

    def _strip(self) -> np.ndarray | None:
        """Rows of 16-bit values, or of pairs of 64-bit words if compressed. None for another camera's packing."""
        (height, width), size = self.shape, self.tags[_STRIP_BYTES][0]
        strip = np.frombuffer(self.data, np.uint8, size, self.tags[_STRIP_START][0])
        if self.tags[_COMPRESSION][0] == _COMPRESSED and size == height * width and width % 32 == 0:
            return strip.view("<i8").reshape(height, -1, 2)
        if self.tags[_COMPRESSION][0] in (_PLAIN, _COMPRESSED) and size == 2 * height * width:
            return strip.view("<u2").reshape(height, width)
        return None

    def is_damaged(self) -> bool:
        """A sensor's black is far above zero, so zeros are a hole in the file. Impossible values are garbage."""
        strip = self._strip()
        if strip is None:
            return False
        # What lies around the picture may be padding.
        (height, width), stated = self.shape, {_CROP_ORIGIN, _CROP_SIZE} <= self.tags.keys()
        left, top = self.origin if stated else (0, _MARGIN_ROWS)
        across, down = self.size if stated else (width - _MARGIN_COLUMNS, height - 2 * _MARGIN_ROWS)
        inner, first, last = strip[top : top + down], -(-left // 64), min(left + across, width) // 64
        if strip.dtype == np.uint16:
            runs = inner[:, 64 * first : 64 * last].reshape(len(inner), -1, 64).max(2)
            return bool(((runs == 0) | (runs > WHITE)).any())
        heads = inner[:, 4 * first : 4 * last, 0].astype(np.int32)
        return bool(((heads & 0x7FF) < np.maximum(heads >> 11 & 0x7FF, 1)).any() or (heads == -1).any())


def read_arw(path: Path, data: bytes) -> Arw | None:
    """Refuses a truncated or damaged file, which LibRaw would decode without a word. None for another layout."""
    try:
        top = _directory(data, None)
        tags = _directory(data, top[_SUB_DIRECTORIES][0])
        arw = Arw(data, "".join(top.get(_MODEL, ())), tags)
        refuse_absurd_size(path, *arw.shape[::-1])
        end = tags[_STRIP_START][0] + tags[_STRIP_BYTES][0]
        if end > len(data):
            raise UnusableFileError(f"{path} is truncated: it has {len(data):,} of {end:,} bytes. Copy it again")
        if arw.is_damaged():
            raise UnusableFileError(f"{path} is corrupt: part of its sensor data is blank or garbled. Copy it again")
    except KeyError, IndexError, OSError, SyntaxError, TypeError, ValueError, struct.error:
        return None
    return arw


def _directory(data: bytes, offset: int | None) -> dict[int, tuple]:
    # Pillow asks a bare BytesIO for its buffer, which copies the whole file.
    directory, file = TiffImagePlugin.ImageFileDirectory_v2(data[:8]), io.BufferedReader(io.BytesIO(data))
    file.seek(directory.next if offset is None else offset)
    directory.load(file)
    return {tag: tuple(value) if isinstance(value, tuple | bytes) else (value,) for tag, value in directory.items()}


@njit(cache=True, nogil=True)
def _unpack(blocks: np.ndarray, first: int, last: int, curve: np.ndarray) -> np.ndarray:
    """A block is 16 same-colour pixels: their maximum and minimum, those two's places, and 14 steps of 7 bits."""
    out = np.empty((len(blocks), 32 * (last - first)), np.uint16)
    steps = np.zeros(16, np.int64)
    for row in range(len(blocks)):
        line = out[row]
        for block in range(2 * first, 2 * last):
            low, high = blocks[row, block, 0], blocks[row, block, 1]
            top, bottom, top_at, bottom_at = low & 0x7FF, low >> 11 & 0x7FF, low >> 22 & 15, low >> 26 & 15
            span = top - bottom
            shift = (span >= 0x80) + (span >= 0x100) + (span >= 0x200) + (span >= 0x400)
            for i in range(4):
                steps[i] = low >> (30 + 7 * i) & 127
            steps[4] = low >> 58 & 63 | (high & 1) << 6
            for i in range(9):
                steps[5 + i] = high >> (1 + 7 * i) & 127
            start = 32 * (block // 2 - first) + block % 2
            for i in range(16):
                step = steps[np.uint64(i - (i > top_at) - (i > bottom_at and bottom_at != top_at))]
                line[np.uint64(start + 2 * i)] = curve[np.uint64(min(bottom + (step << shift), 0x7FF))]
            line[start + 2 * bottom_at] = curve[bottom]
            line[start + 2 * top_at] = curve[top]
    return out
