"""Movers as kernels see them: one row in each of three record arrays, and two pools.

A mover's route is a rail: legs from waypoint to waypoint, each of them legal. Its body is at an offset from its
place on the rail, which avoidance changes and which can always shrink to nothing. So no crowd can push a mover off
its route, or hold it up for good. One with a radius is freer, and has a fourth record: see `motion/bodies`.

The records are split by who reads them, since a pass over a large crowd is bound by memory.
"""

from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array
from orbway.geometry._shape import DIRECTIONS
from orbway.routing._status import OUT_OF_BUDGET

Record = Any

# To users, one that is STEERED is IDLE, and a body that is MOVING but has long been stalled is STUCK.
IDLE, MOVING, ARRIVED, STUCK, STEERED = range(5)
# Why a mover waits for a route, most urgent first after NO_NEED.
NO_NEED, BROKEN, SENT, DEARER = range(4)
# What it is doing. STARTING is about to begin a leg, CLIMBING any single step that isn't a line, and RIDING a link.
STANDING, STARTING, WALKING, CLIMBING, RIDING = range(5)
# Whether its search goes on over ticks. One that is LED has been given first steps to walk meanwhile,
# and for one that is HELD there are none.
UNQUEUED, QUEUED, LED, HELD = range(4)
# A body's stance. It is BOARDING at the foot of a ladder, a ramp or a link, and MISPLACED when it has been put down,
# perhaps on another. One that is YIELDING means to come back, and one that is MAKING_ROOM for a mate doesn't.
# One that was left overlapping others is SQUEEZING_OUT to the nearest room.
ON_COURSE, BOARDING, MISPLACED, YIELDING, MAKING_ROOM, SQUEEZING_OUT = range(6)
# What no squeeze would mend, and a body waits for: room at its goal, or a way past one that won't make way.
UNHINDERED, NO_ROOM, BARRED = range(3)
REMOVED = -1
"""The kind of a row whose mover is gone."""
TOP_CLAIM = (1 << 59) - 1
"""The best claim to the right of way. 0 is none."""
FASTEST, LARGEST, MOST_TEAMS = 1e12, 2**59, 2**31 - 1
_HUGE = 1e30


class Saved(NamedTuple):
    """A field that is saved and hashed, and the range that it must be in when it is loaded. Others are derived."""

    type: Any
    low: float
    high: float


CELL = Saved("i4", -1, -1)
"""A node, which is saved as a row of coordinates."""
_FLAG, _BYTE, _INDEX = Saved("u1", 0, 1), Saved("u1", 0, 255), Saved("i4", 0, MOST_TEAMS)
_COUNT, _AMOUNT = Saved("i8", 0, LARGEST), Saved("f8", 0, _HUGE)
_NUMBER, _SHARE = Saved("f8", -_HUGE, _HUGE), Saved("f8", 0, 1)
_POINT, _SHORT = Saved(("f8", 3), -_HUGE, _HUGE), Saved(("f8", 3), -2, 2)
SAVED: dict[np.dtype[np.void], dict[str, Saved]] = {}
"""By the type of a record."""


def record_type(**fields: Any) -> np.dtype[np.void]:
    saved = {name: field for name, field in fields.items() if isinstance(field, Saved)}
    record = np.dtype([(name, field.type if name in saved else field) for name, field in fields.items()], align=True)
    SAVED[record] = saved
    return record


