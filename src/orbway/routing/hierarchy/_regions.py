"""The hierarchy's second level: shortcuts across regions of 4 × 4 chunks, in a world that is held whole.

A region has a gate of its own for each gate of its chunks that leaves it, and a row of costs for each cell of its rim,
so a search treats it as it does a chunk. No exit is left out: the shortcuts lose nothing but rounding.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Int32s, Ints
from orbway.geometry._shape import Shape
from orbway.routing.graph._graph import WALKABLE, Graph
from orbway.routing.hierarchy._gates import BUILT, Gates, first_cost, make_room
from orbway.runtime._intrinsics import LANES, lower_lanes
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    SIDE,
    SIDE_BITS,
    Layout,
    column_indices,
    column_of,
    level_index_of,
    patch_key,
    place_in_patch,
)

REGION_BITS = SIDE_BITS + 2
_SIDE = 1 << REGION_BITS
CHUNKS_IN_REGION = (_SIDE // SIDE) ** 2
RIM_ROWS = 4 * _SIDE
NO_ROW = -1
TOO_ROUGH = BUILT + 1
"""A region with more gates than a row of `Gates.tree` holds has no shortcuts. They would outweigh its chunks."""
_LAST_BYTE, _MARGIN = 0xFF, 0x180
"""A shortcut's cost is rounded up, by more than its float32 sum can have lost. Its last byte names its first gate."""


class RegionSweep(Struct):
    """Scratch. The gates of a region's chunks are numbered from 0, and the row after those is that of a rim cell."""

    cost: Array
    step: Int32s
    """[number, lane]"""
    gate: Ints
    """[number]"""
    leaving: Ints
    """The numbers of those that leave the region."""
    chunks: Ints


def make_region_sweep() -> RegionSweep:
    shape = CHUNK + 1, LANES
    return RegionSweep(
        np.zeros(shape, np.float32),
        np.zeros(shape, np.int32),
        *(np.zeros(size, np.int64) for size in (CHUNK, CHUNK, CHUNKS_IN_REGION)),
    )


@inline
def regions_across(shape: Shape) -> tuple[int, int, int]:
    """The regions on a level: across a face, down it, and in all."""
    across, down = (shape.width + _SIDE - 1) >> REGION_BITS, (shape.height + _SIDE - 1) >> REGION_BITS
    return across, down, across * down * (6 if shape.is_planet else 1)


@inline
def region_at(layout: Layout, node: int) -> tuple[int, int]:
    """A cell's region, and its row there or NO_ROW."""
    face, u, v = column_indices(layout, column_of(layout, node))
    across, down, on_level = regions_across(layout.shape)
    region = level_index_of(layout, node) * on_level + (face * down + (v >> REGION_BITS)) * across + (u >> REGION_BITS)
    u, v, last = u & (_SIDE - 1), v & (_SIDE - 1), _SIDE - 1
    row = u if v == 0 else _SIDE + u if v == last else 2 * _SIDE + v if u == 0 else 3 * _SIDE + v
    return region, row if v in (0, last) or u in (0, last) else NO_ROW


@inline
def _corner_of(shape: Shape, region: int) -> tuple[int, int, int, int]:
    """Its level's index, and its first face, u and v."""
    across, down, on_level = regions_across(shape)
    return (
        region // on_level,
        region % on_level // (across * down),
        region % across * _SIDE,
        region // across % down * _SIDE,
    )


@inline
def _node_in(layout: Layout, corner: tuple[int, int, int, int], u: int, v: int) -> int:
    """The node at (u, v) from a region's corner, or -1 off its face."""
    shape, u, v = layout.shape, corner[2] + u, corner[3] + v
    node = corner[0] * layout.columns + patch_key(shape, corner[1], u, v) * CHUNK + place_in_patch(u, v)
    return int(node) if u < shape.width and v < shape.height else -1


@routine
def _list_chunks(layout: Layout, region: int, chunks: Ints) -> int:
    count, corner = 0, _corner_of(layout.shape, region)
    for v in range(0, _SIDE, SIDE):
        for u in range(0, _SIDE, SIDE):
            node = _node_in(layout, corner, u, v)
            if node >= 0:
                chunks[count] = node >> CHUNK_BITS
                count += 1
    return count


@kernel
def list_regions(layout: Layout, chunks: Ints, regions: Ints) -> None:
    for index, chunk in enumerate(chunks):
        regions[index] = region_at(layout, chunk * CHUNK)[0]


@kernel
def list_chunks(layout: Layout, regions: Ints, chunks: Ints) -> int:
    count = 0
    for region in regions:
        count += _list_chunks(layout, region, chunks[count:])
    return count


@inline
def first_hop(gates: Gates, shortcut: int) -> int:
    """The place in its chunk's block of the first gate along the shortcut whose cost is at an index."""
    return wide(np.float32(gates.costs[shortcut]).view(np.int32) & _LAST_BYTE)


