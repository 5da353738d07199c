"""Reading a dataset. Safe from any process, whether or not a daemon is writing to it."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock, Timeout
from pydantic import Field

from ingest.pair import SUBSETS, Subset
from ingest.record import Record
from rig.config import RigConfig
from rig.errors import RealBlurError
from rig.files import is_there, sync_folder
from rig.model import Model
from rig.pipeline_settings import Mode
from rig.shot import SESSION_MARKER, SessionMarker
from rig.stored import DamagedFileError, load

INFO_NAME = "dataset.json"
SCENE_NAME = re.compile(r"scene\d{3,9}")
MASK_NAME, OVERLAY_NAME = "mask.png", "overlay.png"
PAIR_FOLDERS = (*SUBSETS, "masks", "rejected", "records", ".ingest/withdrawn")
INFO_FILES = (INFO_NAME, f".ingest/{INFO_NAME}")
"""The second is a spare."""
_CLOCK_STEP_NS = 2_000_000_000
"""The coarsest that file times get, on FAT."""


class DatasetError(RealBlurError):
    """The dataset cannot be read or changed as asked."""


class SourceInfo(Model):
    id: str
    path: str
    """Where it was last seen."""
    is_session: bool = False
    simulated: bool = False
    config: RigConfig
    replaced_configs: list[str] = Field(default_factory=list)
    """Digests of configurations that reprocessing replaced. Finding one of them again is not a change."""
    scenes: dict[str, str] = Field(default_factory=dict)
    """The dataset's name for each of the source's scenes."""


class DatasetInfo(Model):
    format: Literal[1] = 1
    mode: Mode
    downsample: int
    generation: int = 0
    """How often the dataset was reprocessed. A reader that finds it changed may have read old and new pairs."""
    sources: list[SourceInfo] = Field(default_factory=list)

    @property
    def simulated(self) -> bool:
        return any(source.simulated for source in self.sources)


class Status(Model):
    format: Literal[1] = 1
    running: bool = False
    queued: int = 0
    problems: list[str] = Field(default_factory=list)


class PairImages(NamedTuple):
    gt: Path
    blur: Path


class Dataset:
    """A dataset that has not been made yet reads as empty."""

    def __init__(self, root: Path) -> None:
        self.root = Path(root)
        self.info_path = self.root / INFO_NAME
        self.records_folder = self.root / "records"
        self.state_folder = self.root / ".ingest"
        self.status_path = self.state_folder / "status.json"
        self.cache_path = self.state_folder / "cache.sqlite"
        self.next_folder = self.state_folder / "next"
        """Where reprocessing builds the dataset that is to replace this one."""
        self._switch_folder = self.state_folder / "switch"
        self.finish_switch()

    def exists(self) -> bool:
        return is_there(self.info_path)

    def info(self) -> DatasetInfo:
        if not self.exists():
            raise DatasetError(f"{self.root} is not a dataset: it has no {INFO_NAME}. `realblur ingest` makes one")
        return load(DatasetInfo, self.info_path)

    def scenes(self) -> list[str]:
        names = (path.name for path in self.records_folder.glob("scene*") if SCENE_NAME.fullmatch(path.name))
        return sorted(names, key=lambda name: (len(name), name))

    def stamps(self) -> dict[str, str]:
        """For each scene, a text that changes whenever a pair of it is added, replaced, overruled or withdrawn."""
        self.finish_switch()
        stamps = {}
        for scene in self.scenes():
            with suppress(FileNotFoundError):
                status = (self.records_folder / scene).stat()
                # A second change within the clock's step leaves the time as it is, so a new stamp changes once more.
                is_new = abs(time.time_ns() - status.st_mtime_ns) < _CLOCK_STEP_NS
                stamps[scene] = f"{status.st_ino}-{status.st_mtime_ns}{'+' * is_new}"
        return stamps

    def numbers(self, scene: str) -> list[int]:
        if not SCENE_NAME.fullmatch(scene):
            return []
        return sorted(int(path.stem) for path in (self.records_folder / scene).glob("*.json") if path.stem.isdecimal())

    def records(self, scene: str | None = None) -> Iterator[Record]:
        for name in self.scenes() if scene is None else [scene]:
            for number in self.numbers(name):
                if record := self.record(name, number):
                    yield record

    def record(self, scene: str, number: int) -> Record | None:
        if SCENE_NAME.fullmatch(scene):
            with suppress(FileNotFoundError):
                return load(Record, self.record_path(scene, number))
        return None

    def scenes_of(self, session: Path) -> dict[str, str]:
        """The dataset's name for each of a session's scenes that ingest has seen a shot of."""
        if not self.exists() or not (session / SESSION_MARKER).is_file():
            return {}
        session_id = load(SessionMarker, session / SESSION_MARKER).id
        return next((source.scenes for source in self.info().sources if source.id == session_id), {})

    def record_for(self, session: Path, scene: str, number: int) -> Record | None:
        """The record of a session's shot, once it has been judged."""
        name = self.scenes_of(session).get(scene)
        return self.record(name, number) if name else None

    def images(self, record: Record, subset: Subset | None = None) -> PairImages | None:
        """Where the pair's images lie, accepted or rejected. By default RealBlur-J's, or else RealBlur-R's."""
        for present in sorted(record.subsets):
            if subset in (None, present):
                locate = self.accepted_images if record.accepted else self.rejected_images
                return locate(record.scene, record.number, present)
        return None

    def mask(self, record: Record) -> Path | None:
        """255 where shake alone explains the pair. Pairs stored before there were masks have none."""
        path = Path(self.picture_path(record.scene, record.number, MASK_NAME, record.accepted))
        return path if is_there(path) else None

    def is_held(self) -> bool:
        """Whether a daemon holds the dataset now."""
        lock = self.lock("daemon")
        if not Path(lock.lock_file).exists():
            return False
        try:
            with lock.acquire(timeout=0.01, poll_interval=0.005):  # Outwaits another process that is only asking.
                return False
        except Timeout:
            return True
        except OSError:  # Nothing writes to a read-only dataset.
            return False

    def status(self) -> Status:
        """What the daemon has left to do, or the problems that the last one left behind."""
        try:
            status = load(Status, self.status_path)
        except FileNotFoundError, DamagedFileError:
            status = Status()
        running = self.is_held()
        return Status(running=running, queued=status.queued if running else 0, problems=status.problems)

    def lock(self, name: str) -> FileLock:
        return FileLock(self.state_folder / f"{name}.lock", preserve_lock_file=True, poll_interval=0.01)

    def record_path(self, scene: str, number: int) -> Path:
        return self.records_folder.joinpath(scene, f"{number}.json")

    def rejected_folder(self, scene: str, number: int) -> Path:
        return Path(self.picture_path(scene, number, OVERLAY_NAME, accepted=False)).parent

    def accepted_images(self, scene: str, number: int, subset: Subset) -> PairImages:
        return PairImages(*(Path(self.picture_path(scene, number, name, True)) for name in image_names(subset)))

    def rejected_images(self, scene: str, number: int, subset: Subset) -> PairImages:
        return PairImages(*(Path(self.picture_path(scene, number, name, False)) for name in image_names(subset)))

    def picture_path(self, scene: str, number: int, name: str, accepted: bool) -> str:
        """Where the picture of that name lies. It is text because ingest looks at every picture when it starts."""
        if name == MASK_NAME:
            return f"{self.root}/masks/{scene}/mask_{number}.png"
        if accepted and name != OVERLAY_NAME:
            subset, half = name.removesuffix(".png").split("_")
            return f"{self.root}/{subset}/{scene}/{half}/{half}_{number}.png"
        return f"{self.root}/rejected/{scene}/{number}/{name}"

    def switch(self) -> None:
        """Replace the pairs with those in `next_folder`. One rename decides it, and the old pairs end up there."""
        for folder in PAIR_FOLDERS:
            (self.next_folder / folder).mkdir(exist_ok=True)
        self.next_folder.replace(self._switch_folder)
        sync_folder(self.state_folder)
        self.finish_switch()

    def finish_switch(self) -> None:
        """Whoever meets a switch waits for it, or finishes it if its process was killed."""
        if not os.path.isdir(self._switch_folder):  # noqa: PTH112 - Path's own raises where it may not look.
            return
        with self.lock("switch"):
            if not is_there(self._switch_folder):
                return
            for part in (*PAIR_FOLDERS, *INFO_FILES):
                old, new = self.root / part, self._switch_folder / part
                if is_there(new):
                    if old.is_dir():
                        old.replace(new.with_name(f"{new.name}.old"))
                    new.replace(old)
                    with suppress(OSError):
                        old.rmdir()  # Only if it is empty.
            sync_folder(self.root)
            self._switch_folder.replace(self.next_folder)


def image_names(subset: Subset) -> tuple[str, str]:
    """What a pair's two images are called while they share a folder."""
    return f"{subset}_gt.png", f"{subset}_blur.png"
