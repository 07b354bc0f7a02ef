"""Water in real time, against exact solutions and Landlab."""

import pickle

import numpy as np
import pytest

import orbway as ow
from benchmarks import _floods
from benchmarks._floods import flow_down_a_plane, manning_depth, real_time

MM_AN_HOUR = 1 / 3.6e6


def balanced(sim):
    arrays = sim.world._core.water.arrays
    return sum(sim.water.ledger.values()) == sim.water.volume and arrays.volume.min() >= 0


def everywhere(sim):
    return np.ones(sim.world.shape, bool)


def rain_on(sim, mm_an_hour):
    sim.weather.runoff_rate = mm_an_hour * MM_AN_HOUR
    sim.weather.rain()


def settle(sim, most_ticks):
    for _ in range(most_ticks):
        if sim.water.at_rest:
            break
        sim.step()
    assert sim.water.at_rest


def hills(size, seed=1):
    y, x = np.mgrid[:size, :size]
    return np.sin(x / 7) * np.cos(y / 5) - 0.02 * x + np.random.default_rng(seed).random((size, size)) * 0.2


@pytest.mark.parametrize("cell_size", [1, 20, 250])
@pytest.mark.parametrize(("slope", "discharge"), [(0.001, 0.1), (0.01, 0.07), (0.3, 0.01)])
def test_steady_flow_down_a_plane_has_mannings_depth(cell_size, slope, discharge):
    sim, depth = flow_down_a_plane(cell_size, slope, discharge, cells=60), manning_depth(discharge, slope)
    assert sim.world.water_depth()[1, 20:] == pytest.approx(depth, rel=0.01)
    assert sim.water.velocity((40, 1)) == pytest.approx([discharge / depth, 0, 0], rel=0.01)
    assert sim.water.ledger["edges"] < 0
    assert balanced(sim)


def test_a_games_tick_gives_the_same_depth():
    sim = flow_down_a_plane(1, 0.1, 0.2, cells=20, tick_seconds=1 / 60)
    assert sim.world.water_depth()[1, 16:] == pytest.approx(manning_depth(0.2, 0.1), rel=0.01)


def test_each_cell_has_its_own_roughness():
    sim = flow_down_a_plane(20, 0.02, 0.1, cells=40)
    sim.water.roughness = np.tile(np.where(np.arange(40) < 20, 0.02, 0.1), (3, 1))
    sim.step(40)
    depths = sim.world.water_depth([(10, 1), (30, 1)])
    assert depths == pytest.approx([manning_depth(0.1, 0.02, 0.02), manning_depth(0.1, 0.02, 0.1)], rel=0.01)


def test_rain_runs_down_a_diagonal_plane_as_down_a_straight_one():
    """Friction that went by each axis alone would leave it a tenth too shallow."""
    y, x = np.mgrid[:48, :48]
    sim = real_time(-0.05 * 10 * (x + y) / 2**0.5, 10, 60)
    sim.water.open_edges = True
    rain_on(sim, 100)
    sim.step(60)
    # The slope above a cell ends at the nearer edge, and what falls on the edge's own cells partly spills over it.
    discharge = 100 * MM_AN_HOUR * 30.5 * 10 * 2**0.5
    assert sim.world.water_depth((45, 30)) == pytest.approx(manning_depth(discharge, 0.05), rel=0.03)
    east, south, up = sim.water.velocity((45, 30))
    assert (east, up) == pytest.approx((south, 0), rel=0.05)


def test_a_steep_slope_has_no_chessboard():
    sim = real_time(np.tile(-2.5 * np.arange(48), (20, 1)), 5, 30)
    sim.water.open_edges = True
    rain_on(sim, 200)
    sim.step(20)
    depths = sim.world.water_depth()[10]
    assert (np.diff(depths) > 0).all()
    assert depths[10:] == pytest.approx(manning_depth(200 * MM_AN_HOUR * 5 * np.arange(11, 49), 0.5), rel=0.04)


