"""The one cost rule: what it costs to stand in a cell, and whether anyone can."""

import math

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Bytes, Int32s, Ints
from orbway.base._messages import argument, keyword
from orbway.runtime._kernels import inline, kernel, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import column_of
from orbway.store._terrain import Terrain, friction_at, ground_at
from orbway.store._tiles import FLOOR, LADDER, PLAIN_COST, SOIL, WALL, Tile

MIN_CELL_COST = 8
"""The cheapest tile, a floor. `set_cost` can go lower."""
MAX_CELL_COST = 255
BLOCKED = 0
FORBIDDEN = MAX_CELL_COST + 1
"""In a cost table. It outranks every cost, as a condition that blocks must."""

HOLE, SOLID, NO_FRICTION, NO_SUPPORT, BY_WATER, BY_TILE, BY_SNOW, BY_MUD = range(-1, -9, -1)
"""A verdict on a cell is its cost or, below 0, why nobody can stand there."""

LEAST_FRICTION, MOST_FRICTION = 1e-20, 1e20
"""Sums of steps across a chunk have to fit a float32."""
_USE_FRICTION = "To keep real values as they are, use them as friction"

MUD_WETNESS = 2
DEEP_WATER = 4
MAX_WATER_LEVEL, MAX_WETNESS, MAX_SNOW = 7, 3, 3


class CostTable(Struct):
    """What each tile and each level of a condition costs; 0 where a condition adds nothing."""

    tile: Int32s
    water: Int32s
    wetness: Int32s
    snow: Int32s


def default_costs() -> CostTable:
    """A new copy of the standard table."""
    tile = np.full(len(Tile), PLAIN_COST, np.int32)
    tile[[Tile.SOIL, Tile.ROCK, Tile.WALL]] = FORBIDDEN
    tile[Tile.FLOOR] = MIN_CELL_COST
    tile[Tile.BUSH] = 14
    return CostTable(
        tile,
        water=np.array([0, 12, 12, 17] + [FORBIDDEN] * 4, np.int32),
        wetness=np.array([0, 0, 17, 17], np.int32),
        snow=np.array([0, 12, 13, 17], np.int32),
    )


STANDARD_COSTS = default_costs()


@inline
def is_solid(tile: int) -> bool:
    return SOIL <= tile <= WALL


@inline
def tile_below(terrain: Terrain, node: int) -> int:
    """Under the lowest level is soil."""
    return SOIL if node < terrain.layout.columns else wide(terrain.tile[node - terrain.layout.columns])


@inline
def has_support(terrain: Terrain, node: int) -> bool:
    tile = wide(terrain.tile[node])
    return tile == FLOOR or tile >= LADDER or is_solid(tile_below(terrain, node))


@inline
def overhead_of(terrain: Terrain, node: int, levels: int) -> int:
    """How many levels above a cell, up to `levels`, is the first solid or floor; 0 if there is none."""
    for above in range(1, levels + 1):
        other = node + above * terrain.layout.columns
        if other < len(terrain.tile) and (is_solid(wide(terrain.tile[other])) or terrain.tile[other] == FLOOR):
            return above
    return 0


@inline
def stands_on_soil(terrain: Terrain, node: int) -> bool:
    return wide(terrain.tile[node]) != FLOOR and tile_below(terrain, node) == SOIL


@inline
def verdict_of(table: CostTable, tile: int, base_cost: int, water: int, snow: int, wetness: int) -> int:
    """The largest of a cell's base cost and its conditions, or the one of them that is forbidden."""
    own, conditions = wide(table.tile[tile]), max(table.water[water], table.snow[snow], table.wetness[wetness])
    if max(own, conditions) < FORBIDDEN:
        return max(base_cost or own, conditions)
    if own == FORBIDDEN or table.water[water] == FORBIDDEN:
        return SOLID if is_solid(tile) else BY_WATER if table.water[water] == FORBIDDEN else BY_TILE
    return BY_SNOW if table.snow[snow] == FORBIDDEN else BY_MUD


@inline
def cell_verdict(terrain: Terrain, table: CostTable, node: int, on_foot: bool) -> int:
    """Slope isn't looked at."""
    tile = wide(terrain.tile[node])
    if math.isnan(ground_at(terrain.ground, column_of(terrain.layout, node))):
        return HOLE
    if is_solid(tile) or not has_support(terrain, node):
        return SOLID if is_solid(tile) else NO_SUPPORT
    if on_foot and not friction_at(terrain.friction, node) < math.inf:
        return NO_FRICTION
    wetness = wide(terrain.wetness[node]) if stands_on_soil(terrain, node) else 0
    water, snow = wide(terrain.water_level[node]), wide(terrain.snow[node])
    return verdict_of(table, tile, wide(terrain.base_cost[node]), water, snow, wetness)


@kernel
def cell_costs(terrain: Terrain, table: CostTable, nodes: Ints, out: Ints) -> None:
    for index, node in enumerate(nodes):
        out[index] = max(cell_verdict(terrain, table, node, True), BLOCKED)


def checked_costs(name: str, costs: object, cost_scale: float | None = None) -> Bytes:
    """Users' costs as bytes of the same shape, with BLOCKED for 0, inf and masked values."""
    if type(costs) is np.ndarray and costs.dtype == np.uint8 and cost_scale is None:
        return costs
    if (type(costs) is int or type(costs) is np.uint8) and 0 <= costs <= MAX_CELL_COST and cost_scale is None:
        return np.array(costs, np.uint8)
    given = _checks.numbers(name, costs, masked=0)
    _checks.refuse(name, given, ~(given >= 0), "a cost is from 1 to 255, or 0 or inf for a wall")
    values: Array = np.where(np.isinf(given), BLOCKED, given)
    if cost_scale is None:
        hint = (
            "costs are whole numbers, with 10 for plain ground. Give "
            + argument("cost_scale")
            + " to multiply and round them"
        )
        _checks.refuse(name, given, values != np.rint(values), hint + f" (10 where 1.0 is plain). {_USE_FRICTION}")
    else:
        scaled = np.floor(values * _checks.positive("cost_scale", cost_scale) + 0.5)
        hint = keyword("cost_scale", cost_scale) + " rounds it to 0, a wall. Use a larger " + argument("cost_scale")
        _checks.refuse(name, given, (scaled == 0) & (values > 0), hint)
        values = scaled
    hint = (
        f"a cost is at most {MAX_CELL_COST} once scaled. Use a smaller "
        + argument("cost_scale")
        + f", or 0 for a wall. {_USE_FRICTION}"
    )
    _checks.refuse(name, given, values > MAX_CELL_COST, hint)
    return values.astype(np.uint8)


def checked_friction(name: str, friction: object) -> Array:
    """Users' friction as float32 of the same shape, with NaN for masked values."""
    given = _checks.reals(name, friction)
    hint = "friction is above 0. Where nobody can walk use NaN or, for a file, name that value with " + keyword(
        "nodata"
    )
    _checks.refuse(name, given, given <= 0, hint)
    extreme = (given < LEAST_FRICTION * 0.999) | ((given > MOST_FRICTION * 1.001) & (given != math.inf))
    _checks.refuse(name, given, extreme, f"friction is from {LEAST_FRICTION:g} to {MOST_FRICTION:g}, or NaN or inf")
    return given.astype(np.float32, copy=False)
