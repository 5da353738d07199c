"""Files on disk. They are written so that a crash leaves the old one or the new one, never a part."""

import hashlib
import os
from pathlib import Path


def is_there(path: Path) -> bool:
    """For choices that could lose data. `Path.exists` takes a failing disk or a refused folder for a missing file."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` under a hidden name, sync it, and rename it to `path`."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        write_synced(partial, data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_synced(path: Path, data: bytes) -> None:
    try:
        with path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = str(path)  # A write to a full disk fails without a name.
        raise


def sync_folder(folder: Path) -> None:
    """Make the renames in `folder` survive a power cut."""
    if os.name == "nt":  # Windows cannot open a folder.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
