"""Every public call and command, on small and large worlds: what costs more than its work, or grows when it needn't.

The calls of a table run in order, so a later one may undo an earlier one. Each time `a` is a new open cell, `b` the one
east of it, `c` one eight cells off, and `rock` lies inside a block of walls.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import orbway as ow
from benchmarks import terrain
from benchmarks.report import Report, seconds

SMALL, LARGE, ROUNDS = 100, 1500, 30
EARTH = 6_371_000
NEARBY = """
world.tile(a)
world.move_cost(a)
world.friction(a)
world.ground(a)
world.slope(a)
world.wetness(a)
world.snow(a)
world.water_level(a)
world.water_depth(a)
world.flow_direction(a)
world.position(a)
world.cell_at(ow.Point(*world.position(a)))
world.move_cost([a, b, c])
world.paint(a, ow.Tile.BUSH)
world.paint([a, b], ow.Tile.AIR)
world.set_cost(a, 12)
world.set_friction(a, 1.5)
world.set_ground(a, world.ground(a) + 0.01)
world.set_wetness(a, 1)
world.set_snow(a, 1)
world.add_link(a, c, 3)
world.remove_link(a, c)
world.add_fence(a, b)
world.remove_fence(a, b)
world.add_zone("yard", a)
world.remove_zone("yard", a)
world.links, world.fences, world.zones
world.set_water(a, 1)
world.add_spring(a, 1); world.remove_spring(a)
world.add_drain(a); world.remove_drain(a)
world.cells_in(square, crs=None if world.is_planet else "metres", sparse=True)
nav.is_walkable(a)
nav.why_blocked(rock)
nav.snap(a)
nav.snap(rock)
nav.neighbors(a)
nav.raycast(a, c)
nav.reachable(a, c)
nav.why_unreachable(a, rock)
world.set_cost(b, 0); nav.is_walkable(b)
world.set_cost(b, 10); nav.reachable(a, c)
nav.route(a, c)
nav.route(a, c).waypoints
nav.route(a, c).positions
nav.route(a, c).duration()
nav.route(a, c).sample(1)
nav.route(a, c, "any_angle")
nav.route(a, rock, partial=True)
nav.route(a, c, adjacent=True)
nav.route(a, c, within=3)
nav.route(a, c, via=[b])
nav.route(a, c, blocked=[b])
nav.route(a, c, closes={b: 0})
nav.routes([a, b], c)
nav.nearest(a, [b, c])
list(nav.journey(a, c).legs())
ow.find_path(a, c, nav)
nav.cost_field(a, 8).cells
nav.cost_field(a, 8).cost_at(b)
nav.cost_field(a, 8).route(b)
world.is_planet or nav.cost_field(a, 8).isochrones([5])
nav.corridor(a, c, 15, sparse=True)
nav.cost_matrix([a, b, c])
ids.extend(movers.spawn(a).tolist())
movers.send(ids[i], c)
sim.step()
movers.waypoints(ids[i])
movers.why_stuck(ids[i])
movers.set_speed(ids[i], 2)
movers.follow(ids[i], ids[i - 1])
movers.stop(ids[i])
movers.teleport(ids[i], b)
movers.positions
movers.cells
movers.velocities
movers.goals, movers.states, movers.ids
movers.remove(ids[i])
movers.spawn(a, radius=0.3)
sim.water.pour(a, 0.1)
sim.water.volume
sim.water.add_source(a, 1); sim.water.remove_source(a)
sim.water.add_pump(a, c, 1); sim.water.remove_pump(a, c)
sim.weather.rain(region=a, radius=5)
sim.weather.rainfall(a)
sim.weather.clear(region=a, radius=5)
sim.restore(sim.snapshot())
ow.gravity_direction((0, 0, 0), (3, 4, i))
ow.great_circle_distance((1, 0, 0), (0, 1, i), (0, 0, 0), 1)
"""
EVERYWHERE = """
ow.World.from_costs(costs, heights=heights)
world.tile()
world.move_cost()
world.ground()
world.slope()
world.position()
world.water_depth()
world.tile(cells)
world.paint(mask, ow.Tile.BUSH if i % 2 else ow.Tile.AIR)
world.set_cost(mask, costs)
world.set_friction(mask, 1 + i)
world.set_ground(mask, heights + i)
world.set_snow(mask, i % 2)
world.add_zone("park", mask); world.remove_zone("park")
nav.is_walkable()
nav.islands()
nav.cost_field(a).costs
pickle.loads(pickle.dumps(world))
ow.save(world, folder / "world.orbway")
ow.load(folder / "world.orbway")
ow.plot(world, folder / "world.png")
world.fill_sea(-1 - i)
world.fill_basins()
sim.state_hash()
"""
COMMANDS = """
info
route --from 0,0 --to {far},{far} --snap
field --from 0,0 --output costs.npy
corridor --from 0,0 --to {far},{far} --output corridor.npy
matrix places.csv
simulate --ticks 60
"""


def scene(size: int, folder: Path) -> dict[str, Any]:
    """What the statements name: gentle hills with walls and mud, that are cleared round each of the `spots`."""
    random, costs = np.random.default_rng(size), terrain.generated_costs(size).copy()
    y, x = np.indices(costs.shape)
    heights = (np.sin(x / 17) + np.cos(y / 23)).astype(np.float32)
    spots = random.permutation(np.argwhere((x % 16 == 5) & (y % 12 == 3) & (x < size - 16) & (y < size - 12)))[:ROUNDS]
    for top, left in spots:
        costs[top - 2 : top + 3, left - 2 : left + 11], costs[top + 3 : top + 8, left : left + 5] = 10, 0
    costs[:2, :2] = costs[-2:, -2:] = 10
    grids = {"costs": costs, "heights": heights, "mask": costs > 0, "cells": np.argwhere(costs)[:, ::-1]}
    return _names(ow.World.from_costs(costs, heights=heights), spots[:, ::-1].tolist()) | grids | {"folder": folder}


def earth() -> dict[str, Any]:
    """The same on a lazy planet of one-metre cells."""
    world = ow.World.planet(EARTH, 10_000_000, heights=ow.PlanetTerrain(seed=0, radius=EARTH))
    spots = [(1, 3_000_000 + 37 * i, 4_000_000 + 21 * i) for i in range(ROUNDS)]
    world.paint([(1, u + i, v + 3 + j) for _, u, v in spots for i, j in np.ndindex(5, 5)], ow.Tile.WALL)
    return _names(world, spots)


def _names(world: ow.World, spots: list[Any]) -> dict[str, Any]:
    sim = ow.Simulation(world, threads=1)
    modules, nav = {"ow": ow, "pickle": pickle}, ow.Navigator(world)
    return modules | {"world": world, "nav": nav, "sim": sim, "movers": sim.movers, "ids": [], "spots": spots}


def timings(table: str, names: dict[str, Any], rounds: int) -> Iterator[tuple[float, float]]:
    """For each statement, the seconds of its first run in the scene and the median of the others."""
    world = names["world"]
    for statement in table.strip().splitlines():
        code, times = compile(statement, statement, "exec"), []
        for i, (*face, x, y) in enumerate(names["spots"][:rounds]):
            ring = [(*face, x + across, y + down) for across, down in ((0, 0), (3, 0), (3, 2), (0, 2), (0, 0))]
            corners = world.latlon(ring)[:, ::-1].tolist() if world.is_planet else ring
            names.update(i=i, a=ring[0], b=(*face, x + 1, y), c=(*face, x + 8, y), rock=(*face, x + 2, y + 5))
            names["square"] = {"type": "Polygon", "coordinates": [corners]}
            times.append(seconds(partial(exec, code, names)))
        yield times[0], float(np.median(times[1:]))


def _print(title: str, table: str, figures: NDArray[np.float64]) -> None:
    """`figures` is indexed [scene, statement, first or warm]."""
    print(f"  {title:<80}" + f"{'first':>10}{'warm':>8}" * len(figures))
    for statement, row in zip(table.strip().splitlines(), figures.swapaxes(0, 1), strict=True):
        print(f"  {statement:<80}" + "".join(f"{first:10.0f}{warm:8.1f}" for first, warm in row))


def nearby(report: Report, folder: Path) -> None:
    """Calls about a few cells, whose time shouldn't depend on the world's size."""
    for names in (scene(SMALL, folder), earth()):
        list(timings(NEARBY, names, 3))
    scenes = scene(SMALL, folder), scene(LARGE, folder), earth()
    figures = 1e6 * np.array([list(timings(NEARBY, names, ROUNDS)) for names in scenes])
    _print(f"µs at {SMALL}², at {LARGE}² and on a lazy Earth", NEARBY, figures)
    small, large, lazy = figures[..., 1]
    report.row(f"Warm calls that take over thrice as long at {LARGE}²", np.sum(large > 3 * small), at_most=0)
    for name, times in ((f"at {LARGE}²", large), ("on the lazy Earth", lazy)):
        report.row(f"The geometric mean of the warm calls {name}", np.exp(np.log(times).mean()), "µs")


def everywhere(folder: Path) -> None:
    list(timings(EVERYWHERE, scene(SMALL, folder), 2))
    figures = [np.array(list(timings(EVERYWHERE, scene(size, folder), 2))) / size**2 for size in (SMALL, LARGE)]
    _print(f"ns for each cell, at {SMALL}² and at {LARGE}²", EVERYWHERE, 1e9 * np.array(figures))


def commands(report: Report, folder: Path) -> None:
    """Most of a small one's time goes on importing Numba and Typer."""
    environment = os.environ | {"PYTHONPATH": str(Path(ow.__file__).parents[1])}
    for size in (SMALL, LARGE):
        ow.save(scene(size, folder)["world"], folder / "map.orbway")
        (folder / "places.csv").write_text(f"name,x,y\nhere,0,0\nthere,{size - 1},{size - 1}\n")
        for command, *options in map(str.split, COMMANDS.format(far=size - 1).strip().splitlines()):
            words = [sys.executable, "-m", "orbway", command, "map.orbway", *options]
            run = partial(subprocess.run, words, cwd=folder, env=environment, check=True, capture_output=True)
            report.row(f"orbway {command} at {size}²", min(seconds(run), seconds(run)), "s")


def run(report: Report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        nearby(report, Path(folder))
        everywhere(Path(folder))
        commands(report, Path(folder))
