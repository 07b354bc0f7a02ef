"""The walking rules, as the kernels that fill a Graph's tables from a world.

Each kernel writes only what differs, and records the chunks in which a search would notice.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orbway._arrays import Bools, Bytes, Int32s, Ints
from orbway._kernels import inline, kernel, routine, wide
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.geometry._surface import SLOPE_TOLERANCE
from orbway.routing.graph._graph import (
    EVEN,
    INNER,
    IRREGULAR,
    LADDER_DOWN,
    LADDER_UP,
    LEVEL_WAYS,
    LINK,
    NO_NODE,
    OTHER_WAYS,
    PATTERN,
    RAMP_DOWN,
    RAMP_UP,
    STEEP,
    WALKABLE,
    Graph,
    first_link,
    next_step,
    node_beside,
    pattern_at,
)
from orbway.routing.graph._rules import Rules, factor_at, rise_allowed, walker_cost
from orbway.store._terrain import CHUNK, CHUNK_BITS, NO_COLUMN, Terrain, column_of, direction_to
from orbway.store._tiles import AIR, FIRST_RAMP, FLOOR, LADDER
from orbway.world._cost import BLOCKED, MAX_CELL_COST, PLAIN_COST, is_solid
from orbway.world._slope import column_distance, ground_slope

WITHIN, AROUND = 1, 2


class BuildState(NamedTuple):
    """What the kernels here keep between calls, beside the graph."""

    column_ways: Int32s
    """[column] has a bit for each direction whose slope is allowed, EVEN, STEEP and its pattern."""
    stairs: Bytes
    """[node] is its tile if that is a ladder or a ramp, else AIR."""
    clearance: NDArray[np.int16]
    """[node] is the free levels over the walker's head there, up to `Rules.climb`; 0 where no step needs any."""
    least_cost: Bytes
    """[chunk]"""
    reshaped: Bytes
    """[chunk] is WITHIN when its `ways` are to be worked out again, and AROUND when those beside it are too."""
    lagging: Bools
    """[chunk] is set when it keeps costs that the world no longer has."""
    revision: Ints
    """[chunk] grows when a step that starts in it appears, goes or changes its cost."""
    way_revision: Ints
    """[chunk] grows when such a step appears or goes."""
    visited: Bools
    frontier: Ints
    """Scratch for `_clearance`, with `visited` by column."""


@routine
def _revise(graph: Graph, revisions: Ints, node: int) -> None:
    """Count a change to `node`'s chunk, and to each chunk whose exits lead to `node`."""
    revisions[node >> CHUNK_BITS] += 1
    if graph.ways[node] >> PATTERN != INNER or graph.ways[node] & OTHER_WAYS:
        way, other, _ = next_step(graph, node, 0, False)
        while other != NO_NODE and way < LINK:
            revisions[other >> CHUNK_BITS] += 1
            way, other, _ = next_step(graph, node, way + 1, False)


@inline
def _outline(graph: Graph, column: int) -> int:
    """A column's pattern and EVEN bit, and a bit for each neighbour that is level with it."""
    bits, pattern = 0 if graph.layout.shape.is_planet else EVEN, pattern_at(column)
    for direction in range(DIRECTIONS):
        other = wide(graph.layout.neighbor[column, direction])
        if other == NO_COLUMN or other != column + graph.offsets[pattern, direction]:
            pattern = IRREGULAR
        if other != NO_COLUMN and not math.isnan(graph.ground[other]):
            if graph.ground[other] == graph.ground[column]:
                bits |= 1 << direction
            else:
                bits &= ~EVEN
    return bits | pattern << PATTERN


