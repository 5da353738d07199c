"""The daemon's access to the dataset: every change that it makes to a pair goes to the disk and to the ledger."""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ingest.dataset import OVERLAY_NAME, SCENE_NAME, Dataset, DatasetError
from ingest.discover.shots import Problem
from ingest.pair import SUBSETS
from ingest.record import Record
from ingest.store import decisions, pictures
from ingest.store.ledger import Key, Ledger, LedgerEntry, Withdrawal
from ingest.store.publish import Publisher, remedy, sound_record
from rig.files import is_there
from rig.stored import DamagedFileError, load
from rig.text import Say

_PAIR_NUMBER = re.compile(r"([1-9]\d{0,8})\.json|gt_([1-9]\d{0,8})\.png", re.ASCII)


class Writer:
    def __init__(self, dataset: Dataset, say: Say, stop: threading.Event) -> None:
        """Reads and inspects the whole dataset, unless it is stopped."""
        self.dataset, self.ledger, self._say = dataset, Ledger(), say
        self.publisher = Publisher(dataset)
        self.outdated: set[Key] = set()
        """Sound pairs that are yet to be made again."""
        self._faults: dict[Key, str] = {}
        self._scene_folders = dataset.records_folder, self.publisher.withdrawn_folder
        with self.publisher.locked():
            self.publisher.take_marks()
        scenes = {path.name for folder in self._scene_folders for path in folder.glob("scene*")}
        for scene in sorted(filter(SCENE_NAME.fullmatch, scenes)):
            if not stop.is_set():
                self.inspect(scene)
        if dataset.exists() and not stop.is_set():
            self._withdraw_duplicates({source.id for source in dataset.info().sources if source.is_session})
        # A crash may have been the machine's fault, so each run gives such a pair another chance.
        self.mark_outdated([entry.key for entry in self.ledger if entry.crashed])

    def mark_outdated(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self.outdated.add(key)
            self.ledger[key].redo = True

    def problems(self) -> Iterator[Problem]:
        """The damage that has not been mended."""
        for key, fault in self._faults.items():
            entry = self.ledger.get(key)
            yield Problem(f"{fault}. {remedy(self.dataset, entry.source if entry else '')}")

    def inspect(self, scene: str) -> bool:
        """Read a scene from the disk again, and look for damage. Returns whether the ledger changed."""
        before = dict(self.ledger.scenes.get(scene, {}))
        numbers = set(before)
        with self.publisher.locked():
            folders = [folder / scene for folder in self._scene_folders]
            for folder in folders + [self.dataset.root / subset / scene / "gt" for subset in SUBSETS]:
                with suppress(FileNotFoundError, NotADirectoryError):
                    matches = map(_PAIR_NUMBER.fullmatch, os.listdir(folder))  # noqa: PTH208 - no Path is needed.
                    numbers.update(int(match[1] or match[2]) for match in matches if match)
            for number in sorted(numbers):
                self._read((scene, number))
        return before != self.ledger.scenes.get(scene, {})

    def overruled_scenes(self) -> set[str]:
        """Take in the verdicts that other processes have changed since the last call."""
        if not self.publisher.marks():
            return set()
        with self.publisher.locked():
            records = [record for key in self.publisher.take_marks() if (record := self._read(key))]
        for record in records:
            self._say(f"{record.scene}/{record.number} is now {record.verdict}, after a decision of the operator")
            if record.kind == "reference":
                self.inspect(record.scene)
        return {record.scene for record in records}

    def reference(self, key: Key) -> Record | None:
        """The record, if it is still there and accepted. If not, the ledger learns what has become of it."""
        record = sound_record(self.dataset.record_path(*key))
        if record and record.accepted:
            return record
        self.inspect(key[0])
        return None

    def publish(self, record: Record, images: Mapping[str, bytes]) -> Record | None:
        """Store a new verdict, unless its reference has gone meanwhile. The operator's decision on its frames stays."""
        key = record.scene, record.number
        with self.publisher.locked():
            if record.reference and not self.reference((record.scene, record.reference)):
                return None
            record = record.with_overrule(decisions.recall(self.dataset, record, self.publisher.last_record(key)))
            followers = self.publisher.publish(record, images)
            if pictures.has_overlay(record) and OVERLAY_NAME not in images:
                pictures.draw_overlay(self.dataset, record)
            for follower in followers:
                self._read(follower)
        self.outdated.discard(key)
        self._faults.pop(key, None)
        self.ledger.note(record)
        return record

    def amend(self, key: Key, changes: dict[str, object]) -> None:
        """Change a record's account of its originals."""
        with self.publisher.locked():
            if (record := self._read(key)) and key not in self._faults:
                self.publisher.publish(record := record.model_copy(update=changes), {})
                self.ledger.note(record)

    def withdraw(self, withdrawals: Iterable[Withdrawal]) -> None:
        for key, reason, suspend in withdrawals:
            with self.publisher.locked():
                self.publisher.withdraw(key, suspend)
                self._read(key)
            self._say(f"{key[0]}/{key[1]} withdrawn: {reason}")

    def _read(self, key: Key) -> Record | None:
        """Bring the ledger in line with the disk. Returns the pair's record, if it is in the dataset."""
        path = self.dataset.record_path(*key)
        record, fault = _load(path, key)
        self.ledger.forget(key)
        if record:
            record = self._with_decision(record)
            fault = self._fault_in_pictures(record, path.stat().st_mtime_ns)
            self.ledger.note(record).redo = bool(fault) or key in self.outdated
        elif not fault and (aside := sound_record(self.publisher.withdrawn_path(key))):
            self.ledger.note(aside)
            self.ledger.note_withdrawal(key, suspended=is_there(self.publisher.suspended_folder(key)))
        elif fault or any(self.dataset.accepted_images(*key, subset).gt.exists() for subset in SUBSETS):
            fault = fault or f"{path} is missing"
            self.ledger.unrecorded[key[0]].add(key[1])
        if not fault:
            self._faults.pop(key, None)
        elif key not in self._faults:
            self._faults[key] = fault
            self._say(f"{fault}; its pair will be processed again")
        return record

    def _withdraw_duplicates(self, sessions: set[str]) -> None:
        """Version 0.1 made a pair from each copy of a card. The first stays, and gets any decision on the others."""
        first_of: dict[str, LedgerEntry] = {}
        for entry in sorted(self.ledger, key=lambda each: (each.source not in sessions, each.key)):
            for file in entry.files:
                first = first_of.setdefault(file.sha256, entry) if file.sha256 else entry
                if first is entry or entry.source in sessions or not decisions.same_frames(first.files, entry.files):
                    continue
                with self.publisher.locked(), suppress(DatasetError):
                    kept, duplicate = self.dataset.record(*first.key), self.dataset.record(*entry.key)
                    if kept and duplicate and duplicate.overrule and not kept.overrule:
                        self.publisher.overrule(kept, duplicate.overrule)
                self.withdraw([Withdrawal(entry.key, f"it has the same originals as {first.key[0]}/{first.key[1]}")])
                self.inspect(first.key[0])
                break

    def _with_decision(self, record: Record) -> Record:
        """Restores the decision's own file. Version 0.1 had none, and accepted references that cannot serve."""
        if record.overrule:
            decisions.keep(self.dataset, record)
            if record.accepted and record.why_unacceptable:
                self.publisher.overrule(record, record.overrule)
                return record.with_overrule(record.overrule)
        return record

    def _fault_in_pictures(self, record: Record, written_ns: int) -> str:
        """Only pictures that are newer than their record are read. If they are sound, the record is made newer."""
        paths = pictures.paths_of(self.dataset, record)
        if pictures.has_overlay(record):
            paths[OVERLAY_NAME] = self.dataset.picture_path(record.scene, record.number, OVERLAY_NAME, accepted=False)
        if not (changed := pictures.changed_since(record, paths, written_ns)):
            return ""
        if faulty := pictures.damaged(record, changed):
            if faulty != [paths.get(OVERLAY_NAME)]:
                return f"{faulty[0]} is missing or damaged"
            pictures.draw_overlay(self.dataset, record)
        with suppress(PermissionError):  # Another user's record is checked again next time.
            self.dataset.record_path(record.scene, record.number).touch()
        return ""


def _load(path: Path, key: Key) -> tuple[Record | None, str]:
    """The record if there is a sound one, and the fault if there is a damaged one."""
    try:
        record = load(Record, path)
    except FileNotFoundError:
        return None, ""
    except DamagedFileError as error:
        return None, str(error)
    if (record.scene, record.number) != key:
        return None, f"{path} is damaged (it names {record.scene}/{record.number})"
    return record, ""
