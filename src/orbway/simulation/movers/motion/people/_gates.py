"""Narrow places, each of which lets so many through for each metre and second, in the order in which they come.

A gate is a cut from wall to wall along the cells' edges: straight, or in a staircase at 45°. Every step lies on some,
and books its passing with those that are short. The walls may be fences, cliffs or deep water.

A corner of four cells goes by the cell to its north-west. It is free if all four steps round it are open.
"""

import math

from orbway.base._arrays import Floats, Int32s, Ints
from orbway.geometry._shape import EAST, NORTH, SIDES, SOUTH
from orbway.routing.graph._graph import RAMP_UP, Graph, has_edge, node_beside, other_edges_at
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.runtime._structs import Struct
from orbway.simulation.movers.motion.people._density import open_beside
from orbway.store._layout import CHUNK_BITS, NO_COLUMN, NO_NODE, column_indices, column_of, neighbor_of, node_rank

FLOW, _STAIRS_FLOW = 1.45, 1.0
"""People for each metre and second."""
_WIDEST, _MOST_EDGES = 24.0, 64
"""A longer cut is open ground. In metres, and in edges."""
_RAMPS = (1 << SIDES) - 1 << RAMP_UP
"""No step leads from a ramp to the one beside it, but they are one gate, which is booked for the climb."""
_MIX = 0x2545F4914F6CDD1D


@inline
def burst_of(cell_width: float) -> float:
    """The seconds of its flow that an idle gate lets through at once. Those who share a wide cell come in a clump."""
    return max(0.5, 0.35 * cell_width)


class Gates(Struct):
    """The gates that are booked, in a list with a hash table over it. Any that finds no room in it is open."""

    keys: Ints
    free_at: Floats
    """The seconds of the simulation from which each can take another."""
    slots: Int32s
    """Where each is in `table`."""
    table: Int32s
    """1 + an index in the list, or 0. Its length is a power of two."""
    size: Ints
    """The length of the list, and the most that it may be."""


@inline
def _entry(gates: Gates, key: int) -> int:
    """That of a gate, which is added if it is new; or -1."""
    slot = (key * _MIX >> 24) & (len(gates.table) - 1)
    while gates.table[slot] and gates.keys[gates.table[slot] - 1] != key:
        slot = (slot + 1) & (len(gates.table) - 1)
    if gates.table[slot] == 0 and gates.size[0] < gates.size[1]:
        index = gates.size[0]
        gates.keys[index], gates.free_at[index], gates.slots[index] = key, -math.inf, slot
        gates.table[slot] = gates.size[0] = index + 1
    return wide(gates.table[slot]) - 1


@kernel
def fill_gates(gates: Gates, keys: Ints, free_at: Floats) -> None:
    for slot in gates.slots[: gates.size[0]]:
        gates.table[slot] = 0
    gates.size[0] = 0
    for index, key in enumerate(keys):
        gates.free_at[_entry(gates, key)] = free_at[index]


@routine
def _book(graph: Graph, gates: Gates, ends: tuple[int, int], family: int, headway: float, start: float) -> float:
    """The time at which it is the turn of one who comes in the tick that begins at `start`."""
    one, other = node_rank(graph.layout, ends[0]), node_rank(graph.layout, ends[1])
    index = _entry(gates, (min(one, other) * _MIX + max(one, other)) * 32 + family)
    if index < 0:
        return start
    turn = max(gates.free_at[index], start - burst_of(graph.layout.shape.cell_width))
    gates.free_at[index] = turn + headway
    return float(turn)


@inline
def _is_free(graph: Graph, corner: int) -> bool:
    east, south = open_beside(graph, corner, wide(EAST)), open_beside(graph, corner, wide(SOUTH))
    if east == NO_NODE or south == NO_NODE:
        return False
    return has_edge(graph, east, wide(SOUTH)) and has_edge(graph, south, wide(EAST))


