"""One short step of a body: as near to what it wants as walls and other bodies allow."""

import math

from orbway.geometry._cubesphere import Vector
from orbway.routing.graph._graph import EVEN, Graph
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.simulation.movers._crowd import STANDING, Crowd
from orbway.simulation.movers.motion._vectors import (
    ZERO,
    along_ground,
    dot,
    norm,
    on_surface,
    plus,
    put,
    right_of,
    scaled,
    vector,
)
from orbway.simulation.movers.motion.bodies._gathering import gather_together
from orbway.simulation.movers.motion.bodies._grid import centre_for, find_discs, move_disc
from orbway.simulation.movers.motion.bodies._right_of_way import press
from orbway.simulation.movers.motion.bodies._scene import Scene
from orbway.simulation.movers.motion.bodies._walls import add_limit, cell_reached, in_the_open, list_walls
from orbway.store._layout import NO_NODE

_MOST_BOOST, _MOST_BOOST_BY_BODIES = 8.0, 3.0
"""A body keeps its speed along a wall or another body, unless it meets that too squarely for this to make up."""
_SQUEEZE = 0.12
"""In radii: the overlap of two that brush past each other. Without any, lanes that just fit would jam."""
_GRAZING, _BLOCKED = 0.05, 0.5
"""Shares of a step: a body is in the way if it takes more than the first, and blocks if it leaves under the second."""
_POLITE = 4.0
"""In radii that it could have walked without gaining ground. Until then a body in the open shoves no walker."""
_OUT_OF_WALLS = 0.3
"""The share of a step that goes into leaving a wall which was built against a body."""


@routine
def _closest_allowed(scene: Scene, count: int, ahead: float, right: float, least: float) -> tuple[float, float]:
    """The step within `scene.limits` that is closest to a given one. No limit counts as less than `least`."""
    limits, best_ahead, best_right = scene.limits, ahead, right
    for index in range(count):
        x, y, gap = limits[index, 0], limits[index, 1], max(limits[index, 2], least)
        if x * best_ahead + y * best_right <= gap:
            continue
        low, high = -math.inf, math.inf
        for earlier in range(index):
            rate = x * limits[earlier, 1] - y * limits[earlier, 0]
            room = max(limits[earlier, 2], least) - gap * (x * limits[earlier, 0] + y * limits[earlier, 1])
            if rate > 1e-9:
                high = min(high, room / rate)
            elif rate < -1e-9:
                low = max(low, room / rate)
        if low > high:
            return 0.0, 0.0
        slide = min(max(x * right - y * ahead, low), high)
        best_ahead, best_right = x * gap - y * slide, y * gap + x * slide
    return best_ahead, best_right


@inline
def _among_bodies(
    graph: Graph, crowd: Crowd, scene: Scene, row: int, walls: int, ahead: Vector, right: Vector, x: float, y: float
) -> tuple[float, float]:
    """Take a step of `x` ahead and `y` to the right as far as other bodies allow, and press those in its way."""
    agent, own, limits, length = scene.agents[row], scene.discs[row], scene.limits, math.sqrt(x * x + y * y)
    centre, heading, count = vector(own.centre), vector(crowd.bodies[row].heading), walls
    for index in range(find_discs(graph.layout, scene, centre, wide(own.level), own.radius + length, row)):
        disc = scene.discs[unsigned(scene.found[index])]
        toward = plus(vector(disc.centre), centre, -1.0)
        apart, its_heading = norm(toward), vector(crowd.bodies[disc.row].heading)
        brushing = dot(heading, its_heading) < 0.5 and dot(heading, heading) + dot(its_heading, its_heading) > 1.5
        gap = apart - own.radius - disc.radius + brushing * _SQUEEZE * min(own.radius, disc.radius)
        count = add_limit(scene, count, scaled(toward, 1 / apart) if apart > 0 else ZERO, ahead, right, gap)
    if count == 0:
        return x, y
    forward, sideways = _closest_allowed(scene, count, x, y, 0.0)
    if count == walls or (forward == x and sideways == y):
        return forward, sideways
    size = math.sqrt(forward * forward + sideways * sideways)
    if size > 0:
        boost = min(length / size, _MOST_BOOST_BY_BODIES)
        forward, sideways = _closest_allowed(scene, count, forward * boost, sideways * boost, 0.0)
    walled = not in_the_open(graph, wide(crowd.bodies[row].node))
    insists = size < _BLOCKED * length and (walled or agent.shoved or agent.stalled > _POLITE * own.radius)
    for index in range(walls, count):
        if limits[index, 0] * x + limits[index, 1] * y > max(limits[index, 2], 0.0) + _GRAZING * length:
            other = wide(scene.discs[scene.found[index - walls]].row)
            if crowd.legs[other].mode == STANDING or (
                insists and (walled or not gather_together(crowd, scene, row, other))
            ):
                toward = plus(scaled(ahead, limits[index, 0]), right, limits[index, 1])
                press(graph.layout, crowd, scene, row, other, toward, False)
    return forward, sideways


@inline
def take_step(graph: Graph, crowd: Crowd, scene: Scene, row: int, stride: float, seconds: float) -> float:
    """Move a body by up to `stride`. Gives the share of that which it used up, or 0 if it couldn't move."""
    layout, shape, body, agent = graph.layout, graph.layout.shape, crowd.bodies[row], scene.agents[row]
    node, point, own = wide(body.node), vector(body.point), scene.discs[row]
    put(agent.velocity, ZERO)
    put(own.velocity, ZERO)
    to_aim = along_ground(shape, plus(vector(agent.aim), point, -1.0), point)
    left, length, used = norm(to_aim), stride * agent.throttle, 1.0
    if left == 0 or length == 0:
        return 0.0
    to_aim = scaled(to_aim, 1 / left)
    ahead = plus(scaled(to_aim, agent.veer_ahead), right_of(shape, to_aim, point), agent.veer_right)
    right, reaches = right_of(shape, ahead, point), left <= length * (1 + 1e-9) and agent.veer_right == 0
    if reaches:
        length, used = left, min(left / length, 1.0)
    forward, sideways, count = length, 0.0, wide(0)
    if not in_the_open(graph, node):
        count = list_walls(graph, scene, row, node, point, ahead, right, own.radius)
        least = 0.0 if graph.lone_diagonals else -_OUT_OF_WALLS * length
        forward, sideways = _closest_allowed(scene, count, length, 0.0, least)
        size = math.sqrt(forward * forward + sideways * sideways)
        if size > 0:
            boost = min(length / size, _MOST_BOOST if left > own.radius else 1.0)
            forward, sideways = forward * boost, sideways * boost
    forward, sideways = _among_bodies(graph, crowd, scene, row, count, ahead, right, forward, sideways)
    move = plus(scaled(ahead, forward), right, sideways)
    reaches &= forward == length and sideways == 0
    end = vector(agent.aim) if reaches else on_surface(shape, plus(point, move, 1.0))
    entered = cell_reached(graph, node, end)
    if entered == NO_NODE or not (reaches or abs(forward) + abs(sideways) > 1e-4 * length):
        return 0.0
    put(body.point, end)
    put(agent.velocity, scaled(move, 1 / (seconds * used)))
    put(own.velocity, vector(agent.velocity))
    move_disc(layout, scene, row, centre_for(layout, agent, entered, end))
    body.node = entered
    agent.due |= reaches or (entered != node and not graph.edge_mask[node] & graph.edge_mask[entered] & EVEN)
    return used
