"""The water under the open sky, laid out for a stencil: each patch in a frame, with the ring of columns round it.

at      a place in a frame: (v + 1) * 18 + u + 1
face    the side between two places. It is stored with the one that has the lesser u or v.
gate    a face on a patch's border, numbered side * 16 + its place along that side

Heights are in steps and lengths in cell widths. A flow is a depth times a speed, toward greater u or v.
During a tick the frames hold the volumes: `take_up` fetches them from the world, and `put_back` returns them.
"""

from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Int32s, Ints, sparse_zeros
from orbway.geometry._cubesphere import angle_between
from orbway.geometry._shape import EAST, SIDES, SOUTH, STEP_U, STEP_V
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.runtime._structs import Struct
from orbway.store._chunks import ChunkStore
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    FRAMED,
    NO_COLUMN,
    NO_NODE,
    SIDE,
    SIDE_BITS,
    Layout,
    direction_to,
    extent_of,
    neighbor_of,
    point_in,
    step_length,
)
from orbway.store._terrain import Terrain, ground_at
from orbway.water._rainfall import Rainfall, intensity_over
from orbway.water._survey import SEVERAL, Spans
from orbway.world._cost import stands_on_soil
from orbway.world.water_state._spans import FULL_AREA, HYSTERESIS, WaterArrays, show_level

FRAME = 336
"""The 18 × 18 places, and enough more to fill whole cache lines."""
FIRST, END = FRAMED, FRAMED * (SIDE + 1)
"""The places in the rows of a patch."""
GATES = SIDES * SIDE
SLOTS = GATES + 1
"""In a patch's part of the inbox. The last takes what its closed gates send, and is never read."""
STEP_IN_FRAME = STEP_V[:SIDES] * FRAMED + STEP_U[:SIDES]
CLOSED = np.float32(1e15)
"""The bed of a column with no span under the sky."""

# Several fields share a row at fixed offsets, so that the compiler knows they don't overlap and works on many lanes.
BED, DEPTH, RISE, FLOW_U, FLOW_V, _STATE_SIZE = range(0, 6 * FRAME, FRAME)
AREA, PER_AREA, WIDTH_U, WIDTH_V, PER_LENGTH_U, PER_LENGTH_V, _METRICS_SIZE = range(0, 7 * FRAME, FRAME)
RAIN, SOIL, OPEN, _EXPOSURE_SIZE = range(0, 4 * FRAME, FRAME)

_LINK = np.dtype([("place", "i8"), ("slot", "i8")])
_PARCEL = np.dtype([("volume", "i4"), ("flow", "f4")])


class Sheet(Struct):
    """All tables are indexed by patch first. Where every patch is alike, a table has one row."""

    layout: Layout
    state: Array
    """BED, from a height of the patch's own; DEPTH; RISE, the depth that flows add in a second; and the flows."""
    all_states: Array
    """The same, as one row."""
    held: Floats
    """[patch, at] is a whole number of units."""
    metrics: Array
    """AREA, which is 0 outside the patch; a full area over it; each face's width; and 1 over the distance across."""
    per_area: Floats
    drag: Array
    """[patch, at] is g n², in these units."""
    exposure: Array
    """The intensity of the RAIN, and 1 where a column has SOIL and where it is OPEN, while the weather needs them."""
    links: Array
    """[patch, gate] is what lies on its other side: a place in `all_states`, and a slot of the inbox."""
    inbox: Array
    """[patch * SLOTS + gate] is the volume and the flow that came by it in this step."""
    outlets: Bytes
    """[patch, at] has a bit for each side that faces a hole or the edge of the map."""
    has_outlets: Bools
    roofed: Bools
    """[patch] is set if a span in it or beside it has a roof."""
    active: Bools
    """[patch] is set while it is moving, or touches one that is. Only then do its frames count."""
    moving: Bools
    haste: Int32s
    """[patch] is the bits of the float32 number of steps that it needs in a second: 0 when it is dry."""


def empty_sheet(store: ChunkStore) -> Sheet:
    patches = store.patches
    shapes = patches if store.shape.is_planet else 1
    metrics, per_area = sparse_zeros((shapes, _METRICS_SIZE), np.float32), sparse_zeros((shapes, FRAME), np.float64)
    if not store.shape.is_planet:
        inside = in_frames(np.ones(CHUNK))[0]
        faces = [np.maximum(inside, np.roll(inside, -stride)) for stride in (1, FRAMED)]
        metrics[0], per_area[0] = np.concatenate([inside * FULL_AREA, inside, *faces, *faces]), inside / FULL_AREA
    state = sparse_zeros((patches, _STATE_SIZE), np.float32)
    return Sheet(
        store.layout,
        state=state,
        all_states=state.reshape(-1),
        held=sparse_zeros((patches, FRAME), np.float64),
        metrics=metrics,
        per_area=per_area,
        drag=np.zeros((1, FRAME), np.float32),
        exposure=sparse_zeros((patches, _EXPOSURE_SIZE), np.float32),
        links=sparse_zeros((patches, GATES), _LINK),
        inbox=sparse_zeros(patches * SLOTS, _PARCEL),
        outlets=sparse_zeros((patches, FRAME), np.uint8),
        has_outlets=np.zeros(patches, np.bool_),
        roofed=np.zeros(patches, np.bool_),
        active=np.zeros(patches, np.bool_),
        moving=np.zeros(patches, np.bool_),
        haste=np.zeros(patches, np.int32),
    )