_TERMS = {
    "within": Saved("f4", 0, _HUGE),  # The metres from its aim at which it has arrived, or 0.
    "goal": CELL,
    "choices": _INDEX,  # The number of the set of goals that it may choose from, or 0. `goal` is one of them.
    "closes": _INDEX,  # The number of the outlook that it heeds, or 0.
    "depart": _AMOUNT,  # When it leaves, in ticks.
    "adjacent": _FLAG,
    "partial": _FLAG,
}
ERRAND = record_type(id=_COUNT, **_TERMS)
"""An order that a mover has yet to begin."""
ORDER = record_type(
    id=_COUNT,
    asked_at=_COUNT,  # The tick since which it waits for a route, or at which one was last searched for.
    reviewed_at=_COUNT,  # The tick at which its route was last priced.
    target=_COUNT,  # 1 + the id of the mover that it follows, or 0.
    first_print="i4",  # Its span of `Crowd.prints`.
    end_print="i4",
    untried=_INDEX,  # The number of the set of those among its `choices` that haven't failed yet.
    kind=_INDEX,
    **_TERMS,
    state=Saved("u1", 0, STEERED),
    need=Saved("u1", 0, DEARER),
    stage=Saved("u1", 0, HELD),
    failures=_BYTE,  # Searches in a row that found no way.
    reason=Saved("u1", 0, OUT_OF_BUDGET),  # The outcome of the last of them.
    falls_short=_FLAG,  # Whether its route leads only as close as it can get.
    resting=Saved("u1", 0, STEERED + 1),  # 1 + the state to which it returns when it can stand again, or 0.
    caught=_FLAG,  # Whether its cell closed round it while it heeded an outlook.
    boarded="u1",  # Whether it set off along a link in this tick.
)
BODY = record_type(
    point=_POINT,
    heading=_SHORT,  # Of length 1 while it is WALKING, else 0.
    lift=_NUMBER,  # Metres over its node's floor, on a ladder or a ramp.
    node=CELL,
    frozen="u1",  # Whether its speed is 0, which is all that others need of its leg.
)
LEG = record_type(
    entry=_POINT,  # Where the leg's part in the rail's cell begins.
    span=_SHORT,  # From there to where it ends.
    share=_SHARE,  # How much of that part lies behind.
    effort=_AMOUNT,  # What the part costs on plain ground: its metres times its slope factor.
    speed=Saved("f8", 0, FASTEST),  # In this tick.
    throttle=Saved("f8", 0.01, 2),  # The share of its speed that goes into following the rail.
    last_point=_POINT,  # The body, one tick ago.
    last_lift=_NUMBER,
    last_node=CELL,
    rail=CELL,  # The node that the rail is in.
    priced_stamp="i8",  # `cost` is that of `priced_node` while the stamps round it add up to this.
    priced_node="i4",
    cost="u1",
    mode=Saved("u1", 0, RIDING),
    swerving=_FLAG,  # Whether `offset` or `drift` may be other than 0.
    settling=_FLAG,  # Whether `drift` leads back to the rail, and ends there.
    solid=_FLAG,  # Whether it has a radius.
    detouring=_FLAG,  # Whether its route goes round a jam, and so isn't to be bettered.
    offset=_SHORT,
    drift=_SHORT,  # How the offset changes, as a share of the mover's speed.
    slope_factor=_AMOUNT,
    impatience=_SHARE,  # It grows while the mover queues, and shrinks while it doesn't.
    start=_POINT,  # Of the whole leg.
    leave=_SHARE,  # Where on the leg the part ends, from 0 at `start` to 1 at the waypoint.
    anchor=CELL,  # The node of `start`.
    next="i4",  # Its span of `Crowd.waypoints`. The leg leads to the first.
    end="i4",
    exit=Saved("u1", 0, DIRECTIONS - 1),  # The direction in which the rail leaves its cell.
    aim=_POINT,  # What `within` is measured from: its goal's centre, or where its target was. If STEERED, its velocity.
    free_speed=Saved("f8", 0, FASTEST),  # When nothing holds it back.
    slowing=_SHARE,  # What the people ahead take off that.
    ticket=_AMOUNT,  # The second at which it is its turn to leave its cell, or 0.
    delay=_AMOUNT,  # The seconds that it has lost to crowding.
    late_after=_AMOUNT,  # The `delay` from which its route is no longer in time.
)
AGENT = record_type(
    radius=_AMOUNT,  # In metres. Its other lengths are between points.
    velocity=_POINT,
    wish=_SHORT,  # The direction of its last step, had only walls been in the way; or 0.
    claim=Saved("i8", 0, TOP_CLAIM),  # The one that it acts on: its own `rank`, or another's.
    waited=_AMOUNT,  # The seconds since it, or the head of its queue, last made headway.
    mode=Saved("u1", 0, RIDING),  # Its leg's, at its last turn.
    stance=Saved("u1", 0, SQUEEZING_OUT),
    blocked=_FLAG,  # Whether others spoiled its last step.
    hindrance=Saved("u1", 0, BARRED),
    hearsay=_BYTE,  # The rounds since it, or the head of its queue, met that hindrance.
    jammed=_FLAG,  # Whether it asks for another way.
    groping=_BYTE,  # For so many more cells it goes from each to the next.
    side=Saved("i1", -1, 1),  # 1 while it skirts those that stand by the right, and -1 by the left.
    tier="u1",
    even="u1",  # Whether its walker's width is.
    team=_INDEX,
    aim=_POINT,
    veer_ahead=Saved("f8", -2, 2),  # The cosine and sine of the angle by which it heads to the right of its aim.
    veer_right=Saved("f8", -2, 2),
    throttle=_SHARE,
    slope_factor=Saved("f8", 1e-9, _HUGE),
    turn_in=_AMOUNT,  # The seconds until its next turn.
    yields_for=_AMOUNT,  # The radii that it may walk before it stops yielding.
    given=_AMOUNT,  # The ground that it has given in this order. Headway and rest make up for it.
    rank=Saved("i8", 0, TOP_CLAIM),
    stalled=_AMOUNT,  # The seconds since its own last headway,
    least_left=_NUMBER,  # and how far it then was from its rail.
    owed=_AMOUNT,  # The ground that it has lost, and has to make up before any more counts as headway.
    asked_after=_AMOUNT,  # What `stalled` was when it last asked for another way, or set out on a climb.
    cramped=_NUMBER,  # The seconds that it has overlapped one with a better right to stay. Below 0 it bears with that.
    resigned=_AMOUNT,  # For so many more seconds it squeezes past nobody.
    margin="f8",  # The cells by which its walker is wider than one, on each side.
    detour=_AMOUNT,  # How much of one is left.
    home=_POINT,  # Where it came to rest.
    lag=_SHORT,  # How far its middle is from that of its square, which on a planet shifts from cell to cell.
    barrier=_POINT,  # Where it, or the head of its queue, met its hindrance.
)
"""The fourth record of a body, or of a soft mover while it is steered."""
WAYPOINT = record_type(
    cost=_AMOUNT,  # Of the leg that ends here, when it was planned.
    original=_NUMBER,  # Of the steps that the leg replaces.
    node=CELL,
    dearest=Saved("f4", 0, _HUGE),  # The cost times the friction of the dearest cell of those steps.
    number="i4",  # Its place in the route when the footprints were made.
    straight=_FLAG,  # Whether the leg is a line.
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
