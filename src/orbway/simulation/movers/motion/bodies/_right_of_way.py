"""Who gives way to whom.

Of two that go the same way, the one behind does. Of two that meet, the one with the worse claim does, and passes that
on to those behind it. A claim is also lent to the body in front, so a whole file acts on its best one, and a tunnel
empties to one side.

A claim is a number, the least the best. From its high bits down it holds the half minute in which the order was
given, the goal's place, and the bodies that it has been passed through.
"""

import math

from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph, goes_both_ways, node_beside
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import CLIMBING, NO_CLAIM, STANDING, Crowd, Record
from orbway.simulation.movers.motion._vectors import (
    cell_length,
    centre_of,
    dot,
    norm,
    on_surface,
    plus,
    put,
    right_of,
    scaled,
    vector,
)
from orbway.simulation.movers.motion.bodies._gathering import is_mate
from orbway.simulation.movers.motion.bodies._scene import PINNED, SHOVED, YIELDING, Scene, aim_at, is_followed
from orbway.simulation.movers.motion.bodies._walls import sightline
from orbway.store._layout import Layout

EPOCH_SECONDS = 30
_HOP_BITS, _PLACE_BITS = 7, 28
_MOST_HOPS, _LAST_EPOCH = (1 << _HOP_BITS) - 1, (NO_CLAIM >> _HOP_BITS + _PLACE_BITS) - 1
_RANKING = (-1.0, -0.77, -0.59)
"""Goals rank by how far they lie along this, so that bodies bound for one area all win or all lose."""
_ALIKE = 0.2
"""The cosine above which two bodies go the same way."""
_LOAN_TURNS, _SIDESTEP_TURNS = 3, 3
_LOCKED = 96
"""In radii that they could have walked. Three or more may each wait for the next, so after this one of two shoves."""
_GIVING_GROUND = 0.2
"""How far a body backs away for each length that it steps aside."""


@inline
def _rank(epoch: int, errand: int) -> int:
    return (min(epoch, _LAST_EPOCH) << _PLACE_BITS | errand) << _HOP_BITS


@inline
def take_errand(layout: Layout, agent: Record, goal: int, epoch: int) -> bool:
    """Rank a body by its goal, and tell whether that is a new one."""
    place = dot(centre_of(layout, goal), _RANKING) / cell_length(layout.shape)
    errand = (math.floor(8 * place) + (1 << _PLACE_BITS - 1)) & (1 << _PLACE_BITS) - 1
    new = agent.rank == NO_CLAIM or errand != (agent.rank >> _HOP_BITS) & (1 << _PLACE_BITS) - 1
    if new:
        agent.rank = _rank(epoch, errand)
    return bool(new)


@inline
def stand_down(agent: Record, epoch: int) -> None:
    """Let others go first. A body that has the right of way and gets nowhere may be pressing them into a dead end."""
    place = agent.rank >> _HOP_BITS
    agent.rank = _rank(max(epoch, place >> _PLACE_BITS) + 1, place & (1 << _PLACE_BITS) - 1)


@inline
def _meet(layout: Layout, crowd: Crowd, scene: Scene, row: int, other: int, toward: Vector) -> bool:
    """Whether claims decide between two whose headings differ, and not which of them is ahead."""
    its, heading, goal = scene.agents[other], vector(crowd.bodies[other].heading), wide(crowd.orders[row].goal)
    if dot(toward, heading) > _ALIKE or not (
        its.shoved or scene.agents[row].claim >> _HOP_BITS != its.claim >> _HOP_BITS
    ):
        return False
    # Two that are bound for one area only merge, as at the mouth of a gap.
    aim, its_aim = centre_of(layout, goal), centre_of(layout, wide(crowd.orders[other].goal))
    merge = norm(plus(aim, its_aim, -1.0)) < 0.8 * norm(plus(aim, vector(crowd.bodies[row].point), -1.0))
    return not merge or dot(vector(crowd.bodies[row].heading), heading) < -0.8


