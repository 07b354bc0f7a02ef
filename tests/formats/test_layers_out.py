"""Grids, isochrones and routes read back in the right place through rasterio and pyogrio."""

import csv
import json
import math

import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
import xarray

import orbway as ow

UTM, LEFT, TOP = "EPSG:32613", 500_000, 4_400_000
RADIUS = 6_371_000


@pytest.fixture
def region(raster):
    return ow.load(raster(np.zeros((30, 40)), (LEFT, TOP, 30, 30), UTM))


@pytest.fixture
def read_back(tmp_path):
    """Saves GeoJSON, and gives what GDAL reads of it."""

    def read_back(subject, **options):
        ow.save(subject, tmp_path / "out.geojson", **options)
        return pyogrio.read_dataframe(tmp_path / "out.geojson")

    return read_back


def centres(dataset):
    """The longitude and latitude of every pixel."""
    rows, columns = np.indices(dataset.shape)
    xs, ys = rasterio.transform.xy(dataset.transform, rows.ravel(), columns.ravel())
    lons, lats = pyproj.Transformer.from_crs(dataset.crs, 4326, always_xy=True).transform(xs, ys)
    return lons.reshape(dataset.shape), lats.reshape(dataset.shape)


def area_on(geod, shape):
    return geod.geometry_area_perimeter(shape)[0]


@pytest.mark.parametrize(
    ("values", "dtype", "hidden"),
    [
        ([1.5, math.inf], "float64", True),
        ([7, -1], "int32", True),
        ([-5, -1], "int32", False),
        ([True, False], "uint8", False),
    ],
)
def test_any_grid_lies_on_its_worlds_map(region, tmp_path, values, dtype, hidden):
    grid = np.full(region.shape, values[0])
    grid[2, 3] = values[1]
    ow.save(grid, tmp_path / "out.tif", like=region)
    with rasterio.open(tmp_path / "out.tif") as dataset:
        read = dataset.read(1, masked=True)
        assert (dataset.crs, dataset.transform, read.dtype) == (region.crs, region.transform, dtype)
    assert np.argwhere(np.ma.getmaskarray(read)).tolist() == [[2, 3]] * hidden
    np.testing.assert_array_equal(read.filled(values[1]), grid)


def test_a_planets_grid_lies_on_the_globe_or_on_any_raster(raster, tmp_path):
    world = ow.World.planet(RADIUS, 6)
    numbers = np.arange(216).reshape(world.shape)
    for like in (world, raster(np.zeros((9, 9)), (-4e6, 4.1e6, 9e5, 9e5), "EPSG:3031")):
        ow.save(numbers, tmp_path / "out.tif", like=like)
        with rasterio.open(tmp_path / "out.tif") as dataset:
            lons, lats = centres(dataset)
            face, u, v, _ = world.cell_at(list(map(ow.LatLon, lats.flat, lons.flat))).T
            np.testing.assert_array_equal(dataset.read(1).ravel(), numbers[face, v, u])


@pytest.mark.parametrize(
    ("transform", "crs", "options"),
    [
        ((7, 46, 0.001, 0.001), "EPSG:4326", {}),
        ((179.99, -17, 0.001, -0.001), "EPSG:4326", {}),
        (rasterio.Affine(24, 18, LEFT, 18, -24, TOP), UTM, {}),
        ((LEFT, TOP, 30, 30), UTM, {"cell_size": 50}),
        ((LEFT, TOP, 30, 30), None, {"crs": UTM, "cell_size": 20}),
    ],
)
def test_like_a_raster_gives_its_own_pixels(raster, tmp_path, transform, crs, options):
    path = raster(np.zeros((20, 25)), transform, crs)
    world = ow.load(path, **options)
    ow.save(np.indices(world.shape)[1], tmp_path / "x.tif", like=path, world=world if options else None)
    ow.save(np.indices(world.shape)[0], tmp_path / "y.tif", like=path, world=world)
    with rasterio.open(path) as given, rasterio.open(tmp_path / "x.tif") as xs, rasterio.open(tmp_path / "y.tif") as ys:
        assert (xs.shape, xs.transform, xs.crs) == (given.shape, given.transform, crs or UTM)
        to_world = pyproj.Transformer.from_crs(4326, world.crs, always_xy=True)
        east, north = to_world.transform(*centres(xs))
        step, _, left, _, _, top = world.transform[:6]
        assert np.abs(xs.read(1) + 0.5 - (east - left) / step).max() <= 0.51
        assert np.abs(ys.read(1) + 0.5 - (top - north) / step).max() <= 0.51


