"""--barriers and --roads."""

import json
from pathlib import Path

import numpy as np
import pytest

import orbway as ow

pytest.importorskip("pyproj")
CROSS = "route land.npy --from 0,2 --to 8,2 --algo astar --vector-crs metres --json"


def write_lines(path, *lines, **columns):
    features = [
        {
            "type": "Feature",
            "properties": {name: values[index] for name, values in columns.items()},
            "geometry": {"type": "LineString", "coordinates": line},
        }
        for index, line in enumerate(lines)
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


@pytest.fixture(autouse=True)
def land(orbway):
    """9 x 5 plain cells, a river down column 4, and a road along row 2."""
    np.save("land.npy", np.full((5, 9), 10))
    write_lines("river.geojson", [(4, -1), (4, 5)])
    write_lines("road.geojson", [(0, 2), (4.2, 2)], [(4.8, 2), (8, 2)], pace=[0.5, 0.25])


def test_a_barrier_stops_a_route_and_a_road_over_it_is_a_bridge(orbway):
    assert orbway(CROSS, "--barriers river.geojson").json["status"] == "UNREACHABLE"
    result = orbway(CROSS, "--barriers river.geojson --roads road.geojson")
    assert result.json["cost"] == pytest.approx(6.4)
    assert "Roads cross barriers in 1 cell, as bridges." in result.err


@pytest.mark.parametrize(
    ("flags", "cost"),
    [
        ("--barriers river.geojson --barrier-cost 50", 12),
        ("--barriers river.geojson --barrier-cost 50 --barrier-buffer 1", 20),
        ("--barriers river.geojson --barrier-friction 3.5", 10.5),
        ("--barriers river.geojson --barrier-friction 0.5 --barrier-cost 5", 8),
        ("--barriers river.geojson --barriers river.geojson --barrier-cost 50 --barrier-cost 20", 12),
        ("--roads road.geojson --road-cost 5", 4),
        ("--roads road.geojson --road-friction 0.5 --barriers river.geojson --barrier-friction 9", 4),
        ("--roads road.geojson --road-friction pace", 4 * 0.5 + 0.375 + 3 * 0.25),
    ],
)
def test_costs_and_friction(orbway, flags, cost):
    assert orbway(CROSS, flags).json["cost"] == pytest.approx(cost)


def test_a_road_bridges_impassable_friction_only_with_its_own(orbway):
    np.save("land.npy", np.where(np.arange(9) == 4, np.nan, np.full((5, 9), 2.0)))
    result = orbway(CROSS, "--kind friction --roads road.geojson")
    assert (result.status, "--road-friction" in result.err) == (1, True)
    assert orbway(CROSS, "--kind friction --roads road.geojson --road-friction 1").json["cost"] == pytest.approx(8)


def test_a_road_along_the_maps_own_river_is_no_bridge(orbway):
    np.save("land.npy", np.where(np.arange(9) == 4, 0, np.full((5, 9), 10)))
    write_lines("road.geojson", [(3, 0), (3.8, 2), (3, 4)])
    result = orbway(CROSS, "--roads road.geojson")
    assert (result.json["status"], "bridges" in result.err) == ("UNREACHABLE", False)
    assert "own barriers in 3 cells" in result.err


def test_other_commands_lay_them_too(orbway):
    assert orbway("info land.npy --barriers river.geojson --vector-crs metres --json").json["islands"] == 2
    orbway("simulate land.npy --barriers river.geojson --vector-crs metres --ticks 0 --movers 0 --save a.orbway")
    assert (ow.load("a.orbway").world.tile()[:, 4] == ow.Tile.WALL).all()


def test_a_planet_is_parted_by_its_equator(orbway):
    ow.save(ow.World.planet(6_371_000, 12), "ball.orbway")
    write_lines("equator.geojson", [(lon, 1) for lon in range(-180, 181, 45)])
    write_lines("ferry.geojson", [(100, -20), (100, 20)])
    command = "route ball.orbway --from 50,0 --to -50,0 --algo astar --barriers equator.geojson"
    assert (orbway(command).status, orbway(command, "--roads ferry.geojson").status) == (1, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--roads gone.gpkg", "gone.gpkg doesn't exist"),
        ("--barriers river.geojson --road-cost 5", "--road-cost needs --roads"),
        ("--roads road.geojson --road-cost 0.5", "--road-cost has 0.5, but a cost must be a whole"),
        ("--roads road.geojson --road-cost pace", "the column 'pace' has 0.5"),
        ("--roads road.geojson --road-friction 0", "--road-friction has 0"),
        ("--roads road.geojson --road-friction 0,5", "with a point for decimals"),
        ("--roads road.geojson --road-friction speed", "no column 'speed'"),
        ("--roads road.geojson --road-buffer -1", "--road-buffer must"),
        ("--roads road.geojson --road-cost 5 --road-cost 6", "once for each file"),
        ("--roads road.geojson -o road.geojson", "is an input"),
    ],
)
def test_bad_input_is_one_line(orbway, flags, message):
    assert message in orbway(CROSS, flags).error


