"""`orbway network`, `route --visit`, and areas in the other commands."""

import csv
import json
from itertools import combinations, permutations

import geopandas
import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import minimum_spanning_tree

import orbway as ow
from tests.routing.worlds import blobs

WORLD = "land.npy --kind friction --vector-crs metres"
NAMES = ["=west", "north", "Côte", "south", "stream", "hut"]


def write(path, shapes, names):
    layer = geopandas.GeoSeries(shapes).__geo_interface__
    for feature, name in zip(layer["features"], names, strict=True):
        feature["properties"] = {"name": name}
    path.write_text(json.dumps(layer))


@pytest.fixture
def land(tmp_path):
    """land.npy and cores.geojson, with the places and each one's field."""
    friction = 2 ** blobs(np.random.default_rng(1), (40, 60), 4)
    np.save(tmp_path / "land.npy", friction)
    shapes = [shapely.Point(centre).buffer(4) for centre in ((5, 20), (25, 5), (54, 15), (30, 34))]
    write(tmp_path / "cores.geojson", [*shapes, shapely.LineString([(24, 17), (36, 22)]), shapely.Point(57, 37)], NAMES)
    nav = ow.Navigator(ow.World.from_friction(friction))
    places = nav.world.places_in(tmp_path / "cores.geojson", crs="metres")
    fields = [nav.cost_field(place.cells) for place in places]
    costs = np.array([[field.cost_at(place.cells).min() for place in places] for field in fields])
    return places, np.array([field.costs for field in fields]), costs


def pairs_of(report):
    return [(path["from_index"], path["to_index"]) for path in report["paths"]]


