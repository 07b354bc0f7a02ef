"""Orders beyond a plain goal: ranges, queues, targets, teleports and speed 0, and what movers report."""

import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Status, Tile
from tests.routing.worlds import WALKERS, drawn, random_scene
from tests.simulation.crowds import all_arrived, cell, finish, journey, mainland, visited

PICKY = ow.Walker(max_up=0.5)
"""It has steps that lead one way, so islands can't decide for it."""


def sent(world, starts, goals, speed=6, walker=None, **terms):
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn(starts, speed, walker=walker), goals, **terms)
    return sim


def apart(sim, a=0, b=1):
    return np.linalg.norm(sim.movers.positions[a] - sim.movers.positions[b])


def reach(sim):
    """The distance that a range measures between two movers: across, and by the rise between their cells."""
    world, places = sim.world, sim.movers.positions
    across = np.diff(places[:, :2], axis=0) if len(world.shape) == 2 else np.diff(places, axis=0)
    return np.hypot(np.linalg.norm(across), np.diff(world.ground(sim.movers.cells))[0])


def metres_across(world, cells, goal):
    places, aim = world.position(cells), world.position(goal)
    if len(world.shape) == 2:
        return np.linalg.norm((places - aim)[:, :2], axis=1)
    return world.radius * np.arctan2(np.linalg.norm(np.cross(places, aim), axis=1), places @ aim)


def small_earth():
    return ow.World.planet(6_371_000, 10_000_000)


# Partial


@pytest.mark.parametrize("walker", [None, PICKY])
@pytest.mark.parametrize(("goal", "end"), [((6, 1), (3, 1, 0)), ((4, 2), (3, 2, 0))])
@pytest.mark.parametrize("count", [1, 4, 30])
def test_partial_goes_as_close_as_it_can_and_arrives_there(count, goal, end, walker):
    sim = sent(drawn("....#../....#../....#.."), [(0, 0)] * count, goal, walker=walker, partial=True)
    events = sim.step(200)
    assert (sorted(events.arrived), events.stuck.tolist()) == (list(range(count)), [])
    assert visited(sim.movers.cells) == {end[:2]}
    assert visited(sim.movers.goals) == {goal}


def test_a_partial_crowd_on_two_islands_gets_closest_on_each():
    starts = [(0, 0)] * 10 + [(8, 2)] * 10
    for walker in (None, PICKY):
        sim = sent(drawn("...#.#.../...#.#.../...#.#..."), starts, (4, 1), walker=walker, partial=True)
        finish(sim)
        assert sim.movers.cells[:, 0].tolist() == [2] * 10 + [6] * 10


@pytest.mark.parametrize("walker", [None, PICKY])
def test_a_partial_mover_goes_all_the_way_when_that_opens_before_it_arrives(walker):
    sim = sent(drawn("." * 20 + "#.."), (0, 0), (22, 0), walker=walker, partial=True)
    sim.step(20)
    sim.world.paint((20, 0), Tile.DOOR)
    finish(sim)
    assert cell(sim) == (22, 0, 0)


def test_a_partial_mover_whose_way_closes_goes_up_to_the_wall():
    sim = sent(ow.World.flat(20, 1), (0, 0), (19, 0), partial=True)
    sim.step(10)
    sim.world.paint((12, 0), Tile.WALL)
    finish(sim)
    assert (cell(sim), all_arrived(sim)) == ((11, 0, 0), True)


# Within


