"""The cheapest way across a flat world from patch to patch, by their spokes. Level 2 follows it where it can.

A block of level 2 may hold many roads that don't meet, so no one node can stand for it.
"""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.routing.graph._slope_factor import SlopeFactors
from orbway.routing.journeys._atlas import LOOK_HEIGHT, LOOK_ROUGHNESS, Atlas
from orbway.routing.journeys._blocks import PART_BITS, RATIO
from orbway.routing.journeys._chart import Chart
from orbway.routing.journeys._sheets import DEARNESS, FIRST_SPOKE, HEIGHT, slope_dearness
from orbway.routing.journeys._spokes import SPOKES
from orbway.runtime._heap import Heap, pop, push
from orbway.runtime._kernels import kernel
from orbway.runtime._structs import Struct

_LONGEST, _SLACK = 3.0, 512
"""It is looked for where a way would be at most so many times as long as the straight line, and so many cells more."""


class Guide(NamedTuple):
    blocks: Ints
    """Of level 2, one for each patch on the way."""
    costs: Floats
    """Up to each patch."""
    within: Ints
    """The blocks in which it was looked for."""

    def costs_to(self, blocks: Ints) -> Floats:
        """Up to the middle of each of its blocks on a way along it, from its very start to its very end."""
        middles = [np.median(self.costs[self.blocks == block]) for block in blocks[1:-1].tolist()]
        return np.maximum.accumulate([0.0, *middles, self.costs.item(-1)])


class _Patches(Struct):
    """The nodes are the patches of some blocks, block by block."""

    looks: Array
    around: Ints
    """[block, spoke] is the index of the block beside it, or -1."""
    slopes: SlopeFactors
    max_gradient: float
    width: float
    heap: Heap
    costs: Floats
    arrival: Ints
    """[node] is the node from which it was reached."""


def blocks_to_look_at(atlas: Atlas, tiles: Ints, start: int, goal: int) -> Ints:
    """Those of level 2, in some of its tiles, that a way between two true cells might cross."""
    patches, blocks, coarser = (atlas.levels[level] for level in (1, 2, 3))
    keys = np.concatenate([np.empty(0, np.int64), *(blocks.within(coarser, tile) for tile in tiles.tolist())])
    ends = patches.corners(np.array([start, goal]) >> PART_BITS)
    lengths = np.linalg.norm(blocks.corners(keys)[:, None] + (0, blocks.side / 2, blocks.side / 2) - ends, axis=2)
    return np.asarray(keys[lengths.sum(axis=1) <= _LONGEST * np.linalg.norm(ends[0] - ends[1]) + _SLACK])


@kernel
def _search_patches(patches: _Patches, start: int, is_target: Bools) -> int:
    """Dijkstra's search. Gives the first target that it settles, or -1."""
    heap, costs, looks = patches.heap, patches.costs, patches.looks
    costs[start] = 0.0
    push(heap, start, 0.0)
    while heap.size[0]:
        node, cost = pop(heap)
        if cost > costs[node]:
            continue
        if is_target[node]:
            return node
        for spoke in range(SPOKES):
            u, v = node % RATIO + spoke % 3 - 1, node // RATIO % RATIO + spoke // 3 - 1
            block = patches.around[node // RATIO**2, 3 * (v // RATIO) + u // RATIO + 4]
            other = (block * RATIO + v % RATIO) * RATIO + u % RATIO
            if block < 0 or costs[other] <= cost:
                continue
            run = patches.width * (1.0 if spoke % 2 else math.sqrt(2))
            gradient = (looks[other, LOOK_HEIGHT] - looks[node, LOOK_HEIGHT]) / run
            roughness = (looks[node, LOOK_ROUGHNESS] + looks[other, LOOK_ROUGHNESS]) / 2
            dearness = (looks[node, spoke] + looks[other, SPOKES - 1 - spoke]) / 2
            through = cost + run * dearness * slope_dearness(patches.slopes, patches.max_gradient, gradient, roughness)
            if through < costs[other]:
                costs[other], patches.arrival[other] = through, node
                push(heap, other, through)
    return -1


def find_guide(chart: Chart, keys: Ints, start: int, ends: Ints) -> Guide | None:
    """Within the blocks of level 2 with these keys, from one patch to any of some."""
    atlas, tables = chart.atlas, chart.atlas.cache.tables
    patches, blocks = atlas.levels[1], atlas.levels[2]
    corners = blocks.corners(keys)[:, 1:] // blocks.side
    low = corners.min(axis=0) - 1
    indices = np.full(corners.max(axis=0) - low + 3, -1)
    indices[*(corners - low).T] = np.arange(len(keys))

    def nodes_of(wanted: Ints) -> Ints:
        """Negative for those that are outside."""
        outer, inner = np.divmod(patches.corners(wanted)[:, 1:] // patches.side, RATIO)
        block = indices[*np.clip(outer - low, 0, np.array(indices.shape) - 1).T]
        return np.asarray((block * RATIO + inner[:, 1]) * RATIO + inner[:, 0])

    looks = np.concatenate(atlas.looks(keys))
    for node, survey in zip(nodes_of(np.fromiter(chart.patches, np.int64)), chart.patches.values(), strict=True):
        if node >= 0 and len(traits := survey.traits):
            looks[node, :SPOKES] = traits[0, FIRST_SPOKE:] * traits[0, DEARNESS]
            looks[node, LOOK_HEIGHT] = traits[0, HEIGHT]
        elif node >= 0:
            looks[node, :SPOKES] = math.inf
    down, across = np.divmod(np.arange(SPOKES), 3)
    count, first = len(looks), nodes_of(np.array([start])).item()
    search = _Patches(
        looks,
        indices[corners[:, :1] - low[0] + across - 1, corners[:, 1:] - low[1] + down - 1],
        *(tables.graph.slopes, tables.rules.max_gradient, patches.width),
        heap=Heap(np.empty(SPOKES * count), np.empty(SPOKES * count, np.int64), np.zeros(1, np.int64)),
        costs=np.full(count, math.inf),
        arrival=np.full(count, -1),
    )
    is_target, lasts = np.zeros(count, np.bool_), nodes_of(ends)
    is_target[lasts[lasts >= 0]] = True
    if first < 0 or (last := _search_patches(search, first, is_target)) < 0:
        return None
    path = [last]
    while path[-1] != first:
        path.append(search.arrival.item(path[-1]))
    nodes = np.array(path[::-1])
    return Guide(keys[nodes // RATIO**2], search.costs[nodes], keys)
