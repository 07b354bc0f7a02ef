"""A GDAL dataset that stays open between reads."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from orbway.base._errors import FileAccessError, FormatError, InvalidValueError
from orbway.files._network import OFFLINE, explain_failure, require_local
from orbway.formats.raster._stamp import Stamp, unchanged
from orbway.geometry._crs import gdal_errors
from orbway.geometry._georeference import rasterio_module
from orbway.store._sources import TILE

_LEAST_CACHE, _MOST_CACHE = 2**23, 2**25
"""Bytes for GDAL's blocks, where it would take 5% of the memory. The most holds 256 rows of 30,000 floats."""
_DERIVED = (".aux.xml", ".ovr")
"""Side files that a GIS rewrites merely on showing a raster."""
_BY_PATH = "A world that is loaded by its path has no such need."
_opened: ContextVar[list["Dataset"] | None] = ContextVar("opened", default=None)
_forks: list[None] = []
"""An entry for each fork between the first process and this one."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _forks.append(None))


@contextmanager
def closing_datasets() -> Iterator[list["Dataset"]]:
    """Close what the block opens, which a traceback would keep open. A later read opens it again."""
    opened: list[Dataset] = []
    token = _opened.set(opened)
    try:
        yield opened
    finally:
        _opened.reset(token)
        for dataset in opened:
            dataset.close()


def _cache_for(dataset: Any) -> int:
    """Room for two rows of a GeoTIFF's blocks, since a process seldom gets back what the cache has held."""
    if dataset.driver != "GTiff":
        return _MOST_CACHE
    rows, depth = max(dataset.block_shapes[0][0], TILE), dataset.count * (8 if "64" in dataset.dtypes[0] else 4)
    return int(min(max(2 * rows * dataset.width * depth, _LEAST_CACHE), _MOST_CACHE))


class Dataset:
    """Threads take turns with it, and each process that it is forked or pickled into opens the file for itself."""

    _allow_network = False
    _is_alone = False
    """Whether it is open and known to name no other file."""

    def __init__(
        self,
        path: Path,
        source: str | None = None,
        settings: Mapping[str, Any] | None = None,
        allow_network: bool = False,
    ) -> None:
        """`source` is GDAL's name for a part of the file, and `settings` are its configuration options."""
        self.name, self._allow_network = str(path), allow_network
        # An absolute path can't be mistaken for a URL or for one of GDAL's prefixes.
        self.path = path.absolute()
        self.source, self.settings = source or str(self.path), dict(settings or {})
        self._stamps = [] if os.path.isdir(path) else [Stamp.of(path)]
        # A child leaves its parent's entries alone: the two share the file's position, and the lock may be held.
        self._locks: dict[int, threading.RLock] = {}
        self._handles: dict[int, Any] = {}
        self._cache_bytes = _MOST_CACHE

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_locks": {}, "_handles": {}}

    @property
    def stamps(self) -> list[Stamp]:
        return self._stamps

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """rasterio's dataset, with GDAL's errors raised as FormatError."""
        process, fault = os.getpid(), f"{self.name} is damaged, or in no format that Orbway reads"
        with self._locks.setdefault(process, threading.RLock()), unchanged(self._stamps):
            # From the main thread, settings reach the whole process, so those that aren't needed are left alone.
            is_guarded = not (self._allow_network or (self._is_alone and process in self._handles))
            settings = self.settings | (OFFLINE if is_guarded else {})
            try:
                with gdal_errors(fault, GDAL_CACHEMAX=self._cache_bytes, **settings):
                    yield self._handles[process] if process in self._handles else self._open()
            except FormatError as error:
                if is_guarded and str(error).startswith(fault):
                    explain_failure(self.name, str(error).removeprefix(f"{fault}: "))
                raise

    def _open(self) -> Any:
        if not self._allow_network:
            require_local(self.path)
        with ExitStack() as closing:
            handle = rasterio_module().open(self._own_source())
            closing.callback(handle.close)
            tags = handle.tags(ns="OVERVIEWS") | handle.tags(ns="GEOLOCATION")
            named = [name for key, name in tags.items() if key.endswith(("_FILE", "_DATASET"))]
            if named and not self._allow_network:
                require_local(self.path, named)
            self._stamp_parts(files := handle.files)
            closing.pop_all()
        self._is_alone = handle.driver in ("GTiff", "netCDF") and len(files) == 1 and not named
        self._handles[os.getpid()], self._cache_bytes = handle, _cache_for(handle)
        if (opened := _opened.get()) is not None:
            opened.append(self)
        return handle

    def close(self) -> None:
        if (handle := self._handles.pop(os.getpid(), None)) is not None:
            handle.close()

    def _own_source(self) -> str:
        """GDAL shares a NetCDF file among all who open it by the same name, so a child spells the name anew."""
        return self.source.replace(str(self.path), os.path.join(self.path.parent, *["."] * len(_forks), self.path.name))

    def _stamp_parts(self, names: list[str]) -> None:
        """The values may lie in other files, such as those of a mosaic."""
        parts = {Path(name) for name in names if os.path.isfile(name) and not name.endswith(_DERIVED)}
        self._stamps += map(Stamp.of, sorted(parts - {stamp.path for stamp in self._stamps}))


class LentDataset:
    """One that the user opened, and will close."""

    def __init__(self, dataset: Any) -> None:
        self.name, self._dataset, self._process = str(dataset.name), dataset, os.getpid()
        self._lock = threading.RLock()

    def __reduce__(self) -> Any:
        raise InvalidValueError(f"This world reads the open dataset {self.name}, so it can't be pickled. {_BY_PATH}")

    @contextmanager
    def opened(self) -> Iterator[Any]:
        if self._dataset.closed or self._process != os.getpid():
            raise FileAccessError(
                f"The dataset {self.name} is closed, or another process opened it. It must be open while it is loaded, "
                f"and for as long as a lazy world reads it. {_BY_PATH}"
            )
        with self._lock, gdal_errors(f"{self.name} can't be read"):
            yield self._dataset
