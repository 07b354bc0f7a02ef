"""One step of local-inertial shallow water (Bates et al. 2010), in two passes over the active patches.

`send` finds the flow over every face, and `_receiving.py` takes in what crossed from other patches. The cell that
water leaves decides how much, in whole units, so none is lost and no result depends on the order of the patches.

The scheme differs from Bates's in three ways, each of which leaves uniform flow at Manning's depth:

- Friction is implicit, and goes by the speed in both axes. Lagged friction makes a chessboard of a steep slope.
- De Almeida et al. (2012) blend a flow with those before and behind it. Here the same terms are written with the
  rise of the two cells, which is 0 in steady flow, so that a channel loses no head at its bends.
- Their weights follow the local Courant numbers, so that results don't depend on the length of a tick.

Loops run over whole frames, in float32 and without branches, so that they compile to vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Floats, Int32s, Ints
from orbway.geometry._shape import SIDES, Shape
from orbway.runtime._intrinsics import bits_to_float32, use_widest_vectors
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, FRAMED, NO_COLUMN, SIDE, extent_of, neighbor_of
from orbway.store._terrain import Terrain, ground_at
from orbway.water._lanes import NEGLIGIBLE, fetch, larger, leaving, smaller
from orbway.water._sheet import (
    AREA,
    BED,
    CLOSED,
    DEPTH,
    END,
    FIRST,
    FLOW_U,
    FLOW_V,
    FRAME,
    PER_LENGTH_U,
    RISE,
    STEP_IN_FRAME,
    WIDTH_U,
    Sheet,
    face_of,
    gate_place,
    outflows_of,
    place_in_frame,
    row_for,
)
from orbway.world.water_state._spans import FULL_AREA, base_of, bed_of, height_step

GRAVITY = 9.80665
FILM = 1e-4
"""Metres of water that cling to the ground."""
MOST_FROUDE = np.float32(5)
"""Only cliffs and ground with next to no friction reach it, where nothing else would bound the speed."""

_F = np.float32
_ZERO, _HALF, _ONE, _TWO, _FOUR, _THIRD = map(_F, (0, 0.5, 1, 2, 4, 1 / 3))
_UNITS = _F(FULL_AREA)
_DAMPING = _F(0.08)
"""Times the Courant number, it is de Almeida's (1 - θ) / 2: θ is 0.9 in the deepest water."""
_KINEMATIC = _F(2 / 3)
"""Slow water keeps its speed as it deepens. Fast water gains this power of the depth, as it does in Manning's formula,
since a flow that lags behind that breaks into roll waves."""
_CALM_DROP, _CALM_WAVE, _PRECISION = _F(1 / 32), _F(1 / 4), _F(2**-22)
"""In steps of height: a face is calm under this drop and the flow of a wave this high."""
_EDDY_SECONDS = 60.0
_SPARE = _F(0.999)
_MOST_SENT = _F(2**27)
_CUBE_ROOT_BITS = _F(0x548C2B4B)
_POWER_FIT = _F(16.634390), _F(-33.197371), _F(18.168306)

