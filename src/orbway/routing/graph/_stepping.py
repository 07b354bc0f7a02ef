"""Which steps a walker may take, as the kernel that makes patches READY."""

import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, STEP_U, STEP_V, WEST
from orbway.geometry._surface import SLOPE_TOLERANCE
from orbway.routing.graph._build_state import (
    FENCE_SHIFT,
    IN_FRAME,
    INNER,
    STAIRS,
    STEP_IN_FRAME,
    BuildState,
    enlist_near,
    find_rises,
    frame_patch,
    framed,
    framed_place,
    overhead_at,
)
from orbway.routing.graph._graph import (
    DROP,
    EVEN,
    LADDER_DOWN,
    LADDER_UP,
    LEVEL_EDGES,
    LINK,
    OTHER_EDGES,
    PATTERN,
    RAMP_DOWN,
    RAMP_UP,
    WALKABLE,
    Graph,
    mask_at,
    pattern_at,
    rise_of,
)
from orbway.routing.graph._limits import may_climb
from orbway.routing.graph._rules import Rules, is_gentle, rise_allowed
from orbway.routing.graph._seats import seat_of
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._worklist import enlist
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    FRAMED,
    NO_COLUMN,
    SIDE,
    column_of,
    direction_to,
    is_on_rim,
    neighbor_of,
    patch_key,
    place_in_patch,
    step_length,
)
from orbway.store._terrain import ground_at
from orbway.store._tiles import FIRST_RAMP, LADDER
from orbway.world._cost import BLOCKED
from orbway.world._slope import rise_and_run

_NORTH_AND_SOUTH, _EAST_AND_WEST = 0b0101, 0b1010
CLEAR, FENCE, RAMP_SIDE, CLIFF, NO_HEADROOM = range(5)
"""What parts two cells that share a side."""
_PATTERNS = np.zeros(IN_FRAME, np.uint16)
"""[place in the frame], as the bits of an edge mask."""
_PATTERNS[framed_place(np.arange(CHUNK))] = [pattern_at(place) << PATTERN for place in range(CHUNK)]  # type: ignore[arg-type]


@inline
def _has_room_above(graph: Graph, rules: Rules, state: BuildState, node: int, levels: int) -> bool:
    """Whether the walker can rise by so many levels over a cell."""
    return not 0 < overhead_at(graph, state, node) <= rules.headroom + levels


@routine
def _may_rise(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, run: float, climb: int) -> bool:
    """Whether the ground lets the walker between two nodes `run` metres apart, with `b` `climb` levels up."""
    layout = graph.layout
    rise = ground_at(graph.ground, column_of(layout, b)) - ground_at(graph.ground, column_of(layout, a))
    if is_gentle(rules, rise, run):
        return _has_room_above(graph, rules, state, a, climb)
    return abs(rise) <= rules.max_step and _has_room_for_ledge(graph, rules, state, a, b, rise, climb)


@routine
def _has_room_for_ledge(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, rise: float, climb: int) -> bool:
    """Where the ground rises so far from `a` to `b`, which is also `climb` levels up."""
    layout = graph.layout
    # Levels follow the ground, so only a ledge takes the walker up through those of the lower column.
    levels = climb + min(max(rise / layout.shape.level_height, -layout.shape.levels), layout.shape.levels)
    lower = a if levels > 0 else b
    whole_levels = math.ceil(abs(levels) - SLOPE_TOLERANCE)
    return _has_room_above(graph, rules, state, a, climb) and _has_room_above(graph, rules, state, lower, whole_levels)


@routine
def is_closed(graph: Graph, state: BuildState, node: int, toward: int, on_level: bool) -> bool:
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
    if is_closed(graph, state, a, there, True) or is_closed(graph, state, b, here, True):
        return FENCE if is_closed(graph, state, a, there, False) else RAMP_SIDE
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


@routine
def may_rise_to(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, levels: int, direction: int) -> bool:
    """Whether the rise and the room allow a step to a neighbour that is so many levels up."""
    if levels == 0:
        return _may_take_steep(graph, rules, state, a, b, direction)
    low, high, rise = a if levels > 0 else b, b if levels > 0 else a, rise_of(graph, a, b)
    if not abs(rise) <= rules.max_step:
        return False
    ground = (rise if levels > 0 else -rise) - abs(levels) * graph.level_rise
    return _has_room_for_ledge(graph, rules, state, low, high, ground, abs(levels))


