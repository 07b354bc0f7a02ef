"""Fields and matrices that sweep whole chunks, and move ranges."""

import copy
import math
import pickle
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import orbway as ow
from orbway.routing import _spread
from orbway.routing._cache import GraphCache
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import WALKERS, blobs, countryside, drawn, maze, path, random_scene

PATIENT, FICKLE, NEVER = (8, 10**12), (8, 0), (2**62, 0)


@contextmanager
def sweeping(after, allowance, fewest_steps=0):
    """Sweeps begin after so many cells. Gives the spies on their starts, and on their giving up."""
    with (
        mock.patch.multiple(
            _spread, SWEEP_FROM=after, THREADS_FROM=after, ALLOWANCE=allowance, FEWEST_STEPS=fewest_steps
        ),
        mock.patch.object(_spread, "begin_sweep", wraps=_spread.begin_sweep) as began,
        mock.patch.object(_spread, "resume", wraps=_spread.resume) as gave_up,
    ):
        yield began, gave_up


def every_way(ask):
    """What `ask(threads)` gives, which has to be the same to the bit however it is searched."""
    with sweeping(*NEVER):
        expected = ask(1)
    for terms, threads in ((PATIENT, 1), (PATIENT, 3), (FICKLE, 1), (FICKLE, 2)):
        with sweeping(*terms):
            np.testing.assert_array_equal(ask(threads), expected)
    return expected


def check(scene, walker):
    nav, reference = ow.Navigator(scene.world, walker), scene.reference(walker)
    goals, places = scene.pick(reference, 3), scene.pick(reference, 6)
    for direction, most in (("to", None), ("from", None), ("to", 40 * scene.world.cell_size)):

        def field(threads, direction=direction, most=most):
            return nav.cost_field(goals, most, direction=direction, threads=threads).cost_at(reference.cells)

        expected = reference.field(goals, direction)
        expected[expected > (most or math.inf) * (1 + 1e-12)] = math.inf
        np.testing.assert_allclose(every_way(field), expected, rtol=TOLERANCE)
    expected = [reference.field([place], "from")[reference.nodes(places)] for place in places]
    np.testing.assert_allclose(every_way(lambda n: nav.cost_matrix(places, threads=n)), expected, rtol=TOLERANCE)


@pytest.mark.parametrize("levels", [range(1), range(-1, 2)], ids=["ground", "storeys"])
@pytest.mark.parametrize("size", [(1, 90), (90, 2), (17, 33), (64, 48), (260, 18), 3, 16, 17, 33], ids=str)
def test_sweeps_agree_with_the_reference_on_worlds_of_any_shape(size, levels):
    seed = int(np.prod(size)) + len(levels)
    check(random_scene(seed, size, levels, links=seed % 2 * 5), ow.Walker())


@pytest.mark.parametrize("size", [(70, 35), 17], ids=["flat", "planet"])
@pytest.mark.parametrize("name", WALKERS)
def test_sweeps_agree_with_the_reference_for_every_walker(name, size):
    check(random_scene(len(name), size, range(1 + len(name) % 2), links=3), WALKERS[name])


def test_sweeps_pay_the_penalties_of_zones_and_take_many_links_from_one_cell():
    random = np.random.default_rng(0)
    world = ow.World.from_costs(np.maximum(countryside(0, 160), 10))
    world.add_zone("fire", blobs(random, world.shape, 9) > 1)
    for y in range(3, 160, 16):
        for x in range(3, 160, 16):
            world.add_link((90, 90), (x, y), float(random.integers(1, 60)), both_ways=False)
    nav = ow.Navigator(world, ow.Walker(avoid={"fire": 3.3}))
    costs = every_way(lambda threads: nav.cost_field((9, 9), direction="from", threads=threads).costs)
    assert costs[150, 140] == pytest.approx(nav.route((9, 9), (140, 150), "astar").cost)


