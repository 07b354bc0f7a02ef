"""Evacuation: the map of latest departures, and a town's people through an hour of flood."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def write_town(folder: Path, size: int = 1024) -> list[str]:
    """The valley, built over in blocks of 40 m between streets of 10 m. Gives the arguments of its evacuation."""
    (sim, shelters), (y, x) = valley(size), np.indices((size, size))
    world = ow.World.flat(size, size, heights=sim.world.ground(), cell_size=5)
    from_river = np.abs(x - size // 2)
    is_built = (x % 10 > 1) & (y % 10 > 1) & (from_river > 10) & (from_river < 0.3 * size)
    world.paint(is_built, ow.Tile.WALL)
    ow.save(world, folder / "town.orbway")
    np.save(folder / "people.npy", is_built.astype(np.float32))
    (folder / "shelters.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in shelters))
    (folder / "river.csv").write_text("x,y\n" + "".join(f"{size // 2},{row}\n" for row in range(size)))
    (folder / "stage.csv").write_text("minutes,stage\n0,-1\n60,3\n")
    flags = "--stage river.csv=stage.csv --hours 1 --people people.npy --shelters shelters.csv --delay 0,20"
    return ["evacuate", "town.orbway", *flags.split()]


def _town(report: Report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        flags = "--total 100000 --threads 2 --earlier 0 --json"
        command = [sys.executable, "-m", "orbway", *write_town(Path(folder)), *flags.split()]
        began = time.perf_counter()
        record = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
        taken = time.perf_counter() - began
    report.row("orbway evacuate: 100,000 people on 1024², an hour of flood, two threads", taken, "s")
    report.row("  as a share of real time", taken / 3600, "×", at_most=0.1)
    report.row("  those who are safe at its end", 100 * record["safe"] / record["people"], "%")


def run(report: Report) -> None:
    _departures(report)
    _town(report)