@pytest.mark.parametrize(("cell_size", "speed", "roughness"), [(25, 1, 0.01), (25, 1, 0.03), (50, 0.4, 0.01)])
def test_a_wetting_front_keeps_up_with_hunters(cell_size, speed, roughness):
    depths, exact = _floods.wetting_front(cell_size, speed, roughness)
    # A front is smeared over two cells, however few it has crossed.
    assert np.count_nonzero(depths > 0.01) == pytest.approx(np.count_nonzero(exact > 0.01), rel=0.05, abs=2)
    assert np.abs(depths - exact).sum() < 0.05 * exact.sum()


def test_a_seiche_has_merians_period():
    sim = real_time(np.zeros((1, 100)), 10, 1)
    sim.water.pour(everywhere(sim), 4 + 0.05 * np.cos(np.pi * (np.arange(100)[None] + 0.5) / 100))
    at_the_wall = [sim.step() and sim.world.water_depth((0, 0)) for _ in range(400)]
    assert 101 + np.argmax(at_the_wall[100:]) == pytest.approx(2000 / (9.80665 * 4) ** 0.5, rel=0.01)


def lakes():
    random = np.random.default_rng(3)
    yield ow.World.flat(40, 37, heights=1600 + 3 * hills(40)[:37], sea_level=1600)
    for cells in (16, 21):
        yield ow.World.planet(500, cells, heights=random.uniform(-9, 2, (6, cells, cells)), sea_level=0)


@pytest.mark.parametrize("world", list(lakes()), ids=["flat", "planet", "planet of part-filled patches"])
def test_a_lake_at_rest_stays_at_rest(world):
    sim, before = ow.Simulation(world, flow="manning", tick_seconds=5), world.water_depth()
    for _ in range(10):
        world._core.water.arrays.disturbed[:] = True
        sim.step()
        assert sim.water.at_rest
    assert np.array_equal(world.water_depth(), before)
    assert not sim.water.velocity().any()


@pytest.mark.parametrize("cells", [16, 21])
def test_water_spreads_alike_over_the_three_faces_of_a_cube_corner(cells):
    world = ow.World.planet(100, cells)
    sim, nearness = ow.Simulation(world, flow="manning", tick_seconds=5), world.position().sum(axis=-1)
    sim.water.pour(nearness > nearness.max() - 1e-6, 5.0)
    sim.step(4)
    depths, velocity, outward = world.water_depth(), sim.water.velocity(), world.position() / 100
    faces = np.flatnonzero(depths.any(axis=(1, 2)))
    assert len(faces) == 3
    for face in faces[1:]:
        assert np.sort(depths[face], None) == pytest.approx(np.sort(depths[faces[0]], None), abs=1e-3)
    assert np.abs((velocity * outward).sum(axis=-1)).max() < 1e-9
    assert velocity.sum(axis=-1)[depths > 0.02].mean() < -0.1
    assert balanced(sim)


def test_water_runs_over_seams_to_a_planets_lowest_ground():
    heights = 0.2 * ow.World.planet(100, 21).position()[..., 1]
    sim = ow.Simulation(ow.World.planet(100, 21, heights=heights), flow="manning", tick_seconds=60)
    sim.water.pour(heights > 19, 0.5)
    sim.step(30)
    depths = sim.world.water_depth()
    assert depths[heights < -17].sum() > 0.95 * depths.sum()
    assert np.ptp((heights + depths)[depths > 0.05]) < 0.03
    assert balanced(sim)


def test_a_pond_comes_to_rest_level_and_then_costs_nothing():
    y, x = np.mgrid[:100, :100]
    sim = real_time(0.02 * ((x - 16) ** 2 + (y - 16) ** 2), 1, 60)
    sim.water.pour((12, 14), 20.0)
    sim.step()
    assert sim.water._manning.frames.flowing.sum() <= 9
    settle(sim, 60)
    depths, steps = sim.world.water_depth(), sim.water._manning.steps
    assert np.ptp((sim.world.ground() + depths)[depths > 0.01]) < 0.003
    sim.step(5)
    assert sim.water._manning.steps == steps


