"""Where a walker can stand and at what cost, as the kernels that make patches MEASURED and PRICED.

They write only what differs, so that untouched pages stay untouched and a repair knows what it changed.
"""

import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing.graph._build_state import (
    FENCE_SHIFT,
    IN_FRAME,
    BuildState,
    enlist_near,
    find_rises,
    frame_patch,
    framed,
    overhead_at,
)
from orbway.routing.graph._graph import LEVEL_EDGES, OTHER_EDGES, Graph, mask_at, shift_at
from orbway.routing.graph._limits import may_traverse
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._seats import ROW, seat_of, seat_row, seated_in_row
from orbway.routing.graph._square import EVEN_CORE
from orbway.runtime._kernels import inline, kernel, lowest_bit, routine, unsigned, wide
from orbway.runtime._worklist import enlist
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, column_of, level_index_of, neighbor_of
from orbway.store._terrain import Terrain, friction_at, ground_at
from orbway.store._tiles import AIR, FIRST_RAMP, FLOOR, LADDER, PLAIN_COST, SOIL, WALL
from orbway.world._cost import BLOCKED, BY_MUD, CostTable, cell_verdict, is_solid, overhead_of, verdict_of
from orbway.world._slope import HORN, ground_gradient, horn_gradient, step_bearing

SHALLOW, STEEP, LOW_CEILING, BANNED, AT_EDGE, ASTRIDE_FENCE, LEDGE = range(BY_MUD - 1, BY_MUD - 8, -1)
"""Further verdicts, which depend on the walker."""
_LISTED, _FIRST_LEVEL = 1, 2
"""In `BuildState.visited`: a column of the square, and one whose cell is on the lowest level."""


@routine
def _banked_directions(graph: Graph, column: int) -> int:
    layout, directions = graph.layout, 0
    gradient = horn_gradient(layout, graph.ground, column, graph.limits.max_step)
    for direction in range(DIRECTIONS):
        if neighbor_of(layout, column, direction) != NO_COLUMN:
            directions |= (
                not may_traverse(graph.limits, gradient, step_bearing(layout, column, direction))
            ) << direction
    return directions


@kernel
def measure_patches(graph: Graph, rules: Rules, state: BuildState, patches: Ints) -> None:
    """Find the ground that is too steep to stand on, or to cross."""
    frame, has_banks = state.frame, graph.limits.across < math.inf
    for patch in patches:
        across, down = frame_patch(graph, frame, patch)
        gaps = marked = 0
        for at in range(IN_FRAME):
            gaps += math.isnan(frame.height[at])
        for place in range(CHUNK):
            marked |= state.steep[unsigned(patch * CHUNK + place)]
        # Horn's plane is no steeper than the rises allow only where it is fitted to a full square. A planet's
        # are sheared, but `gentle_rise` goes by its shortest step, which more than makes up for that.
        is_bounded = rules.slope_rule != HORN or not gaps
        surely_gentle = rules.gentle_rise / math.sqrt(2) if is_bounded else 0.0
        for v in range(down if find_rises(frame, surely_gentle) or marked or has_banks else 0):
            for at in range(framed(0, v), framed(across, v)):
                column, steep = frame.column[at], frame.rise[at] > surely_gentle
                if steep:
                    gradient = ground_gradient(graph.layout, graph.ground, column, rules.slope_rule, rules.max_step)
                    steep = gradient > rules.max_gradient
                if state.steep[column] != steep:
                    state.steep[column] = steep
                if has_banks:
                    state.banked[column] = _banked_directions(graph, wide(column))


@inline
def as_felt(table: CostTable, afloat: bool, verdict: int, water: int) -> int:
    """A boat feels only the water."""
    return wide(table.water[water]) if afloat and verdict > 0 else verdict


@inline
def underfoot(terrain: Terrain, table: CostTable, afloat: bool, node: int) -> int:
    """The verdict on what a walker has under it in a cell."""
    return as_felt(table, afloat, cell_verdict(terrain, table, node, not afloat), wide(terrain.water_level[node]))


@inline
def _footing(terrain: Terrain, rules: Rules, state: BuildState, node: int) -> int:
    """The verdict on a cell for a walker one cell wide."""
    verdict = underfoot(terrain, rules.table, rules.afloat, node)
    if verdict < 0:
        return verdict
    if len(state.deep) and not state.deep[node]:
        return SHALLOW
    if state.steep[column_of(terrain.layout, node)]:
        return STEEP
    if overhead_of(terrain, node, rules.headroom):
        return LOW_CEILING
    return BANNED if len(state.barred) and state.barred[node] else verdict


