"""A walker as kernels see it."""

import math
from typing import NamedTuple

import numpy as np

from orbway._arrays import Floats
from orbway._kernels import inline, wide
from orbway.geometry._shape import Shape
from orbway.geometry._surface import SLOPE_TOLERANCE, slope_factor
from orbway.routing._walker import TERRAIN_NAMES, Walker
from orbway.store._terrain import Terrain
from orbway.store._tiles import AIR
from orbway.world._cost import BLOCKED, DEEP_WATER, FORBIDDEN, PLAIN_COST, CostTable, cell_cost, default_costs

# Integer costs keep ties exact. Each of these times √2 is a whole number to nine digits or more, so level
# routes carry no rounding error. The finest that leaves room for the steepest step in 32 bits is used.
_UNITS = (2_744_210, 470_832, 80_782, 13_860)


class Rules(NamedTuple):
    table: CostTable
    max_slope: float
    max_step: float
    steepest: bool
    diagonals: bool
    afloat: bool
    reach: int
    """Cells of clearance on each side."""
    headroom: int
    """Levels of clearance above."""
    climb: int
    """The most levels beyond those that any step needs free."""
    slopes: Floats
    factors: Floats
    """The cost factor at each of `slopes`, which are signed only if `uphill_differs`."""
    uphill_differs: bool
    unit: int
    """The integer cost of one cell width of level ground whose cell cost is 1."""
    uniform: bool
    """Every walkable cell counts as plain ground."""


def make_rules(walker: Walker, shape: Shape, uniform: bool = False) -> Rules:
    pairs = walker.slope_cost or [(slope, slope_factor(slope, walker.slope_penalty)) for slope in (0, math.pi / 2)]
    slopes, factors = np.array(pairs, np.float64).T.copy()
    return Rules(
        _cost_table(walker),
        walker.max_slope + SLOPE_TOLERANCE,
        walker.max_step * (1 + SLOPE_TOLERANCE),
        walker.slope_rule == "steepest",
        walker.diagonals,
        walker.boat,
        walker.width // 2,
        walker.height - 1,
        math.ceil(min(1 + walker.max_step / shape.level_height, shape.levels - 1)),
        slopes,
        factors,
        walker.slope_cost is not None,
        next(unit for unit in _UNITS if 1.5 * unit * factors.max() < 2**31),
        uniform,
    )


def _cost_table(walker: Walker) -> CostTable:
    table = default_costs()
    if walker.boat:
        table.water[:] = PLAIN_COST
        table.wetness[:] = table.snow[:] = 0
    else:
        table.water[DEEP_WATER:] = table.water[DEEP_WATER - 1]
    for name, (part, entries) in TERRAIN_NAMES.items():
        if name in walker.costs:
            getattr(table, part)[list(entries)] = walker.costs[name] or FORBIDDEN
    table.water[slice(DEEP_WATER) if walker.boat else slice(walker.max_wade + 1, None)] = FORBIDDEN
    if walker.boat:
        # The heuristic of a lazy world counts on no unseen cell being cheaper than open ground.
        table.tile[AIR] = table.water.min()
    return table


@inline
def walker_cost(terrain: Terrain, rules: Rules, node: int) -> int:
    """What a cell costs this walker, slope and room aside. A boat pays for the water alone."""
    cost = cell_cost(terrain, rules.table, node)
    return wide(rules.table.water[terrain.water_level[node]]) if rules.afloat and cost != BLOCKED else cost


@inline
def factor_at(rules: Rules, slope: float) -> float:
    """The cost factor of a signed slope: linear between the table's entries, and constant past its ends."""
    slope = slope if rules.uphill_differs else abs(slope)
    low, high = 0, len(rules.slopes) - 1
    if slope <= rules.slopes[low] or slope >= rules.slopes[high]:
        return float(rules.factors[low if slope <= rules.slopes[low] else high])
    while high - low > 1:
        middle = (low + high) >> 1
        if rules.slopes[middle] <= slope:
            low = middle
        else:
            high = middle
    share = (slope - rules.slopes[low]) / (rules.slopes[high] - rules.slopes[low])
    return float(rules.factors[low] + share * (rules.factors[high] - rules.factors[low]))


@inline
def rise_allowed(rules: Rules, rise: float, slope: float) -> bool:
    """Whether a step is within the walker's limits. A hole's NaN never is."""
    return abs(slope) <= rules.max_slope or abs(rise) <= rules.max_step
