"""Finding the discs near a point. Cells won't serve, since one may hold thousands of bodies or a part of one.

Discs are sorted by a spatial hash in which the buckets of one row follow each other, so a search reads a few short
runs of memory. The order in which it finds discs doesn't depend on the size of the table.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Floats, Int32s, Ints
from orbway.geometry._cubesphere import Vector
from orbway.runtime._intrinsics import BALL_LANES, balls_that_meet
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.simulation.movers._crowd import record_type

TIERS = 3
"""Discs are listed by size, each tier four times smaller than the last, so that one giant slows no search."""
MOST_FOUND = 256
_BUCKET = 6
"""In radii."""
_ALONG_Y, _ALONG_Z, _BY_LAYER = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x14057B7EF767814F
_ENTERED, _SORTED = range(2)
_ENTRY = record_type(key="i8", index="i4", level="i2", top="i2")
Levels = tuple[int, int]
"""The lowest and the highest that a disc takes up."""
_Query = tuple[tuple[float, ...], Levels, tuple[int, int], Int32s]


class Buckets(Struct):
    entries: Array
    """From `room` on they are in the order in which they came, and before that by bucket, as of the last sort."""
    balls: Floats
    """Their centres and radii, as four rows."""
    room: int
    starts: Int32s
    """[bucket] is where its run begins. After the last there is one more, and a spare."""
    counts: Ints
    largest: Floats
    """[tier] is its greatest radius, or 0."""
    per_length: Floats
    """[tier] is the buckets in a length of 1."""
    is_planet: bool
    terraced: bool
    """Whether bodies a level apart can meet, as on steps of voxels."""


def make_buckets(radii: Floats, room: int, shortest: float, is_planet: bool, terraced: bool) -> tuple[Buckets, Ints]:
    """With `room` for so many discs, and none of its buckets under `shortest`. Also gives the tier of each radius."""
    limits, largest = radii.max(initial=0) / 4.0 ** np.arange(TIERS), np.zeros(TIERS)
    tiers = (radii[:, None] <= limits[1:]).sum(axis=1)
    np.maximum.at(largest, tiers, radii)
    per_length = 1 / np.maximum(_BUCKET * np.maximum(largest, limits / 2), shortest)
    starts, counts = np.zeros((2 << len(radii).bit_length()) + 2, np.int32), np.zeros(2, np.int64)
    entries, balls = np.zeros(2 * room, _ENTRY), np.zeros((4, 2 * room + BALL_LANES))
    return Buckets(entries, balls, room, starts, counts, largest, per_length, is_planet, terraced), tiers


@inline
def _key(buckets: Buckets, x: int, y: int, z: int, level: int, tier: int) -> int:
    return x + y * _ALONG_Y + z * _ALONG_Z + ((0 if buckets.terraced else level) * TIERS + tier) * _BY_LAYER


@inline
def _bucket_of(buckets: Buckets, key: int) -> int:
    return max(key & (len(buckets.starts) - 3), 0)


@inline
def empty(buckets: Buckets) -> None:
    """They can be searched again once they are sorted."""
    buckets.counts[_ENTERED] = 0


@inline
def enter(buckets: Buckets, index: int, centre: Vector, radius: float, levels: Levels, tier: int) -> None:
    at = unsigned(buckets.room + buckets.counts[_ENTERED])
    entry, balls, scale = buckets.entries[at], buckets.balls, buckets.per_length[unsigned(tier)]
    x, y = math.floor(centre[0] * scale), math.floor(centre[1] * scale)
    z = math.floor(centre[2] * scale) if buckets.is_planet else 0
    (balls[0, at], balls[1, at], balls[2, at]), balls[3, at] = centre, radius
    entry.key, entry.index = _key(buckets, x, y, z, levels[0], tier), index
    entry.level, entry.top = levels
    buckets.counts[_ENTERED] += 1


@routine
def sort(buckets: Buckets) -> None:
    entries, starts, count, total = buckets.entries, buckets.starts, buckets.counts[_ENTERED], 0
    for bucket in range(len(starts)):
        starts[bucket] = 0
    for at in range(buckets.room, buckets.room + count):
        starts[_bucket_of(buckets, entries[unsigned(at)].key) + 2] += 1
    for bucket in range(len(starts)):
        total += starts[bucket]
        starts[bucket] = total
    for at in range(buckets.room, buckets.room + count):
        # Each bucket's start is kept one place late, where it grows into the start of the next.
        late = _bucket_of(buckets, entries[unsigned(at)].key) + 1
        place = unsigned(starts[late])
        entries[place] = entries[unsigned(at)]
        for row in range(4):
            buckets.balls[row, place] = buckets.balls[row, unsigned(at)]
        starts[late] += 1
    buckets.counts[_SORTED] = count


@inline
def sort_if_due(buckets: Buckets) -> None:
    """Call it between entries that come among searches."""
    if (buckets.counts[_ENTERED] - buckets.counts[_SORTED]) ** 2 > 16 * buckets.counts[_SORTED]:
        sort(buckets)


@inline
def _gather(buckets: Buckets, run: tuple[int, int], keys: tuple[int, int], query: _Query, count: int) -> int:
    """Add those of a run that are found, and whose keys are at most so far past the first, to `count` others."""
    (first, end), (ball, levels, but, found) = run, query
    while first < end:
        near = balls_that_meet(buckets.balls, first, ball) & ((1 << min(end - first, BALL_LANES)) - 1)
        while near and count < MOST_FOUND:
            entry, near = buckets.entries[unsigned(first + lowest_bit(near))], near & (near - 1)
            touches = max(entry.level - levels[1], levels[0] - entry.top) <= buckets.terraced
            touches &= (unsigned(entry.key - keys[0]) <= unsigned(keys[1])) & (entry.index != but[0])
            found[unsigned(count)] = entry.index
            count += touches & (entry.index != but[1])
        first += BALL_LANES
    return count


@routine
def find(buckets: Buckets, point: Vector, levels: Levels, reach: float, but: tuple[int, int], found: Int32s) -> int:
    """List the indices of up to MOST_FOUND discs within `reach` of a point, `but` two. Gives their number."""
    count, starts, query = wide(0), buckets.starts, ((point[0], point[1], point[2], reach), levels, but, found)
    for tier in range(TIERS):
        if buckets.largest[tier] == 0:
            continue
        scale, span = buckets.per_length[tier], reach + buckets.largest[tier]
        first_x, first_z, last_z = math.floor((point[0] - span) * scale), 0, 0
        across = math.floor((point[0] + span) * scale) + 1 - first_x
        if buckets.is_planet:
            first_z, last_z = math.floor((point[2] - span) * scale), math.floor((point[2] + span) * scale)
        for z in range(first_z, last_z + 1):
            for y in range(math.floor((point[1] - span) * scale), math.floor((point[1] + span) * scale) + 1):
                key, left = _key(buckets, first_x, y, z, levels[0], tier), across
                while left:
                    bucket = _bucket_of(buckets, key)
                    taken = min(left, len(starts) - 2 - bucket)
                    run = wide(starts[bucket]), wide(starts[unsigned(bucket + taken)])
                    count = _gather(buckets, run, (key, taken - 1), query, count)
                    key, left = key + taken, left - taken
    late = buckets.room + buckets.counts[_SORTED], buckets.room + buckets.counts[_ENTERED]
    return _gather(buckets, late, (wide(0), wide(-1)), query, count)
