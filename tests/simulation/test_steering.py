"""Steering, teams, formations, and finding movers by place and by id."""

import pickle

import numpy as np
import pytest

import orbway as ow
from benchmarks.scenes import block, shaft, squeezing
from tests.simulation.crowds import all_arrived, settle

RADII = pytest.mark.parametrize("radius", [None, 0.3])


@RADII
@pytest.mark.parametrize("tick_seconds", [1 / 60, 0.25, 2])
def test_a_steered_mover_keeps_its_velocity_until_its_next_order(radius, tick_seconds):
    sim = ow.Simulation(ow.World.flat(20, 20), tick_seconds=tick_seconds)
    hero = sim.movers.spawn((2, 2), radius=radius)
    sim.movers.steer(hero, (3, 1))
    sim.step(round(4 / tick_seconds))
    assert sim.movers.positions[0] == pytest.approx([14, 6, 0])
    assert sim.movers.velocities[0] == pytest.approx([3, 1, 0])
    assert sim.movers.states.tolist() == [ow.MoverState.IDLE]
    sim.movers.send(hero, (2, 2))
    settle(sim, 15)
    assert sim.movers.positions[0].tolist() == [2, 2, 0]


@RADII
def test_a_steered_mover_slides_along_a_wall_into_a_corner(radius):
    sim = ow.Simulation(ow.parse_map("....#./" * 7 + "....#."))
    sim.movers.steer(sim.movers.spawn((3, 0), radius=radius), (2, 1))
    sim.step(120)
    assert sim.movers.velocities[0] == pytest.approx([0, 1, 0], abs=1e-6)
    sim.step(400)
    assert sim.movers.positions[0, :2] == pytest.approx(np.array([3.5, 7.5]) - (radius or 0), abs=0.01)


@RADII
def test_mud_slows_a_steered_mover(radius):
    sim = ow.Simulation(ow.World.from_costs(np.full((3, 9), 20)))
    sim.movers.steer(sim.movers.spawn((0, 1), radius=radius), (2, 0))
    sim.step(120)
    assert sim.movers.positions[0, 0] == pytest.approx(2)


@RADII
def test_a_steered_mover_takes_a_ramp_and_a_ladder(radius):
    sim = ow.Simulation(ow.parse_map("level 0\n..>###\nlevel 1\n......"))
    sim.movers.steer(sim.movers.spawn((0, 0, 0), radius=radius), (2, 0))
    sim.step(600)
    assert sim.movers.cells.tolist() == [[5, 0, 1]]
    sim = ow.Simulation(shaft(3)[0])
    sim.movers.steer(sim.movers.spawn((4, 4, 0), radius=radius), (0, 0, 1))
    sim.step(900)
    assert sim.movers.cells.tolist() == [[4, 4, 2]]


@RADII
def test_a_steered_mover_climbs_single_blocks_but_not_two(radius):
    solid = np.arange(7)[:, None, None] < np.array([[1, 1, 2, 3, 2, 2, 4, 4]] * 3)
    sim = ow.Simulation(ow.World.from_voxels(solid))
    sim.movers.steer(sim.movers.spawn((0, 1, 1), radius=radius), (2, 0))
    sim.step(600)
    assert sim.movers.cells.tolist() == [[5, 1, 2]]


@RADII
def test_a_mover_is_steered_round_a_planet(radius):
    sim = ow.Simulation(ow.World.planet(10, 16), tick_seconds=0.05)
    hero = sim.movers.spawn((0, 8, 8), radius=radius)
    start = sim.movers.positions[0]
    axis = np.cross(start, (0, 1, 1)) / np.linalg.norm(np.cross(start, (0, 1, 1)))
    for _ in range(400):
        sim.movers.steer(hero, np.pi * np.cross(axis, sim.movers.positions[0] / 10))
        sim.step()
    assert sim.movers.positions[0] == pytest.approx(start, abs=0.2)


def test_a_steered_body_parts_its_own_team_and_is_stopped_by_another():
    for team, gets_through in ((0, True), (1, False)):
        sim = ow.Simulation(ow.World.flat(14, 4))
        hero = sim.movers.spawn((1, 2), radius=0.4)
        sim.movers.spawn(block(6, 0, 1, 4), radius=0.45, team=team)
        sim.movers.steer(hero, (2, 0))
        sim.step(600)
        assert (sim.movers.positions[0, 0] > 10) == gets_through


def test_a_team_holds_a_line_until_it_opens():
    sim = ow.Simulation(ow.World.flat(16, 5), tick_seconds=1 / 30)
    line = sim.movers.spawn(block(8, 0, 1, 5), radius=0.45, team=1)
    raiders = sim.movers.spawn(block(1, 0, 3, 5), radius=0.3, team=2)
    sim.movers.send(raiders, (14, 2))
    reasons = {}
    for _ in range(200):
        reasons |= {id: sim.movers.why_stuck(id) for id in sim.step(6).stuck.tolist()}
        assert not squeezing(sim)
    assert (sim.movers.positions[line, :2] == block(8, 0, 1, 5)).all()
    assert reasons == dict.fromkeys(raiders.tolist(), ow.Status.CROWDED)
    sim.movers.remove(line[2])
    settle(sim, 50)
    assert (sim.movers.states[sim.movers.index(raiders)] == ow.MoverState.ARRIVED).all()


@RADII
def test_a_formation_keeps_its_places(radius):
    sim, wedge = ow.Simulation(ow.World.flat(30, 20)), np.array([(5, 5), (4, 4), (4, 6), (3, 3), (3, 7)])
    sim.movers.send(sim.movers.spawn(wedge, radius=radius), (22, 12), formation=True)
    settle(sim, 25)
    assert (sim.movers.cells[:, :2] - wedge == (18, 7)).all()


