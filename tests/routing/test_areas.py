"""Places of many cells, in every call that takes places."""

import math
import pickle

import numpy as np
import pytest
from scipy import ndimage

import orbway as ow
from orbway import Place, Status
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import WALKERS, blobs, drawn, path, random_scene


def patches(reference, seed, count):
    """Lumps of cells on one level each, with walls and all, of which the last is a single cell."""
    random, places = np.random.default_rng(seed), []
    for index, size in enumerate([*random.integers(2, 30, count - 1), 1]):
        centre = reference.cells[random.choice(np.flatnonzero(reference.walkable))]
        away = np.square((reference.cells - centre) * [*[1] * (len(centre) - 1), 100]).sum(axis=1)
        places.append(Place(f"patch {index}", reference.cells[np.argsort(away, kind="stable")[:size]]))
    return ow.Places(places)


def holds(place, cell):
    return (place.cells == cell).all(axis=1).any()


@pytest.mark.parametrize("size", [24, 400])
def test_costs_between_patches_equal_those_of_scikit_image(size):
    graph, random = pytest.importorskip("skimage.graph"), np.random.default_rng(size)
    friction = 10 ** blobs(random, (size, size), 5).clip(-1, 2)
    labels, count = ndimage.label(blobs(random, friction.shape, size / 6) > 1)
    masks = [labels == label for label in range(1, count + 1)]
    fields = np.array([graph.MCP_Geometric(friction).find_costs(np.argwhere(mask))[0] for mask in masks])
    nav, places = ow.Navigator(ow.World.from_friction(friction)), [Place("core", mask) for mask in masks]
    assert count > 2
    expected = [[field[mask].min() for mask in masks] for field in fields]
    np.testing.assert_allclose(nav.cost_matrix(places), expected, rtol=1e-5)
    assert nav.route(places[0], places[-1]).cost == pytest.approx(expected[0][-1], rel=1e-5)
    chosen = np.take_along_axis(fields, nav.cost_field(places).allocation[None], 0)[0]
    np.testing.assert_allclose(chosen, fields.min(axis=0), rtol=1e-5)


SCENES = [((40, 30), False, "plain"), ((40, 30), False, "cart"), ((35, 35), False, "jumper"), (12, False, "pair")]


@pytest.mark.parametrize(("size", "lazy", "walker"), [*SCENES, (16, True, "hiker")])
def test_every_call_agrees_with_the_reference(size, lazy, walker):
    scene = random_scene(5, size, range(2), clutter=0.15, links=3, lazy=lazy)
    nav, reference = ow.Navigator(scene.world, WALKERS[walker]), scene.reference(WALKERS[walker])
    places = patches(reference, 1, 6)
    fields = np.array([reference.field(place.cells, "from") for place in places])
    expected = np.array([[field[reference.nodes(place.cells)].min() for place in places] for field in fields])
    np.testing.assert_allclose(nav.cost_matrix(places), expected, rtol=TOLERANCE)
    for start, costs in zip(places, expected, strict=True):
        for goal, cost, route in zip(places, costs, nav.routes(start, places, "astar"), strict=True):
            assert route.cost == pytest.approx(cost, rel=TOLERANCE)
            assert nav.reachable(start, goal) == bool(route)
            if route:
                reference.walk(route)
                assert holds(start, route.cells[0])
                assert holds(goal, route.cells[-1])
            else:
                assert route.status is Status.UNREACHABLE
                assert holds(start, nav.route(start, goal, partial=True).cells[0])
    nearest = nav.nearest(places[0], places[1:])
    assert nearest.cost == pytest.approx(expected[0, 1:].min(), rel=TOLERANCE)
    assert not nearest or holds(places[1 + nearest.goal_index], nearest.cells[-1])

    initial = np.arange(6) * scene.world.cell_size
    field = nav.cost_field(places, direction="from", initial=initial)
    field = field if lazy else pickle.loads(pickle.dumps(field))
    totals, owners = fields + initial[:, None], field.allocation_at(reference.cells)
    np.testing.assert_allclose(field.cost_at(reference.cells), totals.min(axis=0), rtol=TOLERANCE)
    np.testing.assert_allclose(totals[owners, np.arange(len(owners))], totals.min(axis=0), rtol=TOLERANCE)
    assert all(map(holds, places, field.goals))
    assert nav.is_walkable(field.goals).all()
    through = fields[0] + reference.field(places[1].cells)
    assert nav.corridor(places[0], places[1], sparse=True)[1].sum() == pytest.approx(through[through < math.inf].sum())


@pytest.mark.parametrize("terms", [{"adjacent": True}, {"within": 3.2}, {"any_angle": True}])
def test_the_terms_of_an_area_are_those_of_all_its_cells(terms):
    world, block = ow.World.from_costs(np.full((30, 40), 10)), np.zeros((30, 40), bool)
    block[8:20, 20:31] = True
    block[12:15, 24:27] = False
    world.paint(block & ("any_angle" not in terms), ow.Tile.WALL)
    nav, house, camp = ow.Navigator(world), Place("house", block), Place("camp", [(1, 1), (2, 28), (39, 0)])
    each = nav.cost_field(block, **terms)
    np.testing.assert_array_equal(nav.cost_field([house], **terms).costs, each.costs)
    assert nav.cost_matrix(camp, [house], **terms).item() == pytest.approx(each.cost_at(camp).min(), rel=0.02)
    options = {"algorithm": "any_angle"} if "any_angle" in terms else terms
    assert nav.route(camp, house, **options).cost == pytest.approx(each.cost_at(camp).min(), rel=0.02)


