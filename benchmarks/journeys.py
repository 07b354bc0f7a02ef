"""Journeys over Earths of one-metre cells, a small planet with bays and walls, and Mars."""

import math
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any
from unittest import mock

import numpy as np

import orbway as ow
from benchmarks import terrain
from benchmarks.memory import in_new_process, resident_bytes
from benchmarks.report import Report, seconds
from orbway.geometry._cubesphere import directions_to_latlons

EARTH, SEEDS = 6_371_000, range(3)
_SMALL_CELLS, _SMALL_SPAN, _SMALL_GOALS = 1280, 2000, 12


def _earth(seed: int) -> ow.World:
    return ow.generate_planet(seed, 10_000_000, radius=EARTH)


def _pairs(seed: int, metres: float) -> Iterator[list[Any]]:
    """Random pairs of walkable cells so far apart. They are found on an Earth of their own, so others stay cold."""
    random, nav = np.random.default_rng(seed), ow.Navigator(_earth(seed))
    while True:
        here, heading = np.linalg.qr(random.normal(size=(3, 2)))[0].T * random.choice((-1, 1))
        there = here * math.cos(metres / EARTH) + heading * math.sin(metres / EARTH)
        places = [ow.LatLon(*place) for place in directions_to_latlons(np.array([here, there])).tolist()]
        if nav.world.ground(places).min() > 0:
            yield [nav.snap(place) for place in places]


def _setting_out(report: Report) -> None:
    firsts, paces = [], []
    for seed in SEEDS:
        for ends in _pairs(seed, 6e6):
            began = time.perf_counter()
            journey = ow.Navigator(_earth(seed)).journey(*ends)
            if next(journey.legs(), None):
                break
        firsts.append((set_out := time.perf_counter()) - began)
        length = sum(leg.length for leg in islice(journey.legs(), 30))
        paces.append((time.perf_counter() - set_out) / length)
    report.row("The first leg of 6,000 km, mean", np.mean(firsts) / report.W, "W", at_most=40)
    report.row("  then for each metre", np.mean(paces) * 1000, "ms", at_most=1)


def _excess_rows(report: Report, name: str, excess: list[float]) -> None:
    report.row(f"{name}: cost over the exact route, mean", 100 * np.mean(excess), "%", at_most=3)
    report.row("  worst", 100 * max(excess), "%", at_most=8)


def _one_kilometre(report: Report) -> None:
    excess = []
    for seed in SEEDS:
        for ends in islice(_pairs(seed, 1000), 3):
            nav = ow.Navigator(_earth(seed))
            journey, exact = nav.journey(*ends), nav.route(*ends, "astar")
            cost = sum(leg.cost for leg in journey.legs())
            excess += [(cost if journey else math.inf) / exact.cost - 1] if exact else []
    _excess_rows(report, "1 km", excess)


def _bays(directions: np.ndarray) -> np.ndarray:
    """Rolling land, with bays and lakes from 100 to 600 cells across."""
    random = np.random.default_rng(0)
    waves = random.normal(size=(3, 12)) * np.geomspace(3, 14, 12)
    return 9 + 4 * np.sin((directions @ waves + random.uniform(0, 7, 12)).astype(np.float32)).sum(axis=1) * 1.2


def _small_planet() -> ow.World:
    world = ow.World.planet(2 * _SMALL_CELLS / math.pi, _SMALL_CELLS, heights=_bays, sea_level=0)
    random = np.random.default_rng(1)
    for face, u, v, length in random.integers((0, 0, 0, 100), (6, 880, 880, 400), (24, 4)).tolist():
        along = range(length)
        world.paint([(face, u + at, v) if length % 2 else (face, u, v + at) for at in along], ow.Tile.WALL)
    return world


def _bays_and_walls(report: Report) -> None:
    whole, random = ow.Navigator(_small_planet()), np.random.default_rng(2)
    # A planet that is small enough to search whole would be held whole, and its journeys would be routes.
    with mock.patch("orbway.world._construction.LAZY_ABOVE", 0):
        paged = ow.Navigator(_small_planet())
    cells = random.integers((6, _SMALL_CELLS, _SMALL_CELLS), size=(20_000, 3))
    cells, excess, missed = cells[whole.is_walkable(cells)], [], 0
    directions = whole.world.position(cells)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for start, direction in zip(cells[:2], directions, strict=False):
        apart = np.arccos(np.clip(directions @ direction, -1, 1)) * whole.world.radius
        goals = cells[np.abs(apart - _SMALL_SPAN) < 50]
        exact = whole.cost_field(start, direction="from").cost_at(goals)
        for goal, best in islice(zip(goals[exact < math.inf], exact[exact < math.inf], strict=True), _SMALL_GOALS):
            journey = paged.journey(start, goal)
            cost = sum(leg.cost for leg in journey.legs())
            excess, missed = excess + [cost / best - 1] * bool(journey), missed + (not journey)
    _excess_rows(report, "2,000 cells among bays and walls", excess)
    report.row(
        f"  reached, of {len(excess) + missed} goals", 100 * len(excess) / (len(excess) + missed), "%", at_least=99
    )


