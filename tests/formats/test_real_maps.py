"""Real files, against the facts that their publishers give."""

import numpy as np
import pytest

import orbway as ow


def test_mars_has_its_radius_its_volcano_and_its_basin(data):
    mars = ow.load(data / "planets/mars.tif")
    assert (mars.radius, mars.shape) == (3_396_190, (6, 360, 360))
    assert mars.ground(ow.LatLon(18.65, 226.2)) == pytest.approx(20_009, abs=200)
    assert mars.ground(ow.LatLon(-32.875, 62.125)) == pytest.approx(-8_068, abs=200)


def test_a_window_of_mars_is_flat_and_takes_either_convention_of_longitude(data):
    east = ow.load(data / "planets/mars.tif", bounds=(220, 12, 232, 24))
    west = ow.load(data / "planets/mars.tif", bounds=(-140, 12, -128, 24))
    assert not east.is_planet
    np.testing.assert_array_equal(east.ground(), west.ground())
    assert east.ground(ow.LatLon(18.65, 226.2)) == pytest.approx(20_009, abs=500)


def test_earth_asks_for_its_radius_and_is_71_percent_sea(data):
    path = data / "planets/etopo60.cdf"
    with pytest.raises(ow.InvalidValueError, match="radius="):
        ow.load(path)
    earth = ow.load(path, radius=6_371_000, sea_level=0)
    assert earth.shape == (6, 90, 90)
    assert (earth.water_depth() > 0).mean() == pytest.approx(0.71, abs=0.015)
    tibet, pacific = earth.ground([ow.LatLon(33, 88), ow.LatLon(0, -150)])
    assert tibet > 4000 > -4000 > pacific


def test_a_grid_in_degrees_becomes_true_metres(data):
    world = ow.load(data / "regions/front_range.asc")
    assert np.multiply(world.shape, world.cell_size) == pytest.approx([144 * 92.6, 144 * 71], rel=0.005)
    assert (np.nanmin(world.ground()), np.nanmax(world.ground())) == pytest.approx((2186, 3345), abs=6)
    assert world.latlon((72, 94)) == pytest.approx((40.15, -105.5), abs=0.001)


@pytest.mark.parametrize(("name", "size"), [("xy_m.nc", 30), ("xy_cf_km.nc", 2000)])
def test_netcdf_axes_in_metres_and_kilometres_size_the_cells(data, name, size):
    assert ow.load(data / "cases" / name).cell_size == size


@pytest.mark.parametrize(("name", "place"), [("lonlat.nc", (45.1, 7.2)), ("uneven.nc", (41.6, 5))])
def test_swapped_and_uneven_axes_put_heights_at_their_latitude(data, name, place):
    world = ow.load(data / "cases" / name)
    cell = world.cell_at(ow.LatLon(*place))
    assert world.ground(cell) == pytest.approx(100 * world.latlon(cell)[0], abs=0.05)


@pytest.mark.parametrize(("name", "metres"), [("ft.asc", 304.8), ("depth.tif", -1000)])
def test_feet_and_depths_become_metres_upward(data, name, metres):
    assert ow.load(data / "cases" / name).ground((0, 0)) == pytest.approx(metres)


def test_cells_without_data_are_never_walked_on(data):
    world = ow.load(data / "regions/hugo_site.asc")
    holes = np.isnan(world.ground())
    assert (world.shape, world.cell_size, holes.sum()) == ((55, 76), 10, 2028)
    assert not ow.Navigator(world).is_walkable(holes).any()


@pytest.mark.parametrize("size", [512, 1024])
def test_cost_arrays_keep_every_cost(data, size):
    path = data / f"terrain/costs{size}.npy"
    np.testing.assert_array_equal(ow.load(path).move_cost(), np.load(path))


def test_moving_ai_maps_are_open_where_they_have_dots(data):
    paths = sorted(data.glob("movingai/*.map"))
    assert paths
    for path in paths:
        rows = path.read_text().split()[7:]
        np.testing.assert_array_equal(ow.load(path).move_cost() == 10, np.array([list(row) for row in rows]) == ".")


def test_a_tiled_map_has_the_walls_of_its_solid_layer_and_its_named_objects(data):
    world = ow.load(data / "tiled/orthogonal/orthogonal.tmx")
    assert (world.move_cost() == 0).sum() == 23
    assert world.tile([(7, 3), (1, 5), (1, 4)]).tolist() == [ow.Tile.WALL, ow.Tile.WALL, ow.Tile.AIR]
    assert world.places == {"camera": (4, 4, 0), "Coin": (2, 5, 0), "Player": (2, 2, 0)}


def test_an_infinite_tiled_map_is_the_same_as_xml_and_as_json(data):
    xml, json = (ow.load(data / f"tiled/orthogonal-infinite/orthogonal-infinite.{end}") for end in ("tmx", "tmj"))
    assert (xml.origin, xml.shape, xml.tile((7, 3))) == ((-48, -32), (80, 112), ow.Tile.WALL)
    assert (json.origin, json.places) == (xml.origin, xml.places)
    np.testing.assert_array_equal(json.move_cost(), xml.move_cost())
    assert ow.Navigator(json).route((-40, -30), "Coin")
