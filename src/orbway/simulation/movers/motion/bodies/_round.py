"""Moving every body for a short while."""

from orbway.routing.graph._graph import Graph
from orbway.routing.graph._rules import Rules
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import CLIMBING, STANDING, STARTING, Crowd
from orbway.simulation.movers.motion._legs import ask_again, begin_leg, end_route, enter_cell, halt
from orbway.simulation.movers.motion._vectors import (
    ZERO,
    along_ground,
    cell_length,
    centre_of,
    metres_per_unit,
    norm,
    plus,
    put,
    scaled,
    vector,
)
from orbway.simulation.movers.motion._walk import cost_now
from orbway.simulation.movers.motion.bodies._gathering import is_mate
from orbway.simulation.movers.motion.bodies._grid import centre_for, find_discs, reserve_landing
from orbway.simulation.movers.motion.bodies._right_of_way import press
from orbway.simulation.movers.motion.bodies._scene import Scene
from orbway.simulation.movers.motion.bodies._stepping import take_step
from orbway.simulation.movers.motion.bodies._turns import CROSS, FINISH, GO_ON, take_turn
from orbway.simulation.movers.motion.bodies._walls import is_ready_round
from orbway.store._layout import level_index_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED

LONGEST_STEP = 0.4
"""In radii."""
_TURN_EVERY = 0.74
"""In radii that a body could have walked."""
_MOST_STEPS = 1 << 16
"""For one body in one round."""
_SQUEEZE_PAST = 48.0
"""In radii that it could have walked: a body waits so long for a landing before it takes the last resort."""


@inline
def _try_to_cross(graph: Graph, crowd: Crowd, scene: Scene, row: int) -> int:
    """Set out on a ladder, a ramp or a link if its landing is free, and else ask for room there."""
    layout, leg, agent, radius = graph.layout, crowd.legs[row], scene.agents[row], scene.discs[row].radius
    landing, free = wide(crowd.waypoints[leg.next].node), True
    centre = centre_for(layout, agent, landing, centre_of(layout, landing))
    weary = agent.stalled > _SQUEEZE_PAST * radius
    for index in range(find_discs(layout, scene, centre, level_index_of(layout, landing), 0.999 * radius, row)):
        disc = scene.discs[scene.found[index]]
        other, away = wide(disc.row), plus(vector(disc.centre), centre, -1.0)
        its = crowd.legs[other]
        # In a shaft neither can step aside, so in the end two that face each other change places.
        if its.mode != STANDING and crowd.waypoints[its.next].node == leg.rail:
            if its.mode >= CLIMBING and scene.agents[other].stalled > 0 and its.anchor == landing:
                continue
            if its.mode == STARTING and weary and scene.agents[other].throttle == 0 and not scene.agents[other].shoved:
                continue
        if weary and is_mate(crowd, row, other):
            return FINISH
        if norm(away) < 0.1 * radius:
            away = along_ground(layout.shape, (0.64, 0.48, 0.6), centre)
        press(layout, crowd, scene, row, other, scaled(away, 1 / norm(away)), True)
        free = False
    if not free:
        agent.jammed = agent.stalled > _SQUEEZE_PAST * radius * (1 << agent.tries)
        return GO_ON
    if not begin_leg(graph, crowd, row):
        return CROSS
    enter_cell(graph, crowd, row)
    reserve_landing(layout, crowd, scene, row)
    put(agent.home, centre_of(layout, landing))
    agent.mode, agent.stalled, agent.pressed = leg.mode, agent.stalled * weary, 0.0
    return GO_ON


@routine
def _act(graph: Graph, crowd: Crowd, scene: Scene, row: int, outcome: int, tick: int) -> None:
    order, agent = crowd.orders[row], scene.agents[row]
    if outcome == CROSS:
        outcome = _try_to_cross(graph, crowd, scene, row)
    if outcome == FINISH:
        leg = crowd.legs[row]
        put(agent.home, centre_of(graph.layout, wide(leg.rail)) if agent.closing else vector(crowd.bodies[row].point))
        if end_route(graph.layout, crowd, row):
            scene.arrivals[0] += 1
            scene.arrivals[scene.arrivals[0]] = order.id
    elif outcome != GO_ON:
        halt(graph.layout, crowd, row)
        ask_again(order, tick)
    agent.throttle, agent.closing = 0.0, False
    put(agent.velocity, ZERO)


@inline
def _move(
    terrain: Terrain, graph: Graph, rules: Rules, crowd: Crowd, scene: Scene, row: int, now: tuple[int, int]
) -> bool:
    """Spend a body's seconds. False if it wants chunks, and then it can go on as if it had had them."""
    shape, leg, agent, disc = graph.layout.shape, crowd.legs[row], scene.agents[row], scene.discs[row]
    longest = min(LONGEST_STEP * disc.radius, 0.25 * cell_length(shape))
    for _ in range(_MOST_STEPS):
        if not (graph.complete or is_ready_round(graph, wide(crowd.bodies[row].node))):
            return False
        cost = cost_now(terrain, rules, crowd, row)
        if cost == BLOCKED or graph.cost[crowd.bodies[row].node] == BLOCKED:
            put(agent.velocity, ZERO)
            break
        level_speed = leg.speed * PLAIN_COST / (cost * metres_per_unit(shape))
        if agent.due or agent.mode != leg.mode or agent.walked >= _TURN_EVERY * disc.radius:
            if not graph.complete:
                scene.spare_legs[1], scene.spare_agents[0] = leg, agent
            outcome = take_turn(graph, crowd, scene, row, level_speed / agent.slope_factor, now[1])
            if not graph.complete and graph.wanted.items[0]:
                crowd.legs[row], scene.agents[row] = scene.spare_legs[1], scene.spare_agents[0]
                return False
            if outcome != GO_ON:
                _act(graph, crowd, scene, row, outcome, now[0])
        if disc.seconds <= 0 or leg.mode >= CLIMBING:
            break
        speed = level_speed / agent.slope_factor
        seconds = min(disc.seconds, longest / speed)
        used = take_step(graph, crowd, scene, row, speed * seconds, seconds)
        agent.walked += speed * seconds * (used if used else 1.0)
        disc.seconds -= seconds * used
        if used == 0 or (disc.seconds <= 0 and not agent.due):
            break
    return True


@kernel
def move_bodies(
    terrain: Terrain,
    graph: Graph,
    rules: Rules,
    crowd: Crowd,
    scene: Scene,
    kind: int,
    now: tuple[int, int],
    first: int,
) -> tuple[int, int]:
    """Move one kind's bodies, from the member `first` on. `now` is the tick, and the epoch for claims.

    Gives the member at which it wants chunks, or else their number; and how many before that one aren't at rest.
    """
    busy = 0
    for index in range(first, len(scene.members)):
        row = scene.members[index]
        leg, agent = crowd.legs[row], scene.agents[row]
        if crowd.orders[row].kind != kind:
            continue
        if leg.speed == 0 or leg.mode >= CLIMBING or agent.misplaced:
            put(agent.velocity, ZERO)
        elif not _move(terrain, graph, rules, crowd, scene, row, now):
            return index, busy
        busy += leg.speed > 0 and (leg.mode != STANDING or agent.throttle > 0 or agent.displaced)
    return len(scene.members), busy
