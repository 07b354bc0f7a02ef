"""Planning keeps to its budget, on any world and at any length of tick."""

import gc
import pickle
import weakref
from functools import partial

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Status, Tile
from tests.routing.worlds import countryside, forget_land, maze, path
from tests.simulation.crowds import all_arrived, cell, finish, mainland
from tests.simulation.test_lazy_movers import earth, hills


def ring_round(face, u, v, radius):
    span = range(-radius, radius + 1)
    return [(face, u + across, v + down) for across in span for down in span if radius in (abs(across), abs(down))]


def land_made_in_each_tick(sim, ticks):
    counts = [sim.world.loaded_chunks]
    for _ in range(ticks):
        sim.step()
        counts.append(sim.world.loaded_chunks)
    return np.diff(counts)


@pytest.mark.parametrize(("apart", "radius", "ticks"), [(20, 1, 3), (60, 20, 15), (900, 2, 40), (900, 30, 90)])
def test_a_walled_in_goal_on_the_earth_is_unreachable_within_the_budget(apart, radius, ticks):
    world = earth()
    world.paint(ring_round(4, 5000 + apart, 5000, radius), Tile.WALL)
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn((4, 5000, 5000)), (4, 5000 + apart, 5000))
    assert land_made_in_each_tick(sim, ticks).max() <= 40
    assert sim.movers.why_stuck(0) is Status.UNREACHABLE
    world.paint((4, 10, 10), Tile.WALL)
    assert land_made_in_each_tick(sim, 300).max() <= 40
    assert sim.movers.why_stuck(0) is Status.UNREACHABLE
    world.paint(ring_round(4, 5000 + apart, 5000, radius), Tile.AIR)
    sim.movers.set_speed(0, 300)
    assert sim.step(700).arrived.tolist() == [0]


@pytest.mark.parametrize("algorithm", ["hpa", "astar"])
@pytest.mark.parametrize("apart", [20, 200])
def test_a_navigator_finds_a_goal_walled_in_at_once(algorithm, apart):
    world, goal = earth(), (4, 5000 + apart, 5000)
    world.paint(ring_round(*goal, 3), Tile.WALL)
    nav = ow.Navigator(world)
    assert nav.route((4, 5000, 5000), goal, algorithm).status is Status.UNREACHABLE
    # Near a corner of the cube, cells are skewed.
    assert nav.route((4, 5000, 5000), goal, algorithm, partial=True).cells[-1].tolist() == [4, goal[1] - 4, 4998, 0]
    assert nav.why_unreachable((4, 5000, 5000), goal) == "a wall"
    assert np.isinf(nav.cost_matrix([(4, 5000, 5000), goal])[0, 1])
    assert world.loaded_chunks < 2000


def test_a_mover_that_may_fall_short_stops_outside_the_walls():
    world = earth()
    middle = world.shape[-1] // 2
    world.paint(ring_round(4, middle + 40, middle + 1, 3), Tile.WALL)
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn([(4, middle, middle)] * 3, 40), (4, middle + 40, middle + 1), partial=True)
    finish(sim, 200)
    assert all_arrived(sim)
    assert (np.sort(np.abs(sim.movers.cells[:, 1:3] - (middle + 40, middle + 1))) == (0, 4)).all()


def test_scattered_movers_all_set_out_within_five_seconds_and_then_arrive():
    sim, random = ow.Simulation(earth()), np.random.default_rng(0)
    starts = np.c_[random.integers(6, size=60), random.integers(10**6, 9 * 10**6, (60, 2))]
    sim.movers.send(sim.movers.spawn(starts), starts + np.array([0, 240, 320]))
    assert land_made_in_each_tick(sim, 180).max() <= 40
    assert not len(sim.movers.waiting)
    assert (sim.movers.velocities != 0).any(axis=1).all()
    sim.movers.remove(sim.movers.ids[:-6])
    sim.movers.set_speed(sim.movers.ids, 100)
    finish(sim)
    assert all_arrived(sim)


def test_a_mover_sets_out_while_a_long_journey_is_planned_and_lets_others_pass(tmp_path):
    costs = np.full((400, 5000), 100, np.uint8)
    costs[300] = 10
    np.save(tmp_path / "costs.npy", costs)
    sim = ow.Simulation(ow.load(tmp_path / "costs.npy", kind="costs", memory_budget=2**25))
    assert sim.world.is_lazy
    far, near = sim.movers.spawn([(5, 5), (5, 200)], 10)
    sim.movers.send(far, (4990, 5))
    sim.step(10)
    sim.movers.send(near, (105, 200))
    sim.step(170)
    assert not len(sim.movers.waiting)
    sim.movers.set_speed([far, near], 3000)
    finish(sim)
    assert all_arrived(sim)


