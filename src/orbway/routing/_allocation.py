"""Which goal each cell of a cost field belongs to."""

import math

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Int32s, Ints, slices, sparse_zeros
from orbway.routing._cache import GraphCache
from orbway.routing.any_angle._parents import node_before
from orbway.routing.graph._graph import Graph
from orbway.routing.search._labels import cost_in
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK, NO_NODE


@kernel
def _inherit(
    graph: Graph, labels: Ints, parents: Array, inward: bool, limit: float, chunks: Ints, owners: Int32s, way: Int32s
) -> None:
    """Give each node of `chunks` the owner of the source that its way leads back to.

    An owner counts from 1. A goal's own is negative until its way is known, as that may lead on to a cheaper goal.
    """
    for chunk in chunks:
        for first in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            if cost_in(labels[first]) > limit or cost_in(labels[first]) == math.inf:
                continue
            node, count, owner = first, 0, 0
            while node != NO_NODE:
                owner = wide(owners[node])
                if owner > 0:
                    break
                way[count] = node
                count += 1
                node = node_before(graph, labels, parents, node, inward)
            for index in range(count):
                owners[way[index]] = abs(owner)


def allocate(
    cache: GraphCache,
    labels: Ints,
    parents: Array,
    inward: bool,
    limit: float,
    chunks: Ints,
    ends: Ints,
    goals: Ints,
    stops: Ints = NO_INTS,
    stop_goals: Ints = NO_INTS,
) -> Int32s:
    """Within a query: [node] is one more than the index of the goal at which its route ends, or 0.

    Each of the nodes `ends` serves one of `goals`. Of several in one cell, the first counts. Ways are followed back
    no farther than the nodes `stops`, whose goals are known.
    """
    cache.prepare(chunks * CHUNK)
    owners, way = sparse_zeros(len(labels), np.int32), np.empty(len(chunks) * CHUNK, np.int32)
    nodes, firsts = np.unique(ends, return_index=True)
    owners[nodes] = -1 - goals[firsts]
    owners[stops] = 1 + stop_goals
    for part in slices(chunks):
        _inherit(cache.tables.graph, labels, parents, inward, limit, part, owners, way)
    return owners
