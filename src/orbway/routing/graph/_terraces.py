"""The kernel that makes patches READY for a walker that steps between levels. It visits only cells with seats.

Such a step is an edge in one of the eight directions, like any other. Where a cell can step to several in one column,
that edge is the step which changes level least from both its ends, and the rest are forks.
"""

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing.graph._build_state import STEP_IN_FRAME, BuildState, framed_place
from orbway.routing.graph._graph import EVEN, FORK, LEVEL_EDGES, OTHER_EDGES, PATTERN, WALKABLE, Graph, shift_at
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._seats import ROW, seat_of, seated_in_row
from orbway.routing.graph._stepping import (
    is_closed,
    level_masks,
    may_rise_to,
    may_step_aside,
    other_edges_of,
    set_edges,
    within_limits,
)
from orbway.runtime._kernels import inline, kernel, lowest_bit, routine, unsigned, wide
from orbway.store._layout import CHUNK, NO_COLUMN, column_of
from orbway.world._cost import BLOCKED


@inline
def _is_walkable(graph: Graph, node: int) -> bool:
    return bool(0 <= node < len(graph.cost) and graph.cost[unsigned(node)] != BLOCKED)


@inline
def _has_way_round(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, levels: int, corner: int) -> bool:
    """Whether two side steps lead from `a` to `b`, which is so many levels up, through the column of `corner`."""
    for first in range(max(levels, 0) - graph.climb, min(levels, 0) + graph.climb + 1):
        between = corner + first * graph.layout.columns
        if (
            _is_walkable(graph, between)
            and may_step_aside(graph, rules, state, a, between, first)
            and may_step_aside(graph, rules, state, between, b, levels - first)
        ):
            return True
    return False


@routine
def _is_step(graph: Graph, rules: Rules, state: BuildState, a: int, at: int, direction: int, levels: int) -> bool:
    """Whether a step leads from `a`, which is `at` in the frame, to the walkable cell so many levels up beside it."""
    columns, level_start = state.frame.column, a - state.frame.column[at]
    b = level_start + columns[at + STEP_IN_FRAME[direction]] + levels * graph.layout.columns
    if graph.limits.by_heading and not within_limits(graph, state, at, direction, levels == 0):
        return False
    if direction < SIDES:
        return may_step_aside(graph, rules, state, a, b, levels)
    for side in (direction - SIDES, (direction + 1) % SIDES):
        corner = wide(columns[at + STEP_IN_FRAME[side]])
        if rules.cut_corners:
            if is_closed(graph, state, a, corner, True) or is_closed(graph, state, b, corner, True):
                return False
        elif corner == NO_COLUMN or not _has_way_round(graph, rules, state, a, b, levels, level_start + corner):
            return False
    return may_rise_to(graph, rules, state, a, b, levels, direction)


@inline
def _is_nearest_back(graph: Graph, rules: Rules, state: BuildState, a: int, at: int, way: int, levels: int) -> bool:
    """Whether the far end of a step has no step of a lower rank into the column of `a`."""
    for rank in range(2 * abs(levels) - (levels < 0)):
        rival = a + (levels + shift_at(rank)) * graph.layout.columns
        if _is_walkable(graph, rival) and _is_step(graph, rules, state, rival, at, way, -shift_at(rank)):
            return False
    return True


@inline
def _note_fork(graph: Graph, node: int, rank: int, direction: int, is_fork: bool) -> bool:
    """Tells whether that changed anything."""
    differs = is_fork != ((wide(graph.forks[node, rank]) >> direction) & 1 != 0)
    if differs:
        graph.forks[node, rank] ^= 1 << direction
    return differs


@inline
def _connect_cell(graph: Graph, rules: Rules, state: BuildState, node: int, at: int, repair: bool) -> None:
    frame, seat = state.frame, graph.seats[seat_of(graph.seating, node)]
    on_level, level_start = wide(frame.mask[at]), node - column_of(graph.layout, node)
    had_forks = seat.mask & OTHER_EDGES != 0 and (graph.other_edges[node] >> (FORK - DIRECTIONS)) & 1 != 0
    mask, climbs, has_forks, changed = on_level & ~LEVEL_EDGES if on_level & WALKABLE else 0, False, False, False
    for direction in range(DIRECTIONS):
        beside, chosen, is_first = frame.column[at + STEP_IN_FRAME[direction]], 0, True
        may_go = mask != 0 and beside != NO_COLUMN and (direction < SIDES or graph.diagonals)
        for rank in range(2 * graph.climb + 1):
            levels, is_fork = shift_at(rank), False
            if may_go and _is_walkable(graph, level_start + beside + levels * graph.layout.columns):
                is_known = rank == 0 and (on_level >> direction) & 1 != 0
                if is_known or _is_step(graph, rules, state, node, at, direction, levels):
                    is_fork = not (is_first and _is_nearest_back(graph, rules, state, node, at, direction, levels))
                    if not is_fork:
                        mask, chosen = mask | 1 << direction, levels
                    is_first, climbs, has_forks = False, climbs | (rank > 0), has_forks | is_fork
            if is_fork or had_forks:
                changed |= _note_fork(graph, node, rank, direction, is_fork)
        changed |= seat.levels[direction] != chosen
        seat.levels[direction] = chosen
    seat.pattern, others = on_level >> PATTERN, 0
    if mask:
        others, drops_changed = other_edges_of(graph, rules, state, node, at)
        others, changed = others | has_forks << FORK, changed | drops_changed
    if climbs:
        mask = mask & ~EVEN & ((1 << PATTERN) - 1) | OTHER_EDGES
    set_edges(graph, state, node, mask, others, repair, changed)


@kernel
def connect_terraces(graph: Graph, rules: Rules, state: BuildState, chunks: Ints, repair: bool) -> None:
    """As `connect_chunks`."""
    for chunk in chunks:
        patch, is_framed = chunk % len(graph.stage), False
        for first in range(chunk * CHUNK, (chunk + 1) * CHUNK, ROW):
            seated = seated_in_row(graph.seating, first)
            if seated and not is_framed:
                level_masks(graph, rules, state, patch, (chunk - patch) * CHUNK)
                is_framed = True
            while seated:
                node, seated = first + lowest_bit(seated), seated & (seated - 1)
                _connect_cell(graph, rules, state, node, framed_place(node & (CHUNK - 1)), repair)
