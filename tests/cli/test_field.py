"""`orbway field` and `orbway corridor`."""

import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest

import orbway as ow

rasterio = pytest.importorskip("rasterio")


@pytest.fixture
def plain(orbway):
    """plain.tif: 61 x 41 level pixels of 10 m, and two wells on its middle row."""
    transform = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_410)
    with rasterio.open("plain.tif", "w", "GTiff", 61, 41, 1, "EPSG:32613", transform, "float32") as file:
        file.write(np.full((41, 61), 100.5, np.float32), 1)
    Path("wells.csv").write_text("name,map_x,map_y\nWest,500105,4000205\nEast,500495,4000205\n")
    return "plain.tif"


def read(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True)


def octile(x, y):
    rows, columns = np.abs(np.indices((41, 61)) - np.array([y, x])[:, None, None])
    return 10 * (np.maximum(rows, columns) + (math.sqrt(2) - 1) * np.minimum(rows, columns))


def test_a_field_writes_costs_times_and_catchments(orbway, plain):
    outputs = "-o cost.tif -o cost.npy --durations time.tif --time-unit minutes --allocation wells.tif"
    report = orbway("field", plain, "--from wells.csv --speed 2 --json", outputs).json
    west, east = octile(10, 20), octile(49, 20)
    assert np.allclose(read("cost.tif"), np.minimum(west, east))
    assert np.allclose(np.load("cost.npy"), np.minimum(west, east))
    assert np.allclose(read("time.tif"), np.minimum(west, east) / 120)
    assert np.array_equal(read("wells.tif"), east < west)
    assert [(well["name"], well["area"]) for well in report["sources"]] == [("West", 123_000), ("East", 127_100)]
    assert report["farthest"]["duration"] == pytest.approx(np.minimum(west, east).max() / 2)


def test_isochrones_at_any_angle_are_circles_at_the_hours_given(orbway, plain):
    pyogrio, shapely = pytest.importorskip("pyogrio"), pytest.importorskip("shapely")
    from pyproj import Geod

    result = orbway("field", plain, "--to 30,20 --any-angle --speed 0.05 --hours 1,0.5 --isochrones rings.geojson")
    assert "within 0.5 h" in result.out
    details, _, geometries, columns = pyogrio.raw.read("rings.geojson")
    assert dict(zip(details["fields"], map(list, columns), strict=True)) == {"cost": [90, 180], "hours": [0.5, 1]}
    areas = [Geod(ellps="WGS84").geometry_area_perimeter(area)[0] for area in shapely.from_wkb(geometries)]
    assert areas == pytest.approx([math.pi * 90**2, math.pi * 180**2], rel=0.03)


def test_the_flag_of_the_sources_gives_the_direction(orbway):
    np.save("ramp.npy", np.tile(np.arange(5) / 4, (2, 1)))
    command = "field ramp.npy --kind heights --tobler --json"
    up, down = (orbway(command, flag, "0,0").json["farthest"]["cost"] for flag in ("--from", "--to"))
    assert up > 1.3 * down


def test_a_bound_leaves_no_data_beyond_it(orbway, plain):
    assert orbway("field", plain, "--from 30,20 --speed 0.01 --max-hours 2 -o cost.tif").status == 0
    assert np.array_equal(read("cost.tif").mask, octile(30, 20) > 72)


def test_like_puts_a_grid_on_a_raster_in_degrees(orbway):
    transform = rasterio.Affine(0.001, 0, 10, 0, -0.001, 60.02)
    with rasterio.open("dem.tif", "w", "GTiff", 30, 20, 1, "EPSG:4326", transform, "float32") as file:
        file.write(np.full((20, 30), 5.5, np.float32), 1)
    assert orbway("field dem.tif --from geo:60.0105,10.0055 --like dem.tif -o cost.tif").status == 0
    with rasterio.open("cost.tif") as file:
        assert (file.transform, file.shape, file.crs) == (transform, (20, 30), "EPSG:4326")
    assert read("cost.tif")[9, 25] == pytest.approx(0.02 * 111_320 / 2, rel=0.06)


def test_the_areas_of_a_planets_catchments_add_up_to_its_surface(orbway):
    ow.save(ow.World.planet(1000, 12), "ball.orbway")
    report = orbway("field ball.orbway --from 90,0 --from -90,0 --allocation a.npy --json").json
    assert sum(pole["area"] for pole in report["sources"]) == pytest.approx(4e6 * math.pi, rel=0.002)


def test_blocked_sources_keep_their_numbers_and_all_blocked_is_a_failure(orbway, yard):
    result = orbway("field", yard, "--from 4,0 --from gate --allocation a.npy --plot-allocation a.png")
    assert "--from is blocked by a wall" in result.err
    assert np.load("a.npy")[0].tolist() == [1, 1, 1, 1, -1, -1]
    assert orbway("field", yard, "--from 4,0 -o b.npy").status == 1
    assert not Path("b.npy").exists()


def test_a_lazy_planet_gives_a_report_and_refuses_grids(orbway):
    command = "field planet --radius 6371000 --cells 10000000 --sea-level -100000 --from 0,10 --snap"
    assert orbway(command, "--max-cost 10 --json").json["reached"]["cells"] > 20
    assert "--max-cost" in orbway(command).error
    assert "whole world in memory" in orbway(command, "--max-cost 10 -o a.tif").error


