"""Jumps over plain ground, and landmarks among the cells: they give the routes of the search over cells, sooner."""

import numpy as np
import pytest

import orbway as ow
from benchmarks.games import MAPS
from orbway import Status, Tile
from orbway.routing._guides import CREDIT, DUE
from orbway.routing.search._landmarks import LANDMARKS
from tests.routing.worlds import WALKERS, Scene, blobs, maze, path, random_scene


def jumping(world, walker=None):
    """A navigator that jumps on any ground."""
    nav = ow.Navigator(world, walker)
    nav._cache.guides.plains.limits[:] = 1e12
    return nav


def stepping(world, walker=None):
    """One that never jumps, and gets no landmarks."""
    nav = ow.Navigator(world, walker)
    nav._cache.guides.plains.limits[:] = 0
    nav._cache.guides._first_due = nav._cache.guides.account[DUE] = 2**62
    return nav


def earn_landmarks(nav, cell, slices=LANDMARKS + 1, credit=2**40):
    for _ in range(slices):
        account = nav._cache.guides.account
        account[CREDIT], account[DUE] = credit, 0
        nav.route(list(cell), list(cell))
    return nav


def answer(route):
    return route.status, route.cost, path(route.cells), route.elevations.tolist()


def plain_scene(seed):
    """Mostly plain ground on two levels, with a little of everything."""
    random = np.random.default_rng(seed)
    size, heights = random.integers(20, 110, 2).tolist(), None
    if seed % 3 == 0:
        heights = 0.4 * (blobs(random, size[::-1], 20) > 0.8)
    scene = Scene(ow.World.flat(*size, levels=range(2), heights=heights), seed)
    scene.has_friction = False
    scene.paint(scene.patches(0.6, 20), 1, Tile.FLOOR)
    for level in range(2):
        scene.paint(scene.patches(random.choice([0.01, 0.2]), random.choice([3, 9])), level, Tile.WALL)
        scene.paint(scene.scattered(random.choice([0.002, 0.02, 0.2])), level, Tile.WALL)
        scene.set_cost(scene.patches(0.1, 12), level, random.choice([5, 17, 20]))
        scene.fence(scene.scattered(0.01), level)
    ladders = scene.scattered(0.002)
    scene.paint(ladders, 0, Tile.LADDER)
    scene.paint(ladders, 1, Tile.LADDER)
    scene.world.add_zone("thorns", scene.cells(scene.patches(0.05), 0))
    for _ in range(seed % 4):
        scene.link()
    return scene


@pytest.mark.parametrize("seed", range(24))
def test_jumps_give_the_cells_of_the_search_over_cells_through_edits(seed):
    scene = plain_scene(seed)
    walker = [*map(WALKERS.get, ("plain", "wide", "jumper", "stepper")), ow.Walker(avoid={"thorns": 3})][seed % 5]
    quick, slow = jumping(scene.world, walker), stepping(scene.world, walker)
    for turn in range(4):
        reference = scene.reference(walker)
        starts, goals = scene.pick(reference, (2, 25))
        for start, goal in zip(path(starts), path(goals), strict=True):
            assert answer(quick.route(start, goal)) == answer(slow.route(start, goal, "astar"))
        assert quick.route(start, goal).cost == pytest.approx(reference.cost(start, goal), rel=1e-6)
        for start in starts[:6]:
            assert answer(quick.nearest(start, goals[:3])) == answer(slow.nearest(start, goals[:3]))
        if turn == 0:
            earn_landmarks(quick, start)
        for cell in goals[:6]:
            scene.edit(cell)


