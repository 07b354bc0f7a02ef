"""What a tick costs with crowds of several sizes, on a map of costs and on a planet in the rain."""

import time

import numpy as np
from numpy.typing import NDArray

import orbway as ow
from benchmarks import terrain
from benchmarks.report import Report

TICKS = 600


def crowded(world: ow.World, count: int, **options: object) -> ow.Simulation:
    """A simulation with movers all over the largest island, each bound for a cell of its own."""
    sim, random = ow.Simulation(world, **options), np.random.default_rng(0)
    *face, v, u = np.nonzero(sim.navigator.islands() == 1)
    cells = np.stack([*face, u, v], 1)
    sim.movers.send(sim.movers.spawn(random.choice(cells, count)), random.choice(cells, count))
    return sim


def under_way(world: ow.World, count: int, threads: int) -> ow.Simulation:
    """The same once every mover has its first route. The ticks that follow have the standard budget."""
    sim = crowded(world, count, threads=threads)
    budget, sim.movers.plan_budget = sim.movers.plan_budget, 10**9
    sim.step()
    assert len(sim.movers.waiting) == 0
    sim.movers.plan_budget = budget
    sim.step(10)
    return sim


def tick_seconds(sim: ow.Simulation, ticks: int = TICKS) -> NDArray[np.float64]:
    readings = [time.perf_counter()]
    for _ in range(ticks):
        sim.step()
        readings.append(time.perf_counter())
    return np.diff(readings)


def growth(report: Report) -> None:
    costs = terrain.costs(512)
    small, large = (tick_seconds(under_way(ow.World.from_costs(costs), count, 1)).mean() for count in (500, 5000))
    report.row("500 movers at 512²: mean tick", small / report.W, "W", at_most=0.025)
    report.row("5,000 movers against 500", large / small, "×", at_most=12)


def storm(report: Report) -> None:
    means = {}
    for count in (1000, 10_000, 100_000):
        sim = under_way(ow.generate_planet(0, 256), count, 2)
        sim.weather.rain()
        ticks = tick_seconds(sim) / report.W
        means[count], name = ticks.mean(), f"{count:,} movers on a planet of 256, rain and springs, two threads"
        report.row(f"{name}: mean", means[count], "W", at_most={10_000: 0.8, 100_000: 1.6}.get(count))
        report.row(f"{name}: p99", np.percentile(ticks, 99), "W", at_most=1.6 if count == 10_000 else None)
        if count // 10 in means:
            report.row(f"{count:,} movers against {count // 10:,}", means[count] / means[count // 10], "×", at_most=12)


def mud(report: Report) -> None:
    sim = under_way(ow.generate_planet(0, 256), 10_000, 2)
    sim.weather.rain()
    land, ticks = sim.navigator.is_walkable() & (sim.world.tile() != ow.Tile.FLOOR), []
    while len(ticks) < 10 or (sim.world.wetness()[land] < 2).mean() > 0.01:
        ticks.append(tick_seconds(sim, 32))
    report.row("10,000 movers: worst tick until all land is mud", np.max(ticks) / report.W, "W", at_most=1.6)


def journeys(report: Report) -> None:
    means = []
    for uniform_cost in (False, True):
        sim = crowded(ow.World.from_costs(terrain.costs(512)), 200, uniform_cost=uniform_cost)
        times: list[int] = []
        while len(times) < len(sim.movers):
            times += [sim.tick] * len(sim.step(10).arrived)
        means.append(np.mean(times))
    report.row("Journeys at 512²: time saved against uniform cost", 100 * (1 - means[0] / means[1]), "%", at_least=0)


def run(report: Report) -> None:
    ow.warm_up()
    for part in (growth, storm, mud, journeys):
        part(report)
