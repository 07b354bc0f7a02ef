"""Everything that Orbway asks of Numba, behind a few decorators.

Kernels release the GIL and take NamedTuples of arrays. They run without Numba's reference counting,
which would cost two atomic operations for every array of a tuple at every call. So they can't allocate
or return arrays: the caller passes scratch and output. A kernel can't see Ctrl-C either, so a long one
takes a work budget and is resumed from Python.
"""

import functools
import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

_F = TypeVar("_F", bound=Callable[..., Any])

BOUNDS_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCE_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (orbway[\w.]*) import (\([^)]*|.*)", re.MULTILINE)

wide = cast(Callable[[Any], int], np.int64)
"""Widens a table entry to 64 bits, so that the functions it is passed to compile only once."""

unsigned = cast(Callable[[Any], int], np.uint64)
"""Marks an index in a hot loop as not negative, which spares the wrap-around test."""

lowest_bit = cast(Callable[[Any], int], trailing_zeros)
"""The index of the lowest bit that is set. For kernels only."""


@functools.cache
def _source(module: str) -> str:
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


@functools.cache
def _imports(module: str) -> list[str]:
    found = []
    for package, names in _IMPORT.findall(_source(module)):
        found += [package] if _source(package) else [f"{package}.{n}" for n in re.findall(r"\w+", names)]
    return found


def _source_hash(module: str) -> str:
    """A hash of a module and all that it imports: Numba's own cache misses an edit to a callee."""
    modules = [module]
    for name in modules:
        modules += [found for found in dict.fromkeys(_imports(name)) if found not in modules]
    return hashlib.sha256("".join(map(_source, sorted(modules))).encode()).hexdigest()[:16]


@functools.cache
def _cache_root() -> Path | None:
    chosen = os.environ.get("ORBWAY_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    root = Path(chosen or platformdirs.user_cache_dir("orbway")) / ("checked" if BOUNDS_CHECKED else "fast")
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return None
    return root


@functools.cache
def _cache_folder(module: str) -> str | None:
    root = _cache_root()
    return None if root is None else str(root / _source_hash(module))


def _compiled(function: _F, nogil: bool) -> _F:
    folder = _cache_folder(function.__module__)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or users_folder
    try:
        return cast(_F, numba.njit(nogil=nogil, cache=folder is not None, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def kernel(function: _F) -> _F:
    """Compile `function` on its first call from Python, and cache it on disk where that is possible."""
    return _compiled(function, nogil=True)


def brief_kernel(function: _F) -> _F:
    """A kernel that keeps the GIL, because winning it back from another thread takes longer than it runs."""
    return _compiled(function, nogil=False)


def inline(function: _F) -> _F:
    """A small function that is compiled into the kernels that call it. From Python it runs as written."""
    return cast(_F, register_jitable(forceinline=True, **_OPTIONS)(function))


def routine(function: _F) -> _F:
    """Like `inline`, for a function that is too large or too rarely run to copy into each caller."""
    return cast(_F, register_jitable(**_OPTIONS)(function))


@contextmanager
def when_compiling(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once, if a kernel has to be compiled inside the block."""
    once = functools.cache(notify)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            once()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
