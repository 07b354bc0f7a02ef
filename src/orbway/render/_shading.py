"""Colouring and lighting the pixels of the ground."""

import numpy as np

from orbway.base._arrays import Array
from orbway.render._palette import mix, ramp_colors, rgb
from orbway.render._sampling import Samples, blend
from orbway.render._surface import DEPTH, GRADIENT, HEIGHT, Surface
from orbway.store._chunks import ChunkStore
from orbway.store._tiles import FIRST_RAMP, Tile

_DETAILED_FROM = 5
"""Pixels to a cell from which tiles are drawn with their rungs, arrows and joints."""
_COOL_SHADE = np.array([0.3, 0.33, 0.44], np.float32)
_WARM_LIGHT = 1 - _COOL_SHADE


def ease(values: Array, low: float, high: float) -> Array:
    """Rises smoothly from 0 at `low` to 1 at `high`."""
    part = np.clip((values - low) / (high - low), 0, 1)
    return np.asarray(part * part * (3 - 2 * part))


def _tile_marks(tiles: Array, samples: Samples, has_boulders: bool) -> Array:
    """How much brighter or darker each pixel is for the pattern on its tile."""
    u, v = samples.offsets.T
    marks = np.ones(len(tiles), np.float32)
    marks[(tiles == Tile.FLOOR) & (np.maximum(u, v) > 0.38)] = 0.95
    marks[(tiles == Tile.DOOR) & (np.maximum(np.abs(u), np.abs(v)) < 0.25)] = 1.25
    marks[(tiles == Tile.LADDER) & ((np.abs(u) > 0.3) | (np.abs((3 * v) % 1 - 0.5) > 0.3))] = 0.55
    for side, (ahead, aside) in enumerate(((-v, u), (u, v), (v, u), (-u, v))):
        marks[(tiles == FIRST_RAMP + side) & (np.abs(ahead + np.abs(aside) - 0.2) < 0.14)] = 1.5
    round_ones = (tiles == Tile.BUSH) | ((tiles == Tile.ROCK) & has_boulders)
    marks[round_ones] = (1.2 - 0.7 * np.hypot(u + 0.12, v + 0.12))[round_ones]
    return marks


def _ground_colors(surface: Surface, heights: Array, slopes: Array) -> Array:
    style = surface.style
    if style.ramp == "paper":
        return np.tile(rgb("paper"), (len(heights), 1))
    colors = ramp_colors(style.ramp, (heights - style.low) / (style.high - style.low))
    if style.beach > style.low:
        mix(colors, rgb("sand"), 1 - ease(heights, (style.low + style.beach) / 2, 2 * style.beach - style.low))
    return mix(colors, rgb("cliff"), 0.8 * ease(slopes, 0.7, 1.15))


def shade(store: ChunkStore, surface: Surface, samples: Samples, light: Array, pixels_per_cell: float) -> Array:
    """The (n, 3) colours of sampled pixels.

    `light` is [3, n] or [3, 1]: the level part of the way to a sun that stands about 45° high.
    """
    style = surface.style
    relief = blend(store, surface.relief, samples)
    cover = blend(store, surface.cover, samples, pixels_per_cell)
    gradient, depths = relief[GRADIENT:], relief[DEPTH]
    slopes = np.sqrt(np.einsum("in,in->n", gradient, gradient))
    holes = np.isnan(relief[HEIGHT])
    colors = _ground_colors(surface, np.nan_to_num(relief[HEIGHT]), slopes)
    colors *= (1 - cover[0])[:, None]
    colors += cover[1:].T
    if pixels_per_cell >= _DETAILED_FROM:
        colors *= _tile_marks(surface.tiles[samples.columns], samples, not store.is_voxel)[:, None]

    lit = (1 - style.steepening * (gradient * light).sum(0)) / np.sqrt(1 + (style.steepening * slopes) ** 2)
    wet = np.flatnonzero(depths > 0)
    deepness = depths[wet] / style.deep
    opacity = 0.72 + 0.28 * ease(deepness, 0, 0.25)
    colors[wet] = mix(colors[wet], ramp_colors("water", deepness**0.7), opacity)
    lit[wet] = 1 + 0.22 * (lit[wet] - 1)
    colors *= _COOL_SHADE + _WARM_LIGHT * np.clip(lit, 0.12, 1.3)[:, None]
    colors[holes] = rgb("hole")
    return colors
