"""A picture of the source's folders in memory, kept true by listing them again."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rig.exif import IMAGE_SUFFIXES, RAW_SUFFIXES, UNREAD_SUFFIXES, VIDEO_SUFFIXES

PICTURE_SUFFIXES = IMAGE_SUFFIXES + RAW_SUFFIXES
MAX_DEPTH = 40
_KEPT_SUFFIXES = (*PICTURE_SUFFIXES, *UNREAD_SUFFIXES, *VIDEO_SUFFIXES, ".json", ".yaml")
# Bins and thumbnail stores hold JPEGs that no camera released a shutter for.
_SKIPPED_FOLDERS = {"$recycle.bin", "#recycle", "@eadir", "system volume information", "thmbnl"}


class FileState(NamedTuple):
    size: int
    modified_ns: int
    since: float
    """When it was first seen like this, on the monotonic clock."""


@dataclass(eq=False, slots=True)
class Folder:
    path: str
    name: str
    parent: Folder | None
    files: dict[str, FileState] = field(default_factory=dict)
    folders: dict[str, Folder] = field(default_factory=dict)
    identity: tuple[int, int] | None = None
    modified_ns: int = 0
    error: str = ""
    revision: int = 0
    """Rises with every change in or beneath this folder."""
    changed_at: float = float("-inf")

    def walk(self) -> Iterator[Folder]:
        yield self
        for name in sorted(self.folders):
            yield from self.folders[name].walk()

    def lineage(self) -> Iterator[Folder]:
        """This folder, then each one above it."""
        folder: Folder | None = self
        while folder:
            yield folder
            folder = folder.parent

    def pictures(self) -> list[str]:
        return self.with_suffix(PICTURE_SUFFIXES)

    def with_suffix(self, suffixes: tuple[str, ...]) -> list[str]:
        return sorted(name for name in self.files if name.lower().endswith(suffixes))

    def file(self, name: str) -> str:
        return f"{self.path}{os.sep}{name}"


class Tree:
    def __init__(self, root: Path, skip: Path) -> None:
        self.root = Folder(str(root), root.name, None)
        self.by_path = {self.root.path: self.root}
        self.recent: dict[Folder, None] = {}
        """The folders whose own entries changed, the latest last."""
        self._skip = str(skip)
        self._revision = 0
        self._first_look = True
        self.relist(self.root)
        self._first_look = False

    def relist(self, folder: Folder) -> None:
        """List `folder` again, and list in full the folders that are new in it."""
        if self.by_path.get(folder.path) is not folder:
            return
        identity, error = folder.identity, ""
        try:
            files, names = self._list(folder)
        except OSError as failure:
            files, names, error, folder.identity = {}, set(), failure.strerror or str(failure), None
        # Another folder under the same name, such as a share mounted again, has other folders beneath it too.
        gone = folder.folders.keys() - (names if folder.identity == identity else set())
        if files == folder.files and names == folder.folders.keys() and error == folder.error and not gone:
            return
        landed = [state.since for name, state in files.items() if state is not folder.files.get(name)]
        folder.files, folder.error = files, error
        self._mark(folder, max(landed, default=float("-inf")))
        for name in gone:
            for lost in folder.folders.pop(name).walk():
                del self.by_path[lost.path]
                self.recent.pop(lost, None)
        for name in sorted(names - folder.folders.keys()):
            child = folder.folders[name] = self.by_path[folder.file(name)] = Folder(folder.file(name), name, folder)
            self._mark(child, float("-inf"))
            self.relist(child)

    def nearest(self, path: str) -> Folder:
        """The known folder that is `path` or lies closest above it."""
        while path not in self.by_path and len(path) > len(self.root.path):
            path = path.rpartition(os.sep)[0]
        return self.by_path.get(path, self.root)

    def _list(self, folder: Folder) -> tuple[dict[str, FileState], set[str]]:
        status = os.stat(folder.path)  # noqa: PTH116 - pathlib costs more than the call itself.
        folder.identity, folder.modified_ns = (status.st_dev, status.st_ino), status.st_mtime_ns
        above = [outer.identity for outer in folder.lineage()][1:]
        if status.st_ino and folder.identity in above:  # A link back up the tree.
            return {}, set()
        if len(above) > MAX_DEPTH:
            raise OSError(f"it lies more than {MAX_DEPTH} folders deep")
        files, names = {}, set()
        with os.scandir(folder.path) as entries:
            for entry in entries:
                lower = entry.name.lower()
                if lower.startswith("."):
                    continue
                if entry.is_dir():
                    if lower not in _SKIPPED_FOLDERS and entry.path != self._skip:
                        names.add(entry.name)
                elif lower.endswith(_KEPT_SUFFIXES) and entry.is_file() and (state := self._state(entry, folder)):
                    files[entry.name] = state
        return files, names

    def _state(self, entry: os.DirEntry[str], folder: Folder) -> FileState | None:
        try:
            status = entry.stat()
        except FileNotFoundError:
            return None
        known = folder.files.get(entry.name)
        if known and known.size == status.st_size and known.modified_ns == status.st_mtime_ns:
            return known
        # Later arrivals are timed by our own clock, since a file server's may be wrong.
        age = max(time.time() - status.st_ctime, 0) if self._first_look else 0
        return FileState(status.st_size, status.st_mtime_ns, time.monotonic() - age)

    def _mark(self, folder: Folder, landed_at: float) -> None:
        self._revision += 1
        self.recent.pop(folder, None)
        self.recent[folder] = None
        for outer in folder.lineage():
            outer.revision, outer.changed_at = self._revision, max(outer.changed_at, landed_at)
