"""The work that is done in a worker process. Workers only read; the daemon stores what they return."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ingest.daemon.decide import PairJob
from ingest.dataset import MASK_NAME, OVERLAY_NAME, image_names
from ingest.discover.shots import Half, Original, head_of
from ingest.options import Engine
from ingest.pair import Outcome, Pair, UnusableFileError
from ingest.record import DOUBT_CHECK, FILES_CHECK, WORKER_CHECK, Record, SourceFile, Versions, outcome_fields
from ingest.store.pictures import checksum, encode_overlay
from postprocess.checks import Check
from postprocess.likeness import Likeness
from rig.config import RigConfig, Role
from rig.files import sha256_of
from rig.text import printable

_PREVIEWS_KEPT = 32
_previews: OrderedDict[tuple, np.ndarray] = OrderedDict()


@dataclass(frozen=True)
class Unread:
    """The files changed or could not be read, so there is no verdict."""

    error: str = ""


@dataclass(frozen=True)
class Unchanged:
    """The files are those already processed, under another path or date."""

    files: list[SourceFile]


@dataclass(frozen=True)
class Judged:
    record: Record
    images: dict[str, bytes]
    """PNG files, by name."""


@dataclass(frozen=True)
class PairTask:
    job: PairJob
    reference: dict[str, Any] | None
    is_retry: bool = False
    failure: str = ""
    """How this pair has cost a worker. If so, it is only hashed."""

    def __call__(self, engine: Engine) -> Judged | Unchanged | Unread:
        originals = list(self.job.shot.files())
        try:
            files = [_source_file(role, file, self.job.source.root) for role, file in originals]
            result: Judged | Unchanged = Unchanged(files)
            if {file.sha256 for file in files} != self.job.processed:
                outcome = self._judge(engine, [file.sha256 for file in files])
                images = _encode(outcome)
                result = Judged(_record(self.job, files, outcome, images), images)
            return result if all(_is_unchanged(file) for _, file in originals) else Unread()
        except OSError as error:
            return Unread(f"Cannot read {error.filename or originals[0][1].path}: {error.strerror}")

    def _judge(self, engine: Engine, hashes: list[str]) -> Outcome:
        shot = self.job.shot
        try:
            if self.failure:
                return _failed(WORKER_CHECK, self.failure)
            for (_, file), sha256 in zip(shot.files(), hashes, strict=True):
                if file.sha256 not in ("", sha256):
                    raise UnusableFileError(f"{file.path} is truncated or corrupt: it fails its manifest's hash.")
            if fault := shot.sharp.fault or shot.blur.fault:
                raise UnusableFileError(fault)
            frames = shot.sharp.frame(shot.formats), shot.blur.frame(shot.formats)
            outcome = engine.process_pair(Pair(shot.kind, *frames, self.job.source.config, self.reference))
        except UnusableFileError as error:
            return _failed(FILES_CHECK, str(error))
        except OSError:
            raise
        except Exception as error:  # One pair must never stop the rest, whatever it does to the pipeline.
            return _failed(WORKER_CHECK, f"Processing failed ({type(error).__name__}: {error}).")
        if shot.doubt:
            return replace(outcome, checks=[*outcome.checks, _failed_check(DOUBT_CHECK, shot.doubt)])
        return outcome


@dataclass(frozen=True)
class LookTask:
    sharp: Half
    other: Half
    role: Role
    config: RigConfig

    def __call__(self, engine: Engine) -> Likeness | Unread:
        try:
            look = self._compare(engine)
            return look if all(map(_is_unchanged, self.sharp.files + self.other.files)) else Unread()
        except OSError:
            return Unread()

    def _compare(self, engine: Engine) -> Likeness:
        from postprocess.measures.likeness import compare

        try:
            return compare(self._preview(engine, self.sharp, "sharp"), self._preview(engine, self.other, self.role))
        except UnusableFileError as error:
            return Likeness(None, fault=str(error))

    def _preview(self, engine: Engine, half: Half, role: Role) -> np.ndarray:
        key = (role, self.config.digest(), *((file.path, file.size, file.modified_ns) for file in half.files))
        _previews[key] = _previews.pop(key) if key in _previews else engine.preview(half.frame(), role, self.config)
        if len(_previews) > _PREVIEWS_KEPT:
            _previews.popitem(last=False)
        return _previews[key]


def _record(job: PairJob, files: list[SourceFile], outcome: Outcome, images: dict[str, bytes]) -> Record:
    settings = job.source.config.pipeline
    return Record(
        scene=job.scene,
        number=job.shot.number,
        kind=job.shot.kind,
        reference=job.reference,
        reference_digest=job.reference_digest,
        subsets=sorted(outcome.images),
        pictures={name: checksum(data) for name, data in images.items() if name != OVERLAY_NAME},
        taken_at=job.shot.taken_at,
        source=job.source.id,
        sources=files,
        exposures={role: half.exposure for role, half in job.shot.halves() if half.exposure},
        versions=Versions(
            program=_program(), config=job.source.digest, mode=settings.mode, downsample=settings.downsample
        ),
        **outcome_fields(outcome),
    )


@cache
def _program() -> str:
    return version("realblur")


def _source_file(role: Role, file: Original, root: str) -> SourceFile:
    from ingest.files.images import MAX_FILE_BYTES

    return SourceFile(
        role=role,
        name=file.name,
        path=file.within(root),
        size=file.size,
        modified_ns=file.modified_ns,
        sha256=sha256_of(Path(file.path)) if file.size <= MAX_FILE_BYTES else "",  # A larger one is refused unread.
        head=head_of(file.path),
    )


def _encode(outcome: Outcome) -> dict[str, bytes]:
    from ingest.files.images import encode_png

    images = {
        name: encode_png(image)
        for subset, halves in outcome.images.items()
        for name, image in zip(image_names(subset), halves, strict=True)
    }
    if outcome.images and outcome.mask is not None:
        images[MASK_NAME] = encode_png(outcome.mask)
    if outcome.images and outcome.reasons:
        images[OVERLAY_NAME] = encode_overlay(*outcome.images[min(outcome.images)], outcome.mask)
    return images


def _is_unchanged(file: Original) -> bool:
    status = Path(file.path).stat()
    return (status.st_size, status.st_mtime_ns) == (file.size, file.modified_ns)


def _failed_check(name: str, reason: str) -> Check:
    return Check(name, value=1, limit=0, passed=False, reason=printable(reason))


def _failed(name: str, reason: str) -> Outcome:
    return Outcome([_failed_check(name, reason)], images={}, transforms={})
