"""A query builds only what it touches, and a paged world drops what has been longest unused."""

import numpy as np
import pytest

import orbway as ow
from orbway.routing.graph._graph import UNBUILT
from tests.routing.reference import TOLERANCE, Grid, Reference
from tests.routing.worlds import ALGORITHMS, path

RADIUS, CELLS = 6_371_000, 10_000_000
SMALL_BUDGET = 2**24
HOME = (0, 5000, 5000)


def built_chunks(nav):
    return np.count_nonzero(nav._cache.tables.graph.stage != UNBUILT)


@pytest.mark.parametrize(
    "ask",
    [
        lambda nav, a, b: nav.route(a, b).smooth_cost,
        lambda nav, a, b: nav.route(a, b, "astar"),
        lambda nav, a, b: nav.reachable(a, b),
        lambda nav, a, b: nav.cost_field(a, 15).route(b),
        lambda nav, a, b: nav.cost_matrix([a, b]).any(),
        lambda nav, a, b: nav.nearest(a, [b, np.add(b, np.subtract(b, a))]),
        lambda nav, a, _: nav.snap(a),
    ],
    ids=["hpa", "astar", "reachable", "field", "matrix", "nearest", "snap"],
)
@pytest.mark.parametrize("face", [(), (2,)], ids=["flat", "planet"])
def test_a_short_query_on_a_large_world_builds_a_few_chunks(face, ask):
    nav = ow.Navigator(ow.World.planet(256, 400) if face else ow.World.flat(1024, 1024))
    assert ask(nav, (*face, 200, 200), (*face, 211, 200))
    assert 0 < built_chunks(nav) <= 49


def test_a_walled_in_goal_and_a_distant_edit_build_a_few_chunks():
    world = ow.World.flat(1024, 1024)
    nav = ow.Navigator(world)
    world.paint([(900 + x, 900 + y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y], ow.Tile.WALL)
    assert not nav.route((10, 10), (900, 900))
    world.set_friction([(x, 500) for x in range(1024)], 3)
    assert not nav.reachable((10, 10), (900, 900))
    assert built_chunks(nav) < 1024 / 16 / 2


class Hills:
    """Heights that count the columns which they are asked for."""

    asked = 0

    def __call__(self, directions):
        self.asked += len(directions)
        x, y, z = (directions * RADIUS).T
        return 3 * np.sin(x / 17 + 1) * np.cos(y / 23) + 2 * np.sin(z / 13 + y / 31)


def stroll(nav, place):
    return nav.route((1, 9000 * place, 500), (1, 9000 * place + 20, 510))


def test_chunks_in_regular_use_stay_while_others_come_and_go():
    hills = Hills()
    nav = ow.Navigator(ow.World.planet(RADIUS, CELLS, heights=hills, memory_budget=SMALL_BUDGET))

    def columns_made(query, *arguments):
        before = hills.asked
        assert query(*arguments)
        return hills.asked - before

    assert columns_made(nav.route, HOME, (0, 5020, 5010))
    for place in range(1, 30):
        assert columns_made(stroll, nav, place)
        assert not columns_made(nav.route, HOME, (0, 5020, 5010))
        assert nav.world.loaded_chunks * 256 * 100 < SMALL_BUDGET
    assert not columns_made(stroll, nav, 28)
    assert columns_made(stroll, nav, 1)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("walker", [ow.Walker(), ow.Walker(width=3)], ids=["plain", "wide"])
def test_edits_of_every_kind_and_held_fields_outlive_eviction(walker, algorithm):
    columns = np.stack(np.meshgrid([0], range(4970, 5110), range(4960, 5040)), -1).reshape(-1, 3)
    across, goal, found = np.array([(0, 0, v) for v in range(4992, 5008)]), (0, 5080, 5000), []
    for budget in (2**30, 4 * SMALL_BUDGET):
        world = ow.World.planet(RADIUS, CELLS, heights=Hills(), memory_budget=budget)
        nav, loaded = ow.Navigator(world, walker), []
        field = nav.cost_field(HOME, 60)
        world.paint(np.add(across, (0, 5010, 0)), ow.Tile.WALL)
        world.add_fence(np.add(across, (0, 5023, 6)), np.add(across, (0, 5024, 6)))
        world.set_friction(np.add(across, (0, 5040, 0)), np.linspace(0.01, 30, 16))
        world.set_ground(np.add(across, (0, 5056, -6)), 40.1)
        world.add_link((0, 5060, 5020), (0, 5075, 5005), 2)
        for place in range(1, 60):
            assert stroll(nav, place)
            loaded.append(world.loaded_chunks)
        assert (loaded == sorted(loaded)) == (budget == 2**30)
        routes = nav.route(HOME, goal, algorithm), field.route((0, 5030, 5000))
        found.append([(path(route.cells), route.cost, path(route.waypoints), route.smooth_cost) for route in routes])
    assert found[0] == found[1]
    unedited = ow.World.planet(RADIUS, CELLS, heights=Hills())
    for route, then in zip(routes, (world, unedited), strict=True):
        reference = Reference(then, walker, grid=Grid(then, columns))
        reference.walk(route)
        best = reference.cost(*route.cells[[0, -1]])
        assert route.cost == pytest.approx(best, rel=TOLERANCE if algorithm == "astar" else 0.03)
