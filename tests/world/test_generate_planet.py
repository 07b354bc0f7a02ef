import dataclasses
import json
import math

import numpy as np
import pytest

import orbway as ow


@pytest.fixture(scope="module", params=[0, 1, 2])
def planet(request):
    return ow.generate_planet(request.param, 128)


def random_directions(count):
    vectors = np.random.default_rng(0).normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_a_seed_gives_one_planet_and_another_seed_another():
    first, again, other = (ow.generate_planet(seed, 48) for seed in (5, 5, 6))
    assert ow.Simulation(first).state_hash() == ow.Simulation(again).state_hash()
    assert not np.array_equal(first.ground(), other.ground())


@pytest.mark.parametrize("cells", [2, 3, 5, 16, 17, 24, 33])
def test_any_size_makes_a_whole_planet_of_metre_cells(cells):
    for seed in range(4):
        world = ow.generate_planet(seed, cells)
        assert world.shape == (6, cells, cells)
        assert world.cell_size == pytest.approx(1)
        assert np.isfinite(world.ground()).all()


def test_a_planet_has_sea_lakes_springs_cliffs_bushes_and_roads(planet):
    ground, depth, tiles = planet.ground(), planet.water_depth(), planet.tile()
    assert 0.35 < (ground < 0).mean() < 0.55
    assert ((depth > 0.6) & (ground + depth > 0.5)).any()
    assert 2 <= len(planet.springs) <= 9
    assert (planet.slope()[depth == 0] > ow.MAX_WALKABLE_SLOPE).mean() > 0.005
    assert 0.03 < (tiles == ow.Tile.BUSH).mean() < 0.3
    assert 0.005 < (tiles == ow.Tile.FLOOR).mean() < 0.08


def test_most_land_is_one_island_that_holds_every_road(planet):
    islands = ow.Navigator(planet).islands()
    assert (islands[planet.water_level() == 0] == 1).mean() > 0.8
    assert (islands[planet.tile() == ow.Tile.FLOOR] == 1).all()


def test_roads_form_one_network(planet):
    only_roads = ow.World.planet(planet.radius, 128, heights=planet.ground())
    only_roads.paint(planet.tile() != ow.Tile.FLOOR, ow.Tile.WALL)
    assert ow.Navigator(only_roads).islands().max() == 1


def test_long_routes_have_to_go_round_things(planet):
    navigator = ow.Navigator(planet)
    face, v, u = np.nonzero(navigator.islands() == 1)
    cells = np.random.default_rng(0).choice(np.stack([face, u, v], 1), (2, 30))
    starts, goals = (planet.position(ends) for ends in cells)
    direct = np.array(
        [ow.great_circle_distance(a, b, (0, 0, 0), planet.radius) for a, b in zip(starts, goals, strict=True)]
    )
    lengths = np.array([route.length for route in navigator.routes(*cells)])
    long = direct > math.radians(60) * planet.radius
    assert long.sum() > 12
    assert np.mean(lengths[long] / direct[long]) > 1.1


def test_the_ground_is_no_rougher_across_a_seam_than_beside_it(planet):
    ground = planet.ground()
    # Going east round the equator, the faces are +Z, +X, -Z and -X.
    belt = np.concatenate(ground[[4, 0, 5, 1]], axis=1)
    steps = np.abs(belt - np.roll(belt, 1, axis=1)).reshape(128, 4, 128).mean(axis=(0, 1))
    assert steps[0] < 1.3 * steps[[-2, -1, 1, 2]].mean()


def test_only_the_rivers_move():
    world = ow.generate_planet(0, 48)
    before = world.water_level()
    ow.Simulation(world).step(200)
    assert (world.water_level() != before).mean() < 0.02


def test_options_reach_the_world():
    world = ow.generate_planet(1, 32, radius=3_000_000, levels=range(-1, 2), sea_level=None)
    assert (world.radius, world.levels, world.sea_level) == (3_000_000, range(-1, 2), None)
    assert not world.water_depth().any()
    assert ow.generate_planet(1, 32, sea_level=1e3).water_level().min() == 7
    assert not ow.generate_planet(1, 32, sea_level=-1e3).water_level().any()


def test_an_earth_of_metre_cells_is_lazy_with_hills_and_sea():
    earth = ow.generate_planet(0, 10_000_000)
    directions = random_directions(200)
    heights = ow.PlanetTerrain(0, earth.radius)(directions)
    assert earth.is_lazy
    assert 3000 < heights.max() < 12_000
    assert earth.water_level(ow.Point(*directions[np.argmin(heights)] * earth.radius)) == 7
    for direction in directions[heights > 200][:5]:
        face, u, v, _ = earth.cell_at(ow.Point(*direction * earth.radius))
        walk = [(face, u + step, v) for step in range(500)]
        assert 1 < np.ptp(earth.ground(walk)) < 150
        assert (earth.slope(walk) < ow.MAX_WALKABLE_SLOPE).mean() > 0.85


def test_a_height_depends_on_its_direction_alone():
    terrain, directions = ow.PlanetTerrain(3, 500), random_directions(40_000)
    heights = terrain(directions)
    assert np.array_equal(terrain(directions[::-997]), heights[::-997])
    assert terrain(directions[7]) == heights[7]
    assert terrain(np.empty((0, 3))).shape == (0,)


def test_terrain_is_plain_data():
    terrain = ow.PlanetTerrain(np.int64(2**40), np.float32(200))
    assert ow.PlanetTerrain(**json.loads(json.dumps(dataclasses.asdict(terrain)))) == terrain


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ow.generate_planet(-1), "seed .* -1"),
        (lambda: ow.generate_planet(cells=1), "cells .* 1"),
        (lambda: ow.generate_planet(radius=0), "radius .* 0"),
        (lambda: ow.generate_planet(sea_level="high"), "sea_level .* 'high'"),
        (lambda: ow.generate_planet(cells=4, levels=range(1, 3)), "levels"),
        (lambda: ow.PlanetTerrain()([[1, 0]]), r"directions has shape \(1, 2\)"),
        (lambda: ow.PlanetTerrain()([[0, 0, 2]]), "directions.* is 2"),
        (lambda: ow.PlanetTerrain()([[0, 0, math.nan]]), "directions.* is nan"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ow.OrbwayError, match=message):
        call()