@pytest.mark.parametrize("size", [(30, 26), 10])
@pytest.mark.parametrize("kind", ["plain", "hiker"])
def test_within_takes_the_cheapest_way_to_any_cell_in_range(size, kind):
    world, random = random_scene(4, size, levels=range(2), links=1).world, np.random.default_rng(1)
    navigator = ow.Navigator(world, WALKERS[kind])
    land, cells = mainland(navigator), world.cell_at(navigator.is_walkable())
    for start, goal in random.choice(land[land[:, -1] == 0], (6, 2)):
        within = random.uniform(1, 6) * world.cell_size
        rises = world.ground(cells) - world.ground(goal)
        ends = cells[np.hypot(metres_across(world, cells, goal), rises) <= within]
        sim = sent(world, start, goal, walker=WALKERS[kind], within=within, speed=0)
        sim._traffic.step(sim.profile)
        end = sim.movers.waypoints(0)[-1] if len(sim.movers.waypoints(0)) else sim.movers.cells[0]
        assert end.tolist() in ends.tolist()
        assert navigator.route(start, end).cost == pytest.approx(navigator.nearest(start, ends).cost)


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("walker", [None, PICKY])
def test_within_reaches_across_a_wall_and_not_farther(walker, count):
    world = drawn("......###.#")
    near, far = (sent(world, [(0, 0)] * count, (10, 0), walker=walker, within=within) for within in (5, 4.9))
    finish(near), finish(far)
    assert (visited(near.movers.cells), all_arrived(near)) == ({(5, 0)}, True)
    assert far.movers.why_stuck(0) is Status.UNREACHABLE
    world.paint((6, 0), Tile.AIR)
    assert len(far.step(300).arrived) == count


def test_within_can_differ_by_mover_and_one_in_range_stays():
    sim = sent(ow.World.flat(12, 1, cell_size=0.1), [(0, 0)] * 4, (11, 0), within=[0, 0.3, 0.7, 20])
    finish(sim)
    assert sim.movers.cells[:, 0].tolist() == [11, 8, 4, 0]


def test_the_floor_below_a_goal_is_not_within_range():
    sim = sent(drawn("....H", "____H"), (0, 0, 0), (0, 0, 1), within=2)
    finish(sim)
    assert cell(sim) == (2, 0, 1)


# Queues


def test_queued_orders_are_done_in_turn_and_arrival_comes_after_the_last():
    sim = sent(drawn(".....#/....../......"), (0, 0), (0, 2))
    sim.movers.send([0, 0], [(3, 2), (1, 0)], queue=True)
    sim.movers.send(0, (5, 0), adjacent=True, queue=True)
    stops = []
    while not len(sim.step().arrived):
        assert sim.movers.states[0] == MoverState.MOVING
        stops += [cell(sim)[:2]] * len(sim.movers.waiting)
    assert (stops, cell(sim)) == ([(0, 2), (3, 2), (1, 0)], (4, 0, 0))


def test_a_queued_order_begins_at_once_for_one_at_rest_and_waits_for_one_that_is_stuck():
    sim = ow.Simulation(drawn("...#."))
    ids = sim.movers.spawn([(0, 0), (0, 0)], 6)
    sim.movers.send(1, (4, 0))
    sim.movers.send(ids, (2, 0), queue=True)
    events = sim.step(60)
    assert (events.arrived.tolist(), events.stuck.tolist(), cell(sim, 1)) == ([0], [1], (0, 0, 0))
    sim.world.paint((3, 0), Tile.DOOR)
    sim.step(10)
    assert (4, 0) in visited(finish(sim))
    assert cell(sim, 1) == (2, 0, 0)


@pytest.mark.parametrize("order", ["send", "stop", "follow"])
def test_any_other_order_drops_the_queue(order):
    sim = sent(ow.World.flat(9, 9), (0, 0), (4, 0))
    sim.movers.send(0, (8, 8), queue=True)
    sim.movers.spawn((5, 0))
    getattr(sim.movers, order)(0, *{"send": [(4, 0)], "stop": [], "follow": [1]}[order])
    sim.step(200)
    assert cell(sim)[1] == 0


# Following


