"""Evacuation: the map of latest departures."""

import numpy as np
from scipy import ndimage

import orbway as ow
from benchmarks.report import Report, side_by_side


def valley(size: int) -> tuple[ow.Simulation, list[tuple[int, int]]]:
    """Rolling ground of 5 m cells that a rising river floods, and shelters on its slopes."""
    y, x = np.indices((size, size)) / size
    bumps = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(size, size)), 6)
    heights = 40 * (x - 0.5) ** 2 - y + 0.2 * bumps / bumps.std()
    sim = ow.Simulation(ow.World.flat(size, size, heights=heights, cell_size=5), tick_seconds=10)
    sim.water.set_stage([(size // 2, row) for row in range(size)], [(0, -1), (3600, 3)])
    return sim, [(column, row * size // 8) for column in (size // 16, size - size // 16) for row in (1, 3, 5, 7)]


def _departures(report: Report) -> None:
    sim, shelters = valley(1024)
    nav, forecast = sim.navigator, sim.forecast(3600)
    calls = (
        lambda: nav.latest_departures(shelters, forecast).times,
        lambda: nav.cost_field(shelters, threads=1).costs,
    )
    ours, field = side_by_side(calls, [()], 5)
    report.row("Cells of 1024² that an hour's flood closes", 100 * np.isfinite(forecast.closes).mean(), "%")
    report.row("The map of latest departures", ours * 1000, "ms")
    report.row("  against a cost field's time, both on one thread", ours / field, "×", at_most=3)


def run(report: Report) -> None:
    _departures(report)
