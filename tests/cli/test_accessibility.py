"""`orbway field` with speeds and people, and beyond memory."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import orbway as ow
from orbway.formats.raster._population import Population

rasterio, shapely = pytest.importorskip("rasterio"), pytest.importorskip("shapely")

LEFT, TOP, CRS = 500_000, 4_000_000, "EPSG:32613"
SMALL = "--memory-budget 16MiB"


def write(path, values, step=30, left=LEFT, top=TOP, crs=CRS, nodata=None):
    transform = rasterio.Affine(step, 0, left, 0, -step, top)
    with rasterio.open(path, "w", "GTiff", *values.shape[::-1], 1, crs, transform, values.dtype, nodata) as file:
        file.write(values, 1)


def read(path):
    with rasterio.open(path) as file:
        return file.read(1)


def write_shapes(path, *features):
    """Each is a geometry in metres right of and below the corner, and its properties."""
    placed = [(shapely.transform(shape, lambda xy: xy * (1, -1) + (LEFT, TOP)), row) for shape, row in features]
    listed = [{"type": "Feature", "geometry": shape.__geo_interface__, "properties": row} for shape, row in placed]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "crs": CRS, "features": listed}))


@pytest.fixture
def ramp(orbway):
    """A slope of 20% that rises for 3 km to the east, with a road along row 2 and a path along row 30."""
    write("dem.tif", np.tile(np.arange(101, dtype=np.float32) * 6, (33, 1)))
    cover = np.full((33, 101), 41, np.uint8)
    cover[[9, 23]] = 11
    write("cover.tif", cover)
    lines = (shapely.LineString([(1, 30 * row + 15), (3029, 30 * row + 15)]) for row in (2, 30, 16))
    write_shapes("roads.geojson", *zip(lines, [{"highway": name} for name in ("Primary", "path", "shut")], strict=True))
    return "field dem.tif --cover cover.tif --roads roads.geojson --from 0,2 --from 0,16 --from 0,30 --durations t.tif"


SPEEDS = "--speeds 11=0,41=2.5 --road-speeds primary=60,path=5,shut=0"
UPHILL = np.exp(3.5 * 0.2)


@pytest.mark.parametrize("more", ["", "--any-angle", "--speed 3"])
def test_a_slope_slows_walkers_and_not_cars(orbway, ramp, more):
    assert orbway(ramp, SPEEDS, "--tobler --time-unit hours", more).status == 0
    np.testing.assert_allclose(read("t.tif")[[2, 16, 30], -1], [3 / 60, 3 / 2.5 * UPHILL, 3 / 5 * UPHILL], rtol=1e-3)
    assert np.isnan(read("t.tif")[9]).all()


def test_a_route_and_its_lines_are_driven_too():
    world = ow.World.from_friction(np.full((9, 30), 0.1), np.tile(np.arange(30) * 0.3, (9, 1)))
    route = ow.Navigator(world, ow.Walker(slope_cost=ow.TOBLER, driven_below=0.5)).route((0, 0), (24, 7), "any_angle")
    assert route.cost == pytest.approx(2.5)


@pytest.mark.parametrize(
    "text",
    [
        "class,label,speed,mode\n11,Water,0,WALKING\n41,Forest,2.5,WALKING\nprimary,,6,MOTORIZED\npath,,5,walking\nshut,,0,",
        "Wet season\n\nMode;Speed (km/h);Class\n;wall;11,0\nfoot;2,5;41\n;;\ncar;6;PRIMARY\nfoot;5;path\n;0;shut\n",
    ],
)
def test_one_table_serves_land_cover_and_roads_and_its_modes_count(orbway, ramp, text):
    Path("speeds.csv").write_text(text)
    assert orbway(ramp, "--speeds speeds.csv --road-speeds speeds.csv --tobler --time-unit hours").status == 0
    np.testing.assert_allclose(read("t.tif")[[2, 16, 30], -1], [3 / 6, 3 / 2.5 * UPHILL, 3 / 5 * UPHILL], rtol=1e-3)


def test_roads_may_hold_their_own_speeds_or_lack_a_class(orbway, ramp):
    lines = [shapely.LineString([(1, 30 * row + 15), (3029, 30 * row + 15)]) for row in (2, 30, 16)]
    rows = [{"kmh": 60, "class": 1}, {"kmh": 5, "class": None}, {"kmh": 0, "class": 3}]
    write_shapes("roads.geojson", *zip(lines, rows, strict=True))
    for speeds in "1=60,none=5,3=0", "KMH":
        result = orbway(ramp, "--speeds 11=0,41=2.5 --tobler --time-unit hours --road-speeds", speeds)
        expected = [3 / 60, 3 / 2.5 * UPHILL, 3 / 5 * UPHILL]
        np.testing.assert_allclose(read("t.tif")[[2, 16, 30], -1], expected, rtol=1e-3)
    assert "a speed of 0 for 1 road" in result.err


def test_land_cover_may_be_the_world(orbway, ramp):
    command = "field cover.tif --speeds 11=wall,41=3.6 --roads roads.geojson --road-speeds 36 --from 0,2 --json"
    report = orbway(command, "--durations t.tif").json
    assert report["read_as"] == "friction"
    assert read("t.tif")[2, -1] == pytest.approx(300)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--speeds 41=3", "--speeds has no speed for class 11 of cover.tif"),
        ("--speeds 11=0,41=-3", "The speed of 41 in --speeds"),
        ("--speeds gone.csv", "gone.csv"),
        ("--speeds 11=0,41=3 --road-speeds gone.csv", "gone.csv doesn't exist"),
        ("--speeds 11=0,41=3 --road-speeds kmh", "has no column 'kmh'"),
        (SPEEDS + " --memory-budget lots", "such as 500MB"),
        ("--speeds 11=0,41=3 --road-speeds primary=60", "no speed for class 'path', 'shut' of roads.geojson"),
        (SPEEDS + " --road-class kind", "has no column 'kind'. --road-class takes one of"),
        (SPEEDS + " --road-friction 1", "both set the pace"),
        (SPEEDS + " --districts roads.geojson", "--districts needs --population"),
        (SPEEDS + " --population cover.tif --districts roads.geojson", "a district is an area"),
        (SPEEDS + " --population far.tif", "covers no part of this world"),
        (SPEEDS + " --population odd.tif", "give --population-nodata -200"),
        (SPEEDS + " --population t.tif", "t.tif"),
        ("--speeds slow.csv", "walked at 5 km/h and another is driven at 4"),
    ],
)
def test_bad_input_is_refused_by_its_cause(orbway, ramp, flags, message):
    write("far.tif", np.ones((4, 4)), left=0)
    write("odd.tif", np.array([[1.0, -200]]), 1000, top=TOP - 1, left=LEFT + 1)
    Path("slow.csv").write_text("class,speed,mode\n11,4,car\n41,5,walking")
    result = orbway(ramp, flags)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert not Path("t.tif").exists()


DISTRICTS = {
    "Nörd": shapely.Polygon([(-50, -50), (15_050, -50), (15_050, 3001.3), (-50, 9007.7)]),
    "=Lake": shapely.Point(7000.3, 7000.7).buffer(4000).difference(shapely.Point(7000, 8000).buffer(900)),
}


@pytest.fixture
def country(orbway):
    """500 x 470 cells of hills with a lake round an island, and people on pixels of 70 m that reach past them."""
    random, shape = np.random.default_rng(0), (470, 500)
    write("dem.tif", (gaussian_filter(random.standard_normal(shape), 9) * 1500).astype(np.float32))
    cover, away = random.choice(np.array([41, 82], np.uint8), shape), np.hypot(*np.indices(shape) - 250)
    cover[(away > 30) & (away < 40)] = 11
    write("cover.tif", cover)
    people = random.gamma(0.3, 20, (210, 200)) * (random.random((210, 200)) < 0.6)
    write(
        "people.tif",
        np.where(random.random(people.shape) < 0.1, -99999, people),
        70,
        LEFT - 110,
        TOP + 40,
        nodata=-99999,
    )
    write_shapes("roads.geojson", (shapely.LineString([(100, 200), (4000, 13_000), (14_000, 9000)]), {"class": 1}))
    write_shapes("districts.geojson", *((shape, {"name": name}) for name, shape in DISTRICTS.items()))
    write_shapes("clinics.geojson", (shapely.Point(3000, 2000), {}), (shapely.box(7500, 11_000, 7900, 11_300), {}))
    return (
        "field dem.tif --cover cover.tif --speeds 11=0,41=2.5,82=5 --roads roads.geojson --road-speeds 1=50 --tobler "
        "--to clinics.geojson --hours 0.5,1,2 --population people.tif --districts districts.geojson"
    )


def overlaps(cells, pixels, first):
    """[cell, pixel] is the share of a pixel of 70 m that lies in a cell of 30."""
    lows, starts = np.arange(cells)[:, None] * 30, first + np.arange(pixels) * 70
    return (np.minimum(lows + 30, starts + 70) - np.maximum(lows, starts)).clip(0) / 70


@pytest.mark.parametrize("budget", ["", SMALL])
def test_the_table_of_people_equals_an_independent_sum(orbway, country, budget):
    result = orbway(country, budget, "--durations hours.tif --time-unit hours --table people.csv")
    assert "reaches past this world" in result.err
    people, hours = overlaps(470, 210, -40) @ read("people.tif").clip(0) @ overlaps(500, 200, -110).T, read("hours.tif")
    y, x = np.indices(hours.shape) * 30 + 15
    north, lake = (shapely.contains_xy(shape, x, y) for shape in DISTRICTS.values())
    areas = {"Nörd": north, "'=Lake": lake & ~north, "in no district": ~north & ~lake, "all": x > 0}
    bands = x > 0, hours <= 0.5, hours <= 1, hours <= 2, hours > 2, np.isnan(hours)
    headings, *rows = csv.reader(Path("people.csv").read_text("utf-8-sig").splitlines())
    assert headings == ["district", "people", "within 0.5 h", "within 1 h", "within 2 h", "farther", "no way"]
    assert [row[0] for row in rows] == list(areas)
    expected = np.array([[people[area & band].sum() for band in bands] for area in areas.values()])
    assert expected[-1].all()
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), expected, rtol=1e-6)
    assert result.out.splitlines()[-1].split() == ["all", *(f"{count:,.0f}" for count in expected[-1])]


def test_a_field_beyond_memory_has_the_files_and_the_report_of_a_whole_one(orbway, country):
    from distributed import LocalCluster

    write_shapes("fire.geojson", (shapely.box(2000, 3000, 9000, 4000), {}))
    command, names = country.replace("--hours 0.5,1,2", "--breaks 900,4000"), ("cost.tif", "time.tif", "nearest.tif")
    command += " --zone fire=fire.geojson --avoid fire=2 --json -o {} --durations {} --allocation {}".format(*names)
    report, grids, files = orbway(command).json, list(map(read, names)), sorted(os.listdir())
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for flags in SMALL, f"{SMALL} --scheduler {cluster.scheduler_address}":
            streamed = orbway(command, flags).json
            assert streamed["people"]["within"] == pytest.approx(report["people"]["within"])
            assert streamed | {"seconds": 0, "people": 0} == report | {"seconds": 0, "people": 0}
            for name, grid, tolerance in zip(names, grids, (0, 1e-12, 0), strict=True):
                np.testing.assert_allclose(read(name), grid, rtol=tolerance)
                with rasterio.open(name) as file:
                    assert (file.block_shapes, file.crs, file.bounds.top) == ([(256, 256)], CRS, TOP)
            assert sorted(os.listdir()) == files


def test_people_are_counted_beside_isochrones_on_a_map_whose_grid_doesnt_fit(orbway):
    write("dem.tif", np.zeros((1500, 1500), np.float32))
    write("people.tif", np.ones((50, 50)), 900)
    command = "field dem.tif --from 700,1400 --max-cost 900 --breaks 600 --isochrones near.geojson --json"
    report = orbway(command, SMALL, "--population people.tif").json
    assert report["people"]["total"] == pytest.approx(2500)
    assert report["people"]["within"] == pytest.approx([report["isochrones"][0]["cells"] / 900])


def test_a_field_beyond_memory_that_fails_leaves_the_files_as_they_were(orbway, country):
    Path("cost.tif").write_text("earlier")
    write("people.tif", np.full((470, 500), -7.0))
    files = sorted(os.listdir())
    assert "holds -7" in orbway(country, SMALL, "-o cost.tif").error
    assert "--plot needs the whole field" in orbway(country, SMALL, "-o cost.tif --plot map.png").error
    assert orbway("field cover.tif --speeds 11=0,41=2,82=5 --from 250,215 -o cost.tif", SMALL).status == 1
    assert (Path("cost.tif").read_text(), sorted(os.listdir())) == ("earlier", files)


@pytest.mark.parametrize("cell_size", [None, 37, 410])
def test_people_are_conserved_from_degrees_to_cells_of_any_size(orbway, cell_size):
    people = np.random.default_rng(0).gamma(1, 9, (90, 120))
    people[40, 70] = 10**6
    write("people.tif", people, 0.001, 10, 60, "EPSG:4326")
    write("dem.tif", np.zeros(people.shape, np.float32), 0.001, 10, 60, "EPSG:4326")
    world = ow.load("dem.tif", cell_size=cell_size)
    population = Population(world, Path("people.tif"))
    cells = population.on_cells()
    assert cells.sum() == pytest.approx(people.sum(), rel=1e-12)
    halves = slice(0, 9), slice(9, None)
    np.testing.assert_allclose(
        np.block([[population.on_cells(a, b) for b in halves] for a in halves]), cells, atol=1e-6
    )
    y, x = np.unravel_index(cells.argmax(), cells.shape)
    assert world.latlon((x, y)) == pytest.approx((59.9595, 10.0705), abs=world.cell_size / 50_000)


def test_people_are_conserved_on_a_planet(orbway):
    people = np.zeros((18, 36))
    people[:6] = 5
    write("people.tif", people, 10, -180, 90, "EPSG:4326")
    world = ow.World.planet(6_371_000, 24)
    cells = Population(world, Path("people.tif")).on_cells()
    assert cells.sum() == pytest.approx(people.sum())
    assert all(world.latlon((face, u, v))[0] > 27 for face, v, u in np.argwhere(cells).tolist())


def test_every_command_of_travel_takes_the_speeds(orbway, tmp_path):
    np.save(tmp_path / "cover.npy", np.tile([1] * 5 + [2] * 5, (3, 1)))
    (tmp_path / "ends.csv").write_text("name,x,y\na,0,1\nb,9,1\n")
    ground = "cover.npy --cell-size 100 --speeds 1=3.6,2=36 --json"
    seconds = pytest.approx(450 / 1 + 450 / 10)
    assert orbway(f"route {ground} --from 0,1 --to 9,1").json["duration"] == seconds
    assert orbway(f"corridor {ground} --from 0,1 --to 9,1").json["duration"] == seconds
    assert orbway(f"matrix {ground} ends.csv").json["durations"][0][1] == seconds
    assert orbway(f"network {ground} ends.csv").json["paths"][0]["duration"] == seconds
