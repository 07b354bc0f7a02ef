import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import orbway as ow


def test_from_olympus_mons_to_hellas(orbway, data):
    places = "--from 18.65,226.2 --to -42.4,70.5"
    result = orbway("route", data / "planets/mars.tif", "--cells 360", places, "--algo astar --plot route.png --json")
    assert (result.status, result.json["status"]) == (0, "FOUND")
    assert result.json["cost"] == pytest.approx(9_174_000, rel=0.001)
    with Image.open("route.png") as picture:
        assert picture.width > 500


@pytest.mark.parametrize(("goal", "status"), [("39.90,116.40", "FOUND"), ("-23.70,133.88", "UNREACHABLE")])
def test_from_madrid_beijing_is_on_foot_and_australia_is_not(orbway, data, goal, status):
    options = "--radius 6371000 --cells 180 --sea-level 0 --from 40.42,-3.70 --json --to"
    assert orbway("route", data / "planets/etopo60.cdf", options, goal).json["status"] == status


def test_a_region_takes_cells_degrees_and_map_coordinates(orbway, data):
    path = data / "regions/front_range.asc"
    report = orbway("route", path, "--from geo:40.12,-105.53 --to map:-105.53,40.12 --json").json
    assert report["start"] == report["goal"] == list(ow.load(path).cell_at(ow.LatLon(40.12, -105.53)))


def test_the_report_has_status_length_cost_climb_and_time(orbway, yard):
    result = orbway("route", yard, "--from gate --to well")
    fields = dict(line.split(None, 1) for line in result.out.splitlines())
    assert list(fields) == ["read", "defaults", "status", "length", "cost", "climb", "time"]
    assert (result.status, fields["status"], fields["cost"]) == (0, "FOUND", "3.83 m of plain level ground")


@pytest.mark.parametrize(
    ("flags", "cost"),
    [
        ("--walker-costs mud=10", 3),
        ("--no-diagonals", 4.4),
        ("--no-diagonals --walker-costs mud=wall", 5),
        ("--cell-size 10", 38.284),
    ],
)
def test_flags_change_the_walker_and_the_world(orbway, yard, flags, cost):
    assert orbway("route", yard, "--from gate --to well --json", flags).json["cost"] == pytest.approx(cost, abs=0.001)


def test_slopes_are_in_degrees(orbway):
    np.save("ramp.npy", [[0, 0.5, 1]])
    command = "route ramp.npy --kind heights --from 0,0 --to 2,0 --json"
    assert [orbway(command, flags).status for flags in ("--max-slope 27", "--max-slope 26")] == [0, 1]
    assert orbway(command, "--slope-penalty 0").json["cost"] == pytest.approx(2)
    assert orbway(command, "--tobler").json["cost"] == pytest.approx(2 * np.exp(3.5 * 0.5), rel=0.03)


@pytest.mark.parametrize(
    ("heights", "enough", "too_little"),
    [
        ([[0, 0.5, 1]], "--max-up 27 --max-down 0", "--max-up 26"),
        ([[1, 0.5, 0]], "--max-down 27 --max-up 0", "--max-down 26"),
        ([[0, 0, 0], [0.5, 0.5, 0.5]], "--max-cross 27", "--max-cross 18"),
        ([[0, 0, 0], [0.5, 0.5, 0.5]], "--max-slope 26", "--max-slope 26 --slope-rule horn"),
        ([[0, np.nan, 0], [np.nan, 0, np.nan]], "--cut-corners", "--diagonals"),
        ([[-9, -5, -9]], "--sea-level 0 --draft 5", "--sea-level 0 --draft 6"),
    ],
)
def test_each_limit_of_a_walker_has_a_flag(orbway, heights, enough, too_little):
    np.save("ground.npy", heights)
    command = "route ground.npy --kind heights --from 0,0 --to 2,0"
    assert [orbway(command, flags).status for flags in (enough, too_little)] == [0, 1]


