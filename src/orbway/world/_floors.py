"""What is seen from above when a world is cut open at a level: in each column, the first cell that isn't empty air."""

import numpy as np

from orbway.base._arrays import Bools, Bytes, Ints
from orbway.runtime._kernels import kernel, wide
from orbway.store._chunks import ChunkStore
from orbway.store._tiles import AIR, FLOOR
from orbway.world._cost import is_solid


@kernel
def look_down(tile: Bytes, columns: int, nodes: Ints) -> None:
    """Move each node down through open air, to the first thing below. `tile` holds levels of so many `columns`."""
    for index, node in enumerate(nodes):
        while node >= columns and wide(tile[node]) == AIR and not is_solid(wide(tile[node - columns])):
            node -= columns
        nodes[index] = node


@kernel
def _look_up(tile: Bytes, columns: int, nodes: Ints, roofed: Bools) -> None:
    for index, node in enumerate(nodes):
        for above in range(node + columns, len(tile), columns):
            if is_solid(wide(tile[above])) or wide(tile[above]) == FLOOR:
                roofed[index] = True
                break


def are_roofed(tile: Bytes, columns: int, nodes: Ints) -> Bools:
    roofed = np.zeros(len(nodes), np.bool_)
    _look_up(tile, columns, nodes, roofed)
    return roofed


def floors_under(store: ChunkStore, columns: Ints, level: int | None = None) -> Ints:
    """Nodes on `level` or below it, by default from the highest. One that is solid stays where it is."""
    nodes = columns + (store.nodes - store.columns if level is None else store.first_node(level))
    look_down(store.terrain.tile, store.columns, nodes)
    return nodes


def open_ground(store: ChunkStore, columns: Ints) -> Ints:
    """The nodes that stand for the land under the sky: those of level 0, or in a voxel world its top."""
    return floors_under(store, columns) if store.is_voxel else columns + store.first_node(0)
