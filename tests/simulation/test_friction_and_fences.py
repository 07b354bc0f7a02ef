"""Movers slow down by friction, and never cross a fence."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState
from tests.routing.reference import Grid
from tests.routing.worlds import Scene, drawn, fence_east_of
from tests.simulation.crowds import all_arrived, cell, finish, journey, mainland, visited


def test_a_mover_spends_in_each_cell_its_length_times_its_friction():
    sim = journey(ow.World.from_friction([[1, 0.25, 6, 1.25, 2]]), (0, 0), (4, 0), speed=1)
    ticks = np.bincount(finish(sim)[:, 0, 0])
    assert ticks == pytest.approx([30, 15, 360, 75, 60], abs=1)
    assert ticks.sum() == 540


@pytest.mark.parametrize("refresh", ["on_change", "rolling", "never"])
def test_new_friction_slows_a_mover_at_once(refresh):
    sim = journey(ow.World.flat(20, 1), (0, 0), (19, 0), speed=2, refresh=refresh)
    sim.step(10)
    sim.world.set_friction(np.ones((1, 20), bool), 3.7)
    before = sim.movers.positions[0, 0]
    sim.step(60)
    assert sim.movers.positions[0, 0] - before == pytest.approx(2 / 3.7)


def test_a_mover_goes_round_friction_that_appears_ahead():
    sim = journey(ow.World.flat(40, 5), (0, 0), (39, 0), speed=10)
    sim.step(10)
    bog = [(x, y) for x in range(20, 25) for y in range(4)]
    sim.world.set_friction(bog, 50)
    assert visited(finish(sim)).isdisjoint(bog)
    assert all_arrived(sim)


def test_uniform_cost_plans_through_friction_but_not_through_nan():
    world = ow.World.from_friction([[1, 9, 1, 1, math.nan, 1], [1] * 6])
    aware, uniform = (visited(finish(journey(world, (0, 0), (5, 0), uniform_cost=flag))) for flag in (False, True))
    assert (1, 0) in uniform - aware
    assert (4, 0) not in uniform | aware


def test_a_boat_keeps_its_speed_over_any_friction():
    world = drawn("~~~~")
    world.set_friction([(1, 0), (2, 0)], [50, math.nan])
    assert len(finish(journey(world, (0, 0), (3, 0), speed=3, walker=ow.Walker(boat=True)))) == 60


def test_a_mover_whose_cell_becomes_nan_is_moved_out_on_its_own_side_of_a_fence():
    for x, expected in ((1, 3), (2, 1)):
        world = ow.World.flat(5, 1)
        fence_east_of(world, x, [0])
        sim = ow.Simulation(world)
        sim.movers.spawn((2, 0))
        world.set_friction((2, 0), math.nan)
        sim.step()
        assert cell(sim) == (expected, 0, 0)


@pytest.mark.parametrize("refresh", ["on_change", "never"])
@pytest.mark.parametrize("ticks", [5, 93, 98, 104], ids=["far", "a cell away", "at the centre", "at the border"])
def test_a_fence_put_up_ahead_stops_a_mover_until_it_comes_down(ticks, refresh):
    sim = journey(ow.World.flat(30, 3), (0, 1), (29, 1), speed=6, refresh=refresh)
    sim.step(ticks)
    fence_east_of(sim.world, 10, range(3))
    assert finish(sim)[..., 0].max() <= 10
    assert sim.movers.states[0] == MoverState.STUCK
    assert sim.movers.positions[0, 0] <= 10.5
    sim.world.remove_fence((10, 0), (11, 0))
    sim.step(400)
    assert all_arrived(sim)


def test_crowds_that_meet_at_a_gate_cross_nowhere_else():
    world = ow.World.flat(24, 9)
    fence_east_of(world, 11, [y for y in range(9) if y != 4])
    sim, ends = ow.Simulation(world), [(x, y) for x in (9, 10, 11, 12, 13, 14) for y in range(9)]
    sim.movers.send(sim.movers.spawn(ends, 3), ends[::-1])
    trail = np.concatenate([[sim.movers.cells], finish(sim)])
    crossing = (trail[1:, :, 0] > 11) != (trail[:-1, :, 0] > 11)
    assert crossing.any(0).all()
    # One that rounds a gatepost may be in the gate's row for less than a tick on one side.
    rows = np.c_[trail[:-1][crossing][:, 1], trail[1:][crossing][:, 1]]
    assert (np.abs(rows - 4).sum(1) <= 1).all()
    assert all_arrived(sim)


@pytest.mark.parametrize("size", [(20, 18), 7], ids=["flat", "planet"])
def test_nobody_in_a_crowd_crosses_fences_that_come_and_go(size):
    scene = Scene(ow.World.planet(4.5, size) if isinstance(size, int) else ow.World.flat(*size))
    world, sim, grid = scene.world, ow.Simulation(scene.world), Grid(scene.world)
    ids, steps = sim.movers.spawn(scene.random.choice(mainland(sim.navigator), 120), 4), 0
    for turn in range(24):
        if turn % 6 == 0:
            sim.movers.send(ids, scene.random.choice(grid.columns, len(ids)))
        if fences := world.fences[::4]:
            world.remove_fence(*zip(*fences, strict=True))
        scene.fence(scene.scattered(0.1), 0)
        reference = scene.reference()
        # In one tick a body may clip a cell, which takes it two side steps.
        fenced = {*map(tuple, reference.fences.tolist()), *map(tuple, reference.fences[:, ::-1].tolist())}
        two_steps = (reference.steps + reference.steps @ reference.steps).toarray() > 0
        for _ in range(20):
            before = reference.nodes(sim.movers.cells)
            sim.step()
            after = reference.nodes(sim.movers.cells)
            assert fenced.isdisjoint(zip(before.tolist(), after.tolist(), strict=True))
            assert two_steps[before, after][before != after].all()
            steps += (before != after).sum()
    assert steps > 1500
