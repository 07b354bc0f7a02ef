"""An Earth of one-metre cells, whose chunks are made on demand."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.reference import TOLERANCE, Grid, Reference, angle, centres
from tests.routing.worlds import ALGORITHMS, path

RADIUS, CELLS = 6_371_000, 10_000_000
LAST, MIDDLE = CELLS - 1, CELLS // 2
SMALL_BUDGET = 2**25


def hills(directions):
    """Hills some 100 m apart, with flanks that are here and there too steep."""
    x, y, z = (directions * RADIUS).T
    return 7 * np.sin(x / 17 + 1) * np.cos(y / 23) + 5 * np.sin(z / 13 + y / 31)


def earth(heights=hills, **options):
    return ow.World.planet(RADIUS, CELLS, heights=heights, **options)


def across_seam(cells):
    """Two cells on the equator, so many steps apart, on both sides of the seam from POS_Z to POS_X."""
    return (4, LAST - cells // 2, MIDDLE, 0), (0, cells // 2 - 1, MIDDLE, 0)


def round_corner(cells):
    """Two cells on POS_Z and POS_X, on a line through the corner that those faces share with POS_Y."""
    return (4, LAST - cells // 2, LAST - cells // 2, 0), (0, cells // 2, LAST - 2, 0)


def block(face, us, vs):
    return np.stack(np.meshgrid([face], us, vs), -1).reshape(-1, 3)


def seam_region(reach):
    rows = range(MIDDLE - reach, MIDDLE + reach)
    return np.concatenate([block(4, range(CELLS - reach, CELLS), rows), block(0, range(reach), rows)])


def corner_region(reach):
    low, high = range(reach), range(CELLS - reach, CELLS)
    return np.concatenate([block(4, high, high), block(0, low, high), block(2, high, low)])


def local_reference(world, columns, walker=None):
    return Reference(world, walker, grid=Grid(world, columns))


def ring(centre, radius):
    face, u, v, _ = centre
    cells = block(face, range(u - radius, u + radius + 1), range(v - radius, v + radius + 1))
    return cells[np.abs(cells - centre[:3]).max(1) == radius]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_hundred_steps_across_a_seam_touch_only_nearby_chunks(algorithm):
    asked = []

    def plain(directions):
        asked.append(directions.copy())
        return np.zeros(len(directions))

    world, (start, goal) = earth(plain), across_seam(100)
    asked.clear()
    route = ow.Navigator(world).route(start, goal, algorithm)
    assert len(route.cells) == 101
    assert route.cost == pytest.approx(100 * world.cell_size)
    assert world.loaded_chunks < 200
    assert RADIUS * angle(np.concatenate(asked), centres(start, CELLS)).max() < 250


@pytest.mark.parametrize(
    ("ends", "region"),
    [(across_seam(1000), seam_region), (round_corner(1080), corner_region)],
    ids=["seam", "corner"],
)
def test_a_kilometre_over_hills_is_the_cheapest_with_astar_and_nearly_so_with_hpa(ends, region):
    world = earth()
    exact, quick = (ow.Navigator(world).route(*ends, algorithm) for algorithm in ALGORITHMS)
    assert exact.length > 1000
    columns, pole = region(560), np.cross(*centres(ends, CELLS))
    off_line = RADIUS * np.abs(centres(columns, CELLS) @ pole) / np.linalg.norm(pole)
    reference = local_reference(earth(), columns[off_line < 90])
    reference.walk(exact)
    reference.walk(quick)
    assert exact.cost == pytest.approx(reference.cost(*ends), rel=TOLERANCE)
    assert quick.cost <= 1.03 * exact.cost


@pytest.mark.parametrize("walker", [ow.Walker(width=5, max_slope=0.6), ow.Walker(diagonals=False)], ids=["wide", "4"])
def test_other_walkers_agree_with_the_reference_at_a_corner(walker):
    world, ends = earth(), round_corner(60)
    route = ow.Navigator(world, walker).route(*ends, "astar")
    assert route
    assert route.cost == pytest.approx(local_reference(world, corner_region(90), walker).cost(*ends), rel=TOLERANCE)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_answers_and_edits_do_not_depend_on_what_is_loaded(algorithm):
    start, goal = across_seam(160)
    wall = block(0, [20], range(MIDDLE - 25, MIDDLE + 25))
    roomy, cramped = earth(), earth(memory_budget=SMALL_BUDGET)
    for world in (roomy, cramped):
        world.paint(wall, Tile.WALL)
        world.paint(block(4, range(LAST - 70, LAST), [MIDDLE + 9]), Tile.FLOOR)
    expected = ow.Navigator(roomy).route(start, goal, algorithm)
    assert expected
    nav, loaded = ow.Navigator(cramped), []
    early = nav.route(start, goal, algorithm)
    for place in range(1, 13):
        assert nav.route((1, 9000 * place, 500), (1, 9000 * place + 60, 540), algorithm, partial=True).expanded
        loaded.append(cramped.loaded_chunks)
    assert loaded != sorted(loaded), "nothing was dropped"
    assert (cramped.tile(wall) == Tile.WALL).all()
    for route in (early, nav.route(start, goal, algorithm)):
        assert (path(route.cells), route.cost) == (path(expected.cells), expected.cost)
        assert (path(route.waypoints), route.smooth_cost) == (path(expected.waypoints), expected.smooth_cost)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_edit_is_seen_by_the_next_query(algorithm):
    world, ends = earth(), across_seam(160)
    nav = ow.Navigator(world)
    before = nav.route(*ends, algorithm)
    world.paint(before.cells[5:-5:10], Tile.WALL)
    after = nav.route(*ends, algorithm)
    assert nav.is_walkable(after.cells).all()
    assert path(after.cells) == path(ow.Navigator(world).route(*ends, algorithm).cells) != path(before.cells)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_goal_on_another_continent_is_out_of_budget_at_once(algorithm):
    world = earth(None)
    nav = ow.Navigator(world)
    assert nav.route(ow.LatLon(0, 0), ow.LatLon(40, 100), algorithm).status is Status.OUT_OF_BUDGET
    assert world.loaded_chunks < 200
    with pytest.raises(ow.LimitError, match="unknown"):
        nav.reachable(ow.LatLon(0, 0), ow.LatLon(40, 100))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_walled_in_goal_or_start_is_unreachable(algorithm):
    world, (outside, inside) = earth(None, memory_budget=SMALL_BUDGET), across_seam(100)
    world.paint(ring(inside, 3), Tile.WALL)
    nav = ow.Navigator(world)
    assert nav.route(outside, inside, algorithm, max_nodes=500).status is Status.OUT_OF_BUDGET
    assert nav.route(outside, inside, algorithm).status is Status.UNREACHABLE
    assert nav.route(inside, outside, algorithm).status is Status.UNREACHABLE
    assert nav.route(outside, (0, 5, MIDDLE), algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_partial_routes_end_at_the_closest_cell(algorithm):
    world, (start, goal) = earth(None), across_seam(100)
    world.paint(goal, Tile.WALL)
    nav = ow.Navigator(world)
    route = nav.route(start, goal, algorithm, partial=True)
    assert route.status is Status.PARTIAL
    assert np.abs(route.cells[-1] - goal).sum() == 1
    world.paint(ring(start, 4), Tile.WALL)
    route = nav.route(start, (0, 5, MIDDLE), algorithm, partial=True)
    assert (route.status, *path(route.cells[-1:])) == (Status.PARTIAL, (4, start[1] + 3, MIDDLE, 0))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_portal_leads_to_the_far_side_of_the_planet(algorithm):
    world = earth(None)
    link = world.add_link((4, MIDDLE, MIDDLE), (1, MIDDLE, MIDDLE), 3)
    nav, ends = ow.Navigator(world), ((4, MIDDLE - 70, MIDDLE), (1, MIDDLE + 70, MIDDLE))
    assert nav.route(*ends, algorithm).cost == pytest.approx(3 + 140 * world.cell_size, rel=0.03)
    world.remove_link(link)
    assert nav.route(*ends, algorithm).status is Status.OUT_OF_BUDGET


@pytest.mark.parametrize("direction", ["to", "from"])
def test_a_bounded_field_equals_the_reference_and_outlives_its_chunks(direction):
    world, goal = earth(memory_budget=SMALL_BUDGET), (4, LAST - 3, LAST - 5, 0)
    reference, nav = local_reference(earth(), corner_region(70)), ow.Navigator(world)
    expected = reference.field([goal], direction)
    expected[expected > 40] = math.inf
    field, loaded = nav.cost_field(goal, 40, direction=direction), []
    for place in range(1, 13):
        nav.cost_field((1, 9000 * place, 500), 30)
        loaded.append(world.loaded_chunks)
    assert loaded != sorted(loaded), "nothing was dropped"
    np.testing.assert_allclose(field.cost_at(reference.cells), expected, rtol=TOLERANCE)
    assert path(field.cells) == sorted(path(reference.cells[expected < math.inf]))
    reference.walk(field.route(field.cells[0]))
    assert field.route((3, 77, 77)).status is Status.UNREACHABLE


def test_nearest_and_a_matrix_agree_with_the_reference():
    world = earth()
    nav, reference = ow.Navigator(world), local_reference(earth(), seam_region(90))
    places = [*across_seam(40), *across_seam(14)]
    expected = np.array([reference.field([place], "from")[reference.nodes(places)] for place in places])
    np.testing.assert_allclose(nav.cost_matrix(places, threads=2), expected, rtol=TOLERANCE)
    assert nav.nearest(places[0], places[1:]).cost == pytest.approx(expected[0, 1:].min(), rel=TOLERANCE)


def test_whole_world_calls_ask_for_a_region():
    nav = ow.Navigator(earth(None))
    with pytest.raises(ow.InvalidValueError, match="max_cost"):
        nav.cost_field((0, 5, 5))
    with pytest.raises(ow.InvalidValueError, match="cost_at"):
        _ = nav.cost_field((0, 5, 5), 3).costs
    for call in (nav.islands, nav.is_walkable):
        with pytest.raises(ow.InvalidValueError, match="too large"):
            call()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_end_that_takes_the_slot_of_a_dropped_patch_is_built_anew(algorithm):
    roomy, cramped = ow.Navigator(earth()), ow.Navigator(earth(memory_budget=SMALL_BUDGET))
    slots = cramped._cache.store.slots
    for place in range(1, 9):
        start, goal = (1, 9000 * place, 500), (1, 9000 * place + 60, 540)
        # With every slot taken, loading the start has to drop what the last route built.
        cramped.world.ground([(2, 16 * (1000 * place + index), 0) for index in range(slots.free)])
        expected, route = (nav.route(start, goal, algorithm, partial=True) for nav in (roomy, cramped))
        assert (route.status, route.cost) == (expected.status, expected.cost)
