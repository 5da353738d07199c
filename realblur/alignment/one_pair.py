"""Aligning two picture files into a folder."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from ingest import aligned
from ingest.dataset import MASK_NAME, OVERLAY_NAME
from ingest.files.images import encode_png
from ingest.record import Record, SourceFile, Versions, outcome_fields
from ingest.store.pictures import encode_overlay, is_sound
from rig.config import ROLES, RigConfig, Role
from rig.errors import RealBlurError
from rig.files import is_there, sha256_of, write_atomically
from rig.stored import DamagedFileError
from rig.text import printable

# The blurred picture is written last: readers take it as the sign that the pair is whole.
_PICTURES = (aligned.GT_NAME, MASK_NAME, OVERLAY_NAME, aligned.BLUR_NAME)


def finished_record(sharp: Path, blur: Path, out: Path, config: RigConfig) -> Record | None:
    """The record in `out`, if aligning these files again would give what is there."""
    with suppress(DamagedFileError, OSError):
        record, hashes = aligned.read_record(out), map(sha256_of, (sharp, blur))
        if record and record.versions == _versions(config) and aligned.hashes(record) == [*hashes]:
            return record if all(is_sound(out / name) for name in _PICTURES) else None
    return None


def align_files(sharp: Path, blur: Path, out: Path, config: RigConfig) -> Record:
    """Writes the pictures and the record whatever the verdict."""
    # Imported here, so that a run with nothing left to do never loads the compiled code.
    from ingest.pipeline import outcome_of
    from postprocess.align import align
    from realblur.alignment.inputs import read_pair

    _refuse_to_overwrite(sharp, blur, out)
    sources = [_source(role, path) for role, path in zip(ROLES, (sharp, blur), strict=True)]
    settings, given = config.pipeline, read_pair(sharp, blur)
    pair = align(
        given.sharp,
        given.blur,
        settings.mode,
        settings.limits,
        moving=settings.scenes == "moving",
        linear=given.linear,
    )
    fields = outcome_fields(outcome_of(pair.work, {}))
    fields["transforms"][aligned.OFFSET] = pair.offset_px
    subset = "RealBlur-J" if pair.blur.itemsize == 1 else "RealBlur-R"
    record = aligned.AlignedRecord.model_validate(
        fields | {"kind": "blur", "subsets": [subset], "sources": sources, "versions": _versions(config)}
    )
    overlay = encode_overlay(pair.gt, pair.blur, pair.mask)
    pngs = encode_png(pair.gt), encode_png(pair.mask), overlay, encode_png(pair.blur)

    out.mkdir(parents=True, exist_ok=True)
    for name in reversed(_PICTURES):  # Old pictures must never stand beside the new record.
        (out / name).unlink(missing_ok=True)
    written = aligned.write_record(out, record)
    for name, png in zip(_PICTURES, pngs, strict=True):
        write_atomically(out / name, png)
    return written


def _refuse_to_overwrite(sharp: Path, blur: Path, out: Path) -> None:
    existing = [out / name for name in (*_PICTURES, aligned.RECORD_NAME) if is_there(out / name)]
    is_input = any(path.samefile(source) for path in existing for source in (sharp, blur))
    if is_input or (existing and not aligned.is_pair_folder(out)):
        raise RealBlurError(f"{existing[0]} would be overwritten; choose another folder for --out")


def _versions(config: RigConfig) -> Versions:
    return Versions(program=version("realblur"), config=config.digest(), mode=config.pipeline.mode)


def _source(role: Role, path: Path) -> SourceFile:
    status = path.stat()
    return SourceFile(
        role=role,
        name=printable(path.name),
        path=printable(path.name),
        size=status.st_size,
        modified_ns=status.st_mtime_ns,
        sha256=sha256_of(path),
        head="",
    )