def test_a_window_has_no_data_round_it_on_the_whole_raster(raster, tmp_path):
    path = raster(np.zeros((20, 25)), (LEFT, TOP, 30, 30), UTM)
    world = ow.load(path, bounds=(LEFT + 60, TOP - 150, LEFT + 180, TOP - 30))
    field = ow.Navigator(world).cost_field([(0, 0)])
    ow.save(field, tmp_path / "out.tif", like=path)
    with rasterio.open(tmp_path / "out.tif") as dataset:
        read = dataset.read(1, masked=True)
    np.testing.assert_array_equal(read[1:5, 2:6], field.costs)
    assert read.count() == 16
    with pytest.raises(ow.InvalidValueError, match="world="):
        ow.save(field.costs, tmp_path / "out.tif", like=path)
    with pytest.raises(ow.InvalidTypeError, match="like="):
        ow.save(field.costs, tmp_path / "out.tif")
    with pytest.raises(ow.InvalidValueError, match=r"shape \(3, 4\)"):
        ow.save(field.costs[1:], tmp_path / "out.tif", like=world)


def test_isochrones_have_holes_and_reach_walls_and_edges(region, read_back):
    region.paint([(x, y) for x in range(3, 6) for y in range(3, 5)], ow.Tile.WALL)
    frame = read_back(ow.Navigator(region).cost_field([(20, 15)]).isochrones([300, 1e6, -1]))
    assert (frame.crs.to_epsg(), frame["cost"].tolist(), frame.is_valid.all()) == (4326, [300, 1e6, -1], True)
    near, everything, nothing = frame.to_crs(UTM).geometry
    assert near.area == pytest.approx(2 * math.sqrt(2) * 300**2, rel=0.01)
    assert near.centroid.coords[0] == pytest.approx((LEFT + 615, TOP - 465), abs=0.1)
    expected = shapely.box(LEFT, TOP - 900, LEFT + 1200, TOP) - shapely.box(LEFT + 90, TOP - 150, LEFT + 180, TOP - 90)
    assert (everything ^ expected).area < 1
    assert nothing.is_empty
    assert frame.geometry[1].geoms[0].exterior.is_ccw


def test_isochrones_of_a_maze_without_a_map_are_valid_and_hold_just_the_cells_within():
    costs = np.where(np.random.default_rng(1).random((40, 300)) < 0.25, 0, 10)
    costs[20, 250] = 10
    world = ow.World.from_costs(costs, cell_size=2, origin=(-5, 7))
    field, (y, x) = ow.Navigator(world).cost_field([(245, 27)]), np.indices(costs.shape)
    for feature in field.isochrones([50.1, 1e6])["features"]:
        area, within = shapely.geometry.shape(feature["geometry"]), field.costs <= feature["properties"]["cost"]
        assert area.is_valid
        np.testing.assert_array_equal(shapely.contains_xy(area, (x - 5) * 2, (y + 7) * 2), within)
    assert area.area == pytest.approx(4 * within.sum())
    with pytest.raises(ow.InvalidValueError, match="max_cost=20"):
        ow.Navigator(world).cost_field([(245, 27)], 20).isochrones(30)
    with pytest.raises(ow.InvalidValueError, match="finite"):
        field.isochrones([math.nan])


@pytest.mark.parametrize(("lat", "lon"), [(10, 178), (85, 40), (-90, 0), (35, 45)])
def test_a_planets_isochrones_have_the_right_area(read_back, lat, lon):
    world = ow.World.planet(RADIUS, 32)
    field = ow.Navigator(world).cost_field([ow.LatLon(lat, lon)])
    near, everything = read_back(field.isochrones([3e6, 1e9])).geometry
    assert near.is_valid
    assert everything.equals(shapely.box(-180, -90, 180, 90))
    lats, lons = world.latlon(np.ones(world.shape, bool)).T
    is_clear = np.abs(field.costs.ravel() - 3e6) > 0.2 * world.cell_size
    np.testing.assert_array_equal(
        shapely.intersects_xy(near, lons, lats)[is_clear], field.costs.ravel()[is_clear] < 3e6
    )
    # Between the circle, and the octagon of a walker with eight directions where cells are most skewed.
    cap = 2 * math.pi * RADIUS**2 * (1 - math.cos(3e6 / RADIUS))
    assert 0.8 * cap < area_on(pyproj.Geod(a=RADIUS, b=RADIUS), near) < cap