@inline
def next_hop(gates: Gates, leaving: int, chunk: int, place: int) -> int:
    """The same for the gate after one, on the way to a region's gate."""
    return wide(gates.tree[leaving, gates.block[chunk].number + place])


@inline
def _offer(gates: Gates, first: int, row: int, place: int) -> tuple[int, float, int]:
    return first + place, gates.costs[unsigned(row + place)], place


@inline
def _lower_from(graph: Graph, gates: Gates, sweep: RegionSweep, number: int, node: int) -> bool:
    """Lower a row to the costs from a cell, through the gates of its chunk."""
    block, lowered = gates.block[unsigned(node >> CHUNK_BITS)], False
    row, first, last = first_cost(graph, gates, block, node), wide(block.number), wide(block.count) - 1
    for place in range(0, block.count, 4):
        offers = (
            _offer(gates, first, row, place),
            _offer(gates, first, row, min(place + 1, last)),
            _offer(gates, first, row, min(place + 2, last)),
            _offer(gates, first, row, min(place + 3, last)),
        )
        lowered |= lower_lanes(sweep.cost, sweep.step, number, offers)
    return lowered


@inline
def _sweep_to_exits(graph: Graph, gates: Gates, sweep: RegionSweep, inner: int, first: int, lanes: int) -> None:
    for number in range(inner):
        for lane in range(LANES):
            sweep.cost[number, lane] = math.inf
    for lane in range(lanes):
        sweep.cost[sweep.leaving[first + lane], lane] = 0
    turns, lowered = 0, True
    while lowered:
        lowered = False
        for index in range(inner):
            number = inner - 1 - index if turns & 1 else index
            if sweep.gate[number] > 0:
                lowered |= _lower_from(graph, gates, sweep, number, wide(gates.exit[sweep.gate[number]].target))
        turns += 1


@inline
def _cost_rim(graph: Graph, gates: Gates, sweep: RegionSweep, region: int, first: int, lanes: int) -> None:
    block, corner = gates.region[region], _corner_of(graph.layout.shape, region)
    for row in range(RIM_ROWS):
        side, along = row >> REGION_BITS, row & (_SIDE - 1)
        edge = (side & 1) * (_SIDE - 1)
        node = _node_in(graph.layout, corner, along if side < 2 else edge, edge if side < 2 else along)
        if node >= 0 and graph.edge_mask[node] & WALKABLE:
            for lane in range(LANES):
                sweep.cost[CHUNK, lane] = math.inf
            _lower_from(graph, gates, sweep, CHUNK, node)
            for lane in range(lanes):
                cost = np.float32(sweep.cost[CHUNK, lane])
                bits = np.int32((cost.view(np.int32) + _MARGIN) & ~_LAST_BYTE | sweep.step[CHUNK, lane])
                cost = bits.view(np.float32) if cost < math.inf else cost
                gates.costs[unsigned(block.costs + row * block.count + first + lane)] = cost


@inline
def _number_gates(graph: Graph, gates: Gates, sweep: RegionSweep, region: int) -> tuple[int, int]:
    """Gives how many its chunks have, and how many leave it. Those are negated in `sweep.gate`."""
    inner = leaving = 0
    for chunk in sweep.chunks[: _list_chunks(graph.layout, region, sweep.chunks)]:
        block = gates.block[chunk]
        block.number = inner
        for gate in range(block.first, block.first + (block.count if inner + block.count <= CHUNK else 0)):
            leaves = region_at(graph.layout, wide(gates.exit[gate].target))[0] != region
            sweep.gate[inner + gate - block.first] = -gate if leaves else gate
            if leaves:
                sweep.leaving[leaving] = inner + gate - block.first
                leaving += 1
        inner += block.count
    return inner, leaving


@kernel
def build_regions(graph: Graph, gates: Gates, regions: Ints, sweep: RegionSweep) -> int:
    """Build regions whose chunks are built. Gives how many there was room for."""
    for done, region in enumerate(regions):
        block = gates.region[region]
        inner, count = _number_gates(graph, gates, sweep, region)
        if inner > CHUNK:
            block.built = TOO_ROUGH
            continue
        if not make_room(gates, block, count, RIM_ROWS):
            return done
        for first in range(0, count, LANES):
            lanes = min(LANES, count - first)
            _sweep_to_exits(graph, gates, sweep, inner, first, lanes)
            _cost_rim(graph, gates, sweep, region, first, lanes)
            for lane in range(lanes):
                gate, original = block.first + first + lane, -sweep.gate[sweep.leaving[first + lane]]
                gates.exit[gate], gates.original[gate] = gates.exit[original], original
                for number in range(inner):
                    gates.tree[gate, number] = sweep.step[number, lane]
    return len(regions)
