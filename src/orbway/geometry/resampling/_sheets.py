"""The one rule for what is thinner than a cell: it means in the world what it meant in the file.

A cell first takes the value at its centre. That would lose any line that runs between centres, so each step between
two cells, to a side or diagonal, is followed in the raster, and a line that crosses it goes to the nearer cell.

Low lines come first: passages, straits, channels and roads. A cell that takes one stands on it from then on. High
lines follow: walls, spits, crests and dear strips. They are sought between the places where cells stand, and give way
to a cell that holds a low line. So wherever two open cells touch, a way close by joins them in the raster.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Int32s, Ints
from orbway.geometry.resampling._lines import (
    AWAY,
    FREE,
    ON_LINE,
    UNKNOWN,
    Catch,
    Relief,
    Stations,
    Takers,
    catch_lines,
    weigh_strips,
)
from orbway.geometry.resampling._pixels import NOWHERE, NUDGE, Box, Flood, blend, find_pixels, mark_near
from orbway.geometry.resampling._standing import BARRIER, standing_pixels

HALO = 10
"""How far, in cells, a value depends on others: one for each of eight searches, and one before and after them."""
FINEST = 1 / 16
"""In pixels. Between cells as small as this, interpolation loses next to nothing of a crest."""
FINEST_AT_SEA = 1 / 1024
"""The same for a spit of land, of which interpolation may leave only a sliver above a deep sea."""
_BLOCKY = 1 / 4
"""In pixels. Smaller cells follow an interpolated coast, since the edges of pixels would be cliffs."""
_TILE = 512
_MOST_PIXELS = 2**22
"""That are read at a time, unless the halo would then be most of them."""
_ROAD_CONTRAST, _STRIP_CONTRAST, _HEIGHT_CONTRAST = 3.0, 2.0, 4.0
"""Less would take noise for roads, and any rough hillside for crests."""
_RING = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


class View(NamedTuple):
    """Where some cells lie on a raster, and the pixels that they need."""

    box: Box
    xs: Floats
    ys: Floats
    spans: tuple[float, float]
    """The columns and the rows that a usual cell spans."""

    @classmethod
    def of(cls, xs: Floats, ys: Floats, spans: tuple[float, float], shape: tuple[int, int], period: int) -> "View":
        """Of a raster of that shape, which goes round the globe in `period` columns, or else has 0 for that."""
        spans = min(spans[0], max(shape[1] / 4, 1)), min(spans[1], max(shape[0] / 4, 1))
        xs, ys, (wide, high) = xs + NUDGE, ys + NUDGE, _reach(spans)
        if period:
            with np.errstate(invalid="ignore"):
                xs -= period * np.floor(xs / period)
        (left, right), (top, bottom) = _range(xs, 3 * wide, period or shape[1]), _range(ys, 3 * high, shape[0])
        if period and (left == 0 or right == period or 2 * (right - left) >= period):
            return cls(Box(top, 0, bottom - top, period, period), xs, ys, spans)
        return cls(Box(top, left, bottom - top, right - left, 0), xs, ys, spans)

    @property
    def window(self) -> tuple[slice, slice]:
        top, left, height, width, _ = self.box
        return slice(top, top + height), slice(left, left + width)

    def nearest(self) -> Ints:
        pixels = np.empty(self.xs.shape, np.int64)
        find_pixels(self.box, self.xs, self.ys, pixels)
        return pixels


class Sheet(NamedTuple):
    """One raster under some cells."""

    view: View
    values: Array
    """The box's pixels in one row, with NaN for barriers: heights, or costs above 0."""
    are_heights: bool
    blend: tuple[float, float] = (1.0, 1.0)
    """The columns and the rows over which heights are averaged."""
    sea_level: float | None = None
    is_cells: bool = False
    """Whether the pixels are the cells."""


class Picks(NamedTuple):
    """For each cell its value, or NaN, and the pixel that this comes from, or NOWHERE."""

    values: Array
    pixels: Ints


