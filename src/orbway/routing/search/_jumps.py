"""Jump point search (Harabor and Grastien), which steps from cell to cell where the ground is rough.

It gives the very route that the search over cells does. That route is read backward, and takes the lowest direction
that fits, so a side before a diagonal: it is a way whose diagonals come first, as those of jumps do. Here too all that
ties is expanded, and each point keeps the jump that this rule prefers. So no bound, and no chunk that isn't drawn yet,
changes the route.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, SIDES, STEP_U, STEP_V
from orbway.routing.graph._graph import (
    EVEN,
    LEVEL_EDGES,
    OTHER_EDGES,
    Graph,
    is_ready,
    next_step,
    node_beside,
    step_weight,
)
from orbway.routing.search._heuristic import Heuristic, estimate_across, heuristic_to
from orbway.routing.search._landmarks import aim_at, landmark_bound, prefetch_distances
from orbway.routing.search._plains import ANY_WAY, LONGEST_RUN, ONWARD, Plains, bit_of, draw, jump, node_at, place_of
from orbway.routing.search._queue import front, least_key, pop, push, restart
from orbway.routing.search._search import EXPANDED, FINISHED, GUIDED, PAUSED, Search, reverse
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK_BITS, NO_NODE

_LONGEST_DIAGONAL = 32
"""A diagonal is queued after so many steps, so that one which leads away ends, and one that is beaten."""
_BUCKET = 1.0
"""In steps."""

# A jump is so many diagonal steps, and then so many straight ones. It is written as a number that is lower for one that
# the route prefers: the direction back from its end, the straight steps, the direction back along the diagonal, and the
# steps of that. Longer runs come first.
_BACK, _STRAIGHT, _TURN = 28, 9, 6
_MOST_DIAGONAL, _NO_TURN = (1 << _TURN) - 1, DIRECTIONS - 1
_BY_OTHER_EDGE, _SOURCE, _NO_JUMP = DIRECTIONS << _BACK, (DIRECTIONS + 1) << _BACK, (DIRECTIONS + 2) << _BACK

_POINT = np.dtype([("cost", np.float64), ("jump", np.uint32), ("headings", np.uint16), ("done", np.uint16)])
"""`headings` has a bit for each in which a jump arrives at that cost, and `done` for each move that has been made."""
_WORDS, _TARGET_X, _TARGET_Y = range(3)


class Jumps(Struct):
    """One thread's scratch."""

    plains: Plains
    point: Array
    """[node], for those that are `seen`."""
    seen: Ints
    """A bit for each node."""
    words: Ints
    """Those of `seen` that aren't 0."""
    listed: Ints
    """The jumps from one point."""
    target_bit: Ints
    """[side]"""
    state: Ints


