"""Where a body goes when it has to give way."""

import math

from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph, goes_both_ways, node_beside
from orbway.runtime._kernels import routine, wide
from orbway.simulation.movers._crowd import YIELDING, Crowd
from orbway.simulation.movers.motion._vectors import (
    along_ground,
    cell_length,
    centre_of,
    dot,
    norm,
    on_surface,
    plus,
    right_of,
    scaled,
    vector,
)
from orbway.simulation.movers.motion.bodies._gathering import may_rest
from orbway.simulation.movers.motion.bodies._right_of_way import ALIKE, NUDGE, RANKING, note_cornered
from orbway.simulation.movers.motion.bodies._scene import (
    BOOKED,
    BOUND,
    Scene,
    aim_at,
)
from orbway.simulation.movers.motion.bodies._walls import cell_reached, sightline
from orbway.store._terrain import Terrain


@routine
def give_way(terrain: Terrain, graph: Graph, crowd: Crowd, scene: Scene, row: int, presser: int) -> None:
    """Aim a body that yields: out of its presser's lane if there is room beside it, or else to the next cell back."""
    shape, body, agent, own, disc = (
        graph.layout.shape,
        crowd.bodies[row],
        scene.agents[row],
        scene.discs[row],
        scene.discs[presser],
    )
    node, point, width, both = wide(body.node), vector(body.point), cell_length(shape), own.radius + disc.radius
    offset, anywhere = plus(vector(own.centre), vector(disc.centre), -1.0), agent.stance == YIELDING
    away = along_ground(shape, offset if norm(offset) > 0.05 * both else RANKING, point)
    away = scaled(away, 1 / norm(away))
    thrust = away if disc.role >= BOOKED else vector(disc.wish)
    aside = right_of(shape, thrust, point)
    off_lane = dot(offset, aside) + 0.01 * both * dot(aside, vector(body.heading))
    falls_back = (
        own.role == disc.role == BOUND
        and dot(vector(own.heading), vector(disc.heading)) > ALIKE
        and agent.yields_for <= NUDGE
    )
    nearer = 1.0 if off_lane > 1e-6 * both else -1.0
    for side in (nearer, -nearer):
        way, needed = plus(scaled(aside, side), away, 0.2), both - side * off_lane + own.radius
        if disc.role >= BOOKED or dot(thrust, away) < 0.5 or falls_back or not anywhere:
            way, needed = away, 2 * own.radius
        elif 2 * both < 1.001 * width:
            # Any passage has room for two such abreast.
            needed = 0.0
        end = on_surface(shape, plus(point, way, needed / norm(way)))
        near = on_surface(shape, plus(point, way, min(both, width) / norm(way)))
        beside = cell_reached(graph, node, near)
        if not (anywhere or (beside >= 0 and may_rest(terrain, graph, crowd, scene, row, beside, near))):
            continue
        if sightline(graph, node, point, end, math.inf) == 1:
            aim_at(agent, on_surface(shape, plus(point, way, 2 * both / norm(way))), 1.0)
            return
    best, wanted = -0.3 if disc.role < BOOKED else -2.0, plus(away, aside, 0.2 * nearer)
    aim_at(agent, on_surface(shape, plus(point, away, 2 * both)), 1.0)
    cornered = True
    for direction in range(DIRECTIONS):
        if not goes_both_ways(graph, node, direction):
            continue
        other = node_beside(graph, node, direction)
        centre = centre_of(graph.layout, other)
        if anywhere or may_rest(terrain, graph, crowd, scene, row, other, centre):
            way = plus(centre, point, -1.0)
            if dot(way, wanted) > best * norm(way):
                best, cornered = dot(way, wanted) / norm(way), False
                aim_at(agent, centre, 1.0)
    if cornered and own.role == BOUND and not falls_back:
        note_cornered(agent)
