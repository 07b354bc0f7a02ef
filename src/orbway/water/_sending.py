"""The first half of a patch's step: the speeds of its faces, and the volumes that they move.

The cell that water leaves decides how much, in whole units, so none is lost and no result depends on the order of
the patches.
"""

from typing import Any

import numpy as np

from orbway.base._arrays import Array, Int32s, Ints
from orbway.runtime._intrinsics import use_widest_vectors
from orbway.runtime._kernels import inline, routine, wide
from orbway.runtime._structs import Struct
from orbway.water._borders import fetch_across, look_across, post
from orbway.water._lanes import NEGLIGIBLE, fetch, larger, leaving, smaller
from orbway.water._momentum import NEXT_FLOW, NEXT_SPEED, SCRATCH_SIZE, SHARE, Step, brake, drive, is_astir, stop
from orbway.water._outlets import drive_outlets, spilled
from orbway.water._schedule import times_of
from orbway.water._sheet import (
    AREA,
    BED,
    CLOSED,
    DEPTH,
    END,
    END_V,
    FIRST,
    FIRST_V,
    FLOW,
    FRAME,
    ROW,
    SPEED,
    STATE_SIZE,
    Sheet,
    outward,
    row_for,
)
from orbway.water._survey import Spans
from orbway.world.water_state._spans import FULL_AREA
from orbway.world.water_state._water_store import LEDGER_ENTRIES

_F = np.float32
_ZERO, _ONE, _FOUR, _UNITS, _SPARE, _MOST_SENT = map(_F, (0, 1, 4, FULL_AREA, 0.999, 2**28))
_GOLDEN = 40503
"""Out of 2¹⁶. Its multiples spread as evenly as any can."""
_EDGES = LEDGER_ENTRIES.index("edges")


class Scratch(Struct):
    """One thread's."""

    faces: Array
    sent: Int32s
    totals: Ints
    """What is yet to be entered in the ledger."""


def make_scratch() -> Scratch:
    return Scratch(
        np.zeros(SCRATCH_SIZE, np.float32), np.zeros(2 * FRAME, np.int32), np.zeros(len(LEDGER_ENTRIES), np.int64)
    )


@inline
def _send_faces(
    state: Array, scratch: Scratch, units: Any, dither: Any, pair: int, stride: int, first: int, end: int
) -> None:
    faces, sent = scratch.faces, scratch.sent
    for at in range(first, end):
        flow = faces[NEXT_FLOW + pair + at]
        forward = _ONE if flow > _ZERO else _ZERO
        share = faces[SHARE + at] * forward + faces[SHARE + at + stride] * (_ONE - forward)
        state[SPEED + pair + at], state[FLOW + pair + at] = faces[NEXT_SPEED + pair + at] * share, flow * share
        volume = smaller(abs(flow * share) * units + dither, _MOST_SENT)
        sent[pair + at] = np.int32(volume if flow > _ZERO else -volume)


@routine
def _move_water(sheet: Sheet, scratch: Scratch, step: Step, patch: int, following: int) -> None:
    """From the next flows to the volumes that they move, inside the patch and out of it."""
    use_widest_vectors()
    state, metrics = sheet.state[patch], sheet.metrics[row_for(sheet.metrics, patch)]
    faces, sent, held, units = scratch.faces, scratch.sent, sheet.held[patch], step.seconds * _UNITS
    # It rounds parts of a unit up in their share of the steps.
    dither = _F(sheet.clock[0].beats * _GOLDEN % 2**16 / 2**16)
    for at in range(FIRST, END):
        # A cell gives no more than it has, though each of its faces may round up. One in the ring gives nothing.
        most = larger((state[DEPTH + at] * metrics[AREA + at] * _SPARE - _FOUR) * (_ONE / units), _ZERO)
        faces[SHARE + at] = most / larger(larger(leaving(outward(faces, wide(NEXT_FLOW), at)), most), NEGLIGIBLE)
    fetch(sheet.state, following, wide(FLOW), wide(STATE_SIZE))
    _send_faces(state, scratch, units, dither, wide(0), wide(1), wide(FIRST), wide(END))
    _send_faces(state, scratch, units, dither, wide(FRAME), wide(ROW), wide(FIRST_V), wide(END_V))
    for at in range(FIRST, END):
        gain = np.int32(sent[at - 1] - sent[at] + sent[FRAME + at - ROW] - sent[FRAME + at])
        held[at] += np.float64(gain) if (metrics[AREA + at] > _ZERO) & (state[BED + at] < CLOSED) else 0.0


@inline
def _speed_up(spans: Spans, sheet: Sheet, faces: Array, step: Step, round: bool, patch: int, following: int) -> None:
    state, metrics = sheet.state[patch], sheet.metrics[row_for(sheet.metrics, patch)]
    drag = sheet.drag[row_for(sheet.drag, patch)]
    fetch(sheet.links, following, wide(0), wide(sheet.links.shape[1]))
    fetch(sheet.held, patch, wide(FIRST), wide(END))
    drive(state, metrics, faces, step, round)
    if sheet.clock[0].open_edges and sheet.has_outlets[patch]:
        sheet.moving[patch] |= drive_outlets(spans, sheet, faces, step, patch)
    fetch(sheet.state, following, wide(0), wide(SPEED))
    brake(drag, metrics, faces, step, round, wide(0), wide(1), wide(FIRST), wide(END))
    fetch(sheet.state, following, wide(SPEED), wide(FLOW))
    brake(drag, metrics, faces, step, round, wide(FRAME), wide(ROW), wide(FIRST_V), wide(END_V))


@routine
def _speed_up_flat(spans: Spans, sheet: Sheet, faces: Array, step: Step, patch: int, following: int) -> None:
    use_widest_vectors()
    _speed_up(spans, sheet, faces, step, np.bool_(False), patch, following)  # type: ignore[arg-type]


@routine
def _speed_up_round(spans: Spans, sheet: Sheet, faces: Array, step: Step, patch: int, following: int) -> None:
    use_widest_vectors()
    _speed_up(spans, sheet, faces, step, np.bool_(True), patch, following)  # type: ignore[arg-type]


@routine
def send(spans: Spans, sheet: Sheet, scratch: Scratch, patch: int, following: int) -> None:
    """It also tells whether the patch is `moving`. The one `following` is fetched meanwhile."""
    use_widest_vectors()
    if sheet.haste[patch] == 0:
        stop(sheet.state[patch])
        return
    clock, (begin, end) = sheet.clock[0], times_of(sheet, patch)
    step = Step(_F(end - begin), _F(clock.gravity), _F(clock.film))
    look_across(sheet, patch)
    sheet.moving[patch] |= is_astir(sheet.state[patch], step)
    if sheet.layout.shape.is_planet:
        _speed_up_round(spans, sheet, scratch.faces, step, patch, following)
    else:
        _speed_up_flat(spans, sheet, scratch.faces, step, patch, following)
    _move_water(sheet, scratch, step, patch, following)
    fetch_across(sheet, following)
    post(sheet, scratch.sent, patch)
    if clock.open_edges and sheet.has_outlets[patch]:
        scratch.totals[_EDGES] -= spilled(sheet, scratch.sent, patch)
