"""What keeps a walker out of a cell, or from a goal, is named by the rule that does it."""

import numpy as np
import pytest

import orbway as ow
from tests.routing.worlds import drawn


@pytest.mark.parametrize(
    ("rows", "walker", "reason"),
    [
        ("..#..", {}, "a wall"),
        ("..~..", {}, "deep water (level 5)"),
        ("~~.~~", {"boat": True}, "dry land"),
        ("..b..", {"costs": {"bush": None}}, "bush that this walker may not enter"),
        ("..^..", {}, "the side of a ramp"),
        (".....", {}, None),
    ],
)
def test_the_reason_for_no_route_is_what_stops_the_walker(rows, walker, reason):
    assert ow.Navigator(drawn(rows), ow.Walker(**walker)).why_unreachable((0, 0), (4, 0)) == reason


@pytest.mark.parametrize(
    ("heights", "walker", "reason"),
    [
        ([0, 0, 3, 3], {}, "a step up of 71.6°, which is over max_slope"),
        ([0, 0, -0.5, -0.5], {"max_down": 0.1}, "a step down of 26.6°, which is over max_down"),
        ([0, 0, np.nan, 0], {}, "a hole in the map (no data)"),
    ],
)
def test_the_ground_can_be_the_reason(heights, walker, reason):
    world = ow.World.flat(4, 1, heights=[heights])
    assert ow.Navigator(world, ow.Walker(**walker)).why_unreachable((0, 0), (3, 0)) == reason


def test_a_fence_a_zone_or_a_missing_ladder_can_be_the_reason():
    world = drawn("....", "___.")
    nav = ow.Navigator(world, ow.Walker(avoid={"fire": None}))
    assert "no ladder or ramp" in nav.why_unreachable((0, 0), (2, 0, 1))
    world.add_fence((2, 0), (3, 0))
    assert nav.why_unreachable((0, 0), (3, 0)) == "a fence"
    world.add_zone("fire", (1, 0))
    assert nav.why_unreachable((0, 0), (3, 0)) == "the zone 'fire', which this walker may not enter"


def test_a_wide_walker_is_told_what_is_too_close():
    cart = ow.Navigator(drawn("......./......./...~.../......./......."), ow.Walker(width=3))
    assert cart.why_blocked((2, 2)) == "deep water (level 5), too close for a walker 3 cells wide"
    assert cart.why_blocked((0, 2)) == "the edge of the map, too close for a walker 3 cells wide"
    assert cart.why_blocked((1, 2)) is None
