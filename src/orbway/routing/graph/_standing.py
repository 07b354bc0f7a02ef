"""Where a walker can stand and at what cost, as the kernels that make patches MEASURED and PRICED.

They write only what differs, so that untouched pages stay untouched and a repair knows what it changed.
"""

import math

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._build_state import FENCE_SHIFT, BuildState, enlist_near, frame_patch, framed
from orbway.routing.graph._graph import LEVEL_EDGES, OTHER_EDGES, Graph
from orbway.routing.graph._limits import may_traverse
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._square import EVEN_CORE
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import CHUNK, FRAMED, NO_COLUMN, column_of, neighbor_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import AIR, FLOOR, LADDER, PLAIN_COST
from orbway.world._cost import BLOCKED, CostTable, cell_cost, is_solid
from orbway.world._slope import HORN, ground_gradient, horn_gradient, step_bearing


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
    heights, surely_gentle = state.frame.height, rules.gentle_rise / math.sqrt(2)
    for patch in patches:
        across, down = frame_patch(graph, state.frame, patch)
        for v in range(down):
            for at in range(framed(0, v), framed(across, v)):
                column, steep = state.frame.column[at], rules.slope_rule == HORN
                for step in (-FRAMED, -1, 1, FRAMED):
                    steep |= abs(heights[at + step] - heights[at]) > surely_gentle
                if steep:
                    gradient = ground_gradient(graph.layout, graph.ground, column, rules.slope_rule, rules.max_step)
                    steep = gradient > rules.max_gradient
                if state.steep[column] != steep:
                    state.steep[column] = steep
                if graph.limits.across < math.inf:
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
def underfoot_cost(terrain: Terrain, table: CostTable, afloat: bool, node: int) -> int:
    """The cost that a walker feels in a cell. A boat feels only the water."""
    cost = cell_cost(terrain, table, node, not afloat)
    return wide(table.water[terrain.water_level[node]]) if afloat and cost != BLOCKED else cost


@inline
def _footing(terrain: Terrain, rules: Rules, state: BuildState, node: int) -> int:
    """What a cell costs a walker one cell wide."""
    if state.steep[column_of(terrain.layout, node)] or overhead_of(terrain, node, rules.headroom):
        return BLOCKED
    if (len(state.deep) and not state.deep[node]) or (len(state.barred) and state.barred[node]):
        return BLOCKED
    return underfoot_cost(terrain, rules.table, rules.afloat, node)


@routine
def _survey_square(terrain: Terrain, rules: Rules, state: BuildState, node: int) -> tuple[bool, int]:
    """Whether every cell within the walker's reach of `node`, on its level, has footing; and their lowest overhead."""
    layout = terrain.layout
    centre = column_of(layout, node)
    state.square[0], state.visited[centre] = centre, True
    ring_start, count, clear, lowest = 0, 1, True, 0
    for ring in range(rules.width % 2 - 1, rules.reach):
        ring_end, directions = count, EVEN_CORE if ring < 0 else LEVEL_EDGES
        for index in range(ring_start, ring_end if clear else 0):
            for direction in range(DIRECTIONS):
                if not (directions >> direction) & 1:
                    continue
                column = neighbor_of(layout, state.square[index], direction)
                if column == NO_COLUMN:
                    # A planet has no edge: this is the gap at a cube corner.
                    clear &= layout.shape.is_planet
                elif not state.visited[column]:
                    state.square[count], state.visited[column] = column, True
                    count += 1
                    clear &= _footing(terrain, rules, state, node - centre + column) != BLOCKED
        ring_start = 0 if ring < 0 else ring_end
    for index in range(count):
        column = state.square[index]
        overhead = overhead_of(terrain, node - centre + column, rules.most_clearance)
        lowest = overhead if overhead and not 0 < lowest < overhead else lowest
    for index in range(count):
        column = state.square[index]
        # A fence between two cells of the square runs through the walker.
        for side in range(4 if terrain.fence[node - centre + column] else 0):
            if (terrain.fence[node - centre + column] >> side) & 1:
                clear &= not state.visited[neighbor_of(layout, column, side)]
    for index in range(count):
        state.visited[state.square[index]] = False
    return clear, lowest


@inline
def _fittings_of(terrain: Terrain, node: int) -> int:
    tile = wide(terrain.tile[node])
    return (tile if tile >= LADDER else AIR) | wide(terrain.fence[node]) << FENCE_SHIFT


@kernel
def price_chunks(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, chunks: Ints, repair: bool, lag: bool
) -> None:
    """Work out what each cell costs. A `repair` lists what that affects. With `lag`, walkable cells keep theirs."""
    levels_spanned = max(1, graph.drops.shape[1] - 1)
    for chunk in chunks:
        least, lagging = 0, False
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            cost, before, overhead, fittings = _footing(terrain, rules, state, node), wide(graph.cost[node]), 0, 0
            if cost != BLOCKED and rules.width > 1:
                clear, overhead = _survey_square(terrain, rules, state, node)
                cost = cost if clear else BLOCKED
            elif cost != BLOCKED:
                overhead = overhead_of(terrain, node, rules.most_clearance)
            if cost != BLOCKED:
                cost, fittings = PLAIN_COST if rules.uniform else cost, _fittings_of(terrain, node)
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
