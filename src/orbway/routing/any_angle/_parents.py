"""The way back from each cell of an any-angle search, whose costs no chain of steps adds up to."""

import numpy as np

from orbway.base._arrays import Array, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph, is_ready, node_beside
from orbway.routing.search._search import best_other_edge, previous_node
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import NO_NODE

PARENT = np.dtype([("edge", np.uint8), ("triangle", np.uint8), ("hops", np.uint8), ("drift", np.int8)])
"""edge      the direction of the parent, OTHER_EDGE or NO_EDGE
triangle  the one across which the cell got its cost
hops      the cells on the way back to a source, a ladder, a ramp or a link, with both ends. It is 0 where that way is
          long or known not to be straight
drift     how far that way strays clockwise of the true one, in 64ths of a cell"""
OTHER_EDGE, NO_EDGE = DIRECTIONS, DIRECTIONS + 1
NO_PARENTS = np.zeros(0, PARENT)


@inline
def parent_of(graph: Graph, labels: Ints, parents: Array, node: int, inward: bool) -> int:
    """NO_NODE for a source. A parent's label is lower, so no way loops."""
    edge = wide(parents[node].edge)
    if edge < DIRECTIONS:
        return node_beside(graph, node, edge)
    return best_other_edge(graph, labels, node, inward)[0] if edge == OTHER_EDGE else NO_NODE


@inline
def node_before(graph: Graph, labels: Ints, parents: Array, node: int, inward: bool) -> int:
    """The next on the way back to a source of any field. One over the grid's steps has NO_PARENTS."""
    if len(parents):
        return parent_of(graph, labels, parents, node, inward)
    return previous_node(graph, labels, node, inward)


@kernel
def follow_parents(graph: Graph, labels: Ints, parents: Array, inward: bool, node: int, path: Int32s) -> int:
    """Write the way from `node` to its source into `path`, and give its length. It stops where it wants a chunk."""
    count = 0
    while node != NO_NODE:
        path[count] = node
        count += 1
        node = parent_of(graph, labels, parents, node, inward) if is_ready(graph, node) else NO_NODE
    return count
