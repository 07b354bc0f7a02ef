"""Bodies on ladders, ramps, drops and links. Two may want one landing, so these go one after another.

So do those that look for room, which share the scratch of that search.
"""

import math

from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import OTHER_EDGES, Graph, cheapest_step, is_link, mask_at, next_step
from orbway.routing.graph._rules import Rules
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import (
    CLIMBING,
    NO_ROOM,
    ON_COURSE,
    RIDING,
    SQUEEZING_OUT,
    STANDING,
    STARTING,
    STEERED,
    UNHINDERED,
    WALKING,
    YIELDING,
    Crowd,
)
from orbway.simulation.movers.motion._legs import ask_again, begin_leg, enter_cell, halt
from orbway.simulation.movers.motion._vectors import (
    ZERO,
    along_ground,
    centre_of,
    dot,
    metres_per_unit,
    miss_of,
    norm,
    plus,
    put,
    vector,
)
from orbway.simulation.movers.motion._walk import cost_now, follow_rail, go_on
from orbway.simulation.movers.motion.bodies._buckets import sort_if_due
from orbway.simulation.movers.motion.bodies._discs import (
    add_landing,
    centre_for,
    cuts_across,
    find_discs,
    fit_in_file,
    keep_middle,
    levels_of,
)
from orbway.simulation.movers.motion.bodies._right_of_way import SECOND, hold_claim
from orbway.simulation.movers.motion.bodies._room import head_for_room
from orbway.simulation.movers.motion.bodies._round import come_to_rest, pass_time
from orbway.simulation.movers.motion.bodies._scene import (
    BOOKED,
    BOUND,
    FIRM,
    HAS_ARRIVED,
    LEFT,
    WANTED,
    Scene,
    makes_way,
)
from orbway.simulation.movers.motion.bodies._waiting import SQUEEZE, least_wait, note_hindrance, waits_for
from orbway.simulation.movers.motion.bodies._walls import is_ready_round
from orbway.store._layout import NO_NODE, Layout, column_of, level_index_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import PLAIN_COST

_FAIRNESS = 20 * SECOND
"""A body lets one at the far end go first whose order is so much older."""
_TURN_BACK = 2.5 * SQUEEZE
"""In seconds. One that is held up for so long on its way across can't squeeze past, and goes back."""
_GRAZE = 0.05
"""In radii: the overlap for which one that cuts across doesn't stop."""


@routine
def _may_go(graph: Graph, crowd: Crowd, scene: Scene, row: int, landing: int) -> bool:
    """Whether a body may set out for the far end or, if it has, enter that."""
    layout, agent, radius, here = graph.layout, scene.agents[row], scene.discs[row].radius, wide(crowd.bodies[row].node)
    centre, free, waited = centre_for(layout, agent, landing, centre_of(layout, landing)), True, -1.0
    sets_out, level = crowd.legs[row].mode < CLIMBING, level_index_of(layout, landing)
    follows = sets_out and not scene.discs[row].shut_out and fit_in_file(layout, agent, here, landing)
    for index in range(find_discs(scene, centre, (level, level), 1.5 * radius, row) if radius else 0):
        disc = scene.discs[scene.found[index]]
        its, allied = crowd.legs[disc.row], disc.team == agent.team
        faces = its.mode != STANDING and crowd.waypoints[its.next].node == here
        leads, away = (
            disc.role == BOUND and disc.stance < YIELDING and not faces,
            plus(vector(disc.centre), centre, -1.0),
        )
        if norm(away) >= 0.999 * radius + disc.radius:
            # A stream one way mustn't keep the other side waiting for ever.
            matters, leads = sets_out and allied and disc.role == BOUND and disc.claim > agent.rank + _FAIRNESS, False
        elif disc.role == WANTED:
            matters = sets_out and allied and disc.claim > agent.claim and its.mode < CLIMBING
        elif disc.role == LEFT:
            # One that squeezes past this body changes places with it.
            matters = not (its.mode == RIDING or faces or follows or crowd.bodies[disc.row].node != its.anchor)
        elif disc.role == BOOKED:
            matters = not (follows and its.anchor == here != crowd.bodies[disc.row].node if sets_out else disc.blocked)
        else:
            matters = not (follows and leads and not disc.stalls and dot(vector(disc.wish), away) >= 0)
        if matters:
            most, passes = waits_for(layout, crowd, scene, row, disc, leads)
            free, waited = free and passes, least_wait(waited, most)
    if not free:
        agent.waited = min(agent.waited, waited)
    return free