def test_an_avoided_zone_adds_to_cost_and_not_to_duration(orbway):
    zone = "--zone fire=river.geojson --avoid fire=10 --speed 2"
    report = orbway(CROSS, zone, "--smooth").json
    assert [report[key] for key in ("cost", "duration", "smooth_duration")] == pytest.approx([17, 4, 4])
    assert orbway(CROSS, "--zone fire=river.geojson --avoid fire=wall").json["status"] == "UNREACHABLE"
    corridor = orbway("corridor land.npy --from 0,2 --to 8,2 --vector-crs metres --json", zone).json
    assert (corridor["cost"], corridor["duration"]) == pytest.approx((17, 4))
    field = "field land.npy --from 0,2 --vector-crs metres"
    assert orbway(field, zone, "--durations seconds.npy --plot field.png").status == 0
    assert np.load("seconds.npy")[2, 8] == pytest.approx(4)
    assert "--breaks" in orbway(field, zone, "--hours 1").error


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--zone fire=river.geojson --avoid fier=2", "'fier'"),
        ("--zone river.geojson", "a name and a file"),
        ("--zone fire=river.geojson --avoid fire=0", "--avoid gives the zone 'fire' 0"),
    ],
)
def test_a_slip_in_a_zone_is_refused(orbway, flags, words):
    assert words in orbway(CROSS, flags).error


def test_max_drop_lets_a_route_down_a_cliff(orbway):
    ow.save(ow.World.flat(4, 1, heights=[[3, 3, 0, 0]]), "cliff.orbway")
    down = "route cliff.orbway --from 0,0 --to 3,0 --json"
    assert (orbway(down).json["status"], orbway(down, "--max-drop 3").json["cost"]) == ("UNREACHABLE", 3)


@pytest.mark.parametrize("flags", ["", "--cut-corners", "--road-buffer 1"])
def test_a_road_beside_a_river_is_no_bridge(orbway, flags):
    write_lines("road.geojson", [(4.4, -1), (4.4, 5)])
    result = orbway(CROSS, "--barriers river.geojson --roads road.geojson", flags)
    assert (result.json["status"], "bridges" in result.err) == ("UNREACHABLE", False)


def test_a_road_beside_a_dear_stream_neither_cheapens_it_nor_is_lost(orbway):
    write_lines("road.geojson", [(4.4, -1), (4.4, 5)])
    flags = "--barriers river.geojson --barrier-friction 9 --roads road.geojson --road-friction 0.5"
    assert orbway(CROSS, flags).json["cost"] == pytest.approx(8 + 8 - 0.5)
    assert orbway(CROSS, flags, "--from 5,0 --to 5,4").json["cost"] == pytest.approx(2)


@pytest.mark.parametrize(("river", "x", "cell"), [(4, 4.4, 5), (4, 3.6, 3), (3.55, 3.7, 5), (4.45, 4.3, 3)])
def test_a_place_snaps_to_its_own_bank(orbway, river, x, cell):
    write_lines("river.geojson", [(river, -1), (river, 5)])
    Path("hut.geojson").write_text(json.dumps({"type": "Point", "coordinates": [x, 2], "crs": "metres"}))
    assert orbway(CROSS, "--barriers river.geojson --snap --from hut.geojson").json["start"] == [cell, 2, 0]


def test_a_place_is_not_put_on_a_road_across_the_river(orbway):
    write_lines("road.geojson", [(4.2, -1), (4.2, 5)])
    Path("hut.geojson").write_text(json.dumps({"type": "Point", "coordinates": [3.8, 2], "crs": "metres"}))
    report = orbway(CROSS, "--barriers river.geojson --roads road.geojson --from hut.geojson").json
    assert (report["start"], report["status"]) == ([2, 2, 0], "UNREACHABLE")


@pytest.mark.parametrize("lon", [40, 45])
def test_a_place_snaps_to_its_own_bank_on_a_planet(orbway, lon):
    ow.save(ow.World.planet(6_371_000, 12), "ball.orbway")
    write_lines("ring.geojson", [(lon, -50), (lon, 50), (100, 50), (100, -50), (lon, -50)])
    command = "route ball.orbway --to 0,70 --snap --barriers ring.geojson --from"
    assert [orbway(command, f"2,{lon + side}").status for side in (0.1, -0.1)] == [0, 1]
