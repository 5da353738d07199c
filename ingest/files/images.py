"""Developed pictures to and from files, at their own depth."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import simplejpeg
from isal import isal_zlib
from PIL import ExifTags, Image, TiffImagePlugin

from ingest.pair import UnusableFileError
from rig.config import MAX_FRAME_PIXELS, MAX_FRAME_SIDE
from rig.exif import RAW_SUFFIXES, UNREAD_SUFFIXES, VIDEO_SUFFIXES

MAX_FILE_BYTES = 2_000_000_000
HEADER_ERRORS = KeyError, OSError, SyntaxError, ValueError
_OVERSHOOT, _OUTLYING_SHARE = 0.1, 0.01
"""Filters and networks overshoot 0..1 a little. More than that is another scale, which clipping would ruin."""
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_GREY, _PNG_RGB, _PNG_FILTER_UP = 0, 2, 2
# Pillow refuses at twice its setting, which by default is below our limit.
Image.MAX_IMAGE_PIXELS = MAX_FRAME_PIXELS


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnusableFileError(f"{path} is over {MAX_FILE_BYTES:,} bytes, more than any picture needs")
    return path.read_bytes()


def refuse_absurd_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_FRAME_SIDE or width * height > MAX_FRAME_PIXELS:
        raise UnusableFileError(
            f"{path} claims {width} x {height} pixels; the limits are {MAX_FRAME_SIDE:,} a side "
            f"and {MAX_FRAME_PIXELS:,} in all"
        )


def read_image(path: Path) -> np.ndarray:
    """RGB or grey, uint8 or uint16. Floats of 0 to 1 become uint16. Transparency and orientation are ignored."""
    _refuse_other_kinds(path)
    data = read_bytes(path)
    try:
        size, is_jpeg, is_grey = picture_header(io.BytesIO(data))
        refuse_absurd_size(path, *size)
        if is_jpeg:  # OpenCV would fill in what a damaged JPEG lacks.
            image = simplejpeg.decode_jpeg(data, "GRAY" if is_grey else "RGB")
        else:
            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION | (0 if is_grey else cv2.IMREAD_ANYCOLOR)
            image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except Image.DecompressionBombError as error:
        raise UnusableFileError(f"{path} claims more than the limit of {MAX_FRAME_PIXELS:,} pixels") from error
    except (*HEADER_ERRORS, cv2.error) as error:
        raise UnusableFileError(f"{path} is damaged, or is not a picture") from error
    if image is None:
        raise UnusableFileError(f"{path} is damaged, or is stored in a way that OpenCV cannot decode")
    image = _in_whole_numbers(path, image)
    if image.shape[2:] == (3,):
        return image if is_jpeg else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    return image.reshape(image.shape[:2])


def _refuse_other_kinds(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        raise UnusableFileError(f"{path} is a video. Save its frames as PNG files first")
    if suffix in UNREAD_SUFFIXES:
        raise UnusableFileError(f"{path} is of a format that is not read ({suffix}). Convert it to PNG or TIFF")
    if suffix in RAW_SUFFIXES:
        raise UnusableFileError(f"{path} is a raw file, and a developed picture is needed here")


def picture_header(file: BinaryIO) -> tuple[tuple[int, int], bool, bool]:
    """The size, whether it is a JPEG, and whether it is grey."""
    is_tiff = file.read(4) in TiffImagePlugin.PREFIXES
    file.seek(0)
    if is_tiff:  # Pillow cannot open every TIFF, but reads its tags.
        tags = Image.Exif()
        tags.load_from_fp(file)
        return (tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]), False, False
    with Image.open(file) as header:
        return header.size, header.format in ("JPEG", "MPO"), header.mode in ("L", "LA")


def _in_whole_numbers(path: Path, image: np.ndarray) -> np.ndarray:
    if image.dtype in (np.uint8, np.uint16):
        return image
    if image.dtype.kind != "f":
        raise UnusableFileError(f"{path} holds values of type {image.dtype}. Save it with 8 or 16 bits, or as floats")
    if not np.isfinite(image).all():
        raise UnusableFileError(f"{path} holds values that are not finite")
    if np.mean((image < -_OVERSHOOT) | (image > 1 + _OVERSHOOT)) > _OUTLYING_SHARE:
        raise UnusableFileError(
            f"{path} holds floats from {image.min():g} to {image.max():g}, and white must be 1. Scale them to 0..1"
        )
    return np.rint(np.clip(image, 0, 1) * 65535).astype(np.uint16)


def encode_png(image: np.ndarray) -> bytes:
    """From RGB or grey, uint8 or uint16. ISA-L deflates three times as fast as OpenCV's zlib, to the same size."""
    if image.dtype not in (np.uint8, np.uint16) or image.shape[2:] not in ((), (1,), (3,)):
        raise ValueError(f"a PNG must be grey or RGB, of 8 or 16 bits, not {image.dtype} {image.shape}")
    (height, width), colour = image.shape[:2], _PNG_RGB if image.shape[2:] == (3,) else _PNG_GREY
    rows = np.ascontiguousarray(image, image.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    filtered = np.full((height, 1 + rows.shape[1]), _PNG_FILTER_UP, np.uint8)
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBB3x", width, height, 8 * image.itemsize, colour)
    parts = [_PNG_SIGNATURE]
    for name, data in ((b"IHDR", header), (b"IDAT", isal_zlib.compress(filtered.data, 1)), (b"IEND", b"")):
        parts += [len(data).to_bytes(4), name, data, isal_zlib.crc32(data, isal_zlib.crc32(name)).to_bytes(4)]
    return b"".join(parts)
