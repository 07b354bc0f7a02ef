"""Keeping a follower's goal on the mover that it follows."""

from orbway.base._arrays import Bools, Ints
from orbway.geometry._shape import distance_between
from orbway.routing.graph._graph import Graph
from orbway.routing.graph._range import beyond_range
from orbway.runtime._kernels import kernel, wide
from orbway.simulation.movers._crowd import ARRIVED, CLIMBING, MOVING, NO_NEED, SENT, STANDING, STUCK, Crowd
from orbway.simulation.movers.motion._legs import halt, is_urgent
from orbway.simulation.movers.motion._vectors import put, vector
from orbway.world._cost import BLOCKED


@kernel
def keep_up(graph: Graph, crowd: Crowd, rows: Ints, targets: Ints, tick: int, done: Bools) -> None:
    """Stop the followers that are in range, and send the others on if their targets have moved.

    `done` comes with those whose routes ended in this tick, and leaves with those that have caught up in it.
    """
    for index, row in enumerate(rows):
        order, body, leg, target = crowd.orders[row], crowd.bodies[row], crowd.legs[row], crowd.bodies[targets[index]]
        if order.resting:
            continue
        point, waits = vector(target.point), is_urgent(order)
        beyond = beyond_range(graph, wide(body.node), vector(body.point), wide(target.node), point, order.within)
        if beyond <= 0 and graph.cost[body.node] != BLOCKED:
            if order.state != ARRIVED and leg.mode < CLIMBING:
                halt(graph.layout, crowd, row)
                order.state, order.need, done[index] = ARRIVED, NO_NEED, True
            elif order.state != ARRIVED and not waits:
                continue
        elif order.state != STUCK and not waits:
            # Within a cell a target counts as having moved only when that matters, or a follower would stutter.
            settles = done[index] or crowd.legs[targets[index]].mode == STANDING
            moved = 2 * distance_between(graph.layout.shape, point, vector(leg.aim)) > beyond
            if target.node == order.goal and not (settles and moved):
                continue
            order.state, order.need, order.asked_at, done[index] = MOVING, SENT, tick, False
        order.goal = target.node
        put(leg.aim, point)
