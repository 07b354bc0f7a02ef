import pickle

import numpy as np
import pytest

import orbway as ow

WALK = 1.34


def weidmann(density):
    return WALK * (1 - np.exp(-1.913 * (1 / density - 1 / 5.4)))


def crowded(world, **settings):
    return ow.Simulation(world, threads=1, crowding=True, **{"tick_seconds": 0.25} | settings)


def arrival_times(sim, most=3000):
    times = {}
    while len(times) < len(sim.movers) and sim.tick * sim.tick_seconds < most:
        times |= dict.fromkeys(sim.step().arrived.tolist(), sim.tick * sim.tick_seconds)
    assert len(times) == len(sim.movers)
    return np.array([times[id] for id in sim.movers.ids])


def flow(times):
    """A second, between the first tenth and the last."""
    return 0.8 * len(times) / np.diff(np.quantile(times, [0.1, 0.9])).item()


def scatter(cells, count, seed=0):
    return np.asarray(cells)[np.random.default_rng(seed).integers(len(cells), size=count)]


def through_a_gap(gap, cell, thick=1, radius=None, **settings):
    """People a metre and second, out of a yard of 40 m."""
    side, wide = round(40 / cell), round(gap / cell)
    world, first = ow.World.flat(side + thick + round(20 / cell), side, cell_size=cell), (side - wide) // 2
    wall = [(x, y) for x in range(side, side + thick) for y in range(side) if not first <= y < first + wide]
    world.paint(wall, ow.Tile.WALL)
    sim, yard = crowded(world, **settings), [(x, y) for x in range(side // 2, side) for y in range(side)]
    ids = sim.movers.spawn(scatter(yard, round(130 * gap)), WALK, radius=radius)
    sim.movers.send(ids, any_of=[(world.shape[1] - 1, y) for y in range(side)])
    if radius is None:
        return flow(arrival_times(sim)) / gap
    times = []
    while len(sim.movers) and sim.tick < 600 / sim.tick_seconds:
        sim.step(2)
        sim.movers.remove(past := sim.movers.ids[sim.movers.cells[:, 0] > side + thick + 4 / cell])
        times += [sim.tick * sim.tick_seconds] * len(past)
    assert not len(sim.movers)
    return flow(times) / gap


GAPS = [(1, 0.5), (1, 1), (2, 0.5), (2, 2), (3, 1), (5, 0.5), (5, 5), (10, 0.5), (10, 2), (10, 10)]


@pytest.mark.parametrize(("gap", "cell"), GAPS)
@pytest.mark.parametrize("long", [False, True])
def test_a_gap_passes_people_at_a_human_rate(gap, cell, long):
    assert 1.2 <= through_a_gap(gap, cell, round(20 / cell) if long else 1) <= 1.9


@pytest.mark.parametrize("seconds", [1 / 60, 1, 5])
def test_the_rate_holds_at_any_tick(seconds):
    assert 1.2 <= through_a_gap(2, 1, 8, tick_seconds=seconds) <= 1.9


@pytest.mark.parametrize(("gap", "cell", "thick"), [(1, 0.5, 1), (2, 1, 1), (2, 1, 10), (4, 2, 1)])
def test_bodies_pass_at_it_too(gap, cell, thick):
    assert 1.2 <= through_a_gap(gap, cell, thick, radius=0.2, tick_seconds=0.1) <= 1.9


def test_so_do_a_gap_in_a_fence_and_a_street_at_an_angle():
    fenced = ow.World.flat(40, 20)
    for y in set(range(20)) - {9, 10}:
        fenced.add_fence((19, y), (20, y))
    sim = crowded(fenced)
    sim.movers.send(sim.movers.spawn(scatter([(x, y) for x in range(18) for y in range(20)], 300), WALK), (39, 10))
    assert 1.2 <= flow(arrival_times(sim)) / 2 <= 1.9
    y, x = np.mgrid[:140, :140]
    for angle in np.radians([20, 45]):
        along, across = (
            (x - 70) * np.cos(angle) + (y - 70) * np.sin(angle),
            (y - 70) * np.cos(angle) - (x - 70) * np.sin(angle),
        )
        world = ow.World.flat(140, 140, cell_size=0.5)
        world.paint((np.abs(along) < 15) & (np.abs(across) > 4), ow.Tile.WALL)
        sim = crowded(world)
        ids = sim.movers.spawn(scatter(np.argwhere((along < -20) & (np.abs(across) < 30))[:, ::-1], 600), WALK)
        sim.movers.send(ids, np.argwhere((along > 40) & (np.abs(across) < 1))[0, ::-1])
        assert 1.2 <= flow(arrival_times(sim)) / 4 <= 1.9


@pytest.mark.parametrize("cell", [0.5, 2, 10])
@pytest.mark.parametrize("density", [0.5, 1, 2, 3, 4])
def test_speed_falls_with_density_as_weidmann_has_it(cell, density):
    columns, rows = round(160 / cell), round(10 / cell)
    sim, cells = crowded(ow.World.flat(columns + 2, rows, cell_size=cell)), np.argwhere(np.ones((columns, rows)))
    starts = cells[
        np.random.default_rng(1).permutation(np.linspace(0, len(cells) - 1e-6, round(1600 * density)).astype(int))
    ]
    sim.movers.send(sim.movers.spawn(starts, WALK), starts * (0, 1) + (columns + 1, 0))
    sim.movers.plan_budget = 10**9
    sim.step(8)
    before = sim.movers.positions[:, 0]
    sim.step(40)
    middle = (before > 40) & (before < 100)
    assert (sim.movers.positions[:, 0] - before)[middle].mean() / 10 == pytest.approx(weidmann(density), rel=0.2)


def test_one_who_is_alone_walks_as_without_crowding():
    random = np.random.default_rng(0)
    world = ow.World.flat(60, 60, heights=random.random((60, 60)) * 0.3)
    world.paint(random.random((60, 60)) < 0.15, ow.Tile.WALL)
    world.paint([(0, 0), (59, 59)], ow.Tile.FLOOR)
    sims = [ow.Simulation(world, crowding=crowding, tick_seconds=0.5) for crowding in (False, True)]
    for sim in sims:
        sim.movers.send(sim.movers.spawn((0, 0)), (59, 59))
        sim.step(100)
    np.testing.assert_allclose(sims[1].movers.positions, sims[0].movers.positions, atol=1e-6)
    assert sims[1].movers.positions[0, 0] > 20
    assert sims[1].movers.delays.tolist() == [0]


def test_it_is_the_default_on_real_ground_alone():
    assert ow.Simulation(ow.World.flat(4, 4, real=True)).crowding
    assert not ow.Simulation(ow.World.flat(4, 4)).crowding


def test_rimea_1_a_corridor_of_40_metres_takes_26_to_34_seconds():
    sim = crowded(ow.World.flat(81, 4, cell_size=0.5))
    sim.movers.send(sim.movers.spawn((0, 1), 1.33), (80, 1))
    assert 26 <= arrival_times(sim).item() <= 34


@pytest.mark.parametrize("up", [True, False])
def test_rimea_2_and_3_stairs_take_their_length_over_the_speed_on_them(up):
    """Stairs of 10 m along their slope, on which the walker makes 0.6 m/s up and 0.75 down."""
    slope = np.radians(30)
    cell, speed = 10 * np.cos(slope) / 20, 0.6 if up else 0.75
    world = ow.World.flat(21, 4, heights=np.tile(np.arange(21) * cell * np.tan(slope), (4, 1)), cell_size=cell)
    factors = {slope: WALK / 0.6 / np.cos(slope), 0: 1, -slope: WALK / 0.75 / np.cos(slope)}
    sim = crowded(world, tick_seconds=0.05)
    sim.movers.send(sim.movers.spawn((0 if up else 20, 1), WALK, walker=ow.Walker(slope_cost=factors)), (20 * up, 1))
    assert arrival_times(sim).item() == pytest.approx(10 / speed, rel=0.05)


def test_rimea_6_twenty_go_round_a_corner_and_through_no_wall():
    world = ow.World.flat(24, 24, cell_size=0.5)
    world.paint([(x, y) for x in range(20) for y in range(20)], ow.Tile.WALL)
    sim = crowded(world)
    sim.movers.send(sim.movers.spawn(scatter([(x, y) for x in range(12) for y in range(20, 24)], 20), WALK), (22, 0))
    for _ in range(160):
        sim.step()
        assert (world.tile(sim.movers.cells) != ow.Tile.WALL).all()
    assert (sim.movers.states == ow.MoverState.ARRIVED).all()


def test_rimea_9_a_room_takes_twice_as_long_with_two_of_its_four_exits():
    def emptying(exits):
        world, doors = ow.World.flat(60, 42, cell_size=0.5), [(x + dx, y) for x, y in exits for dx in (0, 1)]
        world.paint([(x, y) for x in range(60) for y in (0, 41) if (x, y) not in doors], ow.Tile.WALL)
        sim, room = crowded(world), [(x, y) for x in range(60) for y in range(1, 41)]
        sim.movers.send(sim.movers.spawn(scatter(room, 1000), WALK), any_of=doors)
        return arrival_times(sim).max()

    four, two = emptying([(14, 0), (44, 0), (14, 41), (44, 41)]), emptying([(14, 41), (44, 41)])
    assert 1000 / 4 / 1.9 < four < 1000 / 4 / 1.2
    assert two / four == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("wide", [1, 3])
def test_stairs_pass_one_a_metre_and_second(wide):
    world = ow.World.flat(30, 12, levels=range(2))
    world.paint([(x, y, 1) for x in range(16, 30) for y in range(12)], ow.Tile.FLOOR)
    world.paint([(15, 4 + y, 0) for y in range(wide)], ow.Tile.RAMP_E)
    sim = crowded(world)
    sim.movers.send(
        sim.movers.spawn(scatter([(x, y) for x in range(12) for y in range(12)], 100 * wide), WALK), (29, 5, 1)
    )
    assert flow(arrival_times(sim)) / wide == pytest.approx(1, rel=0.1)


def test_delays_are_the_time_that_queues_cost():
    world = ow.World.flat(40, 9)
    world.paint([(20, y) for y in range(9) if y != 4], ow.Tile.WALL)
    starts, times = scatter([(x, y) for x in range(15) for y in range(9)], 120), []
    for crowding in False, True:
        sim = ow.Simulation(world, crowding=crowding, tick_seconds=0.25)
        sim.movers.spacing = 0
        sim.movers.send(sim.movers.spawn(starts), (39, 4))
        times.append(arrival_times(sim))
    np.testing.assert_allclose(sim.movers.delays, times[1] - times[0], atol=0.6)
    assert sim.movers.delays.max() > 60


@pytest.mark.parametrize("world", ["flat", "planet", "lazy"])
def test_a_queue_goes_on_alike_after_a_save_or_a_restore(world):
    is_flat, face = world == "flat", () if world == "flat" else (0,)
    world = ow.World.flat(40, 20) if is_flat else ow.World.planet(*(26, 40) if world == "planet" else (6.4e6, 10**7))
    world.paint([(*face, 20, y) for y in range(20) if y != 9], ow.Tile.WALL)
    sim = crowded(world)
    ids = sim.movers.spawn(scatter([(*face, x, y) for x in range(12, 19) for y in range(5, 14)], 80))
    sim.movers.send(ids, (*face, 30, 9), depart=np.arange(80) / 4)
    sim.step(60)
    copy, mark = pickle.loads(pickle.dumps(sim)), sim.snapshot()
    for each in sim, copy:
        each.step(80)
    later = sim.state_hash()
    assert copy.state_hash() == later
    sim.restore(mark)
    sim.step(80)
    assert sim.state_hash() == later
    assert sim.movers.delays.max() > 5
