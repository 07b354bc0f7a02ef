"""What each column looks like from above, as tables for `blend`."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bytes, Floats, Ints
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.render._costs import IMPASSABLE, UNTINTED, ground_shades
from orbway.render._palette import MUD_OPACITY, SNOW_OPACITY, TILES, ramp_colors, rgb
from orbway.render._style import Style, style_of
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import NO_COLUMN, column_of, column_point, neighbor_of
from orbway.store._terrain import Terrain, ground_at
from orbway.store._tiles import AIR, FLOOR, Tile
from orbway.world._core import core_of
from orbway.world._cost import has_support, is_solid, stands_on_soil, tile_below
from orbway.world._world import World

HEIGHT, DEPTH, GRADIENT = 0, 1, 2
"""Channels of `relief`. Depth is negative on the shore, so that it passes through 0 at the water's edge."""
FILM = 0.01
"""Water shallower than this share of a level is drawn only beside deeper water."""
_DIMMING = 0.5


class Surface(NamedTuple):
    relief: Array
    cover: Array
    """[column] is the opacity, then the premultiplied colour, of all that lies on the ground."""
    tiles: Bytes
    """[column] is the tile on the level shown."""
    style: Style


class _Paints(NamedTuple):
    """Rows of opacity and colour."""

    tile: Array
    cost: Array
    wetness: Array
    snow: Array
    shadow: Array


def _paints(style: Style) -> _Paints:
    def rows(opacities: object, colors: Array) -> Array:
        alphas = np.asarray(opacities, np.float32)
        return np.column_stack([alphas, np.broadcast_to(colors, (len(alphas), 3))]).astype(np.float32)

    cost_opacity = np.full(IMPASSABLE + 1, 1.0 if style.ramp == "paper" else 0.75)
    tile_opacity = [{Tile.AIR: 0, Tile.BUSH: 0.85}.get(tile, 1) for tile in Tile]
    cost_colors = ramp_colors("cost", (np.arange(IMPASSABLE + 1) - 1) / (IMPASSABLE - 2))
    cost_opacity[UNTINTED], cost_opacity[IMPASSABLE], cost_colors[IMPASSABLE] = 0, 1, rgb("hole")
    return _Paints(
        rows(tile_opacity, np.array([rgb(TILES.get(tile, "hole")) for tile in Tile])),
        rows(cost_opacity, cost_colors),
        rows(MUD_OPACITY, rgb("mud")),
        rows(SNOW_OPACITY, rgb("snow")),
        rows([_DIMMING], rgb("panel")),
    )


@inline
def _lay(cover: Array, column: int, paints: Array, row: int) -> None:
    opacity = paints[row, 0]
    if opacity > 0:
        cover[column, 0] += (1 - cover[column, 0]) * opacity
        for channel in range(1, 4):
            cover[column, channel] += (paints[row, channel] - cover[column, channel]) * opacity


@kernel
def _look_down(terrain: Terrain, nodes: Ints) -> None:
    """Move each node down through open air, to the first thing below."""
    for index in range(len(nodes)):
        while wide(terrain.tile[nodes[index]]) == AIR and not has_support(terrain, nodes[index]):
            nodes[index] -= terrain.layout.columns


@kernel
def _fill_cover(
    terrain: Terrain, paints: _Paints, nodes: Ints, shades: Bytes, first_node: int, relief: Array, cover: Array
) -> None:
    for index, node in enumerate(nodes):
        column = column_of(terrain.layout, node)
        tile = wide(terrain.tile[node])
        level = node // terrain.layout.columns + terrain.layout.shape.lowest_level
        if tile == AIR and level != 0:
            _lay(cover, column, paints.tile, FLOOR if level < 0 else tile_below(terrain, node))
        _lay(cover, column, paints.tile, tile)
        if not is_solid(tile):
            _lay(cover, column, paints.cost, wide(shades[index]))
            if stands_on_soil(terrain, node) and relief[column, DEPTH] < 0:
                _lay(cover, column, paints.wetness, wide(terrain.wetness[node]))
            _lay(cover, column, paints.snow, wide(terrain.snow[node]))
        if node != first_node + column:
            _lay(cover, column, paints.shadow, AIR)


@kernel
def _fill_relief(terrain: Terrain, columns: Ints, depths: Floats, relief: Array) -> None:
    layout, ground = terrain.layout, terrain.ground
    unit = layout.shape.radius if layout.shape.is_planet else layout.shape.cell_width
    film = FILM * layout.shape.level_height
    for column in columns:
        here = column_point(layout, column)
        x = y = z = shore = 0.0
        for direction in range(DIRECTIONS):
            other = neighbor_of(layout, column, direction)
            if other == NO_COLUMN or math.isnan(ground_at(ground, other)):
                continue
            rise = ground_at(ground, other) - ground_at(ground, column)
            if depths[other] > film:
                shore = max(shore, min(abs(rise + depths[other]), 4 * depths[other]), 0.4 * depths[other])
            if direction < SIDES and rise != 0:
                there = column_point(layout, other)
                dx, dy, dz = there[0] - here[0], there[1] - here[1], there[2] - here[2]
                weight = rise / (2 * unit * (dx * dx + dy * dy + dz * dz))
                x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
        relief[column, HEIGHT] = ground_at(ground, column)
        relief[column, DEPTH] = depths[column] if depths[column] > (0 if shore else film) else -max(shore, film)
        relief[column, GRADIENT], relief[column, GRADIENT + 1], relief[column, GRADIENT + 2] = x, y, z


def surface_of(
    world: World, columns: Ints, level: int, show_costs: bool = True, original: World | None = None
) -> Surface:
    """The tables, filled in for `columns`. What shows from below `level` is dimmed."""
    store = core_of(world).store
    nodes, depths = columns + store.first_node(level), np.zeros(store.columns)
    _look_down(store.terrain, nodes)
    depths[columns] = core_of(world).water.depths(nodes)
    style = style_of(world, columns, original)
    relief, cover = np.zeros((store.columns, 5), np.float32), np.zeros((store.columns, 4), np.float32)
    _fill_relief(store.terrain, columns, depths, relief)
    shades = ground_shades(store, nodes, style.costs, style.tint_plain) * show_costs
    _fill_cover(store.terrain, _paints(style), nodes, shades, store.first_node(level), relief, cover)
    return Surface(relief, cover, store.terrain.tile[store.first_node(level) : store.first_node(level + 1)], style)
