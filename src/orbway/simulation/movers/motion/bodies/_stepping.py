"""One short step of a body: as near to what it wants as walls and other bodies allow."""

import math

from orbway.geometry._cubesphere import Vector
from orbway.routing.graph._graph import Graph
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import STEERED, Crowd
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
from orbway.simulation.movers.motion.bodies._right_of_way import Touch
from orbway.simulation.movers.motion.bodies._scene import CROWDED_AFTER, Scene
from orbway.simulation.movers.motion.bodies._walls import add_limit, in_the_open, list_walls

_MOST_BOOST, _MOST_BOOST_BY_BODIES = 8.0, 3.0
"""A body keeps its speed along a wall or another body, unless it meets that too squarely for this to make up."""
_BLOCKED = 0.5
"""A body is blocked if others leave it less than this share of a step."""
_WEDGED = 6.0
"""In seconds. One that gets no farther even from cell to cell may then brush the walls."""
_EDGING = 0.1
"""The share of its speed at which one slides that has long been shut out. Else it would run to and fro."""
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
def _add_contacts(scene: Scene, count: int, touch: Touch, firm: bool, ahead: Vector, right: Vector) -> int:
    for index in range(touch.contacts):
        contact = scene.contacts[index]
        if contact.firm == firm:
            count = add_limit(scene, count, vector(contact.toward), ahead, right, contact.room)
    return count


@inline
def plan_step(graph: Graph, crowd: Crowd, scene: Scene, row: int, stride: float, touch: Touch) -> tuple[Vector, bool]:
    """Where a step of up to `stride` ends, and whether that is the body's aim. Notes its wish, and if it is blocked."""
    shape, body, agent = graph.layout.shape, crowd.bodies[row], scene.agents[row]
    node, point = wide(body.node), vector(body.point)
    way = along_ground(shape, plus(vector(agent.aim), point, -1.0), point)
    left, length = norm(way), stride * agent.throttle
    reaches = left <= length * (1 + 1e-9) and agent.veer_right == 0 and length > 0
    ahead = plus(scaled(way, agent.veer_ahead), right_of(shape, way, point), agent.veer_right)
    ahead, length = scaled(ahead, 1 / left if left > 0 else 0.0), left if reaches or left == 0 else length
    if touch.overlap != ZERO:
        way = plus(scaled(ahead, 0.4 * length), touch.overlap, 0.6 * stride / norm(touch.overlap))
        ahead, length, reaches = scaled(way, 1 / norm(way)), norm(way), False
    agent.blocked = False
    put(agent.wish, ahead if length else ZERO)
    if length == 0:
        return point, reaches
    if not touch.contacts and in_the_open(graph, node):
        return vector(agent.aim) if reaches else on_surface(shape, plus(point, ahead, length)), reaches
    right, x, y, count = right_of(shape, ahead, point), length, 0.0, wide(0)
    if not in_the_open(graph, node):
        is_wedged = bool(agent.groping and agent.waited > _WEDGED and not touch.contacts)
        count = list_walls(graph, scene, row, node, point, ahead, right, is_wedged)
        # A steered body that meets a wall keeps only the part of its velocity along that.
        keeps_pace = left > scene.discs[row].radius and crowd.orders[row].state != STEERED
        least = 0.0 if graph.lone_diagonals else -_OUT_OF_WALLS * length
        x, y = _closest_allowed(scene, count, length, 0.0, least)
        if keeps_pace and (x or y):
            boost = min(length / math.sqrt(x * x + y * y), _MOST_BOOST)
            x, y = x * boost, y * boost
    wanted = math.sqrt(x * x + y * y)
    walls, count = count, _add_contacts(scene, count, touch, True, ahead, right)
    if wanted > 0:
        # It claims the way round those that won't move, or two could wedge a third between them for good.
        forward, sideways = _closest_allowed(scene, count, x, y, 0.0) if count > walls else (x, y)
        size = math.sqrt(forward * forward + sideways * sideways)
        forward, sideways, size = (forward, sideways, size) if size > 0.01 * wanted else (x, y, wanted)
        put(agent.wish, plus(scaled(ahead, forward / size), right, sideways / size))
    else:
        put(agent.wish, ZERO)
    count = _add_contacts(scene, count, touch, False, ahead, right)
    if count:
        forward, sideways = _closest_allowed(scene, count, x, y, 0.0)
        size = math.sqrt(forward * forward + sideways * sideways)
        agent.blocked = size < _BLOCKED * wanted
        if agent.hindrance and agent.stalled >= CROWDED_AFTER:
            slowing = _EDGING if agent.blocked else 1.0
            forward, sideways = slowing * forward, slowing * sideways
        elif 0 < size < wanted * (1 - 1e-9):
            boost = min(wanted / size, _MOST_BOOST_BY_BODIES)
            forward, sideways = _closest_allowed(scene, count, forward * boost, sideways * boost, 0.0)
        x, y = forward, sideways
    if reaches and x == length and y == 0:
        return vector(agent.aim), True
    if abs(x) + abs(y) < 1e-4 * length:
        return point, False
    return on_surface(shape, plus(plus(point, ahead, x), right, y)), False


@routine
def catch_up(scene: Scene, row: int, step: Vector, stride: float, touch: Touch) -> None:
    """Shrink a body's lag by up to `stride`, as far as others leave room after its `step`."""
    lag = vector(scene.agents[row].lag)
    share = min(stride / norm(lag), 1.0) if lag != ZERO else 0.0
    for index in range(touch.contacts):
        toward, room = vector(scene.contacts[index].toward), scene.contacts[index].room
        if dot(lag, toward) < 0:
            share = min(share, max(room - dot(step, toward), 0.0) / -dot(lag, toward))
    put(scene.agents[row].lag, scaled(lag, 1 - share))
