"""What movers do when the world changes under them, and what that may cost in a tick."""

import numpy as np
import pytest

import orbway as ow
from orbway import MoverState, Tile
from orbway.routing._query import Query
from tests.routing.worlds import ALGORITHMS, countryside, drawn
from tests.simulation.crowds import all_arrived, cell, finish, journey, mainland, visited

MODES = ["on_change", "rolling", "never"]


def counted(sim, section, ticks=1):
    """What a section of the profile counts over the next ticks."""
    sim.profile.reset()
    sim.step(ticks)
    return round(sim.profile[section].count * ticks)


@pytest.mark.parametrize("refresh", MODES)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_mover_goes_round_a_new_wall(algorithm, refresh):
    sim = journey(ow.World.flat(5, 2), (0, 0), (4, 0), algorithm=algorithm, refresh=refresh)
    sim.step(10)
    sim.world.paint((2, 0), Tile.WALL)
    assert (2, 0) not in visited(finish(sim))
    assert (cell(sim), all_arrived(sim)) == ((4, 0, 0), True)


@pytest.mark.parametrize("refresh", MODES)
@pytest.mark.parametrize("cut", ["wall", "flood", "cliff"])
def test_a_route_that_is_cut_far_ahead_is_replanned_in_the_next_tick(cut, refresh):
    sim = journey(ow.World.flat(200, 40), (0, 5), (199, 5), refresh=refresh)
    sim.step(5)
    barrier = [(x, y) for x in range(165, 176) for y in range(30)]
    if cut == "wall":
        sim.world.paint(barrier, Tile.WALL)
    elif cut == "flood":
        sim.world.set_water(barrier, 7)
    else:
        sim.world.set_ground(barrier, 9)
    sim.step()
    assert sim.movers.waypoints(0)[:, 1].max() >= 30


def test_a_removed_link_or_ladder_cuts_a_route():
    world = drawn("H.......H", "H_______H")
    world.add_link((1, 0), (8, 0), 0.1)
    sim = journey(world, (2, 0, 0), (8, 0, 1))
    sim.step(5)
    world.remove_link((1, 0), (8, 0))
    world.paint((8, 0, 0), Tile.AIR)
    finish(sim)
    assert all_arrived(sim)
    assert sim.tick == pytest.approx(9.6 / 1.4 * 60, rel=0.02)


@pytest.mark.parametrize(("goal", "side"), [((4, 0), 3), ((0, 1), 1)])
def test_a_mover_that_is_built_on_steps_out_on_the_side_of_its_goal(goal, side):
    sim = journey(drawn("...../....."), (2, 0), goal)
    sim.world.paint([(2, 0), (2, 1)], Tile.WALL)
    sim.step()
    assert cell(sim)[0] == side
    finish(sim)
    assert all_arrived(sim)


def test_the_way_out_is_the_side_that_leads_to_the_goal_though_the_other_is_nearer_it():
    sim = journey(drawn("....#./.####./......"), (2, 0), (5, 0))
    sim.world.paint((2, 0), Tile.WALL)
    finish(sim)
    assert all_arrived(sim)


def test_a_flooded_mover_leaves_by_the_water_and_not_through_a_wall():
    sim = ow.Simulation(drawn(".#....D."))
    sim.movers.spawn((2, 0))
    sim.step()
    sim.world.set_water([(x, 0) for x in range(2, 6)], 6)
    sim.step()
    assert (cell(sim), sim.movers.states[0]) == ((6, 0, 0), MoverState.IDLE)


def test_a_mover_drops_when_its_floor_is_taken_away():
    sim = ow.Simulation(drawn("...", "._."))
    sim.movers.spawn((1, 0, 1))
    sim.step()
    sim.world.paint((1, 0, 1), Tile.AIR)
    sim.step()
    assert cell(sim) == (1, 0, 0)


def test_a_mover_with_nowhere_to_stand_is_stuck_until_there_is():
    sim = journey(drawn("#" * 30), (0, 0), (29, 0))
    assert sim.step(30).stuck.tolist() == [0]
    sim.world.paint([(28, 0), (29, 0)], Tile.AIR)
    assert sim.step(100).arrived.tolist() == [0]


