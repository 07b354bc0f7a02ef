import math

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from orbway.base._saved import digest
from orbway.world._world_state import world_state


def test_a_flat_world_is_indexed_y_x_from_its_origin():
    heights = np.arange(17 * 35.0).reshape(17, 35)
    world = ow.World.flat(35, 17, heights=heights, cell_size=2.5, origin=(-20, 3), levels=range(-1, 2))
    assert (world.shape, world.origin, world.levels, world.cell_size) == ((17, 35), (-20, 3), range(-1, 2), 2.5)
    assert (world.is_planet, world.radius, world.center, world.sea_level) == (False, None, None, None)
    assert (world.ground() == heights).all()
    assert world.position((-18, 4, 1)).tolist() == [-45, 10, 39]
    assert world.cell_at(ow.Point(-44, 11, 38.5)) == (-18, 4, 1)
    assert [world.tile((0, 5, level)) for level in world.levels] == [Tile.SOIL, Tile.AIR, Tile.AIR]


def test_a_planet_is_indexed_face_v_u():
    heights = np.arange(6 * 9.0).reshape(6, 3, 3)
    world = ow.World.planet(6.0, 3, heights=heights)
    assert world.ground(ow.NavNode(ow.CubeFace.POS_Y, 1, 2)) == heights[2, 2, 1]
    assert world.cell_size == pytest.approx(math.pi)
    assert "planet" in repr(world)


def test_cells_can_be_one_a_list_an_array_or_a_mask():
    world = ow.World.flat(3, 2, levels=range(2))
    world.set_snow((0, 0), 1)
    world.set_snow([(1, 0), (1, 0, 1)], [2, 3])
    world.set_snow(np.array([[2, 0]]), 3)
    world.set_snow(np.array([[False] * 3, [True, False, True]]), [[0, 0, 0], [1, 3, 2]])
    world.set_snow([], 1)
    assert world.snow().tolist() == [[1, 2, 3], [1, 0, 2]]
    assert world.snow(level=1).tolist() == [[0, 3, 0], [0, 0, 0]]
    assert world.snow([(2, 1), (0, 0)]).tolist() == [2, 1]
    assert type(world.snow((0, 0))) is int
    assert world.tile((0, 0)) is Tile.AIR


def test_arrays_given_and_returned_are_not_the_worlds_own():
    heights = np.zeros((2, 2))
    world = ow.World.flat(2, 2, heights=heights)
    heights[:] = world.ground()[:] = world.tile()[:] = world.water_depth()[:] = 1
    assert not world.ground().any()
    assert not world.tile().any()
    assert not world.water_depth().any()


def test_a_hole_is_solid_until_it_is_given_ground():
    world = ow.World.flat(2, 1, heights=[[0, np.nan]])
    assert (world.tile((1, 0)), world.move_cost((1, 0))) == (Tile.ROCK, 0)
    assert math.isnan(world.slope((1, 0)))
    world.set_ground((1, 0), 0.5)
    assert world.move_cost((1, 0)) == 10


def test_slope_takes_the_gentler_side_and_none_on_a_crest():
    world = ow.World.flat(6, 1, heights=[[0, 1, 9, 9.5, 3, 3]])
    assert np.tan(world.slope()[0]) == pytest.approx([0, 1, 0.5, 0, 0, 0])


def test_a_chunk_is_stamped_only_when_something_in_it_changes():
    world = ow.World.flat(32, 1)
    stamps = world._store.terrain.stamp
    world.paint((20, 0), Tile.AIR)
    world.set_ground((20, 0), 0)
    world.set_water((20, 0), 0)
    world.set_snow((20, 0), 0)
    assert not stamps.any()
    world.set_water((20, 0), 2)
    world.set_water((20, 0), 2)
    assert stamps.tolist() == [0, 1]


def test_links_are_listed_and_removed():
    world = ow.World.flat(9, 1)
    both = world.add_link((8, 0), (0, 0), 2.0)
    world.add_link((3, 0), (1, 0), 0.5, both_ways=False)
    assert world.links == [ow.Link((0, 0, 0), (8, 0, 0), 2.0), ow.Link((3, 0, 0), (1, 0, 0), 0.5, False)]
    world.remove_link(both)
    world.remove_link((3, 0), (1, 0))
    assert world.links == []


