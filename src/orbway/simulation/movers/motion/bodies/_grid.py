"""Finding the bodies near a point. Cells won't serve, since one may hold thousands of bodies or a part of one."""

import math

from orbway.base._arrays import Array, Floats, Ints
from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.simulation.movers._crowd import (
    ARRIVED,
    BOARDING,
    CLIMBING,
    MISPLACED,
    ON_COURSE,
    RIDING,
    STANDING,
    STEERED,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._vectors import centre_of, dot, metres_per_unit, on_surface, plus, put, vector
from orbway.simulation.movers.motion.bodies._scene import (
    BOOKED,
    BOUND,
    FIRM,
    GATHERED,
    IDLY,
    LEFT,
    MOST_FOUND,
    TIERS,
    WANTED,
    Scene,
)
from orbway.store._layout import NO_NODE, Layout, column_of, level_index_of, point_in

_SHUT_OUT = 4.0
"""In seconds without headway."""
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
def _key(scene: Scene, x: int, y: int, z: int, level: int, tier: int) -> int:
    return x + y * _ALONG_Y + z * _ALONG_Z + ((0 if scene.terraced else level) * TIERS + tier) * _BY_LAYER


@inline
def _describe(layout: Layout, scene: Scene, disc: Record, row: int, node: int, point: Vector, role: int) -> None:
    agent = scene.agents[row]
    centre, scale = centre_for(layout, agent, node, point), scene.per_bucket[agent.tier]
    put(disc.centre, centre)
    put(disc.velocity, vector(agent.velocity))
    put(disc.wish, vector(agent.wish))
    disc.radius, disc.row, disc.level = agent.radius / metres_per_unit(layout.shape), row, level_index_of(layout, node)
    disc.role, disc.stance, disc.blocked, disc.walks, disc.end = role, agent.stance, agent.blocked, False, NO_NODE
    disc.claim, disc.waited, disc.detours = agent.claim, agent.waited, False
    disc.shut_out = agent.lacks_room and agent.rank != 0 and agent.stalled > _SHUT_OUT
    x, y = math.floor(centre[0] * scale), math.floor(centre[1] * scale)
    z = math.floor(centre[2] * scale) if layout.shape.is_planet else 0
    disc.key = _key(scene, x, y, z, wide(disc.level), wide(agent.tier))


@inline
def _chain(scene: Scene, index: int) -> None:
    bucket = unsigned(scene.discs[index].key & (len(scene.heads) - 1))
    scene.discs[index].next, scene.heads[bucket] = scene.heads[bucket], index


@routine
def add_disc(layout: Layout, scene: Scene, index: int, row: int, node: int, point: Vector, role: int) -> None:
    _describe(layout, scene, scene.discs[index], row, node, point, role)
    _chain(scene, index)


@inline
def add_landing(layout: Layout, scene: Scene, row: int, landing: int, role: int) -> None:
    add_disc(layout, scene, len(scene.agents) + row, row, landing, centre_of(layout, landing), role)


@inline
def _role_of(order: Record, leg: Record) -> int:
    if leg.speed == 0 or order.state == STEERED:
        return FIRM
    return BOUND if leg.mode != STANDING else GATHERED if order.state == ARRIVED else IDLY


@inline
def fit_in_file(layout: Layout, agent: Record, start: int, landing: int) -> bool:
    """Whether a climb is so high that a body half way along it is clear of those at both ends."""
    levels = abs(level_index_of(layout, start) - level_index_of(layout, landing))
    return bool(levels * layout.shape.level_height >= 4 * agent.radius)


@inline
def cuts_across(layout: Layout, scene: Scene, start: int, landing: int) -> bool:
    """Whether a climb leads over ground where others walk. A planet has such at the corners that a walker cuts."""
    levels = abs(level_index_of(layout, start) - level_index_of(layout, landing))
    return bool(levels <= scene.terraced and column_of(layout, start) != column_of(layout, landing))


@inline
def _list_crosser(layout: Layout, crowd: Crowd, scene: Scene, row: int) -> None:
    """A climber holds both ends. A long link takes many at once, so its rider holds them only while it is held up."""
    leg, agent, start = crowd.legs[row], scene.agents[row], wide(crowd.legs[row].anchor)
    landing = wide(crowd.waypoints[leg.next].node)
    if leg.mode == RIDING:
        holds_start = bool(leg.effort < 4 * agent.radius or agent.blocked)
    else:
        holds_start = crowd.bodies[row].node == start or not fit_in_file(layout, agent, start, landing)
    if leg.mode == CLIMBING and cuts_across(layout, scene, start, landing):
        add_disc(layout, scene, row, row, wide(crowd.bodies[row].node), vector(crowd.bodies[row].point), wide(LEFT))
    elif holds_start:
        add_disc(layout, scene, row, row, start, vector(leg.start), wide(LEFT))
    if leg.mode != RIDING or agent.blocked:
        add_landing(layout, scene, row, landing, wide(WANTED if leg.mode == RIDING else BOOKED))


@kernel
def list_discs(layout: Layout, crowd: Crowd, scene: Scene, seconds: float) -> int:
    """Give each member so many more seconds, and list where all are. Gives the number of `scene.crossers`."""
    crossers, any_gathered = 0, False
    for bucket in range(len(scene.heads)):
        scene.heads[bucket] = -1
    for member in scene.members:
        row = max(member, 0)  # This spares each look at its records the test for a negative index.
        order, body, leg, agent = crowd.orders[row], crowd.bodies[row], crowd.legs[row], scene.agents[row]
        disc, node = scene.discs[row], wide(body.node)
        scene.seconds[row] = seconds if seconds else scene.seconds[row]
        _describe(layout, scene, disc, row, node, vector(body.point), _role_of(order, leg))
        boards = agent.stance == BOARDING and disc.role == BOUND and not crowd.waypoints[leg.next].straight
        if agent.stance == BOARDING and not boards:
            disc.stance = ON_COURSE
        if boards or order.state == STEERED or (leg.solid and leg.mode >= CLIMBING):
            scene.crossers[crossers] = row
            crossers += 1
        if leg.solid and leg.mode >= CLIMBING:
            _list_crosser(layout, crowd, scene, row)
        elif leg.solid and agent.stance != MISPLACED:
            _chain(scene, row)
            disc.detours = leg.detouring
            put(disc.heading, vector(body.heading))
            disc.walks = disc.role == BOUND or order.state == STEERED
            if leg.next + 1 == leg.end:
                disc.end = crowd.waypoints[leg.next].node
            if boards:
                add_landing(layout, scene, row, wide(crowd.waypoints[leg.next].node), wide(WANTED))
            if disc.role == GATHERED:
                scene.gathered[order.goal], any_gathered = 0.0, True
    for row in scene.members if any_gathered else scene.members[:0]:
        if scene.discs[row].role == GATHERED:
            scene.gathered[crowd.orders[row].goal] += scene.discs[row].radius ** 2
    return crossers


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
                    key = _key(scene, x, y, z, level, tier)
                    index = wide(scene.heads[unsigned(key & mask)])
                    while index >= 0:
                        disc = scene.discs[unsigned(index)]
                        apart, most = plus(vector(disc.centre), point, -1.0), reach + disc.radius
                        scene.found[unsigned(count)] = index
                        is_near = (dot(apart, apart) < most * most) & (abs(disc.level - level) <= 1)
                        count += is_near & (disc.key == key) & (disc.row != but)
                        if count == MOST_FOUND:
                            return count  # type: ignore[no-any-return]
                        index = wide(disc.next)
    return count