@routine
def may_step_aside(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, levels: int) -> bool:
    """Whether a step joins walkable cells in columns that share a side, with `b` so many levels up."""
    if state.fittings[a] | state.fittings[b]:
        here, there = column_of(graph.layout, a), column_of(graph.layout, b)
        if is_closed(graph, state, a, there, True) or is_closed(graph, state, b, here, True):
            return False
    return may_rise_to(graph, rules, state, a, b, levels, wide(NORTH))


@routine
def _join_sides(graph: Graph, state: BuildState, level_start: int) -> bool:
    """Fill in the frame which cells are walkable, and join those that share a side. Tells whether any has fittings."""
    frame, fittings = state.frame, 0
    for at in range(IN_FRAME):
        node = unsigned(level_start + max(frame.column[at], 0))
        frame.walkable[at] = (frame.column[at] != NO_COLUMN) & (graph.cost[node] != BLOCKED)
        fittings |= state.fittings[node]
    for at in range(IN_FRAME):
        east, south = frame.walkable[at + 1], frame.walkable[at + FRAMED]
        frame.joined[at] = frame.walkable[at] * (east << EAST | south << SOUTH)
    return fittings != 0


@routine
def _part_sides(graph: Graph, rules: Rules, state: BuildState, level_start: int, across: int, down: int) -> None:
    """Part the cells of the frame between which there is a barrier."""
    frame = state.frame
    for v in range(-1, down + 1):
        for u in range(-1, across + 1):
            at = framed(u, v)
            for side in range(EAST, SOUTH + 1):
                there = at + STEP_IN_FRAME[side]
                if (u < across if side == EAST else v < down) and (frame.joined[at] >> side) & 1:
                    a, b = level_start + frame.column[at], level_start + frame.column[there]
                    if (
                        barrier_between(graph, rules, state, a, b, side, frame.height[there] - frame.height[at])
                        != CLEAR
                    ):
                        frame.joined[at] ^= 1 << side


@inline
def _sides_at(state: BuildState, at: int) -> int:
    joined = state.frame.joined
    north, west = (wide(joined[unsigned(at - FRAMED)]) >> SOUTH) & 1, (wide(joined[unsigned(at - 1)]) >> EAST) & 1
    return wide(joined[unsigned(at)]) | north << NORTH | west << WEST


@inline
def _diagonals_at(state: BuildState, at: int) -> int:
    """A diagonal is legal when both L-shaped ways round it are: the four sides of its square."""
    edges, joined = 0, state.frame.joined
    for diagonal in range(SIDES, DIRECTIONS):
        corner = at + min(STEP_U[diagonal], 0) + FRAMED * min(STEP_V[diagonal], 0)
        east = (joined[unsigned(corner)] & joined[unsigned(corner + FRAMED)]) >> EAST
        south = (joined[unsigned(corner)] & joined[unsigned(corner + 1)]) >> SOUTH
        edges |= (wide(east & south) & 1) << diagonal
    return edges


@routine
def _draft_masks(graph: Graph, state: BuildState) -> None:
    """Fill the frame's masks from its joins and rises alone, in loops that work on many cells at once."""
    frame, diagonals, even = state.frame, -wide(graph.diagonals), 0 if graph.layout.shape.is_planet else EVEN
    for at in range(INNER[0], INNER[1]):
        edges = _sides_at(state, at) | _diagonals_at(state, at) & diagonals
        frame.mask[at] = _PATTERNS[at] | wide(frame.walkable[at]) * WALKABLE | edges
    for at in range(INNER[0], INNER[1]):
        frame.mask[at] |= 0 if frame.rise[at] > 0 else even


@routine
def _may_cut_corner(graph: Graph, state: BuildState, level_start: int, at: int, first: int) -> bool:
    """Whether the diagonal clockwise of a side leads to a walkable cell, past no fence and over no side of a ramp."""
    frame, there = state.frame, at + STEP_IN_FRAME[SIDES + first]
    if not frame.walkable[there]:
        return False
    for end in (at, there):
        for side in (first, (first + 1) % SIDES):
            if is_closed(graph, state, level_start + frame.column[end], frame.column[at + STEP_IN_FRAME[side]], True):
                return False
    return True


