"""Rasters that are read by window, against the same rasters held whole."""

import copy
import multiprocessing
import os
import pickle
import signal
import tracemalloc
import zipfile

import numpy as np
import pytest
import rasterio

import orbway as ow
from orbway.base._saved import digest
from orbway.formats.raster._windows import FlatRaster
from orbway.world._world_state import world_state

UTM, PLACE, BUDGET = "EPSG:32613", (500_000, 4_400_000, 10, 10), 2**24
HEIGHT, WIDTH = 530, 700
Y, X = np.indices((HEIGHT, WIDTH))
HILLS = (20 * np.sin(X / 30) * np.cos(Y / 45)).astype(np.float32)
COSTS = np.random.default_rng(0).choice(np.array([0, 4, 10, 30], np.uint8), X.shape, p=[0.04, 0.16, 0.6, 0.2])
FRICTION = np.random.default_rng(1).uniform(2, 9, X.shape).astype(np.float32)
START, GOAL, FAR = (230, 240), (290, 275), (650, 500)
COSTS[[240, 275, 500], [230, 290, 650]] = 10


def assert_same_cells(paged, whole):
    assert (paged.is_lazy, whole.is_lazy) == (True, False)
    assert (paged.shape, paged.origin, paged.cell_size) == (whole.shape, whole.origin, whole.cell_size)
    for top in range(0, whole.shape[0], 96):
        cells = np.argwhere(np.ones(whole.shape, bool)[top : top + 96])[::7, ::-1] + whole.origin + (0, top)
        for getter in ("ground", "move_cost", "friction", "water_depth"):
            np.testing.assert_array_equal(getattr(paged, getter)(cells), getattr(whole, getter)(cells))


def route_cost(world):
    route = ow.Navigator(world).route(START, GOAL, algorithm="astar")
    assert route
    return pytest.approx(route.cost, rel=1e-6)


@pytest.fixture
def dem(raster):
    return raster(HILLS, PLACE, UTM)


@pytest.fixture
def layered(dem):
    return lambda **options: ow.load(dem, costs=COSTS, friction=FRICTION, **options)


def edited(world):
    world.paint((250, 250), ow.Tile.WALL)
    world.set_ground(FAR, 0.1)
    world.set_friction(START, 0.5)
    world.add_fence(START, (231, 240))
    world.add_link(GOAL, FAR, 900)
    return world


@pytest.mark.parametrize("options", [{}, {"sea_level": -15}, {"levels": range(-1, 1)}, {"cell_size": 12}])
def test_a_raster_past_its_budget_has_the_cells_of_the_whole_one(layered, options):
    paged, whole = layered(memory_budget=BUDGET, **options), layered(**options)
    assert_same_cells(paged, whole)
    assert paged.latlon(START) == whole.latlon(START)


def test_routes_on_a_paged_raster_are_the_cheapest(layered):
    assert route_cost(layered(memory_budget=BUDGET)).expected == route_cost(layered())


def test_a_reprojected_raster_with_an_overlay_of_classes_is_paged(raster):
    dem = raster(HILLS, (10, 50, 0.001, 0.001), "EPSG:4326")
    cover = raster(COSTS, (10, 50, 0.0011, 0.0011), "EPSG:4326", name="cover.tif")
    options = {"friction": cover, "friction_table": {0: 50, 4: 0.25, 10: 1, 30: 3}}
    assert_same_cells(ow.load(dem, memory_budget=BUDGET, **options), ow.load(dem, **options))


def test_part_of_an_array_file_is_paged_with_its_origin(write):
    path, bounds = write("costs.npy", COSTS), (20, 10, 690, 520)
    assert_same_cells(ow.load(path, bounds=bounds, memory_budget=BUDGET), ow.load(path, bounds=bounds))


def test_a_raster_that_fits_its_budget_is_a_snapshot(dem):
    world = ow.load(dem, memory_budget=2**30)
    dem.unlink()
    np.testing.assert_array_equal(world.ground(), HILLS)


