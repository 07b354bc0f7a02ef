"""Cells by straight-line distance: the closest that pass a test."""

import math
from collections.abc import Callable

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Ints, slices
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, SIDE

_SAME_DISTANCE = 1e-9
_PATCHES_AT_ONCE = 512


def _distances(store: ChunkStore, nodes: Ints, target: int) -> Floats:
    """Metres to `target`, across and between levels."""
    cells, there = store.cells_of(nodes), store.cells_of(np.array([target]))
    points = (components(cells_to_surface_points(store.shape, rows)) for rows in (cells, there))
    rise = (cells[:, -1] - there[:, -1]) * store.shape.level_height
    return np.asarray(np.hypot(distance_between(store.shape, *points), rise))


def closest_among(store: ChunkStore, nodes: Ints, target: int) -> Ints:
    """All of `nodes` that tie for being closest to `target`."""
    distances = _distances(store, nodes, target)
    return np.compress(distances <= distances.min(initial=math.inf) * (1 + _SAME_DISTANCE), nodes)


def closest_passing(
    store: ChunkStore, target: int, passes: Callable[[Ints], Array], most_rings: float, within: float = math.inf
) -> Ints:
    """The nodes closest to `target` that pass, `within` so many metres.

    It looks at ring after ring of patches, until none can be closer.
    """
    level_start, seen = target - target % store.columns, np.zeros(store.patches, np.bool_)
    best, ring, rings = NO_INTS, store.patches_of(np.array([target])), 0
    while len(ring):
        for patches in slices(ring, _PATCHES_AT_ONCE):
            nodes = (store.chunks_of(patches)[:, None] * CHUNK + np.arange(CHUNK)).ravel()
            best = closest_among(store, np.concatenate([best, nodes[passes(nodes)]]), target)
        if rings == most_rings or target in best:
            break
        seen[ring], ring, rings = True, store.load_around(ring), rings + 1
        ring = ring[~seen[ring]]
        if len(best) or within < math.inf:
            # No cell of a patch is further from its first than the way along two of its sides.
            bounds = _distances(store, level_start + ring * CHUNK, target) - 2 * SIDE * store.shape.cell_width
            ring = ring[bounds <= _distances(store, best[:1], target).min(initial=within)]
    return np.compress(_distances(store, best, target) <= within * (1 + _SAME_DISTANCE), best)
