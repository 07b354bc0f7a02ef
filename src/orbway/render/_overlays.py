"""Colouring the ground by cost, by island, by sight, or by bands of a field or a corridor."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Ints
from orbway.render._bands import Bands, corridor_bands, field_bands, time_bands
from orbway.render._costs import scale_for
from orbway.render._labels import figure
from orbway.render._palette import CATCHMENTS, ISLANDS, TILES, island_color_indices, mix, ramp_colors, rgb
from orbway.render._panels import Caption, ColorScale, Key, Page, Panel
from orbway.render._sampling import Samples, blend
from orbway.routing._field import CostField
from orbway.routing._lookups import island_numbers
from orbway.routing._navigator import Navigator
from orbway.store._chunks import ChunkStore
from orbway.store._lasting import cells_to_lasting
from orbway.store._tiles import Tile

_MOST_LABELLED_LINES = 8
_MOST_ROAD = 0.2
"""Floors that cover more of the ground than this aren't roads, and would hide the bands."""


class Canvas(NamedTuple):
    """The shaded ground: `colors`, `samples`, `tiles` and `holes` have a row for each pixel that is `shown`."""

    colors: Array
    samples: Samples
    tiles: Bytes
    holes: Bools
    shown: Bools
    page: Page
    nodes: Ints
    """[column] is the node that is shown."""


class Legend(NamedTuple):
    panels: list[Panel]
    line_labels: Mapping[str, Floats] = {}
    """For each line's label, the (x, y) of some pixels on that line."""


Overlay = Callable[[Canvas], Legend]
"""Tints a canvas."""


def _tint(canvas: Canvas, colors: Array, chosen: Bools) -> None:
    """Recolour the chosen pixels and dim the others, keeping the relief."""
    brightness = canvas.colors.mean(axis=1, keepdims=True)
    usual = float(np.median(brightness[chosen])) if chosen.any() else 1.0
    relief = np.clip(1 + 0.6 * (brightness / max(usual, 0.01) - 1), 0.5, 1.15)
    others = 0.22 * canvas.colors + (0.45 * brightness + 0.08 if canvas.page.report else 0.25 * brightness)
    canvas.colors[:] = np.where(chosen[:, None], colors * relief, others)


def islands_overlay(navigator: Navigator, store: ChunkStore, canvas: Canvas) -> Legend:
    nodes, found = island_numbers(navigator._cache)
    numbers = np.zeros(store.columns, np.int64)
    is_shown = canvas.nodes[nodes % store.columns] == nodes
    numbers[nodes[is_shown] % store.columns] = found[is_shown]
    shown = numbers[canvas.samples.columns]
    colors = np.array([rgb(color) for color in ISLANDS])
    _tint(canvas, colors[island_color_indices(shown)], shown > 0)
    count = int(np.count_nonzero(np.bincount(numbers)[1:]))
    text = f"{count:,} walkable island{'s' * (count != 1)}. The largest is green, and dark ground can't be walked on."
    return Legend([Caption(text)])


def viewshed_overlay(cells: Ints, store: ChunkStore, canvas: Canvas) -> Legend:
    shown = store.lasting_numbers(canvas.nodes[canvas.samples.columns])
    is_seen = np.isin(shown, cells_to_lasting(store.shape, cells))
    _tint(canvas, color := rgb("#7bd88f"), is_seen)
    return Legend([Key({"In sight": color})])


def cost_overlay(navigator: Navigator, store: ChunkStore, canvas: Canvas) -> Legend:
    columns, inverse = np.unique(canvas.samples.columns, return_inverse=True)
    cells = store.cells_of(nodes := canvas.nodes[columns])
    costs = np.where(navigator.is_walkable(cells), navigator.world.move_cost(cells) * store.friction_of(nodes), 0)
    scale = scale_for(store, costs, 20)
    _tint(canvas, ramp_colors("cost", scale.places(costs))[inverse], costs[inverse] > 0)
    if store.has_friction:
        title = "Cell cost times friction"
        marked = np.geomspace(np.min(costs, where=costs > 0, initial=scale.dearest), scale.dearest, 4)
    else:
        title = "Cell cost; 10 is plain ground"
        marked = np.array([scale.cheapest, 10, round(math.sqrt(10 * scale.dearest)), scale.dearest])
    labels = dict(zip(scale.places(marked).tolist(), map(figure, marked), strict=True))
    return Legend([ColorScale(ramp_colors("cost", np.linspace(0, 1, 256)), title, labels)])


def field_overlay(
    field: CostField,
    store: ChunkStore,
    breaks: Floats | None,
    speed: float | None,
    by_goal: bool,
    canvas: Canvas,
) -> Legend:
    """With a `speed`, the bands are of time, and `breaks` are hours. With `by_goal`, each goal has its hue."""
    columns = np.flatnonzero(np.bincount(canvas.samples.columns))
    cells = store.cells_of(canvas.nodes[columns])
    values = field.cost_at(cells)
    if speed is None:
        bands = field_bands(values, breaks, not store.has_friction)
    else:
        # Over friction there is no one speed to name.
        bands = time_bands(values := values / speed, breaks, None if store.has_friction else speed)
    owners = field.allocation_at(cells)[columns.searchsorted(canvas.samples.columns)] if by_goal else None
    return _band_overlay(store, columns, values, bands, owners, canvas)


