"""Saying in words why a walker can't stand in a cell."""

import math

import numpy as np

from orbway.routing.graph._graph import STEEP
from orbway.routing.graph._tables import Tables
from orbway.routing.graph._walking import has_headroom
from orbway.store._tiles import Tile
from orbway.world._cost import BLOCKED, FORBIDDEN, has_support, is_solid, stands_on_soil
from orbway.world._slope import ground_slope

_SOLIDS = {Tile.WALL: "a wall", Tile.ROCK: "rock", Tile.SOIL: "solid soil"}


def blockage(tables: Tables, node: int) -> str | None:
    """What is in the way, as a phrase that follows "blocked by", or None for a walkable cell."""
    if tables.graph.cost[node] != BLOCKED:
        return None
    terrain, rules, column = tables.store.terrain, tables.rules, node % tables.store.columns
    tile, water = Tile(terrain.tile[node]), int(terrain.water_level[node])
    if np.isnan(terrain.ground[column]):
        return "a hole in the map (no data)"
    if is_solid(tile):
        return _SOLIDS[tile]
    if not has_support(terrain, node):
        return "a drop (nothing to stand on)"
    if rules.table.water[water] == FORBIDDEN:
        too_shallow = rules.table.water[0] == FORBIDDEN
        return f"{'too little' if too_shallow else 'deep'} water (level {water})"
    if rules.table.tile[tile] == FORBIDDEN:
        return f"{'ground' if tile is Tile.AIR else tile.name.lower().split('_')[0]} that this walker may not enter"
    if rules.table.snow[terrain.snow[node]] == FORBIDDEN:
        return "snow that this walker may not enter"
    if stands_on_soil(terrain, node) and rules.table.wetness[terrain.wetness[node]] == FORBIDDEN:
        return "mud that this walker may not enter"
    if tables.survey.column_ways[column] & STEEP:
        slope = ground_slope(terrain.layout, terrain.ground, column, rules.steepest, rules.max_step)
        return f"a slope of {math.degrees(slope):.1f}°, over the limit of {math.degrees(rules.max_slope):.1f}°"
    if not has_headroom(terrain, rules, node):
        return f"a ceiling too low for a walker {rules.headroom + 1} levels tall"
    return f"a gap too narrow for a walker {2 * rules.reach + 1} cells wide"
