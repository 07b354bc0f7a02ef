"""Journeys over paged worlds, against exact routes on the same cells."""

import math
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import orbway as ow
from tests.interrupting import interrupted

SMALL = 2**24
CELLS = 4000
RADIUS = 2 * CELLS / math.pi


@pytest.fixture
def twins(tmp_path):
    """A grid as a paged world, and as a whole one."""

    def make(grid, kind="costs", **options):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", grid)
        worlds = ow.load(path, kind=kind, memory_budget=SMALL, **options), ow.load(path, kind=kind, **options)
        assert [world.is_lazy for world in worlds] == [True, False]
        return worlds

    return make


def plain(width=900, height=500):
    return np.full((height, width), 10, np.uint8)


def planet(heights=None, **options):
    return ow.World.planet(RADIUS, CELLS, heights=heights, memory_budget=2**27, **options)


def walked(journey, start, goal):
    """The cost of the legs, which must join up from start to goal."""
    legs = list(journey.legs())
    assert journey.status is ow.Status.FOUND
    assert all(legs)
    assert [tuple(legs[0].cells[0][: len(start)]), tuple(legs[-1].cells[-1][: len(goal)])] == [start, goal]
    assert all((before.cells[-1] == after.cells[0]).all() for before, after in pairwise(legs))
    assert journey.estimate == pytest.approx(sum(leg.cost for leg in legs))
    return journey.estimate


def excess(paged, whole, start, goal, walker=None):
    cost = walked(ow.Navigator(paged, walker).journey(start, goal), start, goal)
    best = ow.Navigator(whole, walker).route(start, goal, "astar", max_nodes=10**7).cost
    assert cost >= best * (1 - 1e-9)
    return cost / best - 1 if best else cost


def test_on_a_whole_world_a_journey_is_the_route():
    world = ow.World.from_costs([[10, 10, 0, 10], [10, 14, 10, 10]])
    nav = ow.Navigator(world)
    journey, route = nav.journey((0, 0), (3, 0)), nav.route((0, 0), (3, 0))
    assert (journey.estimate, journey.outline.tolist()) == (route.cost, route.cells.tolist())
    assert [leg.cells.tolist() for leg in journey.legs()] == [route.cells.tolist()]
    journey = nav.journey((0, 0), (3, 0))
    world.paint((2, 1), ow.Tile.WALL)
    assert (list(journey.legs()), journey.status, bool(journey)) == ([], ow.Status.UNREACHABLE, False)


def test_every_step_is_legal_and_a_leg_costs_its_steps(twins):
    heights = gaussian_filter(np.random.default_rng(0).normal(0, 150, (500, 900)), 8)
    paged, whole = twins(heights.astype(np.float32), "heights")
    judge = ow.Navigator(whole)
    start, goal = judge.snap((20, 20)), judge.snap((330, 250))
    legs = list(ow.Navigator(paged).journey(start, goal).legs())
    assert len(legs) > 1
    for leg in legs:
        cells = list(map(tuple, leg.cells.tolist()))
        assert leg.cost == pytest.approx(sum(dict(judge.neighbors(a))[b] for a, b in pairwise(cells)))
        assert leg.smooth_length <= leg.length + 1e-9


@pytest.mark.parametrize("goal", [(4, 100, 100), (4, 101, 100), (4, 140, 90), (1, 3800, 300), (3, 200, 3900)])
def test_near_goals_and_those_across_seams(goal):
    assert excess(world := planet(), world, (4, 100, 100), goal) < 0.02


def test_the_outline_goes_round_a_sea_on_an_earth():
    def gulf(directions):
        return np.where((np.abs(directions[:, 0]) < 0.1) & (np.abs(directions[:, 1]) < 0.5), -50.0, 5.0)

    earth = ow.World.planet(6_371_000, 10_000_000, heights=gulf, sea_level=0)
    journey = ow.Navigator(earth).journey(ow.LatLon(0, -25), ow.LatLon(0, 25))
    assert np.abs(earth.latlon(journey.outline)[:, 0]).max() > 27
    assert 8e6 < journey.estimate < 1.05e7
    assert all(islice(journey.legs(), 2))
    assert earth.loaded_chunks < 400


