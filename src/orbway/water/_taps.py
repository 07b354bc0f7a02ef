"""Where water enters, leaves or is carried: taps, which have one cell, and conduits, which have two.

The rules say how much moves between two times. The kernels here apply them to the world's own volumes.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Int32s, Ints
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK_BITS, NO_NODE
from orbway.water._series import Times, sums_at, value_at, whole_units
from orbway.water._survey import Spans, shift, span_column
from orbway.world.water_state._spans import DEEPEST, height_step, metres_to_height
from orbway.world.water_state._water_store import LEDGER_ENTRIES

SPRING, DRAIN, STAGE = (LEDGER_ENTRIES.index(entry) for entry in ("sources", "drains", "stages"))
"""A tap's kind is its place in the ledger."""
TAP = np.dtype([("kind", "i8"), ("node", "i8"), ("first", "i8"), ("end", "i8"), ("factor", "f8"), ("peak", "f8")])
"""Its series is some rows of the knots. A rate is the value times `factor`, in units a second."""
CONDUIT = np.dtype([("a", "i8"), ("b", "i8"), ("rate", "f8"), ("width", "f8"), ("height", "f8"), ("length", "f8")])
"""A pump has a rate, in units a second. A culvert has metres."""

_WEIR, _ORIFICE, _DROWNED_FROM = 0.49, 0.6, 1.2
"""Henderson's (1966) inlet of a box with square edges: a weir, and an orifice once the head is 1.2 of its height."""
_END_LOSSES, _CONCRETE = 1.5, 0.013
_HALVINGS = 10


class Taps(Struct):
    """All are in the order of their cells."""

    taps: Array
    knots: Floats
    rows: Int32s
    """[patch] is its first tap, and the one after its last."""
    left: Ints
    """[tap] is what a spring found no room for."""
    conduits: Array
    gravity: float
    unit: float


@inline
def _above(spans: Spans, node: int, volume: int) -> int:
    """The part of a span's volume that lies over the bottom of one of its cells."""
    return int(volume - (spans.bed[node] - spans.bed[spans.base[node]]) * spans.area[span_column(spans, node)])


@inline
def _capacity(spans: Spans, node: int) -> int:
    return wide(spans.headroom[spans.base[node]]) * wide(spans.area[span_column(spans, node)])


@routine
def tapped(spans: Spans, taps: Taps, index: int, volume: int, times: Times) -> int:
    """What a tap adds to the `volume` of its open cell's span, or below 0 takes from it."""
    tap = taps.taps[index]
    knots, node, capacity = taps.knots[tap.first : tap.end], tap.node, _capacity(spans, tap.node)
    if tap.kind == STAGE:
        depth = metres_to_height(spans.layout.shape, value_at(knots, times[1])) - spans.bed[spans.base[node]]
        return int(min(min(max(depth, 0), DEEPEST) * spans.area[span_column(spans, node)], capacity) - volume)
    amount = whole_units(tap.factor, sums_at(knots, times))
    if tap.kind == DRAIN:
        return -int(min(amount, max(_above(spans, node, volume), 0)))
    fits = min(amount, max(capacity - volume, 0))
    taps.left[index] = min(amount, 2.0**40) - fits
    return int(fits)


@inline
def _through_culvert(culvert: Any, gravity: float, head: float, fall: float) -> float:
    """Cubic metres a second, for metres of water over the invert and over the far surface: the lesser control."""
    width, height = culvert.width, culvert.height
    if head < _DROWNED_FROM * height:
        inlet = _WEIR * width * head * math.sqrt(gravity * head)
    else:
        inlet = _ORIFICE * width * height * math.sqrt(2 * gravity * (head - _ORIFICE * height))
    area = width * min(head, height)
    radius = area / (2 * (width + height) if head > height else width + 2 * head)
    losses = _END_LOSSES + 2 * 9.80665 * _CONCRETE**2 * culvert.length / radius ** (4 / 3)
    return float(min(inlet, area * math.sqrt(2 * gravity * fall / losses)))


