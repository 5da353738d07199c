"""A session's folder, held by one controller at a time."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from capture.errors import SessionError
from capture.frames import DownloadedFrame, DownloadedPair
from capture.hardware import INCOMING, SET_ASIDE, set_aside
from rig.config import ROLES, RigConfig, Role
from rig.config_file import CONFIG_NAME, load_config, render_config
from rig.files import is_there, sync_folder, write_atomically
from rig.shot import (
    BOOKMARK,
    ROLE_FOLDERS,
    SESSION_MARKER,
    Bookmark,
    Kind,
    Manifest,
    SessionMarker,
    ShotFile,
    ShotFrame,
    manifest_path,
    scene_name,
)
from rig.stored import DamagedFileError, NewerFormatError, load, save

TEST_SHOTS = "test_shots"
_GIVEN_CONFIG = "rig_config.given.yaml"
_LOCK = ".capture.lock"


class Session:
    def __init__(self, folder: Path, config: RigConfig) -> None:
        self.folder, self.config = folder, config

    def scenes(self) -> list[int]:
        """Those that have a shot."""
        return [scene for scene in self._scene_folders() if self.count(scene)]

    def scene_folder(self, scene: int) -> Path:
        return self.folder / scene_name(scene)

    def shots(self, scene: int) -> list[Manifest]:
        return sorted((_read(Manifest, path) for path in self._manifests(scene)), key=lambda shot: shot.number)

    def count(self, scene: int) -> int:
        return len(self._manifests(scene))

    def bookmark(self) -> Bookmark:
        """A session without one goes on in its last scene."""
        if is_there(self.folder / BOOKMARK):
            return _read(Bookmark, self.folder / BOOKMARK, "delete it to go on in the session's last scene")
        return Bookmark(scene=max(self.scenes(), default=1))

    def save_bookmark(self, bookmark: Bookmark) -> None:
        save(self.folder / BOOKMARK, bookmark)

    def add(self, scene: int, number: int, kind: Kind, pair: DownloadedPair) -> Manifest:
        """Move a pair into its scene. The manifest comes last: without it the files are no pair."""
        folder = self.scene_folder(scene)
        if is_there(manifest_path(folder, number)):  # An earlier attempt failed only after its last step.
            return _read(Manifest, manifest_path(folder, number))
        self._set_aside_unfinished(scene, number)
        pair = pair.moved(
            {r: folder / ROLE_FOLDERS[r] / f"{number:04}_{Path(pair.frames[r].jpeg.name).stem}" for r in ROLES}
        )
        manifest = Manifest(
            number=number,
            kind=kind,
            released_at=pair.released_at,
            white_balance=self.config.exposure.white_balance,
            sharp=_shot_frame(pair.frames["sharp"]),
            blur=_shot_frame(pair.frames["blur"]),
        )
        sync_folder(self.folder)
        write_atomically(manifest_path(folder, number), manifest.model_dump_json(indent=2).encode())
        return manifest

    def test_stems(self) -> dict[Role, Path]:
        """New names for a pair that belongs to no scene."""
        now = _stamp()
        return {role: self.folder / TEST_SHOTS / f"{now}_{role}" for role in ROLES}

    def recover(self) -> list[Path]:
        """Set aside the files of a shot whose manifest was never written. Only the latest shot can be such."""
        moved = []
        for scene in sorted({*self._scene_folders()[-2:], self.bookmark().scene}):
            shots = self.shots(scene)
            moved += self._set_aside_unfinished(scene, shots[-1].number + 1 if shots else 1)
        return moved

    def _set_aside_unfinished(self, scene: int, number: int) -> list[Path]:
        moved = []
        for role, name in ROLE_FOLDERS.items():
            files = sorted((self.scene_folder(scene) / name).glob(f"{number:04}_*"))
            moved += set_aside(self.folder, files, f"{_stamp()}_{role}_")
        return moved

    def _manifests(self, scene: int) -> list[Path]:
        return [path for path in self.scene_folder(scene).glob("shot_*.json") if re.fullmatch(r"shot_\d+", path.stem)]

    def _scene_folders(self) -> list[int]:
        return sorted(int(p.name[5:]) for p in self.folder.glob("scene*") if re.fullmatch(r"scene\d{3,}", p.name))


@contextmanager
def open_session(folder: Path, config: RigConfig, simulated: bool) -> Iterator[Session]:
    """Start a session in `folder`, or continue the one that is there."""
    if folder.exists() and not folder.is_dir():
        raise SessionError(f"{folder} is a file; a session needs a folder")
    _refuse_other_contents(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise SessionError(f"another capture is shooting into {folder}; stop it, or name another session") from None
    with lock:
        session = Session(folder, config)
        if is_there(folder / SESSION_MARKER):
            _refuse_another_rig(folder, config, simulated)
            yield session
        else:
            with _begun(session, simulated):
                yield session


@contextmanager
def _begun(session: Session, simulated: bool) -> Iterator[None]:
    """A session that never gets a shot is undone, so that its copy of a faulty configuration does not stick."""
    marker, stored, given = (session.folder / name for name in (SESSION_MARKER, CONFIG_NAME, _GIVEN_CONFIG))
    if is_there(stored) and not is_there(given):
        stored.rename(given)
    try:
        write_atomically(stored, render_config(session.config).encode())
        write_atomically(marker, SessionMarker(id=uuid.uuid4().hex, simulated=simulated).model_dump_json().encode())
        yield
    finally:
        if not session.scenes():
            marker.unlink(missing_ok=True)
            stored.unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                given.rename(stored)


def _refuse_other_contents(folder: Path) -> None:
    ours = (BOOKMARK, CONFIG_NAME, _GIVEN_CONFIG, INCOMING, SET_ASIDE, TEST_SHOTS, "lost+found")
    others = sorted(path.name for path in folder.glob("[!.]*") if path.name not in ours)
    if others and SESSION_MARKER not in others:
        raise SessionError(f"{folder} is not a session, and already holds {others[0]}; name a new or empty folder")


def _refuse_another_rig(folder: Path, config: RigConfig, simulated: bool) -> None:
    if _read(SessionMarker, folder / SESSION_MARKER).simulated != simulated:
        was, remedy = ("real cameras", "leave out --mock") if simulated else ("the simulated rig", "add --mock")
        raise SessionError(f"{folder} was shot with {was}; {remedy}, or name another session")
    may_change: dict = {"trigger": True, "exposure": {"iso", "pairs_per_scene"}}
    stored, asked = (c.model_dump(exclude=may_change) for c in (load_config(folder / CONFIG_NAME), config))
    if differing := [section for section in stored if stored[section] != asked[section]]:
        raise SessionError(
            f"{folder} was shot with other settings under {', '.join(differing)}; "
            "leave out --config to continue it, or name another session"
        )


def _read[Stored: BaseModel](
    model: type[Stored], path: Path, remedy: str = "name another session to go on shooting"
) -> Stored:
    try:
        return load(model, path)
    except (DamagedFileError, NewerFormatError) as error:
        raise SessionError(f"{error}; {remedy}") from error


def _shot_frame(frame: DownloadedFrame) -> ShotFrame:
    files = (ShotFile(name=file.path.name, size=file.size, sha256=file.sha256) for file in (frame.jpeg, frame.raw))
    return ShotFrame(serial=frame.serial, exposure=frame.exposure, files=tuple(files))


def _stamp() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S-%f}"