def test_another_continent_is_unreachable_before_a_step_is_taken():
    world = planet(lambda directions: np.where(np.abs(directions[:, 2]) > 0.8, 5.0, -50.0), sea_level=0)
    journey = ow.Navigator(world).journey(ow.LatLon(0, 0), ow.LatLon(0, 180))
    assert (journey.status, journey.estimate, len(journey.outline)) == (ow.Status.UNREACHABLE, math.inf, 0)
    assert list(journey.legs()) == []
    boat = ow.Navigator(world, ow.Walker(draft=3))
    assert boat.journey(ow.LatLon(0, 0), ow.LatLon(0, 90)).status is ow.Status.START_BLOCKED
    assert boat.journey(ow.LatLon(0, 90), ow.LatLon(0, 0)).status is ow.Status.GOAL_BLOCKED
    assert boat.journey(ow.LatLon(0, 90), ow.LatLon(90, 0)).estimate == pytest.approx(CELLS, rel=0.1)


def test_a_causeway_that_no_sample_meets_is_found():
    def causeway(directions):
        across, along = directions[:, 1] * RADIUS, directions[:, 0] * RADIUS
        return np.where((np.abs(along) > 400) | (np.abs(across - 0.5) < 0.6), 0.5, -50.0) - 99 * (
            directions[:, 2] < 0.9
        )

    start, goal = (4, 1500, 2030), (4, 2500, 1970)
    assert excess(world := planet(causeway, sea_level=0), world, start, goal) < 0.05


def test_a_cliff_that_no_sample_shows_is_gone_round():
    def trench(directions):
        x, y = directions[:, 0] * RADIUS, directions[:, 1] * RADIUS
        return np.where((np.abs(x - 0.5) < 0.6) & (np.abs(y) < 300), -30.0, 0.0)

    assert excess(world := planet(trench), world, (4, 1800, 2000), (4, 2200, 2000)) < 0.08


@pytest.mark.parametrize("edit", ["wall", "diagonal wall", "fence", "friction", "zone"])
def test_a_long_barrier_is_seen_from_the_start(twins, edit):
    ys = np.arange(440)
    line = np.stack([ys + 200 if edit == "diagonal wall" else np.full(440, 447), ys], 1)
    worlds, walker = twins(plain()), ow.Walker(avoid={"fire": None})
    for world in worlds:
        match edit:
            case "fence":
                world.add_fence(line, np.add(line, (1, 0)))
            case "friction":
                world.set_friction(np.concatenate([np.add(line, (x, 0)) for x in range(40)]), 200)
            case "zone":
                world.add_zone("fire", line)
            case _:
                world.paint(line, ow.Tile.WALL)
    assert ow.Navigator(worlds[0], walker).journey((100, 50), (800, 50)).outline[:, 1].max() > 400
    assert excess(*worlds, (100, 50), (800, 50), walker) < 0.05


def test_a_wall_that_is_built_or_opened_on_the_way(twins):
    world, _ = twins(plain())
    journey = ow.Navigator(world).journey((20, 50), (880, 50))
    legs = list(islice(journey.legs(), 2))
    world.paint([(600, y) for y in range(480)], ow.Tile.WALL)
    legs += islice(journey.legs(), 5)
    world.paint([(600, y) for y in range(480, 500)], ow.Tile.WALL)
    world.paint((600, 5), ow.Tile.AIR)
    cells = np.concatenate([leg.cells for leg in [*legs, *journey.legs()]]).tolist()
    assert journey
    assert ([600, 5, 0] in cells, cells[-1]) == (True, [880, 50, 0])


def test_a_walled_goal_is_unreachable_until_a_link_leads_in(twins):
    worlds = twins(plain())
    ring = [(x, y) for x in range(700, 761) for y in range(200, 261) if x in (700, 760) or y in (200, 260)]
    for world in worlds:
        world.paint(ring, ow.Tile.WALL)
    assert ow.Navigator(worlds[0]).journey((20, 50), (730, 230)).status is ow.Status.UNREACHABLE
    for world in worlds:
        world.add_link((300, 400), (710, 210), 5, both_ways=False)
    assert excess(*worlds, (20, 50), (730, 230)) < 0.05
    assert not ow.Navigator(worlds[0]).journey((730, 230), (20, 50))


def test_a_ladder_and_a_bridge_on_another_level(twins):
    grid = plain()
    grid[:, 400] = 0
    worlds = twins(grid, levels=range(2))
    for world in worlds:
        world.paint([(x, 300, level) for x in (399, 401) for level in (0, 1)], ow.Tile.LADDER)
    assert excess(*worlds, (250, 100), (600, 100)) < 0.08


