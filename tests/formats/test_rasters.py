import math

import numpy as np
import pytest
import rasterio
from rasterio import warp
from scipy.io import netcdf_file

import orbway as ow

MOON_RADIUS = 1_737_400
MOON = f"+proj=longlat +R={MOON_RADIUS}"
UTM = "EPSG:32613"


def relief(lat, lon):
    """Smooth over the whole globe, and unlike any mirror image of itself."""
    lat, lon = np.radians(lat), np.radians(lon)
    return 1000 * (np.sin(lat) + np.cos(lat) * np.sin(lon + 0.7))


def pixel_centres(transform, shape):
    left, top, step_x, step_y = transform
    rows, columns = np.indices(shape) + 0.5
    return left + columns * step_x, top - rows * step_y


def relief_on(transform, shape, crs=None, geographic=MOON):
    xs, ys = pixel_centres(transform, shape)
    if crs is not None:
        xs, ys = np.reshape(warp.transform(crs, geographic, xs.ravel(), ys.ravel()), (2, *shape))
    return relief(ys, xs)


def assert_has_relief(world, within):
    known = ~np.isnan(world.ground())
    lat, lon = world.latlon(known).T
    np.testing.assert_allclose(world.ground(known), relief(lat, lon), atol=within)


def metres_between(world, a, b):
    return math.dist(world.cell_at(a)[:2], world.cell_at(b)[:2]) * world.cell_size


@pytest.mark.parametrize(
    ("transform", "shape"),
    [
        ((-180, 90, 2, 2), (90, 180)),
        ((0, 90, 2, 2), (90, 180)),
        ((20, -90, 2, -2), (90, 180)),
        ((180, 90, -2, 2), (90, 180)),
        ((-181, 91, 2, 2), (91, 181)),
        ((0, 90, 2, 1), (180, 180)),
    ],
    ids=["centred", "from 0", "south first", "east first", "last column repeated", "oblong pixels"],
)
def test_a_global_raster_gives_the_same_planet_however_it_is_laid_out(raster, transform, shape):
    world = ow.load(raster(relief_on(transform, shape), transform, MOON))
    assert (world.radius, world.shape) == (MOON_RADIUS, (6, 45, 45))
    assert not np.isnan(world.ground()).any()
    assert_has_relief(world, within=20)
    away_from_poles = np.abs(world.latlon()[..., 0]) < 88
    np.testing.assert_allclose(world.ground(away_from_poles), relief(*world.latlon(away_from_poles).T), atol=0.5)


def test_a_global_raster_in_another_projection_is_a_planet(raster):
    crs, step = f"+proj=cea +R={MOON_RADIUS}", MOON_RADIUS / 60
    transform = (-math.pi * MOON_RADIUS, MOON_RADIUS, math.tau * MOON_RADIUS / 360, step)
    world = ow.load(raster(relief_on(transform, (120, 360), crs), transform, crs), cells=16)
    assert world.is_planet
    assert not np.isnan(world.ground()).any()
    assert_has_relief(world, within=80)


def test_a_labelled_pds_image_is_scaled_and_has_its_radius(write):
    write("moon.img", np.rint(relief_on((0, 90, 2, 2), (90, 180)) * 2).astype(">i2").tobytes())
    label = f"""PDS_VERSION_ID = PDS3
        RECORD_TYPE = FIXED_LENGTH
        RECORD_BYTES = 360
        ^IMAGE = "moon.img"
        TARGET_NAME = MOON
        OBJECT = IMAGE
          LINES = 90
          LINE_SAMPLES = 180
          SAMPLE_TYPE = MSB_INTEGER
          SAMPLE_BITS = 16
          SCALING_FACTOR = 0.5
          OFFSET = 1737400.
          UNIT = METER
        END_OBJECT = IMAGE
        OBJECT = IMAGE_MAP_PROJECTION
          MAP_PROJECTION_TYPE = "SIMPLE CYLINDRICAL"
          A_AXIS_RADIUS = 1737.4 <KM>
          B_AXIS_RADIUS = 1737.4 <KM>
          C_AXIS_RADIUS = 1737.4 <KM>
          CENTER_LATITUDE = 0.0
          CENTER_LONGITUDE = 180.0
          MAP_SCALE = {math.radians(2) * 1737.4} <KM/PIXEL>
          LINE_PROJECTION_OFFSET = 44.5
          SAMPLE_PROJECTION_OFFSET = 89.5
        END_OBJECT = IMAGE_MAP_PROJECTION
        END
        """
    world = ow.load(write("moon.lbl", label), cells=16)
    assert world.radius == pytest.approx(MOON_RADIUS)
    assert_has_relief(world, within=2)


