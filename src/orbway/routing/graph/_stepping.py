"""Which steps a walker may take, as the kernel that makes patches READY."""

import math

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, STEP_U, STEP_V, WEST
from orbway.geometry._surface import SLOPE_TOLERANCE
from orbway.routing.graph._build_state import (
    FENCE_SHIFT,
    STAIRS,
    STEP_IN_FRAME,
    BuildState,
    enlist_near,
    frame_patch,
    framed,
)
from orbway.routing.graph._graph import (
    DROP,
    EVEN,
    IRREGULAR,
    LADDER_DOWN,
    LADDER_UP,
    LINK,
    OTHER_EDGES,
    PATTERN,
    RAMP_DOWN,
    RAMP_UP,
    WALKABLE,
    Graph,
    pattern_at,
)
from orbway.routing.graph._limits import may_climb
from orbway.routing.graph._rules import Rules, is_gentle, rise_allowed
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.runtime._worklist import enlist
from orbway.store._layout import (
    CHUNK,
    FRAMED,
    NO_COLUMN,
    SIDE,
    column_of,
    direction_to,
    is_on_rim,
    neighbor_of,
    step_length,
)
from orbway.store._terrain import ground_at
from orbway.store._tiles import FIRST_RAMP, LADDER
from orbway.world._cost import BLOCKED
from orbway.world._slope import rise_and_run

_NORTH_AND_SOUTH, _EAST_AND_WEST = 0b0101, 0b1010
CLEAR, FENCE, RAMP_SIDE, CLIFF, NO_HEADROOM = range(5)
"""What parts two cells that share a side."""


@inline
def _has_room_above(rules: Rules, state: BuildState, node: int, levels: int) -> bool:
    """Whether the walker can rise by so many levels over a cell."""
    return not 0 < state.overhead[node] <= rules.headroom + levels


@routine
def _may_rise(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, run: float, climb: int) -> bool:
    """Whether the ground lets the walker between two nodes `run` metres apart, with `b` `climb` levels up."""
    layout = graph.layout
    rise = ground_at(graph.ground, column_of(layout, b)) - ground_at(graph.ground, column_of(layout, a))
    if is_gentle(rules, rise, run):
        return _has_room_above(rules, state, a, climb)
    if not abs(rise) <= rules.max_step:
        return False
    # Levels follow the ground, so only a ledge takes the walker up through those of the lower column.
    levels = climb + min(max(rise / layout.shape.level_height, -layout.shape.levels), layout.shape.levels)
    lower = a if levels > 0 else b
    whole_levels = math.ceil(abs(levels) - SLOPE_TOLERANCE)
    return _has_room_above(rules, state, a, climb) and _has_room_above(rules, state, lower, whole_levels)


@routine
def _is_closed(graph: Graph, state: BuildState, node: int, toward: int, on_level: bool) -> bool:
    """Whether a fence parts a node from the column `toward` or, `on_level`, the side of a ramp. A seam turns both."""
    closed, high_side = wide(state.fittings[node]) >> FENCE_SHIFT, wide(state.fittings[node] & STAIRS) - FIRST_RAMP
    if on_level and high_side >= 0:
        closed |= _NORTH_AND_SOUTH if high_side & 1 else _EAST_AND_WEST
    for side in range(SIDES):
        if (closed >> side) & 1 and neighbor_of(graph.layout, column_of(graph.layout, node), side) == toward:
            return True
    return False


@routine
def _may_take_steep(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, direction: int) -> bool:
    layout = graph.layout
    run = step_length(layout, column_of(layout, a), column_of(layout, b), direction) * layout.shape.cell_width
    return _may_rise(graph, rules, state, a, b, run, wide(0))


@inline
def _slope_allows(graph: Graph, rules: Rules, state: BuildState, level_start: int, at: int, direction: int) -> bool:
    frame, there = state.frame, at + STEP_IN_FRAME[direction]
    if abs(frame.height[there] - frame.height[at]) <= rules.gentle_rise:
        return True
    a, b = level_start + frame.column[at], level_start + frame.column[there]
    return _may_take_steep(graph, rules, state, a, b, direction)


