"""All of a frame that depends on the land alone.

A planet's cells are skewed, by up to 30° at a cube corner, so the way between two centres isn't square to their face.
The slope square to a face is then the mean of those of the four planes through its two centres and one beside them,
which is exact on tilted ground, at seams too. It is PULL times the face's own drop, plus a BEND times the drop of each
face that it meets. SKEW is the cotangent of the angle between a cell's axes.
"""

import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import SIDES, STEP_U, STEP_V
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    NO_COLUMN,
    NO_NODE,
    SIDE,
    SIDE_BITS,
    Layout,
    column_point,
    extent_of,
    neighbor_of,
    point_in,
    rim_place,
)
from orbway.store._terrain import Terrain, ground_at
from orbway.water._outlets import is_gap, outfall
from orbway.water._sheet import (
    AREA,
    BED,
    BEND,
    CLOSED,
    DEPTH,
    END,
    FIRST,
    FRAME,
    GATES,
    METRICS_SIZE,
    PER_AREA,
    PULL,
    SKEW,
    SLOTS,
    WIDTH,
    Sheet,
    face_of,
    place_at,
    sky_base,
)
from orbway.water._survey import SEVERAL, Spans
from orbway.world.water_state._spans import FULL_AREA


@inline
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def _dot(a: Vector, b: Vector) -> float:
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


@routine
def axis_of(layout: Layout, column: int, side: int) -> Vector:
    """The level unit vector from a column's centre toward one of its sides."""
    u, v = wide(STEP_U[side]), wide(STEP_V[side])
    way = _minus(point_in(layout, column, u, v), point_in(layout, column, -u, -v))
    if layout.shape.is_planet:
        up = column_point(layout, column)
        rise = _dot(way, up)
        way = _minus(way, (rise * up[0], rise * up[1], rise * up[2]))
    length = math.sqrt(_dot(way, way))
    return way[0] / length, way[1] / length, way[2] / length


@routine
def _edge_of(layout: Layout, column: int, side: int) -> Vector:
    u, v = wide(STEP_U[side]), wide(STEP_V[side])
    return _minus(point_in(layout, column, u + v, v + u), point_in(layout, column, u - v, v - u))


@routine
def face_width(layout: Layout, column: int, side: int) -> float:
    shape, edge = layout.shape, _edge_of(layout, column, side)
    return 2 * math.asin(math.sqrt(_dot(edge, edge)) / 2) * shape.radius / shape.cell_width if shape.is_planet else 1.0


@routine
def _column_at(layout: Layout, patch: int, u: int, v: int) -> int:
    """Of a patch or its ring; NO_COLUMN beyond that."""
    across, down = extent_of(layout, patch)
    if 0 <= u < across and 0 <= v < down:
        return patch * CHUNK + v * SIDE + u
    return wide(layout.rim[patch, rim_place(u, v, down)]) if -1 <= u <= across and -1 <= v <= down else NO_COLUMN


@routine
def _measure_face(sheet: Sheet, patch: int, u: int, v: int, column: int, side: int) -> None:
    """The one on a side of a planet's column."""
    layout, metrics, face = sheet.layout, sheet.metrics[patch], face_of(place_at(u, v), side)[0]
    du, dv = side & 1, 1 - (side & 1)
    u, v = u + min(STEP_U[side], 0), v + min(STEP_V[side], 0)
    ends = (
        column_point(layout, _column_at(layout, patch, u, v)),
        column_point(layout, _column_at(layout, patch, u + du, v + dv)),
    )
    way, edge = _minus(ends[1], ends[0]), _edge_of(layout, column, side)
    slant = _dot(way, edge) / _dot(edge, edge)
    square = _minus(way, (slant * edge[0], slant * edge[1], slant * edge[2]))
    scale, pull, planes = layout.shape.cell_width / layout.shape.radius / math.sqrt(_dot(square, square)), 0.0, 0
    for corner in range(SIDES):
        ahead, beyond = corner >> 1, 2 * (corner & 1) - 1
        third = _column_at(layout, patch, u + ahead * du + beyond * dv, v + ahead * dv + beyond * du)
        if third != NO_COLUMN:
            aside = _minus(column_point(layout, third), ends[ahead])
            weight = scale / (_dot(way, way) * _dot(aside, aside) - _dot(way, aside) ** 2)
            pull += weight * (_dot(square, way) * _dot(aside, aside) - _dot(square, aside) * _dot(way, aside))
            bend = weight * (_dot(square, aside) * _dot(way, way) - _dot(square, way) * _dot(way, aside))
            metrics[BEND + 2 * FRAME * corner + face], planes = beyond * bend, planes + 1
    metrics[WIDTH + face], metrics[PULL + face] = face_width(layout, column, side), pull / planes
    for corner in range(SIDES):
        metrics[BEND + 2 * FRAME * corner + face] /= planes


