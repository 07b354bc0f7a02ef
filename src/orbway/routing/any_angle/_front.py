"""The search over cells, with one addition: a cell that is about to be expanded may first go between two neighbours.

Trying all eight of its triangles would take several times as long as the grid's search. So one is guessed, and others
are tried only where the guess proves wrong.

Interpolation errs most where the front is tightly curved or creased. So a cell there also tries the straight line to
its source, for as long as such lines keep winning.

Costs depend a little on the order in which cells are settled. So the queue's buckets are made as narrow as the cells
that were met demand, and not by `Graph.least_step`, which varies with what happens to be built.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Floats, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing.any_angle._parents import NO_EDGE, OTHER_EDGE, PARENT
from orbway.routing.any_angle._triangles import (
    Apex,
    beside,
    cross_triangle,
    diagonal_of,
    label_beside,
    side_of,
    triangle_from,
    triangle_past,
)
from orbway.routing.graph._graph import (
    EVEN,
    IRREGULAR,
    OTHER_EDGES,
    PATTERN,
    UNIT,
    Graph,
    dearness,
    level_step,
    metres_to_weight,
    node_beside,
)
from orbway.routing.graph._rules import SHORTEST_STEP
from orbway.routing.lines._line import price_line
from orbway.routing.search._heuristic import no_heuristic
from orbway.routing.search._labels import UNREACHED, cost_in, extended, label_of
from orbway.routing.search._queue import least_key, push, restart, take_batch
from orbway.routing.search._search import (
    EXPANDED,
    FINISHED,
    PAUSED,
    WAITING,
    Search,
    add_source,
    advance,
    all_ready,
    begin,
    best_other_edge,
    drain,
)
from orbway.runtime._intrinsics import bits_to_float, prefetch
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import NO_NODE, SIDE, column_of, column_point

_BUCKET_IN_STEPS = 0.65
"""Both corners of a cell's triangle cost at least 0.71 of a step less than it, so they are in an earlier bucket."""
_NEAR = 12
"""Cells within so many hops of a source try the line to it."""
_TRIES_LINE = np.isin(np.arange(256), [*range(_NEAR, 64, 6), 72, 84, 100, 128, 180])
"""[hops] says whether a farther cell does, on a crease. Its error grows as the root of the hops since the last."""
_LINE_LOSES = 1.002
_STEP_ROUNDING = 1e-6
_DRIFT_UNIT, _MOST_DRIFT = 64, 127
# The entries of `AnyAngle.state`.
_WIDTH, _MOST_SAVED, _HELD = range(3)
_CHOICE = np.dtype(
    [
        ("cost", np.float64),
        ("share", np.float64),
        ("most", np.float64),
        ("pattern", np.int64),
        ("triangle", np.int32),
        ("trial", np.int32),
        ("edge", np.int32),
        ("creased", np.int32),
    ]
)
"""A cell's best ray so far; the most that it may cost; the cell's row of `offsets`; and the triangle to try next.

The edge is OTHER_EDGE or NO_EDGE where no ray is best.
"""


class AnyAngle(Struct):
    """What an any-angle search needs beside its `Search`."""

    parents: Array
    """[node] is a PARENT."""
    choices: Array
    batch_labels: Ints
    batch_parents: Array
    """These three have a row for each place in the batch."""
    doubtful: Ints
    """The places that have a triangle to try."""
    offsets: Ints
    """Those of the graph, and then a row for each place, in case its cell is IRREGULAR."""
    state: Floats
    bucket_pace: float
    """The widest bucket that suits a cell of cost 1."""
    best_gradient: float
    """That of the cheapest slope."""
    confined: bool