@routine
def _is_lane_clear(
    layout: Layout, crowd: Crowd, scene: Scene, row: int, landing: int, ahead: float, squeezes: bool
) -> bool:
    """Whether a body that cuts across would meet none within `ahead`, but for those that it `squeezes` past."""
    own = scene.discs[row]
    if own.radius == 0 or not cuts_across(layout, scene, wide(crowd.legs[row].anchor), landing):
        return True
    centre = vector(own.centre)
    way = plus(centre_for(layout, scene.agents[row], landing, centre_of(layout, landing)), centre, -1.0)
    for index in range(find_discs(scene, centre, levels_of(own), own.radius + min(ahead, norm(way)), row)):
        disc = scene.discs[scene.found[index]]
        toward = plus(vector(disc.centre), centre, -1.0)
        stays = disc.role <= FIRM and dot(toward, way) > 0 and not (squeezes and makes_way(crowd, scene, row, disc))
        if stays and miss_of(toward, way) < own.radius + disc.radius - _GRAZE * min(own.radius, disc.radius):
            return False
    return True


@routine
def _steered_into(graph: Graph, crowd: Crowd, row: int) -> int:
    """The far end of the ramp or drop that a mover is steered toward, or of the ladder that it is steered along."""
    layout, node, point = graph.layout, wide(crowd.bodies[row].node), vector(crowd.bodies[row].point)
    velocity, centre = vector(crowd.legs[row].aim), centre_of(layout, node)
    level = along_ground(layout.shape, velocity, point)
    rise = dot(velocity, point) if layout.shape.is_planet else velocity[2]
    edge, other, _ = next_step(graph, node, wide(DIRECTIONS - 1), False)
    while other != NO_NODE:
        way = plus(centre_of(layout, other), centre, -1.0)
        if column_of(layout, other) == column_of(layout, node):
            leads = (rise if other > node else -rise) > norm(level)
        else:
            leads = dot(way, level) > 0.7 * norm(way) * norm(level) and dot(way, plus(point, centre, -1.0)) >= 0
        if leads and not is_link(edge):
            break
        edge, other, _ = next_step(graph, node, edge, False)
    return other


@inline
def _board(graph: Graph, crowd: Crowd, scene: Scene, row: int, tick: int, spare: int) -> None:
    """Set out if the far end is free. A steered mover has no route, and takes the waypoint `spare`."""
    layout, body, leg, agent = graph.layout, crowd.bodies[row], crowd.legs[row], scene.agents[row]
    steered = crowd.orders[row].state == STEERED
    if steered and not (mask_at(graph, wide(body.node)) & OTHER_EDGES and leg.speed > 0):
        return
    landing = _steered_into(graph, crowd, row) if steered else wide(crowd.waypoints[leg.next].node)
    if landing == NO_NODE:
        return
    # A link's far end has to be free only when its rider comes to it, unless that is shut out.
    rides = is_link(cheapest_step(graph, wide(body.node), landing)[0])
    is_clear = rides or _is_lane_clear(layout, crowd, scene, row, landing, math.inf, True)
    if not ((rides and not scene.discs[row].shut_out) or (is_clear and _may_go(graph, crowd, scene, row, landing))):
        if steered:
            agent.blocked = True
            add_landing(layout, scene, row, landing, wide(WANTED))
        return
    if steered:
        halt(layout, crowd, row)
        waypoint = crowd.waypoints[spare]
        waypoint.node, waypoint.straight, waypoint.cost, waypoint.original, waypoint.dearest = landing, False, 0, 0, 0
        leg.next, leg.end, leg.mode = spare, spare + 1, STARTING
    agent.stance, agent.blocked, agent.waited = ON_COURSE, False, 0.0
    if rides or not scene.discs[row].shut_out:
        agent.stalled, agent.hindrance = 0.0, UNHINDERED
    agent.asked_after = agent.stalled
    if not begin_leg(graph, crowd, row):
        halt(layout, crowd, row)
        ask_again(crowd.orders[row], tick)
        return
    enter_cell(graph, crowd, row)
    agent.mode, scene.discs[row].role, scene.seconds[row] = leg.mode, LEFT, 0.0
    put(agent.velocity, ZERO)
    put(agent.wish, ZERO)
    if steered and leg.solid:
        add_landing(layout, scene, row, landing, wide(BOOKED))
    elif not (steered or rides):
        scene.discs[len(scene.agents) + row].role = BOOKED


