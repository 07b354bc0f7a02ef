"""Choosing a velocity among other bodies, on open ground.

A body skirts those that stand, keeping to the side that it first chose. Among those that walk it samples reciprocal
velocity obstacles: a velocity costs more the farther it is from the wanted one, and the sooner it would meet another
body. A liking for the right makes lanes.
"""

import math

import numpy as np

from orbway.routing.graph._graph import Graph, dearness
from orbway.runtime._intrinsics import use_widest_vectors
from orbway.runtime._kernels import float32, inline, routine, unsigned, wide
from orbway.simulation.movers._crowd import Crowd, Record
from orbway.simulation.movers.motion._vectors import dot, norm, on_surface, plus, right_of, scaled, vector
from orbway.simulation.movers.motion.bodies._discs import centre_for, find_discs, levels_of
from orbway.simulation.movers.motion.bodies._gathering import is_mate
from orbway.simulation.movers.motion.bodies._scene import FIRM, SAMPLES, WANTED, Scene, is_followed, makes_way
from orbway.simulation.movers.motion.bodies._walls import sightline
from orbway.store._layout import Layout

_VELOCITIES = [
    (math.cos(angle), side * math.sin(angle), throttle)
    for throttle, degrees in (
        (1, (0, 6, 13, 22, 34, 50, 70)),
        (0.7, (0, 15, 35, 60)),
        (0.4, (0, 30, 65)),
        (0.15, [0]),
    )
    for angle in np.radians(degrees)
    for side in ((1, -1) if angle else (1,))
]
_DISTINCT = len(_VELOCITIES)
_ALONG, _ACROSS, _THROTTLE = np.resize(_VELOCITIES, (SAMPLES, 3)).T.copy()
"""The samples: ahead, to the right, and the throttle. Some come twice, to fill whole vectors."""
_SKIRTS = np.radians(np.arange(0, 161, 8))
_SKIRT_AHEAD, _SKIRT_RIGHT = np.cos(_SKIRTS), np.sin(_SKIRTS)
_NEAR_GOAL = 5.0
_BRUSHING = 0.7
"""Times the sum of two radii. An idle body makes way, so one that isn't skirted may be passed closer than they fit."""
_EASY_SKIRTS = 8
_SIGHT = 12.0
"""In radii."""
_PATIENCE = 3.0
"""The seconds without headway for which a body skirts those that would make way."""
_RISK, _RECIPROCITY, _SLOWING, _LEFT = 7.0, 0.28, 1.5, 1.4
"""The weights of a meeting, of the other's share in avoiding it, of going slowly, and of a turn to the left.

With these, armies of 150 at one to a square metre lose a mean of 1 s in crossing. Head-on they lose 10 s with a risk
of 2 and no reciprocity, and a reciprocity of 1 makes them timid.
"""

_OFF_COURSE = np.hypot(math.sqrt(_SLOWING) * (1 - _THROTTLE * _ALONG), _THROTTLE * _ACROSS)
_OFF_COURSE = np.where(_ACROSS >= 0, _OFF_COURSE, _LEFT * _OFF_COURSE).astype(np.float32)
_PACES = ((1 + _RECIPROCITY) * _THROTTLE).astype(np.float32)
_AHEAD, _RIGHT, _FREE, _COST = range(0, 4 * SAMPLES, SAMPLES)
"""Where the parts of `Scene.lanes` begin."""

# What a sighting is: a body that walks, or one that stands and is to be brushed past, skirted if that is easy, or
# skirted however far that leads.
_WALKS, _BRUSHED, _SKIRTED, _FIRM = range(4)


@inline
def _size_up(layout: Layout, crowd: Crowd, scene: Scene, row: int, disc: Record, seen: Record, to_goal: float) -> None:
    """Tell what to do about a body that stands."""
    own, on_goal = scene.discs[row], to_goal < seen.apart
    seen.going_ahead, seen.going_right, seen.what = 0.0, 0.0, _BRUSHED
    if not makes_way(crowd, scene, row, disc):
        seen.what = _BRUSHED if on_goal or disc.role > FIRM or is_followed(crowd, row, wide(disc.row)) else _FIRM
        seen.apart *= disc.role != WANTED
    elif on_goal or 3 * own.radius > 2 * seen.apart or is_mate(layout, crowd, scene, own, disc):
        # One of under half its size isn't worth a step aside.
        seen.apart = 0.0
    elif to_goal > _NEAR_GOAL * seen.apart and scene.agents[row].stalled < _PATIENCE:
        seen.what = _SKIRTED
    else:
        seen.apart *= _BRUSHING