@inline
def _list_square(
    terrain: Terrain, rules: Rules, state: BuildState, node: int, own: int, in_full: bool
) -> tuple[int, int, int]:
    """List the columns under a wide walker, `in_full` or up to a ring that has no footing on its level.

    Gives their number, the verdict on that level, and the cell that it comes from.
    """
    layout = terrain.layout
    centre = column_of(layout, node)
    state.square[0], state.visited[centre] = centre, _LISTED
    ring_start, count, verdict, culprit = 0, 1, own, node
    for ring in range(rules.width % 2 - 1, rules.reach):
        ring_end, directions = count, EVEN_CORE if ring < 0 else LEVEL_EDGES
        for index in range(ring_start, ring_end if verdict > 0 or in_full else 0):
            for direction in range(DIRECTIONS):
                if not (directions >> direction) & 1:
                    continue
                column = neighbor_of(layout, state.square[index], direction)
                if column == NO_COLUMN:
                    # A planet has no edge: this is the gap at a cube corner.
                    verdict = verdict if layout.shape.is_planet or verdict < 0 else AT_EDGE
                elif not state.visited[column]:
                    state.square[count], state.visited[column] = column, _LISTED
                    count += 1
                    there = own if in_full else _footing(terrain, rules, state, node - centre + column)
                    if verdict > 0 and there < 0:
                        verdict, culprit = there, node - centre + column
        ring_start = 0 if ring < 0 else ring_end
    return count, verdict, culprit


@inline
def _close_square(terrain: Terrain, rules: Rules, state: BuildState, count: int, level_start: int) -> tuple[bool, int]:
    """Whether a fence runs through the walker, and the lowest overhead. Columns with no level have that of the node."""
    layout, astride, lowest = terrain.layout, False, 0
    for column in state.square[:count]:
        level = wide(state.visited[column]) - _FIRST_LEVEL
        node = column + (level * layout.columns if level >= 0 else level_start)
        overhead = overhead_of(terrain, node, rules.most_clearance)
        lowest = overhead if overhead and not 0 < lowest < overhead else lowest
        for side in range(SIDES if terrain.fence[node] else 0):
            astride |= (terrain.fence[node] >> side) & 1 != 0 and state.visited[neighbor_of(layout, column, side)] != 0
    for column in state.square[:count]:
        state.visited[column] = 0
    return astride, lowest


@inline
def _leads_up(terrain: Terrain, node: int, toward: int) -> bool:
    """Whether a node is a ramp with a column on its high side."""
    high_side = wide(terrain.tile[node]) - FIRST_RAMP
    return high_side >= 0 and neighbor_of(terrain.layout, column_of(terrain.layout, node), high_side) == toward


@routine
def _spans(terrain: Terrain, rules: Rules, state: BuildState, node: int, column: int, levels: int) -> bool:
    """Whether a walker can stand both in a cell and in the one that is so many levels up in a column at its side."""
    layout, own = terrain.layout, column_of(terrain.layout, node)
    other = node - own + column + levels * layout.columns
    if not 0 <= other < len(terrain.tile) or _footing(terrain, rules, state, other) < 0:
        return False
    lower, upper = (node, column) if levels > 0 else (other, own)
    rise = ground_at(terrain.ground, column) - ground_at(terrain.ground, own) + levels * layout.shape.level_height
    is_step = abs(levels) <= rules.climb and (rules.afloat or abs(rise) <= rules.max_step)
    is_joined = is_step or (abs(levels) == 1 and _leads_up(terrain, lower, upper))
    return levels == 0 or (is_joined and not overhead_of(terrain, lower, rules.headroom + abs(levels)))


