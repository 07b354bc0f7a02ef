"""The cells that shapes touch, against Shapely on flat maps and against dense samples on planets."""

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

import orbway as ow
from orbway.files.vector._reading import read_shapes
from orbway.world.shapes._cells import as_cells, indices_in

UTM, LEFT, TOP = "EPSG:32613", 500_000, 4_400_000
RADIUS = 6_371_000


@pytest.fixture
def region(raster):
    return ow.load(raster(np.zeros((30, 40)), (LEFT, TOP, 30, 30), UTM))


@pytest.fixture(scope="module")
def planet():
    return ow.World.planet(RADIUS, 24)


def squares(world):
    (y, x), (step, _, left, _, _, top) = np.indices(world.shape), world.transform[:6]
    return shapely.box(left + x * step, top - (y + 1) * step, left + (x + 1) * step, top - y * step)


def reprojected(shape, source, target):
    return shapely.transform(
        shape, pyproj.Transformer.from_crs(source, target, always_xy=True).transform, interleaved=False
    )


def drawn(mask):
    return ["".join(".#"[cell] for cell in row) for row in mask.tolist()]


def lonlats(world):
    lat, lon = world.latlon(np.ones(world.shape, bool)).T
    return lon.reshape(world.shape), lat.reshape(world.shape)


def cells_under(world, shape, step=0.01):
    mask = np.zeros(world.shape, bool)
    points = shapely.get_coordinates(shapely.segmentize(shape, step))
    face, u, v, _ = world.cell_at([ow.LatLon(lat, lon) for lon, lat in points.tolist()]).T
    mask[face, v, u] = True
    return mask


def test_crs_and_transform_are_rasterios(region, planet):
    assert region.crs == rasterio.CRS.from_epsg(32613)
    assert region.transform == rasterio.Affine(30, 0, LEFT, 0, -30, TOP)
    assert (planet.crs, planet.transform, ow.World.flat(2, 2).crs, ow.World.flat(2, 2).transform) == (None,) * 4


@pytest.mark.parametrize("buffer", [0, 7, 100])
def test_random_shapes_take_the_cells_that_shapely_finds(region, buffer):
    random, cells = np.random.default_rng(buffer), squares(region)
    for _ in range(15):
        points = random.uniform((LEFT - 500, TOP - 1400), (LEFT + 1700, TOP + 500), (7, 2))
        points[0] = LEFT + 100.3, TOP - 400.7
        holed = shapely.MultiPoint(points).convex_hull - shapely.Point(points.mean(axis=0)).buffer(200)
        for shape in (shapely.LineString(points), shapely.MultiPoint(points), holed):
            np.testing.assert_array_equal(
                region.cells_in(shape, buffer, crs=UTM, all_touched=True), shapely.dwithin(cells, shape, buffer)
            )


def test_long_edges_are_straight_in_their_own_coordinates(raster):
    world = ow.load(raster(np.zeros((40, 60)), (400_000, 7_000_000, 3000, 3000), UTM))
    for shape in (shapely.LineString([(-112, 62.6), (-98, 62.7)]), shapely.box(-110, 50, -104, 62.6)):
        expected = shapely.intersects(squares(world), reprojected(shapely.segmentize(shape, 0.01), 4326, UTM))
        np.testing.assert_array_equal(world.cells_in(shape, all_touched=True), expected)


def test_a_polygon_far_larger_than_the_map_covers_it_but_for_its_hole(region):
    hole = reprojected(shapely.box(LEFT + 40, TOP - 130, LEFT + 130, TOP - 40), UTM, 4326)
    assert np.argwhere(~region.cells_in(shapely.box(-180, -90, 180, 90) - hole, all_touched=True)).tolist() == [
        [2, 2],
        [2, 3],
        [3, 2],
        [3, 3],
    ]


def test_borders_and_corners():
    world = ow.World.flat(5, 4)

    def cells(shape):
        return drawn(world.cells_in(shape, crs="metres"))

    assert cells(shapely.LineString([(0, 0), (3, 3)])) == ["##...", "###..", ".###.", "..##."]
    assert cells(shapely.LineString([(1.5, 0), (1.5, 2)])) == [".##..", ".##..", ".##..", "....."]
    assert cells(shapely.box(0.5, 0.5, 3.5, 2.5)) == [".....", ".###.", ".###.", "....."]
    assert cells(shapely.Point(1.5, 1.5)) == [".....", ".....", "..#..", "....."]


