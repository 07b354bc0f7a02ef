"""Random worlds with some of everything in them, against the independent reference."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import ALGORITHMS, WALKERS, Scene, forget_land, path, random_scene

GROUND, STOREYS = range(1), range(-1, 2)


def check_steps(scene, nav, reference):
    assert np.array_equal(nav.is_walkable(reference.cells), reference.walkable)
    for cell in path(scene.pick(reference, 30)):
        # A link may run beside a step, and the reference keeps the cheaper.
        edges = dict(sorted(nav.neighbors(cell), key=lambda edge: -edge.cost))
        assert edges == pytest.approx(reference.neighbors(cell), rel=TOLERANCE)
        assert (nav.why_blocked(cell) is None) == reference.walkable[reference.node(cell)]
    goals = scene.pick(reference, 8)
    for direction in ("to", "from"):
        costs = nav.cost_field(goals, direction=direction).cost_at(reference.cells)
        np.testing.assert_allclose(costs, reference.field(goals, direction), rtol=TOLERANCE)


def check_routes(scene, nav, reference):
    for start in scene.pick(reference, 2):
        costs = reference.field([start], "from")
        for goal in [*scene.pick(reference, 4), reference.cells[np.argmax(np.where(costs < math.inf, costs, -1))]]:
            best = costs[reference.node(goal)]
            if not reference.walkable[reference.node(start)]:
                status = Status.START_BLOCKED
            elif not reference.walkable[reference.node(goal)]:
                status = Status.GOAL_BLOCKED
            else:
                status = Status.FOUND if best < math.inf else Status.UNREACHABLE
            exact, quick = (nav.route(start, goal, algorithm) for algorithm in ALGORITHMS)
            assert exact.status is quick.status is status
            assert nav.reachable(start, goal) == bool(exact)
            assert exact.cost == pytest.approx(best, rel=TOLERANCE)
            assert quick.cost <= 1.05 * best
            for route in filter(None, (exact, quick)):
                assert path(route.cells[[0, -1]]) == [tuple(start), tuple(goal)]
                reference.walk(route)


def check_through_edits(scene, walker):
    nav = ow.Navigator(scene.world, walker)
    for _ in range(2):
        reference = scene.reference(walker)
        check_steps(scene, nav, reference)
        check_routes(scene, nav, reference)
        for _ in range(8):
            scene.edit()
        forget_land(scene.world)


@pytest.mark.parametrize("lazy", [False, True], ids=["whole", "lazy"])
@pytest.mark.parametrize("levels", [GROUND, STOREYS], ids=["ground", "storeys"])
@pytest.mark.parametrize("size", [(1, 9), (7, 2), (16, 16), (17, 33), (260, 18), (19, 270), 2, 3, 16, 17, 33], ids=str)
def test_worlds_of_any_size_agree_with_the_reference(size, levels, lazy):
    seed = int(np.prod(size)) + len(levels)
    check_through_edits(random_scene(seed, size, levels, links=seed % 2 * 3, lazy=lazy), ow.Walker())


@pytest.mark.parametrize("lazy", [False, True], ids=["whole", "lazy"])
@pytest.mark.parametrize("size", [(230, 21), 17], ids=["flat", "planet"])
@pytest.mark.parametrize("kind", WALKERS)
def test_every_kind_of_walker_agrees_with_the_reference(kind, size, lazy):
    seed = list(WALKERS).index(kind)
    scene = random_scene(seed, size, range(3), relief=0.7, clutter=0.02, links=seed % 2 * 4, lazy=lazy)
    if WALKERS[kind].boat:
        scene.flood()
    check_through_edits(scene, WALKERS[kind])


@pytest.mark.parametrize("size", [17, 33])
def test_a_very_wide_walker_agrees_with_the_reference_across_seams(size):
    world = ow.World.planet(size, size)
    check_through_edits(Scene(world, size), ow.Walker(width=11))


@pytest.mark.parametrize(
    "walker",
    [
        ow.Walker(max_slope=math.pi / 2, slope_penalty=10_000),
        ow.Walker(max_slope=math.pi / 2, slope_cost=[(-0.1, 0.5), (0.1, 20_000)]),
        ow.Walker(slope_cost=[(0, 0.01)]),
        ow.Walker(costs={"ground": 255, "floor": 1}),
        ow.Walker(max_slope=0, max_step=1e9),
    ],
    ids=["penalty", "table", "least factor", "costs", "step"],
)
@pytest.mark.parametrize("size", [(220, 20), 17], ids=["flat", "planet"])
def test_extreme_costs_and_penalties_agree_with_the_reference(size, walker):
    check_through_edits(random_scene(5, size, range(2), relief=3, links=2), walker)


@pytest.mark.parametrize(
    "make", [lambda: ow.generate_colony(3, 64), lambda: ow.generate_planet(3, 40)], ids=["colony", "planet"]
)
def test_generated_worlds_agree_with_the_reference(make):
    check_through_edits(Scene(make(), 0), ow.Walker())