@inline
def _look_round(layout: Layout, crowd: Crowd, scene: Scene, row: int, speed: float, closing: bool) -> int:
    """Fill `scene.sightings` as seen along a body's heading, and give their number."""
    body, agent, own = crowd.bodies[row], scene.agents[row], scene.discs[row]
    centre, ahead, sight = vector(own.centre), vector(body.heading), _SIGHT * own.radius
    right, goal = right_of(layout.shape, ahead, centre), centre_for(layout, agent, wide(body.node), vector(agent.aim))
    count = find_discs(scene, plus(centre, ahead, 0.4 * sight), levels_of(own), 0.6 * sight, row)
    for index in range(count):
        disc, seen = scene.discs[unsigned(scene.found[index])], scene.sightings[index]
        apart = plus(vector(disc.centre), centre, -1.0)
        seen.ahead, seen.right, seen.apart = dot(apart, ahead), dot(apart, right), own.radius + disc.radius
        if disc.walks:
            # Each takes the other to make a share of the change that they need.
            velocity = scaled(plus(vector(disc.velocity), vector(own.velocity), _RECIPROCITY), 1 / speed)
            seen.going_ahead, seen.going_right, seen.what = dot(velocity, ahead), dot(velocity, right), _WALKS
        else:
            to_goal = norm(plus(vector(disc.centre), goal, -1.0)) if closing else math.inf
            _size_up(layout, crowd, scene, row, disc, seen, to_goal)
    return count


@inline
def _meeting(place: tuple[float, float], closing: tuple[float, float], apart: float) -> tuple[bool, float]:
    """Whether a body that is `closing` on a `place` comes within `apart` of it, and when. That may be in the past."""
    toward, rate = place[0] * closing[0] + place[1] * closing[1], closing[0] * closing[0] + closing[1] * closing[1]
    inside = toward * toward - rate * (place[0] * place[0] + place[1] * place[1] - apart * apart)
    return (toward > 0) & (inside > 0), (toward - math.sqrt(abs(inside))) / rate


@routine
def _free_run(scene: Scene, count: int, ahead: float, right: float, most: float, least: int) -> float:
    """How far a body walks on a heading, at full speed, before it meets a sighting of the class `least` or above."""
    for index in range(count):
        seen = scene.sightings[index]
        pace = 1 + _RECIPROCITY if seen.what == _WALKS else 1.0
        closing = pace * ahead - seen.going_ahead, pace * right - seen.going_right
        meets, run = _meeting((seen.ahead, seen.right), closing, seen.apart)
        if meets & (seen.what >= least):
            most = min(most, max(run, 0.0))
    return most


@routine
def _open_run(graph: Graph, crowd: Crowd, row: int, ahead: float, right: float, most: float) -> float:
    """How far a body gets on a heading before a wall, or ground much dearer than its route's."""
    shape, body = graph.layout.shape, crowd.bodies[row]
    node, point, heading = wide(body.node), vector(body.point), vector(body.heading)
    direction = plus(scaled(heading, ahead), right_of(shape, heading, point), right)
    dearest = 1.5 * max(dearness(graph, node), crowd.waypoints[crowd.legs[row].next].dearest)
    return most * sightline(graph, node, point, on_surface(shape, plus(point, direction, most)), dearest)