@routine
def _measure(sheet: Sheet, spans: Spans, patch: int, u: int, v: int, column: int) -> None:
    """A place of a planet's patch, or of its ring."""
    layout, metrics, at = sheet.layout, sheet.metrics[patch], place_at(u, v)
    metrics[PER_AREA + at], (across, down) = FULL_AREA / spans.area[column], extent_of(layout, patch)
    if 0 <= u < across and 0 <= v < down:
        metrics[AREA + at], sheet.per_area[patch, at] = spans.area[column], 1 / spans.area[column]
        cosine = _dot(axis_of(layout, column, wide(1)), axis_of(layout, column, wide(2)))
        metrics[SKEW + at] = cosine / math.sqrt(1 - cosine * cosine)
        for side in range(SIDES):
            if not metrics[WIDTH + face_of(at, side)[0]]:
                _measure_face(sheet, patch, u, v, column, side)


@routine
def _gate_of(layout: Layout, column: int, other: int) -> tuple[int, int]:
    """The side of a column that faces another, or else any that is on its patch's border, and the slot of that gate."""
    found = 0
    for side in range(SIDES):
        beside = neighbor_of(layout, column, side)
        if beside == other or beside >> CHUNK_BITS != column >> CHUNK_BITS:
            found = side
        if beside == other:
            break
    return found, (column >> CHUNK_BITS) * SLOTS + found * SIDE + ((column >> SIDE_BITS * (found & 1)) & (SIDE - 1))


@routine
def _chart_ring(sheet: Sheet, patch: int, u: int, v: int, beside: int) -> None:
    """Link a patch to an open column of its ring."""
    layout, (across, down) = sheet.layout, extent_of(sheet.layout, patch)
    column = patch * CHUNK + min(max(v, 0), down - 1) * SIDE + min(max(u, 0), across - 1)
    back, slot = _gate_of(layout, beside, column)
    if not (0 <= u < across or 0 <= v < down):
        sheet.links[patch, GATES + (u >= 0) + 2 * (v >= 0)].slot = slot
        return
    side = (0 if v < 0 else 2) if 0 <= u < across else (3 if u < 0 else 1)
    link = sheet.links[patch, side * SIDE + (v if side & 1 else u)]
    link.slot = slot
    if layout.corner[patch, 0] != layout.corner[beside >> CHUNK_BITS, 0]:
        along = axis_of(layout, column, 1 + (side & 1))
        link.turn = 1 if _dot(along, axis_of(layout, beside, 1 + (back & 1))) > 0 else -1
        link.twist = -2 * _dot(along, axis_of(layout, column, side))


@kernel
def chart(terrain: Terrain, spans: Spans, sheet: Sheet, patches: Ints, is_real: bool) -> None:
    """The patches and those round them have been surveyed. In real ground, a small gap is no outlet."""
    layout, is_planet = terrain.layout, terrain.layout.shape.is_planet
    for patch in patches:
        across, down = extent_of(layout, patch)
        for at in range(FRAME):
            sheet.state[patch, BED + at] = CLOSED
            if not FIRST <= at < END:
                sheet.state[patch, DEPTH + at] = 0
            if sheet.has_outlets[patch]:
                sheet.outlets[patch, at] = 0
        for at in range(METRICS_SIZE if is_planet else 0):
            sheet.metrics[patch, at] = sheet.per_area[patch, at % FRAME] = 0
        for link in sheet.links[patch]:
            link.slot, link.turn, link.twist = patch * SLOTS + GATES, 1, 0
        sheet.has_outlets[patch] = sheet.roofed[patch] = has_datum = False
        datum = 0
        for v in range(-1, down + 1):
            for u in range(-1, across + 1):
                column, at = _column_at(layout, patch, u, v), place_at(u, v)
                if column == NO_COLUMN:
                    continue
                if is_planet:
                    _measure(sheet, spans, patch, u, v, column)
                sheet.roofed[patch] |= spans.only[column] == SEVERAL
                base = sky_base(spans, column)
                if base == NO_NODE:
                    continue
                # Heights from a datum nearby are whole numbers that float32 holds exactly, so a lake is quite level.
                datum, has_datum = datum if has_datum else wide(spans.bed[base]), True
                sheet.state[patch, BED + at] = spans.bed[base] - datum
                if not (0 <= u < across and 0 <= v < down):
                    _chart_ring(sheet, patch, u, v, column)
                    continue
                for side in range(SIDES):
                    beside = neighbor_of(layout, column, side)
                    is_hole = beside != NO_COLUMN and np.isnan(ground_at(terrain.ground, beside))
                    if beside == NO_COLUMN or (is_hole and not (is_real and is_gap(terrain, beside))):
                        sheet.outlets[patch, at] |= 1 << side
                        sheet.falls[patch, face_of(at, side)[0]] = outfall(terrain, spans, column, side)
                        sheet.has_outlets[patch] = True
