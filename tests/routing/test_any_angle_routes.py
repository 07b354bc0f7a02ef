"""Any-angle routes, against the graph of all lines between cell centres."""

import math

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import orbway as ow
from orbway import Status, Tile
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import blobs, countryside, path, random_scene

WIDTH, HEIGHT = 22, 17
CELLS = np.argwhere(np.ones((HEIGHT, WIDTH)))[:, ::-1]


def all_lines(costs):
    """[from, to] is the cost of the line, found by clipping it to every cell. It may not touch a wall."""
    prices, dearness = np.empty((len(CELLS),) * 2), costs.ravel() / 10
    for index, cell in enumerate(CELLS):
        run = (CELLS - cell)[:, None]
        with np.errstate(divide="ignore"):
            low, high = ((CELLS - cell + half) / run for half in (-0.5, 0.5))
        inside = np.maximum(low, high).min(2).clip(max=1) - np.minimum(low, high).max(2).clip(min=0)
        is_barred = (inside[:, dearness == 0] > -1e-9).any(1)
        prices[index] = np.where(is_barred, math.inf, inside.clip(min=0) @ dearness * np.hypot(*run[:, 0].T))
    return prices


@pytest.fixture(scope="module", params=["walls", "patches", "friction"])
def ground(request):
    """A navigator, the cost of every line, that of the best chain of them, and the cells of the largest island."""
    random = np.random.default_rng(3)
    mud, rocks = (blobs(random, (HEIGHT, WIDTH), size) for size in (5, 2))
    costs = np.where(rocks > 1, 0, np.where((mud > 0.3) & (request.param != "walls"), 17, 10))
    world = ow.World.from_costs(costs)
    if request.param == "friction":
        world = ow.World.from_friction(np.where(costs, costs / 10, math.nan))
    nav, lines = ow.Navigator(world), all_lines(costs)
    return nav, lines, dijkstra(lines), np.flatnonzero(nav.islands() == 1)


def checked_cost(route, lines):
    corners = route.waypoints[:, :2] @ (1, WIDTH)
    assert route.cost == pytest.approx(lines[corners[:-1], corners[1:]].sum())
    return route.cost


def assert_nearly_best(costs, best):
    excess = np.divide(costs, best) - 1
    assert excess.min() > -1e-6
    assert excess.mean() < 0.004
    assert excess.max() < 0.06


def test_routes_are_nearly_the_best_chains_of_lines(ground):
    nav, lines, best, island = ground
    starts, goals = np.random.default_rng(0).choice(island, (2, 150))
    starts, goals = starts[starts != goals], goals[starts != goals]
    routes = nav.routes(CELLS[starts], CELLS[goals], "any_angle")
    assert_nearly_best([checked_cost(route, lines) for route in routes], best[starts, goals])
    for route, exact in zip(routes, nav.routes(CELLS[starts], CELLS[goals], "astar"), strict=True):
        assert route.cost <= exact.smooth_cost * (1 + 1e-9)


@pytest.mark.parametrize("count", [2, 5, 30])
def test_nearest_is_nearly_the_best_to_any_goal(ground, count):
    nav, lines, best, island = ground
    choices = [np.random.default_rng(seed).choice(island, 1 + count, replace=False) for seed in range(40)]
    routes = [nav.nearest(CELLS[start], CELLS[goals], "any_angle") for start, *goals in choices]
    assert_nearly_best(
        [checked_cost(route, lines) for route in routes], [best[start, goals].min() for start, *goals in choices]
    )
    for route, (_, *goals) in zip(routes, choices, strict=True):
        assert route.cells[-1, :2].tolist() == CELLS[goals[route.goal_index]].tolist()


def test_within_ends_where_the_line_is_shortest():
    nav, (y, x) = ow.Navigator(ow.World.flat(160, 120)), np.indices((120, 160))
    in_range = np.hypot(x - 110, y - 50) <= 40
    route = nav.route((3, 6), (110, 50), "any_angle", within=40)
    assert route.cost == pytest.approx(np.hypot(x - 3, y - 6)[in_range].min(), rel=2e-5)


@pytest.mark.parametrize("dearer", [15, 30])
def test_routes_refract_between_two_costs(dearer):
    costs, x = np.full((100, 160), 10), np.linspace(0, 159, 20001)
    costs[50:] = dearer
    nav = ow.Navigator(ow.World.from_costs(costs))
    for a, b, c, d in np.random.default_rng(0).integers((0, 0, 0, 75), (160, 25, 160, 100), (40, 4)).tolist():
        truth = (np.hypot(x - a, 49.5 - b) + np.hypot(x - c, 49.5 - d) * dearer / 10).min()
        for ends in (((a, b), (c, d)), ((c, d), (a, b))):
            assert truth * (1 - 1e-6) <= nav.route(*ends, "any_angle").cost < truth * 1.0015


