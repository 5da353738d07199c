"""Running one job on many pictures. OpenCV and NumPy let go of the interpreter, so threads use every core."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
from threadpoolctl import threadpool_limits

from ingest.cores import available_cores, keep_freed_memory
from rig.text import Say

_MOST_THREADS = 16
_AHEAD = 8
"""Jobs queued for each thread: enough that a slow picture idles no core, few enough that results do not pile up."""
_QUIET_S = 5


def in_threads[Item, Done](job: Callable[[Item], Done], items: Iterable[Item]) -> Generator[Done]:
    """In the items' order."""
    threads, opencv_threads = min(available_cores(), _MOST_THREADS), cv2.getNumThreads()
    pool, waiting = ThreadPoolExecutor(threads), deque[Future[Done]]()
    cv2.setNumThreads(1)
    keep_freed_memory()
    try:
        with threadpool_limits(1):
            for item in items:
                waiting.append(pool.submit(job, item))
                if len(waiting) > _AHEAD * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)


def counted[Done](done: Iterable[Done], total: int, say: Say) -> Iterator[Done]:
    """Says how far a long job has come."""
    said = time.monotonic()
    for count, item in enumerate(done, 1):
        if time.monotonic() - said > _QUIET_S:
            say(f"{count:,} of {total:,} pairs")
            said = time.monotonic()
        yield item
