"""Bodies that can't all get there: they turn back or go round, keep apart, and come to rest."""

from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import orbway as ow
from benchmarks.contests import ending_of
from benchmarks.scenes import block, shaft, squeezing
from tests.simulation.crowds import all_arrived, settle

ARRIVED, STUCK = ow.MoverState.ARRIVED, ow.MoverState.STUCK


def simulation(world):
    return ow.Simulation(world, tick_seconds=0.1)


def assert_at_rest(sim):
    before = sim.movers.positions
    for _ in range(50):
        assert not len(sim.step(2).arrived)
        assert ow.MoverState.MOVING not in sim.movers.states
        assert np.abs(sim.movers.positions - before).max() < 0.02
    assert not squeezing(sim)


def test_random_contests_come_to_rest():
    endings = Counter(map(ending_of, range(28)))
    assert endings["at rest"] >= 26
    assert not endings["moving without headway"]


def test_those_that_find_a_link_guarded_come_back_and_go_round():
    world = ow.World.flat(100, 12)
    world.paint(block(10, 0, 80, 11), ow.Tile.WALL)
    world.add_link((8, 4), (92, 4), 3)
    sim = simulation(world)
    sim.movers.spawn((92, 4), radius=0.4, team=1)
    squad = sim.movers.spawn([(4, 4)] * 3, 3, radius=0.3)
    sim.movers.send(squad, (97, 4))
    sim.step(1000)
    assert (sim.movers.states[squad] == ARRIVED).all()
    assert not squeezing(sim)


@pytest.mark.parametrize("count", [2, 5])
def test_a_squad_leaves_a_guarded_ladder_for_a_free_one(count):
    world, _ = shaft(3)
    world.paint([(8, 0, level) for level in range(3)], ow.Tile.LADDER)
    sim = simulation(world)
    sim.movers.spawn((4, 4, 2), radius=0.4, team=1)
    squad = sim.movers.spawn([(2, 6, 0)] * count, radius=0.3)
    sim.movers.send(squad, (2, 7, 2))
    sim.step(1500)
    assert (sim.movers.states[squad] == ARRIVED).all()


def test_one_that_is_stopped_half_way_up_climbs_down_and_obeys():
    sim = simulation(shaft(3)[0])
    sim.movers.send(sim.movers.spawn((4, 4, 0), radius=0.3), (7, 7, 2))
    sim.step(3)
    sim.movers.spawn((4, 4, 1), radius=0.45, team=1)
    sim.step(20)
    sim.movers.send(0, (1, 1, 0))
    heights = [sim.movers.positions[0, 2]]
    while sim.movers.states[0] != ARRIVED and sim.tick < 200:
        sim.step()
        heights.append(sim.movers.positions[0, 2])
    assert heights[0] > 0.9
    assert np.abs(np.diff(heights)).max() < 0.3
    assert sim.movers.cells[0].tolist() == [1, 1, 0]


@pytest.mark.parametrize("radius", [0.3, 0.45])
def test_an_idle_body_is_not_driven_down_a_whole_corridor(radius):
    sim = simulation(ow.World.flat(60, 1))
    sim.movers.send(sim.movers.spawn([(5, 0), (2, 0)], radius=radius)[1], (50, 0))
    assert settle(sim, 60) < 40
    assert sim.movers.positions[0, 0] < 15


@pytest.mark.parametrize("radii", [(0.45, 0.45), (0.3, 0.45), (0.45, 0.3)])
def test_an_idle_body_squeezes_out_of_a_dead_end_for_one_that_is_sent_there(radii):
    sim = simulation(ow.parse_map("...###/....../...###"))
    sim.movers.send(sim.movers.spawn([(0, 1), (5, 1)], radius=radii)[0], (5, 1))
    sim.step(300)
    assert sim.movers.cells[0, 0] == 5 > sim.movers.cells[1, 0]
    assert_at_rest(sim)


@pytest.mark.parametrize("formation", [False, True])
def test_an_army_waits_at_a_held_line_and_goes_on_when_that_is_gone(formation):
    sim = simulation(ow.World.flat(36, 8))
    line = sim.movers.spawn(block(15, 0, 1, 8), radius=0.3, team=1)
    army = sim.movers.spawn(block(4, 0, 6, 8), 3, radius=0.25)
    sim.movers.send(army, (28, 4), formation=formation)
    sim.step(900)
    assert (sim.movers.states[army] == STUCK).all()
    assert sim.movers.positions[army, 0].max() < 15
    if not formation:
        assert_at_rest(sim)
    sim.movers.remove(line)
    sim.step(600)
    assert all_arrived(sim)


@pytest.mark.parametrize("seed", range(4))
def test_a_crowd_that_has_wedged_itself_at_a_guarded_door_gets_through_once_that_is_free(seed):
    costs = np.full((13, 30), 10)
    costs[:6, 12:14] = costs[7:, 12:14] = 0
    sim = simulation(ow.World.from_costs(costs))
    guard = sim.movers.spawn((12, 6), radius=0.45, team=1)
    crowd = sim.movers.spawn(block(2, 4, 4, 5), 2, radius=np.random.default_rng(seed).uniform(0.2, 0.45, 20))
    sim.movers.send(crowd, (24, 6), formation=bool(seed % 2))
    sim.step(900)
    sim.movers.remove(guard)
    settle(sim, 60)
    assert all_arrived(sim)


