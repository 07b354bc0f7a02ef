"""Putting the verdicts of the rules for standing and stepping into words, as phrases that follow "blocked by"."""

import math

import numpy as np

from orbway.routing.graph import _standing, _stepping
from orbway.routing.graph._build_state import BuildState
from orbway.routing.graph._graph import Graph, can_step
from orbway.routing.graph._limits import may_climb
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._standing import standing
from orbway.routing.graph._stepping import barrier_between
from orbway.routing.graph._tables import Tables
from orbway.runtime._kernels import brief_kernel
from orbway.store._layout import column_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import Tile
from orbway.world import _cost
from orbway.world._slope import ground_gradient, rise_and_run

_SOLIDS = {Tile.WALL: "a wall", Tile.ROCK: "rock", Tile.SOIL: "solid soil"}
_CAUSES = {
    _cost.HOLE: "a hole in the map (no data)",
    _cost.NO_FRICTION: "friction that can't be walked on (no data, or inf)",
    _cost.NO_SUPPORT: "a drop (nothing to stand on)",
    _cost.BY_SNOW: "snow that this walker may not enter",
    _cost.BY_MUD: "mud that this walker may not enter",
    _standing.AT_EDGE: "the edge of the map",
    _standing.LEDGE: "a ledge",
}
_BARRIERS = {
    _stepping.FENCE: "a fence",
    _stepping.RAMP_SIDE: "the side of a ramp",
    _stepping.NO_HEADROOM: "a ledge with too little headroom",
}


@brief_kernel
def _judge_cell(terrain: Terrain, rules: Rules, state: BuildState, node: int) -> tuple[int, int, int]:
    return standing(terrain, rules, state, node)


@brief_kernel
def _can_step(graph: Graph, node: int, side: int) -> bool:
    return can_step(graph, node, side, False)


@brief_kernel
def _judge_step(graph: Graph, rules: Rules, state: BuildState, a: int, b: int, side: int) -> tuple[int, float, bool]:
    """Gives the barrier, the gradient, and whether `max_up` and `max_down` allow that."""
    rise, run = rise_and_run(graph.layout, graph.ground, column_of(graph.layout, a), side)
    return barrier_between(graph, rules, state, a, b, side, rise), rise / run, may_climb(graph.limits, rise, run)


def blockage(tables: Tables, node: int) -> str | None:
    """What keeps the walker out of a READY cell, or None if nothing does."""
    if tables.graph.cost[node] != _cost.BLOCKED:
        return None
    # The survey of a square works in the state's scratch, which other queries share.
    state = tables.state.replaced(square=tables.state.square.copy(), visited=np.zeros(tables.store.columns, np.int16))
    verdict, culprit, _ = _judge_cell(tables.terrain, tables.rules, state, node)
    wide = f"a walker {tables.rules.width} cells wide"
    if verdict == _standing.ASTRIDE_FENCE:
        return f"a fence, which {wide} would stand astride"
    cause = _cause(tables, verdict, culprit)
    return cause if culprit == node and verdict != _standing.AT_EDGE else f"{cause}, too close for {wide}"


def _cause(tables: Tables, verdict: int, node: int) -> str:
    terrain, rules, tile = tables.terrain, tables.rules, Tile(tables.terrain.tile[node])
    match verdict:
        case _cost.SOLID:
            return _SOLIDS[tile]
        case _cost.BY_TILE:
            return f"{'ground' if tile is Tile.AIR else tile.name.lower().split('_')[0]} that this walker may not enter"
        case _cost.BY_WATER:
            water = int(terrain.water_level[node])
            if rules.afloat:
                return f"too little water (level {water})" if water else "dry land"
            return f"deep water (level {water})"
        case _standing.SHALLOW if tables.draft is None:
            return f"water of hazard {tables.water.hazards(np.array([node]))[0]}, over the limit of {tables.max_hazard}"
        case _standing.SHALLOW:
            return f"too little water for a draft of {tables.draft:g} m"
        case _standing.STEEP:
            column = node % tables.store.columns
            gradient = ground_gradient(terrain.layout, terrain.ground, column, rules.slope_rule, rules.max_step)
            return f"a slope of {_degrees(gradient)}, over the limit of {_degrees(rules.max_gradient)}"
        case _standing.LOW_CEILING:
            return f"a ceiling too low for a walker {rules.headroom + 1} levels tall"
        case _standing.BANNED:
            return f"the zone {tables.avoidance.ban_on(np.array([node]))!r}, which this walker may not enter"
    return _CAUSES[verdict]


def step_blockage(tables: Tables, node: int, other: int, side: int) -> str | None:
    """What keeps the walker from the READY cell on a `side` of the one that it stands in, or None if nothing does."""
    if _can_step(tables.graph, node, side):
        return None
    if cause := blockage(tables, other):
        return _ledge(tables, node, other) or cause
    barrier, gradient, may_go = _judge_step(tables.graph, tables.rules, tables.state, node, other, side)
    if barrier in _BARRIERS:
        return _BARRIERS[barrier]
    if barrier == _stepping.CLEAR and may_go:
        return "ground that tilts across the way by more than max_cross"
    limit = "max_slope" if barrier == _stepping.CLIFF else "max_up" if gradient > 0 else "max_down"
    return f"a step {'up' if gradient > 0 else 'down'} of {_degrees(abs(gradient))}, which is over {limit}"


def _ledge(tables: Tables, node: int, other: int) -> str | None:
    """Why the walker can't step onto the solids at `other`, or down through the air there, if it steps at all."""
    columns, tiles, rules = tables.store.columns, tables.terrain.tile, tables.rules
    if not rules.climb or rules.afloat:
        return None
    is_solid = np.isin(tiles[other % columns :: columns], list(_SOLIDS))
    level, upward = other // columns, bool(is_solid[other // columns])
    ends = np.flatnonzero(~is_solid[level:] if upward else np.append(is_solid[:level][::-1], True))
    if not len(ends) or ends[0] == 0:
        return None
    levels = int(ends[0])
    landing = other + (levels if upward else -levels) * columns
    if levels > rules.climb:
        metres = levels * tables.store.shape.level_height
        return f"{_SOLIDS[Tile(tiles[other])] + ' that rises' if upward else 'a drop of'} {metres:g} m, over max_step"
    fenced = tables.terrain.fence[node] or tables.terrain.fence[landing]
    return blockage(tables, landing) or _BARRIERS[_stepping.FENCE if fenced else _stepping.NO_HEADROOM]


def _degrees(gradient: float) -> str:
    return f"{math.degrees(math.atan(gradient)):.1f}°"
