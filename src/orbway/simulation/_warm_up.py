"""Compiling every kernel that a game can reach, by playing a small one."""

import functools

import numpy as np

from orbway._interrupts import abandonable
from orbway.routing._navigator import Navigator
from orbway.routing._walker import Walker
from orbway.simulation._rehearsal import LONG, rehearse_movers
from orbway.simulation._simulation import Simulation
from orbway.store._tiles import Tile
from orbway.world._state import restore_world, world_state
from orbway.world._world import World

_LAZY_BYTES = 1 << 26


def warm_up() -> None:
    """Compile now, or load from the disk cache, all that worlds, routes and simulations run, so that no frame waits.

    Kernels are the same for every world, flat or round. The generators and the pictures compile on first use.
    """
    _play_once()


@functools.cache
@abandonable
def _play_once() -> None:
    world = World.flat(LONG, 8, heights=np.zeros((8, LONG)), levels=range(2), sea_level=-1)
    sim = Simulation(world, threads=1)
    _ask_questions(sim)
    _make_water(sim)
    _outrun_a_flood()
    _move_crowds(sim)
    _jam_a_gate()
    _edit_under_a_route(sim)
    rehearse_movers(Simulation, False)
    Simulation._from_state(restore_world(world_state(world)), sim._state()).step()


def _ask_questions(sim: Simulation) -> None:
    world, navigator, start, goal = sim.world, sim.navigator, (0, 0), (LONG - 1, 7)
    for getter in (world.move_cost, world.slope, world.water_depth, world.flow_direction):
        getter(start)
    for algorithm in ("hpa", "astar", "any_angle"):
        navigator.route(start, goal, algorithm).sample(LONG)
    navigator.nearest(start, [goal, (5, 5)])
    field = navigator.cost_field(goal)
    _ = field.route(start), field.allocation
    navigator.cost_matrix([start, goal], threads=1)
    navigator.neighbors(start)
    navigator.raycast(start, goal)
    wary = Navigator(world, Walker(avoid={"fire": 2}))
    wary.route(start, goal).duration()
    wary.cost_field(goal).durations()
    paged = Navigator(World.planet(1e6, 10**6, memory_budget=_LAZY_BYTES))
    paged.route((0, 99, 99), (0, 99 + LONG, 99))
    paged.is_walkable((0, 99, 99))
    next(paged.journey((0, 99, 99), (0, 99 + LONG, 99)).legs())


def _make_water(sim: Simulation) -> None:
    world = sim.world
    world.fill_basins()
    world.set_water((20, 2), 3)
    world.paint((20, 2), Tile.WALL)
    world.set_ground((21, 2), 0.1)
    sim.water.pour((24, 2), 0.5)
    sim.water.add_source((28, 2), 0.1)
    sim.water.add_drain((29, 2))
    sim.water.add_pump((28, 2), (32, 2), 0.1)
    sim.weather.runoff_rate = 0.001
    sim.weather.rain()


def _outrun_a_flood() -> None:
    sim = Simulation(World.flat(8, 8), threads=1, flow="manning")
    sim.water.pour((4, 4), 0.1)
    sim.water.velocity((4, 4))
    sim.navigator.route((0, 0), (7, 0), closes=sim.forecast(sim.tick_seconds).closes)


def _move_crowds(sim: Simulation) -> None:
    movers = sim.movers
    movers.send(movers.spawn((0, 0)), (LONG - 1, 0))
    movers.send(movers.spawn([(1, y) for y in range(8)]), (9, 4))
    movers.follow(movers.spawn((4, 7)), 0)
    sim.step(2)
    sim.world.paint([(0, 0), (5, 4)], Tile.WALL)
    sim.step(40)
    _ = movers.interpolated_positions


def _jam_a_gate() -> None:
    sim = Simulation(World.flat(6, 3), threads=1, tick_seconds=1)
    sim.world.paint([(x, 1) for x in range(1, 5)], Tile.WALL)
    runner, _ = sim.movers.spawn([(0, 0), (2, 0)], [2, 0], radius=0.5)
    sim.movers.send(runner, (5, 0))
    sim.step(4)
    _ = sim.movers.positions


def _edit_under_a_route(sim: Simulation) -> None:
    world, navigator, start, goal = sim.world, sim.navigator, (1, 7), (LONG - 1, 7)
    navigator._cache.update(hierarchy=True)
    held = navigator.route(start, goal)
    world.set_friction((40, 7), 2.0)
    world.add_fence((50, 7), (51, 7))
    world.add_link((60, 0), (70, 0), 1.0, both_ways=False)
    world.paint([(80, y) for y in range(1, 8)], Tile.WALL)
    _ = held.waypoints, world.fences, navigator.route(start, goal), navigator.islands()
    sim.step(2)
