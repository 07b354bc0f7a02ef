"""Mending a DEM for water: its gaps, which would swallow a river, and its false pits, which would hold one back."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Ints, slices
from orbway.runtime._heap import Heap, pop, push
from orbway.runtime._kernels import kernel, routine, wide
from orbway.runtime._structs import Struct

_WIDEST_SEAM = 3
"""Cells."""
_VALLEY_SIDE, _LONGEST_CUT = 2, 32
"""Cells: how far to either side a valley is looked for, and how many of them one breach may cut."""
_STEP_COST = 1e-3
"""Metres of cut that a longer breach has to save with each cell."""
_UNKNOWN, _DRAINS, _HOLDS = range(3)


class Gaps(NamedTuple):
    heights: Floats
    """The ground, with its gaps filled."""
    is_wide: Bools
    """The cells of a gap that is too wide to tell what it hides."""


def _steps(width: int) -> tuple[int, ...]:
    """Along a row, a column and the two diagonals of a flattened grid."""
    return 1, width, width + 1, width - 1


@kernel
def _spread_inward(is_hole: Bools, width: int, queue: Ints) -> None:
    """Clear the holes that are joined to the first cell."""
    queue[0], is_hole[0], index, end = 0, False, 0, 1
    while index < end:
        for side in range(9):
            other = queue[index] + (side // 3 - 1) * width + side % 3 - 1
            if 0 <= other < len(is_hole) and is_hole[other]:
                queue[end], is_hole[other] = other, False
                end += 1
        index += 1


def _across(heights: Floats, cells: Ints, step: int) -> tuple[Floats, Ints]:
    """For some holes, the height on a line between the two ends of their run, and the run's length."""
    order = np.argsort(cells % step, kind="stable")
    ordered, places = cells[order], np.argsort(order)
    is_first = np.append(True, np.diff(ordered) != step)
    run = (np.cumsum(is_first) - 1)[places]
    before, after = ordered[is_first][run] - step, ordered[np.roll(is_first, -1)][run] + step
    low, high = heights[before], heights[after]
    return low + (high - low) * (cells - before) / (after - before), (after - before) // step - 1


def _seams(padded: Floats) -> Bools:
    """The holes with ground close by at both ends of three lines through them, as between two tiles of a mosaic."""
    is_known, lines = ~np.isnan(padded).ravel(), np.zeros(padded.size, np.uint8)
    for step in _steps(padded.shape[1]):
        ahead, behind = (
            np.any([np.roll(is_known, way * step * cells) for cells in range(1, _WIDEST_SEAM + 1)], axis=0)
            for way in (1, -1)
        )
        lines += ahead & behind
    return ~is_known & (lines >= 3)


def fill_gaps(ground: Floats) -> Gaps:
    """Fill the holes that ground encloses, and seams. The others are the map's outside.

    Four lines cross a gap. Where a channel or a dyke runs through it, the one along that differs most from the rest.
    """
    if not np.isnan(ground).any():
        return Gaps(ground, np.zeros(ground.shape, np.bool_))
    padded, inner = np.pad(ground, _WIDEST_SEAM, constant_values=np.nan), (slice(_WIDEST_SEAM, -_WIDEST_SEAM),) * 2
    heights, width, is_seam = padded.ravel(), padded.shape[1], _seams(padded)
    is_gap, is_wide = np.isnan(heights) & ~is_seam, np.zeros(padded.shape, np.bool_)
    _spread_inward(is_gap, width, np.empty(np.count_nonzero(is_gap), np.int64))
    if len(cells := np.flatnonzero(is_gap | is_seam)):
        lines, lengths = map(np.array, zip(*(_across(heights, cells, step) for step in _steps(width)), strict=True))
        is_known = ~np.isnan(lines).all(axis=0)
        cells, lines = cells[is_known], np.sort(lines[:, is_known], axis=0)
        oddest = np.nanargmax(np.abs(lines - np.nanmedian(lines, axis=0)).round(6), axis=0)
        heights[cells] = lines[oddest, np.arange(len(cells))]
        is_wide.flat[cells] = lengths[:2, is_known].min(axis=0) > _WIDEST_SEAM
    return Gaps(padded[inner], is_wide[inner])


class _Land(Struct):
    """By cell of a flattened grid with a border."""

    heights: Floats
    floors: Floats
    """The lowest that each may be cut to; inf where water can't go."""
    state: Bytes
    parents: Ints
    """From 1, for the cells that the present search has reached."""
    cuts: Bytes
    """How many cells the way there cuts."""
    reached: Ints
    sides: Ints