@pytest.mark.parametrize(
    ("make_world", "start", "first", "goal"),
    [
        (lambda: drawn("......#...../......#...../............"), (0, 0), (4, 0), (11, 0)),
        (lambda: drawn("....H.....", "____H_____"), (0, 0, 0), (2, 0, 0), (0, 0, 1)),
        (lambda: ow.World.flat(16, 3, heights=np.tile(np.arange(16) / 2, (3, 1))), (0, 0), (4, 1), (15, 2)),
        (lambda: ow.World.planet(10, 16), (4, 8, 8), (4, 12, 12), (0, 5, 10)),
        (small_earth, (4, 500, 500), (4, 504, 500), (4, 520, 510)),
    ],
)
def test_a_follower_keeps_up_and_rests_in_range_of_a_target_that_stops(make_world, start, first, goal):
    sim = ow.Simulation(make_world())
    follower, target = sim.movers.spawn([start, first], [9, 6])
    sim.movers.follow(follower, target, within=1.5)
    assert sim.step(60).arrived.tolist() == [follower]
    assert 1.3 < reach(sim) <= 1.5 + 1e-5
    sim.movers.send(target, goal)
    while not all_arrived(sim):
        sim.step()
        assert apart(sim) < 3.2
        assert sim.tick < 600
    sim.step(20)
    assert reach(sim) <= 1.5 + 1e-5
    assert sim.movers.cells[0, -1] == sim.movers.cells[1, -1]
    assert not any(map(len, vars(sim.step(30)).values()))


def test_a_follower_arrives_only_in_range_and_one_that_is_slower_never_waits():
    sim = ow.Simulation(ow.World.flat(60, 30))
    sim.movers.spacing = 0
    ids = sim.movers.spawn([(3, 2), (0, 0), (0, 3)], [3, 5, 2])
    sim.movers.send(0, (59, 29))
    sim.movers.follow(ids[1:], 0)
    catches = 0
    for _ in range(400):
        before = sim.movers.positions[2]
        if 1 in sim.step().arrived:
            catches += 1
            assert apart(sim) <= 1 + 1e-5
        assert np.linalg.norm(sim.movers.positions[2] - before) == pytest.approx(2 / 60, rel=0.05)
    assert catches > 3


def test_a_close_follower_walks_no_staircase():
    sim = ow.Simulation(ow.World.flat(40, 20))
    sim.movers.spawn([(2, 1), (0, 0)], [6, 9])
    sim.movers.send(0, (39, 19))
    sim.movers.follow(1, 0, within=2)
    trail = [sim.movers.positions[1] for _ in range(400) if sim.step() is not None]
    assert np.linalg.norm(np.diff(trail, axis=0), axis=1).sum() < 1.03 * np.linalg.norm(trail[-1] - trail[0])


def test_following_again_in_every_tick_changes_nothing():
    sims = [sent(ow.World.flat(20, 5), [(5, 0), (0, 4)], (19, 0), speed=[3, 9]) for _ in range(2)]
    for tick in range(100):
        for sim in sims[: 1 if tick else 2]:
            sim.movers.follow(1, 0)
        sims[0].step(), sims[1].step()
    assert sims[0].state_hash() == sims[1].state_hash()


def test_a_follower_is_stuck_while_its_target_is_out_of_reach():
    sim = ow.Simulation(drawn("....####...."))
    sim.movers.spawn([(0, 0), (11, 0)], 6)
    sim.movers.follow(0, 1)
    assert sim.step(30).stuck.tolist() == [0]
    sim.movers.teleport(1, (3, 0))
    assert sim.step(60).arrived.tolist() == [0]
    assert cell(sim) == (2, 0, 0)


def test_followers_of_one_that_is_removed_go_on_with_their_queues_or_become_idle():
    sim = ow.Simulation(ow.World.flat(30, 3))
    sim.movers.spawn([(29, 0), (0, 0), (0, 2), (0, 1)], 6)
    sim.movers.follow([1, 2, 3], [0, 0, 1])
    sim.movers.send(2, (3, 2), queue=True)
    sim.step(5)
    sim.movers.remove(0)
    sim.step(60)
    assert sim.movers.states.tolist() == [MoverState.IDLE, MoverState.ARRIVED, MoverState.ARRIVED]
    assert cell(sim, 1) == (3, 2, 0)


# Teleports and speed 0


