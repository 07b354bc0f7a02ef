"""The second half of a patch's step: what crossed from other patches, the weather, the taps, and its next depths."""

import numpy as np

from orbway.base._arrays import Ints
from orbway.runtime._intrinsics import bits_to_float32, use_widest_vectors
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import CHUNK_BITS, NO_NODE
from orbway.water._borders import collect, show_borders
from orbway.water._lanes import larger, leaving
from orbway.water._momentum import top_up
from orbway.water._offshore import absorb_ripples
from orbway.water._open_sea import hold_level
from orbway.water._rainfall import Rainfall, losses_from, rain_onto
from orbway.water._schedule import FAST, SLOW, time_at, times_of
from orbway.water._series import Times, sums_at
from orbway.water._sheet import (
    AREA,
    DEPTH,
    END,
    FIRST,
    OPEN,
    RAIN,
    SOIL,
    SPEED,
    Sheet,
    outward,
    place_in_frame,
    row_for,
)
from orbway.water._survey import Spans, span_column
from orbway.water._taps import SPRING, STAGE, Taps, carried, tapped
from orbway.world.water_state._spans import FULL_AREA
from orbway.world.water_state._water_store import LEDGER_ENTRIES

_F = np.float32
_RAIN, _SOAKED, _EVAPORATED, _SEA, _EDGES = map(LEDGER_ENTRIES.index, ("rain", "soaked", "evaporated", "sea", "edges"))


@routine
def _weather(sheet: Sheet, rainfall: Rainfall, times: Times, patch: int, totals: Ints) -> None:
    use_widest_vectors()
    held, exposure, metrics = sheet.held[patch], sheet.exposure[patch], sheet.metrics[row_for(sheet.metrics, patch)]
    rained = soaked = evaporated = 0
    acts, fallen = False, sums_at(rainfall.hyetograph, times)
    if rainfall.runoff > 0 and fallen[1] > fallen[0]:
        for at in range(FIRST, END):
            area, intensity = np.float64(metrics[AREA + at]), exposure[RAIN + at]
            gain = rain_onto(fallen, held[at], area, intensity)
            held[at] += gain
            rained, acts = rained + int(gain), acts | (intensity > 0)
    if rainfall.soaking + rainfall.evaporation > 0:
        for at in range(FIRST, END):
            volume, is_open, soil = held[at], exposure[OPEN + at], exposure[SOIL + at]
            loss, vapour = losses_from(rainfall, times, volume, np.float64(metrics[AREA + at]), is_open, soil)
            held[at] = volume - vapour - loss
            soaked, evaporated = soaked + int(loss), evaporated + int(vapour)
            acts |= (volume > 0) & (rainfall.evaporation * is_open + rainfall.soaking * soil > 0)
    sheet.moving[patch] |= acts
    totals[_RAIN] += rained
    totals[_SOAKED] -= soaked
    totals[_EVAPORATED] -= evaporated


@inline
def _run_taps(spans: Spans, sheet: Sheet, taps: Taps, times: Times, patch: int, totals: Ints) -> None:
    for index in range(taps.rows[patch, 0], taps.rows[patch, 1]):
        tap = taps.taps[index]
        if spans.base[tap.node] != NO_NODE:
            at = place_in_frame(span_column(spans, tap.node))
            gain = tapped(spans, taps, wide(index), int(sheet.held[patch, at]), times)
            sheet.held[patch, at] += gain
            totals[tap.kind] += gain
            if tap.kind == STAGE:
                top_up(sheet.state[patch], wide(at), gain / FULL_AREA)
            sheet.moving[patch] |= gain != 0 or (tap.kind == SPRING and tap.end == 1)


@routine
def gauge(sheet: Sheet, patch: int) -> None:
    """Work out a patch's depths and haste from its volumes and speeds, and show them to the patches round it."""
    use_widest_vectors()
    state, held, per_area = sheet.state[patch], sheet.held[patch], sheet.per_area[row_for(sheet.per_area, patch)]
    gravity, most = _F(sheet.clock[0].gravity), np.int32(0)
    for at in range(FIRST, END):
        state[DEPTH + at] = held[at] * per_area[at]
    for at in range(FIRST, END):
        depth = state[DEPTH + at]
        wave, speed = np.sqrt(gravity * depth), leaving(outward(state, wide(SPEED), at))
        haste = larger(_F(SLOW[0]) * wave + _F(SLOW[1]) * speed, _F(FAST[0]) * wave + _F(FAST[1]) * speed)
        # The bits of positive floats are in the same order, and the greatest of integers can be found in lanes.
        most = larger(most, _F(haste if depth > 0 else _F(0)).view(np.int32))
    sheet.haste[patch] = bits_to_float32(np.uint32(most))
    show_borders(sheet, patch)


@kernel
def run_conduits(spans: Spans, sheet: Sheet, taps: Taps) -> None:
    """Between the halves of a beat, for those with no end in a roofed patch."""
    times = time_at(sheet, sheet.clock[0].now), time_at(sheet, sheet.clock[0].next)
    for index, conduit in enumerate(taps.conduits):
        a, b = span_column(spans, conduit.a), span_column(spans, conduit.b)
        here, there = (a >> CHUNK_BITS, place_in_frame(a)), (b >> CHUNK_BITS, place_in_frame(b))
        if NO_NODE in (spans.base[conduit.a], spans.base[conduit.b]) or sheet.roofed[here[0]] or sheet.roofed[there[0]]:
            continue
        amount, runs = carried(spans, taps, index, int(sheet.held[here]), int(sheet.held[there]), times)
        if runs:
            sheet.held[here] -= amount
            sheet.held[there] += amount
            sheet.moving[here[0]] = sheet.moving[there[0]] = True


@routine
def receive(spans: Spans, sheet: Sheet, rainfall: Rainfall, taps: Taps, totals: Ints, patch: int) -> None:
    exposed = rainfall.runoff + rainfall.soaking + rainfall.evaporation > 0
    came, times = collect(sheet, patch), times_of(sheet, patch)
    if exposed and not sheet.offshore[patch]:
        _weather(sheet, rainfall, times, patch, totals)
    if not sheet.roofed[patch]:
        _run_taps(spans, sheet, taps, times, patch, totals)
    if sheet.has_sea[patch]:
        totals[_SEA] += hold_level(spans, sheet, patch)
    if sheet.offshore[patch] and not (sheet.least[patch] or sheet.roofed[patch]):
        totals[_EDGES] += absorb_ripples(spans, sheet, patch)
    if came or exposed or sheet.haste[patch] or sheet.moving[patch]:
        gauge(sheet, patch)
    sheet.senders[patch, 1] = -1
