"""Changing a pair in the dataset, so that a kill at any moment leaves nothing that cannot be finished.

A change is first written whole into .ingest/pending/SCENE.N/, its record last. Only then are files moved into
place, the record again last. Whoever takes the lock next completes a pending change that has its record, and
discards one that has not.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from ingest.dataset import OVERLAY_NAME, Dataset, DatasetError
from ingest.record import Overrule, Record
from ingest.store import decisions, pictures
from ingest.store.ledger import Key
from rig.files import is_there, sync_folder, write_synced
from rig.stored import DamagedFileError, load, save

LOCK_WAIT_S = 60
_PUBLISH, _WITHDRAW, _SUSPEND = "record.json", "withdrawn.json", "suspended.json"


class Publisher:
    """A withdrawn pair's record is kept aside, so that it gets its name back if it returns. A pair that is only
    suspended, for want of its reference, has its pictures there too.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.withdrawn_folder = dataset.state_folder / "withdrawn"
        self._marks = dataset.state_folder / "overruled"
        self._pending = dataset.state_folder / "pending"
        self._lock = dataset.lock("publish")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this around every change."""
        self._pending.mkdir(parents=True, exist_ok=True)
        try:
            held = self._lock.acquire(timeout=LOCK_WAIT_S)
        except Timeout as error:
            raise DatasetError(f"another process has been writing to {self.dataset.root} for too long") from error
        with held:
            self.dataset.finish_switch()
            for change in list(self._pending.glob("scene*.*")):
                self._complete(_key_of(change))
            yield

    def publish(self, record: Record, images: Mapping[str, bytes]) -> list[Key]:
        """Store the record, and put its pictures where its verdict says. If none are given, it keeps those it has.

        Returns the blur pairs that left or came back with it.
        """
        key = record.scene, record.number
        change = self._begin(key)
        for name, data in images.items():
            write_synced(change / name, data)
        if images:
            Path(self.dataset.picture_path(*key, OVERLAY_NAME, accepted=False)).unlink(missing_ok=True)
        save(change / _PUBLISH, record)
        return self._complete(key)

    def overrule(self, record: Record, overrule: Overrule | None) -> Record:
        """Publish the record with that decision, and leave a mark for the daemon."""
        faulty = pictures.damaged(record, pictures.paths_of(self.dataset, record))
        record = record.with_overrule(overrule)
        if faulty and record.accepted:
            raise DatasetError(
                f"{record.scene}/{record.number} cannot be accepted while {faulty[0]} is missing or damaged. "
                f"{remedy(self.dataset, record.source)}"
            )
        for path in faulty:  # The new record would vouch for it.
            Path(path).unlink(missing_ok=True)
        # The daemon reads these marks under the same lock, so it sees the mark and the new record together.
        self._marks.mkdir(exist_ok=True)
        (self._marks / f"{record.scene}.{record.number}").touch()
        self.publish(record, {})
        if pictures.has_overlay(record) and not faulty:
            pictures.draw_overlay(self.dataset, record)
        return record

    def marks(self) -> list[Key]:
        """The pairs that were overruled since the marks were last taken."""
        return list(map(_key_of, self._marks.glob("scene*.*")))

    def take_marks(self) -> list[Key]:
        keys = self.marks()
        for scene, number in keys:
            (self._marks / f"{scene}.{number}").unlink()
        return keys

    def withdraw(self, key: Key, suspend: bool) -> None:
        change = self._begin(key)
        for record in (self.dataset.record_path(*key), self.withdrawn_path(key)):
            if is_there(record):
                record.replace(change / (_SUSPEND if suspend else _WITHDRAW))
                break
        else:
            self._place_pictures(key, {})
        self._complete(key)

    def last_record(self, key: Key) -> Record | None:
        """The record that has this name, or had it before it was withdrawn."""
        return sound_record(self.dataset.record_path(*key)) or sound_record(self.withdrawn_path(key))

    def withdrawn_path(self, key: Key) -> Path:
        return self.withdrawn_folder / key[0] / f"{key[1]}.json"

    def suspended_folder(self, key: Key) -> Path:
        return self.withdrawn_folder / key[0] / str(key[1])

    def _change(self, key: Key) -> Path:
        return self._pending / f"{key[0]}.{key[1]}"

    def _begin(self, key: Key) -> Path:
        self._complete(key)
        (change := self._change(key)).mkdir()
        return change

    def _complete(self, key: Key) -> list[Key]:
        change, record_path, followers = self._change(key), self.dataset.record_path(*key), []
        if not is_there(change):
            return []
        if record := sound_record(change / _PUBLISH):
            decisions.keep(self.dataset, record)
            wanted = pictures.paths_of(self.dataset, record)
            if pictures.has_overlay(record):
                wanted[OVERLAY_NAME] = self.dataset.picture_path(*key, OVERLAY_NAME, accepted=False)
            followers = self._bring_in_line(record) if record.kind == "reference" else []
            self._place_pictures(key, wanted)
            self._forget_withdrawn(key)
            (change / _PUBLISH).touch()  # A picture that is newer than its record counts as changed.
            self._move(change / _PUBLISH, record_path)
        for name in (_SUSPEND, _WITHDRAW):
            if is_there(change / name):
                self._place_pictures(key, self._suspended_paths(key) if name == _SUSPEND else {})
                if name == _SUSPEND:
                    self.suspended_folder(key).mkdir(parents=True, exist_ok=True)
                else:
                    self._forget_withdrawn(key)
                self._move(change / name, self.withdrawn_path(key))
                self._prune(record_path)
        shutil.rmtree(change)
        return followers

    def _bring_in_line(self, reference: Record) -> list[Key]:
        """A rejected reference suspends its blur pairs, and an accepted one brings them back."""
        scene, moved = reference.scene, []
        folder = self.withdrawn_folder / scene if reference.accepted else self.dataset.records_folder / scene
        for record in filter(None, map(sound_record, list(folder.glob("[0-9]*.json")))):
            if record.reference != reference.number:
                continue
            key = scene, record.number
            if not reference.accepted:
                self.withdraw(key, suspend=True)
                moved.append(key)
            elif self._can_return(record):
                self.publish(record, {})
                moved.append(key)
        return moved

    def _can_return(self, record: Record) -> bool:
        """If not, ingest makes it again."""
        key = record.scene, record.number
        paths = {name: self._suspended_paths(key)[name] for name in pictures.names_of(record)}
        return (
            self.suspended_folder(key).exists() and fits(self.dataset, record) and not pictures.damaged(record, paths)
        )

    def _suspended_paths(self, key: Key) -> dict[str, str]:
        folder = self.suspended_folder(key)
        return {name: f"{folder}/{name}" for name in pictures.PICTURE_NAMES}

    def _forget_withdrawn(self, key: Key) -> None:
        if is_there(folder := self.withdrawn_folder / key[0]):
            self.withdrawn_path(key).unlink(missing_ok=True)
            shutil.rmtree(self.suspended_folder(key), ignore_errors=True)
            self._prune(folder / "gone")

    def _place_pictures(self, key: Key, wanted: Mapping[str, str]) -> None:
        """Move each of the pair's pictures, wherever it lies, to its wanted path, and delete the others."""
        change, moves, unwanted = self._change(key), [], []
        for name, suspended in self._suspended_paths(key).items():
            places = {self.dataset.picture_path(*key, name, accepted) for accepted in (True, False)}
            for old in (*places, suspended, f"{change}/{name}"):  # A new picture comes last, to replace an old one.
                if old != wanted.get(name) and os.path.exists(old):  # noqa: PTH110
                    if name in wanted:
                        moves.append((Path(old), Path(wanted[name])))
                    else:
                        unwanted.append(Path(old))
        folders = {new.parent for _, new in moves}
        # Nothing slow comes between the renames: a reader should not meet one half alone.
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        for source, target in moves:
            source.replace(target)
        for path in unwanted:
            path.unlink()
        for folder in folders:
            sync_folder(folder)
        for path in unwanted + [source for source, _ in moves]:
            if path.parent != change:
                self._prune(path)

    def _move(self, old: Path, new: Path) -> None:
        new.parent.mkdir(parents=True, exist_ok=True)
        old.replace(new)
        sync_folder(new.parent)

    def _prune(self, gone: Path) -> None:
        """Remove the folders that a file has left empty: trainers trip over a scene with no pairs."""
        with suppress(OSError):
            for folder in gone.relative_to(self.dataset.root).parents[:-1]:
                (self.dataset.root / folder).rmdir()


def sound_record(path: Path) -> Record | None:
    with suppress(FileNotFoundError, DamagedFileError):
        return load(Record, path)
    return None


def fits(dataset: Dataset, record: Record) -> bool:
    """False for a pair that stayed, outside gt/ and blur/, when the dataset got another mode or scale."""
    info = dataset.info()
    return record.versions.mode == info.mode and record.versions.downsample in (None, info.downsample)


def remedy(dataset: Dataset, source_id: str) -> str:
    path = next((source.path for source in dataset.info().sources if source.id == source_id), "SOURCE")
    return f"`realblur ingest {path} --out {dataset.root} --once` makes it again from its originals"


def _key_of(path: Path) -> Key:
    return path.stem, int(path.suffix[1:])
