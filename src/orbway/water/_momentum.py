"""The shallow-water equations for the speeds of one frame, on a staggered grid (Stelling and Duinmeijer 2003).

Advection is upwind, and goes by the flows that last moved the water, so it conserves momentum and a bore runs at its
true speed. Friction is implicit, and goes by the speed in both axes. A little viscosity on the rise of the surface,
which is 0 in steady flow, takes out waves two cells long.

Loops run over whole frames, in float32 and without branches, so that they compile to vector instructions. Those with a
flag `round` are compiled twice, which spares a flat world the metrics of a planet.
"""

from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array
from orbway.geometry._shape import SIDES, Shape
from orbway.runtime._intrinsics import bits_to_float32, use_widest_vectors
from orbway.runtime._kernels import inline, routine, wide
from orbway.water._lanes import NEGLIGIBLE, larger, leaving, smaller
from orbway.water._sheet import (
    BED,
    BEND,
    DEPTH,
    END,
    END_V,
    FIRST,
    FIRST_V,
    FLOW,
    FRAME,
    PER_AREA,
    PULL,
    ROW,
    SKEW,
    SPEED,
    STATE_SIZE,
    STEP_IN_FRAME,
    WIDTH,
    face_of,
    outward,
    place_at,
)
from orbway.world.water_state._spans import height_step

_F = np.float32
_ZERO, _QUARTER, _HALF, _ONE, _THIRD = map(_F, (0, 0.25, 0.5, 1, 1 / 3))
_VISCOSITY, _MOST_COURANT = _F(0.05), _F(0.7)
"""Times a wave's speed and a cell's width."""
_WEIR = _F(0.27)
"""Water that climbs onto a crest falls by at most this share of its head, which gives a weir's 1.7 H^1.5."""
CALM_DROP, PRECISION, _CALM_WAVE = _F(1 / 32), _F(2**-22), _F(1 / 4)
"""In steps of height: a face is calm under this drop and the flow of a wave this high."""
_EDDY_SECONDS, _EDDY_FROUDE = _F(60), _F(0.02)
_CUBE_ROOT_BITS = _F(0x548C2B4B)
_POWER_FIT = _F(6.2609064), _F(-10.205087), _F(5.0849591)
_MIDDLE = place_at(7, 7)
_RING, _RING_END = ROW, ROW + 344

DRIVE, SILL, NEXT_SPEED, NEXT_FLOW, _DROP, _PUSH, SHARE, _RISE, _WAVE, SCRATCH_SIZE = (
    FRAME * index for index in (0, 2, 4, 6, 8, 10, 12, 13, 14, 15)
)
"""A thread's scratch. The last three fields are for places, and the others are pairs for faces."""


class Step(NamedTuple):
    """In float32."""

    seconds: Any
    gravity: Any
    film: Any


def roughness_to_drag(shape: Shape, roughness: Array) -> Array:
    """Manning's n is measured on Earth. It stands for a drag that is the same under any gravity."""
    return np.asarray(9.80665 * roughness**2 * shape.cell_width / height_step(shape) ** (4 / 3), np.float32)


@inline
def _to_minus_four_thirds(value: Any) -> Any:
    """A third of the exponent gives a rough inverse cube root, and a parabola mends the power to within 0.03%."""
    root: Any = bits_to_float32(np.uint32(np.int32(_CUBE_ROOT_BITS - _F(_F(value).view(np.int32)) * _THIRD)))
    cube = root * root * root
    error = value * cube
    return cube * root * (_POWER_FIT[0] + error * (_POWER_FIT[1] + error * _POWER_FIT[2]))


@inline
def _over_face(state: Array, at: int, stride: int) -> tuple[Any, Any, Any]:
    """The depths over a face's sill from behind and from ahead, and the drop of the surface: NaN at a fence."""
    here, there = state[DEPTH + at], state[DEPTH + at + stride]
    climb = state[BED + at + stride] - state[BED + at]
    behind, ahead, drop = here - larger(climb, _ZERO), there + smaller(climb, _ZERO), (here - there) - climb
    head = larger(behind, ahead)
    most = larger(head - abs(climb), _WEIR * head)
    return behind, ahead, larger(smaller(drop, most), -most) if drop * climb > _ZERO else drop