@routine
def press(layout: Layout, crowd: Crowd, scene: Scene, row: int, other: int, toward: Vector, landing: bool) -> None:
    """A body is blocked by `other`, which lies `toward` of it or, with `landing`, of where it is to land."""
    agent, its, leg = scene.agents[row], scene.agents[other], crowd.legs[other]
    if leg.speed == 0 or leg.mode >= CLIMBING or agent.claim == NO_CLAIM or agent.claim & _MOST_HOPS == _MOST_HOPS:
        return
    claim, heading = agent.claim + 1, vector(crowd.bodies[other].heading)
    if (its.shoved >= YIELDING and its.claim < claim) or (is_followed(crowd, row, other) and not agent.shoved):
        return
    thrust = vector(agent.thrust) if agent.shoved else toward if landing else vector(crowd.bodies[row].heading)
    # One that is driven back passes that on, but not to those that go the driver's way.
    driven = agent.shoved != 0 and dot(vector(agent.thrust), vector(crowd.bodies[row].heading)) <= _ALIKE
    same_side = crowd.legs[row].mode != STANDING and dot(vector(crowd.bodies[row].heading), heading) > -0.5
    if driven and same_side and leg.mode != STANDING:
        thrust = scaled(heading, -1.0)
    elif driven and dot(thrust, heading) > 0.5:
        return
    alike = not (landing or driven) and dot(thrust, heading) > _ALIKE
    if leg.mode == STANDING:
        if not (agent.shoved or agent.barging or landing) and is_mate(crowd, row, other):
            return
    elif agent.shoved and dot(toward, vector(agent.shove)) < -_ALIKE:
        return
    elif alike or not (agent.shoved or landing or _meet(layout, crowd, scene, row, other, toward)):
        lead = dot(toward, plus(thrust, heading, 1.0))
        locked = (
            bool(agent.barging) and other > row and min(agent.hemmed, its.hemmed) > _LOCKED * scene.discs[row].radius
        )
        locked |= agent.pinned >= PINNED
        if (lead > 1e-6 or (lead > -1e-6 and other < row)) and not locked:
            outranks = claim >> _HOP_BITS < its.claim >> _HOP_BITS and dot(vector(its.thrust), heading) <= _ALIKE
            if not agent.shoved and (outranks if its.shoved else claim <= its.claim):
                its.due |= its.shoved != 0
                its.claim, its.lent, its.shoved = claim, _LOAN_TURNS, 0
            return
        # It then falls back as one of this body's own side.
        thrust = thrust if alike else heading
    elif claim >> _HOP_BITS > min(its.claim, its.rank) >> _HOP_BITS or (claim > its.claim and not agent.shoved):
        return
    its.due |= its.shoved < YIELDING
    its.claim, its.shoved, its.lent = claim, SHOVED, 0
    abreast = 2 * (scene.discs[row].radius + scene.discs[other].radius)
    its.cramped = agent.shoved != 0 or abreast > 0.95 * cell_length(layout.shape)
    put(its.shove, toward)
    put(its.thrust, thrust)


@routine
def give_way(graph: Graph, crowd: Crowd, scene: Scene, row: int) -> None:
    """Aim a body that is shoved: out of the shover's path, or along a passage too narrow for that."""
    shape, body, agent = graph.layout.shape, crowd.bodies[row], scene.agents[row]
    node, point, away, thrust = wide(body.node), vector(body.point), vector(agent.shove), vector(agent.thrust)
    aside, run = right_of(shape, away, point), 0.8 * cell_length(shape)
    # Straight in the shover's path, it takes the side that it is bound for.
    off_path = dot(away, right_of(shape, thrust, point)) + 0.01 * dot(aside, vector(body.heading))
    aside = scaled(aside, (1 if off_path > 1e-6 else -1) / norm(aside))
    # One that is bound the same way, or is off the path already, needs only to fall back.
    falls_back = dot(thrust, vector(body.heading)) > _ALIKE or dot(thrust, away) < 0.5
    way = away if falls_back else plus(aside, away, _GIVING_GROUND)
    if agent.pinned > _SIDESTEP_TURNS or (falls_back and agent.claim & _MOST_HOPS > 1):
        # A packed crowd has room only at its back, so all in it have to go that way.
        heading = vector(body.heading)
        way = plus(scaled(away, 0.5), heading, -1.0) if dot(away, heading) < 0.5 else away
    end = on_surface(shape, plus(point, way, run / norm(way)))
    aim_at(agent, end, 1.0)
    if not agent.cramped or sightline(graph, node, point, end, math.inf)[0] == 1:
        return
    best, wanted = -0.5, plus(away, aside, 0.2)
    for direction in range(DIRECTIONS):
        if goes_both_ways(graph, node, direction):
            centre = centre_of(graph.layout, node_beside(graph, node, direction))
            way = plus(centre, point, -1.0)
            if dot(way, wanted) > best * norm(way):
                best = dot(way, wanted) / norm(way)
                aim_at(agent, centre, 1.0)