def test_invalid_and_degenerate_geometries_keep_their_cells():
    world = ow.World.flat(9, 9, origin=(-4, 0), cell_size=2)
    tie = shapely.Polygon([(-8, 0.2), (8, 16.1), (8, 0.2), (-8, 16.1)])
    twice = shapely.MultiPolygon([shapely.box(-8, 0, 6, 14), shapely.box(-6, 2, 8, 16)])
    for broken, mended in ((tie, shapely.make_valid(tie)), (twice, shapely.union_all(twice.geoms))):
        np.testing.assert_array_equal(world.cells_in(broken, crs="metres"), world.cells_in(mended, crs="metres"))
    odd = [
        {"type": "LineString", "coordinates": [[-8, 0]]},
        {"type": "LineString", "coordinates": [[0, 0, 5, 1], [2, 0]]},
        {"type": "Feature", "geometry": None},
        shapely.Polygon(),
        shapely.GeometryCollection([shapely.Point(8, 16, 3)]),
    ]
    assert world.cells_in(odd, crs="metres", sparse=True).tolist() == [[-4, 0], [0, 0], [1, 0], [4, 8]]


def test_a_line_is_joined_by_sides_in_any_coordinate_system(region):
    diagonal = shapely.LineString([(LEFT, TOP), (LEFT + 900, TOP - 900)])
    for crs in (UTM, "EPSG:4326", "EPSG:3857", "EPSG:4267"):
        mask = region.cells_in(reprojected(diagonal, UTM, crs), crs=crs)
        assert ndimage.label(mask)[1] == 1
        assert mask.diagonal().all()


@pytest.mark.parametrize(
    "ring",
    [
        [(-180, 0), (180, 0)],
        [(-180, 35.264389682754654), (180, 35.264389682754654)],
        [(45, -90), (45, 90), (-135, 90), (-135, -90)],
        [(170, -20), (-170, -20), (-170, 60), (170, 60), (170, -20)],
        [(0, 70), (100, 10), (175, 50), (-175, -30), (-60, 80), (0, 70)],
    ],
)
def test_a_closed_line_parts_a_planet(ring):
    world = ow.World.planet(RADIUS, 24)
    mask = world.cells_in(shapely.LineString(ring))
    unwrapped = np.array(ring, float)
    if len(ring) > 4:
        unwrapped[:, 0] = np.unwrap(unwrapped[:, 0], period=360)
    assert not (cells_under(world, shapely.LineString(unwrapped), 0.05) & ~mask).any()
    assert mask.sum() < 300
    # As a road it is one piece for a walker with four neighbours, so as a wall it can't leak.
    world.paint(~mask, ow.Tile.WALL)
    face, v, u = np.argwhere(mask)[0].tolist()
    costs = ow.Navigator(world, ow.Walker(diagonals=False)).cost_field([(face, u, v)]).costs
    np.testing.assert_array_equal(np.isfinite(costs), mask)


@pytest.mark.parametrize(
    "shape",
    [
        shapely.box(-180, -90, 180, -61),
        shapely.box(-180, -90, 180, 90) - shapely.box(-50.3, -41, 62, 70),
        shapely.box(151, -33, 222, 51),
        shapely.Point(44, 36).buffer(30) - shapely.Point(44, 36).buffer(11),
    ],
)
def test_a_polygon_on_a_planet_takes_its_inside_and_its_outline(planet, shape):
    lon, lat = lonlats(planet)
    inside = shapely.contains_xy(shape, lon, lat) | shapely.contains_xy(shape, lon + 360, lat)
    mask, expected = planet.cells_in(shape, all_touched=True), inside | cells_under(planet, shape.boundary, 0.05)
    assert (mask != expected).sum() <= 4
    assert mask[inside].all()


def test_polygons_that_are_not_cut_at_the_antimeridian(planet):
    ring = shapely.get_coordinates(shapely.Point(180, -17).buffer(20))
    for island in ring, ring[::-1]:
        wrapped = np.column_stack([(island[:, 0] + 180) % 360 - 180, island[:, 1]])
        np.testing.assert_array_equal(
            planet.cells_in(shapely.Polygon(wrapped)), planet.cells_in(shapely.Polygon(island))
        )
    for pole in (-90, 90):
        ring = shapely.Polygon([(lon, pole * 0.7) for lon in range(-175, 180, 10)])
        np.testing.assert_array_equal(planet.cells_in(ring), planet.cells_in(shapely.box(-180, pole * 0.7, 180, pole)))
    assert planet.cells_in(shapely.LineString([(-100, 1), (100, 1)]))[4].any()