def _long_walk() -> tuple[bool, float, float]:
    """Whether it ends at its goal, its cost over the first estimate, and the process's peak bytes."""
    start, goal = next(_pairs(0, 100_000))
    journey = ow.Navigator(_earth(0)).journey(start, goal)
    estimate, cost, end = journey.estimate, 0.0, start
    for leg in journey.legs():
        cost, end = cost + leg.cost, tuple(leg.cells[-1].tolist())
    return end == goal, cost / estimate - 1, resident_bytes("VmHWM")


def _movers(report: Report) -> None:
    sim, (starts, goals) = ow.Simulation(_earth(0)), zip(*islice(_pairs(0, 1e6), 20), strict=True)
    ids = sim.movers.spawn(starts, speed=14)
    report.row("The first tick of a simulation there, before any order", seconds(sim.step) / report.W, "W")
    sim.movers.send(ids, goals)
    ticks = []
    while len(sim.movers.waiting):
        ticks.append(seconds(sim.step))
    report.row("20 movers far apart: the ticks until all have set out", len(ticks))
    ticks += [seconds(sim.step) for _ in range(1200)]
    report.row("  99th percentile tick, with 1,200 more at 14 m/s", np.percentile(ticks, 99) / report.W, "W", at_most=1)
    report.row("  worst tick", max(ticks) / report.W, "W", at_most=5)


def _ring(cell: np.ndarray, radius: int) -> np.ndarray:
    offsets = np.mgrid[:1, -radius : radius + 1, -radius : radius + 1, :1].reshape(4, -1).T
    return cell + offsets[np.abs(offsets).max(axis=1) == radius]


def _errands(report: Report, seed: int = 0) -> None:
    """Each has 40 places within 400 m of its home, and goes to the next when it arrives or is stuck."""
    sim, random = ow.Simulation(_earth(seed)), np.random.default_rng(seed)
    homes = np.array([start for start, _ in islice(_pairs(seed, 1000), 100)])
    goals = homes[:, None] + random.integers(-280, 281, (100, 40, 4)) * (0, 1, 1, 0)
    is_walled = random.random(goals.shape[:2]) < 0.1
    sim.world.paint(np.vstack([_ring(goal, random.integers(1, 13)) for goal in goals[is_walled]]), ow.Tile.WALL)
    free, done, waited = sim.movers.spawn(homes, speed=1.4), np.zeros(100, int), np.zeros(100, int)
    ticks, longest, stuck = [seconds(sim.step)], 0, 0
    for _ in range(5 * 3600):
        if len(free):
            sim.movers.send(free, goals[free, done[free] % goals.shape[1]])
            waited[free] = 0
        began, events = time.perf_counter(), sim.step()
        ticks.append(time.perf_counter() - began)
        free, stuck = np.union1d(events.arrived, events.stuck), stuck + len(events.stuck)
        done[free] += 1
        waiting = sim.movers.waiting
        waited[waiting] += ~sim.movers.velocities[waiting].any(axis=1)
        longest = max(longest, waited.max())
    report.row(
        f"100 scattered movers, {done.sum()} errands, {stuck} in vain: longest stand", longest / 60, "s", at_most=5
    )
    report.row("  99th percentile tick", np.percentile(ticks[1:], 99) / report.W, "W", at_most=1)
    report.row("  worst tick", max(ticks[1:]) / report.W, "W", at_most=3)


def _mars(report: Report) -> None:
    rover = ow.Navigator(terrain.mars(5_000_000), ow.Walker(max_slope=math.radians(20), slope_rule="horn"))
    began = time.perf_counter()
    journey = rover.journey(rover.snap(ow.LatLon(18.65, -133.8)), rover.snap(ow.LatLon(-42.4, 70.5)))
    next(journey.legs(), None)
    report.row(f"Mars, Olympus Mons to Hellas, first leg: {journey.status.name}", time.perf_counter() - began, "s")
    report.row("  estimate", journey.estimate / 1000, "km")


def _warm() -> None:
    sim, (start, goal) = ow.Simulation(_earth(9)), next(_pairs(9, 300))
    list(sim.navigator.journey(start, goal).legs())
    sim.movers.send(sim.movers.spawn(start, speed=100), goal)
    sim.step(300)


def run(report: Report) -> None:
    _warm()
    for part in (_setting_out, _one_kilometre, _bays_and_walls, _movers, _errands, _mars):
        part(report)
    arrived, error, peak = in_new_process(_long_walk)
    report.row("A 100 km walk: journeys that end at the goal, of 1", arrived, at_least=1)
    report.row("  its cost against the first estimate", 100 * abs(error), "%", at_most=25)
    report.row("  peak memory of the process", peak / 1e9, "GB", at_most=1)
