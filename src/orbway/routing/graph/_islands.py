"""Which cells can reach which, known without a search.

Each chunk is split into the parts that are joined within it, and an island is a set of parts joined by
exits. An edit relabels the cells of a few chunks, and then only the parts.
"""

from collections import defaultdict

import numpy as np

from orbway._arrays import Array, Bytes, Int32s, Ints
from orbway._kernels import inline, kernel, wide
from orbway.geometry._shape import SIDES
from orbway.routing.graph._graph import Graph, level_step
from orbway.routing.graph._tables import Tables, slices
from orbway.routing.hierarchy._exits import FROM, TO, Border, list_exits, make_border, make_exit_list
from orbway.store._terrain import CHUNK, CHUNK_BITS
from orbway.world._cost import BLOCKED


@kernel
def _split_chunks(
    graph: Graph, chunks: Ints, part: Bytes, parts: Int32s, border: Border, exits: Ints, joins: Ints
) -> tuple[int, int]:
    """Number the parts of chunks and list their exits in `joins`. Gives the chunks done and the joins listed."""
    joined = 0
    for done, chunk in enumerate(chunks):
        count = list_exits(graph, chunk, False, border, exits)
        if joined + count > len(joins):
            return done, joined
        for index in range(count):
            joins[joined, 0], joins[joined, 1] = exits[index, FROM], exits[index, TO]
            joined += 1
        # The exit list is free again, and serves the flood as its stack and its marks.
        for place in range(CHUNK):
            exits[place, 1] = 0
        parts[chunk] = 0
        for seed in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            if graph.cost[seed] == BLOCKED or exits[seed % CHUNK, 1]:
                continue
            exits[0, 0], exits[seed % CHUNK, 1], stacked = seed, 1, 1
            while stacked:
                stacked -= 1
                node = wide(exits[stacked, 0])
                part[node] = parts[chunk]
                for side in range(SIDES):
                    if (graph.ways[node] >> side) & 1:
                        other, _ = level_step(graph, node, side, False)
                        if other >> CHUNK_BITS == chunk and not exits[other % CHUNK, 1]:
                            exits[stacked, 0], exits[other % CHUNK, 1] = other, 1
                            stacked += 1
            parts[chunk] += 1
    return len(chunks), joined


@inline
def _root(island: Ints, index: int) -> int:
    while island[index] != index:
        island[index] = island[island[index]]
        index = wide(island[index])
    return index


@kernel
def _join_parts(joins: Ints, part: Bytes, first_part: Ints, island: Ints) -> None:
    for row in range(len(joins)):
        a = _root(island, first_part[joins[row, 0] >> CHUNK_BITS] + part[joins[row, 0]])
        b = _root(island, first_part[joins[row, 1] >> CHUNK_BITS] + part[joins[row, 1]])
        island[max(a, b)] = min(a, b)
    for index in range(len(island)):
        island[index] = island[island[index]]


class Islands:
    """The islands of a whole world. Links that go both ways join islands; others lead from one to the next."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        chunks = len(tables.survey.way_revision)
        self._seen_version = -1
        self._seen_revision = np.zeros(chunks, np.int64)
        self._seen_links: Ints | None = None
        self._part = np.zeros(tables.store.nodes, np.uint8)
        self._parts = np.zeros(chunks, np.int32)
        self._joins = np.empty((0, 2), np.int64)
        self._first_part = self._island = np.empty(0, np.int64)
        self._leads_to: dict[int, set[int]] = {}

    @property
    def is_current(self) -> bool:
        return self._seen_version == self._tables.version

    def update(self) -> None:
        graph, revision = self._tables.graph, self._tables.survey.way_revision
        changed = revision != self._seen_revision
        if changed.any() or graph.links_out is not self._seen_links:
            self._split(changed)
            self._label()
            self._seen_revision, self._seen_links = revision.copy(), graph.links_out
        self._seen_version = self._tables.version

    def of(self, nodes: Array) -> Array:
        """The islands of walkable nodes."""
        return self._island[self._first_part[nodes >> CHUNK_BITS] + self._part[nodes]]  # type: ignore[no-any-return]

    def any_within_reach(self, start: int, nodes: Ints) -> bool:
        if len(nodes) == 1 and not self._leads_to:
            # NumPy's overhead on arrays of one would be a tenth of a long route.
            return self._of_one(start) == self._of_one(nodes.item())
        return bool(self.within_reach(start, nodes).any())

    def _of_one(self, node: int) -> int:
        return int(self._island.item(self._first_part.item(node >> CHUNK_BITS) + self._part.item(node)))

    def within_reach(self, start: int, nodes: Array) -> Array:
        """Which of the walkable `nodes` can be reached from `start`."""
        if not self._leads_to:
            return self.of(nodes) == self._of_one(start)  # type: ignore[no-any-return]
        found = [self._of_one(start)]
        seen = set(found)
        for island in found:
            onward = self._leads_to.get(island, seen) - seen
            seen |= onward
            found += onward
        return np.isin(self.of(nodes), found)

    def _split(self, changed: Array) -> None:
        graph = self._tables.graph
        lists = [self._joins[~changed[self._joins[:, 0] >> CHUNK_BITS]]]
        border, exits = make_border(), make_exit_list(graph)
        for chunks in slices(np.flatnonzero(changed)):
            while len(chunks):
                joins = np.empty((len(exits) + 8 * len(chunks), 2), np.int64)
                done, count = _split_chunks(graph, chunks, self._part, self._parts, border, exits, joins)
                lists.append(joins[:count])
                chunks = chunks[done:]
        self._joins = np.concatenate(lists)

    def _label(self) -> None:
        links = set(map(tuple, self._tables.graph.links_out[:, :2].tolist()))
        one_way = {(a, b) for a, b in links if (b, a) not in links}
        joins = np.concatenate([self._joins, list(links - one_way)]) if links - one_way else self._joins
        self._first_part = np.cumsum(self._parts, dtype=np.int64) - self._parts
        self._island = np.arange(self._first_part[-1] + self._parts[-1])
        _join_parts(joins, self._part, self._first_part, self._island)
        self._leads_to = defaultdict(set)
        for a, b in one_way:
            self._leads_to[self._of_one(a)].add(self._of_one(b))