def test_stops_journeys_closing_and_failures():
    nav = ow.Navigator(drawn("......#../......#.."))
    west, middle = Place("west", [(0, 0), (1, 0)]), Place("middle", [(3, 0), (4, 0)])
    wall, east = Place("wall", [(6, 0), (6, 1)]), Place("east", [(7, 0), (8, 0)])
    assert [leg.cost for leg in nav.route(west, (0, 0), via=[middle, (5, 0)]).legs] == [2, 2, 5]
    assert path(nav.journey(west, middle).outline[[0, -1]]) == [(1, 0, 0), (3, 0, 0)]
    assert path(nav.route(west, middle, closes={(1, 0): 0}, speed=1).cells[:2]) == [(0, 0, 0), (1, 1, 0)]
    assert nav.route(west, middle, closes={(3, 0): 1, (4, 0): 1}, speed=1).status is Status.UNREACHABLE
    assert nav.route(west, middle, blocked=[(3, 0)]).cells[-1].tolist() == [4, 0, 0]
    assert nav.route(west, middle, max_nodes=1).status is Status.OUT_OF_BUDGET
    assert nav.latest_departures([east, middle], {(0, 1): 9}).allocation[0].tolist() == [1] * 6 + [-1, 0, 0]
    statuses = [nav.route(*pair).status for pair in ((wall, west), (west, wall), (west, east))]
    assert statuses == [Status.START_BLOCKED, Status.GOAL_BLOCKED, Status.UNREACHABLE]
    assert (nav.route(west, east, partial=True).cost, nav.why_unreachable(west, east)) == (4, "a wall")
    with pytest.raises(ow.InvalidValueError, match="goal must be one place"):
        nav.route(west, [middle, east])


def test_a_lazy_planet_searches_no_farther_than_the_first_open_cell():
    world = ow.World.planet(6_371_000, 10_000_000)
    world.paint([(4, 150 + x, 100 + y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y], ow.Tile.WALL)
    camp, keep = Place("camp", [(4, 100, 100), (4, 110, 100)]), Place("keep", [(4, 150, 100), (4, 140, 100)])
    nav = ow.Navigator(world)
    cost = nav.route((4, 110, 100), (4, 140, 100), "astar").cost
    assert nav.cost_matrix(camp, keep).item() == pytest.approx(cost)
    assert sum(leg.cost for leg in nav.journey(camp, keep).legs()) == pytest.approx(cost, rel=0.01)
    assert nav.route(camp, (4, 150, 100)).status is Status.UNREACHABLE


def test_movers_go_to_the_nearest_cell_of_their_own_place():
    sim = ow.Simulation(ow.World.flat(20, 1), threads=1, tick_seconds=1)
    west, east = Place("west", [(0, 0), (1, 0)]), Place("east", [(19, 0), (18, 0)])
    ids = sim.movers.spawn([(5, 0), (9, 0)], 4)
    for goals, ends in (
        ([east, west], [18, 1]),
        (ow.Places([east]), [18, 18]),
        (west, [1, 1]),
        ([east, (7, 0)], [18, 7]),
    ):
        sim.movers.send(ids, goals)
        sim.step(8)
        assert sim.movers.cells[:, 0].tolist() == ends
    with pytest.raises(ow.InvalidValueError, match="has 3 places"):
        sim.movers.send(ids, [east, west, east])


def test_a_field_gives_the_route_of_a_place_from_its_cheapest_cell():
    nav, wood = ow.Navigator(ow.World.flat(9, 1)), Place("wood", [(0, 0), (2, 0), (1, 0)])
    assert nav.cost_field((8, 0)).route(wood).cells[0].tolist() == [2, 0, 0]
    assert nav.cost_field((8, 0), direction="from").route(wood).cells[-1].tolist() == [2, 0, 0]
    assert not nav.cost_field((8, 0), 3).route(wood)


def test_an_id_that_is_taken_for_an_index_is_explained():
    places = ow.Places([Place("101", (0, 0)), Place("102", (1, 0))])
    assert places[-1] is places["102"] is places[np.int64(1)]
    with pytest.raises(ow.OutOfBoundsError, match="as '101'"):
        places[101]
    with pytest.raises(ow.InvalidTypeError):
        places[[0, 1]]


def test_places_are_drawn_by_their_names():
    world, west, east = ow.World.flat(20, 9), Place("wood", [(2, 2), (3, 2)]), Place("wood", (15, 6))
    named = ow.plot(world, places={"wood (0)": west, "wood (1)": east})
    np.testing.assert_array_equal(ow.plot(world, places=ow.Places([west, east])), named)
