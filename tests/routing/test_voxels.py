"""Steps between levels, by hand and on random caves against the independent reference."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.test_against_reference import check_routes, check_steps
from tests.routing.worlds import WALKERS, caves, drawn, forget_land, path, voxel_scene

CLIMBERS = {
    **{
        name: WALKERS[name] for name in ("plain", "square", "tall", "hiker", "cutter", "wide", "pair", "jumper", "cart")
    },
    "leaper": ow.Walker(max_step=3),
    "crawler": ow.Walker(cut_corners=True, max_cross=0.3, max_step=2, max_drop=3),
    "shuffler": ow.Walker(max_step=0),
}


def terraces(heights, levels=None, **options):
    heights = np.array(heights, ndmin=2)
    return ow.World.from_voxels(np.arange(levels or heights.max() + 3)[:, None, None] < heights, **options)


def dig_and_build(scene, reference, count):
    for cell in scene.pick(reference, count):
        cell[-1] = max(cell[-1] - scene.random.integers(2), 0)
        scene.paint([scene.grid.numbers[tuple(cell[:-1])]], int(cell[-1]), scene.random.choice([Tile.AIR, Tile.ROCK]))


def check_through_edits(scene, walker):
    nav = ow.Navigator(scene.world, walker)
    for turn in range(3):
        reference = scene.reference(walker)
        check_steps(scene, nav, reference)
        check_routes(scene, nav, reference)
        dig_and_build(scene, reference, 30)
        for cell in scene.pick(reference, 25 * turn):
            scene.edit(cell)
        forget_land(scene.world)


def test_one_block_up_or_down_costs_two_metres():
    nav = ow.Navigator(terraces([1, 2, 2, 1]))
    route = nav.route((0, 0, 1), (3, 0, 1))
    assert path(route.cells) == [(0, 0, 1), (1, 0, 2), (2, 0, 2), (3, 0, 1)]
    assert route.cost == pytest.approx(5)


def test_two_blocks_need_a_longer_step():
    world = terraces([1, 3], voxel_size=0.5)
    assert ow.Navigator(world).route((0, 0, 1), (1, 0, 3)).status is Status.UNREACHABLE
    assert ow.Navigator(world).why_unreachable((0, 0, 1), (1, 0, 3))
    cost = ow.Navigator(world, ow.Walker(max_step=1)).route((0, 0, 1), (1, 0, 3)).cost
    assert cost == pytest.approx(0.5 * (1 + math.atan(2) / (math.pi / 4)), rel=TOLERANCE)


@pytest.mark.parametrize(
    ("heights", "cause"),
    [([1, 3, 1], "rock that rises 2 m, over max_step"), ([4, 1, 4], "a drop of 3 m, over max_step")],
)
def test_the_ledge_that_stops_a_walker_is_named(heights, cause):
    assert ow.Navigator(terraces(heights)).why_unreachable((0, 0, heights[0]), (2, 0, heights[2])) == cause


@pytest.mark.parametrize(("height", "ceiling"), [(1, 2), (2, 3)])
def test_a_step_needs_room_over_its_lower_end(height, ceiling):
    world = terraces([1, 2, 1], levels=6)
    nav = ow.Navigator(world, ow.Walker(height=height))
    world.paint((0, 0, ceiling + 1), Tile.ROCK)
    assert nav.reachable((0, 0, 1), (2, 0, 1))
    world.paint((0, 0, ceiling), Tile.ROCK)
    assert not nav.reachable((0, 0, 1), (2, 0, 1))
    assert not nav.reachable((2, 0, 1), (0, 0, 1))
    assert nav.why_unreachable((0, 0, 1), (2, 0, 1)) == "a ledge with too little headroom"


def test_other_worlds_have_steps_between_levels_only_when_asked():
    world = drawn(".#.", "...")
    assert not ow.Navigator(world).reachable((0, 0), (2, 0))
    assert not ow.Navigator(world, ow.Walker(max_step=1.9)).reachable((0, 0), (2, 0))
    assert ow.Navigator(world, ow.Walker(max_step=2)).route((0, 0), (2, 0)).cells[1].tolist() == [1, 0, 1]


def test_terraces_are_walked_as_the_same_heights_are():
    heights = np.random.default_rng(1).integers(1, 4, (20, 20))
    blocks = ow.Navigator(terraces(heights))
    ground = ow.Navigator(ow.World.flat(20, 20, heights=heights), ow.Walker(max_step=1))
    y, x = np.indices(heights.shape).reshape(2, -1)
    costs = blocks.cost_field((9, 9, heights[9, 9])).cost_at(np.c_[x, y, heights[y, x]])
    np.testing.assert_allclose(costs, ground.cost_field((9, 9)).cost_at(np.c_[x, y]), rtol=1e-9)


@pytest.mark.parametrize("width", [2, 3, 5])
def test_a_wide_walker_takes_stairs_as_wide_as_itself(width):
    for room in (width, width - 1):
        heights = np.tile(np.arange(-5, 15).clip(1, 7), (7, 1))
        heights[room:, 8:10] = 12
        nav = ow.Navigator(terraces(heights), ow.Walker(width=width))
        assert nav.reachable((2, 2, 1), (17, 2, 7)) == (room == width)


@pytest.mark.parametrize("upper", [Tile.WALL, Tile.FLOOR])
@pytest.mark.parametrize("width", [2, 3, 5])
def test_a_wide_walker_takes_a_ramp_as_wide_as_itself(width, upper):
    world = ow.World.flat(15, 7, levels=range(2))
    world.paint(np.indices((7, 15))[1] > 7, upper, level=int(upper is Tile.FLOOR))
    world.paint([(7, y) for y in range(1, width)], Tile.RAMP_E)
    nav = ow.Navigator(world, ow.Walker(width=width))
    assert not nav.reachable((2, 3, 0), (12, 3, 1))
    world.paint((7, width), Tile.RAMP_E)
    for ends in (((2, 3, 0), (12, 3, 1)), ((12, 3, 1), (2, 3, 0))):
        route = nav.route(*ends)
        assert route
        Reference(world, nav.walker).walk(route)


def test_a_boat_sails_over_a_terraced_bed():
    world = terraces([1, 4, 2, 5, 1], levels=9, sea_level=7)
    assert ow.Navigator(world, ow.Walker(boat=True)).route((0, 0, 1), (4, 0, 1)).cost == pytest.approx(4)


@pytest.mark.parametrize(
    ("size", "lazy"), [((150, 20), False), (17, False), (17, True)], ids=["flat", "planet", "lazy"]
)
@pytest.mark.parametrize("kind", CLIMBERS)
def test_caves_agree_with_the_reference(kind, size, lazy):
    check_through_edits(voxel_scene(list(CLIMBERS).index(kind), size, lazy=lazy), CLIMBERS[kind])


@pytest.mark.parametrize("size", [(1, 9), (33, 17), 2, 3, 16], ids=str)
def test_voxel_worlds_of_any_size_agree_with_the_reference(size):
    check_through_edits(voxel_scene(3, size), ow.Walker())


def test_islands_are_those_of_the_reference_through_edits():
    scene = voxel_scene(6, (60, 40))
    nav = ow.Navigator(scene.world)
    for _ in range(12):
        reference = scene.reference()
        start, *goals = scene.pick(reference, 40)
        joined = reference.field([start])[reference.nodes(goals)] < math.inf
        assert [nav.reachable(start, goal) for goal in goals] == joined.tolist()
        dig_and_build(scene, reference, 20)


@pytest.mark.parametrize("size", [(256, 256), 96], ids=["flat", "planet"])
def test_hpa_is_near_the_cheapest_in_caves(size):
    scene = voxel_scene(0, size, 24)
    world, excess = scene.world, []
    nav = ow.Navigator(world)
    for _ in range(2):
        cells = np.concatenate([np.argwhere(nav.islands(level=level) == 1) for level in world.levels])
        levels = np.concatenate([np.full((nav.islands(level=level) == 1).sum(), level) for level in world.levels])
        cells = np.c_[cells[:, [0, 2, 1]] if world.is_planet else cells[:, ::-1], levels]
        for a, b in scene.random.choice(cells, (40, 2)):
            excess.append(nav.route(a, b, "hpa").cost / nav.route(a, b, "astar").cost - 1)
        world.paint(scene.random.choice(cells, 300), Tile.ROCK)
    assert np.mean(excess) < 0.01
    assert max(excess) < 0.05


def test_a_route_is_the_same_whatever_was_dug_and_filled_before():
    solid = caves(4, (40, 200), 12)
    edited, fresh = (ow.Navigator(ow.World.from_voxels(each)) for each in (caves(5, (40, 200), 12), solid))
    edited._cache.update(hierarchy=True)
    for level in range(12):
        edited.world.paint(np.ones((40, 200), bool), solid[level] * Tile.ROCK, level=level)
    for y in range(0, 40, 4):
        ends = [fresh.snap((x, y, 8)) for x in (0, 199)]
        assert path(edited.route(*ends, "hpa").cells) == path(fresh.route(*ends, "hpa").cells)


def test_a_miner_reaches_blocks_a_level_up_or_down_but_not_through_rock():
    nav = ow.Navigator(terraces([3, 3, 3, 7, 7], levels=9))
    ends = {level: nav.route((0, 0, 3), (3, 0, level), adjacent=True) for level in range(1, 7)}
    assert [level for level, route in ends.items() if route] == [3, 4]
    assert path(nav.route((0, 0, 3), (2, 0, 2), adjacent=True).cells)[-1] == (1, 0, 3)


@pytest.mark.parametrize(("size", "lazy"), [((30, 20), False), (17, True)])
def test_within_takes_in_cells_on_every_level(size, lazy):
    scene = voxel_scene(0, size, lazy=lazy)
    world, reference = scene.world, scene.reference()
    nav, (start, *goals) = ow.Navigator(world), scene.pick(reference, 12)
    field, found = nav.cost_field(start, 1000, direction="from"), 0
    for goal in goals:
        goal[-1] = max(goal[-1] - 1, 0)
        rises = (field.cells[:, -1] - goal[-1]) * world.level_height
        feet = [
            world.position(np.c_[cells[:, :-1], np.zeros(len(cells), int)]) for cells in (field.cells, np.array([goal]))
        ]
        runs = np.linalg.norm(feet[0] - feet[1], axis=1)
        runs = 2 * world.radius * np.arcsin(np.minimum(runs / 2 / world.radius, 1)) if world.is_planet else runs
        near = field.cells[np.hypot(runs, rises) <= 3.3]
        route = nav.route(start, goal, "astar", within=3.3)
        assert route.cost == pytest.approx(field.cost_at(near).min(initial=math.inf) if len(near) else math.inf)
        found += bool(route) and route.cells[-1, -1] != goal[-1]
    assert found