def test_netcdf_asks_which_variable_and_honours_its_packing(tmp_path):
    path = tmp_path / "earth.nc"
    with netcdf_file(path, "w") as file:
        for name, units, values in (
            ("lat", "degrees_north", np.arange(-89, 90, 2)),
            ("lon", "degrees_east", np.arange(1, 360, 2)),
        ):
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = values, units
        file.createVariable("quality", "h", ("lat", "lon"))[:] = 1
        height = file.createVariable("height", "h", ("lat", "lon"))
        height[:] = np.rint((relief_on((0, -90, 2, -2), (90, 180)) - 100) * 4)
        height.scale_factor, height.add_offset = 0.25, 100.0
    with pytest.raises(ow.InvalidValueError, match=r"quality.*variable="):
        ow.load(path, radius=1000)
    assert_has_relief(ow.load(path, radius=1000, cells=16, variable="height"), within=1)


def test_no_data_on_a_planet_is_a_hole_and_never_blends_into_its_rim(raster):
    values = np.full((90, 180), 100, np.int16)
    values[40:50, 85:95] = -32768
    world = ow.load(raster(values, (-180, 90, 2, 2), MOON, nodata=-32768))
    assert np.isnan(world.ground(ow.LatLon(0, 0)))
    assert (np.nanmin(world.ground()), np.nanmax(world.ground())) == pytest.approx((100, 100))


def test_a_projected_raster_keeps_its_pixels_with_scale_offset_and_no_data(raster):
    values = np.array([[1, 2, 3], [4, -1, 6]], np.int16)
    world = ow.load(raster(values, (500_000, 4_400_000, 30, 30), UTM, nodata=-1, scales=0.5, offsets=100))
    np.testing.assert_array_equal(world.ground(), [[100.5, 101, 101.5], [102, np.nan, 103]])
    assert world.cell_size == 30
    assert world.cell_at(ow.MapPoint(500_075, 4_399_955)) == (2, 1, 0)
    assert world.latlon((0, 0)) == pytest.approx((39.7497, -105), abs=0.001)
    assert world.cell_at(world.latlon((2, 1))) == (2, 1, 0)


def test_feet_become_metres(raster):
    values, transform = np.full((4, 4), 1000.0), (3_000_000, 1_700_000, 10, 10)
    world = ow.load(raster(values, transform, "EPSG:2232", units="ft"))
    assert (world.cell_size, world.ground((0, 0))) == pytest.approx((3.048, 304.8), rel=1e-5)
    assert world.cell_at(ow.MapPoint(3_000_025, 1_699_985)) == (2, 1, 0)
    unstated = raster(values, transform, "EPSG:2232", name="unstated.tif")
    with pytest.raises(ow.FormatError, match=r"height_scale=0\.3048"):
        ow.load(unstated)
    assert ow.load(unstated, height_scale=0.3048).ground((0, 0)) == pytest.approx(304.8)


def test_web_mercator_metres_shrink_to_true_ones(raster):
    world = ow.load(raster(np.zeros((8, 8)), (0, 8_399_738, 100, 100), "EPSG:3857"))
    assert world.cell_size == pytest.approx(50, rel=0.005)


