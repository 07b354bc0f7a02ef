"""Momentum, gravity, steps and open edges, against exact solutions."""

import pickle

import numpy as np
import pytest

import orbway as ow
from benchmarks import _floods
from benchmarks._floods import GRAVITY, SMOOTH, manning_depth, real_time
from tests.water.basins import balanced, everywhere


@pytest.mark.parametrize("tick_seconds", [1 / 60, 20])
@pytest.mark.parametrize("downstream", [0.05, 0.2, 1, 1.8])
def test_a_bore_runs_at_stokers_speed(downstream, tick_seconds):
    assert abs(_floods.stoker_error(2, downstream, tick_seconds=tick_seconds)) < 0.03


def test_a_dam_break_over_a_dry_bed_has_ritters_depths():
    assert _floods.ritter_error() < 0.02


def test_the_knee_deep_front_of_a_dam_break_over_concrete_is_on_time():
    metres, sim = _floods.dam_break(2, 0, 20, roughness=0.013)
    assert metres[sim.world.water_depth()[0] > 0.29].max() == pytest.approx(87, rel=0.03)


def test_a_lake_sways_in_a_bowl_with_thackers_period():
    assert abs(_floods.thacker_error()) < 0.02


@pytest.mark.parametrize(("toward", "cells"), [((1, 1, 1), 96), ((1, 1, 0), 90), ((1, 0.8, 0.7), 90)])
def test_a_ring_wave_stays_round_on_a_cube_corner_and_over_seams(toward, cells):
    reaches, at_a_faces_middle = _floods.ring_wave(toward, cells), _floods.ring_wave((1, 0, 0), cells).mean()
    assert np.ptp(reaches) < 0.03
    assert reaches.mean() == pytest.approx(at_a_faces_middle, rel=0.01)


@pytest.mark.parametrize("downhill", [(1, -1, 0), (1, 1, -2), (3, -1, -2), (-3, 1, 2)])
def test_a_sheet_runs_straight_downhill_at_mannings_speed_beside_a_cube_corner(downhill):
    downhill, positions = np.divide(downhill, np.linalg.norm(downhill)), ow.World.planet(2000, 64).position()
    world = ow.World.planet(2000, 64, heights=-0.01 * positions @ downhill, real=False)
    sim = ow.Simulation(world, flow="manning", tick_seconds=100)
    sim.water.pour(everywhere(world), 0.2)
    sim.step()
    near = positions.sum(axis=-1) > 0.985 * 2000 * 3**0.5
    up = positions[near] / 2000
    slopes = 0.01 * (downhill - up * (up @ downhill)[:, None])
    exact = slopes * 0.2 ** (2 / 3) / 0.03 / np.linalg.norm(slopes, axis=1, keepdims=True) ** 0.5
    errors = np.linalg.norm(sim.water.velocity()[near] - exact, axis=1) / np.linalg.norm(exact, axis=1)
    from_seam = np.pad(np.zeros((6, 60, 60)), ((0, 0), (2, 2), (2, 2)), constant_values=1)[near] == 0
    assert errors[from_seam].max() < 0.04
    assert errors.max() < 0.2


def test_a_round_dam_break_is_the_same_wherever_the_patches_lie():
    def depths(middle):
        y, x = np.mgrid[:96, :96] - middle
        sim = real_time(np.zeros((96, 96)), 1, 4)
        sim.water.pour(everywhere(sim.world), np.where(np.hypot(x, y) < 9, 2, 1))
        sim.step()
        return sim.world.water_depth()[middle - 30 : middle + 31, middle - 30 : middle + 31]

    assert depths(40) == pytest.approx(depths(47), abs=0.005)
    assert depths(47) == pytest.approx(depths(47)[::-1].T, abs=0.005)


def test_worlds_have_the_gravity_of_their_bodies_and_keep_one_that_is_given():
    radii = 6_371_000, 3_389_500, 3_396_190, 1_737_400, 500
    assert [ow.World.planet(radius, 4).gravity for radius in radii] == [GRAVITY, 3.71, 3.71, 1.62, GRAVITY]
    for world in ow.World.flat(2, 2, gravity=5), ow.World.planet(1_737_400, 4, gravity=5):
        assert pickle.loads(pickle.dumps(world)).gravity == 5
    for gravity in 0, -1, np.nan, "mars":
        with pytest.raises(ow.OrbwayError, match="gravity"):
            ow.World.flat(2, 2, gravity=gravity)


@pytest.mark.parametrize("gravity", [1.62, 3.71])
def test_waves_and_rivers_are_slower_under_less_gravity(gravity):
    sim = real_time(np.zeros((1, 100)), 10, 2, gravity=gravity)
    sim.water.pour(everywhere(sim.world), 4 + 0.02 * np.cos(np.pi * (np.arange(100)[None] + 0.5) / 100))
    at_the_wall = [sim.step() and sim.world.water_depth((0, 0)) for _ in range(450)]
    assert 2 * (101 + np.argmax(at_the_wall[100:])) == pytest.approx(2000 / (gravity * 4) ** 0.5, rel=0.01)
    river = _floods.flow_down_a_plane(20, 0.01, 0.1, cells=40, gravity=gravity).world.water_depth((20, 1))
    assert river == pytest.approx(manning_depth(0.1, 0.01 * gravity / GRAVITY), rel=0.01)