def test_a_teleported_mover_goes_on_from_there_and_is_not_drawn_in_between():
    sim = sent(drawn("..#......"), [(0, 0), (3, 0), (8, 0)], (8, 0))
    sim.step(5)
    assert sim.movers.states.tolist() == [MoverState.STUCK, MoverState.MOVING, MoverState.ARRIVED]
    sim.movers.teleport([0, 1, 2], [(4, 0), (0, 0), (5, 0)])
    assert sim.movers.positions[:, 0].tolist() == sim.movers.interpolated_positions[:, 0].tolist() == [4, 0, 5]
    events = sim.step(90)
    assert (events.arrived.tolist(), events.stuck.tolist(), events.displaced.tolist()) == ([0], [1], [])
    assert (sim.movers.states[2], cell(sim, 2)) == (MoverState.IDLE, (5, 0, 0))


def test_a_mover_that_is_teleported_off_a_ladder_or_into_a_wall_lands_on_its_feet():
    sim = sent(drawn("#..H", "___H"), (3, 0, 0), (0, 0, 1), speed=1)
    sim.step(20)
    sim.movers.teleport(0, (0, 0, 0))
    assert sim.movers.positions.tolist() == [[0, 0, 0]]
    assert (sim.step().displaced.tolist(), cell(sim)) == ([0], (1, 0, 0))


def test_a_teleported_follower_comes_back():
    sim = ow.Simulation(ow.World.flat(20, 1))
    sim.movers.follow(sim.movers.spawn([(1, 0), (0, 0)], 9)[0], 1)
    sim.step(5)
    sim.movers.teleport(0, (19, 0))
    assert sim.step(200).arrived.tolist() == [0]
    assert apart(sim) <= 1 + 1e-5


@pytest.mark.parametrize("ticks", [0, 30, 90])
def test_at_speed_0_a_mover_stands_still_and_keeps_its_order(ticks):
    sim = sent(drawn(".H.", "_H_"), (0, 0, 0), (2, 0, 1), speed=1)
    sim.step(ticks)
    sim.movers.set_speed(0, 0)
    before = sim.movers.positions
    assert not any(map(len, vars(sim.step(100)).values()))
    assert sim.movers.positions == pytest.approx(before)
    sim = pickle.loads(pickle.dumps(sim))
    sim.movers.set_speed(0, 1)
    finish(sim)
    assert sim.tick - 100 == len(finish(sent(sim.world, (0, 0, 0), (2, 0, 1), speed=1)))


def test_movers_pass_one_that_stands_frozen_in_their_way_as_they_would_an_idle_one():
    ticks = []
    for frozen in (False, True):
        sim = sent(ow.World.flat(12, 3), [(0, 1), (4, 1)], (11, 1), speed=1.4)
        sim.step()
        sim.movers.set_speed(1, 0) if frozen else sim.movers.stop(1)
        while not len(sim.step().arrived):
            assert sim.tick < 2000
        ticks.append(sim.tick)
    assert ticks[1] == ticks[0]


# Reports


@pytest.mark.parametrize("walker", [None, PICKY])
@pytest.mark.parametrize("count", [1, 10])
def test_why_stuck_gives_the_status_of_the_search_and_keeps_it_up_to_date(count, walker):
    sim = ow.Simulation(drawn("..#.#"), rescue=False)
    ids = sim.movers.spawn([(0, 0)] * count + [(2, 0)], walker=walker)
    assert sim.movers.why_stuck(0) is None
    sim.movers.send(ids, (4, 0))
    sim.step()
    assert [sim.movers.why_stuck(id) for id in ids[-2:]] == [Status.GOAL_BLOCKED, Status.START_BLOCKED]
    sim.world.paint((4, 0), Tile.AIR)
    sim.step(40)
    assert sim.movers.why_stuck(0) is Status.UNREACHABLE
    sim.world.paint((2, 0), Tile.AIR)
    sim.step(70)
    assert sim.movers.why_stuck(0) is None


@pytest.mark.parametrize("speed", [2, 2000])
def test_entering_a_link_is_reported_once_and_a_ladder_is_none(speed):
    world = drawn("..#..H", "#####H")
    world.add_link((1, 0), (3, 0), 1)
    sim = sent(world, [(0, 0), (4, 0)], (5, 0, 1), speed=speed)
    entered = [(sim.step().entered_link.tolist(), cell(sim)) for _ in range(200)]
    assert [seen for seen in entered if seen[0]] == [([0], (1, 0, 0) if speed == 2 else (5, 0, 1))]