def make_any_angle(graph: Graph, search: Search, confined: bool) -> AnyAngle:
    slopes, batch = graph.slopes, len(search.batch)
    shortest = SHORTEST_STEP if graph.layout.shape.is_planet else 1.0
    return AnyAngle(
        (sparse_zeros if confined else np.zeros)(len(search.label), PARENT),
        np.zeros(batch, _CHOICE),
        np.zeros(batch, np.int64),
        np.zeros(batch, PARENT),
        np.zeros(batch, np.int64),
        np.concatenate([graph.offsets, np.zeros((batch, DIRECTIONS), np.int64)]),
        np.zeros(3),
        _BUCKET_IN_STEPS * shortest * UNIT * float(slopes.factors.min()),
        math.tan(slopes.angles[slopes.factors.argmin()]),
        confined,
    )


@inline
def _apex(graph: Graph, search: Search, extra: AnyAngle, place: int) -> Apex:
    node = unsigned(search.batch[unsigned(place)])
    offsets = extra.offsets[unsigned(extra.choices[unsigned(place)].pattern)]
    return Apex(wide(node), wide(graph.edge_mask[node]), wide(search.label[node]), offsets)


@routine
def _fill_offsets(graph: Graph, node: int, offsets: Ints) -> None:
    for direction in range(DIRECTIONS):
        offsets[direction] = node_beside(graph, node, direction) - node


@inline
def _guess(labels: Ints, parents: Array, apex: Apex) -> int:
    """On even ground, the triangle down which costs fall fastest. A slope turns a way from that as it does the next."""
    lowest = UNREACHED
    for side in range(SIDES):
        lowest = min(lowest, label_beside(labels, apex, side) & -SIDES | side)
    side = lowest & (SIDES - 1)
    if not apex.mask & EVEN and lowest < UNREACHED:
        return wide(parents[unsigned(beside(apex, side))].triangle)
    right, left = (
        label_beside(labels, apex, SIDES + side),
        label_beside(labels, apex, SIDES + ((side - 1) & (SIDES - 1))),
    )
    return (2 * side - (left < right)) & (DIRECTIONS - 1)


@inline
def _guess_triangles(graph: Graph, search: Search, extra: AnyAngle, count: int) -> float:
    """Begin `choices`. Gives the widest bucket that suits the batch's cells."""
    least = math.inf
    for place in range(count):
        node, choice, extra.doubtful[place] = wide(search.batch[place]), extra.choices[place], place
        choice.pattern = graph.edge_mask[unsigned(node)] >> PATTERN
        if choice.pattern == IRREGULAR:
            choice.pattern = len(graph.offsets) + place
            _fill_offsets(graph, node, extra.offsets[choice.pattern])
        for row in (node - SIDE, node + SIDE):
            prefetch(extra.parents, row)
        apex, dear = _apex(graph, search, extra, place), dearness(graph, node)
        choice.trial = choice.triangle = _guess(search.label, extra.parents, apex)
        choice.cost, choice.share, choice.edge = math.inf, 0, 0
        choice.most, least = _STEP_ROUNDING * UNIT * dear - bits_to_float(apex.label), min(least, dear)
    return least * extra.bucket_pace


@routine
def _label_by_step(graph: Graph, labels: Ints, apex: Apex, direction: int, inward: bool) -> int:
    label = label_beside(labels, apex, direction)
    return extended(label, level_step(graph, apex.node, direction, not inward)[1]) if label < apex.label else UNREACHED


@routine
def _by_best_step(graph: Graph, labels: Ints, apex: Apex, inward: bool) -> tuple[int, int]:
    """The edge that gave a cell its label, and the triangle on the cheaper hand of it."""
    for edge in range(DIRECTIONS):
        if _label_by_step(graph, labels, apex, edge, inward) <= apex.label:
            right = triangle_from(edge)
            left = (right - 1) & (DIRECTIONS - 1)
            ends = (diagonal_of(left), diagonal_of(right)) if edge < SIDES else (side_of(left), side_of(right))
            by_left = _label_by_step(graph, labels, apex, ends[0], inward)
            return edge, left if by_left < _label_by_step(graph, labels, apex, ends[1], inward) else right
    if apex.mask & OTHER_EDGES and best_other_edge(graph, labels, apex.node, inward)[1] <= apex.label:
        return OTHER_EDGE, 0
    return NO_EDGE, 0