def test_nothing_caps_the_froude_number():
    sim = _floods.flow_down_a_plane(5, 0.2, 0.05, cells=60, roughness=0.005)
    depth = sim.world.water_depth((50, 1))
    assert depth == pytest.approx(manning_depth(0.05, 0.2, 0.005), rel=0.03)
    assert sim.water.velocity((50, 1))[0] > 12 * (GRAVITY * depth) ** 0.5


@pytest.mark.parametrize("crest", [1, 6])
def test_a_dike_is_overtopped_as_a_broad_weir(crest):
    sim = real_time([[0] * 10 + [3] * crest + [0] * 10], 2, 60)
    sim.water.roughness = 0.01
    sim.water.add_source((0, 0), 2 * 1.7)
    sim.water.add_drain((crest + 19, 0))
    sim.step(10)
    assert sim.world.water_depth((5, 0)) - 3 == pytest.approx(1, rel=0.07)


def cells_visited(sim):
    return sim.profile["Water"].count * sim.profile.ticks


def test_a_deep_lake_leaves_a_thin_sheet_its_own_long_steps():
    def run(lake):
        heights = np.tile(np.where(np.arange(320) < 32, -lake, 1 + 0.002 * np.arange(320)), (32, 1))
        sim = real_time(heights, 10, 60, sea_level=0)
        sim.water.pour(heights > 0, 0.05)
        sim.step(5)
        assert balanced(sim)
        return sim.world.water_depth()[:, 32:], cells_visited(sim) / sim.water._manning.steps

    (beside_deep, share), (beside_shallow, _) = run(50), run(0.01)
    assert beside_deep == pytest.approx(beside_shallow, abs=0.002)
    assert share < 0.3 * 32 * 320


def test_waves_die_away_between_deep_and_shallow_water():
    y, x = np.mgrid[:64, :128]
    sim = real_time(np.where(x < 30, -50, np.where(x < 70, -3, -0.2)), 10, 300, sea_level=0)
    sim.water.roughness = SMOOTH
    sim.water.pour(everywhere(sim.world), 0.05 * np.exp(-((x - 60) ** 2 + (y - 20) ** 2) / 20))
    spreads = [sim.step(3) and (sim.world.water_depth() + sim.world.ground()).std() for _ in range(4)]
    assert spreads == sorted(spreads, reverse=True)


