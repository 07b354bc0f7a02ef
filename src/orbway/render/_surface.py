"""What each column looks like from above, as tables for `blend`."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Ints
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.render._costs import IMPASSABLE, UNTINTED, ground_shades
from orbway.render._palette import MUD_OPACITY, SNOW_OPACITY, TILES, ramp_colors, rgb
from orbway.render._style import Style, style_of
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import NO_COLUMN, column_of, column_point, neighbor_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import AIR, FLOOR, ROCK, SOIL, WALL, Tile
from orbway.world._core import core_of
from orbway.world._cost import is_solid, stands_on_soil, tile_below
from orbway.world._floors import are_roofed, floors_under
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
    nodes: Ints
    """[column] is the node that an overlay speaks of: that on the level shown or, in a voxel world, the one seen."""
    style: Style


class _Paints(NamedTuple):
    """Rows of opacity and colour."""

    tile: Array
    cost: Array
    wetness: Array
    snow: Array
    shadow: Array
    blocks: Array
    """[_BARE_ROCK, _CAVE_FLOOR or _SECTION] in a voxel world."""


_BARE_ROCK, _CAVE_FLOOR, _SECTION = range(3)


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
        rows([0.65, 1, 0.55], np.array([rgb(TILES[Tile.ROCK]), rgb("cave"), rgb("panel")])),
    )


@inline
def _lay(cover: Array, column: int, paints: Array, row: int) -> None:
    opacity = paints[row, 0]
    if opacity > 0:
        cover[column, 0] += (1 - cover[column, 0]) * opacity
        for channel in range(1, 4):
            cover[column, channel] += (paints[row, channel] - cover[column, channel]) * opacity


@inline
def _lay_top_block(terrain: Terrain, paints: _Paints, node: int, is_roofed: bool, cover: Array) -> None:
    """Soil under the sky keeps the colour of its height."""
    column, below = column_of(terrain.layout, node), tile_below(terrain, node)
    if below == WALL:
        _lay(cover, column, paints.tile, below)
    elif is_roofed or below == ROCK:
        _lay(cover, column, paints.blocks, wide(_CAVE_FLOOR if is_roofed else _BARE_ROCK))


@kernel
def _fill_cover(
    terrain: Terrain,
    paints: _Paints,
    nodes: Ints,
    shades: Bytes,
    roofed: Bools,
    first_node: int,
    relief: Array,
    cover: Array,
) -> None:
    """`roofed` is empty unless the world is of voxels."""
    for index, node in enumerate(nodes):
        column = column_of(terrain.layout, node)
        tile = wide(terrain.tile[node])
        level = node // terrain.layout.columns + terrain.layout.shape.lowest_level
        if len(roofed):
            _lay_top_block(terrain, paints, node, roofed[index], cover)
        elif tile == AIR and level != 0:
            _lay(cover, column, paints.tile, FLOOR if level < 0 else tile_below(terrain, node))
        _lay(cover, column, paints.tile, tile)
        if not is_solid(tile):
            _lay(cover, column, paints.cost, wide(shades[index]))
            if stands_on_soil(terrain, node) and relief[column, DEPTH] < 0:
                _lay(cover, column, paints.wetness, wide(terrain.wetness[node]))
            _lay(cover, column, paints.snow, wide(terrain.snow[node]))
        if len(roofed) and is_solid(tile):
            _lay(cover, column, paints.blocks, wide(_SECTION))
        elif not len(roofed) and node != first_node + column:
            _lay(cover, column, paints.shadow, AIR)


@kernel
def _fill_relief(terrain: Terrain, columns: Ints, ground: Floats, depths: Floats, relief: Array) -> None:
    layout = terrain.layout
    unit = layout.shape.radius if layout.shape.is_planet else layout.shape.cell_width
    film = FILM * layout.shape.level_height
    for column in columns:
        here = column_point(layout, column)
        x = y = z = shore = 0.0
        for direction in range(DIRECTIONS):
            other = neighbor_of(layout, column, direction)
            if other == NO_COLUMN or math.isnan(ground[other]):
                continue
            rise = ground[other] - ground[column]
            if depths[other] > film:
                shore = max(shore, min(abs(rise + depths[other]), 4 * depths[other]), 0.4 * depths[other])
            if direction < SIDES and rise != 0:
                there = column_point(layout, other)
                dx, dy, dz = there[0] - here[0], there[1] - here[1], there[2] - here[2]
                weight = rise / (2 * unit * (dx * dx + dy * dy + dz * dz))
                x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
        relief[column, HEIGHT] = ground[column]
        relief[column, DEPTH] = depths[column] if depths[column] > (0 if shore else film) else -max(shore, film)
        relief[column, GRADIENT], relief[column, GRADIENT + 1], relief[column, GRADIENT + 2] = x, y, z


def surface_of(
    world: World, columns: Ints, level: int, show_costs: bool = True, original: World | None = None
) -> Surface:
    """The tables, filled in for `columns`. What shows from below `level` is dimmed, but a voxel world is cut open."""
    store = core_of(world).store
    nodes, depths, tile = floors_under(store, columns, level), np.zeros(store.columns), store.terrain.tile
    depths[columns] = core_of(world).water.depths(nodes)
    ground, shown = store.ground.astype(np.float64), np.arange(store.columns) + store.first_node(level)
    roofed = are_roofed(tile, store.columns, nodes[: len(nodes) * store.is_voxel])
    if store.is_voxel:
        is_cut = (tile[nodes] >= SOIL) & (tile[nodes] <= WALL)
        ground[columns], shown[columns] = store.elevations_of(nodes) + is_cut * world.level_height, nodes
    style = style_of(world, columns, original)
    relief, cover = np.zeros((store.columns, 5), np.float32), np.zeros((store.columns, 4), np.float32)
    _fill_relief(store.terrain, columns, ground, depths, relief)
    shades = ground_shades(store, nodes, style.costs, style.tint_plain) * show_costs
    _fill_cover(store.terrain, _paints(style), nodes, shades, roofed, store.first_node(level), relief, cover)
    return Surface(relief, cover, tile[shown], shown, style)
