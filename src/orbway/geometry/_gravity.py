"""Which way is down at a position, for people who keep a voxel grid of their own.

A position is three numbers in any one unit, or an array with three on its last axis. The centre is subtracted
before anything is rounded, so integers of any size keep their precision.
"""

import itertools
from enum import IntEnum
from fractions import Fraction
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats
from orbway.base._errors import InvalidValueError
from orbway.base._public import public
from orbway.geometry._surface import Position, exact_vector, offset_from_center

NEIGHBOR_OFFSETS = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1))
"""A voxel's six neighbours, in the order of `classify_neighbors`."""

_THRESHOLD = 0.3
_AT_CENTER = 1e-10
_DOWN_AT_CENTER = (0.0, -1.0, 0.0)


@public
class FlowDirection(IntEnum):
    """Where a neighbour lies, as gravity sees it. Arrays hold these numbers."""

    BELOW = 0
    """Nearer the planet's centre, so water falls into it."""
    ABOVE = 1
    """Farther from the planet's centre."""
    LATERAL = 2
    """About as high, within 0.3 of a voxel, so water spreads into it."""


def _vectors(name: str, vectors: Position) -> Array:
    # A list is kept as objects, since NumPy would round large integers that stand beside floats.
    array = vectors if isinstance(vectors, np.ndarray) else np.array(vectors, dtype=object)
    if array.ndim < 2:
        return np.array(exact_vector(name, vectors), dtype=object)
    if array.shape[-1] != 3:
        raise InvalidValueError(f"{name} has shape {array.shape}, but must have three numbers on its last axis.")
    if array.dtype != object:
        values = _checks.numbers(name, array)
        _checks.refuse(name, values, ~np.isfinite(values), "a position is finite")
    return array


def _difference(name: str, positions: Array, others: Array) -> Floats:
    """`positions - others`, subtracted exactly and only then rounded."""
    if positions.ndim == 1 == others.ndim:
        return np.array(offset_from_center(name, positions.tolist(), others.tolist()))
    try:
        shape = np.broadcast_shapes(positions.shape, others.shape)
    except ValueError:
        raise InvalidValueError(f"{name} has shape {positions.shape}, which doesn't match {others.shape}.") from None
    if all(_are_exact_floats(array) for array in (positions, others)):
        return np.asarray(positions.astype(np.float64) - others.astype(np.float64))
    pairs = zip(*(np.broadcast_to(array, shape).reshape(-1, 3) for array in (positions, others)), strict=True)
    return np.array([offset_from_center(name, position, other) for position, other in pairs]).reshape(shape)


def _are_exact_floats(array: Array) -> bool:
    if array.dtype == object and array.ndim > 1:
        return False
    return array.dtype.kind == "f" or array.size == 0 or bool(array.min() >= -(2**53) and array.max() <= 2**53)


def _offsets(name: str, positions: Position, planet_center: Position) -> Floats:
    center = np.array(exact_vector("planet_center", planet_center), dtype=object)
    return _difference(name, _vectors(name, positions), center)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.hypot.reduce(vectors, axis=-1))


def _down(offsets: Floats) -> Floats:
    lengths = _lengths(offsets)[..., None]
    return np.where(lengths < _AT_CENTER, _DOWN_AT_CENTER, (0.0 - offsets) / np.maximum(lengths, _AT_CENTER))


def _classes(falls: Floats, threshold: float) -> Array:
    above = np.where(falls < -threshold, int(FlowDirection.ABOVE), int(FlowDirection.LATERAL))
    return np.where(falls > threshold, int(FlowDirection.BELOW), above).astype(np.int8)


def gravity_direction(planet_center: Position, voxel_pos: Position) -> Any:
    """The unit vector toward the centre: a tuple, or an array for an array. At the centre itself it is −Y.

    >>> gravity_direction((10**30, 0, 0), (10**30 + 3, 4, 0))
    (-0.6, -0.8, 0.0)
    """
    down = _down(_offsets("voxel_pos", voxel_pos, planet_center))
    return tuple(down.tolist()) if down.ndim == 1 else down


def gravity_height(planet_center: Position, voxel_pos: Position) -> Any:
    """The distance from the centre. Water runs from a greater one to a lesser."""
    heights = _lengths(_offsets("voxel_pos", voxel_pos, planet_center))
    return heights if heights.ndim else float(heights)


def classify_neighbors(gravity_dir: Position) -> Any:
    """The FlowDirection of each of `NEIGHBOR_OFFSETS` under a unit vector of gravity: a tuple, or an (n, 6) array.

    A neighbour is lateral unless its offset has a part of more than 0.3 along gravity or against it.
    """
    classes = _classes(_offsets("gravity_dir", gravity_dir, (0, 0, 0)) @ np.transpose(NEIGHBOR_OFFSETS), _THRESHOLD)
    return tuple(map(FlowDirection, classes.tolist())) if classes.ndim == 1 else classes


def classify_cross_face_neighbor(
    planet_center: Position, cell_pos: Position, neighbor_pos: Position, voxel_size: float = 1
) -> Any:
    """Classify any neighbour by gravity height: it is lateral within 0.3 of `voxel_size`."""
    threshold = _THRESHOLD * _checks.positive("voxel_size", voxel_size)
    cell, neighbor = (
        _offsets("cell_pos", cell_pos, planet_center),
        _offsets("neighbor_pos", neighbor_pos, planet_center),
    )
    step = _difference("neighbor_pos", _vectors("neighbor_pos", neighbor_pos), _vectors("cell_pos", cell_pos))
    # |b| − |a| as (b − a)·(b + a) / (|b| + |a|): far from the centre the two heights are the same float.
    both = np.maximum(_lengths(cell) + _lengths(neighbor), np.finfo(float).tiny)[..., None]
    classes = _classes(-np.sum(step * ((cell + neighbor) / both), axis=-1), threshold)
    return classes if classes.ndim else FlowDirection(int(classes))


@public
class ChunkFlowDirections:
    """One classification for the `size`³ voxels at `chunk_origin + voxel_size · (i, j, k)`."""

    gravity_dir: tuple[float, float, float]
    """The unit vector of gravity at the chunk's middle."""
    neighbor_classes: tuple[FlowDirection, ...]
    """The FlowDirection of each of `NEIGHBOR_OFFSETS` under `gravity_dir`."""
    uniform: bool
    """Whether every voxel of the chunk classifies alike. If not, classify them one by one."""

    def __init__(self, planet_center: Position, chunk_origin: Position, size: int = 16, voxel_size: float = 1) -> None:
        last, spacing = _checks.whole("size", size, 1, 2**32) - 1, _checks.positive("voxel_size", voxel_size)
        corner = np.array(offset_from_center("chunk_origin", chunk_origin, planet_center))
        self.gravity_dir = gravity_direction((0, 0, 0), corner + spacing * last / 2)
        self.neighbor_classes = classify_neighbors(self.gravity_dir)
        # A part of gravity is greatest and least where each coordinate is at an end or nearest to zero.
        nearest = [-Fraction(start) // Fraction(spacing) for start in corner.tolist()]
        steps = [{min(max(index, 0), last) for index in (0, last, near, near + 1)} for near in nearest]
        classes = classify_neighbors(_down(corner + spacing * np.array(list(itertools.product(*steps)))))
        self.uniform = bool((classes == classes[0]).all())

    def __repr__(self) -> str:
        classes = ", ".join(direction.name for direction in self.neighbor_classes)
        return f"<ChunkFlowDirections: {classes}; {'uniform' if self.uniform else 'not uniform'}>"