def coast(rows=48, tick_seconds=20):
    """A valley that runs east into a sea 20 m deep, which goes on beyond the map."""
    y, x = np.mgrid[:rows, :400]
    heights = np.maximum(0.1 * np.abs(y - rows // 2) * (x < 30) + np.where(x < 30, 0.02, 0.5) * (30 - x), -20)
    world = ow.World.flat(400, rows, heights=heights, cell_size=10, sea_level=0)
    return ow.Simulation(world, tick_seconds=tick_seconds)


def test_a_river_leaves_the_sea_offshore_asleep():
    sim = coast()
    sim.water.add_source((0, 24), 20)
    sim.step(60)
    volume = sim.water.volume
    sim.step(10)
    assert (sim.water.volume - volume) * sim.water.unit == pytest.approx(0, abs=0.02 * 20 * 200)
    assert sim.profile["Water"].count / (sim.water._manning.steps / sim.tick) < 0.25 * 48 * 400
    assert balanced(sim)


@pytest.mark.parametrize(("height", "width"), [(0.5, 10), (2, 40)])
def test_a_wave_from_offshore_reaches_the_coast_as_through_ordinary_water(height, width):
    def at_the_shore(has_stage):
        sim = coast(96, 2)
        sim.water.pour(
            everywhere(sim.world), np.tile(height * np.exp(-(((np.arange(400) - 250) / width) ** 2)), (96, 1))
        )
        if has_stage:
            sim.water.set_stage((0, 1), -9)
        return sim.forecast(240, gauges=(40, 48)).gauges[:, 0] - 5

    found, plain = at_the_shore(False), at_the_shore(True)
    assert found.max() == pytest.approx(plain.max(), rel=0.03)
    assert found.argmax() == pytest.approx(plain.argmax(), abs=1)


def test_a_tide_crosses_the_sea_and_a_bay_that_is_dammed_off_can_be_drained():
    sim = coast(3)
    sim.water.set_stage([(399, y) for y in range(3)], [(0, 0), (3000, 0.1)])
    sim.step(150)
    assert sim.world.water_depth((100, 1)) == pytest.approx(20.1, abs=0.01)
    sim = coast(3)
    sim.water.add_drain((100, 1), 1)
    sim.step(30)
    assert sim.world.water_depth((200, 1)) == pytest.approx(20, abs=0.005)
    sim.world.set_ground([(300, y) for y in range(3)], 1)
    before = sim.water.volume
    sim.step(30)
    assert (before - sim.water.volume) * sim.water.unit > 590


def valley(fall=0.002, tick_seconds=60, width=60):
    y, x = np.mgrid[:21, :width]
    heights = 0.5 * np.maximum(np.abs(y - 10) - 2, 0) - (fall(x) if callable(fall) else 10 * fall * x)
    return ow.Simulation(ow.World.flat(width, 21, heights=heights, cell_size=10), tick_seconds=tick_seconds)


def test_short_ticks_cost_the_water_no_more_and_change_little():
    short, long = valley(tick_seconds=1 / 60), valley(tick_seconds=30)
    for sim in short, long:
        sim.water.add_source((5, 10), 20)
        sim.step(round(900 / sim.tick_seconds))
    assert cells_visited(short) < 2 * cells_visited(long)
    assert short.water.ledger["sources"] == long.water.ledger["sources"]
    assert short.world.water_depth() == pytest.approx(long.world.water_depth(), abs=0.01)


def test_water_that_is_behind_catches_up_before_an_edit_in_a_copy_too():
    sim = valley(tick_seconds=1 / 60)
    sim.water.add_source((5, 10), 20)
    sim.weather.rain()
    sim.step(6007)
    assert sim.water.ledger["sources"] * sim.water.unit < 20 * 6006 / 60
    copy, mark = pickle.loads(pickle.dumps(sim)), sim.snapshot()
    sim.weather.clear()
    sim.step(5)
    sim.restore(mark)
    for each in sim, copy:
        each.water.remove_source((5, 10))
        each.step(77)
        assert each.water.ledger["sources"] * each.water.unit == pytest.approx(20 * 6007 / 60, abs=0.001)
    assert sim.state_hash() == copy.state_hash()


@pytest.mark.parametrize("level_from", [0, 30, 50])
def test_a_nearly_level_outlet_dams_no_more_than_a_level_one(level_from):
    def deepest(last_fall):
        sim = valley(lambda x: 0.05 * np.minimum(x, level_from) + last_fall * x)
        sim.water.add_source((10, 10), 30)
        sim.step(60)
        return sim.world.water_depth()[10, 55]

    assert deepest(1e-5) == pytest.approx(deepest(0), rel=0.02)
    assert deepest(1e-5) < 0.9


@pytest.mark.parametrize("x", [0, 5, 20])
@pytest.mark.parametrize("turns", range(2))
def test_an_inflow_does_not_run_out_backward(x, turns):
    heights = valley().world.ground()
    heights, source, gauge = (heights.T[::-1], (10, 59 - x), (10, 14)) if turns else (heights, (x, 10), (45, 10))
    sim = ow.Simulation(ow.World.flat(*heights.shape[::-1], heights=heights, cell_size=10), tick_seconds=60)
    sim.water.add_source(source, 20)
    sim.step(60)
    across = [(each, gauge[1]) if turns else (gauge[0], each) for each in range(21)]
    discharge = 10 * sim.world.water_depth(across) @ np.linalg.norm(sim.water.velocity(across), axis=1)
    assert discharge == pytest.approx(20, rel=0.02)


@pytest.mark.parametrize(("hole", "passes"), [(np.s_[10, 31], 20), (np.s_[9:11, 31:34], 20), (np.s_[6:15, 30:38], 0)])
def test_a_river_passes_a_missing_pixel_and_runs_into_a_wide_hole(hole, passes):
    heights = valley().world.ground()
    heights[hole] = np.nan
    sim = ow.Simulation(ow.World.flat(60, 21, heights=heights, cell_size=10), tick_seconds=60)
    sim.water.add_source((5, 10), 20)
    sim.step(60)
    assert 10 * sim.world.water_depth()[:, 50] @ sim.water.velocity()[:, 50, 0] == pytest.approx(passes, abs=0.4)


def test_a_bowl_that_a_source_fills_still_spills_over_the_edge():
    y, x = np.mgrid[-10:11, -10:11]
    sim = ow.Simulation(ow.World.flat(21, 21, heights=0.01 * (x**2 + y**2), cell_size=10), tick_seconds=600)
    sim.water.add_source((7, 10), 10)
    sim.step(12)
    assert sim.world.water_depth((10, 10)) < 1.4


def test_waves_die_away_on_a_planet_with_a_rough_sea_bed():
    random = np.random.default_rng(1)
    # Beds of whole sevenths of a level aren't rounded.
    world = ow.World.planet(300, 21, heights=random.integers(-70, -17, (6, 21, 21)) * 2 / 7, sea_level=0, real=False)
    sim = ow.Simulation(world, flow="manning", tick_seconds=1000)
    sim.water.roughness = SMOOTH
    sim.water.pour(everywhere(world), random.uniform(0, 0.1, world.shape))
    spreads = [sim.step(2) and (world.water_depth() + world.ground()).std() for _ in range(4)]
    assert spreads == sorted(spreads, reverse=True)
    assert spreads[-1] < 2e-4
