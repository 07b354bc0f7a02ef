"""Moving every body for a short while."""

from orbway.routing.graph._graph import EVEN, LEVEL_EDGES, Graph, mask_at
from orbway.routing.graph._rules import Rules
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import (
    ARRIVED,
    CLIMBING,
    MAKING_ROOM,
    MISPLACED,
    MOVING,
    ON_COURSE,
    SENT,
    SQUEEZING_OUT,
    STANDING,
    STEERED,
    TOP_CLAIM,
    YIELDING,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._legs import ask_again, end_route, halt, rail_point
from orbway.simulation.movers.motion._vectors import (
    ZERO,
    along_ground,
    cell_length,
    metres_per_unit,
    norm,
    plus,
    put,
    scaled,
    vector,
)
from orbway.simulation.movers.motion._walk import cost_now
from orbway.simulation.movers.motion.bodies._discs import keep_middle
from orbway.simulation.movers.motion.bodies._gathering import has_region, is_narrow, may_rest
from orbway.simulation.movers.motion.bodies._guide import at_route_end
from orbway.simulation.movers.motion.bodies._right_of_way import IN_SHAFT, NUDGE, heed, is_weary
from orbway.simulation.movers.motion.bodies._scene import CROWDED_AFTER, HAS_ARRIVED, IS_CROWDED, Scene
from orbway.simulation.movers.motion.bodies._stepping import catch_up, plan_step
from orbway.simulation.movers.motion.bodies._turns import FINISH, GO_ON, LOST, SET_OUT, take_turn
from orbway.simulation.movers.motion.bodies._walls import cell_reached, is_ready_round
from orbway.store._layout import NO_NODE
from orbway.store._terrain import Terrain
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED

_LONGEST_STEP, _MOST_RADII = 0.25, 8.0
"""In cell widths, and in radii."""
_EVICTION = 2.0
"""In cell widths. To be driven from one's place is to give so much ground, so that two can't take turns for ever."""


@inline
def pass_time(crowd: Crowd, scene: Scene, row: int, seconds: float) -> None:
    """Count seconds against a body, until its next headway."""
    agent = scene.agents[row]
    if crowd.orders[row].state == MOVING and agent.rank and agent.stalled < CROWDED_AFTER <= agent.stalled + seconds:
        scene.news[row] = IS_CROWDED
    agent.stalled, agent.waited = agent.stalled + seconds, agent.waited + seconds


@inline
def come_to_rest(agent: Record, body: Record) -> None:
    agent.rank, agent.claim, agent.owed = 0, 0, 0.0
    put(agent.home, vector(body.point))


@routine
def _act(graph: Graph, crowd: Crowd, scene: Scene, row: int, outcome: int, tick: int) -> None:
    order, agent = crowd.orders[row], scene.agents[row]
    if outcome == LOST:
        halt(graph.layout, crowd, row)
        ask_again(order, tick)
    elif outcome != FINISH:
        order.state, order.need, order.asked_at, agent.stalled = MOVING, SENT, tick, 0.0
        agent.given += _EVICTION * cell_length(graph.layout.shape)
    elif end_route(graph.layout, crowd, row):
        scene.news[row] = HAS_ARRIVED
        come_to_rest(agent, crowd.bodies[row])
    if agent.stance != SQUEEZING_OUT:
        agent.stance, agent.throttle = ON_COURSE, 0.0


@inline
def _move(
    terrain: Terrain,
    graph: Graph,
    rules: Rules,
    crowd: Crowd,
    scene: Scene,
    row: int,
    now: tuple[int, int],
    pace: float,
) -> bool:
    """Take one step. False if the body wants chunks, and then it can go on as if it had had them."""
    shape, order, body, leg, agent = (
        graph.layout.shape,
        crowd.orders[row],
        crowd.bodies[row],
        crowd.legs[row],
        scene.agents[row],
    )
    node, point, radius, seconds = wide(body.node), vector(body.point), scene.discs[row].radius, scene.seconds[row]
    if not (graph.complete or is_ready_round(graph, node)):
        return False
    cost = cost_now(terrain, rules, crowd, row)
    if cost == BLOCKED or graph.cost[node] == BLOCKED:
        _keep_still(scene, row)
        return True
    speed, longest = (
        pace * PLAIN_COST / (cost * agent.slope_factor * metres_per_unit(shape)),
        _LONGEST_STEP * cell_length(shape),
    )
    stride = min(speed * seconds, min(longest, _MOST_RADII * radius) if radius else longest)
    if not graph.complete:
        scene.spare_legs[1], scene.spare_agents[0] = leg, agent
    touch, outcome = heed(graph.layout, crowd, scene, row, stride), GO_ON
    if order.state == MOVING and not scene.discs[row].shut_out and not mask_at(graph, node) & LEVEL_EDGES:
        agent.claim = min(max(agent.claim, agent.rank + IN_SHAFT), TOP_CLAIM)
    if agent.turn_in <= 0 or agent.mode != leg.mode or order.state == STEERED or (agent.rank and order.state != MOVING):
        outcome = take_turn(terrain, graph, crowd, scene, row, speed, now[1], touch)
    end, reached = plan_step(graph, crowd, scene, row, stride if outcome == GO_ON else 0.0, touch)
    entered = node if end == point else cell_reached(graph, node, end)
    settles = order.state == ARRIVED and agent.stance == ON_COURSE and has_region(order) and touch.overlap == ZERO
    # A follower's range doesn't go by cells.
    may_stray = entered != node or (order.target != 0 and end != point)
    if may_stray and entered != NO_NODE and (settles or agent.stance == MAKING_ROOM):
        entered = entered if may_rest(terrain, graph, crowd, scene, row, entered, end) else NO_NODE
    if not graph.complete and graph.wanted.items[0]:
        crowd.legs[row], scene.agents[row] = scene.spare_legs[1], scene.spare_agents[0]
        return False
    if entered == NO_NODE:
        end, entered, reached = point, node, False
    # A body that has more of the round left than one step takes has another, once all have been listed anew.
    spent = stride / speed if stride < speed * seconds and end != point and not agent.blocked else seconds
    put(agent.velocity, scaled(plus(end, point, -1.0), 1 / spent))
    put(body.point, end)
    if agent.even:
        catch_up(scene, row, plus(end, point, -1.0), stride, touch)
        keep_middle(graph.layout, agent, node, entered)
    body.node, scene.seconds[row], agent.turn_in = entered, seconds - spent, max(agent.turn_in - spent, 0.0)
    if reached or (entered != node and not graph.edge_mask[node] & graph.edge_mask[entered] & EVEN):
        agent.turn_in = 0.0
    if leg.mode != STANDING or agent.throttle:
        pass_time(crowd, scene, row, spent)
    if agent.stance == YIELDING and not agent.blocked and (agent.yields_for > NUDGE or is_narrow(graph, node)):
        # To give ground isn't to wait. Little is lost by it in the open.
        agent.given += norm(plus(end, point, -1.0)) * (1.0 if is_narrow(graph, node) else 0.25)
        agent.waited *= end == point or is_weary(graph.layout, agent)
    if leg.detouring:
        agent.detour = max(agent.detour - norm(plus(end, point, -1.0)), 0.0)
        leg.detouring = agent.detour > 0
    if agent.stance == MAKING_ROOM and may_rest(terrain, graph, crowd, scene, row, entered, end):
        put(agent.home, end)
    elif entered != node and order.state == ARRIVED and has_region(order):
        outcome = outcome if may_rest(terrain, graph, crowd, scene, row, entered, end) else SET_OUT
    if order.state == STEERED:
        halt(graph.layout, crowd, row)
    elif reached and at_route_end(crowd, leg) and entered == leg.rail:
        outcome = FINISH if end == rail_point(graph.layout, leg, leg.share) else outcome
    if outcome != GO_ON:
        _act(graph, crowd, scene, row, outcome, now[0])
    return True


@inline
def _keep_still(scene: Scene, row: int) -> None:
    agent = scene.agents[row]
    put(agent.velocity, ZERO)
    put(agent.wish, ZERO)
    agent.turn_in, scene.seconds[row] = max(agent.turn_in - scene.seconds[row], 0.0), 0.0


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
    end: int,
) -> tuple[int, int]:
    """Move one kind's bodies among the members from `first` to `end`. `now` is the tick and the second.

    Gives the member at which it wants chunks, or else `end`; and how many before that one aren't at rest.
    """
    busy = 0
    for index in range(first, end):
        row = max(scene.members[index], 0)  # This spares each look at its records the test for a negative index.
        order, body, leg, agent = crowd.orders[row], crowd.bodies[row], crowd.legs[row], scene.agents[row]
        if order.kind != kind or scene.seconds[row] == 0:
            continue
        pace, stirs = (
            leg.speed * leg.solid,
            leg.mode != STANDING or agent.throttle > 0 or vector(agent.velocity) != ZERO,
        )
        if order.state == STEERED:
            pace, stirs = norm(along_ground(graph.layout.shape, vector(leg.aim), vector(body.point))), True
        stirs |= agent.cramped != 0 or (agent.even != 0 and vector(agent.lag) != ZERO)
        stirs |= order.state == ARRIVED and vector(agent.home) != vector(body.point)
        if pace == 0 or leg.mode >= CLIMBING or agent.stance == MISPLACED or not (stirs or agent.turn_in <= 0):
            _keep_still(scene, row)
        elif not _move(terrain, graph, rules, crowd, scene, row, now, pace):
            return index, busy
        busy += pace > 0 and (stirs or agent.throttle > 0 or vector(agent.velocity) != ZERO)
    return end, busy
