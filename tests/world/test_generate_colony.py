import numpy as np
import pytest

import orbway as ow


def all_tiles(world):
    return np.stack([world.tile(level=level) for level in world.levels])


@pytest.mark.parametrize("size", [16, 17, 29, 31, 32, 54, 55, 81, 130])
def test_everything_built_can_be_reached(size):
    for seed in range(6):
        world = ow.generate_colony(seed, size)
        navigator, tiles = ow.Navigator(world), all_tiles(world)
        islands = np.stack([navigator.islands(level) for level in world.levels])
        assert world.shape == (size, size)
        assert (tiles[2] == ow.Tile.FLOOR).any()
        assert (islands[tiles >= ow.Tile.FLOOR] == 1).all()


def test_a_colony_has_every_kind_of_building_tile_and_a_pond():
    world = ow.generate_colony()
    assert set(np.unique(all_tiles(world))) == set(ow.Tile) - {ow.Tile.SOIL}
    assert world.water_level().max() >= 4
    assert not world.water_level()[world.tile() >= ow.Tile.WALL].any()


def test_a_seed_gives_one_colony_and_another_seed_another():
    first, again, other = (all_tiles(ow.generate_colony(seed, 64)) for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("arguments", "message"), [({"size": 15}, "size .* 15"), ({"seed": 0.5}, "seed .* 0.5")])
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ow.OrbwayError, match=message):
        ow.generate_colony(**arguments)
