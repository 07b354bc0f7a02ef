"""A walker as kernels see it."""

import functools
import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._shape import Shape
from orbway.geometry._surface import SLOPE_TOLERANCE, slope_factor
from orbway.routing._walker import TERRAIN_NAMES, Walker
from orbway.routing.graph._limits import gradient_limit, make_limits
from orbway.routing.graph._slope_factor import SlopeFactors, make_slope_factors
from orbway.runtime._kernels import inline
from orbway.runtime._structs import Struct
from orbway.store._census import FIRST_TILE
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import DEEP_WATER, FORBIDDEN, CostTable, default_costs
from orbway.world._slope import SLOPE_RULES

SHORTEST_STEP = 0.7
"""No step on a planet, straight or diagonal, is fewer cell widths long."""
_MOST_CLIMB, _MOST_SHELVING = 127, 31
"""The levels that one step may rise, and that the bed may rise under a boat."""


class Rules(Struct):
    table: CostTable
    max_gradient: float
    """The tangent of `max_slope`."""
    gentle_rise: float
    """No step that rises less is steeper than that."""
    max_step: float
    max_drop: float
    slope_rule: int
    cut_corners: bool
    afloat: bool
    width: int
    reach: int
    """Cells of clearance on each side. An even width takes one more toward +u and +v."""
    headroom: int
    """Levels of clearance above."""
    most_clearance: int
    """The levels above that can matter to any step."""
    climb: int
    """The levels that a step may rise."""
    spread: int
    """The levels by which a cell under the walker may be above or below its own."""
    uniform: bool
    """Every walkable cell counts as plain ground."""


@functools.lru_cache(32)
def make_rules(walker: Walker, shape: Shape, is_voxel: bool, uniform: bool) -> Rules:
    gradient, max_step = gradient_limit(walker.max_slope), make_limits(walker).max_step
    in_levels = min((walker.max_step or 0.0) / shape.level_height, shape.levels)
    climb = _MOST_SHELVING * is_voxel if walker.boat else int(min(max_step / shape.level_height, _MOST_CLIMB))
    climb = min(climb, shape.levels - 1)
    room = max(1 + math.ceil(in_levels), levels_fallen(walker, shape), climb)
    return Rules(
        _cost_table(walker),
        gradient,
        gradient * shape.cell_width * (SHORTEST_STEP if shape.is_planet else 1.0),
        max_step,
        0.0 if walker.boat else walker.max_drop * (1 + SLOPE_TOLERANCE),
        SLOPE_RULES.index(str(walker.slope_rule)),
        walker.cut_corners,
        walker.boat,
        walker.width,
        (walker.width - 1) // 2,
        walker.height - 1,
        min(walker.height - 1 + room, shape.levels - 1),
        climb,
        min(2 * (walker.width // 2) * max(climb, 1), shape.levels - 1),
        uniform,
    )


def levels_fallen(walker: Walker, shape: Shape) -> int:
    """The most by one drop."""
    return 0 if walker.boat else math.ceil(min(walker.max_drop / shape.level_height, shape.levels - 1))


def slope_factors_of(walker: Walker) -> SlopeFactors:
    angles = (-math.pi / 2, 0.0, math.pi / 2)
    pairs = walker.slope_cost or [(angle, slope_factor(angle, walker.slope_penalty)) for angle in angles]
    return make_slope_factors(tuple((angle, factor) for angle, factor in pairs), walker.driven_below or 0.0)


def least_costs(rules: Rules) -> Ints:
    """[kind of the census] is the least that a cell of it can cost."""
    costs = np.concatenate([np.arange(FIRST_TILE), rules.table.tile])
    if rules.uniform or rules.afloat:
        costs[costs != FORBIDDEN] = PLAIN_COST if rules.uniform else rules.table.water.min()
    costs[0] = FORBIDDEN
    return costs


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
    if walker.draft is None:
        table.water[slice(DEEP_WATER) if walker.boat else slice(walker.max_wade + 1, None)] = FORBIDDEN
    return table


@inline
def is_gentle(rules: Rules, rise: float, run: float) -> bool:
    """Whether a step is within `max_slope`. A hole's NaN never is."""
    return abs(rise) <= rules.max_gradient * run


@inline
def rise_allowed(rules: Rules, rise: float, run: float) -> bool:
    """Whether a step is within the walker's limits, given room for it."""
    return is_gentle(rules, rise, run) or abs(rise) <= rules.max_step
