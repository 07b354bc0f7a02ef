"""Small programs that between them call every kernel, with every signature. Each is a group of the catalogue.

Their order is that in which the background compiles. A group has only the kernels that no earlier one called, so what
most programs need comes first.
"""

import tempfile
from pathlib import Path

import numpy as np
import rasterio

import orbway as ow
from orbway.render._storm import Storm
from orbway.routing._field import touching_goals
from orbway.simulation._simulation import LONG, rehearse_movers
from orbway.simulation.movers.planning._time_left import seconds_left
from orbway.viewer._sandbox import Sandbox
from orbway.viewer._sections import section_of
from orbway.world._conditioning import breach_pits, fill_gaps

START, GOAL = (0, 0), (LONG - 1, 7)


def _world():
    return ow.World.flat(LONG, 8, heights=np.zeros((8, LONG)), levels=range(2), sea_level=-1)


def _paged():
    return ow.World.planet(1e6, 10**6, memory_budget=1 << 26)


def routes():
    world = ow.World.flat(LONG, 8)
    world.paint((80, 3), ow.Tile.WALL)
    _ = ow.Navigator(world).route(START, GOAL).length
    world.set_friction((40, 7), 2.0)
    for algorithm in ("hpa", "astar"):
        _ = ow.Navigator(world).route(START, GOAL, algorithm).length


def crowds():
    """The demo's storm, which has what most games need."""
    sim = ow.Simulation(ow.generate_planet(0, 64), threads=1)
    storm = Storm(sim, 200, 0)
    for frame in range(6):
        storm.pass_on((frame + 1) / 6)
    sim.movers.stop(sim.movers.ids)
    _ = sim.world.water_depth(), sim.movers.positions


def worlds():
    ow.generate_colony(seed=1, size=32)
    world = _world()
    for getter in (world.move_cost, world.slope, world.water_depth, world.flow_direction):
        getter(START)
    navigator = ow.Navigator(world)
    navigator.route(START, GOAL).sample(LONG)
    navigator.nearest(START, [GOAL, (5, 5)])
    navigator.cost_field(GOAL).route(START)
    navigator.neighbors(START)
    while not navigator._cache.guides.landmarks.distance.size:
        navigator.route(START, GOAL)
    ow.Navigator(world).is_walkable([START, GOAL])
    navigator._cache.update(hierarchy=True)
    held = navigator.route(START, GOAL)
    world.set_friction((40, 7), 2.0)
    world.add_fence((50, 7), (51, 7))
    world.add_link((60, 0), (70, 0), 1.0, both_ways=False)
    world.paint([(80, y) for y in range(1, 8)], ow.Tile.WALL)
    _ = held.waypoints, world.fences, navigator.route(START, GOAL), navigator.islands()
    navigator.why_blocked((80, 1))
    navigator.snap((80, 1))
    world.add_fence([(90, y) for y in range(8)], [(91, y) for y in range(8)])
    navigator.why_unreachable(START, GOAL)


def simulations():
    world = _world()
    sim = ow.Simulation(world, threads=1)
    world.fill_basins()
    world.set_water((20, 2), 3)
    world.paint((20, 2), ow.Tile.WALL)
    world.set_ground((21, 2), 0.1)
    sim.water.pour((24, 2), 0.5)
    sim.water.add_source((28, 2), 0.1)
    sim.water.add_drain((29, 2))
    sim.water.add_pump((28, 2), (32, 2), 0.1)
    sim.weather.runoff_rate = 0.001
    sim.weather.rain()
    movers = sim.movers
    movers.send(movers.spawn(START), (LONG - 1, 0))
    movers.send(movers.spawn([(1, y) for y in range(8)]), (9, 4))
    movers.follow(movers.spawn((3, 3)), 0)
    movers.send(movers.spawn((4, 4)), (30, 4), within=3.0)
    sim.step(2)
    world.paint([START, (5, 4)], ow.Tile.WALL)
    sim.step(40)
    _ = movers.interpolated_positions, sim.state_hash()
    sim.restore(sim.snapshot())
    rehearse_movers(False)
    with tempfile.TemporaryDirectory() as folder:
        ow.save(sim, Path(folder, "game.orbway"))
        ow.load(Path(folder, "game.orbway")).step()


def pictures():
    for world, start in ((ow.generate_planet(1, 16), (0, 1, 1)), (_world(), START)):
        ow.plot(ow.Simulation(world, threads=1))
        ow.plot(ow.Navigator(world).cost_field(start))
    ow.plot(ow.generate_planet(1, 16), view="globe")
    blocks = ow.generate_planet(1, 16, voxels=True)
    ow.plot(blocks)
    section_of(blocks._store.terrain.tile, blocks._store.columns, np.arange(2), 1)


