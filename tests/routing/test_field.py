"""Cost fields."""

import copy
import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.worlds import WALKERS, drawn, path, random_scene

both_directions = pytest.mark.parametrize("direction", ["to", "from"])


def test_a_field_measures_toward_its_goals_or_away_from_them():
    nav = ow.Navigator(drawn("m..#."))
    assert nav.cost_field((0, 0)).costs[0] == pytest.approx([0, 1.7, 2.7, math.inf, math.inf])
    assert nav.cost_field((0, 0), direction="from").costs[0] == pytest.approx([0, 1, 2, math.inf, math.inf])


def test_max_cost_is_inclusive_and_ends_routes_too():
    field = ow.Navigator(drawn("....#")).cost_field((0, 0), max_cost=2)
    assert field.costs.tolist() == [[0, 1, 2, math.inf, math.inf]]
    assert [field.route((x, 0)).status for x in (2, 3, 4)] == [Status.FOUND, Status.UNREACHABLE, Status.START_BLOCKED]


@pytest.mark.parametrize(("goals", "status"), [([], Status.UNREACHABLE), ([(1, 0)], Status.GOAL_BLOCKED)])
def test_a_field_without_an_open_goal_is_infinite(goals, status):
    field = ow.Navigator(drawn(".#")).cost_field(goals)
    assert field.costs.tolist() == [[math.inf, math.inf]]
    assert field.route((0, 0)).status is status


def test_routes_in_a_field_from_its_goals_name_the_end_that_is_blocked():
    nav = ow.Navigator(drawn(".#"))
    assert nav.cost_field((0, 0), direction="from").route((1, 0)).status is Status.GOAL_BLOCKED
    assert nav.cost_field((1, 0), direction="from").route((0, 0)).status is Status.START_BLOCKED


@both_directions
@pytest.mark.parametrize("size", [(50, 33), 17], ids=["flat", "planet"])
def test_a_bounded_field_and_its_routes_agree_with_the_reference(size, direction):
    scene, walker = random_scene(4, size, range(-1, 2), links=3), WALKERS["hiker"]
    reference = scene.reference(walker)
    goals = scene.pick(reference, 4)
    expected = reference.field(goals, direction)
    max_cost = 1.01 * np.median(expected[expected < math.inf])
    expected[expected > max_cost] = math.inf
    field = ow.Navigator(scene.world, walker).cost_field(goals, max_cost, direction=direction)
    grids = expected.reshape(3, *scene.world.shape)
    np.testing.assert_allclose(field.costs, grids[1], rtol=TOLERANCE)
    np.testing.assert_allclose(field.cost_at(level=-1), grids[0], rtol=TOLERANCE)
    assert path(field.cells) == sorted(path(reference.cells[expected < math.inf]))
    for cell in path(scene.random.choice(field.cells, 20)):
        route = field.route(cell)
        reference.walk(route)
        here, there = path(route.cells[[0, -1] if direction == "to" else [-1, 0]])
        assert (here, route.cost) == (cell, field.cost_at(cell))
        assert there in path(goals)


@both_directions
@pytest.mark.parametrize("query_between", [False, True])
def test_a_field_does_not_change_with_the_world(direction, query_between):
    scene = random_scene(4, (40, 30), range(2), links=3)
    nav, (goal, *cells) = ow.Navigator(scene.world), scene.pick(scene.reference(), 12)

    def read(field):
        routes = [field.route(cell) for cell in cells]
        return field.costs.tolist(), [(route.status, path(route.cells), route.sample(1).tolist()) for route in routes]

    expected, unread = read(nav.cost_field(goal, direction=direction)), nav.cost_field(goal, direction=direction)
    for link in scene.world.links:
        scene.world.remove_link(link)
    scene.world.set_ground(np.ones(scene.world.shape, bool), 7)
    for level in scene.world.levels:
        scene.world.paint(np.ones(scene.world.shape, bool), Tile.WALL, level=level)
    if query_between:
        assert not nav.route(goal, cells[0])
    assert read(unread) == expected
    assert not unread.costs.flags.writeable


def test_a_field_from_more_goals_than_the_queue_first_holds():
    world = ow.World.flat(400, 400)
    goals = np.random.default_rng(0).random(world.shape) < 0.7
    nav, cells = ow.Navigator(world), world.cell_at(goals)
    assert len(cells) > 100_000
    np.testing.assert_allclose(nav.cost_field(goals).costs.ravel(), Reference(world).field(cells), rtol=TOLERANCE)
    start = world.cell_at(~goals)[0]
    assert ow.Navigator(world).nearest(start, goals).cost == nav.cost_field(goals).cost_at(start)


