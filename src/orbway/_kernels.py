"""Everything that Orbway asks of Numba, behind a few decorators.

Kernels release the GIL and take arrays, or Structs of them. They run without Numba's reference counting,
which would cost two atomic operations for every array at every call. So they can't allocate
or return arrays: the caller passes scratch and output. A kernel can't see Ctrl-C either, so a long one
takes a work budget and is resumed from Python.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import codegen, compiler, event
from numba.core.compiler_lock import global_compiler_lock
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import is_jitted, register_jitable

from orbway._interrupts import abandonable, chance_to_abandon
from orbway._kernel_cache import KernelCache
from orbway._structs import read_field, unbox_struct

_F = TypeVar("_F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

wide = cast(Callable[[Any], int], np.int64)
"""Widens a table entry to 64 bits, so that the functions it is passed to compile only once."""

unsigned = cast(Callable[[Any], int], np.uint64)
"""Marks an index in a hot loop as not negative, which spares the wrap-around test."""

lowest_bit = cast(Callable[[Any], int], trailing_zeros)
"""The index of the lowest bit that is set. For kernels only."""


class _OnStart(event.Listener):  # type: ignore[misc]
    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify

    def on_start(self, _: object) -> None:
        self._notify()

    def on_end(self, _: object) -> None:
        pass


class _CalleeLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(compiler.Compiler):  # type: ignore[misc]
    """Stops at LLVM's input. Numba would optimize and assemble each callee, and again as a part of every caller."""

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _CalleeLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        # Callers know a function by its entry point, which they never use. Any new built-in method will do.
        state.targetctx = state.targetctx.subtarget(get_executable=lambda *_: object().__sizeof__)
        return super().define_pipelines()


@abandonable
def _compile(compile_for: Callable[..., Any], *arguments: Any) -> Any:
    """Ctrl-C waits for the compiler's next pass. Anywhere else Numba may swallow it, or be left unable to compile."""
    with global_compiler_lock, event.install_listener("numba:run_pass", _OnStart(chance_to_abandon)):
        return compile_for(*arguments)


def _options_for(function: Callable[..., Any], *rests_on: object, **options: bool) -> dict[str, object]:
    """Numba's options, which are also noted for the function's fingerprint."""
    vars(function)["compiled_as"] = repr(_OPTIONS | options), *rests_on
    return _OPTIONS | options


def _compiled(function: _F, nogil: bool) -> _F:
    dispatcher = numba.njit(**_options_for(function, read_field, unbox_struct, nogil=nogil))(function)
    if is_jitted(dispatcher):
        dispatcher._compile_for_args = functools.partial(_compile, dispatcher._compile_for_args)
        dispatcher._cache = KernelCache(function)
    return cast(_F, dispatcher)


def without_dispatch(function: _F, *arguments: Any) -> _F:
    """A kernel's code for arguments of exactly these types. It doesn't check them, which saves two microseconds."""
    dispatcher: Any = function
    return cast(_F, dispatcher._compile_for_args(*arguments)) if is_jitted(function) else function


def kernel(function: _F) -> _F:
    """Compile `function` on its first call from Python, and cache it on disk where that is possible."""
    return _compiled(function, nogil=True)


def brief_kernel(function: _F) -> _F:
    """A kernel that keeps the GIL, because winning it back from another thread takes longer than it runs."""
    return _compiled(function, nogil=False)


def inline(function: _F) -> _F:
    """A small function that is compiled into the kernels that call it. From Python it runs as written."""
    return cast(
        _F, register_jitable(pipeline_class=_CalleeCompiler, **_options_for(function, forceinline=True))(function)
    )


def routine(function: _F) -> _F:
    """Like `inline`, for a function that is too large or too rarely run to copy into each caller."""
    # Unless it is told otherwise, Numba hands `forceinline` down from a caller to all that it calls.
    options = _options_for(function, forceinline=False)
    return cast(_F, register_jitable(pipeline_class=_CalleeCompiler, **options)(function))


@contextmanager
def when_compiling(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once, if a kernel has to be compiled inside the block."""
    with event.install_listener("numba:compile", _OnStart(functools.cache(notify))):
        yield
