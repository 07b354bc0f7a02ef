"""Cells by straight-line distance from the nearest of some targets: the closest that pass a test."""

import math
from collections.abc import Callable

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Ints, distinct, slices
from orbway.runtime._kernels import kernel, wide
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, Layout, column_distance, column_of, level_index_of

_SAME_DISTANCE = 1e-9
_PATCHES_AT_ONCE = 512


@kernel
def _measure(layout: Layout, nodes: Ints, targets: Ints, level_height: float, metres: Floats) -> None:
    for index, node in enumerate(nodes):
        least = math.inf
        for target in targets:
            across = column_distance(layout, column_of(layout, wide(node)), column_of(layout, wide(target)))
            rise = (level_index_of(layout, wide(node)) - level_index_of(layout, wide(target))) * level_height
            least = min(least, across * across + rise * rise)
        metres[index] = math.sqrt(least)


def distances(store: ChunkStore, nodes: Array, targets: Array, between_levels: bool = True) -> Floats:
    """Metres from each of `nodes` to the nearest target."""
    metres, level_height = np.empty(len(nodes)), store.shape.level_height * between_levels
    _measure(store.layout, np.array(nodes, np.int64), np.array(targets, np.int64), level_height, metres)
    return metres


def closest_among(store: ChunkStore, nodes: Ints, targets: Ints) -> Ints:
    """All of `nodes` that tie for being closest."""
    metres = distances(store, nodes, targets)
    return np.compress(metres <= metres.min(initial=math.inf) * (1 + _SAME_DISTANCE), nodes)


def closest_passing(
    store: ChunkStore, targets: Ints, passes: Callable[[Ints], Array], most_rings: float, within: float = math.inf
) -> Ints:
    """The closest nodes that pass, `within` so many metres, in the order of their lasting numbers.

    It looks at ring after ring of patches, until none can be closer.
    """
    seen, best, least = np.zeros(store.patches, np.bool_), NO_INTS, math.inf
    ring, rings = distinct(store.patches_of(targets)), 0
    while len(ring):
        for patches in slices(ring, _PATCHES_AT_ONCE):
            nodes = (store.chunks_of(patches)[:, None] * CHUNK + np.arange(CHUNK)).ravel()
            best = closest_among(store, np.concatenate([best, nodes[passes(nodes)]]), targets)
        least = distances(store, best[:1], targets).min(initial=math.inf)
        if rings == most_rings or least == 0:
            break
        seen[ring], around, rings = True, store.load_around(ring), rings + 1
        if min(least, within) < math.inf:
            # The line to any closer cell leaves the patches that were seen by a column that is about as close.
            rims = store.layout.rim[ring].ravel()
            rims = rims[rims != NO_COLUMN]
            reach = min(least, within) + store.shape.cell_width
            around = distinct(rims[distances(store, rims, targets, False) <= reach] >> CHUNK_BITS)
        ring = around[~seen[around]]
    return best[np.argsort(store.lasting_numbers(best))] if least <= within * (1 + _SAME_DISTANCE) else NO_INTS
