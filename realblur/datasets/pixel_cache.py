"""Decoded pictures, kept so that each file is decoded once."""

import ctypes
import mmap
import multiprocessing
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from multiprocessing import reduction
from multiprocessing.context import get_spawning_popen
from typing import IO, Any

import numpy as np

_FIELDS = 5
"""For each picture: bytes a value, offset in the file, channels, rows and columns. The first is read first and written
last, so that a reader never sees half an entry."""


class PixelCache:
    """Holds the pixels in a temporary file with no name, so nothing is left behind, however the process ends.

    The system keeps as much of the file in memory as it can spare, and the process itself does not grow. Workers share
    the cache, except on Windows. Any other copy starts an empty one.
    """

    def __init__(self, pictures: int, limit_bytes: int) -> None:
        self._pictures, self._limit = pictures, limit_bytes
        self._left_free = _free_bytes() // 2
        self._shared = multiprocessing.RawArray(ctypes.c_int64, pictures * _FIELDS)
        self._writing = multiprocessing.get_context("spawn").Lock()  # This kind suits workers of every kind.
        self._use(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115

    def _use(self, file: IO[bytes]) -> None:
        self._file, self._table = file, np.asarray(self._shared).reshape(self._pictures, _FIELDS)
        weakref.finalize(self, file.close)

    def get(self, place: int) -> np.ndarray | None:
        """A read-only view, of which only the parts that are used are read."""
        depth, offset, channels, rows, columns = self._table[place].tolist()
        if not depth:
            return None
        size = depth * channels * rows * columns
        mapped = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=offset)
        return np.ndarray((channels, rows, columns), f"u{depth}", mapped)

    def keep(self, place: int, planes: np.ndarray) -> None:
        """Keeps (channels, rows, columns) if there is room, and no other worker is writing."""
        if not self._writing.acquire(False):
            return
        try:
            end = self._file.seek(0, os.SEEK_END)
            offset = end + -end % mmap.ALLOCATIONGRANULARITY
            has_room = offset + planes.nbytes <= self._limit and _free_bytes() - planes.nbytes > self._left_free
            if has_room and not self._table[place, 0]:
                self._file.seek(offset)
                with suppress(OSError):  # A full disk costs only speed.
                    if self._file.write(planes.data) == planes.nbytes:
                        self._table[place, 1:] = offset, *planes.shape
                        self._table[place, 0] = planes.itemsize
        finally:
            self._writing.release()

    def __reduce__(self) -> tuple[Any, ...]:
        if os.name == "nt" or not get_spawning_popen():
            return PixelCache, (self._pictures, self._limit)
        state = vars(self) | {"_file": reduction.DupFd(self._file.fileno()), "_table": None}
        return object.__new__, (PixelCache,), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._use(os.fdopen(state["_file"].detach(), "r+b", buffering=0))


def _free_bytes() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free
