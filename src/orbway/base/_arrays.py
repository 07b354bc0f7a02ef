"""The array types, defined once, and a few ways to make arrays."""

import math
import mmap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Array = NDArray[Any]

_A = TypeVar("_A", bound=Array)
CACHE_LINE, _FEW = 64, 32
_MAPPED_FROM = 1 << 19
NO_INTS: Ints = np.empty(0, np.int64)


def read_only(array: _A) -> _A:
    """Lock `array` against writes, and return it."""
    array.flags.writeable = False
    return array


def grown(array: Array, rows: int) -> Array:
    """`array` with at least `rows` rows, the new ones zero. A new array starts on a cache line."""
    if len(array) >= rows:
        return array
    shape = (rows, *array.shape[1:])
    memory = np.zeros(math.prod(shape) * array.itemsize + CACHE_LINE, np.uint8)
    larger: Array = np.ndarray(shape, array.dtype, memory, -memory.ctypes.data % CACHE_LINE)
    larger[: len(array)] = array
    return larger


def distinct(*parts: Array) -> Ints:
    """The sorted union of some rows of whole numbers. NumPy's own takes ten times as long for few, and for many."""
    items = parts[0] if len(parts) == 1 else np.concatenate(parts)
    if len(items) <= _FEW:
        return np.array(sorted(set(items.tolist())), np.int64)
    items = np.sort(items)
    return np.asarray(items[np.append(True, items[1:] != items[:-1])], np.int64)


def side_by_side(*parts: Any, dtype: DTypeLike = np.float64) -> Array:
    """Arrays and numbers that broadcast together, along a new last axis. For few, `np.stack` takes thrice as long."""
    stacked = np.empty((*np.broadcast(*parts).shape, len(parts)), dtype)
    for index, part in enumerate(parts):
        stacked[..., index] = part
    return stacked


def sparse_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros of which few will be written.

    NumPy's own may be used memory, all of which is then cleared, or huge pages, where one write takes two megabytes.
    """
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    if size < _MAPPED_FROM:
        return np.zeros(shape, dtype)
    try:
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)
    except OSError:
        raise MemoryError from None


def slices(items: Ints, size: int = 1024) -> list[Ints]:
    """`items` in parts, each short enough for one kernel call, so that Ctrl-C is seen."""
    return [items] if 0 < len(items) <= size else [items[at : at + size] for at in range(0, len(items), size)]
