"""Routes and cost fields as files."""

import csv
import json

import numpy as np
import pytest
import rasterio

import orbway as ow


@pytest.fixture
def saved_json(tmp_path):
    def saved_json(route, name="route.geojson"):
        ow.save(route, tmp_path / name)
        return json.loads((tmp_path / name).read_text(), parse_constant=pytest.fail)

    return saved_json


@pytest.fixture
def region(raster):
    return ow.load(raster(np.arange(12.0).reshape(3, 4), (500_000, 4_400_000, 30, 30), "EPSG:32613"))


@pytest.mark.parametrize("start", [170, -170])
def test_geojson_is_split_at_the_antimeridian(saved_json, start):
    route = ow.Navigator(ow.World.planet(6_371_000, 32)).route(ow.LatLon(10, start), ow.LatLon(20, -start))
    collection = saved_json(route)
    (feature,) = collection["features"]
    before, after = feature["geometry"]["coordinates"]
    assert (feature["geometry"]["type"], feature["properties"]["cost"]) == ("MultiLineString", route.cost)
    assert before[-1] == [np.sign(start) * 180, *after[0][1:]]
    assert after[0][0] == -before[-1][0]
    np.testing.assert_allclose(np.array(before[:-1] + after[1:])[:, 1::-1], route.world.latlon(route.cells), atol=1e-7)
    assert "crs" not in collection


def test_geojson_names_a_body_other_than_earth(saved_json):
    route = ow.Navigator(ow.World.planet(3_396_190, 8)).route(ow.LatLon(0, 0), ow.LatLon(0, 40))
    crs = rasterio.CRS.from_user_input(saved_json(route)["crs"]["properties"]["name"])
    assert crs.to_dict()["R"] == 3_396_190


def test_geojson_of_a_region_is_in_longitude_and_latitude(saved_json, region):
    line = saved_json(ow.Navigator(region).route((0, 0), (3, 2)))["features"][0]["geometry"]
    assert line["coordinates"][-1] == pytest.approx([*region.latlon((3, 2))[::-1], 11])


def test_a_route_that_goes_nowhere_or_does_not_exist_is_still_valid(saved_json, region, tmp_path):
    navigator = ow.Navigator(ow.parse_map(".#."))
    assert saved_json(navigator.route((0, 0), (0, 0)))["features"][0]["geometry"]["coordinates"] == [[0, 0, 0]] * 2
    region.paint((1, 1), ow.Tile.WALL)
    for failed in (navigator.route((0, 0), (2, 0)), ow.Navigator(region).route((0, 0), (1, 1))):
        assert saved_json(failed)["features"][0]["geometry"] is None
        assert saved_json(failed, "route.json")["cost"] is None
        ow.save(failed, tmp_path / "route.csv")
        assert len((tmp_path / "route.csv").read_text().splitlines()) == 1


def test_csv_and_json_hold_every_cell(saved_json, region, tmp_path):
    route = ow.Navigator(region).route((0, 0), (3, 0))
    ow.save(route, tmp_path / "route.CSV")
    *_, last = csv.DictReader((tmp_path / "route.CSV").read_text().splitlines())
    lat, lon = region.latlon((3, 0))
    expected = {"x": 3, "y": 0, "level": 0, "lat": lat, "lon": lon, "map_x": 500_105, "map_y": 4_399_985}
    assert {key: float(value) for key, value in last.items()} == pytest.approx(
        expected | {"distance": 90, "elevation": 3, "slope": 1.909}
    )
    record = saved_json(route, "route.json")
    assert (record["status"], record["cells"], record["waypoints"]) == (
        "FOUND",
        route.cells.tolist(),
        route.waypoints.tolist(),
    )


def test_a_cost_field_lies_on_its_regions_map(region, tmp_path):
    region.paint((3, 2), ow.Tile.WALL)
    field = ow.Navigator(region).cost_field([(0, 0)])
    ow.save(field, tmp_path / "field.npy")
    ow.save(field, tmp_path / "field.tif")
    np.testing.assert_array_equal(np.load(tmp_path / "field.npy"), field.costs)
    with rasterio.open(tmp_path / "field.tif") as dataset:
        assert (dataset.crs.to_epsg(), dataset.xy(0, 0)) == (32613, (500_015, 4_399_985))
        np.testing.assert_array_equal(dataset.read(1, masked=True).filled(np.inf), field.costs)


def test_a_planets_cost_field_is_a_global_raster(tmp_path):
    goal = ow.LatLon(30, 100)
    ow.save(ow.Navigator(ow.World.planet(1000, 16)).cost_field([goal]), tmp_path / "field.tif")
    with rasterio.open(tmp_path / "field.tif") as dataset:
        near, far = (value[0] for value in dataset.sample([(100, 30), (-80, -30)]))
    assert near < 150 < 3000 < far


def test_an_unknown_ending_lists_the_known_ones(region, tmp_path):
    navigator = ow.Navigator(region)
    with pytest.raises(ow.InvalidValueError, match=r"\.geojson, \.csv, \.json"):
        ow.save(navigator.route((0, 0), (1, 1)), tmp_path / "route.gpx")
    with pytest.raises(ow.InvalidValueError, match=r"\.tif or \.npy"):
        ow.save(navigator.cost_field([(0, 0)]), tmp_path / "field.csv")
