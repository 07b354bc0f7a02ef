"""Pressure: every few ticks, each disturbed body of water moves toward its common surface.

Flow between neighbours alone takes thousands of ticks to level a lake, leaves it a slope of one step a cell,
and can't climb the far arm of a U-bend. A body is a set of spans that are joined under water. A stream on a
slope isn't one, as each cell's surface lies below the bed of the last.
"""

import math
from typing import NamedTuple

from orbway._arrays import Bools, Bytes, Int32s, Ints
from orbway._kernels import inline, kernel, routine, unsigned, wide
from orbway.water._survey import Spans, connections, is_full, shift, span_column
from orbway.world._spans import HYSTERESIS
from orbway.world._terrain import CHUNK, CHUNK_BITS

PERIOD = 8
"""Ticks from one levelling to the next."""

_SUBMERGED = 8
"""The depth over a sill that joins two spans into one body."""
_LEVEL_ENOUGH = 2
"""A body is left alone when no span is farther than this from the common surface."""
_GENTLE = HYSTERESIS // 4
"""The move that is always allowed. It can neither make a stored level flicker nor draw a lake far below its rim."""
_FALL_PARTS, _RISE_PARTS = 16, 16
"""A span may fall by this part of its depth, or rise by this part of what it lacks."""
_FREE_SPANS, _SPANS_PER_BUSY = 2048, 16
"""While springs or drains run, a body earns this much walking each period, and more for each span far from level."""

_MEMBER, _LEDGE = 1, 2
"""In `seen`. A ledge is a nearly dry span beside a full one: pressure can fill it, but doesn't pass through it."""
_FAR = 2**62
NO_SEA = -_FAR


class Walk(NamedTuple):
    """Scratch for finding bodies, and what bounds them."""

    seen: Bytes
    queue: Int32s
    found: Ints
    due: Ints
    inside: Bools
    """[patch] is clear where a lazy world is untouched. Water there is the open sea."""
    sea: int
    clock: int


class Body(NamedTuple):
    """The spans in the queue from `first` to `end`."""

    first: int
    end: int
    volume: int
    lowest: int
    highest: int
    """The range of their surfaces."""
    highest_bed: int
    pressed: bool
    """Whether any is full to its roof."""
    meets_sea: bool


@routine
def _find_body(spans: Spans, walk: Walk, seed: int, first: int) -> Body:
    walk.queue[first], walk.seen[seed] = seed, _MEMBER
    index, end, volume = first, first + 1, 0
    lowest, highest, highest_bed = _FAR, -_FAR, -_FAR
    pressed = meets_sea = False
    while index < end:
        base = wide(walk.queue[unsigned(index)])
        index += 1
        column, bed, surface = span_column(spans, base), spans.bed[unsigned(base)], spans.surface[unsigned(base)]
        volume += spans.volume[unsigned(base)]
        lowest, highest, highest_bed = min(lowest, surface), max(highest, surface), max(highest_bed, bed)
        if walk.seen[unsigned(base)] == _LEDGE:
            continue
        full = is_full(spans, base, column)
        pressed |= full
        for link in range(connections(spans, base, column, walk.found)):
            other, beside = walk.found[link, 0], walk.found[link, 1]
            if walk.seen[unsigned(other)]:
                continue
            other_bed = spans.bed[unsigned(other)]
            covered = max(bed, other_bed) + _SUBMERGED
            if not full and surface < covered:
                continue
            joined = spans.surface[unsigned(other)] >= covered or is_full(spans, other, beside)
            if not walk.inside[unsigned(beside >> CHUNK_BITS)]:
                meets_sea |= joined
            elif joined or (full and other_bed >= bed):
                walk.queue[unsigned(end)], walk.seen[unsigned(other)] = other, _MEMBER if joined else _LEDGE
                end += 1
    return Body(first, end, volume, lowest, highest, highest_bed, pressed, meets_sea)


@inline
def _held_at(spans: Spans, base: int, area: int, surface: int) -> int:
    return int(min(max(surface - spans.bed[unsigned(base)], 0) * area, spans.capacity[unsigned(base)]))


@routine
def _common_surface(spans: Spans, walk: Walk, body: Body) -> int:
    """The highest surface to which the body's water can fill all its spans: Newton's method, then bisection."""
    low, high = body.lowest, body.highest
    guess, tries = (low + high) >> 1, 0
    while low < high:
        held = width = 0
        straight_from, straight_to = low, high
        for index in range(body.first, body.end):
            base = wide(walk.queue[unsigned(index)])
            area, bed = wide(spans.area[unsigned(span_column(spans, base))]), spans.bed[unsigned(base)]
            here = _held_at(spans, base, area, guess)
            held += here
            if guess < bed:
                straight_to = min(straight_to, bed)
            elif here < spans.capacity[unsigned(base)]:
                width += area
                straight_from = max(straight_from, bed)
        low, high = (guess, high) if held <= body.volume else (low, guess - 1)
        aim = guess + (body.volume - held) // max(width, 1)
        if width > 0 and (aim == guess or (not body.pressed and straight_from <= aim < straight_to and aim < guess)):
            return aim
        tries += 1
        guess = aim if tries < 4 and low < aim <= high else (low + high + 1) >> 1
    return low


