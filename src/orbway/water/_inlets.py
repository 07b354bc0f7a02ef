"""The open edges that let nothing out, since water comes in there.

A source stands for a river from beyond the map, and mustn't run back. A side of the map is upstream when it faces away
from where the source's water goes. It is shut near the source, and wherever the ground rises toward it.

A stage by a side stands for a sea or a lake that goes on beyond it. That side is shut wherever the stage may cover it,
but not below the stage's own bed, where its water runs away. A stage in the world's sea is the level of all of it, and
shuts every side that it may cover.
"""

import heapq
import math

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.geometry._shape import SIDES, STEP_U, STEP_V
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, SIDE
from orbway.water._sheet import Sheet, face_of, place_in_frame

_NEAR, _FAR, _MOST_CELLS = 2 * SIDE, 4 * SIDE, 2000
"""Cells from a source: where its edge is shut, and how far its water is followed, over how many."""
_DEEPEST_POND = 2.0
"""Metres. Water that would have to stand higher over an edge to go anywhere else leaves by that edge."""
_FACING = 0.4
"""The cosine from which a side faces upstream."""
_BESIDE = 4
"""Cells within which a stage is by a side, unless that is over an eighth of the map."""


def _course(ground: Floats, start: tuple[int, int]) -> list[tuple[int, int]]:
    """The cells that water covers first, always taking the lowest beside it. The grid has a border of inf."""
    queue, seen, brim = [(ground[start], 0, start)], {start}, math.inf
    covered: list[tuple[int, int]] = []
    while queue and len(covered) < _MOST_CELLS and queue[0][0] <= brim:
        height, _, (v, u) = heapq.heappop(queue)
        covered.append((v, u))
        for other in (v - 1, u), (v, u + 1), (v + 1, u), (v, u - 1):
            if (there := ground.item(other)) == math.inf:
                return covered
            if math.isnan(there):
                brim = min(brim, height + _DEEPEST_POND)
            elif other not in seen:
                seen.add(other)
                heapq.heappush(queue, (there, len(seen), other))
    return covered


def _upstream_sides(store: ChunkStore, column: int) -> int:
    """A bit for each."""
    face, u, v = map(int, store.indices_of(np.array(column)))
    shape, offsets = store.shape, np.arange(-_FAR, _FAR + 1)
    us, vs = np.meshgrid(u + offsets, v + offsets)
    inside, ground = (us >= 0) & (us < shape.width) & (vs >= 0) & (vs < shape.height), np.full(us.shape, np.nan)
    columns = store.columns_at(np.full(inside.sum(), face), us[inside], vs[inside])
    ground[inside] = store.ground_of(columns)
    if np.isnan(ground[_FAR, _FAR]) or not np.isnan(ground[inside if shape.is_planet else ...]).any():
        return 0
    ground = np.pad(ground, 1, constant_values=math.inf)
    cells = np.array(_course(ground, (_FAR + 1, _FAR + 1)))
    falls = ground[_FAR + 1, _FAR + 1] - ground[tuple(cells.T)]
    # On level ground, downstream is away from a nearby edge.
    along_v, along_u = np.average(cells - (_FAR + 1), axis=0, weights=np.where(falls >= 0, falls + 1e-9, 0))
    length = math.hypot(along_u, along_v)
    facing = along_u * STEP_U[:SIDES] + along_v * STEP_V[:SIDES] < -_FACING * length
    return int(facing @ (1 << np.arange(SIDES))) if length > 1 else 0


def _edge_heights(store: ChunkStore, columns: Ints, side: int) -> Floats:
    """The ground at the edge that each column is by on one side, or NaN."""
    heights, rows = np.full(len(columns), np.nan), np.arange(len(columns))
    for _ in range(1 + min(_BESIDE, (store.shape.width if STEP_U[side] else store.shape.height) // 8)):
        beyond = store.neighbors_of(columns)[:, side]
        is_edge = (beyond == NO_COLUMN) | np.isnan(store.ground[beyond])
        heights[rows[is_edge]] = store.ground_of(columns[is_edge])
        rows, columns = rows[~is_edge], beyond[~is_edge]
    return heights


def _covered(store: ChunkStore, stages: Array, is_tide: Bools) -> list[tuple[int, float, float]]:
    """Sides, and the heights between which they are shut."""
    columns = stages["node"] % store.columns
    store.surround(columns)
    edges = np.array([_edge_heights(store, columns, side) for side in range(SIDES)])
    beds, found = np.fmin(store.ground_of(columns), np.fmin.reduce(edges)), []
    for first, peak in set(stages[["first", "peak"]].tolist()):
        own = stages["first"] == first
        if is_tide[own].any():
            found += [(side, -math.inf, peak) for side in range(SIDES)]
        else:
            found += [(side, beds[own].min(), peak) for side in range(SIDES) if not np.isnan(edges[side, own]).all()]
    return found


class Inlets:
    """`sources` and `stages` are taps. Their own cells are shut on every side."""

    def __init__(self, store: ChunkStore, sources: Array, stages: Array, is_tide: Bools) -> None:
        self._store, self._own = store, np.concatenate([sources["node"], stages["node"]]) % store.columns
        columns = sources["node"] % store.columns
        # The lowest source in each patch stands for the others.
        columns = columns[np.lexsort((columns % CHUNK, store.ground[columns]))]
        columns = columns[np.unique(columns >> CHUNK_BITS, return_index=True)[1]]
        self._corners = store.layout.corner[columns >> CHUNK_BITS].astype(np.int64)
        self._upstream = np.array([_upstream_sides(store, column) for column in columns], np.uint8)
        self._covered = _covered(store, stages, is_tide)

    def shut(self, sheet: Sheet, patches: Ints) -> None:
        """In patches that were just charted."""
        store, places = self._store, place_in_frame(np.arange(CHUNK))
        sheet.outlets[self._own >> CHUNK_BITS, place_in_frame(self._own)] = 0
        anywhere = int(np.bitwise_or.reduce(self._upstream))
        for patch in patches[sheet.has_outlets[patches]] if anywhere or self._covered else ():
            apart = np.abs(self._corners - store.layout.corner[patch])
            near = int(np.bitwise_or.reduce(self._upstream[(apart[:, 0] == 0) & (apart.max(axis=1) <= _NEAR)]))
            shut, ground = np.full(CHUNK, near), store.ground[patch * CHUNK : (patch + 1) * CHUNK]
            for side in range(SIDES):
                shut |= (sheet.falls[patch, face_of(places, side)[0]] < 0) * (anywhere & 1 << side)
            for side, low, high in self._covered:
                shut |= ((ground >= low) & (ground < high)) << side
            sheet.outlets[patch, places] &= ~shut.astype(np.uint8)
