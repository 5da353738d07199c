"""A stored pair's pictures: whether they are sound, and the overlay that is drawn from them."""

import os
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from ingest.dataset import MASK_NAME, OVERLAY_NAME, Dataset, image_names
from ingest.pair import SUBSETS
from ingest.record import Checksum, Record
from rig.files import write_atomically

PICTURE_NAMES = (*(name for subset in SUBSETS for name in image_names(subset)), MASK_NAME, OVERLAY_NAME)


def checksum(data: bytes) -> Checksum:
    return Checksum(size=len(data), crc32=zlib.crc32(data))


def names_of(record: Record) -> list[str]:
    """Its images and its mask. Version 0.1 did not list them."""
    return list(record.pictures) or [name for subset in record.subsets for name in image_names(subset)]


def paths_of(dataset: Dataset, record: Record) -> dict[str, str]:
    return {name: dataset.picture_path(record.scene, record.number, name, record.accepted) for name in names_of(record)}


def has_overlay(record: Record) -> bool:
    return bool(record.subsets) and not record.accepted


def damaged(record: Record, paths: dict[str, str]) -> list[str]:
    """Those of the named files that are missing, or are not what was written. It reads them in full."""
    return [path for name, path in paths.items() if not is_sound(Path(path), record.pictures.get(name))]


def changed_since(record: Record, paths: dict[str, str], moment_ns: int) -> dict[str, str]:
    """Those that may have been damaged after that moment, as far as can be told without reading them."""
    changed = {}
    for name, path in paths.items():
        try:
            status, written = os.stat(path), record.pictures.get(name)  # noqa: PTH116 - pathlib doubles the cost.
            if max(status.st_mtime_ns, status.st_ctime_ns) > moment_ns or (written and written.size != status.st_size):
                changed[name] = path
        except OSError:
            changed[name] = path
    return changed


def encode_overlay(gt: np.ndarray, blur: np.ndarray, mask: np.ndarray | None) -> bytes:
    from ingest.files.images import encode_png
    from postprocess.imaging.overlay import red_cyan

    return encode_png(red_cyan(gt, blur, mask))


def draw_overlay(dataset: Dataset, record: Record) -> None:
    """From the stored pictures, which must be sound."""
    from ingest.files.images import read_image

    gt, blur = map(read_image, dataset.rejected_images(record.scene, record.number, min(record.subsets)))
    mask = dataset.mask(record)
    overlay = encode_overlay(gt, blur, read_image(mask) if mask else None)
    write_atomically(dataset.rejected_folder(record.scene, record.number) / OVERLAY_NAME, overlay)


def is_sound(path: Path, written: Checksum | None = None) -> bool:
    try:
        if written:
            return path.stat().st_size == written.size and checksum(path.read_bytes()) == written
        with Image.open(path, formats=["PNG"]) as image:
            image.verify()  # Against the checksums of its own chunks.
    except OSError, SyntaxError, ValueError, Image.DecompressionBombError:
        return False
    return True
