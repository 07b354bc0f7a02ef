"""Where movers are in space."""

import math

import numpy as np

from orbway._arrays import Floats, Int32s, Ints
from orbway._kernels import inline, kernel, wide
from orbway.geometry._shape import spots_to_positions
from orbway.routing.graph._rules import Rules, rise_allowed
from orbway.simulation.movers.motion._swerving import DIRECTION_AT
from orbway.simulation.movers.motion._vectors import place_in_cell, vector
from orbway.store._terrain import NO_COLUMN, Layout, column_of
from orbway.world._world import World


@inline
def _rise(layout: Layout, ground: Floats, rules: Rules, column: int, step_u: int, step_v: int) -> float:
    """To a neighbour, or NaN where there is none or a cliff parts them: a mover on a rim keeps its height."""
    other = wide(layout.neighbor[column, DIRECTION_AT[1 + step_v, 1 + step_u]])
    if other == NO_COLUMN:
        return math.nan
    rise, run = float(ground[other] - ground[column]), layout.shape.cell_width * math.hypot(step_u, step_v)
    return rise if rise == 0 or rise_allowed(rules, rise, math.atan(rise / run)) else math.nan


@kernel
def _add_slopes(layout: Layout, ground: Floats, rules: Rules, nodes: Int32s, spots: Floats, heights: Floats) -> None:
    """Add how much higher the ground is under each spot than at its cell's centre."""
    for index, node in enumerate(nodes):
        column = column_of(layout, wide(node))
        across, down = place_in_cell(layout, column, vector(spots[index]))
        step_u, step_v = 1 if across > 0 else -1, 1 if down > 0 else -1
        across, down = min(abs(across), 0.5), min(abs(down), 0.5)
        along_u, along_v = (
            _rise(layout, ground, rules, column, step_u, 0),
            _rise(layout, ground, rules, column, 0, step_v),
        )
        twist = _rise(layout, ground, rules, column, step_u, step_v) - along_u - along_v
        for part in (across * along_u, down * along_v, across * down * twist):
            if not math.isnan(part):
                heights[index] += part


def positions_of(world: World, rules: Rules, afloat: bool, nodes: Int32s, spots: Floats, lifts: Floats) -> Floats:
    """The positions of movers of one kind."""
    store = world._store
    wide_nodes: Ints = nodes.astype(np.int64)
    heights = np.nan_to_num(store.elevations_of(wide_nodes))
    if afloat:
        heights += world.water_depth(store.cells_of(wide_nodes))
    else:
        slopes = np.zeros(len(nodes))
        _add_slopes(store.layout, store.terrain.ground, rules, nodes, spots, slopes)
        heights += np.where(lifts == 0, slopes, lifts)
    return spots_to_positions(store.shape, spots, heights)
