"""Crowds under random edits and weather: what always holds, and that a run repeats exactly."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState
from orbway.simulation.movers import _roster
from orbway.simulation.movers.planning import _footprints, _route_monitor
from tests.routing.worlds import WALKERS, random_scene
from tests.simulation.crowds import mainland

KINDS = [WALKERS[name] for name in ("plain", "square", "hiker", "swimmer")]
SIZES = [(50, 41), 18, (20, 70), 5]


class Soak:
    """The same seed makes the same calls, which depend on nothing but the simulation's own state."""

    def __init__(self, seed, **options):
        self.scene = random_scene(seed, SIZES[seed % len(SIZES)], range(1 + seed % 2), links=2, has_fences=seed >= 8)
        self.random, world = self.scene.random, self.scene.world
        self.sim = ow.Simulation(world, algorithm=("hpa", "astar")[seed % 3 == 2], **options)
        self.sim.movers.plan_budget, self.sim.movers.refresh_budget = 1500, 2
        self.cells, self.kinds = mainland(self.sim.navigator), {}
        self.add(90)

    def add(self, count):
        movers, kind = self.sim.movers, self.random.integers(len(KINDS))
        speeds = self.random.uniform(3, 25, count) * self.sim.world.cell_size
        ids = movers.spawn(self.random.choice(self.cells, count), speeds, walker=KINDS[kind])
        self.kinds |= dict.fromkeys(ids.tolist(), kind)
        self.send(ids)

    def send(self, ids):
        goals = self.random.choice(self.cells, self.random.choice([1, len(ids)]))
        self.sim.movers.send(ids, goals, adjacent=False)

    def meddle(self):
        movers, weather, random = self.sim.movers, self.sim.weather, self.random
        some = random.choice(movers.ids, 12, replace=False)
        match random.integers(12):
            case 0:
                self.add(8)
            case 1:
                movers.remove(some[:4])
            case 2 | 3:
                self.send(some)
            case 4:
                movers.stop(some[:2])
            case 5:
                random.choice([weather.rain, weather.snow, weather.clear])()
            case _:
                for _ in range(3):
                    self.scene.edit(near=random.choice(movers.cells) if random.integers(2) else None)

    def reload(self):
        self.sim = pickle.loads(pickle.dumps(self.sim))
        self.scene.world = self.sim.world

    def by_kind(self):
        kinds = np.array([self.kinds[id] for id in self.sim.movers.ids.tolist()])
        return [(number, kinds == number) for number in np.unique(kinds)]


@pytest.mark.parametrize(("seed", "refresh"), list(enumerate(["on_change", "rolling", "never", "on_change"] * 3)))
def test_nobody_stays_where_it_cannot_stand_and_all_that_have_a_route_arrive(seed, refresh):
    soak = Soak(seed, refresh=refresh)
    sim, world = soak.sim, soak.sim.world
    navigators = [ow.Navigator(world, walker) for walker in KINDS]
    for _ in range(60):
        soak.meddle()
        sim.step(soak.random.integers(1, 8))
        assert np.isfinite(sim.movers.interpolated_positions).all()
        for kind, rows in soak.by_kind():
            assert navigators[kind].is_walkable(sim.movers.cells[rows]).all()
    # Water that still runs would go on opening and closing ways.
    for level in world.levels:
        world.set_water(world.cell_at(np.ones(world.shape, bool), level=level), 0)
    sim.weather.clear()
    sim.weather.melt_rate = 0
    soak.add(40)
    soak.send(sim.movers.ids[-20:])
    sim.movers.set_speed(sim.movers.ids, 60 * world.cell_size)
    sim.step(400)
    while (sim.movers.states == MoverState.MOVING).any():
        sim.step(50)
        assert sim.tick < 6000
    cells, goals, states = sim.movers.cells, sim.movers.goals, sim.movers.states
    # Fences cut the smallest planet into more islands.
    assert (states == MoverState.ARRIVED).sum() > (15 if soak.scene.has_fences else 20)
    for kind, rows in soak.by_kind():
        stuck = rows & (states == MoverState.STUCK)
        assert not any(map(navigators[kind].reachable, cells[stuck], goals[stuck]))


@pytest.mark.parametrize("seed", [*range(6), 8, 9, 11])
def test_a_run_repeats_whatever_the_threads_the_queries_and_the_reloads(seed, monkeypatch):
    monkeypatch.setattr(_roster, "_ROWS_FOR_THREAD", 20)
    plain, disturbed = Soak(seed, threads=1), Soak(seed, threads=2)
    for turn in range(36):
        for soak in (plain, disturbed):
            soak.meddle()
        if turn % 5 == 0:
            disturbed.reload()
            assert disturbed.sim.state_hash() == plain.sim.state_hash()
        elif turn % 5 == 2:
            disturbed.sim.navigator.routes(disturbed.sim.movers.cells[:3], disturbed.sim.movers.goals[:3])
            disturbed.sim.state_hash()
        if turn % 2:
            events = [np.concatenate(soak.sim.step(13)).tolist() for soak in (plain, disturbed)]
            assert events[0] == events[1]
    assert disturbed.sim.state_hash() == plain.sim.state_hash()


@pytest.mark.parametrize("seed", [0, 1, 8, 9])
def test_footprints_find_every_route_that_following_all_of_them_would(seed, monkeypatch):
    def find_all(crowd, kind, lost, first, touched):
        touched[:] = first + np.arange(len(touched))
        return len(touched)

    hashes = []
    for find in (_footprints.find_touched, find_all):
        monkeypatch.setattr(_route_monitor, "find_touched", find)
        soak = Soak(seed)
        for _ in range(50):
            soak.meddle()
            soak.sim.step(3)
        hashes.append(soak.sim.state_hash())
    assert hashes[0] == hashes[1]


def stormy_planet(cells):
    sim = ow.Simulation(ow.generate_planet(3, cells))
    starts, goals = np.random.default_rng(0).choice(mainland(sim.navigator), (2, 200))
    sim.movers.send(sim.movers.spawn(starts, 5), goals)
    sim.weather.runoff_rate = 0.02
    sim.movers.refresh_budget = 1
    sim.weather.rain()
    sim.step(70)
    return sim


def test_a_save_in_mid_storm_goes_on_alike_in_a_new_process(tmp_path):
    sim = stormy_planet(64)
    assert sim._traffic.kinds[0].cache.tables.state.lagging.any()
    ow.save(sim, tmp_path / "storm.orbway")
    program = "import orbway; sim = orbway.load('storm.orbway'); sim.step(200); print(sim.state_hash())"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    sim.step(200)
    assert result.stdout.strip() == sim.state_hash()


def test_a_damaged_state_is_refused_or_runs_safely():
    sim, random = stormy_planet(24), np.random.default_rng(0)
    state, refused = sim._state(), 0
    for key in (key for key in state if key.startswith("movers.")):
        for value in (-1, 3, 200, np.nan, None):
            damaged = value
            if isinstance(state[key], np.ndarray) and value is not None:
                damaged = state[key].copy()
                with np.errstate(invalid="ignore"):
                    damaged.flat[random.integers(damaged.size, size=9)] = np.array(value).astype(damaged.dtype)
            try:
                loaded = ow.Simulation._from_state(sim.world, state | {key: damaged})
            except ow.FormatError:
                refused += 1
            else:
                loaded._traffic.step(loaded.profile)
                assert np.isfinite(loaded.movers.positions).all()
    assert refused > 150