_DRIVE, _SILL, _ACROSS, _FLOW, _GROWTH, _WAVE, _MOST, _SHARE, _SCRATCH_SIZE = (
    FRAME * index for index in (0, 2, 4, 6, 8, 9, 10, 11, 12)
)
"""The first four fields are pairs, for the faces along u and along v. The others are for places."""
_MIDDLE = FRAMED * (SIDE // 2) + 1


class Step(NamedTuple):
    seconds: float
    dither: float
    """From 0 to 1. It rounds parts of a unit up in that share of the steps."""
    gravity: float
    film: float
    open_edges: bool
    sea: float
    """The height of the sea beyond the edges, or -inf."""


class Scratch(Struct):
    """One thread's."""

    faces: Array
    sent: Int32s


def make_scratch() -> Scratch:
    return Scratch(np.zeros(_SCRATCH_SIZE, np.float32), np.zeros(2 * FRAME, np.int32))


@inline
def gravity_in(shape: Shape) -> float:
    """The square of a wave's speed in water one step deep."""
    return GRAVITY * height_step(shape) / shape.cell_width**2


def roughness_to_drag(shape: Shape, roughness: Floats) -> Array:
    return np.asarray(GRAVITY * roughness**2 * shape.cell_width / height_step(shape) ** (4 / 3), np.float32)


@inline
def _carried(flow: Any, behind: Any, ahead: Any) -> Any:
    """A flow times the factor of the place that it leaves. A choice between the two couldn't be made in lanes."""
    return larger(flow, _ZERO) * behind + smaller(flow, _ZERO) * ahead


@inline
def _to_minus_seven_thirds(value: Any) -> Any:
    """A third of the exponent gives a rough inverse cube root, and a parabola mends the power to within 0.1%."""
    root: Any = bits_to_float32(np.uint32(np.int32(_CUBE_ROOT_BITS - _F(_F(value).view(np.int32)) * _THIRD)))
    cube = root * root * root
    error = value * cube
    return cube * cube * root * (_POWER_FIT[0] + error * (_POWER_FIT[1] + error * _POWER_FIT[2]))


@inline
def _weigh_places(state: Array, faces: Array, step: Step) -> None:
    """Fill in each place's wave speed, the growth of the flows that leave it, and the most that they may be."""
    seconds, gravity, film = _F(step.seconds), _F(step.gravity), _F(step.film)
    for at in range(FRAME):
        depth = larger(state[DEPTH + at], film)
        wave = np.sqrt(gravity * depth)
        per_critical = _ONE / (wave * depth)
        along_u = (state[FLOW_U + at] + state[FLOW_U + at - 1]) * per_critical
        along_v = (state[FLOW_V + at] + state[FLOW_V + at - FRAMED]) * per_critical
        power = _ONE + _KINEMATIC * smaller((along_u * along_u + along_v * along_v) * (_HALF * _HALF), _ONE)
        growth = _ONE + power * seconds * state[RISE + at] * (per_critical * wave)
        faces[_GROWTH + at] = smaller(larger(growth, _ZERO), _TWO)
        faces[_WAVE + at], faces[_MOST + at] = wave * (seconds * _DAMPING), MOST_FROUDE * wave * depth


@inline
def _over_face(state: Array, metrics: Array, film: Any, at: int, pair: int, stride: int) -> tuple[Any, Any, Any]:
    """The depth over a face's sill, the drop of the surface across it, and whether water may pass."""
    here, there = state[DEPTH + at], state[DEPTH + at + stride]
    climb = state[BED + at + stride] - state[BED + at]
    depth, drop = larger(here - larger(climb, _ZERO), there + smaller(climb, _ZERO)), (here - there) - climb
    # The drop to a patch that isn't active is NaN, and there is no length between two places of the ring.
    return larger(depth, film), drop, (depth > film) & (drop == drop) & (metrics[PER_LENGTH_U + pair + at] > _ZERO)


@inline
def _drive_faces(state: Array, metrics: Array, faces: Array, step: Step, pair: int, stride: int, first: int) -> None:
    """Fill in the depths of one axis, and the drives: the next flows, if there were no friction."""
    pull, film = _F(step.seconds * step.gravity), _F(step.film)
    for at in range(first, END - (stride > 1)):
        (depth, drop, wet), flow = _over_face(state, metrics, film, at, pair, stride), state[FLOW_U + pair + at]
        damping = smaller(faces[_WAVE + at], faces[_WAVE + at + stride])
        drive = (
            _carried(flow, faces[_GROWTH + at], faces[_GROWTH + at + stride])
            + pull * depth * drop * metrics[PER_LENGTH_U + pair + at]
            + damping * (state[RISE + at] - state[RISE + at + stride])
        )
        faces[_DRIVE + pair + at] = drive if wet & (abs(drive) > NEGLIGIBLE) else _ZERO
        faces[_SILL + pair + at] = depth


@routine
def _unrest(state: Array, metrics: Array, step: Step, first: int, end: int) -> tuple[bool, bool]:
    """Whether the surface slopes over any face of some places, and whether water runs over any."""
    use_widest_vectors()
    calm_flow, film = _CALM_WAVE * _CALM_WAVE * _F(step.gravity), _F(step.film)
    sloping = running = np.int32(0)
    for axis in range(2):
        pair, stride = axis * FRAME, FRAMED if axis else 1
        for at in range(max(first, 0), end):
            (depth, drop, wet), flow = _over_face(state, metrics, film, at, pair, stride), state[FLOW_U + pair + at]
            sloping = np.int32(sloping + (wet & (abs(drop) > _CALM_DROP + _PRECISION * depth)))
            running = np.int32(running + (wet & (flow * flow > calm_flow * depth)))
    return bool(sloping), bool(running)


@inline
def _is_astir(state: Array, metrics: Array, step: Step) -> bool:
    """Also brake a patch that is level. Manning's friction fades with the speed, and would let eddies turn for days."""
    # Where water is in motion, a look at one place mostly shows it.
    if _unrest(state, metrics, step, wide(_MIDDLE), wide(_MIDDLE + 1))[0]:
        return True
    sloping, running = _unrest(state, metrics, step, wide(1), wide(END - 1))
    kept = _F(_EDDY_SECONDS / (_EDDY_SECONDS + step.seconds))
    for face in range(FLOW_U, FLOW_U if sloping else FLOW_V + FRAME):
        state[face] *= kept
    return sloping or running


@routine
def _drive_outlets(terrain: Terrain, sheet: Sheet, faces: Array, step: Step, patch: int) -> bool:
    """Land that falls toward an edge is taken to go on so. Where it doesn't, water drops off at critical flow."""
    state, astir = sheet.state[patch], False
    for column in range(patch * CHUNK, (patch + 1) * CHUNK):
        at = wide(place_in_frame(column))
        outlets, depth = sheet.outlets[patch, at], state[DEPTH + at]
        if not (outlets and depth > step.film):
            continue
        bed = bed_of(terrain, base_of(terrain, len(terrain.tile) - terrain.layout.columns + column))
        over_sea = _F(bed - step.sea) + depth
        for side in range(SIDES if over_sea > _CALM_DROP + _PRECISION * depth else 0):
            if not (outlets >> side) & 1:
                continue
            inland, fall = neighbor_of(terrain.layout, column, side ^ 2), 0.0
            if inland != NO_COLUMN:
                fall = ground_at(terrain.ground, inland) - ground_at(terrain.ground, column)
            drop = smaller(_F(fall / height_step(terrain.layout.shape)) if fall > 0 else depth, over_sea)
            face, sign = face_of(at, side)
            carried = _F(sign) * state[FLOW_U + face] * faces[_GROWTH + at]
            drive = larger(carried + _F(step.seconds * step.gravity) * depth * drop, _ZERO)
            drive = drive if fall > 0 else smaller(drive, faces[_MOST + at] / MOST_FROUDE)
            faces[_DRIVE + face], faces[_SILL + face], astir = sign * drive, depth, True
    return astir


@inline
def _brake_faces(drag: Array, faces: Array, seconds: Any, pair: int, stride: int, first: int) -> None:
    """Solve flow × (1 + friction × |flow|) = drive."""
    for at in range(first, END - (stride > 1)):
        drive, depth = faces[_DRIVE + pair + at], faces[_SILL + pair + at]
        forward = _ONE if drive > _ZERO else _ZERO
        across = faces[_ACROSS + pair + at] * forward + faces[_ACROSS + pair + at + stride] * (_ONE - forward)
        rough = (drag[at] * forward + drag[at + stride] * (_ONE - forward)) * seconds
        friction = rough * _to_minus_seven_thirds(depth) * np.sqrt(drive * drive + (across * depth) * (across * depth))
        faces[_FLOW + pair + at] = drive / (_HALF + np.sqrt(_HALF * _HALF + friction))


@inline
def _send_faces(state: Array, metrics: Array, scratch: Scratch, step: Step, pair: int, stride: int, first: int) -> None:
    faces, sent, units, dither = scratch.faces, scratch.sent, _F(step.seconds) * _UNITS, _F(step.dither)
    for at in range(first, END - (stride > 1)):
        flow = _carried(faces[_FLOW + pair + at], faces[_SHARE + at], faces[_SHARE + at + stride])
        state[FLOW_U + pair + at] = flow
        volume = smaller(abs(flow) * metrics[WIDTH_U + pair + at] * units + dither, _MOST_SENT)
        sent[pair + at] = np.int32(volume if flow > _ZERO else -volume)


@routine
def _move_water(sheet: Sheet, scratch: Scratch, step: Step, patch: int, following: int) -> None:
    """From the drives to the flows, and the volumes that they move inside the patch and out of it."""
    use_widest_vectors()
    state, metrics, drag = (
        sheet.state[patch],
        sheet.metrics[row_for(sheet.metrics, patch)],
        sheet.drag[row_for(sheet.drag, patch)],
    )
    faces, sent, held = scratch.faces, scratch.sent, sheet.held[patch]
    seconds, film = _F(step.seconds), _F(step.film)
    for at in range(FIRST, END):
        per_depth = _HALF / larger(state[DEPTH + at], film)
        faces[_ACROSS + at] = (faces[_DRIVE + FRAME + at] + faces[_DRIVE + FRAME + at - FRAMED]) * per_depth
        faces[_ACROSS + FRAME + at] = (faces[_DRIVE + at] + faces[_DRIVE + at - 1]) * per_depth
    fetch(sheet.state, following, wide(0), wide(RISE))
    _brake_faces(drag, faces, seconds, wide(0), wide(1), wide(FIRST))
    fetch(sheet.state, following, wide(RISE), wide(FLOW_V))
    _brake_faces(drag, faces, seconds, wide(FRAME), wide(FRAMED), wide(1))
    fetch(sheet.held, patch, wide(0), wide(FRAME))
    for at in range(FIRST, END):
        # A cell gives no more than it has, though each of its faces may round up. One in the ring gives nothing.
        spare = (state[DEPTH + at] * metrics[AREA + at] * _SPARE - _FOUR) * (_ONE / (seconds * _UNITS))
        most = smaller(larger(spare, _ZERO), faces[_MOST + at])
        faces[_SHARE + at] = most / larger(
            larger(leaving(outflows_of(faces, wide(_FLOW), metrics, at)), most), NEGLIGIBLE
        )
    fetch(sheet.state, following, wide(FLOW_V), wide(FLOW_V + FRAME))
    _send_faces(state, metrics, scratch, step, wide(0), wide(1), wide(FIRST))
    _send_faces(state, metrics, scratch, step, wide(FRAME), wide(FRAMED), wide(1))
    for at in range(FIRST, END):
        gain = np.int32(sent[at - 1] - sent[at] + sent[FRAME + at - FRAMED] - sent[FRAME + at])
        held[at] += np.float64(gain) if (metrics[AREA + at] > _ZERO) & (state[BED + at] < CLOSED) else 0.0


@inline
def _look_across(sheet: Sheet, patch: int) -> None:
    """Fill in the ring of a frame."""
    state, links, (across, down) = sheet.state[patch], sheet.links[patch], extent_of(sheet.layout, patch)
    for side in range(SIDES):
        at, stride = gate_place(side, wide(0), across, down) + STEP_IN_FRAME[side], FRAMED if side & 1 else 1
        for along in range(SIDE):
            there, ghost = unsigned(links[side * SIDE + along].place), unsigned(at + along * stride)
            state[ghost + unsigned(DEPTH)] = sheet.all_states[there + unsigned(DEPTH)]
            state[ghost + unsigned(RISE)] = sheet.all_states[there + unsigned(RISE)]


@inline
def _post(sheet: Sheet, sent: Int32s, patch: int) -> None:
    """Hand what crosses a patch's border to the other side."""
    state, links, (across, down) = sheet.state[patch], sheet.links[patch], extent_of(sheet.layout, patch)
    for side in range(SIDES):
        (first, _), stride = face_of(gate_place(side, wide(0), across, down), side), FRAMED if side & 1 else 1
        for along in range(SIDE):
            parcel, face = sheet.inbox[unsigned(links[side * SIDE + along].slot)], unsigned(first + along * stride)
            parcel.volume, parcel.flow = abs(sent[face]), abs(state[face + unsigned(FLOW_U)])


@routine
def _spilled(sheet: Sheet, sent: Int32s, patch: int) -> int:
    spilled = 0
    for at in range(FIRST, END):
        outlets = sheet.outlets[patch, at]
        for side in range(SIDES if outlets else 0):
            face, sign = face_of(at, side)
            spilled += sign * sent[face] * ((outlets >> side) & 1)
    return spilled


@kernel
def send(terrain: Terrain, sheet: Sheet, scratch: Scratch, step: Step, patches: Ints) -> int:
    """The first pass. It tells each patch whether it is `moving`, and returns the volume that left by open edges."""
    use_widest_vectors()
    spilled = 0
    for index, patch in enumerate(patches):
        following = patches[min(index + 1, len(patches) - 1)]
        state, metrics = sheet.state[patch], sheet.metrics[row_for(sheet.metrics, patch)]
        if sheet.haste[patch] == 0:
            for face in range(FLOW_U, FLOW_V + FRAME):
                state[face] = _ZERO
            sheet.moving[patch] = False
            continue
        _look_across(sheet, patch)
        astir = _is_astir(state, metrics, step)
        _weigh_places(state, scratch.faces, step)
        _drive_faces(state, metrics, scratch.faces, step, wide(0), wide(1), wide(FIRST))
        _drive_faces(state, metrics, scratch.faces, step, wide(FRAME), wide(FRAMED), wide(1))
        spills = step.open_edges and sheet.has_outlets[patch]
        sheet.moving[patch] = (spills and _drive_outlets(terrain, sheet, scratch.faces, step, patch)) or astir
        _move_water(sheet, scratch, step, patch, following)
        _post(sheet, scratch.sent, patch)
        if spills:
            spilled += _spilled(sheet, scratch.sent, patch)
    return spilled