@pytest.mark.parametrize(("west", "east"), [(-179, 179), (-180, 170), (-140, 150), (1, 359)])
def test_a_wide_box_is_as_it_is_written(planet, west, east):
    lon, lat = lonlats(planet)
    inside = ((lon - west) % 360 < east - west) & (np.abs(lat) < 60)
    mask = planet.cells_in(shapely.box(west, -60, east, 60))
    assert mask[inside].all()
    assert (mask & ~inside).sum() <= 8


@pytest.mark.parametrize("shape", [shapely.box(170, -20, -170, 20), shapely.LineString([(150, 0), (-150, 0)])])
def test_an_edge_that_could_go_either_way_round_is_refused(planet, shape):
    with pytest.raises(ow.FormatError, match=r"feature 1 .* either way round the globe\. Add a vertex"):
        planet.cells_in(shape)


def test_planetographic_longitudes_come_first_and_grow_westward():
    mars = ow.World.planet(3_389_500, 24)
    for west, east in (
        (shapely.Point(60, 10), shapely.Point(-60, 10)),
        (shapely.box(20, 5, 130, 40), shapely.box(-130, 5, -20, 40)),
    ):
        np.testing.assert_array_equal(mars.cells_in(west, crs="IAU_2015:49901"), mars.cells_in(east))


def test_a_polar_projection_covers_the_pole(planet):
    mask = planet.cells_in(shapely.Point(0, 0).buffer(2e6), crs="EPSG:3031")
    lat = lonlats(planet)[1]
    assert mask[lat < -72].all()
    assert not mask[lat > -68].any()


@pytest.mark.parametrize("buffer", [1e5, 1.5e6, 1.2e7])
def test_a_planets_buffer_is_in_metres_along_the_ground(buffer):
    world, line = ow.World.planet(RADIUS, 8), shapely.LineString([(30, 20), (70, 85), (200, 60)])
    # Each cell of a finer planet lies in one of the coarse one's.
    fine = ow.World.planet(RADIUS, 8 * 12)
    lon, lat = np.radians(shapely.get_coordinates(shapely.segmentize(line, 0.5))).T
    tree = KDTree(np.column_stack([np.cos(lat) * np.sin(lon), np.sin(lat), np.cos(lat) * np.cos(lon)]))
    chords = tree.query(fine.position(np.ones(fine.shape, bool)) / RADIUS)[0]
    nearest = (2 * RADIUS * np.arcsin(chords / 2)).reshape(6, 8, 12, 8, 12).min(axis=(2, 4))
    mask = world.cells_in(line, buffer, all_touched=True)
    assert mask[nearest < buffer - 0.01 * world.cell_size].all()
    assert not mask[nearest > buffer + fine.cell_size].any()


def test_a_planet_too_large_for_a_mask_lists_its_cells():
    earth, road = ow.World.planet(RADIUS, 10_000_000), shapely.LineString([(44.9999, 1), (45.0001, 1.0001)])
    with pytest.raises(ow.LimitError, match="sparse=True"):
        earth.cells_in(road)
    cells = earth.cells_in(road, 2, sparse=True, all_touched=True)
    assert set(cells[:, 0]) == {0, 4}
    assert 180 < len(cells) < 230
    earth.paint(cells, ow.Tile.WALL)
    assert earth.move_cost(ow.LatLon(1.00005, 45)) == 0


def test_a_cell_takes_the_least_value_of_its_features():
    def road(cost, *points):
        return {"type": "Feature", "properties": {"Cost": cost}, "geometry": shapely.LineString(points)}

    def values_in(world, features, column, crs):
        indices, (values,) = indices_in(world, read_shapes(features)._replace(crs=crs), columns=[column])
        return as_cells(world, indices), values

    world, roads = ow.World.flat(3, 3), [road(7, (0, 1), (2, 1)), road("2.5", (1, 0), (1, 1))]
    cells, values = values_in(world, roads, "cost", crs="metres")
    assert (cells.tolist(), values.tolist()) == ([[1, 0], [0, 1], [1, 1], [2, 1]], [2.5, 7, 2.5, 7])
    with pytest.raises(ow.InvalidValueError, match=r"no column 'speed'. It has 'Cost'"):
        values_in(world, roads, "speed", crs="metres")
    with pytest.raises(ow.FormatError, match="feature 3: Cost must be a number, but is empty"):
        values_in(world, [*roads, road(None, (0, 0), (1, 1))], "cost", crs="metres")