@inline
def _settled_rate(culvert: Any, gravity: float, head: float, fall: float, drawn: float, closed: float) -> float:
    """The rate that suits the levels it leaves. Each m³/s lowers the head by `drawn`, and the fall by `closed`."""
    low, high = 0.0, min(_through_culvert(culvert, gravity, head, fall), head / drawn, fall / closed)
    for _ in range(_HALVINGS if high > 0 else 0):
        rate = (low + high) / 2
        is_low = rate < _through_culvert(culvert, gravity, head - rate * drawn, fall - rate * closed)
        low, high = (rate, high) if is_low else (low, rate)
    return high


@routine
def carried(spans: Spans, taps: Taps, index: int, at_a: int, at_b: int, times: Times) -> tuple[int, bool]:
    """What a conduit with open ends takes from the volume at `a` to that at `b`, or back, and whether it is running."""
    conduit = taps.conduits[index]
    a, b, way = conduit.a, conduit.b, 1
    if conduit.rate:
        amount, most = whole_units(conduit.rate, times), np.inf
    else:
        area_a, area_b = spans.area[span_column(spans, a)], spans.area[span_column(spans, b)]
        surface_a, surface_b = spans.bed[spans.base[a]] + at_a / area_a, spans.bed[spans.base[b]] + at_b / area_b
        head, fall = max(surface_a, surface_b) - max(spans.bed[a], spans.bed[b]), abs(surface_a - surface_b)
        if head <= 0:
            return 0, False
        step = height_step(spans.layout.shape)
        upper, both = area_a if surface_a > surface_b else area_b, 1 / (1 / area_a + 1 / area_b)
        moved = (times[1] - times[0]) / taps.unit * step
        rate = _settled_rate(conduit, taps.gravity, head * step, fall * step, moved / upper, moved / both)
        amount, most = whole_units(rate / taps.unit, times), min(fall * both, head * upper)
        if surface_a < surface_b:
            a, b, at_a, at_b, way = b, a, at_b, at_a, -1
    most = max(min(most, _above(spans, a, at_a), _capacity(spans, b) - at_b), 0)
    return way * int(min(amount, most)), bool(most >= 1)


@kernel
def work_taps(spans: Spans, taps: Taps, served: Bools, draining: bool, times: Times, totals: Ints) -> bool:
    """Run the drains of the `served` patches, by `change`, or else the other taps. Tells if any has some `left`."""
    overflows = False
    for index, tap in enumerate(taps.taps):
        base, column = wide(spans.base[tap.node]), span_column(spans, tap.node)
        taps.left[index] = 0
        if base == NO_NODE or (tap.kind == DRAIN) != draining or not served[column >> CHUNK_BITS]:
            continue
        gain = tapped(spans, taps, index, spans.volume[base] + spans.change[base], times)
        if draining:
            spans.change[base] += gain
        else:
            shift(spans, base, column, gain)
        totals[tap.kind] += gain
        spans.awake[column >> CHUNK_BITS] |= gain != 0 or (tap.kind == SPRING and not taps.left[index])
        overflows |= taps.left[index] > 0
    return overflows


@kernel
def work_conduits(spans: Spans, taps: Taps, served: Bools, times: Times, running: Bools) -> None:
    """Run those that have an end in a `served` patch, and mark the patches in which one is `running`."""
    for index, conduit in enumerate(taps.conduits):
        a, b = wide(spans.base[conduit.a]), wide(spans.base[conduit.b])
        here, there = span_column(spans, conduit.a), span_column(spans, conduit.b)
        if a == NO_NODE or b == NO_NODE or not (served[here >> CHUNK_BITS] or served[there >> CHUNK_BITS]):
            continue
        amount, runs = carried(spans, taps, index, spans.volume[a], spans.volume[b], times)
        if runs:
            running[here >> CHUNK_BITS] = running[there >> CHUNK_BITS] = True
            shift(spans, a, here, -amount)
            shift(spans, b, there, amount)
            spans.awake[here >> CHUNK_BITS] = spans.awake[there >> CHUNK_BITS] = True
