"""Regions in any projection and of any width: their lengths against pyproj's geodesics, and their places."""

import pickle

import numpy as np
import pyproj
import pytest
import rasterio

import orbway as ow

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

DEGREES, SIZE = "EPSG:4326", 90
SINUSOIDAL, ROTATED = "+proj=sinu +R=6371007.181", "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +lon_0=18 +datum=WGS84"
REGIONS = {
    # The coordinate system, the middle's longitude and latitude, the width and the height, and whether it lies flat.
    "UTM": ("EPSG:32613", (-104, 40), (3e5, 3e5), True),
    "UTM far from its zone": ("EPSG:32613", (-90, 20), (9e5, 9e5), True),
    "a state plane in feet": ("EPSG:2232", (-105, 39), (1e6, 1e6), True),
    "a meridian of Paris": ("EPSG:27572", (2, 47), (9e5, 9e5), True),
    "Web Mercator at the equator": ("EPSG:3857", (30, 0), (5e5, 5e5), True),
    "Web Mercator in Norway": ("EPSG:3857", (10, 62), (2e5, 2e5), True),
    "Web Mercator past 180°": ("EPSG:3857", (179.9, 53), (8e5, 8e5), True),
    "a town past 180°": ("EPSG:3857", (179.99, -17), (9e3, 9e3), True),
    "sinusoidal at Jakarta": (SINUSOIDAL, (106.8, -6.2), (4e3, 4e3), True),
    "sinusoidal in Siberia": (SINUSOIDAL, (120, 60), (1.1e6, 1.1e6), True),
    "equal-area cylinder": ("EPSG:6933", (20, 55), (9e5, 9e5), True),
    "polar stereographic": ("EPSG:3031", (0, -90), (2.6e6, 2.6e6), True),
    "central Europe": (DEGREES, (15, 50), (36, 25), True),
    "a rotated pole": (ROTATED, (18, 50), (20, 20), True),
    "Africa": (DEGREES, (17, 1), (72, 76), False),
    "the tropics": (DEGREES, (0, 0), (360, 47), False),
    "the north": (DEGREES, (0, 45), (360, 90), False),
    "the west": (DEGREES, (-90, 0), (180, 180), False),
    "the Pacific": (DEGREES, (180, 0), (120, 100), False),
    "the United States in Albers": ("EPSG:5070", (-96, 38), (4.8e6, 3.2e6), False),
    "Europe in equal areas": ("EPSG:3035", (15, 52), (6e6, 5e6), False),
    "Asia in Mercator, past 180°": ("EPSG:3857", (150, 50), (1.2e7, 9e6), False),
    "the Arctic": ("EPSG:3413", (0, 90), (9e6, 9e6), False),
    "a hemisphere from afar": ("+proj=ortho +lat_0=30 +lon_0=60 +R=6371000", (60, 30), (1.27e7, 1.27e7), False),
    "a wide rotated pole": (ROTATED, (18, 50), (70, 60), False),
    "a part of Mars": ("+proj=longlat +a=3396190 +b=3376200", (250, 0), (100, 60), False),
}


def relief(lats, lons):
    lats, lons = np.radians(lats), np.radians(lons)
    return 1000 * (np.sin(lats) + np.cos(lats) * np.sin(lons + 0.7))


@pytest.fixture
def region(raster):
    """Writes one of the regions, and gives its path and the x, y, latitude and longitude of some of its pixels."""

    def region(name):
        crs, middle, (width, height), _ = REGIONS[name]
        degrees = crs if "longlat +a" in crs else DEGREES
        x, y = pyproj.Transformer.from_crs(degrees, crs, always_xy=True).transform(*middle)
        step = min(width, height) / SIZE
        rows, columns = np.indices((round(height / step), round(width / step))) + 0.5
        step_x = width / rows.shape[1]
        xs, ys = x - width / 2 + columns * step_x, y + height / 2 - rows * step
        lons, lats = pyproj.Transformer.from_crs(crs, degrees, always_xy=True).transform(xs, ys)
        with np.errstate(invalid="ignore"):
            heights = relief(lats, lons)
        path = raster(heights, (x - width / 2, y + height / 2, step_x, step), crs)
        if crs == ROTATED:
            path.with_suffix(".tif.aux.xml").write_text(
                f"<PAMDataset><SRS>{pyproj.CRS(crs).to_wkt()}</SRS></PAMDataset>"
            )
        inner = np.isfinite(heights + np.roll(heights, (3, 3), (0, 1)) + np.roll(heights, (-3, -3), (0, 1)))
        inner &= np.isfinite(np.roll(heights, (3, -3), (0, 1)) + np.roll(heights, (-3, 3), (0, 1)))
        inner[[0, 1, -2, -1]] = inner[:, [0, 1, -2, -1]] = False
        chosen = np.random.default_rng(0).choice(np.flatnonzero(inner), 200)
        return path, *(each.flat[chosen] for each in (xs, ys, lats, lons))

    return region


