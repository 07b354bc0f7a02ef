"""The disk cache of compiled kernels. It only ever saves time: what can't be read or written is compiled."""

import functools
import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching
from numba.core.registry import cpu_target

BOUNDS_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")
_CHECKSUM_BYTES = 4


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _describe(value: Any, seen: dict[int, str]) -> str:
    """All that a value puts into compiled code. A function brings in what it names."""
    if id(value) in seen:
        return seen[id(value)]
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{zlib.crc32(value.tobytes())}"
    if isinstance(value, tuple | list):
        return repr([_describe(member, seen) for member in value])
    if isinstance(value, int | float | str | np.generic | np.dtype | numba.types.Type):
        return repr(value)
    # Kernels and intrinsics wrap their functions.
    function = getattr(value, "py_func", getattr(value, "_defn", value))
    if not (isinstance(function, FunctionType) and function.__module__.startswith("orbway.")):
        return f"{getattr(value, '__name__', type(value).__name__)}{getattr(value, '_fields', '')}"
    seen[id(value)] = function.__qualname__
    parts = [function.__qualname__, vars(function).get("compiled_as"), function.__defaults__]
    parts += [cell.cell_contents for cell in function.__closure__ or ()]
    for code in _codes_in(function.__code__):
        parts += (
            code.co_code.hex(),
            code.co_names,
            [part for part in code.co_consts if part != function.__doc__ or not part],
        )
        parts += [function.__globals__[name] for name in code.co_names if name in function.__globals__]
    return _describe(parts, seen)


def fingerprint(*parts: object) -> str:
    """A hash of functions and all that they call or read: Numba's own cache misses an edit to a callee."""
    return _short_hash(_describe(parts, {}))


@functools.cache
def _root() -> Path:
    """A folder for each kind of CPU. Machines that share a home would otherwise race for the same file names."""
    chosen = os.environ.get("ORBWAY_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    machine = _short_hash(repr((cpu_target.target_context.codegen().magic_tuple(), numba.__version__)))
    return Path(chosen or platformdirs.user_cache_dir("orbway"), "checked" if BOUNDS_CHECKED else "fast", machine)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def _is_whole(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return any(content) and content[-_CHECKSUM_BYTES:] == _checksum(content[:-_CHECKSUM_BYTES])


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Each file ends in a checksum, since damaged machine code unpickles and then crashes the process.

    A data file repeats its key, since the index is written first and may name a file that another signature left.
    """

    def save(self, key: object, data: object) -> None:
        super().save(key, (key, data))

    def load(self, key: object) -> Any:
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[BytesIO]:
        yield (buffer := BytesIO())
        with super()._open_for_write(path) as file:
            file.write(buffer.getvalue() + _checksum(buffer.getvalue()))


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """A kernel's files are named for its fingerprint, so neither the place nor the rest of its source matters."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        locator = cls(function, file)
        locator._cache_path, locator._fingerprint = str(_root()), fingerprint(function)
        return locator

    def get_disambiguator(self) -> str:
        return str(self._fingerprint)

    def get_source_stamp(self) -> str:
        return str(self._fingerprint)


class _Results(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Files(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Results

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Takes the place of the cache that Numba's `cache=True` gives a function. It does nothing until the first call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._files = functools.cache(lambda: _Files(function))

    def load_overload(self, signature: object, context: object) -> Any:
        return self._files().load_overload(signature, context)

    def save_overload(self, signature: object, result: object) -> None:
        with suppress(OSError):
            self._files().save_overload(signature, result)