def test_a_lazy_planet_keeps_its_edits_within_its_budget():
    world = ow.World.planet(6_371_000, 10_000_000, heights=lambda up: 100 * up[:, 0], memory_budget=2**24)
    assert world.is_lazy
    assert world.loaded_chunks == 0
    world.paint((0, 5, 5), Tile.BUSH)
    for row in range(8):
        world.ground([(3, 16 * index, 16 * row) for index in range(200)])
    assert world.loaded_chunks <= 410
    assert world.tile((0, 5, 5)) is Tile.BUSH
    remedies = {"the cells": world.ground, "set_water": world.fill_basins, "sea_level=": lambda: world.fill_sea(0)}
    for remedy, whole_world in remedies.items():
        with pytest.raises(ow.InvalidValueError, match=f"needs the whole world.*{remedy}"):
            whole_world()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: ow.World.flat(0, 3), ValueError, "width .* not 0"),
        (lambda: ow.World.flat(3, "3"), TypeError, "height"),
        (lambda: ow.World.flat(3, 2, heights=np.zeros((3, 2))), ValueError, r"heights has shape \(3, 2\)"),
        (lambda: ow.World.flat(1, 1, heights=[[np.inf]]), ValueError, "heights.* is inf"),
        (lambda: ow.World.flat(3, 3, cell_size=0), ValueError, "cell_size"),
        (lambda: ow.World.flat(3, 3, levels=range(1, 3)), ValueError, "levels .* include 0"),
        (lambda: ow.World.flat(3, 3, origin=(1.5, 0)), ValueError, "origin"),
        (lambda: ow.World.flat(3, 3, sea_level=np.nan), ValueError, "sea_level .* not nan"),
        (lambda: ow.World.flat(3, 3, heights=-3e38, sea_level=0), ValueError, "sea_level is 0, over ground at"),
        (lambda: ow.World.flat(2**20, 2**20), ValueError, "limit"),
        (lambda: ow.World.from_costs([[1.5]]), ValueError, "cost_scale"),
        (lambda: ow.World.from_costs([[10, -1]]), ValueError, r"costs\[0, 1\] is -1"),
        (lambda: ow.World.from_costs([[10], [10, 10]]), ValueError, "rows of one length"),
        (lambda: ow.World.planet(1.0, 1), ValueError, "cells"),
        (lambda: ow.World.planet(-1.0, 4), ValueError, "radius"),
        (lambda: ow.World.planet(1.0, 4, center=(0, 0)), ValueError, "center"),
        (lambda: ow.World.planet(1.0, 4, heights=lambda up: up), ValueError, "one height each"),
        (lambda: ow.World(3), TypeError, "World.flat"),
    ],
)
def test_bad_arguments_for_a_new_world_are_named(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert isinstance(caught.value, ow.OrbwayError)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda world: world.paint([(0, 0), (-1, 0)], Tile.WALL), IndexError, r"\(-1, 0\) is outside"),
        (lambda world: world.tile((1, 3)), IndexError, r"did you mean \(3, 1\)"),
        (lambda world: world.tile((0, 0, 1)), IndexError, "level"),
        (lambda world: world.tile((0.5, 0)), ValueError, "Point"),
        (lambda world: world.tile((10**30, 0)), IndexError, "outside"),
        (lambda world: world.tile(ow.LatLon(0, 0)), ValueError, "coordinate system"),
        (lambda world: world.tile(ow.Point(*np.zeros((3, 2)))), ValueError, "list of Points"),
        (lambda world: world.tile(ow.LatLon([0, 1], [2, 3])), ValueError, "list of LatLons"),
        (lambda world: world.tile("home"), KeyError, "'home'"),
        (lambda world: world.paint(None, Tile.WALL), TypeError, "cells is None"),
        (lambda world: world.paint(np.ones((4, 2), bool), Tile.WALL), ValueError, "mask of shape"),
        (lambda world: world.paint((0, 0), 99), ValueError, "tile is 99"),
        (lambda world: world.set_cost([(0, 0), (1, 0)], [10, 256]), ValueError, r"cost\[1\] is 256"),
        (lambda world: world.set_ground((0, 0), np.inf), ValueError, "metres is inf"),
        (lambda world: world.set_water((0, 0), 8), ValueError, "level is 8"),
        (lambda world: world.set_water([(0, 0), (1, 0)], [1, 2, 3]), ValueError, "level has shape"),
        (lambda world: world.set_wetness((0, 0), 1.5), ValueError, "wetness is 1.5"),
        (lambda world: world.set_snow((0, 0), -1), ValueError, "snow is -1"),
        (lambda world: world.fill_sea("high"), TypeError, "level"),
        (lambda world: world.add_spring((0, 0), 0), ValueError, "rate"),
        (lambda world: world.add_link((0, 0), (0, 0), 1), ValueError, "two cells"),
        (lambda world: world.add_link((0, 0), (1, 0), 0), ValueError, "cost"),
        (lambda world: world.remove_link((0, 0), (1, 0)), KeyError, "no link"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, kind, message):
    world = ow.World.flat(4, 2)
    before = digest(world_state(world))
    with pytest.raises(kind, match=message) as caught:
        call(world)
    assert isinstance(caught.value, ow.OrbwayError)
    assert digest(world_state(world)) == before


def test_converting_places_loads_no_terrain():
    earth, random = ow.World.planet(6_371_000, 10_000_000, levels=range(2)), np.random.default_rng(0)
    latlons = random.uniform((-80, -179), (80, 179), (30_000, 2))
    cells = earth.cell_at([ow.LatLon(*pair) for pair in latlons], level=1)
    np.testing.assert_allclose(earth.latlon(cells), latlons, atol=1e-4)
    assert (cells[:, 3] == 1).all()
    assert earth.cell_at(earth.latlon(cells[0]), level=1) == tuple(cells[0])
    assert earth.loaded_chunks == 0
    with pytest.raises(ow.OutOfBoundsError, match="level 2"):
        earth.cell_at(ow.LatLon(0, 0), level=2)