@pytest.mark.parametrize(
    "transform", [rasterio.Affine(10, 0, 500_000, 0, -20, 4_400_000), rasterio.Affine(8, 6, 500_000, 6, -8, 4_400_000)]
)
def test_oblong_and_turned_pixels_are_resampled(raster, transform):
    xs, ys = transform @ tuple(np.indices((40, 40))[::-1] + 0.5)
    world = ow.load(raster((xs - 500_000) / 10 + (ys - 4_400_000) / 20, transform, UTM))
    assert world.cell_size == pytest.approx(10)
    assert world.ground(ow.MapPoint(xs[20, 20], ys[20, 20])) == pytest.approx(
        (xs[20, 20] - 500_000) / 10 + (ys[20, 20] - 4_400_000) / 20, abs=0.8
    )
    assert np.nanmedian(world.slope()) == pytest.approx(math.atan(math.hypot(0.1, 0.05)), rel=0.03)


@pytest.mark.parametrize("left", [10, 179, 350])
def test_a_region_in_degrees_keeps_true_distances(raster, left):
    transform = (left, 61, 0.02, 0.02)
    world = ow.load(raster(relief_on(transform, (100, 100)), transform, MOON))
    assert_has_relief(world, within=0.5)
    degree = math.radians(MOON_RADIUS)
    a, east, north = (ow.LatLon(*place) for place in ((60, left + 0.2), (60, left + 1.8), (60.9, left + 0.2)))
    assert metres_between(world, a, east) == pytest.approx(0.8 * degree, abs=world.cell_size)
    assert metres_between(world, a, north) == pytest.approx(0.9 * degree, abs=world.cell_size)
    assert world.cell_at(ow.MapPoint(a.lon, a.lat)) == world.cell_at(a)


def test_a_route_crosses_the_moons_south_pole(raster):
    crs, transform = f"+proj=stere +lat_0=-90 +R={MOON_RADIUS}", (-50_500, 50_500, 1000, 1000)
    world = ow.load(raster(relief_on(transform, (101, 101), crs), transform, crs))
    assert (world.shape, world.cell_size, world.cell_at(ow.LatLon(-90, 0))) == ((101, 101), 1000, (50, 50, 0))
    route = ow.Navigator(world).route(ow.LatLon(-89, 90), ow.LatLon(-89, -90), algorithm="astar")
    assert route.length == pytest.approx(2 * math.radians(MOON_RADIUS), abs=1000)
    assert [50, 50, 0] in route.cells.tolist()


def test_a_polar_cap_in_degrees_lies_flat_round_the_pole(raster):
    transform = (0, 90, 1, 0.25)
    world = ow.load(raster(relief_on(transform, (40, 360)), transform, MOON))
    assert_has_relief(world, within=10)
    assert not np.isnan(world.ground([ow.LatLon(85, lon) for lon in range(0, 360, 5)])).any()
    across = metres_between(world, ow.LatLon(85, 0), ow.LatLon(85, 180))
    assert across == pytest.approx(10 * math.radians(MOON_RADIUS), abs=2 * world.cell_size)


@pytest.mark.parametrize("bounds", [(170, -10, -170, 10), (-10, -10, 10, 10), (350, -10, 10, 10)])
@pytest.mark.parametrize("left", [0, -180])
def test_a_window_may_cross_the_rasters_edge(raster, left, bounds):
    transform = (left, 90, 1, 1)
    world = ow.load(raster(relief_on(transform, (180, 360)), transform, MOON), bounds=bounds)
    assert world.shape == (20, 20)
    assert not np.isnan(world.ground()[1:-1, 1:-1]).any()
    assert_has_relief(world, within=10)


def test_bounds_read_a_window_of_a_raster_that_is_over_the_limit(raster):
    path = raster(np.arange(10_000.0).reshape(100, 100), (500_000, 4_400_000, 10, 10), UTM)
    with pytest.raises(ow.LimitError, match=r"bounds=.*max_cells="):
        ow.load(path, max_cells=100)
    world = ow.load(path, max_cells=100, bounds=(500_020, 4_399_970, 500_050, 4_399_990))
    assert world.ground().tolist() == [[102, 103, 104], [202, 203, 204]]
    assert world.cell_at(ow.MapPoint(500_045, 4_399_975)) == (2, 1, 0)
    with pytest.raises(ow.InvalidValueError, match="covers 500000,4399000,501000,4400000"):
        ow.load(path, bounds=(0, 0, 10, 10))