@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_is_exact_through_cliffs_holes_edits_and_weather(seed):
    random = np.random.default_rng(seed)
    heights = np.where(random.random((37, 41)) < 0.03, np.nan, random.random((37, 41)) ** 6 * 30)
    sim = real_time(heights, 2, 2, levels=range(-1, 2))
    land = np.argwhere(~np.isnan(heights))[:, ::-1]
    spring, drain, a, b = map(tuple, random.choice(land, 4, replace=False).tolist())
    sim.water.open_edges, sim.water.roughness = True, random.uniform(0.001, 0.2, heights.shape)
    sim.water.add_source(spring, 5)
    sim.water.add_drain(drain, 1)
    sim.water.add_pump(a, b, 0.5)
    sim.weather.soak_rate, sim.weather.evaporation_rate = 1e-4, 1e-5
    rain_on(sim, 2000)
    for _ in range(12):
        sim.water.pour(random.choice(land, 20), 8.0)
        tile, level = random.choice([ow.Tile.WALL, ow.Tile.AIR, ow.Tile.FLOOR]), int(random.integers(-1, 2))
        sim.world.paint(random.choice(land, 60), tile, level=level)
        sim.world.set_ground(random.choice(land, 5), random.uniform(0, 5))
        sim.step()
        assert balanced(sim)
    assert all(sim.water.ledger[way] for way in ("edges", "rain", "soaked", "evaporated", "sources", "drains"))
    assert pickle.loads(pickle.dumps(sim)).state_hash() == sim.state_hash()


