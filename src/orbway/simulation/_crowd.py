"""Movers as kernels see them: one row in each of three record arrays, and two pools.

A mover's route is a rail: legs from waypoint to waypoint, each of them legal. Its body is at an offset from its
place on the rail, which avoidance changes and which can always shrink to nothing. So no crowd can push a mover off
its route, or hold it up for good.

The records are split by who reads them, since a pass over a large crowd is bound by memory.
"""

from typing import Any, NamedTuple

import numpy as np

from orbway._arrays import Array

Record = Any

IDLE, MOVING, ARRIVED, STUCK = range(4)
# Why a mover waits for a route, most urgent first after NO_NEED.
NO_NEED, BROKEN, SENT, DEARER = range(4)
# What it is doing. CLIMBING is any single step that isn't a line, and RIDING is a link.
STANDING, WALKING, CLIMBING, RIDING = range(4)
REMOVED = -1
"""The kind of a row whose mover is gone."""

_VECTOR = ("f8", 3)


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


ORDER = _record(
    id="i8",
    asked_at="i8",  # The tick since which it waits for a route, or at which it last failed to get one.
    reviewed_at="i8",  # The tick at which its route was last priced.
    first_print="i4",  # Its span of `Crowd.prints`.
    end_print="i4",
    goal="i4",
    kind="i4",
    state="u1",
    need="u1",
    adjacent="u1",
    failures="u1",  # Searches in a row that found no way.
)
BODY = _record(
    spot=_VECTOR,
    heading=_VECTOR,  # Of length 1 while it is WALKING, else 0.
    lift="f8",  # Metres over its node's floor, on a ladder or a ramp.
    node="i4",
    next_in_cell="i4",  # Scratch for avoidance.
)
LEG = _record(
    start=_VECTOR,
    target=_VECTOR,
    t="f8",  # How far along the rail is, from 0 at `start` to 1 at `target`.
    leave="f8",  # The t at which the rail leaves its cell.
    pace="f8",  # The metres of plain ground that all of t would cost, at this cell's slope.
    speed="f8",
    throttle="f8",  # The share of its speed that goes into following the rail.
    last_spot=_VECTOR,  # The body, one tick ago.
    last_lift="f8",
    last_node="i4",
    rail="i4",  # The node that the rail is in.
    anchor="i4",  # The node of `start`.
    next="i4",  # Its span of `Crowd.waypoints`. The first is the one at `target`.
    end="i4",
    mode="u1",
    exit="u1",  # The direction in which the rail leaves its cell.
    swerving="u1",  # Whether `offset` or `drift` may be other than 0.
    settling="u1",  # Whether `drift` leads back to the rail, and ends there.
    slope_factor="f8",
    offset=_VECTOR,
    drift=_VECTOR,  # How the offset changes, as a share of the mover's speed.
)
WAYPOINT = _record(
    cost="f8",  # Of the leg that ends here, when it was planned.
    original="f8",  # Of the steps that the leg replaces.
    node="i4",
    dearest="u1",  # The dearest cell of those steps.
    straight="u1",  # Whether the leg is a line.
)
PRINT = _record(
    blocks="i8",  # A bit for each square of 2 × 2 cells that a route crosses in a chunk.
    chunk="i8",
)


class Crowd(NamedTuple):
    orders: Array
    bodies: Array
    legs: Array
    waypoints: Array
    prints: Array
