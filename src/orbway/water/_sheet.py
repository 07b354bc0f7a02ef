"""The water under the open sky, laid out for a stencil: each patch in a frame, with the ring of columns round it.

at      a place in a frame: (v + 2) * 19 + u + 2. The first row and column only hold the ring's outer faces.
face    the side between two places. It is stored with the one that has the lesser u or v.
gate    a face on a patch's border, numbered side * 16 + its place along that side

Heights are in steps and lengths in cell widths. A face has the speed of the water square across it, toward greater u
or v, and a flow: that speed times the depth and the width that it last ran through.
While water runs, the frames hold the volumes: `take_up` fetches them from the world, and `put_back` returns them.
"""

from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Int32s, Ints, sparse_zeros
from orbway.geometry._shape import EAST, SIDES, SOUTH, STEP_U, STEP_V
from orbway.runtime._kernels import inline, wide
from orbway.runtime._structs import Struct
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, SIDE, SIDE_BITS, Layout
from orbway.water._survey import Spans
from orbway.world.water_state._spans import FULL_AREA

ROW = SIDE + 3
FRAME = 368
"""The 19 × 19 places, and enough more to fill whole cache lines."""
FIRST, END = 2 * ROW, (SIDE + 2) * ROW
"""The places in the rows of a patch, which also hold its faces along u."""
FIRST_V, END_V = ROW + 2, END - 1
"""Its faces along v."""
GATES = SIDES * SIDE
SLOTS = GATES + 1
"""Of a patch. Its closed gates lead to the last, which takes what they send and shows them nothing."""
STEP_IN_FRAME = STEP_V * ROW + STEP_U
CLOSED = np.float32(1e15)
"""The bed of a column with no span under the sky."""

# Several fields share a row at fixed offsets, so that the compiler knows they don't overlap and works on many lanes.
# SPEED, FLOW, WIDTH and PULL are pairs, for the faces along u and along v. BEND is four pairs.
BED, DEPTH, SPEED, FLOW, STATE_SIZE = (FRAME * index for index in (0, 1, 2, 4, 6))
AREA, PER_AREA, SKEW, WIDTH, PULL, BEND, METRICS_SIZE = (FRAME * index for index in (0, 1, 2, 3, 5, 7, 15))
RAIN, SOIL, OPEN, _EXPOSURE_SIZE = range(0, 4 * FRAME, FRAME)

_LINK = np.dtype([("slot", "i4"), ("turn", "f4"), ("twist", "f4")])
_PARCEL = np.dtype([("volume", "i8"), ("speed", "f4"), ("flow", "f4")])
_SIGHT = np.dtype([(name, "f4") for name in ("depth", "speed", "flow", "speed_0", "flow_0", "speed_1", "flow_1")])
_CLOCK = np.dtype(
    [(name, "f8") for name in ("begin", "end", "gravity", "film", "sea", "least")]
    + [(name, "i8") for name in ("length", "now", "next", "beats", "open_edges")]
)


class Sheet(Struct):
    """All tables are indexed by patch first. Where every patch is alike, a table has one row."""

    layout: Layout
    clock: Array
    """One record. A cycle runs from `begin` to `end` in seconds, and from 0 to `length` in moments.

    `gravity` is the square of a wave's speed in water one step deep. `sea` is its height, or -inf."""
    state: Array
    """BED, from a height of the patch's own; DEPTH; and the SPEED and the FLOW of the faces."""
    held: Floats
    """[patch, at] is a whole number of units."""
    metrics: Array
    """AREA, which is 0 outside the patch, and a full area over it. The rest is for planets; see `_charting.py`."""
    per_area: Floats
    drag: Array
    """[patch, at] is g n², in these units."""
    exposure: Array
    """The intensity of the RAIN, the share of the soaking that its SOIL has, and 1 where a column is OPEN."""
    links: Array
    """[patch, gate] is the slot of the gate on its other side. The four corners of the ring follow.

    `turn` is -1 where that gate's side runs the other way. Across a seam, a speed along the border also gains `twist`
    times the speed out over it, since the rows of cells bend there."""
    inbox: Array
    """[slot] is what has come by it."""
    sights: Array
    """[slot] is what the other side sees of the cell inside it: its depth; the speed and the flow toward the gate at
    its far face; and those along the border, at its two other faces."""
    outlets: Bytes
    """[patch, at] has a bit for each side by which water may leave the map."""
    falls: Array
    """[patch, face] is how far the ground beyond such a side is taken to fall in a cell."""
    has_outlets: Bools
    is_sea: Bools
    """[patch, at] is set in the open sea of a lazy world."""
    has_sea: Bools
    offshore: Bools
    """[patch] is set in the open sea of a whole one; see `_offshore.py`."""
    roofed: Bools
    """[patch] is set if a span in it or beside it has a roof."""
    active: Bools
    """[patch] is set while it is moving, or touches one that is. Only then do its frames count."""
    moving: Bools
    haste: Array
    """[patch] is the number of steps that its water needs in a second: 0 when it is dry."""
    least: Array
    """[patch] is the number that its taps need."""
    steps: Int32s
    """[patch] is the moments at which its present step begins and ends."""
    senders: Int32s
    """[patch] is the first and the last that may send it water in this beat. The last is -1 unless it is to receive."""


