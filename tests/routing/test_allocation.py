"""What is read off cost fields: allocation, durations and corridors."""

import math
import pickle

import numpy as np
import pytest

import orbway as ow
from tests.routing.worlds import drawn, random_scene

both_kinds = pytest.mark.parametrize("any_angle", [False, True])


@both_kinds
def test_allocation_counts_the_goals_as_given_with_blocked_and_repeated_ones(any_angle):
    nav = ow.Navigator(drawn("......#."))
    field = nav.cost_field([(6, 0), (5, 0), (0, 0), (5, 0)], any_angle=any_angle)
    assert field.allocation.tolist() == [[2, 2, 2, 1, 1, 1, -1, -1]]
    assert not field.allocation.flags.writeable


@both_kinds
def test_initial_costs_move_a_border_and_may_take_a_goal_from_itself(any_angle):
    nav = ow.Navigator(drawn("......"))
    field = nav.cost_field([(0, 0), (5, 0), (1, 0), (0, 0)], initial=[9, 0, 0, -2], any_angle=any_angle)
    assert field.allocation.tolist() == [[3, 3, 3, 3, 1, 1]]


@both_kinds
def test_nothing_is_allocated_past_max_cost_or_without_goals(any_angle):
    nav = ow.Navigator(drawn("....."))
    assert nav.cost_field((0, 0), 2, any_angle=any_angle).allocation.tolist() == [[0, 0, 0, -1, -1]]
    assert nav.cost_field([], any_angle=any_angle).allocation.tolist() == [[-1] * 5]


@pytest.mark.parametrize("direction", ["to", "from"])
def test_each_cell_belongs_to_the_goal_whose_own_field_is_lowest(direction):
    scene = random_scene(3, (24, 20), range(2), links=4)
    nav = ow.Navigator(scene.world, ow.Walker(slope_cost=ow.TOBLER))
    goals, initial = np.argwhere(nav.is_walkable())[::70, ::-1] + nav.world.origin, 1.5
    field = nav.cost_field(goals, direction=direction, initial=initial * np.arange(len(goals)))
    alone = np.stack([nav.cost_field(goal, direction=direction).costs + initial * i for i, goal in enumerate(goals)])
    reached = np.isfinite(field.costs)
    assert len(np.unique(field.allocation)) > 3
    assert ((field.allocation >= 0) == reached).all()
    assert np.take_along_axis(alone, field.allocation[None], 0)[0][reached] == pytest.approx(field.costs[reached])


@both_kinds
def test_at_a_tie_a_cell_belongs_to_the_goal_that_its_route_ends_at(any_angle):
    goals = np.array([(0, 0), (8, 0), (0, 8), (8, 8)])
    field = ow.Navigator(ow.World.flat(9, 9)).cost_field(goals, any_angle=any_angle)
    for (y, x), index in np.ndenumerate(field.allocation):
        assert field.route((x, y)).cells[-1, :2].tolist() == goals[index].tolist()


def test_any_angle_catchments_on_level_ground_are_voronoi_cells():
    goals, (y, x) = np.array([(20, 20), (29, 24), (100, 37), (61, 110)]), np.mgrid[:128, :128]
    allocation = ow.Navigator(ow.World.flat(128, 128)).cost_field(goals, any_angle=True).allocation
    distances = np.hypot(x - goals[:, :1, None], y - goals[:, 1:, None])
    assert (allocation == distances.argmin(axis=0)).mean() > 0.98
    assert (np.take_along_axis(distances, allocation[None], 0)[0] - distances.min(axis=0)).max() < 1


@both_kinds
def test_allocation_is_of_the_world_as_it_was_and_survives_pickling(any_angle):
    world = ow.World.planet(100, 12)
    nav, goals = ow.Navigator(world), [(0, 3, 3), (3, 5, 7)]
    expected, field = (nav.cost_field(goals, any_angle=any_angle) for _ in range(2))
    assert expected.allocation.shape == (6, 12, 12)
    world.paint([(0, 4, v) for v in range(12)], ow.Tile.WALL)
    for held in (pickle.loads(pickle.dumps(field)), field):
        assert (held.allocation == expected.allocation).all()
        assert held.any_angle is any_angle


def test_durations_are_costs_over_speed():
    nav = ow.Navigator(drawn("..m#", cell_size=10))
    field = nav.cost_field((0, 0), direction="from")
    assert field.durations(speed=2)[0] == pytest.approx([0, 5, 13.5, math.inf])
    assert field.route((2, 0)).duration(speed=2) == pytest.approx(13.5)
    assert field.durations()[0, 1] == nav.route((0, 0), (1, 0)).duration() == pytest.approx(10 / 1.4)
    assert nav.route((0, 0), (3, 0)).duration() == math.inf
    for timed in (field.durations, field.route((1, 0)).duration):
        with pytest.raises(ow.OrbwayError, match="speed"):
            timed(speed=0)


def test_a_corridor_holds_the_cost_of_the_best_route_through_each_cell():
    nav = ow.Navigator(
        ow.World.flat(7, 5, heights=np.random.default_rng(0).random((5, 7)) / 2), ow.Walker(slope_cost=ow.TOBLER)
    )
    nav.world.paint((3, 2), ow.Tile.WALL)
    for (y, x), cost in np.ndenumerate(nav.corridor((0, 2), (6, 1))):
        assert cost == pytest.approx(nav.route((0, 2), (x, y)).cost + nav.route((x, y), (6, 1)).cost)


def test_an_any_angle_corridor_on_level_ground_is_made_of_ellipses():
    y, x = np.mgrid[:40, :60]
    corridor = ow.Navigator(ow.World.flat(60, 40)).corridor((5, 8), (50, 27), any_angle=True)
    assert corridor == pytest.approx(np.hypot(x - 5, y - 8) + np.hypot(x - 50, y - 27), rel=0.005)


def test_a_lazy_world_refuses_grids_past_its_budget():
    nav = ow.Navigator(ow.World.planet(1e6, 10**6))
    with pytest.raises(ow.LimitError, match="memory_budget"):
        _ = nav.cost_field((0, 99, 99), 5).allocation
