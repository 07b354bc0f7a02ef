"""When a body that a squeeze has left on another squeezes out. `_room` finds where to."""

from orbway.runtime._kernels import inline, wide
from orbway.simulation.movers._crowd import BARRED, ON_COURSE, SQUEEZING_OUT, Record
from orbway.simulation.movers.motion.bodies._scene import BOUND, FIRM, IDLY

_CRAMPED, RESIGNED = 1.0, 30.0
"""In seconds: until a body squeezes out, and for how long it then forgoes squeezes.

At a barrier that is as long as it has waited, if that is longer.
"""


@inline
def _right_to_stay(disc: Record) -> int:
    """Of two that overlap. It is 0 for one that is only passing."""
    if disc.role > FIRM or (disc.role == BOUND and not disc.shut_out):
        return 0
    right = 1 if disc.role == IDLY else 6 if disc.role == FIRM else 2 + 2 * disc.at_goal + (disc.role != BOUND)
    return (wide(right) << 32) - wide(disc.row)


@inline
def has_to_leave(own: Record, other: Record) -> bool:
    return bool(own.role != FIRM and 0 < _right_to_stay(own) < _right_to_stay(other))


@inline
def is_out_of_turn(disc: Record, row: int) -> bool:
    """Of two that squeeze out, the first disregards the second. Else each would shun the room that both are near."""
    return bool(disc.stance == SQUEEZING_OUT and disc.row > row)


@inline
def stop_squeezing_out(agent: Record) -> None:
    """One that is still cramped tries again after a while."""
    agent.stance, agent.turn_in, agent.throttle, agent.cramped = ON_COURSE, 0.0, 0.0, -RESIGNED


@inline
def time_cramp(agent: Record, cramped: bool, overlaps: bool, seconds: float) -> None:
    """Begin to squeeze out when a body has been cramped for long enough, and end that once it is free."""
    agent.cramped, agent.resigned = (agent.cramped + seconds * cramped) * overlaps, max(agent.resigned - seconds, 0.0)
    if agent.stance == SQUEEZING_OUT:
        agent.resigned = max(RESIGNED, agent.stalled if agent.rank and agent.hindrance == BARRED else 0.0)
        if not cramped or agent.cramped > RESIGNED / 2:
            stop_squeezing_out(agent)
    elif agent.cramped > _CRAMPED:
        agent.stance, agent.turn_in, agent.throttle, agent.claim = SQUEEZING_OUT, 0.0, 0.0, agent.rank
