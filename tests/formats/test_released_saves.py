"""Files that a release wrote keep opening, whole. The files in saves/ are never written again."""

import math
import os
import pickle
import subprocess
import sys
import zipfile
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


def test_a_version_2_crowd_carries_out_its_orders():
    sim = ow.load(SAVES / "version2-crowd.orbway")
    bodies, shy, busy, follower, idle = [0, 1, 2], 3, 4, 5, 6
    assert (sim.seed, sim.tick, sim.movers.cells[:, 0].tolist()) == (7, 90, [3, 4, 3, 3, 3, 1, 5])
    assert sim.world.zones["red"] == [(12, 1, 0), (12, 2, 0)]
    trodden = {shy: set(), busy: set()}
    for _ in range(400):
        sim.step(6)
        for mover, cells in trodden.items():
            cells.add(tuple(sim.movers.cells[mover, :2].tolist()))
    cells = sim.movers.cells[:, :2]
    assert cells[[*bodies, shy, idle]].tolist() == [[22, 11], [20, 11], [22, 9], [22, 1], [5, 6]]
    assert sim.movers.radii.tolist() == pytest.approx([0.3] * 3 + [0] * 4)
    assert not trodden[shy] & {(12, 1), (12, 2)}
    assert {(8, 4), (8, 0)} <= trodden[busy]
    assert math.dist(cells[busy], (0, 0)) <= 2
    assert math.dist(cells[follower], cells[shy]) <= 1.5


def test_a_version_2_flood_runs_on_with_its_roughness_its_edges_and_its_pump():
    sim = ow.load(SAVES / "version2-flood.orbway")
    water = sim.water
    assert (sim.flow, sim.tick_seconds, water.open_edges, sim.rescue) == ("manning", 2, True, True)
    assert water.roughness[0].tolist() == [0.03] * 15 + [0.06] * 15
    assert water.pumps == {((12, 5, 0), (20, 2, 0)): 0.25}
    assert (water.volume, water.ledger["edges"]) == (1_658_228, -62_092)
    assert water.velocity((8, 5))[0] == pytest.approx(1.7, rel=0.1)
    sim.step(300)
    left = water.ledger["edges"]
    sim.step(50)
    assert (left - water.ledger["edges"]) * water.unit / 100 == pytest.approx(2, rel=0.02)
    assert water.ledger["sources"] * water.unit == pytest.approx(2 * 760)
    assert sim.world.water_depth((20, 2)) > 0.005


def test_version_2_movers_finish_their_journeys_on_a_lazy_planet():
    sim = ow.load(SAVES / "version2-journey.orbway")
    assert sim.movers.cells.tolist() == [[4, 5055, 6048, 0], [4, 5112, 6089, 0]]
    assert sim.step(4200).arrived.tolist() == [1, 0]
    assert sim.movers.cells.tolist() == [[4, 5500, 6200, 0]] * 2


POLDER, RIM = (4, 3), (10, 6)


def test_a_version_2_coast_keeps_the_water_in_its_polder():
    world = ow.load(SAVES / "version2-coast.orbway")
    assert world.water_depth([(0, 3), (3, 3), POLDER]).tolist() == [3, 0, 2]


def test_older_worlds_are_judged_by_the_rule_for_real_ground():
    for name in ("version1-region", "version1-planet", "version2-raster", "version2-coast"):
        assert ow.load(SAVES / f"{name}.orbway").is_real
    assert not ow.load(SAVES / "version1-earth.orbway").is_real
    for name in ("version1-storm", "version2-flood", "version2-crowd", "version2-journey"):
        assert not ow.load(SAVES / f"{name}.orbway").world.is_real


@pytest.fixture
def kept():
    return pickle.loads((SAVES / "version2-objects.pickle").read_bytes())


