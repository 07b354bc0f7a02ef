"""Cells by straight-line distance: those beside a cell, and the closest that pass a test."""

import math
from collections.abc import Callable

import numpy as np

from orbway._arrays import Array, Floats, Ints
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import DIRECTIONS, SIDES, cells_to_spots, distance_between
from orbway.routing.graph._rules import Rules
from orbway.store._chunks import ChunkStore
from orbway.store._terrain import CHUNK, NO_COLUMN, SIDE

_SAME_DISTANCE = 1e-9


def nodes_beside(store: ChunkStore, nodes: Ints, rules: Rules) -> tuple[Ints, Ints]:
    """Where a walker's square touches one of `nodes` and doesn't cover it, walkable or not: (which one, node)."""

    def around(pairs: Ints, directions: int) -> Ints:
        columns = pairs % store.columns
        beside = store.layout.neighbor[columns, :directions]
        return np.union1d(pairs, (beside + (pairs - columns)[:, None])[beside != NO_COLUMN])

    covering = np.arange(len(nodes)) * store.nodes + nodes
    touching = around(covering, DIRECTIONS if rules.diagonals else SIDES)
    for _ in range(rules.reach):
        covering, touching = around(covering, DIRECTIONS), around(touching, DIRECTIONS)
    return np.divmod(np.setdiff1d(touching, covering, assume_unique=True), store.nodes)


def _distances(store: ChunkStore, nodes: Ints, target: int) -> Floats:
    """Metres to `target`, across and between levels."""
    cells, there = store.cells_of(nodes), store.cells_of(np.array([target]))
    spots = (components(cells_to_spots(store.shape, rows)) for rows in (cells, there))
    rise = (cells[:, -1] - there[:, -1]) * store.shape.level_height
    return np.asarray(np.hypot(distance_between(store.shape, *spots), rise))


def closest_among(store: ChunkStore, nodes: Ints, target: int) -> Ints:
    """All of `nodes` that tie for being closest to `target`."""
    distances = _distances(store, nodes, target)
    return np.compress(distances <= distances.min(initial=math.inf) * (1 + _SAME_DISTANCE), nodes)


def closest_passing(store: ChunkStore, patches: Ints, target: int, passes: Callable[[Ints], Array]) -> Ints:
    """The nodes of `patches` closest to `target` that pass. It looks at ever more patches, nearest first."""
    level_start = target - target % store.columns
    # No cell of a patch is further from its first than the way along two of its sides.
    bounds = _distances(store, level_start + patches * CHUNK, target) - 2 * SIDE * store.shape.cell_width
    order = np.argsort(bounds)
    within_patch = (np.arange(store.shape.levels)[:, None] * store.columns + np.arange(CHUNK)).ravel()
    best, done, batch = np.empty(0, np.int64), 0, 16
    while done < len(order) and not (len(best) and bounds[order[done]] > _distances(store, best[:1], target)[0]):
        nodes = (patches[order[done : done + batch], None] * CHUNK + within_patch).ravel()
        best = closest_among(store, np.concatenate([best, nodes[passes(nodes)]]), target)
        done, batch = done + batch, min(2 * batch, 512)
    return best
