"""The decorators that make kernels.

Kernels release the GIL and take arrays, or Structs of them. They run without Numba's reference counting,
which would cost two atomic operations for every array at every call. So they can't allocate
or return arrays: the caller passes scratch and output. A kernel can't see Ctrl-C either, so a long one
takes a work budget and is resumed from Python.
"""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
import numpy as np

from orbway.runtime._intrinsics import lowest_bit as lowest_bit
from orbway.runtime.compiling._numba import Kernel, register_callee
from orbway.runtime.compiling._supply import on_each_compile, provide

_F = TypeVar("_F", bound=Callable[..., Any])

wide = cast(Callable[[Any], int], np.int64)
"""Widens a table entry to 64 bits, so that the functions it is passed to compile only once."""

unsigned = cast(Callable[[Any], int], np.uint64)
"""Marks an index in a hot loop as not negative, which spares the wrap-around test."""

float32 = cast(Callable[[float], float], np.float32)
"""Keeps a sum in single precision, in which a vector instruction does twice as many."""


def _marked(function: _F, kind: str) -> _F:
    """The mark goes into the function's fingerprint."""
    vars(function)["compiled_as"] = kind
    return function


def _compiled(function: _F, nogil: bool) -> _F:
    return function if numba.config.DISABLE_JIT else cast(_F, Kernel(function, nogil, provide))


def kernel(function: _F) -> _F:
    """Compiled code that Python calls. It has no default arguments, and is loaded or compiled at its first call."""
    return _compiled(_marked(function, "kernel"), nogil=True)


def brief_kernel(function: _F) -> _F:
    """A kernel that keeps the GIL, because winning it back from another thread takes longer than it runs."""
    return _compiled(_marked(function, "brief_kernel"), nogil=False)


def inline(function: _F) -> _F:
    """A small function that is compiled into the kernels that call it. From Python it runs as written."""
    register_callee(_marked(function, "inline"), forceinline=True)
    return function


def routine(function: _F) -> _F:
    """Like `inline`, for a function that is too large or too rarely run to copy into each caller."""
    register_callee(_marked(function, "routine"), forceinline=False)
    return function


def without_dispatch(function: _F, *arguments: Any) -> _F:
    """A kernel's code for arguments of exactly these types. It doesn't check them, which saves two microseconds."""
    return cast(_F, function.entry_for(*arguments)) if isinstance(function, Kernel) else function


def when_compiling(notify: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `notify` once, if a kernel has to be compiled inside the block."""
    return on_each_compile(functools.cache(notify))
