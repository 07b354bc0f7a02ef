"""Journeys on lazy rasters with roads one cell wide, against exact routes on the same cells."""

import numpy as np
import pytest

import orbway as ow
from tests.routing.test_journeys import excess, plain, twins  # noqa: F401

WIDTH, HEIGHT = 1300, 700


def network(seed, count):
    """[y, x] is set on a road. They are straight, slanting and winding by turns."""
    random, roads = np.random.default_rng(seed), np.zeros((HEIGHT, WIDTH), bool)
    for number in range(count):
        heading = random.uniform(0, np.pi) if number % 3 else random.integers(2) * np.pi / 2
        headings = heading + (number % 3 == 2) * np.sin(np.arange(4 * WIDTH) / random.uniform(60, 400))
        points = np.cumsum([np.cos(headings), np.sin(headings)], axis=1).T / 2
        points = (points - points[2 * WIDTH] + random.uniform(0, (WIDTH, HEIGHT))).astype(int)
        x, y = points[((points >= 0) & (points < (WIDTH, HEIGHT))).all(axis=1)].T
        roads[y, x] = True
    return roads


def detour():
    """The cells of a road that leaves the straight line from (50, 40) to (1250, 40) by 600 cells."""
    sides = [(x, y) for x in (53, 1243) for y in range(45, 645)]
    return [*sides, *((x, 645) for x in range(53, 1244))]


@pytest.mark.parametrize(("seed", "count", "kind"), [(0, 6, "costs"), (1, 6, "friction"), (2, 30, "costs")])
def test_thin_roads_are_taken(twins, seed, count, kind):  # noqa: F811
    roads = network(seed, count)
    worlds = twins(np.where(roads, 1, 10).astype(np.uint8) if kind == "costs" else np.where(roads, 1.0, 10.0), kind)
    for start, goal in ((30, 60), (1250, 640)), ((1200, 90), (100, 500)), ((450, 300), (850, 420)):
        assert excess(*worlds, start, goal) < 0.1


@pytest.mark.parametrize("kind", ["costs", "heights"])
def test_a_painted_road_is_taken(twins, kind):  # noqa: F811
    worlds = twins(plain(WIDTH, HEIGHT), kind)
    for world in worlds:
        world.set_friction(detour(), 0.1)
    assert excess(*worlds, (50, 40), (1250, 40)) < 0.05


def test_a_link_that_beats_the_road_is_taken(twins):  # noqa: F811
    grid = plain(WIDTH, HEIGHT)
    grid[*np.transpose(detour())[::-1]] = 1
    worlds = twins(grid * 5)
    for world in worlds:
        world.add_link((60, 40), (1240, 40), cost=5)
    assert ow.Navigator(worlds[1]).route((50, 40), (1250, 40)).cost < 200
    assert excess(*worlds, (50, 40), (1250, 40)) < 0.1


def test_a_mover_takes_the_road_in_the_same_ticks_after_a_save(twins, tmp_path):  # noqa: F811
    grid = plain(WIDTH, HEIGHT)
    grid[*np.transpose(detour())[::-1]] = 1
    sim = ow.Simulation(twins(grid)[0])
    sim.movers.send(sim.movers.spawn((50, 40), speed=30), (1250, 40))
    sim.step(6)
    assert len(sim.movers.waiting)
    ow.save(sim, path := tmp_path / "roads.orbway")
    resumed = ow.load(path)
    for _ in range(8):
        sim.step(10), resumed.step(10)
        assert (sim.movers.positions == resumed.movers.positions).all()
    x, y = sim.movers.cells[0, :2]
    assert (x, y > 45) == (53, True)
