"""Sharing the processor's cores and memory among workers."""

import ctypes
import multiprocessing
import os
import platform
import signal
import sys
import threading

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
"""From glibc's malloc.h."""


def available_cores() -> int:
    cores = os.process_cpu_count() or 1
    return min(cores, 60) if os.name == "nt" else cores  # Windows waits on at most 63 handles.


def keep_freed_memory() -> None:
    """Have glibc keep freed blocks for the next pair or batch, which spares most page faults. The peak is no higher."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def start_as_worker() -> None:
    """Leave Ctrl-C to the parent, end when it ends, and run at low priority, so that a capture never waits."""
    import psutil

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()
    process = psutil.Process()
    process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else max(process.nice(), 10))
    use_one_thread()
    keep_freed_memory()


def use_one_thread() -> None:
    """There is a worker a core, and sums come out the same only if they are always split alike."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))
    if "numba" not in sys.modules:  # Once its threads run, numba refuses another value.
        os.environ["NUMBA_NUM_THREADS"] = "1"
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)  # For the libraries that were loaded before the variables were set.


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