def test_events_tell_who_arrived_was_displaced_and_took_a_link():
    world = drawn("#..#.")
    world.add_link((2, 0), (4, 0), 1)
    events = sent(world, [(1, 0), (0, 0)], (4, 0)).step(90)
    for copy in (events, pickle.loads(pickle.dumps(events))):
        assert (sorted(copy.arrived), copy.stuck.tolist(), copy.displaced.tolist()) == ([0, 1], [], [1])
        assert sorted(copy.entered_link) == [0, 1]
    assert "displaced=array([1])" in repr(events)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda movers: movers.send(0, (1, 1), within=-1), "within is -1"),
        (lambda movers: movers.send(0, (1, 1), within=math.nan), "within is nan"),
        (lambda movers: movers.send(0, (1, 1), within=257), "from 0 to 256 metres"),
        (lambda movers: movers.send(0, (1, 1), within=[1, 2]), "within has shape"),
        (lambda movers: movers.send(0, (1, 1), within="far"), "within must hold numbers"),
        (lambda movers: movers.send(0, (1, 1), within=1, adjacent=True), "Give one of them"),
        (lambda movers: movers.send(0, (1, 1), partial=1), "partial must be"),
        (lambda movers: movers.send(0, (1, 1), queue="yes"), "queue must be"),
        (lambda movers: movers.follow([1, 0], 0), "Mover 0 can't follow itself"),
        (lambda movers: movers.follow(0, 7), "target_id: mover 7 was never"),
        (lambda movers: movers.follow(0, [1, 1]), "target_id has 2 ids"),
        (lambda movers: movers.follow(0, 1, within=None), "within must hold numbers"),
        (lambda movers: movers.teleport(0, (9, 9)), r"cells \(9, 9\) is outside"),
        (lambda movers: movers.teleport(0, [(1, 1), (2, 2)]), "cells has 2 cells"),
        (lambda movers: movers.why_stuck(5), "mover 5 was never"),
        (lambda movers: ow.Simulation(ow.World.flat(1, 1), rescue=0), "rescue must be"),
    ],
)
def test_a_bad_order_is_named_and_changes_nothing(call, message):
    sim = journey(ow.World.flat(5, 5), [(0, 0), (1, 0)], (4, 4))
    sim.movers.send(0, (2, 2), queue=True)
    before = sim.state_hash()
    with pytest.raises(ow.OrbwayError, match=message):
        call(sim.movers)
    assert sim.state_hash() == before


def test_orders_for_nobody_do_nothing():
    sim = journey(ow.World.flat(5, 5), (0, 0), (4, 4))
    before = sim.state_hash()
    sim.movers.send([], (1, 1), within=1, queue=True)
    sim.movers.follow([], 0)
    sim.movers.teleport([], (1, 1))
    assert sim.state_hash() == before


def test_orders_on_a_lazy_planet_outlast_the_dropping_of_patches_and_a_reload():
    hashes = []
    for disturbed in (False, True):
        sim = ow.Simulation(small_earth())
        sim.world.paint([(4, 530, 500), (4, 500, 500)], Tile.WALL)
        ids = sim.movers.spawn([(4, 500 + u, 500) for u in range(3)], 60)
        sim.movers.send(ids[0], (4, 530, 500), partial=True)
        sim.movers.send(ids[1], (4, 530, 500), within=20)
        sim.movers.send(ids[1], (4, 600, 500), queue=True)
        sim.movers.follow(ids[2], ids[1], within=3)
        for turn in range(4):
            sim.step(35)
            if disturbed:
                sim = pickle.loads(pickle.dumps(sim)) if turn == 1 else sim
                sim.world._store.begin_use()
                sim.world._store.drop_oldest(most=10**9)
        hashes.append(sim.state_hash())
    assert hashes[0] == hashes[1]
    assert all_arrived(sim)
    assert np.abs(sim.movers.cells[:2] - [(4, 530, 500, 0), (4, 600, 500, 0)]).sum(axis=1).tolist() == [1, 0]
    assert apart(sim, 1, 2) <= 3.01
