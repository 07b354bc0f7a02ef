"""Routes and fields answer for the world as it was when they were made, and only they keep that alive."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest

import orbway as ow
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import WALKERS, path, random_scene
from tests.simulation.crowds import mainland


def answer(route):
    samples = route.sample(route.world.cell_size).tolist()
    return route.status, route.cost, path(route.cells), path(route.waypoints), route.smooth_cost, samples


@pytest.mark.parametrize(
    ("seed", "size", "kind"),
    [(0, (60, 40), "plain"), (1, (60, 40), "hiker"), (2, (60, 40), "wide"), (3, 17, "plain"), (4, 17, "tall")],
    ids=str,
)
def test_results_of_many_ages_are_first_read_after_all_edits(seed, size, kind):
    scene, held = random_scene(seed, size, range(2), relief=0.2, clutter=0.01, links=2), []
    nav = ow.Navigator(scene.world, WALKERS[kind])
    for age in range(6):
        scene.has_friction |= age > 1
        reference = scene.reference(nav.walker)
        goal, *starts = scene.random.choice(mainland(nav), 4)
        twin = ow.Navigator(pickle.loads(pickle.dumps(scene.world)), nav.walker)
        expected = twin.routes(starts, goal) + list(map(twin.cost_field(goal).route, starts))
        held.append((nav.routes(starts, goal), nav.cost_field(goal), starts, reference, list(map(answer, expected))))
        for _ in range(12):
            scene.edit(near=scene.random.choice(scene.random.choice(expected).cells))
    for age in scene.random.permutation(len(held)):
        routes, field, starts, reference, expected = held[age]
        copy = pickle.loads(pickle.dumps(field))
        assert list(map(answer, routes + list(map(field.route, starts)))) == expected
        assert [answer(copy.route(start)) for start in starts] == expected[len(starts) :]
        np.testing.assert_allclose(field.cost_at(reference.cells), reference.field(field.goals), rtol=TOLERANCE)
        scene.edit()


ACROSS = [(20, y) for y in range(20)]
EDITS = {
    "wall": lambda world: world.paint(ACROSS, ow.Tile.WALL),
    "first friction": lambda world: world.set_friction(ACROSS, 9),
    "first float64 ground": lambda world: world.set_ground(ACROSS, 0.1),
    "fence": lambda world: world.add_fence(ACROSS, np.add(ACROSS, (1, 0))),
    "first link": lambda world: world.add_link((0, 0), (39, 19), 1),
    "water": lambda world: world.set_water(ACROSS, 7),
}


@pytest.mark.parametrize("edit", EDITS)
def test_each_kind_of_edit_leaves_earlier_results_alone(edit):
    world, ends = ow.World.flat(40, 20), [(0, 0), (39, 19)]
    nav = ow.Navigator(world)
    route, field = nav.route(*ends), nav.cost_field(ends[1])
    EDITS[edit](world)
    assert nav.route(*ends).cost != route.cost
    for earlier in (route, field.route(ends[0])):
        assert earlier.cost == pytest.approx(20 + 19 * np.sqrt(2))
        assert earlier.smooth_cost == pytest.approx(np.hypot(39, 19))
        assert not earlier.sample(1)[:, 2].any()


def test_a_field_outlives_the_weather_and_water_of_a_simulation():
    world = ow.World.flat(40, 20)
    world.set_water([(0, y) for y in range(20)], 7)
    sim = ow.Simulation(world)
    field = sim.navigator.cost_field((39, 19))
    expected = answer(ow.Navigator(world).cost_field((39, 19)).route((1, 0)))
    sim.weather.snow()
    sim.step(600)
    assert sim.navigator.route((1, 0), (39, 19)).cost != expected[1]
    assert answer(field.route((1, 0))) == expected


def test_a_few_routes_outlive_hundreds_of_edits_and_of_other_routes():
    world, held = ow.World.flat(64, 32), []
    nav, random = ow.Navigator(world), np.random.default_rng(0)
    for turn in range(700):
        route = nav.route((0, 0), (63, 31))
        if turn % 110 == 0:
            held.append((route, answer(nav.route((0, 0), (63, 31)))))
        world.set_friction(random.choice(route.cells, 3), random.uniform(0.5, 2))
    for route, expected in held:
        assert answer(route) == expected


@pytest.mark.parametrize("keeps_one", [False, True])
def test_dropped_routes_take_their_history_with_them(keeps_one):
    world = ow.World.flat(256, 256)
    nav, everywhere = ow.Navigator(world), np.ones(world.shape, bool)

    def edit_under_routes(count):
        routes = []
        for turn in range(count):
            routes.append(nav.route((0, 0), (5, 3)))
            world.set_snow(everywhere, 1 + turn % 2)
        return routes

    def allocated():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    kept = edit_under_routes(2)[:keeps_one]
    tracemalloc.start()
    try:
        routes = edit_under_routes(20)
        while_held = allocated()
        del routes
        for _ in range(12):
            edit_under_routes(2)
        assert allocated() < while_held / 3
    finally:
        tracemalloc.stop()
    assert [route.smooth_cost for route in kept] == pytest.approx([np.hypot(5, 3)] * keeps_one)
