"""Crowds round a shared goal.

If all headed for the goal itself, the first would stop on it and the rest would pile up on the near side. So they head
for a point beyond it, which draws back as the middle of the crowd comes up.
"""

import math

from orbway.geometry._cubesphere import Vector
from orbway.routing.graph._graph import Graph, dearness
from orbway.runtime._kernels import inline, wide
from orbway.simulation.movers._crowd import ARRIVED, STANDING, WALKING, Crowd
from orbway.simulation.movers.motion._vectors import along_ground, norm, on_surface, plus, put, vector
from orbway.simulation.movers.motion.bodies._scene import Scene
from orbway.simulation.movers.motion.bodies._walls import sightline

_PACKING = 0.62
"""The share of the ground that a gathered crowd covers."""
_OVERSHOOT = 3.0
"""The aim lies beyond the goal by so many times what the crowd's middle falls short of it, up to the crowd's radius."""


@inline
def _place_of(crowd: Crowd, scene: Scene, row: int) -> int:
    return wide(scene.gathering_at[crowd.orders[row].goal])


@inline
def is_mate(crowd: Crowd, row: int, other: int) -> bool:
    """Whether `other` has arrived where a body is going."""
    order = crowd.orders[other]
    return bool(order.state == ARRIVED and order.goal == crowd.orders[row].goal and crowd.legs[other].mode == STANDING)


@inline
def gather_together(crowd: Crowd, scene: Scene, row: int, other: int) -> bool:
    """Whether two bodies both have the goal that they share in sight."""
    closing = scene.agents[row].closing and scene.agents[other].closing
    return bool(closing and crowd.orders[row].goal == crowd.orders[other].goal)


@inline
def count_gatherings(crowd: Crowd, scene: Scene) -> None:
    for row in scene.members:
        scene.gathering_at[crowd.orders[row].goal], scene.gatherings[row, :] = row, 0.0
    for row in scene.members:
        agent = scene.agents[row]
        if crowd.orders[row].state == ARRIVED or (agent.closing and crowd.legs[row].mode == WALKING):
            sums, area = scene.gatherings[_place_of(crowd, scene, row)], scene.discs[row].radius ** 2
            put(sums, plus(vector(sums), vector(crowd.bodies[row].point), area))
            sums[3] += area


@inline
def gathering_radius(crowd: Crowd, scene: Scene, row: int) -> float:
    """Of the disc that would hold those that are at a body's goal, or have it in sight."""
    return math.sqrt(scene.gatherings[_place_of(crowd, scene, row)][3] / _PACKING)


@inline
def gathering_aim(graph: Graph, crowd: Crowd, scene: Scene, row: int, goal: Vector) -> Vector:
    """The point that a body heads for, once it has the end of its route in sight."""
    shape, order, body, radius = graph.layout.shape, crowd.orders[row], crowd.bodies[row], scene.discs[row].radius
    most, sums = gathering_radius(crowd, scene, row) - 2 * radius, scene.gatherings[_place_of(crowd, scene, row)]
    if most <= 0 or order.within or crowd.legs[row].rail != order.goal:
        return goal
    lag = along_ground(shape, plus(goal, vector(sums), -1 / sums[3]), goal)
    if norm(lag) <= radius:
        return goal
    beyond, dearest = (
        min(_OVERSHOOT * (1 - radius / norm(lag)), most / norm(lag)),
        dearness(graph, wide(order.goal)),
    )
    share = sightline(graph, wide(order.goal), goal, on_surface(shape, plus(goal, lag, beyond)), 1.5 * dearest)[0]
    aim = on_surface(shape, plus(goal, lag, beyond * (share if share == 1 else share / 2)))
    return aim if sightline(graph, wide(body.node), vector(body.point), aim, math.inf)[0] == 1 else goal