def queries():
    world = _world()
    navigator = ow.Navigator(world)
    navigator.route(START, GOAL, "any_angle").sample(LONG)
    ow.Navigator(ow.World.planet(100, 8)).nearest((0, 0, 0), [(0, 7, 3), (0, 2, 7)], "any_angle")
    navigator.cost_field(GOAL, any_angle=True).route(START)
    touching_goals(navigator.cost_field([START, GOAL]))
    navigator.cost_matrix([START, GOAL], threads=1)
    _ = ow.Navigator(ow.World.flat(8, 8)).cost_field(START, 3, blocked=[(1, 1)]).cells
    # A sweep begins on open ground, and gives up on one winding corridor.
    winding = np.full((255, 1023), 10)
    winding[:, 129::2], winding[0, 129::4], winding[-1, 131::4] = 0, 10, 10
    ow.Navigator(ow.World.from_costs(winding)).cost_field(START, threads=1)
    navigator.raycast(START, GOAL)
    wary = ow.Navigator(world, ow.Walker(avoid={"fire": 2}))
    wary.route(START, GOAL).duration()
    wary.cost_field(GOAL).durations()
    paged, start, goal = ow.Navigator(_paged()), (0, 99, 99), (0, 99 + LONG, 99)
    paged.route(start, goal)
    paged.is_walkable(start)
    next(paged.journey(start, goal).legs())
    paged._cache.store.drop_oldest()
    paged.route(start, goal, within=3, partial=True)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "costs.npy"), np.full((256, 4096), 10, np.uint8))
        ow.Navigator(ow.load(path, kind="costs", memory_budget=1 << 24)).journey(START, (999, 7))
    world.paint([(80, y) for y in range(8)], ow.Tile.WALL)
    navigator.route(START, GOAL, partial=True, blocked=[(5, 0)])
    navigator.route(START, (60, 7), "any_angle", within=3, closes={(5, 0): 1})
    navigator.corridor(START, (60, 7))


def voxels():
    blocks = np.zeros((4, 4, 4), np.uint8)
    blocks[0] = blocks[1, :, 2:] = ow.Tile.ROCK
    ow.Navigator(ow.World.from_voxels(blocks)).route((0, 0, 1), (3, 3, 2))


def bodies():
    sim = ow.Simulation(ow.World.flat(6, 3), threads=1, tick_seconds=1)
    sim.world.paint([(x, 1) for x in range(1, 5)], ow.Tile.WALL)
    runner, _ = sim.movers.spawn([(0, 0), (2, 0)], [2, 0], radius=0.5)
    sim.movers.send(runner, (5, 0))
    sim.step(4)
    _ = sim.movers.positions
    sim.movers.send(sim.movers.ids, (0, 2), formation=True)
    sim.movers.steer(runner, (1, 0))
    sim.step()


def floods():
    sim = ow.Simulation(ow.World.flat(8, 8), threads=1, flow="manning")
    sim.water.pour((4, 4), 0.1)
    sim.water.add_culvert((4, 4), (6, 6), 1, 1)
    sim.world.add_bridge((2, 2), 1.0)
    sim.water.velocity((4, 4))
    sim.world.hazard((4, 4))
    sim.navigator.route((0, 0), (7, 0), closes=sim.forecast(sim.tick_seconds).closes)
    sim = ow.Simulation(ow.World.flat(3, 3, heights=[[-1, 1, 1], [1, -1, 1], [1, 1, 1]], sea_level=0, real=True))
    sim.water.pour((2, 2), 0.1)
    sim.step()
    sim = ow.Simulation(ow.World.planet(6e6, 10**7, sea_level=1, real=True, memory_budget=2**24), threads=1)
    sim.water.add_source((0, 5, 5), 1)
    sim.step()


def evacuations():
    sim = ow.Simulation(ow.World.flat(8, 3), threads=1, flow="manning", crowding=True, tick_seconds=1)
    sim.water.pour((4, 0), 0.1)
    forecast = sim.forecast(1, gauges=(4, 0))
    sim.movers.send(sim.movers.spawn([(0, 1)] * 40), (7, 1), closes=forecast)
    sim.movers.send(sim.movers.spawn((0, 2), radius=0.3), (7, 2), closes={(1, 0): 9.0})
    sim.step(2)
    sim.navigator.latest_departures([(7, 1)], forecast).route((0, 1))


def sight():
    for world in _world(), ow.World.flat(8, 8), ow.World.flat(8, 8, heights=np.eye(8)):
        world.viewshed((0, 0))
        world.sees((0, 0), (3, 3))


def commands():
    sim = ow.Simulation(_world(), threads=1)
    sim.movers.send(sim.movers.spawn(START), GOAL)
    sim.step()
    seconds_left(sim._traffic)
    Sandbox(sim, "", None).warm_up()
    ground, nowhere = np.pad([[0, np.nan]], 1, constant_values=1), np.zeros((3, 4), bool)
    breach_pits(fill_gaps(ground).heights, nowhere, nowhere, True)


def files():
    """Rasters are resampled in the precision that they are stored in."""
    values = np.full((2, 45, 90), 2)
    values[:, 22], values[1, :, 30] = -1, 90
    profile = {"crs": "EPSG:4326", "transform": rasterio.Affine(4, 0, -180, 0, -4, 90), "width": 90, "height": 45}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("heights.tif", "friction.tif")]
        for dtype in ("float32", "float64"):
            for path, each in zip(paths, values, strict=True):
                with rasterio.open(path, "w", count=1, dtype=dtype, nodata=-1, **profile) as file:
                    file.write(each, 1)
            ow.load(paths[0], friction=paths[1], cells=16)
            ow.load(paths[0], cells=10**6).ground((0, 5, 5))


ACTS = {
    act.__name__: act
    for act in (
        routes,
        crowds,
        worlds,
        simulations,
        pictures,
        queries,
        voxels,
        bodies,
        floods,
        evacuations,
        sight,
        commands,
        files,
    )
}
