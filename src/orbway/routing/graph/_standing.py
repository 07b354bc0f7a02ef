"""Where a walker can stand and at what cost, as the kernels that make patches MEASURED and PRICED.

They write only what differs, so that untouched pages stay untouched and a repair knows what it changed.
"""

import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._build_state import (
    FENCE_SHIFT,
    IN_FRAME,
    BuildState,
    enlist_near,
    find_rises,
    frame_patch,
    framed,
)
from orbway.routing.graph._graph import LEVEL_EDGES, OTHER_EDGES, Graph
from orbway.routing.graph._limits import may_traverse
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._square import EVEN_CORE
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import CHUNK, NO_COLUMN, column_of, neighbor_of
from orbway.store._terrain import Terrain, friction_at, ground_at
from orbway.store._tiles import AIR, FLOOR, LADDER, PLAIN_COST
from orbway.world._cost import BLOCKED, BY_MUD, CostTable, cell_verdict, is_solid, verdict_of
from orbway.world._slope import HORN, ground_gradient, horn_gradient, step_bearing

SHALLOW, STEEP, LOW_CEILING, BANNED, AT_EDGE, ASTRIDE_FENCE = range(BY_MUD - 1, BY_MUD - 7, -1)
"""Further verdicts, which depend on the walker."""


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
        # Horn's plane is no steeper than the rises allow only where it is fitted to a full square.
        is_bounded = rules.slope_rule != HORN or not (gaps or graph.layout.shape.is_planet)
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
def overhead_of(terrain: Terrain, node: int, levels: int) -> int:
    """How many levels above a cell, up to `levels`, is the first solid or floor; 0 if there is none."""
    for above in range(1, levels + 1):
        other = node + above * terrain.layout.columns
        if other < len(terrain.tile) and (is_solid(wide(terrain.tile[other])) or terrain.tile[other] == FLOOR):
            return above
    return 0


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


@routine
def _survey_square(terrain: Terrain, rules: Rules, state: BuildState, node: int, own: int) -> tuple[int, int, int]:
    """`standing`, for a wide walker that has footing in its `own` cell."""
    layout = terrain.layout
    centre = column_of(layout, node)
    state.square[0], state.visited[centre] = centre, True
    ring_start, count, verdict, culprit, lowest = 0, 1, own, node, 0
    for ring in range(rules.width % 2 - 1, rules.reach):
        ring_end, directions = count, EVEN_CORE if ring < 0 else LEVEL_EDGES
        for index in range(ring_start, ring_end if verdict > 0 else 0):
            for direction in range(DIRECTIONS):
                if not (directions >> direction) & 1:
                    continue
                column = neighbor_of(layout, state.square[index], direction)
                if column == NO_COLUMN:
                    # A planet has no edge: this is the gap at a cube corner.
                    verdict = verdict if layout.shape.is_planet or verdict < 0 else AT_EDGE
                elif not state.visited[column]:
                    state.square[count], state.visited[column] = column, True
                    count += 1
                    there = _footing(terrain, rules, state, node - centre + column)
                    if verdict > 0 and there < 0:
                        verdict, culprit = there, node - centre + column
        ring_start = 0 if ring < 0 else ring_end
    for index in range(count):
        column = state.square[index]
        overhead = overhead_of(terrain, node - centre + column, rules.most_clearance)
        lowest = overhead if overhead and not 0 < lowest < overhead else lowest
    for index in range(count):
        column = state.square[index]
        # A fence between two cells of the square runs through the walker.
        for side in range(4 if terrain.fence[node - centre + column] else 0):
            fenced = (terrain.fence[node - centre + column] >> side) & 1
            if verdict > 0 and fenced and state.visited[neighbor_of(layout, column, side)]:
                verdict = ASTRIDE_FENCE
    for index in range(count):
        state.visited[state.square[index]] = False
    return verdict, culprit, lowest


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


@kernel
def price_chunks(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, chunks: Ints, repair: bool, lag: bool
) -> None:
    """Work out what each cell costs. A `repair` lists what that affects. With `lag`, walkable cells keep theirs."""
    levels_spanned = max(1, graph.drops.shape[1] - 1)
    for chunk in chunks:
        bare = not repair and _is_bare(terrain, rules, state, chunk)
        least, lagging = _price_bare(terrain, graph, rules, chunk) if bare else 0, False
        for node in range(chunk * CHUNK, (chunk + (not bare)) * CHUNK):
            verdict, _, overhead = standing(terrain, rules, state, node)
            cost = BLOCKED if verdict < 0 else PLAIN_COST if rules.uniform else verdict
            before, fittings = wide(graph.cost[node]), _fittings_of(terrain, node)
            reshaped = (cost == BLOCKED) != (before == BLOCKED)
            if lag and cost != before and not reshaped:
                cost, lagging = before, True
            if fittings != state.fittings[node] or overhead != state.overhead[node]:
                state.fittings[node], state.overhead[node], reshaped = fittings, overhead, True
            graph.cost[node] = cost
            if repair and reshaped:
                enlist_near(graph, state.reshaped, node, levels_spanned)
            if repair and cost != before:
                enlist_near(graph, state.reweighted, node, levels_spanned * (graph.edge_mask[node] & OTHER_EDGES != 0))
                if reshaped and graph.links.first.size and graph.links.first[0, node] + graph.links.first[1, node]:
                    enlist_near(graph, state.rewired, node, wide(0))
            if cost != BLOCKED and not 0 < least < cost:
                least = cost
        state.least_counts[state.least_cost[chunk]] -= 1
        state.least_counts[least] += 1
        state.least_cost[chunk], state.lagging[chunk] = least, lagging