@routine
def _unrest(state: Array, step: Step, first: int, end: int) -> tuple[bool, bool]:
    """Whether the surface slopes or the water is swift over any face of some places, and whether it runs over any."""
    use_widest_vectors()
    lively = running = np.int32(0)
    for axis in range(2):
        for at in range(max(first, 0), end):
            behind, ahead, drop = _over_face(state, at, ROW if axis else 1)
            depth, speed = larger(behind, ahead), state[SPEED + axis * FRAME + at]
            wet, sloping = depth > step.film, abs(drop) > CALM_DROP + PRECISION * depth
            swift = speed * speed > _EDDY_FROUDE * _EDDY_FROUDE * step.gravity * depth
            lively = np.int32(lively + (wet & (sloping | swift)))
            running = np.int32(running + (wet & (speed * speed * depth > _CALM_WAVE * _CALM_WAVE * step.gravity)))
    return bool(lively), bool(running)


@inline
def is_astir(state: Array, step: Step) -> bool:
    """Also brake a patch that is level. Manning's friction fades with the speed, and would let eddies turn for days."""
    # Where water is in motion, a look at one place mostly shows it.
    if _unrest(state, step, wide(_MIDDLE), wide(_MIDDLE + 1))[0]:
        return True
    lively, running = _unrest(state, step, wide(FIRST_V), wide(END_V))
    kept = _EDDY_SECONDS / (_EDDY_SECONDS + step.seconds)
    for face in range(SPEED, SPEED if lively else FLOW):
        state[face] *= kept
    return lively or running


@inline
def _sound_faces(state: Array, faces: Array, step: Step, pair: int, stride: int) -> None:
    for at in range(_RING, _RING_END):
        behind, ahead, drop = _over_face(state, at, stride)
        wet = (larger(behind, ahead) > step.film) & (drop == drop)
        faces[SILL + pair + at] = larger(behind, ahead) if wet else _ZERO
        faces[_DROP + pair + at] = drop if wet else _ZERO


@inline
def _square_slopes(metrics: Array, faces: Array, step: Step, pair: int, stride: int, first: int, end: int) -> None:
    """The slopes square to a planet's faces. Two faces bear on each other by the lesser of their depths."""
    other, aside = FRAME - pair, ROW + 1 - stride
    for at in range(first, end):
        depth, bent = faces[SILL + pair + at], _ZERO
        for corner in range(SIDES):
            face = other + at + (corner >> 1) * stride - (1 - (corner & 1)) * aside
            bend = metrics[BEND + 2 * FRAME * corner + pair + at]
            bent += bend * smaller(depth, faces[SILL + face]) * faces[_DROP + face]
        own = metrics[PULL + pair + at] * faces[_DROP + pair + at]
        faces[_PUSH + pair + at] = own + bent / larger(depth, step.film)


@inline
def _drive_faces(
    state: Array, metrics: Array, faces: Array, step: Step, round: bool, pair: int, stride: int, first: int, end: int
) -> None:
    """The next speeds of one axis if there were no friction, and the depths that they would carry."""
    speeds, flows, others, aside = SPEED + pair, FLOW + pair, FLOW + FRAME - pair, ROW + 1 - stride
    pull, half = step.seconds * step.gravity, step.seconds * _HALF
    for at in range(first, end):
        (behind, ahead, drop), speed = _over_face(state, at, stride), state[speeds + at]
        from_behind = larger(state[flows + at - stride] + state[flows + at], _ZERO)
        from_ahead = larger(-(state[flows + at + stride] + state[flows + at]), _ZERO)
        from_left = larger(state[others + at - aside] + state[others + at - aside + stride], _ZERO)
        from_right = larger(-(state[others + at] + state[others + at + stride]), _ZERO)
        brought = (
            from_behind * (state[speeds + at - stride] - speed) + from_ahead * (state[speeds + at + stride] - speed)
        ) + (from_left * (state[speeds + at - aside] - speed) + from_right * (state[speeds + at + aside] - speed))
        spread = half * metrics[PER_AREA + at] if round else half
        # The water between the two centres, but none that lies below the sill. It is at least what has just come in.
        mass = smaller((state[DEPTH + at] + state[DEPTH + at + stride]) * _HALF, larger(behind, ahead))
        mass = larger(larger(mass, step.film), spread * ((from_behind + from_ahead) + (from_left + from_right)))
        viscous = smaller(faces[_WAVE + at], faces[_WAVE + at + stride]) * (
            faces[_RISE + at] - faces[_RISE + at + stride]
        )
        drive = speed + (spread * brought + viscous) / mass + pull * (faces[_PUSH + pair + at] if round else drop)
        sill = behind if drive > _ZERO else ahead
        if round:
            # Between skewed cells, a sheet that runs straight downhill may cross a face toward the higher centre.
            sill = larger(sill, smaller(state[DEPTH + at], state[DEPTH + at + stride]))
        wet = (sill > step.film) & (abs(drive) > NEGLIGIBLE) & (drop == drop)
        faces[DRIVE + pair + at], faces[SILL + pair + at] = drive if wet else _ZERO, larger(sill, step.film)


