"""What `realblur align` writes, read as a dataset: a folder for each pair, with its pictures and its record."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import model_validator

from ingest.dataset import MASK_NAME, Dataset, DatasetError, DatasetInfo, PairImages
from ingest.pair import Subset
from ingest.record import Overrule, Record
from rig.files import is_there, write_atomically
from rig.model import Model
from rig.shot import scene_name
from rig.stored import load, save

RECORD_NAME, DECISION_NAME = "record.json", "overrule.json"
GT_NAME, BLUR_NAME = "gt.png", "blur.png"
OFFSET = "given_offset_px"
"""In `transforms`: the mean distance by which the sharp picture was out of line, as it was given."""
_UNPLACED: dict[str, Any] = {"scene": "", "number": 1, "source": "", "exposures": {}}
"""The fields that only a pair of a rig has. They are not stored."""
_PUBLISHED_NAME = re.compile(r"(?:.*/)?scene(\d{1,9})/([1-9]\d{0,8})")
_RECORD_START = re.compile(rb'{\s*"format":\s*1,\s*"kind":\s*"blur"')
_PNG_DEPTH_AT = 24


class AlignedRecord(Record):
    @model_validator(mode="before")
    @classmethod
    def _completed(cls, stored: Any) -> Any:
        """Version 0.1 noted only the name and the hash of a source."""
        if not isinstance(stored, dict) or not isinstance(stored.get("sources"), list):
            return stored
        unknown = {"path": "", "size": 0, "modified_ns": 0, "head": ""}
        return _UNPLACED | stored | {"sources": [unknown | dict(file) for file in stored["sources"]]}


class _Decision(Model):
    """Kept apart from the record, so that it outlives one that is damaged or made again."""

    sources: list[str]
    overrule: Overrule


def stored_fields(record: Record) -> dict[str, Any]:
    return record.model_dump(mode="json", exclude=set(_UNPLACED))


def is_pair_folder(folder: Path) -> bool:
    """Whether `align` wrote the record there, even if it has since been cut short."""
    record = folder / RECORD_NAME
    return is_there(folder / DECISION_NAME) or (record.is_file() and bool(_RECORD_START.match(record.read_bytes())))


def read_record(folder: Path) -> Record | None:
    """The record in a pair's folder, without its scene and number. None if `align` has written no pair there."""
    if not all((folder / name).exists() for name in (RECORD_NAME, BLUR_NAME)):
        return None
    record = load(AlignedRecord, folder / RECORD_NAME)
    return record if record.subsets else record.model_copy(update={"subsets": [_subset_by_depth(folder / BLUR_NAME)]})


def write_record(folder: Path, record: Record) -> Record:
    """Stores the record, with the operator's decision if that was about the same two files."""
    if is_there(folder / DECISION_NAME):
        decision = load(_Decision, folder / DECISION_NAME)
        record = record.with_overrule(decision.overrule if decision.sources == hashes(record) else None)
    write_atomically(folder / RECORD_NAME, record.model_dump_json(exclude=set(_UNPLACED)).encode())
    return record


class AlignedSet(Dataset):
    """Pairs that share a parent folder are a scene. A name such as scene007/3 keeps its numbers; others are counted."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._names: dict[str, dict[int, str]] = defaultdict(dict)
        self._scene_of_folder: dict[str, str] = {}
        self._find_pairs()

    def exists(self) -> bool:
        return bool(self._names)

    def info(self) -> DatasetInfo:
        raise DatasetError(f"`align` wrote {self.root}, so it has no rig or originals. Run `align` again to remake it")

    def name(self, record: Record) -> str:
        """The pair's folder, from the root. It is "." where the root holds a single pair."""
        return self._names[record.scene][record.number]

    def keys(self) -> dict[str, tuple[str, int]]:
        """Each pair's scene and number, by its name."""
        return {name: (scene, number) for scene, names in self._names.items() for number, name in names.items()}

    def scenes(self) -> list[str]:
        self._find_pairs()
        return sorted(self._names, key=lambda name: (len(name), name))

    def stamps(self) -> dict[str, str]:
        return {scene: str(hash(tuple(self._written(scene)))) for scene in self.scenes()}

    def numbers(self, scene: str) -> list[int]:
        return sorted(self._names.get(scene, ()))

    def record_path(self, scene: str, number: int) -> Path:
        return self.root / self._names[scene][number] / RECORD_NAME

    def record(self, scene: str, number: int) -> Record | None:
        record = read_record(self.record_path(scene, number).parent) if number in self._names.get(scene, ()) else None
        return record and record.model_copy(update={"scene": scene, "number": number})

    def images(self, record: Record, subset: Subset | None = None) -> PairImages | None:
        folder = self.root / self.name(record)
        return PairImages(folder / GT_NAME, folder / BLUR_NAME) if subset in (None, *record.subsets) else None

    def mask(self, record: Record) -> Path | None:
        path = self.root / self.name(record) / MASK_NAME
        return path if is_there(path) else None

    def decide(self, record: Record, overrule: Overrule | None) -> Record:
        """Stores the operator's decision, or with None forgets it."""
        folder = self.root / self.name(record)
        if overrule:
            save(folder / DECISION_NAME, _Decision(sources=hashes(record), overrule=overrule))
        else:
            (folder / DECISION_NAME).unlink(missing_ok=True)
        return write_record(folder, record.with_overrule(overrule))

    def _written(self, scene: str) -> Iterator[tuple[int, int]]:
        for number in self.numbers(scene):
            with suppress(FileNotFoundError):
                status = self.record_path(scene, number).stat()
                yield status.st_ino, status.st_mtime_ns

    def _find_pairs(self) -> None:
        """Pairs that were found before keep their numbers, since a page may be showing them."""
        known, found = self.keys(), []
        for folder, folders, files in os.walk(self.root):
            folders[:] = [name for name in folders if not name.startswith(".")]
            if RECORD_NAME in files and BLUR_NAME in files:
                found.append(Path(folder).relative_to(self.root).as_posix())
        published = {name: _PUBLISHED_NAME.fullmatch(name) for name in found if name not in known}
        for name in sorted(published, key=lambda name: (not published[name], len(name), name)):
            match = published[name]
            scene = self._scene(name.rpartition("/")[0], scene_name(int(match[1])) if match else "")
            names = self._names[scene]
            number = int(match[2]) if match else len(names) + 1
            names[max(names) + 1 if number in names else number] = name

    def _scene(self, folder: str, wanted: str) -> str:
        if folder not in self._scene_of_folder:
            number = len(self._names) + 1
            while not wanted or wanted in self._names:
                wanted, number = scene_name(number), number + 1
            self._scene_of_folder[folder] = wanted
        return self._scene_of_folder[folder]


def open_dataset(root: Path) -> Dataset:
    """What ingest or `align` wrote. Any other folder reads as a dataset that has not been made yet."""
    dataset = Dataset(root)
    return dataset if dataset.exists() or not (aligned := AlignedSet(root)).exists() else aligned


def hashes(record: Record) -> list[str]:
    return [file.sha256 for file in record.sources]


def _subset_by_depth(png: Path) -> Subset:
    with png.open("rb") as file:
        return "RealBlur-R" if file.read(_PNG_DEPTH_AT + 1).endswith(b"\x10") else "RealBlur-J"
