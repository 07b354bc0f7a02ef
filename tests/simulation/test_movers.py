"""How one mover walks, and the calls that add, send and remove movers."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Tile
from tests.routing.worlds import ALGORITHMS, WALKERS, countryside, drawn, random_scene
from tests.simulation.crowds import all_arrived, cell, finish, journey, mainland, visited


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_mover_never_enters_the_dear_cells_that_its_route_avoids(algorithm):
    sim = journey(drawn(".XXX./....."), (0, 0), (4, 0), algorithm=algorithm)
    trail = finish(sim)
    assert visited(trail).isdisjoint({(1, 0), (2, 0), (3, 0)})
    assert len(trail) == math.ceil(4.8284 / 1.4 * 60)


def test_a_fast_mover_neither_overshoots_nor_arrives_twice():
    sim = journey(ow.World.flat(11, 1), (0, 0), (10, 0), speed=180)
    ticks = [(sim.step().arrived.tolist(), sim.movers.positions[0, 0]) for _ in range(6)]
    assert [arrived for arrived, _ in ticks] == [[], [], [], [0], [], []]
    assert [x for _, x in ticks] == pytest.approx([3, 6, 9, 10, 10, 10])


def test_a_mover_goes_round_mud_and_takes_a_road():
    assert visited(finish(journey(drawn(".mmmmm./......."), (0, 0), (6, 0)))) >= {(2, 1), (3, 1), (4, 1)}
    assert (6, 1) in visited(finish(journey(drawn("............./_____________"), (0, 0), (12, 0))))


@pytest.mark.parametrize(("snow", "cost"), [(0, 10), (1, 12), (2, 13), (3, 17)])
def test_snow_slows_a_mover_by_its_cost(snow, cost):
    sim = journey(ow.World.flat(20, 1), (0, 0), (19, 0), speed=2, refresh="never")
    sim.step()
    sim.world.set_snow(np.ones((1, 20), bool), snow)
    before = sim.movers.positions[0, 0]
    sim.step(60)
    assert sim.movers.positions[0, 0] - before == pytest.approx(2 * 10 / cost)


def test_a_slope_slows_a_mover_and_lifts_it_evenly():
    sim = journey(ow.World.flat(20, 3, heights=np.tile(np.arange(20.0), (3, 1))), (2, 1), (19, 1), speed=2)
    for tick in range(1, 100):
        sim.step()
        assert sim.movers.positions[0] == pytest.approx([2 + tick / 60, 1, 2 + tick / 60])


@pytest.mark.parametrize("size", [(45, 37), 14, 3])
@pytest.mark.parametrize("kind", WALKERS)
def test_a_lone_mover_takes_its_smoothed_cost_over_its_speed(size, kind):
    scene = random_scene(len(kind), size, levels=range(2), links=2, clutter=0 if kind == "wide" else 0.05)
    if WALKERS[kind].boat:
        scene.flood()
    world = scene.world
    navigator, random = ow.Navigator(world, WALKERS[kind]), np.random.default_rng(0)
    # Stepping only the movers keeps the water and the snow where the routes found them.
    sim = ow.Simulation(world)
    for start, goal in random.choice(mainland(navigator), (6, 2)):
        route = navigator.route(start, goal)
        ids = sim.movers.spawn(start, max(route.smooth_cost, 1e-6) / 199.5 * 60, walker=WALKERS[kind])
        sim.movers.send(ids, goal)
        ticks = next(tick for tick in range(1, 400) if len((sim._traffic.step(sim.profile) or ow.Events()).arrived))
        assert ticks == (200 if route.smooth_cost else 1)
        assert sim.movers.positions[0] == pytest.approx(route.positions[-1])
        sim.movers.remove(ids)


def test_journeys_are_quicker_than_with_uniform_cost():
    times = []
    for uniform_cost in (False, True):
        sim = ow.Simulation(ow.World.from_costs(countryside(1, 128)), uniform_cost=uniform_cost)
        starts, goals = np.random.default_rng(0).choice(mainland(sim.navigator), (2, 40))
        sim.movers.send(sim.movers.spawn(starts, 20), goals)
        times.append(sum(sim.tick * count for count in (len(sim.step().arrived) for _ in range(900))))
        assert all_arrived(sim)
    assert times[0] < 0.95 * times[1]


def test_a_mover_crosses_seams_and_a_cube_corner_at_an_even_pace():
    world = ow.World.planet(20, 16)
    for start, goal in [((4, 12, 12), (0, 3, 15)), ((4, 13, 13), (2, 15, 3)), ((4, 8, 8), (5, 8, 2))]:
        sim = journey(world, start, goal, speed=6)
        positions = [sim.movers.positions[0]]
        while not len(sim.step().arrived):
            positions.append(sim.movers.positions[0])
            assert world.cell_at(ow.Point(*positions[-1])) == cell(sim)
        assert np.linalg.norm(positions, axis=1) == pytest.approx(20)
        assert np.linalg.norm(np.diff(positions, axis=0), axis=1) == pytest.approx(0.1, rel=0.005)


@pytest.mark.parametrize("levels", [(".H.", "_H_"), (".>#", "..."), ("#<.", "...")])
def test_a_mover_climbs_ladders_and_ramps_without_a_jump(levels):
    start, goal = ((2, 0, 0), (0, 0, 1)) if levels[0][0] == "#" else ((0, 0, 0), (2, 0, 1))
    sim = journey(drawn(*levels), start, goal, speed=1)
    for end in (goal, start):
        sim.movers.send(0, end)
        positions = [sim.movers.positions[0]]
        while not len(sim.step().arrived):
            positions.append(sim.movers.positions[0])
        assert cell(sim) == end
        assert np.abs(np.diff(positions, axis=0)).max() < 0.04


def test_a_mover_on_a_ladder_finishes_it_before_it_turns_back():
    sim = journey(drawn(".H", "_H"), (1, 0, 0), (0, 0, 1), speed=1)
    sim.step(20)
    sim.movers.send(0, (0, 0, 0))
    assert finish(sim)[:, 0, -1].max() == 1
    assert cell(sim) == (0, 0, 0)


def test_a_mover_takes_a_link_in_the_time_that_it_costs():
    world = ow.World.flat(10, 1)
    world.add_link((0, 0), (9, 0), 0.5)
    trail = finish(journey(world, (2, 0), (8, 0), speed=1))
    assert len(trail) == 210
    assert visited(trail) == {(2, 0), (1, 0), (0, 0), (9, 0), (8, 0)}


def test_adjacent_stops_beside_a_solid_goal():
    sim = journey(drawn("....#"), (0, 0), (4, 0), adjacent=True)
    finish(sim)
    assert (cell(sim), all_arrived(sim)) == ((3, 0, 0), True)


def test_a_boat_is_not_slowed_by_the_ground_under_it():
    world = ow.World.from_costs(np.full((1, 41), 50), sea_level=2)
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn((0, 0), 10, walker=WALKERS["boat"]), (40, 0))
    assert len(finish(sim)) == 4 * 60


def test_a_wide_mover_that_was_stuck_goes_on_until_it_touches_its_goal():
    world = drawn("....#....../....#.....#/....#......")
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn((1, 1), 10, walker=WALKERS["wide"]), (10, 1), adjacent=True)
    sim.step(20)
    assert sim.movers.states[0] == MoverState.STUCK
    world.paint([(4, y) for y in range(3)], Tile.AIR)
    sim.step(90)
    assert all_arrived(sim)
    assert sim.movers.cells.tolist() == [[8, 1, 0]]


def test_several_kinds_share_a_simulation():
    world = drawn("#########/.mmmmmmm./........./#########/~~~~~~~~~")
    sim = ow.Simulation(world)
    sim.movers.spacing = 0
    for start, walker in (((0, 1), None), ((0, 1), ow.Walker(costs={"mud": 10})), ((0, 4), ow.Walker(boat=True))):
        sim.movers.send(sim.movers.spawn(start, walker=walker), (8, start[1]))
    trail = finish(sim)
    assert all_arrived(sim)
    assert [(4, 1) in visited(trail[:, row]) for row in range(2)] == [False, True]
    assert sim.movers.positions[2, 2] == pytest.approx(world.water_depth((8, 4)))


def test_a_mover_can_be_redirected_stopped_and_sped_up_on_its_way():
    sim = journey(ow.World.flat(30, 30), (0, 0), (29, 7))
    sim.step(100)
    before = sim.movers.positions
    sim.movers.send(0, (0, 20))
    sim.movers.set_speed(0, 6)
    sim.step()
    assert np.linalg.norm(sim.movers.positions - before) == pytest.approx(0.1)
    assert sim.movers.waypoints(0).tolist() == sim.movers.goals.tolist() == [[0, 20, 0]]
    sim.movers.stop(0)
    before = sim.movers.positions
    assert len(sim.step(600).arrived) == 0
    assert (sim.movers.positions == before).all()
    assert (sim.movers.states.tolist(), sim.movers.speeds.tolist()) == ([MoverState.IDLE], [6])


def test_an_order_that_is_repeated_in_every_tick_changes_nothing():
    repeated, once = (journey(drawn("..#../..#../....."), (0, 0), (4, 0)) for _ in range(2))
    for _ in range(100):
        repeated.movers.send(0, (4, 0))
        repeated.step()
    once.step(100)
    assert repeated.state_hash() == once.state_hash()


def test_a_mover_that_is_sent_to_its_own_cell_arrives_at_once():
    assert journey(ow.World.flat(2, 2), (1, 1), (1, 1)).step().arrived.tolist() == [0]


def test_ids_are_never_used_again_and_a_removed_one_is_refused():
    sim = ow.Simulation(ow.World.flat(12, 12, origin=(-3, 5)))
    movers = sim.movers
    movers.send(movers.spawn([(-3, y) for y in range(5, 17)], 6), [(8, y) for y in range(5, 17)])
    for gone in ([3], [0, 0, 11], [5, 6, 7]):
        sim.step(10)
        movers.remove(gone)
        for call in (movers.remove, movers.stop, movers.waypoints, lambda ids: movers.send(ids, (0, 5))):
            with pytest.raises(ow.UnknownIdError, match=f"mover {gone[0]} has been removed"):
                call(gone[0])
    assert movers.spawn((0, 5)).tolist() == [12]
    assert sim.step(100).arrived.tolist() == [1, 2, 4, 8, 9, 10]
    assert (movers.ids.tolist(), len(movers)) == ([1, 2, 4, 8, 9, 10, 12], 7)
    assert movers.cells[:, 1].tolist() == [6, 7, 9, 13, 14, 15, 5]


def test_a_simulation_goes_on_with_no_movers():
    sim = journey(ow.World.flat(5, 5), (0, 0), (4, 4))
    sim.movers.remove(0)
    sim.movers.send(sim.movers.spawn([]), [])
    sim.world.paint((0, 0), Tile.WALL)
    assert not any(map(len, vars(sim.step(20)).values()))
    assert sim.movers.positions.shape == sim.movers.cells.shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda movers: movers.spawn([(0, 0), (9, 0)]), r"cells \(9, 0\) is outside"),
        (lambda movers: movers.spawn(None), "cells must be"),
        (lambda movers: movers.spawn((0, 0), -0.5), "speed is -0.5"),
        (lambda movers: movers.spawn((0, 0), math.nan), "speed is nan"),
        (lambda movers: movers.spawn((0, 0), [1, 2]), "speed has shape"),
        (lambda movers: movers.spawn((0, 0), walker="boat"), "walker must be a Walker"),
        (lambda movers: movers.send([0, 7], (1, 1)), "mover 7 was never spawned"),
        (lambda movers: movers.send(0.5, (1, 1)), "mover 0.5 was never"),
        (lambda movers: movers.send([True], (1, 1)), "ids must be"),
        (lambda movers: movers.send(0, [(1, 1), (2, 2)]), "goals has 2 cells"),
        (lambda movers: movers.send(0, (1, -1)), r"goals \(1, -1\) is outside"),
        (lambda movers: movers.send(0, (1, 1), adjacent=1), "adjacent must be"),
        (lambda movers: movers.remove([0, -1]), "mover -1 was never"),
        (lambda movers: movers.remove(math.nan), "mover nan was never"),
        (lambda movers: movers.set_speed(0, -1), "speed is -1"),
        (lambda movers: setattr(movers, "spacing", 3), "spacing must be"),
        (lambda movers: setattr(movers, "plan_budget", 0), "plan_budget must be"),
        (lambda movers: setattr(movers, "refresh_budget", 1.5), "refresh_budget must be"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    sim = journey(ow.World.flat(5, 5), (0, 0), (4, 4))
    before = sim.state_hash()
    with pytest.raises(ow.OrbwayError, match=message):
        call(sim.movers)
    assert sim.state_hash() == before


def test_arrays_are_copies():
    sim = journey(ow.World.flat(5, 5), (0, 0), (4, 4))
    before = sim.state_hash()
    for name in ("ids", "cells", "goals", "states", "speeds", "waiting", "positions", "interpolated_positions"):
        getattr(sim.movers, name)[...] = 3
    assert sim.state_hash() == before


def test_interpolated_positions_move_evenly_at_any_frame_rate():
    sim = journey(ow.World.flat(30, 1), (0, 0), (29, 0), speed=3)
    sim.step()
    for frame in range(1, 200):
        sim.advance(1 / 144)
        assert sim.movers.interpolated_positions[0, 0] == pytest.approx(3 * frame / 144)


def test_threads_that_build_the_hierarchy_within_a_tick_change_nothing():
    def hash_after_planning(threads):
        sim = ow.Simulation(ow.World.flat(600, 200), threads=threads)
        sim.movers.plan_budget = 10**6
        sim.movers.send(sim.movers.spawn((0, 0)), (1, 1))
        sim.step()
        sim.movers.send(sim.movers.spawn([(0, y) for y in range(0, 200, 5)]), [(599, y) for y in range(199, 0, -5)])
        sim.step(3)
        return sim.state_hash()

    assert hash_after_planning(2) == hash_after_planning(1)
