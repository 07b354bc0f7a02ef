"""One tick of water running from each span to the lower ones beside it.

Every flux comes from the state before the tick and is a whole number, so neither the order of the patches nor
the number of threads can change the result.
"""

from typing import NamedTuple

from orbway.base._arrays import Ints
from orbway.geometry._shape import SIDES
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, neighbor_of
from orbway.store._terrain import Terrain
from orbway.water._survey import (
    INNER_STEPS,
    Spans,
    bases_within,
    connections,
    is_full,
    note_wet,
    room_left,
    shift,
    show_cell,
    span_column,
)
from orbway.world.water_state._spans import LEAST_DROP

_PARTS = SIDES + 1
"""A span keeps a share as large as each side's. With less, the two colours of a chessboard swap water for ever."""
_DREGS = 32
"""Less volume than this runs off whole, so that a slope dries completely."""


class Parcels(NamedTuple):
    """Water bound for other patches, which another thread may be working on."""

    base: Ints
    amount: Ints


@inline
def _flux(volume: int, drop: int, area: int, other_area: int) -> int:
    # Written without a branch: on rough water the sign of the drop can't be predicted.
    most = min(volume, drop * min(area, other_area)) * (drop >= LEAST_DROP)
    return wide(unsigned(most) // unsigned(_PARTS))


@inline
def _send(spans: Spans, parcels: Parcels, sent: int, column: int, beside: int, other: int, amount: int) -> int:
    if (column ^ beside) < CHUNK:
        spans.change[unsigned(other)] += amount
        if amount > 0:
            note_wet(spans, other)
    else:
        parcels.base[unsigned(sent)], parcels.amount[unsigned(sent)] = other, amount
        sent += amount > 0
    return sent


@routine
def _leave_any(spans: Spans, parcels: Parcels, sent: int, base: int, column: int, found: Ints) -> tuple[int, int]:
    """Send water out of any span. Returns the number of parcels and the volume that left."""
    volume, count = spans.volume[base], connections(spans, base, column, found)
    lowest, steepest, leaving = -1, LEAST_DROP - 1, 0
    for index in range(count):
        other, beside = found[index, 0], found[index, 1]
        if is_full(spans, other, beside):
            continue
        drop = spans.surface[base] - spans.surface[other]
        # One side can join as many spans as either column has, and all of them together may take one share.
        share = max(spans.stack[column], spans.stack[beside])
        room = room_left(spans, other, beside) // (SIDES * spans.stack[column])
        if volume >= _DREGS:
            amount = min(_flux(volume, drop, wide(spans.area[column]), wide(spans.area[beside])) // share, room)
            sent = _send(spans, parcels, sent, column, beside, other, amount)
            leaving += amount
        elif drop > steepest and room >= volume:
            lowest, steepest = index, drop
    if lowest >= 0:
        return _send(spans, parcels, sent, column, found[lowest, 1], found[lowest, 0], volume), volume
    return sent, leaving


@inline
def _leave_inner(spans: Spans, base: int, column: int) -> int:
    """`_leave_any` inside a patch where nothing has a roof, which is most places. Returns the volume that left."""
    volume, surface = spans.volume[unsigned(base)], spans.surface[unsigned(base)]
    area, leaving = wide(spans.area[unsigned(column)]), 0
    for side in range(SIDES):
        other, beside = unsigned(base + INNER_STEPS[side]), unsigned(column + INNER_STEPS[side])
        amount = _flux(volume, surface - spans.surface[other], area, wide(spans.area[beside]))
        spans.change[other] += amount
        leaving += amount
    return leaving


@inline
def _is_open_ground(spans: Spans, column: int) -> bool:
    """Whether a column and the four beside it have one span each, under the sky."""
    lowest = spans.only[unsigned(column)]
    for side in range(SIDES):
        beside = neighbor_of(spans.layout, column, side)
        if beside == NO_COLUMN:
            return False
        lowest = min(lowest, spans.only[unsigned(beside)])
    return bool(lowest >= 0)


@inline
def _leave_open_ground(spans: Spans, parcels: Parcels, sent: int, base: int, column: int) -> tuple[int, int]:
    """`_leave_any` at the border of a patch, or where the level changes, when nothing has a roof."""
    volume, surface = spans.volume[unsigned(base)], spans.surface[unsigned(base)]
    area, leaving = wide(spans.area[unsigned(column)]), 0
    for side in range(SIDES):
        beside = neighbor_of(spans.layout, column, side)
        other = wide(spans.only[unsigned(beside)])
        amount = _flux(volume, surface - spans.surface[unsigned(other)], area, wide(spans.area[unsigned(beside)]))
        sent = _send(spans, parcels, sent, column, beside, other, amount)
        leaving += amount
    return sent, leaving


@kernel
def plan_flow(spans: Spans, patches: Ints, parcels: Parcels, found: Ints) -> int:
    """Enter what leaves the spans of `patches` in `change` and `parcels`, and return the number of parcels.

    A patch stays awake if any water leaves a span in it.
    """
    sent = wide(0)
    for patch in patches:
        moved = 0
        for first in range(patch * CHUNK, len(spans.volume), spans.columns):
            for place in range(bases_within(spans, first)):
                base, column = first + place, patch * CHUNK + place
                volume = spans.volume[unsigned(base)]
                if volume == 0:
                    continue
                if volume >= _DREGS and spans.inner[unsigned(column)]:
                    leaving = _leave_inner(spans, base, column)
                elif volume >= _DREGS and not spans.only_roofed and _is_open_ground(spans, column):
                    sent, leaving = _leave_open_ground(spans, parcels, sent, base, column)
                else:
                    sent, leaving = _leave_any(spans, parcels, sent, base, column, found)
                spans.change[unsigned(base)] -= leaving
                moved |= leaving
        spans.awake[patch] = moved != 0
        spans.flowed[patch] |= moved != 0
    return sent


@kernel
def deliver(spans: Spans, parcels: Parcels, count: int) -> None:
    for index in range(count):
        base = parcels.base[index]
        spans.change[base] += parcels.amount[index]
        note_wet(spans, base)
        spans.awake[span_column(spans, base) >> CHUNK_BITS] = True


@kernel
def apply_flow(terrain: Terrain, spans: Spans, patches: Ints) -> None:
    """Add `change` to the volumes of `patches`, and store their water levels."""
    for patch in patches:
        for first in range(patch * CHUNK, len(spans.volume), spans.columns):
            for place in range(bases_within(spans, first)):
                base = first + place
                if spans.base[unsigned(base)] != base:
                    continue
                change = spans.change[unsigned(base)]
                if change != 0:
                    spans.change[unsigned(base)] = 0
                    shift(spans, base, patch * CHUNK + place, change)
                show_cell(terrain, spans, base, base)
                node = base + spans.columns
                while node < len(spans.base) and spans.base[unsigned(node)] == base:
                    if spans.surface[unsigned(base)] <= spans.bed[unsigned(node)] and not terrain.water_level[node]:
                        break
                    show_cell(terrain, spans, node, base)
                    node += spans.columns
