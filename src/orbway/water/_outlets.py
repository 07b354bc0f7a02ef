"""How water leaves by the open edges of a map, and into its holes."""

import numpy as np

from orbway.base._arrays import Array, Int32s
from orbway.geometry._shape import SIDES
from orbway.runtime._kernels import inline, routine, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_COLUMN, SIDE, neighbor_of
from orbway.store._terrain import Terrain, ground_at
from orbway.water._momentum import CALM_DROP, DRIVE, PRECISION, SILL, Step
from orbway.water._sheet import DEPTH, END, FIRST, SPEED, Sheet, face_of, place_in_frame, sky_base
from orbway.water._survey import Spans
from orbway.world.water_state._spans import height_step

_LEVEL = 1e-4
"""The slope under which an edge comes to count as a brink. Uniform flow on no slope at all would be a dam."""
_ALONG = -(2.0**100)
"""In place of the fall of land that is level toward an edge, and falls along it."""
_WIDEST_GAP = 3
"""Cells."""


@inline
def _on_one_face(terrain: Terrain, column: int, other: int) -> bool:
    return bool(terrain.layout.corner[column >> CHUNK_BITS, 0] == terrain.layout.corner[other >> CHUNK_BITS, 0])


@inline
def _bed_at(terrain: Terrain, spans: Spans, column: int) -> float:
    """In steps, unrounded, and under any bridge."""
    shape = terrain.layout.shape
    return float(
        ground_at(terrain.ground, column) / height_step(shape)
        - spans.hollow[column - shape.lowest_level * spans.columns]
    )


@routine
def is_gap(terrain: Terrain, hole: int) -> bool:
    """Whether a hole is just a pixel or a few that a survey missed, with ground close by on all four sides."""
    layout = terrain.layout
    for side in range(SIDES):
        column, cells = hole, 0
        while np.isnan(ground_at(terrain.ground, column)):
            column, cells = neighbor_of(layout, column, side), cells + 1
            if cells > _WIDEST_GAP or column == NO_COLUMN or not _on_one_face(terrain, column, hole):
                return False
    return True


@routine
def fall_toward(terrain: Terrain, spans: Spans, column: int, side: int) -> float:
    """The steepest mean fall to a column, in steps a cell, from those in a row behind it. One odd cell dams nothing."""
    layout, inland, steepest = terrain.layout, column, -np.inf
    for cells in range(1, SIDE + 1):
        inland = neighbor_of(layout, inland, side ^ 2)
        if inland == NO_COLUMN or not _on_one_face(terrain, inland, column):
            break
        fall = (_bed_at(terrain, spans, inland) - _bed_at(terrain, spans, column)) / cells
        if np.isnan(fall):
            break
        steepest = max(steepest, fall)
    return steepest if steepest > -np.inf else 0.0


@inline
def outfall(terrain: Terrain, spans: Spans, column: int, side: int) -> float:
    """The fall toward an edge, or _ALONG."""
    shape, fall = terrain.layout.shape, fall_toward(terrain, spans, column, side)
    level = _LEVEL * shape.cell_width / height_step(shape)
    if abs(fall) < level:
        for turn in range(1, SIDES, 2):
            along = (side + turn) % SIDES
            ahead = neighbor_of(terrain.layout, column, along)
            # All that lies ahead must be lower, which spares the floor of a valley. A corner goes by what lies behind.
            is_corner = ahead == NO_COLUMN or np.isnan(ground_at(terrain.ground, ahead))
            if fall_toward(terrain, spans, column, along if is_corner else along ^ 2) * (2 * is_corner - 1) > level:
                return _ALONG
    return fall


@routine
def drive_outlets(spans: Spans, sheet: Sheet, faces: Array, step: Step, patch: int) -> bool:
    """Land that falls toward an edge, or along it, is taken to go on so. Elsewhere water drops off at critical flow.

    A sea passes what stands above its level, at half the rate of a free wave, since nothing would refill a trough.
    Tells whether any water leaves.
    """
    state, shape, astir = sheet.state[patch], sheet.layout.shape, False
    level = _LEVEL * shape.cell_width / height_step(shape)
    for column in range(patch * CHUNK, (patch + 1) * CHUNK):
        at = wide(place_in_frame(column))
        outlets, depth = sheet.outlets[patch, at], state[DEPTH + at]
        if not (outlets and depth > step.film):
            continue
        over_sea = spans.bed[sky_base(spans, column)] - sheet.clock[0].sea + depth
        for side in range(SIDES if over_sea > CALM_DROP + PRECISION * depth else 0):
            if not (outlets >> side) & 1:
                continue
            (face, out), critical = face_of(at, side), np.sqrt(step.gravity * depth)
            fall = max(sheet.falls[patch, face], 0.0)
            # Nothing beyond the edge can hold back water that comes faster than a wave.
            coming = out * state[SPEED + face_of(at, side ^ 2)[0]]
            speed = max(out * state[SPEED + face], coming if coming > critical else 0.0)
            speed = max(speed + step.seconds * step.gravity * fall, critical * (1 - fall / level))
            if sheet.falls[patch, face] == _ALONG:
                speed = max(coming, 0.0)
            if over_sea < depth:
                speed = critical * over_sea / depth * (depth + over_sea) / (2 * depth)
            faces[DRIVE + face], faces[SILL + face], astir = out * speed, depth, True
    return astir


@routine
def spilled(sheet: Sheet, sent: Int32s, patch: int) -> int:
    volume = 0
    for at in range(FIRST, END):
        outlets = sheet.outlets[patch, at]
        for side in range(SIDES if outlets else 0):
            face, out = face_of(at, side)
            volume += out * sent[face] * ((outlets >> side) & 1)
    return volume
