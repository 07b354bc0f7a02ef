"""Where movers are in space."""

import math

import numpy as np

from orbway.base._arrays import Floats, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SOUTH, STEP_U, STEP_V, WEST, surface_points_to_positions
from orbway.routing.graph._graph import shift_at
from orbway.routing.graph._rules import Rules, rise_allowed
from orbway.routing.lines._line import rise_toward
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers.motion._swerving import DIRECTION_AT
from orbway.simulation.movers.motion._vectors import place_in_cell, vector
from orbway.store._layout import NO_COLUMN, NO_NODE, column_of, level_index_of, neighbor_of
from orbway.store._terrain import Terrain
from orbway.world._core import core_of
from orbway.world._cost import has_support, is_solid, overhead_of
from orbway.world._slope import rise_and_run
from orbway.world._world import World


@routine
def _step_into(terrain: Terrain, rules: Rules, node: int, column: int) -> int:
    """The cell of a column that the tiles let a walker step to from one at its side, or NO_NODE."""
    level_start = node - column_of(terrain.layout, node)
    for rank in range(2 * rules.climb + 1 if node != NO_NODE and column != NO_COLUMN else 0):
        other = level_start + column + shift_at(rank) * terrain.layout.columns
        is_firm = 0 <= other < len(terrain.tile) and not is_solid(wide(terrain.tile[other]))
        if is_firm and has_support(terrain, other) and not overhead_of(terrain, min(node, other), abs(shift_at(rank))):
            return other
    return wide(NO_NODE)


@routine
def _under_roof(terrain: Terrain, node: int, level: float) -> float:
    """A height in levels, or just under a cell's roof if that is lower."""
    own = level_index_of(terrain.layout, node)
    roof = overhead_of(terrain, node, math.ceil(level) - own) if node != NO_NODE else 0
    return min(level, own + roof - 1e-6) if roof else level


@inline
def _rise_of_blocks(terrain: Terrain, rules: Rules, node: int, across: float, down: float) -> float:
    """A mover climbs a block before it comes to it, so that its feet are never inside one.

    At a cell's side or corner it is as high as the highest of the cells that are joined there, and between those it is
    on a fan of triangles. Where stairs wind round a corner and under a roof, it is lower on the roof's side.
    """
    layout, column = terrain.layout, column_of(terrain.layout, node)
    side_u, side_v = EAST if across > 0 else WEST, SOUTH if down > 0 else NORTH
    first, second = neighbor_of(layout, column, side_u), neighbor_of(layout, column, side_v)
    diagonal = neighbor_of(layout, column, wide(DIRECTION_AT[2 * (down > 0), 2 * (across > 0)]))
    by_u, by_v, highest = _step_into(terrain, rules, node, first), _step_into(terrain, rules, node, second), node
    for beside, last in ((by_u, second), (by_v, first)):
        far = beside if diagonal == NO_COLUMN else _step_into(terrain, rules, beside, diagonal)
        highest = max(highest, beside, far, _step_into(terrain, rules, far, last))
    own, across, down = level_index_of(layout, node), 2 * abs(across), 2 * abs(down)
    top = _under_roof(terrain, node, float(level_index_of(layout, highest)))
    top_u, top_v = _under_roof(terrain, by_u, top), _under_roof(terrain, by_v, top)
    corner = top_v + (top_u - top_v) * (1 - down) / max(2 - across - down, 1e-9)
    side = level_index_of(layout, max(by_u if across > down else by_v, node))
    levels = abs(across - down) * (side - own) + min(across, down) * (corner - own)
    return levels * layout.shape.level_height


@kernel
def _add_slopes(terrain: Terrain, rules: Rules, nodes: Int32s, points: Floats, heights: Floats) -> None:
    """Add how much higher the ground is under each point than at its cell's centre. On a rim it is no lower."""
    layout, ground = terrain.layout, terrain.ground
    for index, node in enumerate(nodes):
        column, edges = column_of(layout, wide(node)), 0
        across, down = place_in_cell(layout, column, vector(points[index]))
        for direction in range(DIRECTIONS):
            if STEP_U[direction] * across >= 0 and STEP_V[direction] * down >= 0:
                edges |= rise_allowed(rules, *rise_and_run(layout, ground, column, direction)) << direction
        across, down = min(max(across, -0.5), 0.5), min(max(down, -0.5), 0.5)
        heights[index] += rise_toward(layout, ground, column, edges, across, down)
        if rules.climb:
            heights[index] += _rise_of_blocks(terrain, rules, wide(node), across, down)


def positions_of(world: World, rules: Rules, afloat: bool, nodes: Int32s, points: Floats, lifts: Floats) -> Floats:
    """The positions of movers of one kind."""
    store = core_of(world).store
    wide_nodes: Ints = nodes.astype(np.int64)
    heights = np.nan_to_num(store.elevations_of(wide_nodes))
    if afloat:
        heights += world.water_depth(store.cells_of(wide_nodes))
    else:
        slopes = np.zeros(len(nodes))
        _add_slopes(store.terrain, rules, nodes, points, slopes)
        heights += np.where(lifts == 0, slopes, lifts)
    return surface_points_to_positions(store.shape, points, heights)
