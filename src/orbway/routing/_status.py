"""How a query ends, and what it has found by then."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Int32s, Ints
from orbway.base._public import public


@public
class Status(StrEnum):
    """How a query ended."""

    FOUND = "FOUND"
    """The route reaches its goal. It is true with this status alone."""
    PARTIAL = "PARTIAL"
    """With `partial=True`: the goal is blocked or out of reach, and the route ends as close to it as it can."""
    UNREACHABLE = "UNREACHABLE"
    """No way joins the start to the goal. `Navigator.why_unreachable` says what parts them."""
    START_BLOCKED = "START_BLOCKED"
    """The walker can't stand at the start. `Navigator.why_blocked` says why, and `Navigator.snap` where it can."""
    GOAL_BLOCKED = "GOAL_BLOCKED"
    """The walker can't stand at the goal. `adjacent`, `within` or `partial` ends near it instead."""
    OUT_OF_BUDGET = "OUT_OF_BUDGET"
    """The search gave up at `max_nodes`, or at the limits of a lazy world. There may yet be a way."""
    CROWDED = "CROWDED"
    """Only from `Movers.why_stuck`: the body has a way, but other bodies have stopped it for ten seconds."""


STATUSES = tuple(Status)
FOUND, PARTIAL, UNREACHABLE, START_BLOCKED, GOAL_BLOCKED, OUT_OF_BUDGET, CROWDED = range(len(STATUSES))
"""The same, as kernels and saves have them."""
_NO_PATH = np.empty(0, np.int32)


class Found(NamedTuple):
    """A search's result. Its nodes last as long as the query that found them."""

    status: Status
    path: Int32s = _NO_PATH
    cost: float = math.inf
    expanded: int = 0
    corners: Ints = NO_INTS
    """Of an any-angle route: the indices in `path` at which its lines meet."""
    goal: int = 0
    """The index of the goal that it serves."""