@inline
def drive(state: Array, metrics: Array, faces: Array, step: Step, round: bool) -> None:
    """Fill in DRIVE and SILL."""
    courant = step.gravity * step.seconds * step.seconds
    for at in range(_RING, _RING_END):
        east, west, south, north = outward(state, wide(FLOW), at)
        rise = -((east + west) + (south + north))
        faces[_RISE + at] = rise * metrics[PER_AREA + at] if round else rise
        faces[_WAVE + at] = smaller(np.sqrt(courant * state[DEPTH + at]), _MOST_COURANT) * _VISCOSITY
    if round:
        _sound_faces(state, faces, step, wide(0), wide(1))
        _sound_faces(state, faces, step, wide(FRAME), wide(ROW))
        _square_slopes(metrics, faces, step, wide(0), wide(1), wide(FIRST), wide(END))
        _square_slopes(metrics, faces, step, wide(FRAME), wide(ROW), wide(FIRST_V), wide(END_V))
    _drive_faces(state, metrics, faces, step, round, wide(0), wide(1), wide(FIRST), wide(END))
    _drive_faces(state, metrics, faces, step, round, wide(FRAME), wide(ROW), wide(FIRST_V), wide(END_V))


@inline
def brake(
    drag: Array, metrics: Array, faces: Array, step: Step, round: bool, pair: int, stride: int, first: int, end: int
) -> None:
    """Fill in NEXT_SPEED and NEXT_FLOW of one axis: speed × (1 + friction × |speed|) = drive, in the cell it leaves."""
    others, aside = DRIVE + FRAME - pair, ROW + 1 - stride
    for at in range(first, end):
        drive, depth = faces[DRIVE + pair + at], faces[SILL + pair + at]
        # A choice between two entries couldn't be made in lanes.
        forward = _ONE if drive > _ZERO else _ZERO
        backward = _ONE - forward
        across = _HALF * (
            (faces[others + at] + faces[others + at - aside]) * forward
            + (faces[others + at + stride] + faces[others + at + stride - aside]) * backward
        )
        if round:
            skew = metrics[SKEW + at] * forward + metrics[SKEW + at + stride] * backward
            across = across * np.sqrt(_ONE + skew * skew) + skew * drive
        rough = (drag[at] * forward + drag[at + stride] * backward) * step.seconds
        friction = rough * _to_minus_four_thirds(depth) * np.sqrt(drive * drive + across * across)
        speed = drive / (_HALF + np.sqrt(_QUARTER + friction))
        faces[NEXT_SPEED + pair + at] = speed
        faces[NEXT_FLOW + pair + at] = speed * depth * metrics[WIDTH + pair + at] if round else speed * depth


@routine
def top_up(state: Array, at: int, gained: float) -> None:
    """Water that keeps a place at its level comes in at rest, which slows what leaves it over a crest."""
    lost = leaving(outward(state, wide(FLOW), at))
    for side in range(SIDES if gained > 0 and lost > 0 else 0):
        face, out = face_of(at, side)
        if out * state[SPEED + face] > 0 and state[BED + at + STEP_IN_FRAME[side]] > state[BED + at]:
            state[SPEED + face] /= 1 + abs(state[SPEED + face]) * min(gained / lost, 2.0) / 2


@inline
def stop(state: Array) -> None:
    for face in range(SPEED, STATE_SIZE):
        state[face] = _ZERO
