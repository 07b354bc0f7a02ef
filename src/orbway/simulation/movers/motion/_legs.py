"""Starting and ending the legs of a mover's rail."""

from orbway.base._arrays import Ints
from orbway.geometry._cubesphere import Vector
from orbway.routing.graph._graph import Graph, cheapest_step, is_link, penalty_at, step_friction, weight_to_metres
from orbway.routing.lines._line import cross_cell, distance_along, make_line
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import (
    ARRIVED,
    BROKEN,
    CLIMBING,
    MOVING,
    NO_NEED,
    RIDING,
    SENT,
    STANDING,
    STARTING,
    WALKING,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._vectors import ZERO, centre_of, dot, norm, on_surface, plus, put, scaled, vector
from orbway.store._layout import Layout
from orbway.store._tiles import PLAIN_COST


@inline
def rail_point(layout: Layout, leg: Record, share: float) -> Vector:
    return on_surface(layout.shape, plus(vector(leg.entry), vector(leg.span), share))


@inline
def start_from(leg: Record, point: Vector) -> None:
    """Have the next leg begin at `point`, which is in the rail's cell."""
    put(leg.start, point)
    put(leg.entry, point)
    put(leg.span, ZERO)
    leg.anchor, leg.share, leg.leave, leg.mode = leg.rail, 0.0, 0.0, STARTING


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
        put(body.point, centre_of(layout, wide(body.node)))
    put(body.heading, ZERO)
    straighten(leg)
    leg.rail = body.node
    start_from(leg, vector(body.point))
    body.lift, leg.mode, leg.detouring = 0.0, STANDING, False
    leg.next = leg.end = order.first_print = order.end_print = 0


@inline
def end_route(layout: Layout, crowd: Crowd, row: int) -> bool:
    """Halt a mover that is at the end of its route, and tell whether it has arrived."""
    order = crowd.orders[row]
    halt(layout, crowd, row)
    if order.state != MOVING or is_urgent(order):
        return False
    order.state, order.need = ARRIVED, NO_NEED
    return True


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


@inline
def _take_part(layout: Layout, leg: Record, run: Vector, leave: float) -> None:
    """Go on to the part of a leg that ends at `leave`. A part is short, so that equal shares of it are equally long."""
    entry = on_surface(layout.shape, plus(vector(leg.start), run, leg.leave))
    put(leg.entry, entry)
    put(leg.span, plus(on_surface(layout.shape, plus(vector(leg.start), run, leave)), entry, -1.0))
    leg.share, leg.leave = 0.0, leave


@routine
def enter_cell(graph: Graph, crowd: Crowd, row: int) -> None:
    """Measure the part of a leg that lies in the rail's cell."""
    layout, leg = graph.layout, crowd.legs[row]
    node, end, entered = wide(leg.rail), wide(crowd.waypoints[leg.next].node), leg.leave
    line = make_line(layout, vector(leg.start), centre_of(layout, end))
    run = plus(line.b, line.a, -1.0)
    if leg.mode != WALKING:
        riding = leg.mode == RIDING
        _take_part(layout, leg, ZERO if riding else run, 1.0 if riding or node == end else 0.5)
        return
    leg.effort, leg.slope_factor = 0.0, 1.0
    if line.length == 0:
        _take_part(layout, leg, run, 1.0)
    else:
        leave, direction, reached, leg.slope_factor = cross_cell(graph, node, line, node == leg.anchor, node == end)
        leg.exit = direction
        _take_part(layout, leg, run, min(max(leave, entered), 1.0))
        leg.effort = max(reached - distance_along(layout, line, entered), 0.0) * leg.slope_factor
        if layout.shape.is_planet:
            run = plus(run, vector(leg.entry), -dot(run, vector(leg.entry)))
        put(crowd.bodies[row].heading, scaled(run, 1 / norm(run)))


@routine
def begin_leg(graph: Graph, crowd: Crowd, row: int) -> bool:
    """Choose how to get to the next waypoint. False if that takes a step which is gone."""
    body, leg = crowd.bodies[row], crowd.legs[row]
    if crowd.waypoints[leg.next].straight:
        leg.mode = WALKING
        # A drift that was chosen for the last heading could add to the speed along this one.
        put(leg.drift, ZERO)
        return True
    node = wide(crowd.waypoints[leg.next].node)
    edge, weight = cheapest_step(graph, wide(leg.rail), node)
    if edge < 0:
        return False
    put(leg.start, vector(body.point))
    put(body.heading, ZERO)
    straighten(leg)
    weight /= penalty_at(graph, node)
    if is_link(edge):
        leg.mode, leg.effort = RIDING, weight_to_metres(graph.layout.shape, weight)
        crowd.orders[row].boarded = True
    else:
        # A climb has two parts, one in each cell.
        plain = weight / (wide(graph.cost[node]) * step_friction(graph.friction, wide(leg.rail), node))
        leg.mode, leg.effort = CLIMBING, weight_to_metres(graph.layout.shape, plain * PLAIN_COST / 2)
    return True
