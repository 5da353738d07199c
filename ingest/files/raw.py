"""Any raw file, opened so that a part of it can be developed: linear sRGB in the camera's white balance."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rawpy

from ingest.files import arw
from ingest.files.images import read_bytes, refuse_absurd_size
from ingest.pair import UnusableFileError
from postprocess.denoising import SENSOR_FROM_SRGB
from postprocess.imaging import bayer
from postprocess.imaging.grid import Shape
from postprocess.imaging.resampling import Picture
from postprocess.imaging.warp import Box, translation, zoom
from rig.camera_models import FrameSize
from rig.config import BayerOrder

BAYER_ORDERS = ("RGGB", "GRBG", "GBRG", "BGGR")
"""In the order of red's place in the cell, row by row."""
_LEVELS_ALIKE = 0.01
"""LibRaw's white level may lie a few values under the format's."""
_ROWS_COMPARED = 15
"""One row in this many. It is odd, so that both kinds of row are met."""
_unpacker_faults: dict[tuple, str] = {}


@dataclass(frozen=True)
class Raw:
    shape: Shape
    """Of the sensor data."""
    origin: tuple[int, int]
    """Where the picture starts in the sensor data: x and y."""
    size: FrameSize
    """The picture's, which is that of the camera's JPEG where the file says so."""

    def develop(self, box: Box, half_size: bool) -> Picture:
        """About `box` of the sensor data, with `from_crop` starting from the sensor's pixels."""
        raise NotImplementedError


@dataclass(frozen=True)
class Mosaic(Raw):
    """A Bayer sensor's, which is developed here, and only where it is needed."""

    values: Callable[[slice, slice], np.ndarray]
    order: str
    black: np.ndarray
    scales: np.ndarray
    """With `black`, they take red, green and blue to 0..1, white-balanced."""
    to_srgb: np.ndarray

    @classmethod
    def of_image(cls, image: np.ndarray, order: BayerOrder, black: int, white: int) -> Mosaic:
        """A bare mosaic says nothing of its colours, so they stay the sensor's own."""
        sites, (height, width) = image.astype(np.uint16, copy=False), image.shape
        levels = np.full(3, black), np.full(3, 1 / (white - black))
        return cls((height, width), (0, 0), (width, height), lambda *box: sites[box], order, *levels, np.eye(3))

    def develop(self, box: Box, half_size: bool) -> Picture:
        red = divmod(BAYER_ORDERS.index(self.order), 2)
        rows, columns = (_whole_cells(side, first) for side, first in zip(box, red, strict=True))
        develop, scale = (bayer.develop_half_size, 0.5) if half_size else (bayer.develop_full_size, 1.0)
        pixels = develop(self.values(rows, columns), self.black, self.scales, self.to_srgb)
        return Picture(pixels, bayer.WHITE, zoom(scale, scale) @ translation(-columns.start, -rows.start), linear=True)


@dataclass(frozen=True)
class Developed(Raw):
    """By LibRaw, or by a camera that saves linear pictures."""

    pixels: np.ndarray
    white: float

    def develop(self, box: Box, half_size: bool) -> Picture:
        part = self.pixels[box]
        pixels = part.copy() if part.shape[2:] == (3,) else np.dstack([part] * 3)
        return Picture(pixels, self.white, translation(-box[1].start, -box[0].start), linear=True)


def read_raw(path: Path, by_libraw: bool = False) -> Raw:
    """Sensors other than Bayer's, and all with `by_libraw`, get the paper's development."""
    data = read_bytes(path)
    sony = arw.read_arw(path, data) if path.suffix.lower() == ".arw" else None
    if sony and sony.is_plain and not by_libraw:
        if sony.packing not in _unpacker_faults:
            _unpacker_faults[sony.packing] = unpacker_fault(path, sony)
        if not _unpacker_faults[sony.packing]:
            return _within_sensor(path, _unpacked_here(sony))
    with _named(path):
        file = _unpack(path, data)
        return _within_sensor(path, (None if by_libraw else _as_mosaic(file)) or _developed(file))


def develop_whole(path: Path) -> np.ndarray:
    """The whole picture at full size: linear RGB, uint16."""
    raw = read_raw(path)
    picture = raw.develop((slice(0, raw.shape[0]), slice(0, raw.shape[1])), half_size=False)
    framed = picture.cut_out(raw.origin, raw.size)
    return cv2.addWeighted(framed, 65535 / picture.white, framed, 0, 0, dtype=cv2.CV_16U)


def develop_with_libraw(file: rawpy.RawPy) -> np.ndarray:
    """The paper's development. LibRaw's turning, brightening and lowering of the white level are all off."""
    return file.postprocess(
        demosaic_algorithm=rawpy.DemosaicAlgorithm.AHD,
        use_camera_wb=True,
        no_auto_bright=True,
        adjust_maximum_thr=0.0,
        user_flip=0,
        gamma=(1, 1),
        output_bps=16,
    )