@pytest.mark.parametrize("count", [12, 16])
def test_a_queue_that_covers_a_side_door_takes_it(count):
    costs = np.full((15, 30), 10)
    costs[:, 8:22] = 0
    costs[4, 8:22] = costs[4:12, 14] = costs[11, 14:22] = 10
    sim = simulation(ow.World.from_costs(costs))
    sim.movers.send(sim.movers.spawn([(3, 5)] * count, 2, radius=0.3), (26, 5))
    sim.movers.spawn((18, 4), radius=0.48, team=1)
    settle(sim, 120)
    assert (sim.movers.states[:count] == ARRIVED).all()


@pytest.mark.parametrize("seed", range(7))
def test_an_army_gets_through_a_gap_of_one_in_a_line(seed):
    sim, rng = simulation(ow.World.flat(30, 13)), np.random.default_rng(seed)
    army = sim.movers.spawn(block(2, 3, 3, 8), rng.uniform(1, 3), radius=rng.uniform(0.2, 0.45, 24))
    line = sim.movers.spawn(block(13, 0, 1, 13), radius=rng.uniform(0.35, 0.48), team=1)
    sim.movers.send(army, (24, 6), formation=bool(seed % 2))
    sim.step(600)
    sim.movers.remove(line[2 * seed])
    settle(sim, 120)
    assert (sim.movers.states[army] == ARRIVED).all()


def test_one_that_has_come_back_from_a_guarded_link_waits_and_is_crowded():
    sim = simulation(ow.parse_map("....##....."))
    sim.world.add_link((3, 0), (8, 0), 3)
    sim.movers.send(sim.movers.spawn([(0, 0), (8, 0)], radius=0.3, team=[0, 1])[0], (10, 0))
    sim.step(200)
    assert not len(sim.step(600).entered_link)
    assert sim.movers.why_stuck(0) is ow.Status.CROWDED


def test_more_followers_than_fit_come_to_rest():
    sim = simulation(ow.World.flat(20, 16))
    leader = sim.movers.spawn((10, 8), radius=0.4)
    sim.movers.follow(sim.movers.spawn([(2, 8)] * 8, 2, radius=0.4), leader)
    sim.step(900)
    assert 5 <= np.count_nonzero(sim.movers.states == ARRIVED) < 8
    assert_at_rest(sim)


def test_a_formation_strings_out_along_a_corridor():
    costs = np.full((9, 30), 10)
    costs[:4, 12:] = costs[5:, 12:] = 0
    sim = simulation(ow.World.from_costs(costs))
    sim.movers.send(sim.movers.spawn(block(2, 3, 4, 3), radius=0.4), (22, 4), formation=True)
    assert len(np.unique(sim.movers.goals, axis=0)) == 12
    sim.step(2000)
    assert all_arrived(sim)
    assert_at_rest(sim)


def test_wide_bodies_whose_places_are_cut_off_get_places_that_are_far_enough_apart():
    costs = np.full((40, 50), 10)
    costs[:, 40] = 0
    sim = simulation(ow.World.from_costs(costs))
    ids = sim.movers.spawn(3 * block(1, 4, 4, 4), radius=1.4, walker=ow.Walker(width=3))
    sim.movers.send(ids, (37, 20), formation=True)
    assert pdist(sim.movers.goals).min() >= 2.8


def test_a_heap_finds_room_between_the_centres_of_cells():
    sim = simulation(ow.World.flat(15, 15))
    sim.movers.spawn([(7, 7)] * 300, radius=0.3)
    assert pdist(sim.movers.positions).min() > 0.599


def test_a_formation_fills_a_room_and_not_the_ground_behind_its_walls():
    costs = np.full((16, 30), 10)
    costs[5:10, 18:23] = 0
    costs[6:9, 19:22] = costs[7, 18] = 10
    sim = simulation(ow.World.from_costs(costs))
    sim.movers.send(sim.movers.spawn(block(2, 5, 5, 5)), (20, 7), formation=True)
    assert np.abs(sim.movers.goals[:, :2] - (20, 7)).max(axis=0).tolist() == [2, 1]


def test_a_body_of_even_width_does_not_jump_at_a_seam():
    sim = ow.Simulation(ow.World.planet(32 / np.pi, 16), tick_seconds=0.05)
    sim.movers.spawn((0, 8, 8), 2, radius=0.8, walker=ow.Walker(width=2))
    trail = [sim.movers.positions[0]]
    for face in (2, 4, 1, 3, 5, 0):
        sim.movers.send(0, (face, 8, 8))
        while not all_arrived(sim):
            sim.step()
            trail.append(sim.movers.positions[0])
            assert sim.tick < 4000
    assert np.linalg.norm(np.diff(trail, axis=0), axis=1).max() < 0.25