@pytest.mark.parametrize("name", REGIONS)
def test_lengths_are_within_a_hundredth_of_geodesics_in_every_direction(region, name):
    path, _, _, lats, lons = region(name)
    world, random = ow.load(path, height_scale=1), np.random.default_rng(1)
    assert world.is_planet != REGIONS[name][3]
    starts = world.cell_at(list(map(ow.LatLon, lats, lons)))
    steps = np.zeros_like(starts)
    steps[:, -3:-1] = random.permutation([(1, 0), (0, 1), (1, 1), (1, -1)] * 50)
    neighbours = np.clip(starts + steps, 0, [5, world.shape[1] - 1, world.shape[1] - 1, 0] if world.is_planet else None)
    geodesics = pyproj.CRS(REGIONS[name][0]).get_geod() if "Mars" in name else pyproj.Geod(ellps="WGS84")
    for goals in neighbours, np.roll(starts, 1, axis=0):
        (lat, lon), (to_lat, to_lon) = world.latlon(starts).T, world.latlon(goals).T
        if world.is_planet:
            lengths = pyproj.Geod(a=world.radius, f=0).inv(lon, lat, to_lon, to_lat)[2]
        else:
            lengths = np.linalg.norm(goals - starts, axis=1) * world.cell_size
        np.testing.assert_allclose(lengths, geodesics.inv(lon, lat, to_lon, to_lat)[2], rtol=0.01)


@pytest.mark.parametrize("name", REGIONS)
def test_heights_lie_in_place_and_results_go_back_on_the_raster(region, name, tmp_path):
    path, xs, ys, lats, lons = region(name)
    world = ow.load(path, height_scale=1)
    cells = world.cell_at(list(map(ow.MapPoint, xs, ys)))
    assert np.abs(cells - world.cell_at(list(map(ow.LatLon, lats, lons)))).max() <= 1
    np.testing.assert_allclose(world.ground(cells), relief(*world.latlon(cells).T), atol=5)
    if REGIONS[name][0] != ROTATED:
        ow.save(world.ground(), tmp_path / "out.tif", like=path)
        with rasterio.open(tmp_path / "out.tif") as dataset:
            saved = np.ravel(list(dataset.sample(zip(xs, ys, strict=True))))
        np.testing.assert_allclose(saved, relief(lats, lons), atol=60)


def test_a_wide_region_takes_bounds_second_grids_and_a_cell_size(region, raster):
    path = region("Africa")[0]
    friction = raster(np.array([[2.0, 3.0]]), (-4e6, 5e6, 6e6, 1e7), "EPSG:3857", "friction.tif")
    world = ow.load(path, friction=friction, bounds=(-10, -30, 50, 30), cell_size=50_000)
    assert (world.is_planet, world.is_real, world.cell_size) == (True, True, pytest.approx(50_000, rel=0.01))
    assert world.friction([ow.LatLon(5, 0), ow.LatLon(5, 40)]).tolist() == [2, 3]
    assert np.isnan(world.ground([ow.LatLon(33, 0), ow.LatLon(0, -13), ow.LatLon(0, 150)])).all()
    assert not ow.load(path, bounds=(-10, 25, 0, 35)).is_planet


def test_a_band_round_the_globe_is_joined_at_its_ends(region):
    world = ow.load(region("the tropics")[0])
    route = ow.Navigator(world).route(ow.LatLon(0, 175), ow.LatLon(0, -175))
    assert route.length == pytest.approx(1.113e6, abs=world.cell_size)
    assert np.isnan(world.ground(ow.LatLon(24.2, 0)))


