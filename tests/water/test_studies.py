"""Long seeded runs that mix all that moves water. A twin is saved, restored and threaded, and must go on alike."""

import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from orbway.water import _manning, _solver
from tests.water.basins import balanced

KINDS = ("flat", "caves", "planet", "lazy")
SIZE = 44


def shore(directions):
    x, y, z = np.moveaxis(directions * 6e4, -1, 0)
    return 2 * np.sin(x / 47) * np.cos(y / 61) + np.sin(z / 83)


def make_world(kind, seed):
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:SIZE, :SIZE]
    sea_level = 0 if seed % 2 else None
    if kind == "lazy":
        return ow.World.planet(6e4, 20_000, heights=shore, sea_level=sea_level, real=True, memory_budget=2**24)
    if kind == "planet":
        heights = shore(ow.World.planet(1, SIZE).position() / 300) + random.uniform(0, 0.3, (6, SIZE, SIZE))
        return ow.World.planet(140, SIZE, heights=heights, sea_level=sea_level, real=True, gravity=3.71)
    heights = 2 * np.sin(x / 7) * np.cos(y / 5) + 2 - 0.1 * x + random.random(x.shape) ** 8 * 3
    heights[random.random(x.shape) < 0.003] = np.nan
    heights[:, 32:] = -4 - random.random((SIZE, SIZE - 32))
    levels = range(-1, 2) if kind == "caves" else range(1)
    return ow.World.flat(SIZE, SIZE, heights=heights, cell_size=5, levels=levels, sea_level=sea_level)


def random_change(random, world, flow):
    """Something to do to a simulation of this world. A planet's lie round a cube corner."""

    def cells(count=1, level=0):
        u, v = random.integers(0, SIZE - count + 1, 2).tolist()
        if world.is_planet:
            face, last = int(random.choice([0, 2, 4])), world.shape[1] - 1
            u, v = (u, last - v) if face == 0 else (last - u, v) if face == 2 else (last - u, last - v)
            return [(face, u + index * (1 if face == 0 else -1), v, level) for index in range(count)]
        return [(u + index, v, level) for index in range(count)]

    def series(low, high):
        return np.stack([np.cumsum(random.uniform(1, 60, 3)), random.uniform(low, high, 3)], 1)

    row, (a,), (b,) = cells(int(random.integers(1, 7))), cells(), cells()
    deep = cells(int(random.integers(1, 9)), int(random.choice(world.levels)))
    tile = Tile(random.choice([Tile.WALL, Tile.AIR, Tile.AIR, Tile.FLOOR, Tile.DOOR]))
    share, inflow, tide, storm = random.random(), series(0, 40), series(-1, 3), series(0, 3e-4)
    grid = share if world.is_lazy else random.random(world.shape)
    changes = [
        lambda sim: sim.water.pour(row, 6 * share),
        lambda sim: sim.water.add_source(row, inflow),
        lambda sim: sim.water.add_source(deep, 10 * share),
        lambda sim: sim.water.remove_source(list(sim.water.sources)[:9] or a),
        lambda sim: sim.water.set_stage(row, tide),
        lambda sim: sim.water.set_stage(list(sim.water.stages) or a, None),
        lambda sim: sim.water.add_drain(deep[0], 5 * share),
        lambda sim: sim.water.add_pump(deep[0], b, 3 * share),
        lambda sim: sim.water.add_culvert(a, deep[0], 3 * share, 1),
        lambda sim: sim.water.remove_culvert(*next(iter(sim.water.culverts), (a, b))),
        lambda sim: sim.world.add_bridge(row, None if share < 0.5 else 4 * share),
        lambda sim: sim.world.remove_bridge(list(sim.world.bridges)[:3] or a),
        lambda sim: sim.world.paint(deep, tile),
        lambda sim: sim.world.paint(list(sim.world.bridges)[:2] or deep, tile),
        lambda sim: sim.world.set_ground(row, 6 * share - 3),
        lambda sim: sim.world.set_water(deep, int(8 * share)),
        lambda sim: setattr(sim.weather, "runoff_rate", storm),
        lambda sim: setattr(sim.weather, "soak_rate", 1e-4 * grid),
        lambda sim: setattr(sim.weather, "evaporation_rate", 1e-5 * share),
        lambda sim: sim.weather.rain(share, a, radius=60),
        lambda sim: sim.weather.rain(share),
        lambda sim: sim.weather.clear(),
    ]
    if flow == "manning":
        changes.append(lambda sim: setattr(sim.water, "roughness", 0.005 + 0.1 * grid))
        changes.append(lambda sim: setattr(sim.water, "open_edges", share < 0.7))
    change = changes[random.integers(len(changes))]

    def apply(sim):
        before = sim.state_hash()
        try:
            change(sim)
        except ow.OrbwayError:
            assert sim.state_hash() == before, "a refusal changed something"

    return apply


def run_twins(kind, flow, seed, rounds, folder):
    random = np.random.default_rng([seed, KINDS.index(kind)])
    tick_seconds = (5, 0.05, 1)[seed % 3]
    plain, twin = (
        ow.Simulation(make_world(kind, seed), threads=threads, flow=flow, tick_seconds=tick_seconds)
        for threads in (1, 2)
    )
    # These keep the cells that are safe up to date, which a new one works out afresh.
    navigator, probe = plain.navigator, [(0, u, 19_999 - v) for u in range(SIZE) for v in range(SIZE)]
    probe = probe if kind == "lazy" else None
    for _ in range(rounds):
        change, ticks = random_change(random, plain.world, flow), int(random.integers(1, max(10 / tick_seconds, 6)))
        change(plain)
        plain.step(ticks)
        change(twin)
        twin.step(early := int(random.integers(ticks + 1)))
        match random.integers(5):
            case 0:
                ow.save(twin, folder / "twin.orbway")
                twin = ow.load(folder / "twin.orbway", threads=2, **({"heights": shore} if kind == "lazy" else {}))
            case 1:
                twin = pickle.loads(pickle.dumps(twin))
            case 2:
                mark = twin.snapshot()
                for _ in range(3):
                    random_change(random, twin.world, flow)(twin)
                    twin.step(3)
                twin.restore(mark)
            case 3 if kind == "lazy":
                for part in range(12):
                    twin.world.ground([(1, 16 * index, 16 * part) for index in range(100)])
        twin.step(ticks - early)
        assert balanced(plain)
        assert twin.state_hash() == plain.state_hash()
        assert np.array_equal(navigator.is_walkable(probe), ow.Navigator(twin.world).is_walkable(probe))
        if flow == "manning":
            assert np.array_equal(twin.water.velocity(probe), plain.water.velocity(probe))
            assert np.abs(plain.water.velocity(probe)).max() < 25
    return plain


@pytest.mark.parametrize(("flow", "seed", "rounds"), [("manning", 0, 25), ("manning", 1, 12), ("cellular", 5, 20)])
@pytest.mark.parametrize("kind", KINDS)
def test_saves_marks_and_threads_change_nothing_in_a_long_mixed_run(kind, flow, seed, rounds, tmp_path, monkeypatch):
    for module in _manning, _solver:
        monkeypatch.setattr(module, "CHUNKS_PER_THREAD", 4)
    ledger = run_twins(kind, flow, seed, rounds, tmp_path).water.ledger
    assert sum(map(bool, ledger.values())) >= 2
