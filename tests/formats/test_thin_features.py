"""What is parted, joined, dear or high in a file is so in the world, however thin it is and however it is resampled."""

import functools
import math
from typing import NamedTuple

import numpy as np
import pyproj
import pytest
import rasterio

import orbway as ow

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

SIZE, UTM, CORNER = 72, "EPSG:32613", (500_000, 4_400_000)
FLAT = ["degrees", "upright", "turned", "Mercator", "sinusoidal", "second grid"]
WAYS = [*FLAT, "planet", "lazy planet"]
TRIALS = 5
EARTH = pyproj.Geod(ellps="WGS84")


converter = functools.cache(functools.partial(pyproj.Transformer.from_crs, always_xy=True))


class Scene(NamedTuple):
    """A line from edge to edge of a raster, one pixel wide and joined by sides, and how that raster is loaded."""

    line: np.ndarray
    transform: rasterio.Affine
    crs: str
    options: dict
    is_turned: bool

    def place(self, row, column):
        row, column = (column, row) if self.is_turned else (row, column)
        lon, lat = converter(self.crs, "EPSG:4326").transform(*(self.transform @ (column + 0.5, row + 0.5)))
        return ow.LatLon(lat, lon)

    @property
    def banks(self):
        return self.place(SIZE // 2, 7), self.place(SIZE // 2, SIZE - 8)


def scenes(way):
    random = np.random.default_rng(list(way.encode()))
    for _ in range(TRIALS):
        columns = np.rint(np.interp(range(SIZE + 1), (0, SIZE // 2, SIZE), random.uniform(22, 50, 3))).astype(int)
        line = np.zeros((SIZE, SIZE), bool)
        for row in range(SIZE):
            line[row, min(columns[row : row + 2]) : max(columns[row : row + 2]) + 1] = True
        lat, lon, coarser = random.uniform(-65, 65), random.uniform(-180, 180), 2 ** random.uniform(-1, 1.8)
        if "planet" in way:
            step, crs = (0.6, "EPSG:4326")
            transform = rasterio.Affine(step, 0, lon, 0, -step, 0.6 * lat + step * SIZE / 2)
            options = {"cells": round(90 / step / coarser)} | ({"memory_budget": 2**24} if "lazy" in way else {})
            options["cells"] = max(options["cells"], 140) if "lazy" in way else options["cells"]
        else:
            crs = {"Mercator": "EPSG:3857", "sinusoidal": "+proj=sinu +datum=WGS84"}.get(way, UTM)
            pixel, options = 10, {}
            if way in ("degrees", "second grid"):
                crs, transform = "EPSG:4326", rasterio.Affine(1e-4, 0, lon, 0, -1e-4, lat)
                pixel *= math.cos(math.radians(lat))
            elif crs == UTM:
                turn = rasterio.Affine.rotation(random.uniform(0, 360) * (way == "turned"))
                transform = rasterio.Affine.translation(*CORNER) @ turn @ rasterio.Affine.scale(10, -10)
            else:
                x, y = converter("EPSG:4326", crs).transform(lon / 2, lat / 2)
                transform = rasterio.Affine(10, 0, x, 0, -10, y)
            if way in ("upright", "second grid") or random.random() < 0.7:
                options = {"cell_size": pixel * coarser}
        yield Scene(line, transform, crs, options, random.random() < 0.5)


@pytest.fixture
def load(raster, way):
    def load(scene, values, kind, **options):
        path = raster((values.T if scene.is_turned else values).astype(np.float32), scene.transform, scene.crs)
        if way != "second grid" or kind == "heights":
            world = ow.load(path, kind=kind, **scene.options, **options)
        else:
            (lat, lon), size = scene.place(SIZE // 2, SIZE // 2), scene.options["cell_size"]
            count, crs = math.ceil(900 / size), f"+proj=tmerc +lat_0={lat} +lon_0={lon + 2} +datum=WGS84"
            x, y = converter("EPSG:4326", crs).transform(lon, lat)
            heights = raster(np.zeros((count, count)), (x - 450, y + 450, size, size), crs, "heights.tif")
            world = ow.load(heights, **{kind: path}, **options)
        assert (world.is_planet, world.is_lazy) == ("planet" in way, "lazy" in way)
        return world

    return load


def way_between(world, ends, **walker):
    navigator = ow.Navigator(world, ow.Walker(slope_penalty=0, **walker))
    return navigator.route(*ends, "astar")


def is_joined(world, ends, **walker):
    route = way_between(world, ends, **walker)
    assert route.status in (ow.Status.FOUND, ow.Status.UNREACHABLE)
    return bool(route)


def is_joined_below(world, ends, level):
    """Whether water at that level, which flows by sides, would join two places."""
    sea = ow.World.planet(world.radius, world.shape[1]) if world.is_planet else ow.World.flat(*world.shape[::-1])
    cells = np.argwhere(np.ones(world.shape))[:, (0, 2, 1) if world.is_planet else (1, 0)]
    ground = np.concatenate([world.ground(part) for part in np.array_split(cells, len(cells) // 4000 + 1)])
    sea.set_cost(cells[~(ground < level)], 0)
    return is_joined(sea, world.cell_at(list(ends)))


def metres(a, b):
    return EARTH.inv(a.lon, a.lat, b.lon, b.lat)[2]


def with_pools(line):
    """The line, with an open place at each end."""
    return line | (np.abs(np.arange(SIZE) - SIZE // 2) > 22)[:, None]


def pools(scene):
    return scene.place(7, SIZE // 2), scene.place(SIZE - 8, SIZE // 2)


@pytest.mark.parametrize("way", WAYS)
class TestThinFeatures:
    def test_a_wall_stops_even_a_walker_that_cuts_corners(self, load, way):
        for scene in scenes(way):
            assert not is_joined(load(scene, ~scene.line * 10, "costs"), scene.banks, cut_corners=True)

    def test_a_door_in_a_wall_stays_open(self, load, way):
        for row, scene in enumerate(scenes(way), 33):
            costs = ~scene.line * 10
            costs[row] = 10
            assert is_joined(load(scene, costs, "costs"), scene.banks)

    def test_a_passage_through_rock_stays_open(self, load, way):
        for scene in scenes(way):
            assert is_joined(load(scene, with_pools(scene.line) * 10, "costs"), pools(scene))

    def test_a_road_is_as_cheap_to_follow(self, load, way):
        for scene in scenes(way):
            world, ends = load(scene, np.where(with_pools(scene.line), 1, 1000), "friction"), pools(scene)
            route = way_between(world, ends)
            assert route.cost == pytest.approx(route.length)

    def test_a_strip_is_about_as_dear_to_cross(self, load, way):
        for scene in scenes(way):
            route = way_between(load(scene, np.where(scene.line, 1000, 1), "friction"), scene.banks, cut_corners=True)
            widths = [metres(scene.place(row, 36), scene.place(row, 37)) for row in (0, SIZE - 1)]
            assert 0.6 * min(widths) < (route.cost - route.length) / 999 < 1.5 * max(widths)

    def test_a_crest_is_as_high_and_holds_water(self, load, way):
        for scene in scenes(way):
            world = load(scene, scene.line * 3, "heights")
            assert not is_joined_below(world, scene.banks, 3)

    def test_a_channel_is_as_deep(self, load, way):
        for scene in scenes(way):
            world = load(scene, with_pools(scene.line) * -3, "heights")
            assert is_joined_below(world, pools(scene), -2.85)

    @pytest.mark.parametrize("sign", [1, -1], ids=["spit", "strait"])
    def test_the_sea_is_parted_and_joined_alike_among_rough_ground(self, load, way, sign):
        random = np.random.default_rng(0)
        for scene in scenes(way):
            feature, ends = (scene.line, scene.banks) if sign > 0 else (with_pools(scene.line), pools(scene))
            heights = sign * np.where(
                feature, random.uniform(5, 50, feature.shape), -random.uniform(5, 4000, feature.shape)
            )
            assert is_joined_below(load(scene, heights, "heights", sea_level=0), ends, 0) == (sign < 0)


@pytest.mark.parametrize("cell_size", [2, 0.4])
@pytest.mark.parametrize("sign", [1, -1], ids=["spit", "strait"])
def test_cells_far_smaller_than_pixels_keep_a_spit_and_a_strait(raster, sign, cell_size):
    rows, columns = np.indices((12, 12))
    line = (rows == columns) | ((rows == columns + 1) & (sign < 0))
    heights = sign * np.where(line, 1, -np.random.default_rng(0).uniform(500, 4000, line.shape))
    world = ow.load(raster(heights, (*CORNER, 10, 10), UTM), cell_size=cell_size, sea_level=0)
    if sign > 0:
        assert not is_joined_below(world, [(world.shape[1] - 1, 0), (0, world.shape[0] - 1)], 0)
    else:
        assert is_joined_below(world, [(0, 0), (world.shape[1] - 1, world.shape[0] - 1)], 0)


def test_a_stream_over_a_coarser_dem_costs_what_it_does_in_its_file_and_its_ford_nothing(raster):
    heights = raster(np.zeros((30, 30)), (*CORNER, 30, 30), UTM)
    for column in range(45, 48):
        friction = np.ones((90, 90))
        friction[:, column] = 1000
        for ford, cost in (1000, 870 + 9990), (1, 870):
            friction[45, column] = ford
            world = ow.load(heights, friction=raster(friction, (*CORNER, 10, 10), UTM, "friction.tif"))
            assert way_between(world, [(0, 15), (29, 15)]).cost == pytest.approx(cost)


def test_a_dike_holds_on_ground_that_slopes_and_is_rough(raster):
    random = np.random.default_rng(1)
    for scene in scenes("degrees"):
        ground = random.normal(0, 0.15, scene.line.shape) + 0.05 * (np.arange(SIZE) - 50)
        heights = np.where(scene.line, 3, ground)
        world = ow.load(raster(heights.T if scene.is_turned else heights, scene.transform, scene.crs), **scene.options)
        assert not is_joined_below(world, scene.banks, 3)
