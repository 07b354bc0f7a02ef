import csv
from pathlib import Path

import numpy as np
import pytest

import orbway as ow

AROUND_THE_MUD = 1 + 2 * 2**0.5


@pytest.fixture
def places(orbway):
    def places(text):
        Path("places.csv").write_text(text, encoding="utf-8")
        return "places.csv"

    return places


def test_the_matrix_is_written_with_inf_where_there_is_no_way(orbway, yard, places):
    assert orbway("matrix", yard, places("name,x,y\nA,0,0\nB,1,0\nC,5,0"), "-o out.csv").status == 0
    heading, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert (heading, [row[0] for row in rows]) == (["from", "A", "B", "C"], ["A", "B", "C"])
    costs = np.array([row[1:] for row in rows], float)
    np.testing.assert_allclose(costs, [[0, 1.7, np.inf], [1, 0, np.inf], [np.inf, np.inf, 0]], rtol=1e-6)
    assert orbway("matrix", yard, "places.csv").out == Path("out.csv").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffName;X;Y\r\ngate;0;0\r\nwell;3,0;0\r\n;;\r\n",
        "Our places\n\ny,x,notes,Place\n0,0,,gate\n0,3,deep,well",
        "gate,0,0\nwell,3,0",
        "name\ngate\nwell",
    ],
)
def test_places_as_people_write_them(orbway, yard, places, text):
    report = orbway("matrix", yard, places(text), "--json").json
    assert (report["origins"], report["costs"][0][1]) == (["gate", "well"], pytest.approx(AROUND_THE_MUD))


def test_places_on_a_planet_in_degrees(orbway, places):
    ow.save(planet := ow.World.planet(1000, 8), "planet.orbway")
    report = orbway("matrix planet.orbway --json", places("City;Longitude;Latitude\nA;10,125;20\nB;70°W;33,5 S")).json
    exact = ow.Navigator(planet).route(ow.LatLon(20, 10.125), ow.LatLon(-33.5, -70), algorithm="astar")
    assert report["costs"][0][1] == pytest.approx(exact.cost)


def test_names_stay_text_in_a_spreadsheet(orbway, yard, places):
    changed, kept = ["=1+1", "+44", "-a", "@home", "007", "1-2", "3 May", "TRUE"], ["Zürich", "5th Avenue", "Mars"]
    orbway("matrix", yard, places("name,x,y\n" + "".join(f"{name},0,0\n" for name in changed + kept)), "-o out.csv")
    heading, *rows = csv.reader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert heading[1:] == [row[0] for row in rows] == [f"'{name}" for name in changed] + kept


def test_a_blocked_place_is_noted_or_snapped(orbway, places):
    Path("a.txt").write_text("..#")
    Path("ends.csv").write_text("name,x,y\nB,2,0")
    command = f"matrix a.txt {places('A,0,0')} --destinations ends.csv --json"
    result = orbway(command)
    assert result.json["costs"] == [[None]]
    assert "ends.csv, line 2: B is blocked by a wall" in result.err
    assert orbway(command, "--snap").json["costs"] == [[pytest.approx(1)]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x,y\nA,0,0\nB,9,9", "line 3: B (9, 9) is outside"),
        ("name,x,y\nA,zero,0", "line 2: x must be a number, not 'zero'"),
        ("name,x,y\nA,0", "line 2: y must be a number"),
        ("name,x,y\nA,1,0,1,0", "line 2 has more fields"),
        ('name,x,y\nA,"1,000",0', "line 2: 1,000 could have"),
        ("name,east,south\nA,0,0", "needs a row of headings"),
        ("name,x,y\nA,1,0\nB,1,1\nTotal,2,1", "line 4: 'Total' looks like a row of totals"),
        ("name,x,y\n", "no places"),
        ("name\nbarn", "line 2: 'barn' is neither"),
    ],
)
def test_faulty_places_name_the_line(orbway, yard, places, text, message):
    assert message in orbway("matrix", yard, places(text)).error


def test_a_cluster_gives_the_same_matrix(orbway, yard, places):
    from distributed import LocalCluster

    command = f"matrix {yard} --json " + places("A,0,0\nB,3,0")
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = orbway(command, "--scheduler", cluster.scheduler_address).json
    assert remote == orbway(command).json
    assert remote["costs"][0][1] == pytest.approx(AROUND_THE_MUD)


def test_a_scheduler_that_cannot_be_reached_is_bad_input(orbway, yard, places):
    assert "No Dask scheduler" in orbway("matrix", yard, places("A,0,0"), "--scheduler nonsense://x").error
