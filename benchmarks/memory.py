"""Measuring memory. That of a whole process is read from Linux's /proc."""

import gc
import math
import multiprocessing
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

_STATUS = Path("/proc/self/status")


def resident_bytes(field: str = "VmRSS") -> float:
    """VmRSS or VmHWM. Unlike ru_maxrss, they aren't inherited from the parent process."""
    gc.collect()
    lines = _STATUS.read_text().splitlines() if _STATUS.exists() else []
    return next((int(line.split()[1]) * 1024 for line in lines if line.startswith(field)), math.nan)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that memory which earlier work freed can't hide growth."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def peak_bytes(job: Callable[[], object]) -> int:
    """What Python and NumPy allocate at the peak. GDAL's own cache isn't seen."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
