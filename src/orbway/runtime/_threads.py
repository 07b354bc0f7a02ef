"""Running kernels side by side. They release the GIL, so plain threads are enough."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from orbway.base import _checks

_MOST_THREADS = 256


def thread_count(threads: int | None) -> int:
    """The checked `threads` argument; None means one for each core that this process may use."""
    if threads is not None:
        return _checks.whole("threads", threads, 1, _MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="orbway")


def for_each(job: Callable[[int], object], count: int, threads: int) -> None:
    """Run `job(0)` to `job(count - 1)` on up to `threads` threads, the caller's among them.

    After an error or Ctrl-C no further job starts, and the running ones end before it is raised.
    """
    if min(threads, count) <= 1:
        for index in range(count):
            job(index)
        return
    indices = iter(range(count))
    stop = threading.Event()

    def work() -> None:
        try:
            for index in indices:
                job(index)
                if stop.is_set():
                    return
        finally:
            stop.set()

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(threads, count) - 1)]
    try:
        work()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
