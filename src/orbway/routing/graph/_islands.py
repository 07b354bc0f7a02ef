"""Which cells can reach which, found out as far as queries ask, and remembered.

Each chunk is split into the parts that are joined within it. To tell whether two cells are joined, a search over parts
runs from both toward each other, until they meet or one runs out. The parts that it passes go into a set, so that the
next question stops as soon as it comes to one. A set that is known to be a whole island is closed.

After an edit, a flood through the changed chunks and those round them shows whether their sets still hang together.
A set that may not is forgotten. So neither a question nor an edit has to look at the whole world.

A step that is legal one way joins its cells like any other. For a walker with such steps, only APART is final.
"""

import numpy as np

from orbway.base._arrays import NO_INTS, Bools, Bytes, Int32s, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing.graph._graph import (
    LINK,
    OTHER_EDGES,
    READY,
    Graph,
    goes_both_ways,
    has_edge,
    is_drop,
    is_link,
    is_ready,
    mask_at,
    most_jumps,
    next_step,
    node_beside,
)
from orbway.routing.graph._seats import by_seat, seat_of
from orbway.routing.graph._tables import Tables
from orbway.runtime._heap import Heap, pop, push
from orbway.runtime._kernels import brief_kernel, inline, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    NO_NODE,
    STEP_IN_PATCH,
    column_of,
    column_point,
    extent_of,
    is_on_rim,
    patch_of,
)
from orbway.store._links import NO_LINK, OUTWARD

APART, JOINED, UNKNOWN = range(3)
_FORGOTTEN, _OPEN, _CLOSED = range(3)
_NO_SET = 0
_SETS_USED, _VISITED = range(2)
_CHANGED, _BESIDE = 1, 2
_TWO_WAY = 2
"""Besides OUTWARD and INWARD, as the steps that a search over parts follows."""
_MOST_REPAIRED = 4096
"""When more chunks than this have changed, it is quicker to forget everything."""


class Parts(Struct):
    """A part's number is its place among those of its chunk, times the number of chunks, plus the chunk."""

    seating: Ints
    place: Bytes
    """[seat] is that of its part."""
    number: Int32s
    """[chunk] is one more than its number of parts, or 0 until it is split."""
    member: Int32s
    """[part] is the set that it was put in."""
    parent: Int32s
    status: Bytes
    """[set], a forest whose roots have the status."""
    seen: Bytes
    visited: Int32s
    """The parts that are `seen`."""
    beyond: Int32s
    """The parts next to one."""
    heaps: tuple[Heap, Heap]
    region: Bytes
    """[chunk] during a repair."""
    state: Ints
    mutual: bool
    """A step joins its cells only if it is legal both ways."""


@inline
def _directions(graph: Graph) -> int:
    """Side steps alone join all that can be joined, where a diagonal is legal only when both ways round it are."""
    return DIRECTIONS if graph.lone_diagonals else SIDES


@inline
def _joins(graph: Graph, parts: Parts, node: int, direction: int) -> bool:
    return goes_both_ways(graph, node, direction) if parts.mutual else has_edge(graph, node, direction)


@routine
def _split(graph: Graph, parts: Parts, chunk: int) -> None:
    first, stack, count = chunk * CHUNK, parts.heaps[0].items[len(parts.heaps[0].items) - 2 * CHUNK :], 0
    across, down = extent_of(graph.layout, chunk % len(graph.stage))
    done = stack[CHUNK:]
    for place in range(CHUNK):
        done[place] = graph.cost[first + place] == 0
    for seed in range(CHUNK):
        if done[seed]:
            continue
        stack[0], done[seed], stacked = seed, 1, 1
        while stacked:
            stacked -= 1
            place = wide(stack[stacked])
            parts.place[seat_of(parts.seating, first + place)] = count
            on_rim = graph.stepped or is_on_rim(place, across, down)
            for way in range(_directions(graph)):
                if _joins(graph, parts, first + place, way):
                    other = node_beside(graph, first + place, way) - first if on_rim else place + STEP_IN_PATCH[way]
                    if 0 <= other < CHUNK and not done[other]:
                        stack[stacked], done[other] = other, 1
                        stacked += 1
        count += 1
    parts.number[chunk] = count + 1


