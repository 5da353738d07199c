"""A short row for every pair of the dataset, kept equal to the disk, whoever changes it."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from ingest.aligned import AlignedSet, open_dataset
from ingest.dataset import Dataset
from ingest.record import CheckResult, Record
from realblur.support.nights import night_of
from rig.errors import RealBlurError
from rig.text import printable

Row = dict[str, Any]


class NotFoundError(RealBlurError):
    """The dataset has no such thing."""


class Listing:
    """A record is read again only when its file has changed. Each change gets the next version number."""

    def __init__(self, root: Path) -> None:
        self._root, self._dataset = root, Dataset(root)
        self._rows: dict[tuple[str, int], Row] = {}
        self._scene_stamps: dict[str, str] = {}
        self._version = 0
        self._lock = threading.Lock()

    @property
    def dataset(self) -> Dataset:
        if not self._dataset.exists():  # Either ingest or `align` may make it while the console runs.
            self._dataset = open_dataset(self._root)
        return self._dataset

    def changes(self, since: int = 0) -> tuple[int, list[Row]]:
        """The version, and the rows that changed after version `since`. A pair that has gone has no verdict."""
        dataset = self.dataset
        stamps = dataset.stamps()
        same = {scene for scene, _ in stamps.items() & self._scene_stamps.items()}
        with self._lock:
            known = [key for key in self._rows if key[0] not in same]
        for key in {*known, *((scene, n) for scene in stamps.keys() - same for n in dataset.numbers(scene))}:
            self.row(*key)
        with self._lock:
            self._scene_stamps = stamps
            return self._version, [row for row in self._rows.values() if row["version"] > since]

    def row(self, scene: str, number: int) -> Row:
        with self._lock:
            stamp, row = file_stamp(self._dataset.record_path(scene, number)), self._rows.get((scene, number))
            if not row or row["stamp"] != stamp:
                self._version += 1
                row = {"scene": scene, "number": number, "stamp": stamp, "version": self._version}
                self._rows[scene, number] = row = row | (self._read(scene, number) if stamp else {"verdict": None})
            return row

    def record(self, scene: str, number: int) -> Record:
        record = self.dataset.record(scene, number)
        if not record or (record.scene, record.number) != (scene, number):
            raise NotFoundError(f"The dataset has no record of pair {number} in {scene}.")
        self.inside(self._dataset.record_path(scene, number))
        return record

    def inside(self, path: Path) -> Path:
        if not Path(os.path.realpath(path)).is_relative_to(self._root.resolve()):
            raise NotFoundError("That file lies outside the dataset, so it is not shown.")
        return path

    def _read(self, scene: str, number: int) -> Row:
        try:
            record = self.record(scene, number)
        except (RealBlurError, OSError) as error:
            return {"verdict": "unreadable", "reasons": [printable(str(error))], "doubt": 1}
        row = record.model_dump(include={"kind", "verdict", "reasons", "reference", "blur_px", "source"})
        row |= {
            "day": night_of(record),
            "doubt": doubt(record.checks),
            "note": record.overrule and record.overrule.note,
        }
        if record.overrule:
            row["verdict_of_checks"] = record.with_overrule(None).verdict
        if isinstance(self._dataset, AlignedSet):
            row["name"] = printable(self._dataset.name(record))
        return row


def doubt(checks: list[CheckResult]) -> float:
    """How close the verdict was, from 0 to 1: 1 is a measure right on its limit.

    One check could have failed an accepted pair, so its closest counts. A rejected pair would have had to pass all
    that it failed, so its clearest failure counts.
    """
    failed = [_closeness(check) for check in checks if not check.passed]
    return round(min(failed) if failed else max(map(_closeness, checks), default=0), 3)


def _closeness(check: CheckResult) -> float:
    if not check.value or not check.limit:
        return 0
    ratio = abs(check.value / check.limit)
    return min(ratio, 1 / ratio)


def file_stamp(path: Path) -> str:
    """Changes when the file does. Empty if there is none."""
    with suppress(OSError):
        stat = path.stat()
        return f"{stat.st_mtime_ns}-{stat.st_size}-{stat.st_ino}"
    return ""
