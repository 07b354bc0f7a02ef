"""The cells that share a set of gates.

A block is a chunk. Terraces would cut a stepped graph's chunks into slivers, so there a block is a piece of a patch:
cells on any levels that are joined within it. Its number is that of the piece, times the patches, plus the patch.
A unit is what is built and taken down as one: a chunk, or a patch with all its pieces.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Int32s, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import (
    LEVEL_EDGES,
    Graph,
    has_edge,
    node_beside,
    seat_beside,
    seated_step_weight,
    step_weight,
)
from orbway.routing.graph._seats import ROW, by_seat, seat_of, seated_in_row
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, CHUNK_BITS, STEP_IN_PATCH, column_of, extent_of, is_on_rim, patch_of
from orbway.world._cost import BLOCKED

PIECES = 8
"""The last of a patch takes in all that are small or left over."""
_SMALL = 16
_UNSORTED = PIECES
OUTSIDE = -1

MEMBER = np.dtype([("place", np.uint16), ("row", np.uint16), ("piece", np.uint8)], align=True)
"""A cell's place in its piece, its row of the piece's costs, and the piece."""


class Cells(Struct):
    """Scratch for the block that is being built."""

    node: Int32s
    """[place], in the order of the columns."""
    beside: Int32s
    """[place, direction] is the place that the edge leads to, or OUTSIDE."""
    weight: Array
    """[place, direction] is that of the step, or inf."""
    in_patch: Int32s
    """The walkable cells of all its pieces."""
    starts: Ints
    """[column of the patch] for sorting those."""


def most_cells(graph: Graph) -> int:
    return CHUNK * (graph.layout.shape.levels if graph.stepped else 1)


def make_cells(graph: Graph) -> Cells:
    most = most_cells(graph)
    return Cells(
        np.zeros(most, np.int32),
        np.zeros((most, DIRECTIONS), np.int32),
        np.zeros((most, DIRECTIONS), np.float32),
        np.zeros(most, np.int32),
        np.zeros(CHUNK + 1, np.int64),
    )


def make_members(graph: Graph) -> Array:
    return by_seat(graph.seating, len(graph.cost), MEMBER) if graph.stepped else sparse_zeros(0, MEMBER)


@inline
def unit_of(graph: Graph, node: int) -> int:
    return patch_of(graph.layout, node) if graph.stepped else node >> CHUNK_BITS


@inline
def block_of(graph: Graph, members: Array, node: int) -> int:
    """Of a walkable node whose unit is built, as are the next."""
    if not graph.stepped:
        return node >> CHUNK_BITS
    return wide(members[unsigned(seat_of(graph.seating, node))].piece) * len(graph.stage) + patch_of(graph.layout, node)


@inline
def place_of(graph: Graph, members: Array, node: int) -> int:
    return wide(members[unsigned(seat_of(graph.seating, node))].place) if graph.stepped else node & (CHUNK - 1)


@inline
def stays_in_patch(graph: Graph, node: int, other: int) -> bool:
    return patch_of(graph.layout, node) == patch_of(graph.layout, other)


@inline
def _stays_inside(graph: Graph, seat: Any, node: int, other: int, direction: int) -> bool:
    """`stays_in_patch` for the edge in a direction, without its divisions."""
    return (other - wide(seat.levels[unsigned(direction)]) * graph.layout.columns) >> CHUNK_BITS == node >> CHUNK_BITS


@routine
def take_chunk(graph: Graph, cells: Cells, chunk: int) -> int:
    """Fill `cells`, and give their number."""
    across, down = extent_of(graph.layout, chunk % len(graph.stage))
    for place in range(CHUNK):
        node, on_rim = chunk * CHUNK + place, is_on_rim(place, across, down)
        cells.node[place] = node
        for direction in range(DIRECTIONS):
            beside, weight = OUTSIDE, math.inf
            if has_edge(graph, node, direction):
                other = node_beside(graph, node, direction) if on_rim else node + wide(STEP_IN_PATCH[direction])
                beside = other & (CHUNK - 1) if other >> CHUNK_BITS == chunk else OUTSIDE
                weight = step_weight(graph, node, other, direction, False)
            cells.beside[place, direction], cells.weight[place, direction] = beside, weight
    return CHUNK


@inline
def _list_walkable(graph: Graph, cells: Cells, patch: int) -> int:
    """Fill `in_patch` column by column, and give their number."""
    count = 0
    for place in range(CHUNK + 1):
        cells.starts[place] = 0
    for corner in range(patch * CHUNK, len(graph.cost), graph.layout.columns):
        for first in range(corner, corner + CHUNK, ROW):
            seated = seated_in_row(graph.seating, first)
            while seated:
                node, seated = first + lowest_bit(seated), seated & (seated - 1)
                if graph.cost[unsigned(node)] != BLOCKED:
                    cells.node[count], count = node, count + 1
                    cells.starts[1 + (node & (CHUNK - 1))] += 1
    for place in range(CHUNK):
        cells.starts[place + 1] += cells.starts[place]
    for node in cells.node[:count]:
        cells.in_patch[cells.starts[node & (CHUNK - 1)]] = node
        cells.starts[node & (CHUNK - 1)] += 1
    return count


@routine
def sort_into_pieces(graph: Graph, members: Array, cells: Cells, patch: int) -> int:
    """Give each walkable cell of a patch its piece. Gives their number."""
    count, queue, piece = _list_walkable(graph, cells, patch), cells.node, 0
    for node in cells.in_patch[:count]:
        members[seat_of(graph.seating, wide(node))].piece = _UNSORTED
    for seed in cells.in_patch[:count]:
        if members[seat_of(graph.seating, wide(seed))].piece != _UNSORTED:
            continue
        members[seat_of(graph.seating, wide(seed))].piece = piece
        queue[0], done, size = seed, 0, 1
        while done < size:
            node, done = wide(queue[done]), done + 1
            seat = graph.seats[unsigned(seat_of(graph.seating, node))]
            edges = wide(seat.mask) & LEVEL_EDGES
            while edges:
                direction, edges = wide(lowest_bit(edges)), edges & (edges - 1)
                other = seat_beside(graph, seat, node, direction)
                member = members[unsigned(seat_of(graph.seating, other))]
                if member.piece == _UNSORTED and _stays_inside(graph, seat, node, other, direction):
                    member.piece, queue[size], size = piece, other, size + 1
        for node in queue[: size if size < _SMALL else 0]:
            members[seat_of(graph.seating, wide(node))].piece = PIECES - 1
        piece = min(piece + (size >= _SMALL), PIECES - 1)
    return count


@routine
def take_piece(graph: Graph, members: Array, cells: Cells, in_patch: int, piece: int) -> int:
    """Fill `cells` from the first of `Cells.in_patch`, and give their number."""
    size = 0
    for node in cells.in_patch[:in_patch]:
        member = members[unsigned(seat_of(graph.seating, wide(node)))]
        if member.piece == piece:
            member.place, cells.node[size], size = size, node, size + 1
    for place in range(size):
        node = wide(cells.node[place])
        seat, column = graph.seats[unsigned(seat_of(graph.seating, node))], column_of(graph.layout, node)
        for direction in range(DIRECTIONS):
            beside, weight = OUTSIDE, math.inf
            if (seat.mask >> direction) & 1:
                other = seat_beside(graph, seat, node, direction)
                if _stays_inside(graph, seat, node, other, direction):
                    beside = place_of(graph, members, other)
                weight = seated_step_weight(graph, seat, node, column, other, direction, False)
            cells.beside[place, direction], cells.weight[place, direction] = beside, weight
    return size
