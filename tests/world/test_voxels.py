"""Worlds from voxels: arrays, functions and files, their refusals, and saving them."""

import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from tests.routing.worlds import caves, lazy_planets


def hills(directions, heights):
    return heights < 3 * directions[:, 1]


def tiles_of(world):
    return np.stack([world.tile(level=level) for level in world.levels])


def saved_and_pickled(world, folder, **options):
    ow.save(world, folder / "world.orbway")
    return ow.load(folder / "world.orbway", **options), pickle.loads(pickle.dumps(world))


def test_true_is_rock_and_a_voxel_is_a_cube():
    solid = caves(0, (19, 35), 9)
    world = ow.World.from_voxels(solid, 8.0)
    assert np.array_equal(tiles_of(world), solid * Tile.ROCK)
    assert (world.is_voxel, world.is_real, world.levels, world.level_height) == (True, False, range(9), 8)
    assert world.position((2, 1, 3)).tolist() == [16, 8, 24]
    assert not ow.World.flat(2, 2, levels=range(2)).is_voxel


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_tiles_are_kept_on_the_levels_that_are_named(dtype):
    tiles = np.random.default_rng(0).integers(len(Tile), size=(5, 6, 17, 17)).astype(dtype)
    world = ow.World.from_voxels(tiles, radius=20.4, levels=range(-3, 2))
    assert np.array_equal(tiles_of(world), tiles)
    assert world.level_height == world.cell_size


def test_a_function_is_asked_for_the_middles_of_voxels():
    world = ow.World.planet(30, 20, levels=range(-6, 6), voxels=hills)
    for level in world.levels:
        feet = world.position(level=level)
        norths = feet[..., 1] / np.linalg.norm(feet, axis=-1)
        assert np.array_equal(world.tile(level=level) == Tile.ROCK, (level + 0.5) * world.cell_size < 3 * norths)


def test_a_large_planet_makes_its_voxels_as_they_are_needed():
    world = ow.World.planet(1e6, 1_500_000, levels=range(-64, 64), voxels=hills)
    assert world.is_lazy
    assert world.loaded_chunks == 0
    assert world.tile([(2, 750_000, 750_000, level) for level in (-64, 2, 3)]).tolist() == [2, 2, 0]


@pytest.mark.parametrize(
    ("solid", "options", "message"),
    [
        (np.ones((4, 4), bool), {}, r"\[level, y, x\]"),
        (np.ones((0, 4, 4), bool), {}, r"\[level, y, x\]"),
        (np.ones((257, 1, 1), bool), {}, "257 levels, and the limit is 256"),
        (np.ones((2, 6, 4, 4), bool), {}, "radius"),
        (np.ones((8, 8, 8), bool), {"radius": 4}, r"World.planet\(voxels=\)"),
        (np.ones((2, 6, 4, 5), bool), {"radius": 4}, r"\[level, 6, n, n\]"),
        (np.full((2, 2, 2), 0.5), {}, "True, False or a Tile"),
        (np.full((2, 2, 2), np.nan), {}, "True, False or a Tile"),
        (np.full((2, 2, 2), 255, np.uint8), {}, "True, False or a Tile"),
        (np.full((2, 2, 2), "x"), {}, "booleans or Tiles"),
        ([[[1], [1, 1]]], {}, "one length"),
        (np.ma.masked_all((2, 2, 2), bool), {}, "masked"),
        (np.ones((2, 2, 2), bool), {"levels": range(3)}, "as many as the 2"),
        (np.ones((2, 2, 2), bool), {"voxel_size": 0}, "voxel_size"),
    ],
)
def test_bad_arrays_are_refused(solid, options, message):
    with pytest.raises(ow.OrbwayError, match=message):
        ow.World.from_voxels(solid, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"voxels": np.ones((2, 6, 4, 4), bool)}, "from_voxels"),
        ({"voxels": hills, "levels": None}, "needs the levels"),
        ({"voxels": hills, "heights": 1}, "both shape the land"),
        ({"voxels": lambda directions, _: directions > 0}, "one boolean or Tile for each"),
        ({"voxels": lambda _, heights: heights}, "True, False or a Tile"),
    ],
)
def test_bad_functions_are_refused(options, message):
    with pytest.raises(ow.OrbwayError, match=message):
        ow.World.planet(10, 4, **{"levels": range(2)} | options)