def test_friction_and_land_cover_lie_over_the_heights(raster):
    heights = raster(np.full((2, 4), 7.0), (500_000, 4_400_000, 10, 10), UTM)
    friction = raster(np.array([[1.0, 2.5]]), (500_000, 4_400_000, 20, 20), UTM, name="friction.tif")
    world = ow.load(heights, costs=friction, cost_scale=10)
    assert (world.move_cost().tolist(), world.ground((3, 1))) == ([[10, 10, 25, 25]] * 2, 7)
    with pytest.raises(ow.FormatError, match="cost_scale"):
        ow.load(heights, costs=friction)
    classes = np.array([[11, 41, 41, 0], [41, 41, 82, 82]], np.uint8)
    cover = raster(classes, (500_000, 4_400_000, 10, 10), UTM, name="cover.tif", nodata=0)
    world = ow.load(heights, costs=cover, cost_table={11: None, 41: 14, 82: 10})
    assert world.move_cost().tolist() == [[0, 14, 14, 0], [14, 14, 10, 10]]
    with pytest.raises(ow.InvalidValueError, match="no cost for class 11, 82"):
        ow.load(heights, costs=cover, cost_table={41: 14})


def test_costs_in_another_coordinate_system_are_reprojected(raster):
    heights = raster(np.zeros((2, 4)), (499_800, 4_400_000, 100, 100), UTM)
    cover = raster(np.array([[12, 17]], np.uint8), (-106, 40, 1, 1), "EPSG:4326", name="cover.tif")
    assert ow.load(heights, costs=cover).move_cost().tolist() == [[12, 12, 17, 17]] * 2
    elsewhere = raster(np.array([[12]], np.uint8), (6, 40, 1, 1), "EPSG:4326", name="elsewhere.tif")
    with pytest.raises(ow.InvalidValueError, match="covers no part"):
        ow.load(heights, costs=elsewhere)


def test_costs_lie_over_a_planet(raster):
    heights = raster(np.zeros((18, 36)), (0, 90, 10, 10), MOON)
    costs = raster(np.array([[12, 17]], np.uint8), (-180, 90, 180, 180), MOON, name="costs.tif")
    assert ow.load(heights, costs=costs).move_cost([ow.LatLon(10, -90), ow.LatLon(10, 90)]).tolist() == [12, 17]


def test_pixels_that_could_be_degrees_or_metres_ask_for_crs(raster):
    path = raster(np.zeros((4, 4)), (10, 50, 0.5, 0.5))
    with pytest.raises(ow.FormatError, match="crs="):
        ow.load(path)
    assert ow.load(path, crs="metres").cell_size == 0.5
    assert ow.load(path, crs="EPSG:4326").cell_size == pytest.approx(36_500, rel=0.01)


def test_cell_size_resamples_a_region(raster):
    world = ow.load(raster(np.full((8, 8), 5.0), (1000, 1000, 10, 10)), cell_size=20)
    assert (world.ground().tolist(), world.cell_size) == ([[5] * 4] * 4, 20)


def test_a_header_that_claims_too_much_is_refused_before_reading(write):
    band = '<VRTRasterBand dataType="Float32" band="1"/>'
    with pytest.raises(ow.LimitError, match="1,000,000,000,000 cells"):
        ow.load(
            write("vast.vrt", f'<VRTDataset rasterXSize="1000000" rasterYSize="1000000">{band}</VRTDataset>'),
            max_cells=10**8,
        )


def test_a_truncated_raster_is_refused(raster, write):
    whole = raster(np.ones((200, 200)), (0, 0, 10, 10), UTM).read_bytes()
    with pytest.raises(ow.FormatError, match="damaged"):
        ow.load(write("cut.tif", whole[: len(whole) // 2]))


@pytest.mark.parametrize("code", [32613, np.int64(32613), "32613"])
def test_a_bare_epsg_code_and_nan_as_no_data_are_taken(raster, code):
    path = raster(np.array([[1, np.nan]], np.float32), (457_000, 4_445_000, 30, 30))
    world = ow.load(path, crs=code, nodata=np.nan)
    assert world.latlon((0, 0)) == pytest.approx((40.154, -105.505), abs=0.001)
    assert np.isnan(world.ground()).tolist() == [[False, True]]
