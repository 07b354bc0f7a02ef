"""A region too wide to lie flat is part of a planet, and still takes its file's coordinates."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import orbway as ow

rasterio = pytest.importorskip("rasterio")
ENDS = "--from map:1000000,500000 --to map:5000000,4500000"


@pytest.fixture(autouse=True)
def wide(orbway):
    """Mercator, from the equator to 53 degrees north."""
    transform = rasterio.Affine(100_000, 0, 0, 0, -100_000, 7_000_000)
    with rasterio.open("wide.tif", "w", "GTiff", 70, 70, 1, "EPSG:3857", transform, "float32") as file:
        file.write(np.full((70, 70), 100, np.float32), 1)


def test_places_and_results_are_in_the_files_coordinates(orbway):
    world = ow.load("wide.tif")
    assert (world.is_planet, world.crs, world.transform) == (True, None, None)
    assert orbway("route wide.tif -o way.csv -o way.geojson --plot way.png", ENDS).status == 0
    *_, last = csv.DictReader(Path("way.csv").read_text().splitlines())
    assert (float(last["map_x"]), float(last["map_y"])) == pytest.approx((5e6, 4.5e6), abs=1.5e5)
    assert orbway("info wide.tif --json").json["kind"] == "planet"


@pytest.mark.parametrize("headings", ["map_x,map_y", "x,y"])
def test_a_table_may_be_in_the_files_coordinates(orbway, headings):
    Path("ends.csv").write_text(f"name,{headings}\na,1000000,500000\nb,5000000,4500000")
    cost = orbway("route wide.tif --algo astar --json", ENDS).json["cost"]
    assert orbway("matrix wide.tif ends.csv --json").json["costs"][0][1] == pytest.approx(cost)


@pytest.mark.parametrize("crs", ["EPSG:3857", "metres"])
def test_barriers_may_be_in_the_files_coordinates(orbway, crs):
    Path("river.geojson").write_text(json.dumps({"type": "LineString", "coordinates": [[3e6, -1e6], [3e6, 8e6]]}))
    assert (
        orbway("route wide.tif --json --barriers river.geojson --vector-crs", crs, ENDS).json["status"] == "UNREACHABLE"
    )


def test_a_lazy_one_is_drawn_and_has_room_for_movers(orbway):
    world = ow.load("wide.tif", cells=100_000)
    assert world.is_lazy
    assert len(np.unique(np.array(ow.plot(world, width=100)).reshape(-1, 3), axis=0)) > 1
    assert orbway("simulate wide.tif --cells 100000 --ticks 2 --movers 3 --json").json["movers"] == 3