@inline
def _part_of(graph: Graph, parts: Parts, node: int) -> int:
    """Of a walkable node whose patch is READY."""
    if parts.number[node >> CHUNK_BITS] == 0:
        _split(graph, parts, node >> CHUNK_BITS)
    return _part_number(parts, node)


@inline
def _part_number(parts: Parts, node: int) -> int:
    return wide(parts.place[seat_of(parts.seating, node)]) * len(parts.number) + (node >> CHUNK_BITS)


@inline
def _has_link_to(graph: Graph, node: int, other: int) -> bool:
    row = graph.links.first[OUTWARD, node]
    while row != NO_LINK and graph.links.rows[row].node[1] != other:
        row = graph.links.rows[row].following[OUTWARD]
    return bool(row != NO_LINK)


@inline
def _leads_back(graph: Graph, edge: int, node: int, other: int) -> bool:
    """Whether the step from `node` to `other` has its like the other way. A drop never has."""
    return _has_link_to(graph, other, node) if is_link(edge) else not is_drop(edge)


@inline
def _add_beyond(graph: Graph, parts: Parts, node: int, count: int, wanting: bool) -> tuple[int, bool]:
    if not (is_ready(graph, node) if wanting else graph.stage[patch_of(graph.layout, node)] == READY):
        return count, False
    parts.beyond[count] = _part_of(graph, parts, node)
    return count + (count == 0 or parts.beyond[count] != parts.beyond[count - 1]), True


@routine
def _list_beyond(graph: Graph, parts: Parts, part: int, steps: int, wanting: bool) -> tuple[int, bool]:
    """List the parts that `steps` lead to from one. Gives their number, and whether their chunks were all READY."""
    place, chunk = divmod(part, len(parts.number))
    across, down = extent_of(graph.layout, chunk % len(graph.stage))
    count, whole = 0, True
    for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
        if graph.cost[node] == 0 or parts.place[seat_of(parts.seating, node)] != place:
            continue
        for way in range(_directions(graph) if graph.stepped or is_on_rim(node, across, down) else 0):
            if _joins(graph, parts, node, way) and node_beside(graph, node, way) >> CHUNK_BITS != chunk:
                count, ready = _add_beyond(graph, parts, node_beside(graph, node, way), count, wanting)
                whole &= ready
        edge, other = wide(DIRECTIONS - 1), node if mask_at(graph, node) & OTHER_EDGES else NO_NODE
        while other != NO_NODE:
            edge, other, _ = next_step(graph, node, edge, steps == 1 - OUTWARD)
            if other != NO_NODE and (steps != _TWO_WAY or _leads_back(graph, edge, node, other)):
                count, ready = _add_beyond(graph, parts, other, count, wanting)
                whole &= ready
    return count, whole


@inline
def _root(parent: Int32s, status: Bytes, number: int) -> int:
    """The set that one has become part of, or _NO_SET if that is forgotten."""
    while parent[number] != number:
        parent[number] = parent[parent[number]]
        number = wide(parent[number])
    return number if status[number] != _FORGOTTEN else _NO_SET


@routine
def _put(parts: Parts, part: int, number: int) -> int:
    """Put a part, and any set that it is in, in a set or a new one. Gives the set that they are then in."""
    own, number = _root(parts.parent, parts.status, wide(parts.member[part])), _root(parts.parent, parts.status, number)
    if own == _NO_SET and number == _NO_SET:
        parts.state[_SETS_USED] += 1
        number = wide(parts.state[_SETS_USED])
        parts.parent[number], parts.status[number] = number, _OPEN
    elif number == _NO_SET:
        number = own
    elif own != _NO_SET and own != number:
        number, own = min(own, number), max(own, number)
        parts.parent[own], parts.status[number] = number, min(parts.status[own], parts.status[number])
    parts.member[part] = number
    return number


@inline
def _visit(parts: Parts, part: int, mark: int) -> None:
    parts.seen[part], parts.visited[parts.state[_VISITED]] = mark, part
    parts.state[_VISITED] += 1


