"""Deciding whether the files that followed a release are really its pair."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from capture.cameras import part_name
from capture.errors import ClockError, Fault, RigError
from capture.settings import Download
from rig.config import ROLES, Role
from rig.exif import JPEG_SUFFIXES, RAW_SUFFIXES, ExifError, read_exif
from rig.exposure import Exposure
from rig.files import is_there, sync_folder

FILES_PER_FRAME = 2
Exposures = Mapping[Role, Exposure]


@dataclass(frozen=True)
class DownloadedFrame:
    """One camera's half of a pair."""

    serial: str
    exposure: Exposure
    jpeg: Download
    raw: Download
    taken_at: datetime | None

    def moved(self, stem: Path) -> Self:
        """Move both files to `stem` plus their suffixes."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        jpeg, raw = (
            replace(file, path=stem.with_name(stem.name + file.path.suffix.upper())) for file in (self.jpeg, self.raw)
        )
        for old, new in ((self.jpeg, jpeg), (self.raw, raw)):
            if is_there(new.path):
                raise FileExistsError(f"{new.path} already exists")
            old.path.rename(new.path)
        sync_folder(stem.parent)
        return replace(self, jpeg=jpeg, raw=raw)


@dataclass(frozen=True)
class DownloadedPair:
    frames: Mapping[Role, DownloadedFrame]
    released_at: datetime
    camera_seconds: float
    """From the release to the last file's arrival: exposure and transfer."""

    def moved(self, stems: Mapping[Role, Path]) -> Self:
        return replace(self, frames={role: self.frames[role].moved(stems[role]) for role in ROLES})


def checked_frame(role: Role, serial: str, files: list[Download], planned: Exposure) -> DownloadedFrame:
    """Raises RigError unless `files` are the JPEG and the ARW of one picture, exposed as planned."""

    def refuse(problem: str, remedy: str) -> RigError:
        return RigError(Fault(part_name(role), problem, remedy))

    jpegs, raws = ([f for f in files if f.path.suffix.lower() in kind] for kind in (JPEG_SUFFIXES, RAW_SUFFIXES))
    if not files:
        raise refuse("did not answer the release", "Check the release cable in its Multi terminal, and its card")
    if len(files) < FILES_PER_FRAME:
        raise refuse(f"sent only {files[0].name}", "In PC Remote Settings, set RAW+J PC Save Img to RAW & JPEG")
    if len(files) > FILES_PER_FRAME or not jpegs or not raws:
        raise refuse(f"sent {len(files)} files that are not one JPEG and one ARW", "Keep clear of its shutter button")
    try:
        jpeg, raw = read_exif(jpegs[0].path), read_exif(raws[0].path)
    except ExifError as error:
        raise refuse(f"sent a damaged file: {error}", "Try another USB cable") from error
    for exposure in (jpeg.exposure, raw.exposure):
        if exposure != planned:
            raise refuse(f"shot at {exposure}, not {planned}", "Keep clear of its dials")
    if jpeg.taken_at != raw.taken_at or Path(jpegs[0].name).stem != Path(raws[0].name).stem:
        raise refuse("sent a JPEG and an ARW of different pictures", "If it happens again, plug it in afresh")
    return DownloadedFrame(serial, planned, jpegs[0], raws[0], jpeg.taken_at)


class ClockWatch:
    """The bodies' clocks keep their offset, so a frame left over from another release shows as a jump in it."""

    def __init__(self) -> None:
        self._offset: float | None = None

    def check(self, sharp: DownloadedFrame, blur: DownloadedFrame) -> None:
        if not sharp.taken_at or not blur.taken_at:
            return
        offset = (blur.taken_at - sharp.taken_at).total_seconds()
        # Both clocks give whole seconds, and may stamp either end of an exposure.
        tolerance = 1.5 + float(max(sharp.exposure.shutter, blur.exposure.shutter))
        if self._offset is not None and abs(offset - self._offset) > tolerance:
            problem = f"the two frames were taken {abs(offset - self._offset):.0f} s apart, or a clock was set"
            raise ClockError(Fault("cameras", problem, "If it happens again, plug both in afresh"))
        self._offset = offset
