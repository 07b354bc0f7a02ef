"""What a body decides at each of its turns, which come about three times in its own length."""

import math

from orbway.routing.graph._graph import Graph
from orbway.routing.lines._line import cross_cell, make_line
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import (
    ARRIVED,
    BOARDING,
    MOVING,
    ON_COURSE,
    SQUEEZING_OUT,
    STANDING,
    STARTING,
    STEERED,
    TOP_CLAIM,
    UNHINDERED,
    YIELDING,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._legs import rail_point
from orbway.simulation.movers.motion._swerving import HERE, direction_of
from orbway.simulation.movers.motion._vectors import (
    ZERO,
    along_ground,
    cell_length,
    norm,
    on_surface,
    plus,
    put,
    right_of,
    scaled,
    vector,
)
from orbway.simulation.movers.motion.bodies._gathering import gets_no_closer, is_in_place, is_narrow
from orbway.simulation.movers.motion.bodies._guide import at_route_end, guide, has_new_route
from orbway.simulation.movers.motion.bodies._right_of_way import Touch, rank_for
from orbway.simulation.movers.motion.bodies._scene import CROWDED_AFTER, Scene, aim_at
from orbway.simulation.movers.motion.bodies._steering import steer
from orbway.simulation.movers.motion.bodies._waiting import SQUEEZE
from orbway.simulation.movers.motion.bodies._walls import in_the_open, list_walls, sightline
from orbway.simulation.movers.motion.bodies._yielding import give_way
from orbway.store._terrain import Terrain

# What a turn may call for, beyond the body's own course.
GO_ON, FINISH, LOST, SET_OUT = range(4)

_TURN_EVERY, _LONGEST_TURN = 0.74, 0.25
"""In radii that a body could have walked, and in seconds."""
_LEAD, _LEAD_ON_DETOUR, _LONGEST_LEAD = 10.0, 1.5, 48.0
"""In cell widths: how far the rail runs ahead. On a detour a long lead would cut the corner through the jam."""
_ASTRAY, _GROPED = 1.5, 4
"""In cells: how far from its place a body still counts as there, and how far one goes cell by cell."""
_MOST_OWED = 2.0
"""In cell widths. To go to and fro over less is no headway."""
# In seconds without headway.
_INSIST, _LINGER, _JAM = 0.7, 1.0, 3.0
"""It stops steering, as only one that is touched gives way; it gives up going home; it asks for another way."""


@inline
def _note_headway(agent: Record, left: float, enough: float, touch: Touch) -> None:
    if left < agent.least_left - enough:
        agent.waited = SQUEEZE if touch.squeezes and agent.waited >= SQUEEZE else 0.0
        agent.given = max(agent.given - 0.1 * (agent.least_left - left), 0.0)
        agent.least_left, agent.owed = left, max(agent.owed - (agent.least_left - left), 0.0)
        if agent.owed == 0:
            agent.stalled, agent.asked_after, agent.hindrance = 0.0, 0.0, UNHINDERED


@inline
def _stand(terrain: Terrain, graph: Graph, crowd: Crowd, scene: Scene, row: int, enough: float, touch: Touch) -> int:
    """One that was shoved from its goal goes back. Any leaves a wall that is built against it."""
    shape, body, agent, radius = graph.layout.shape, crowd.bodies[row], scene.agents[row], scene.discs[row].radius
    node, point, home = wide(body.node), vector(body.point), vector(agent.home)
    aim_at(agent, point, 0.0)
    if crowd.orders[row].state == ARRIVED and home != point:
        _note_headway(agent, norm(plus(home, point, -1.0)), enough, touch)
        if agent.stalled < _LINGER and sightline(graph, node, point, home, math.inf) == 1:
            aim_at(agent, home, 1.0)
        elif is_in_place(terrain, graph, crowd, scene, row, touch.mate):
            put(agent.home, point)
        else:
            return SET_OUT
    elif not in_the_open(graph, node):
        first = along_ground(shape, (0.48, 0.64, 0.6), point)
        first = scaled(first, 1 / norm(first))
        second, clear = right_of(shape, first, point), point
        for index in range(list_walls(graph, scene, row, node, point, first, second, False)):
            gap = scene.limits[index, 2]
            if gap < -1e-3 * radius:
                clear = plus(plus(clear, first, gap * scene.limits[index, 0]), second, gap * scene.limits[index, 1])
        if clear != point and direction_of(graph, node, on_surface(shape, clear)) == HERE:
            aim_at(agent, on_surface(shape, clear), 1.0)
            put(agent.home, vector(agent.aim))
    return GO_ON


@inline
def _walk(
    terrain: Terrain, graph: Graph, crowd: Crowd, scene: Scene, row: int, speed: float, enough: float, touch: Touch
) -> int:
    layout, body, leg, agent = graph.layout, crowd.bodies[row], crowd.legs[row], scene.agents[row]
    node, point, radius, width = wide(body.node), vector(body.point), scene.discs[row].radius, cell_length(layout.shape)
    lead = 2 * radius + (
        _LEAD_ON_DETOUR * width if leg.detouring else _LEAD * width + abs(agent.side) * agent.stalled * speed
    )
    is_new, is_round = has_new_route(leg), layout.shape.is_planet
    if is_new and leg.detouring:
        agent.groping = _GROPED
    # On a small planet the rail mustn't get to the far side, to which no one way leads.
    aimed, in_sight = guide(graph, crowd, scene, row, min(lead, _LONGEST_LEAD * width, 1.0 if is_round else math.inf))
    if not aimed:
        # The same route would come again.
        agent.groping = _GROPED if is_new else agent.groping
        return LOST
    to_rail = norm(plus(rail_point(layout, leg, leg.share), point, -1.0))
    _note_headway(agent, to_rail, enough, touch)
    closing, at_foot = in_sight and at_route_end(crowd, leg), in_sight and leg.mode == STARTING
    hurries = touch.contacts > 0 or agent.stance == BOARDING
    boards = at_foot and node == leg.rail and to_rail <= (1.0 if hurries else 1e-6) * radius
    agent.stance = BOARDING if boards else ON_COURSE
    # A jam is left from its back, but one that has closed into a ring has none.
    patience = 2 * CROWDED_AFTER if touch.has_tail else _JAM + min(0.5 * agent.asked_after, 2 * _JAM)
    agent.jammed = agent.stalled > agent.asked_after + patience
    if touch.overlap == ZERO and not touch.squeezes and gets_no_closer(terrain, graph, crowd, scene, row, touch.mate):
        return FINISH
    if boards:
        aim_at(agent, point, 0.0)
        return GO_ON
    if to_rail <= 1e-6 * radius:
        return FINISH if closing else LOST
    is_wedged = agent.waited > (CROWDED_AFTER if touch.squeezes else math.inf if touch.held_up else 1.5 * SQUEEZE)
    if is_wedged and not agent.groping:
        agent.groping = _GROPED
        return LOST
    to_aim = along_ground(layout.shape, plus(vector(agent.aim), point, -1.0), point)
    if norm(to_aim) > 0:
        put(body.heading, scaled(to_aim, 1 / norm(to_aim)))
    if agent.waited < _INSIST and agent.stalled < CROWDED_AFTER and not (agent.groping or is_narrow(graph, node)):
        steer(graph, crowd, scene, row, speed, norm(to_aim), closing or at_foot)
        # To skirt is no headway, but neither is it to wait.
        agent.waited *= agent.side == 0
    else:
        agent.side = 0
    return GO_ON


@inline
def _renew(graph: Graph, crowd: Crowd, agent: Record, row: int, second: int) -> None:
    """Rank a body that has a new order, and note the place of one that has come to rest."""
    order, point = crowd.orders[row], vector(crowd.bodies[row].point)
    if order.state == STEERED:
        agent.rank = agent.claim = TOP_CLAIM
    elif order.state == MOVING and agent.rank in (0, TOP_CLAIM):
        agent.rank = agent.claim = rank_for(graph.layout, order, point, second)
        agent.stalled, agent.waited, agent.asked_after, agent.side, agent.groping = 0.0, 0.0, 0.0, 0, 0
        agent.owed, agent.hindrance = 0.0, UNHINDERED
    elif order.state != MOVING and agent.rank:
        agent.rank = agent.claim = 0
        put(agent.home, point)


@routine
def take_turn(
    terrain: Terrain, graph: Graph, crowd: Crowd, scene: Scene, row: int, speed: float, second: int, touch: Touch
) -> int:
    """Choose a body's course. It changes that body's leg and agent alone, so that it can be undone."""
    shape, order, leg, agent = graph.layout.shape, crowd.orders[row], crowd.legs[row], scene.agents[row]
    node, point, radius = wide(crowd.bodies[row].node), vector(crowd.bodies[row].point), scene.discs[row].radius
    outcome, enough, width = GO_ON, min(radius, 0.25 * SQUEEZE * speed), cell_length(shape)
    agent.turn_in, agent.jammed = min(_TURN_EVERY * radius / speed, _LONGEST_TURN), False
    if has_new_route(leg):
        # Bodies that set out together take their turns at different times.
        agent.turn_in *= 1 - (order.id & 7) / 8
    _renew(graph, crowd, agent, row, second)
    turns_back = has_new_route(leg) and (leg.detouring or (agent.stalled > _JAM and not order.target))
    astray = norm(plus(vector(agent.home), point, -1.0))
    if order.state == STEERED:
        way = along_ground(shape, vector(leg.aim), point)
        aim_at(agent, on_surface(shape, plus(point, way, width / norm(way))) if norm(way) else point, 1.0)
        agent.stance, agent.turn_in, agent.waited = ON_COURSE, 0.0, agent.waited * (agent.blocked or touch.squeezes)
        agent.stalled, agent.hindrance = agent.waited, UNHINDERED
    elif order.state == ARRIVED and astray > _ASTRAY * width + radius:
        outcome = SET_OUT
    elif agent.stance >= YIELDING:
        if touch.presser >= 0 and agent.stance != SQUEEZING_OUT:
            give_way(terrain, graph, crowd, scene, row, touch.presser)
        # Headway is measured from where it turns round again, unless it is only jostled.
        lost = max(norm(plus(rail_point(graph.layout, leg, leg.share), point, -1.0)) - 2 * radius - agent.least_left, 0)
        agent.least_left, agent.owed = agent.least_left + lost, agent.owed + lost
        if leg.mode == STANDING and order.state != MOVING:
            agent.stalled, agent.owed, agent.least_left = 0.0, 0.0, astray + 4 * radius
    elif leg.mode == STANDING:
        rested = 0.0 if touch.has_tail else 0.2 * speed * agent.turn_in
        agent.stance, agent.given = ON_COURSE, max(agent.given - rested, 0.0)
        outcome = _stand(terrain, graph, crowd, scene, row, enough, touch)
    else:
        outcome = _walk(terrain, graph, crowd, scene, row, speed, enough, touch)
    agent.owed = min(math.inf if outcome == LOST or turns_back else agent.owed, _MOST_OWED * width, SQUEEZE * speed)
    agent.mode, to_aim = leg.mode, plus(vector(agent.aim), point, -1.0)
    if agent.throttle and norm(to_aim) > 0:
        course = plus(scaled(to_aim, agent.veer_ahead), right_of(shape, to_aim, point), agent.veer_right)
        line = make_line(graph.layout, point, on_surface(shape, plus(point, course, width / norm(course))))
        agent.slope_factor = cross_cell(graph, node, line, False, False).slope_factor
    return outcome