@inline
def _unsee(parts: Parts) -> None:
    for index in range(parts.state[_VISITED]):
        parts.seen[parts.visited[index]] = 0
    parts.state[_VISITED] = 0


@routine
def _explore(graph: Graph, parts: Parts, start: int, end: int, directed: bool) -> int:
    """Search over parts from two nodes toward each other or, with no `end`, from one over its whole island."""
    layout, sides = graph.layout, 1 if end == NO_NODE else 2
    ends = start, start if end == NO_NODE else end
    for side in range(sides):
        _visit(parts, _part_of(graph, parts, ends[side]), 1 + side)
        parts.heaps[side].size[0] = 0
        push(parts.heaps[side], _part_of(graph, parts, ends[side]), 0.0)
    first, last, side, missed, outcome = wide(parts.visited[0]), wide(parts.visited[sides - 1]), 0, 0, UNKNOWN
    # Parts that aren't READY are passed over for a while, so that they can be wanted many at a time.
    while outcome == UNKNOWN and 16 * missed <= parts.state[_VISITED]:
        own = last if side else first
        if parts.heaps[side].size[0] == 0:
            if missed == 0 and not directed:
                parts.status[_put(parts, own, wide(_NO_SET))] = _CLOSED
            outcome = UNKNOWN if missed else APART
            break
        count, whole = _list_beyond(graph, parts, pop(parts.heaps[side])[0], side if directed else _TWO_WAY, True)
        missed += not whole
        x, y, z = column_point(layout, column_of(layout, ends[1 - side]))
        for index in range(count):
            other = wide(parts.beyond[index])
            if parts.seen[other] == 1 + side:
                continue
            if not directed:
                _put(parts, other, _put(parts, own, wide(_NO_SET)))
            if parts.seen[other]:
                outcome = JOINED
            else:
                _visit(parts, other, 1 + side)
                there = column_point(layout, column_of(layout, other % len(parts.number) * CHUNK))
                push(parts.heaps[side], other, (there[0] - x) ** 2 + (there[1] - y) ** 2 + (there[2] - z) ** 2)
        if sides == 2 and not directed and _put(parts, first, wide(_NO_SET)) == _put(parts, last, wide(_NO_SET)):
            outcome = JOINED
        side = (side + 1) % sides
    _unsee(parts)
    return outcome


@inline
def _answer_of_sets(status: Bytes, here: int, there: int) -> int:
    """What two roots show of the ways that go both ways."""
    return JOINED if here == there else APART if status[here] == _CLOSED or status[there] == _CLOSED else UNKNOWN


@inline
def recall(parts: Parts, start: int, end: int) -> int:
    """What earlier questions have shown of two walkable nodes. JOINED holds even while another thread asks."""
    if parts.number[start >> CHUNK_BITS] == 0 or parts.number[end >> CHUNK_BITS] == 0:
        return UNKNOWN
    here = _root(parts.parent, parts.status, wide(parts.member[_part_number(parts, start)]))
    there = _root(parts.parent, parts.status, wide(parts.member[_part_number(parts, end)]))
    return UNKNOWN if here == _NO_SET or there == _NO_SET else _answer_of_sets(parts.status, here, there)


@brief_kernel
def _reach(graph: Graph, parts: Parts, starts: Ints, ends: Ints, one_way: bool, enough: bool, found: Bools) -> int:
    """Tell for pairs of walkable nodes, or one start and many ends, whether there is a way. One may be `enough`."""
    outcome = APART
    for index, end in enumerate(ends):
        start = starts[min(index, len(starts) - 1)]
        if not (is_ready(graph, start) & is_ready(graph, end)):
            outcome = UNKNOWN
            continue
        here, there = _put(parts, _part_of(graph, parts, start), 0), _put(parts, _part_of(graph, parts, end), 0)
        answer = _answer_of_sets(parts.status, here, there)
        if answer == UNKNOWN:
            answer = _explore(graph, parts, start, end, False)
        if answer == APART and one_way:
            answer = _explore(graph, parts, start, end, True)
        found[index] = answer == JOINED
        if answer == UNKNOWN or (enough and found[index]):
            return answer
    return outcome


