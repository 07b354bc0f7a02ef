"""How far `snap` may move a place."""

import math

import numpy as np
import pytest

import orbway as ow
from tests.routing.worlds import drawn


@pytest.mark.parametrize(("metres", "cell"), [(0, None), (29.9, None), (30, (3, 0, 0)), (math.inf, (3, 0, 0))])
def test_max_distance_is_in_metres_and_inclusive(metres, cell):
    nav = ow.Navigator(drawn("###..", cell_size=10))
    assert nav.snap((0, 0), max_distance=metres) == cell
    assert nav.snap((4, 0), max_distance=metres) == (4, 0, 0)


def test_max_distance_reaches_across_patches():
    nav = ow.Navigator(drawn("#" * 90 + "."))
    assert [nav.snap((0, 0), max_distance=metres) for metres in (89, 90)] == [None, (90, 0, 0)]


@pytest.mark.parametrize("bad", [-1, math.nan, "far"])
def test_a_bad_max_distance_is_refused(bad):
    with pytest.raises(ow.OrbwayError, match="max_distance"):
        ow.Navigator(drawn(".")).snap((0, 0), max_distance=bad)


@pytest.mark.parametrize("cells", [None, 17, 40])
@pytest.mark.parametrize("share", [0.002, 0.05])
def test_snap_finds_the_closest_of_scattered_cells_over_borders_and_seams(cells, share):
    random, world = np.random.default_rng(0), ow.World.planet(30, cells) if cells else ow.World.flat(70, 45)
    is_open = random.random(world.shape) < share
    world.paint(~is_open, ow.Tile.WALL)
    nav, positions, opened = ow.Navigator(world), world.position(), world.position(is_open)
    for *face, v, u in random.integers(0, world.shape, (150, len(world.shape))).tolist():
        here = positions[*face, v, u]
        least = np.linalg.norm(opened - here, axis=1).min()
        assert np.linalg.norm(world.position(nav.snap((*face, u, v))) - here) == pytest.approx(least)
