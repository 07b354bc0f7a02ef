"""Numbers for cells that don't depend on what is loaded. `ChunkStore` turns them into nodes, and back.

A chunk's is the key of its patch times the world's levels, plus its level index. A cell's is that times CHUNK, plus its
place in the chunk.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Floats, Ints
from orbway.base._errors import DamagedStateError
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import Shape, cells_to_surface_points, distance_between, indices_to_cells
from orbway.runtime._kernels import brief_kernel
from orbway.store._layout import CHUNK, CHUNK_BITS, SIDE, key_corners, patch_key, place_in_patch


@brief_kernel
def _number_cells(shape: Shape, rows: Ints, numbers: Ints) -> None:
    for index, row in enumerate(rows):
        face, u, v = row[0] if shape.is_planet else 0, row[-3] - shape.origin_x, row[-2] - shape.origin_y
        chunk = patch_key(shape, face, u, v) * shape.levels + row[-1] - shape.lowest_level
        numbers[index] = chunk * CHUNK + place_in_patch(u, v)


def cells_to_lasting(shape: Shape, rows: Ints) -> Ints:
    """From checked (n, k) rows of cells."""
    numbers = np.empty(len(rows), np.int64)
    _number_cells(shape, rows if rows.flags.carray and rows.dtype == np.int64 else rows.astype(np.int64, "C"), numbers)
    return numbers


def lasting_to_cells(shape: Shape, numbers: Ints) -> Ints:
    keys, level_index = np.divmod(numbers >> CHUNK_BITS, shape.levels)
    (face, left, top), (v, u) = key_corners(shape, keys).T, np.divmod(numbers % CHUNK, SIDE)
    return indices_to_cells(shape, face, left + u, top + v, level_index + shape.lowest_level)


def lasting_to_points(shape: Shape, numbers: Ints) -> Floats:
    return cells_to_surface_points(shape, lasting_to_cells(shape, numbers))


def lasting_to_keys(shape: Shape, numbers: Ints) -> Ints:
    """Those of their patches."""
    return np.asarray((numbers >> CHUNK_BITS) // shape.levels)


def widths_between(shape: Shape, a: Ints, b: Ints) -> Any:
    points = (components(lasting_to_points(shape, numbers)) for numbers in (a, b))
    return distance_between(shape, *points) / shape.cell_width


def checked_lasting(shape: Shape, state: Mapping[str, Any], key: str) -> Ints:
    """A saved array of them."""
    last_patch = patch_key(shape, 5 * shape.is_planet, shape.width - 1, shape.height - 1)
    numbers = _saved.array(state, key, np.int64, (None,), 0, (last_patch + 1) * shape.levels * CHUNK - 1)
    cells = lasting_to_cells(shape, numbers)
    if (cells[:, -3:-1] >= (shape.origin_x + shape.width, shape.origin_y + shape.height)).any():
        raise DamagedStateError(f"{key} has a cell outside the world.")
    return numbers
