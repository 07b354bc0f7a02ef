import json

import numpy as np
import pytest

import orbway as ow


def save_sea(path, *rows):
    """`~` is sea, and anything else is land."""
    heights = np.where(np.array(list(map(list, rows))) == "~", -30.0, 40.0)
    ow.save(ow.World.flat(*heights.shape[::-1], heights=heights, cell_size=100, sea_level=0, real=False), path)


def test_a_canal_lets_ships_of_its_depth_through(orbway, tmp_path):
    save_sea(tmp_path / "isthmus.orbway", *["~~~......~~~"] * 7)
    (tmp_path / "canal.geojson").write_text(
        json.dumps({"type": "LineString", "coordinates": [[100, 110], [1000, 520]]})
    )
    route, canal = "route isthmus.orbway --from 0,0 --to 11,6 --json", "--canals canal.geojson --vector-crs metres"
    assert orbway(route, "--boat").json["status"] == "UNREACHABLE"
    assert orbway(route, "--boat", canal).json["status"] == "FOUND"
    assert orbway(route, "--draft 12 --canal-depth 12", canal).json["status"] == "FOUND"
    assert orbway(route, "--draft 12.1 --canal-depth 12", canal).json["status"] == "UNREACHABLE"
    assert "--canal-depth needs --canals" in orbway(route, "--canal-depth 3").error
    assert "--canal-depth" in orbway(route, "--canal-depth 0", canal).error


@pytest.mark.parametrize("sea_level", [None, 0])
def test_a_canal_goes_through_walls_and_holes_and_its_water_stays(sea_level):
    world = ow.World.flat(6, 1, heights=[[-50, 0.3, np.nan, 3000, 0, -50]], sea_level=sea_level)
    world.paint((4, 0), ow.Tile.WALL)
    world.add_canal(np.ones(world.shape, bool), 9.7)
    assert ow.Navigator(world, ow.Walker(draft=9.7)).reachable((0, 0), (5, 0))
    if sea_level is not None:
        ow.Simulation(world, threads=1).step(20)
        np.testing.assert_allclose(world.water_depth(), [[50, 9.7, 9.7, 9.7, 9.7, 50]], atol=0.01)


def test_a_canal_lasts_on_a_lazy_planet():
    world = ow.World.planet(6e6, 10**7, heights=lambda up: 5 + 0 * up[:, 0], sea_level=0, memory_budget=2**24)
    world.add_canal([(0, u, 7) for u in range(40)])
    for far in range(12):
        world.ground([(1, 16 * u, 99 * far) for u in range(200)])
    assert ow.Navigator(world, ow.Walker(draft=25)).reachable((0, 0, 7), (0, 39, 7))


COAST = ["~~~~~~~~~~~~", "............", "............", ".~........~.", "............"]


def test_a_boat_snaps_past_lagoons_to_water_that_joins_its_places(orbway, tmp_path):
    save_sea(tmp_path / "coast.orbway", *COAST)
    result = orbway("route coast.orbway --boat --from 1,4 --to 10,3 --snap --json")
    assert (result.json["status"], result.json["start"], result.json["goal"]) == ("FOUND", [1, 0, 0], [10, 0, 0])
    assert "--from is by water that is cut off from the other places, and moves 400.00 m to 1,0." in result.err
    near = orbway("route coast.orbway --boat --from 1,4 --to 10,0 --snap-distance 300 --json").json
    assert (near["status"], near["start"]) == ("UNREACHABLE", [1, 3, 0])
    assert orbway("route coast.orbway --boat --from 1,4 --to 2,3 --snap --json").json["goal"] == [1, 3, 0]


def test_a_matrix_moves_only_the_ports_that_reach_no_other(orbway, tmp_path):
    save_sea(tmp_path / "coast.orbway", *COAST)
    (tmp_path / "ports.csv").write_text("name,x,y\nA,0,3\nB,2,3\nC,10,4\nD,5,1\nE,7,1\n")
    costs = orbway("matrix coast.orbway ports.csv --boat --snap --json").json["costs"]
    assert costs[0] == [0, 0, None, None, None]
    assert costs[2] == [None, None, 0, 500, 300]