def sparse_geotiff(path, side):
    profile = {"tiled": True, "sparse_ok": True, "blockxsize": 1024, "blockysize": 1024}
    transform = rasterio.Affine(1, 0, 500_000, 0, -1, 4_400_000)
    with rasterio.open(path, "w", "GTiff", side, side, 1, UTM, transform, "float32", **profile) as dataset:
        dataset.write(HILLS, 1, window=((19_000, 19_000 + HEIGHT), (19_000, 19_000 + WIDTH)))
    return path


def test_a_raster_past_the_default_limits_opens_unless_a_limit_is_given(tmp_path):
    path = sparse_geotiff(tmp_path / "large.tif", 30_000)
    world = ow.load(path)
    assert (world.is_lazy, world.shape, world.ground((19_040, 19_007))) == (True, (30_000, 30_000), HILLS[7, 40])
    for limit, default in (("max_cells", 100_000_000), ("max_bytes", 2**32)):
        with pytest.raises(ow.LimitError, match=f"{limit}="):
            ow.load(path, **{limit: default})


def test_what_would_take_hours_or_not_fit_is_refused(tmp_path, write):
    path = sparse_geotiff(tmp_path / "vast.tif", 110_000)
    with pytest.raises(ow.LimitError, match="bounds="):
        ow.load(path, kind="costs")
    with pytest.raises(ow.LimitError, match="bounds="):
        ow.save(ow.load(path), tmp_path / "a.orbway")
    with pytest.raises(ow.LimitError, match="memory_budget="):
        ow.load(write("faces.npy", np.ones((6, 200, 200), np.uint8)), radius=1000, memory_budget=BUDGET)


