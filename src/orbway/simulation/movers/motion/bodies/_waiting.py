"""Whether a body waits for one in its way or squeezes past. `_right_of_way` has the argument."""

import math

from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import (
    BARRED,
    NO_ROOM,
    UNHINDERED,
    YIELDING,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._vectors import (
    cell_length,
    centre_of,
    miss_of,
    plus,
    put,
    vector,
)
from orbway.simulation.movers.motion.bodies._cramps import RESIGNED
from orbway.simulation.movers.motion.bodies._gathering import is_mate
from orbway.simulation.movers.motion.bodies._scene import (
    FIRM,
    GATHERED,
    WANTED,
    Scene,
    makes_way,
)
from orbway.store._layout import Layout

SQUEEZE = 2.0
"""In seconds."""
_MOST_LEGS = 16
_MOST_HEARSAY = 200
"""In rounds, and so in the bodies of a queue."""


@inline
def note_hindrance(agent: Record, hindrance: int, hearsay: int, place: Vector) -> None:
    """Keep the one that is freshest."""
    known = wide(agent.hearsay if agent.hindrance else _MOST_HEARSAY)
    if hearsay < known or (hearsay == known and hindrance >= agent.hindrance):
        agent.hindrance, agent.hearsay = hindrance, hearsay
        put(agent.barrier, place)


@inline
def age_hindrance(agent: Record) -> None:
    """Once in a round."""
    if agent.hindrance:
        agent.hearsay += 1
        if agent.hearsay > _MOST_HEARSAY:
            agent.hindrance, agent.resigned = UNHINDERED, min(agent.resigned, RESIGNED)


@inline
def waits_in_vain(crowd: Crowd, row: int, disc: Record) -> bool:
    """Whether a disc is shut out from a goal that is nothing to the body in `row`."""
    return bool(disc.shut_out and crowd.orders[disc.row].goal != crowd.orders[row].goal)


@routine
def _leads_past(layout: Layout, crowd: Crowd, row: int, place: Vector, radius: float) -> bool:
    """Whether the next legs of a body's route come within a cell of touching a place."""
    leg, start = crowd.legs[row], vector(crowd.bodies[row].point)
    for index in range(leg.next, min(leg.end, leg.next + _MOST_LEGS)):
        end = centre_of(layout, wide(crowd.waypoints[index].node))
        if miss_of(plus(place, start, -1.0), plus(end, start, -1.0)) < radius + cell_length(layout.shape):
            return True
        start = end
    return False


@inline
def waits_for(layout: Layout, crowd: Crowd, scene: Scene, row: int, disc: Record, alike: bool) -> tuple[float, bool]:
    """For a disc in a body's way: the most that the body's `waited` may be, and whether it squeezes past.

    One that is `alike` is bound the same way. Waiting doesn't count where no squeeze would help.
    """
    agent, own = scene.agents[row], scene.discs[row]
    if disc.role == FIRM or (disc.team != agent.team and disc.role != WANTED):
        # One that has been shown a way round merely brushes it.
        if not own.detours:
            note_hindrance(agent, wide(BARRED), wide(0), vector(disc.centre))
        return 0.0, False
    if disc.shut_out:
        shares = not waits_in_vain(crowd, row, disc)
        if disc.shut_out == BARRED:
            shares = not own.detours and (shares or _leads_past(layout, crowd, row, vector(disc.barrier), own.radius))
        if shares or agent.resigned:
            note_hindrance(agent, wide(disc.shut_out), wide(disc.hearsay) + 1, vector(disc.barrier))
            return 0.0, False
        return math.inf, bool(agent.stalled >= SQUEEZE)
    if disc.role == GATHERED and is_mate(layout, crowd, scene, own, disc):
        note_hindrance(agent, wide(NO_ROOM), wide(0), vector(disc.centre))
        return 0.0, False
    if agent.resigned or not (disc.role == WANTED or makes_way(crowd, scene, row, disc)):
        return 0.0, False
    if alike or disc.role == WANTED:
        return disc.waited if disc.stance < YIELDING else agent.waited, bool(agent.waited >= 2 * SQUEEZE)
    return math.inf, bool(agent.waited >= SQUEEZE)


@inline
def least_wait(most: float, other: float) -> float:
    """Of two results of `waits_for`, the first of which may be -1 for none. One that won't go on outweighs all."""
    return max(most, other) if most < 0 or max(most, other) == math.inf else min(most, other)