@brief_kernel
def _number(graph: Graph, parts: Parts, nodes: Ints, islands: Ints) -> None:
    for index, node in enumerate(nodes):
        if parts.status[_put(parts, _part_of(graph, parts, node), 0)] != _CLOSED:
            _explore(graph, parts, node, NO_NODE, False)
        islands[index] = _put(parts, _part_of(graph, parts, node), 0)


@inline
def _flood_region(graph: Graph, parts: Parts, seed: int) -> bool:
    """Visit all that a part is joined to within the region, and one step beyond. Tells whether all was READY."""
    index, whole = wide(parts.state[_VISITED]), True
    _visit(parts, seed, 1)
    while index < parts.state[_VISITED]:
        part = wide(parts.visited[index])
        index += 1
        if parts.region[part % len(parts.number)]:
            count, ready = _list_beyond(graph, parts, part, wide(_TWO_WAY), False)
            whole &= ready
            for other in parts.beyond[:count]:
                if not parts.seen[other]:
                    _visit(parts, wide(other), 1)
    return whole


@inline
def _mark_around(graph: Graph, parts: Parts, chunk: int, mark: int) -> None:
    """Mark a chunk and those round it, on all the levels that a step from it may reach."""
    patches = len(graph.stage)
    level, own = divmod(chunk, patches)
    for other in range(max(level - graph.climb, 0), min(level + graph.climb + 1, graph.layout.shape.levels)):
        parts.region[other * patches + own] = mark
        for patch in graph.layout.around[own]:
            if patch >= 0:
                parts.region[other * patches + patch] = mark


@routine
def _joins_as_before(graph: Graph, parts: Parts, chunk: int) -> bool:
    """Split anew the only chunk that changed, and tell whether its parts have the steps to other chunks that they had.

    Had such a step come or gone, the chunk at its other end would have changed too, if that is READY.
    """
    if graph.layout.shape.levels > 1 or graph.links.first.size or len(graph.drops) or parts.number[chunk] == 0:
        return False
    same, number, first, before = True, parts.number[chunk], chunk * CHUNK, parts.visited
    for patch in graph.layout.around[chunk]:
        same &= patch < 0 or graph.stage[patch] == READY
    for place in range(CHUNK):
        before[place] = parts.place[seat_of(parts.seating, first + place)]
    _split(graph, parts, chunk)
    across, down = extent_of(graph.layout, chunk)
    for place in range(CHUNK):
        if is_on_rim(place, across, down) and graph.cost[unsigned(first + place)]:
            same &= parts.place[seat_of(parts.seating, first + place)] == before[place]
    same &= parts.number[chunk] == number
    parts.number[chunk] = number
    return bool(same)


@brief_kernel
def _repair(graph: Graph, parts: Parts, changed: Ints) -> None:
    chunks, patches = len(parts.number), len(graph.stage)
    if len(changed) == 1 and _joins_as_before(graph, parts, changed[0]):
        return
    for chunk in changed:
        for place in range(parts.number[chunk] - 1):
            parts.member[place * chunks + chunk] = _NO_SET
        parts.number[chunk] = 0
        _mark_around(graph, parts, chunk, _BESIDE)
    for chunk in changed:
        parts.region[chunk] = _CHANGED
    # The sets that a flood joins get a new root. A later flood that meets such a root shows that they may have parted.
    first_new = parts.state[_SETS_USED] + 1
    for chunk in changed:
        if graph.stage[chunk % patches] == READY and parts.number[chunk] == 0:
            _split(graph, parts, chunk)
        for seed in range(chunk, (parts.number[chunk] - 1) * chunks, chunks):
            if _root(parts.parent, parts.status, wide(parts.member[seed])) != _NO_SET:
                continue
            closed = _flood_region(graph, parts, seed)
            flooded = parts.visited[: parts.state[_VISITED]]
            for part in flooded:
                number = _root(parts.parent, parts.status, wide(parts.member[part]))
                if number >= first_new:
                    parts.status[number] = _FORGOTTEN
            new = _put(parts, seed, wide(_NO_SET))
            for part in flooded:
                number = _root(parts.parent, parts.status, wide(parts.member[part]))
                if number != new:
                    inside = parts.region[part % chunks] == _CHANGED
                    closed &= inside or parts.status[number] == _CLOSED
                    parts.member[part] = new
                    if number != _NO_SET:
                        parts.parent[number] = new
            parts.status[new] = _CLOSED if closed else _OPEN
            _unsee(parts)
    for chunk in changed:
        _mark_around(graph, parts, chunk, 0)


