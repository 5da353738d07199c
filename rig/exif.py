"""The exposure and capture time that a camera wrote into a JPEG or an ARW."""

import struct
import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image, JpegImagePlugin

from rig.errors import RealBlurError
from rig.exposure import Exposure

JPEG_SUFFIXES = (".jpg", ".jpeg")
RAW_SUFFIXES = (".arw",)
# Pillow warns of a damaged directory and reads on. What is then missing is reported by name.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


class ExifError(RealBlurError):
    """A file has no readable exposure."""


@dataclass(frozen=True)
class Exif:
    exposure: Exposure
    taken_at: datetime | None
    """By the camera's own clock, which may be set to any time. The A7R III gives whole seconds."""


def read_exif(path: Path) -> Exif:
    """Reads the header only."""
    with path.open("rb") as file:
        try:
            tags = _exif_directory(file, path.suffix.lower() in JPEG_SUFFIXES)
            seconds = Fraction(float(tags[ExifTags.Base.ExposureTime])).limit_denominator(100_000)
            iso = tags[ExifTags.Base.ISOSpeedRatings]
            if iso == 0xFFFF:  # The tag has 16 bits; higher values stand in another.
                iso = tags[ExifTags.Base.RecommendedExposureIndex]
            return Exif(Exposure(shutter=seconds, iso=iso), _taken_at(tags))
        except (KeyError, OSError, OverflowError, SyntaxError, TypeError, ValueError, struct.error) as error:
            raise ExifError(f"{path.name} has no readable exposure time and ISO in its EXIF") from error


def _exif_directory(file: BinaryIO, is_jpeg: bool) -> dict:
    if is_jpeg:
        return JpegImagePlugin.JpegImageFile(file).getexif().get_ifd(ExifTags.IFD.Exif)
    exif = Image.Exif()
    exif.load_from_fp(file)
    return exif.get_ifd(ExifTags.IFD.Exif)


def _taken_at(tags: dict) -> datetime | None:
    try:
        whole = datetime.strptime(tags.get(ExifTags.Base.DateTimeOriginal, ""), "%Y:%m:%d %H:%M:%S")
    except ValueError:  # A body whose clock was never set writes blanks.
        return None
    fraction = str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")).strip()
    return whole + timedelta(seconds=float(f"0.{fraction}") if fraction.isdecimal() else 0)
