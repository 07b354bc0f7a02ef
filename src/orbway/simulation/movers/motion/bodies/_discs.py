"""Listing the bodies as discs, at the start of a round."""

from orbway.base._arrays import Array, Floats, Ints
from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import (
    ARRIVED,
    BOARDING,
    CLIMBING,
    MISPLACED,
    ON_COURSE,
    RIDING,
    SQUEEZING_OUT,
    STANDING,
    STEERED,
    UNHINDERED,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._vectors import ZERO, centre_of, metres_per_unit, on_surface, plus, put, vector
from orbway.simulation.movers.motion._walk import remember
from orbway.simulation.movers.motion.bodies._buckets import Levels, empty, enter, find, sort
from orbway.simulation.movers.motion.bodies._scene import (
    BOOKED,
    BOUND,
    FIRM,
    GATHERED,
    IDLY,
    LEFT,
    WANTED,
    Scene,
)
from orbway.store._layout import NO_NODE, Layout, column_of, level_index_of, point_in
from orbway.store._terrain import Terrain
from orbway.world._cost import overhead_of

_LONG_STALL = 4.0
"""In seconds without headway."""


@inline
def centre_for(layout: Layout, agent: Record, node: int, point: Vector) -> Vector:
    """The middle of a body. A walker of even width has it half a cell on, in the middle of its square."""
    if not agent.even:
        return point
    return plus(point, plus(point_in(layout, column_of(layout, node), 1, 1), centre_of(layout, node), -1.0), 1.0)


@inline
def keep_middle(layout: Layout, agent: Record, node: int, entered: int) -> None:
    """Leave a body's middle where it is as it enters a cell. It catches up with its square where there is room."""
    if agent.even and layout.shape.is_planet:
        shift = plus(centre_for(layout, agent, node, ZERO), centre_for(layout, agent, entered, ZERO), -1.0)
        put(agent.lag, plus(vector(agent.lag), shift, 1.0))


@kernel
def move_to_centres(layout: Layout, crowd: Crowd, agents: Array, rows: Ints, points: Floats) -> None:
    for row in rows:
        centre = centre_for(layout, agents[row], wide(crowd.bodies[row].node), vector(points[row]))
        lags = 1.0 * (agents[row].stance != MISPLACED)
        put(points[row], on_surface(layout.shape, plus(centre, vector(agents[row].lag), lags)))


@inline
def _describe(layout: Layout, scene: Scene, disc: Record, row: int, node: int, point: Vector, role: int) -> None:
    agent = scene.agents[row]
    centre = centre_for(layout, agent, node, point)
    if agent.even:
        centre = on_surface(layout.shape, plus(centre, vector(agent.lag), 1.0 * (role <= LEFT)))
    put(disc.centre, centre)
    put(disc.velocity, vector(agent.velocity))
    put(disc.wish, vector(agent.wish))
    disc.radius, disc.row, disc.level = agent.radius / metres_per_unit(layout.shape), row, level_index_of(layout, node)
    disc.role, disc.stance, disc.blocked, disc.walks, disc.end = role, agent.stance, agent.blocked, False, NO_NODE
    disc.claim, disc.waited, disc.detours, disc.team = agent.claim, agent.waited, False, agent.team
    disc.stalls = agent.rank != 0 and agent.stalled > _LONG_STALL
    disc.shut_out, disc.top = agent.hindrance if disc.stalls else UNHINDERED, disc.level
    if disc.shut_out:
        disc.hearsay = agent.hearsay
        put(disc.barrier, vector(agent.barrier))


@inline
def levels_of(disc: Record) -> Levels:
    return wide(disc.level), wide(disc.top)


@inline
def _enter(scene: Scene, index: int, row: int) -> None:
    disc = scene.discs[index]
    enter(scene.buckets, index, vector(disc.centre), disc.radius, levels_of(disc), wide(scene.agents[row].tier))


@routine
def add_disc(layout: Layout, scene: Scene, index: int, row: int, node: int, point: Vector, role: int) -> None:
    _describe(layout, scene, scene.discs[index], row, node, point, role)
    _enter(scene, index, row)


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
    return bool(levels <= scene.buckets.terraced and column_of(layout, start) != column_of(layout, landing))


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
def list_discs(terrain: Terrain, crowd: Crowd, scene: Scene, seconds: float, begins_tick: bool) -> int:
    """Give each member so many more seconds, and list where all are. Gives the number of `scene.crossers`."""
    layout, crossers, any_gathered = terrain.layout, 0, False
    empty(scene.buckets)
    for member in scene.members:
        row = max(member, 0)  # This spares each look at its records the test for a negative index.
        order, body, leg, agent = crowd.orders[row], crowd.bodies[row], crowd.legs[row], scene.agents[row]
        disc, node = scene.discs[row], wide(body.node)
        if begins_tick and leg.solid:
            remember(body, leg)
        scene.seconds[row] = seconds if seconds else scene.seconds[row]
        _describe(layout, scene, disc, row, node, vector(body.point), _role_of(order, leg))
        boards = agent.stance == BOARDING and disc.role == BOUND and not crowd.waypoints[leg.next].straight
        if agent.stance == BOARDING and not boards:
            disc.stance = ON_COURSE
        if boards or order.state == STEERED or agent.stance == SQUEEZING_OUT or (leg.solid and leg.mode >= CLIMBING):
            scene.crossers[crossers] = row
            crossers += 1
        if leg.solid and leg.mode >= CLIMBING:
            _list_crosser(layout, crowd, scene, row)
        elif leg.solid and agent.stance != MISPLACED:
            # A wide body overhangs the steps that lead up to it.
            disc.top += scene.buckets.terraced and not overhead_of(terrain, node, 1)
            _enter(scene, row, row)
            disc.detours, disc.at_goal = leg.detouring, node == order.goal
            put(disc.heading, vector(body.heading))
            disc.walks = disc.role == BOUND or order.state == STEERED
            if boards:
                add_landing(layout, scene, row, wide(crowd.waypoints[leg.next].node), wide(WANTED))
            if disc.role == GATHERED:
                scene.gathered[order.goal], any_gathered = 0.0, True
    for row in scene.members if any_gathered else scene.members[:0]:
        disc, leg = scene.discs[row], crowd.legs[row]
        if disc.role == GATHERED:
            scene.gathered[crowd.orders[row].goal] += disc.radius**2
        elif leg.next + 1 == leg.end and leg.mode < CLIMBING:
            disc.end = crowd.waypoints[leg.next].node
    sort(scene.buckets)
    return crossers


@inline
def find_discs(scene: Scene, point: Vector, levels: Levels, reach: float, but: int) -> int:
    """List in `scene.found` the discs that come within `reach` of a point, but for one row's. Gives their number."""
    return find(scene.buckets, point, levels, reach, (but, len(scene.agents) + but), scene.found)
