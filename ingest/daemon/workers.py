"""Worker processes. Each has its own pipe and one task at a time, so that a crash or a hang costs that task alone."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from ingest.cores import available_cores, start_as_worker
from ingest.options import Engine
from rig.errors import RealBlurError
from rig.pipeline_settings import Mode

START_METHOD = "spawn"
"""A forked worker would inherit the dataset's lock and the watcher's threads."""
_START_LIMIT_S = 900
_START_ATTEMPTS = 3

Task = Callable[[Engine], Any]


@dataclass(frozen=True)
class Lost:
    """The result of a task whose worker died or hung."""

    how: str
    hung: bool = False


@dataclass(eq=False)
class _Worker:
    process: BaseProcess
    pipe: Connection
    deadline: float
    warm: bool = False
    ticket: object = None


class Workers:
    def __init__(self, count: int | None, engine: Callable[[], Engine], limit_s: float) -> None:
        self.count = count or available_cores()
        self._engine, self.limit_s = engine, limit_s
        self._workers: list[_Worker] = []
        self._failed_starts = 0

    @property
    def busy(self) -> int:
        return sum(worker.ticket is not None for worker in self._workers)

    @property
    def free(self) -> int:
        return sum(worker.warm and worker.ticket is None for worker in self._workers)

    def start(self, mode: Mode, wanted: int) -> None:
        """Have `wanted` workers, or as many as are allowed."""
        context: Any = multiprocessing.get_context(START_METHOD)
        while len(self._workers) < min(wanted, self.count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, self._engine, mode), daemon=True)
            with _deaf_to_ctrl_c():
                process.start()
            theirs.close()
            self._workers.append(_Worker(process, ours, time.monotonic() + _START_LIMIT_S))

    def submit(self, ticket: object, task: Task) -> None:
        """Only while a worker is free. `collect` hands the ticket back with the result."""
        worker = next(worker for worker in self._workers if worker.warm and worker.ticket is None)
        worker.ticket, worker.deadline = ticket, time.monotonic() + self.limit_s
        with suppress(OSError):  # It has just died, which `collect` will find.
            worker.pipe.send(task)

    def collect(self, timeout_s: float, bell: socket.socket | None = None) -> list[tuple[Any, Any]]:
        """(ticket, result) of the tasks that end. Returns early if one does, or if `bell` becomes readable."""
        pipes: list[Any] = [worker.pipe for worker in self._workers] + ([bell] if bell else [])
        ready = wait(pipes, timeout_s)
        results = []
        for worker in list(self._workers):
            if worker.pipe in ready or time.monotonic() > worker.deadline:
                result = self._receive(worker) if worker.pipe in ready else self._remove(worker, hung=True)
                if worker.ticket is not None:
                    results.append((worker.ticket, result))
                elif not worker.warm:
                    self._note_start(worker, result)
                worker.ticket, worker.deadline = None, float("inf")
        return results

    def close(self) -> None:
        for worker in list(self._workers):
            self._remove(worker)

    def _receive(self, worker: _Worker) -> Any:
        try:
            return worker.pipe.recv()
        except EOFError, OSError:
            worker.process.join(1)
            return self._remove(worker)

    def _note_start(self, worker: _Worker, result: Lost | None) -> None:
        worker.warm = result is None
        self._failed_starts = 0 if result is None else self._failed_starts + 1
        if result and self._failed_starts >= _START_ATTEMPTS * self.count:
            raise RealBlurError(f"the worker processes do not start: the last {result.how}")

    def _remove(self, worker: _Worker, hung: bool = False) -> Lost:
        worker.process.kill()
        worker.process.join(5)
        worker.pipe.close()
        self._workers.remove(worker)
        if hung:
            return Lost(f"gave no answer for {self.limit_s:g} s", hung=True)
        code = worker.process.exitcode or 0
        return Lost(f"crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})")


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process started meanwhile inherits the mask, and so prints no traceback if interrupted while it loads."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it lifts the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection, make_engine: Callable[[], Engine], mode: Mode) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # It may reach the whole group, and the daemon decides what it means.
    os.dup2(2, 1)  # Standard output belongs to the command's result.
    gc.disable()  # The libraries' objects last as long as the worker, so collecting among them only takes time.
    start_as_worker()
    engine = make_engine()
    engine.warm_up(mode)
    gc.freeze()
    gc.enable()
    with suppress(EOFError, ConnectionError):
        pipe.send(None)
        while True:
            pipe.send(pipe.recv()(engine))
