"""Saying in words why a walker can't stand in a cell."""

import math

import numpy as np

from orbway.routing.graph._square import holds_fence, square_under
from orbway.routing.graph._standing import overhead_of
from orbway.routing.graph._tables import Tables
from orbway.store._tiles import Tile
from orbway.world._cost import BLOCKED, FORBIDDEN, has_support, is_solid, stands_on_soil
from orbway.world._slope import ground_gradient

_SOLIDS = {Tile.WALL: "a wall", Tile.ROCK: "rock", Tile.SOIL: "solid soil"}


def blockage(tables: Tables, node: int) -> str | None:
    """What is in the way, as a phrase that follows "blocked by", or None for a walkable cell."""
    if tables.graph.cost[node] != BLOCKED:
        return None
    terrain, rules, column = tables.store.terrain, tables.rules, node % tables.store.columns
    tile, water = Tile(terrain.tile[node]), int(terrain.water_level[node])
    if np.isnan(tables.store.ground[column]):
        return "a hole in the map (no data)"
    if is_solid(tile):
        return _SOLIDS[tile]
    if not (rules.afloat or np.isfinite(tables.store.friction_of(np.array([node]))[0])):
        return "friction that can't be walked on (no data, or inf)"
    if not has_support(terrain, node):
        return "a drop (nothing to stand on)"
    if tables.draft is not None and not tables.state.deep[node]:
        return f"too little water for a draft of {tables.draft:g} m"
    if rules.table.water[water] == FORBIDDEN:
        too_shallow = rules.table.water[0] == FORBIDDEN
        return f"{'too little' if too_shallow else 'deep'} water (level {water})"
    if rules.table.tile[tile] == FORBIDDEN:
        return f"{'ground' if tile is Tile.AIR else tile.name.lower().split('_')[0]} that this walker may not enter"
    if rules.table.snow[terrain.snow[node]] == FORBIDDEN:
        return "snow that this walker may not enter"
    if stands_on_soil(terrain, node) and rules.table.wetness[terrain.wetness[node]] == FORBIDDEN:
        return "mud that this walker may not enter"
    if tables.state.steep[column]:
        gradient = ground_gradient(terrain.layout, terrain.ground, column, rules.slope_rule, rules.max_step)
        slope, limit = (math.degrees(math.atan(tangent)) for tangent in (gradient, rules.max_gradient))
        return f"a slope of {slope:.1f}°, over the limit of {limit:.1f}°"
    if overhead_of(terrain, node, rules.headroom):
        return f"a ceiling too low for a walker {rules.headroom + 1} levels tall"
    square = square_under(tables.store, node, rules.width)
    if (zone := tables.avoidance.ban_on(square)) is not None:
        return f"the zone {zone!r}, which this walker may not enter"
    if holds_fence(tables.store, square):
        return f"a fence, which a walker {rules.width} cells wide would stand astride"
    return f"a gap too narrow for a walker {rules.width} cells wide"
