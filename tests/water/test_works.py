"""What a study needs: series, stages, culverts, bridges, buildings and land cover."""

import pickle

import numpy as np
import pytest

import orbway as ow
from benchmarks._floods import GRAVITY, manning_depth, merewether_errors, real_time
from tests.water.basins import balanced, everywhere

MM_AN_HOUR = 1 / 3.6e6
BOTH_FLOWS = pytest.mark.parametrize("flow", ["cellular", "manning"])


def cubic_metres(sim, entry):
    return sim.water.ledger[entry] * sim.water.unit


def yard(flow="manning", tick_seconds=10, size=20, **options):
    return ow.Simulation(ow.World.flat(size, size, cell_size=5, **options), flow=flow, tick_seconds=tick_seconds)


@BOTH_FLOWS
@pytest.mark.parametrize("tick_seconds", [7, 600])
def test_cells_share_a_hydrograph_that_counts_from_the_call(flow, tick_seconds):
    sim = yard(flow, tick_seconds)
    sim.world.paint((4, 4), ow.Tile.WALL)
    sim.step(3)
    sim.water.add_source([(3, 3), (17, 3), (3, 3), (4, 4)], [(0, 0), (600, 4), (1800, 0)])
    sim.step(600 // tick_seconds)
    seconds = 600 // tick_seconds * tick_seconds
    assert sim.water.sources == pytest.approx({(3, 3, 0): seconds / 300, (17, 3, 0): seconds / 300})
    assert cubic_metres(sim, "sources") == pytest.approx(seconds**2 / 300, abs=0.001)
    sim.step(2400 // tick_seconds)
    assert cubic_metres(sim, "sources") == pytest.approx(3600, abs=0.001)
    assert balanced(sim)


def test_a_series_is_held_past_its_ends_and_gives_way_to_a_later_source():
    sim = yard()
    sim.water.add_source((3, 3), 9)
    sim.water.add_source((3, 3), [(100, 1), (200, 3)])
    sim.step(30)
    assert cubic_metres(sim, "sources") == pytest.approx(100 + 200 + 300, abs=0.001)
    sim.water.add_source([(3, 3), (4, 3)], 4)
    assert sim.water.sources == sim.world.springs == {(3, 3, 0): 2, (4, 3, 0): 2}
    sim.water.remove_source(everywhere(sim.world))
    assert not sim.water.sources


@BOTH_FLOWS
def test_a_hyetograph_leaves_its_sum_and_a_forecast_honours_it(flow):
    sim = yard(flow, 60)
    sim.weather.runoff_rate = [(0, 0), (900, 0), (1800, 100 * MM_AN_HOUR), (2700, 0)]
    sim.weather.rain()
    forecast = sim.forecast(3600, gauges=(5, 5))
    sim.step(30)
    assert sim.weather.runoff_rate == pytest.approx(100 * MM_AN_HOUR)
    sim.step(30)
    assert sim.world.water_depth() == pytest.approx(np.full((20, 20), 0.025), abs=1e-5)
    assert forecast.gauges[[15, 30, 60], 0] == pytest.approx([0, 0.0125, 0.025], abs=1e-5)
    assert (forecast.arrival == 1740).all()


@BOTH_FLOWS
def test_a_tide_fills_and_empties_a_bay(flow):
    sim = ow.Simulation(ow.World.flat(8, 3, heights=[[-1] * 7 + [3]] * 3, cell_size=10), flow=flow, tick_seconds=2)
    sim.water.set_stage([(0, y) for y in range(3)], [(0, -1), (3000, 1), (4000, 1), (7000, -0.5)])
    sim.step(2000)
    assert (sim.world.water_depth((6, 1)), sim.water.stages[0, 1, 0]) == pytest.approx((2, 1), abs=0.02)
    sim.step(2000)
    assert sim.world.water_depth((6, 1)) == pytest.approx(0.5, abs=0.02)
    assert balanced(sim)
    sim.water.set_stage(everywhere(sim.world), None)
    assert not sim.water.stages


@pytest.mark.parametrize(("inside", "sea_level"), [(0, 0), (9, 0), (2, None)])
def test_a_tide_that_is_drawn_short_of_the_edges_does_not_leak_over_them(inside, sea_level):
    y, x = np.mgrid[:24, :40]
    world = ow.World.flat(40, 24, heights=0.1 * x - 2, cell_size=10, real=True, sea_level=sea_level)
    sim, margin = ow.Simulation(world, tick_seconds=60), max(inside, 2)
    sim.water.set_stage((x == inside) & (y >= margin) & (y < 24 - margin), [(0, -2), (1800, 0), (3600, 1)])
    sim.step(70)
    assert cubic_metres(sim, "edges") > -1
    assert world.water_depth((25, 1)) == pytest.approx(0.5, abs=0.03)


def test_a_lazy_sea_refuses_a_tide_but_not_a_stage_on_its_shore(tmp_path):
    np.save(path := tmp_path / "coast.npy", np.tile(np.float32(0.1 * np.arange(1300) - 5), (1200, 1)))
    world = ow.load(path, kind="heights", cell_size=10, sea_level=0, real=True, memory_budget=2**24)
    sim = ow.Simulation(world, tick_seconds=10)
    with pytest.raises(ow.InvalidValueError, match="no tide"):
        sim.water.set_stage((40, 600), [(0, 0), (600, 1)])
    sim.water.set_stage([(x, 600) for x in range(49, 54)], 0.5)
    sim.step()
    assert world.water_depth((53, 600)) == pytest.approx(0.2, abs=0.01)


def test_a_reservoir_whose_bed_is_below_the_sea_leaves_the_sea_open():
    y, x = np.mgrid[:24, :60]
    is_lake = (abs(x - 12) <= 2) & (abs(y - 12) <= 2)
    heights = np.where(is_lake, -1, 0.2 * abs(y - 12) + 4 - 0.15 * x)
    sim = ow.Simulation(ow.World.flat(60, 24, heights=heights, cell_size=10, real=True, sea_level=0), tick_seconds=60)
    sim.water.set_stage(is_lake, 2.5)
    sim.step(30)
    assert 0 < sim.world.water_depth((55, 12)) + heights[12, 55] < 0.1


@pytest.mark.parametrize("turns", range(4))
def test_a_plane_loses_nothing_over_the_open_edges_that_it_runs_along(turns):
    x = np.rot90(np.mgrid[:5, :40][1], turns)
    sim = ow.Simulation(ow.World.flat(*x.shape[::-1], heights=-0.02 * x, cell_size=10, real=True), tick_seconds=60)
    sim.water.add_source(x == 0, 25)
    sim.step(40)
    assert sim.world.water_depth()[x == 30] == pytest.approx(manning_depth(0.5, 0.002), rel=0.02)


def test_a_stage_pours_through_a_breach_as_over_a_weir():
    sim = real_time([[-3, -3, -3, -1, -9, -9, -9]], 10, 60)
    sim.water.set_stage([(x, 0) for x in range(3)], 0)
    sim.water.add_drain((6, 0))
    sim.step(5)
    before = cubic_metres(sim, "stages")
    sim.step()
    assert (cubic_metres(sim, "stages") - before) / 60 == pytest.approx(17, rel=0.1)


@BOTH_FLOWS
@pytest.mark.parametrize(
    ("upstream", "downstream", "discharge"),
    [
        (0.5, 0, 1.53 * 2 * 0.5**1.5),
        (3, 0, 0.6 * 2 * (2 * GRAVITY * 2.4) ** 0.5),
        (2.8, 3, -2 * (2 * GRAVITY * 0.2 / (1.5 + 2 * GRAVITY * 0.013**2 * 40 / (1 / 3) ** (4 / 3))) ** 0.5),
    ],
    ids=["as a weir", "as an orifice", "drowned, and backward"],
)
def test_a_culvert_passes_what_its_control_allows(flow, upstream, downstream, discharge):
    sim = ow.Simulation(
        ow.World.flat(3, 1, heights=[[0, 9, 0]], cell_size=20, real=False), flow=flow, tick_seconds=0.01
    )
    sim.water.pour([(0, 0), (2, 0)], [upstream, downstream])
    sim.water.add_culvert((2, 0), (0, 0), 2, 1)
    assert sim.water.culverts == {((0, 0, 0), (2, 0, 0)): (2, 1)}
    sim.step(50)
    assert (sim.world.water_depth((2, 0)) - downstream) * 400 / 0.5 == pytest.approx(discharge, rel=0.03)
    assert balanced(sim)


@BOTH_FLOWS
def test_a_culvert_levels_two_ponds_and_then_rests(flow):
    world = ow.World.flat(40, 1, heights=[[0] + [9] * 38 + [0]], cell_size=5, real=False)
    sim = ow.Simulation(world, flow=flow, tick_seconds=10)
    sim.water.add_culvert((0, 0), (39, 0), 1, 1)
    sim.step(3)
    sim.water.pour((39, 0), 2.0)
    sim.step(40)
    assert world.water_depth([(0, 0), (39, 0)]) == pytest.approx([1, 1], abs=0.001)
    assert sim.water.at_rest
    sim.water.remove_culvert((39, 0), (0, 0))
    with pytest.raises(LookupError, match="no culvert"):
        sim.water.remove_culvert((39, 0), (0, 0))


@pytest.mark.parametrize("tick_seconds", [2, 1800])
def test_an_embankment_holds_a_stream_at_the_head_that_its_culvert_needs(tick_seconds):
    y, x = np.mgrid[:5, :30]
    heights = np.where((x == 10) | (y % 4 == 0), 8, -0.1 * x)
    sim = ow.Simulation(ow.World.flat(30, 5, heights=heights, cell_size=10), tick_seconds=tick_seconds)
    sim.water.add_culvert((9, 2), (25, 2), 3, 1.5)
    sim.water.add_source((0, 2), 10)
    sim.step(3600 // tick_seconds)
    assert sim.world.water_depth((9, 2)) == pytest.approx((10 / (1.53 * 3)) ** (2 / 3), rel=0.02)


def river(cell_size=2, banks=(4, 4)):
    """A channel from west to east in rows 8 to 12, which a road may cross at x = 20."""
    y, x = np.mgrid[:21, :40]
    heights = np.select([y < 8, y > 12], banks, 0) - 0.002 * cell_size * x
    return ow.Simulation(ow.World.flat(40, 21, heights=heights, cell_size=cell_size, real=True), tick_seconds=10)


@pytest.mark.parametrize(("cell_size", "width"), [(1, 2), (2, 1), (5, 8)])
def test_a_bridge_stays_open_over_a_river_that_it_does_not_hold_back(cell_size, width):
    sim, plain, deck = river(cell_size), river(cell_size), [(20 + x, y) for x in range(width) for y in range(8, 13)]
    sim.world.add_bridge(deck)
    for each in sim, plain:
        each.water.add_source([(0, y) for y in range(8, 13)], 20 * cell_size)
        each.step(40)
    assert plain.world.water_depth((20, 10)) == pytest.approx(1.8, abs=0.1)
    assert sim.world.water_depth([(15, 10), (35, 10)]) == pytest.approx(plain.world.water_depth([(15, 10), (35, 10)]))
    assert (sim.world.water_depth((20, 10)), sim.world.hazard((20, 10))) == (0, 0)
    assert sim.world.ground((20, 10)) == pytest.approx(sim.world.ground((20, 5)), abs=0.02)
    assert sim.navigator.route((20, 2), (20, 18), closes=sim.forecast(100).closes)
    assert not plain.navigator.route((20, 2), (20, 18))
    assert balanced(sim)


def test_a_deck_joins_unequal_banks_closes_when_overtopped_and_can_be_taken_down():
    sim, deck = river(banks=(2, 3.2)), [(20, y) for y in range(8, 13)]
    world, ground = sim.world, sim.world.ground()
    world.add_bridge([(20, y) for y in range(6, 15)])
    assert world.ground()[7:14, 20] + 0.08 == pytest.approx(np.linspace(2, 3.2, 7), abs=0.2)
    world.add_bridge(deck, deck=1.42)
    sim.water.open_edges = False
    world.fill_sea(1.62)
    assert (world.water_depth((20, 10)), world.hazard((20, 10))) == (pytest.approx(0.2, abs=0.002), 1)
    sim.step(3)
    assert sim.water.at_rest
    world.fill_sea(2.12)
    assert not sim.navigator.is_walkable((20, 10))
    world.remove_bridge(everywhere(world))
    assert (world.bridges, world.water_depth((20, 10))) == ({}, pytest.approx(2.2, abs=0.002))
    assert world.ground() == pytest.approx(ground)
    assert balanced(sim)


@BOTH_FLOWS
@pytest.mark.parametrize("is_planet", [False, True])
def test_roofs_keep_their_rain(flow, is_planet):
    def rained(with_house):
        world = ow.World.planet(100, 40) if is_planet else ow.World.flat(40, 40)
        sim = ow.Simulation(world, flow=flow, tick_seconds=600)
        sim.weather.runoff_rate = 50 * MM_AN_HOUR
        sim.weather.rain()
        sim.step()
        if with_house:
            world.paint([(0,) * is_planet + (x, y) for x in range(20) for y in range(5, 25)], ow.Tile.WALL)
        sim.step(1 if is_planet else 5)
        assert balanced(sim)
        return sim.water.volume

    assert rained(True) == pytest.approx(rained(False), rel=0.001)


@pytest.mark.parametrize("cells", [64, 10**7])
def test_rain_on_the_middle_of_a_roof_alone_comes_down_too(cells):
    world = ow.World.planet(cells * 2 / np.pi, cells, memory_budget=2**24)
    world.paint([(0, cells // 2 + u, cells // 2 + v) for u in range(-8, 16) for v in range(-8, 16)], ow.Tile.WALL)
    sim = ow.Simulation(world, flow="manning", tick_seconds=10)
    sim.weather.runoff_rate = 1e-3
    sim.weather.rain(1, (0, cells // 2 + 14, cells // 2 + 4))
    sim.step(5)
    assert cubic_metres(sim, "rain") == pytest.approx(0.05, rel=0.08)


@BOTH_FLOWS
def test_each_cell_soaks_at_its_own_rate(flow):
    sim = ow.Simulation(ow.World.flat(5, 1, heights=[[0, 9, 0, 9, 0]]), flow=flow, tick_seconds=600)
    sim.weather.soak_rate = np.array([[0, 0, 10, 0, 40]]) * MM_AN_HOUR
    sim.water.pour([(0, 0), (2, 0), (4, 0)], 0.1)
    sim.step(6)
    assert sim.world.water_depth()[0, ::2] == pytest.approx([0.1, 0.09, 0.06], abs=1e-5)


def study(flow):
    sim = ow.Simulation(river().world, flow=flow, tick_seconds=2)
    sim.world.add_bridge([(20, y) for y in range(8, 13)])
    sim.world.paint([(30, 3), (31, 3)], ow.Tile.WALL)
    sim.water.add_source([(0, 9), (0, 10)], [(0, 0), (60, 40), (300, 0)])
    sim.water.add_source((5, 3), [(0, 1), (50, 0)])
    sim.water.set_stage([(39, y) for y in range(8, 13)], [(0, 0), (100, 2)])
    sim.water.add_culvert((10, 10), (35, 10), 1, 0.5)
    sim.weather.runoff_rate, sim.weather.soak_rate = [(0, 0), (90, 1e-4)], np.arange(840).reshape(21, 40) * 1e-8
    sim.weather.rain()
    return sim


@BOTH_FLOWS
def test_a_study_is_saved_and_marked_whole(flow, tmp_path):
    sim = study(flow)
    sim.step(20)
    ow.save(sim, tmp_path / "study.orbway")
    copies, mark = [ow.load(tmp_path / "study.orbway"), pickle.loads(pickle.dumps(sim))], sim.snapshot()
    assert np.array_equal(copies[0].world.hazard(), sim.world.hazard())
    sim.world.remove_bridge((20, 10))
    sim.water.remove_source((0, 9))
    sim.water.set_stage((39, 10), 1)
    sim.water.remove_culvert((10, 10), (35, 10))
    sim.weather.runoff_rate = sim.weather.soak_rate = 0
    sim.step(3)
    sim.restore(mark)
    for each in sim, *copies:
        each.step(20)
    assert {each.state_hash() for each in copies} == {sim.state_hash()}
    assert balanced(sim)


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ([], "pairs"),
        ([1, 2], "pairs"),
        ([(0, 1, 2)], "pairs"),
        ([(0, 1), (2,)], "one length"),
        ([(0, 1), (0, 2)], "later than"),
        ([(5, 1), (3, 2)], "later than"),
        ([(np.nan, 1)], "finite"),
        ([(0, np.inf)], "a value is from"),
        ([("noon", 1)], "numbers"),
    ],
)
def test_a_bad_series_is_refused_and_changes_nothing(series, message):
    sim = yard()
    before = sim.state_hash()
    for use in sim.water.add_source, sim.water.set_stage, lambda _, rate: setattr(sim.weather, "runoff_rate", rate):
        with pytest.raises(ow.OrbwayError, match=message):
            use((1, 1), series)
    assert sim.state_hash() == before


def test_bad_works_are_refused_and_change_nothing():
    sim = yard(levels=range(2), heights=np.where(np.eye(20), np.nan, 0))
    water, world, before = sim.water, sim.world, sim.state_hash()
    for call, message in (
        (lambda: water.add_source((1, 2), [(0, -1)]), "from 0"),
        (lambda: water.add_source([(1, 1), (2, 2)], 1), "holds no water"),
        (lambda: water.add_source(np.zeros((20, 20), bool), 1), "no cell"),
        (lambda: water.set_stage((1, 2), 1e9), "deep"),
        (lambda: water.add_culvert((1, 2), (1, 2), 1, 1), "two cells"),
        (lambda: water.add_culvert((1, 2), (1, 3), 0, 1), "width"),
        (lambda: world.add_bridge((1, 1)), "hole"),
        (lambda: world.add_bridge((1, 2, 1)), "level 0"),
        (lambda: world.add_bridge((1, 2), np.nan), "deck"),
        (lambda: world.remove_bridge((1, 2)), "no bridge"),
        (lambda: setattr(sim.weather, "soak_rate", np.ones((3, 3))), "shape"),
        (lambda: setattr(sim.weather, "soak_rate", -np.ones((20, 20))), "soak_rate"),
    ):
        with pytest.raises(ow.OrbwayError, match=message):
            call()
    assert sim.state_hash() == before


def test_merewether_reaches_its_surveyed_levels(data):
    pytest.importorskip("rasterio")
    assert np.abs(merewether_errors(data / "merewether")).max() < 0.25
