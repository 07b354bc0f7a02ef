"""Crowds under random edits and weather: what always holds, and that a run repeats exactly."""

import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState
from orbway.simulation.movers import _roster
from orbway.simulation.movers.planning import _footprints, _route_monitor
from tests.routing.worlds import WALKERS, forget_land, lazy_planets, random_scene
from tests.simulation.crowds import mainland

KINDS = [WALKERS[name] for name in ("plain", "square", "hiker", "swimmer")]
LAZY_OR_NOT = pytest.mark.parametrize("lazy", [False, True], ids=["whole", "lazy"])
SIZES = [(50, 41), 18, (20, 70), 5]


class Soak:
    """The same seed makes the same calls, which depend on nothing but the simulation's own state."""

    def __init__(self, seed, lazy=False, **options):
        make = partial(random_scene, seed, SIZES[seed % len(SIZES)], range(1 + seed % 2), links=2, has_fences=seed >= 8)
        self.scene = make(lazy=lazy)
        self.random, world = self.scene.random, self.scene.world
        self.sim = ow.Simulation(world, algorithm=("hpa", "astar")[seed % 3 == 2], **options)
        self.sim.movers.plan_budget, self.sim.movers.refresh_budget = 1500, 2
        self.cells, self.kinds = mainland(ow.Navigator(make().world)), {}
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
        with lazy_planets():
            self.sim = pickle.loads(pickle.dumps(self.sim))
        self.scene.world = self.sim.world

    def by_kind(self):
        kinds = np.array([self.kinds[id] for id in self.sim.movers.ids.tolist()])
        return [(number, kinds == number) for number in np.unique(kinds)]


class Game(Soak):
    """A soak with all the orders that a game gives."""

    def send(self, ids):
        movers, random = self.sim.movers, self.random
        goals = random.choice(self.cells, random.choice([1, len(ids)]))
        within = random.uniform(0, 4) * self.sim.world.cell_size
        match random.integers(6):
            case 0:
                movers.follow(ids[1:], ids[0], within=within)
            case 1:
                movers.teleport(ids[:3], goals[0])
                movers.set_speed(ids[3], 0)
            case 2:
                movers.send(ids, any_of=random.choice(self.cells, 4), within=within, queue=random.random() < 0.4)
            case _:
                terms = [{}, {"within": within}, {"adjacent": True}][random.integers(3)]
                movers.send(ids, goals, partial=random.random() < 0.5, queue=random.random() < 0.4, **terms)

    def meddle(self):
        super().meddle()
        self.send(self.random.choice(self.sim.movers.ids, 12, replace=False))


@LAZY_OR_NOT
@pytest.mark.parametrize("seed", [1, 2, 3, 8])
def test_a_run_with_every_order_repeats_whatever_the_threads_and_the_reloads(seed, lazy, monkeypatch):
    monkeypatch.setattr(_roster, "_ROWS_FOR_THREAD", 20)
    plain, disturbed = (Game(seed, lazy, threads=threads, rescue=seed % 3 > 0) for threads in (1, 2))
    for turn in range(30):
        for game in (plain, disturbed):
            game.sim.movers.plan_budget = 150 if turn % 10 > 4 else 1500
            game.meddle()
        if turn % 3 == 0:
            disturbed.reload()
        forget_land(disturbed.sim.world)
        events = [game.sim.step(7) for game in (plain, disturbed)]
        assert len({repr(each) for each in events}) == 1
        assert disturbed.sim.state_hash() == plain.sim.state_hash()


@LAZY_OR_NOT
@pytest.mark.parametrize(("seed", "refresh"), list(enumerate(["on_change", "rolling", "never", "on_change"] * 3)))
def test_nobody_stays_where_it_cannot_stand_and_all_that_have_a_route_arrive(seed, refresh, lazy):
    soak = Soak(seed, lazy, refresh=refresh)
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
    if soak.scene.has_fences:
        soak.add(40)
        soak.send(sim.movers.ids[-20:])
    sim.movers.set_speed(sim.movers.ids, 60 * world.cell_size)
    sim.step(400)
    while (sim.movers.states == MoverState.MOVING).any():
        sim.step(50)
        assert sim.tick < 6000
    cells, goals, states = sim.movers.cells, sim.movers.goals, sim.movers.states
    assert (states == MoverState.ARRIVED).sum() > 10
    for kind, rows in soak.by_kind():
        stuck = rows & (states == MoverState.STUCK)
        assert not any(map(navigators[kind].reachable, cells[stuck], goals[stuck]))


@LAZY_OR_NOT
@pytest.mark.parametrize("seed", [*range(6), 8, 9, 11])
def test_a_run_repeats_whatever_the_threads_the_queries_and_the_reloads(seed, lazy, monkeypatch):
    monkeypatch.setattr(_roster, "_ROWS_FOR_THREAD", 20)
    plain, disturbed = Soak(seed, lazy, threads=1), Soak(seed, lazy, threads=2)
    for turn in range(36):
        for soak in (plain, disturbed):
            soak.meddle()
        if turn % 5 == 0:
            disturbed.reload()
            assert disturbed.sim.state_hash() == plain.sim.state_hash()
        elif turn % 5 == 2:
            disturbed.sim.navigator.routes(disturbed.sim.movers.cells[:3], disturbed.sim.movers.goals[:3])
            disturbed.sim.state_hash()
            forget_land(disturbed.sim.world)
        if turn % 2:
            events = [repr(soak.sim.step(13)) for soak in (plain, disturbed)]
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


@pytest.mark.parametrize("seed", [0, 9])
def test_following_routes_through_the_chunks_that_changed_cuts_them_as_following_them_whole_does(seed, monkeypatch):
    def follow_whole(graph, crowd, kind, lost, rows, tick):
        traffic = soak.sim._traffic
        rows = np.flatnonzero(traffic.roster.orders["kind"] == kind)
        traffic.roster.follow_routes(traffic.kinds[kind].cache, rows, tick)

    hashes = []
    for cut in (_footprints.cut_routes, follow_whole):
        monkeypatch.setattr(_route_monitor, "cut_routes", cut)
        soak = Soak(seed)
        soak.sim.movers.plan_budget = 300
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
    sim.movers.send([0, 1], sim.movers.goals[2], within=3 * sim.world.cell_size, partial=True, queue=True)
    sim.movers.follow([3, 4], 5)
    state, refused = sim._state(), 0
    for key in (key for key in state if key.startswith("movers.")):
        for value in (-1, 3, 200, np.nan, None):
            damaged = value
            if isinstance(state[key], np.ndarray) and state[key].size and value is not None:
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


def test_a_look_at_a_lazy_sea_changes_no_state():
    unread, read = sims = [ow.Simulation(ow.generate_planet(0, 4096)) for _ in range(2)]
    for sim in sims:
        sim.movers.spawn((0, 9, 9))
        sim.step(9)
    assert read.world.water_level([(face, u, 2000) for face in range(6) for u in (100, 2000, 3000)]).any()
    for sim in sims:
        sim.step()
    assert unread.state_hash() == read.state_hash()
