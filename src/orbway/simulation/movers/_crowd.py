"""Movers as kernels see them: one row in each of three record arrays, and two pools.

A mover's route is a rail: legs from waypoint to waypoint, each of them legal. Its body is at an offset from its
place on the rail, which avoidance changes and which can always shrink to nothing. So no crowd can push a mover off
its route, or hold it up for good. One with a radius is freer, and has a fourth record: see `motion/bodies`.

The records are split by who reads them, since a pass over a large crowd is bound by memory.
"""

from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array

Record = Any

IDLE, MOVING, ARRIVED, STUCK = range(4)
# Why a mover waits for a route, most urgent first after NO_NEED.
NO_NEED, BROKEN, SENT, DEARER = range(4)
# What it is doing. STARTING is about to begin a leg, CLIMBING any single step that isn't a line, and RIDING a link.
STANDING, STARTING, WALKING, CLIMBING, RIDING = range(5)
# Whether its search goes on over ticks. One that is LED has been given first steps to walk meanwhile,
# and for one that is HELD there are none.
UNQUEUED, QUEUED, LED, HELD = range(4)
REMOVED = -1
"""The kind of a row whose mover is gone."""
NO_CLAIM = (1 << 59) - 1
"""The worst claim to the right of way."""

_VECTOR = ("f8", 3)


def record_type(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


ORDER = record_type(
    id="i8",
    asked_at="i8",  # The tick since which it waits for a route, or at which one was last searched for.
    reviewed_at="i8",  # The tick at which its route was last priced.
    target="i8",  # 1 + the id of the mover that it follows, or 0.
    within="f4",  # The metres from its aim at which it has arrived, or 0.
    first_print="i4",  # Its span of `Crowd.prints`.
    end_print="i4",
    goal="i4",
    choices="i4",  # The number of the set of goals that it may choose from, or 0. `goal` is one of them.
    untried="i4",  # That of those among them that haven't failed yet.
    kind="i4",
    state="u1",
    need="u1",
    stage="u1",
    adjacent="u1",
    failures="u1",  # Searches in a row that found no way.
    reason="u1",  # The outcome of the last of them.
    partial="u1",
    falls_short="u1",  # Whether its route leads only as close as it can get.
    resting="u1",  # 1 + the state to which it returns when it can stand again, or 0.
    boarded="u1",  # Whether it set off along a link in this tick.
)
ERRAND = record_type(id="i8", goal="i4", choices="i4", within="f4", adjacent="u1", partial="u1")
"""An order that a mover has yet to begin."""
BODY = record_type(
    point=_VECTOR,
    heading=_VECTOR,  # Of length 1 while it is WALKING, else 0.
    lift="f8",  # Metres over its node's floor, on a ladder or a ramp.
    node="i4",
    frozen="u1",  # Whether its speed is 0, which is all that others need of its leg.
)
LEG = record_type(
    entry=_VECTOR,  # Where the leg's part in the rail's cell begins.
    span=_VECTOR,  # From there to where it ends.
    share="f8",  # How much of that part lies behind.
    effort="f8",  # What the part costs on plain ground: its metres times its slope factor.
    speed="f8",
    throttle="f8",  # The share of its speed that goes into following the rail.
    last_point=_VECTOR,  # The body, one tick ago.
    last_lift="f8",
    last_node="i4",
    rail="i4",  # The node that the rail is in.
    priced_stamp="i8",  # `cost` is that of `priced_node` while the stamps round it add up to this.
    priced_node="i4",
    cost="u1",
    mode="u1",
    swerving="u1",  # Whether `offset` or `drift` may be other than 0.
    settling="u1",  # Whether `drift` leads back to the rail, and ends there.
    solid="u1",  # Whether it has a radius.
    detouring="u1",  # Whether its route goes round a jam, and so isn't to be bettered.
    offset=_VECTOR,
    drift=_VECTOR,  # How the offset changes, as a share of the mover's speed.
    slope_factor="f8",
    impatience="f8",  # From 0 to 1. It grows while the mover queues, and shrinks while it doesn't.
    start=_VECTOR,  # Of the whole leg.
    leave="f8",  # Where on the leg the part ends, from 0 at `start` to 1 at the waypoint.
    anchor="i4",  # The node of `start`.
    next="i4",  # Its span of `Crowd.waypoints`. The leg leads to the first.
    end="i4",
    exit="u1",  # The direction in which the rail leaves its cell.
    aim=_VECTOR,  # What `within` is measured from: its goal's centre, or where its target was.
)
AGENT = record_type(
    radius="f8",  # In metres. Its other lengths are between points.
    velocity=_VECTOR,
    aim=_VECTOR,
    veer_ahead="f8",  # The cosine and sine of the angle by which it heads to the right of its aim.
    veer_right="f8",
    throttle="f8",
    slope_factor="f8",
    walked="f8",  # How far it could have walked since its last turn.
    due="u1",  # Whether its next turn comes at once.
    mode="u1",  # Its leg's, at its last turn.
    shoved="u1",
    pinned="u1",
    lent="u1",  # The turns for which it still holds the claim of one behind it.
    cramped="u1",  # Whether it needs more than a cell's width to step aside in.
    closing="u1",  # Whether the end of its route is in sight.
    barging="u1",  # Whether it shoves those that have gathered at its goal.
    displaced="u1",  # Whether it was shoved as it stood, and may yet go home.
    misplaced="u1",  # Whether it has been put down, perhaps on another.
    jammed="u1",  # Whether it asks for another way.
    tries="u1",  # How often it has asked since it last gained ground.
    side="i1",  # 1 while it skirts those that stand by the right, and -1 by the left.
    tier="u1",
    even="u1",  # Whether its walker's width is.
    claim="i8",  # The one that it acts on: its own `rank`, or another's.
    rank="i8",
    margin="f8",  # The cells by which its walker is wider than one, on each side.
    least_left="f8",  # How far it was from its rail when it last gained ground.
    stalled="f8",  # How far it could have walked since then,
    hemmed="f8",  # since it was last a diameter from where it is,
    pressed="f8",  # and since that or its last giving way, whichever was later.
    detour="f8",  # How much of one is left.
    shove=_VECTOR,  # The direction from its shover,
    thrust=_VECTOR,  # and the heading of the body that began the shoving.
    home=_VECTOR,  # Where it arrived or, on its way, where `hemmed` began.
)
WAYPOINT = record_type(
    cost="f8",  # Of the leg that ends here, when it was planned.
    original="f8",  # Of the steps that the leg replaces.
    node="i4",
    dearest="f4",  # The cost times the friction of the dearest cell of those steps.
    number="i4",  # Its place in the route when the footprints were made.
    straight="u1",  # Whether the leg is a line.
)
PRINT = record_type(
    blocks="i8",  # A bit for each square of 2 × 2 cells that a route crosses in a chunk.
    node="i4",  # Where it enters the chunk,
    leg="i4",  # and the `number` of the waypoint that it then heads for.
)


class Crowd(NamedTuple):
    orders: Array
    bodies: Array
    legs: Array
    waypoints: Array
    prints: Array