def test_places_beyond_a_wall_move_to_the_goals_side():
    world = ow.World.flat(24, 12)
    world.paint(block(19, 0, 1, 12), ow.Tile.WALL)
    sim = ow.Simulation(world, tick_seconds=1 / 30)
    sim.movers.send(sim.movers.spawn(block(1, 3, 5, 3), radius=0.4), (18, 6), formation=True)
    settle(sim, 50)
    assert all_arrived(sim)
    assert np.abs(sim.movers.cells[:, :2] - (18, 6)).max() <= 4


def test_a_formation_crosses_a_seam():
    sim = ow.Simulation(ow.World.planet(64 / np.pi, 32), tick_seconds=0.1)
    ids = sim.movers.spawn(np.c_[np.full(9, 4), block(20, 14, 3, 3)], radius=0.3)
    before = sim.movers.positions
    sim.movers.send(ids, (0, 12, 16), formation=True)
    settle(sim, 60)
    apart = [np.linalg.norm(each[:, None] - each, axis=2) for each in (before, sim.movers.positions)]
    assert all_arrived(sim)
    assert np.abs(apart[0] - apart[1]).max() < 1


@pytest.mark.parametrize("world", [lambda: ow.World.flat(20, 20, cell_size=2), lambda: ow.World.planet(1000, 900)])
def test_near_gives_those_within_a_distance(world):
    sim, rng = ow.Simulation(world()), np.random.default_rng(0)
    cells = rng.integers(20, size=(200, 2))
    cells = np.c_[np.zeros(200, int), cells] if len(sim.world.shape) == 3 else cells
    sim.movers.spawn(cells)
    sim.movers.remove(range(0, 200, 3))
    apart = np.linalg.norm(sim.movers.positions - sim.world.position(tuple(cells[0])), axis=1)
    assert sim.movers.near(tuple(cells[0]), 9.1).tolist() == sim.movers.ids[apart <= 9.1].tolist() != []


def test_index_gives_rows_after_removals():
    movers = ow.Simulation(ow.World.flat(9, 1)).movers
    movers.spawn(block(0, 0, 9, 1))
    movers.remove([0, 4])
    assert movers.index(5) == 3
    assert movers.cells[movers.index([8, 1]), 0].tolist() == [8, 1]
    with pytest.raises(ow.UnknownIdError):
        movers.index(4)


@RADII
def test_a_point_keeps_its_place_in_its_cell(radius):
    sim = ow.Simulation(ow.World.flat(6, 6))
    id = sim.movers.spawn(ow.Point(2.25, 3.4, 0), radius=radius)
    sim.step(30)
    assert sim.movers.positions[0] == pytest.approx([2.25, 3.4, 0])
    sim.movers.teleport(id, ow.Point(4.4, 0.75, 0))
    sim.step(30)
    assert sim.movers.positions[0] == pytest.approx([4.4, 0.75, 0])


def test_steering_and_teams_survive_a_save_a_pickle_and_a_snapshot(tmp_path):
    world, halls = shaft(3)
    sim, rng = ow.Simulation(world, tick_seconds=0.1), np.random.default_rng(0)
    ids = sim.movers.spawn(
        halls[:, :8].reshape(-1, 3), radius=[0.3, 0.3, 0.4, 0] * 4, team=[0, 0, 0, 0, 1, 0, 0, 0] * 2
    )
    for _ in range(6):
        sim.movers.send(ids, rng.permutation(halls.reshape(-1, 3))[:16])
        sim.movers.steer(rng.permutation(ids)[:5], rng.normal(size=(5, 3)))
        sim.step(45)
        ow.save(sim, tmp_path / "game.orbway")
        copies, mark = [ow.load(tmp_path / "game.orbway"), pickle.loads(pickle.dumps(sim))], sim.snapshot()
        sim.step(40)
        expected = sim.state_hash()
        sim.movers.stop(ids)
        sim.movers.spawn((4, 4, 0), radius=0.2)
        sim.step(3)
        sim.restore(mark)
        for each in (sim, *copies):
            each.step(40)
            assert each.state_hash() == expected


def test_a_large_crowd_goes_alike_on_any_number_of_threads():
    hashes, starts = set(), block(0, 0, 55, 55)
    for threads in (1, 3):
        sim = ow.Simulation(ow.World.flat(55, 55), threads=threads)
        sim.movers.plan_budget = 10**9
        sim.movers.send(sim.movers.spawn(starts, radius=0.3), np.random.default_rng(0).permutation(starts))
        sim.step(60)
        hashes.add(sim.state_hash())
    assert len(hashes) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda movers: movers.steer(0, (1, np.nan)), "velocity"),
        (lambda movers: movers.steer(0, 1), "2 or 3 numbers"),
        (lambda movers: movers.steer([0, 1], np.ones((3, 2))), "each of the 2"),
        (lambda movers: movers.spawn((0, 0), radius=0.3, team=-1), "team"),
        (lambda movers: movers.spawn((0, 0), radius=0.3, team=[1, 2]), "team"),
        (lambda movers: movers.send([0, 1], [(2, 2), (3, 3)], formation=True), "one cell"),
        (lambda movers: movers.send([0, 1], any_of=[(2, 2)], formation=True), "one cell"),
        (lambda movers: movers.near((0, 0), -1), "radius"),
        (lambda movers: movers.near((9, 9), 1), "outside"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    sim = ow.Simulation(ow.World.flat(4, 4))
    sim.movers.spawn([(0, 0), (1, 1)], radius=0.3)
    before = sim.state_hash()
    with pytest.raises(ow.OrbwayError, match=message):
        call(sim.movers)
    assert sim.state_hash() == before
