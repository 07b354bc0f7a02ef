"""Starting and ending the legs of a mover's rail."""

from orbway._arrays import Ints
from orbway._kernels import inline, kernel, routine, wide
from orbway.geometry._cubesphere import Vector
from orbway.routing._graph import LINK, Graph, cheapest_step
from orbway.routing._line import distance_along, leave_cell, make_line, slope_factor_in_cell
from orbway.routing._rules import Rules
from orbway.simulation._crowd import BROKEN, CLIMBING, MOVING, NO_NEED, RIDING, SENT, STANDING, WALKING, Crowd, Record
from orbway.simulation._vectors import ZERO, centre_of, dot, norm, on_surface, plus, put, scaled, vector
from orbway.world._cost import PLAIN_COST
from orbway.world._terrain import Layout, column_of


@inline
def rail_spot(layout: Layout, leg: Record, t: float) -> Vector:
    start = vector(leg.start)
    return on_surface(layout.shape, plus(start, plus(vector(leg.target), start, -1.0), t))


@inline
def ends_in_place(crowd: Crowd, leg: Record) -> bool:
    """Whether the body has to be in the waypoint's own cell when this leg ends."""
    return bool(leg.next + 1 == leg.end or not crowd.waypoints[leg.next + 1].straight)


@inline
def is_urgent(order: Record) -> bool:
    """Whether a mover has no route that leads to its goal, and waits for one."""
    return bool(NO_NEED < order.need <= SENT)


@inline
def straighten(leg: Record) -> None:
    put(leg.offset, ZERO)
    put(leg.drift, ZERO)
    leg.throttle, leg.swerving, leg.settling = 1.0, False, False


@routine
def halt(layout: Layout, crowd: Crowd, row: int) -> None:
    """Drop a mover's route, and put the rail where its body is."""
    order, body, leg = crowd.orders[row], crowd.bodies[row], crowd.legs[row]
    if leg.mode == CLIMBING:
        put(body.spot, centre_of(layout, wide(body.node)))
    put(leg.start, vector(body.spot))
    put(leg.target, vector(body.spot))
    put(body.heading, ZERO)
    straighten(leg)
    body.lift, leg.t, leg.mode = 0.0, 0.0, STANDING
    leg.rail = leg.anchor = body.node
    leg.next = leg.end = order.first_print = order.end_print = 0


@inline
def ask_again(order: Record, tick: int) -> None:
    """Note that a mover's route no longer leads to its goal."""
    if order.state == MOVING and not is_urgent(order):
        order.need, order.asked_at = BROKEN, tick


@kernel
def halt_rows(layout: Layout, crowd: Crowd, rows: Ints, finish_steps: bool) -> None:
    """With `finish_steps`, a mover on a ladder, a ramp or a link goes on to its end."""
    for row in rows:
        leg = crowd.legs[row]
        if finish_steps and leg.mode >= CLIMBING:
            leg.end = leg.next + 1
        else:
            halt(layout, crowd, row)


@routine
def enter_cell(graph: Graph, rules: Rules, crowd: Crowd, row: int) -> None:
    """Measure the part of a line that lies in the rail's cell, as `price_line` does."""
    layout, leg = graph.layout, crowd.legs[row]
    node, line = wide(leg.rail), make_line(layout, vector(leg.start), vector(leg.target))
    leave, ahead = 1.0, 0.0
    if node != crowd.waypoints[leg.next].node:
        leave, leg.exit = leave_cell(layout, column_of(layout, node), line)
        ahead = 1.0 if node == leg.anchor else 0.5
    leg.leave, leg.pace, leg.slope_factor = min(max(leave, leg.t), 1.0), 0.0, 1.0
    if line.length > 0 and leg.leave > leg.t:
        metres = distance_along(layout, line, leg.leave) - distance_along(layout, line, leg.t)
        leg.slope_factor = slope_factor_in_cell(graph, rules, node, line, ahead)
        leg.pace = max(metres, 0.0) * leg.slope_factor / (leg.leave - leg.t)
        run = plus(line.b, line.a, -1.0)
        if layout.shape.is_planet:
            up = rail_spot(layout, leg, leg.t)
            run = plus(run, up, -dot(run, up))
        put(crowd.bodies[row].heading, scaled(run, 1 / norm(run)))


@routine
def begin_leg(graph: Graph, rules: Rules, crowd: Crowd, row: int) -> bool:
    """Set out from `target` for the waypoint `next`. False if that takes a step which is gone."""
    layout, body, leg = graph.layout, crowd.bodies[row], crowd.legs[row]
    node = wide(crowd.waypoints[leg.next].node)
    put(leg.start, vector(leg.target))
    put(leg.target, centre_of(layout, node))
    leg.anchor, leg.t = leg.rail, 0.0
    if crowd.waypoints[leg.next].straight:
        leg.mode = WALKING
        # A drift that was chosen for the last heading could add to the speed along this one.
        put(leg.drift, ZERO)
        enter_cell(graph, rules, crowd, row)
        return True
    way, cost = cheapest_step(graph, wide(leg.rail), node)
    if way < 0:
        return False
    put(leg.start, vector(body.spot))
    put(body.heading, ZERO)
    straighten(leg)
    leg.mode, leg.leave = (RIDING, 1.0) if way >= LINK else (CLIMBING, 0.5)
    leg.pace = cost * layout.shape.cell_width / (graph.unit * (PLAIN_COST if way >= LINK else wide(graph.cost[node])))
    return True