def in_frames(values: Array) -> Array:
    """One value for each column of some patches, as [patch, at] with 0 in the rings."""
    frames = np.zeros((len(values) // CHUNK, FRAME), values.dtype)
    frames[:, place_in_frame(np.arange(CHUNK))] = values.reshape(-1, CHUNK)
    return frames


@inline
def place_in_frame(column: Array | int) -> Array | int:
    return (((column >> SIDE_BITS) & (SIDE - 1)) + 1) * FRAMED + (column & (SIDE - 1)) + 1


@inline
def gate_place(side: int, along: int, across: int, down: int) -> int:
    """The place inside a gate of a patch with this extent."""
    if side & 1:
        return (along + 1) * FRAMED + (across if side == EAST else 1)
    return (down if side == SOUTH else 1) * FRAMED + along + 1


@inline
def face_of(at: int, side: int) -> tuple[int, int]:
    """Where a pair of fields for u and v has the face on one side of a place, and the sign of a flow out by it."""
    if side & 1:
        return (at, 1) if side == EAST else (at - 1, -1)
    return (FRAME + at, 1) if side == SOUTH else (FRAME + at - FRAMED, -1)


@inline
def outflows_of(flows: Array, first: int, metrics: Array, at: int) -> tuple[Any, Any, Any, Any]:
    """Over the four faces of a place. The pair of fields for u and v begins at `first`."""
    return (
        flows[first + at] * metrics[WIDTH_U + at],
        -flows[first + at - 1] * metrics[WIDTH_U + at - 1],
        flows[first + FRAME + at] * metrics[WIDTH_V + at],
        -flows[first + FRAME + at - FRAMED] * metrics[WIDTH_V + at - FRAMED],
    )


@inline
def row_for(table: Array, patch: int) -> int:
    return patch if len(table) > 1 else 0


@inline
def sky_base(spans: Spans, column: int) -> int:
    """The base of a column's span under the sky, or NO_NODE."""
    return wide(spans.base[len(spans.base) - spans.columns + column])


@routine
def face_width(layout: Layout, column: int, side: int) -> float:
    shape, u, v = layout.shape, wide(STEP_U[side]), wide(STEP_V[side])
    if not shape.is_planet:
        return 1.0
    angle = angle_between(point_in(layout, column, u + v, v + u), point_in(layout, column, u - v, v - u))
    return float(angle * shape.radius / shape.cell_width)


@routine
def _measure(sheet: Sheet, spans: Spans, column: int) -> None:
    """Fill in the metrics of a planet's column."""
    layout, patch, at = sheet.layout, column >> CHUNK_BITS, wide(place_in_frame(column))
    sheet.metrics[patch, AREA + at], sheet.per_area[patch, at] = spans.area[column], 1 / spans.area[column]
    sheet.metrics[patch, PER_AREA + at] = FULL_AREA / spans.area[column]
    for side in range(SIDES):
        face, beside = face_of(at, side)[0], neighbor_of(layout, column, side)
        sheet.metrics[patch, WIDTH_U + face] = face_width(layout, column, side)
        sheet.metrics[patch, PER_LENGTH_U + face] = 1 / step_length(layout, column, beside, side)


@routine
def _chart_gate(sheet: Sheet, spans: Spans, column: int, side: int, datum: int) -> None:
    """Note what lies across the border of a patch from one of its open columns."""
    layout, patch = sheet.layout, column >> CHUNK_BITS
    beside = neighbor_of(layout, column, side)
    if beside == NO_COLUMN or sky_base(spans, beside) == NO_NODE:
        return
    back = direction_to(layout, beside, column)
    link = sheet.links[patch, side * SIDE + ((column >> SIDE_BITS * (side & 1)) & (SIDE - 1))]
    link.place = (beside >> CHUNK_BITS) * _STATE_SIZE + place_in_frame(beside)
    link.slot = (beside >> CHUNK_BITS) * SLOTS + back * SIDE + ((beside >> SIDE_BITS * (back & 1)) & (SIDE - 1))
    sheet.state[patch, BED + place_in_frame(column) + STEP_IN_FRAME[side]] = spans.bed[sky_base(spans, beside)] - datum


@kernel
def chart(terrain: Terrain, spans: Spans, sheet: Sheet, patches: Ints) -> None:
    """Fill in all that depends on the land alone. The patches and those round them have been surveyed."""
    layout = terrain.layout
    for patch in patches:
        across, down = extent_of(layout, patch)
        for at in range(FRAME):
            sheet.state[patch, BED + at], sheet.outlets[patch, at] = CLOSED, 0
            if not FRAMED <= at < FRAMED * (SIDE + 1):
                sheet.state[patch, DEPTH + at] = 0
        for at in range(_METRICS_SIZE if layout.shape.is_planet else 0):
            sheet.metrics[patch, at] = sheet.per_area[patch, at % FRAME] = 0
        for gate in range(GATES):
            # The end of a frame is always dry.
            link = sheet.links[patch, gate]
            link.place, link.slot = patch * _STATE_SIZE + FRAME - 1, patch * SLOTS + GATES
        sheet.has_outlets[patch] = sheet.roofed[patch] = has_datum = False
        datum = 0
        for v in range(down):
            for u in range(across):
                column = patch * CHUNK + v * SIDE + u
                base, at = sky_base(spans, column), wide(place_in_frame(column))
                sheet.roofed[patch] |= spans.only[column] == SEVERAL
                if layout.shape.is_planet:
                    _measure(sheet, spans, column)
                if base == NO_NODE:
                    continue
                # Heights from a datum nearby are whole numbers that float32 holds exactly, so a lake is quite level.
                datum, has_datum = datum if has_datum else wide(spans.bed[base]), True
                sheet.state[patch, BED + at] = spans.bed[base] - datum
                for side in range(SIDES):
                    beside = neighbor_of(layout, column, side)
                    if beside == NO_COLUMN or np.isnan(ground_at(terrain.ground, beside)):
                        sheet.outlets[patch, at] |= 1 << side
                        sheet.has_outlets[patch] = True
                        continue
                    sheet.roofed[patch] |= spans.only[beside] == SEVERAL
                    if not (0 <= u + STEP_U[side] < across and 0 <= v + STEP_V[side] < down):
                        _chart_gate(sheet, spans, column, side, datum)


@kernel
def take_up(terrain: Terrain, spans: Spans, sheet: Sheet, rainfall: Rainfall, patches: Ints) -> None:
    """Copy the world's volumes into the frames, with what the weather needs to know."""
    exposed = rainfall.runoff + rainfall.soaking + rainfall.evaporation > 0
    for patch in patches:
        held, exposure = sheet.held[patch], sheet.exposure[patch]
        for place in range(CHUNK):
            base, at = sky_base(spans, patch * CHUNK + place), place_in_frame(place)
            is_open = base != NO_NODE
            held[at] = spans.volume[base] if is_open else 0
            if exposed:
                rain = intensity_over(rainfall.row, rainfall.regions, wide(0), rainfall.intensity, patch, place)
                exposure[RAIN + at] = is_open * rain
                exposure[SOIL + at], exposure[OPEN + at] = is_open and stands_on_soil(terrain, base), is_open


@kernel
def put_back(terrain: Terrain, arrays: WaterArrays, spans: Spans, sheet: Sheet, patches: Ints) -> None:
    """Copy the frames' volumes into the world, and store their water levels."""
    for patch in patches:
        held, changed, shifted = sheet.held[patch], False, False
        for column in range(patch * CHUNK, (patch + 1) * CHUNK):
            base, volume = sky_base(spans, column), int(held[place_in_frame(column)])
            if base == NO_NODE or volume == spans.volume[base]:
                continue
            surface = spans.bed[base] + int(volume / spans.area[column])
            changed, shifted = True, shifted or surface != spans.surface[base]
            spans.volume[base], spans.surface[base] = volume, surface
            node = base
            while node < len(spans.base):
                show_level(terrain, node, surface - spans.bed[node], HYSTERESIS)
                node += spans.columns
        if changed:
            arrays.wet[patch] = arrays.stirred[patch] = arrays.flowed[patch] = True
            arrays.uneven[patch] |= shifted and sheet.roofed[patch]


@kernel
def fence_in(sheet: Sheet, patches: Ints) -> None:
    """Give the patches round the active ones a depth of NaN, which no water flows to or from."""
    for patch in patches:
        for other in sheet.layout.around[patch]:
            if other < 0:
                break
            for at in range(FRAMED, FRAMED * (SIDE + 1) * (not sheet.active[other])):
                sheet.state[other, DEPTH + at] = np.nan


@kernel
def muster(arrays: WaterArrays, sheet: Sheet, wanted: Bools) -> bool:
    """Mark the moving patches and those round them, and tell whether they differ from the active ones."""
    around, differs = sheet.layout.around, False
    for patch in range(len(wanted)):
        wanted[patch] = sheet.moving[patch] = sheet.moving[patch] | arrays.awake[patch] | arrays.uneven[patch]
        arrays.awake[patch] = False
    for patch in range(len(wanted)):
        for index in range(around.shape[1] if sheet.moving[patch] else 0):
            if around[patch, index] < 0:
                break
            wanted[around[patch, index]] = True
    for patch in range(len(wanted)):
        differs |= wanted[patch] != sheet.active[patch]
    return differs
