"""Every coordinate system of a planet, and the conversions between them.

cell       (face, u, v), whole numbers; the centre of cell u is at u and its borders at u ± ½
tangent    the place on the cube's face, from -1 to 1: tan of the angle from the face's centre
direction  a unit vector from the planet's centre; north is +Y, longitude 0 is +Z and 90°E is +X
latlon     degrees

The `inline` functions serve kernels with scalars and Python with arrays.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Floats, Ints, side_by_side
from orbway.runtime._kernels import inline, routine

NORMAL, U_AXIS, V_AXIS = 0, 1, 2
AXES = np.array(
    [
        [(1, 0, 0), (0, 0, -1), (0, 1, 0)],
        [(-1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(0, 1, 0), (1, 0, 0), (0, 0, -1)],
        [(0, -1, 0), (1, 0, 0), (0, 0, 1)],
        [(0, 0, 1), (1, 0, 0), (0, 1, 0)],
        [(0, 0, -1), (-1, 0, 0), (0, 1, 0)],
    ],
    dtype=np.float64,
)
"""AXES[face, NORMAL or U_AXIS or V_AXIS] is a unit vector."""

Vector = tuple[Any, Any, Any]


@inline
def cell_to_tangent(index: Any, cells: int) -> Any:
    return np.tan(((index + 0.5) / cells * 2 - 1) * (math.pi / 4))


@inline
def tangent_to_cell(tangent: Any, cells: int) -> Any:
    """The fractional u or v."""
    return (np.arctan(tangent) * (4 / math.pi) + 1) * cells / 2 - 0.5


@inline
def tangents_to_direction(face: Any, along_u: Any, along_v: Any) -> Vector:
    scale = 1 / np.sqrt(1 + along_u * along_u + along_v * along_v)
    return (
        (AXES[face, NORMAL, 0] + along_u * AXES[face, U_AXIS, 0] + along_v * AXES[face, V_AXIS, 0]) * scale,
        (AXES[face, NORMAL, 1] + along_u * AXES[face, U_AXIS, 1] + along_v * AXES[face, V_AXIS, 1]) * scale,
        (AXES[face, NORMAL, 2] + along_u * AXES[face, U_AXIS, 2] + along_v * AXES[face, V_AXIS, 2]) * scale,
    )


@inline
def along_axis(face: Any, axis: int, vector: Vector) -> Any:
    """The part of `vector` along one of a face's axes."""
    return AXES[face, axis, 0] * vector[0] + AXES[face, axis, 1] * vector[1] + AXES[face, axis, 2] * vector[2]


@inline
def angle_between(a: Vector, b: Vector) -> Any:
    """The angle between two vectors of any length."""
    # atan2 stays accurate for nearby points, where acos of the dot product is off by 2% at a metre on Earth.
    x = a[1] * b[2] - a[2] * b[1]
    y = a[2] * b[0] - a[0] * b[2]
    z = a[0] * b[1] - a[1] * b[0]
    return np.arctan2(np.sqrt(x * x + y * y + z * z), a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


@routine
def fold_over_seam(face: int, u: int, v: int, cells: int) -> tuple[int, int, int]:
    """The cell meant by (u, v) one step off `face`. The face is -1 past a corner, where there is none."""
    off_u, off_v = not 0 <= u < cells, not 0 <= v < cells
    if off_u == off_v:
        return (-1 if off_u else face), u, v
    # In half cells from the cube's centre, folding swaps one unit of overhang for one unit of depth.
    a = min(max(2 * u + 1 - cells, -cells), cells)
    b = min(max(2 * v + 1 - cells, -cells), cells)
    depth = cells - 1
    point = (
        depth * AXES[face, NORMAL, 0] + a * AXES[face, U_AXIS, 0] + b * AXES[face, V_AXIS, 0],
        depth * AXES[face, NORMAL, 1] + a * AXES[face, U_AXIS, 1] + b * AXES[face, V_AXIS, 1],
        depth * AXES[face, NORMAL, 2] + a * AXES[face, U_AXIS, 2] + b * AXES[face, V_AXIS, 2],
    )
    other = 0
    while along_axis(other, NORMAL, point) != cells:
        other += 1
    return (
        other,
        int(along_axis(other, U_AXIS, point) + depth) // 2,
        int(along_axis(other, V_AXIS, point) + depth) // 2,
    )


def components(vectors: Array) -> Vector:
    return vectors[..., 0], vectors[..., 1], vectors[..., 2]


def cells_to_directions(face: Array, u: Array, v: Array, cells: int) -> Floats:
    """Unit vectors, with a last axis of 3. `u` and `v` may be fractional."""
    return side_by_side(*tangents_to_direction(face, cell_to_tangent(u, cells), cell_to_tangent(v, cells)))


def directions_to_fractions(directions: Array, cells: int) -> tuple[Ints, Floats, Floats]:
    """The face, and the fractional u and v, of vectors of any length."""
    face = np.argmax(directions @ AXES[:, NORMAL].T, axis=-1)
    vector = components(directions)
    depth = along_axis(face, NORMAL, vector)
    u, v = (tangent_to_cell(along_axis(face, axis, vector) / depth, cells) for axis in (U_AXIS, V_AXIS))
    return face, u, v


def directions_to_cells(directions: Array, cells: int) -> tuple[Ints, Ints, Ints]:
    """The face, u and v of the cells that vectors of any length point into."""
    face, *fractions = directions_to_fractions(directions, cells)
    u, v = (np.clip(np.floor(part + 0.5), 0, cells - 1).astype(np.int64) for part in fractions)
    return face, u, v


def latlons_to_directions(lat: Any, lon: Any) -> Floats:
    lat, lon = np.broadcast_arrays(np.radians(lat), np.radians(lon))
    return np.stack([np.cos(lat) * np.sin(lon), np.sin(lat), np.cos(lat) * np.cos(lon)], -1)


def directions_to_latlons(directions: Array) -> Floats:
    """(lat, lon) on the last axis, with longitude from -180 to 180."""
    x, y, z = components(directions)
    return np.stack([np.degrees(np.arctan2(y, np.hypot(x, z))), np.degrees(np.arctan2(x, z))], -1)