@routine
def within_limits(graph: Graph, state: BuildState, at: int, direction: int, on_level: bool) -> bool:
    """Whether `max_up`, `max_down` and `max_cross` leave a step legal at least one way."""
    layout, limits, column = graph.layout, graph.limits, state.frame.column[at]
    other = state.frame.column[at + STEP_IN_FRAME[direction]]
    if (state.banked[column] >> direction) & 1:
        return False
    if state.banked[other] != 0 and (state.banked[other] >> direction_to(layout, other, column)) & 1 != 0:
        return False
    rise, run = rise_and_run(layout, graph.ground, column, direction)
    return not on_level or may_climb(limits, rise, run) or may_climb(limits, -rise, run)


@inline
def _level_edges(graph: Graph, rules: Rules, state: BuildState, level_start: int, at: int, drafted: int) -> int:
    """A cell's `drafted` edges, with the corners that may be cut and without the steps that are too steep.

    The limits that go by heading judge a step alone, so a walker can zigzag up what it can't climb straight.
    """
    edges = drafted & ((1 << SIDES) - 1)
    for first in range(SIDES if graph.diagonals else 0):
        clear = (drafted >> (SIDES + first)) & 1 != 0
        clear = clear or (rules.cut_corners and _may_cut_corner(graph, state, level_start, at, first))
        if clear and _slope_allows(graph, rules, state, level_start, at, SIDES + first):
            edges |= 1 << (SIDES + first)
    for direction in range(DIRECTIONS if graph.limits.by_heading else 0):
        if (edges >> direction) & 1 and not within_limits(graph, state, at, direction, True):
            edges ^= 1 << direction
    return edges


@routine
def _is_regular(graph: Graph, state: BuildState, patch: int) -> bool:
    """Whether the ring round a full patch lies where `Graph.offsets` has it."""
    for along in range(-1, SIDE + 1):
        for u, v in ((along, wide(-1)), (along, wide(SIDE)), (wide(-1), along), (wide(SIDE), along)):
            column = (patch + patch_key(graph.layout.shape, 0, u, v)) * CHUNK + place_in_patch(u, v)
            if column < 0 or state.frame.column[unsigned(framed(u, v))] != column:
                return False
    return True


@inline
def _lost_outline(graph: Graph, state: BuildState, level_start: int, at: int, on_rim: bool) -> int:
    """The drafted bits that a cell loses: EVEN beside a penalty, and its pattern where that is IRREGULAR."""
    frame, column, lost = state.frame, state.frame.column[at], 0
    for direction in range(-1, DIRECTIONS if len(graph.penalty) else -1):
        other = frame.column[at if direction < 0 else at + STEP_IN_FRAME[direction]]
        lost |= EVEN if other != NO_COLUMN and graph.penalty[level_start + other] != 0 else 0
    for direction in range(DIRECTIONS if on_rim else 0):
        other = frame.column[at + STEP_IN_FRAME[direction]]
        if other == NO_COLUMN or other != column + graph.offsets[pattern_at(column), direction]:
            lost |= -1 << PATTERN
    return lost


@routine
def level_masks(graph: Graph, rules: Rules, state: BuildState, patch: int, level_start: int) -> None:
    """Fill the frame's masks with all but OTHER_EDGES. Only the cells that the draft may have wrong are looked at."""
    frame = state.frame
    across, down = frame_patch(graph, frame, patch)
    # A step between two cells of the ring rises at most twice as far as one from the patch.
    rough, full = find_rises(frame, rules.gentle_rise / 2), min(across, down) == SIDE
    if _join_sides(graph, state, level_start) or rough:
        _part_sides(graph, rules, state, level_start, across, down)
    _draft_masks(graph, state)
    regular, particular = full and _is_regular(graph, state, patch), rules.cut_corners or graph.limits.by_heading
    for place in range(CHUNK if rough or particular or len(graph.penalty) or not regular else 0):
        at, on_rim = framed_place(place), not regular and is_on_rim(place, across, down)
        mask = wide(frame.mask[at]) if place % SIDE < across and place // SIDE < down else 0
        if mask & WALKABLE and (particular or frame.rise[at] > rules.gentle_rise):
            mask = mask & ~LEVEL_EDGES | _level_edges(graph, rules, state, level_start, at, mask)
        frame.mask[at] = mask & ~_lost_outline(graph, state, level_start, at, on_rim) if mask else 0


