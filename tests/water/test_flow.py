import numpy as np
import pytest

import orbway as ow
from orbway import FlowDirection, Tile
from tests.water.basins import SEVENTH, balanced, everywhere, settle, side_view


def poured(world, cells, depth):
    simulation = ow.Simulation(world)
    simulation.water.pour(cells, depth)
    return settle(simulation)


def test_water_falls_through_open_levels_and_spreads():
    world = side_view("....", "....", "....")
    poured(world, (0, 0, 2), 1.6)
    assert world.water_depth()[0] == pytest.approx([0.4] * 4, abs=0.005)
    assert world.water_level().tolist() == [[1] * 4]
    assert not world.water_depth(level=1).any()


@pytest.mark.parametrize(("barrier", "holds"), [("#", True), ("D", True), ("H", False), ("b", False), ("/", False)])
def test_solids_and_doors_hold_any_depth_and_other_tiles_do_not(barrier, holds):
    world = side_view(f"..{barrier}..")
    poured(world, (0, 0), 50.0)
    assert world.water_depth((4, 0)) == pytest.approx(0 if holds else 10, abs=0.005)


def test_a_hole_in_the_map_holds_water():
    world = ow.World.flat(3, 1, heights=[[0, np.nan, 0]])
    poured(world, (0, 0), 5.0)
    assert world.water_depth().tolist() == [[5, 0, 0]]


@pytest.mark.parametrize(("hatch", "below"), [("_", 0), ("H", 1)])
def test_a_floor_holds_water_and_a_ladder_lets_it_down(hatch, below):
    world = side_view(f"__{hatch}", "...")
    poured(world, (0, 0, 1), 3.0)
    assert world.water_depth((0, 0, 0)) == pytest.approx(below, abs=0.01)
    assert world.water_depth((0, 0, 1)) == pytest.approx(1 - below, abs=0.01)


def test_water_does_not_squeeze_between_walls_that_touch_at_a_corner():
    world = ow.World.from_costs([[10, 0], [0, 10]])
    poured(world, (0, 0), 3.0)
    assert world.water_depth((1, 1)) == 0


def test_a_lake_spills_over_its_lowest_rim_only():
    world = ow.World.flat(7, 1, heights=[[0, 3, 0, 0, 2, -5, -5]])
    simulation = ow.Simulation(world)
    simulation.water.add_source((2, 0), 0.5)
    simulation.step(900)
    simulation.water.remove_source((2, 0))
    settle(simulation)
    assert world.water_depth()[0] == pytest.approx([0, 0, 2, 2, 0, 1.75, 1.75], abs=0.02)


@pytest.mark.parametrize("length", [3, 100])
def test_both_arms_of_a_u_bend_end_level(length):
    world = side_view(*[f".{'#' * length}."] * 3, "." * (length + 2))
    world.set_water([(x, 0) for x in range(length + 2)], 7)
    poured(world, (0, 0), 8.0)
    assert world.water_depth([(0, 0), (length + 1, 0)]) == pytest.approx([6, 6], abs=0.01)


def test_a_dry_u_bend_fills_from_one_arm():
    world = side_view(*[f".{'#' * 100}."] * 3, "." * 102)
    poured(world, (0, 0), 210.0)
    assert world.water_depth([(0, 0), (101, 0)]) == pytest.approx([5, 5], abs=SEVENTH / 4)


def test_pressure_lifts_water_up_a_tunnel_under_a_cliff():
    world = side_view(".##.", "....")
    world.set_ground([(2, 0), (3, 0)], [3.0, 6.0])
    poured(world, (0, 0), 20.0)
    assert world.water_depth()[0] == pytest.approx([11, 2, 2, 5], abs=0.01)


def test_a_spring_in_a_flooded_cave_rises_through_the_shaft():
    world = side_view("###.", "###.", "....")
    simulation = ow.Simulation(world)
    simulation.water.add_source((0, 0), 6.0)
    simulation.step(120)
    simulation.water.remove_source((0, 0))
    assert settle(simulation).world.water_depth((3, 0)) == pytest.approx(6, abs=0.02)


def test_a_sealed_cave_takes_only_what_it_holds_and_then_rests():
    simulation = ow.Simulation(side_view("##", ".."))
    simulation.water.add_source((0, 0), 30.0)
    simulation.water.pour((1, 0), 1.0)
    settle(simulation).step(50)
    assert simulation.water.volume * simulation.water.unit == pytest.approx(4)
    assert balanced(simulation)


def test_a_slope_dries_completely():
    world = ow.World.flat(30, 3, heights=np.tile(-0.3 * np.arange(30), (3, 1)))
    poured(world, (0, 1), 0.6)
    assert not world.water_depth()[:, :-1].any()


