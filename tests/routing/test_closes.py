"""Routes over cells that close, against a plain Dijkstra over `neighbors`."""

import heapq
import itertools
import math
import pickle

import numpy as np
import pytest

import orbway as ow

INF = math.inf


def closing(closes, cell):
    *face, u, v, level = cell
    return closes[(*face, v, u)] if level == 0 else INF


def earliest(navigator, start, closes, speed, depart):
    """The arrival at every cell that can be reached in time."""
    times, queue = {}, [(depart, start)] if closing(closes, start) > depart else []
    while queue:
        time, cell = heapq.heappop(queue)
        if times.setdefault(cell, time) == time:
            for other, cost in navigator.neighbors(cell):
                then = time + cost / speed
                if tuple(other) not in times and then < min(closing(closes, cell), closing(closes, other)):
                    heapq.heappush(queue, (then, tuple(other)))
    return times


def walk(navigator, route, closes, speed, depart):
    for cell, other in itertools.pairwise(map(tuple, route.cells.tolist())):
        depart += min(cost for target, cost in navigator.neighbors(cell) if target == other) / speed
        assert depart < min(closing(closes, cell), closing(closes, other))
    return depart


def rough_world(random, kind):
    if kind == "planet":
        return ow.World.planet(12, 7, heights=random.random((6, 7, 7))), ow.Walker()
    world = ow.World.flat(20, 18, heights=0.5 * random.random((18, 20)))
    world.set_cost(np.ones((18, 20), bool), random.choice([0, 10, 10, 10, 14, 14, 30, 60], (18, 20)))
    if kind == "one way":
        world.set_friction(np.ones((18, 20), bool), random.uniform(0.5, 2, (18, 20)))
        world.set_cost([(2, 2), (17, 15)], 10)
        world.add_link((2, 2), (17, 15), 3.0, both_ways=False)
    return world, ow.Walker(max_up=0.25) if kind == "one way" else ow.Walker()


@pytest.mark.parametrize("kind", ["flat", "planet", "one way"])
@pytest.mark.parametrize("seed", range(3))
def test_arrivals_are_the_earliest_that_are_in_time(kind, seed):
    random = np.random.default_rng(seed)
    world, walker = rough_world(random, kind)
    navigator = ow.Navigator(world, walker)
    closes = np.where(random.random(world.shape) < 0.5, INF, random.uniform(0, 25, world.shape))
    cells = [tuple(cell) for cell in world.cell_at(navigator.is_walkable() & (closes > 5)).tolist()]
    start, *goals = (cells[index] for index in random.choice(len(cells), 31, replace=False))
    timing = {"closes": closes, "speed": 2.0, "depart": 1.5}
    times = earliest(navigator, start, **timing)
    for goal in goals:
        route = navigator.route(start, goal, **timing)
        assert route.status == ("FOUND" if goal in times else "UNREACHABLE")
        if route:
            assert 1.5 + route.duration(2.0) == pytest.approx(times[goal])
            assert walk(navigator, route, **timing) == pytest.approx(times[goal])
    soonest = min(times.get(goal, INF) for goal in goals)
    assert 1.5 + navigator.nearest(start, goals, **timing).duration(2.0) == pytest.approx(soonest)


def test_with_nothing_closing_it_is_the_exact_route():
    world, _ = rough_world(np.random.default_rng(5), "flat")
    world.set_cost([(0, 0), (19, 17)], 10)
    navigator = ow.Navigator(world)
    plain, timed = (
        navigator.route((0, 0), (19, 17), "astar"),
        navigator.route((0, 0), (19, 17), closes=np.full((18, 20), INF)),
    )
    assert plain
    assert (timed.cost, timed.cells.tolist()) == (plain.cost, plain.cells.tolist())
    assert timed.waypoints.tolist() == plain.waypoints.tolist()


@pytest.mark.parametrize("seed", range(8))
def test_the_lines_between_waypoints_are_in_time_too(seed):
    random, navigator = np.random.default_rng(seed), ow.Navigator(ow.World.flat(40, 40))
    closes = np.where(random.random((40, 40)) < 0.8, INF, random.uniform(0, 50, (40, 40)))
    closes[0, 0] = closes[25, 39] = INF
    route = pickle.loads(pickle.dumps(navigator.route((0, 0), (39, 25), closes=closes, speed=1)))
    assert 2 < len(route.waypoints) < len(route.cells)
    points = route.sample(0.01)[:, :2]
    # A diagonal step passes between the two cells at its sides.
    inside = np.abs(points - np.rint(points)).max(axis=1) < 0.499
    x, y = np.rint(points).astype(int).T
    assert (0.01 * np.arange(len(points)) < closes[y, x])[inside].all()