@pytest.mark.parametrize("opening", ["door", "link", "goal"])
def test_a_stuck_mover_is_reported_once_waits_for_nothing_and_goes_on_when_a_way_opens(opening):
    world = drawn("....#" if opening == "goal" else "..#..")
    sim = journey(world, (0, 0), (4, 0))
    assert sim.step().stuck.tolist() == [0]
    world.paint((1, 0), Tile.BUSH)
    assert counted(sim, "Repath", 200) == 0
    assert (cell(sim), sim.movers.states[0]) == ((0, 0, 0), MoverState.STUCK)
    if opening == "link":
        world.add_link((1, 0), (3, 0), 1, both_ways=False)
    else:
        world.paint([(2, 0), (4, 0)], Tile.DOOR)
    events = sim.step(220)
    assert (events.arrived.tolist(), events.stuck.tolist()) == ([0], [])


def test_movers_reroute_when_a_spring_floods_their_road():
    heights = np.zeros((15, 60))
    heights[5:10, 38:43], heights[6:9, 39:42], heights[7, 40] = -0.6, -1.2, -1.8
    world = ow.World.flat(60, 15, heights=heights)
    world.paint([(x, 7) for x in range(60)], Tile.FLOOR)
    world.set_cost(world.tile() == Tile.AIR, 25)
    assert (40, 7) in visited(finish(journey(world, (0, 7), (59, 7), speed=6)))
    sim = journey(world, (0, 7), (59, 7), speed=6)
    sim.step(10)
    sim.water.add_source((40, 7), 4)
    trail = visited(finish(sim))
    assert all_arrived(sim)
    assert (40, 7) not in trail
    assert world.water_level((40, 7)) >= 4


@pytest.mark.parametrize(("refresh", "goes_round"), [("on_change", True), ("rolling", True), ("never", False)])
def test_a_route_that_became_much_dearer_is_replanned_soon_unless_refresh_is_never(refresh, goes_round):
    sim = journey(ow.World.flat(120, 40), (0, 20), (119, 20), refresh=refresh)
    sim.step(5)
    sim.world.set_cost([(x, y) for x in range(80, 90) for y in range(17, 24)], 60)
    sim.step(20)
    assert (len(sim.movers.waypoints(0)) > 1) == goes_round


def test_a_route_that_became_a_little_dearer_is_kept():
    sim = journey(ow.World.flat(120, 40), (0, 20), (119, 20))
    sim.step(5)
    sim.world.paint((60, 20), Tile.BUSH)
    assert counted(sim, "Repath", 60) == 0


@pytest.mark.parametrize(("cost", "skips"), [(10, True), (17, False)])
def test_a_waypoint_is_skipped_only_if_the_shortcut_is_no_dearer(cost, skips):
    world, block = ow.World.flat(21, 9), [(x, y) for x in range(6, 15) for y in range(6)]
    world.set_cost(block, 0)
    sim = journey(world, (0, 0), (20, 0))
    sim.step(5)
    world.set_cost(block, cost)
    assert counted(sim, "Repath", 30) == 0
    assert (len(sim.movers.waypoints(0)) == 1) == skips
    assert visited(finish(sim)).isdisjoint(block) != skips


@pytest.mark.parametrize(
    ("refresh", "rows", "chunks"), [("on_change", 48, 8), ("on_change", 160, 4), ("rolling", 48, 4)]
)
def test_refreshing_keeps_to_its_budget_and_rolls_when_most_chunks_changed(refresh, rows, chunks):
    sim = journey(ow.World.flat(160, 160), (0, 0), (159, 159), refresh=refresh)
    sim.step()
    sim.world.set_cost(np.indices((160, 160))[0] < rows, 17)
    counts = [counted(sim, "HPARebuild") for _ in range(30)]
    assert counts[0] == chunks
    assert max(counts) <= 8
    assert sum(counts) == rows // 16 * 10


