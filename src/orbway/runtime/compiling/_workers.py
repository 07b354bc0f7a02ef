"""Processes that compile the catalogue into the cache on the other cores, and end with the program that started them.

Numba compiles on one core, under one lock, so threads wouldn't help. A lock file for each kernel keeps two processes
from compiling the same one, whichever programs they belong to.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from orbway.runtime._threads import thread_count
from orbway.runtime.compiling import _cache, _catalogue

_MOST_WORKERS = 8
"""Each holds a compiler in memory, and compiles the shared callees again."""
_PROGRAM = "import gc; gc.disable(); from orbway.runtime.compiling._workers import work; work()"

_started: dict[int, list["subprocess.Popen[bytes]"]] = {}
"""By the process that started them, since a forked child inherits this."""


class Claim:
    """The right to compile one file of the cache. Where no lock can be made, everybody has it."""

    def __init__(self, name: str) -> None:
        self._lock = filelock.FileLock(_cache.cache_folder() / f"{name}.lock")

    def take(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        except (OSError, NotImplementedError):
            pass
        return True

    def release(self) -> None:
        self._lock.release()


def cores() -> int:
    """How many processes may compile at once."""
    chosen = os.environ.get("ORBWAY_COMPILE_JOBS", "")
    return min(int(chosen) if chosen.isdecimal() else thread_count(None), _MOST_WORKERS)


def _can_start() -> bool:
    """In a frozen game or a program that embeds Python, `sys.executable` would start that program again."""
    with suppress(OSError):
        _cache.cache_folder().mkdir(parents=True, exist_ok=True)
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not getattr(sys, "frozen", False)
    return is_python and cores() > 1 and os.access(_cache.cache_folder(), os.W_OK)


def _own() -> list["subprocess.Popen[bytes]"]:
    return _started.setdefault(os.getpid(), [])


def enlist(count: int, groups: list[str]) -> None:
    """Have `count` workers, if they can be had, and turn them to these groups first."""
    with suppress(OSError):
        while len(_own()) < count and _can_start():
            _own().append(_start())
    for worker in _own():
        with suppress(OSError):
            assert worker.stdin is not None
            worker.stdin.write(" ".join(groups).encode() + b"\n")


def _start() -> "subprocess.Popen[bytes]":
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path)}
    return subprocess.Popen(
        [sys.executable, "-P", *["-O"] * sys.flags.optimize, "-c", _PROGRAM],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=variables,
        # Ctrl-C is for the program, which may carry on.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def any_working() -> bool:
    return any(worker.poll() is None for worker in _own())


@contextmanager
def all_cores(groups: list[str]) -> Iterator[None]:
    """Workers take every core, so that the program is free to draw a loading screen. Afterwards it has them all."""
    enlist(cores(), groups)
    try:
        yield
    finally:
        _stop()


@atexit.register
def _stop() -> None:
    for worker in _started.pop(os.getpid(), []):
        with worker:
            worker.kill()


def work() -> None:
    """A worker's life. Each line of its input names the groups that its program now waits for."""
    urgent = sys.stdin.readline().split()

    def listen() -> None:
        for line in sys.stdin:
            urgent[:] = line.split()
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    tried = set()
    while entry := next((entry for entry in _in_turn([*urgent]) if entry not in tried), None):
        tried.add(entry)
        claim = Claim(entry.file_name)
        if claim.take():
            if _cache.read(entry.file_name) is None:
                _cache.write(entry.file_name, entry.kernel.compile_now(entry.signature))
            claim.release()
    os._exit(0)


def _in_turn(urgent: list[str]) -> Iterator[_catalogue.Entry]:
    """Each group from its end, since the program needs it from its start."""
    for group in urgent + _catalogue.groups():
        yield from reversed(_catalogue.entries(group))
