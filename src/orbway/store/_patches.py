"""Joining patches to their neighbours, across seams too."""

from typing import Any

import numpy as np

from orbway._arrays import Ints
from orbway._kernels import inline, kernel
from orbway.geometry._cubesphere import fold_over_seam
from orbway.geometry._shape import DIRECTIONS, STEP_U, STEP_V, Shape
from orbway.store._terrain import CHUNK, NO_COLUMN, SIDE, SIDE_BITS, Layout, column_indices


@inline
def patch_key(shape: Shape, face: Any, u: Any, v: Any) -> Any:
    """Numbers every patch of a world, loaded or not. It is also the slot, unless the world is lazy."""
    across, down = (shape.width + SIDE - 1) >> SIDE_BITS, (shape.height + SIDE - 1) >> SIDE_BITS
    return (face * down + (v >> SIDE_BITS)) * across + (u >> SIDE_BITS)


@inline
def place_in_patch(u: Any, v: Any) -> Any:
    return (v & (SIDE - 1)) * SIDE + (u & (SIDE - 1))


@inline
def _slot_of(keys: Ints, slots: Ints, key: int) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return int(slots[low]) if low < len(keys) and keys[low] == key else -1


@inline
def _add_once(row: Ints, value: int) -> None:
    index = 0
    while row[index] != -1 and row[index] != value:
        index += 1
    row[index] = value


@kernel
def join_patches(layout: Layout, patches: Ints, keys: Ints, slots: Ints, touching: Ints) -> None:
    """Fill the neighbour tables of `patches`, given the sorted `keys` of the loaded patches and their `slots`.

    `touching`, which starts as -1, gets the keys of the patches round each, loaded or not.
    """
    shape = layout.shape
    for row, patch in enumerate(patches):
        own_key = patch_key(shape, *column_indices(layout, patch * CHUNK))
        last_key, last_slot = own_key, patch
        for column in range(patch * CHUNK, (patch + 1) * CHUNK):
            own_face, own_u, own_v = column_indices(layout, column)
            for direction in range(DIRECTIONS):
                layout.neighbor[column, direction] = NO_COLUMN
                if own_u >= shape.width or own_v >= shape.height:
                    continue
                face, u, v = own_face, own_u + STEP_U[direction], own_v + STEP_V[direction]
                if not (0 <= u < shape.width and 0 <= v < shape.height):
                    if not shape.is_planet:
                        continue
                    face, u, v = fold_over_seam(face, u, v, shape.width)
                    if face < 0:
                        continue
                key = patch_key(shape, face, u, v)
                if key != own_key and key != last_key:
                    last_key, last_slot = key, _slot_of(keys, slots, key)
                    _add_once(touching[row], key)
                slot = patch if key == own_key else last_slot
                if slot >= 0:
                    layout.neighbor[column, direction] = slot * CHUNK + place_in_patch(u, v)
        count = 0
        layout.surrounded[patch] = True
        for index in range(touching.shape[1]):
            layout.around[patch, index] = -1
            if touching[row, index] >= 0:
                slot = _slot_of(keys, slots, touching[row, index])
                if slot < 0:
                    layout.surrounded[patch] = False
                else:
                    layout.around[patch, count] = slot
                    count += 1


def with_patches_around(layout: Layout, patches: Ints, rings: int = 1) -> Ints:
    """`patches` and the loaded patches within `rings` of them, sorted."""
    for _ in range(rings):
        around = layout.around[patches]
        patches = np.unique(np.concatenate([patches, around[around >= 0]]))
    return patches