@routine
def _try_triangles(graph: Graph, search: Search, extra: AnyAngle, count: int, inward: bool, turn: bool) -> int:
    """Give the doubtful cells their trials. Keep those whose best ray is dearer than a step, and give their number.

    With `turn`, keep too those on slopes whose best ray is at the rim of its triangle, and may be bettered beyond.
    """
    labels, gradient, left = search.label, extra.best_gradient, 0
    for index in range(count):
        place = wide(extra.doubtful[index])
        apex, choice = _apex(graph, search, extra, place), extra.choices[unsigned(place)]
        # A call with a constant is compiled on its own, without what slopes need.
        if apex.mask & EVEN:
            cost, share, creased = cross_triangle(graph, labels, apex, wide(choice.trial), gradient, inward, True)
            at_rim = False
        else:
            cost, share, creased = cross_triangle(graph, labels, apex, wide(choice.trial), gradient, inward, False)
            at_rim = turn & ((share == 0) | (share == 1))
        if cost < choice.cost:
            choice.cost, choice.share, choice.triangle, choice.creased = cost, share, choice.trial, creased
        extra.doubtful[unsigned(left)] = place
        left += at_rim | (choice.cost > choice.most)
    return left


@inline
def _choose_rays(graph: Graph, search: Search, extra: AnyAngle, count: int, inward: bool) -> None:
    """Try the guesses, then the triangles beyond them, and last those beside the steps that gave the labels."""
    for attempt in range(3):
        count = _try_triangles(graph, search, extra, count, inward, attempt == 0)
        doubtful, count = count if attempt < 2 else 0, 0
        for index in range(doubtful):
            place = wide(extra.doubtful[index])
            choice, extra.doubtful[count] = extra.choices[place], place
            if attempt == 0:
                choice.trial = triangle_past(wide(choice.triangle), choice.share == 1)
            else:
                apex = _apex(graph, search, extra, place)
                choice.edge, choice.trial = _by_best_step(graph, search.label, apex, inward)
                choice.cost, choice.share = cost_in(apex.label), choice.edge >= SIDES
                choice.triangle, choice.creased = choice.trial, False
            count += choice.edge < DIRECTIONS


@routine
def _by_line(graph: Graph, labels: Ints, extra: AnyAngle, node: int, parent: int, inward: bool) -> float:
    """A cell's cost by the straight line to the place where its parent's way begins on this level."""
    origin = parent
    while extra.parents[origin].hops > 1:
        origin = node_beside(graph, origin, wide(extra.parents[origin].edge))
    start, end = (node, origin) if inward else (origin, node)
    point = column_point(graph.layout, column_of(graph.layout, start))
    metres = price_line(graph, start, point, end, math.inf, math.inf, graph.no_profile)[0]
    return cost_in(labels[origin]) + metres_to_weight(graph.layout.shape, metres) if metres < math.inf else math.inf