def test_a_blocked_goal_says_by_what_and_snap_moves_it(orbway, yard):
    result = orbway("route", yard, "--from 5,0 --to 4,0")
    assert result.status == 1
    assert "The goal 4,0 is blocked by a wall. --snap" in result.out
    Path("pond.txt").write_text("..~~")
    result = orbway("route pond.txt --from 0,0 --to 3,0 --snap --json")
    assert (result.status, result.json["goal"]) == (0, [1, 0, 0])
    assert "water" in result.err


@pytest.mark.parametrize(
    ("flags", "status", "hint"),
    [
        ("--to 5,0", "UNREACHABLE", "orbway info"),
        ("--to 5,0 --partial", "PARTIAL", "3,0"),
        ("--to well --algo astar --max-nodes 1", "OUT_OF_BUDGET", "--max-nodes"),
    ],
)
def test_any_route_but_a_whole_one_exits_with_1_and_a_reason(orbway, yard, flags, status, hint):
    result = orbway("route", yard, "--from gate --json", flags)
    assert (result.status, result.json["status"]) == (1, status)
    assert hint in result.json["reason"]


def test_a_goal_to_end_beside_is_neither_moved_nor_blamed_for_being_solid(orbway):
    Path("hall.txt").write_text("...###.#")
    command = "route hall.txt --from 0,0 --adjacent --json --to"
    assert orbway(command, "3,0 --snap").json["cells"][-1] == [2, 0, 0]
    assert "beside the goal" in orbway(command, "4,0").json["reason"]
    assert "No way joins" in orbway(command, "7,0").json["reason"]


def test_a_route_is_written_in_several_forms_at_once(orbway, yard):
    report = orbway("route", yard, "--from gate --to 4,0 --adjacent --smooth --json -o a.json -o a.csv").json
    assert json.loads(Path("a.json").read_text())["waypoints"] == report["waypoints"]
    assert len(Path("a.csv").read_text().splitlines()) == 1 + len(report["cells"])


def test_a_saved_simulation_serves_as_a_world(orbway):
    ow.save(ow.Simulation(ow.World.flat(3, 1)), "a.orbway")
    assert orbway("route a.orbway --from 0,0 --to 2,0 --json").json["cost"] == pytest.approx(2)


def test_an_earth_of_metre_cells(orbway):
    earth = "planet --radius 6371000 --cells 10000000 --sea-level -100000"
    report = orbway("route", earth, "--from 0,44.9995 --to 0,45.0005 --algo astar --snap --json").json
    assert report["status"] == "FOUND"
    assert report["cells"][0][0] != report["cells"][-1][0]
    assert 105 < report["length"] < 400


def test_two_ways_to_price_slopes_are_refused(orbway, yard):
    assert "--slope-penalty" in orbway("route", yard, "--from gate --to well --tobler --slope-penalty 2").error


def test_a_route_visits_its_stops_in_order_and_gives_their_times(orbway):
    np.save("plain.npy", np.full((5, 9), 10))
    Path("stops.csv").write_text("name,x,y\nMill,8,0\nFord,8,4\n")
    command = "route plain.npy --from 0,0 --via stops.csv --via 4,4 --to stops.csv#Mill --algo astar --speed 2"
    report = orbway(command, "--json").json
    assert [leg["duration"] for leg in report["legs"]] == pytest.approx([4, 2, 2, 8**0.5])
    assert report["duration"] == pytest.approx(8 + 8**0.5)
    assert "to Ford: 4.00 m" in orbway(command).out


def test_the_stop_that_is_out_of_reach_is_named(orbway, yard):
    result = orbway("route", yard, "--from gate --via 0,1 --via 5,0 --to well --plot a.png")
    assert result.status == 1
    assert "No way joins the stop 0,1 and the stop 5,0." in result.out


@pytest.mark.parametrize("flags", ["--algo astar --write-smooth", "--algo any_angle", "--algo any-angle"])
def test_the_smoothed_route_is_written(orbway, flags):
    np.save("plain.npy", np.full((6, 13), 10))
    report = orbway("route plain.npy --from 0,0 --to 12,5 -o a.csv --speed 2 --json", flags).json
    assert (report["smooth_length"], report["smooth_duration"]) == pytest.approx((13, 6.5))
    assert len(Path("a.csv").read_text().splitlines()) == 3
    text = orbway("route plain.npy --from 0,0 --to 12,5 -o a.csv", flags).out
    assert ("length    13.00 m over 2 waypoints" in text) == ("any" in flags)


