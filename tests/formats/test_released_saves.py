"""Files that a release wrote keep opening, whole. The files in saves/ are never written again."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import orbway as ow

SAVES = Path(__file__).with_name("saves")


def test_a_version_1_simulation_keeps_its_world():
    world = ow.load(SAVES / "version1-storm.orbway").world
    assert (world.shape, world.levels, world.cell_size) == ((4, 12), range(2), 2)
    assert world.ground()[2].tolist() == [x / 4 for x in range(12)]
    assert world.tile([(4, 0, 0), (8, 0, 0), (8, 1, 0), (9, 0, 1), (10, 0, 1)]).tolist() == [4, 3, 6, 7, 5]
    assert world.move_cost()[1].tolist() == [17] * 9 + [12] * 3
    assert (world.wetness((0, 0)), world.wetness((3, 0)), world.snow((10, 2))) == (3, 2, 1)
    assert world.places == {"well": (0, 0, 0)}
    assert world.links == [ow.Link((0, 3, 0), (11, 3, 0), 1.5, both_ways=False)]
    assert (world.springs, world.drains) == ({(5, 3, 0): 0.05}, {(3, 3, 0): np.inf})
    world.set_wetness((6, 3), 0)
    assert world.move_cost((6, 3)) == 2


def test_a_version_1_simulation_goes_on_from_mid_storm():
    sim = ow.load(SAVES / "version1-storm.orbway")
    assert (sim.tick, sim.water.volume, sim.water.ledger["drains"]) == (240, 126_233, -16_308)
    assert (sim.weather.rainfall((0, 0)), sim.weather.snowfall((10, 2))) == (1, 1)
    assert sim.movers.ids.tolist() == [0, 2, 3]
    assert sim.movers.states.tolist() == [ow.MoverState.MOVING, ow.MoverState.IDLE, ow.MoverState.ARRIVED]
    assert sim.movers.speeds.tolist() == [1.4, 1.4, 2.0]
    assert sim.movers.positions[0] == pytest.approx([0, 3.909, 0], abs=1e-3)
    assert sim.step(3000).arrived.tolist() == [0]
    assert sim.movers.cells.tolist() == [[10, 0, 1], [7, 0, 0], [11, 2, 0]]
    assert sim.movers.spawn((0, 0)).tolist() == [4]


def test_a_version_1_planet_keeps_its_centre_and_its_sea():
    planet = ow.load(SAVES / "version1-planet.orbway")
    assert (planet.radius, planet.center, planet.sea_level) == (100, (10**30 + 1, 0, 0), 0)
    assert np.array_equal(planet.ground(), np.arange(150.0).reshape(6, 5, 5) / 10 - 2)
    assert planet.water_depth((0, 0, 0)) == pytest.approx(2, abs=0.002)


def test_a_version_1_lazy_planet_keeps_its_edits_and_makes_the_same_ground():
    earth = ow.load(SAVES / "version1-earth.orbway")
    assert (earth.tile((4, 5000, 6000)), earth.ground((4, 5001, 6000))) == (ow.Tile.WALL, 12.5)
    # The file holds only the terrain's seed for the second, so PlanetTerrain may never change its heights.
    assert earth.ground([(4, 5002, 6000), (0, 1, 1)]) == pytest.approx([2498.943672, -830.765176], abs=1e-4)


def test_a_version_1_region_keeps_its_place_on_earth():
    region = ow.load(SAVES / "version1-region.orbway")
    assert region.latlon((0, 0)) == pytest.approx((39.749772, -104.999825), abs=1e-6)
    assert region.ground(ow.MapPoint(500_100, 4_399_920)) == 11


def test_version_1_pickles_open_though_their_modules_have_moved():
    kept = pickle.loads((SAVES / "version1-objects.pickle").read_bytes())
    route, sim = kept["route"], kept["simulation"]
    assert (route.status, route.cost, route.waypoints.tolist()) == (ow.Status.FOUND, 14, [[0, 0, 0], [7, 0, 0]])
    assert route.sample(7) == pytest.approx(np.array([[0, 0, 0], [7, 0, 0.875], [14, 0, 1.75]]))
    assert kept["blocked"].status is ow.Status.GOAL_BLOCKED
    assert kept["navigator"].route((0, 0), (7, 0)).cost == 14
    assert route.world.links == [kept["link"]]
    assert kept["names"] == (ow.Tile.BUSH, ow.Status.PARTIAL, ow.MoverState.MOVING, ow.LatLon(1, 2))
    assert (sim.tick, sim.step(1000).arrived.tolist()) == (20, [0])
    planet = ow.World.planet(1e5, 10**5, heights=ow.PlanetTerrain(seed=0, radius=1e5))
    assert kept["planet"].ground((0, 1, 1)) == planet.ground((0, 1, 1)) != 0


def test_a_version_1_pickle_opens_before_orbway_is_imported():
    program = r"import pickle; print(pickle.loads(b'corbway.world._tiles\nTile\n(I4\ntR.').value)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "4\n"


def test_a_version_2_simulation_goes_on_over_friction_and_round_its_fence():
    sim = ow.load(SAVES / "version2-friction.orbway")
    world = sim.world
    assert world.friction()[1].tolist() == [1] * 4 + [2.5] * 4 + [1] * 4
    assert np.isnan(world.friction((10, 0)))
    assert world.fences == [((5, y, 0), (6, y, 0)) for y in range(3)]
    assert world.links == [ow.Link((0, 3, 0), (0, 0, 0), 1.5, both_ways=False)]
    assert (sim.tick, sim.movers.states.tolist()) == (420, [ow.MoverState.MOVING])
    assert world.friction(sim.movers.cells).tolist() == [2.5]
    assert sim.step(3000).arrived.tolist() == [0]
    assert sim.movers.cells.tolist() == [[11, 1, 0]]


def test_a_version_2_raster_keeps_its_cells_and_its_edits():
    world = ow.load(SAVES / "version2-raster.orbway")
    assert (world.is_lazy, world.shape, world.cell_size) == (True, (460, 470), 10)
    assert world.ground([(70, 130), (400, 300), (469, 459)]).tolist() == [1.25, 6.5, 0.1]
    assert world.move_cost([(9, 300), (9, 301)]).tolist() == [4, 10]
    assert world.friction([(255, 400), (256, 400), (300, 20)]).tolist() == [1, 1.5, 0.25]
    assert (world.tile((5, 5)), world.fences) == (ow.Tile.WALL, [((255, 9, 0), (256, 9, 0))])
    assert world.links == [ow.Link((0, 0, 0), (400, 400, 0), 7, both_ways=True)]