@pytest.mark.parametrize(
    ("left", "top", "crs"), [(818_000, 8_120_000, "EPSG:32760"), (-2030, 1510, "EPSG:3031"), (0, 0, "EPSG:3413")]
)
def test_a_maps_isochrones_are_cut_at_the_antimeridian_and_go_round_a_pole(raster, read_back, left, top, crs):
    world = ow.load(raster(np.zeros((30, 40)), (left, top, 100, 100), crs))
    world.paint([(x, 20) for x in range(10, 30)], ow.Tile.WALL)
    (area,) = read_back(ow.Navigator(world).cost_field([(3, 3)]).isochrones([1e6])).geometry
    assert area.is_valid
    assert shapely.box(-180, -90, 180, 90).covers(area)
    assert area_on(pyproj.Geod(ellps="WGS84"), area) == pytest.approx(1180 * world.cell_size**2, rel=0.003)
    lats, lons = world.latlon(np.ones(world.shape, bool)).T
    np.testing.assert_array_equal(shapely.intersects_xy(area, lons, lats), world.move_cost().ravel() > 0)


def test_a_paged_world_has_the_isochrones_and_masks_of_a_whole_one(raster):
    path = raster(np.zeros((600, 600), np.float32), (LEFT, TOP, 30, 30), UTM)
    worlds = ow.load(path), ow.load(path, memory_budget=2**24)
    assert worlds[1].is_lazy
    whole, paged = (ow.Navigator(world).cost_field([(256, 300)], 400).isochrones([350]) for world in worlds)
    assert (
        shapely.from_geojson(json.dumps(whole)).geoms[0] ^ shapely.from_geojson(json.dumps(paged)).geoms[0]
    ).area < 1e-14
    np.testing.assert_array_equal(worlds[0].cells_in(whole), worlds[1].cells_in(whole))


@pytest.mark.parametrize("goal", [(37, -122), (40, -41)])
def test_a_smoothed_route_is_drawn_along_its_great_circles(read_back, goal):
    world, geod = ow.World.planet(RADIUS, 32), pyproj.Geod(a=RADIUS, b=RADIUS)
    route = ow.Navigator(world).route(ow.LatLon(35, 139), ow.LatLon(*goal))
    frame = read_back(route, smooth=True)
    lats, lons = world.latlon(route.waypoints).T
    # Programs draw straight lines between the vertices.
    drawn = geod.geometry_length(shapely.segmentize(frame.geometry[0], 0.05))
    assert drawn == pytest.approx(geod.line_length(lons, lats), rel=1e-3)
    assert (frame["length"][0], frame["cost"][0]) == pytest.approx((geod.line_length(lons, lats), route.smooth_cost))
    assert frame["length"][0] <= route.length


def test_an_any_angle_route_is_saved_as_its_lines(region, read_back):
    navigator = ow.Navigator(region)
    direct, via = (navigator.route((0, 0), (20, 3), algorithm="any_angle", via=stops) for stops in (None, [(5, 9)]))
    assert read_back([direct, via]).count_coordinates().tolist() == [2, 3]
    assert read_back(direct, smooth=False).count_coordinates().tolist() == [len(direct.cells)]


def test_an_any_angle_fields_isochrone_is_a_circle(region, read_back):
    field = ow.Navigator(region).cost_field([(20, 15)], any_angle=True)
    assert read_back(field.isochrones([400])).to_crs(UTM).area[0] == pytest.approx(math.pi * 400**2, rel=0.03)