@routine
def _barrier(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, side: int) -> int:
    layout = graph.layout
    here, there = column_of(layout, a), column_of(layout, b)
    if _is_closed(graph, state, a, there, True) or _is_closed(graph, state, b, here, True):
        return FENCE if _is_closed(graph, state, a, there, False) else RAMP_SIDE
    if _may_take_steep(graph, rules, state, a, b, side):
        return CLEAR
    rise, run = rise_and_run(layout, graph.ground, here, side)
    return NO_HEADROOM if rise_allowed(rules, rise, run) else CLIFF


@inline
def barrier_between(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, side: int, rise: float) -> int:
    """What parts a cell from the one on a `side` of it, whether or not a walker can stand in them."""
    if abs(rise) <= rules.gentle_rise and not state.fittings[a] | state.fittings[b]:
        return CLEAR
    return _barrier(graph, rules, state, a, b, side)


@inline
def _join_sides(graph: Graph, rules: Rules, state: BuildState, level_start: int, across: int, down: int) -> None:
    """Fill in the frame which cells are walkable, and which side steps legal."""
    frame = state.frame
    for v in range(-1, down + 1):
        for at in range(framed(-1, v), framed(across + 1, v)):
            node = level_start + max(frame.column[at], 0)
            frame.walkable[at] = frame.column[at] != NO_COLUMN and graph.cost[node] != BLOCKED
    for v in range(-1, down + 1):
        for u in range(-1, across + 1):
            at, joined = framed(u, v), 0
            for side in range(EAST, SOUTH + 1):
                there = at + STEP_IN_FRAME[side]
                inside = u < across if side == EAST else v < down
                if inside and frame.walkable[at] and frame.walkable[there]:
                    a, b = level_start + frame.column[at], level_start + frame.column[there]
                    rise = frame.height[there] - frame.height[at]
                    joined |= (barrier_between(graph, rules, state, a, b, side, rise) == CLEAR) << side
            frame.joined[at] = joined


@inline
def _sides_at(state: BuildState, at: int) -> int:
    joined = state.frame.joined
    north, west = (wide(joined[at - FRAMED]) >> SOUTH) & 1, (wide(joined[at - 1]) >> EAST) & 1
    return wide(joined[at]) | north << NORTH | west << WEST


@routine
def _may_cut_corner(graph: Graph, state: BuildState, level_start: int, at: int, first: int) -> bool:
    """Whether the diagonal clockwise of a side leads to a walkable cell, past no fence and over no side of a ramp."""
    frame, there = state.frame, at + STEP_IN_FRAME[SIDES + first]
    if not frame.walkable[there]:
        return False
    for end in (at, there):
        for side in (first, (first + 1) % SIDES):
            if _is_closed(graph, state, level_start + frame.column[end], frame.column[at + STEP_IN_FRAME[side]], True):
                return False
    return True


@routine
def _within_limits(graph: Graph, state: BuildState, at: int, edges: int) -> int:
    """Those of a cell's `edges` that `max_up`, `max_down` and `max_cross` leave legal at least one way."""
    layout, limits, column = graph.layout, graph.limits, state.frame.column[at]
    edges &= ~wide(state.banked[column])
    for direction in range(DIRECTIONS):
        if (edges >> direction) & 1:
            other = state.frame.column[at + STEP_IN_FRAME[direction]]
            rise, run = rise_and_run(layout, graph.ground, column, direction)
            banked = state.banked[other] != 0 and (state.banked[other] >> direction_to(layout, other, column)) & 1 != 0
            if banked or not (may_climb(limits, rise, run) or may_climb(limits, -rise, run)):
                edges &= ~(1 << direction)
    return edges


