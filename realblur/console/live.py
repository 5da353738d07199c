"""The controller behind the page. All state is here or on disk and none in the browser, so a reload loses nothing."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from itertools import count
from typing import TYPE_CHECKING, Any

from capture.errors import Fault, RigError
from capture.status import Notice, Operator, ShootingStatus
from realblur.support.terminal import say
from rig.errors import RealBlurError

if TYPE_CHECKING:  # Browsing must work where the drivers cannot be imported.
    from capture.controller import Controller

Opener = Callable[[Operator], AbstractContextManager["Controller"]]
_NOTICES_KEPT = 30
_TICK_SECONDS = 0.05
_PREVIEW_SECONDS = 1


class Live:
    """Opens the session only when asked to, so that browsing needs no rig and locks nothing."""

    def __init__(self, opener: Opener, preview: Callable[[], ShootingStatus] = ShootingStatus) -> None:
        """`preview` reads from the disk where the session would go on."""
        self._opener, self._preview = opener, preview
        self._controller: Controller | None = None
        self._wanted = threading.Event()
        self._open_paused = False
        self._testing = threading.Lock()
        self._status, self._shown_at = ShootingStatus(), 0.0
        self._previewed: tuple[float, ShootingStatus] | None = None
        self._turn = 0
        """Counts the times that the rig became ready, so that the page misses none between two polls."""
        self._failure: tuple[Fault, ...] = ()
        self._notices: deque[dict[str, Any]] = deque(maxlen=_NOTICES_KEPT)
        self._notice_ids = count(1)
        self.stopped = False

    def attend(self) -> None:
        """Run the controller whenever the page asks for it, until `stop`."""
        while not self.stopped:
            if not self._wanted.wait(_TICK_SECONDS):
                continue
            try:
                self._run()
            except (RealBlurError, OSError) as error:
                if self.stopped:
                    raise
                self._failure = error.faults if isinstance(error, RigError) else (Fault("session", str(error), ""),)
                self.tell(Notice("fault", str(error)))
            finally:
                self._previewed = None
                self._wanted.clear()

    def stop(self) -> None:
        self.stopped = True
        if controller := self._controller:
            controller.stop()

    @property
    def controller(self) -> Controller:
        if controller := self._controller:
            return controller
        raise RealBlurError("Press Start first.")

    @property
    def testing(self) -> bool:
        return self._testing.locked()

    def start(self) -> None:
        """Start, or go on after a pause."""
        if self.testing:
            raise RealBlurError("Wait for the test pair.")
        self._open(paused=False).resume()

    def end(self) -> None:
        self.controller.stop()
        self.tell(Notice("answer", "Ending the session."))

    def top_up(self, scene: int | None) -> None:
        """Works on a session that is not open too, which then waits for Go on."""
        self._open(paused=True).top_up(scene)

    @contextmanager
    def testing_with(self) -> Iterator[Controller]:
        """The rig stays open, and the shooting cannot go on, until the block ends."""
        self._open(paused=True)
        if not self._testing.acquire(blocking=False):
            raise RealBlurError("A test pair is being shot already.")
        try:
            yield self.controller
        finally:
            self._testing.release()

    def state(self) -> dict[str, Any]:
        status = self._status
        if not self._wanted.is_set():
            state = asdict(self._idle_status()) | {"phase": "idle", "faults": list(map(asdict, self._failure))}
        else:
            state = asdict(status)
            if status.countdown:
                state["countdown"] = max(0.0, status.countdown - (time.monotonic() - self._shown_at))
        return state | {"open": self._controller is not None, "turn": self._turn, "notices": list(self._notices)}

    def show(self, status: ShootingStatus) -> None:
        self._turn += status.phase == "ready" and self._status.phase != "ready"
        if status.countdown != self._status.countdown:
            self._shown_at = time.monotonic()
        self._status = status

    def tell(self, notice: Notice) -> None:
        self._notices.append(asdict(notice) | {"id": next(self._notice_ids), "at": time.strftime("%H:%M")})
        say(notice.text)

    def _idle_status(self) -> ShootingStatus:
        previewed = self._previewed
        if not previewed or time.monotonic() > previewed[0] + _PREVIEW_SECONDS:
            try:
                status = self._preview()
            except (RealBlurError, OSError) as error:
                status = ShootingStatus(prompt=str(error))
            previewed = self._previewed = time.monotonic(), status
        return previewed[1]

    def _open(self, paused: bool) -> Controller:
        if not self._wanted.is_set():
            self._open_paused, self._failure = paused, ()
            self._status = ShootingStatus(prompt="Opening the session.")
            self._wanted.set()
        while not (controller := self._controller):
            if self.stopped or not self._wanted.is_set() or self._status.phase == "finished":
                raise RealBlurError(self._failure[0].problem if self._failure else "The session is ending.")
            time.sleep(_TICK_SECONDS)
        return controller

    def _run(self) -> None:
        with self._opener(self) as controller:
            controller.paused = self._open_paused
            self._controller = controller
            try:
                if not self.stopped:
                    controller.run()
            finally:
                with self._testing:  # A test pair in progress reaches the disk before the rig is closed.
                    self._controller = None
