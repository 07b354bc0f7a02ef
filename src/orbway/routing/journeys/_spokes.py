"""What crossing a patch of a flat world costs in each direction, worked out from all its cells.

A patch's hub is a cheap cell near its middle, so it lies on a road if there is one. A spoke is the cheapest way from
the hub to a side or a corner, and is given as the dearness of plain ground on which that would cost as much.
"""

import math

import numpy as np

from orbway.base._arrays import Floats
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import CHUNK, SIDE

SPOKES = 9
"""They are numbered as a 3 × 3 grid is read, so opposite ones add up to 8. The middle one is never used."""
_ROW = SIDE + 2
_OFF_CENTRE = 1 / SIDE**2
"""The share by which a cell must be cheaper to be the hub, for each squared cell width from the middle."""
_ALIKE = 1.5
"""Two costs within this ratio count as the same."""
_MOST_ROADS, _HOP_SHARE = 3, 0.2
"""A walker that keeps to another road than the hub's makes no hop between them, so only this share of one counts."""


@inline
def spoke_toward(across: int, down: int) -> int:
    return 3 * (min(max(down, -1), 1) + 1) + min(max(across, -1), 1) + 1


@inline
def _sweep(cells: Floats, heights: Floats, costs: Floats, limits: Floats, sign: int) -> bool:
    """Offer each cell the ways through the four neighbours that come before it. Tells whether any took one."""
    has_changed = False
    for count in range(_ROW + 1, _ROW * _ROW - _ROW - 1):
        at = count if sign > 0 else _ROW * _ROW - 1 - count
        for other, slant in (
            (at - sign, 0),
            (at - sign * _ROW, 0),
            (at - sign * _ROW - 1, 1),
            (at - sign * _ROW + 1, 1),
        ):
            through = costs[other] + (cells[at] + cells[other]) * (math.sqrt(0.5) if slant else 0.5)
            if through < costs[at] and abs(heights[at] - heights[other]) <= limits[slant]:
                flank = at - sign * _ROW
                if not slant or max(cells[flank], cells[at + other - flank]) < math.inf:
                    costs[at], has_changed = through, True
    return has_changed


@routine
def _spread(cells: Floats, heights: Floats, costs: Floats, limits: Floats) -> None:
    sign, count = 1, 0
    while _sweep(cells, heights, costs, limits, sign) or not count:
        sign, count = -sign, count + 1


@inline
def _hub_score(cells: Floats, at: int) -> float:
    return float(cells[at] * (1 + _OFF_CENTRE * ((at % _ROW - _ROW // 2) ** 2 + (at // _ROW - _ROW // 2) ** 2)))


@inline
def _other_hub(cells: Floats, costs: Floats, hub: int) -> int:
    """That of a road which doesn't meet the hub's within the patch, or 0."""
    other, least = wide(0), math.inf
    for at in range(_ROW * _ROW):
        if cells[at] <= _ALIKE * cells[hub] and costs[at] < math.inf:
            steps = abs(at % _ROW - hub % _ROW) + abs(at // _ROW - hub // _ROW)
            if costs[at] > _ALIKE * steps * cells[at] and _hub_score(cells, at) < least:
                other, least = at, _hub_score(cells, at)
    return other


@kernel
def _fill_spokes(dearness: Floats, ground: Floats, limits: Floats, work: Floats, spokes: Floats) -> None:
    """`work` has three rows of inf, each for a patch with a rim of one cell."""
    cells, heights, costs = work[0], work[1], work[2]
    for patch in range(len(dearness)):
        hub, least, is_even = wide(0), math.inf, True
        for place in range(CHUNK):
            u, v = place % SIDE, place // SIDE
            at = (v + 1) * _ROW + u + 1
            cells[at], heights[at], costs[at] = dearness[patch, place], ground[patch, place], math.inf
            is_even &= cells[at] == dearness[patch, 0]
            is_even &= u == 0 or abs(heights[at] - heights[at - 1]) <= limits[0]
            is_even &= v == 0 or abs(heights[at] - heights[at - _ROW]) <= limits[0]
            if _hub_score(cells, at) < least:
                hub, least = at, _hub_score(cells, at)
        for spoke in range(SPOKES):
            spokes[patch, spoke] = dearness[patch, 0] if is_even else math.inf
        if is_even or not hub:
            continue
        seed, roads = hub, 0
        while seed and roads < _MOST_ROADS:
            costs[seed] = _HOP_SHARE * costs[seed] if roads else 0.0
            _spread(cells, heights, costs, limits)
            seed, roads = _other_hub(cells, costs, hub), roads + 1
        for spoke in range(SPOKES):
            across, down = spoke % 3, spoke // 3
            for along in range(SIDE if spoke % 2 else 1):
                u = along if across == 1 else across // 2 * (SIDE - 1)
                v = along if down == 1 else down // 2 * (SIDE - 1)
                at = (v + 1) * _ROW + u + 1
                cost = (costs[at] if spoke % 2 else costs[at] * math.sqrt(0.5)) + cells[at] / 2
                spokes[patch, spoke] = min(spokes[patch, spoke], cost / (SIDE / 2))


def spokes_of(dearness: Floats, ground: Floats, limits: Floats) -> Floats:
    """[patch, spoke] from [patch, place], with inf for no way. `limits` are the most that a straight step and a
    diagonal one may rise."""
    spokes = np.empty((len(dearness), SPOKES))
    _fill_spokes(dearness, ground, limits, np.full((3, _ROW * _ROW), math.inf), spokes)
    return spokes