def tiles(
    views_of: Callable[[range, range], list[View]], rows: range, columns: range
) -> Iterator[tuple[range, range, list[View]]]:
    """Rows and columns that are few enough to resample at once, and the views of them with their halo."""
    is_wide = len(columns) > len(rows)
    longer = columns if is_wide else rows
    if len(longer) <= _TILE:
        views = views_of(with_halo(rows), with_halo(columns))
        pixels = max(view.box.height * view.box.width for view in views)
        if len(longer) <= HALO or pixels <= _MOST_PIXELS * (4 if len(longer) <= 4 * HALO else 1):
            yield rows, columns, views
            return
    middle = _TILE * -(-len(longer) // (2 * _TILE)) if len(longer) > _TILE else len(longer) // 2
    for half in longer[:middle], longer[middle:]:
        yield from tiles(views_of, *((rows, half) if is_wide else (half, columns)))


def with_halo(cells: range) -> range:
    return range(cells.start - HALO, cells.stop + HALO)


def place_of(part: range, whole: range) -> slice:
    return slice(part.start - whole.start, part.stop - whole.start)


def resample_sheets(sheets: Sequence[Sheet], inside: Bools) -> list[Picks]:
    """For the cells within the halo of the sheets' views. `inside` says which are cells of the world at all."""
    stations = [Stations(sheet.view.xs, sheet.view.ys, sheet.view.xs, sheet.view.ys) for sheet in sheets]
    picked = [sheet.view.nearest() for sheet in sheets]
    for pixels in picked:
        inside = inside & (pixels != NOWHERE)
    is_open = _keep_barriers(sheets, stations, picked, inside)
    roles, results = np.full(inside.shape, ON_LINE, np.uint8), []
    roles[inside], roles[is_open] = AWAY, FREE
    for sheet, at, pixels in zip(sheets, stations, picked, strict=True):
        values = sheet.values.take(pixels)
        values[pixels == NOWHERE] = np.nan
        if not sheet.is_cells:
            (_keep_heights if sheet.are_heights else _keep_costs)(sheet, at, roles, Picks(values, pixels))
        results.append(Picks(values[HALO:-HALO, HALO:-HALO], pixels[HALO:-HALO, HALO:-HALO]))
    return results


def _reach(spans: tuple[float, float]) -> tuple[int, int]:
    """From a line to its feet: past a cell, however the line lies."""
    return math.ceil(spans[0] - 0.05) + 1, math.ceil(spans[1] - 0.05) + 1


def _range(places: Floats, reach: float, size: int) -> tuple[int, int]:
    """The pixels within `reach` of any of `places`, and at least one."""
    low, high = places.min(), places.max()
    if not math.isfinite(low) or not math.isfinite(high):
        finite = places[np.isfinite(places)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    first = min(max(math.floor(low - reach), 0), size - 1)
    return first, max(min(math.ceil(high + reach), size), first + 1)


def _two_levels(box: Box, is_line: Bools, by_corners: bool) -> Relief:
    none = np.empty(0, np.int32)
    levels, standing = is_line.astype(np.float32), is_line.view(np.uint8)
    return Relief(box, levels, by_corners, standing, (0, 0), none, none, Flood.over(len(is_line)))


def _many_levels(view: View, levels: Array, standing: Bytes, by_corners: bool) -> Relief:
    passes, feet = np.full(len(levels), UNKNOWN, np.int32), np.empty(len(levels), np.int32)
    return Relief(view.box, levels, by_corners, standing, _reach(view.spans), passes, feet, Flood.over(len(levels)))


def _near(box: Box, marked: Bytes, xs: Floats, ys: Floats) -> Bools:
    near = np.zeros(xs.shape, bool)
    if marked.any():
        mark_near(box, marked, xs, ys, np.zeros((box.height + 1, box.width + 1), np.int32), near)
    return near


def _no_catch(shape: tuple[int, ...]) -> Catch:
    return Catch(np.full(shape, NOWHERE, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.float32))


def _caught(
    relief: Relief, at: Stations, roles: Array, levels: Array | None = None, strict: Bools | None = None
) -> Catch:
    """The cells of a line are joined by their sides: a diagonal step that slips between two gets it a third."""
    catch, near = _no_catch(roles.shape), _near(relief.box, relief.standing, at.xs, at.ys)
    if near.any():
        levels = np.zeros(near.shape, np.float32) if levels is None else np.where(roles < AWAY, levels, -np.inf)
        takers = Takers(
            roles.astype(np.uint8, copy=False), levels, near, np.zeros_like(near) if strict is None else strict
        )
        for axes in (0, 2):
            catch_lines(relief, at, takers, axes, catch.pixels.copy(), catch)
    return catch


def _moved(box: Box, at: Stations, catch: Catch) -> Stations:
    """With the cells that have caught a line standing where they met it."""
    if not len(cells := np.flatnonzero(catch.pixels != NOWHERE)):
        return at
    xs, ys, toward, share = at.xs.copy(), at.ys.copy(), catch.toward.flat[cells], catch.share.flat[cells]
    across = xs.flat[toward] - xs.flat[cells]
    xs.flat[cells] += share * (across - box.period * np.rint(across / box.period) if box.period else across)
    ys.flat[cells] += share * (ys.flat[toward] - ys.flat[cells])
    return at._replace(xs=xs % box.period if box.period else xs, ys=ys)


def _on_pixels(box: Box, at: Stations, pixels: Int32s) -> Stations:
    """With the cells that have a pixel standing at its centre."""
    xs, ys, has = at.xs.copy(), at.ys.copy(), pixels != NOWHERE
    rows, columns = np.divmod(pixels[has], box.width)
    xs[has], ys[has] = box.left + columns + 0.5 + NUDGE, box.top + rows + 0.5 + NUDGE
    return at._replace(xs=xs, ys=ys)


def _ways_through(box: Box, is_solid: Bools, at: Stations, solid_cells: Bools) -> Catch:
    """Passages count if their pixels are joined by sides, as walkers and water need."""
    return _caught(_two_levels(box, ~is_solid, by_corners=True), at, ~solid_cells * ON_LINE)


def _walls(
    box: Box, is_solid: Bools, at: Stations, open_cells: Bools, held: Bools, strict: Bools | None = None
) -> Int32s:
    relief = _two_levels(box, is_solid, by_corners=False)
    return _caught(relief, at, np.where(open_cells, held, ON_LINE), strict=strict).pixels


def _keep_barriers(sheets: Sequence[Sheet], stations: list[Stations], picked: list[Ints], inside: Bools) -> Bools:
    """Which cells are open. Moves `stations` onto passages, and sets `picked` to NOWHERE for the cells to block."""
    own = [np.isnan(sheet.values) for sheet in sheets]
    # Rasters with the same pixels have one set of barriers, which the first of them stands for.
    leaders = [next(i for i, other in enumerate(sheets) if _is_alike(sheet.view, other.view)) for sheet in sheets]
    barriers: dict[int, Bools] = {}
    for leader, is_barrier in zip(leaders, own, strict=True):
        if is_barrier.any():
            barriers[leader] = barriers[leader] | is_barrier if leader in barriers else is_barrier
    if not barriers:
        return inside
    ways = {
        leader: _ways_through(sheets[leader].view.box, solid, stations[leader], inside & solid[picked[leader]])
        for leader, solid in barriers.items()
        if not sheets[leader].is_cells
    }
    moves = _no_catch(inside.shape)
    for way in ways.values():
        moves = Catch(*(np.where(way.pixels != NOWHERE, new, old) for new, old in zip(way, moves, strict=True)))
    held, is_open = moves.pixels != NOWHERE, inside.copy()
    for index, (sheet, leader) in enumerate(zip(sheets, leaders, strict=True)):
        if held.any():
            at = stations[index] if sheet.is_cells else _moved(sheet.view.box, stations[index], moves)
            stations[index] = at = _on_pixels(sheet.view.box, at, ways[leader].pixels) if leader in ways else at
            picked[index] = sheet.view._replace(xs=at.xs, ys=at.ys).nearest()
        picked[index][own[index][picked[index]]] = NOWHERE
        is_open &= picked[index] != NOWHERE
    cut = np.zeros_like(is_open)
    for leader in ways:
        # A way round one raster's barrier may run into another's.
        strict = np.zeros_like(is_open)
        for other in barriers.keys() - {leader}:
            view = sheets[other].view
            strict |= _near(view.box, barriers[other].view(np.uint8), view.xs, view.ys)
        walls = _walls(sheets[leader].view.box, barriers[leader], stations[leader], is_open, held, strict)
        cut |= (taken := walls != NOWHERE)
        for index in np.flatnonzero(np.equal(leaders, leader)).tolist():
            picked[index][taken & own[index][walls]] = NOWHERE
    return is_open & ~cut


def _is_alike(view: View, other: View) -> bool:
    return view is other or (view.box == other.box and all(map(np.array_equal, view[1:3], other[1:3])))


def _low_and_high(sheet: Sheet, at: Stations, roles: Array, picks: Picks) -> list[tuple[Relief, Int32s]]:
    """The pixels of the lines that cells take. Costs count by their ratios, and cheap ground is joined by corners."""
    with np.errstate(over="ignore"):
        levels, own = (
            each.astype(np.float32, copy=False) if sheet.are_heights else np.log(each)
            for each in (sheet.values, picks.values)
        )
    contrasts = (_HEIGHT_CONTRAST, _HEIGHT_CONTRAST) if sheet.are_heights else (_ROAD_CONTRAST, _STRIP_CONTRAST)
    view, walled = sheet.view, np.fmin(levels, BARRIER)
    are_low, are_high = standing_pixels(view.box, walled, _reach(view.spans), contrasts)
    hollows = _many_levels(view, -walled, are_low, by_corners=sheet.are_heights)
    ridges = _many_levels(view, levels, are_high, by_corners=not sheet.are_heights)
    low = _caught(hollows, at, roles, -own)
    took, own = low.pixels != NOWHERE, own.copy()
    held = took | (are_low.take(picks.pixels) > 0)
    own[took] = np.minimum(own[took], levels[hollows.passes[low.pixels[took]]])
    high = _caught(ridges, _moved(view.box, at, low), roles + (held & (roles == FREE)), own)
    return [(hollows, low.pixels), (ridges, high.pixels)]


def _keep_costs(sheet: Sheet, at: Stations, roles: Array, picks: Picks) -> None:
    """A road is as cheap to follow as in the file, and a dear strip as dear to cross."""
    (hollows, roads), (ridges, strips) = _low_and_high(sheet, at, roles, picks)
    values, pixels = picks
    if (on_road := roads != NOWHERE).any():
        road = hollows.passes[roads[on_road]]
        pixels[on_road] = np.where(sheet.values[road] < values[on_road], road, pixels[on_road])
        values[on_road] = sheet.values[pixels[on_road]]
    excess = np.zeros(values.shape)
    weigh_strips(ridges, sheet.values, at, np.where(roles == FREE, pixels, NOWHERE), strips, excess)
    on_strip = strips != NOWHERE
    pixels[on_strip] = ridges.passes[strips[on_strip]]
    values[on_strip] = sheet.values[ridges.feet[strips[on_strip]]] + _shares(excess, *np.nonzero(on_strip))


def _shares(excess: Floats, rows: Ints, columns: Ints) -> Floats:
    """The cells of a strip that a crossing must pass share its cost. One with both banks beside it bears all."""
    own = excess[rows, columns]
    ring = np.minimum([excess[rows + i, columns + j] for i, j in _RING] / own, 1)
    is_bank = ring < 0.5
    has_both = (is_bank & ~np.roll(is_bank, 1, axis=0)).sum(axis=0) > 1
    shares: Floats = own / np.where(has_both, 1, 1 + (ring[:4] + ring[4:]).min(axis=0))
    return shares


def _keep_heights(sheet: Sheet, at: Stations, roles: Array, picks: Picks) -> None:
    """Heights are interpolated, but a crest is as high as in the file, and a channel as deep."""
    view, (values, pixels) = sheet.view, picks
    blend(view.box, sheet.values, at.xs, at.ys, *sheet.blend, values)
    if max(view.spans) > FINEST:
        lines = _low_and_high(sheet, at, roles, picks)
        for sign, (relief, caught) in zip((-1, 1), lines, strict=True):
            cells, further = np.flatnonzero(caught != NOWHERE), np.maximum if sign > 0 else np.minimum
            level = sheet.values[relief.passes[caught.flat[cells]]]
            further.at(values.ravel(), cells, level)
            # Where a line ends in ground of its own level, interpolation must leave no gap between the two.
            for beside in (cells + step for step in (-1, 1, -caught.shape[1], caught.shape[1])):
                reaches = sign * sheet.values[pixels.flat[beside]] >= sign * level
                reaches &= (roles.flat[beside] == FREE) & (lines[0][1].flat[beside] == NOWHERE)
                further.at(values.ravel(), beside[reaches], level[reaches])
    if sheet.sea_level is not None and max(view.spans) > FINEST_AT_SEA:
        keep = _keep_coasts if max(view.spans) > _BLOCKY else _keep_smooth_coasts
        keep(sheet, at, roles == FREE, picks, sheet.sea_level)


def _keep_coasts(sheet: Sheet, at: Stations, is_open: Bools, picks: Picks, sea_level: float) -> None:
    """Land is a barrier to the sea. A cell whose height would put it on the wrong side takes its pixel's."""
    box, (values, pixels), is_land = sheet.view.box, picks, ~(sheet.values < sea_level)
    straits = _ways_through(box, is_land, at, is_open & is_land[pixels]).pixels
    held = straits != NOWHERE
    pixels[held] = straits[held]
    spits = _walls(box, is_land, _on_pixels(box, at, straits), is_open & ~is_land[pixels], held)
    np.copyto(pixels, spits, where=(spits != NOWHERE) & ~np.isnan(sheet.values[spits]))
    is_wrong = is_open & ((values < sea_level) == is_land[pixels])
    values[is_wrong] = sheet.values[pixels[is_wrong]]


def _keep_smooth_coasts(sheet: Sheet, at: Stations, is_open: Bools, picks: Picks, sea_level: float) -> None:
    """Sea joins the centres of neighbouring pixels of sea, and land those of land."""
    pixels, reach = np.arange(len(sheet.values), dtype=np.int32), _reach(sheet.view.spans)
    for is_side, by_corners in (np.less, True), (np.greater_equal, False):
        is_line = is_side(sheet.values, sea_level)
        feet = np.full_like(pixels, is_line.argmin())
        relief = _two_levels(sheet.view.box, is_line, by_corners)._replace(reach=reach, passes=pixels, feet=feet)
        caught = _caught(relief, at, np.where(is_open, is_side(picks.values, sea_level) * ON_LINE, ON_LINE)).pixels
        np.copyto(picks.values, sheet.values[caught], where=caught != NOWHERE)
