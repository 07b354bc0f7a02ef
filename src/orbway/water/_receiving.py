"""The second pass of a step in real time: what crossed from other patches, the weather, and the next stable step."""

import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._shape import SIDES, Shape
from orbway.runtime._intrinsics import bits_to_float32, use_widest_vectors
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import FRAMED, SIDE, extent_of
from orbway.water._inertial import MOST_FROUDE, gravity_in
from orbway.water._lanes import NEGLIGIBLE, fetch, larger, leaving, smaller
from orbway.water._rainfall import Rainfall, Times, losses_from, rain_onto
from orbway.water._sheet import (
    AREA,
    DEPTH,
    END,
    FIRST,
    FLOW_U,
    FLOW_V,
    FRAME,
    OPEN,
    PER_AREA,
    RAIN,
    RISE,
    SLOTS,
    SOIL,
    Sheet,
    face_of,
    gate_place,
    outflows_of,
    row_for,
)

_F = np.float32
_SLOW, _FAST = (_F(1.62), _F(1.25)), (_F(1.2), _F(1.75))
"""Two lines in the wave speed and the water's speed. The greater bounds the steps a second that keep a mode stable."""


@inline
def _collect(sheet: Sheet, patch: int) -> bool:
    """Take in what the patches round one have sent, and tell whether there was anything."""
    inbox, came = sheet.inbox[patch * SLOTS : (patch + 1) * SLOTS], False
    state, held, (across, down) = sheet.state[patch], sheet.held[patch], extent_of(sheet.layout, patch)
    for side in range(SIDES):
        at, stride = gate_place(side, wide(0), across, down), FRAMED if side & 1 else 1
        face, sign = face_of(at, side)
        for along in range(SIDE):
            parcel = inbox[side * SIDE + along]
            if parcel.flow != 0:
                held[unsigned(at + along * stride)] += parcel.volume
                state[unsigned(FLOW_U + face + along * stride)] -= _F(sign) * parcel.flow
                parcel.flow, came = _F(0), True
    return came


@routine
def _weather(sheet: Sheet, rainfall: Rainfall, times: Times, patch: int) -> tuple[int, int, int]:
    """Returns the volumes that fell on a patch, soaked away and evaporated."""
    use_widest_vectors()
    held, exposure, metrics = sheet.held[patch], sheet.exposure[patch], sheet.metrics[row_for(sheet.metrics, patch)]
    rained = soaked = evaporated = 0
    acts = False
    if rainfall.runoff > 0:
        for at in range(FIRST, END):
            area, intensity = np.float64(metrics[AREA + at]), exposure[RAIN + at]
            gain = rain_onto(rainfall, times, held[at], area, intensity)
            held[at] += gain
            rained, acts = rained + int(gain), acts | (intensity > 0)
    if rainfall.soaking + rainfall.evaporation > 0:
        for at in range(FIRST, END):
            volume, is_open, on_soil = held[at], exposure[OPEN + at], exposure[SOIL + at]
            loss, vapour = losses_from(rainfall, times, volume, np.float64(metrics[AREA + at]), is_open, on_soil)
            held[at] = volume - vapour - loss
            soaked, evaporated = soaked + int(loss), evaporated + int(vapour)
            acts |= (volume > 0) & (rainfall.evaporation * is_open + rainfall.soaking * on_soil > 0)
    sheet.moving[patch] |= acts
    return rained, soaked, evaporated


@routine
def _gauge(sheet: Sheet, patch: int) -> None:
    """Work out a patch's depths, rises and haste from its volumes and flows."""
    use_widest_vectors()
    state, held, metrics = sheet.state[patch], sheet.held[patch], sheet.metrics[row_for(sheet.metrics, patch)]
    per_area, gravity, most = (
        sheet.per_area[row_for(sheet.per_area, patch)],
        _F(gravity_in(sheet.layout.shape)),
        np.int32(0),
    )
    for at in range(FIRST, END):
        state[DEPTH + at] = held[at] * per_area[at]
    for at in range(FIRST, END):
        depth, spread = state[DEPTH + at], metrics[PER_AREA + at]
        outflows = east, west, south, north = outflows_of(state, wide(FLOW_U), metrics, at)
        state[RISE + at] = -((east + west) + (south + north)) * spread
        wave = np.sqrt(gravity * depth)
        speed = smaller(leaving(outflows) * spread / larger(depth, NEGLIGIBLE), MOST_FROUDE * wave)
        haste = larger(_SLOW[0] * wave + _SLOW[1] * speed, _FAST[0] * wave + _FAST[1] * speed)
        # The bits of positive floats are in the same order, and the greatest of integers can be found in lanes.
        most = larger(most, _F(haste).view(np.int32))
    sheet.haste[patch] = most


@kernel
def gauge(sheet: Sheet, patches: Ints) -> None:
    for patch in patches:
        _gauge(sheet, patch)


@kernel
def receive(sheet: Sheet, rainfall: Rainfall, times: Times, patches: Ints) -> tuple[int, int, int]:
    """The second pass, with the weather between two `times`. Returns the volumes that fell, soaked and evaporated."""
    use_widest_vectors()
    rained = soaked = evaporated = 0
    exposed = rainfall.runoff + rainfall.soaking + rainfall.evaporation > 0
    # The patches that the first pass ended with are still in the cache.
    for index in range(len(patches) - 1, -1, -1):
        patch = patches[index]
        came, following = _collect(sheet, patch), patches[max(index - 1, 0)]
        fetch(sheet.held, following, wide(0), wide(FRAME))
        fetch(sheet.state, following, wide(FLOW_U), wide(FLOW_V + FRAME))
        if exposed:
            fell, sank, dried = _weather(sheet, rainfall, times, patch)
            rained, soaked, evaporated = rained + fell, soaked + sank, evaporated + dried
        if came or exposed or sheet.haste[patch]:
            _gauge(sheet, patch)
    return rained, soaked, evaporated


@kernel
def steps_a_second(sheet: Sheet, patches: Ints) -> float:
    """The fewest that are stable."""
    most = np.int32(0)
    for patch in patches:
        most = larger(most, sheet.haste[patch])
    # Beside a seam, cells are 0.71 as long one way.
    return bits_to_float32(np.uint32(most)) * (1.3 if sheet.layout.shape.is_planet else 1.0)


def steps_for_inflow(shape: Shape, rise: float) -> float:
    """The same for dry ground that gains `rise` steps of height a second, by the depth that one step leaves."""
    return math.cbrt(float(_SLOW[0]) ** 2 * gravity_in(shape) * rise)
