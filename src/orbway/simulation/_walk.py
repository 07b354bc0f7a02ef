"""Moving each mover for one tick, at the speed that its cell allows."""

from orbway._arrays import Ints
from orbway._kernels import inline, kernel, routine, wide
from orbway.routing._graph import NO_NODE, Graph
from orbway.routing._line import elevation_of
from orbway.routing._rules import Rules
from orbway.simulation._crowd import ARRIVED, CLIMBING, MOVING, NO_NEED, RIDING, STANDING, WALKING, Crowd, Record
from orbway.simulation._legs import ask_again, begin_leg, enter_cell, halt, is_urgent, rail_spot
from orbway.simulation._swerving import carry_body, draw_in, step_to
from orbway.simulation._vectors import metres_per_unit, put, vector
from orbway.water._taps import TICKS_PER_SECOND
from orbway.world._cost import BLOCKED, PLAIN_COST, cell_cost
from orbway.world._terrain import Terrain

_MOST_CELLS = 1 << 16
"""For one mover in one tick."""
_ROUNDING = 1 + 1e-9
"""A journey of a whole number of ticks must not take one more because its floats fall just short."""


@inline
def _remember(body: Record, leg: Record) -> None:
    put(leg.last_spot, vector(body.spot))
    leg.last_node, leg.last_lift = body.node, body.lift


@routine
def _end_leg(graph: Graph, rules: Rules, crowd: Crowd, row: int, tick: int) -> bool:
    """Turn at a waypoint, and tell whether it was the goal."""
    order, body, leg = crowd.orders[row], crowd.bodies[row], crowd.legs[row]
    if not leg.swerving:
        put(body.spot, vector(leg.target))
        leg.rail = body.node = crowd.waypoints[leg.next].node
    body.lift = 0.0
    if leg.mode == RIDING:
        _remember(body, leg)
    leg.mode = STANDING
    leg.next += 1
    at_end = leg.next == leg.end
    if not at_end and begin_leg(graph, rules, crowd, row):
        return False
    halt(graph.layout, crowd, row)
    if at_end and order.state == MOVING and not is_urgent(order):
        order.state, order.need = ARRIVED, NO_NEED
        return True
    ask_again(order, tick)
    return False


@inline
def _cell_after(graph: Graph, crowd: Crowd, leg: Record) -> int:
    """The node that the rail is in once it reaches `leave`, or NO_NODE if it can't go there."""
    end = wide(crowd.waypoints[leg.next].node)
    if leg.mode != WALKING or leg.rail == end:
        return end
    return step_to(graph, wide(leg.rail), wide(leg.exit)) if leg.leave < 1 else NO_NODE


@inline
def _follow_rail(graph: Graph, crowd: Crowd, body: Record, leg: Record) -> None:
    """Put a body with no offset where its rail is. One on a link stays at its start until it is across."""
    if leg.mode == WALKING or leg.mode == CLIMBING:
        put(body.spot, rail_spot(graph.layout, leg, leg.t))
        body.node = leg.rail
    if leg.mode == CLIMBING:
        low, high = elevation_of(graph, wide(leg.anchor)), elevation_of(graph, wide(crowd.waypoints[leg.next].node))
        body.lift = low + leg.t * (high - low) - elevation_of(graph, wide(body.node))


@inline
def _go_on(terrain: Terrain, graph: Graph, rules: Rules, crowd: Crowd, row: int, tick: int) -> bool:
    """Spend a tick's worth of plain ground, cell by cell. Tells whether the mover arrived."""
    body, leg = crowd.bodies[row], crowd.legs[row]
    effort = leg.speed / TICKS_PER_SECOND
    for _ in range(_MOST_CELLS):
        # Ladders and ramps go by the cell that they lead to, as steps do in a search.
        underfoot = wide(body.node if leg.mode == WALKING else crowd.waypoints[leg.next].node)
        cost = PLAIN_COST if leg.mode == RIDING else cell_cost(terrain, rules.table, underfoot)
        rate = leg.pace * cost / (PLAIN_COST * leg.throttle)
        needed = (leg.leave - leg.t) * rate
        leaves = needed <= effort * _ROUNDING
        t, spent = (leg.leave, needed) if leaves else (min(leg.t + effort / rate, leg.leave), effort)
        rail = _cell_after(graph, crowd, leg) if leaves else wide(leg.rail)
        if cost == BLOCKED or rail == NO_NODE:
            halt(graph.layout, crowd, row)
            ask_again(crowd.orders[row], tick)
            break
        if leg.swerving:
            stride = PLAIN_COST / (cost * leg.slope_factor * metres_per_unit(graph.layout.shape))
            if not carry_body(graph, crowd, row, t, rail, spent * stride):
                draw_in(graph, crowd, row, effort * stride)
                break
        leg.t, effort = t, max(effort - spent, 0.0)
        if not leaves:
            break
        if t == 1:
            if _end_leg(graph, rules, crowd, row, tick):
                return True
            if leg.mode == STANDING:
                break
        else:
            leg.rail, leg.leave = rail, 1.0
            if leg.mode == WALKING:
                enter_cell(graph, rules, crowd, row)
            if not leg.swerving:
                _follow_rail(graph, crowd, body, leg)
    if not leg.swerving:
        _follow_rail(graph, crowd, body, leg)
    return False


@kernel
def walk(
    terrain: Terrain, graph: Graph, rules: Rules, crowd: Crowd, kind: int, tick: int, first: int, arrivals: Ints
) -> tuple[int, int]:
    """Move one kind's movers in as many rows from `first` as `arrivals` has room for.

    Gives the number that arrived, whose ids go in `arrivals`, and the number that moved.
    """
    arrived = moved = 0
    for row in range(first, first + len(arrivals)):
        if crowd.orders[row].kind == kind:
            leg = crowd.legs[row]
            _remember(crowd.bodies[row], leg)
            if leg.mode != STANDING:
                moved += 1
                if _go_on(terrain, graph, rules, crowd, row, tick):
                    arrivals[arrived] = crowd.orders[row].id
                    arrived += 1
    return arrived, moved
