"""Which patch steps when. Each takes the longest step that is stable for it and for the patches round it.

Water runs in cycles of up to 16 of the shortest steps, and a cycle is counted in moments. A patch's step is a power of
two of them, and begins at a multiple of itself, so those of neighbours nest. In a beat, the patches whose steps begin
send their water, and then those whose steps end first receive. Nothing here depends on the order of the patches.
"""

import math

from orbway.base._arrays import Bools, Ints
from orbway.geometry._shape import Shape
from orbway.runtime._kernels import inline, kernel
from orbway.water._series import Times
from orbway.water._sheet import Sheet
from orbway.world.water_state._spans import WaterArrays

MOMENTS = 1024
"""In the shortest step that a cycle begins with. Water that gathers speed takes shorter ones."""
STEPS_PER_CYCLE = 16
"""No front can cross a patch in so many, so none meets a step that was chosen before it came near."""
SLOW, FAST = (1.54, 1.25), (1.2, 1.75)
"""Two lines in the wave speed and the water's speed. The greater bounds the steps a second that keep a mode stable."""


@inline
def crowding(shape: Shape) -> float:
    """How many more steps a planet takes. Beside a seam, cells are 0.71 as long one way."""
    return 1.3 if shape.is_planet else 1.0


def haste_of_inflow(gravity: float, rise: float) -> float:
    """The steps a second for dry ground that gains `rise` steps of height a second, by the depth that one leaves."""
    return math.cbrt(SLOW[0] ** 2 * gravity * rise)


@inline
def time_at(sheet: Sheet, moment: int) -> float:
    clock = sheet.clock[0]
    return float(
        clock.end if moment == clock.length else clock.begin + (clock.end - clock.begin) * moment / clock.length
    )


@inline
def times_of(sheet: Sheet, patch: int) -> Times:
    """Of its present step."""
    return time_at(sheet, int(sheet.steps[patch, 0])), time_at(sheet, int(sheet.steps[patch, 1]))


@inline
def _need(sheet: Sheet, patch: int) -> float:
    return float(max(sheet.haste[patch], sheet.least[patch], sheet.clock[0].least) * crowding(sheet.layout.shape))


@kernel
def needs(sheet: Sheet, patches: Ints) -> tuple[float, float]:
    """The most steps a second that any needs, and the mean of those that need some."""
    most, count, total = 0.0, 0, 0
    for patch in patches:
        need = _need(sheet, patch)
        # Whole numbers add up alike in any order.
        most, count, total = max(most, need), count + (need > 0), total + int(min(need, 1e6) * 2**16)
    return most, total / 2**16 / max(count, 1)


@inline
def _find_senders(sheet: Sheet, patch: int, now: int) -> None:
    """One with taps must also wait for the conduits, so its first is -1."""
    first = last = patch
    if sheet.steps[patch, 0] != now:
        first, last = len(sheet.steps), 0
    for other in sheet.layout.around[patch]:
        if other < 0:
            break
        if sheet.active[other] and sheet.steps[other, 0] == now:
            first, last = min(first, other), max(last, other)
    sheet.senders[patch, 0], sheet.senders[patch, 1] = -1 if sheet.least[patch] else first, last


@kernel
def next_beat(sheet: Sheet, patches: Ints, beginning: Ints, ending: Ints) -> tuple[int, int]:
    """List the patches whose steps begin and end in it, and return their numbers. Both are 0 when the cycle is over."""
    clock = sheet.clock[0]
    now, soonest, begun, ended = clock.next, clock.length, 0, 0
    if now == clock.length:
        return 0, 0
    seconds = (clock.end - clock.begin) / clock.length
    for patch in patches:
        if now == 0 or sheet.steps[patch, 1] == now:
            need, moments = _need(sheet, patch), MOMENTS * STEPS_PER_CYCLE
            for other in sheet.layout.around[patch]:
                if other < 0:
                    break
                need = max(need, _need(sheet, other) if sheet.active[other] else 0.0)
            while moments > 1 and (now & (moments - 1) or min(moments, clock.length - now) * seconds * need > 1):
                moments >>= 1
            sheet.steps[patch, 0], sheet.steps[patch, 1] = now, min(now + moments, clock.length)
            sheet.moving[patch] &= now > 0
            beginning[begun], begun = patch, begun + 1
        soonest = min(soonest, sheet.steps[patch, 1])
    for patch in patches:
        if sheet.steps[patch, 1] == soonest:
            ending[ended], ended = patch, ended + 1
            _find_senders(sheet, patch, now)
    clock.now, clock.next, clock.beats = now, soonest, clock.beats + 1
    return begun, ended


@kernel
def muster(arrays: WaterArrays, sheet: Sheet, tapped: Ints, wanted: Bools) -> bool:
    """Mark the moving and `tapped` patches and those round them, and tell whether they differ from the active ones."""
    around, differs = sheet.layout.around, False
    for patch in range(len(wanted)):
        wanted[patch] = sheet.moving[patch] = sheet.moving[patch] | arrays.awake[patch] | arrays.uneven[patch]
        arrays.awake[patch] = False
    for patch in tapped:
        wanted[patch] = sheet.moving[patch] = True
    for patch in range(len(wanted)):
        for index in range(around.shape[1] if sheet.moving[patch] else 0):
            if around[patch, index] < 0:
                break
            wanted[around[patch, index]] = True
    for patch in range(len(wanted)):
        differs |= wanted[patch] != sheet.active[patch]
    return differs