@routine
def _leads_upstream(land: _Land, end: int, level: float) -> bool:
    """Whether a way to the map's edge is long, and hasn't come half of the way down from its highest sill."""
    cell, sill = end, level
    while land.cuts[cell]:
        cell, sill = land.parents[cell] - 1, max(sill, land.heights[cell])
    return bool(land.cuts[end] > _VALLEY_SIDE and 2 * land.heights[end] > sill + level)


@routine
def _breach(land: _Land, heap: Heap, pit: int) -> bool:
    """Cut the cheapest level way from a pit to lower ground, if there is one. Tells whether anything was cut."""
    level, count, end = land.heights[pit], 1, -1
    heap.size[0], land.parents[pit], land.cuts[pit], land.reached[0] = 0, pit + 1, 0, pit
    push(heap, pit, 0.0)
    while heap.size[0] and end < 0:
        cell, cost = pop(heap)
        for side in land.sides:
            other = cell + side
            if land.parents[other] or land.floors[other] > level:
                continue
            rise = land.heights[other] - level
            if rise == -np.inf and _leads_upstream(land, cell, level):
                continue
            if rise < 0 or (rise == 0 and land.state[other] == _DRAINS):
                end = cell
            elif land.cuts[cell] + (rise > 0) <= _LONGEST_CUT and (rise > 0 or land.state[other] != _HOLDS):
                land.parents[other], land.cuts[other] = cell + 1, land.cuts[cell] + (rise > 0)
                land.reached[count] = other
                count += 1
                push(heap, other, cost + rise + _STEP_COST * (rise > 0))
    is_cut, state = end >= 0 and land.cuts[end] > 0, _DRAINS if end >= 0 else _HOLDS
    while end >= 0 and end != pit:
        land.heights[end], land.state[end] = level, _DRAINS
        end = land.parents[end] - 1
    for index in range(count):
        cell = land.reached[index]
        land.parents[cell] = 0
        if land.cuts[cell] == 0:
            land.state[cell] = state
    return is_cut


@kernel
def _breach_all(land: _Land, heap: Heap, pits: Ints) -> int:
    breached = 0
    for pit in pits:
        if land.state[pit] == _UNKNOWN:
            breached += _breach(land, heap, wide(pit))
    return breached


def _floors(heights: Array, width: int) -> Floats:
    """Where the ground rises on both sides of a cell, the valley's true floor may lie as far below it."""
    rises = np.zeros(len(heights))
    for step in _steps(width):
        left, right = (
            np.maximum.reduce([np.roll(heights, way * step * cells) for cells in range(1, _VALLEY_SIDE + 1)])
            for way in (1, -1)
        )
        # A side that runs off the map is taken to be like the other.
        rises = np.fmax(rises, np.fmin(left, right) - heights)
    return np.asarray(heights - rises)


def breach_pits(ground: Floats, is_solid: Bools, is_outlet: Bools, has_open_edges: bool) -> tuple[Floats, int]:
    """The ground with a level trench out of each false pit, and the number of those.

    A DEM misses the floor of a valley that is narrower than its cells, which leaves sills across it. So a pit is false
    if a way out only deepens a valley, by no more than its sides rise. A dyke, an embankment and a basin's rim have no
    such sides, and stay.
    """
    padded, inner = np.pad(ground, _VALLEY_SIDE, constant_values=np.nan), (slice(_VALLEY_SIDE, -_VALLEY_SIDE),) * 2
    heights, width = padded.ravel(), padded.shape[1]
    floors, is_outside, sides = _floors(heights, width), np.isnan(heights), np.array([1, width, -1, -width])
    is_barred, is_outlet = (np.pad(mask, _VALLEY_SIDE).ravel() for mask in (is_solid, is_outlet))
    heights[is_outside] = floors[is_outside] = -np.inf if has_open_edges else np.inf
    floors[is_barred & ~is_outside] = np.inf
    np.maximum(floors, heights, out=floors, where=is_outlet)
    state = np.where(is_outlet, _DRAINS, _UNKNOWN).astype(np.uint8)
    for side in sides:
        state[np.roll(np.where(floors < np.inf, heights, np.inf), side) < heights] = _DRAINS
    pits = np.flatnonzero((state == _UNKNOWN) & np.isfinite(floors))
    size = len(heights)
    land = _Land(heights, floors, state, np.zeros(size, np.int64), np.zeros(size, np.uint8), np.zeros(size, int), sides)
    heap = Heap(np.zeros(size), np.zeros(size, np.int64), np.zeros(1, np.int64))
    breached = sum(_breach_all(land, heap, part) for part in slices(pits[np.argsort(heights[pits], kind="stable")]))
    return np.where(np.isnan(ground), np.nan, padded[inner]), breached
