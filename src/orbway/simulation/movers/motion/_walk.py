"""Moving each mover for one tick, at the speed that its cell allows."""

import math

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import FIRST_DROP, Graph, cheapest_step, elevation_of, levels_up, step_friction
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._standing import underfoot
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import inline, kernel, unsigned, wide
from orbway.simulation.movers._crowd import (
    CLIMBING,
    RIDING,
    STANDING,
    STARTING,
    WALKING,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._legs import (
    ask_again,
    begin_leg,
    end_route,
    enter_cell,
    halt,
    rail_point,
    start_from,
)
from orbway.simulation.movers.motion._swerving import carry_body, draw_in, is_cut_off, step_to
from orbway.simulation.movers.motion._vectors import centre_of, metres_per_unit, put, vector
from orbway.store._layout import CHUNK_BITS, NO_NODE, Layout, column_of, prefetch_ticks
from orbway.store._terrain import Terrain
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED

_MOST_CELLS = 1 << 16
"""For one mover in one tick."""
_ROUNDING = 1 + 1e-9
"""A journey of a whole number of ticks must not take one more because its floats fall just short."""


@inline
def remember(body: Record, leg: Record) -> None:
    put(leg.last_point, vector(body.point))
    leg.last_node, leg.last_lift = body.node, body.lift


@inline
def _true_cost(terrain: Terrain, rules: Rules, leg: Record, node: int) -> int:
    """The cost `underfoot`, which reads six large arrays, and so is asked again only when a stamp has changed."""
    below = node - terrain.layout.columns
    stamp = 1 + terrain.stamp[node >> CHUNK_BITS] + (terrain.stamp[below >> CHUNK_BITS] if below >= 0 else 0)
    if leg.priced_stamp != stamp or leg.priced_node != node:
        leg.priced_stamp, leg.priced_node, leg.cost = (
            stamp,
            node,
            max(underfoot(terrain, rules.table, rules.afloat, node), BLOCKED),
        )
    return wide(leg.cost)


@inline
def cost_now(terrain: Terrain, rules: Rules, crowd: Crowd, row: int) -> float:
    """What slows a mover at this moment: a cell's cost times its friction, or BLOCKED."""
    leg = crowd.legs[row]
    if leg.mode == RIDING:
        return float(PLAIN_COST)
    # Ladders and ramps go by the cell that they lead to, as steps do in a search.
    node = wide(crowd.bodies[row].node if leg.mode <= WALKING else crowd.waypoints[leg.next].node)
    cost = float(_true_cost(terrain, rules, leg, node))
    if rules.afloat or len(terrain.friction) == 0:
        return cost
    cost *= step_friction(terrain.friction, node if leg.mode <= WALKING else wide(leg.anchor), node)
    return cost if cost < math.inf else float(BLOCKED)


@inline
def _end_leg(layout: Layout, crowd: Crowd, row: int) -> bool:
    """Turn at a waypoint, and tell whether it was the goal."""
    body, leg = crowd.bodies[row], crowd.legs[row]
    centre, body.lift = centre_of(layout, wide(leg.rail)), 0.0
    if not leg.swerving:
        put(body.point, centre)
        body.node = leg.rail
    if leg.mode == RIDING:
        remember(body, leg)
    start_from(leg, centre)
    leg.next += 1
    return leg.next == leg.end and end_route(layout, crowd, row)


@inline
def _cell_after(graph: Graph, crowd: Crowd, leg: Record) -> int:
    """The node that the rail is in once it reaches `leave`, or NO_NODE if it can't go there."""
    end = wide(crowd.waypoints[leg.next].node)
    if leg.mode != WALKING or leg.rail == end:
        return end
    return step_to(graph, wide(leg.rail), wide(leg.exit)) if leg.leave < 1 else NO_NODE


@inline
def _is_on_ladder(layout: Layout, crowd: Crowd, leg: Record) -> bool:
    return column_of(layout, wide(leg.anchor)) == column_of(layout, wide(crowd.waypoints[leg.next].node))


@inline
def follow_rail(graph: Graph, crowd: Crowd, body: Record, leg: Record) -> None:
    """Put a body with no offset where its rail is. One on a link stays at its start until it is across."""
    if leg.mode == WALKING or leg.mode == CLIMBING:
        share = leg.share
        if leg.mode == CLIMBING and leg.solid and _is_on_ladder(graph.layout, crowd, leg):
            # A body sets out beside the middle, and draws in only once it is clear of those that wait there.
            share *= share if leg.leave < 1 else 2 - share
        put(body.point, rail_point(graph.layout, leg, share))
        body.node = leg.rail
    if leg.mode == CLIMBING:
        low, high = elevation_of(graph, wide(leg.anchor)), elevation_of(graph, wide(crowd.waypoints[leg.next].node))
        along = leg.leave + (leg.share - 1) / 2
        edge = cheapest_step(graph, wide(leg.anchor), wide(crowd.waypoints[leg.next].node))[0]
        if edge >= FIRST_DROP or (0 <= edge < DIRECTIONS and levels_up(graph, wide(leg.anchor), edge) != 0):
            # On a drop or a step between levels, it falls only once it is past the edge, and rises before that.
            along = max(2 * along - 1, 0.0) if high < low else min(2 * along, 1.0)
        body.lift = low + along * (high - low) - elevation_of(graph, wide(body.node))


@inline
def go_on(terrain: Terrain, graph: Graph, rules: Rules, crowd: Crowd, row: int, tick: int, seconds: float) -> bool:
    """Spend a tick's worth of plain ground, cell by cell. Tells whether the mover arrived."""
    body, leg = crowd.bodies[row], crowd.legs[row]
    effort = leg.speed * seconds
    rail = NO_NODE if is_cut_off(graph, body, leg) else wide(leg.rail)
    for _ in range(0 if rail == NO_NODE else _MOST_CELLS):
        if leg.mode == STARTING:
            if not begin_leg(graph, crowd, row):
                rail = NO_NODE
                break
            enter_cell(graph, crowd, row)
        cost = cost_now(terrain, rules, crowd, row)
        whole = leg.effort * cost / (PLAIN_COST * leg.throttle)
        needed = (1 - leg.share) * whole
        leaves = needed <= effort * _ROUNDING
        share, spent = (1.0, needed) if leaves else (leg.share + effort / whole, effort)
        rail = NO_NODE if cost == BLOCKED else _cell_after(graph, crowd, leg) if leaves else wide(leg.rail)
        if rail == NO_NODE:
            break
        if leg.swerving:
            stride = PLAIN_COST / (cost * leg.slope_factor * metres_per_unit(graph.layout.shape))
            if not carry_body(graph, crowd, row, share, rail, spent * stride):
                draw_in(graph, crowd, row, effort * stride)
                break
        leg.share, leg.rail, effort = share, rail, max(effort - spent, 0.0)
        if not leaves:
            break
        if leg.leave < 1:
            enter_cell(graph, crowd, row)
            if not leg.swerving:
                body.node = rail
        elif _end_leg(graph.layout, crowd, row):
            return True
        elif leg.mode == STANDING or leg.solid:
            break
    if not leg.swerving:
        follow_rail(graph, crowd, body, leg)
    if rail == NO_NODE:
        halt(graph.layout, crowd, row)
        ask_again(crowd.orders[row], tick)
    return False


@inline
def _fetch_ahead(terrain: Terrain, graph: Graph, crowd: Crowd, row: int) -> None:
    """Ask for the records of a later row, and for the cells of one whose records have come by now."""
    last = len(crowd.legs) - 1
    leg = crowd.legs[unsigned(min(row + 12, last))]
    for line in range(4):
        prefetch(leg.entry, 8 * line + 1)
    prefetch(crowd.bodies, row + 12)
    prefetch(crowd.orders, row + 12)
    rail = wide(crowd.legs[unsigned(min(row + 4, last))].rail)
    prefetch(graph.edge_mask, rail)
    prefetch(graph.cost, rail)
    prefetch(terrain.stamp, rail >> CHUNK_BITS)
    column = column_of(graph.layout, rail)
    prefetch(graph.layout.corner, (column >> CHUNK_BITS) * graph.layout.corner.shape[1])
    prefetch_ticks(graph.layout, column)


@kernel
def walk(
    terrain: Terrain,
    graph: Graph,
    rules: Rules,
    crowd: Crowd,
    kind: int,
    tick: int,
    seconds: float,
    first: int,
    arrivals: Ints,
) -> tuple[int, int]:
    """Move one kind's soft movers in as many rows from `first` as `arrivals` has room for.

    Gives the number that arrived, whose ids go in `arrivals`, and the number that moved.
    """
    arrived = moved = 0
    for index in range(len(arrivals)):
        row = max(first + index, 0)  # This spares each look at its records the test for a negative index.
        _fetch_ahead(terrain, graph, crowd, row)
        leg = crowd.legs[row]
        if crowd.orders[row].kind == kind and not leg.solid:
            remember(crowd.bodies[row], leg)
            if leg.mode != STANDING:
                moved += 1
                if go_on(terrain, graph, rules, crowd, row, tick, seconds):
                    arrivals[arrived] = crowd.orders[row].id
                    arrived += 1
    return arrived, moved
