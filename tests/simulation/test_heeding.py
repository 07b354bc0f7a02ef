import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Status

SPEED = 1.2


def flooding(seed, tick=2.0, **settings):
    """Rolling ground with houses and a river that rises, its forecast, and shelters of which the first drowns."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:36, :60]
    waves = sum(0.25 * np.sin(x * a + y * b + c) for a, b, c in random.uniform(-0.5, 0.5, (3, 3)) * (1, 1, 6))
    world = ow.World.flat(
        60, 36, heights=0.1 * np.abs(y - 18) - 0.01 * x + waves + (y % 35 == 0) * 1.5, cell_size=5, real=True
    )
    shelters = [(30, 18), (int(random.integers(60)), 0), (int(random.integers(60)), 35)]
    walls = random.random(world.shape) < 0.06
    walls[[0, 1, 18, 34, 35]] = False
    world.paint(walls, ow.Tile.WALL)
    sim = ow.Simulation(world, threads=1, tick_seconds=tick, **settings)
    sim.water.add_source((6, 18), random.uniform(60, 120))
    return sim, sim.forecast(600), shelters


def run_out(sim, seconds=900):
    while (sim.movers.states == MoverState.MOVING).any() and sim.tick * sim.tick_seconds < seconds:
        sim.step(5)
    return sim.movers.states == MoverState.ARRIVED


def threatened(out, count, seed=0):
    cells = np.argwhere((out.times > 0) & np.isfinite(out.times))[:, ::-1]
    return np.random.default_rng(seed).permutation(cells)[:count]


@pytest.mark.parametrize("count", [12, 400])
@pytest.mark.parametrize("seed", range(6))
def test_all_who_leave_by_their_latest_departure_get_out(seed, count):
    sim, forecast, shelters = flooding(seed, [1, 2, 5][seed % 3], crowding=False)
    sim.movers.spacing = 0
    out = sim.navigator.latest_departures(shelters, forecast, speed=SPEED)
    homes = threatened(out, count)
    assert len(homes) > count / 2
    shares = np.where(np.arange(len(homes)) % 2, 1, np.random.default_rng(0).random(len(homes)))
    ids = sim.movers.spawn(homes, SPEED)
    sim.movers.send(ids, any_of=shelters, closes=forecast, depart=out.times_at(homes) * shares)
    assert run_out(sim).all()
    assert not len(sim.movers.caught)
    assert {tuple(cell[:2]) for cell in sim.movers.cells.tolist()} <= set(shelters[1:])


def test_one_who_keeps_pace_with_the_edge_of_the_water_gets_out():
    world = ow.World.flat(30, 3, heights=np.tile(0.08 * np.arange(30), (3, 1)), cell_size=20, real=True)
    sim = ow.Simulation(world, threads=1, tick_seconds=1, crowding=False)
    sim.water.set_stage([(0, row) for row in range(3)], [(0, 0), (500, 2)])
    forecast, homes, sim.movers.spacing = sim.forecast(900), [(x, 1) for x in range(1, 12)], 0
    last = sim.navigator.latest_departures([(29, 1)], forecast, speed=SPEED).times_at(homes)
    sim.movers.send(sim.movers.spawn(homes, SPEED), any_of=[(29, 1)], closes=forecast, depart=last)
    assert run_out(sim, 1500).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_latest_departure_is_close_to_the_last_moment_found_by_trial(seed):
    """Walkers that heed nothing leave every second, along the way of each moment up to the latest."""
    sim, forecast, shelters = flooding(seed, crowding=False)
    sim.movers.spacing, nav = 0, sim.navigator
    out = nav.latest_departures(shelters, forecast, speed=SPEED)
    trials = []
    for home in threatened(out, 12):
        last = out.times_at(home)
        late = 1.1 * last + 2 * sim.tick_seconds + np.arange(0.01, 30, 3)
        for way in out.route(home), nav.nearest(home, shelters[1:]):
            trials += [(home, depart, way.waypoints[1:]) for depart in late]
    ids = sim.movers.spawn([home for home, *_ in trials], SPEED)
    for id, (_, depart, stops) in zip(ids, trials, strict=True):
        sim.movers.send([id] * len(stops), stops, queue=True, depart=depart)
    swept = np.zeros(len(ids), bool)
    for _ in range(400):
        sim.step()
        swept |= ~nav.is_walkable(sim.movers.cells)
    escaped = ~swept & (sim.movers.states == MoverState.ARRIVED)
    assert escaped.reshape(12, -1).any(axis=1).sum() <= 1


@pytest.mark.parametrize("count", [3, 60])
@pytest.mark.parametrize("rescue", [False, True])
def test_those_who_are_too_late_stay_and_are_caught_for_good(count, rescue):
    sim, forecast, shelters = flooding(0, rescue=rescue)
    out = sim.navigator.latest_departures(shelters, forecast, speed=SPEED)
    homes = np.argwhere((forecast.closes < 400) & (out.times > 0))[:count, ::-1]
    ids = sim.movers.spawn(homes, SPEED)
    sim.movers.send(ids, any_of=shelters, closes=forecast, depart=out.times_at(homes) + 0.5)
    assert sorted(sim.step(220).stuck) == sim.movers.caught.tolist() == ids.tolist()
    assert sim.movers.why_stuck(ids[0]) is Status.START_BLOCKED
    sim.water.remove_source((6, 18))
    sim.world.set_water(np.ones(sim.world.shape, bool), 0)
    sim.step(20)
    assert sim.movers.cells[:, :2].tolist() == homes.tolist()
    sim.movers.send(ids, any_of=shelters)
    assert not len(sim.movers.caught)
    assert run_out(sim, 2000).all()


def test_a_mover_takes_the_way_round_a_ford_that_will_close_and_counts_times_from_its_order():
    def crossing(depart):
        world = ow.World.flat(21, 12)
        world.paint([(10, y) for y in range(1, 11)], ow.Tile.WALL)
        sim = ow.Simulation(world, tick_seconds=0.5)
        sim.step(100)
        sim.movers.send(sim.movers.spawn((0, 0), 1), (20, 0), closes={(10, 0): 15}, depart=depart)
        while not len(sim.step().arrived):
            assert sim.movers.positions[0, 0] < 1 or sim.tick - 100 > 2 * depart
        return (sim.tick - 100) / 2 - depart

    assert crossing(3.25) == pytest.approx(20.25)
    assert crossing(6) > 29


@pytest.mark.parametrize("radius", [0, 0.3])
def test_departures_need_no_closing_times_and_hold_for_queued_orders(radius):
    sim = ow.Simulation(ow.World.flat(12, 3), tick_seconds=0.1)
    ids = sim.movers.spawn([(0, 0), (0, 2)], 2, radius=radius)
    sim.movers.send(ids, [(4, 0), (4, 2)], depart=[0, 20])
    sim.movers.send(ids[0], (10, 0), queue=True, depart=10)
    sim.step(100)
    assert sim.movers.cells[:, 0].tolist() == [4, 0]
    assert (sim.movers.states == MoverState.MOVING).all()
    assert sim.movers.speeds.tolist() == [2, 2]
    assert sim.step(35).arrived.tolist() == [0]
    assert sim.step(90).arrived.tolist() == [1]
    sim.movers.send(ids, (0, 1), depart=99)
    sim.step()
    sim.movers.send(ids, [(0, 0), (0, 2)])
    assert len(sim.step(60).arrived) == 2


def test_a_queue_that_would_be_overtaken_turns_to_another_bridge():
    world = ow.World.flat(60, 60)
    world.paint([(30, y) for y in range(60) if y != 5 and y < 50], ow.Tile.WALL)
    sim = ow.Simulation(world, crowding=True, tick_seconds=0.5)
    ids = sim.movers.spawn(np.random.default_rng(0).integers(20, size=(400, 2)))
    sim.movers.send(ids, (59, 5), closes={(30, 5): 120})
    by_first = set()
    while (sim.movers.states == MoverState.MOVING).any():
        sim.step()
        by_first |= set(sim.movers.near((31, 5), 0.9).tolist())
        assert sim.tick < 1000
    assert (sim.movers.states == MoverState.ARRIVED).all()
    assert 80 < len(by_first) < 170


@pytest.mark.parametrize("seed", range(3))
def test_an_evacuation_goes_on_alike_after_a_save_and_on_any_threads(seed, tmp_path):
    sim, forecast, shelters = flooding(seed)
    random = np.random.default_rng(seed)
    homes = random.permutation(np.argwhere(forecast.closes > 0))[:300, ::-1]
    ids = sim.movers.spawn(homes, random.uniform(0.8, 1.5, 300), radius=0.25 * (np.arange(300) < 20))
    sim.movers.send(ids[:280], any_of=shelters, closes=forecast, depart=random.uniform(0, 200, 280))
    sim.movers.send(ids[280:], shelters[1], closes=forecast.closes, within=12)
    sim.step(30)
    ow.save(sim, tmp_path / "half.orbway")
    copies, mark = [ow.load(tmp_path / "half.orbway"), pickle.loads(pickle.dumps(sim))], sim.snapshot()
    sim.step(120)
    later = sim.state_hash()
    sim.restore(mark)
    for each in sim, *copies:
        each.step(120)
        assert each.state_hash() == later
    assert len(sim.movers.caught)
    assert (sim.movers.states == MoverState.ARRIVED).sum() > 50


def test_bad_orders_are_refused_and_change_nothing():
    sim, forecast, shelters = flooding(0)
    ids, other = sim.movers.spawn([(3, 0)] * 2), sim.movers.spawn((3, 0), walker=ow.Walker(max_hazard=4))
    before = sim.state_hash()
    for terms, words in [
        ({"depart": -1}, "depart"),
        ({"depart": [1, 2, 3]}, "one for each"),
        ({"closes": [1]}, "shape"),
    ]:
        with pytest.raises(ow.OrbwayError, match=words):
            sim.movers.send(ids, any_of=shelters, **terms)
    with pytest.raises(ow.OrbwayError, match="another max_hazard"):
        sim.movers.send([*ids, *other], any_of=shelters, closes=forecast)
    assert sim.state_hash() == before
    ahead = pickle.loads(pickle.dumps(sim))
    ahead.step(5)
    with pytest.raises(ow.OrbwayError, match="starts 10 s into"):
        sim.movers.send(ids, any_of=shelters, closes=ahead.forecast(2))
