"""The height of a bridge's deck, where it is to join its banks.

Walk round a bridge, and the ground is high at its two ends and low where the river comes and goes. So its banks are
the two most prominent summits of the ring of cells round it, and the deck runs from the one to the other.
"""

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.geometry._shape import cells_to_surface_points
from orbway.store._chunks import ChunkStore
from orbway.store._layout import NO_COLUMN

_BANK = 0.1
"""A bank is what lies within this share of its prominence below its summit."""


def _neighbors(store: ChunkStore, columns: list[int]) -> dict[int, list[int]]:
    return dict(zip(columns, store.neighbors_of(np.array(columns, np.int64)).tolist(), strict=True))


def _piece(start: int, neighbors: dict[int, list[int]], among: set[int]) -> list[int]:
    """Take from `among` those that are joined to `start`."""
    piece = [start]
    among.discard(start)
    for column in piece:
        joined = [other for other in neighbors[column] if other in among]
        among.difference_update(joined)
        piece += joined
    return piece


def _banks(store: ChunkStore, ring: list[int]) -> list[list[int]]:
    """At most two."""
    neighbors, heights = _neighbors(store, ring), dict(zip(ring, store.ground[ring].tolist(), strict=True))
    summit_of: dict[int, int] = {}
    prominence: dict[int, float] = {}

    def summit(column: int) -> int:
        while summit_of[column] != column:
            column = summit_of[column]
        return column

    for column in sorted(ring, key=lambda column: -heights[column]):
        met = dict.fromkeys(summit(other) for other in neighbors[column] if other in summit_of)
        highest = summit_of[column] = max(met, key=heights.__getitem__, default=column)
        prominence.setdefault(highest, np.inf)
        for lower in met.keys() - {highest}:
            summit_of[lower], prominence[lower] = highest, heights[lower] - heights[column]
    summits = [top for top in sorted(prominence, key=lambda top: -prominence[top])[:2] if prominence[top] > 0]
    depth = _BANK * min(prominence[summits[-1]], max(heights.values()) - min(heights.values()))
    return [_piece(top, neighbors, {each for each in ring if heights[each] >= heights[top] - depth}) for top in summits]


def _deck(store: ChunkStore, bridge: list[int], ring: list[int]) -> Floats:
    def points(columns: list[int]) -> Floats:
        return cells_to_surface_points(store.shape, store.cells_of(np.array(columns)))

    own, heights, weights = points(bridge), [], []
    for bank in _banks(store, ring):
        theirs = points(bank)
        nearest = np.array([np.linalg.norm(theirs - point, axis=1).argmin() for point in own])
        heights.append(store.ground_of(np.array(bank)[nearest]))
        weights.append(1 / np.linalg.norm(theirs[nearest] - own, axis=1))
    return np.asarray(np.average(heights, axis=0, weights=weights))


def decks_between_banks(store: ChunkStore, columns: Ints) -> Floats:
    """A height for each of some columns, whose neighbours are loaded. Those that touch are one bridge."""
    neighbors = _neighbors(store, columns.tolist())
    found: dict[int, float] = {}
    left = set(neighbors)
    for start in neighbors:
        if start in left:
            bridge = _piece(start, neighbors, left)
            around = dict.fromkeys(other for column in bridge for other in neighbors[column] if other not in neighbors)
            ring = [other for other in around if other != NO_COLUMN and not np.isnan(store.ground[other])]
            found.update(zip(bridge, _deck(store, bridge, ring) if ring else store.ground[bridge], strict=True))
    return np.array([found[column] for column in columns.tolist()], np.float64)
