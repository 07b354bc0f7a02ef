"""Every mover with a way and room gets there, and none says that it has arrived anywhere else."""

from collections import Counter

import numpy as np
import pytest

import orbway as ow
from benchmarks.scenes import (
    FAULTS,
    GROUNDS,
    MOST_OVERLAP,
    block,
    errands,
    fortress,
    overlap_of_rivals,
    play_scene,
    shaft,
    squeezing,
)
from tests.simulation.crowds import all_arrived, journey, settle


def bodies(world, starts, goals, radius=0.3, walker=None, tick_seconds=1 / 30, **terms):
    sim = ow.Simulation(world, tick_seconds=tick_seconds)
    sim.movers.send(sim.movers.spawn(starts, radius=radius, walker=walker), goals, **terms)
    return sim


def yard(width, height, walls):
    world = ow.World.flat(width, height)
    world.paint(walls, ow.Tile.WALL)
    return world


def on_level(cells, level):
    return np.c_[cells, np.full(len(cells), level)]


@pytest.mark.parametrize("ground", range(len(GROUNDS)), ids=lambda index: GROUNDS[index].__name__)
@pytest.mark.parametrize("guarded", [False, True])
def test_random_scenes_end_well(ground, guarded):
    seeds = range(ground, 8 * len(GROUNDS), len(GROUNDS))
    tally = sum((play_scene(seed, guarded=guarded) for seed in seeds), Counter())
    assert tally["arrived"] > 20
    assert not tally.keys() & set(FAULTS)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(139, id="wedged by a wall while it squeezes"),
        pytest.param(2863, id="its goal is where one without a way stands"),
        pytest.param(373, id="on a ladder with those who wait for room"),
        pytest.param(1774, id="two cells from its goal at a face's edge"),
        pytest.param(2491, id="nudged by a wall from beside its goal"),
        pytest.param(5750, id="sent to the antipode"),
    ],
)
def test_rare_scenes_end_well(seed):
    assert not play_scene(seed).keys() & set(FAULTS)


@pytest.mark.parametrize("radius", [0.3, 0.45])
def test_a_fortress_keeps_flowing(radius):
    assert min(errands(*fortress(), 20, 4, 2.5, radius)[0]) >= 0.45 * errands(*fortress(), 20, 2, 2.5, None)[0][1]


@pytest.mark.parametrize("levels", [3, 5])
def test_ten_go_up_a_shaft_and_ten_down(levels):
    world, halls = shaft(levels)
    sim = bodies(world, halls[:, :10].reshape(-1, 3), halls[::-1, 18:28].reshape(-1, 3))
    settle(sim, 200)
    assert all_arrived(sim)
    assert sim.movers.cells[:, 2].tolist() == [levels - 1] * 10 + [0] * 10


@pytest.mark.parametrize("radius", [0.2, 0.3, 0.5])
@pytest.mark.parametrize(
    ("world", "start", "goal", "walker"),
    [
        (lambda: yard(16, 16, [(7, 11), (6, 13)]), (2, 15), (14, 9), None),
        (lambda: ow.parse_map("..#../..#../##.../....."), (0, 1), (0, 3), ow.Walker(cut_corners=True)),
    ],
)
def test_a_lone_body_neither_paces_nor_freezes(world, start, goal, walker, radius):
    sim = bodies(world(), start, goal, radius, walker, 1 / 60)
    settle(sim, 15)
    assert sim.movers.positions[0, :2].tolist() == list(goal)


def test_a_body_goes_round_one_without_speed_at_a_corner():
    sim = bodies(yard(16, 10, block(8, 0, 4, 6)), (6, 3), (13, 3), tick_seconds=1 / 60)
    sim.movers.spawn((12, 6), 0, radius=0.3)
    settle(sim, 20)
    assert sim.movers.cells[:, :2].tolist() == [[13, 3], [12, 6]]


@pytest.mark.parametrize("seed", range(6))
def test_a_body_with_a_limit_uphill_gets_past_idle_ones(seed):
    rng, walker = np.random.default_rng(seed), ow.Walker(max_up=0.2)
    world = ow.World.flat(14, 14, heights=0.25 * np.arange(14) + 0.05 * rng.random((14, 14)))
    sim = bodies(world, (1, 6), (12, 7), walker=walker)
    route = ow.Navigator(world, walker).route((1, 6), (12, 7))
    sim.movers.spawn(route.cells[2:-2:3], radius=0.3)
    settle(sim, 20 + 2 * route.cost)
    assert sim.movers.cells[0, :2].tolist() == [12, 7]


def test_a_soft_mover_gets_past_one_that_stands_between_mud_and_a_wall():
    costs = np.full((6, 8), 10)
    costs[2, 6], costs[3, 5] = 0, 17
    sim = journey(ow.World.from_costs(costs), (6, 3), (2, 1), tick_seconds=0.1)
    sim.movers.spawn((4, 2))
    settle(sim, 8)
    assert sim.movers.cells[0, :2].tolist() == [2, 1]


@pytest.mark.parametrize("seed", range(4))
def test_soft_movers_cross_a_muddy_yard_among_idle_ones(seed):
    rng = np.random.default_rng(seed)
    world = ow.World.from_costs(rng.choice([0, 10, 17], (24, 24), p=[0.12, 0.58, 0.3]))
    sim = ow.Simulation(world, tick_seconds=0.1)
    cells = rng.permutation(np.argwhere(sim.navigator.islands().T == 1))
    ids = sim.movers.spawn(cells[:150])[:60]
    sim.movers.send(ids, cells[150:210])
    settle(sim, 90)
    assert (sim.movers.cells[ids, :2] == cells[150:210]).all()


