"""Reading a world's columns at the pixels of a picture, smoothly and across seams."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.geometry._cubesphere import NORMAL, U_AXIS, V_AXIS, along_axis, tangent_to_cell
from orbway.geometry._shape import EAST, NORTH, SIDES, SOUTH, WEST, Shape
from orbway.runtime._kernels import inline, kernel
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, NO_COLUMN, Layout, neighbor_of, patch_key, place_in_patch


class Samples(NamedTuple):
    """For each pixel, the column that it lies in and how far it is from the centre, in cells along u and v."""

    columns: Ints
    offsets: Array


@kernel
def _locate(shape: Shape, points: Floats, keys: Ints, out: Samples) -> None:
    """Give each point's patch key, and its place in that patch as the column."""
    for index in range(len(points)):
        point = points[index, 0], points[index, 1], points[index, 2]
        face, along_u, along_v = 0, point[0], point[1]
        if shape.is_planet:
            depth = 0.0
            for other in range(6):
                if along_axis(other, NORMAL, point) > depth:
                    face, depth = other, along_axis(other, NORMAL, point)
            along_u = tangent_to_cell(along_axis(face, U_AXIS, point) / depth, shape.width)
            along_v = tangent_to_cell(along_axis(face, V_AXIS, point) / depth, shape.width)
        u = min(max(math.floor(along_u + 0.5), 0), shape.width - 1)
        v = min(max(math.floor(along_v + 0.5), 0), shape.height - 1)
        keys[index], out.columns[index] = patch_key(shape, face, u, v), place_in_patch(u, v)
        out.offsets[index, 0], out.offsets[index, 1] = along_u - u, along_v - v


def locate(store: ChunkStore, points: Floats) -> Samples:
    """The columns at (n, 3) points, which a lazy world loads."""
    keys = np.empty(len(points), np.int64)
    samples = Samples(np.empty_like(keys), np.empty((len(points), 2), np.float32))
    _locate(store.shape, np.ascontiguousarray(points), keys, samples)
    store.begin_use()
    samples.columns[:] += store.load(keys) * CHUNK
    return samples


@inline
def _or_own(table: Array, other: int, own: int) -> int:
    return own if other == NO_COLUMN or not math.isfinite(table[other, 0]) else other


@kernel
def _blend(layout: Layout, table: Array, samples: Samples, sharpness: float, out: Array) -> None:
    for index, own in enumerate(samples.columns):
        east, south = samples.offsets[index, 0] > 0, samples.offsets[index, 1] > 0
        across = _or_own(table, neighbor_of(layout, own, EAST if east else WEST), own)
        down = _or_own(table, neighbor_of(layout, own, SOUTH if south else NORTH), own)
        corner = SIDES + ((EAST if south else NORTH) if east else (SOUTH if south else WEST))
        diagonal = _or_own(table, neighbor_of(layout, own, corner), down if across == own else across)
        u = max(0.5 - (0.5 - abs(samples.offsets[index, 0])) * sharpness, 0.0)
        v = max(0.5 - (0.5 - abs(samples.offsets[index, 1])) * sharpness, 0.0)
        for channel in range(table.shape[1]):
            near = table[own, channel] * (1 - u) + table[across, channel] * u
            far = table[down, channel] * (1 - u) + table[diagonal, channel] * u
            out[channel, index] = near * (1 - v) + far * v


def blend(store: ChunkStore, table: Array, samples: Samples, sharpness: float = 1.0) -> Array:
    """Interpolate a float32 [column, channel] table, giving [channel, pixel].

    Columns whose first channel isn't finite don't bleed into their neighbours. With a `sharpness` of n,
    the change from one cell to the next takes 1/n of a cell.
    """
    out = np.empty((table.shape[1], len(samples.columns)), np.float32)
    _blend(store.layout, table, samples, max(float(sharpness), 1.0), out)
    return out