@inline
def _turn_back(graph: Graph, crowd: Crowd, row: int, tick: int, effort: float) -> None:
    """Spend `effort` on the way back. One that rides is still at the start, and one past half way stops where it is."""
    body, leg = crowd.bodies[row], crowd.legs[row]
    if leg.mode == CLIMBING and leg.leave < 1 and leg.share > 0:
        leg.share = max(leg.share - effort / leg.effort, 0.0)
        follow_rail(graph, crowd, body, leg)
    else:
        leg.mode = WALKING
        halt(graph.layout, crowd, row)
        ask_again(crowd.orders[row], tick)


@inline
def _cross(terrain: Terrain, graph: Graph, rules: Rules, crowd: Crowd, scene: Scene, row: int, tick: int) -> None:
    leg, agent, seconds = crowd.legs[row], scene.agents[row], scene.seconds[row]
    landing, scene.seconds[row] = wide(crowd.waypoints[leg.next].node), 0.0
    cost = cost_now(terrain, rules, crowd, row)
    if agent.stalled >= agent.asked_after + _TURN_BACK:
        note_hindrance(agent, wide(agent.hindrance or NO_ROOM), wide(0), vector(agent.barrier))
        pass_time(crowd, scene, row, seconds)
        _turn_back(graph, crowd, row, tick, leg.speed * seconds * PLAIN_COST / (cost or PLAIN_COST))
        return
    needed = (1 - leg.share) * leg.effort * cost / PLAIN_COST
    # Of the gap to another, half is that one's.
    ahead = 2 * leg.speed * seconds * PLAIN_COST / (cost * metres_per_unit(graph.layout.shape)) if cost else 0.0
    squeezes = bool(agent.waited >= SQUEEZE)
    if leg.mode == CLIMBING and cost and not _is_lane_clear(graph.layout, crowd, scene, row, landing, ahead, squeezes):
        pass_time(crowd, scene, row, seconds)
        return
    if crowd.bodies[row].node != landing and needed <= 1.001 * leg.speed * seconds:
        was_listed = leg.mode != RIDING or agent.blocked != 0
        agent.blocked = not _may_go(graph, crowd, scene, row, landing)
        if agent.blocked:
            hold_claim(agent)
            pass_time(crowd, scene, row, seconds)
            return
        if was_listed:
            scene.discs[len(scene.agents) + row].role = BOOKED
        else:
            add_landing(graph.layout, scene, row, landing, wide(BOOKED))
        agent.stalled, agent.waited, agent.asked_after, agent.hindrance = 0.0, 0.0, 0.0, UNHINDERED
        seconds *= 1.002
    node = wide(crowd.bodies[row].node)
    if go_on(terrain, graph, rules, crowd, row, tick, seconds):
        scene.news[row] = HAS_ARRIVED
        come_to_rest(agent, crowd.bodies[row])
    if leg.mode == CLIMBING:
        keep_middle(graph.layout, agent, node, wide(crowd.bodies[row].node))


@kernel
def cross(
    terrain: Terrain,
    graph: Graph,
    rules: Rules,
    crowd: Crowd,
    scene: Scene,
    kind: int,
    now: tuple[int, int],
    first: int,
    end: int,
) -> tuple[int, int]:
    """As `move_bodies`, for `scene.crossers`. `now` is the tick, and the first of a spare waypoint for each."""
    busy = 0
    for index in range(first, end):
        row = scene.crossers[index]
        leg = crowd.legs[row]
        if crowd.orders[row].kind != kind or scene.seconds[row] == 0 or leg.speed == 0:
            continue
        if not (graph.complete or is_ready_round(graph, wide(crowd.bodies[row].node))):
            return index, busy
        if scene.agents[row].stance == SQUEEZING_OUT:
            if scene.agents[row].turn_in <= 0 and not head_for_room(graph, crowd, scene, row):
                return index, busy
        elif leg.mode < CLIMBING:
            _board(graph, crowd, scene, row, now[0], now[1] + index)
        elif leg.solid:
            _cross(terrain, graph, rules, crowd, scene, row, now[0])
        busy += scene.seconds[row] == 0
        sort_if_due(scene.buckets)
    return end, busy
