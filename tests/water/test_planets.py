import pickle

import numpy as np
import pytest

import orbway as ow
from tests.water.basins import balanced, settle

CELLS = 10_000_000


def test_earth_is_71_percent_sea_and_only_land_routes_are_found(data):
    pytest.importorskip("rasterio")
    earth = ow.load(data / "planets" / "etopo60.cdf", radius=6_371_000, cells=180, sea_level=0)
    tangents = 1 + np.tan(((np.arange(180) + 0.5) / 90 - 1) * np.pi / 4) ** 2
    areas = np.outer(tangents, tangents) / (np.add.outer(tangents, tangents) - 1) ** 1.5
    assert ((earth.water_depth() > 0) * areas).sum() / (6 * areas.sum()) == pytest.approx(0.71, abs=0.015)

    simulation, depths = ow.Simulation(earth), earth.water_depth()
    assert simulation.water.at_rest
    earth.set_ground((0, 0, 0), earth.ground((0, 0, 0)))
    simulation.step(40)
    assert (earth.water_depth() == depths).all()

    madrid = ow.LatLon(40.42, -3.70)
    assert simulation.navigator.route(madrid, ow.LatLon(39.90, 116.40)).status is ow.Status.FOUND
    assert simulation.navigator.route(madrid, ow.LatLon(-23.70, 133.88)).status is ow.Status.UNREACHABLE


def bowl(up):
    """A pit at a cube corner, with sides of one in ten."""
    return 0.1 * 6_371_000 * np.linalg.norm(up - 3**-0.5, axis=1).clip(max=1e-4)


def earth(**options):
    return ow.World.planet(6_371_000, CELLS, heights=bowl, memory_budget=2**24, **options)


def wander(world, steps):
    """Load far-off patches, so that earlier ones are dropped and slots are used again."""
    for step in range(steps):
        world.ground([(1, 5000 + 16 * index, 16 * step) for index in range(150)])


def test_a_lake_fills_a_corner_of_a_lazy_earth():
    world = earth()
    corner = world.cell_at(ow.Point(1e6, 1e6, 1e6))
    simulation = ow.Simulation(world)
    simulation.water.pour(corner, 60.0)
    settle(simulation)
    around = world.cell_at([ow.Point(*(3_678_298 + step)) for step in 3 * np.eye(3)])
    assert sorted(around[:, 0]) == [0, 2, 4]
    surfaces = world.ground(around) + world.water_depth(around)
    assert surfaces == pytest.approx([world.ground(corner) + world.water_depth(corner)] * 3, abs=0.01)
    assert world.water_depth(around).min() > 0.3
    assert world.loaded_chunks < 50


def test_the_sea_of_a_lazy_earth_takes_a_river_without_waking_up():
    world = earth(sea_level=50.0)
    mouth = (4, CELLS - 300, CELLS - 300)
    assert world.water_depth(mouth) == pytest.approx(50 - world.ground(mouth), abs=0.002)
    simulation = ow.Simulation(world)
    assert simulation.water.volume == 0
    simulation.water.add_source(mouth, 2.0)
    simulation.step(3000)
    simulation.water.remove_source(mouth)
    ledger = settle(simulation).water.ledger
    assert -ledger["sea"] > 0.9 * ledger["sources"]
    assert world.loaded_chunks < 100


@pytest.mark.parametrize("sea_level", [None, 1.0])
def test_results_do_not_depend_on_what_a_lazy_earth_has_loaded(sea_level):
    spring, far = (4, CELLS - 30, CELLS - 20), (1, 5000, 0)
    results = []
    for steps in (0, 4):
        simulation = ow.Simulation(earth(sea_level=sea_level, levels=range(-1, 1)))
        wander(simulation.world, steps)
        simulation.water.add_source(spring, 5.0)
        simulation.weather.snow()
        simulation.weather.rain(1.0, spring, radius=12)
        simulation.weather.runoff_rate = 0.01
        for stage in range(4):
            simulation.step(70)
            simulation.world.paint((4, CELLS - 28 + stage, CELLS - 19), ow.Tile.WALL)
            wander(simulation.world, steps)
            if steps and stage == 1:
                simulation = ow.Simulation._from_state(
                    pickle.loads(pickle.dumps(simulation.world)), simulation._state()
                )
            assert balanced(simulation)
        assert simulation.world.snow(far) == 1
        results.append(simulation.state_hash())
    assert results[0] == results[1]


def test_the_thinnest_shore_of_a_lazy_sea_weathers_alike_loaded_or_not():
    world = ow.World.planet(6_371_000, CELLS, sea_level=0.005, memory_budget=2**24)
    watched, unseen = (0, 0, 0), (1, 500, 500)
    world.ground(watched)
    simulation = ow.Simulation(world)
    simulation.weather.snow()
    simulation.step(300)
    assert world.move_cost(watched) == world.move_cost(unseen)
    assert world.snow([watched, unseen]).tolist() == [0, 0]


def test_queries_that_need_neighbours_make_room_on_a_full_lazy_earth():
    world = earth()
    for index in range(120):
        assert world.slope((1, 100 * index + 50, 50)) == 0
        assert not world.flow_direction((3, 100 * index + 50, 50)).any()
