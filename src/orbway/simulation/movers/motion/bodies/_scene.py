"""Bodies as kernels see them.

A body has a rail like any mover, but isn't tied to it: the rail runs a few cells ahead, and the body heads for it.
A round begins by listing each body as a disc. A body then reads only those discs, writes only its own records, and
takes at most half of the gap to any other. So no two come to overlap, and the order in which they move can't matter.
Every body moves itself, by its own walker's steps, so none is pushed where it can't go.
"""

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Int32s, Ints
from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline, wide
from orbway.runtime._structs import Struct
from orbway.simulation.movers._crowd import AGENT, LEG, Crowd, Record, record_type
from orbway.simulation.movers.motion.bodies._buckets import MOST_FOUND, Buckets

CROWDED_AFTER = 10.0
"""In seconds without headway."""
SAMPLES = 32
"""Room for the velocities that a body weighs."""
_MOST_WALLS = 8

# What a disc is to others. A body is BOUND for somewhere, stands IDLY, has GATHERED at its goal, or is FIRM and makes
# way for nobody. One on a ladder, a ramp or a link has LEFT one end and BOOKED the other, which it first WANTED.
BOUND, IDLY, GATHERED, FIRM, LEFT, BOOKED, WANTED = range(7)
# What has happened to a body in a tick.
NO_NEWS, HAS_ARRIVED, IS_CROWDED = range(3)

DISC = record_type(
    centre=("f8", 3),
    radius="f8",  # Between points, as all lengths in the kernels of this package are.
    role="u1",
    stance="u1",
    blocked="u1",
    walks="u1",
    detours="u1",
    at_goal="u1",  # Whether it is in its goal's own cell.
    stalls="u1",  # Whether it has long made no headway,
    shut_out="u1",  # and then its hindrance.
    velocity=("f8", 3),
    row="i4",
    team="i4",
    level="i2",
    top="i2",  # The next level if that is free over it and walkers can step there, or else its own.
    end="i4",  # The node that its last leg leads to. NO_NODE before that leg, and while none has GATHERED.
    wish=("f8", 3),
    heading=("f8", 3),
    claim="i8",
    waited="f8",
    barrier=("f8", 3),
    hearsay="u1",
)
CONTACT = record_type(toward=("f8", 3), room="f8", firm="u1")
"""A direction in which a body may go only so far. What is `firm` there won't make way."""
SIGHTING = record_type(ahead="f8", right="f8", going_ahead="f8", going_right="f8", apart="f8", what="u1")
"""Another body as one sees it. It goes at so many times one's own speed, and they touch when `apart`."""


class Scene(Struct):
    """Only `agents` outlasts a tick. Each thread has its own scratch, which is all from `found` on."""

    agents: Array
    members: Ints
    """The rows of the bodies, and of the soft movers that are steered."""
    discs: Array
    """[row], and after those the far ends of ladders, ramps and links."""
    buckets: Buckets
    gathered: Floats
    """[node] is the sum of the squared radii of those that have arrived there. It is stale where none has."""
    seconds: Floats
    """[row] is what it has left of this round."""
    news: Bytes
    crossers: Ints
    """The rows that are on a ladder, a ramp or a link, or may set out on one; and those that squeeze out."""
    seen: Bools
    """[node] is whether a search for room has listed it."""
    cells: Ints
    """Rows of the nodes that it has listed, and the first step toward each."""
    found: Int32s
    contacts: Array
    sightings: Array
    lanes: Array
    """What `_steering` works out for all its samples at once."""
    limits: Floats
    """Rows of a unit normal, ahead and to the right, and how far a step may go along it."""
    spare_legs: Array
    spare_agents: Array
    """Copies to go back to."""


def make_scenes(
    count: int, agents: Array, members: Ints, buckets: Buckets, lasting: tuple[Floats, Bools, Ints]
) -> list[Scene]:
    """`lasting` is `gathered`, `seen` and `cells`."""
    gathered, seen, cells = lasting
    discs = np.zeros(2 * len(agents), DISC)
    seconds, news, crossers = np.zeros(len(agents)), np.zeros(len(agents), np.uint8), np.zeros_like(members)
    return [
        Scene(
            *(agents, members, discs, buckets, gathered, seconds, news, crossers, seen, cells),
            np.zeros(MOST_FOUND, np.int32),
            np.zeros(MOST_FOUND, CONTACT),
            np.zeros(MOST_FOUND, SIGHTING),
            np.zeros(4 * SAMPLES, np.float32),
            np.zeros((MOST_FOUND + _MOST_WALLS, 3)),
            np.zeros(2, LEG),
            np.zeros(1, AGENT),
        )
        for _ in range(count)
    ]


@inline
def is_followed(crowd: Crowd, row: int, other: int) -> bool:
    return bool(crowd.orders[row].target == crowd.orders[other].id + 1)


@inline
def makes_way(crowd: Crowd, scene: Scene, row: int, disc: Record) -> bool:
    """Whether a disc is a body that would make way for the one in `row`."""
    allied = disc.role < FIRM and disc.team == scene.agents[row].team
    return bool(allied and not is_followed(crowd, row, wide(disc.row)))


@inline
def aim_at(agent: Record, point: Vector, throttle: float) -> None:
    """Head straight for a point until the next turn."""
    agent.aim[0], agent.aim[1], agent.aim[2] = point
    agent.veer_ahead, agent.veer_right, agent.throttle = 1.0, 0.0, throttle
