"""Rows for just the cells that can be stood on, so that what is kept of a voxel world goes by its surface.

An entry of `seating` serves 32 nodes. Its low half has a bit for each that has a seat, and its high half is the first
of their seats, which follow each other. Seats move when a cell beside them gets one, and none is ever given up.
"""

import numpy as np

from orbway.base._arrays import Array, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS
from orbway.runtime._intrinsics import count_bits, highest_bit
from orbway.runtime._kernels import inline, routine, unsigned, wide

ROW_BITS = 5
ROW = 1 << ROW_BITS
_HALF = (1 << ROW) - 1
NO_SEAT = 0
"""That of every cell which has none. It stays zero."""

SEAT = np.dtype(
    [("levels", np.int8, DIRECTIONS), ("mask", np.uint16), ("pattern", np.uint8), ("overhead", np.uint8)], align=True
)
"""levels    [direction] is how many the step rises
mask      as `Graph.edge_mask` has it in a graph without seats
pattern   the cell's row of `Graph.offsets`
overhead  as `BuildState.overhead` has it in a graph without seats"""


def make_seating(nodes: int) -> Ints:
    """Its last entry counts the seats that have been given out."""
    return sparse_zeros((nodes >> ROW_BITS) + 1 if nodes else 0, np.int64)


def by_seat(seating: Ints, nodes: int, dtype: np.dtype | type) -> Array:
    """An array for `seat_of` to index. A row's room doubles as it grows, and so all that it had is under twice that."""
    return sparse_zeros(2 * nodes + 1 if len(seating) else nodes, dtype)


@inline
def seated_in_row(seating: Ints, first: int) -> int:
    """A bit for each of the ROW nodes from `first` that has a seat."""
    return wide(seating[unsigned(first >> ROW_BITS)] & _HALF)


@inline
def seat_of(seating: Ints, node: int) -> int:
    """Where there is no seating, it is the node."""
    if len(seating) == 0:
        return node
    entry, bit = wide(seating[unsigned(node >> ROW_BITS)]), 1 << (node & (ROW - 1))
    return (entry >> ROW & _HALF) + count_bits(entry & (bit - 1)) if entry & bit else NO_SEAT


@inline
def _room_for(count: int) -> int:
    return 1 << highest_bit(2 * count - 1) if count else 0


@routine
def seat_row(seating: Ints, seats: Array, first: int, wanted: int) -> None:
    """Give a seat to each of the ROW nodes from `first` whose bit is `wanted`. The others keep what theirs held."""
    had, source = seated_in_row(seating, first), wide(seating[first >> ROW_BITS] >> ROW & _HALF)
    wanted, start = wanted | had, source
    count = count_bits(wanted)
    if count > _room_for(count_bits(had)):
        start = 1 + seating[len(seating) - 1]
        seating[len(seating) - 1] += _room_for(count)
    seating[first >> ROW_BITS], source = start << ROW | wanted, source + count_bits(had)
    for target in range(start + count - 1, start - 1, -1):
        bit = 1 << highest_bit(wanted)
        wanted, source = wanted ^ bit, source - (had & bit != 0)
        seats[target] = seats[source if had & bit else NO_SEAT]
