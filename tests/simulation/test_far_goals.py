"""Movers with far goals in lazy worlds."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Status, Tile

CELLS = 40_000
RADIUS = 2 * CELLS / math.pi
START, GOAL = (4, 20_000, 20_000), (4, 20_600, 20_100)


def hills(directions):
    return 3 * np.sin(directions[:, 0] * 900) * np.cos(directions[:, 1] * 700) - 50 * (np.abs(directions[:, 2]) < 0.5)


def sent(goal=GOAL, speed=120, **terms):
    sim = ow.Simulation(ow.World.planet(RADIUS, CELLS, heights=hills, sea_level=-9, memory_budget=2**25))
    sim.movers.send(sim.movers.spawn(START, speed), goal, **terms)
    return sim


def arrive(sim):
    """Gives the metres from the first mover to its goal."""
    for _ in range(200):
        events = sim.step(10)
        assert not len(events.stuck)
        if len(events.arrived):
            return math.dist(sim.movers.cells[0][1:3], sim.movers.goals[0][1:3])
    pytest.fail("nobody arrived")


def wall(u, reach):
    return [(4, u, v) for v in range(20_050 - reach, 20_050 + reach)]


def test_a_mover_sets_out_within_the_budget_and_never_stops_on_the_way():
    sim = sent(speed=60)
    while len(sim.movers.waiting):
        loaded = sim.world.loaded_chunks
        sim.step()
        assert sim.world.loaded_chunks - loaded <= 30
    setting_out = sim.tick
    assert arrive(sim) == 0
    assert 600 < sim.tick - setting_out < 1.03 * sim.navigator.route(START, GOAL).cost + 10


def test_land_behind_is_dropped():
    sim = sent((4, 22_400, 20_000), speed=900)
    assert arrive(sim) == 0
    assert sim.world._store.drops > 0


def test_a_wall_across_its_stretch_is_gone_round():
    sim = sent()
    while sim.movers.cells[0][1] < 20_100:
        sim.step()
    sim.world.paint(wall(20_130, 200), Tile.WALL)
    assert arrive(sim) == 0


def test_a_goal_across_the_sea_leaves_it_stuck_at_no_further_cost():
    sim = sent((5, 20_000, 20_000))
    sim.movers.plan_budget = 10**6
    assert sim.step(10).stuck.tolist() == [0]
    assert sim.movers.why_stuck(0) is Status.UNREACHABLE
    sim.movers.plan_budget = 1
    assert not len(sim.step(300).stuck)
    assert not len(sim.movers.waiting)


def test_it_goes_on_when_a_far_goal_is_opened():
    sim = sent()
    sim.world.paint(GOAL, Tile.WALL)
    sim.step(60)
    assert sim.movers.why_stuck(0) is Status.GOAL_BLOCKED
    sim.world.paint(GOAL, Tile.AIR)
    assert arrive(sim) == 0


@pytest.mark.parametrize(("terms", "most"), [({"adjacent": True}, 1.5), ({"within": 30}, 31), ({"partial": True}, 1)])
def test_the_terms_of_an_order_hold_at_the_end(terms, most):
    sim = sent(**terms)
    sim.world.paint(GOAL, Tile.WALL)
    assert most - 3 < arrive(sim) <= most


def test_new_orders_teleports_and_stops_end_a_journey():
    sim = sent()
    movers = sim.movers
    sim.step(120)
    movers.teleport(0, (4, 20_600, 19_000))
    sim.step(120)
    movers.send(0, (4, 21_000, 19_200))
    assert arrive(sim) == 0
    movers.send(0, START)
    sim.step(120)
    movers.stop(0)
    place = movers.cells.tolist()
    sim.step(20)
    assert (movers.cells.tolist(), movers.states.tolist()) == (place, [MoverState.IDLE])
    assert not any("journey" in key for key in sim._state())


def test_a_follower_catches_up_from_afar():
    sim = sent()
    sim.movers.send(target := sim.movers.spawn(GOAL, 20), (4, 20_600, 25_000))
    sim.movers.follow(0, int(target[0]), within=3)
    assert arrive(sim) <= 4


def test_a_save_resumes_exactly_at_any_point_of_a_journey(tmp_path):
    hashes = []
    for disturbed in (False, True):
        sim = sent()
        sim.movers.send(sim.movers.spawn((4, 20_010, 20_020), 90), (4, 22_000, 20_000))
        for turn in range(7):
            sim.step(29)
            if turn in (1, 4):
                sim.world.paint(wall(20_150 + 30 * turn, 100), Tile.WALL)
            if disturbed:
                ow.save(sim, tmp_path / "sim.orbway")
                sim = ow.load(tmp_path / "sim.orbway", heights=hills)
        sim.step(100)
        hashes.append(sim.state_hash())
    assert hashes[0] == hashes[1]
    assert (sim.movers.cells[:, 1] > 20_040).all()


@pytest.mark.parametrize(
    "key", ["ahead", "ways.anchors", "surveyed.keys", "surveys.parts", "surveys.traits", "ways.sizes"]
)
def test_a_damaged_journey_is_refused(key):
    sim = sent()
    sim.step(40)
    state = sim._state()
    (name,) = (name for name in state if name.endswith(f"journey0.{key}"))
    with pytest.raises(ow.FormatError, match="damaged"):
        ow.Simulation._from_state(sim.world, state | {name: -1 - state[name]})


def test_on_a_flat_raster_in_the_rain_a_zone_is_avoided_and_a_save_resumes(tmp_path):
    np.save(tmp_path / "costs.npy", np.full((400, 1500), 10, np.uint8))
    hashes = []
    for saved in (False, True):
        world = ow.load(tmp_path / "costs.npy", memory_budget=2**25)
        world.add_zone("fire", [(500, y) for y in range(200)])
        sim = ow.Simulation(world)
        sim.weather.rain()
        sim.movers.send(sim.movers.spawn((300, 100), 200, walker=ow.Walker(avoid={"fire": None})), (700, 100))
        crossed_at = 0
        for turn in range(24):
            sim.step(10)
            crossed_at = max(crossed_at, sim.movers.cells[0][1])
            if saved and turn in (1, 5, 9):
                ow.save(sim, tmp_path / "sim.orbway")
                sim = ow.load(tmp_path / "sim.orbway")
        hashes.append(sim.state_hash())
    assert world.is_lazy
    assert hashes[0] == hashes[1]
    assert crossed_at > 185
    sim.step(150)
    assert sim.movers.cells.tolist() == [[700, 100, 0]]