def test_a_boats_field_keeps_the_sea_at_the_height_that_it_had():
    world = ow.World.flat(4, 1, heights=-5, sea_level=0)
    field = ow.Navigator(world, ow.Walker(boat=True)).cost_field((0, 0), max_cost=np.float32("inf"))
    world.fill_sea(3)
    world.set_ground((1, 0), np.nan)
    assert field.route((3, 0)).elevations == pytest.approx([0] * 4, abs=0.01)


@pytest.mark.parametrize("max_cost", [None, -2, 6])
@pytest.mark.parametrize("direction", ["to", "from"])
@pytest.mark.parametrize("size", [(40, 33), 12], ids=["flat", "planet"])
def test_initial_costs_add_to_the_ways_of_their_goals(size, direction, max_cost):
    scene = random_scene(2, size, range(2), links=3)
    reference, width = scene.reference(WALKERS["hiker"]), scene.world.cell_size
    goals = scene.pick(reference, 12)[[*range(12), 0]]
    initial, limit = np.linspace(10, -10, 13) * width, math.inf if max_cost is None else max_cost * width
    field = ow.Navigator(scene.world, WALKERS["hiker"]).cost_field(goals, limit, direction=direction, initial=initial)
    best = np.min([reference.field([goal], direction) + cost for goal, cost in zip(goals, initial, strict=True)], 0)
    best[best > limit] = math.inf
    np.testing.assert_allclose(field.cost_at(reference.cells), best, atol=TOLERANCE * 20 * width)
    assert sorted(path(field.cells)) == sorted(path(reference.cells[best < math.inf]))
    costs = dict(zip(path(goals), initial, strict=True))
    for cell in field.cells[::11]:
        route = field.route(cell)
        reference.walk(route)
        goal = path(route.cells)[-1 if direction == "to" else 0]
        assert route.cost + costs[goal] == pytest.approx(field.cost_at(cell), abs=1e-6 * width)


def test_a_flee_map_leads_past_the_threat_and_out_of_a_dead_end():
    nav = ow.Navigator(ow.World.flat(40, 1))
    threat = nav.cost_field((3, 0)).costs
    flee = nav.cost_field(np.isfinite(threat), initial=-1.2 * threat)
    assert path(flee.route((2, 0)).cells)[-1] == (39, 0, 0)
    assert flee.costs[0, 2] == pytest.approx(37 - 1.2 * 36)


@pytest.mark.parametrize("initial", [[1, 2, 3], [0, math.nan], [0, math.inf], "a", [-1e300, 1e300]])
def test_bad_initial_costs_are_named(initial):
    with pytest.raises(ow.OrbwayError, match="initial"):
        ow.Navigator(drawn("...")).cost_field([(0, 0), (2, 0)], initial=initial)


def test_a_dict_of_cells_is_refused_since_its_values_would_be_lost():
    nav, cells = ow.Navigator(drawn("...")), {(0, 0): 5.0}
    for call in (nav.cost_field, nav.cost_matrix, nav.world.tile, lambda goals: nav.nearest((2, 0), goals)):
        with pytest.raises(TypeError, match=r"values would be lost.*initial="):
            call(cells)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda field: pickle.loads(pickle.dumps(field))])
@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize(("size", "kind"), [((30, 20), "hiker"), (8, "plain"), ((30, 20), "boat")])
def test_a_copy_of_a_field_gives_the_same_costs_and_routes(size, kind, edited, duplicate):
    scene = random_scene(1, size, range(2), links=2)
    if kind == "boat":
        scene.flood()
    goals = scene.pick(scene.reference(WALKERS[kind]), 3)
    field = ow.Navigator(scene.world, WALKERS[kind]).cost_field(goals, initial=[-1, 0, 2])
    for _ in range(20 * edited):
        scene.edit()
    other = duplicate(field)
    other.world.paint(field.cells[::2], Tile.WALL)
    assert np.array_equal(other.costs, field.costs)
    assert not other.costs.flags.writeable
    for cell in field.cells[::17]:
        ours, theirs = field.route(cell), other.route(cell)
        assert np.array_equal(ours.positions, theirs.positions)
        assert (ours.cost, ours.smooth_cost) == (theirs.cost, theirs.smooth_cost)


def test_a_field_of_a_lazy_planet_takes_initial_costs_and_survives_pickling():
    field = ow.Navigator(ow.World.planet(1e5, 100_000)).cost_field((0, 500, 500), 5, initial=-5)
    assert field.cost_at((0, 500, 500)) == -5
    assert field.cost_at((0, 503, 500)) == pytest.approx(field.route((0, 503, 500)).cost - 5)
    assert pickle.loads(pickle.dumps(field)).cost_at((0, 503, 500)) == field.cost_at((0, 503, 500))