def unpacker_fault(path: Path, sony: arw.Arw) -> str:
    """What our reading of a file and LibRaw's differ in. Empty if they agree."""
    with _named(path):
        ours, theirs = _within_sensor(path, _unpacked_here(sony)), _as_mosaic(_unpack(path, sony.data))
    assert isinstance(ours, Mosaic)
    if theirs is None or (ours.origin, ours.size, ours.order) != (theirs.origin, theirs.size, theirs.order):
        return "the picture's place on the sensor"
    (left, top), (width, height) = ours.origin, ours.size
    box = slice(top, top + height, _ROWS_COMPARED), slice(left, left + width)
    agree = {
        "the sensor's values": np.array_equal(ours.values(*box), theirs.values(*box)),
        "the black level": np.allclose(ours.black, theirs.black, atol=1),
        "the white balance": np.allclose(ours.scales, theirs.scales, rtol=_LEVELS_ALIKE, atol=0),
    }
    return " and ".join(name for name, alike in agree.items() if not alike)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except rawpy.LibRawFileUnsupportedError as error:
        raise UnusableFileError(
            f"{path} is damaged, or of a kind that LibRaw does not know. Copy it again, or convert it to DNG"
        ) from error
    except rawpy.LibRawError as error:
        raise UnusableFileError(f"{path} is truncated or corrupt: LibRaw cannot read it. Copy it again") from error


def _unpack(path: Path, data: bytes) -> rawpy.RawPy:
    file = rawpy.imread(io.BytesIO(data))
    refuse_absurd_size(path, file.sizes.width, file.sizes.height)
    # A sensor's black lies above zero, so a row of zeros is a hole in the file, which LibRaw passes over.
    (left, top), (width, height) = _frame(file)
    rows = file.raw_image_visible[top : top + height, left : left + width]
    if min(file.black_level_per_channel) > 0 and not rows[:, :: max(width // 64, 1)].any(axis=1).all():
        raise UnusableFileError(f"{path} is truncated or corrupt: part of its sensor data is blank. Copy it again")
    return file


def _frame(file: rawpy.RawPy) -> tuple[tuple[int, int], FrameSize]:
    """The picture's origin and size in LibRaw's visible area: all of that, unless the file names a part."""
    sizes = file.sizes
    left, top = sizes.crop_left_margin - sizes.left_margin, sizes.crop_top_margin - sizes.top_margin
    fits = 0 <= left <= sizes.width - sizes.crop_width and 0 <= top <= sizes.height - sizes.crop_height
    if sizes.crop_width and sizes.crop_height and fits:
        return (left, top), (sizes.crop_width, sizes.crop_height)
    return (0, 0), (sizes.width, sizes.height)


def _unpacked_here(sony: arw.Arw) -> Mosaic:
    levels = np.full(3, sony.black), sony.gains / (arw.WHITE - sony.black)
    return Mosaic(sony.shape, sony.origin, sony.size, sony.mosaic, "RGGB", *levels, np.linalg.inv(SENSOR_FROM_SRGB))


def _as_mosaic(file: rawpy.RawPy) -> Mosaic | None:
    """None unless it is a plain Bayer sensor whose colours are known."""
    pattern, shape = file.raw_pattern, (file.sizes.height, file.sizes.width)
    if pattern is None or pattern.shape != (2, 2) or file.sizes.pixel_aspect != 1:
        return None
    sites = file.raw_image_visible
    top, left = file.sizes.top_margin, file.sizes.left_margin
    colours = [file.raw_color(top + row, left + column) for row in (0, 1) for column in (0, 1)]
    order, to_srgb = "".join(chr(file.color_desc[colour]) for colour in colours), _to_srgb(file)
    if order not in BAYER_ORDERS or to_srgb is None or sites.shape != shape:
        return None
    red, green, blue, other_green = file.black_level_per_channel
    black = np.array([red, (green + other_green) / 2, blue])
    as_shot = np.array(file.camera_whitebalance[:3])
    gains = as_shot if as_shot.min() > 0 else np.array(file.daylight_whitebalance[:3])
    scales = gains / gains.min() / (file.white_level - black)
    return Mosaic(shape, *_frame(file), lambda *box: file.raw_image_visible[box], order, black, scales, to_srgb)


def _to_srgb(file: rawpy.RawPy) -> np.ndarray | None:
    """From LibRaw's table of cameras, or else from the file itself, as a DNG has it."""
    if (from_xyz := file.rgb_xyz_matrix[:3]).any():
        return np.linalg.inv(bayer.sensor_from_srgb(from_xyz))
    return file.color_matrix[:, :3] if file.color_matrix.any() else None


def _developed(file: rawpy.RawPy) -> Developed:
    visible, frame = (file.sizes.height, file.sizes.width), _frame(file)
    pixels = develop_with_libraw(file)
    height, width = pixels.shape[:2]
    if (height, width) != visible:  # LibRaw has resampled oblong or diagonal pixels.
        frame = (0, 0), (width, height)
    return Developed((height, width), *frame, pixels, 65535)


def _within_sensor(path: Path, raw: Raw) -> Raw:
    if any(np.add(raw.origin, raw.size) > raw.shape[::-1]):
        raise UnusableFileError(f"{path} is damaged: its picture lies outside its sensor data. Copy it again")
    return raw


def _whole_cells(side: slice, first: int) -> slice:
    """The part of `side` that starts on a red site and holds whole cells."""
    start = side.start + (side.start - first) % 2
    return slice(start, side.stop - (side.stop - start) % 2)
