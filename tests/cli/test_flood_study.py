"""What a study gives `orbway flood` as files, and gets back."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import orbway as ow

pytest.importorskip("shapely")

Y, X = np.mgrid[:21, :50]
VALLEY = 0.2 * np.abs(Y - 10) - 0.02 * X
RIVER = np.where(np.abs(Y - 10) <= 1, 0, 4) - 0.02 * X
FLOOD = "flood dem.npy --kind heights --cell-size 10 --vector-crs metres"


@pytest.fixture
def flood(orbway):
    def run(heights, flags):
        np.save("dem.npy", heights)
        result = orbway(FLOOD, flags, "--json")
        assert result.status < 2, result.err
        return result.json

    return run


def draw(name, kind, *cells, **properties):
    """A feature for each list of cells."""
    points = [(10 * np.array(each)).tolist() for each in cells]
    shapes = [{"type": kind, "coordinates": [each] if kind == "Polygon" else each} for each in points]
    features = [{"type": "Feature", "properties": properties, "geometry": shape} for shape in shapes]
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def box(left, top, right, bottom):
    (left, top), (right, bottom) = (left - 0.5, top - 0.5), (right + 0.5, bottom + 0.5)
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def test_tables_share_one_clock_and_bring_all_their_water(flood):
    Path("rain.csv").write_text("date,rain (mm)\n2024-03-01 12:10,4\n2024-03-01 12:20,6\n")
    Path("flows.csv").write_text("date,north,south\n2024-03-01 12:10,0,1\n2024-03-01 12:20,6,1\n2024-03-01 12:30,0,1\n")
    draw("inlet.geojson", "LineString", [(5, 8), (5, 12)])
    inflows = "--inflow 5,10=flows.csv#north --inflow inlet.geojson=flows.csv#south --inflow 5,10=2"
    report = flood(VALLEY, f"--rain rain.csv {inflows} --hours 0.5")
    assert report["begin"] == "2024-03-01T12:00:00"
    assert report["volumes"]["rain"] == pytest.approx(0.010 * X.size * 100, rel=1e-3)
    assert report["volumes"]["sources"] == pytest.approx(6 * 600 + 3 * 1800, rel=1e-4)
    late = flood(VALLEY, "--inflow 5,10=flows.csv#north --begin 2024-03-01T12:20 --hours 0.5")
    assert late["volumes"]["sources"] == pytest.approx(6 * 300, rel=1e-4)


def test_a_tide_at_an_edge_comes_and_goes_in_every_output(flood):
    xarray = pytest.importorskip("xarray")
    Path("tide.csv").write_text("date,level\n2024-03-01 00:00,-1\n2024-03-01 01:00,-0.2\n2024-03-01 02:00,-1\n")
    Path("gauges.csv").write_text("name,x,y\n=pier $1 $^,47,10\nhill,5,2\n")
    outputs = "--gauges gauges.csv --gauge-table out.csv --gauge-plot out.png --netcdf out.nc --frame-minutes 30"
    report = flood(VALLEY, f"--stage east=tide.csv --hours 2 --depth depth.npy --arrival arrival.npy {outputs}")
    pier, hill = report["gauges"]
    assert (pier["level"], pier["peak"]) == (pytest.approx(-0.2, abs=0.02), pytest.approx(3600, abs=120))
    assert (pier["arrival"], hill["arrival"]) == (np.load("arrival.npy")[10, 47], None)
    assert report["volumes"]["stages"] == pytest.approx(report["volumes"]["stored"])
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    (noon,) = (row for row in rows if row["date"] == "2024-03-01 01:00:00" and row["gauge"] == "'=pier $1 $^")
    with xarray.open_dataset("out.nc") as depths, Image.open("out.png") as plot:
        assert len(depths.time) == 5
        depth = depths.depth.sel(time="2024-03-01T01:00", x=470, y=100).item()
        assert depth == pytest.approx(float(noon["depth"]), abs=1e-4) == float(noon["level"]) - VALLEY[10, 47]
        assert (depths.depth.max("time") <= np.load("depth.npy") + 1e-6).all()
        assert (np.asarray(plot) == (31, 119, 180)).all(axis=2).sum() > 500


def test_roughness_and_soaking_go_by_land_cover_and_shapes(flood):
    np.save("cover.npy", np.where(X < 20, 21, 41))
    np.save("n.npy", np.where(Y == 10, 0.0625, np.where(X < 20, 0.015625, 0.125)))
    np.save("soak.npy", np.where(X < 20, 0.0, 8.0))
    draw("road.geojson", "LineString", [(0, 10), (49, 10)], n=0.0625)
    tables = (
        "--cover cover.npy --roughness-table 21=0.015625,41=0.125 --soak-table 21=0,41=8 --roughness road.geojson=n"
    )
    by_class, by_raster = (
        flood(VALLEY, f"--rain 80 --hours 0.25 {flags}") for flags in (tables, "--roughness n.npy --soak soak.npy")
    )
    assert (by_class["volumes"], by_class["max_depth"]) == (by_raster["volumes"], by_raster["max_depth"])
    assert by_class["volumes"]["soaked"] == pytest.approx(-0.002 * 30 * 21 * 100, rel=0.01)


def test_a_later_shape_lies_over_an_earlier_one_in_its_file(flood):
    draw("zones.geojson", "Polygon", box(0, 0, 49, 20), box(0, 5, 49, 15), n=0.02)
    Path("zones.geojson").write_text("0.1".join(Path("zones.geojson").read_text().rsplit("0.02", 1)))
    zoned, rough = (flood(VALLEY, f"--inflow 5,10=5 --hours 0.1 --roughness {n}") for n in ("zones.geojson=n", 0.1))
    assert zoned["max_depth"] == rough["max_depth"]


def test_buildings_stay_dry_and_shed_their_rain(flood):
    draw("houses.geojson", "Polygon", box(10, 5, 29, 15))
    flags = "--rain 100 --hours 0.5 --closed-edges --buildings houses.geojson --depth depth.npy --gauges 10,9"
    report = flood(0 * VALLEY, flags)
    assert report["volumes"]["stored"] == pytest.approx(0.05 * X.size * 100, rel=1e-3)
    assert np.count_nonzero(np.load("depth.npy") == 0) == 20 * 11
    assert report["gauges"][0]["cell"] == [9, 9, 0]


def test_a_line_of_barriers_stops_walkers_and_no_water(flood):
    draw("river.geojson", "LineString", [(25, -1), (25, 21)])
    flags = "--inflow 5,10=10 --hours 0.25 --from 20,1 --to 30,1"
    free, barred = flood(VALLEY, flags), flood(VALLEY, f"{flags} --barriers river.geojson")
    assert (free["status"], barred["status"]) == ("FOUND", "UNREACHABLE")
    assert (barred["volumes"], barred["max_depth"]) == (free["volumes"], free["max_depth"])


@pytest.mark.parametrize("barriers", ["", "--barriers river.geojson"])
def test_a_bridge_stays_open_over_a_river_that_closes_a_ford(flood, barriers):
    draw("river.geojson", "LineString", [(-1, 10), (50, 10)])
    draw("road.geojson", "LineString", [(30, 7), (30, 13)])
    flags = f"--inflow 0,10=100 --inflow-radius 10 --hours 0.25 --from 30,2 --to 30,18 --gauges 40,10 {barriers}"
    ford, bridge = (flood(RIVER, f"{flags} --{kind} road.geojson") for kind in ("roads", "bridges"))
    assert (ford["stays_open"], bridge["stays_open"]) == (False, True)
    assert bridge["gauges"][0]["depth"] == pytest.approx(ford["gauges"][0]["depth"], rel=0.05)
    draw("low.geojson", "LineString", [(30, 9), (30, 11)], Deck=-0.2)
    assert not flood(RIVER, f"{flags} --bridges low.geojson")["stays_open"]


def test_culverts_drain_what_an_embankment_holds(flood):
    dammed, flags = np.where(X == 25, 2.5, VALLEY), "--inflow 20,10=2 --hours 0.5 --tick-seconds 60"
    draw("box.geojson", "LineString", [(24, 10), (26, 10)], [(24, 10), (99, 10)], width=np.pi / 2, height=1)
    draw("pipes.geojson", "LineString", [(24, 10), (26, 10)], [(26, 10), (24, 10)], diameter=1)
    none, box, pipes = (
        flood(dammed, f"{flags} {more}") for more in ("", "--culverts box.geojson", "--culverts pipes.geojson")
    )
    assert none["volumes"]["edges"] == 0 > box["volumes"]["edges"] == pytest.approx(pipes["volumes"]["edges"])


def test_a_gap_in_the_bed_swallows_no_river(flood):
    gapped, flags = np.where((X == 25) & (Y == 10), np.nan, VALLEY), "--inflow 5,10=1 --hours 0.5 --gauges 35,10"
    whole, mended, raw = flood(VALLEY, flags), flood(gapped, flags), flood(gapped, f"{flags} --raw-dem")
    assert mended["mended"]["gap_cells"] == 1
    assert 0.01 < mended["gauges"][0]["depth"] == pytest.approx(whole["gauges"][0]["depth"])
    # Left as it is, the gap is an island that the river has to go round.
    assert raw["max_depth"]["depth"] > whole["max_depth"]["depth"] + 0.1
    assert raw["gauges"][0]["depth"] > 0.1


def test_nobody_walks_over_a_wide_gap(flood):
    lake = np.where((np.abs(X - 25) < 4) & (np.abs(Y - 10) < 4), np.nan, VALLEY)
    assert flood(lake, "--rain 1 --hours 0.01 --from 25,3 --to 25,17")["route"]["length"] > 160


@pytest.mark.parametrize("x", [0, 5])
def test_an_inflow_at_the_upstream_edge_all_goes_down_the_valley(flood, x):
    depths = [
        flood(VALLEY, f"--inflow {at},10=20 --hours 0.5 --gauges 42,10 {flags}")["gauges"][0]["depth"]
        for at, flags in ((x, ""), (25, ""))
    ]
    assert depths[0] == pytest.approx(depths[1], rel=0.02)


def test_a_torrent_closes_the_way_though_it_is_shallow(flood):
    steep, flags = RIVER / 8 - 0.4 * X, "--inflow 3,10=40 --hours 0.1 --from 30,2 --to 30,18"
    report = flood(steep, f"{flags} --velocity speed.npy --hazard hazard.npy --depth depth.npy")
    speed, hazard, depth = (np.load(f"{name}.npy") for name in ("speed", "hazard", "depth"))
    assert depth[10, 30] < 0.5 < 2 < speed[10, 30] < 4
    assert (hazard[10, 30], hazard[0, 30]) == (5, 0)
    assert [each["cells"] for each in report["hazard"]] == np.bincount(hazard.ravel(), minlength=7)[1:].tolist()
    assert report["closed"]["cells"] == np.count_nonzero(hazard > 2) > 100
    assert flood(steep, f"{flags} --max-hazard 6")["latest_route"]["length"] == pytest.approx(160, rel=0.01)
    assert report["latest_route"]["length"] > 500


@pytest.mark.parametrize("where", ["section.geojson", "west"])
def test_a_river_drawn_across_its_valley_comes_in_by_its_channel(flood, where):
    draw("section.geojson", "LineString", [(2, -3), (2, 25)])
    Path("flow.csv").write_text("minutes,flow\n0,0\n6,60\n")
    report = flood(RIVER, f"--inflow {where}=flow.csv --hours 0.2 --depth depth.npy")
    assert report["volumes"]["sources"] == pytest.approx(60 * 540, rel=1e-4)
    assert ((np.load("depth.npy") > 0) == (np.abs(Y - 10) <= 1)).all()


def test_a_line_along_a_river_feeds_all_of_it(flood):
    draw("reach.geojson", "LineString", [(5, 10), (45, 10)])
    flood(VALLEY, "--inflow reach.geojson=1 --hours 0.01 --depth depth.npy")
    assert np.load("depth.npy")[10, 5:46].all()


def test_edges_take_inflows_and_drains_and_the_report_tells_an_unfinished_flood(flood):
    early, late = (flood(VALLEY, f"--inflow west=9 --drain east --closed-edges --hours {h}") for h in (0.05, 0.5))
    assert (early["still_spreads"], late["still_spreads"]) == (True, False)
    assert late["volumes"]["drains"] < late["volumes"]["edges"] == early["volumes"]["drains"] == 0


def test_barrels_multiply_a_culvert(flood):
    dammed, flags = np.where(X == 25, 2.5, VALLEY), "--inflow 20,10=2 --hours 0.5 --tick-seconds 60 --culverts"
    draw("wide.geojson", "LineString", [(24, 10), (26, 10)], width=3, height=1, barrels=None)
    draw("three.geojson", "LineString", [(24, 10), (26, 10)], width=1, height=1, Barrels=3)
    assert flood(dammed, f"{flags} wide.geojson")["volumes"] == flood(dammed, f"{flags} three.geojson")["volumes"]


def test_a_bridge_whose_deck_is_in_the_dem_is_named(orbway):
    np.save("dem.npy", np.where(X == 30, RIVER[0], RIVER))
    draw("bridges.geojson", "LineString", [(15, 7), (15, 13)], [(30, 7), (30, 13)])
    notes = orbway(FLOOD, "--inflow 2,10=1 --hours 0.01 --raw-dem --bridges bridges.geojson").err
    assert "1 bridge less than" in notes
    assert "feature 2" in notes


def test_a_stage_that_bursts_in_gets_a_note(orbway):
    np.save("dem.npy", VALLEY)
    assert "--sea-level 0.50" in orbway(FLOOD, "--stage east=0.5 --hours 0.01").err
    assert "bursts" not in orbway(FLOOD, "--stage east=0.5 --hours 0.01 --sea-level 0.5").err


def test_a_stage_under_the_ground_gets_a_note(orbway):
    np.save("dem.npy", VALLEY + 100)
    assert "one datum" in orbway(FLOOD, "--stage east=2 --hours 0.01").err


def test_a_long_run_says_how_far_it_is_where_there_is_no_bar(orbway, monkeypatch):
    np.save("dem.npy", VALLEY)
    monkeypatch.setattr("orbway.cli._output._NOTE_EVERY", 0)
    assert "Flooding: 30 min of 1 h, with about" in orbway(FLOOD, "--rain 1 --hours 1 --tick-seconds 600").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rain none.csv", "none.csv doesn't exist"),
        ("--rain heavy", "--rain must be mm an hour"),
        ("--inflow 5,5=late.csv", "late.csv lies wholly after"),
        ("--inflow 5,5=dated.csv --begin 2024-03-01T00:00Z", "dated.csv doesn't"),
        ("--inflow 5,5=dated.csv --begin noon", "--begin must be a date"),
        ("--inflow 5,5=dated.csv --gauges 5,5 --gauge-table dated.csv", "is an input"),
        ("--stage 3", "--stage takes a place"),
        ("--stage west=nan", "--stage's height"),
        ("--rain 5 --barriers area.geojson", "--buildings, and those that stop only walkers as --zone"),
        ("--inflow 11,11=1 --buildings area.geojson", "in a building"),
        ("--rain 5 --culverts area.geojson", "feature 1 isn't a line"),
        ("--rain 5 --culverts line.geojson", "needs the columns"),
        ("--rain 5 --culverts millimetres.geojson", "feature 1 measures 900"),
        ("--rain 5 --culverts short.geojson", "ends in one cell"),
        ("--rain 5 --soak-table 1=2", "needs --cover"),
        ("--rain 5 --cover cover.npy", "--cover needs"),
        ("--rain 5 --cover cover.npy --roughness-table 21=0.1", "--roughness-table has no number for class 41"),
        ("--rain 5 --roughness cover.npy", "cover.npy has 21, but Manning's n"),
        ("--rain 5 --roughness line.geojson", "shapes with their number"),
        ("--rain 5 --soak line.geojson=-1", "--soak has -1"),
        ("--rain 5 --gauge-plot a.png", "need --gauges"),
        ("--rain 5 --netcdf a.tif", "saved as .nc"),
    ],
)
def test_bad_input_is_refused(orbway, flags, message):
    np.save("dem.npy", VALLEY)
    np.save("cover.npy", np.where(X < 20, 21, 41))
    Path("late.csv").write_text("hours,flow\n2,1\n3,2\n")
    Path("dated.csv").write_text("date,flow\n2024-03-01,1\n2024-03-02,2\n")
    draw("area.geojson", "Polygon", box(10, 10, 12, 12))
    draw("line.geojson", "LineString", [(3, 3), (5, 3)])
    draw("millimetres.geojson", "LineString", [(3, 3), (5, 3)], diameter=900)
    draw("short.geojson", "LineString", [(3, 3), (3.2, 3)], diameter=1)
    assert message in orbway(FLOOD, "--hours 1", flags).error


def test_a_nearly_level_outlet_is_no_dam(orbway, data):
    report = orbway("flood", data / "cases" / "valley_eps.tif", "--inflow 10,10=30 --hours 3 --json").json
    assert 0.6 < report["max_depth"]["depth"] < 0.9


def test_false_pits_are_breached_and_the_report_says_so(orbway, data):
    command = "flood", data / "regions" / "front_range.asc", "--inflow 2,115=10 --hours 5"
    mended, raw = orbway(*command, "--gauges 100,103"), orbway(*command, "--gauges 100,103 --raw-dem")
    assert "false pits" in mended.out
    assert ("wet from" in mended.out, "wet from" in raw.out) == (True, False)


def test_merewether_reaches_its_surveyed_levels(orbway, data):
    folder = data / "merewether"
    flags = "--hours 0.25 --inflow map:382270,6354285=19.7 --inflow-radius 10 --roughness 0.04 --depth depth.npy --json"
    land = "--buildings", folder / "houses.geojson", "--roughness", folder / "road.geojson=0.02"
    report = orbway("flood", folder / "dem.tif", flags, *land, "--gauges", folder / "marks.csv").json
    surveyed = np.loadtxt(folder / "marks.csv", delimiter=",", skiprows=1, usecols=3)
    assert [gauge["level"] for gauge in report["gauges"]] == pytest.approx(surveyed, abs=0.25)
    # A mark at the water's edge may be in a dry cell, whose level is only the ground's.
    depths, ground = np.load("depth.npy"), ow.load(folder / "dem.tif").ground()
    for (x, y, _), level in zip((gauge["cell"] for gauge in report["gauges"]), surveyed, strict=True):
        around = np.s_[y - 2 : y + 3, x - 2 : x + 3]
        assert np.median((ground + depths)[around][depths[around] > 0.01]) == pytest.approx(level, abs=0.25)
