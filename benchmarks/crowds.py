"""What a tick costs with crowds of several sizes, on a map of costs and on a planet in the rain, and after a shock."""

import pickle
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import orbway as ow
from benchmarks import terrain
from benchmarks.report import Report

TICKS = 600
NEAR_GATE, FAR_GATE = ([(256, y) for y in range(top, top + 5)] for top in (254, 6))


def crowded(world: ow.World, count: int, **options: object) -> ow.Simulation:
    """A simulation with movers all over the largest island, each bound for a cell of its own."""
    sim, random = ow.Simulation(world, **options), np.random.default_rng(0)
    cells = land(sim)
    sim.movers.send(sim.movers.spawn(random.choice(cells, count)), random.choice(cells, count))
    return sim


def under_way(world: ow.World, count: int, threads: int) -> ow.Simulation:
    return routed(crowded(world, count, threads=threads))


def routed(sim: ow.Simulation) -> ow.Simulation:
    """Once every mover has its first route. The ticks that follow have the standard budget."""
    budget, sim.movers.plan_budget = sim.movers.plan_budget, 10**9
    sim.step()
    assert len(sim.movers.waiting) == 0
    sim.movers.plan_budget = budget
    sim.step(10)
    return sim


def tick_seconds(
    sim: ow.Simulation, ticks: int = TICKS, orders: Callable[[], object] = lambda: None
) -> NDArray[np.float64]:
    """The `orders` before each tick count toward it."""
    readings = [time.perf_counter()]
    for _ in range(ticks):
        orders()
        sim.step()
        readings.append(time.perf_counter())
    return np.diff(readings)


def land(sim: ow.Simulation) -> NDArray[np.int64]:
    """The cells of the largest island."""
    *face, v, u = np.nonzero(sim.navigator.islands() == 1)
    return np.stack([*face, u, v], 1)


def divided(goals: int) -> ow.Simulation:
    """10,000 movers on their way from the west of the 512² grid to so many goals in the east, through two gates."""
    costs, random = terrain.costs(512).copy(), np.random.default_rng(0)
    costs[:, 256] = 0
    for _, y in NEAR_GATE + FAR_GATE:
        costs[y, 246:267] = 10
    sim = ow.Simulation(ow.World.from_costs(costs), threads=1)
    cells = land(sim)
    west, east = cells[cells[:, 0] < 240], cells[cells[:, 0] > 272]
    sim.movers.send(sim.movers.spawn(random.choice(west, 10_000)), random.choice(east, goals))
    return routed(sim)


def shock(report: Report, name: str, sim: ow.Simulation) -> None:
    """Report the ticks after an edit, and how many of those with no way know it after 30."""
    movers, ticks = sim.movers, tick_seconds(sim, 30)
    cut_off = np.array([not sim.navigator.reachable(*ends) for ends in zip(movers.cells, movers.goals, strict=True)])
    if cut_off.any():
        known = 100 * (movers.states[cut_off] == ow.MoverState.STUCK).mean()
        report.row(f"{name}: of {cut_off.sum():,} with no way, stuck after 30 ticks", known, "%", at_least=100)
    report.row(f"{name}: worst tick", max(*ticks, *tick_seconds(sim, 60)) / report.W, "W", at_most=2)


def copy_of(sim: ow.Simulation) -> ow.Simulation:
    """On one thread, with its tables built."""
    copy: ow.Simulation = pickle.loads(pickle.dumps(sim))
    copy._traffic.prepare()
    copy.step(10)
    return copy


def shocks(report: Report) -> None:
    scattered = divided(10_000)
    for name, sim, gates in (
        ("Both gates close on 10,000", copy_of(scattered), NEAR_GATE + FAR_GATE),
        ("One gate of two closes on 10,000", copy_of(scattered), NEAR_GATE),
        ("The same with one goal", divided(1), NEAR_GATE),
    ):
        sim.world.paint(gates, ow.Tile.WALL)
        shock(report, name, sim)
    sim = scattered
    # The wall holds the water in. It runs on into the dry gateways, and floods those again that were put there.
    sim.world.paint([(255, y) for y in range(512)], ow.Tile.WALL)
    sim.world.set_water((np.indices((512, 512))[1] < 255) & (terrain.costs(512) > 0), 7)
    shock(report, "10,000 are flooded at once", sim)


def chase(order: str) -> NDArray[np.float64]:
    """The ticks of 300 movers on the 512² grid that keep getting orders."""
    sim, random = ow.Simulation(ow.World.from_costs(terrain.costs(512)), threads=1), np.random.default_rng(0)
    movers, cells = sim.movers, land(sim)
    prey = movers.spawn(random.choice(cells, 300 if order == "follow one each" else 1), 5)
    pack = movers.spawn(random.choice(cells, 300), 6)
    movers.send(prey, random.choice(cells, len(prey)))
    movers.follow(pack, prey)

    def orders() -> None:
        if "re-sent" in order:
            movers.send(pack, movers.cells[0])
        elif "new goals" in order and sim.tick % 60 == 0:
            movers.send(pack, random.choice(cells, len(pack)))

    return tick_seconds(routed(sim), TICKS, orders)


def chases(report: Report) -> None:
    for order in ("follow one", "follow one each", "are re-sent to one in every tick", "get new goals every second"):
        report.row(f"300 movers {order}: p99", np.percentile(chase(order), 99) / report.W, "W", at_most=0.3)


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
        report.row(f"{name}: mean", means[count], "W", at_most={10_000: 0.8, 100_000: 1}.get(count))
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
    for part in (growth, shocks, chases, storm, mud, journeys):
        part(report)
