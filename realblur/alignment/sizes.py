"""How much memory a pair needs, judged from the files' headers before anything is decoded."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil
import rawpy
from PIL import Image

from ingest.cores import available_cores
from ingest.files.images import HEADER_ERRORS, picture_header
from rig.errors import RealBlurError
from rig.exif import RAW_SUFFIXES

_BYTES_PER_PIXEL = 50
_BYTES_AT_REST = 400_000_000
"""A process's peak is about this, and at most so much more for each pixel: two 16-bit inputs and the work on them."""


def refuse_too_large(path: Path) -> None:
    if (needed := _bytes_needed(path)) > (free := _free_bytes()):
        raise RealBlurError(
            f"{path} is too large for this computer: aligning it needs about {needed / 1e9:.1f} GB of memory, "
            f"and {free / 1e9:.1f} GB are free. Reduce or crop the pair"
        )


def workers_that_fit(paths: Iterable[Path]) -> int:
    most = max(map(_bytes_needed, paths), default=_BYTES_AT_REST)
    return max(min(available_cores(), psutil.virtual_memory().available // most), 1)


def _bytes_needed(path: Path) -> int:
    width = height = 0
    with suppress(*HEADER_ERRORS, Image.DecompressionBombError, rawpy.LibRawError):  # Decoding it will name the fault.
        if path.suffix.lower() in RAW_SUFFIXES:
            with rawpy.RawPy() as raw:
                raw.open_file(str(path))
                width, height = raw.sizes.width, raw.sizes.height
        else:
            with path.open("rb") as file:
                width, height = picture_header(file)[0]
    return _BYTES_AT_REST + _BYTES_PER_PIXEL * width * height


def _free_bytes() -> int:
    """Within any limit that the shell or a cluster's scheduler has set for the process."""
    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS") and (limit := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        return min(free, limit - psutil.Process().memory_info().vms)
    return free
