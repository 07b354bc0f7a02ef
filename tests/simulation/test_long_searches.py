"""A search that goes on over ticks ends rightly, whatever the budget and whatever happens meanwhile."""

import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Status, Tile
from tests.simulation.crowds import all_arrived, cell, finish
from tests.simulation.test_planning import ring_round

MIDDLE = 5_000_000


def plain_earth():
    return ow.World.planet(6_371_000, 2 * MIDDLE)


def at(x, y):
    return 4, MIDDLE + x, MIDDLE + y


def zigzag(side=120):
    """Its first wall is at x = 8, with a gap in the last four rows. Its ground is too uneven for jumps."""
    world = ow.World.from_costs(10 + np.indices((side, side)).sum(axis=0) % 2)
    for index, x in enumerate(range(8, side - 8, 12)):
        world.paint([(x, y + 4 * (index % 2)) for y in range(side - 4)], Tile.WALL)
    return world


def searching(world, goal, **terms):
    sim = ow.Simulation(world, algorithm="astar")
    sim.movers.plan_budget = 100
    sim.movers.send(sim.movers.spawn((0, 0), 600), goal, **terms)
    sim.step(12)
    assert len(sim.movers.waiting)
    return sim


@pytest.mark.parametrize("budget", [1, 100, 1000])
def test_any_budget_gets_a_mover_as_close_as_it_can(budget):
    world = ow.World.flat(20, 3)
    world.paint([(12, y) for y in range(3)], Tile.WALL)
    sim = ow.Simulation(world)
    sim.movers.plan_budget = budget
    sim.movers.send(sim.movers.spawn((0, 1), 60), (19, 1), partial=True)
    finish(sim, 100)
    assert cell(sim) == (11, 1, 0)


@pytest.mark.parametrize("budget", [1, 100, 1000])
@pytest.mark.parametrize("apart", [30, 300])
def test_any_budget_makes_the_land_that_a_search_needs(budget, apart):
    sim = ow.Simulation(plain_earth())
    sim.movers.plan_budget = budget
    sim.movers.send(sim.movers.spawn(at(0, 0), 300), at(apart, 20))
    finish(sim, 3000)
    assert all_arrived(sim)


def test_a_search_that_is_given_up_for_a_journey_holds_up_nobody():
    sim = ow.Simulation(plain_earth())
    first, second = sim.movers.spawn([at(0, 0), at(500, 500)], [1, 60])
    sim.movers.send(first, at(200, 100))
    sim.step(2)
    assert first in sim.movers.waiting
    sim.movers.send([first, second], [at(0, 900), at(600, 560)])
    assert sim.step(250).arrived.tolist() == [second]


def test_a_mover_is_not_stuck_if_one_way_shuts_and_another_opens_during_its_search():
    sim = searching(zigzag(), (119, 60))
    sim.world.paint([(8, y) for y in range(116, 120)], Tile.WALL)
    sim.world.add_link((3, 3), (118, 60), 5)
    events = sim.step(400)
    assert events.arrived.tolist() == [0]
    assert not len(events.stuck)


def test_a_way_that_opens_during_the_search_for_the_closest_cell_is_taken():
    world = zigzag()
    world.paint([(116, y) for y in range(120)], Tile.WALL)
    sim = searching(world, (119, 60), partial=True)
    world.paint((116, 60), Tile.AIR)
    sim.step(20)
    twin = pickle.loads(pickle.dumps(sim))
    sim.step(900), twin.step(900)
    assert cell(sim) == (119, 60, 0)
    assert sim.state_hash() == twin.state_hash()


@pytest.mark.parametrize("partial", [True, False])
def test_movers_that_share_a_search_keep_their_own_terms(partial):
    world = plain_earth()
    world.paint(ring_round(*at(0, 40), 2), Tile.WALL)
    sim = ow.Simulation(world)
    free, caged = sim.movers.spawn([at(0, 0), at(0, 40)], 300)
    sim.movers.send(free, at(150, 20), partial=not partial)
    sim.movers.send(caged, at(150, 20), partial=partial)
    finish(sim, 600)
    assert sim.movers.states[free] == MoverState.ARRIVED
    assert sim.movers.why_stuck(caged) is (None if partial else Status.UNREACHABLE)