def sliced(world, starts, goal, **options):
    sim = ow.Simulation(world, algorithm="astar", **options)
    sim.movers.plan_budget = 480
    sim.movers.send(sim.movers.spawn(starts, 0), goal)
    return sim


def uneven_maze():
    """Jumps would cross a plain one within a tick."""
    random = np.random.default_rng(0)
    return ow.World.from_costs((maze(random, 255, 255) > 0) * random.integers(10, 20, (255, 255)))


def test_a_long_search_is_spread_over_ticks_and_finds_the_cheapest_way():
    world = uneven_maze()
    sim = sliced(world, (0, 0), (254, 254))
    while len(sim.movers.waiting):
        sim.step()
    assert 4 < sim.tick < 30
    assert path(sim.movers.waypoints(0)) == path(sim.navigator.nearest((0, 0), [(254, 254)] * 2).waypoints[1:])


def test_a_crowd_whose_field_is_too_large_for_a_tick_shares_one_search():
    world = ow.World.from_costs(countryside(1, 400))
    starts = np.random.default_rng(0).choice(mainland(nav := ow.Navigator(world)), 301)
    sim = sliced(world, starts[1:], starts[0])
    while len(sim.movers.waiting):
        sim.step()
        assert sim.tick < 400
    sim.movers.set_speed(sim.movers.ids, 600)
    slowest = nav.cost_field(starts[0]).cost_at(starts).max() / 600 * 60
    sim.movers.spacing = 0
    assert len(finish(sim)) <= slowest + 2
    assert all_arrived(sim)


def on_earth(_, x, y):
    return 4, 7000 + x, 7000 + y


def on_flat(world, x, y):
    return ow.Navigator(world).snap((x, y))


@pytest.mark.parametrize("lazy", [False, True], ids=["whole", "lazy"])
def test_a_search_goes_on_alike_across_saves_edits_and_rain(lazy, tmp_path):
    hashes = []
    for disturbed in (False, True):
        world = earth() if lazy else ow.World.from_costs(countryside(2, 300))
        place = partial(on_earth if lazy else on_flat, world)
        sim = sliced(world, [place(5, 5), place(5, 9), place(280, 30)], place(190, 160))
        sim.movers.plan_budget = 2400 if lazy else 160
        sim.movers.set_speed(sim.movers.ids, 80)
        sim.weather.rain()
        walls, searching = [[place(170 - 9 * turn, y) for y in range(100, 200)] for turn in range(12)], 0
        for wall in walls:
            sim.step(4)
            sim.world.paint(wall, Tile.WALL)
            searching += "movers.search.back.cells" in sim._state()
            if disturbed:
                ow.save(sim, tmp_path / "sim.orbway")
                sim = ow.load(tmp_path / "sim.orbway", **({"heights": hills} if lazy else {}))
                forget_land(sim.world)
        assert searching > 3
        sim.step(30)
        hashes.append(sim.state_hash())
    assert hashes[0] == hashes[1]
    sim.movers.plan_budget = 4000
    finish(sim)
    assert all_arrived(sim)


@pytest.mark.parametrize("key", ["back.cells", "back.labels", "back.waiting", "back.room", "cells", "id"])
def test_a_damaged_search_is_refused(key):
    sim = sliced(uneven_maze(), (0, 0), (254, 254))
    sim.step(2)
    state, name = sim._state(), f"movers.search.{key}"
    with pytest.raises(ow.FormatError, match="damaged"):
        ow.Simulation._from_state(sim.world, state | {name: -1 - state[name]})


def test_budgets_grow_with_the_length_of_a_tick():
    sim, random = ow.Simulation(ow.World.from_costs(countryside(0, 256)), tick_seconds=1), np.random.default_rng(0)
    starts, goals = random.choice(mainland(sim.navigator), (2, 1000))
    sim.movers.send(sim.movers.spawn(starts), goals)
    sim.step(2)
    assert not len(sim.movers.waiting)
    assert (sim.movers.plan_budget, sim.movers.refresh_budget) == (240_000, 480)


def test_tables_go_with_their_last_movers():
    sim, tables = ow.Simulation(ow.World.flat(32, 32)), []
    (stayer,) = sim.movers.spawn((0, 0), 0.1, walker=ow.Walker(height=2))
    for penalty in range(12):
        ids = sim.movers.spawn([(1, 1), (2, 2)], walker=ow.Walker(slope_penalty=penalty))
        sim.movers.send([*ids, stayer], (31, 31))
        sim.step()
        tables.append(weakref.ref(sim._traffic.kinds[-1].cache.tables))
        sim.movers.remove(ids)
    gc.collect()
    assert sum(held() is not None for held in tables) <= 2
    assert sim._state()["movers.kinds"] == 1