@inline
def _set_paces(graph: Graph, rules: Rules, column: int) -> tuple[int, bool]:
    """Fill a column's own row of paces. Gives the directions whose slope is allowed, and whether any changed."""
    layout, allowed, changed = graph.layout, 0, False
    for direction in range(DIRECTIONS):
        other = wide(layout.neighbor[column, direction])
        pace_out = pace_in = 0
        if other != NO_COLUMN:
            run, rise = column_distance(layout, column, other), graph.ground[other] - graph.ground[column]
            slope = math.atan(rise / run)
            if rise_allowed(rules, rise, slope):
                allowed |= 1 << direction
                length = run / layout.shape.cell_width * rules.unit
                pace_out = pace_in = int(length * factor_at(rules, slope) + 0.5)
                if rules.uphill_differs:
                    pace_in = int(length * factor_at(rules, -slope) + 0.5)
        changed |= graph.pace_out[column + 1, direction] != pace_out or graph.pace_in[column + 1, direction] != pace_in
        graph.pace_out[column + 1, direction] = pace_out
        graph.pace_in[column + 1, direction] = pace_in
    return allowed, changed


@kernel
def measure_patches(graph: Graph, rules: Rules, survey: BuildState, patches: Ints) -> None:
    """Work out all that follows from the ground alone."""
    for patch in patches:
        for column in range(patch * CHUNK, (patch + 1) * CHUNK):
            bits, changed = STEEP, False
            if not math.isnan(graph.ground[column]):
                bits = _outline(graph, column)
                if not bits & EVEN:
                    allowed, changed = _set_paces(graph, rules, column)
                    slope = ground_slope(graph.layout, graph.ground, column, rules.steepest, rules.max_step)
                    bits = bits >> PATTERN << PATTERN | allowed | (STEEP if slope > rules.max_slope else 0)
            if changed:
                for node in range(column, len(graph.cost), graph.layout.columns):
                    if graph.cost[node] != BLOCKED:
                        _revise(graph, survey.revision, node)
            survey.column_ways[column] = bits


@inline
def _free_above(terrain: Terrain, node: int, most: int) -> int:
    """The levels over a cell, up to `most`, that are free of solids and floors."""
    for free in range(most):
        other = node + (free + 1) * terrain.layout.columns
        if other < len(terrain.tile) and (is_solid(wide(terrain.tile[other])) or terrain.tile[other] == FLOOR):
            return free
    return most


@inline
def has_headroom(terrain: Terrain, rules: Rules, node: int) -> bool:
    return _free_above(terrain, node, rules.headroom) == rules.headroom


@inline
def _footing(terrain: Terrain, rules: Rules, survey: BuildState, node: int) -> int:
    """What a cell costs a walker one cell wide."""
    cost = walker_cost(terrain, rules, node)
    if cost == BLOCKED or survey.column_ways[column_of(terrain.layout, node)] & STEEP:
        return BLOCKED
    return cost if has_headroom(terrain, rules, node) else BLOCKED


@routine
def _clearance(terrain: Terrain, rules: Rules, survey: BuildState, node: int, most: int) -> int:
    """The levels, up to `most`, that are free over the walker's head all over its square; -1 if it lacks footing."""
    layout = terrain.layout
    centre = column_of(layout, node)
    survey.frontier[0], survey.visited[centre] = centre, True
    ring_start, count, clear = 0, 1, True
    for _ in range(rules.reach):
        ring_end = count
        for index in range(ring_start, ring_end if clear else 0):
            for direction in range(DIRECTIONS):
                column = wide(layout.neighbor[survey.frontier[index], direction])
                if column == NO_COLUMN:
                    # A planet has no edge: this is the gap at a cube corner.
                    clear &= layout.shape.is_planet
                elif not survey.visited[column]:
                    survey.frontier[count], survey.visited[column] = column, True
                    count += 1
                    clear &= _footing(terrain, rules, survey, node - centre + column) != BLOCKED
        ring_start = ring_end
    for column in survey.frontier[:count]:
        survey.visited[column] = False
        if most > 0:
            most = _free_above(terrain, node - centre + column, rules.headroom + most) - rules.headroom
    return most if clear else -1


