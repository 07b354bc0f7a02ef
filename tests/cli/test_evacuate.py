"""`orbway evacuate`."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import orbway as ow

Y, X = np.mgrid[:20, :60]
SHORE = "shore.npy --kind heights --cell-size 5"
SURGE = f"{SHORE} --stage west=surge.csv --hours 0.25"
FATES = "safe", "no_room", "caught", "cut_off", "on_the_way"


@pytest.fixture
def evacuate(orbway):
    np.save("shore.npy", 0.05 * X + 0.2 * np.maximum(X - 45, 0))
    Path("surge.csv").write_text("minutes,stage\n0,0\n10,2.5\n")

    def run(*flags):
        result = orbway("evacuate", *flags, "--json")
        assert result.status == 0, result.err
        assert sum(result.json[fate] for fate in FATES) == result.json["people"]
        return result.json

    return run


def write(name, *lines):
    Path(name).write_text("\n".join(lines), encoding="utf-8")


def ring(left, top, right, bottom):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return [(5 * x - 2.5, 5 * y - 2.5) for x, y in corners]


def feature(coordinates, kind="Polygon", **properties):
    return {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


def write_features(name, *features):
    write(name, json.dumps({"type": "FeatureCollection", "features": features}))


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.parametrize("home", [(3, 5), (20, 10), (35, 2)])
def test_one_who_leaves_by_the_map_gets_out_and_one_who_is_late_is_caught(evacuate, home):
    flags = f"{SURGE} --people {home[0]},{home[1]} --shelters 58,10 --earlier 0"
    evacuate(flags, "--departures last.npy")
    last = np.load("last.npy")[home[::-1]]
    assert evacuate(flags, f"--warning {last / 60}")["safe"] == 1
    assert evacuate(flags, f"--warning {(last + 45) / 60}")["caught"] == 1


def test_people_meet_the_very_flood_that_was_forecast(evacuate, monkeypatch):
    """Its ticks are 10 s here, and theirs are 2 s."""
    from orbway.cli.evacuating._recording import Recording

    closed, look = {}, Recording.look

    def watch(self, drill):
        look(self, drill)
        if drill.now > 0:
            foreseen = drill.plan.forecast.closes - drill.plan.forecast.tick_seconds < drill.now
            is_open = ow.Navigator(drill.sim.world, drill.plan.flood.walker).is_walkable()
            closed[drill.now] = np.array_equal(~is_open, foreseen), foreseen.any()

    monkeypatch.setattr(Recording, "look", watch)
    evacuate(f"{SHORE} --stage west=surge.csv --hours 1 --people 30,10 --shelters 58,10 --warning 2")
    assert set(closed.values()) == {(True, False), (True, True)}


def test_a_walk_that_is_longer_than_the_flood_allows_has_to_begin_before_it(evacuate):
    flags = f"{SURGE} --people 3,5 --shelters 58,10 --speed 0.2 --hours 0.5"
    report = evacuate(flags, "--departures last.npy --earlier 1,30,60")
    last = np.load("last.npy")[5, 3]
    assert -1500 < last < -60
    assert [(each["seconds"], each["safe"]) for each in report["earlier"]] == [(60, 0), (1800, 1)]
    assert evacuate(flags, f"--warning={last / 60} --earlier 0")["safe"] == 1


def test_a_shelter_that_floods_is_passed_for_a_dry_one(evacuate):
    write("shelters.csv", "name,x,y", "low,22,10", "high,58,10")
    low, high = evacuate(f"{SURGE} --people 20,10 --total 50 --shelters shelters.csv")["shelters"]
    assert (low["floods"], low["safe"], high["floods"], high["safe"]) == (True, 0, False, 50)


def test_with_no_dry_shelter_nobody_is_safe(evacuate):
    write("people.csv", "x,y", "20,10", "58,3")
    report = evacuate(f"{SURGE} --people people.csv --shelters 22,10 --plot a.png --curve b.png -o ways.geojson")
    assert (report["caught"], report["cut_off"]) == (1, 1)


@pytest.mark.parametrize(("last", "expected"), [("", [30, 20, 50]), ("10", [30, 20, 10]), ("0", [30, 20, 0])])
def test_shelters_fill_in_turn(evacuate, last, expected):
    write("shelters.csv", "name,x,y,Capacity", "a,20,10,30", "b,30,10,20", f"c,40,10,{last}")
    report = evacuate(f"{SHORE} --people 10,10 --total 100 --delay 0,3 --shelters shelters.csv")
    assert [shelter["safe"] for shelter in report["shelters"]] == expected
    assert report["no_room"] == 100 - sum(expected)
    assert report["shelters"][0]["full_at"] < report["shelters"][1]["full_at"]


def test_a_door_passes_people_at_a_human_rate_and_the_queue_is_found(evacuate):
    write("hall.txt", *["." * 20 + ("." if row in (9, 10) else "#") + "." * 8 for row in range(20)])
    np.save("crowd.npy", np.pad(np.ones((20, 20)), [(0, 0), (0, 9)]))
    report = evacuate("hall.txt --people crowd.npy --shelters 28,10 --queues queues.npy --curve curve.csv")
    arrivals = report["arrivals"]
    assert report["safe"] == 400
    assert 1.2 < 0.4 * 400 / (arrivals["nine_tenths"] - arrivals["half"]) / 2 < 1.9
    assert np.load("queues.npy").sum() == pytest.approx(400 * report["queueing"]["mean"], rel=1e-3)
    assert 10 <= report["queueing"]["places"][0]["cell"][0] <= 20
    assert rows_of("curve.csv")[-1]["safe"] == "400"


def test_candidates_rank_by_those_that_they_save(evacuate):
    heights = np.load("shore.npy")
    heights[3:6, 14:17] = 4
    np.save("shore.npy", np.maximum(heights, 4 - 0.9 * np.maximum(np.abs(X - 15), np.abs(Y - 4))))
    write("sites.csv", "name,x,y,capacity", "wet,12,15,", "far,57,2,", "small,15,4,5", "mound,15,5,")
    flags = f"{SURGE} --people 12,12 --total 40 --speed 0.25 --warning 2 --shelters 58,10 --earlier 0"
    report = evacuate(flags, "--candidates sites.csv")
    assert report["caught"] == 40
    ranking = [(site["name"], site["saved"], site["floods"]) for site in report["candidates"]]
    assert ranking == [("mound", 40, False), ("small", 5, False), ("far", 0, False), ("wet", 0, True)]


@pytest.mark.parametrize(
    "lines",
    [
        ["name,x,y,people", "=A1,20,5,12", "Süd,30,15,3"],
        ["Who lives where", "", "NAME;X;Y;Residents (2020)", "=A1;20;5;11,6", "", "Süd;30;15;3,4", "shed;9;9;"],
    ],
)
def test_the_table_has_each_place(evacuate, lines):
    write("homes.csv", *lines)
    evacuate(f"{SURGE} --people homes.csv --shelters 58,10 --table out.csv")
    found = [(row["place"], row["people"], row["safe"], row["shelter"]) for row in rows_of("out.csv")]
    assert found == [("'=A1", "12", "12", "'58,10"), ("Süd", "3", "3", "'58,10")]


def test_people_leave_buildings_by_the_street_and_enter_one_that_is_a_shelter(evacuate):
    pytest.importorskip("shapely")
    block, school = feature([ring(20, 5, 29, 14), ring(23, 8, 26, 11)], pop=80), feature([ring(52, 5, 56, 9)])
    for name, features in ("block", [block]), ("school", [school]), ("all", [block, school]):
        write_features(f"{name}.geojson", *features)
    flags = "--vector-crs metres --buildings all.geojson --people block.geojson --shelters school.geojson"
    assert evacuate(SHORE, flags, "-o ways.geojson")["safe"] == 80
    ways = json.loads(Path("ways.geojson").read_text())["features"]
    assert sum(way["properties"]["people"] for way in ways) == 80
    assert {round(way["geometry"]["coordinates"][-1][0] / 5) for way in ways} == {51}


def test_nobody_of_a_block_is_left_in_its_yard_and_a_shelter_there_is_pointed_out(evacuate, orbway):
    pytest.importorskip("shapely")
    write_features("walls.geojson", feature([ring(20, 5, 29, 14), ring(23, 8, 26, 11)]))
    write_features("block.geojson", feature([ring(20, 5, 29, 14)], pop=81))
    flags = f"{SHORE} --vector-crs metres --buildings walls.geojson"
    assert evacuate(flags, "--people block.geojson --shelters 58,10")["safe"] == 81
    assert evacuate(flags, "--people 24,9 --shelters 58,10")["cut_off"] == 1
    assert "24,9 of --shelters is shut in" in orbway("evacuate", flags, "--people 3,3 --shelters 24,9").err
    assert "at most 5.00 m away" in orbway("evacuate", flags, "--people 3,3 --shelters 20,9").err


def test_the_people_of_an_islet_are_not_put_ashore(evacuate):
    is_islet = (np.abs(X - 8) < 2) & (np.abs(Y - 10) < 2)
    np.save("bay.npy", np.where(is_islet | (X > 20), 3.0, 1.0))
    np.save("islanders.npy", 2.0 * is_islet)
    flags = "bay.npy --kind heights --cell-size 5 --sea-level 2.9 --people islanders.npy --shelters 58,10"
    assert evacuate(flags)["cut_off"] == 18


def test_capacities_are_not_passed_over_in_silence(evacuate, orbway):
    write("shelters.csv", "name,x,y,Plätze", "a,50,5,20", "b,58,5,unlimited")
    write("sites.csv", "name,x,y", "c,20,5")
    flags = f"{SHORE} --people 10,10 --total 30 --shelters shelters.csv"
    assert "numbers under ['Plätze']" in orbway("evacuate", flags).err
    report = evacuate(flags, "--capacity-column Plätze --candidates sites.csv")
    assert [shelter["safe"] for shelter in report["shelters"]] == [20, 10]
    write("shelters.csv", "name,x,y,max_capacity", "a,50,5,20", "b,58,5,unlimited")
    assert [shelter["capacity"] for shelter in evacuate(flags)["shelters"]] == [20, None]
    write("shelters.csv", "name,x,y,capacity", "a,50,5,")
    assert evacuate(flags)["shelters"][0]["name"] == "a"


def test_the_points_of_one_feature_are_one_shelter(evacuate):
    pytest.importorskip("shapely")
    write_features("doors.geojson", feature([(280, 20), (280, 60)], "MultiPoint", capacity=5))
    report = evacuate(f"{SHORE} --vector-crs metres --people 50,8 --total 9 --shelters doors.geojson")
    assert [shelter["safe"] for shelter in report["shelters"]] == [5]


def test_a_shelter_without_room_gives_nobody_time(evacuate, orbway):
    write("shelters.csv", "name,x,y,capacity", "shut,58,10,0", "wet,22,10,")
    evacuate(f"{SURGE} --people 20,10 --shelters shelters.csv --table out.csv")
    assert rows_of("out.csv")[0]["leave_by"] == "no way"
    assert "room for nobody" in orbway("evacuate", SHORE, "--people 3,3 --shelters shelters.csv#shut").error


def test_a_geotiff_of_departures_tells_no_way_from_any_time(evacuate):
    rasterio = pytest.importorskip("rasterio")
    world = ow.load("shore.npy", kind="heights", cell_size=5)
    world.paint(X == 10, ow.Tile.WALL)
    ow.save(world, "parted.orbway")
    evacuate("parted.orbway --stage west=surge.csv --hours 0.25 --people 3,3 --shelters 58,10 --departures last.tif")
    with rasterio.open("last.tif") as file:
        last = file.read(1)
    assert last[5, 3] == -24 * 3600
    assert np.isnan(last[5, 55])


def test_the_places_of_a_raster_are_told_by_the_map(evacuate, orbway):
    rasterio = pytest.importorskip("rasterio")
    counts = np.full((20, 60), -99.0)
    counts[4, 7] = 3
    frame = {"crs": "EPSG:32756", "transform": rasterio.Affine(5, 0, 382000, 0, -5, 6354000)}
    for name, values in ("dem.tif", 0.05 * X), ("people.tif", counts):
        with rasterio.open(name, "w", "GTiff", 60, 20, 1, dtype="float64", **frame) as file:
            file.write(values, 1)
    flags = "dem.tif --people people.tif --shelters 58,10"
    assert "--population-nodata" in orbway("evacuate", flags).error
    evacuate(flags, "--population-nodata -99 --table out.csv")
    (row,) = rows_of("out.csv")
    assert (float(row["lat"]), float(row["lon"])) == pytest.approx(ow.load("dem.tif").latlon((7, 4)), abs=1e-6)
    assert evacuate(f"dem.tif --people {row['place']} --shelters 58,10 --hours 0.001")["places"][0]["cell"] == [7, 4, 0]


def test_people_come_down_the_stairs(evacuate, orbway):
    write("house.txt", "level 0", "..>.....", "level 1", "...___..")
    write("upstairs.csv", "name,x,y,level", "a,5,0,1")
    assert evacuate("house.txt --people upstairs.csv --shelters 0,0 -o ways.geojson")["safe"] == 1
    line = json.loads(Path("ways.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert line[0][2] > line[-1][2] == 0
    write("upstairs.csv", "name,x,y,Floor,people", "a,5,0,1,2")
    assert "call it 'level'" in orbway("evacuate house.txt --people upstairs.csv --shelters 0,0").err


def test_those_caught_in_a_queue_are_told_from_those_at_home(evacuate):
    world = ow.load("shore.npy", kind="heights", cell_size=5)
    world.paint((X == 20) & (Y != 10), ow.Tile.WALL)
    ow.save(world, "gap.orbway")
    write("homes.csv", "x,y,people", "0,0,7", "18,10,1500")
    report = evacuate("gap.orbway --stage west=surge.csv --hours 0.2 --people homes.csv --shelters 58,10",
                      "--warning 3 --earlier 0")  # fmt: skip
    assert report["caught"] - 7 == report["caught_after_leaving"] > 0


def test_the_animation_goes_on_until_the_last_is_caught(evacuate):
    flags = f"{SURGE} --people 20,10 --shelters 22,10"
    plain, filmed = evacuate(flags), evacuate(flags, "--animation a.gif")
    assert filmed["first_caught"] == plain["first_caught"]
    assert Image.open("a.gif").n_frames > 40


def test_it_tells_of_those_still_walking_when_time_is_up(evacuate):
    assert evacuate(f"{SHORE} --people 0,0 --shelters 58,10 --hours 0.01")["on_the_way"] == 1


def test_it_works_on_a_planet(evacuate):
    ow.save(ow.World.planet(100, 16), "ball.orbway")
    report = evacuate("ball.orbway --people 0,0 --total 3 --shelters 0,90 --plot a.png -o ways.geojson")
    assert report["arrivals"]["last"] == pytest.approx(50 * np.pi / 1.2, rel=0.1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--people 3,3 --rain 50", "needs --hours"),
        ("--people 3,3 --delay 9,2", "the least and the most"),
        ("--people 3,3 --warning 600 --rain 5 --hours 1", "is in minutes"),
        ("--people odd.csv", "--count-column"),
        ("--people odd.csv --count-column heads", "has no column 'heads'"),
        ("--people odd.csv --count-column floors", "line 3: floors must be a number from 0 up"),
        ("--people odd.csv --count-column area", "at most 2,000,000"),
        ("--people odd.csv --total 5 --table odd.csv", "would be lost"),
        ("--people shore.npy --departures shore.npy", "would be lost"),
        ("--people none.tif", "none.tif"),
        ("--people untidy.csv", "line 3: Total population must be a number"),
        ("--people 3,3 --shelters untidy.csv", "line 3: max_capacity must be a number"),
    ],
)
def test_bad_input_is_refused(evacuate, orbway, flags, words):
    write("odd.csv", "name,x,y,floors,area", "a,1,1,2,9000000", "b,2,2,-1,3")
    write("untidy.csv", "name,x,y,Total population,max_capacity", "a,1,1,20,20", "b,2,2,unknown,30 people")
    assert words in orbway("evacuate", SHORE, "--shelters 58,10", flags).error


def test_the_tutorial_runs_and_an_earlier_warning_saves_all(orbway):
    page = (Path(__file__).parents[2] / "docs" / "evacuation.md").read_text(encoding="utf-8")
    making, command = re.findall(r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[:2]
    exec(making, {})
    out = orbway(command.replace("\\", "").removeprefix("orbway")).out
    assert re.search(r"^caught +[1-9]", out, re.MULTILINE)
    assert re.search(r"^School +1,200 +1,200 +full at", out, re.MULTILINE)
    assert re.search(r"min earlier +2,894 +0", out)
    assert Image.open("town.gif").n_frames > 40
