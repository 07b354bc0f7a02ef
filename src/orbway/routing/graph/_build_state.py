"""What the kernels that fill a Graph keep between calls, and how they record a change."""

import numpy as np

from orbway.base._arrays import Bools, Bytes, Floats, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, STEP_U, STEP_V
from orbway.routing.graph._graph import Graph
from orbway.runtime._kernels import inline, routine, wide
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


class Frame(Struct):
    """One patch and the ring round it, indexed (v + 1) * FRAMED + u + 1, so that all neighbours are offsets."""

    column: Ints
    height: Floats
    walkable: Bools
    joined: Bytes
    """A bit for each of the steps east and south that is legal."""


class BuildState(Struct):
    steep: Bools
    """[column] is set where the ground is too steep to stand on."""
    banked: Bytes
    """[column] has a bit for each direction across which the ground tilts more than `max_cross`."""
    deep: Bools
    """[node] is set where the water is deep enough for a boat's draft. It is empty for a walker with none."""
    barred: Bools
    """[node] is set in a forbidden zone. It is empty for a walker with none."""
    fittings: Bytes
    """[node] is its tile if that is a ladder or a ramp, and from FENCE_SHIFT up its fences."""
    overhead: Bytes
    """[node] is how many levels above it the walker first meets a solid or a floor, or 0 for none that matters."""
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
    visited: Bools
    square: Ints
    """Scratch for the columns under a wide walker, with `visited` by column."""


def make_build_state(layout: Layout, width: int, deep: Bools, barred: Bools) -> BuildState:
    nodes = layout.columns * layout.shape.levels
    chunks, framed = nodes // CHUNK, FRAMED * FRAMED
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
        Frame(np.zeros(framed, np.int64), np.zeros(framed), np.zeros(framed, np.bool_), np.zeros(framed, np.uint8)),
        sparse_zeros(layout.columns, np.bool_),
        np.zeros(2 * width**2, np.int64),
    )


@inline
def framed(u: int, v: int) -> int:
    return (v + 1) * FRAMED + u + 1


@inline
def framed_place(place: int) -> int:
    return place + (FRAMED - SIDE) * (place >> SIDE_BITS) + FRAMED + 1


@routine
def frame_patch(graph: Graph, frame: Frame, patch: int) -> tuple[int, int]:
    """Fill the frame's columns and heights, and give the patch's extent."""
    layout = graph.layout
    across, down = extent_of(layout, patch)
    for v in range(-1, down + 1):
        for u in range(-1, across + 1):
            column = patch * CHUNK + v * SIDE + u
            if not (0 <= u < across and 0 <= v < down):
                column = wide(layout.rim[patch, rim_place(u, v, down)])
            frame.column[framed(u, v)] = column
            frame.height[framed(u, v)] = np.nan if column == NO_COLUMN else ground_at(graph.ground, column)
    return across, down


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
