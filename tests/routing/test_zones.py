"""Zones, and walkers that avoid them."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.test_against_reference import check_routes, check_steps
from tests.routing.worlds import ALGORITHMS, drawn, path, random_scene

AVOID = {"fire": 10, "smoke": 2.5, "door": None}
WARY = ow.Walker(avoid=AVOID)
EVERY_ALGORITHM = pytest.mark.parametrize("algorithm", [*ALGORITHMS, "any_angle"])


def rezone(scene):
    world, random = scene.world, scene.random
    for name, share in (("fire", 0.1), ("smoke", 0.2), ("door", 0.02), ("ignored", 0.3)):
        level = random.choice(world.levels)
        if name in world.zones:
            world.remove_zone(name, scene.cells(scene.patches(0.5), level) if random.random() < 0.7 else None)
        world.add_zone(name, scene.cells(scene.patches(share), level))


@pytest.mark.parametrize(
    ("size", "options"),
    [((230, 21), {}), (17, {}), ((40, 33), {"width": 2, "max_drop": 3}), ((90, 20), {"boat": True})],
    ids=["flat", "planet", "wide jumper", "boat"],
)
def test_avoided_zones_agree_with_the_reference_through_edits(size, options):
    scene, walker = random_scene(3, size, range(2), clutter=0.02, links=6), ow.Walker(avoid=AVOID, **options)
    if walker.boat:
        scene.flood()
    nav = ow.Navigator(scene.world, walker)
    for _ in range(3):
        rezone(scene)
        reference = scene.reference(walker)
        check_steps(scene, nav, reference)
        check_routes(scene, nav, reference)
        cells = scene.pick(reference, 3)
        costs = [reference.field([cell], "from")[reference.nodes(cells)] for cell in cells]
        np.testing.assert_allclose(nav.cost_matrix(cells, threads=1), costs, rtol=TOLERANCE)


@pytest.mark.parametrize("direction", ["to", "from"])
def test_durations_are_those_of_the_same_steps_without_the_zones(direction):
    scene = random_scene(4, (50, 30), range(2), clutter=0.02, links=3)
    for _ in range(2):
        rezone(scene)
    reference, plain = scene.reference(WARY), scene.reference()
    field = ow.Navigator(scene.world, WARY).cost_field(scene.pick(reference, 2), direction=direction)
    scene.world.remove_zone("smoke")
    durations, slowed = field.durations(2), 0
    for cell in scene.random.choice(scene.world.cell_at(np.isfinite(field.costs)), 30):
        route = field.route(cell)
        nodes = plain.nodes(route.cells)
        seconds = sum(plain.edges[a, b] for a, b in pairwise(nodes)) / 2
        x, y = cell[:2] - scene.world.origin
        assert route.duration(2) == pytest.approx(seconds, rel=TOLERANCE) == durations[y, x]
        slowed += route.cost > 2.1 * seconds
    assert slowed > 3


@EVERY_ALGORITHM
def test_the_largest_factor_counts_in_cost_and_none_in_duration(algorithm):
    world = ow.World.flat(6, 1)
    world.add_zone("fire", (2, 0))
    world.add_zone("smoke", [(2, 0), (3, 0)])
    nav = ow.Navigator(world, WARY)
    for route in (nav.route((0, 0), (5, 0), algorithm), nav.route((0, 0), (5, 0), algorithm, via=[(3, 0)])):
        assert (route.cost, route.smooth_cost) == pytest.approx((15.5, 15.5))
        assert route.duration(2) == pickle.loads(pickle.dumps(route)).duration(2) == pytest.approx(2.5)
    assert ow.Navigator(world).route((0, 0), (5, 0), algorithm).cost == 5


@EVERY_ALGORITHM
def test_no_line_clips_a_zone_that_the_route_goes_round(algorithm):
    world = ow.World.flat(200, 30)
    world.add_zone("fire", np.hypot(*(np.indices(world.shape) - np.array([15, 100])[:, None, None])) < 9)
    route, reference = ow.Navigator(world, WARY).route((0, 15), (199, 15), algorithm), Reference(world, WARY)
    assert route.smooth_cost == pytest.approx(reference.leg_costs(route.waypoints, route).sum())
    assert route.smooth_cost == pytest.approx(route.smooth_length)
    assert route.smooth_length < 202


def test_an_any_angle_field_pays_for_a_zone_and_its_durations_dont():
    world = ow.World.flat(60, 40)
    world.add_zone("smoke", np.ones(world.shape, bool))
    field = ow.Navigator(world, WARY).cost_field((0, 0), any_angle=True)
    assert field.cost_at((48, 20)) == pytest.approx(2.5 * 52, rel=0.01)
    assert field.durations(1)[20, 48] == pytest.approx(52, rel=0.01)


def test_a_locked_door_opens_and_shuts():
    world = drawn("..#../..D../..#..")
    nav = ow.Navigator(world, WARY)
    for _ in range(2):
        assert nav.reachable((0, 1), (4, 1))
        world.add_zone("door", (2, 1))
        assert nav.route((0, 1), (4, 1)).status is Status.UNREACHABLE
        assert nav.why_blocked((2, 1)) == "the zone 'door', which this walker may not enter"
        assert nav.islands().max() == 2
        world.remove_zone("door")


def test_a_route_keeps_the_zones_that_it_was_found_in():
    world = ow.World.flat(30, 9)
    world.add_zone("fire", [(15, y) for y in range(8)])
    nav = ow.Navigator(world, WARY)
    early, late, field = nav.route((0, 0), (29, 0)), nav.route((0, 0), (29, 0)), nav.cost_field((29, 0))
    expected = path(early.waypoints), early.smooth_cost, early.duration()
    world.remove_zone("fire")
    world.add_zone("door", early.cells)
    assert (path(late.waypoints), late.smooth_cost, late.duration()) == expected
    assert pickle.loads(pickle.dumps(field)).route((0, 0)).cost == pytest.approx(early.cost)


def test_zones_hold_in_a_lazy_world_after_their_chunks_are_dropped():
    world = ow.World.planet(6_371_000, 10_000_000, memory_budget=1 << 24)
    wall = [(0, 510, v) for v in range(490, 511)]
    world.add_zone("door", wall)
    world.add_zone("fire", [(0, 520, v) for v in range(400, 600)])
    assert world.loaded_chunks == 0
    nav, ends = ow.Navigator(world, WARY), ((0, 500, 500), (0, 520, 500))
    first = nav.route(*ends)
    assert not set(wall) & {cell[:3] for cell in path(first.cells)}
    assert first.cost > first.duration(1) + 5
    for step in range(1, 30):
        nav.is_walkable((1, 200 * step, 999))
    assert world._store.drops
    copy = pickle.loads(pickle.dumps(world))
    assert nav.route(*ends).cost == ow.Navigator(copy, WARY).route(*ends).cost == first.cost
    world.remove_zone("door")
    world.remove_zone("fire")
    assert nav.route(*ends).cost == ow.Navigator(world).route(*ends).cost


def test_a_walker_without_factors_has_no_table_for_them():
    tables = ow.Navigator(ow.World.flat(64, 64))._cache.tables
    assert tables.graph.penalty.size == tables.state.barred.size == tables.graph.drops.size == 0


@pytest.mark.parametrize(
    "avoid", ["fire", ["fire"], {3: 2}, {"": 2}, *({"fire": bad} for bad in (0, 0.5, -1, math.nan, 1e7, True, "2"))]
)
def test_a_bad_avoid_is_refused(avoid):
    with pytest.raises(ow.OrbwayError, match="avoid"):
        ow.Walker(avoid=avoid)


def test_a_walker_keeps_its_own_copy_of_avoid():
    avoid = {"fire": np.float32(3), "door": math.inf}
    walker = ow.Walker(avoid=avoid)
    avoid.clear()
    assert pickle.loads(pickle.dumps(walker)) == walker == ow.Walker(avoid={"door": None, "fire": 3}) != ow.Walker()


def test_a_field_with_factors_is_not_drawn_as_times():
    with pytest.raises(ow.InvalidValueError, match="avoided zones"):
        ow.plot(ow.Navigator(ow.World.flat(4, 4), WARY).cost_field((0, 0)), speed=1.4)
