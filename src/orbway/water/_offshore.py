"""The sea that goes on beyond a map's open edges. It takes what a river brings, and stays asleep.

A patch is offshore if it is all under the sea's level, and such patches join it to the edge. Whenever it holds no more
than a ripple, it is put back at that level and at rest. A higher wave or a current runs through it as through any
water.
"""

import numpy as np

from orbway.base._arrays import Bools
from orbway.geometry._shape import EAST, SIDES, SOUTH
from orbway.runtime._intrinsics import use_widest_vectors
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, SIDE, Layout, extent_of, neighbor_of
from orbway.store._terrain import Terrain
from orbway.water._lanes import larger
from orbway.water._momentum import stop
from orbway.water._sheet import AREA, BED, CLOSED, DEPTH, END, FIRST, FLOW, FRAME, Sheet, place_at, sky_base
from orbway.water._survey import Spans
from orbway.world.water_state._spans import FULL_AREA, WaterArrays, base_of, height_step, is_open, water_bed

_RIPPLE = 0.02
"""Metres."""
_F = np.float32


@routine
def _is_submerged(terrain: Terrain, arrays: WaterArrays, patch: int, sea: int) -> bool:
    first, (across, down) = (
        len(arrays.volume) - terrain.layout.columns + patch * CHUNK,
        extent_of(terrain.layout, patch),
    )
    for row in range(first, first + down * SIDE, SIDE):
        for node in range(row, row + across):
            if not is_open(terrain, node) or water_bed(terrain, arrays, base_of(terrain, node)) >= sea:
                return False
    return True


@inline
def _patch_beside(layout: Layout, patch: int, side: int) -> int:
    """Or -1."""
    across, down = extent_of(layout, patch)
    column = patch * CHUNK + (across - 1) * (side == EAST) + (down - 1) * SIDE * (side == SOUTH)
    beside = neighbor_of(layout, column, side)
    return -1 if beside == NO_COLUMN else beside >> CHUNK_BITS


@kernel
def find_offshore(terrain: Terrain, arrays: WaterArrays, sea: int, offshore: Bools) -> None:
    """Of a whole flat world. `offshore` begins all false."""
    layout, index, end = terrain.layout, 0, 0
    for patch in range(len(offshore)):
        for side in range(SIDES):
            if _patch_beside(layout, patch, side) < 0:
                if _is_submerged(terrain, arrays, patch, sea):
                    arrays.queue[end], offshore[patch], end = patch, True, end + 1
                break
    while index < end:
        for side in range(SIDES):
            other = _patch_beside(layout, wide(arrays.queue[index]), side)
            if other >= 0 and not offshore[other] and _is_submerged(terrain, arrays, other, sea):
                arrays.queue[end], offshore[other], end = other, True, end + 1
        index += 1


@routine
def absorb_ripples(spans: Spans, sheet: Sheet, patch: int) -> int:
    """Returns the volume that this adds."""
    use_widest_vectors()
    state, held, metrics, clock = sheet.state[patch], sheet.held[patch], sheet.metrics[0], sheet.clock[0]
    sea = _F(clock.sea - spans.bed[sky_base(spans, patch * CHUNK)]) + state[BED + place_at(0, 0)]
    ripple = _F(_RIPPLE / height_step(sheet.layout.shape))
    # A wave's flow is its height times its speed.
    most, waves, gained = ripple * ripple * _F(clock.gravity), np.int32(0), 0
    for at in range(FIRST, END):
        height, flow = _F(held[at] / FULL_AREA) + state[BED + at] - sea, abs(state[FLOW + at])
        flow = larger(flow, abs(state[FLOW + FRAME + at]))
        is_wave = (abs(height) > ripple) | (flow * flow > most * state[DEPTH + at])
        waves = np.int32(waves + (is_wave & (metrics[AREA + at] > 0) & (state[BED + at] < CLOSED)))
    if waves:
        return 0
    for at in range(FIRST, END):
        volume = np.float64(sea - state[BED + at]) * metrics[AREA + at] if state[BED + at] < CLOSED else 0.0
        gained, held[at] = gained + int(volume - held[at]), volume
    stop(state)
    sheet.moving[patch] = False
    return gained
