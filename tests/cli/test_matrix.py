import csv
import io
import sys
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
        "name,x,y,notes\ngate,0,0,fuel; water\nwell,3,0,fuel; ice",
        "name,x,y,notes|tags\ngate,0,0,a|b\nwell,3,0,c|d",
        "name;x;y;notes\ngate;0;0;a\tb, c\nwell;3,0;0;d\te",
        "id,Main Port Name,x,y\n1,gate,0,0\n2,well,3,0",
        "Unnamed: 0,Tournament,NAME_EN,x,y\n0,a,gate,0,0\n1,b,well,3,0",
    ],
)
def test_places_as_people_write_them(orbway, yard, places, text):
    report = orbway("matrix", yard, places(text), "--json").json
    assert (report["origins"], report["costs"][0][1]) == (["gate", "well"], pytest.approx(AROUND_THE_MUD))


def test_names_without_headings_may_hold_another_separator(orbway, yard, places):
    assert orbway("matrix", yard, places("a; b,0,0\nc; d,3,0"), "--json").json["origins"] == ["a; b", "c; d"]


@pytest.mark.parametrize(
    ("first", "second"), [("Port Name", "Country Name"), ("Name (en)", "Name (de)"), ("City", "Country Name")]
)
def test_of_several_columns_of_names_the_first_is_taken_unless_another_is_chosen(orbway, yard, places, first, second):
    file = places(f"id,{first},{second},x,y\n7,A,B,0,0")
    result = orbway("matrix", yard, file, "--json")
    assert result.json["origins"] == ["A"]
    result = orbway("matrix", yard, file, "--json --name-column", Path(second.upper()))
    assert (result.json["origins"], "column" in result.err) == (["B"], False)


def test_a_name_column_that_is_not_there_is_refused(orbway, yard, places):
    assert "takes one of 'id', 'x', 'y'" in orbway("matrix", yard, places("id,x,y\n1,0,0"), "--name-column port").error
    assert "no row of headings" in orbway("matrix", yard, places("A,0,0"), "--name-column port").error


@pytest.mark.parametrize("world", ["a.npy", "a.orbway", "colony"])
def test_the_encoding_of_places_may_be_given_beside_a_world_that_is_not_text(orbway, world):
    np.save("a.npy", np.full((2, 2), 10))
    ow.save(ow.World.flat(2, 2), "a.orbway")
    Path("places.csv").write_text("name,x,y\nМосква,0,0", encoding="cp1251")
    assert orbway("matrix", world, "places.csv --encoding cp1251 --json").json["origins"] == ["Москва"]


def test_the_encoding_holds_for_a_text_world_too(orbway):
    Path("a.txt").write_text("A = place Москва\nA.", encoding="cp1251")
    Path("places.csv").write_text("name\nМосква", encoding="cp1251")
    assert orbway("matrix a.txt places.csv --encoding cp1251 --json").json["origins"] == ["Москва"]


@pytest.mark.parametrize("command", ["matrix a.txt places.csv", "info a.txt"])
@pytest.mark.parametrize(("is_terminal", "expected"), [(False, "Łódź".encode()), (True, b"\\u0141\xf3d\\u017a")])
def test_any_name_can_be_printed(orbway, places, monkeypatch, command, is_terminal, expected):
    class Output(io.BytesIO):
        def isatty(self):
            return is_terminal

    Path("a.txt").write_text("A = place Łódź\nA.", encoding="utf-8")
    places("name\nŁódź")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream := io.TextIOWrapper(Output(), "cp1252", write_through=True))
        assert orbway(command).status == 0
    assert expected in stream.buffer.getvalue()


def test_a_tiled_map_without_walls_names_the_flags(orbway, places):
    Path("a.tmx").write_text('<map width="1" height="1" tilewidth="8" tileheight="8"/>')
    notes = orbway("matrix a.tmx", places("A,0,0")).err
    assert "--solid-layers." in notes
    assert "--collision-shapes makes" in notes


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
        ("id,name,x,y\n1,A,1,0\n2,B,1,1\nTotal,,2,1", "line 4: 'Total' looks like a row of totals"),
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
