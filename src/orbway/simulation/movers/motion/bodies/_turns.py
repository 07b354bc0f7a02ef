"""What a body decides at each of its turns, which come about three times in its own length."""

import math

from orbway.routing.graph._graph import Graph
from orbway.routing.lines._line import cross_cell, make_line
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import ARRIVED, MOVING, NO_CLAIM, STANDING, STARTING, Crowd
from orbway.simulation.movers.motion._legs import rail_point
from orbway.simulation.movers.motion._vectors import (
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
from orbway.simulation.movers.motion.bodies._gathering import gathering_aim, gathering_radius
from orbway.simulation.movers.motion.bodies._guide import at_route_end, guide
from orbway.simulation.movers.motion.bodies._right_of_way import give_way, stand_down, take_errand
from orbway.simulation.movers.motion.bodies._scene import PAUSING, PINNED, YIELDING, Scene, aim_at
from orbway.simulation.movers.motion.bodies._steering import (
    A_FELLOW,
    A_FIXED_ONE,
    A_MATE,
    FIXED_ON_GOAL,
    IDLE_ON_GOAL,
    ONE_BEHIND,
    look_round,
    steer,
)
from orbway.simulation.movers.motion.bodies._walls import in_the_open, list_walls, sightline

# What a turn may call for, beyond the body's own course.
GO_ON, FINISH, CROSS, LOST = range(4)

_LEAD, _LEAD_ON_DETOUR, _LONGEST_LEAD = 10.0, 1.5, 48.0
"""In cell widths: how far the rail runs ahead. On a detour a long lead would cut the corner through the jam."""
# In radii that a body could have walked while it got nowhere.
_SETTLE, _HEMMED, _GIVE_UP = 1.5, 8.0, 16.0
"""It has arrived: against a fixed body on its goal, inside the crowd there, and outside that."""
_JAM, _STALEMATE, _LINGER = 16.0, 32.0, 6.0
"""It asks for another way; it lets others go first; after a shove it goes home."""


@inline
def _note_progress(scene: Scene, row: int, left: float, walked: float) -> None:
    agent = scene.agents[row]
    agent.stalled += walked
    if left < agent.least_left - 2 * scene.discs[row].radius:
        agent.least_left, agent.stalled, agent.tries = left, 0.0, 0


@inline
def _stand(graph: Graph, crowd: Crowd, scene: Scene, row: int, walked: float) -> None:
    """One that was shoved from its goal goes back when the way is quiet. Any leaves a wall that is built against it."""
    shape, body, agent, radius = graph.layout.shape, crowd.bodies[row], scene.agents[row], scene.discs[row].radius
    node, point, home, state = wide(body.node), vector(body.point), vector(agent.home), crowd.orders[row].state
    aim_at(agent, point, 0.0)
    agent.claim, agent.closing = NO_CLAIM, False
    if state != MOVING:
        agent.rank = NO_CLAIM
    if agent.displaced:
        left = norm(plus(home, point, -1.0))
        _note_progress(scene, row, left, walked)
        agent.displaced = state == ARRIVED and left > 0 and agent.stalled < 2 * _LINGER * radius
        if agent.displaced and (agent.tries == 0 or agent.stalled > _LINGER * radius):
            agent.displaced = sightline(graph, node, point, home, math.inf)[0] == 1
            aim_at(agent, home, 1.0 if agent.displaced else 0.0)
    elif not in_the_open(graph, node):
        first = along_ground(shape, (0.48, 0.64, 0.6), point)
        first = scaled(first, 1 / norm(first))
        second, clear = right_of(shape, first, point), point
        for index in range(list_walls(graph, scene, row, node, point, first, second, radius)):
            gap = scene.limits[index, 2]
            if gap < -1e-3 * radius:
                clear = plus(plus(clear, first, gap * scene.limits[index, 0]), second, gap * scene.limits[index, 1])
                aim_at(agent, on_surface(shape, clear), 1.0)


@inline
def _gets_no_closer(scene: Scene, row: int, touches: int, gathering: float, inside: bool, at_aim: bool) -> bool:
    agent, radius = scene.agents[row], scene.discs[row].radius
    stalled, hemmed = agent.stalled / radius, agent.hemmed / radius
    if touches & (A_MATE | A_FELLOW) and hemmed > _HEMMED and inside:
        return True
    if touches & A_MATE and hemmed > _GIVE_UP:
        return True
    if (touches & (A_MATE | A_FELLOW * inside) or at_aim) and stalled > _GIVE_UP + math.pi * gathering / radius:
        return True
    return bool((touches & FIXED_ON_GOAL and stalled > _SETTLE) or (touches & IDLE_ON_GOAL and hemmed > _GIVE_UP))


@inline
def _walk(graph: Graph, crowd: Crowd, scene: Scene, row: int, walked: float, speed: float, epoch: int) -> int:
    layout, body, leg, agent = graph.layout, crowd.bodies[row], crowd.legs[row], scene.agents[row]
    point, radius, width = vector(body.point), scene.discs[row].radius, cell_length(layout.shape)
    if take_errand(layout, agent, wide(crowd.orders[row].goal), epoch):
        agent.stalled, agent.pressed, agent.hemmed, agent.tries, agent.side = 0.0, 0.0, 0.0, 0, 0
    agent.displaced, agent.closing, agent.detour = False, False, max(agent.detour - walked, 0.0)
    leg.detouring &= agent.detour > 0
    gathering = gathering_radius(crowd, scene, row)
    lead = (_LEAD_ON_DETOUR if leg.detouring else _LEAD) * width + 2 * radius
    lead += (agent.stalled if agent.side else 0.0) + (2 * gathering if leg.next + 1 == leg.end else 0.0)
    aimed, in_sight = guide(graph, crowd, scene, row, min(lead, _LONGEST_LEAD * width))
    if not aimed:
        return LOST
    to_rail = norm(plus(rail_point(layout, leg, leg.share), point, -1.0))
    _note_progress(scene, row, to_rail, walked)
    agent.hemmed, agent.pressed = agent.hemmed + walked, agent.pressed + walked
    if norm(plus(vector(agent.home), point, -1.0)) > 2 * radius:
        put(agent.home, point)
        agent.hemmed = agent.pressed = 0.0
    if agent.pressed > _STALEMATE * radius:
        stand_down(agent, epoch)
        agent.pressed = 0.0
    agent.claim = min(agent.claim, agent.rank) if agent.lent else agent.rank
    closing, at_foot = in_sight and at_route_end(crowd, leg), in_sight and leg.mode == STARTING
    agent.closing = closing
    if to_rail <= 1e-6 * radius:
        return FINISH if closing else CROSS if at_foot else LOST
    if closing:
        aim_at(agent, gathering_aim(graph, crowd, scene, row, vector(agent.aim)), 1.0)
    to_aim = along_ground(layout.shape, plus(vector(agent.aim), point, -1.0), point)
    left, inside = norm(to_aim), closing and to_rail <= gathering + radius
    if left > 0:
        put(body.heading, scaled(to_aim, 1 / left))
    count, touches = look_round(graph, crowd, scene, row, speed)
    if _gets_no_closer(scene, row, touches, gathering, inside, closing and left < radius):
        return FINISH
    if count:
        to_crowd = to_rail - gathering - radius if closing and gathering > 1.5 * radius else left
        steer(graph, crowd, scene, row, count, left if closing or at_foot else math.inf, to_crowd)
    else:
        agent.side = 0
    agent.barging = not (inside or agent.side or in_the_open(graph, wide(body.node)))
    patience = (_JAM / 4 if touches & A_FIXED_ONE else _JAM) * radius * (1 << agent.tries)
    # Only those at the back of a jam can leave it.
    agent.jammed = agent.stalled > patience and not touches & (A_MATE | A_FELLOW | ONE_BEHIND)
    return GO_ON


@routine
def take_turn(graph: Graph, crowd: Crowd, scene: Scene, row: int, speed: float, epoch: int) -> int:
    """Choose a body's course. It changes that body's leg and agent alone, so that it can be undone."""
    shape, body, leg, agent = graph.layout.shape, crowd.bodies[row], crowd.legs[row], scene.agents[row]
    point, walked, outcome = vector(body.point), agent.walked, GO_ON
    agent.walked, agent.jammed = 0.0, False
    if leg.mode == STARTING and agent.mode != STARTING:
        # Bodies that set out together take their turns at different times.
        agent.walked = (crowd.orders[row].id & 7) / 11 * scene.discs[row].radius
    agent.shoved, agent.lent = max(agent.shoved - 1, 0), max(agent.lent - 1, 0)
    agent.pinned = min(agent.pinned + 1, PINNED) if agent.shoved == YIELDING else 0
    jammed = agent.stalled > _JAM * scene.discs[row].radius
    if agent.shoved == YIELDING:
        give_way(graph, crowd, scene, row)
        agent.pressed = 0.0
        if leg.mode == STANDING and crowd.orders[row].state == ARRIVED:
            agent.displaced, agent.stalled, agent.tries = True, 0.0, 1
            agent.least_left = norm(plus(vector(agent.home), point, -1.0))
    elif agent.shoved == PAUSING and (jammed or not in_the_open(graph, wide(body.node))):
        aim_at(agent, point, 0.0)
    elif leg.mode == STANDING:
        agent.shoved = 0
        _stand(graph, crowd, scene, row, walked)
    else:
        agent.shoved = 0
        outcome = _walk(graph, crowd, scene, row, walked, speed, epoch)
    agent.due, agent.mode = False, leg.mode
    to_aim = plus(vector(agent.aim), point, -1.0)
    if agent.throttle and norm(to_aim) > 0:
        course = plus(scaled(to_aim, agent.veer_ahead), right_of(shape, to_aim, point), agent.veer_right)
        end = on_surface(shape, plus(point, course, cell_length(shape) / norm(course)))
        line = make_line(graph.layout, point, end)
        agent.slope_factor = cross_cell(graph, wide(body.node), line, False, False).slope_factor
    return outcome