@inline
def _reshape(survey: BuildState, node: int) -> None:
    """A cell's walkability bears only on the steps of the cells next to it."""
    inner = survey.column_ways[node % len(survey.column_ways)] >> PATTERN == INNER
    survey.reshaped[node >> CHUNK_BITS] = max(survey.reshaped[node >> CHUNK_BITS], WITHIN if inner else AROUND)


@kernel
def price_chunks(terrain: Terrain, graph: Graph, rules: Rules, survey: BuildState, chunks: Ints, lag: bool) -> None:
    """Work out what each cell costs. With `lag`, a cell that stays walkable keeps its cost."""
    for chunk in chunks:
        least, lagging = MAX_CELL_COST, False
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            cost, before = _footing(terrain, rules, survey, node), wide(graph.cost[node])
            clearance = rules.climb if cost != BLOCKED and (rules.max_step > 0 or terrain.tile[node] >= LADDER) else 0
            if cost != BLOCKED and rules.reach + clearance > 0:
                clearance = _clearance(terrain, rules, survey, node, clearance)
                if clearance < 0:
                    cost, clearance = BLOCKED, 0
            if cost != BLOCKED and rules.uniform:
                cost = PLAIN_COST
            if cost != before:
                if cost == BLOCKED or before == BLOCKED:
                    _reshape(survey, node)
                elif lag:
                    cost, lagging = before, True
                else:
                    _revise(graph, survey.revision, node)
                graph.cost[node] = cost
            stairs = wide(terrain.tile[node]) if cost != BLOCKED and terrain.tile[node] >= LADDER else AIR
            if stairs != survey.stairs[node] or clearance != survey.clearance[node]:
                survey.stairs[node], survey.clearance[node] = stairs, clearance
                _reshape(survey, node)
            if cost != BLOCKED:
                least = min(least, cost)
        survey.least_cost[chunk], survey.lagging[chunk] = least, lagging


@inline
def _off_ramp_axis(survey: BuildState, node: int, direction: int) -> bool:
    return bool(survey.stairs[node] >= FIRST_RAMP and (wide(survey.stairs[node]) - FIRST_RAMP + direction) & 1)


@inline
def _clears(graph: Graph, rules: Rules, survey: BuildState, node: int, other: int, rise: float) -> bool:
    """Whether the lower end of a step has room overhead for the rise from `node` to `other`."""
    levels = min(abs(rise) / graph.layout.shape.level_height - SLOPE_TOLERANCE, rules.climb)
    return bool(survey.clearance[node if rise > 0 else other] >= levels)


@routine
def _may_step_up(graph: Graph, rules: Rules, survey: BuildState, node: int, other: int) -> bool:
    """Whether a step on one level is within `max_slope`, or else has the room that `max_step` takes."""
    a, b = column_of(graph.layout, node), column_of(graph.layout, other)
    rise = graph.ground[b] - graph.ground[a]
    if _clears(graph, rules, survey, node, other, rise):
        return True
    return math.atan(abs(rise) / column_distance(graph.layout, a, b)) <= rules.max_slope


@inline
def _side_open(graph: Graph, rules: Rules, survey: BuildState, level_start: int, column: int, direction: int) -> bool:
    """Whether the walkable cell over `column` has a step to one side."""
    if not (survey.column_ways[column] >> direction) & 1 or _off_ramp_axis(survey, level_start + column, direction):
        return False
    other = wide(graph.layout.neighbor[column, direction])
    if graph.cost[level_start + other] == BLOCKED:
        return False
    if rules.max_step > 0 and not _may_step_up(graph, rules, survey, level_start + column, level_start + other):
        return False
    if survey.stairs[level_start + other] < FIRST_RAMP:
        return True
    return not _off_ramp_axis(survey, level_start + other, direction_to(graph.layout, other, column, direction ^ 2))