@pytest.mark.parametrize("face", range(6))
def test_water_on_a_slope_ends_nearer_the_centre_the_way_the_classifier_says(face):
    centre = (10**30, -(10**30), 7)
    top = ow.World.planet(40.0, 12).position((face, 3, 8)) / 40
    world = ow.World.planet(40.0, 12, heights=lambda up: 20 * up @ top, center=centre, real=False)
    start = (face, 6, 5)
    here, way = world.position(start), world.flow_direction(start)
    poured(world, start, 1.0)
    there = world.position().reshape(-1, 3)[world.water_depth().argmax()]
    here_exactly, there_exactly = ([c + round(p) for c, p in zip(centre, at, strict=True)] for at in (here, there))
    assert ow.gravity_height(centre, there_exactly) < ow.gravity_height(centre, here_exactly) - 30
    assert ow.classify_cross_face_neighbor(centre, here_exactly, there_exactly) is FlowDirection.BELOW
    assert ow.classify_cross_face_neighbor((0, 0, 0), here, here + 5 * way) is FlowDirection.BELOW
    assert way @ top < 0
    assert world.water_depth(start) == 0


def test_a_basin_turned_four_ways_and_put_on_each_face_fills_alike():
    basin = np.random.default_rng(3).uniform(0, 2, (8, 8)) + 0.3 * np.arange(8)
    basin, depth = np.pad(basin, 2, constant_values=30), np.zeros((12, 12))
    depth[3, 8] = 25
    flat, round_ = [], []
    for turns in range(4):
        world = ow.World.flat(12, 12, heights=np.rot90(basin, turns))
        flat.append(np.rot90(poured(world, everywhere(world), np.rot90(depth, turns)).world.water_depth(), -turns))
        world = ow.World.planet(100.0, 12, heights=np.stack([np.rot90(basin, turns)] * 6), real=False)
        poured(world, everywhere(world), np.stack([np.rot90(depth, turns)] * 6))
        round_ += [np.rot90(face, -turns) for face in world.water_depth()]
    assert (flat[0] > 0.1).sum() > 10
    assert np.ptp(flat, axis=0).max() < 0.02
    assert np.ptp(round_, axis=0).max() < 0.02


def test_a_lake_settles_alike_on_each_face_on_a_seam_and_on_a_corner():
    surfaces = []
    for middle in [*np.eye(3), *-np.eye(3), (1, 1, 0), (0, -1, 1), (1, 1, 1), (-1, 1, -1)]:
        middle = np.divide(middle, np.linalg.norm(middle))
        world = ow.World.planet(30.0, 48, heights=lambda up, middle=middle: 60 * (1 - up @ middle))
        simulation = ow.Simulation(world)
        source = world.cell_at(ow.Point(*30 * middle))
        simulation.water.add_source(source, 60.0)
        simulation.step(300)
        simulation.water.remove_source(source)
        settle(simulation)
        lake = (world.ground() + world.water_depth())[world.water_depth() > 0.01]
        assert np.ptp(lake) < 0.01
        surfaces.append(lake.mean())
    # The bowl holds π r² h² / 60 up to a height h.
    assert surfaces == pytest.approx([np.sqrt(300 * 60 / np.pi) / 30] * 10, abs=0.02)


@pytest.mark.parametrize("planet", [False, True])
def test_water_from_an_edge_or_a_seam_drains_and_rests(planet):
    if planet:
        world = ow.World.planet(20.0, 9, heights=lambda up: 8 * up[:, 1])
        source, drain = (0, 0, 8), (3, 4, 4)
    else:
        world = ow.World.flat(20, 9, heights=-0.2 * np.add.outer(np.arange(9), np.arange(20)))
        source, drain = (0, 0), (19, 8)
    simulation = ow.Simulation(world)
    simulation.water.add_source(source, 2.0)
    simulation.water.add_drain(drain)
    simulation.step(300)
    assert not simulation.water.at_rest
    simulation.water.remove_source(source)
    ledger = settle(simulation).water.ledger
    assert ledger["sources"] * simulation.water.unit == pytest.approx(10, abs=0.001)
    assert simulation.water.volume == ledger["sources"] + ledger["drains"] == 0


def test_a_trickle_of_less_than_a_unit_a_tick_adds_up():
    simulation = ow.Simulation(ow.World.flat(2, 2, cell_size=1000))
    simulation.water.add_source((0, 0), simulation.water.unit * 60 / 7)
    simulation.step(703)
    assert simulation.water.volume == 100


def test_a_drain_keeps_to_its_rate_and_to_the_water_above_its_cell():
    simulation = ow.Simulation(side_view(".", ".", "."))
    simulation.water.pour((0, 0), 5.0)
    simulation.water.add_drain((0, 0, 1), 1.0)
    simulation.step(60)
    assert simulation.world.water_depth((0, 0)) == pytest.approx(4, abs=0.001)
    assert settle(simulation).world.water_depth((0, 0)) == 2


def test_digging_lets_a_resting_lake_in():
    world = ow.World.flat(40, 1, levels=range(-1, 1))
    world.paint((16, 0), Tile.WALL)
    simulation = poured(world, [(x, 0) for x in range(16)], 1.0)
    world.paint((16, 0), Tile.AIR)
    world.paint([(x, 0, -1) for x in range(20, 24)], Tile.AIR)
    assert not simulation.water.at_rest
    settle(simulation)
    assert world.water_depth((0, 0)) == pytest.approx(0.2, abs=0.005)
    assert world.water_level((21, 0, -1)) == 7