def test_snap_says_how_far_and_keeps_to_its_distance(orbway):
    Path("pond.txt").write_text("..~~~")
    command = "route pond.txt --cell-size 10 --from 0,0 --to 4,0 --algo astar"
    assert "moves 30.00 m to 1,0" in orbway(command, "--snap-distance 30").err
    assert "No walkable cell is within 29.00 m" in orbway(command, "--snap-distance 29").out


def test_a_route_that_is_too_far_names_the_journey_which_outlines_it(orbway, tmp_path):
    ask = "planet --radius 6371000 --cells 10000000 --sea-level -100000 --from 0,0 --to 0.2,0 --snap"
    assert "--journey" in orbway("route", ask, "--max-nodes 1000 --json").json["reason"]
    report = orbway("route", ask, "--journey --speed 2 -o way.geojson --json").json
    assert (report["outline"][0], report["outline"][-1]) == (report["start"], report["goal"])
    assert 22_000 < report["length"] < report["estimate"] == 2 * report["duration"] < 40_000
    assert (tmp_path / "way.geojson").exists()


def test_a_journey_on_a_small_map(orbway, yard):
    assert "estimate" in orbway("route", yard, "--from gate --to well --journey").out
    apart = orbway("route", yard, "--from gate --to 5,0 --journey")
    assert (apart.status, "No way joins" in apart.out) == (1, True)
    assert "blocked by a wall" in apart.out
    assert "--via" in orbway("route", yard, "--from gate --to well --journey --via 1,1").error


@pytest.mark.parametrize(
    ("flags", "status", "end"),
    [
        ("--to 5,0 --partial", "PARTIAL", 3),
        ("--to 4,0 --adjacent --snap", "FOUND", 3),
        ("--to 4,0 --within 2 --snap", "FOUND", 2),
    ],
)
@pytest.mark.parametrize(("mode", "key"), [("", "cells"), ("--journey", "outline")])
def test_routes_and_journeys_end_on_the_same_terms(orbway, flags, status, end, mode, key):
    Path("hall.txt").write_text("....#.")
    report = orbway("route hall.txt --from 0,0 --json", flags, mode).json
    assert (report["status"], report[key][-1]) == (status, [end, 0, 0])


def test_within_is_checked_and_named_in_the_reason(orbway):
    Path("hall.txt").write_text(".#####")
    command = "route hall.txt --from 0,0 --to 4,0 --json --within"
    assert "No cell within 2" in orbway(command, "2").json["reason"]
    assert "--within" in orbway(command, "-1").error


def test_the_reason_names_a_fence(orbway):
    world = ow.World.flat(4, 1)
    world.add_fence((1, 0), (2, 0))
    ow.save(world, "pen.orbway")
    assert "blocked by a fence" in orbway("route pen.orbway --from 0,0 --to 3,0 --json").json["reason"]


def test_fields_and_matrices_count_the_ground_within_reach_of_a_solid_goal(orbway):
    Path("hall.txt").write_text("......###")
    Path("places.csv").write_text("name,x,y\na,0,0\nb,3,0\nc,6,0\n")
    assert orbway("field hall.txt --to 6,0 --within 2 --json").json["farthest"]["cost"] == 4
    assert orbway("field hall.txt --to 8,0 --within 2 --json").json["status"] == "BLOCKED"
    assert orbway("matrix hall.txt places.csv --within 2 --json").json["costs"][0] == [0, 1, 4]
    assert orbway("matrix hall.txt places.csv --within 2 --max-cost 3 --json").json["costs"][0] == [0, 1, None]


def test_an_any_angle_matrix_is_near_the_straight_line(orbway):
    np.save("plain.npy", np.full((40, 40), 10))
    Path("places.csv").write_text("name,x,y\na,0,0\nb,36,15\n")
    assert orbway("matrix plain.npy places.csv --any-angle --json").json["costs"][0][1] == pytest.approx(39, rel=0.02)