@pytest.mark.parametrize("seed", range(12))
def test_landmarks_change_no_route_on_any_ground_though_edits_come_while_they_are_measured(seed):
    scene = random_scene(seed, [(70, 60), 24][seed % 2], range(2), links=seed % 4)
    walker = WALKERS[("plain", "hiker", "cart", "jumper", "square", "cutter")[seed // 2]]
    guided, bare = ow.Navigator(scene.world, walker), stepping(scene.world, walker)
    for turn in range(8):
        starts, goals = scene.pick(scene.reference(walker), (2, 15))
        earn_landmarks(guided, starts[0], *((LANDMARKS + 1, 2**40) if turn % 4 == 0 else (1, 40_000)))
        scene.edit(goals[0])
        for start, goal in zip(starts, goals, strict=True):
            assert answer(guided.route(start, goal, "astar", 10**9)) == answer(bare.route(start, goal, "astar"))


def test_routes_earn_landmarks_which_spare_most_of_a_maze():
    costs = maze(np.random.default_rng(0), 150, 150)
    nav, ends = ow.Navigator(ow.World.from_costs(costs)), ((0, 0), (150, 150))
    first = nav.route(*ends, "astar")
    last = [nav.route(*ends, "astar") for _ in range(100)][-1]
    assert path(last.cells) == path(first.cells)
    assert last.expanded < first.expanded / 2


def test_a_door_through_a_long_wall_is_taken_at_once_and_landmarks_recover():
    costs = np.full((200, 200), 10)
    costs[:195, 100] = costs[10::20, 10:90:4] = 0
    world, ends = ow.World.from_costs(costs), ((5, 5), (195, 5))
    nav = earn_landmarks(ow.Navigator(world), ends[0])
    assert nav.route(*ends).cost > 400
    world.set_cost((100, 5), 10)
    assert nav.route(*ends).cost == 190
    assert nav._cache.guides.landmarks.slack.max() > 0
    for _ in range(6000):
        nav.route((5, 190), (195, 5))
    assert nav._cache.guides.landmarks.slack.max() == 0


@pytest.mark.parametrize("has_wall", [False, True])
def test_a_planet_earns_landmarks_only_where_routes_go_out_of_their_way(has_wall):
    world = ow.World.planet(1000, 48)
    if has_wall:
        lat, lon = np.moveaxis(world.latlon(), -1, 0)
        world.set_cost((np.abs(lat) < 70) & (np.abs(lon) < 4), 0)
    nav = ow.Navigator(world)
    routes = [nav.route(ow.LatLon(lat, -50), ow.LatLon(-lat, 50), "astar") for lat in [*range(-30, 30)] * 5]
    assert sum(route.expanded for route in routes) > 4 * nav._cache.store.nodes
    assert bool(nav._cache.guides.landmarks.distance.size) == has_wall


def test_the_default_jumps_over_open_ground_and_builds_no_hierarchy():
    costs = np.full((600, 600), 10)
    costs[:500, 300] = 0
    sim = ow.Simulation(ow.World.from_costs(costs))
    sim.movers.send(sim.movers.spawn([(5, 5)]), (590, 5))
    sim.step(3)
    route = [sim.navigator.route((5, 5), (590, 5)) for _ in range(2)][-1]
    assert route.cost == sim.navigator.cost_field((590, 5)).cost_at((5, 5))
    assert route.expanded < len(route.cells)
    assert sim.movers.states[0] == ow.MoverState.MOVING
    assert sim.navigator._cache._hierarchy is None is sim.movers._traffic.kinds[0].cache._hierarchy


def test_a_goal_beyond_a_wall_is_unreachable_by_jumps():
    costs = np.full((300, 300), 10)
    costs[:, 150] = costs[5::9, 3::7] = 0
    nav = jumping(ow.World.from_costs(costs))
    assert [nav.route((0, 0), (299, 299)).status for _ in range(2)] == [Status.UNREACHABLE] * 2


def test_the_choice_of_search_does_not_depend_on_earlier_routes():
    random = np.random.default_rng(0)
    costs = np.where(random.random((400, 400)) < np.linspace(0, 0.03, 400), 0, 10)
    world, cells = ow.World.from_costs(costs), np.argwhere(costs.T)
    used = ow.Navigator(world)
    for start, goal in random.choice(cells, (40, 2)):
        assert answer(used.route(start, goal)) == answer(ow.Navigator(world).route(start, goal))


@pytest.mark.parametrize("name", MAPS)
def test_the_default_is_exact_on_game_maps(data, name):
    rows = np.loadtxt(data / "movingai" / f"{name}.map.scen", skiprows=1, usecols=(4, 5, 6, 7, 8))
    nav, ends = ow.Navigator(ow.load(data / "movingai" / f"{name}.map")), rows[:, :4].astype(int)
    assert [route.cost for route in nav.routes(ends[:, :2], ends[:, 2:])] == pytest.approx(rows[:, 4], rel=1e-5)
    assert nav._cache._hierarchy is None