def test_a_line_passes_by_a_link_that_only_steps_gain_from():
    world = ow.World.flat(100, 50)
    world.add_link((2, 0), (82, 35), 92.0)
    nav = ow.Navigator(world)
    assert len(nav.route((0, 0), (84, 35), "astar").cells) == 6
    assert nav.route((0, 0), (84, 35), "any_angle").cost == pytest.approx(91)


def test_in_hills_routes_cost_what_those_of_a_whole_field_do():
    heights = 25 * blobs(np.random.default_rng(0), (90, 90), 10)
    nav = ow.Navigator(ow.World.flat(90, 90, heights=heights, cell_size=30), ow.Walker(slope_cost=ow.TOBLER))
    field, starts = nav.cost_field((80, 70), any_angle=True), [(x, y) for x in (0, 20, 40) for y in (0, 40, 80)]
    shares = [nav.route(start, (80, 70), "any_angle").cost / field.route(start).cost for start in starts]
    assert np.mean(shares) < 1.003


@pytest.mark.parametrize(("size", "relief"), [((45, 33), 0), ((45, 33), 0.5), (12, 0.5)], ids=str)
def test_lines_are_legal_and_rightly_priced_among_levels_and_links(size, relief):
    scene, walker = random_scene(2, size, range(2), relief, clutter=0.02, links=2), ow.Walker(slope_penalty=0)
    nav, reference = ow.Navigator(scene.world, walker), scene.reference(walker)
    routes = [route for route in nav.routes(*scene.pick(reference, (2, 16)), "any_angle") if len(route.cells) > 2]
    assert len(routes) > 3
    for route in routes:
        assert route.cost == pytest.approx(reference.leg_costs(route.waypoints, route).sum(), rel=TOLERANCE)


@pytest.mark.parametrize("has_patches", [False, True])
def test_a_route_is_the_same_however_it_is_asked_for_and_whatever_came_before(has_patches):
    costs = countryside(1, 192) if has_patches else np.where(countryside(1, 192), 10, 0)
    world = ow.World.from_costs(costs)
    used = ow.Navigator(world)
    starts, goals = np.random.default_rng(0).choice(np.argwhere(used.islands().T == 1), (2, 12))
    world.set_cost(starts[0], 1)
    used.routes(goals, starts, "any_angle")
    world.set_cost(starts[0], int(costs[tuple(starts[0, ::-1])]))
    for start, goal, batched in zip(path(starts), path(goals), used.routes(starts, goals, "any_angle"), strict=True):
        fresh = ow.Navigator(world).route(start, goal, "any_angle")
        for route in (batched, used.route(start, goal, "any_angle"), used.route(start, goal, "any_angle", 10**6)):
            assert (path(route.waypoints), route.cost) == (path(fresh.waypoints), fresh.cost)


def test_a_route_is_of_the_world_as_it_was():
    world = ow.World.flat(40, 30)
    route = ow.Navigator(world).route((0, 0), (36, 15), "any_angle")
    world.paint([(20, y) for y in range(30)], Tile.WALL)
    assert (route.cost, route.smooth_length, len(route.sample(1))) == (pytest.approx(39), pytest.approx(39), 40)


def test_a_route_on_a_lazy_planet_searches_a_band_and_not_a_disc():
    nav = ow.Navigator(ow.World.planet(1e6, 10**6))
    ends = (0, 500_000, 500_000), (0, 500_960, 500_000)
    route = nav.route(*ends, "any_angle")
    assert route.cost == pytest.approx(960 * math.pi / 2)
    assert route.expanded < 960**2 / 4
    assert nav.route(*ends, "any_angle", route.expanded // 2).status is Status.OUT_OF_BUDGET


@pytest.mark.parametrize("kind", ["pillars", "trees", "bushes"])
def test_routes_through_clutter_are_nearly_as_cheap_as_a_fields(kind):
    random, (y, x) = np.random.default_rng(1), np.indices((160, 160))
    cluttered = (x % 8 < 3) & (y % 8 < 3) if kind == "pillars" else random.random(x.shape) < 0.04
    nav = ow.Navigator(ow.World.from_costs(np.where(cluttered, 30 * (kind == "bushes"), 10)))
    goal, *starts = random.choice(nav.world.cell_at(nav.islands() == 1), 30)
    field = nav.cost_field(goal, any_angle=True)
    assert sum(nav.route(start, goal, "any_angle").cost for start in starts) < 1.004 * sum(
        field.route(start).cost for start in starts
    )