def ford():
    """A river at x = 5 that is already closed, but for a ford at y = 0 until 10 s and a bridge at y = 8."""
    closes = np.full((9, 11), INF)
    closes[:8, 5], closes[0, 5] = 0, 10
    return ow.Navigator(ow.World.flat(11, 9)), {"closes": closes, "speed": 1}


def test_a_late_or_slow_walker_goes_round():
    navigator, timing = ford()
    assert navigator.route((0, 0), (10, 0), **timing, depart=3.9).cost == 10
    assert navigator.route((0, 0), (10, 0), **timing, depart=4).cells[:, 1].max() == 8
    assert navigator.route((0, 0), (10, 0), closes=timing["closes"], speed=0.5).cells[:, 1].max() == 8


def test_each_leg_departs_when_the_last_arrives():
    navigator, timing = ford()
    there, back = navigator.route((0, 0), (0, 0), via=[(10, 0)], **timing).legs
    assert (there.cells[:, 1].max(), back.cells[:, 1].max()) == (0, 8)


def test_the_other_options_hold():
    navigator, timing = ford()
    assert navigator.route((5, 3), (10, 0), **timing).status == "START_BLOCKED"
    assert navigator.route((0, 0), (5, 3), **timing).status == "GOAL_BLOCKED"
    assert navigator.route((0, 0), (0, 0), **timing).cost == 0
    assert navigator.route((0, 3), (5, 3), **timing, adjacent=True).cells[-1].tolist() == [4, 3, 0]
    assert navigator.route((0, 0), (10, 0), max_nodes=3, **timing).status == "OUT_OF_BUDGET"
    assert navigator.nearest((0, 0), [], **timing).status == "UNREACHABLE"
    cut_off = navigator.route((0, 2), (10, 2), **timing, depart=20, blocked=[(5, 8)], partial=True)
    assert (cut_off.status, cut_off.cells[-1].tolist()) == ("PARTIAL", [4, 2, 0])


def test_of_avoided_zones_only_the_forbidden_count():
    navigator, timing = ford()
    navigator.world.add_zone("ford", [(5, 0)])
    wary, barred = (ow.Navigator(navigator.world, ow.Walker(avoid={"ford": factor})) for factor in (100, None))
    route = wary.route((0, 0), (10, 0), **timing)
    assert (route.cost, route.duration(1), route.smooth_cost) == pytest.approx((10, 10, 10))
    assert barred.route((0, 0), (10, 0), **timing).cells[:, 1].max() == 8


def test_a_grid_is_of_level_0_unless_there_is_one_for_each():
    world = ow.World.flat(5, 1, levels=range(-1, 2))
    world.paint([(x, 0, 1) for x in range(5)], ow.Tile.FLOOR)
    navigator, closes = ow.Navigator(world), np.zeros((3, 1, 5))
    assert navigator.route((0, 0, 1), (4, 0, 1), closes=closes[0])
    assert not navigator.route((0, 0, 1), (4, 0, 1), closes=closes)
    closes[2] = 9
    assert navigator.route((0, 0, 1), (4, 0, 1), closes=closes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"closes": np.zeros((11, 9))}, r"shape \(11, 9\)"),
        ({"closes": np.full((9, 11), np.nan)}, "inf where a cell never closes"),
        ({"closes": "soon"}, "closes"),
        ({"speed": 0}, "speed"),
        ({"depart": -1}, "depart"),
    ],
)
def test_bad_times_are_refused(options, message):
    navigator, timing = ford()
    with pytest.raises(ow.OrbwayError, match=message):
        navigator.route((0, 0), (1, 1), **timing | options)


def test_a_mask_is_not_taken_for_times():
    with pytest.raises(ow.InvalidTypeError, match="blocked"):
        ow.Navigator(ow.World.flat(3, 3)).route((0, 0), (2, 2), closes=np.eye(3) < 0)