def test_a_kind_that_comes_back_plans_as_a_new_one_would():
    hashes = []
    for reloaded in (False, True):
        sim = ow.Simulation(ow.World.flat(64, 64), refresh="never")
        first, _ = sim.movers.spawn((0, 0)), sim.movers.spawn((9, 9), walker=ow.Walker(width=2))
        sim.step()
        sim.movers.remove(first)
        sim.world.paint([(30, y) for y in range(60)], Tile.BUSH)
        sim.step()
        sim = pickle.loads(pickle.dumps(sim)) if reloaded else sim
        sim.movers.send(sim.movers.spawn((0, 50), 30), (63, 58))
        sim.step(20)
        hashes.append(sim.state_hash())
    assert hashes[0] == hashes[1]


@pytest.mark.parametrize("count", [3, 40], ids=["alone", "as a crowd"])
@pytest.mark.parametrize("terms", [{}, {"adjacent": True}, {"within": 3.0}], ids=["on", "beside", "near"])
def test_each_mover_goes_to_the_cheapest_of_some_goals(terms, count):
    sim, random = ow.Simulation(ow.World.from_costs(countryside(4, 96))), np.random.default_rng(count)
    starts, goals = np.split(random.choice(mainland(sim.navigator), count + 5, replace=False), [count])
    sim.movers.spacing = 0
    sim.movers.send(sim.movers.spawn(starts, 60), any_of=goals, **terms)
    sim.step(3)
    sim = pickle.loads(pickle.dumps(sim))
    finish(sim)
    assert all_arrived(sim)
    costs = sim.navigator.cost_matrix(starts, goals, **terms)
    chosen = [path(goals).index(goal) for goal in path(sim.movers.goals)]
    assert costs[np.arange(count), chosen] == pytest.approx(costs.min(axis=1), rel=0.02)
    assert not sim.navigator.cost_matrix(sim.movers.cells, goals, **terms)[np.arange(count), chosen].any()


def test_a_mover_takes_another_of_its_goals_when_one_is_shut_and_waits_when_all_are():
    sim = ow.Simulation(ow.World.flat(21, 1))
    sim.movers.send(sim.movers.spawn((6, 0), 6), any_of=[(20, 0), (0, 0)])
    sim.step(10)
    assert path(sim.movers.goals) == [(0, 0, 0)]
    sim.world.paint([(1, 0), (19, 0)], Tile.WALL)
    assert sim.step(20).stuck.tolist() == [0]
    sim.world.paint((19, 0), Tile.AIR)
    assert sim.step(200).arrived.tolist() == [0]
    assert cell(sim) == (20, 0, 0)


def test_on_the_earth_a_mover_goes_on_to_a_far_goal_when_the_near_ones_fail():
    world, goals = earth(), [(4, 5030, 5000), (4, 5000, 5400), (4, 4400, 5000)]
    for goal in goals[:2]:
        world.paint(ring_round(*goal, 2), Tile.WALL)
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn((4, 5000, 5000), 200), any_of=goals)
    events = sim.step(600)
    assert (events.arrived.tolist(), events.stuck.tolist(), cell(sim)) == ([0], [], (*goals[2], 0))


def test_a_queue_may_hold_choices():
    sim = ow.Simulation(ow.World.flat(21, 1))
    sim.movers.send(sim.movers.spawn((0, 0), 60), (15, 0))
    sim.movers.send(0, any_of=[(2, 0), (20, 0)], queue=True)
    sim = pickle.loads(pickle.dumps(sim))
    finish(sim)
    assert (cell(sim), sim.movers.states.tolist()) == ((20, 0, 0), [MoverState.ARRIVED])


@pytest.mark.parametrize("goals", [{}, {"goals": (1, 0), "any_of": [(2, 0)]}, {"any_of": []}])
def test_an_order_needs_goals_of_one_kind(goals):
    sim = ow.Simulation(ow.World.flat(3, 1))
    with pytest.raises(ow.OrbwayError, match="any_of"):
        sim.movers.send(sim.movers.spawn((0, 0)), **goals)


def test_goals_whose_ranges_are_too_much_for_a_tick_are_refused():
    sim, goals = ow.Simulation(ow.World.flat(64, 64)), [(x, 60) for x in range(64)]
    with pytest.raises(ow.LimitError, match="at most 32 metres for 64 goals"):
        sim.movers.send(sim.movers.spawn((0, 0), 60), any_of=goals, within=33)
    sim.movers.send(0, any_of=goals, within=32)
    finish(sim)
    assert cell(sim) == (0, 28, 0)