def test_steps_too_light_to_change_a_cost_still_lead_to_the_goal():
    friction = np.full((40, 90), 1e-15)
    friction[:, 30] = 1e15
    nav = ow.Navigator(ow.World.from_friction(friction))
    every_way(lambda threads: nav.cost_field((0, 0), threads=threads)._labels)
    with sweeping(*PATIENT):
        assert path(nav.cost_field((0, 0)).route((89, 39)).cells)[-1] == (0, 0, 0)


def test_initial_costs_of_every_cell_are_swept_alike():
    nav = ow.Navigator(ow.World.from_costs(countryside(1, 100)))
    threat = nav.cost_field(nav.snap((50, 50))).costs
    every_way(lambda threads: nav.cost_field(np.isfinite(threat), initial=-1.2 * threat, threads=threads).costs)


@pytest.mark.parametrize("is_maze", [False, True], ids=["open", "maze"])
def test_open_ground_is_swept_to_the_end_and_a_maze_is_not(is_maze):
    costs = maze(np.random.default_rng(0), 400, 400) if is_maze else countryside(2, 400)
    nav, settled = ow.Navigator(ow.World.from_costs(costs)), []
    goal = nav.snap((200, 200))
    with sweeping(_spread.SWEEP_FROM, _spread.ALLOWANCE) as (began, gave_up):
        field = nav.cost_field(goal, threads=1, progress=settled.append)
    assert began.called
    assert gave_up.called == is_maze
    assert sum(settled) == pytest.approx(len(field.cells), rel=0.1)
    assert np.array_equal(field.costs, nav.cost_field(goal, threads=4).costs)
    far = field.cells[field.cost_at(field.cells).argmax()]
    assert field.route(far).cost == pytest.approx(nav.route(far, goal, "astar").cost)


@pytest.mark.parametrize("diagonals", [False, True])
def test_a_matrix_tries_no_sweep_in_a_maze_and_sweeps_each_row_in_the_open(diagonals):
    places, walker = [(0, 0), (300, 0), (0, 300), (300, 300)], ow.Walker(diagonals=diagonals)
    for costs, sweeps in ((maze(np.random.default_rng(0), 300, 300), 0), (np.full((301, 301), 10), 4)):
        nav = ow.Navigator(ow.World.from_costs(costs), walker)
        with mock.patch.object(_spread, "begin_sweep", wraps=_spread.begin_sweep) as began:
            matrix = nav.cost_matrix(places, threads=1)
        assert began.call_count == sweeps
        np.testing.assert_allclose(matrix, [[nav.route(a, b, "astar").cost for b in places] for a in places])


def test_a_bounded_sweep_builds_only_the_tables_that_it_needs():
    nav = ow.Navigator(ow.World.flat(1024, 1024))
    field = nav.cost_field((500, 500), 120)
    y, x = np.abs(np.indices((1024, 1024)) - 500)
    octile = np.maximum(x, y) + (math.sqrt(2) - 1) * np.minimum(x, y)
    np.testing.assert_allclose(field.costs, np.where(octile <= 120, octile, math.inf))
    assert np.count_nonzero(nav._cache.tables.graph.stage) < 1024