@pytest.mark.parametrize(("count", "terms", "reach"), [(30, {"within": 5}, 5), (6, {"adjacent": True}, 1.5)])
def test_a_queue_spreads_out_and_is_never_arrived_out_of_place(count, terms, reach):
    sim = bodies(yard(50, 15, (40, 7)), block(0, 7, count, 1), (40, 7), **terms)
    for _ in range(500):
        sim.step(4)
        arrived = sim.movers.states == ow.MoverState.ARRIVED
        assert (np.linalg.norm(sim.movers.cells[arrived, :2] - (40, 7), axis=1) <= reach).all()
    assert all_arrived(sim)


def test_a_crowd_sent_beside_a_ladders_head_all_ends_upstairs():
    sim = bodies(shaft(2)[0], on_level(block(0, 0, 4, 5), 0), (5, 4, 1))
    settle(sim, 90)
    assert all_arrived(sim)
    assert (sim.movers.cells[:, 2] == 1).all()


def test_one_that_is_held_up_on_a_ladder_gets_those_at_its_head_to_make_room():
    world, halls = shaft(2)
    sim = bodies(world, halls[0, :20], (5, 4, 1), tick_seconds=1 / 60)
    settle(sim, 60)
    assert all_arrived(sim)


def test_those_without_room_are_crowded_and_go_on_when_there_is_some():
    sim = bodies(ow.parse_map("......####/.........#/......####"), block(0, 0, 1, 3), (9, 1), 0.45, adjacent=True)
    events = sim.step(30 * 30)
    assert len(events.arrived) == 1
    assert len(events.stuck) == 2
    assert [sim.movers.why_stuck(id) for id in events.stuck] == [ow.Status.CROWDED] * 2
    sim.movers.remove(events.arrived)
    assert len(sim.step(10 * 30).arrived) == 1


@pytest.mark.parametrize("idle", [1, 2])
def test_one_that_falls_short_in_a_dead_end_with_others_arrives_once(idle):
    sim = bodies(yard(5, 1, [(3, 0)]), (0, 0), (4, 0), 0.35, tick_seconds=0.1, partial=True)
    sim.movers.spawn([(2, 0)] * idle, radius=0.2)
    assert 0 in sim.step(200).arrived
    assert len(sim.step(200).arrived) == 0
    assert sim.movers.states[0] == ow.MoverState.ARRIVED


def test_small_bodies_pass_a_wide_one_that_stopped_short_of_their_goal():
    world = yard(26, 9, [(10, y) for y in range(9) if y != 4])
    sim = bodies(world, (4, 4), (22, 4), 1.2, ow.Walker(width=3), partial=True)
    settle(sim, 20)
    small = sim.movers.spawn(block(1, 3, 2, 3), radius=0.3)
    sim.movers.send(small, (22, 4))
    settle(sim, 80)
    assert all_arrived(sim)
    assert (sim.movers.cells[small, 0] >= 20).all()


def test_one_that_is_swept_down_a_corridor_walks_back():
    sim = bodies(ow.World.flat(40, 2), np.r_[[(14, 0)], block(0, 0, 8, 2)], np.r_[[(14, 0)], block(30, 0, 8, 2)], 0.45)
    settle(sim, 150)
    assert all_arrived(sim)
    assert sim.movers.cells[0, :2].tolist() == [14, 0]


@pytest.mark.parametrize("radius", [None, 0.3])
def test_those_that_lose_their_floor_set_out_again(radius):
    world, _ = shaft(2)
    sim = bodies(world, [(6, 6, 1), (7, 7, 1)], [(1, 1, 1), (7, 1, 1)], radius)
    settle(sim, 20)
    world.paint([(1, 1, 1), (7, 1, 1)], ow.Tile.AIR)
    sim.step(90)
    assert ow.MoverState.ARRIVED not in sim.movers.states
    world.paint([(1, 1, 1), (7, 1, 1)], ow.Tile.FLOOR)
    sim.step(30 * 30)
    assert sim.movers.cells.tolist() == [[1, 1, 1], [7, 1, 1]]


@pytest.mark.parametrize("radius", [None, 0.3])
def test_one_whose_corner_is_walled_off_on_its_way_arrives_at_another_side(radius):
    sim = bodies(yard(9, 9, (6, 6)), (0, 0), (6, 6), radius, adjacent=True)
    sim.step(30)
    sim.world.paint([(5, 6), (6, 5)], ow.Tile.WALL)
    assert sim.step(20 * 30).arrived.tolist() == [0]
    assert sim.movers.cells[0, :2].tolist() in ([7, 5], [7, 6], [5, 7], [6, 7])


def test_those_that_may_not_squeeze_overlap_by_little():
    assert max(map(overlap_of_rivals, [*range(18), 93, 227, 615, 696, 800, 1725])) <= MOST_OVERLAP


def test_a_crowd_in_a_corridor_comes_to_rest():
    sim = bodies(ow.World.flat(50, 4), block(0, 0, 20, 4), (40, 2), 0.25)
    settle(sim, 70)
    assert all_arrived(sim)
    assert not sim.movers.velocities.any()


def test_a_long_link_carries_many_at_once():
    world = yard(30, 9, block(9, 0, 10, 9))
    world.add_link((8, 4), (19, 4), 11)
    sim = bodies(world, block(2, 2, 4, 5), block(23, 2, 4, 5))
    assert settle(sim, 60) < 32
    assert all_arrived(sim)


def test_a_crowd_on_a_ramp_keeps_apart():
    world = ow.parse_map("level 0\n" + "......>#######\n" * 3 + "level 1\n" + "..............\n" * 3)
    sim = bodies(world, on_level(block(0, 0, 5, 3), 0), on_level(block(9, 0, 5, 3), 1))
    while not all_arrived(sim):
        sim.step(2)
        assert not squeezing(sim)
        assert sim.tick < 60 * 30