@inline
def _settle(graph: Graph, labels: Ints, extra: AnyAngle, apex: Apex, place: int, inward: bool) -> None:
    """Turn a cell's choice into its rows of `batch_labels` and `batch_parents`."""
    choice, row, label = extra.choices[place], extra.batch_parents[place], apex.label
    triangle, cost = wide(choice.triangle), choice.cost
    if choice.edge >= DIRECTIONS:
        extra.batch_labels[place], row.edge, row.triangle, row.hops, row.drift = label, choice.edge, 0, 1, 0
        return
    side, diagonal, turn = side_of(triangle), diagonal_of(triangle), 1 - 2 * (triangle & 1)
    along = int(choice.share * _DRIFT_UNIT + 0.5)
    by_side = extra.parents[unsigned(beside(apex, side))].drift - turn * along
    by_diagonal = extra.parents[unsigned(beside(apex, diagonal))].drift + turn * (_DRIFT_UNIT - along)
    # As in Bresenham's line, the parent is the corner that keeps the way nearest to the true one.
    turns = wide((along == _DRIFT_UNIT) | ((along > 0) & (abs(by_diagonal) < abs(by_side))))
    edge, drift = side + turns * (diagonal - side), by_side + turns * (by_diagonal - by_side)
    parent = beside(apex, edge)
    hops = wide(extra.parents[unsigned(parent)].hops)
    if hops > 1 and (hops <= _NEAR or (choice.creased and _TRIES_LINE[hops])):
        by_line = _by_line(graph, labels, extra, apex.node, parent, inward)
        cost, hops = min(cost, by_line), hops if by_line < cost * _LINE_LOSES else 0
    extra.batch_labels[place] = max(min(label, label_of(cost)), labels[unsigned(parent)] + 1)
    row.edge, row.triangle, row.hops = edge, triangle, (hops + (hops > 0)) & 255
    row.drift = min(max(drift, -_MOST_DRIFT), _MOST_DRIFT)


@routine
def _narrow(search: Search, extra: AnyAngle, count: int, width: float) -> None:
    """Queue again all that waits, and the `count` nodes of the batch, in buckets at most `width` wide."""
    queue, waiting, count = search.queue, search.path, drain(search, count)
    extra.state[_WIDTH] = 2.0 ** math.floor(math.log2(width))
    restart(queue, extra.state[_WIDTH])
    for node in waiting[:count]:
        push(queue, wide(node), search.label[node], cost_in(search.label[node]))


@inline
def _settle_batch(graph: Graph, search: Search, extra: AnyAngle, count: int, inward: bool) -> bool:
    """Lower the labels of the batch, unless a line wants a chunk. Tells whether it did."""
    _choose_rays(graph, search, extra, count, inward)
    for place in range(count):
        _settle(graph, search.label, extra, _apex(graph, search, extra, place), place, inward)
    if graph.wanted.items[0]:
        return False
    saved = extra.state[_MOST_SAVED]
    for index in range(count):
        node, label = unsigned(search.batch[index]), extra.batch_labels[index]
        saved = max(saved, bits_to_float(label) - bits_to_float(search.label[node]))
        search.label[node], extra.parents[node] = label, extra.batch_parents[index]
    extra.state[_MOST_SAVED] = saved
    return True


@kernel
def run_any_angle(
    graph: Graph, search: Search, extra: AnyAngle, sources: Ints, costs: Floats, inward: bool, limit: float, pause: int
) -> int:
    """Settle all that costs at most `limit`, or go on until `pause` cells are expanded. As `run_search`."""
    heuristic, state = no_heuristic(), extra.state
    if len(sources):
        begin(graph, search, heuristic, extra.confined, inward)
        _narrow(search, extra, wide(0), dearness(graph, sources[0]) * extra.bucket_pace)
        for index, source in enumerate(sources):
            add_source(graph, search, heuristic, source, costs[index])
    while True:
        count, state[_HELD] = int(state[_HELD]), 0
        if count == 0:
            key = least_key(search.queue)
            # A cell waits under the cost of its best step, which may be over the limit when its own isn't.
            if key == math.inf or key > limit + 2 * state[_MOST_SAVED]:
                return FINISHED
            if search.state[EXPANDED] >= pause:
                return PAUSED
            count = take_batch(search.queue, search.label, search.batch, 0, len(search.batch))
        ready = all_ready(graph, search, count)
        width = _guess_triangles(graph, search, extra, count) if ready else math.inf
        if width < state[_WIDTH]:
            _narrow(search, extra, count, width)
        elif ready and _settle_batch(graph, search, extra, count, inward):
            # The grid's search expands a batch that was left waiting, and then finds that it is to pause.
            search.state[WAITING] = count
            advance(graph, search, heuristic, wide(NO_NODE), math.inf, wide(0))
        else:
            state[_HELD] = count
            return PAUSED
