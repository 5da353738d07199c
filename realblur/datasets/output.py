"""A folder that a command makes, and may make again.

The folder remembers what was written to it, with a hash of each file. Only those files are ever replaced or removed,
and only while they are unchanged. New files are written aside, and moved in when all of them are ready.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

from filelock import FileLock, Timeout
from pydantic import AfterValidator, Field

from realblur.datasets.pairs import PairsError
from realblur.support.threads import in_threads
from rig.files import is_there, sha256_of, write_atomically
from rig.model import Model
from rig.stored import load

STATE_FOLDER = ".realblur"


def _inside(name: str) -> str:
    path = PureWindowsPath(name)  # Knows both kinds of slash.
    if path.anchor or ".." in path.parts:
        raise ValueError("a path must stay inside the folder")
    return name


InnerPath = Annotated[str, AfterValidator(_inside)]


class Written(Model):
    format: Literal[1] = 1
    command: str
    files: dict[InnerPath, list[str]] = Field(default_factory=dict)
    """Each file's hash. While it is being replaced, both the old and the new."""
    folders: list[InnerPath] = Field(default_factory=list)
    """Those that were made even if empty."""


class Output:
    """Files may be added from several threads."""

    def __init__(self, root: Path, command: str) -> None:
        self.root, self.command = root, command
        self.staging, self.written_path = root / STATE_FOLDER / "new", root / STATE_FOLDER / "written.json"
        self._new: dict[str, list[str]] = {}
        self._folders: list[str] = []

    def write(self, name: str, data: bytes) -> None:
        self.path_for(name).write_bytes(data)
        self._new[name] = [hashlib.sha256(data).hexdigest()[:16]]

    def path_for(self, name: str) -> Path:
        """Where to write a file that is too large for `write`."""
        (self.staging / name).parent.mkdir(parents=True, exist_ok=True)
        self._new[name] = []
        return self.staging / name

    def add_folder(self, name: str) -> None:
        """Made even if it stays empty."""
        self._folders.append(name)

    def owned(self) -> Written:
        if not is_there(self.written_path):
            if self.root.exists() and any(path.name != STATE_FOLDER for path in self.root.iterdir()):
                raise PairsError(
                    f"{self.root} is not empty, and `realblur {self.command}` did not make it; name another"
                )
            return Written(command=self.command)
        written = load(Written, self.written_path)
        if written.command != self.command:
            raise PairsError(f"{self.root} was made by `realblur {written.command}`; name another folder")
        return written

    def commit(self) -> None:
        before = self.owned()
        old = before.files
        new = {name: hashes or [_hash(self.staging / name)] for name, hashes in self._new.items()}
        self._refuse_to_lose([name for name in old | new if is_there(self.root / name)], old)
        self._remember(old | {name: old.get(name, []) + hashes for name, hashes in new.items()})
        # All the old files go first: stopped half way, the folder lacks pictures but has no mixed pair.
        for name in old:
            (self.root / name).unlink(missing_ok=True)
        emptied = {*(Path(name).parent for name in old), *map(Path, before.folders)}
        for folder in sorted({up for low in emptied for up in (low, *low.parents)} - {Path()}, reverse=True):
            with suppress(OSError):
                (self.root / folder).rmdir()
        for folder in {*(Path(name).parent for name in new), *map(Path, self._folders)}:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name in new:
            (self.staging / name).replace(self.root / name)
        self._remember(new)

    def _refuse_to_lose(self, present: list[str], old: dict[str, list[str]]) -> None:
        def is_ours(name: str) -> bool:
            path = self.root / name
            return name in old and path.is_file() and _hash(path) in old[name]

        if theirs := [name for name, ours in zip(present, in_threads(is_ours, present), strict=True) if not ours]:
            more = f" (and {len(theirs) - 1:,} more)" if len(theirs) > 1 else ""
            raise PairsError(
                f"{self.root / theirs[0]}{more} is not as `realblur {self.command}` wrote it, and would be lost. "
                "Move it away, or name another folder"
            )

    def _remember(self, files: dict[str, list[str]]) -> None:
        written = Written(command=self.command, files=files, folders=self._folders)
        write_atomically(self.written_path, written.model_dump_json().encode())


@contextmanager
def replacing(root: Path, command: str, source: Path) -> Iterator[Output]:
    """If the block fails, the folder stays as it was."""
    if source.resolve().is_relative_to(root.resolve()):
        raise PairsError(f"{root} holds the input, {source}; name another folder")
    if root.is_file():
        raise PairsError(f"{root} is a file; name a folder")
    output = Output(root, command)
    output.owned()
    is_new = not root.exists()
    output.staging.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(root / STATE_FOLDER / "lock", preserve_lock_file=True).acquire(timeout=0)
    except Timeout as error:
        raise PairsError(f"another command is writing to {root}") from error
    try:
        with held:
            shutil.rmtree(output.staging, ignore_errors=True)
            try:
                yield output
                output.commit()
            finally:
                shutil.rmtree(output.staging, ignore_errors=True)
    finally:
        if not is_there(output.written_path):
            shutil.rmtree(root / STATE_FOLDER, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    root.rmdir()


def _hash(path: Path) -> str:
    return sha256_of(path)[:16]
