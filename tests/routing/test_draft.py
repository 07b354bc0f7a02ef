"""Boats that need a depth of water."""

import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Walker
from tests.routing.worlds import path
from tests.simulation.crowds import cell, journey

SHIP = Walker(draft=8)
ENDS = (0, 0), (39, 0)


def strait():
    """20 m deep, with a bar at x = 20 that is 9 m deep but for its south end."""
    heights = np.full((20, 40), -20.0)
    heights[:18, 20] = -9
    return ow.World.flat(40, 20, heights=heights, sea_level=0)


@pytest.mark.parametrize(("draft", "afloat"), [(0.1, 4), (0.5, 3), (5, 2), (5.01, 1), (31, 0)])
def test_a_boat_floats_in_water_as_deep_as_its_draft(draft, afloat):
    world = ow.World.flat(5, 1, heights=[[-30, -5, -0.5, -0.2, 1]], sea_level=0)
    nav = ow.Navigator(world, Walker(draft=draft))
    assert nav.is_walkable()[0].tolist() == [True] * afloat + [False] * (5 - afloat)
    assert nav.why_blocked((afloat, 0)) == f"too little water for a draft of {draft:g} m"


def test_a_falling_sea_closes_a_bar_and_leaves_earlier_results_alone():
    world = strait()
    nav = ow.Navigator(world, SHIP)
    route, field = nav.route(*ENDS), nav.cost_field(ENDS[1])
    world.fill_sea(-2)
    assert world.water_level().min() == 7
    assert (20, 18, 0) in path(nav.route(*ENDS).cells)
    for held in (route, field.route(ENDS[0]), pickle.loads(pickle.dumps(field)).route(ENDS[0])):
        assert path(held.waypoints) == [(0, 0, 0), (39, 0, 0)]
    world.fill_sea(0)
    assert nav.route(*ENDS).cost == pytest.approx(39)


def test_a_navigator_follows_running_water():
    world = ow.World.flat(40, 8, heights=np.tile(np.linspace(-12, -3, 40), (8, 1)), sea_level=0)
    sim, nav, counts = ow.Simulation(world), ow.Navigator(world, SHIP), set()
    sim.water.add_source((39, 4), 300)
    for _ in range(12):
        sim.step(13)
        assert np.array_equal(nav.is_walkable(), world.water_depth() >= 8)
        counts.add(nav.is_walkable().sum())
    assert len(counts) > 3


def test_a_ship_under_way_stops_for_a_bar_that_gets_too_shallow():
    world = strait()
    world.set_ground([(20, 18), (20, 19)], -9)
    sim = journey(world, *ENDS, speed=20, walker=SHIP)
    sim.step(5)
    world.fill_sea(-2)
    sim.step(100)
    assert sim.movers.states[0] == MoverState.STUCK
    assert cell(sim)[0] < 20


def test_a_lazy_planet_is_sounded_as_it_is_loaded():
    world = ow.World.planet(6e6, 10**7, heights=lambda up: 4 * np.sin(up[:, 0] * 1e6) - 8, sea_level=0)
    nav, cells = ow.Navigator(world, SHIP), [(4, 5_000_000 + u, 5_000_000) for u in range(100)]
    afloat = nav.is_walkable(cells)
    assert 30 < afloat.sum() < 70
    assert np.array_equal(afloat, world.water_depth(cells) >= 8)


@pytest.mark.parametrize("draft", [0, -1, float("nan"), "deep"])
def test_a_draft_is_a_number_above_zero(draft):
    with pytest.raises(ow.OrbwayError, match="draft must be"):
        Walker(draft=draft)