def test_resting_water_visits_no_cells():
    simulation = poured(ow.World.flat(40, 40), (3, 3), 900.0)
    simulation.step(200)
    simulation.profile.reset()
    simulation.world.paint((5, 5), Tile.BUSH)
    simulation.step(100)
    assert simulation.profile["Water"].count == 0
    assert simulation.water.at_rest


def test_a_spring_keeps_only_its_mouth_awake_however_large_the_sea():
    visits = []
    for side in (96, 768):
        heights = np.tile(np.maximum(1.6 - 0.1 * np.arange(side), -5), (side, 1))
        simulation = ow.Simulation(ow.World.flat(side, side, heights=heights, sea_level=0.0))
        simulation.water.add_source((2, 40), 0.5)
        simulation.step(5000)
        visits.append(simulation.profile["Water"].count)
    assert visits[1] < 4 * visits[0]
    assert visits[1] < 768**2 / 200


@pytest.mark.parametrize("rate", [0.3, 2.0, 8.0])
@pytest.mark.parametrize("fall", [0.0, 0.02, 0.1, 0.5])
def test_a_steady_stream_stops_dirtying_chunks(fall, rate):
    bumps = np.random.default_rng(1).uniform(0, 0.3, (4, 20))
    world = ow.World.flat(20, 4, heights=bumps - fall * np.arange(20))
    simulation = ow.Simulation(world)
    simulation.water.add_source((0, 1), rate)
    simulation.water.add_drain((19, 2))
    # The stream is steady once the drain takes all that the source gives.
    volume = -1
    while simulation.water.volume > volume * 1.0001:
        volume = simulation.water.volume
        simulation.step(240)
    version = world._store.version
    simulation.step(600)
    assert world._store.version == version
    assert not simulation.water.at_rest


def test_a_level_falls_only_a_quarter_of_a_seventh_under_its_mark():
    simulation = ow.Simulation(world := ow.World.flat(1, 1))
    world.set_water((0, 0), 4)
    simulation.water.add_drain((0, 0), 0.1)
    while world.water_level((0, 0)) == 4:
        simulation.step()
    assert world.water_depth((0, 0)) / SEVENTH == pytest.approx(3.75, abs=0.01)


def test_a_flood_makes_a_route_dearer_and_then_cuts_it():
    world = ow.World.flat(5, 1, heights=[[0.6, 0.6, 0, 0.6, 0.6]])
    world.paint(everywhere(world), Tile.FLOOR)
    simulation = ow.Simulation(world)
    costs = []
    for depth in (0, 0.4, 1.6, 2.0):
        simulation.water.pour((2, 0), depth)
        costs.append(settle(simulation).navigator.route((0, 0), (4, 0), algorithm="astar").cost)
    assert costs[0] < costs[1] < costs[2] < costs[3] == np.inf


def test_two_simulations_can_take_turns_with_one_world():
    world = ow.World.flat(20, 1)
    first, second = ow.Simulation(world), ow.Simulation(world)
    first.water.pour((0, 0), 20.0)
    for _ in range(10):
        first.step(3)
        second.step(3)
    assert settle(first).world.water_depth() == pytest.approx(np.ones((1, 20)), abs=0.005)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda water: water.pour((0, 0), -1), "depth is -1"),
        (lambda water: water.pour((0, 0), np.nan), "depth is nan"),
        (lambda water: water.pour((0, 0), 1e30), "depth is 1e"),
        (lambda water: water.pour((0, 0), "deep"), "depth must hold numbers"),
        (lambda water: water.pour([(0, 0), (9, 0)], 1), r"\(9, 0\) is outside"),
        (lambda water: water.pour([(0, 0), (2, 0)], [1, 2, 3]), "depth has shape"),
        (lambda water: water.add_source((0, 0), -2), "rate must be above 0, not -2"),
        (lambda water: water.add_source((0, 0), np.inf), "rate must be a finite"),
        (lambda water: water.add_source((1, 0), 1), "is ROCK"),
        (lambda water: water.add_drain([(0, 0), (2, 0)]), "cell must be one cell"),
        (lambda water: water.remove_source((0, 0)), "no spring"),
        (lambda water: water.remove_drain((0, 0)), "no drain"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    simulation = ow.Simulation(side_view(".#."))
    before = simulation.state_hash()
    with pytest.raises(ow.OrbwayError, match=message):
        call(simulation.water)
    assert simulation.state_hash() == before


def test_a_drain_empties_a_sea_that_is_filled_over_it_later():
    simulation = ow.Simulation(world := ow.World.flat(2, 1, heights=[[-2, -1]]))
    simulation.water.add_drain((0, 0))
    settle(simulation).world.fill_sea(0.0)
    assert settle(simulation).water.volume == 0
    assert not world.water_level().any()