def test_planning_keeps_to_its_budget_and_serves_cut_routes_first():
    sim = journey(ow.World.flat(100, 100), (0, 0), (99, 0))
    sim.step()
    sim.movers.plan_budget = 400
    others = sim.movers.spawn([(0, y) for y in range(20, 80)])
    sim.movers.send(others, [(99, y) for y in range(20, 80)])
    assert counted(sim, "Repath") == 3
    assert sim.movers.waiting.tolist() == others[3:].tolist()
    assert (sim.movers.states == MoverState.MOVING).all()
    sim.world.paint((50, 0), Tile.WALL)
    sim.step()
    assert len(sim.movers.waypoints(0)) > 1
    sim.step(20)
    assert len(sim.movers.waiting) == 0


@pytest.mark.parametrize("adjacent", [False, True])
def test_a_crowd_sent_to_one_place_shares_one_field(adjacent, monkeypatch):
    sim = ow.Simulation(ow.World.from_costs(countryside(2, 96)))
    starts = np.random.default_rng(0).choice(mainland(sim.navigator), 400)
    sim.world.set_cost([(x, y) for x in range(3) for y in range(3)], [0, 0, 0, 0, 10, 0, 0, 0, 0])
    starts, goal = np.vstack([starts[(starts[:, :2] > 2).any(axis=1)], (1, 1, 0)]), starts[0]
    searches, settle = [], Query.settle
    monkeypatch.setattr(Query, "settle", lambda *given: searches.append(given) or settle(*given))
    monkeypatch.setattr(Query, "find_some", None)
    ids = sim.movers.spawn(starts, 40)
    sim.movers.send(ids, goal, adjacent=adjacent)
    events = sim.step(900)
    assert len(searches) == 1
    assert (sorted(events.arrived), events.stuck.tolist()) == (ids[:-1].tolist(), [ids[-1]])
    assert (np.abs(sim.movers.cells[:-1] - goal).max(axis=1) == adjacent).all()


def test_chasers_walk_on_while_they_wait_for_plans():
    sim = ow.Simulation(ow.World.flat(200, 202))
    ys = np.arange(200)
    ids = sim.movers.spawn(np.c_[0 * ys, ys])
    for tick in range(600):
        sim.movers.send(ids, np.c_[0 * ys + 190, ys + tick % 3])
        sim.step()
    assert sim.movers.positions[:, 0].min() > 13
    assert sim.profile["Repath"].count < 4


def test_a_goal_that_moves_one_cell_to_the_far_side_of_a_wall_gets_its_own_route():
    world = ow.World.flat(40, 30)
    world.paint([(x, 1) for x in range(2, 40)], Tile.WALL)
    sim = journey(world, [(0, 0)] * 20, (39, 0), speed=6)
    sim.step(3)
    sim.movers.send(sim.movers.ids, (39, 2))
    assert (10, 0) not in visited(finish(sim))
    assert all_arrived(sim)


def test_a_mover_that_waits_for_a_plan_does_not_take_a_link_of_its_old_route():
    world = drawn("....#....")
    world.add_link((3, 0), (8, 0), 1, both_ways=False)
    sim = journey(world, [(2, 0)] * 40, (8, 0), speed=12)
    sim.step()
    sim.movers.plan_budget = 1
    sim.movers.send(sim.movers.ids, [(id % 2, 0) for id in range(40)], within=np.arange(40) / 100)
    assert len(sim.step(200).entered_link) == 0
    assert all_arrived(sim)


def test_a_mover_whose_line_is_cut_far_ahead_walks_on_up_to_the_cut_while_it_waits():
    sim = journey(ow.World.flat(30, 60), [(0, y) for y in range(50)], [(29, y) for y in range(50)], speed=30)
    sim.step()
    sim.movers.plan_budget = 1
    sim.world.paint([(20, y) for y in range(55)], Tile.WALL)
    sim.step(10)
    assert (sim.movers.positions[10:, 0] == 5.5).all()
    assert visited(finish(sim)).isdisjoint((20, y) for y in range(55))
    assert all_arrived(sim)


