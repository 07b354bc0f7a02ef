"""Editing, listing and saving zones."""

import pickle

import numpy as np
import pytest

import orbway as ow
from orbway.world._world import restore_world
from orbway.world._world_state import world_state


def test_zones_gain_and_lose_cells():
    world = ow.World.flat(40, 20, origin=(-5, 3), levels=range(-1, 2))
    assert world.zones == {}
    world.add_zone("fire", [(30, 4), (-5, 3), (30, 4)])
    world.add_zone("fire", (0, 22), level=-1)
    world.add_zone("camp", np.ones(world.shape, bool), level=1)
    before = world.zones
    assert list(before) == ["camp", "fire"]
    assert len(before["camp"]) == 800
    world.remove_zone("camp")
    world.remove_zone("fire", [(30, 4), (31, 4)])
    assert before["fire"] == [(-5, 3, 0), (0, 22, -1), (30, 4, 0)]
    assert world.zones == {"fire": [(-5, 3, 0), (0, 22, -1)]}
    world.remove_zone("fire", world.zones["fire"])
    assert world_state(world).keys() == world_state(ow.World.flat(1, 1)).keys()


@pytest.mark.parametrize("cells", [17, 10**6], ids=["whole", "lazy"])
def test_zones_are_saved_and_pickled(cells, tmp_path):
    world = ow.World.planet(1e6, cells, levels=range(2), memory_budget=1 << 25)
    world.add_zone("café/1", [(5, cells - 1, cells - 1, 1), (0, 0, 16, 0)])
    world.add_zone("empty", [])
    ow.save(world, tmp_path / "a.orbway")
    for copy in (ow.load(tmp_path / "a.orbway"), pickle.loads(pickle.dumps(world))):
        assert copy.zones == {"café/1": [(0, 0, 16, 0), (5, cells - 1, cells - 1, 1)], "empty": []}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("zones.names", []),
        ("zones.names", [3]),
        ("zones.names", ["a", "a"]),
        ("zones.chunks", np.array([[0, 0, 16, 0, 0]])),
        ("zones.chunks", np.array([[0, 0, 1, 0, 0]])),
        ("zones.masks", np.full((1, 32), 255, np.uint8)),
    ],
)
def test_damaged_zones_are_refused(key, value):
    world = ow.World.flat(9, 9)
    world.add_zone("a", (1, 1))
    with pytest.raises(ow.FormatError, match="zones"):
        restore_world(world_state(world) | {key: value})


@pytest.mark.parametrize(
    ("edit", "error", "words"),
    [
        (lambda world: world.add_zone((1, 1), "fire"), ow.InvalidTypeError, "zone's name"),
        (lambda world: world.add_zone("new", [(1, 1), (9, 9)]), ow.OutOfBoundsError, "outside"),
        (lambda world: world.add_zone("new", None), ow.InvalidTypeError, "cells"),
        (lambda world: world.remove_zone("fier"), ow.UnknownIdError, "'fier'.*'fire'"),
        (lambda world: world.remove_zone("fire", level=0), ow.InvalidValueError, "without cells"),
    ],
)
def test_a_bad_edit_changes_nothing(edit, error, words):
    world = ow.World.flat(4, 4)
    world.add_zone("fire", (2, 2))
    with pytest.raises(error, match=words):
        edit(world)
    assert world.zones == {"fire": [(2, 2, 0)]}
