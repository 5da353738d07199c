"""What the dataset already holds, in memory: just enough of each record to tell what is left to do."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ingest.pair import Subset
from ingest.record import DOUBT_CHECK, FILES_CHECK, WORKER_CHECK, Record, SourceFile
from rig.shot import Kind

Key = tuple[str, int]
"""A scene and a number."""


class Withdrawal(NamedTuple):
    """A pair that must leave the dataset."""

    key: Key
    reason: str
    suspend: bool = False
    """It only lacks its reference, so it is kept aside whole."""


@dataclass(slots=True)
class LedgerEntry:
    key: Key
    kind: Kind
    source: str
    files: list[SourceFile]
    accepted: bool
    overruled: bool
    subsets: list[Subset]
    reference: int | None
    reference_digest: str
    config: str
    damaged: bool
    doubted: bool
    crashed: bool
    withdrawn: bool = False
    suspended: bool = False
    """Withdrawn only until its reference is accepted again."""
    redo: bool = False

    @classmethod
    def of(cls, record: Record) -> LedgerEntry:
        failed = record.failed_checks
        return cls(
            key=(record.scene, record.number),
            kind=record.kind,
            source=record.source,
            files=record.sources,
            accepted=record.accepted,
            overruled=record.overrule is not None,
            subsets=record.subsets,
            reference=record.reference,
            reference_digest=record.reference_digest,
            config=record.versions.config,
            damaged=FILES_CHECK in failed,
            doubted=DOUBT_CHECK in failed,
            crashed=WORKER_CHECK in failed,
        )

    @property
    def is_gone(self) -> bool:
        """Nothing but its name is left."""
        return self.withdrawn and not self.suspended

    @property
    def digest(self) -> str:
        return hashlib.sha256("".join(sorted(file.sha256 for file in self.files)).encode()).hexdigest()[:16]


class Ledger:
    def __init__(self) -> None:
        self.scenes: dict[str, dict[int, LedgerEntry]] = defaultdict(dict)
        self.unrecorded: dict[str, set[int]] = defaultdict(set)
        """Pairs that are on the disk, but whose records are damaged or missing."""
        self._by_head: dict[str, set[Key]] = defaultdict(set)
        self._by_path: dict[tuple[str, str], Key] = {}
        self._by_hash: dict[str, set[Key]] = defaultdict(set)

    def __iter__(self) -> Iterator[LedgerEntry]:
        """The pairs that are in the dataset now."""
        return (entry for scene in self.scenes.values() for entry in scene.values() if not entry.withdrawn)

    def __getitem__(self, key: Key) -> LedgerEntry:
        return self.scenes[key[0]][key[1]]

    def get(self, key: Key | None) -> LedgerEntry | None:
        return self.scenes.get(key[0], {}).get(key[1]) if key else None

    def at_path(self, source: str, path: str) -> LedgerEntry | None:
        return self.get(self._by_path.get((source, path)))

    def with_hashes(self, hashes: Iterable[str]) -> list[LedgerEntry]:
        """The pairs, suspended ones included, that were made from one of these files."""
        keys = {key for sha256 in hashes for key in self._by_hash.get(sha256, ())}
        return [self[key] for key in sorted(keys) if not self[key].is_gone]

    def with_head(self, head: str) -> list[LedgerEntry]:
        return [self[key] for key in sorted(self._by_head.get(head, ()))]

    def note(self, record: Record) -> LedgerEntry:
        entry = LedgerEntry.of(record)
        self.forget(entry.key)
        self.scenes[record.scene][record.number] = entry
        for file in entry.files:
            self._by_head[file.head].add(entry.key)
            self._by_hash[file.sha256].add(entry.key)
            self._by_path[entry.source, file.path] = entry.key
        return entry

    def note_withdrawal(self, key: Key, suspended: bool) -> None:
        entry = self[key]
        entry.withdrawn, entry.suspended, entry.accepted = True, suspended, False

    def forget(self, key: Key) -> None:
        self.unrecorded[key[0]].discard(key[1])
        if old := self.scenes.get(key[0], {}).pop(key[1], None):
            for file in old.files:
                self._by_head[file.head].discard(key)
                self._by_hash[file.sha256].discard(key)
                if self._by_path.get((old.source, file.path)) == key:
                    del self._by_path[old.source, file.path]