def empty_sheet(store: ChunkStore) -> Sheet:
    patches = store.patches
    shapes = patches if store.shape.is_planet else 1
    metrics, per_area = sparse_zeros((shapes, METRICS_SIZE), np.float32), sparse_zeros((shapes, FRAME), np.float64)
    if not store.shape.is_planet:
        inside = in_frames(np.ones(CHUNK))[0]
        metrics[0, :FRAME], metrics[0, PER_AREA:SKEW], per_area[0] = inside * FULL_AREA, 1, inside / FULL_AREA
        metrics[0, WIDTH:BEND] = 1
    return Sheet(
        store.layout,
        clock=np.zeros(1, _CLOCK),
        state=sparse_zeros((patches, STATE_SIZE), np.float32),
        held=sparse_zeros((patches, FRAME), np.float64),
        metrics=metrics,
        per_area=per_area,
        drag=np.zeros((1, FRAME), np.float32),
        exposure=sparse_zeros((patches, _EXPOSURE_SIZE), np.float32),
        links=sparse_zeros((patches, GATES + SIDES), _LINK),
        inbox=sparse_zeros(patches * SLOTS, _PARCEL),
        sights=sparse_zeros(patches * SLOTS, _SIGHT),
        outlets=sparse_zeros((patches, FRAME), np.uint8),
        falls=sparse_zeros((patches, 2 * FRAME), np.float32),
        is_sea=sparse_zeros((patches, FRAME), np.bool_),
        **{name: np.zeros(patches, np.bool_) for name in ("has_outlets", "has_sea", "roofed", "active", "moving")},
        offshore=np.zeros(patches, np.bool_),
        haste=np.zeros(patches, np.float32),
        least=np.zeros(patches, np.float32),
        steps=np.zeros((patches, 2), np.int32),
        senders=np.full((patches, 2), -1, np.int32),
    )


def in_frames(values: Array) -> Array:
    """One value for each column of some patches, as [patch, at] with 0 in the rings."""
    frames = np.zeros((len(values) // CHUNK, FRAME), values.dtype)
    frames[:, place_in_frame(np.arange(CHUNK))] = values.reshape(-1, CHUNK)
    return frames


@inline
def place_at(u: Any, v: Any) -> Any:
    return (v + 2) * ROW + u + 2


@inline
def place_in_frame(column: Ints | int) -> Any:
    return place_at(column & (SIDE - 1), (column >> SIDE_BITS) & (SIDE - 1))


@inline
def border_of(side: int, across: int, down: int) -> tuple[int, int, int]:
    """The place inside the first gate on a side of a patch with this extent, the step to the next, and their number."""
    if side & 1:
        return place_at(across - 1 if side == EAST else 0, 0), wide(ROW), down
    return place_at(0, down - 1 if side == SOUTH else 0), wide(1), across


@inline
def face_of(at: int, side: int) -> tuple[int, int]:
    """Where a pair of fields has the face on one side of a place, and the sign of a speed out by it."""
    if side & 1:
        return (at, 1) if side == EAST else (at - 1, -1)
    return (FRAME + at, 1) if side == SOUTH else (FRAME + at - ROW, -1)


@inline
def outward(pair: Array, first: int, at: int) -> tuple[Any, Any, Any, Any]:
    """A pair of fields at the four faces of a place, with the sign of what leaves it."""
    return pair[first + at], -pair[first + at - 1], pair[first + FRAME + at], -pair[first + FRAME + at - ROW]


@inline
def row_for(table: Array, patch: int) -> int:
    return patch if len(table) > 1 else 0


@inline
def sky_base(spans: Spans, column: int) -> int:
    """The base of a column's span under the sky, or NO_NODE."""
    return wide(spans.base[len(spans.base) - spans.columns + column])