@inline
def _level_ways(graph: Graph, rules: Rules, survey: BuildState, node: int) -> int:
    layout = graph.layout
    column = column_of(layout, node)
    ways = wide(survey.column_ways[column]) & ~LEVEL_WAYS
    for side in range(SIDES):
        if _side_open(graph, rules, survey, node - column, column, side):
            ways |= 1 << side
    for first in range(SIDES if graph.diagonals else 0):
        diagonal, second = SIDES + first, (first + 1) % SIDES
        legal = (survey.column_ways[column] >> diagonal) & (ways >> first) & (ways >> second) & 1 != 0
        for out, onward in ((first, second), (second, first)):
            if legal:
                corner = wide(layout.neighbor[column, out])
                turn = direction_to(layout, corner, wide(layout.neighbor[column, diagonal]), onward)
                legal = _side_open(graph, rules, survey, node - column, corner, turn)
        if legal and rules.max_step > 0:
            legal = _may_step_up(graph, rules, survey, node, node - column + wide(layout.neighbor[column, diagonal]))
        if legal:
            ways |= 1 << diagonal
    return ways


@routine
def _ramp_joins(graph: Graph, rules: Rules, survey: BuildState, ramp: int, upper: int) -> bool:
    """Whether `ramp` is a ramp that leads up to the walkable cell `upper`."""
    layout, high_side = graph.layout, wide(survey.stairs[ramp]) - FIRST_RAMP
    low, high = column_of(layout, ramp), column_of(layout, upper)
    if high_side < 0 or graph.cost[upper] == BLOCKED or layout.neighbor[low, high_side] != high:
        return False
    rise = graph.ground[high] - graph.ground[low]
    slope = math.atan(rise / (math.sqrt(2) * layout.shape.cell_width))
    if survey.clearance[ramp] == 0 or not rise_allowed(rules, rise, slope):
        return False
    return abs(slope) <= rules.max_slope or _clears(graph, rules, survey, ramp, upper, rise + layout.shape.level_height)


@inline
def _ways_between_levels(graph: Graph, rules: Rules, survey: BuildState, node: int) -> int:
    columns, ways = graph.layout.columns, 0
    has_above, has_below = node + columns < len(graph.cost), node >= columns
    if survey.stairs[node] == LADDER:
        if has_above and survey.stairs[node + columns] == LADDER and survey.clearance[node] > 0:
            ways |= 1 << LADDER_UP
        if has_below and survey.stairs[node - columns] == LADDER and survey.clearance[node - columns] > 0:
            ways |= 1 << LADDER_DOWN
    for side in range(SIDES):
        if graph.layout.neighbor[column_of(graph.layout, node), side] != NO_COLUMN:
            beside = node_beside(graph, node, side)
            may_rise = has_above and survey.stairs[node] >= FIRST_RAMP
            if may_rise and _ramp_joins(graph, rules, survey, node, beside + columns):
                ways |= 1 << (RAMP_UP + side)
            may_fall = has_below and survey.stairs[beside - columns] >= FIRST_RAMP
            if may_fall and _ramp_joins(graph, rules, survey, beside - columns, node):
                ways |= 1 << (RAMP_DOWN + side)
    return ways


@inline
def _has_link(links: Ints, node: int) -> bool:
    row = first_link(links, node)
    return bool(row < len(links) and links[row, 0] == node)


@kernel
def connect_chunks(graph: Graph, rules: Rules, survey: BuildState, chunks: Ints) -> None:
    """Work out the legal steps from each cell."""
    for chunk in chunks:
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            ways = 0
            if graph.cost[node] != BLOCKED:
                ways = WALKABLE | _level_ways(graph, rules, survey, node)
                if graph.layout.shape.levels > 1:
                    ways |= _ways_between_levels(graph, rules, survey, node)
                if _has_link(graph.links_out, node) or _has_link(graph.links_in, node):
                    ways |= 1 << LINK
            changes = ways ^ wide(graph.ways[node])
            if changes:
                graph.ways[node] = ways
                survey.revision[chunk] += 1
                survey.way_revision[chunk] += 1
                if changes & (LEVEL_WAYS | EVEN):
                    _revise(graph, survey.revision, node)
                    _revise(graph, survey.way_revision, node)
