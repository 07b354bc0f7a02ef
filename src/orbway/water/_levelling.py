"""Pressure: every few ticks, each disturbed body of water moves toward its common surface.

Flow between neighbours alone takes thousands of ticks to level a lake, leaves it a slope of one step a cell,
and can't climb the far arm of a U-bend. A body is a set of spans that are joined under water. A stream on a
slope isn't one, as each cell's surface lies below the bed of the last.
"""

import math
from typing import NamedTuple

from orbway.base._arrays import Bools, Bytes, Int32s, Ints
from orbway.geometry._shape import SIDES
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.water._survey import INNER_STEPS, Spans, bases_within, connections, is_full, shift, span_column
from orbway.world.water_state._spans import DEEPEST, HYSTERESIS, LEVEL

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
_CALM_DEPTH = LEVEL // 2
"""The depth that earns no faster move, since in shallow streams one would make the stored levels flicker."""
_STILL = 3
"""While springs run, water under a level deep that drops more than this from one cell to the next is a stream."""
_NEWTON_STEPS = 8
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
    later: Ints
    found: Ints
    stirred: Bools
    due: Ints
    inside: Bools
    """[patch] is clear where a paged world is untouched. Water there is the open sea."""
    sea: int
    clock: int
    streams: bool


class Body(NamedTuple):
    """The spans in the queue from `first` to `end`."""

    first: int
    end: int
    volume: int
    lowest: int
    highest: int
    mean: int
    """The lowest, the highest and the mean of their surfaces."""
    highest_bed: int
    pressed: bool
    """Whether any is full to its roof."""
    roofed: bool
    meets_sea: bool


@inline
def _covers_sill(spans: Spans, walk: Walk, base: int, other: int, full: bool) -> bool:
    """Whether the water of `other` lies deep enough over the sill between two spans to join them."""
    surface, other_surface = spans.surface[unsigned(base)], spans.surface[unsigned(other)]
    covered = max(spans.bed[unsigned(base)], spans.bed[unsigned(other)]) + _SUBMERGED
    if full:
        return bool(other_surface >= covered)
    # Levelling a stream would drain its pools until they part from it, over and over.
    if walk.streams and abs(surface - other_surface) > _STILL:
        covered += LEVEL
    return bool(min(surface, other_surface) >= covered)


@inline
def _admit_inner(spans: Spans, walk: Walk, base: int, end: int) -> int:
    """`_admit` inside a patch where nothing has a roof. Returns the end of the queue."""
    for side in range(SIDES):
        other = base + INNER_STEPS[side]
        if not walk.seen[unsigned(other)] and _covers_sill(spans, walk, base, other, False):
            walk.queue[unsigned(end)], walk.seen[unsigned(other)] = other, _MEMBER
            end += 1
    return end


@inline
def _admit(spans: Spans, walk: Walk, base: int, column: int, end: int, waiting: int) -> tuple[int, int, bool]:
    """Queue the spans that one joins to its body, and put those of other patches off till later.

    Returns the ends of both lists, and whether the span meets the open sea.
    """
    bed, surface, full = spans.bed[unsigned(base)], spans.surface[unsigned(base)], is_full(spans, base, column)
    meets_sea = False
    for link in range(connections(spans, base, column, walk.found)):
        other, beside = walk.found[link, 0], walk.found[link, 1]
        if walk.seen[unsigned(other)]:
            continue
        other_bed = spans.bed[unsigned(other)]
        if not full and surface < max(bed, other_bed) + _SUBMERGED:
            continue
        joined = _covers_sill(spans, walk, base, other, full) or is_full(spans, other, beside)
        if not walk.inside[unsigned(beside >> CHUNK_BITS)]:
            meets_sea |= joined
        elif joined and (column ^ beside) >= CHUNK:
            walk.later[unsigned(waiting)] = other
            waiting += 1
        elif joined or (full and other_bed >= bed):
            walk.queue[unsigned(end)], walk.seen[unsigned(other)] = other, _MEMBER if joined else _LEDGE
            end += 1
    return end, waiting, meets_sea