@inline
def _level_edges(graph: Graph, rules: Rules, state: BuildState, level_start: int, at: int) -> int:
    """A diagonal is legal when both L-shaped ways round it are: the four sides of its square.

    The limits that go by heading judge a step alone, so a walker can zigzag up what it can't climb straight.
    """
    edges, joined = _sides_at(state, at), state.frame.joined
    for first in range(SIDES if graph.diagonals else 0):
        corner = at + min(STEP_U[SIDES + first], 0) + FRAMED * min(STEP_V[SIDES + first], 0)
        square = wide(joined[corner]) & (joined[corner + FRAMED] | 1 << SOUTH) & (joined[corner + 1] | 1 << EAST)
        clear = square == 1 << EAST | 1 << SOUTH
        clear = clear or (rules.cut_corners and _may_cut_corner(graph, state, level_start, at, first))
        if clear and _slope_allows(graph, rules, state, level_start, at, SIDES + first):
            edges |= 1 << (SIDES + first)
    return _within_limits(graph, state, at, edges) if graph.limits.by_heading else edges


@inline
def _outline(graph: Graph, state: BuildState, level_start: int, at: int, on_rim: bool) -> int:
    """A cell's pattern and its EVEN bit."""
    frame, column = state.frame, state.frame.column[at]
    pattern, uneven = pattern_at(column), graph.layout.shape.is_planet
    for direction in range(DIRECTIONS):
        uneven |= abs(frame.height[at + STEP_IN_FRAME[direction]] - frame.height[at]) > 0
    for direction in range(-1, DIRECTIONS if len(graph.penalty) else -1):
        other = frame.column[at if direction < 0 else at + STEP_IN_FRAME[direction]]
        uneven |= other != NO_COLUMN and graph.penalty[level_start + other] != 0
    for direction in range(DIRECTIONS if on_rim else 0):
        other = frame.column[at + STEP_IN_FRAME[direction]]
        if other == NO_COLUMN or other != column + graph.offsets[pattern, direction]:
            pattern = IRREGULAR
    return pattern << PATTERN | (0 if uneven else EVEN)


@routine
def _ramp_joins(graph: Graph, rules: Rules, state: BuildState, ramp: int, upper: int) -> bool:
    """Whether `ramp` is a ramp that leads up to the walkable cell `upper`."""
    layout, high_side = graph.layout, wide(state.fittings[ramp] & STAIRS) - FIRST_RAMP
    if high_side < 0 or graph.cost[ramp] == BLOCKED or graph.cost[upper] == BLOCKED:
        return False
    low, high = column_of(layout, ramp), column_of(layout, upper)
    if neighbor_of(layout, low, high_side) != high:
        return False
    fenced = _is_closed(graph, state, ramp, high, False) or _is_closed(graph, state, upper, low, False)
    return not fenced and _may_rise(graph, rules, state, ramp, upper, math.sqrt(2) * layout.shape.cell_width, wide(1))


@inline
def _ladder_joins(graph: Graph, rules: Rules, state: BuildState, lower: int, upper: int) -> bool:
    both = state.fittings[lower] & STAIRS == LADDER and state.fittings[upper] & STAIRS == LADDER
    return bool(both and graph.cost[lower] and graph.cost[upper] and _has_room_above(rules, state, lower, 1))


@routine
def _climbs(graph: Graph, rules: Rules, state: BuildState, node: int, at: int) -> int:
    """The edges of a cell's ladders and ramps."""
    columns, frame, edges = graph.layout.columns, state.frame, 0
    has_above, has_below = node + columns < len(graph.cost), node >= columns
    edges |= (has_above and _ladder_joins(graph, rules, state, node, node + columns)) << LADDER_UP
    edges |= (has_below and _ladder_joins(graph, rules, state, node - columns, node)) << LADDER_DOWN
    for side in range(SIDES):
        if frame.column[at + STEP_IN_FRAME[side]] != NO_COLUMN:
            beside = node - frame.column[at] + frame.column[at + STEP_IN_FRAME[side]]
            edges |= (has_above and _ramp_joins(graph, rules, state, node, beside + columns)) << (RAMP_UP + side)
            edges |= (has_below and _ramp_joins(graph, rules, state, beside - columns, node)) << (RAMP_DOWN + side)
    return edges


