"""A GDAL dataset that stays open between reads."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from orbway._errors import FormatError
from orbway.formats._files import reading
from orbway.formats.raster._crs import gdal_errors, rasterio_module

_CACHE_BYTES = 2**25
"""For GDAL's blocks, where it would take 5% of the memory. This holds 256 rows of 30,000 floats."""


class Dataset:
    """Threads take turns with it, and each process that it is forked or pickled into opens the file for itself."""

    def __init__(self, path: Path, source: str | None = None, settings: Mapping[str, Any] | None = None) -> None:
        """`source` is GDAL's name for a part of the file, and `settings` are its configuration options."""
        self.name = str(path)
        # An absolute path can't be mistaken for a URL or for one of GDAL's prefixes.
        self.path = path.absolute()
        self.source, self.settings = source or str(self.path), dict(settings or {})
        self._stamp = self._file_stamp()
        # A child leaves its parent's entries alone: the two share the file's position, and the lock may be held.
        self._locks: dict[int, threading.RLock] = {}
        self._handles: dict[int, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_locks": {}, "_handles": {}}

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """rasterio's dataset, with GDAL's errors raised as FormatError."""
        process, fault = os.getpid(), f"{self.name} is damaged, or in no format that Orbway reads"
        lock = self._locks.setdefault(process, threading.RLock())
        with lock, gdal_errors(fault, GDAL_CACHEMAX=_CACHE_BYTES, **self.settings):
            if process not in self._handles:
                if self._file_stamp() != self._stamp:
                    raise FormatError(f"{self.name} has changed since it was loaded. Load it again.")
                self._handles[process] = rasterio_module().open(self.source)
            yield self._handles[process]

    def _file_stamp(self) -> tuple[int, int]:
        with reading(self.path):
            status = self.path.stat()
        return status.st_size, status.st_mtime_ns