def test_a_version_2_simulation_of_a_coast_goes_on_with_the_settings_that_it_had(kept):
    for sim in ow.load(SAVES / "version2-coast-running.orbway"), kept["coast"]:
        assert (sim.flow, sim.rescue, sim.water.open_edges, sim.weather.runoff_rate) == ("cellular", True, False, 0)
        volume = sim.water.volume
        assert sim.step(1200).arrived.tolist() == [0]
        assert sim.movers.cells.tolist() == [[*RIM, 0]]
        assert sim.water.volume == volume


def test_version_2_pickles_of_walkers_keep_their_rules(kept):
    assert kept["walker"] == ow.Walker(0.5, costs={"mud": None}, avoid={"fire": 10}, max_drop=1, slope_rule="gentlest")
    assert (kept["plain_walker"].slope_rule, kept["horn_walker"].slope_rule) == ("gentlest", "horn")
    cost = pytest.approx(40 + 20 * math.sqrt(2))
    assert kept["coast_navigator"].route((12, 0), RIM).cost == cost
    assert (kept["coast_field"].route(RIM).cost, kept["coast_route"].cost) == (cost, cost)


def test_version_2_pickles_of_worlds_are_whole(kept):
    world, planet, globe = kept["world"], kept["planet"], kept["globe"]
    assert (world.tile((5, 3)), world.links, world.zones["fire"]) == (ow.Tile.WALL, [kept["link"]], [(8, 5, 0)])
    assert kept["navigator"].world is kept["route"].world is kept["simulation"].world is world
    made_anew = ow.World.planet(1e5, 10**5, heights=ow.PlanetTerrain(seed=0, radius=1e5))
    assert (planet.tile((0, 5, 5)), planet.ground((3, 1, 1))) == (ow.Tile.WALL, made_anew.ground((3, 1, 1)))
    assert (globe.is_lazy, globe.is_real, planet.is_real) == (True, True, False)
    assert globe.ground(ow.LatLon(15, 15)) == pytest.approx(30, abs=1e-3)
    assert kept["simulation"].step(1000).arrived.tolist() == [0]
    assert kept["simulation"].movers.cells.tolist() == [[11, 0, 0]]


ROUND_THE_WALL = 3 + 8 * math.sqrt(2)


@pytest.mark.parametrize("name", ["route", "smoothed", "timed"])
def test_version_2_pickles_of_routes_are_whole(kept, name):
    route = kept[name]
    assert (route.status, len(route.cells), route.climb) == (ow.Status.FOUND, 12, 0)
    assert (route.cost, route.length, route.duration(1)) == pytest.approx([ROUND_THE_WALL] * 3)
    assert route.waypoints[[0, -1]].tolist() == [[0, 0, 0], [11, 0, 0]]
    assert 11 < route.smooth_cost <= route.cost + 1e-6
    assert route.sample(1)[-1] == pytest.approx([11, 0, 0])


def test_version_2_pickles_of_other_routes_are_whole(kept):
    lines, via, lazy = kept["any_angle"], kept["via"], kept["lazy_route"]
    assert lines.smooth_cost == pytest.approx(np.linalg.norm(np.diff(lines.waypoints, axis=0), axis=1).sum())
    assert lines.cells[[0, -1]].tolist() == [[0, 0, 0], [11, 0, 0]]
    assert [leg.cells[-1].tolist() for leg in via.legs] == [[2, 5, 0], [11, 0, 0]]
    assert via.cost == pytest.approx(sum(leg.cost for leg in via.legs)) == pytest.approx(16.8995, abs=1e-4)
    assert (kept["no_route"].status, kept["no_route"].cost) == (ow.Status.GOAL_BLOCKED, math.inf)
    assert (lazy.cells[-1].tolist(), lazy.cost) == ([0, 8, 5, 0], pytest.approx(8.5763, abs=1e-4))


def test_version_2_pickles_of_fields_are_whole(kept):
    field, lines, lazy = kept["field"], kept["any_angle_field"], kept["lazy_field"]
    assert (field.costs[0, 4], field.cost_at((11, 0)), field.allocation[0, [4, 11]].tolist()) == (4, 5, [0, 1])
    assert field.route((11, 0)).cells[-1].tolist() == [11, 5, 0]
    assert (lines.any_angle, lines.direction, lines.cost_at((3, 4))) == (True, "from", pytest.approx(5, abs=0.1))
    assert lines.route((3, 4)).smooth_cost == pytest.approx(5)
    assert lazy.route((0, 4, 5)).cost == pytest.approx(lazy.cost_at((0, 4, 5)))


