"""Bodies as kernels see them.

A body has a rail like any mover, but isn't tied to it: the rail runs a few cells ahead, and the body heads for it.
Bodies move one after another, and each only into free room, so no two come to overlap. One that is blocked asks the
other to give way. Every body moves itself, by its own walker's steps, so none is pushed where it can't go.
"""

import numpy as np

from orbway.base._arrays import Array, Floats, Int32s, Ints
from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline
from orbway.runtime._structs import Struct
from orbway.simulation.movers._crowd import AGENT, LEG, Crowd, Record, record_type

TIERS = 3
"""Bodies are listed by size, each tier four times smaller than the last, so that one giant slows no search."""
MOST_FOUND = 256
_MOST_WALLS = 8

# The values of `shoved`, which counts down at each turn: it is to give way, it does, and it waits a moment after.
SHOVED, YIELDING, PAUSING = 3, 2, 1
PINNED = 8
"""After so many turns of giving way with no break, a body shoves even those that are ahead of it."""

DISC = record_type(
    centre=("f8", 3),
    radius="f8",  # Between points, as all lengths in the kernels of this package are.
    velocity=("f8", 3),
    key="i8",  # Of its bucket.
    next="i4",  # In its chain.
    row="i4",
    level="i4",
    tier="u1",
    walks="u1",
    seconds="f8",  # What its body has left of this round.
)
SIGHTING = record_type(ahead="f8", right="f8", going_ahead="f8", going_right="f8", apart="f8", what="u1")
"""Another body as one sees it. It goes at so many times one's own speed, and they touch when `apart`."""


class Scene(Struct):
    """Only `agents` outlasts a round."""

    agents: Array
    members: Ints
    """The rows of the bodies."""
    discs: Array
    """[row], and after those the landings that bodies on ladders, ramps and links have reserved."""
    heads: Int32s
    """A hash table of chains of discs."""
    largest: Floats
    """[tier] is its greatest radius, or 0."""
    per_bucket: Floats
    """[tier] is the buckets in a length of 1."""
    gathering_at: Int32s
    """[node] is the row of `gatherings` for those that are bound there."""
    gatherings: Floats
    """Sums over the bodies at a goal or in sight of it: of their points times their squared radii, and of those."""
    found: Int32s
    sightings: Array
    limits: Floats
    """Rows of a unit normal, ahead and to the right, and how far a step may go along it."""
    spare_legs: Array
    spare_agents: Array
    """Copies to go back to."""
    arrivals: Ints
    """[0] is their number, and their ids follow it."""


def make_scene(agents: Array, members: Ints, largest: Floats, per_bucket: Floats, gathering_at: Int32s) -> Scene:
    return Scene(
        agents,
        members,
        np.zeros(2 * len(agents), DISC),
        np.zeros(4 << len(members).bit_length(), np.int32),
        largest,
        per_bucket,
        gathering_at,
        np.zeros((len(agents), 4)),
        np.zeros(MOST_FOUND, np.int32),
        np.zeros(MOST_FOUND, SIGHTING),
        np.zeros((MOST_FOUND + _MOST_WALLS, 3)),
        np.zeros(2, LEG),
        np.zeros(1, AGENT),
        np.zeros(len(members) + 1, np.int64),
    )


@inline
def is_followed(crowd: Crowd, row: int, other: int) -> bool:
    return bool(crowd.orders[row].target == crowd.orders[other].id + 1)


@inline
def aim_at(agent: Record, point: Vector, throttle: float) -> None:
    """Head straight for a point until the next turn."""
    agent.aim[0], agent.aim[1], agent.aim[2] = point
    agent.veer_ahead, agent.veer_right, agent.throttle = 1.0, 0.0, throttle