@routine
def _run(graph: Graph, corner: int, first: int, second: int, most: int) -> tuple[int, int]:
    """Go from corner to corner in two directions by turns, as far as a wall. Gives the edges, and the last cell."""
    edges = 0
    while edges <= most and _is_free(graph, corner):
        edges, onward = edges + 1, open_beside(graph, corner, first)
        if onward == NO_NODE:
            break
        corner, first, second = onward, second, first
    # Where a paged world's chunk ends, nothing tells that the ground does.
    is_cut_short = not graph.complete and not _is_free(graph, corner) and _leaves_chunk(graph, corner)
    return most + 1 if is_cut_short or (not graph.complete and _leaves_by(graph, corner, first)) else edges, corner


@inline
def _leaves_by(graph: Graph, node: int, side: int) -> bool:
    return has_edge(graph, node, side) and open_beside(graph, node, side) == NO_NODE


@inline
def _leaves_chunk(graph: Graph, corner: int) -> bool:
    return _leaves_by(graph, corner, wide(EAST)) or _leaves_by(graph, corner, wide(SOUTH))


@routine
def book_step(graph: Graph, gates: Gates, node: int, side: int, lean: int, pace: float, start: float) -> float:
    """Book the step to a side, for one who also heads toward the side `lean`. Slow ground passes `pace` times fewer.

    Of the two staircases through the step, it would cross one to and fro. So only the other counts.
    """
    if side != EAST and side != SOUTH:
        node, side, lean = open_beside(graph, node, side), side ^ 2, lean ^ 2
    if (
        node == NO_NODE
        or (other_edges_at(graph, node) | other_edges_at(graph, node_beside(graph, node, side))) & _RAMPS
    ):
        return start
    along, width, turn = wide(SOUTH if side == EAST else EAST), graph.layout.shape.cell_width, start
    slant = side ^ 2 if lean == along else side
    for is_slanted in (False, True):
        most, aside = (
            min(int(_WIDEST / width * (1.42 if is_slanted else 1)), _MOST_EDGES),
            slant if is_slanted else along,
        )
        forward, last = _run(graph, node, aside, along, most)
        backward, first = wide(most if _leaves_by(graph, node, along ^ 2) else 0), open_beside(graph, node, along ^ 2)
        if first != NO_NODE and forward < most:
            backward, first = _run(graph, first, aside ^ 2, along ^ 2, most - forward)
        edges = 1 + forward + backward
        if is_slanted < edges <= most:
            metres = width * (math.hypot(edges // 2, edges - edges // 2) if is_slanted else edges)
            # Two staircases that touch may end at the same corners.
            _, u, v = column_indices(graph.layout, column_of(graph.layout, node))
            parity = (u + v + (slant == side == SOUTH)) & 1
            family = SIDES + 2 * (slant == side) + parity if is_slanted else side
            ends = last, node if first == NO_NODE else first
            turn = max(turn, _book(graph, gates, ends, family, pace / (FLOW * metres), start))
    return turn


@routine
def book_climb(graph: Graph, gates: Gates, node: int, edge: int, start: float) -> float:
    """Ramps or ladders that stand side by side are one flight of stairs."""
    side, cells, ends = (edge - RAMP_UP) % SIDES if edge >= RAMP_UP else wide(NORTH), 1, (node, node)
    for turn in (1, 3):
        end = node
        while cells < _MOST_EDGES:
            onward = node_beside(graph, end, (side + turn) % SIDES)
            is_known = graph.complete or onward >> CHUNK_BITS == node >> CHUNK_BITS
            if neighbor_of(graph.layout, column_of(graph.layout, end), (side + turn) % SIDES) == NO_COLUMN:
                break
            if not (is_known and (other_edges_at(graph, onward) >> edge) & 1):
                break
            end, cells = onward, cells + 1
        ends = ends[1], end
    return _book(graph, gates, ends, edge, 1 / (_STAIRS_FLOW * cells * graph.layout.shape.cell_width), start)