def test_many_routes_share_a_file(region, read_back, tmp_path):
    region.paint((9, 9), ow.Tile.WALL)
    routes = [ow.Navigator(region).route((0, 0), goal) for goal in ((20, 3), (9, 9), (0, 0))]
    frame = read_back(routes, smooth=True).to_crs(UTM)
    assert (frame["route"].tolist(), frame.geometry[1]) == ([0, 1, 2], None)
    ends = shapely.get_coordinates(frame.geometry[0])
    np.testing.assert_allclose(ends, [(LEFT + 15, TOP - 15), (LEFT + 615, TOP - 105)], atol=0.01, rtol=0)
    ow.save({"=far": routes[0], "home": routes[2]}, tmp_path / "out.csv", smooth=True)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["route"], row["x"]) for row in rows] == [("'=far", "0"), ("'=far", "20"), ("home", "0")]
    ow.save(routes, tmp_path / "out.json")
    assert [record["status"] for record in json.loads((tmp_path / "out.json").read_text())] == [
        "FOUND",
        "GOAL_BLOCKED",
        "FOUND",
    ]
    with pytest.raises(ow.InvalidValueError, match="different kinds of coordinates"):
        ow.save([routes[0], ow.Navigator(ow.World.flat(2, 2)).route((0, 0), (1, 1))], tmp_path / "out.geojson")
    with pytest.raises(ow.InvalidValueError, match="like= doesn't apply to routes"):
        ow.save(routes, tmp_path / "out.geojson", like=region)


def test_the_csv_ends_with_each_steps_slope(tmp_path):
    world = ow.World.flat(4, 1, heights=[[0, 2, 2, 1]], cell_size=2)
    ow.save(ow.Navigator(world).route((0, 0), (3, 0)), tmp_path / "out.csv")
    lasts = [line.split(",")[-1] for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert lasts == ["slope", "0.0", "45.0", "0.0", "-26.565"]


def test_results_have_the_horizontal_system_alone(raster, tmp_path):
    source = raster(np.ones((3, 3), np.float32), (1_000_000, 200_000, 10, 10), "EPSG:8767")
    world = ow.load(source)
    field = ow.Navigator(world).cost_field([(0, 0)])
    for like in world, source:
        ow.save(field, tmp_path / "out.tif", like=like)
        with rasterio.open(tmp_path / "out.tif") as dataset:
            assert (dataset.crs.to_epsg(), dataset.units) == (2263, (None,))
    assert world.crs.to_epsg() == rasterio.CRS.from_wkt(field.to_xarray().spatial_ref.crs_wkt).to_epsg() == 2263


def test_a_side_file_holds_a_turned_pole_and_none_outlives_its_raster(write, tmp_path):
    turned = "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +o_lon_p=0 +lon_0=18 +datum=WGS84"
    axes = {"y": 1 - 0.01 * np.arange(4), "x": 0.01 * np.arange(5)}
    like = xarray.DataArray(np.ones((4, 5)), axes, attrs={"crs": turned})
    world, path = ow.load(like), tmp_path / "out.tif"
    for name in ("out.tif.ovr", "out.tif.aux.xml", "out.tif.msk", "out.tfw", "out.prj", "out.aux"):
        write(name, "earlier")
    ow.save(world.ground(), path, like=like, world=world)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["out.aux", "out.prj", "out.tif", "out.tif.aux.xml"]
    assert b"<PAMDataset" not in path.read_bytes()
    assert ow.load(path).latlon((0, 0)) == pytest.approx(world.latlon((0, 0)))
    ow.save(np.ones((2, 2)), path, like=ow.World.flat(2, 2))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["out.aux", "out.prj", "out.tif"]


def test_results_of_a_world_without_a_map_overlay(tmp_path):
    world = ow.World.flat(6, 4, cell_size=2.5, origin=(-3, 7))
    navigator = ow.Navigator(world)
    field, route = navigator.cost_field([(-3, 7)]), navigator.route((-3, 7), (1, 10))
    ow.save(field, tmp_path / "a.tif")
    ow.save(route, tmp_path / "a.geojson")
    line = json.loads((tmp_path / "a.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    with rasterio.open(tmp_path / "a.tif") as dataset:
        assert [cost for (cost,) in dataset.sample([line[0][:2], line[-1][:2]])] == pytest.approx([0, route.cost])
    again = ow.load(tmp_path / "a.tif")
    assert (again.origin, again.cell_size) == (world.origin, world.cell_size)
    np.testing.assert_array_equal(again.ground(), field.costs)
