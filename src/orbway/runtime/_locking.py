"""Locks that neither Ctrl-C nor a fork leaves held.

KeyboardInterrupt can strike at the start of any Python function, an `__exit__` too. So these locks hand the `with`
statement the methods of a plain lock, which are written in C.

A fork waits until no other thread is changing anything. It takes the locks in the order in which they nest: each
`Lock`, each `SharedLock`, and then the compiler's.
"""

from __future__ import annotations

# Hooks run before a fork in the reverse of their order. Ours waits for threads that may need the locks which the
# hooks of the thread pool and of `logging` take, so it has to be registered after them.
import concurrent.futures.thread  # noqa: F401
import functools
import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar, cast

from orbway.runtime._interrupts import uninterrupted
from orbway.runtime.compiling._numba import COMPILER_LOCK, LLVM_LOCK

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")


class _Rank:
    """All the live locks of one class."""

    def __init__(self) -> None:
        self.gate = threading.RLock()
        self._locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._numbers = itertools.count()

    def add(self, lock: object) -> None:
        with self.gate:
            self._locks[next(self._numbers)] = lock

    def newest_first(self) -> list[Any]:
        """A planet's height function may read an older world, and so take its lock second."""
        return list(self._locks.values())[::-1]


_LOCKS, _SHARED_LOCKS = _Rank(), _Rank()


class Lock:
    """A reentrant lock. A thread that takes it in a loop lets in one that waits."""

    def __init__(self) -> None:
        self._lock: Any = threading.RLock()
        self._turn = threading.RLock()
        _LOCKS.add(self)

    @property
    def __enter__(self) -> Callable[[], object]:
        if not self._lock._is_owned():
            with self._turn, self._lock:
                pass
        return self._lock.__enter__  # type: ignore[no-any-return]

    @property
    def __exit__(self) -> Callable[..., None]:
        return self._lock.__exit__  # type: ignore[no-any-return]


class SharedLock:
    """Many readers hold it by `with`, each once, or one writer by `exclusively`.

    A waiting writer holds back new readers, so that a stream of queries can't starve an update.
    """

    def __init__(self) -> None:
        self._entry = threading.RLock()
        self.seats: dict[int, threading.RLock] = {}
        """By thread, a lock that it holds while it reads."""
        self.has_writer = False
        _SHARED_LOCKS.add(self)

    def __enter__(self) -> None:
        seat = self.seat()
        try:
            with self._entry:
                seat.acquire()
        except BaseException:
            with suppress(RuntimeError):
                seat.release()
            raise

    @property
    def __exit__(self) -> Callable[..., None]:
        return self.seat().__exit__

    def exclusively(self, job: Callable[..., _T], *arguments: Any) -> _T:
        """Run `job` while no other thread reads or writes."""
        with self._entry:
            had_writer = self.has_writer
            try:
                self.has_writer = True
                for seat in self.seats.copy().values():
                    with seat:
                        pass
                return job(*arguments)
            finally:
                self.has_writer = had_writer

    def as_writer(self, job: Callable[..., object], *arguments: Any) -> None:
        """For a reader: run `job` exclusively, and read on. Other writers may come first."""
        seat: Any = self.seat()
        try:
            seat.release()
            with self._entry:
                self.exclusively(job, *arguments)
                seat.acquire()
        finally:
            if not seat._is_owned():
                seat.acquire()

    def seat(self) -> threading.RLock:
        """This thread's. To hold it by `with` is a quicker way to read, unless the lock then `has_writer`."""
        thread = threading.get_ident()
        return self.seats.get(thread) or self.seats.setdefault(thread, threading.RLock())


def atomic(method: _F) -> _F:
    """A method that changes `self._store`'s world whole or not at all, as Ctrl-C, a fork or a save sees it."""
    whole = uninterrupted(method)

    @functools.wraps(method)
    def locked(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._store.lock:
            return whole(self, *arguments, **keywords)

    return cast(_F, locked)


_held_over_fork = ExitStack()


@uninterrupted
def _before_fork() -> None:
    hold = _held_over_fork.enter_context
    hold(_LOCKS.gate)
    for lock in _LOCKS.newest_first():
        lock.__enter__()
        _held_over_fork.push(lock.__exit__)
    hold(_SHARED_LOCKS.gate)
    for lock in _SHARED_LOCKS.newest_first():
        hold(lock._entry)
    hold(COMPILER_LOCK)
    hold(LLVM_LOCK)


@uninterrupted
def _after_fork() -> None:
    _held_over_fork.pop_all().close()


@uninterrupted
def _after_fork_in_child() -> None:
    """Forget the threads that were reading or waiting."""
    _after_fork()
    for lock in _LOCKS.newest_first():
        lock._turn = threading.RLock()
    for lock in _SHARED_LOCKS.newest_first():
        lock.seats = {}
    if sys.version_info < (3, 12):
        _free_cached_properties()


def _free_cached_properties() -> None:
    """In Python 3.11 each cached property has one lock for all the objects of its class."""
    modules = [module for name, module in sys.modules.items() if name.startswith("orbway.")]
    for owner in {found for module in modules for found in vars(module).values() if type(found) is type}:
        for member in vars(owner).values():
            if type(member) is functools.cached_property:
                member.lock = threading.RLock()  # type: ignore[attr-defined]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
