"""Which catchments of a cost field border on each other."""

import numpy as np

from orbway.base._arrays import Array, Bools, Int32s, Ints, slices
from orbway.routing._cache import GraphCache
from orbway.routing.graph._graph import Graph, next_step
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK, NO_NODE


@kernel
def _mark_touching(graph: Graph, owners: Int32s, chunks: Ints, touch: Bools) -> None:
    for chunk in chunks:
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            if owners[node] <= 0:
                continue
            edge, other, _ = next_step(graph, node, wide(-1), False)
            while other != NO_NODE:
                if owners[other] > 0 and owners[other] != owners[node]:
                    touch[owners[node] - 1, owners[other] - 1] = True
                edge, other, _ = next_step(graph, node, edge, False)


def touching(cache: GraphCache, owners: Array, chunks: Ints, count: int) -> Bools:
    """Within a query: [a, b] tells whether a step leads from goal a's catchment into b's. `owners` count from 1."""
    cache.prepare(chunks * CHUNK)
    touch = np.zeros((count, count), np.bool_)
    for part in slices(chunks):
        _mark_touching(cache.tables.graph, owners, part, touch)
    return touch
