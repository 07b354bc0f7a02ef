"""Every public call and command, on a small world and a large one: what costs more than its work, or grows needlessly.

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

import orbway as ow
from benchmarks import terrain
from benchmarks.report import Report, seconds

SMALL, LARGE, ROUNDS = 100, 1500, 30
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
world.cell_at(point)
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
world.cells_in(square, crs="metres", sparse=True)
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
nav.cost_field(a, 8).isochrones([5])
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
field --from 0,0 --out costs.npy
corridor --from 0,0 --to {far},{far} --out corridor.npy
simulate --ticks 60
"""


def scene(size: int, folder: Path) -> dict[str, Any]:
    """What the statements name: gentle hills with walls and mud, that are cleared round each of the `spots`."""
    random, costs = np.random.default_rng(size), terrain.generated_costs(size).copy()
    y, x = np.indices(costs.shape)
    heights = (np.sin(x / 17) + np.cos(y / 23)).astype(np.float32)
    spots = random.permutation(np.argwhere((x % 16 == 5) & (y % 12 == 3) & (x < size - 16) & (y < size - 12)))
    for top, left in spots[:ROUNDS]:
        costs[top - 2 : top + 3, left - 2 : left + 11], costs[top + 3 : top + 8, left : left + 5] = 10, 0
    costs[:2, :2] = costs[-2:, -2:] = 10
    world = ow.World.from_costs(costs, heights=heights)
    sim, mask = ow.Simulation(world, threads=1), costs > 0
    return {"ow": ow, "pickle": pickle, "folder": folder, "ids": [], "spots": spots[:, ::-1].tolist()} | {
        "costs": costs,
        "heights": heights,
        "mask": mask,
        "cells": np.argwhere(mask)[:, ::-1],
        "world": world,
        "nav": ow.Navigator(world),
        "sim": sim,
        "movers": sim.movers,
    }


def timings(table: str, names: dict[str, Any], rounds: int) -> Iterator[tuple[str, float, float]]:
    """Each statement, with the seconds of its first run in the scene and the median of the others."""
    for statement in table.strip().splitlines():
        code, times = compile(statement, statement, "exec"), []
        for i, (x, y) in enumerate(names["spots"][:rounds]):
            ring = [(x, y), (x + 3, y), (x + 3, y + 2), (x, y + 2), (x, y)]
            names.update(i=i, a=(x, y), b=(x + 1, y), c=(x + 8, y), rock=(x + 2, y + 5), point=ow.Point(x, y, 0))
            names["square"] = {"type": "Polygon", "coordinates": [ring]}
            times.append(seconds(partial(exec, code, names)))
        yield statement, times[0], float(np.median(times[1:]))


def nearby(report: Report, folder: Path) -> None:
    """Calls about a few cells, whose time shouldn't depend on the world's size."""
    list(timings(NEARBY, scene(SMALL, folder), 3))
    small, large = (list(timings(NEARBY, scene(size, folder), ROUNDS)) for size in (SMALL, LARGE))
    print(f"  {'µs, at ' + f'{SMALL}² and {LARGE}²':<58}{'first':>8}{'warm':>8}{'first':>10}{'warm':>8}")
    for (statement, *first), (_, *second) in zip(small, large, strict=True):
        print(
            f"  {statement:<58}{first[0] * 1e6:8.0f}{first[1] * 1e6:8.1f}{second[0] * 1e6:10.0f}{second[1] * 1e6:8.1f}"
        )
    growth, worst = max((big[2] / little[2], big[0]) for little, big in zip(small, large, strict=True))
    report.row(f"Grows most with the world: {worst}", growth, "×", at_most=3)
    report.row("The geometric mean of the warm calls", np.exp(np.log([row[2] for row in large]).mean()) * 1e6, "µs")


def everywhere(folder: Path) -> None:
    list(timings(EVERYWHERE, scene(SMALL, folder), 2))
    small, large = (list(timings(EVERYWHERE, scene(size, folder), 2)) for size in (SMALL, LARGE))
    print(f"  {'ns for each cell, at ' + f'{SMALL}² and {LARGE}²':<58}{'first':>8}{'warm':>8}{'first':>10}{'warm':>8}")
    for (statement, *first), (_, *second) in zip(small, large, strict=True):
        figures = np.array([first, second]) * 1e9 / [[SMALL**2], [LARGE**2]]
        print("  {:<58}{:8.1f}{:8.1f}{:10.1f}{:8.1f}".format(statement, *figures.flat))


def commands(report: Report, folder: Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(Path(ow.__file__).parents[1])}
    for size in (SMALL, LARGE):
        ow.save(scene(size, folder)["world"], folder / "map.orbway")
        for command, *options in map(str.split, COMMANDS.format(far=size - 1).strip().splitlines()):
            words = [sys.executable, "-m", "orbway", command, "map.orbway", *options]
            run = partial(subprocess.run, words, cwd=folder, env=environment, check=True, capture_output=True)
            report.row(f"orbway {command} at {size}²", min(seconds(run), seconds(run)), "s")


def run(report: Report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        nearby(report, Path(folder))
        everywhere(Path(folder))
        commands(report, Path(folder))