def test_bad_values_anywhere_are_refused_on_loading(write):
    friction = FRICTION.copy()
    friction[520, 690] = -2
    with pytest.raises(ow.FormatError, match=r"\(690, 520\) holds -2"):
        ow.load(write("a.npy", friction), kind="friction", memory_budget=BUDGET)
    with pytest.raises(ow.InvalidValueError, match="class 1, 2 of"):
        ow.load(write("b.npy", Y // 256), cost_table={0: 10}, memory_budget=BUDGET)


@pytest.mark.parametrize("form", ["tif", "npy"])
@pytest.mark.parametrize(("change", "message"), [(os.unlink, "removed"), (lambda p: os.truncate(p, 999), "changed")])
def test_a_source_that_changes_is_not_mixed_in(dem, write, form, change, message):
    path = dem if form == "tif" else write("a.npy", HILLS)
    world = ow.load(path, kind="heights", memory_budget=BUDGET)
    world.ground(START)
    change(path)
    with pytest.raises(ow.OrbwayError, match=f"{message} since it was loaded"):
        world.ground(FAR)
    assert world.ground(START) == HILLS[START[::-1]]


def test_a_later_change_to_an_overlay_array_does_not_show(dem):
    friction = FRICTION.copy()
    world = ow.load(dem, friction=friction, memory_budget=BUDGET)
    friction[:] = 0.01
    assert world.friction(FAR) == FRICTION[FAR[::-1]]


def test_a_cost_of_ten_is_plain_ground_on_planets_and_in_drawings(write):
    planet = ow.load(write("faces.npy", np.full((6, 8, 8), 10)), radius=100)
    for world, a, b in ((planet, (0, 1, 1), (0, 5, 1)), (ow.parse_map("k = cost 10\nkkkk"), (0, 0), (3, 0))):
        usual, slow = (ow.Navigator(world, ow.Walker(costs=costs)).route(a, b) for costs in ({}, {"ground": 30}))
        assert slow.cost == pytest.approx(3 * usual.cost, rel=1e-5)


@pytest.fixture
def saved(layered, tmp_path):
    ow.save(edited(layered(memory_budget=BUDGET)), tmp_path / "a.orbway")
    return tmp_path / "a.orbway"


def test_a_save_needs_no_source_and_outlives_its_own_file(layered, dem, saved, tmp_path):
    whole = edited(layered())
    dem.unlink()
    world, before = ow.load(saved), saved.read_bytes()
    ow.save(world, saved)
    assert saved.read_bytes() == before
    by_name = pickle.dumps(world)
    twins = [pickle.loads(by_name)]
    saved.unlink()
    twins += [pickle.loads(pickle.dumps(world)), copy.deepcopy(world)]
    for each in (world, *twins):
        assert_same_cells(each, whole)
        assert (each.links, each.fences, each.latlon(FAR)) == (whole.links, whole.fences, whole.latlon(FAR))
    assert route_cost(world).expected == route_cost(whole)
    ow.save(ow.World.flat(2, 2), saved)
    with pytest.raises(ow.FormatError, match="has changed"):
        pickle.loads(by_name)


def test_a_pickle_of_a_paged_world_has_its_edits(layered):
    assert_same_cells(pickle.loads(pickle.dumps(edited(layered(memory_budget=BUDGET)))), edited(layered()))


def test_a_simulation_on_a_paged_raster_goes_on_after_a_save(layered, tmp_path):
    simulation = ow.Simulation(layered(memory_budget=BUDGET))
    simulation.movers.send(simulation.movers.spawn(START, speed=50), GOAL)
    simulation.water.pour(FAR, 2.0)
    simulation.step(20)
    ow.save(simulation, tmp_path / "a.orbway")
    loaded = ow.load(tmp_path / "a.orbway")
    for each in (simulation, loaded):
        each.step(60)
    assert loaded.state_hash() == simulation.state_hash()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_processes_read_one_save_at_once(layered, saved):
    world, whole = ow.load(saved), edited(layered())
    assert_same_cells(ow.load(saved), whole)
    children = [
        multiprocessing.get_context("fork").Process(target=assert_same_cells, args=(world, whole)) for _ in "ab"
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]


def test_a_damaged_tile_is_refused_on_loading_and_on_reading(saved):
    world = ow.load(saved)
    with zipfile.ZipFile(saved) as archive, saved.open("r+b") as file:
        file.seek(archive.getinfo("raster/2-0").header_offset + 100)
        file.write(b"damage")
    with pytest.raises(ow.FormatError, match="damaged"):
        ow.load(saved)
    with pytest.raises(ow.FormatError, match="changed since it was loaded"):
        world.ground((5, 520))


def test_a_paged_save_keeps_to_the_limits_that_are_given(saved):
    for limit in ("max_cells", "max_bytes"):
        with pytest.raises(ow.LimitError, match=f"{limit}="):
            ow.load(saved, **{limit: 300_000})
    roomy = ow.load(saved, memory_budget=2**33)
    assert np.array_equal(roomy.ground(np.ones(X.shape, bool))[:WIDTH], HILLS[0])
    ow.save(roomy, saved)
    assert digest(world_state(ow.load(saved))) == digest(world_state(roomy))


def test_ctrl_c_stops_a_save_and_leaves_the_earlier_one(layered, saved, monkeypatch):
    world, before, read = layered(memory_budget=BUDGET), saved.read_bytes(), FlatRaster.read

    def interrupted(raster, rows, columns):
        if rows.start == 256:
            signal.raise_signal(signal.SIGINT)
        return read(raster, rows, columns)

    monkeypatch.setattr(FlatRaster, "read", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ow.save(world, saved)
    assert (saved.read_bytes(), list(saved.parent.glob(".*"))) == (before, [])


def test_saving_holds_a_small_part_of_the_raster(write, tmp_path):
    heights = np.tile(HILLS, (16, 1))
    world = ow.load(write("tall.npy", heights), kind="heights", memory_budget=BUDGET)
    ow.save(ow.World.flat(2, 2), tmp_path / "a.orbway")
    tracemalloc.start()
    ow.save(world, tmp_path / "a.orbway")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < heights.nbytes / 4
