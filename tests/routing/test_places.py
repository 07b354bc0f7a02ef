"""What a navigator says of single cells and of islands."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import orbway as ow
from tests.routing.worlds import drawn, random_scene


@pytest.mark.parametrize(
    ("cell", "settings", "words"),
    [
        ((1, 0, 0), {}, "wall"),
        ((2, 0, 0), {}, "deep water"),
        ((0, 0, 1), {}, "nothing to stand on"),
        ((0, 0, 0), {"boat": True}, "dry land"),
        ((3, 0, 0), {"costs": {"bush": None}}, "bush"),
        ((4, 0, 0), {"costs": {"mud": None}}, "mud"),
        ((5, 0, 0), {"height": 2}, "ceiling"),
        ((0, 0, 0), {"width": 3}, "the edge of the map, too close"),
        ((6, 0, 0), {"slope_rule": "steepest"}, "slope"),
        ((8, 0, 0), {}, "hole"),
    ],
)
def test_why_blocked_names_what_is_in_the_way(cell, settings, words):
    world = drawn(".#~bm....", "....._...", heights=[[0, 0, 0, 0, 0, 0, 0, 9, np.nan]])
    assert words in ow.Navigator(world, ow.Walker(**settings)).why_blocked(cell)


def test_snap_gives_the_closest_walkable_cell():
    nav = ow.Navigator(drawn(".####/#####/####."))
    assert [nav.snap(cell) for cell in [(0, 0), (1, 1), (3, 1)]] == [(0, 0, 0), (0, 0, 0), (4, 2, 0)]
    assert ow.Navigator(drawn("##")).snap((0, 0)) is None


@pytest.mark.parametrize("size", [(70, 33), 17], ids=["flat", "planet"])
def test_islands_are_the_connected_groups_from_the_largest_down(size):
    scene = random_scene(7, size, range(2), clutter=0.2)
    nav, reference = ow.Navigator(scene.world), scene.reference()
    islands = np.concatenate([nav.islands(level).ravel() for level in (0, 1)])
    assert np.array_equal(islands > 0, reference.walkable)
    _, groups = connected_components(reference.edges)
    assert len(set(zip(islands[islands > 0], groups[islands > 0], strict=True))) == islands.max() > 1
    assert len(set(groups[islands > 0])) == islands.max()
    assert (np.diff(np.bincount(islands)[1:]) <= 0).all()
