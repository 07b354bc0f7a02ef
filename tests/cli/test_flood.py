import json

import numpy as np
import pytest
from PIL import Image

import orbway as ow

RIVER = "flood valley.npy --kind heights --cell-size 10 --inflow 6,10=30 --hours 0.25 --max-wade 0"


@pytest.fixture(autouse=True)
def valley(tmp_path):
    y, x = np.mgrid[:21, :50]
    heights = 0.2 * np.abs(y - 10) - 0.02 * x
    heights[0, 0] = np.nan
    np.save(tmp_path / "valley.npy", heights)
    return heights


def forecast_of(valley, tick_seconds):
    world = ow.World.flat(50, 21, heights=valley, cell_size=10)
    sim, walker = ow.Simulation(world, flow="manning", tick_seconds=tick_seconds), ow.Walker(max_wade=0)
    sim.water.open_edges = True
    sim.water.add_source((6, 10), 30)
    return ow.Navigator(world, walker), sim.forecast(900, walker)


def test_grids_are_the_librarys_forecast(orbway, valley):
    rasterio = pytest.importorskip("rasterio")
    report = orbway(RIVER, "--depth depth.tif --closes closes.tif --json").json
    _, forecast = forecast_of(valley, report["tick_seconds"])
    for name, grid in ("depth", forecast.max_depth), ("closes", forecast.closes):
        with rasterio.open(f"{name}.tif") as written:
            assert np.array_equal(written.read(1), np.where(np.isnan(valley) | np.isinf(grid), np.nan, grid), True)
    volumes = report["volumes"]
    assert volumes["sources"] == pytest.approx(30 * 900) == volumes["stored"] - volumes["edges"]
    assert report["max_depth"]["depth"] == forecast.max_depth.max()
    assert report["closed"]["depth"] == pytest.approx(2 / 7)


def test_the_latest_time_to_leave_is_the_last_that_gets_through(orbway, valley, tmp_path):
    result = orbway(RIVER, "--from 30,3 --to 30,17 --speed 2 -o way.geojson --json")
    report = result.json
    navigator, forecast = forecast_of(valley, report["tick_seconds"])
    latest, timing = report["latest_departure"], {"closes": forecast, "speed": 2}
    assert (result.status, report["status"], report["stays_open"]) == (0, "FOUND", False)
    assert navigator.route((30, 3), (30, 17), depart=latest, **timing)
    assert not navigator.route((30, 3), (30, 17), depart=latest + 1, **timing)
    assert report["latest_route"]["duration"] > report["route"]["duration"]
    assert len(json.loads((tmp_path / "way.geojson").read_text())["features"]) == 2


def test_an_area_leaves_by_the_time_of_its_most_urgent_cell(orbway, valley, tmp_path):
    for name, line in ("street", [[70, 100], [300, 100], [300, 30]]), ("ridge", [[280, 190], [330, 190]]):
        (tmp_path / f"{name}.geojson").write_text(json.dumps({"type": "LineString", "coordinates": line}))
    flags = "--from street.geojson --to 2,1 --to ridge.geojson --vector-crs metres --speed 2"
    report = orbway(RIVER, flags, "--json").json
    navigator, forecast = forecast_of(valley, report["tick_seconds"])
    street, ridge = (navigator.world.places_in(f"{name}.geojson", crs="metres")[0] for name in ("street", "ridge"))

    def has_way(depart):
        ways = (
            navigator.nearest(cell, [(2, 1), ridge], closes=forecast, speed=2, depart=depart) for cell in street.cells
        )
        return sum(map(bool, ways))

    latest = report["latest_departure"]
    assert has_way(0) == has_way(latest) > has_way(latest + 1)
    assert 0 < report["cells_without_way"] == len(street.cells) - has_way(0)
    assert "of the start, even for one who leaves at once" in orbway(RIVER, flags).out


def test_the_report_says_when_a_way_stays_open_and_when_there_is_none(orbway):
    assert "any time" in orbway(RIVER, "--from 30,3 --to 30,17 --to 2,1").out
    slow = orbway(RIVER, "--from 30,3 --to 30,17 --speed 0.01")
    assert slow.status == 1
    assert "Every way closes" in slow.out
    assert "no data" in orbway(RIVER, "--from 0,0 --to 30,17").out


def test_rain_stops_when_told_and_soil_and_drains_take_their_part(orbway):
    flags = "--rain 36 --rain-hours 0.105 --hours 0.25 --tick-seconds 60 --soak 6 --closed-edges --drain 49,10 --json"
    volumes = orbway("flood valley.npy --kind heights --cell-size 10", flags).json["volumes"]
    assert volumes["rain"] == pytest.approx(0.036 * 0.105 * 1049 * 100, rel=0.002)
    assert volumes["edges"] == 0 > max(volumes["soaked"], volumes["drains"])


def test_roughness_may_be_a_raster(orbway):
    np.save("n.npy", np.full((21, 50), 0.125))
    plain, number, raster = (
        orbway(RIVER, "--json --roughness", n).json["max_depth"] for n in ("0.03", "0.125", "n.npy")
    )
    assert raster == number
    assert number["depth"] > 1.2 * plain["depth"]


def test_pictures_show_the_water_spreading(orbway):
    assert orbway(RIVER, "--tick-seconds 300 --animation flood.gif --plot flood.png").status == 0
    with Image.open("flood.gif") as animation, Image.open("flood.png") as plot:
        blue = []
        for frame in range(animation.n_frames):
            animation.seek(frame)
            pixels = np.asarray(animation.convert("RGB"), int)
            blue.append(np.count_nonzero(pixels[..., 2] - pixels[..., 0] > 50))
        assert len(blue) == 4
        assert blue[0] < blue[1] < blue[2]
        assert plot.width > animation.width


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "There is no water"),
        ("--rain -1", "--rain must be"),
        ("--rain 5 --hours 0", "--hours must be"),
        ("--inflow 3,3", "--inflow takes a place and cubic metres"),
        ("--inflow 3,3=0", "--inflow's rate"),
        ("--inflow 0,0=1", "has no data"),
        ("--inflow 90,3=1", "outside"),
        ("--inflow 9,9=1 --rain-hours 1", "--rain-hours needs --rain"),
        ("--rain 5 --roughness grass", "--roughness must be a number"),
        ("--rain 5 --roughness 0", "--roughness"),
        ("--rain 5 --tick-seconds 1e5", "--tick-seconds must be"),
        ("--rain 5 --from 3,3", "both --from and --to"),
        ("--rain 5 -o depth.tif", "Grids go to --depth"),
        ("--rain 5 --animation flood.mp4", ".gif"),
        ("--rain 5 --depth valley.npy", "is an input"),
        ("--rain 5 --depth a.npy --closes a.npy", "two results"),
    ],
)
def test_bad_input_is_refused(orbway, flags, message):
    assert message in orbway("flood valley.npy --kind heights --hours 1", flags).error
