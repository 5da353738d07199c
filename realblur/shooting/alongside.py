"""Ingest alongside a capture: its process, and its verdicts as the controller hears them."""

import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from capture.current_scene import CurrentScene
from capture.session import Session
from capture.status import Notice, Operator, ShootingStatus, ShotVerdict
from ingest.dataset import Dataset
from rig.config import RigConfig
from rig.errors import RealBlurError
from rig.shot import scene_name

_STOP_SECONDS = 30
_STUCK_SECONDS = 600
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 1
_MOST_RESTARTS = 3


class RecordedVerdicts:
    """Reads a session's verdicts from a dataset's records, whichever process writes them."""

    def __init__(self, session: Path, dataset: Path) -> None:
        self._session, self._dataset = session, Dataset(dataset)
        self._names: dict[int, str] = {}
        self._known: dict[Path, tuple[int, ShotVerdict]] = {}

    def of_scene(self, scene: int) -> Mapping[int, ShotVerdict]:
        verdicts = {}
        with suppress(RealBlurError, OSError):  # Shooting goes on whatever befalls the dataset.
            if name := self._names.get(scene) or self._dataset.scenes_of(self._session).get(scene_name(scene)):
                self._names[scene] = name
                for number in self._dataset.numbers(name):
                    if verdict := self._verdict(name, number):
                        verdicts[number] = verdict
        return verdicts

    def expected(self) -> bool:
        return self._dataset.is_held()

    def _verdict(self, scene: str, number: int) -> ShotVerdict | None:
        path = self._dataset.record_path(scene, number)
        written = path.stat().st_mtime_ns
        if path not in self._known or self._known[path][0] != written:
            if not (record := self._dataset.record(scene, number)):
                return None
            self._known[path] = written, ShotVerdict(record.accepted, tuple(record.reasons), record.blur_px)
        return self._known[path][1]


def next_step_on_disk(folder: Path, config: RigConfig, pairs: int | None, dataset: Path) -> ShootingStatus:
    """Where a session would go on. It is neither locked nor changed."""
    current = CurrentScene(Session(folder, config), pairs, RecordedVerdicts(folder, dataset))
    return current.described(current.look(), ShootingStatus())


class WatchedIngest:
    """Tells the operator within a second when ingest stops, since the controller keeps asking for verdicts."""

    def __init__(self, session: Path, dataset: Path, operator: Operator) -> None:
        self._session, self._dataset, self._recorded = session, Dataset(dataset), RecordedVerdicts(session, dataset)
        self._operator, self._running, self._looked_at = operator, True, time.monotonic()

    def of_scene(self, scene: int) -> Mapping[int, ShotVerdict]:
        self.expected()
        return self._recorded.of_scene(scene)

    def expected(self) -> bool:
        if time.monotonic() > self._looked_at + _WATCH_SECONDS:
            was_running, self._running, self._looked_at = self._running, self._keep_running(), time.monotonic()
            if was_running and not self._running:
                self._operator.tell(Notice("warning", "Ingest has stopped. Shooting goes on without verdicts."))
        return self._running

    def _keep_running(self) -> bool:
        """Whether ingest runs now. Another's daemon is not ours to restart."""
        return self._dataset.is_held()


class OwnIngest(WatchedIngest):
    """An ingest daemon that ends with this process, however that ends, and is started again if it dies."""

    def __init__(self, session: Session, dataset: Path, operator: Operator) -> None:
        super().__init__(session.folder, dataset, operator)
        self._shots, self._restarts = session, 0
        self._process = self._start()

    def _keep_running(self) -> bool:
        if self._process.poll() is None or self._dataset.is_held():
            return True
        if self._restarts == _MOST_RESTARTS:
            return False
        self._restarts += 1
        self.stop()
        self._process = self._start()
        self._operator.tell(Notice("warning", "Ingest stopped, and has been started again."))
        return True

    def finish(self) -> None:
        """Have every shot judged that can be. The daemon has its workers warm, so it goes first."""
        if left := self._unjudged():
            self._operator.tell(Notice("info", f"Shots left to ingest: {left}. Ctrl-C leaves them for later."))
        self._wait(until_judged=True)
        self.stop()
        if self._unjudged() and not self._dataset.is_held():
            self._process = self._start("--once")
            self._wait(until_judged=False)
            if self._process.poll() != 0:
                again = f"realblur ingest {self._session} --out {self._dataset.root} --once"
                raise RealBlurError(f"the shots are saved, but ingest failed. Mend its fault, then run: {again}")

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self, *options: str) -> subprocess.Popen:
        paths = [str(self._session.absolute()), "--out", str(self._dataset.root.absolute())]
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "realblur.child", "ingest", *paths, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C stops the shooting, and ingest then finishes what was shot.
        )

    def _wait(self, until_judged: bool) -> None:
        """While ingest runs and gets somewhere."""
        left, changed = None, time.monotonic()
        while self._process.poll() is None and time.monotonic() < changed + _STUCK_SECONDS:
            if (now_left := self._unjudged()) != left:
                left, changed = now_left, time.monotonic()
            if until_judged and (not left or (time.monotonic() > changed + 2 and self._is_idle())):
                return
            time.sleep(_POLL_SECONDS)

    def _is_idle(self) -> bool:
        """Blur pairs that lack a good reference get no verdict, so waiting for all of them is not enough."""
        status = self._dataset.status()
        return status.running and not status.queued

    def _unjudged(self) -> int:
        shots, judged = self._shots, self._recorded.of_scene
        return sum(max(0, shots.count(scene) - len(judged(scene))) for scene in shots.scenes())


@contextmanager
def ingest_alongside(session: Session, dataset: Path, operator: Operator) -> Iterator[WatchedIngest]:
    """Starts an ingest only if no daemon holds the dataset."""
    if Dataset(dataset).is_held():
        operator.tell(Notice("info", f"A daemon already holds {dataset}, so its verdicts are used."))
        yield WatchedIngest(session.folder, dataset, operator)
        return
    ingest = OwnIngest(session, dataset, operator)
    try:
        yield ingest
        ingest.finish()
    finally:
        ingest.stop()