def test_a_drop_is_taken_one_way_only(twins):
    heights = np.zeros((500, 900), np.float32)
    heights[:, :455] = 3
    heights[450:, 445:455] = np.linspace(3, 0, 10)
    worlds, walker = twins(heights, "heights"), ow.Walker(max_drop=4)
    assert excess(*worlds, (300, 50), (600, 50), walker) < 0.02
    assert excess(*worlds, (600, 50), (300, 50), walker) < 0.08


def test_a_rasters_friction_is_gone_round(twins):
    friction = np.ones((500, 900), np.float32)
    friction[:400, 300:600] = 9
    assert excess(*twins(friction, "friction"), (100, 50), (800, 50)) < 0.05


@pytest.mark.parametrize("seed", range(2))
def test_among_random_walls_a_journey_ends_as_the_route_does(twins, seed):
    random, grid = np.random.default_rng(seed), plain(600, 400)
    for x, y, length in random.integers((600, 400, 250), size=(60, 3)):
        grid[(y, slice(x, x + length)) if length % 2 else (slice(y, y + length), x)] = 0
    grid[random.random(grid.shape) < 0.1] = 0
    paged, exact = map(ow.Navigator, twins(grid))
    for ends in random.integers((600, 400), size=(2, 2, 2)).tolist():
        start, goal = map(exact.snap, ends)
        journey = paged.journey(start, goal)
        legs = list(journey.legs())
        assert journey.status is exact.route(start, goal).status
        assert not journey or tuple(legs[-1].cells[-1]) == goal


def test_a_journey_depends_on_no_other():
    def cells(nav):
        return [leg.cells.tolist() for leg in nav.journey((4, 1900, 2000), (4, 2200, 2100)).legs()]

    def hills():
        return ow.Navigator(planet(ow.PlanetTerrain(3, RADIUS)))

    used = hills()
    list(used.journey(used.snap((4, 2300, 2000)), used.snap((4, 1950, 2150))).legs())
    assert cells(used) == cells(hills()) != []


def test_bad_ends_are_refused():
    nav = ow.Navigator(planet())
    with pytest.raises(ow.OrbwayError, match="goal"):
        nav.journey((0, 0, 0), (0, CELLS, 0))
    with pytest.raises(ow.OrbwayError, match="start"):
        nav.journey([(0, 0, 0), (0, 1, 1)], (0, 5, 0))


def test_ctrl_c_at_any_point_loses_no_leg(twins):
    nav = ow.Navigator(twins(plain())[0])
    for at_call in [*range(12), *np.geomspace(12, 20_000, 25).astype(int)]:
        journey = nav.journey((2, 50), (497, 60))
        legs = [next(journey.legs())]
        interrupted(partial(legs.extend, journey.legs()), at_call)
        legs += journey.legs()
        ends = [leg.cells[[0, -1]].tolist() for leg in legs]
        assert (ends[0][0], ends[-1][1]) == ([2, 50, 0], [497, 60, 0])
        assert all(before[1] == after[0] for before, after in pairwise(ends))


@pytest.mark.parametrize(("terms", "gap"), [({"adjacent": True}, 1), ({"within": 30}, 30), ({"partial": True}, 1)])
def test_the_terms_of_a_far_journey_hold_at_its_end(twins, terms, gap):
    world = twins(plain())[0]
    world.paint((880, 250), ow.Tile.WALL)
    blocked = [(400, y) for y in range(150, 500)]
    legs = list(ow.Navigator(world).journey((2, 250), (880, 250), blocked=blocked, **terms).legs())
    cells = np.concatenate([leg.cells for leg in legs])
    assert gap - 1 < math.dist(cells[-1, :2], (880, 250)) <= gap + 0.5
    assert (cells[cells[:, 0] == 400, 1] < 150).all()


@pytest.mark.parametrize("goal", [(0, 2300, 2000), (4, 2000, 2000)])
def test_a_walled_in_start_is_unreachable_before_far_edits_are_surveyed(goal):
    world = planet()
    world.paint(
        [(0, 2000 + u, 2000 + v) for u in range(-8, 9) for v in range(-8, 9) if 8 in (abs(u), abs(v))], ow.Tile.WALL
    )
    world.paint([(2, 100 * step, 2000) for step in range(1, 30)], ow.Tile.WALL)
    journey = ow.Navigator(world).journey((0, 2000, 2000), goal)
    assert journey.status is ow.Status.UNREACHABLE
    assert goal[0] or len(journey._itinerary.chart.patches) < 29