def make_jumps(plains: Plains) -> Jumps:
    nodes = len(plains.moves)
    seen, words = (sparse_zeros(nodes // 64 + 1, np.int64) for _ in range(2))
    listed = np.zeros(DIRECTIONS * _LONGEST_DIAGONAL, np.int64)
    return Jumps(plains, np.zeros(nodes, _POINT), seen, words, listed, np.zeros(8, np.int64), np.zeros(8, np.int64))


@inline
def _coded(back: int, straight: int, turn: int, diagonal: int) -> int:
    """Without a diagonal it comes last, since it tells least of the way."""
    return back << _BACK | (LONGEST_RUN - straight) << _STRAIGHT | turn << _TURN | (_MOST_DIAGONAL - diagonal)


@inline
def _decoded(code: int) -> tuple[int, int, int, int]:
    straight, diagonal = LONGEST_RUN - ((code >> _STRAIGHT) & LONGEST_RUN), _MOST_DIAGONAL - (code & _MOST_DIAGONAL)
    return code >> _BACK, straight, (code >> _TURN) & _NO_TURN, diagonal


@inline
def _is_seen(jumps: Jumps, node: int) -> bool:
    return bool((jumps.seen[unsigned(node >> 6)] >> (node & 63)) & 1)


@inline
def _cost_at(jumps: Jumps, node: int) -> float:
    return float(jumps.point[unsigned(node)].cost) if _is_seen(jumps, node) else math.inf


@inline
def _offer(search: Search, jumps: Jumps, heuristic: Heuristic, x: int, y: int, cost: float, code: int) -> None:
    """Let a jump end at a point, and queue that if it has moves to make."""
    plains, heading = jumps.plains, 1 << min(code >> _BACK ^ 2, ANY_WAY)
    node = node_at(plains, x, y)
    point, before = jumps.point[unsigned(node)], _cost_at(jumps, node)
    if cost > before:
        return
    if cost < before:
        word = jumps.seen[unsigned(node >> 6)]
        jumps.words[unsigned(jumps.state[_WORDS])] = node >> 6
        jumps.state[_WORDS] += word == 0
        jumps.seen[unsigned(node >> 6)] = word | 1 << (node & 63)
        point.cost, point.jump, point.headings, point.done = cost, code, heading, 0
    else:
        is_new = not point.headings & heading and point.done
        point.jump, point.headings = min(wide(point.jump), code), point.headings | heading
        if not is_new:
            return
    bound = estimate_across(heuristic, x, y if y < plains.level_height else y % plains.level_height)
    if search.state[GUIDED]:
        bound = max(bound, landmark_bound(search.aim, node))
    push(search.queue, node, x << 32 | y, cost + bound)


@inline
def _until_target(jumps: Jumps, x: int, y: int, step_x: int, step_y: int) -> int:
    """The most steps of a diagonal. It ends in the target's row or column, so that no jump from it can pass that."""
    ahead = min((jumps.state[_TARGET_X] - x) * step_x, (jumps.state[_TARGET_Y] - y) * step_y)
    return wide(ahead) if 0 < ahead < _LONGEST_DIAGONAL else _LONGEST_DIAGONAL


@inline
def _list_along(jumps: Jumps, heading: int, x: int, y: int, count: int) -> int:
    """List the jumps along a diagonal, and give the new `count`."""
    plains, step_x, step_y = jumps.plains, wide(STEP_U[unsigned(heading)]), wide(STEP_V[unsigned(heading)])
    along, down, most = 2 - step_x, 1 + step_y, _until_target(jumps, x, y, step_x, step_y)
    along_bit, along_stride = bit_of(plains, along, x, y), 1 + step_x * step_y * plains.width
    down_bit, down_stride = bit_of(plains, down, x, y), 1 + step_x * step_y * plains.height
    for length in range(1, most):
        x, y, along_bit, down_bit = x + step_x, y + step_y, along_bit + along_stride, down_bit + down_stride
        moves = wide(plains.moves[unsigned(node_at(plains, x, y))])
        if moves == 0:
            most = length
            break
        steps, goes_on = jump(plains, along_bit)
        jumps.listed[unsigned(count)] = _coded(along ^ 2, steps, heading ^ 2, length)
        count += goes_on & (moves >> along)
        steps, goes_on = jump(plains, down_bit)
        jumps.listed[unsigned(count)] = _coded(down ^ 2, steps, heading ^ 2, length)
        count += goes_on & (moves >> down)
        if not (moves >> heading) & 1:
            return count
    jumps.listed[unsigned(count)] = _coded(heading ^ 2, 0, heading ^ 2, most)
    return count + 1


@routine
def _list_jumps(jumps: Jumps, x: int, y: int, moves: int) -> int:
    """List the jumps that `moves` begin from a plain point, and give their number."""
    sides, diagonals, count = moves & ((1 << SIDES) - 1), moves & -(1 << SIDES), 0
    while sides:
        side, sides = wide(lowest_bit(sides)), sides & (sides - 1)
        bit = bit_of(jumps.plains, side, x, y)
        steps, goes_on = jump(jumps.plains, bit)
        to_target = jumps.target_bit[unsigned(side)] - bit
        is_on_way = unsigned(to_target - 1) < unsigned(steps)
        jumps.listed[unsigned(count)] = _coded(side ^ 2, to_target if is_on_way else steps, _NO_TURN, 0)
        count += goes_on | is_on_way
    while diagonals:
        count, diagonals = _list_along(jumps, wide(lowest_bit(diagonals)), x, y, count), diagonals & (diagonals - 1)
    return count


@inline
def _end_of(code: int, x: int, y: int) -> tuple[int, int]:
    back, straight, turn, diagonal = _decoded(code)
    return (
        x - STEP_U[unsigned(back)] * straight - STEP_U[unsigned(turn)] * diagonal,
        y - STEP_V[unsigned(back)] * straight - STEP_V[unsigned(turn)] * diagonal,
    )


@inline
def _jump_from(
    graph: Graph, search: Search, jumps: Jumps, heuristic: Heuristic, node: int, x: int, y: int, moves: int
) -> None:
    cost, price = float(jumps.point[unsigned(node)].cost), float(graph.cost[unsigned(node)])
    count = _list_jumps(jumps, x, y, moves)
    for index in range(count):
        end_x, end_y = _end_of(jumps.listed[unsigned(index)], x, y)
        end = node_at(jumps.plains, end_x, end_y)
        prefetch_distances(search.aim, end)
        prefetch(jumps.plains.moves, end)
        prefetch(graph.cost, end)
    for index in range(count):
        code = jumps.listed[unsigned(index)]
        (end_x, end_y), (_, straight, _, diagonal) = _end_of(code, x, y), _decoded(code)
        reached = cost + (graph.paces[0] * straight + graph.paces[SIDES] * diagonal) * price
        _offer(search, jumps, heuristic, end_x, end_y, reached, code)


@routine
def _offer_node(
    graph: Graph, search: Search, jumps: Jumps, heuristic: Heuristic, node: int, cost: float, code: int
) -> None:
    x, y = place_of(graph, jumps.plains, node)
    _offer(search, jumps, heuristic, x, y, cost, code)


@routine
def _step_from(graph: Graph, search: Search, jumps: Jumps, heuristic: Heuristic, node: int, inward: bool) -> None:
    """Offer the ends of all steps from a rough point."""
    mask, cost = wide(graph.edge_mask[unsigned(node)]), float(jumps.point[unsigned(node)].cost)
    edges = mask & LEVEL_EDGES
    while edges:
        heading, edges = wide(lowest_bit(edges)), edges & (edges - 1)
        other, back = node_beside(graph, node, heading), heading ^ 2
        before = _cost_at(jumps, other)
        if cost < before:
            reached = cost + step_weight(graph, node, other, heading, inward)
            if reached <= before:
                code = _coded(back, 1, _NO_TURN, 0) if heading < SIDES else _coded(back, 0, back, 1)
                _offer_node(graph, search, jumps, heuristic, other, reached, code)
    edge, other = wide(DIRECTIONS - 1), node if mask & OTHER_EDGES else NO_NODE
    while other != NO_NODE:
        edge, other, weight = next_step(graph, node, edge, inward)
        if other != NO_NODE:
            _offer_node(graph, search, jumps, heuristic, other, cost + weight, wide(_BY_OTHER_EDGE))


@inline
def _expand(
    graph: Graph, search: Search, jumps: Jumps, heuristic: Heuristic, node: int, place: int, inward: bool
) -> bool:
    """Tells whether the point had any move left to make."""
    point, plain, moves = jumps.point[unsigned(node)], wide(jumps.plains.moves[unsigned(node)]), 0
    headings = wide(point.headings)
    while headings:
        moves, headings = moves | ONWARD[unsigned(lowest_bit(headings)), unsigned(plain)], headings & (headings - 1)
    moves = (moves if plain else LEVEL_EDGES) & ~wide(point.done)
    point.done |= moves | 1 << ANY_WAY
    if plain:
        _jump_from(graph, search, jumps, heuristic, node, place >> 32, place & 0xFFFFFFFF, moves)
    elif moves:
        _step_from(graph, search, jumps, heuristic, node, inward)
    return moves != 0


@inline
def _ends(start: int, goals: Ints) -> tuple[int, bool]:
    """The target, and whether the search runs backward, as it does from several goals."""
    return (wide(goals[0]), False) if len(goals) == 1 else (start, True)


@routine
def run_jumps(
    graph: Graph, search: Search, jumps: Jumps, start: int, goals: Ints, nearest: int, may_guide: bool, pause_at: int
) -> int:
    """As `run_astar`."""
    (target, inward), plains, queue = _ends(start, goals), jumps.plains, search.queue
    heuristic = heuristic_to(graph, target, inward)
    if nearest != NO_NODE:
        for index in range(jumps.state[_WORDS]):
            jumps.seen[unsigned(jumps.words[index])] = 0
        jumps.state[_WORDS] = 0
        x, y = place_of(graph, plains, target)
        jumps.state[_TARGET_X], jumps.state[_TARGET_Y] = x, y
        for side in range(SIDES):
            jumps.target_bit[side] = bit_of(plains, side, x, y)
        search.state[GUIDED] = may_guide and aim_at(search.aim, target)
        restart(queue, graph.least_step * _BUCKET)
        for index in range(len(goals) if inward else 1):
            _offer_node(graph, search, jumps, heuristic, wide(goals[index]) if inward else start, 0.0, wide(_SOURCE))
    while True:
        key = least_key(queue)
        if key == math.inf or key > _cost_at(jumps, target):
            return FINISHED
        node, place = front(queue)
        if search.state[EXPANDED] >= pause_at:
            return PAUSED
        if not (plains.moves[unsigned(node)] or plains.roughness[unsigned(node >> CHUNK_BITS)]):
            if not is_ready(graph, node):
                return PAUSED
            draw(graph, plains, node >> CHUNK_BITS)
        pop(queue)
        search.state[EXPANDED] += node != target and _expand(graph, search, jumps, heuristic, node, place, inward)


@routine
def _by_other_edge(graph: Graph, jumps: Jumps, node: int, inward: bool) -> int:
    """The first cell whose ladder, ramp, link or drop gives a point its cost."""
    edge, other, weight = next_step(graph, node, wide(DIRECTIONS - 1), not inward)
    while other != NO_NODE and _cost_at(jumps, other) + weight != jumps.point[node].cost:
        edge, other, weight = next_step(graph, node, edge, not inward)
    return other


@routine
def take_jumps(graph: Graph, search: Search, jumps: Jumps, start: int, goals: Ints) -> tuple[int, float, bool]:
    """As `take_route`, and whether all its cells are at one height.

    It follows each jump back until that ends, or meets a point which has a better one.
    """
    (node, inward), plains, path = _ends(start, goals), jumps.plains, search.path
    total, count, code = _cost_at(jumps, node), 0, wide(_NO_JUMP)
    (x, y), cost, is_level = place_of(graph, plains, node), total, True
    while total < math.inf:
        if code == _NO_JUMP or _cost_at(jumps, node) == cost:
            code, cost = min(code, wide(jumps.point[unsigned(node)].jump)), float(jumps.point[unsigned(node)].cost)
            is_level = is_level and (
                plains.moves[unsigned(node)] != 0 or graph.edge_mask[node] & (EVEN | OTHER_EDGES) == EVEN
            )
        back, straight, turn, diagonal = _decoded(code)
        if back >= DIRECTIONS:
            path[unsigned(count)], count = node, count + 1
            if code == _SOURCE:
                break
            node, code = _by_other_edge(graph, jumps, node, inward), wide(_NO_JUMP)
            x, y = place_of(graph, plains, node)
            continue
        length, steps, step_x, step_y = straight or diagonal, 0, STEP_U[unsigned(back)], STEP_V[unsigned(back)]
        weight = graph.paces[unsigned(back)] * float(graph.cost[unsigned(node)])
        while steps == 0 or (steps < length and not _is_seen(jumps, node)):
            path[unsigned(count + steps)], x, y, steps = node, x + step_x, y + step_y, steps + 1
            node = node_at(plains, x, y)
        count, cost = count + steps, cost - weight * steps
        straight, diagonal = (straight - steps, diagonal) if straight else (0, diagonal - steps)
        code = _coded(back if straight else turn, straight, turn, diagonal) if straight or diagonal else wide(_NO_JUMP)
    reverse(path, 0 if inward else count)
    return count, total, is_level
