"""Water: a dam break, a planet awash, water at rest, and a spring that runs into the sea."""

from time import perf_counter

import numpy as np

import orbway as ow

_SEA_SIDES = (128, 1024)
_SPRING_TICKS = 6000


def _seconds(simulation: ow.Simulation, ticks: int) -> float:
    start = perf_counter()
    simulation.step(ticks)
    return perf_counter() - start


def _warm_up() -> None:
    simulation = ow.Simulation(ow.World.flat(8, 8, sea_level=1.0))
    simulation.water.pour((1, 1), 1.0)
    simulation.water.add_source((2, 2), 1.0)
    simulation.step(64)


def dam_break(flooded: np.ndarray) -> tuple[ow.Simulation, float]:
    """Runs until the water rests, and gives the seconds that took."""
    simulation = ow.Simulation(ow.World.flat(*flooded.shape), threads=1)
    simulation.water.pour(flooded, 12.0)
    start = perf_counter()
    while not simulation.water.at_rest:
        simulation.step()
    return simulation, perf_counter() - start


def planet_awash(threads: int) -> tuple[float, float]:
    """Seconds a tick with deep, rough water over a whole planet, and the share of its cells that still flow."""
    random = np.random.default_rng(0)
    world = ow.World.planet(256 * 2 / np.pi, 256, heights=lambda up: 30 * np.sin(9 * up).prod(axis=1))
    simulation = ow.Simulation(world, threads=threads)
    simulation.water.pour(np.ones(world.shape, bool), random.uniform(2, 6, world.shape))
    simulation.step()
    seconds = _seconds(simulation, 63)
    before = world.water_depth()
    seconds += _seconds(simulation, 1)
    return seconds / 64, float(np.mean(world.water_depth() != before))


def spring_by_the_sea(side: int) -> float:
    """Seconds a tick for a stream down the same beach, once it has reached a sea of `side` × `side`."""
    heights = np.tile(np.maximum(2.4 - 0.1 * np.arange(side), -5), (side, 1))
    simulation = ow.Simulation(ow.World.flat(side, side, heights=heights, sea_level=0.0), threads=1)
    simulation.water.add_source((2, side // 2), 0.5)
    simulation.step(600)
    return _seconds(simulation, _SPRING_TICKS) / _SPRING_TICKS


def run(report) -> None:
    _warm_up()
    for name, quarter in (("a strip", np.s_[:, :64]), ("a corner", np.s_[:128, :128])):
        flooded = np.zeros((256, 256), bool)
        flooded[quarter] = True
        simulation, seconds = dam_break(flooded)
        report.row(f"256² dam break from {name}: time to rest", simulation.tick, "ticks", at_most=2000)
        report.row(f"256² dam break from {name}: in all", seconds / report.W, "W", at_most=150)
    simulation.profile.reset()
    simulation.step(100)
    report.row("Resting water: cells visited", simulation.profile["Water"].count, "a tick", at_most=0)

    seconds, flowing = planet_awash(threads=2)
    report.row("Planet of 256 cells awash: cells that flow", 100 * flowing, "%", at_least=95)
    report.row("Planet of 256 cells awash: a tick on two threads", seconds / report.W, "W", at_most=1)
    report.row("Planet of 256 cells awash: a tick on one thread", planet_awash(threads=1)[0] / report.W, "W")

    small, large = map(spring_by_the_sea, _SEA_SIDES)
    report.row(f"Spring into a {_SEA_SIDES[0]}² sea: a tick", small / report.W, "W")
    report.row(f"Spring into a {_SEA_SIDES[1]}² sea: against that", large / small, "×", at_most=2)
