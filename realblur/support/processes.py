"""Running one function over many items on all cores."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from ingest.cores import available_cores, start_as_worker
from rig.errors import RealBlurError


def in_processes[Argument, Returned](
    function: Callable[[Argument], Returned], items: Sequence[Argument], workers: int | None
) -> Iterator[Returned]:
    """Results come in the items' order."""
    count = max(min(workers or available_cores(), len(items)), 1)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), start_as_worker)
    try:
        yield from pool.map(function, items)
    except BrokenProcessPool as error:
        raise RealBlurError("a worker process died, perhaps for lack of memory; try fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)
