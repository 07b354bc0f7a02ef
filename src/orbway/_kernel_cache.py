"""The disk cache of compiled kernels. It only ever saves time: what can't be read or written is compiled."""

import functools
import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching
from numba.core.registry import cpu_target

BOUNDS_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")
_SOURCE_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (orbway[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_CHECKSUM_BYTES = 4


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


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@functools.cache
def _source_hash(module: str) -> str:
    """A hash of a module and all that it imports: Numba's own cache misses an edit to a callee."""
    modules = [module]
    for name in modules:
        modules += [found for found in dict.fromkeys(_imports(name)) if found not in modules]
    return _short_hash("".join(map(_source, sorted(modules))))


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
    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        locator = cls(function, file)
        locator._cache_path = str(_root() / _source_hash(function.__module__))
        return locator


class _Results(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Takes the place of the cache that Numba's `cache=True` gives a function."""

    _impl_class = _Results

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: object, result: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)