def test_a_lazy_map_gives_the_grids_of_a_whole_one(orbway):
    np.save("wide.npy", np.random.default_rng(0).integers(10, 30, (1400, 1400), np.uint8))
    command = "field wide.npy --from 5,5 --from 30,9 --max-cost 40"
    assert ow.load("wide.npy", memory_budget=2**24).is_lazy
    orbway(command, f"--memory-budget {2**24} -o lazy.npy --allocation lazy-nearest.npy --plot-allocation lazy.png")
    orbway(command, "-o whole.npy --allocation whole-nearest.npy")
    for ending in ".npy", "-nearest.npy":
        np.testing.assert_array_equal(np.load("lazy" + ending), np.load("whole" + ending))


def test_a_corridor_is_the_sum_of_two_fields(orbway, plain):
    places = "--from wells.csv#West --to wells.csv#East"
    outputs = "-o through.tif --polygons bands.geojson --route best.csv --plot bands.png"
    report = orbway("corridor", plain, places, "--within 10 --speed 2 --json", outputs).json
    through = octile(10, 20) + octile(49, 20)
    assert np.allclose(read("through.tif"), through)
    assert (report["cost"], report["duration"]) == pytest.approx((390, 195))
    assert report["bands"][0]["cells"] == np.count_nonzero(through <= 429)
    (band,) = json.loads(Path("bands.geojson").read_text())["features"]
    assert band["properties"] == {"cost": pytest.approx(429), "percent": 10}
    assert len(Path("best.csv").read_text().splitlines()) == 41


def test_a_corridor_with_no_way_says_why_and_writes_no_grid(orbway, yard):
    result = orbway("corridor", yard, "--from gate --to 5,0 -o a.npy --json")
    assert (result.status, result.json["status"]) == (1, "UNREACHABLE")
    assert "--partial" not in result.json["reason"]
    assert not Path("a.npy").exists()


def test_progress_counts_every_cell_once():
    counts = []
    ow.Navigator(ow.World.flat(90, 70)).corridor((0, 0), (5, 5), progress=counts.append)
    assert sum(counts) == 2 * 90 * 70


def test_a_terminal_sees_progress_on_standard_error_alone(orbway, yard, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    result = orbway("field", yard, "--from gate --json -o [a].npy")
    assert result.json["status"] == "FOUND"
    assert all(stage in result.err for stage in ("Loading yard.txt", "Cells", "Writing [a].npy"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("field lost.tif", "--from, or with --to"),
        ("field lost.tif --from 0,0 --to 1,1", "not both"),
        ("field lost.tif --from 0,0 --hours 1", "--hours needs --speed"),
        ("field lost.tif --from 0,0 --speed 0", "--speed must"),
        ("field lost.tif --from 0,0 --speed 1 --hours 1h", "--hours must be numbers"),
        ("field lost.tif --from 0,0 --speed 1 --hours 1,nan", "--hours must be from 1 to 100 finite"),
        ("field lost.tif --from 0,0 --speed 1 --hours 1 --breaks 5", "Give one of them"),
        ("field lost.tif --from 0,0 --breaks 9 --max-cost 5", "--breaks goes past --max-cost"),
        ("field lost.tif --from 0,0 --durations a.tif", "--durations needs --speed"),
        ("field lost.tif --from 0,0 --isochrones a.geojson", "--isochrones needs their levels"),
        ("field lost.tif --from 0,0 --breaks 1 --isochrones a.shp", ".geojson"),
        ("field lost.tif --from 0,0 -o a.png", ".tif or .npy"),
        ("field lost.tif --from 0,0 --allocation nowhere/a.tif", "nowhere doesn't exist"),
        ("field lost.tif --from 0,0 -o a.tif --allocation ./a.tif", "two results"),
        ("field lost.tif --from 0,0 -o a.tif --like gone.tif", "gone.tif doesn't exist"),
        ("field lost.tif --from 0,0 -o a.npy --like plain.tif", "Save it as .tif"),
        ("field plain.tif --from gone.gpkg", "gone.gpkg doesn't exist"),
        ("field plain.tif --from 0,0 --any-angle --no-diagonals", "with --no-diagonals has"),
        ("field plain.tif --from 0,0 -o plain.tif", "is an input"),
        ("corridor lost.tif --from 0,0 --to 1,1 --within 0", "--within must be"),
        ("corridor plain.tif --from wells.csv --to 1,1", "'wells.csv#West'"),
        ("corridor plain.tif --from wells.csv#North --to 1,1", "no place named 'North'"),
    ],
)
def test_bad_input_is_refused_before_the_work(orbway, plain, arguments, message):
    assert message in orbway(arguments).error


@pytest.mark.parametrize("flags", ["", "--any-angle"])
def test_a_lazy_map_gives_the_corridor_of_a_whole_one(orbway, flags):
    np.save("wide.npy", np.random.default_rng(0).integers(10, 14, (600, 600), np.uint8))
    command, lazily = f"corridor wide.npy --from 250,250 --to 290,270 --json {flags}", f"--memory-budget {2**24}"
    lazy = orbway(command, lazily, "-o lazy.npy --polygons lazy.geojson").json
    assert lazy["bands"] == orbway(command, "-o whole.npy").json["bands"]
    within = np.load("whole.npy") <= lazy["bands"][-1]["cost"]
    np.testing.assert_array_equal(np.load("lazy.npy")[within], np.load("whole.npy")[within])
    assert "--plot needs the whole world" in orbway(command, lazily, "--plot lazy.png").error