def make_parts(nodes: int, most_beyond: int, mutual: bool, seating: Ints = NO_INTS) -> Parts:
    sets = min(2 * nodes + _MOST_REPAIRED * CHUNK, 2**31 - 1) if nodes else 0
    first, second = (
        Heap(sparse_zeros(nodes, np.float64), sparse_zeros(nodes + 2 * CHUNK, np.int32), np.zeros(1, np.int64))
        for _ in range(2)
    )
    return Parts(
        seating=seating,
        place=by_seat(seating, nodes, np.uint8),
        number=np.zeros(nodes // CHUNK, np.int32),
        member=sparse_zeros(nodes, np.int32),
        parent=sparse_zeros(sets, np.int32),
        status=sparse_zeros(sets, np.uint8),
        seen=sparse_zeros(nodes, np.uint8),
        visited=sparse_zeros(nodes, np.int32),
        beyond=np.zeros(most_beyond, np.int32),
        heaps=(first, second),
        region=np.zeros(nodes // CHUNK, np.uint8),
        state=np.zeros(2, np.int64),
        mutual=mutual,
    )


class Islands:
    """The islands of a whole world. Links that go both ways join islands; others, and drops, lead between them.

    Its kernels keep the GIL, which lets many threads ask. A call that returns None wants chunks.
    """

    def __init__(self, tables: Tables, mutual: bool = False) -> None:
        self._tables, self._rewired, self._mutual = tables, tables.rewired.subscribe(), mutual
        self.parts: Parts
        self._forget()

    def update(self) -> None:
        """Take in what the tables have changed. No search may be running."""
        changed, parts = self._rewired.take(), self.parts
        sets = parts.state.item(_SETS_USED)
        # Until the next update, no part is put in more than one new set.
        if len(changed) > _MOST_REPAIRED or sets + len(parts.member) + len(changed) * CHUNK >= len(parts.parent):
            self._forget()
        elif len(parts.beyond) < self._most_beyond():
            self.parts = parts.replaced(beyond=np.zeros(2 * self._most_beyond(), np.int32))
        if len(changed) and self.parts.state.item(_SETS_USED):
            _repair(self._tables.graph, self.parts, changed)

    def joined(self, starts: Ints, ends: Ints, enough: bool = False) -> Bools | None:
        """Whether there is a way from each walkable start, or from the one, to each walkable end.

        With `enough`, the ends after the first that can be reached aren't looked at.
        """
        found, tables = np.zeros(len(ends), np.bool_), self._tables
        one_way = tables.store.links.one_way > 0 or len(tables.graph.drops) > 0
        outcome = _reach(tables.graph, self.parts, starts, ends, one_way, enough, found)
        return None if outcome == UNKNOWN else found

    def of(self, nodes: Ints) -> Ints:
        """Numbers for the islands of walkable nodes. The graph must be complete."""
        islands = np.empty(len(nodes), np.int64)
        _number(self._tables.graph, self.parts, nodes, islands)
        return islands

    def mutual(self) -> "Islands":
        """Within a query: islands in which every cell can reach every other."""
        return Islands(self._tables, mutual=True) if self._tables.graph.limits.one_way else self

    def _most_beyond(self) -> int:
        return CHUNK * LINK + most_jumps(self._tables.graph) + len(self._tables.store.links.lists.rows)

    def _forget(self) -> None:
        self.parts = make_parts(self._tables.store.nodes, self._most_beyond(), self._mutual, self._tables.graph.seating)
