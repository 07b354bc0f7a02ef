"""The source of a paged world within a save: a member for each tile, read as it is needed."""

import errno
import hashlib
import io
import math
import os
import struct
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Array
from orbway.base._errors import DamagedStateError, FormatError
from orbway.files._files import reading
from orbway.formats.raster._paging import windows
from orbway.formats.raster._values import Costs, Friction
from orbway.formats.raster._windows import Window
from orbway.store._sources import TILE
from orbway.world._construction import MOST_CELLS, PagedRaster
from orbway.world._cost import MAX_CELL_COST, checked_friction

SECTION = "raster"
COMPRESSION_LEVEL = 1
"""Higher levels take several times as long over heights, and spare only a few percent."""
DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)
_DTYPES = {"ground": ("<f4", "<f8"), "costs": ("|u1",), "friction": ("<f4",)}
"""The layers, in the order in which a tile holds them."""


def describe(source: PagedRaster) -> dict[str, Any]:
    """The manifest's section."""
    corner = zip(_DTYPES, source.raster.read(slice(0, 1), slice(0, 1)), strict=True)
    layers = {name: values.dtype.newbyteorder("<").str for name, values in corner if values is not None}
    return {"layers": layers, "least_cost": source.least_cost, "least_friction": source.least_friction}


def packed_tiles(source: PagedRaster) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each member."""
    for rows, columns in windows("Saving this world", *source.raster.shape):
        window = Window(*source.raster.read(rows, columns))
        with _saved.reading():
            _check(window, source.least_cost, source.least_friction)
        for left in range(columns.start, columns.stop, TILE):
            parts = (values[:, left - columns.start :][:, :TILE] for values in window if values is not None)
            yield _member(rows.start, left), zlib.compress(b"".join(map(_byte_planes, parts)), COMPRESSION_LEVEL)


def open_saved_raster(path: Path, file: io.BufferedReader, size: Any, section: dict[str, Any]) -> PagedRaster:
    """Checks every tile against its checksum, and keeps the file open."""
    _saved.refuse_unknown("raster entry", section, ("layers", "least_cost", "least_friction"))
    with _saved.reading():
        layers = _checks.instance("layers", section.get("layers"), dict)
        _saved.refuse_unknown("raster layer", layers, _DTYPES)
        for name, dtype in layers.items():
            _checks.choice(name, dtype, _DTYPES[name])
        if (least_cost := section.get("least_cost")) is not None:
            _checks.whole("least_cost", least_cost, 1, MAX_CELL_COST)
        least_friction = _checks.positive("least_friction", section.get("least_friction"))
        checked_friction("least_friction", least_friction)
        width, height = (_checks.whole("size", side, 1, MOST_CELLS) for side in _checks.instance("size", size, list))
    raster = SavedRaster(path.absolute(), _Descriptor(file), (height, width), layers, least_cost, least_friction)
    raster.verify()
    return PagedRaster(raster, least_cost, least_friction)


class SavedRaster:
    """It holds its file open, so it outlives a save over that file, or its removal."""

    def __init__(
        self,
        path: Path,
        file: "_Descriptor | io.BytesIO",
        shape: tuple[int, int],
        layers: dict[str, str],
        least_cost: int | None,
        least_friction: float,
    ) -> None:
        self._path, self._file, self._archive = path, file, zipfile.ZipFile(file)
        self.shape, self._layers, self._bounds = shape, layers, (least_cost, least_friction)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle names the file while that still holds these tiles, and otherwise holds them itself."""
        details, fingerprint = (self.shape, self._layers, *self._bounds), _fingerprint(self._archive)
        with suppress(*DAMAGE), zipfile.ZipFile(self._path) as archive:
            if _fingerprint(archive) == fingerprint:
                return _reopened, (self._path, fingerprint, *details)
        file = self._file if isinstance(self._file, io.BytesIO) else io.BytesIO(self._file.content())
        return SavedRaster, (self._path, file, *details)

    def verify(self) -> None:
        (height, width), members = self.shape, _tiles_in(self._archive)
        if len(members) != -(-height // TILE) * -(-width // TILE):
            raise ValueError(f"it has {len(members):,} tiles for {width} x {height} cells")
        for top in range(0, height, TILE):
            for left in range(0, width, TILE):
                self._packed(top, left)
        self._tile(0, 0)

    def read(self, rows: slice, columns: slice) -> Window:
        (top, bottom, _), (left, right, _) = rows.indices(self.shape[0]), columns.indices(self.shape[1])
        down, across = range(top - top % TILE, bottom, TILE), range(left - left % TILE, right, TILE)
        try:
            tiles = [[self._tile(y, x) for x in across] for y in down]
        except DAMAGE as error:
            raise FormatError(f"{self._path} is damaged, or has changed since it was loaded: {error}.") from None
        part = slice(top - down[0], bottom - down[0]), slice(left - across[0], right - across[0])
        return Window(**{name: np.block([[tile[name] for tile in row] for row in tiles])[part] for name in tiles[0][0]})

    def _packed(self, top: int, left: int) -> bytes:
        name = _member(top, left)
        with suppress(KeyError):
            if self._archive.getinfo(name).compress_type == zipfile.ZIP_STORED:
                return self._archive.read(name)
        raise ValueError(f"it has no readable {name}")

    def _tile(self, top: int, left: int) -> dict[str, Array]:
        shape = min(TILE, self.shape[0] - top), min(TILE, self.shape[1] - left)
        dtypes = {name: np.dtype(self._layers[name]) for name in _DTYPES if name in self._layers}
        count = sum(dtype.itemsize for dtype in dtypes.values())
        content = zlib.decompressobj().decompress(self._packed(top, left), count * math.prod(shape) + 1)
        planes, tile = np.frombuffer(content, np.uint8).reshape(count, *shape), {}
        for name, dtype in dtypes.items():
            tile[name] = np.stack(list(planes[: dtype.itemsize]), -1).view(dtype)[..., 0]
            planes = planes[dtype.itemsize :]
        _check(Window(**tile), *self._bounds)
        return tile


def _reopened(path: Path, fingerprint: str, *details: Any) -> SavedRaster:
    with reading(path), path.open("rb") as file, suppress(*DAMAGE):
        raster = SavedRaster(path, _Descriptor(file), *details)
        if _fingerprint(raster._archive) == fingerprint:
            return raster
    raise FormatError(f"{path} has changed since this world was pickled, and no longer holds its raster.")


def _member(top: int, left: int) -> str:
    return f"{SECTION}/{top // TILE}-{left // TILE}"


def _tiles_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [member for member in archive.infolist() if member.filename.startswith(f"{SECTION}/")]


def _fingerprint(archive: zipfile.ZipFile) -> str:
    return hashlib.sha256(repr([(tile.filename, tile.CRC) for tile in _tiles_in(archive)]).encode()).hexdigest()


def _byte_planes(values: Array) -> bytes:
    """The first byte of every value, then the second, and so on. Neighbours share their high bytes, which pack well."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return values.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()


def _check(window: Window, least_cost: int | None, least_friction: float) -> None:
    """Searches trust the bounds."""
    ground, costs, friction = window
    if ground is not None:
        _checks.refuse("ground", ground, np.isinf(ground), "a height is finite, or NaN for a hole")
    if costs is not None and Costs.least(costs) < (least_cost or math.inf):
        raise DamagedStateError("a cost is under least_cost")
    if friction is not None and Friction.least(checked_friction("friction", friction)) < least_friction:
        raise DamagedStateError("a friction is under least_friction")


class _Descriptor(io.RawIOBase):
    """An open file with a position of its own, which a forked process therefore doesn't move."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._number, self._position = os.dup(file.fileno()), 0
        self._size = os.fstat(self._number).st_size
        weakref.finalize(self, os.close, self._number)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        content = self._read_at(self._position, self._size if size < 0 else size)
        self._position += len(content)
        return content

    def content(self) -> bytes:
        step = 2**26
        return b"".join(self._read_at(start, step) for start in range(0, self._size, step))

    def _read_at(self, start: int, size: int) -> bytes:
        size = max(min(size, self._size - start), 0)
        if hasattr(os, "pread"):
            return os.pread(self._number, size, start)
        # Windows has no pread, and no fork either.
        os.lseek(self._number, start, os.SEEK_SET)
        return os.read(self._number, size)