@inline
def _skirt(graph: Graph, crowd: Crowd, scene: Scene, row: int, count: int, needed: float) -> tuple[float, float]:
    """The heading closest to a body's own that clears those who stand for a run of `needed`."""
    agent, firmest = scene.agents[row], _WALKS
    kept, agent.side = agent.side, 0
    for index in range(count):
        firmest = max(firmest, scene.sightings[index].what)
    straight = needed if firmest < _SKIRTED else _free_run(scene, count, 1.0, 0.0, needed, wide(_SKIRTED))
    if straight >= needed:
        return 1.0, 0.0
    best, run = (
        len(_SKIRTS) if firmest == _FIRM else _EASY_SKIRTS,
        min(straight + 4 * scene.discs[row].radius, needed),
    )
    for side in (-1, 1) if kept < 0 else (1, -1):
        for index in range(1, best):
            ahead, right = _SKIRT_AHEAD[index], side * _SKIRT_RIGHT[index]
            if _free_run(scene, count, ahead, right, needed, wide(_SKIRTED)) == needed:
                if _open_run(graph, crowd, row, ahead, right, run) == run:
                    best, agent.side = index, side
                break
        if kept and agent.side:
            break
    return (_SKIRT_AHEAD[best], agent.side * _SKIRT_RIGHT[best]) if agent.side else (1.0, 0.0)


@inline
def _cost_of(sample: int, free: float) -> float:
    """`free` is in radii."""
    return float32(_OFF_COURSE[sample] + float32(_RISK) / (float32(1) + max(free, float32(0))))


@routine
def _weigh_samples(scene: Scene, count: int, base: tuple[float, float], reach: float, radius: float) -> None:
    """Fill `scene.lanes`, in radii. To go slowly puts off meeting one that walks, but not one that stands."""
    use_widest_vectors()
    lanes, scale = scene.lanes, 1 / radius
    for sample in range(SAMPLES):
        lanes[_AHEAD + sample], lanes[_RIGHT + sample] = _turned(base, sample)
        lanes[_FREE + sample] = reach * scale
    for index in range(count):
        seen = scene.sightings[index]
        place, apart = (float32(seen.ahead * scale), float32(seen.right * scale)), float32(seen.apart * scale)
        going, walks = (float32(seen.going_ahead), float32(seen.going_right)), seen.what == _WALKS
        for sample in range(SAMPLES):
            pace, free = _PACES[sample] if walks else float32(1), lanes[_FREE + sample]
            closing = pace * lanes[_AHEAD + sample] - going[0], pace * lanes[_RIGHT + sample] - going[1]
            meets, run = _meeting(place, closing, apart)
            lanes[_FREE + sample] = run if meets & (run < free) else free
    for sample in range(SAMPLES):
        lanes[_COST + sample] = _cost_of(sample, lanes[_FREE + sample])


@inline
def _turned(base: tuple[float, float], sample: int) -> tuple[float, float]:
    along, across = _ALONG[sample], _ACROSS[sample]
    return base[0] * along - base[1] * across, base[1] * along + base[0] * across


@inline
def _best_sample(graph: Graph, crowd: Crowd, scene: Scene, row: int, base: tuple[float, float]) -> int:
    """Walls take long to look for and only add to a cost, so it looks only along the cheapest that veers."""
    lanes, radius, looked = scene.lanes, scene.discs[row].radius, 0
    while True:
        best, least = 0, lanes[_COST]
        for sample in range(1, _DISTINCT):
            best, least = sample if lanes[_COST + sample] < least else best, min(least, lanes[_COST + sample])
        if _ACROSS[best] == 0 or looked >> best & 1:
            return best
        (ahead, right), most = _turned(base, best), (max(lanes[_FREE + best], 0.0) + 1) * radius
        run, looked = _open_run(graph, crowd, row, ahead, right, most), looked | 1 << best
        if run == most:
            return best
        lanes[_COST + best] = _cost_of(best, float32(run / radius - 1))


@routine
def steer(graph: Graph, crowd: Crowd, scene: Scene, row: int, speed: float, to_aim: float, closing: bool) -> None:
    """Choose how far to veer from the aim, and how fast to go. One that is `closing` stops at its aim."""
    agent, radius = scene.agents[row], scene.discs[row].radius
    count, best = _look_round(graph.layout, crowd, scene, row, speed, closing), 0
    reach = min(_SIGHT * radius, to_aim if closing else math.inf)
    base = _skirt(graph, crowd, scene, row, count, min(_SIGHT * radius, to_aim))
    if _free_run(scene, count, base[0], base[1], reach, wide(_WALKS)) < reach:
        _weigh_samples(scene, count, base, reach, radius)
        best = _best_sample(graph, crowd, scene, row, base)
    (agent.veer_ahead, agent.veer_right), agent.throttle = _turned(base, best), _THROTTLE[best]
