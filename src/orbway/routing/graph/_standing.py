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
from orbway.world._cost import BLOCKED, BY_MUD, CostTable, cell_verdict, is_solid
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


@kernel
def price_chunks(
    terrain: Terrain, graph: Graph, rules: Rules, state: BuildState, chunks: Ints, repair: bool, lag: bool
) -> None:
    """Work out what each cell costs. A `repair` lists what that affects. With `lag`, walkable cells keep theirs."""
    levels_spanned = max(1, graph.drops.shape[1] - 1)
    for chunk in chunks:
        least, lagging = 0, False
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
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
