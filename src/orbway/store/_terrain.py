"""What a world's cells hold, as kernels see it, and the journal in which every change is entered.

Arrays are allocated as zeros. Pages that nothing writes take no memory, so an empty level, an unused slot or a
layer that a world doesn't use is nearly free.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bytes, Ints
from orbway.runtime._intrinsics import bits_to_float32
from orbway.runtime._kernels import inline, routine, unsigned
from orbway.runtime._structs import Struct
from orbway.runtime._worklist import Worklist, enlist
from orbway.store._layout import CHUNK, CHUNK_BITS, Layout

LAYERS = ("tile", "base_cost", "water_level", "wetness", "snow", "fence")
"""The arrays that have a byte for each cell."""
PLAIN_FRICTION = np.float32(1).view(np.uint32)
"""Friction is stored as its bits, exclusive-or these, so that untouched zeros stand for 1."""


class Ground(Struct):
    """[column] in metres. NaN marks a hole, and the columns of a patch that overhang its face."""

    single: Array
    """The heights, while float32 loses nothing of any."""
    double: Array
    """Empty until then."""


class Journal(Struct):
    """The chunks that changed since the store last told its readers."""

    chunks: Worklist
    before: Bytes
    """[place in `chunks`, layer] is what the chunk held until then."""
    state: Ints
    """[VERSION] grows with every change. `before` is filled only while [KEEPING] is set."""


VERSION, KEEPING = range(2)


class Terrain(Struct):
    layout: Layout
    ground: Ground
    friction: Array
    """[node]. It is empty in a world that never had any."""
    tile: Bytes
    base_cost: Bytes
    """[node] from `set_cost`, or 0 for the tile's own."""
    water_level: Bytes
    wetness: Bytes
    snow: Bytes
    fence: Bytes
    """[node] has a bit for each side that is fenced. Both cells at a fence have one."""
    stamp: Ints
    """[chunk] grows whenever anything in it changes, or it is loaded."""
    journal: Journal


def make_terrain(layout: Layout, journal: Journal, zeros: Callable[[int, Any], Array] = np.zeros) -> Terrain:
    nodes = layout.columns * layout.shape.levels
    return Terrain(
        layout,
        Ground(zeros(layout.columns, np.float32), np.zeros(0)),
        np.zeros(0, np.uint32),
        **{name: zeros(nodes, np.uint8) for name in LAYERS},
        stamp=np.zeros(nodes // CHUNK, np.int64),
        journal=journal,
    )


def heights_in(ground: Ground) -> Array:
    """The one of the ground's arrays that is in use."""
    return ground.double if len(ground.double) else ground.single


def friction_to_bits(values: Array) -> Array:
    return np.asarray(np.asarray(values, np.float32).view(np.uint32) ^ PLAIN_FRICTION)


def bits_to_friction(bits: Array) -> Array:
    return np.asarray(bits ^ PLAIN_FRICTION).view(np.float32)


@inline
def ground_at(ground: Ground, column: int) -> float:
    return np.float64(ground.double[unsigned(column)] if len(ground.double) else ground.single[unsigned(column)])


@inline
def friction_at(friction: Array, node: int) -> float:
    """NaN or inf where nobody can walk."""
    if len(friction) == 0:
        return 1.0
    return np.float64(bits_to_float32(np.uint32(friction[unsigned(node)] ^ PLAIN_FRICTION)))


@routine
def _enter(terrain: Terrain, chunk: int) -> None:
    journal = terrain.journal
    row = enlist(journal.chunks, chunk)
    if journal.state[KEEPING]:
        layers = terrain.tile, terrain.base_cost, terrain.water_level, terrain.wetness, terrain.snow, terrain.fence
        for index, layer in enumerate(layers):
            for place in range(CHUNK):
                journal.before[row, index, place] = layer[chunk * CHUNK + place]


@inline
def note_change(terrain: Terrain, node: int) -> None:
    """Call before a cell is changed. No two threads may change one chunk."""
    chunk = node >> CHUNK_BITS
    if not terrain.journal.chunks.listed[chunk]:
        _enter(terrain, chunk)
    terrain.stamp[chunk] += 1
    terrain.journal.state[VERSION] += 1