def test_a_lazy_region_has_the_cells_of_a_whole_one_also_after_a_save(raster, tmp_path):
    random = np.random.default_rng(2)
    heights, costs = random.normal(0, 1, (120, 120)), np.full((120, 120), 10)
    heights[:, 5::23], costs[7::31], costs[:, 11::37], costs[60, 60:] = 30, 200, 2, 0
    path = raster(heights, (10, 70, 0.5, 0.5), DEGREES)
    # On real ground, which of these specks are sea would be told by cells on one planet, and by pixels on the other.
    options = {"costs": costs, "cells": 140, "sea_level": 0, "real": False}
    whole, lazy = (ow.load(path, **options, memory_budget=size) for size in (None, 2**24))
    assert (whole.is_lazy, lazy.is_lazy) == (False, True)
    cells = np.argwhere(~np.isnan(whole.ground()))[:, (0, 2, 1)]
    ow.save(lazy, tmp_path / "lazy.orbway")
    for world in lazy, ow.load(tmp_path / "lazy.orbway"), pickle.loads(pickle.dumps(lazy)):
        np.testing.assert_array_equal(world.ground(cells), whole.ground(cells))
        np.testing.assert_array_equal(world.move_cost(cells), whole.move_cost(cells))
        assert world.cell_at(ow.MapPoint(30, 40)) == world.cell_at(ow.LatLon(40, 30))


def test_a_field_of_a_lazy_region_is_saved_on_its_raster(region, tmp_path):
    path = region("Africa")[0]
    for name, budget in ("whole.tif", None), ("lazy.tif", 2**24):
        world = ow.load(path, cells=140, memory_budget=budget)
        ow.save(ow.Navigator(world).cost_field(ow.LatLon(10, 42), max_cost=2e6), tmp_path / name, like=path)
    with rasterio.open(tmp_path / "whole.tif") as whole, rasterio.open(tmp_path / "lazy.tif") as lazy:
        assert world.is_lazy
        assert np.isfinite(lazy.read()).sum() > 500
        np.testing.assert_array_equal(lazy.read(), whole.read())


@pytest.mark.parametrize("options", [{}, {"cells": 100_000}, {"bounds": (-20, -10, 0, 10)}])
@pytest.mark.parametrize(("meridian", "projection"), [(180, "longlat"), (-17.5, "longlat"), (40, "eqc")])
def test_a_prime_meridian_turns_the_raster(raster, options, meridian, projection):
    lats, lons = np.mgrid[89.5:-90:-1, -179.5:180]
    unit = 1 if projection == "longlat" else np.radians(1e6)
    path = raster(
        relief(lats, lons + meridian), np.array([-180, 90, 1, 1]) * unit, f"+proj={projection} +R=1e6 +pm={meridian}"
    )
    world = ow.load(
        path, **{key: np.multiply(value, unit) if key == "bounds" else value for key, value in options.items()}
    )
    cell = world.cell_at(ow.LatLon(3, meridian - 10))
    assert world.ground(cell) == pytest.approx(relief(*world.latlon(cell)), abs=1)


@pytest.mark.parametrize("cell_size", [None, 20, 400])
def test_smooth_ground_is_only_interpolated(raster, cell_size):
    def hills(lats, lons):
        return 100 * np.sin(lats * 130) * np.cos(lons * 110) + 40 * np.sin(lats * 90 + lons * 150)

    lats, lons = np.mgrid[45.1995:45:-0.001, 7.0005:7.2:0.001]
    world = ow.load(raster(hills(lats, lons), (7, 45.2, 0.001, 0.001), DEGREES), cell_size=cell_size)
    lat, lon = np.moveaxis(world.latlon(), -1, 0)
    errors = (world.ground() - hills(lat, lon))[(np.abs(lat - 45.1) < 0.09) & (np.abs(lon - 7.1) < 0.09)]
    assert abs(errors.mean()) < 0.02
    assert np.abs(errors).max() < (7 if cell_size == 400 else 0.6)


def test_only_a_planet_or_a_map_makes_a_world_real(raster, write):
    placed, bare = raster(np.ones((4, 4)), (500_000, 4_400_000, 1, 1), "EPSG:32613"), write("a.npy", np.ones((4, 8)))
    assert [ow.load(placed, kind="costs", real=real).is_real for real in (None, False)] == [True, False]
    assert [ow.load(bare, kind="heights", cell_size=size).is_real for size in (4, 5)] == [False, True]
    assert [ow.load(bare, radius=3, real=real).is_real for real in (None, False)] == [True, False]