def corridor_overlay(corridor: Floats, store: ChunkStore, percent: Floats | None, canvas: Canvas) -> Legend:
    best = float(np.min(corridor, where=np.isfinite(corridor), initial=math.inf))
    # A route that goes nowhere costs nothing, and no other is within a share of that.
    bands = corridor_bands(best if 0 < best < math.inf else 1e-9, percent)
    legend = _band_overlay(store, np.arange(store.columns), store.from_grid(corridor), bands, None, canvas)
    return Legend(legend.panels)


def _band_overlay(
    store: ChunkStore, columns: Ints, values: Floats, bands: Bands, owners: Ints | None, canvas: Canvas
) -> Legend:
    # From 0 to 1 over the bands, since float32 would lose small steps beside a large initial cost.
    low, span, count = bands.edges[0], np.ptp(bands.edges), len(bands.edges) - 1
    edges, table = (bands.edges - low) / span, np.full((store.columns, 1), np.nan, np.float32)
    table[columns, 0] = np.where(np.isfinite(values), np.clip((values - low) / span, -1, 1e6), np.nan)
    places = blend(store, table, canvas.samples)[0]
    reached, band = ~np.isnan(places), np.searchsorted(edges[1:] * (1 + 1e-6), places)
    if owners is None:
        scale = np.vstack([ramp_colors("field", (np.arange(count) + 0.5) / count), rgb("beyond")])
        colors = scale[band]
    else:
        # Each band is paler than the last, and the scale shows that in grey.
        paleness = np.append(np.linspace(0, 0.6, count), 0.8)
        scale = mix(np.tile(rgb("#555b66"), (count + 1, 1)), rgb("road"), paleness)
        hues = np.array([rgb(color) for color in CATCHMENTS])
        colors = mix(hues[owners % len(hues)], rgb("road"), paleness[band])
    _tint(canvas, colors, reached)
    lines = _draw_lines(canvas, places, edges)
    busy = _as_grid(canvas, ~reached | (canvas.tiles == Tile.FLOOR), True)
    if owners is not None:
        busy |= _draw_borders(canvas, owners)
    key = {}
    if (reached & (band == count)).any():
        key[f"Over {bands.labels[-1]}"] = scale[-1]
    if canvas.page.report:
        key |= _draw_roads_and_walls(canvas, reached)
    labels = dict(zip(np.linspace(0, 1, count + 1).tolist(), bands.labels, strict=True))
    line_labels = _label_places(lines, bands.labels, busy, canvas.page.line) if canvas.page.report else {}
    panels: list[Panel] = [ColorScale(scale[:-1], bands.title, labels)]
    return Legend(panels + [Key(key)] * bool(key), line_labels)


def _as_grid(canvas: Canvas, values: Array, missing: float) -> Array:
    grid = np.full(canvas.shown.shape, missing, values.dtype)
    grid[canvas.shown] = values
    return grid


def _draw_lines(canvas: Canvas, places: Array, edges: Floats) -> Array:
    """Draw the lines between bands. Gives a grid of the edge that each pixel is on, or 0."""
    grid = _as_grid(canvas, places, np.nan)
    padded = np.pad(grid, 1, "edge")
    per_pixel = np.hypot(padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    nearest = 1 + np.searchsorted((edges[1:-1] + edges[2:]) / 2, grid)
    pixels_from_line = np.abs(grid - edges[nearest]) / np.maximum(per_pixel, 1e-30)
    color = rgb("outline" if canvas.page.report else "text")
    mix(canvas.colors, color, 0.7 * np.fmax(1 - pixels_from_line[canvas.shown], 0))
    return np.where(pixels_from_line < 0.5, nearest, 0)


def _label_places(lines: Array, labels: list[str], busy: Bools, size: int) -> dict[str, Floats]:
    """Where lines may be labelled. Over a barrier, a road or a border, a label could be taken for that one's."""
    y, x = np.nonzero(lines)
    padded, steps = np.pad(busy, 2 * size), range(0, 4 * size + 1, 2)
    clear = ~np.any([padded[y + 2 * size + down, x + step] for step in steps for down in (-size // 2, size // 2)], 0)
    stride, pixels, edges = -(-(len(labels) - 1) // _MOST_LABELLED_LINES), np.stack([x, y], 1) + 0.5, lines[y, x]
    return {labels[edge]: pixels[clear & (edges == edge)] for edge in range(stride, len(labels), stride)}


def _draw_borders(canvas: Canvas, owners: Ints) -> Bools:
    grid = _as_grid(canvas, owners, -1)
    borders = np.zeros(grid.shape, np.bool_)
    for cells, marks in (grid, borders), (grid.T, borders.T):
        differ = (cells[1:] != cells[:-1]) & (np.minimum(cells[1:], cells[:-1]) >= 0)
        marks[1:] |= differ
        marks[:-1] |= differ
    canvas.colors[borders[canvas.shown]] = rgb("outline")
    return borders


def _draw_roads_and_walls(canvas: Canvas, reached: Bools) -> dict[str, Array]:
    """Bring back what explains the bands' shape, and return the key."""
    walls, roads = (canvas.tiles == Tile.WALL) & ~canvas.holes, (canvas.tiles == Tile.FLOOR) & reached
    key = {}
    if (others := ~reached & ~walls & ~canvas.holes).any():
        key["Not reached"] = np.median(canvas.colors[others], axis=0)
    if walls.any():
        canvas.colors[walls] = key["Barrier"] = rgb(TILES[Tile.WALL])
    if 0 < roads.sum() <= _MOST_ROAD * reached.sum():
        canvas.colors[roads] = key["Road"] = rgb("road")
    return key