def test_a_matrix_that_is_cut_short_leaves_later_queries_right():
    nav, places = ow.Navigator(ow.World.flat(200, 200)), [(0, 0), (199, 0), (0, 199)]
    with mock.patch.object(_spread, "for_each", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        nav.cost_matrix(places, threads=1)
    assert nav.route((199, 0), (0, 0), "astar").cost == 199
    assert nav.cost_matrix(places, threads=1)[0].tolist() == [0, 199, 199]


@pytest.mark.parametrize("size", [(70, 35), 17], ids=["flat", "planet"])
@pytest.mark.parametrize("name", WALKERS)
def test_a_move_range_is_the_field_of_a_world_whose_blocked_cells_have_no_footing(name, size):
    scene, walker = random_scene(len(name) + 1, size, range(1), clutter=0.05, links=3), WALKERS[name]
    world, reference = scene.world, scene.reference(walker)
    nav, most = ow.Navigator(world, walker), 9 * world.cell_size
    for turn, goals in enumerate(scene.pick(reference, 8).reshape(4, 2, -1)):
        near = nav.cost_field(goals, most).cells
        blocked = near[scene.random.random(len(near)) < 0.15]
        terms = {"direction": ("to", "from")[turn % 2], "blocked": path(blocked) if turn < 2 else blocked}
        # With initial costs it is made by the usual search, over tables in which the cells are blocked.
        quick, usual = (nav.cost_field(goals, most, initial=initial, **terms) for initial in (None, 0))
        assert np.array_equal(quick.costs, usual.costs)
        assert np.array_equal(quick.cells, usual.cells)
        assert np.array_equal(quick.allocation, usual.allocation)
        assert np.array_equal(quick.goals, usual.goals)
        for cell in near[::17]:
            ours, theirs = quick.route(cell), usual.route(cell)
            assert ours.status is theirs.status
            assert np.array_equal(ours.cells, theirs.cells)
        expected = reference.field(goals, "to")
        assert path(near) == sorted(path(reference.cells[expected <= most * (1 + 1e-9)]))


def test_a_move_range_keeps_its_own_units_and_world():
    world = drawn(".../.../...")
    nav = ow.Navigator(world)
    first, second = (nav.cost_field((0, 0), 4, blocked=units) for units in ([(1, 0), (1, 1)], [(0, 1)]))
    world.set_friction((1, 2), 9.0)
    assert nav.cost_field((0, 0), 4, blocked=[(1, 0), (1, 1)]).cells.tolist() == [[0, 0, 0], [0, 1, 0], [0, 2, 0]]
    for field in (first, copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        assert path(field.route((2, 2)).cells[:, :2]) == [(2, 2), (1, 2), (0, 2), (0, 1), (0, 0)]
        assert field.route((1, 1)).status is ow.Status.START_BLOCKED
    assert second.cost_at((1, 1)) == 2
    assert nav.cost_field((0, 0), 4, blocked=(0, 0)).route((2, 2)).status is ow.Status.GOAL_BLOCKED


def test_a_short_max_cost_over_slight_friction_covers_all_that_it_should():
    nav = ow.Navigator(ow.World.from_friction(np.full((200, 200), 1 / 64)))
    assert len(nav.cost_field(iter([(0, 0)]), 6, blocked=iter([(5, 5)])).cells) == 200 * 200 - 1


@pytest.mark.parametrize("max_cost", [6, None])
def test_held_fields_share_one_set_of_tables_and_keep_their_own_units(max_cost):
    nav, units = ow.Navigator(ow.World.flat(40, 40)), [[(6, y) for y in range(5 - reach, 6)] for reach in range(4)]
    fields = [nav.cost_field((5, 4), max_cost, direction="from", blocked=each) for each in units]
    routes = [field.route((7, 4)) for field in fields]
    for route, each in zip(routes, units, strict=True):
        alone = nav.route((5, 4), (7, 4), "astar", blocked=each)
        assert (route.cost, route.smooth_cost) == pytest.approx((alone.cost, alone.smooth_cost))
    assert len(nav._planner._spare[False]) == 1
    assert not any(isinstance(value, GraphCache) for field in fields for value in vars(field).values())


def test_the_isochrone_of_a_move_range_lies_round_its_goal():
    shapely = pytest.importorskip("shapely")
    nav = ow.Navigator(ow.World.flat(300, 200, origin=(-7, 11)))
    small, whole = (nav.cost_field((200, 150), most).isochrones([5])["features"][0] for most in (8, None))
    small, whole = (shapely.geometry.shape(feature["geometry"]) for feature in (small, whole))
    assert small.area > 60
    assert small.symmetric_difference(whole).area < 1e-9


@pytest.mark.parametrize("threads", [0, 1.5, "2"])
def test_a_field_refuses_a_bad_number_of_threads(threads):
    with pytest.raises(ow.OrbwayError, match="threads"):
        ow.Navigator(drawn("..")).cost_field((0, 0), 3, threads=threads)