@pytest.mark.parametrize("walker", [None, ow.Walker(max_up=0.5), ow.Walker(max_drop=2)])
@pytest.mark.parametrize("terms", [{}, {"adjacent": True}, {"within": 2}])
def test_a_crowd_that_a_gate_cuts_off_is_stuck_within_half_a_second(terms, walker):
    world, random = ow.World.flat(64, 32), np.random.default_rng(0)
    world.paint([(32, y) for y in range(1, 32)], Tile.WALL)
    sim = ow.Simulation(world)
    ids = sim.movers.spawn(random.integers(0, 28, (800, 2)), walker=walker)
    sim.movers.plan_budget = 10**9
    sim.movers.send(ids, random.integers(0, 4, (800, 2)) + np.array([50, 9]), **terms)
    sim.step()
    sim.movers.plan_budget = 100
    world.paint((32, 0), Tile.WALL)
    assert len(sim.step(30).stuck) == 800


def detour(world, at=lambda x, y: (x, y)):
    """A wall of 40 cells lies between the mover and its goal."""
    world.paint([at(10, y) for y in range(1, 41)] + [at(x, 0) for x in range(21)], Tile.WALL)
    return journey(world, at(8, 2), at(12, 2), speed=4)


@pytest.mark.parametrize("change", ["door", "link", "fence", "zone"])
def test_a_mover_takes_a_way_that_opens_beside_it(change):
    world = ow.World.flat(21, 45)
    sim = detour(world)
    if change in ("fence", "zone"):
        world.paint((10, 9), Tile.AIR)
        world.add_fence((10, 9), (11, 9)) if change == "fence" else world.add_zone("locked", (10, 9))
        sim = journey(world, (8, 2), (12, 2), speed=4, walker=ow.Walker(avoid={"locked": 200}))
    sim.step(60)
    {
        "door": lambda: world.paint((10, 9), Tile.DOOR),
        "link": lambda: world.add_link((9, 9), (11, 9), 2),
        "fence": lambda: world.remove_fence((10, 9), (11, 9)),
        "zone": lambda: world.remove_zone("locked"),
    }[change]()
    finish(sim)
    assert sim.tick < 18 / 4 * 60


@pytest.mark.parametrize("cells", [64, 10_000_000])
def test_a_mover_on_a_planet_takes_a_door_that_opens(cells):
    middle = cells // 2 - 20
    sim = detour(ow.World.planet(cells * 2 / np.pi, cells), lambda x, y: (4, middle + x, middle + y))
    sim.world.paint([(4, middle + x, middle) for x in range(-11, 35)], Tile.WALL)
    sim.step(60)
    sim.world.paint((4, middle + 10, middle + 9), Tile.DOOR)
    finish(sim)
    assert sim.tick < 20 / 4 * 60


def test_a_mover_takes_a_road_that_is_laid_beside_it():
    sim = journey(ow.World.flat(100, 5), (0, 0), (99, 0))
    sim.step(60)
    sim.world.set_cost([(x, 2) for x in range(100)], 4)
    finish(sim)
    assert sim.tick / 60 < 1.03 * (1 + sim.navigator.route((1, 0), (99, 0)).smooth_cost / 1.4)


def test_the_longest_detour_in_a_crowd_is_the_first_to_be_compared_and_a_small_gain_is_ignored():
    world = ow.World.flat(200, 150)
    world.paint([(10, y) for y in range(41)], Tile.WALL)
    sim = journey(world, [(0, y) for y in range(50, 150)], [(199, y) for y in range(50, 150)])
    sim.movers.send(sim.movers.spawn((8, 2)), (12, 2))
    sim.step(60)
    world.paint((10, 5), Tile.DOOR)
    world.set_cost([(x, 70) for x in range(100, 110)], 7)
    assert counted(sim, "Repath", 4) == 1
    assert sim.movers.waypoints(100)[:, 1].max() < 8
    assert counted(sim, "Repath", 100) == 0
    assert counted(sim, "LOS", 10) == 0