@routine
def _survey_terraces(terrain: Terrain, rules: Rules, state: BuildState, node: int, own: int) -> tuple[int, int, int]:
    """`standing`, on a square that steps and ramps join. Each column has the cell that is nearest in level."""
    layout, queue = terrain.layout, state.square[len(state.square) // 2 :]
    count, verdict, culprit = _list_square(terrain, rules, state, node, own, True)
    queue[0], state.visited[column_of(layout, node)] = node, _FIRST_LEVEL + level_index_of(layout, node)
    done, queued = 0, 1
    while verdict > 0 and done < queued:
        cell, done = wide(queue[done]), done + 1
        level, here = divmod(cell, layout.columns)
        for side in range(SIDES):
            column = neighbor_of(layout, here, side)
            if verdict < 0 or column == NO_COLUMN or not state.visited[column]:
                continue
            rank = -1 if _leads_up(terrain, cell, column) else 0
            while state.visited[column] == _LISTED and rank <= 2 * max(rules.climb, 1):
                levels, rank = shift_at(abs(rank)), rank + 1
                if _spans(terrain, rules, state, cell, column, levels):
                    state.visited[column] = _FIRST_LEVEL + level + levels
                    queue[queued], queued = (level + levels) * layout.columns + column, queued + 1
            levels = wide(state.visited[column]) - _FIRST_LEVEL - level
            if state.visited[column] == _LISTED or not _spans(terrain, rules, state, cell, column, levels):
                culprit = cell - here + column
                verdict = min(_footing(terrain, rules, state, culprit), 0) or LEDGE
    astride, lowest = _close_square(terrain, rules, state, count, node - column_of(layout, node))
    return ASTRIDE_FENCE if astride and verdict > 0 else verdict, culprit, lowest


@routine
def _survey_square(terrain: Terrain, rules: Rules, state: BuildState, node: int, own: int) -> tuple[int, int, int]:
    """`standing`, for a wide walker that has footing in its `own` cell."""
    columns, level_start = terrain.layout.columns, node - column_of(terrain.layout, node)
    count, verdict, culprit = _list_square(terrain, rules, state, node, own, False)
    may_spread = terrain.tile[node] >= FIRST_RAMP or (verdict < 0 and rules.climb > 0)
    for column in state.square[: count if verdict < 0 and rules.spread else 0]:
        beneath = max(level_start - columns, 0) + column
        may_spread |= max(terrain.tile[level_start + column], terrain.tile[beneath]) >= FIRST_RAMP
    astride, lowest = _close_square(terrain, rules, state, count, level_start)
    if may_spread:
        terraced = _survey_terraces(terrain, rules, state, node, own)
        if terraced[0] > 0 or (verdict < 0 and rules.climb > 0):
            return terraced
    return ASTRIDE_FENCE if astride and verdict > 0 else verdict, culprit, lowest


@inline
def standing(terrain: Terrain, rules: Rules, state: BuildState, node: int) -> tuple[int, int, int]:
    """The verdict on a cell, the cell under the walker that it comes from, and the lowest overhead above them all."""
    verdict = _footing(terrain, rules, state, node)
    if verdict < 0:
        return verdict, node, 0
    if rules.width > 1:
        return _survey_square(terrain, rules, state, node, verdict)
    return verdict, node, overhead_of(terrain, node, rules.most_clearance)


@inline
def _fittings_of(terrain: Terrain, node: int) -> int:
    tile = wide(terrain.tile[node])
    return (tile if tile >= LADDER else AIR) | wide(terrain.fence[node]) << FENCE_SHIFT


@routine
def _is_bare(terrain: Terrain, rules: Rules, state: BuildState, chunk: int) -> bool:
    """Whether nothing but their tiles, costs, holes and friction bears on a chunk's cells, or has done."""
    if terrain.layout.shape.levels > 1 or rules.width > 1 or rules.afloat or rules.uniform:
        return False
    found = np.uint8(0)
    for place in range(CHUNK):
        node = unsigned(chunk * CHUNK + place)
        weather = terrain.water_level[node] | terrain.wetness[node] | terrain.snow[node]
        fitted = terrain.fence[node] | state.fittings[node] | np.uint8(terrain.tile[node] >= LADDER)
        found = np.uint8(found | weather | fitted | np.uint8(state.steep[node]))
    for place in range(CHUNK if len(state.barred) else 0):
        found = np.uint8(found | np.uint8(state.barred[unsigned(chunk * CHUNK + place)]))
    for place in range(CHUNK if len(state.deep) else 0):
        found = np.uint8(found | np.uint8(not state.deep[unsigned(chunk * CHUNK + place)]))
    return not found


@routine
def _price_bare(terrain: Terrain, graph: Graph, rules: Rules, chunk: int) -> int:
    """Price a chunk that `_is_bare`, in loops that work on many cells at once. Gives its least cost."""
    first, mixed = chunk * CHUNK, np.uint8(0)
    tile, base_cost = terrain.tile[first], terrain.base_cost[first]
    for place in range(CHUNK):
        node = unsigned(first + place)
        mixed = np.uint8(mixed | (terrain.tile[node] ^ tile) | (terrain.base_cost[node] ^ base_cost))
    for place in range(CHUNK if mixed else 1):
        node = unsigned(first + place)
        verdict = verdict_of(rules.table, wide(terrain.tile[node]), wide(terrain.base_cost[node]), 0, 0, 0)
        graph.cost[node] = BLOCKED if is_solid(wide(terrain.tile[node])) else max(verdict, BLOCKED)
    cost, below_least = graph.cost[first], np.uint8(255)
    for place in range(0 if mixed else CHUNK):
        graph.cost[unsigned(first + place)] = cost
    for node in range(first, first + CHUNK):
        firm = (friction_at(terrain.friction, node) < math.inf) & (not math.isnan(ground_at(terrain.ground, node)))
        graph.cost[unsigned(node)] *= firm
        # BLOCKED wraps round to the highest byte.
        below_least = min(below_least, np.uint8(graph.cost[unsigned(node)] - 1))
    return (wide(below_least) + 1) & 255


@inline
def _price_cell(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, node: int, repair: bool, lag: bool
) -> tuple[int, bool]:
    """Gives its cost, and whether that lags."""
    verdict, _, overhead = standing(terrain, rules, state, node)
    cost = BLOCKED if verdict < 0 else PLAIN_COST if rules.uniform else verdict
    before, fittings, lagging = wide(graph.cost[node]), _fittings_of(terrain, node), False
    reshaped = (cost == BLOCKED) != (before == BLOCKED)
    if lag and cost != before and not reshaped:
        cost, lagging = before, True
    if fittings != state.fittings[node]:
        state.fittings[node], reshaped = fittings, True
    if overhead != overhead_at(graph, state, node):
        reshaped = True
        if graph.stepped:
            graph.seats[seat_of(graph.seating, node)].overhead = overhead
        else:
            state.overhead[node] = overhead
    graph.cost[node] = cost
    if repair and (reshaped or cost != before):
        spanned = max(1, graph.drops.shape[1] - 1, graph.climb)
        # A step is a fork or not by its rivals, which are up to two climbs away.
        if reshaped:
            enlist_near(graph, state.reshaped, node, max(spanned, 2 * graph.climb))
        if cost != before:
            enlist_near(graph, state.reweighted, node, spanned * (mask_at(graph, node) & OTHER_EDGES != 0))
            if reshaped and graph.links.first.size and graph.links.first[0, node] + graph.links.first[1, node]:
                enlist_near(graph, state.rewired, node, wide(0))
    return cost, lagging


@routine
def _seat_supported(terrain: Terrain, graph: Graph, state: BuildState, first: int, repair: bool) -> int:
    """Seat those of a row's cells that anyone might stand in. Gives a bit for each that has a seat."""
    supported, on_soil = 0, first < terrain.layout.columns
    below = first if on_soil else first - terrain.layout.columns
    for index in range(ROW):
        tile, under = terrain.tile[unsigned(first + index)], terrain.tile[unsigned(below + index)]
        firm = on_soil | (np.uint8(under - SOIL) <= WALL - SOIL) | (tile == FLOOR) | (tile >= LADDER)
        supported |= wide(firm & (np.uint8(tile - SOIL) > WALL - SOIL)) << index
    if supported & ~seated_in_row(graph.seating, first):
        seat_row(graph.seating, graph.seats, first, supported)
        if repair:
            enlist(state.rewired, first >> CHUNK_BITS)
            enlist(state.reweighted, first >> CHUNK_BITS)
    return seated_in_row(graph.seating, first)


@kernel
def price_chunks(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, chunks: Ints, repair: bool, lag: bool
) -> None:
    """Work out what each cell costs. A `repair` lists what that affects. With `lag`, walkable cells keep theirs."""
    for chunk in chunks:
        bare = not repair and _is_bare(terrain, rules, state, chunk)
        least, lagging = _price_bare(terrain, graph, rules, chunk) if bare else 0, False
        for first in range(chunk * CHUNK, (chunk + (not bare)) * CHUNK, ROW):
            cells = _seat_supported(terrain, graph, state, first, repair) if graph.stepped else (1 << ROW) - 1
            while cells:
                cost, lags = _price_cell(terrain, graph, rules, state, first + lowest_bit(cells), repair, lag)
                cells, lagging = cells & (cells - 1), lagging | lags
                if cost != BLOCKED and not 0 < least < cost:
                    least = cost
        state.least_counts[state.least_cost[chunk]] -= 1
        state.least_counts[least] += 1
        state.least_cost[chunk], state.lagging[chunk] = least, lagging
