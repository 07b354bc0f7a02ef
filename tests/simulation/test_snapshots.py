"""Going back to a mark, checked against a save that was made there."""

import pickle

import numpy as np
import pytest

import orbway as ow
from orbway.base._saved import digest, prefixed
from orbway.simulation.movers import _roster
from orbway.world._world_state import world_state
from tests.routing.worlds import forget_land, lazy_planets
from tests.simulation.test_soak import LAZY_OR_NOT, Game


def saved(sim):
    """A digest of each entry of a save, which shares nothing with marks or with `state_hash`."""
    state = prefixed("world", world_state(sim.world)) | sim._state()
    return {key: digest({key: value}) for key, value in state.items()}


def differences(one, other):
    return sorted(key for key in one | other if one.get(key) != other.get(key))


def loaded(pickled):
    with lazy_planets():
        return pickle.loads(pickled)


class Everything(Game):
    """A game that also has bodies, zones, taps, pumps and storms."""

    def meddle(self):
        sim, random, size = self.sim, self.random, self.sim.world.cell_size
        a, b = map(tuple, random.choice(self.cells, 2, replace=False).tolist())
        if len(sim.movers) < 20:
            self.add(20)
        try:
            match random.integers(14):
                case 0:
                    sim.water.add_source(a, 2 * size**2)
                case 1:
                    sim.water.add_drain(a)
                case 2:
                    sim.water.add_pump(a, b, size**2)
                case 3:
                    sim.water.pour(a, 3.0)
                case 4:
                    sim.weather.rain(1, a, radius=9 * size)
                case 5:
                    sim.weather.runoff_rate, sim.weather.soak_rate = random.choice([0, 0.05], 2)
                    sim.weather.wetting_rate = sim.weather.snow_rate = 8
                case 6:
                    sim.world.add_zone(random.choice(["keep out", "yard"]).item(), random.choice(self.cells, 60))
                case 7 if sim.world.zones:
                    sim.world.remove_zone(min(sim.world.zones))
                case 8:
                    self.send(sim.movers.spawn(random.choice(self.cells, 6), 4 * size, radius=0.3 * size))
                case 9:
                    walker = [ow.Walker(avoid={"keep out": None}), ow.Walker(draft=0.3)][random.integers(2)]
                    self.send(sim.movers.spawn(random.choice(self.cells, 5), 9 * size, walker=walker))
                case 10:
                    sim.movers.remove(sim.movers.ids[-12:])
                    sim.movers.plan_budget = random.choice([100, 1500])
                case 11:
                    sim.advance(0.01)
        except ow.InvalidValueError:
            # An edit has closed the cell.
            pass
        super().meddle()

    def play(self, sim, seed, turns):
        """The same seed makes the same calls on equal simulations. Gives all that they report."""
        self.sim, self.scene.world = sim, sim.world
        self.random = self.scene.random = np.random.default_rng(seed)
        reports = []
        for _ in range(turns):
            for _ in range(self.random.integers(3)):
                self.meddle()
            reports.append((repr(sim.step(self.random.choice([0, 1, 3, 9]))), sim.state_hash()))
        return reports


@LAZY_OR_NOT
@pytest.mark.parametrize("seed", [1, 4, 11])
def test_any_mark_of_a_tree_comes_back_as_a_save_made_there_and_goes_on_like_it(seed, lazy, monkeypatch):
    monkeypatch.setattr(_roster, "_ROWS_FOR_THREAD", 20)
    flow, refresh = ("cellular", "manning")[seed // 2 % 2], ("on_change", "rolling", "never")[seed % 3]
    game = Everything(seed, lazy, threads=1 + seed % 2, flow=flow, refresh=refresh, rescue=seed % 5 > 0)
    sim, random, marks = game.sim, np.random.default_rng(seed), []
    for turn in range(12):
        marks.append((sim.snapshot(), pickle.dumps(sim), saved(sim), sim.state_hash()))
        game.play(sim, [seed, turn], 3)
        forget_land(sim.world)
        if len(marks) > 4:
            del marks[random.integers(len(marks))]
        mark, pickled, state, state_hash = marks[random.choice([-1, random.integers(len(marks))])]
        for other, *_ in marks[: random.integers(3)]:
            sim.restore(other)
        sim.restore(mark)
        assert not differences(saved(sim), state)
        twin = loaded(pickled)
        if random.integers(2):
            assert sim.state_hash() == twin.state_hash() == state_hash
        # The moves that were just undone are the likeliest to meet something stale.
        moves = [seed, turn + random.integers(2)]
        reports = [game.play(each, moves, 4) for each in (twin, sim)]
        assert not differences(saved(sim), saved(twin))
        assert reports[0] == reports[1]
