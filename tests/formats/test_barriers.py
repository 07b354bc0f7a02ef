"""Walls, no-data and roads that are thinner than a cell, through every kind of resampling."""

import math
import re

import numpy as np
import pytest
import rasterio
from rasterio import warp
from scipy import ndimage

import orbway as ow

UTM, DEGREES, MOON = "EPSG:32613", "EPSG:4326", "+proj=longlat +R=1737400"
CORNER = (500_000, 4_400_000)
CORNERS_TOUCH = np.ones((3, 3))
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def thin_line(shape, start, end):
    """One pixel wide, with pixels that may touch only by their corners."""
    count = int(np.abs(np.subtract(end, start)).max()) + 1
    line = np.zeros(shape, bool)
    line[tuple(np.rint(np.linspace(start, end, count)).astype(int).T)] = True
    return line


def random_barriers(random, size):
    """Bent lines from edge to edge."""
    barriers = np.zeros((size, size), bool)
    for turn in range(2):
        first, last = random.integers(5, size - 5, 2)
        bend = random.integers(size // 4, 3 * size // 4, 2)
        line = thin_line(barriers.shape, (0, first), bend) | thin_line(barriers.shape, bend, (size - 1, last))
        barriers |= line.T if turn else line
    return barriers


def map_points(world):
    cells = np.argwhere(np.ones(world.shape))[:, ::-1]
    return world._addressing.georeference.cells_to_map_points(cells).T.reshape(2, *world.shape)


def pixels_under(path, xs, ys, crs=None):
    """The row and column of the file at some places, by rasterio."""
    with rasterio.open(path) as dataset:
        if crs is not None:
            xs, ys = np.reshape(warp.transform(crs, dataset.crs, xs.ravel(), ys.ravel()), (2, *xs.shape))
        columns, rows = ~dataset.transform @ (xs, ys)
        return np.array([rows, columns])


def assert_cut_alike(world, barriers, places):
    """No part of the world that is joined holds centres from two parts of the file."""
    in_file, count = ndimage.label(~barriers)
    assert count > 1
    is_open = (world.move_cost() > 0) & ~np.isnan(world.ground())
    in_world, _ = ndimage.label(is_open)
    # Within a fiftieth of a pixel's edge, a centre may be taken for either pixel.
    clear = is_open & (np.abs(places % 1 - 0.5) < 0.48).all(axis=0)
    parts = in_file[tuple(np.floor(places[:, clear]).astype(int))]
    assert clear.sum() > 10
    # A cell whose centre is on a barrier is open only for a passage, as between two barriers that nearly meet.
    assert (parts == 0).mean() < 0.02
    pairs = np.unique([in_world[clear][parts > 0], parts[parts > 0]], axis=1)
    assert len(set(pairs[0])) == pairs.shape[1]


def random_transform(random, way):
    if way == "degrees":
        return rasterio.Affine(0.01, 0, random.uniform(-170, 170), 0, -0.01, random.uniform(-75, 78)), DEGREES, 1000
    turn = rasterio.Affine.rotation(random.uniform(0, 360) if way == "turned" else 0)
    scale = rasterio.Affine.scale(10, -random.choice([10, 10, 17]))
    return rasterio.Affine.translation(*CORNER) @ turn @ scale, UTM, 10


@pytest.mark.parametrize("held", ["costs", "heights"])
@pytest.mark.parametrize("way", ["degrees", "upright", "turned"])
def test_what_is_cut_in_the_file_is_cut_in_the_world(raster, way, held):
    random = np.random.default_rng(list(f"{way}{held}".encode()))
    for _ in range(25):
        barriers, (transform, crs, pixel) = random_barriers(random, 60), random_transform(random, way)
        values = np.where(barriers, 0, 10).astype(np.uint8)
        path = raster(values, transform, crs, nodata=0 if held == "heights" else None)
        cell_size = None if way != "upright" and random.random() < 0.3 else pixel * 2 ** random.uniform(-1, 2.3)
        world = ow.load(path, kind=held, cell_size=cell_size)
        assert_cut_alike(world, barriers, pixels_under(path, *map_points(world)))


def test_what_is_cut_in_a_second_grid_is_cut_in_the_world(raster):
    random = np.random.default_rng(1)
    for _ in range(20):
        barriers = random_barriers(random, 90)
        cover = raster(
            np.where(barriers, 11, 41).astype(np.uint8), (-105.003, 39.752, 2e-4, 2e-4), DEGREES, "cover.tif"
        )
        step = random.uniform(15, 70)
        heights = raster(np.zeros((40, 40), np.float32), (*CORNER, step, step), UTM)
        world = ow.load(heights, costs=cover, cost_table={11: None, 41: 14})
        places = pixels_under(cover, *map_points(world), UTM)
        assert_cut_alike(world, barriers, places)


def test_a_barrier_that_is_part_no_data_and_part_wall_holds(raster):
    random = np.random.default_rng(2)
    for _ in range(20):
        barriers, is_hole = random_barriers(random, 60), random.random((60, 60)) < 0.5
        heights = raster(np.where(barriers & is_hole, np.nan, 0), (*CORNER, 10, 10), UTM)
        world = ow.load(heights, costs=np.where(barriers & ~is_hole, 0, 10), cell_size=random.uniform(12, 50))
        assert_cut_alike(world, barriers, pixels_under(heights, *map_points(world)))


@pytest.mark.parametrize("held", ["costs", "heights", "projected"])
def test_a_ring_round_a_planet_parts_it(raster, held):
    random = np.random.default_rng(3)
    transform, crs = (0, 90, 1, 1), MOON
    lats, lons = np.radians(np.mgrid[89.5:-90:-1, 0.5:360])
    if held == "projected":
        transform, crs = (-math.pi * 1737400, 1737400, math.radians(1737400), 1737400 / 90), "+proj=cea +R=1737400"
        lats, lons = np.arcsin(lats / (math.pi / 2)), lons - math.pi
    directions = np.stack([np.cos(lats) * np.cos(lons), np.cos(lats) * np.sin(lons), np.sin(lats)], -1)
    for trial in range(10):
        # The first runs through both poles and along the file's edge.
        axis = random.normal(size=3) if trial else np.array([0.0, 1, 0])
        side = directions @ axis > 0
        ring = side & ~ndimage.binary_erosion(side, border_value=1)
        ring |= side & ~(np.roll(side, 1, 1) & np.roll(side, -1, 1))
        path = raster(np.where(ring, 0, 10).astype(np.uint8), transform, crs, nodata=0)
        world = ow.load(path, kind="heights" if held == "heights" else "costs", cells=int(random.integers(8, 60)))
        lat, lon = math.degrees(math.asin(axis[2] / np.linalg.norm(axis))), math.degrees(math.atan2(axis[1], axis[0]))
        navigator = ow.Navigator(world, ow.Walker(cut_corners=True))
        ends = (ow.LatLon(lat, lon), ow.LatLon(-lat, lon - math.copysign(180, lon)))
        assert navigator.is_walkable(list(ends)).all()
        assert not navigator.reachable(*ends)
        assert (~navigator.is_walkable()).sum() < 8 * world.shape[1]


def test_a_one_pixel_wall_in_degrees_holds_wherever_it_stands(raster):
    for column in range(70, 130, 3):
        costs = np.full((200, 200), 10, np.uint8)
        costs[:, column] = 0
        world = ow.load(raster(costs, (10, 51, 0.01, 0.01), DEGREES), kind="costs")
        parts, _ = ndimage.label(world.move_cost())
        west, east = (parts[tuple(world.cell_at(ow.LatLon(50, lon)))[1::-1]] for lon in (10.2, 11.8))
        assert 0 < west != east > 0


@pytest.mark.parametrize("first", range(30, 33))
def test_a_20_metre_river_over_a_30_metre_dem_is_one_cell_wide(raster, first):
    heights = raster(np.zeros((20, 20), np.float32), (*CORNER, 30, 30), UTM)
    classes = np.full((60, 60), 41, np.uint8)
    classes[:, first : first + 2] = 11
    world = ow.load(heights, costs=raster(classes, (*CORNER, 10, 10), UTM, "c.tif"), cost_table={11: None, 41: 14})
    assert (world.move_cost() == 0).sum(axis=1).tolist() == [1] * 20
    assert not ow.Navigator(world).route((0, 0), (19, 19))


def test_thick_walls_and_specks_are_not_fattened(raster):
    rows, columns = np.indices((150, 150))
    costs = np.where(np.hypot(rows - 70, columns - 80) < 40, 0, 10).astype(np.uint8)
    costs[2::5, ::10] = 0
    world = ow.load(raster(costs, (*CORNER, 10, 10), UTM), kind="costs", cell_size=50)
    np.testing.assert_array_equal(world.move_cost(), costs[2::5, 2::5])


@pytest.mark.parametrize("way", ["degrees", "upright", "turned"])
def test_a_thin_road_stays_connected_and_thin(raster, way):
    random = np.random.default_rng(4)
    for _ in range(20):
        (transform, crs, pixel), (first, last) = random_transform(random, way), random.integers(15, 75, 2)
        road = thin_line((90, 90), (0, first), (89, last))
        costs = np.where(road, random.integers(2, 4, road.shape), random.integers(40, 60, road.shape)).astype(np.uint8)
        path = raster(costs, transform, crs)
        world = ow.load(path, kind="costs", cell_size=pixel * random.uniform(1.1, 4))
        is_road = (world.move_cost() > 0) & (world.move_cost() < 4)
        assert ndimage.label(is_road, CORNERS_TOUCH)[1] == 1
        length = np.ptp(np.argwhere(is_road), axis=0)
        assert 1 + length.max() <= is_road.sum() <= 1.5 * length.sum() + 2
        rows, _ = pixels_under(path, *map_points(world))
        assert rows[is_road].min() < 9 < 81 < rows[is_road].max()


def test_noise_is_not_taken_for_roads(raster):
    costs = np.random.default_rng(5).integers(1, 256, (500, 500)).astype(np.uint8)
    world = ow.load(raster(costs, (*CORNER, 10, 10), UTM), kind="costs", cell_size=50)
    assert world.move_cost().mean() == pytest.approx(costs.mean(), rel=0.1)


def side_by_side(size):
    """Two passages two pixels apart, each of which joins two rooms of its own."""
    costs = np.zeros((size, size), np.uint8)
    middle = size // 2
    costs[:, : size // 3] = costs[:, -size // 3 :] = 10
    costs[middle] = 0
    costs[middle - 1] = costs[middle + 1] = 10
    return costs


@pytest.mark.parametrize("way", ["degrees", "upright", "turned"])
def test_cells_keep_both_barriers_and_passages_or_are_refused_for_some_that_do(raster, way):
    random, refused = np.random.default_rng(6), 0
    for _ in range(10):
        transform, crs, pixel = random_transform(random, way)
        path = raster(side_by_side(120), transform, crs)
        try:
            world = ow.load(path, kind="costs", cell_size=pixel * random.uniform(1.5, 4))
        except ow.InvalidValueError as error:
            refused += 1
            world = ow.load(path, kind="costs", cell_size=float(re.search(r"Give cell_size=(.+)\.", str(error))[1]))
        parts, _ = ndimage.label(world.move_cost())
        rooms = world.cell_at([ow.MapPoint(*transform @ (x, y)) for y in (20, 100) for x in (20, 100)])
        a, b, c, d = parts[rooms[:, 1], rooms[:, 0]]
        assert a == b != c == d
    assert refused > 3


def test_a_planet_that_cant_keep_its_passages_is_refused_with_the_cells_that_do(raster):
    costs = np.zeros((180, 360), np.uint8)
    costs[30:150, :120] = side_by_side(120)
    path = raster(costs, (-180, 90, 1, 1), MOON)
    with pytest.raises(ow.InvalidValueError, match="can't keep both") as refusal:
        ow.load(path, kind="costs", cells=24)
    navigator = ow.Navigator(ow.load(path, kind="costs", cells=int(re.search(r"cells=(\d+)", str(refusal.value))[1])))
    assert [navigator.reachable(ow.LatLon(30, -160), ow.LatLon(lat, -80)) for lat in (30, -30)] == [True, False]


@pytest.mark.parametrize("way", ["degrees", "upright", "turned"])
def test_a_ragged_margin_of_no_data_closes_no_passage(raster, way):
    random = np.random.default_rng(7)
    rows, columns = np.indices((80, 80)) - 40
    for _ in range(20):
        (transform, crs, pixel), angle = random_transform(random, way), random.uniform(0, math.pi)
        along, across = (rows * math.cos(turn) + columns * math.sin(turn) for turn in (angle, angle + math.pi / 2))
        heights = np.where(np.maximum(np.abs(along), np.abs(across)) < 33, 5, np.nan)
        world = ow.load(raster(heights, transform, crs), cell_size=pixel * random.uniform(0.6, 4))
        assert np.isnan(world.ground()).any()
