"""Finding the bodies near a point. Cells won't serve, since one may hold thousands of bodies or a part of one."""

import math

from orbway.base._arrays import Array, Floats, Ints
from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.simulation.movers._crowd import CLIMBING, STANDING, Crowd, Record
from orbway.simulation.movers.motion._vectors import (
    centre_of,
    dot,
    metres_per_unit,
    on_surface,
    plus,
    put,
    vector,
)
from orbway.simulation.movers.motion.bodies._gathering import count_gatherings
from orbway.simulation.movers.motion.bodies._scene import MOST_FOUND, TIERS, Scene
from orbway.store._layout import Layout, column_of, level_index_of, point_in

_ALONG_Y, _ALONG_Z, _BY_LAYER = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x14057B7EF767814F


@inline
def centre_for(layout: Layout, agent: Record, node: int, point: Vector) -> Vector:
    """The middle of a body. A walker of even width has it half a cell on, in the middle of its square."""
    if not agent.even:
        return point
    return plus(point, plus(point_in(layout, column_of(layout, node), 1, 1), centre_of(layout, node), -1.0), 1.0)


@kernel
def move_to_centres(layout: Layout, agents: Array, rows: Ints, nodes: Ints, points: Floats) -> None:
    for row in rows:
        put(points[row], on_surface(layout.shape, centre_for(layout, agents[row], nodes[row], vector(points[row]))))


@inline
def _key(x: int, y: int, z: int, level: int, tier: int) -> int:
    return x + y * _ALONG_Y + z * _ALONG_Z + (level * TIERS + tier) * _BY_LAYER


@inline
def _key_of(layout: Layout, scene: Scene, disc: Record) -> int:
    scale, centre = scene.per_bucket[disc.tier], disc.centre
    z = math.floor(centre[2] * scale) if layout.shape.is_planet else 0
    return _key(math.floor(centre[0] * scale), math.floor(centre[1] * scale), z, wide(disc.level), wide(disc.tier))


@inline
def _chain(scene: Scene, index: int, key: int) -> None:
    disc, bucket = scene.discs[index], unsigned(key & (len(scene.heads) - 1))
    disc.key, disc.next = key, scene.heads[bucket]
    scene.heads[bucket] = index


@routine
def add_disc(layout: Layout, scene: Scene, index: int, row: int, node: int, point: Vector) -> None:
    disc, agent = scene.discs[index], scene.agents[row]
    put(disc.centre, centre_for(layout, agent, node, point))
    disc.radius, disc.row = agent.radius / metres_per_unit(layout.shape), row
    disc.level, disc.tier, disc.walks = level_index_of(layout, node), agent.tier, False
    put(disc.velocity, vector(agent.velocity))
    _chain(scene, index, _key_of(layout, scene, disc))


@inline
def move_disc(layout: Layout, scene: Scene, row: int, centre: Vector) -> None:
    disc = scene.discs[row]
    put(disc.centre, centre)
    key = _key_of(layout, scene, disc)
    if key != disc.key:
        bucket = disc.key & (len(scene.heads) - 1)
        before = scene.heads[bucket]
        if before == row:
            scene.heads[bucket] = disc.next
        else:
            while scene.discs[before].next != row:
                before = scene.discs[before].next
            scene.discs[before].next = disc.next
        _chain(scene, row, key)


@inline
def reserve_landing(layout: Layout, crowd: Crowd, scene: Scene, row: int) -> None:
    landing = wide(crowd.waypoints[crowd.legs[row].next].node)
    add_disc(layout, scene, len(scene.agents) + row, row, landing, centre_of(layout, landing))


@kernel
def list_discs(layout: Layout, crowd: Crowd, scene: Scene, seconds: float) -> int:
    """Begin a round of so many seconds. Gives the number on ladders, ramps and links, which hold both ends."""
    crossing = 0
    for bucket in range(len(scene.heads)):
        scene.heads[bucket] = -1
    for row in scene.members:
        body, leg = crowd.bodies[row], crowd.legs[row]
        scene.discs[row].seconds = seconds
        node, point = wide(body.node), vector(body.point)
        if leg.mode >= CLIMBING:
            node, point, crossing = wide(leg.anchor), vector(leg.start), crossing + 1
            reserve_landing(layout, crowd, scene, row)
        if not scene.agents[row].misplaced:
            add_disc(layout, scene, row, row, node, point)
            scene.discs[row].walks = leg.speed > 0 and STANDING < leg.mode < CLIMBING
    count_gatherings(crowd, scene)
    return crossing


@routine
def find_discs(layout: Layout, scene: Scene, point: Vector, level: int, reach: float, but: int) -> int:
    """List in `scene.found` the discs that come within `reach` of a point, but for one row's. Gives their number."""
    count, mask = 0, len(scene.heads) - 1
    for tier in range(TIERS):
        if scene.largest[tier] == 0:
            continue
        scale, span = scene.per_bucket[tier], reach + scene.largest[tier]
        first_z = last_z = 0
        if layout.shape.is_planet:
            first_z, last_z = math.floor((point[2] - span) * scale), math.floor((point[2] + span) * scale)
        for z in range(first_z, last_z + 1):
            for y in range(math.floor((point[1] - span) * scale), math.floor((point[1] + span) * scale) + 1):
                for x in range(math.floor((point[0] - span) * scale), math.floor((point[0] + span) * scale) + 1):
                    key = _key(x, y, z, level, tier)
                    index = wide(scene.heads[unsigned(key & mask)])
                    while index >= 0:
                        disc = scene.discs[unsigned(index)]
                        apart, most = plus(vector(disc.centre), point, -1.0), reach + disc.radius
                        scene.found[unsigned(count)] = index
                        count += (dot(apart, apart) < most * most) & (disc.key == key) & (disc.row != but)
                        if count == MOST_FOUND:
                            return count  # type: ignore[no-any-return]
                        index = wide(disc.next)
    return count
