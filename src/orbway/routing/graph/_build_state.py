"""What the kernels that fill a Graph keep between calls, and how they record a change."""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, STEP_U, STEP_V
from orbway.routing.graph._graph import Graph
from orbway.routing.graph._seats import seat_of
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.runtime._worklist import Worklist, enlist, make_worklist
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    FRAMED,
    NO_COLUMN,
    SIDE,
    SIDE_BITS,
    Layout,
    column_of,
    extent_of,
    is_on_rim,
    neighbor_of,
    rim_place,
)
from orbway.store._links import NO_LINK
from orbway.store._terrain import ground_at
from orbway.world._cost import MAX_CELL_COST

STAIRS = 0xF
FENCE_SHIFT = 4
STEP_IN_FRAME = STEP_V * FRAMED + STEP_U
IN_FRAME = FRAMED * FRAMED
INNER = (FRAMED + 1, IN_FRAME - FRAMED - 1)
"""From a patch's first place in the frame to past its last. One loop over all of them is the quickest."""


class Frame(Struct):
    """One patch and the ring round it, indexed (v + 1) * FRAMED + u + 1, so that all neighbours are offsets."""

    column: Ints
    height: Floats
    rise: Floats
    """The most by which a neighbour's height differs."""
    walkable: Bytes
    joined: Bytes
    """A bit for each of the steps east and south that is legal."""
    mask: Array
    """What `Graph.edge_mask` is to hold."""


class BuildState(Struct):
    steep: Bools
    """[column] is set where the ground is too steep to stand on."""
    banked: Bytes
    """[column] has a bit for each direction across which the ground tilts more than `max_cross`."""
    deep: Bools
    """[node] is set where the water suits a boat's draft or a walker's `max_hazard`. It is empty without either."""
    barred: Bools
    """[node] is set in a forbidden zone. It is empty for a walker with none."""
    fittings: Bytes
    """[node] is its tile if that is a ladder or a ramp, and from FENCE_SHIFT up its fences."""
    overhead: Bytes
    """[node] is how many levels above it the walker first meets a solid or a floor, or 0 for none that matters.
    A stepped graph has that in its seats."""
    least_cost: Bytes
    """[chunk], or 0 if nothing in it is walkable."""
    least_counts: Ints
    """[cost] is how many chunks have it as their least."""
    lagging: Bools
    """[chunk] is set when it keeps costs that the world no longer has."""
    reshaped: Worklist
    """Chunks whose edges are to be worked out again."""
    rewired: Worklist
    """Chunks in which an edge appeared or went."""
    reweighted: Worklist
    """Chunks in which, or just outside which, a step appeared, went or changed its weight."""
    frame: Frame
    visited: Array
    square: Ints
    """Scratch for the columns under a wide walker, and [column] for the level of its cell there."""


def make_build_state(layout: Layout, width: int, deep: Bools, barred: Bools) -> BuildState:
    nodes = layout.columns * layout.shape.levels
    chunks = nodes // CHUNK
    kinds: tuple[Any, ...] = (np.int64, np.float64, np.float64, np.uint8, np.uint8, np.uint16)
    return BuildState(
        sparse_zeros(layout.columns, np.bool_),
        sparse_zeros(layout.columns, np.uint8),
        deep,
        barred,
        sparse_zeros(nodes, np.uint8),
        sparse_zeros(nodes, np.uint8),
        np.zeros(chunks, np.uint8),
        np.zeros(MAX_CELL_COST + 1, np.int64),
        np.zeros(chunks, np.bool_),
        make_worklist(chunks),
        make_worklist(chunks),
        make_worklist(chunks),
        Frame(*(np.zeros(IN_FRAME + FRAMED, kind) for kind in kinds)),
        sparse_zeros(layout.columns, np.int16),
        np.zeros(4 * width**2, np.int64),
    )


@inline
def overhead_at(graph: Graph, state: BuildState, node: int) -> int:
    return wide(graph.seats[seat_of(graph.seating, node)].overhead if graph.stepped else state.overhead[node])


@inline
def framed(u: int, v: int) -> int:
    return (v + 1) * FRAMED + u + 1


@inline
def framed_place(place: int) -> int:
    return place + (FRAMED - SIDE) * (place >> SIDE_BITS) + FRAMED + 1


@inline
def _frame_rim(graph: Graph, frame: Frame, patch: int, u: int, v: int, down: int) -> None:
    column, at = wide(graph.layout.rim[unsigned(patch), unsigned(rim_place(u, v, down))]), unsigned(framed(u, v))
    frame.column[at], frame.height[at] = column, math.nan if column == NO_COLUMN else ground_at(graph.ground, column)


@routine
def frame_patch(graph: Graph, frame: Frame, patch: int) -> tuple[int, int]:
    """Fill the frame's columns and heights, and give the patch's extent."""
    across, down = extent_of(graph.layout, patch)
    for at in range(IN_FRAME if min(across, down) < SIDE else 0):
        frame.column[at], frame.height[at] = NO_COLUMN, math.nan
    for v in range(down):
        for u in range(SIDE):
            frame.column[unsigned(framed(u, v))] = patch * CHUNK + v * SIDE + u
        for u in range(SIDE):
            frame.height[unsigned(framed(u, v))] = ground_at(graph.ground, patch * CHUNK + v * SIDE + u)
        _frame_rim(graph, frame, patch, -1, v, down)
        _frame_rim(graph, frame, patch, across, v, down)
    for u in range(-1, across + 1):
        _frame_rim(graph, frame, patch, u, -1, down)
        _frame_rim(graph, frame, patch, u, down, down)
    return across, down


@routine
def find_rises(frame: Frame, limit: float) -> bool:
    """Fill the frame's rises, and tell whether any in the patch is over `limit`."""
    heights, differing, over = frame.height, 0, 0
    some = heights[INNER[0]]
    for at in range(IN_FRAME):
        differing += abs(heights[at] - some) > 0
    if not differing and not math.isnan(some):
        for at in range(IN_FRAME):
            frame.rise[at] = 0.0
        return False
    for at in range(INNER[0], INNER[1]):
        most = 0.0
        for direction in range(DIRECTIONS):
            rise = abs(heights[unsigned(at + STEP_IN_FRAME[direction])] - heights[at])
            most = rise if rise > most else most
        frame.rise[at] = most
    for v in range(SIDE):
        for u in range(SIDE):
            over += frame.rise[framed(u, v)] > limit
    return over > 0


@routine
def enlist_near(graph: Graph, chunks: Worklist, node: int, levels: int) -> None:
    """List the chunks of a cell and its neighbours, those within `levels` of them, and those that it is linked to."""
    layout, column = graph.layout, column_of(graph.layout, node)
    across, down = extent_of(layout, column >> CHUNK_BITS)
    for direction in range(-1, DIRECTIONS if is_on_rim(column, across, down) else 0):
        beside = column if direction < 0 else neighbor_of(layout, column, direction)
        for level in range(-levels, levels + 1):
            other = node - column + beside + level * layout.columns
            if beside != NO_COLUMN and 0 <= other < len(graph.cost):
                enlist(chunks, other >> CHUNK_BITS)
    for side in range(2 if graph.links.first.size else 0):
        row = graph.links.first[side, node]
        while row != NO_LINK:
            enlist(chunks, wide(graph.links.rows[row].node[1 - side]) >> CHUNK_BITS)
            row = graph.links.rows[row].following[side]
