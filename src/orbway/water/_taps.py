"""Springs and drains at work."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import CHUNK_BITS, NO_NODE
from orbway.water._survey import Spans, room_left, shift, span_column
from orbway.world.water_state._spans import DEEPEST, FULL_AREA
from orbway.world.water_state._water_store import WaterStore

WHOLE_TICK = (0.0, 1.0)
"""A part of a tick is from one share of it to another."""
_WHOLE_UNIT = 2**32


class Taps(NamedTuple):
    """A world's springs or its drains, in the order of their cells."""

    nodes: Ints
    whole: Ints
    fraction: Ints
    """The units that each passes in a tick: a whole number, and a part of one out of 2³²."""
    left: Ints
    """Scratch for what found no room."""


def make_taps(water_store: WaterStore, rates: dict[int, float], tick_seconds: float) -> Taps:
    nodes = np.array(list(rates), np.int64)
    order = np.lexsort(water_store.store.cells_of(nodes).T)
    return taps_at(water_store, nodes[order], np.array(list(rates.values()))[order], tick_seconds)


def taps_at(water_store: WaterStore, nodes: Ints, rates: Floats, tick_seconds: float) -> Taps:
    ticks_per_second = 1 / tick_seconds
    most = DEEPEST * FULL_AREA * water_store.unit * ticks_per_second
    per_tick = np.minimum(rates, most) / water_store.unit / ticks_per_second
    fraction, whole = np.modf(per_tick)
    return Taps(nodes, whole.astype(np.int64), (fraction * _WHOLE_UNIT).astype(np.int64), np.zeros_like(nodes))


@inline
def amount_in(taps: Taps, index: int, clock: int, part: tuple[float, float]) -> int:
    """The units that a tap passes in a part of one tick. Parts of a unit add up over the ticks."""
    # The product may wrap round, which leaves its low bits as they should be.
    before = (taps.fraction[index] * clock) & (_WHOLE_UNIT - 1)
    amount = taps.whole[index] + (before + taps.fraction[index]) // _WHOLE_UNIT
    return int(amount * part[1]) - int(amount * part[0])


@inline
def water_above(spans: Spans, node: int) -> int:
    """The volume over the bottom of an open cell, less what is about to leave."""
    base, area = wide(spans.base[node]), spans.area[span_column(spans, node)]
    return int(spans.volume[base] + spans.change[base] - (spans.bed[node] - spans.bed[base]) * area)


@kernel
def feed(spans: Spans, springs: Taps, clock: int, part: tuple[float, float]) -> tuple[int, bool]:
    """Add the water of the springs in open cells. Returns its volume, and whether any is `left` for want of room."""
    fed, overflows = 0, False
    for index, node in enumerate(springs.nodes):
        base, column = wide(spans.base[node]), span_column(spans, node)
        if base == NO_NODE:
            springs.left[index] = 0
            continue
        amount, room = amount_in(springs, index, clock, part), max(room_left(spans, base, column), 0)
        fits = min(amount, room)
        shift(spans, base, column, fits)
        spans.awake[column >> CHUNK_BITS] |= room > 0
        springs.left[index] = amount - fits
        fed, overflows = fed + fits, overflows or fits < amount
    return fed, overflows


@kernel
def drain(spans: Spans, drains: Taps, clock: int, part: tuple[float, float]) -> int:
    """Enter in `change` what drains take of the water above the bottom of their cells, and return its sum."""
    drained = 0
    for index, node in enumerate(drains.nodes):
        base, column = wide(spans.base[node]), span_column(spans, node)
        if base == NO_NODE:
            continue
        above = water_above(spans, node)
        if above > 0:
            taken = min(amount_in(drains, index, clock, part), above)
            spans.change[base] -= taken
            spans.awake[column >> CHUNK_BITS] = True
            drained += taken
    return drained