@pytest.mark.parametrize("tick_seconds", [1, 600])
def test_rain_and_springs_keep_their_rates(tick_seconds):
    sim = real_time(np.zeros((20, 20)), 250, tick_seconds)
    sim.water.add_source((3, 3), 0.01)
    sim.weather.runoff_rate = 6 * MM_AN_HOUR
    sim.weather.rain(0.5, np.tile(np.arange(20) < 10, (20, 1)))
    sim.step(600 // tick_seconds)
    assert sim.water.ledger["sources"] * sim.water.unit == pytest.approx(6, abs=sim.water.unit)
    assert sim.water.ledger["rain"] * sim.water.unit == pytest.approx(0.0005 * 200 * 250**2, rel=0.01)


def test_soil_that_soaks_faster_than_it_rains_stays_dry_through_a_long_tick():
    sim = real_time(hills(20), 10, 3600)
    sim.weather.soak_rate = 30 * MM_AN_HOUR
    rain_on(sim, 20)
    sim.step()
    assert sim.world.water_depth().max() < 1e-5
    assert sim.water.ledger["soaked"] * sim.water.unit == pytest.approx(-0.02 * 200**2, rel=0.001)


def test_a_resting_lake_evaporates():
    sim = real_time(np.zeros((4, 4)), 100, 600, sea_level=0.1)
    sim.weather.evaporation_rate = 60 * MM_AN_HOUR
    sim.step(3)
    assert sim.world.water_depth() == pytest.approx(np.full((4, 4), 0.07), abs=0.001)


@pytest.mark.parametrize("hole", [False, True])
def test_open_edges_and_holes_drain_level_ground_that_closed_ones_keep_wet(hole):
    heights = np.zeros((21, 21))
    heights[16, 15] = np.nan if hole else 0
    sim = real_time(heights, 1, 30)
    if hole:
        sim.world.paint(np.pad(np.zeros((19, 19), bool), 1, constant_values=True), ow.Tile.WALL)
    sim.water.pour(everywhere(sim), 0.3)
    sim.step(2)
    volume = sim.water.volume
    assert sim.water.at_rest
    assert sim.water.ledger["edges"] == 0
    sim.water.open_edges = True
    sim.step(20)
    assert sim.water.volume < 0.1 * volume
    assert balanced(sim)


def test_the_sea_does_not_drain_over_an_open_edge():
    sim = real_time(np.tile(np.linspace(2, -3, 20), (6, 1)), 10, 60, sea_level=0)
    sea, sim.water.open_edges = sim.world.water_depth(), True
    sim.step(2)
    assert np.array_equal(sim.world.water_depth(), sea)
    sim.water.pour((5, 3), 20.0)
    sim.step(40)
    assert sim.world.water_depth() == pytest.approx(sea, abs=0.02)


def test_a_u_bend_levels():
    world = ow.World.flat(24, 1, levels=range(-2, 1))
    world.paint([(x, 0, -2) for x in range(24)] + [(0, 0, -1), (23, 0, -1)], ow.Tile.AIR)
    world.paint([(x, 0) for x in range(1, 23)], ow.Tile.WALL)
    sim = ow.Simulation(world, flow="manning", tick_seconds=1)
    sim.water.pour((0, 0), 22 * 2 + 2 * 5.0)
    settle(sim, 1500)
    assert world.water_depth([(0, 0), (23, 0)]) == pytest.approx([1, 1], abs=0.02)
    assert balanced(sim)


def test_a_stream_passes_under_a_bridge_and_keeps_its_depth_elsewhere():
    world = ow.World.flat(60, 1, heights=[-0.1 * np.arange(60)], cell_size=10, levels=range(2), real=False)
    world.paint([(15, 0, 1), (16, 0, 1)], ow.Tile.FLOOR)
    sim = ow.Simulation(world, flow="manning", tick_seconds=60)
    sim.water.add_source((0, 0), 1.0)
    sim.water.add_drain((59, 0))
    sim.step(40)
    assert world.water_depth([(4, 0), (40, 0)]) == pytest.approx(manning_depth(0.1, 0.01), rel=0.03)
    assert balanced(sim)


def test_a_spring_in_a_full_cave_overflows_without_loss():
    world = ow.World.flat(40, 3, levels=range(-1, 1))
    world.paint([(x, 1, -1) for x in range(2, 21)], ow.Tile.AIR)
    world.paint([(x, 1) for x in range(2, 20)], ow.Tile.WALL)
    sim = ow.Simulation(world, flow="manning", tick_seconds=1)
    sim.water.add_source((2, 1, -1), 30)
    sim.step(4)
    assert sim.water.volume * sim.water.unit == pytest.approx(120)
    assert world.water_depth((25, 1)) > 0.1
    assert balanced(sim)


def storm(threads, size=224):
    sim = real_time(hills(size), 5, 4, threads)
    sim.water.open_edges, sim.water.roughness = True, np.random.default_rng(2).uniform(0.02, 0.1, (size, size))
    sim.water.pour(hills(size) > 0, 0.4)
    sim.water.add_source((9, 9), 3)
    sim.water.add_pump((9, 9), (30, 20), 1)
    return sim


def test_threads_change_nothing():
    one, two = storm(1), storm(2)
    for sim in one, two:
        rain_on(sim, 80)
        sim.step(3)
    assert one.state_hash() == two.state_hash()


def test_a_save_resumes_exactly(tmp_path):
    sim = storm(1, 100)
    sim.world.set_water(np.tile(np.arange(100) > 20, (100, 1)), 0)
    for _ in range(3):
        sim.step(4)
        ow.save(sim, tmp_path / "storm.orbway")
        loaded = ow.load(tmp_path / "storm.orbway")
        assert (loaded.flow, loaded.water.open_edges, loaded.water.pumps) == ("manning", True, sim.water.pumps)
        assert np.array_equal(loaded.water.velocity(), sim.water.velocity())
        for each in sim, loaded:
            each.world.paint((12, 9), ow.Tile.WALL)
            each.step(4)
        assert loaded.state_hash() == sim.state_hash()


def test_a_lazy_planet_floods_whatever_it_has_loaded():
    def flood(wanders):
        world = ow.World.planet(6e6, 10**7, memory_budget=1 << 24)
        sim = ow.Simulation(world, flow="manning", tick_seconds=2)
        sim.water.add_source((0, 3, 5000), 20)
        for tick in range(8):
            sim.step()
            for part in range(12 * wanders):
                world.ground([(2, 16 * index, 16 * (part + 12 * tick)) for index in range(100)])
        assert world._core.store.drops or not wanders
        assert balanced(sim)
        return sim

    sim = flood(False)
    assert sim.world.water_depth((0, 20, 5000)) > 0.01
    assert sim.state_hash() == flood(True).state_hash() == pickle.loads(pickle.dumps(sim)).state_hash()


@pytest.mark.parametrize("flow", ["cellular", "manning"])
def test_a_pump_lifts_water_over_a_wall_until_there_is_none(flow):
    world = ow.World.flat(3, 1, heights=[[0, 9, 3]])
    sim = ow.Simulation(world, flow=flow, tick_seconds=0.5)
    sim.water.pour((0, 0), 1.0)
    sim.water.add_pump((0, 0), (2, 0), 0.1)
    assert sim.water.pumps == {((0, 0, 0), (2, 0, 0)): 0.1}
    sim.step(8)
    assert world.water_depth()[0] == pytest.approx([0.6, 0, 0.4], abs=1e-4)
    sim = pickle.loads(pickle.dumps(sim))
    sim.step(40)
    assert sim.world.water_depth()[0] == pytest.approx([0, 0, 1], abs=1e-4)
    assert sim.world.water_level()[0].tolist() == [0, 0, 3]
    assert sim.water.at_rest
    assert balanced(sim)
    sim.water.remove_pump((0, 0), (2, 0))
    with pytest.raises(LookupError, match="no pump"):
        sim.water.remove_pump((0, 0), (2, 0))


def test_bad_settings_are_refused_and_change_nothing():
    sim = real_time(np.zeros((4, 5)))
    before = sim.state_hash()
    for roughness in (0, -1, 50, np.nan, "grass", np.ones((5, 4)), np.zeros((4, 5))):
        with pytest.raises(ow.OrbwayError, match="roughness"):
            sim.water.roughness = roughness
    with pytest.raises(ow.OrbwayError, match="open_edges"):
        sim.water.open_edges = "yes"
    for pump, message in (
        (((0, 0), (0, 0), 1), "two cells"),
        (((0, 0), (1, 0), 0), "rate"),
        (((0, 0), (9, 0), 1), "^b "),
    ):
        with pytest.raises(ow.OrbwayError, match=message):
            sim.water.add_pump(*pump)
    assert (sim.water.roughness, sim.state_hash()) == (0.03, before)
    with pytest.raises(ValueError, match="'cellular', 'manning'"):
        ow.Simulation(sim.world, flow="bates")


def test_the_cellular_flow_says_what_needs_the_other():
    water = ow.Simulation(ow.World.flat(4, 4)).water
    for use in (water.velocity, lambda: setattr(water, "open_edges", True), lambda: setattr(water, "roughness", 0.1)):
        with pytest.raises(ValueError, match="manning"):
            use()


def test_a_storm_on_a_real_watershed_peaks_as_landlabs_does(data):
    pytest.importorskip("landlab")
    storm = (*_floods.read_watershed(data / "regions" / "hugo_site.asc"), 10, 50 * MM_AN_HOUR, 30, 34, 60)
    ours, theirs = _floods.storm_outflow(*storm), _floods.landlab_storm_outflow(*storm)
    assert ours.max() == pytest.approx(theirs.max(), rel=0.1)
    assert ours.argmax() == pytest.approx(theirs.argmax(), rel=0.1)