@routine
def _may_drop(graph: Graph, rules: Rules, state: BuildState, upper: int, lower: int, levels: int) -> bool:
    """Whether the walker may jump from `upper` to `lower`, which is so many levels down in a column at its side."""
    layout, shape = graph.layout, graph.layout.shape
    if lower < 0 or upper >= len(graph.cost) or graph.cost[upper] == BLOCKED or graph.cost[lower] == BLOCKED:
        return False
    high, low = column_of(layout, upper), column_of(layout, lower)
    rise = ground_at(graph.ground, low) - ground_at(graph.ground, high)
    if not 0 < levels * shape.level_height - rise <= rules.max_drop or _is_closed(graph, state, upper, low, True):
        return False
    run = step_length(layout, high, low, NORTH) * shape.cell_width
    if levels == 0:
        is_step = rise_allowed(rules, rise, run) and may_climb(graph.limits, rise, run)
        if is_step or _is_closed(graph, state, lower, high, True):
            return False
    elif levels == 1 and _ramp_joins(graph, rules, state, lower, upper):
        return False
    for above in range(1, levels + 1):
        if graph.cost[lower + above * layout.columns] != BLOCKED:
            return False
    cliff = 0.0 if is_gentle(rules, rise, run) else min(max(-rise / shape.level_height, 0.0), shape.levels)
    return _has_room_above(rules, state, lower, levels + math.ceil(cliff - SLOPE_TOLERANCE))


@routine
def _list_drops(graph: Graph, rules: Rules, state: BuildState, node: int, at: int) -> tuple[bool, bool]:
    """Fill a cell's row of `drops`. Tells whether it has any, and whether the row changed."""
    frame, found, changed = state.frame, False, False
    for levels in range(graph.drops.shape[1]):
        sides, apart = 0, levels * graph.layout.columns
        for side in range(SIDES):
            if frame.column[at + STEP_IN_FRAME[side]] != NO_COLUMN:
                beside = node - frame.column[at] + frame.column[at + STEP_IN_FRAME[side]]
                sides |= _may_drop(graph, rules, state, node, beside - apart, levels) << side
                sides |= _may_drop(graph, rules, state, beside + apart, node, levels) << (SIDES + side)
        if sides != graph.drops[node, levels]:
            graph.drops[node, levels], changed = sides, True
        found |= sides != 0
    return found, changed


@kernel
def connect_chunks(graph: Graph, rules: Rules, state: BuildState, chunks: Ints, repair: bool) -> None:
    """Work out the legal steps from each cell. A `repair` lists the chunks in which a search would notice."""
    layout, first_links = graph.layout, graph.links.first
    for chunk in chunks:
        patch = chunk % len(graph.stage)
        across, down = frame_patch(graph, state.frame, patch)
        level_start = (chunk - patch) * CHUNK
        _join_sides(graph, rules, state, level_start, across, down)
        for place in range(CHUNK):
            node, u, v = chunk * CHUNK + place, place % SIDE, place // SIDE
            mask, others, drops_changed = 0, 0, False
            if u < across and v < down:
                mask = _outline(graph, state, level_start, framed(u, v), is_on_rim(place, across, down))
            if graph.cost[node] != BLOCKED:
                mask |= WALKABLE | _level_edges(graph, rules, state, level_start, framed(u, v))
                if layout.shape.levels > 1:
                    others = _climbs(graph, rules, state, node, framed(u, v))
                if first_links.size and first_links[0, node] + first_links[1, node]:
                    others |= 1 << LINK
                if len(graph.drops):
                    has_drops, drops_changed = _list_drops(graph, rules, state, node, framed(u, v))
                    others |= has_drops << DROP
                mask |= OTHER_EDGES if others else 0
            changes = (mask ^ wide(graph.edge_mask[node])) & ~EVEN & ((1 << PATTERN) - 1)
            if others and others >> DIRECTIONS != graph.other_edges[node]:
                graph.other_edges[node], changes = others >> DIRECTIONS, OTHER_EDGES
            graph.edge_mask[node] = mask
            if repair and (changes or drops_changed):
                enlist(state.rewired, chunk)
                enlist_near(graph, state.reweighted, node, wide(0))