def test_all_pairs_with_their_lines_corridors_and_crossings(orbway, land, tmp_path):
    _, fields, costs = land
    outputs = "-o paths.geojson -o paths.csv --corridors mosaic.npy --crossings count.npy --plot paths.png"
    report = orbway(f"network {WORLD} cores.geojson --pairs all --speed 2 --json {outputs}").json
    pairs = pairs_of(report)
    assert pairs == list(combinations(range(6), 2))
    assert [path["duration"] for path in report["paths"]] == pytest.approx([costs[pair] / 2 for pair in pairs])
    mosaic = np.min([fields[a] + fields[b] - costs[a, b] for a, b in pairs], axis=0)
    np.testing.assert_allclose(np.load("mosaic.npy"), mosaic, atol=1e-6)
    counts, lines = np.zeros((40, 60)), json.loads((tmp_path / "paths.geojson").read_text())["features"]
    for line, pair in zip(lines, pairs, strict=True):
        assert line["properties"]["cost"] == pytest.approx(costs[pair])
        for x, y, _ in line["geometry"]["coordinates"]:
            counts[int(y), int(x)] += 1
    np.testing.assert_array_equal(np.load("count.npy"), counts)
    assert not np.load("mosaic.npy")[counts > 0].any()
    rows = list(csv.DictReader((tmp_path / "paths.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[1]["from"], rows[1]["to"], float(rows[1]["cost"])) == ("'=west", "Côte", pytest.approx(costs[0, 2]))
    orbway(f"network {WORLD} cores.geojson --pairs all --corridors narrow.npy --corridor-width 3")
    np.testing.assert_allclose(np.load("narrow.npy"), np.where(mosaic <= 3, mosaic, np.inf), atol=1e-6)


def test_ids_are_written_so_that_a_table_can_be_joined_by_them(orbway, land, tmp_path):
    write(tmp_path / "ids.geojson", shapely.points([(5, 5), (9, 5), (20, 5)]), [101, 7, "007"])
    orbway(f"network {WORLD} ids.geojson --pairs tree -o paths.csv")
    rows = csv.DictReader((tmp_path / "paths.csv").read_text().splitlines())
    assert [(row["from"], row["to"]) for row in rows] == [("101", "7"), ("7", "'007")]


def test_neighbors_and_the_tree(orbway, land):
    _, fields, costs = land
    owners = fields.argmin(axis=0)
    sides = [(owners[1:], owners[:-1]), (owners[:, 1:], owners[:, :-1])]
    sides += [(owners[1:, 1:], owners[:-1, :-1]), (owners[1:, :-1], owners[:-1, 1:])]
    touching = {(min(pair), max(pair)) for a, b in sides for pair in zip(a[a != b], b[a != b], strict=True)}
    assert pairs_of(orbway(f"network {WORLD} cores.geojson --json").json) == sorted(touching)
    tree = orbway(f"network {WORLD} cores.geojson --pairs tree --json").json["paths"]
    assert (len(tree), sum(path["cost"] for path in tree)) == (5, pytest.approx(minimum_spanning_tree(costs).sum()))
    straight = orbway(f"network {WORLD} cores.geojson --pairs tree --any-angle --corridors c.npy --json").json["paths"]
    assert 0.85 < sum(path["cost"] for path in straight) / sum(path["cost"] for path in tree) <= 1


def test_places_that_overlap_or_have_no_way(orbway, tmp_path):
    (tmp_path / "land.txt").write_text("......#..\n......#..\n")
    shapes = [shapely.box(-0.5, -0.5, 2.5, 1.5), *map(shapely.Point, [(1, 1), (5, 0), (6, 0), (8, 0)])]
    write(tmp_path / "cores.geojson", shapes, ["wood", "den", "pond", "rock", "isle"])
    command = "network land.txt cores.geojson --vector-crs metres"
    result = orbway(command, "--json")
    assert [(path["to"], path["cost"]) for path in result.json["paths"]] == [("den", 0), ("pond", 3)]
    assert [place["group"] for place in result.json["places"]] == [0, 0, 0, 1, 2]
    assert "rock is blocked by a wall" in result.err
    assert "rock, isle" in orbway(command, "--pairs tree").out
    write(tmp_path / "cores.geojson", shapes[2:], "abc")
    assert orbway(command, "-o paths.csv").status == 1
    assert "neither" in orbway(command, "-o paths.shp").error
    assert "--pairs" in orbway(command, "--pairs some").error
    assert "is an input" in orbway(command, "-o cores.geojson").error
    write(tmp_path / "cores.geojson", [shapely.Point(0, 0)] * 501, range(501))
    assert "--pairs all takes 500" in orbway(command, "--pairs all").error


def test_a_pair_is_joined_in_its_cheaper_direction(orbway, tmp_path):
    world = ow.World.flat(9, 1)
    world.add_link((8, 0), (0, 0), 2, both_ways=False)
    ow.save(world, tmp_path / "slide.orbway")
    (tmp_path / "ends.csv").write_text("name,x,y\nfoot,0,0\ntop,8,0\n")
    (path,) = orbway("network slide.orbway ends.csv --json").json["paths"]
    assert (path["from"], path["cost"], path["cost_back"]) == ("top", pytest.approx(2), 8)


def test_the_other_commands_take_areas(orbway, land):
    costs, ends = land[2], "--from cores.geojson#north --to cores.geojson#stream --json"
    assert orbway(f"route {WORLD} {ends}").json["cost"] == pytest.approx(costs[1, 4])
    assert orbway(f"route {WORLD} {ends} --journey").json["estimate"] == pytest.approx(costs[1, 4])
    assert orbway(f"corridor {WORLD} {ends}").json["cost"] == pytest.approx(costs[1, 4])
    np.testing.assert_allclose(orbway(f"matrix {WORLD} cores.geojson --json").json["costs"], costs)
    assert orbway(f"field {WORLD} --from cores.geojson --allocation nearest.npy").status == 0
    np.testing.assert_array_equal(np.load("nearest.npy"), land[1].argmin(axis=0))


def test_a_solid_area_snaps_by_its_distance_from_the_edge(orbway, tmp_path):
    (tmp_path / "land.txt").write_text("#######..\n")
    write(tmp_path / "keep.geojson", [shapely.box(-0.5, -0.5, 6.5, 0.5)], ["keep"])
    command = "route land.txt --vector-crs metres --from 8,0 --to keep.geojson --json"
    assert "keep is blocked by a wall" in orbway(command).json["reason"]
    assert orbway(command, "--snap-distance 1.5").json["cost"] == orbway(command, "--adjacent").json["cost"] == 1


@pytest.mark.parametrize("goal", [None, (0, 0), (59, 39)])
def test_visit_takes_the_cheapest_order(orbway, land, tmp_path, goal):
    stops = np.random.default_rng(2).integers(0, 40, (6, 2)).tolist()
    (tmp_path / "stops.csv").write_text("name,x,y\n" + "".join(f"s{i},{x},{y}\n" for i, (x, y) in enumerate(stops)))
    costs = ow.Navigator(ow.World.from_friction(np.load("land.npy"))).cost_matrix([*stops, (0, 0), goal or (0, 0)])
    costs[:, 7] *= goal is not None
    totals = {order: costs[[6, *order], [*order, 7]].sum() for order in permutations(range(6))}
    to = "--to {},{}".format(*goal) if goal else ""
    report = orbway(f"route {WORLD} --from 0,0 --visit stops.csv {to} --algo astar --json").json
    assert report["cost"] == pytest.approx(min(totals.values()))
    assert totals[tuple(int(name[1]) for name in report["order"])] == pytest.approx(report["cost"])
    assert report["is_best_order"]


def test_visit_with_areas_and_solid_stops(orbway, land, yard):
    report = orbway(f"route {WORLD} --from 0,0 --visit cores.geojson --json").json
    assert (sorted(report["order"]), report["is_best_order"]) == (sorted(NAMES), False)
    assert all({tuple(cell) for cell in report["cells"]} & set(map(tuple, place.cells.tolist())) for place in land[0])
    assert orbway(f"route {yard} --from gate --visit 4,1 --visit 2,1 --adjacent --json").json["order"] == ["2,1", "4,1"]
    assert "No way joins" in orbway(f"route {yard} --from gate --visit 5,0 --visit well").out
    assert "Give one of them" in orbway(f"route {yard} --from gate --visit well --via well").error
    assert "--to" in orbway(f"route {yard} --from gate").error