def test_version_2_pickles_of_small_things_are_whole(kept):
    events, forecast = kept["events"], kept["forecast"]
    assert isinstance(events, ow.Events)
    assert [ids.tolist() for ids in (events.arrived, events.stuck, events.displaced)] == [[0], [], []]
    assert (forecast.seconds, forecast.closes.shape, forecast.closes_by_level.shape) == (30, (1, 6), (1, 1, 6))
    assert forecast.max_depth.max() == pytest.approx(2.52, abs=0.01)
    assert "Water" in str(kept["profile"])
    assert (kept["raycast"], kept["edge"]) == (ow.Raycast(False, (4, 0, 0), 4), ow.NavEdge((1, 0, 0), 1))
    assert kept["terrain"] == ow.PlanetTerrain(seed=3, radius=50)
    assert [type(place) for place in kept["places"]] == [ow.LatLon, ow.MapPoint, ow.Point, ow.NavNode]
    members = ow.Tile.BUSH, ow.Status.PARTIAL, ow.MoverState.STUCK, ow.CubeFace.NEG_Y, ow.FlowDirection.BELOW
    assert all(found is member for found, member in zip(kept["enums"], members, strict=True))


def test_version_2_pickles_of_errors_keep_their_kinds_and_their_words(kept):
    expected = [
        (ow.InvalidValueError, "width must be a whole number from 1"),
        (ow.InvalidTypeError, "width must be a whole number, not 'a'"),
        (ow.OutOfBoundsError, "is outside this 12 x 6 map"),
        (ow.UnknownIdError, "'nowhere' is neither"),
        (ow.InvalidValueError, "costs[0, 0] is -1"),
        (ow.MissingFileError, "nowhere.tif doesn't exist"),
        (ow.LimitError, "raise max_cells="),
        (ow.InvalidValueError, "threads= doesn't apply"),
        (ow.FormatError, "line 1, column 1"),
    ]
    for error, (kind, words) in zip(kept["errors"], expected, strict=True):
        assert isinstance(error, kind)
        assert words in str(error)


@pytest.fixture
def lazy_rasters(tmp_path, monkeypatch):
    """They know their files by a relative path, a size and a date."""
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(SAVES / "version2-lazy-rasters.zip") as archive:
        archive.extractall()
    for path in tmp_path.iterdir():
        os.utime(path, (10**9, 10**9))

    class Here(pickle.Unpickler):
        def find_class(self, module, name):
            return tmp_path.joinpath if name == "PosixPath" else super().find_class(module, name)

    with open("worlds.pickle", "rb") as file:
        return Here(file).load()


@pytest.mark.parametrize("name", ["resampled", "classes", "npy", "netcdf", "array"])
def test_version_2_pickles_of_lazy_rasters_read_on(lazy_rasters, name):
    world, cells = lazy_rasters[name], [(150, 60), (450, 420)]
    assert (world.is_lazy, world.tile((5, 5)), world.ground(cells).tolist()) == (True, ow.Tile.WALL, [1, 34])
    assert world.is_real
    assert world.friction(cells).tolist() == [1, 3 if name == "resampled" else 1]
    assert world.move_cost(cells).tolist() == [10, 30 if name == "classes" else 10]
    assert world.water_depth((50, 60)) == (0.5 if name == "classes" else 0)
    assert ow.Navigator(world).route((150, 60), (160, 60)).cost == pytest.approx(10 * world.cell_size)


def test_a_version_2_pickle_of_a_saved_raster_reads_on(lazy_rasters):
    assert lazy_rasters["saved"].ground([(70, 130), (400, 300)]).tolist() == [1.25, 6.5]