@routine
def _ramp_joins(graph: Graph, rules: Rules, state: BuildState, ramp: int, upper: int) -> bool:
    """Whether `ramp` is a ramp that leads up to the walkable cell `upper`."""
    layout, high_side = graph.layout, wide(state.fittings[ramp] & STAIRS) - FIRST_RAMP
    if high_side < 0 or graph.cost[ramp] == BLOCKED or graph.cost[upper] == BLOCKED:
        return False
    low, high = column_of(layout, ramp), column_of(layout, upper)
    if neighbor_of(layout, low, high_side) != high:
        return False
    fenced = is_closed(graph, state, ramp, high, False) or is_closed(graph, state, upper, low, False)
    return not fenced and _may_rise(graph, rules, state, ramp, upper, math.sqrt(2) * layout.shape.cell_width, wide(1))


@inline
def _ladder_joins(graph: Graph, rules: Rules, state: BuildState, lower: int, upper: int) -> bool:
    both = state.fittings[lower] & STAIRS == LADDER and state.fittings[upper] & STAIRS == LADDER
    return bool(both and graph.cost[lower] and graph.cost[upper] and _has_room_above(graph, rules, state, lower, 1))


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
    if not 0 < levels * shape.level_height - rise <= rules.max_drop or is_closed(graph, state, upper, low, True):
        return False
    run = step_length(layout, high, low, NORTH) * shape.cell_width
    if levels == 0:
        is_step = rise_allowed(rules, rise, run) and may_climb(graph.limits, rise, run)
        if is_step or is_closed(graph, state, lower, high, True):
            return False
    elif levels == 1 and _ramp_joins(graph, rules, state, lower, upper):
        return False
    if 0 < levels <= graph.climb and may_step_aside(graph, rules, state, lower, upper, levels):
        return False
    for above in range(1, levels + 1):
        if graph.cost[lower + above * layout.columns] != BLOCKED:
            return False
    cliff = 0.0 if is_gentle(rules, rise, run) else min(max(-rise / shape.level_height, 0.0), shape.levels)
    return _has_room_above(graph, rules, state, lower, levels + math.ceil(cliff - SLOPE_TOLERANCE))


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


@inline
def other_edges_of(graph: Graph, rules: Rules, state: BuildState, node: int, at: int) -> tuple[int, bool]:
    """The bits of a walkable cell's ladders, ramps, links and drops, and whether its drops changed."""
    first_links, others, drops_changed = graph.links.first, 0, False
    if graph.layout.shape.levels > 1:
        others = _climbs(graph, rules, state, node, at)
    if first_links.size and first_links[0, node] + first_links[1, node]:
        others |= 1 << LINK
    if len(graph.drops):
        has_drops, drops_changed = _list_drops(graph, rules, state, node, at)
        others |= has_drops << DROP
    return others, drops_changed


@inline
def set_edges(graph: Graph, state: BuildState, node: int, mask: int, others: int, repair: bool, changed: bool) -> None:
    """A `repair` lists the cell if this shows that it has changed, or if that is known."""
    mask |= OTHER_EDGES if others else 0
    changed |= (mask ^ mask_at(graph, node)) & ~EVEN & ((1 << PATTERN) - 1) != 0
    if mask & OTHER_EDGES and others >> DIRECTIONS != graph.other_edges[node]:
        graph.other_edges[node], changed = others >> DIRECTIONS, True
    graph.edge_mask[node] = mask
    if graph.stepped:
        graph.seats[seat_of(graph.seating, node)].mask = mask
    if repair and changed:
        enlist(state.rewired, node >> CHUNK_BITS)
        enlist_near(graph, state.reweighted, node, wide(0))


@kernel
def connect_chunks(graph: Graph, rules: Rules, state: BuildState, chunks: Ints, repair: bool) -> None:
    """Work out the legal steps from each cell. A `repair` lists the chunks in which a search would notice."""
    layout, first_links, masks = graph.layout, graph.links.first, state.frame.mask
    only_copies = not (repair or layout.shape.levels > 1 or first_links.size or len(graph.drops))
    for chunk in chunks:
        patch = chunk % len(graph.stage)
        level_masks(graph, rules, state, patch, (chunk - patch) * CHUNK)
        for v in range(SIDE if only_copies else 0):
            for u in range(SIDE):
                graph.edge_mask[unsigned(chunk * CHUNK + v * SIDE + u)] = masks[unsigned(framed(u, v))]
        for place in range(0 if only_copies else CHUNK):
            node, at = chunk * CHUNK + place, framed_place(place)
            others, changed = other_edges_of(graph, rules, state, node, at) if masks[at] & WALKABLE else (0, False)
            set_edges(graph, state, node, wide(masks[at]), others, repair, changed)
