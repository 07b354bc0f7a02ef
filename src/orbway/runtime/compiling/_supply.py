"""Giving kernels their machine code: one at its first call, or whole groups of the catalogue ahead of time."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from orbway.base._progress import progress_bar
from orbway.runtime._interrupts import abandonable, chance_to_abandon
from orbway.runtime.compiling import _cache, _catalogue
from orbway.runtime.compiling._catalogue import Entry
from orbway.runtime.compiling._fingerprint import is_ours
from orbway.runtime.compiling._numba import COMPILER_LOCK, Kernel, before_each_pass

_POLL = 0.05
_PATIENCE = 120.0
"""Seconds to wait for another process that compiles the same kernel. It may have been suspended."""


class _Listeners:
    def __init__(self) -> None:
        self._all: list[Callable[..., object]] = []

    @contextmanager
    def __call__(self, listener: Callable[..., object]) -> Iterator[None]:
        self._all.append(listener)
        try:
            yield
        finally:
            self._all.remove(listener)

    def tell(self, *news: object) -> None:
        for listener in [*self._all]:
            listener(*news)


on_each_request = _Listeners()
"""Inside this block a listener is given each Entry that a call needs and that isn't loaded yet."""
on_each_compile = _Listeners()
"""Inside this block a listener is called whenever a kernel is in neither the wheel nor the cache."""


def _load(entry: Entry) -> bool:
    with COMPILER_LOCK:
        if entry.signature not in entry.kernel.overloads and (code := _cache.read(entry.file_name)):
            entry.kernel.install(entry.signature, code)
        return entry.signature in entry.kernel.overloads


@abandonable
def provide(kernel: Kernel, signature: tuple[Any, ...]) -> None:
    """Ctrl-C waits for the compiler's next pass. Anywhere else Numba may swallow it, or be left unable to compile."""
    entry = Entry(kernel, signature)
    on_each_request.tell(entry)
    with COMPILER_LOCK, before_each_pass(chance_to_abandon):
        if not is_ours(kernel.py_func):
            on_each_compile.tell()
            kernel.compile_now(signature)
        elif not _load(entry):
            on_each_compile.tell()
            with _helped(entry):
                _compile(entry)


@contextmanager
def _helped(entry: Entry) -> Iterator[None]:
    """Set the other cores to the kernels that are likely to be needed next, and show how far all have come."""
    from orbway.runtime.compiling import _workers

    _cache.prune()
    group = _catalogue.group_of(entry.key)
    if group is not None:
        _workers.enlist(_workers.cores() - 1, [group])
    names = [other.file_name for other in _catalogue.entries(group)] if group else [entry.file_name]
    with progress_bar(f"Compiling {group or 'a kernel'}", len(names)) as advance:
        advance(sum(map(_cache.holds, names)))
        yield


def _compile(entry: Entry) -> None:
    from orbway.runtime.compiling._workers import Claim

    claim, deadline = Claim(entry.file_name), time.monotonic() + _PATIENCE
    while not claim.take() and time.monotonic() < deadline:
        chance_to_abandon()
        time.sleep(_POLL)
    try:
        if not _load(entry):
            _cache.write(entry.file_name, entry.kernel.compile_now(entry.signature))
    finally:
        claim.release()


def prepare(groups: Sequence[str], progress: Callable[[float], object] | None = None) -> None:
    """Load or compile all kernels of these groups. `progress` is told the share that is done, 20 times a second."""
    wanted = [entry for group in groups for entry in _catalogue.entries(group)]
    report = progress or (lambda _: None)
    if missing := _unloadable(wanted):
        from orbway.runtime.compiling import _workers

        on_each_compile.tell()
        _cache.prune()
        with _workers.all_cores([*groups]), progress_bar("Compiling", len(missing), not progress) as advance:
            while missing:
                report(1 - len(missing) / len(wanted))
                if _workers.any_working():
                    time.sleep(_POLL)
                else:
                    provide(*missing[0])
                count, missing = len(missing), _unloadable(missing)
                advance(count - len(missing))
    report(1.0)


@abandonable
def _unloadable(entries: list[Entry]) -> list[Entry]:
    """Load what is on disk, and give the rest."""
    return [entry for entry in entries if not _load(entry)]
