"""Colouring the ground by cost, by island or by the way to a goal."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from orbway._arrays import Array, Bools
from orbway.render import _panels
from orbway.render._costs import scale_for
from orbway.render._palette import ISLANDS, island_color_indices, mix, ramp_colors, rgb
from orbway.render._sampling import Samples, blend
from orbway.routing._field import CostField
from orbway.routing._navigator import Navigator
from orbway.store._chunks import ChunkStore

_ISOCHRONES = 14


class Canvas(NamedTuple):
    """The shaded ground: `colors` and `samples` have a row for each pixel that is `shown`."""

    colors: Array
    samples: Samples
    shown: Bools


Overlay = Callable[[Canvas], Image.Image]
"""Tints a canvas, and returns the legend."""


def _tint(canvas: Canvas, colors: Array, chosen: Bools) -> None:
    """Recolour the chosen pixels and grey the others, keeping the relief."""
    brightness = canvas.colors.mean(axis=1, keepdims=True)
    usual = float(np.median(brightness[chosen])) if chosen.any() else 1.0
    relief = np.clip(1 + 0.6 * (brightness / max(usual, 0.01) - 1), 0.5, 1.15)
    canvas.colors[:] = np.where(chosen[:, None], colors * relief, 0.22 * canvas.colors + 0.25 * brightness)


def islands_overlay(navigator: Navigator, store: ChunkStore, level: int, canvas: Canvas) -> Image.Image:
    numbers = navigator.islands(level)
    shown = store.from_grid(numbers)[canvas.samples.columns]
    colors = np.array([rgb(color) for color in ISLANDS])
    _tint(canvas, colors[island_color_indices(shown)], shown > 0)
    count = int(np.count_nonzero(np.bincount(numbers.ravel())[1:]))
    text = f"{count:,} walkable island{'s' * (count != 1)}. The largest is green, and dark ground can't be walked on."
    return _panels.caption(canvas.shown.shape[1], text)


def cost_overlay(navigator: Navigator, store: ChunkStore, level: int, canvas: Canvas) -> Image.Image:
    columns, inverse = np.unique(canvas.samples.columns, return_inverse=True)
    cells = store.cells_of(columns + store.first_node(level))
    nodes = columns + store.first_node(level)
    costs = np.where(navigator.is_walkable(cells), navigator.world.move_cost(cells) * store.friction_of(nodes), 0)
    scale = scale_for(store, costs, 20)
    _tint(canvas, ramp_colors("cost", scale.places(costs))[inverse], costs[inverse] > 0)
    if store.has_friction:
        title = "Cell cost times friction"
        marked = np.geomspace(np.min(costs, where=costs > 0, initial=scale.dearest), scale.dearest, 4)
    else:
        title = "Cell cost; 10 is plain ground"
        marked = np.array([scale.cheapest, 10, round(math.sqrt(10 * scale.dearest)), scale.dearest])
    labels = dict(zip(scale.places(marked).tolist(), map(_panels.figure, marked), strict=True))
    return _panels.color_scale(canvas.shown.shape[1], "cost", title, labels)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)


def isochrones_overlay(field: CostField, store: ChunkStore, level: int, canvas: Canvas) -> Image.Image:
    columns = np.unique(canvas.samples.columns)
    costs = field.cost_at(store.cells_of(columns + store.first_node(level)))
    finite = costs[np.isfinite(costs)]
    least, most = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    # The scale starts at 0 unless initial costs, or a view far from the goals, would waste it.
    least = 0.0 if 0 <= least <= most / 2 else least
    step = _round_step((most - least or abs(most) or 1) / _ISOCHRONES)
    first = math.floor(least / step)
    bands = max(math.ceil(most / step) - first, 1)
    table = np.full((store.columns, 1), np.nan, np.float32)
    table[columns, 0] = np.where(np.isinf(costs), np.nan, costs / step - first)
    values = blend(store, table, canvas.samples)[0]
    reached = ~np.isnan(values)
    _tint(canvas, ramp_colors("field", (np.floor(values) + 0.5) / bands), reached)
    grid = np.full(canvas.shown.shape, np.nan, np.float32)
    grid[canvas.shown] = values
    padded = np.pad(grid, 1, "edge")
    per_pixel = np.hypot(padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    pixels_from_line = np.abs(grid - np.maximum(np.rint(grid), 1)) / np.maximum(per_pixel, 1e-9)
    mix(canvas.colors, rgb("text"), 0.7 * np.fmax(1 - pixels_from_line[canvas.shown], 0))
    in_metres, largest = not store.has_friction, max(abs(first), abs(first + bands)) * step
    labels = {
        band / bands: _panels.cost_label((first + band) * step, in_metres, largest, step)
        for band in range(0, bands + 1, -(-bands // 4))
    }
    title = "Cost, in metres of plain ground" if in_metres else "Cost, in metres times friction"
    return _panels.color_scale(canvas.shown.shape[1], "field", title, labels)