@routine
def _find_body(spans: Spans, walk: Walk, seed: int, first: int) -> Body:
    """Walk a body a patch at a time, so that this pass and the later ones stay in the cache."""
    walk.later[0], waiting = seed, wide(1)
    index = end = first
    volume = width = 0
    lowest, highest, highest_bed, moment = _FAR, -_FAR, -_FAR, 0.0
    pressed = roofed = meets_sea = False
    while index < end or waiting:
        if index == end:
            waiting -= 1
            if walk.seen[walk.later[waiting]]:
                continue
            walk.queue[end], walk.seen[walk.later[waiting]] = walk.later[waiting], _MEMBER
            end += 1
        base = wide(walk.queue[unsigned(index)])
        index += 1
        column, surface = span_column(spans, base), spans.surface[unsigned(base)]
        area = wide(spans.area[unsigned(column)])
        volume, width, moment = volume + spans.volume[unsigned(base)], width + area, moment + float(surface) * area
        lowest = min(lowest, surface)
        roofed |= spans.headroom[unsigned(base)] != DEEPEST
        if spans.volume[unsigned(base)] > 0:
            highest, highest_bed = max(highest, surface), max(highest_bed, spans.bed[unsigned(base)])
        if walk.seen[unsigned(base)] == _LEDGE:
            continue
        if spans.inner[unsigned(column)]:
            end = _admit_inner(spans, walk, base, end)
        else:
            pressed |= is_full(spans, base, column)
            end, waiting, at_sea = _admit(spans, walk, base, column, end, waiting)
            meets_sea |= at_sea
    mean = math.floor(moment / width)
    return Body(first, end, volume, lowest, highest, mean, highest_bed, pressed, roofed, meets_sea)


@inline
def _held_at(spans: Spans, base: int, area: int, surface: int) -> int:
    return int(min(max(surface - spans.bed[unsigned(base)], 0), spans.headroom[unsigned(base)]) * area)


@routine
def _common_surface(spans: Spans, walk: Walk, body: Body) -> int:
    """The highest surface to which the body's water can fill all its spans: Newton's method, then bisection."""
    low, high = body.lowest, body.highest
    guess, tries = min(max(body.mean, low), high), 0
    while low < high:
        held = width = 0
        straight_from, straight_to = low, high
        for index in range(body.first, body.end):
            base = wide(walk.queue[unsigned(index)])
            area, bed = wide(spans.area[unsigned(span_column(spans, base))]), spans.bed[unsigned(base)]
            roof = bed + spans.headroom[unsigned(base)]
            held += _held_at(spans, base, area, guess)
            if guess < bed:
                straight_to = min(straight_to, bed)
            elif guess < roof:
                width += area
                straight_from, straight_to = max(straight_from, bed), min(straight_to, roof)
            else:
                straight_from = max(straight_from, roof)
        low, high = (guess, high) if held <= body.volume else (low, guess - 1)
        aim = guess + (body.volume - held) // max(width, 1)
        # Newton's step is exact if it passes no bed and no roof.
        if width > 0 and (aim == guess or straight_from <= aim < straight_to):
            return aim
        # Without roofs it errs only upward, and a body that is far from level needs no better aim.
        if width > 0 and not body.roofed and body.highest - aim > max(_FALL_PARTS * abs(aim - guess), _GENTLE):
            return aim
        tries += 1
        guess = aim if tries < _NEWTON_STEPS and low < aim <= high else (low + high + 1) >> 1
    return low


@routine
def _desired_transfer(spans: Spans, walk: Walk, body: Body, surface: int) -> tuple[int, int, int, bool]:
    """Put in `change` the move of each span toward `surface`, within the limits.

    Returns the volume on offer, the volume wanted, how many spans were limited, and whether the body is level.
    """
    offered = wanted = busy = 0
    level = True
    fastest_rise = DEEPEST if body.pressed else (body.highest - body.highest_bed - _CALM_DEPTH) // _RISE_PARTS
    for index in range(body.first, body.end):
        base = wide(walk.queue[unsigned(index)])
        area, now = wide(spans.area[unsigned(span_column(spans, base))]), spans.surface[unsigned(base)]
        lack = _held_at(spans, base, area, surface) - spans.volume[unsigned(base)]
        if lack < 0:
            # Staying above every bed of the body, it can't be drawn below a rim that would have held it back.
            fall = min((now - spans.bed[unsigned(base)] - _CALM_DEPTH) // _FALL_PARTS, now - body.highest_bed)
            move = max(lack, -max(fall, _GENTLE) * area)
            offered -= move
        else:
            move = min(lack, max(min(lack // _RISE_PARTS, fastest_rise * area), _GENTLE * area))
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
            walk.stirred[span_column(spans, base) >> CHUNK_BITS] = True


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
    offered, wanted, busy, level = _desired_transfer(spans, walk, body, surface)
    to_take, to_give = offered, wanted
    if level:
        to_take = to_give = 0
    elif not body.meets_sea:
        to_take = to_give = min(offered, wanted)
    _move(spans, walk, body, offered, wanted, to_take, to_give)
    spans.uneven[span_column(spans, wide(walk.queue[body.first])) >> CHUNK_BITS] |= to_take + to_give > 0
    return to_give - to_take, busy


@kernel
def level_bodies(spans: Spans, walk: Walk, patches: Ints) -> tuple[int, int]:
    """Level every body that reaches into `patches`. Returns the volume that the open sea gave, and the spans walked."""
    from_sea, end = 0, wide(0)
    for patch in patches:
        spans.uneven[patch] = False
    for patch in patches:
        for first in range(patch * CHUNK, len(spans.volume), spans.columns):
            for seed in range(first, first + bases_within(spans, first)):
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
