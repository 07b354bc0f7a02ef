"""Where movers are in space."""

import numpy as np

from orbway.base._arrays import Floats, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS, STEP_U, STEP_V, surface_points_to_positions
from orbway.routing.graph._rules import Rules, rise_allowed
from orbway.routing.lines._line import rise_toward
from orbway.runtime._kernels import kernel, wide
from orbway.simulation.movers.motion._vectors import place_in_cell, vector
from orbway.store._layout import Layout, column_of
from orbway.store._terrain import Ground
from orbway.world._core import core_of
from orbway.world._slope import rise_and_run
from orbway.world._world import World


@kernel
def _add_slopes(layout: Layout, ground: Ground, rules: Rules, nodes: Int32s, points: Floats, heights: Floats) -> None:
    """Add how much higher the ground is under each point than at its cell's centre. On a rim it is no lower."""
    for index, node in enumerate(nodes):
        column, edges = column_of(layout, wide(node)), 0
        across, down = place_in_cell(layout, column, vector(points[index]))
        for direction in range(DIRECTIONS):
            if STEP_U[direction] * across >= 0 and STEP_V[direction] * down >= 0:
                edges |= rise_allowed(rules, *rise_and_run(layout, ground, column, direction)) << direction
        heights[index] += rise_toward(
            layout, ground, column, edges, min(max(across, -0.5), 0.5), min(max(down, -0.5), 0.5)
        )


def positions_of(world: World, rules: Rules, afloat: bool, nodes: Int32s, points: Floats, lifts: Floats) -> Floats:
    """The positions of movers of one kind."""
    store = core_of(world).store
    wide_nodes: Ints = nodes.astype(np.int64)
    heights = np.nan_to_num(store.elevations_of(wide_nodes))
    if afloat:
        heights += world.water_depth(store.cells_of(wide_nodes))
    else:
        slopes = np.zeros(len(nodes))
        _add_slopes(store.layout, store.terrain.ground, rules, nodes, points, slopes)
        heights += np.where(lifts == 0, slopes, lifts)
    return surface_points_to_positions(store.shape, points, heights)