@routine
def _wish(spans: Spans, walk: Walk, body: Body, surface: int) -> tuple[int, int, int, bool]:
    """Put in `change` the move of each span toward `surface`, within the limits.

    Returns the volume on offer, the volume wanted, how many spans were limited, and whether the body is level.
    """
    offered = wanted = busy = 0
    level = True
    for index in range(body.first, body.end):
        base = wide(walk.queue[unsigned(index)])
        area, now = wide(spans.area[unsigned(span_column(spans, base))]), spans.surface[unsigned(base)]
        lack = _held_at(spans, base, area, surface) - spans.volume[unsigned(base)]
        if lack < 0:
            # Staying above every bed of the body, it can't be drawn below a rim that would have held it back.
            fall = min((now - spans.bed[unsigned(base)]) // _FALL_PARTS, now - body.highest_bed)
            move = max(lack, -max(fall, _GENTLE) * area)
            offered -= move
        else:
            move = min(lack, max(lack // _RISE_PARTS, _GENTLE * area))
            wanted += move
        spans.change[unsigned(base)] = move
        busy += move != lack
        level &= abs(lack) <= _LEVEL_ENOUGH * area
    return offered, wanted, busy, level


@inline
def _portion(wish: int, left: int, wished: int) -> int:
    """One span's part of the volume `left` to move, when it and those after it wish for `wished` in all."""
    if left == wished:
        return wish
    return min(max(math.ceil(wish * (left / wished)), left - (wished - wish)), wish, left)


@routine
def _move(spans: Spans, walk: Walk, body: Body, offered: int, wanted: int, to_take: int, to_give: int) -> None:
    for index in range(body.first, body.end):
        base = wide(walk.queue[unsigned(index)])
        wish, amount = spans.change[unsigned(base)], 0
        spans.change[unsigned(base)] = 0
        if wish < 0:
            amount = -_portion(-wish, to_take, offered)
            to_take, offered = to_take + amount, offered + wish
        elif wish > 0:
            amount = _portion(wish, to_give, wanted)
            to_give, wanted = to_give - amount, wanted - wish
        if amount != 0:
            shift(spans, base, span_column(spans, base), amount)


@routine
def _level(spans: Spans, walk: Walk, body: Body) -> tuple[int, int]:
    """Move a body toward its common surface. Returns the volume that the open sea gave, and the busy spans."""
    if body.meets_sea:
        surface = walk.sea
    elif body.highest - body.lowest <= _LEVEL_ENOUGH:
        return 0, 0
    else:
        surface = _common_surface(spans, walk, body)
        # The water that is over lies less than a step deep. Aiming at that step lets a wide lake take a small mound.
        surface += body.highest - surface > _LEVEL_ENOUGH + 1
    offered, wanted, busy, level = _wish(spans, walk, body, surface)
    to_take, to_give = offered, wanted
    if level:
        to_take = to_give = 0
    elif not body.meets_sea:
        to_take = to_give = min(offered, wanted)
    _move(spans, walk, body, offered, wanted, to_take, to_give)
    return to_give - to_take, busy


@kernel
def level_bodies(spans: Spans, walk: Walk, patches: Ints) -> tuple[int, int]:
    """Level every body that reaches into `patches`. Returns the volume that the open sea gave, and the spans walked."""
    from_sea, end = 0, wide(0)
    for patch in patches:
        spans.uneven[patch] = False
    for patch in patches:
        for first in range(patch * CHUNK, len(spans.volume), spans.columns):
            for seed in range(first, first + CHUNK):
                if spans.volume[seed] == 0 or walk.seen[seed] or spans.surface[seed] - spans.bed[seed] < _SUBMERGED:
                    continue
                body = _find_body(spans, walk, seed, end)
                gained, busy = _level(spans, walk, body)
                from_sea += gained
                # A spring's mouth would have the whole ocean walked every period. Only pressure can't wait.
                periods = (body.end - body.first) // (_FREE_SPANS + _SPANS_PER_BUSY * busy)
                due = 0 if body.pressed and busy else walk.clock + periods * PERIOD
                for index in range(body.first, body.end):
                    base = wide(walk.queue[index])
                    if walk.seen[base] == _LEDGE:
                        walk.seen[base] = 0
                        continue
                    walk.queue[end] = base
                    end += 1
                    place = span_column(spans, base) >> CHUNK_BITS
                    walk.due[place] = max(walk.due[place], due)
    for index in range(end):
        walk.seen[walk.queue[index]] = 0
    return from_sea, end
