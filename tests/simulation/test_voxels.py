"""Water, weather and movers in voxel worlds, and keeping such simulations."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import orbway as ow
from benchmarks._hauling import haul
from orbway import Tile
from tests.routing.worlds import caves, forget_land, lazy_planets


def stacked(read, world):
    return np.stack([read(level=level) for level in world.levels])


def settle(sim):
    for _ in range(400):
        sim.step(50)
        if sim.water.at_rest:
            return
    pytest.fail("the water doesn't come to rest")


def planet(lazy, cells=40, **options):
    if not lazy:
        return ow.generate_planet(2, cells, voxels=True, **options)
    with lazy_planets():
        return ow.generate_planet(2, cells, voxels=True, **options)


def every_cell(world):
    level, face, v, u = np.indices((len(world.levels), *world.shape)).reshape(4, -1)
    return np.column_stack([face, u, v, level + world.levels[0]])


@pytest.mark.parametrize("ground", [(24, 40), (6, 12, 12)], ids=["flat", "planet"])
def test_water_finds_the_caves_and_rests_level(ground):
    solid = caves(1, ground, 12)
    world = ow.World.from_voxels(solid, radius=8 if len(ground) == 3 else None)
    sim = ow.Simulation(world)
    sim.water.pour(world.cell_at(np.ones(ground, bool), level=11), 1.5 * world.level_height)
    volume = sim.water.volume
    settle(sim)
    assert sim.water.volume == volume
    depths = stacked(world.water_depth, world) / world.level_height
    roofed = np.logical_or.accumulate(solid[::-1])[::-1] & ~solid
    assert not depths[solid].any()
    assert (depths[roofed] > 0.5).any()
    assert np.abs(stacked(world.water_level, world) - 7 * np.minimum(depths, 1)).max() < 1.3
    # Where two open cells lie side by side, they are filled alike.
    fill = np.where(solid, np.nan, np.minimum(depths, 1))
    assert max(np.nanmax(np.abs(np.diff(fill, axis=axis))) for axis in (-1, -2)) < 0.03


def test_water_climbs_out_of_a_tunnel_and_leaves_a_sealed_cave_dry():
    solid = np.ones((8, 1, 9), bool)
    solid[1:, 0, [0, 6]] = solid[1, 0, :7] = solid[1:3, 0, 8] = False
    sim = ow.Simulation(world := ow.World.from_voxels(solid))
    sim.water.pour((0, 0, 7), 13)
    settle(sim)
    assert world.water_depth([(0, 0, 1), (6, 0, 1), (8, 0, 1)]).tolist() == pytest.approx([4, 4, 0], abs=0.01)
    world.paint((7, 0, 2), Tile.AIR)
    settle(sim)
    assert world.water_depth([(0, 0, 1), (8, 0, 1)]).tolist() == pytest.approx([2.5, 2], abs=0.01)


@pytest.mark.parametrize("flow", ["cellular", "manning"])
def test_a_spring_on_the_surface_fills_a_mine(flow):
    solid = np.arange(8)[:, None, None] < np.full((5, 12), 5)
    solid[1:, 2, 3] = solid[1, 2, 3:10] = False
    sim = ow.Simulation(world := ow.World.from_voxels(solid), flow=flow, tick_seconds=0.1)
    world.add_spring((1, 2, 5), 1)
    sim.step(1000)
    assert world.water_depth((9, 2, 1)) == pytest.approx(1, abs=0.01)
    assert sum(sim.water.ledger.values()) == sim.water.volume


@pytest.mark.parametrize("falls", ["rain", "snow"])
def test_overhangs_shelter(falls):
    solid = caves(2, (20, 36), 14)
    solid[-1] = False
    sim = ow.Simulation(world := ow.World.from_voxels(solid * Tile.SOIL), tick_seconds=1)
    getattr(sim.weather, falls)()
    sim.step(200)
    under_sky = ~np.logical_or.accumulate(solid[::-1])[::-1]
    floors = ~solid & np.insert(solid[:-1], 0, True, axis=0)
    assert (floors & ~under_sky).any()
    assert np.array_equal(stacked(world.wetness if falls == "rain" else world.snow, world) > 0, floors & under_sky)


def test_rain_runs_into_the_caves_that_are_open_and_no_others():
    solid = caves(4, (20, 36), 14)
    solid[-1] = False
    solid[:3, :3, :3], solid[1, 1, 1] = True, False
    sim = ow.Simulation(world := ow.World.from_voxels(solid), tick_seconds=1)
    sim.weather.runoff_rate = 0.002
    sim.weather.rain()
    sim.step(300)
    wet, parts = stacked(world.water_depth, world) > 0, ndimage.label(~solid)[0]
    assert (wet & np.logical_or.accumulate(solid[::-1])[::-1]).any()
    assert set(parts[wet]) == {parts[-1, 0, 0]}


@pytest.mark.parametrize("sea_level", [0, 1.5])
def test_a_lazy_planet_has_the_weather_of_a_whole_one_whenever_it_is_loaded(sea_level):
    found = []
    for lazy, early in ((True, True), (True, False), (False, True)):
        sim = ow.Simulation(world := planet(lazy, sea_level=sea_level), tick_seconds=1)
        cells = every_cell(world)
        world.tile(cells[: len(cells) * early])
        for fall in (sim.weather.rain, sim.weather.snow):
            fall()
            sim.step(64)
        found.append([world.wetness(cells), world.snow(cells), world.water_level(cells)])
    assert found[0][1].any()
    assert np.array_equal(found[0], found[1])
    assert sea_level or np.array_equal(found[0], found[2])


def test_rain_on_a_lazy_planet_stays_on_the_land_and_leaves_the_sea_alone():
    world = planet(True, levels=range(-6, 10), sea_level=0.9)
    floors = world.floor_under(every_cell(world)[: 6 * 40**2])
    sea, land = floors[np.argmin(floors[:, 3])], floors[np.argmax(floors[:, 3])]
    for cell in (sea, land):
        sim = ow.Simulation(world, tick_seconds=1)
        sim.weather.runoff_rate = 0.001
        sim.weather.rain(1, cell, radius=1.5)
        sim.step(64)
        assert (sim.water.ledger["rain"] > 0) == (cell is land)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_save_a_pickle_and_a_snapshot_go_on_alike(lazy, tmp_path):
    sim = ow.Simulation(world := planet(lazy), threads=1)
    floors = world.floor_under(every_cell(world)[: 6 * 40**2])
    home = floors[floors[:, 3] == 2][0]
    places = sim.navigator.cost_field(sim.navigator.snap(home), 25).cells
    starts, goals = np.random.default_rng(0).choice(places, (2, 20))
    sim.movers.send(sim.movers.spawn(starts, 3), goals)
    world.add_spring(starts[0], 2)
    sim.weather.rain()
    sim.step(40)

    def go_on(each):
        for cell in goals[:6]:
            each.world.paint(cell - (0, 0, 0, 1), Tile.AIR)
            each.step(25)
            forget_land(each.world)
        return each.state_hash()

    ow.save(sim, tmp_path / "mine.orbway")
    with lazy_planets():
        twins = [ow.load(tmp_path / "mine.orbway"), pickle.loads(pickle.dumps(sim))]
    mark, before = sim.snapshot(), sim.state_hash()
    after = go_on(sim)
    sim.restore(mark)
    assert sim.state_hash() == before != after
    assert [go_on(each) for each in (*twins, sim)] == [after] * 3
    assert all(twin.world.is_voxel and twin.world.is_lazy == lazy for twin in twins)


def test_colonists_haul_while_the_caves_are_dug_and_flooded():
    world = ow.World.from_voxels(np.insert(caves(0, (64, 64), 14), [14] * 3, False, axis=0))
    nav = ow.Navigator(world)
    places = np.argwhere(stacked(nav.islands, world) == 1)[:, ::-1]
    found = haul(world, places, colonists=40, seconds=30)
    assert found.loads > 40
    assert (found.in_solids, found.left_behind) == (0, 0)


@pytest.mark.parametrize("ground", [(40, 40), (6, 24, 24)], ids=["flat", "planet"])
def test_a_mover_rises_and_sinks_smoothly_and_takes_the_time_that_it_planned(ground):
    world = ow.World.from_voxels(caves(0, ground, 12), radius=15.3 if len(ground) == 3 else None)
    sim, random = ow.Simulation(world), np.random.default_rng(0)
    level, *face, v, u = np.nonzero(stacked(sim.navigator.islands, world) == 1)
    for start, goal in random.choice(np.column_stack([*face, u, v, level]), (5, 2)):
        route, began = sim.navigator.route(start, goal), sim.tick
        sim.movers.send(ids := sim.movers.spawn(start, 3), goal)
        way = [sim.movers.positions[0]]
        while sim.movers.states[0] == ow.MoverState.MOVING and sim.tick < began + 5000:
            sim.step()
            way.append(sim.movers.positions[0])
        assert (sim.tick - began) / 60 == pytest.approx(route.smooth_cost / 3, rel=0.02, abs=0.1)
        # It ducks quickly where it cuts a corner at which a low roof meets ground two blocks higher.
        strides = np.linalg.norm(np.diff(way, axis=0), axis=1)
        assert np.count_nonzero(strides > 0.25) <= 1
        assert strides.max() < 1
        sim.movers.remove(ids)


def test_heights_have_no_jump_where_stairs_wind_under_a_roof():
    solid = np.arange(4)[:, None, None] < np.array([[0, 0], [1, 2]])
    solid[1, 0, 1] = True
    sim, angles = ow.Simulation(ow.World.from_voxels(solid)), np.radians(np.arange(-85.5, -355, -1))
    x, y = 0.5 + 0.2 * np.cos(angles), 0.5 + 0.2 * np.sin(angles)
    sim.movers.spawn([ow.Point(*place) for place in zip(x, y, (y > 0.5) * (1.0 + (x > 0.5)), strict=True)])
    heights = sim.movers.positions[:, 2]
    assert np.abs(np.diff(heights)).max() < 0.05
    assert not solid[heights.astype(int), np.rint(y).astype(int), np.rint(x).astype(int)].any()


@pytest.mark.parametrize("radius", [None, 0.3])
@pytest.mark.parametrize("way", [1, -1], ids=["up", "down"])
def test_a_long_step_onto_a_shelf_goes_round_its_edge(way, radius):
    solid = np.zeros((4, 1, 2), bool)
    solid[1, 0, 1] = True
    sim, (start, goal) = ow.Simulation(ow.World.from_voxels(solid)), [(0, 0, 0), (1, 0, 2)][::way]
    sim.movers.send(sim.movers.spawn(start, 3, walker=ow.Walker(max_step=2), radius=radius), goal)
    for _ in range(120):
        sim.step()
        x, _, z = sim.movers.positions[0]
        assert x <= 0.5 or z >= 2
    assert tuple(sim.movers.cells[0]) == goal


@pytest.mark.parametrize("way", [1, -1], ids=["up", "down"])
def test_a_body_tells_a_shelf_from_the_ground_under_it(way):
    heights = np.zeros((4, 7), int)
    heights[:3, 4] = 1, 2, 3
    solid = np.arange(5)[:, None, None] < heights
    solid[2, 1:, :4] = True
    for x, y in np.ndindex(4, 3):
        sim = ow.Simulation(ow.World.from_voxels(solid), tick_seconds=0.1)
        start, goal = [(0, 0, 0), (x, y + 1, 3)][::way]
        sim.movers.send(sim.movers.spawn(start, 3, radius=0.3), goal)
        assert len(sim.step(80).arrived)
        assert tuple(sim.movers.cells[0]) == goal


def test_bodies_of_two_kinds_that_fall_short_in_one_pit_both_arrive():
    solid = np.arange(5)[:, None, None] < np.array([[1, 1, 0, 4, 4], [1, 1, 1, 4, 4]])
    sim = ow.Simulation(ow.World.from_voxels(solid), tick_seconds=0.1)
    for radius, walker in ((0.2, ow.Walker()), (0.35, ow.Walker(height=2))):
        sim.movers.send(sim.movers.spawn((0, 1, 1), walker=walker, radius=radius), (4, 0, 0), partial=True)
        assert len(sim.step(100).arrived)
    assert len(sim.step(100).arrived) == 0
    assert (sim.movers.states == ow.MoverState.ARRIVED).all()


@pytest.mark.parametrize("x", [10, 16])
def test_a_line_that_a_new_block_lifts_is_judged_alike_by_a_copy(x):
    sim = ow.Simulation(ow.World.from_voxels(np.indices((4, 3, 40))[0] < 1))
    sim.movers.send(sim.movers.spawn((0, 1, 1)), (39, 1, 1))
    for level in (1, 2):
        sim.step(5)
        sim.world.paint((x, 1, level), Tile.ROCK)
        copy = pickle.loads(pickle.dumps(sim))
        sim.step(), copy.step()
        assert copy.state_hash() == sim.state_hash()