@pytest.mark.parametrize(("ground", "options"), [((5, 20), {"cell_size": 0.5}), ((6, 5, 5), {"radius": 9})])
def test_a_file_reads_like_its_array(tmp_path, ground, options):
    np.save(path := tmp_path / "caves.npy", np.asfortranarray(solid := caves(1, ground, 6)))
    world = ow.load(path, kind="voxels", **options)
    assert np.array_equal(tiles_of(world), solid * Tile.ROCK)
    assert world.is_voxel
    assert world.level_height == world.cell_size
    with pytest.raises(ow.FormatError, match='kind="voxels"'):
        ow.load(path)
    with pytest.raises(ow.OrbwayError, match="band"):
        ow.load(path, kind="voxels", band=1, **options)


def test_only_an_array_file_holds_voxels(tmp_path):
    (path := tmp_path / "grid.csv").write_text("10,10\n10,10\n")
    with pytest.raises(ow.FormatError, match=r"\.npy files"):
        ow.load(path, kind="voxels")


def test_a_voxel_world_is_still_one_after_a_save_or_a_pickle(tmp_path):
    world = ow.World.from_voxels(caves(2, (20, 20), 8), levels=range(-4, 4))
    for twin in saved_and_pickled(world, tmp_path):
        assert twin.is_voxel
        assert np.array_equal(tiles_of(twin), tiles_of(world))


def test_a_lazy_voxel_planet_is_saved_with_its_edits_and_needs_its_function(tmp_path):
    with lazy_planets():
        world = ow.World.planet(30, 40, levels=range(-6, 6), voxels=hills)
        world.paint((0, 3, 3, -6), Tile.AIR)
        cells = [(face, 3, 3, level) for face in range(6) for level in world.levels]
        for twin in saved_and_pickled(world, tmp_path, voxels=hills):
            assert twin.is_lazy
            assert twin.is_voxel
            assert np.array_equal(twin.tile(cells), world.tile(cells))
        for wrong in ({}, {"heights": hills}):
            with pytest.raises(ow.OrbwayError, match="voxels"):
                ow.load(tmp_path / "world.orbway", **wrong)


def test_floor_under_gives_where_something_dropped_would_land():
    world = ow.World.from_voxels(np.array([1, 0, 0, 1, 0, 0], bool).reshape(-1, 1, 1).repeat(2, axis=2))
    assert world.floor_under((1, 0)) == (1, 0, 4)
    assert [world.floor_under((0, 0, 5), level=level)[2] for level in world.levels] == [0, 1, 1, 3, 4, 4]
    assert world.floor_under(np.ones((1, 2), bool), level=2).tolist() == [[0, 0, 1], [1, 0, 1]]
    with pytest.raises(ow.OutOfBoundsError, match="level 6"):
        world.floor_under((0, 0), level=6)


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_planet_has_a_sea_and_dry_caves_that_can_be_walked_into(seed):
    world = ow.generate_planet(seed, 96, voxels=True)
    tiles, nav = tiles_of(world), ow.Navigator(world)
    solid = (tiles == Tile.SOIL) | (tiles == Tile.ROCK)
    caves = np.logical_or.accumulate(solid[::-1])[::-1] & ~solid
    wet, islands = (
        np.stack([read(level=level) for level in world.levels]) for read in (world.water_level, nav.islands)
    )
    assert 0.25 < wet.any(axis=0).mean() < 0.55
    assert not wet[caves].any()
    assert (caves & (islands == 1)).sum() > 1000
    assert (tiles == Tile.BUSH).any()


@pytest.mark.parametrize(("cells", "levels"), [(2, None), (9, range(1)), (20, range(-1, 3)), (20, range(-100, 100))])
def test_a_generated_planet_fits_any_size_and_levels(cells, levels):
    world = ow.generate_planet(0, cells, radius=500, levels=levels, sea_level=None, voxels=True)
    assert not world.tile(level=world.levels[-1]).any() or len(world.levels) == 1
    assert levels in (None, world.levels)


def test_a_generated_earth_is_saved_by_its_seed_and_never_changes(tmp_path):
    world = ow.generate_planet(1, 10_000_000, radius=6_371_000, voxels=True)
    face, u, v, _ = world.cell_at(ow.LatLon(10, 20))
    cells = [(face, u + across, v, level) for across in range(200) for level in world.levels]
    tiles = world.tile(cells)
    assert np.bincount(tiles).tolist() == [7887, 336, 5146, 0, 31]
    for twin in saved_and_pickled(world, tmp_path):
        assert np.array_equal(twin.tile(cells), tiles)
