"""What passes between patches. A patch writes only its own frame and sights, and the inbox slots that face it."""

import numpy as np

from orbway.base._arrays import Int32s, Ints
from orbway.geometry._shape import SIDES
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import SIDE, extent_of
from orbway.water._sheet import (
    DEPTH,
    FLOW,
    FRAME,
    GATES,
    SLOTS,
    SPEED,
    STEP_IN_FRAME,
    Sheet,
    border_of,
    face_of,
    place_at,
)

_F = np.float32


@inline
def _show_side(sheet: Sheet, patch: int, side: int, across: int, down: int) -> None:
    state, (first, stride, count) = sheet.state[patch], border_of(side, across, down)
    (first_far, back), first_along = face_of(first, side ^ 2), FRAME * (side & 1) + first
    for index in range(count):
        sight, offset = sheet.sights[unsigned(patch * SLOTS + side * SIDE + index)], index * stride
        far, along = first_far + offset, first_along + offset
        sight.depth = state[unsigned(DEPTH + first + offset)]
        sight.speed, sight.flow = _F(-back) * state[unsigned(SPEED + far)], _F(-back) * state[unsigned(FLOW + far)]
        sight.speed_0, sight.flow_0 = state[unsigned(SPEED + along - stride)], state[unsigned(FLOW + along - stride)]
        sight.speed_1, sight.flow_1 = state[unsigned(SPEED + along)], state[unsigned(FLOW + along)]


@routine
def show_borders(sheet: Sheet, patch: int) -> None:
    across, down = extent_of(sheet.layout, patch)
    # With a constant side, each loop's strides and signs are known to the compiler.
    _show_side(sheet, patch, wide(0), across, down)
    _show_side(sheet, patch, wide(1), across, down)
    _show_side(sheet, patch, wide(2), across, down)
    _show_side(sheet, patch, wide(3), across, down)


@inline
def _look_over_side(sheet: Sheet, patch: int, side: int, across: int, down: int) -> None:
    state, (inside, stride, count) = sheet.state[patch], border_of(side, across, down)
    first = inside + STEP_IN_FRAME[side]
    (first_far, out), first_along = face_of(first, side), FRAME * (side & 1) + first
    for index in range(count):
        link, offset = sheet.links[patch, unsigned(side * SIDE + index)], index * stride
        sight, far, along = sheet.sights[unsigned(link.slot)], first_far + offset, first_along + offset
        state[unsigned(DEPTH + first + offset)] = sight.depth
        state[unsigned(SPEED + far)], state[unsigned(FLOW + far)] = _F(-out) * sight.speed, _F(-out) * sight.flow
        before, after = (sight.speed_0, sight.flow_0), (sight.speed_1, sight.flow_1)
        if link.turn < 0 or link.twist != 0:
            before, after = (before, after) if link.turn > 0 else (after, before)
            bent = link.twist * _F(out) * state[SPEED + face_of(inside, side)[0] + offset]
            before = link.turn * before[0] + bent, link.turn * before[1]
            after = link.turn * after[0] + bent, link.turn * after[1]
        state[unsigned(SPEED + along)], state[unsigned(FLOW + along)] = after
        if index == 0:
            state[unsigned(SPEED + along - stride)], state[unsigned(FLOW + along - stride)] = before


@routine
def look_across(sheet: Sheet, patch: int) -> None:
    """Fill in the ring of a frame."""
    across, down = extent_of(sheet.layout, patch)
    _look_over_side(sheet, patch, wide(0), across, down)
    _look_over_side(sheet, patch, wide(1), across, down)
    _look_over_side(sheet, patch, wide(2), across, down)
    _look_over_side(sheet, patch, wide(3), across, down)
    for corner in range(SIDES):
        at = place_at(across if corner & 1 else -1, down if corner & 2 else -1)
        sheet.state[patch, DEPTH + at] = sheet.sights[sheet.links[patch, GATES + corner].slot].depth


@inline
def fetch_across(sheet: Sheet, patch: int) -> None:
    """Ask for the sights and the inbox slots that a patch's gates lead to."""
    for gate in range(0, GATES, 2):
        slot = wide(sheet.links[patch, gate].slot)
        prefetch(sheet.sights, slot)
        if not gate & 3:
            prefetch(sheet.inbox, slot)


@inline
def post(sheet: Sheet, sent: Int32s, patch: int) -> None:
    """Hand what leaves by a patch's gates to the other side."""
    state, (across, down) = sheet.state[patch], extent_of(sheet.layout, patch)
    for side in range(SIDES):
        inside, stride, count = border_of(side, across, down)
        first = face_of(inside, side)[0]
        for index in range(count):
            slot, face = sheet.links[patch, unsigned(side * SIDE + index)].slot, unsigned(first + index * stride)
            parcel = sheet.inbox[unsigned(slot)]
            parcel.volume += abs(sent[face])
            parcel.speed, parcel.flow = abs(state[face + unsigned(SPEED)]), abs(state[face + unsigned(FLOW)])


@inline
def collect(sheet: Sheet, patch: int) -> bool:
    """Take in what the patches round one have sent, and tell whether there was anything.

    A neighbour that takes a longer step has sent all its water at once, and that is taken in evenly.
    """
    state, held, (across, down) = sheet.state[patch], sheet.held[patch], extent_of(sheet.layout, patch)
    begin, end, came = sheet.steps[patch, 0], sheet.steps[patch, 1], False
    for side in range(SIDES):
        inside, stride, count = border_of(side, across, down)
        first, out = face_of(inside, side)
        for index in range(count):
            parcel = sheet.inbox[unsigned(patch * SLOTS + side * SIDE + index)]
            if parcel.flow == 0 and parcel.volume == 0:
                continue
            face, volume, came = first + index * stride, parcel.volume, True
            state[unsigned(SPEED + face)] -= _F(out) * parcel.speed
            state[unsigned(FLOW + face)] -= _F(out) * parcel.flow
            until = sheet.steps[unsigned(sheet.links[patch, unsigned(side * SIDE + index)].slot) // unsigned(SLOTS), 1]
            if until > end:
                volume = volume * (end - begin) // (until - begin)
            else:
                parcel.speed = parcel.flow = _F(0)
            held[unsigned(inside + index * stride)] += volume
            parcel.volume -= volume
    return came


@kernel
def fence_in(sheet: Sheet, patches: Ints) -> None:
    """Let the patches round the active ones show a depth of NaN, which no water flows to or from."""
    for patch in patches:
        for other in sheet.layout.around[patch]:
            if other < 0:
                break
            for slot in range(other * SLOTS, other * SLOTS + GATES * (not sheet.active[other])):
                sight = sheet.sights[slot]
                sight.depth = np.nan
                sight.speed = sight.flow = sight.speed_0 = sight.flow_0 = sight.speed_1 = sight.flow_1 = 0
