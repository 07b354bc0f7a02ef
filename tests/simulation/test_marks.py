"""What a program that holds marks can rely on."""

import copy
import itertools
import pickle
import tracemalloc

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from orbway.store import _trail
from tests.interrupting import busy, interrupted
from tests.routing.worlds import forget_land
from tests.simulation import test_far_goals as far
from tests.simulation.crowds import journey
from tests.simulation.test_long_searches import at, plain_earth, searching, zigzag
from tests.simulation.test_snapshots import differences, saved
from tests.test_interrupts import EDITS, future, running

MORE_EDITS = {
    "fence": lambda sim, cell: sim.world.add_fence(cell(9, 9), cell(9, 10)),
    "friction": lambda sim, cell: sim.world.set_friction(cell(9, 9), 0.5),
    "fine ground": lambda sim, cell: sim.world.set_ground(cell(9, 9), 0.1),
    "zone": lambda sim, cell: sim.world.add_zone("yard", cell(9, 9)),
    "pump": lambda sim, cell: sim.water.add_pump(cell(3, 3), cell(9, 9), 1),
    "queue": lambda sim, cell: sim.movers.send(0, cell(9, 9), queue=True),
    "any_of": lambda sim, cell: sim.movers.send(0, any_of=[cell(9, 9), cell(2, 9)]),
    "body": lambda sim, cell: sim.movers.spawn(cell(9, 9), radius=0.2),
    "budget": lambda sim, cell: setattr(sim.movers, "plan_budget", 7),
    "part of a tick": lambda sim, cell: sim.advance(0.001),
    "tick": lambda sim, cell: sim.step(),
}


@pytest.mark.parametrize("kind", ["flat", "planet", "lazy"])
def test_every_kind_of_change_shows_in_the_hash_and_is_undone_and_done_again(kind):
    sim, cell = running(kind)
    start, state, hashes = sim.snapshot(), saved(sim), [sim.state_hash()]
    ends = []
    for name, edit in (EDITS | MORE_EDITS).items():
        if not (kind == "lazy" and name.startswith("fill")):
            edit(sim, cell)
            if differences(saved(sim), state):
                hashes.append(sim.state_hash())
            ends.append((sim.snapshot(), saved(sim)))
            sim.restore(start)
            assert not differences(saved(sim), state), name
            assert sim.state_hash() == hashes[0], name
    assert len(set(hashes)) == len(hashes) > 28
    for mark, state in ends:
        forget_land(sim.world)
        sim.restore(mark)
        assert not differences(saved(sim), state)


def test_roughness_and_open_edges_come_back():
    sim = ow.Simulation(ow.World.flat(70, 70), flow="manning")
    sim.water.roughness = grid = np.random.default_rng(0).uniform(0.02, 0.1, (70, 70))
    sim.water.pour((1, 1), 3.0)
    sim.step(5)
    mark, twin = sim.snapshot(), copy.deepcopy(sim)
    assert sim.state_hash() == twin.state_hash()
    sim.water.roughness = grid[::-1]
    assert sim.state_hash() != twin.state_hash()
    sim.water.open_edges = True
    sim.step(60)
    sim.restore(mark)
    sim.step(60), twin.step(60)
    assert not differences(saved(sim), saved(twin))


def terraces(directions, heights):
    return heights < 1.5 * np.sin(directions[..., 0] * 4000)


@pytest.mark.parametrize("lazy", [False, True])
def test_digging_in_a_voxel_planet_is_undone(lazy):
    cells = far.CELLS if lazy else 24
    world = ow.World.planet(2 * cells / np.pi, cells, levels=range(-4, 5), voxels=terraces, memory_budget=2**27)
    sim, middle = ow.Simulation(world), cells // 2
    start, goal = (sim.navigator.snap((4, middle + step, middle, 2)) for step in (-9, 9))
    sim.movers.send(sim.movers.spawn(start, 9), goal)
    sim.weather.rain()
    sim.step(5)
    mark, twin = sim.snapshot(), copy.deepcopy(sim)
    world.paint([(4, middle, middle + v, level) for v in range(-5, 5) for level in range(-3, 3)], Tile.AIR)
    sim.water.pour((4, middle, middle, 0), 4.0)
    sim.step(40)
    sim.restore(mark)
    assert world.is_lazy == lazy
    assert sim.state_hash() == twin.state_hash()
    assert repr(sim.step(90)) == repr(twin.step(90))
    assert not differences(saved(sim), saved(twin))


def test_navigators_routes_and_fields_see_a_restore_as_an_edit():
    sim = ow.Simulation(world := ow.World.flat(40, 20))
    nav, movers, mark = ow.Navigator(world), sim.movers, sim.snapshot()
    world.paint([(20, y) for y in range(19)], Tile.WALL)
    detour, field, walled = nav.route((0, 0), (39, 0)), nav.cost_field((39, 0)), sim.snapshot()
    sim.restore(mark)
    assert (sim.world, sim.movers) == (world, movers)
    assert nav.route((0, 0), (39, 0)).cost == 39
    assert field.route((0, 0)).cost == pytest.approx(detour.cost)
    assert detour.waypoints[:, 1].max() == 19
    sim.restore(walled)
    assert nav.route((0, 0), (39, 0)).cost == detour.cost


def test_a_wall_that_is_undone_and_built_again_cuts_the_route_again():
    sim = journey(ow.World.flat(40, 9), (0, 4), (39, 4), speed=20)
    sim.step(3)
    mark, hashes = sim.snapshot(), set()
    for _ in range(3):
        sim.world.paint([(20, y) for y in range(8)], Tile.WALL)
        sim.step(4)
        hashes.add(sim.state_hash())
        sim.restore(mark)
    assert len(hashes) == 1


@pytest.mark.parametrize("lazy", [False, True])
def test_a_search_that_is_under_way_comes_back(lazy):
    if lazy:
        sim = journey(plain_earth(), at(0, 0), at(120, 0), speed=600)
        sim.world.paint([at(60, y) for y in range(-70, 70)], Tile.WALL)
        sim.step(9)
    else:
        sim = searching(zigzag(), (119, 60))
    assert "movers.search.back.cells" in saved(sim)
    mark, twin = sim.snapshot(), copy.deepcopy(sim)
    for ticks in (3, 150):
        sim.step(ticks)
        forget_land(sim.world)
        sim.restore(mark)
    assert repr(sim.step(150)) == repr(twin.step(150))
    assert not differences(saved(sim), saved(twin))


def test_journeys_in_the_rain_come_back_after_their_land_has_been_left_behind(tmp_path):
    sim, marks = far.sent((4, 22_400, 20_000), speed=900), []
    sim.weather.wetting_rate = 3
    sim.weather.rain()
    for turn in range(4):
        sim.step(45)
        ow.save(sim, tmp_path / f"{turn}.orbway")
        marks.append(sim.snapshot())
        sim.world.paint(far.wall(sim.movers.cells[0][1] + 70, 60), Tile.WALL)
    for turn, ticks in ((0, 70), (3, 2), (3, 30), (1, 30)):
        forget_land(sim.world)
        sim.restore(marks[turn])
        twin = ow.load(tmp_path / f"{turn}.orbway", heights=far.hills)
        assert "movers.journey0.id" in saved(twin)
        assert sim.state_hash() == twin.state_hash()
        sim.step(ticks), twin.step(ticks)
        assert not differences(saved(sim), saved(twin))


def test_marks_along_a_way_longer_than_memory_holds_change_nothing_and_come_back():
    marked, plain = (far.sent((4, 24_000, 20_000), speed=900) for _ in range(2))
    for sim in (marked, plain):
        sim.movers.send(0, far.GOAL, queue=True)
    marks = []
    for _ in range(60):
        marks.append((marked.snapshot(), plain.state_hash()))
        marked.step(6), plain.step(6)
    assert marked.state_hash() == plain.state_hash()
    assert marked.world._store.drops > 10
    for index in (15, 50, 3, 30):
        marked.restore(marks[index][0])
        assert marked.state_hash() == marks[index][1]
        marked.step(12)
        assert marked.state_hash() == marks[index + 2][1]


def test_a_lazy_world_lets_go_of_the_land_whose_edits_are_undone():
    sim = ow.Simulation(ow.World.planet(far.RADIUS, far.CELLS, memory_budget=2**25))
    mark, size = sim.snapshot(), sim.world._store.patches
    for branch in range(8):
        sim.world.paint([(4, 16 * u, 64 * branch) for u in range(size // 4)], Tile.WALL)
        sim.restore(mark)
    assert sim.world.tile((4, 0, 0)) == Tile.AIR


def test_land_of_a_lazy_world_that_is_edited_again_has_the_weather_of_its_branch():
    sim = ow.Simulation(plain_earth())
    sim.weather.rain()
    sim.step(40)
    root = sim.snapshot()
    sim.step(64)
    sim.world.paint(at(0, 0), Tile.WALL)
    sim.state_hash()
    late, state = sim.snapshot(), saved(sim)
    sim.restore(root)
    sim.world.paint(at(0, 0), Tile.WALL)
    assert sim.state_hash() == copy.deepcopy(sim).state_hash()
    sim.restore(late)
    assert not differences(saved(sim), state)


def test_events_that_ctrl_c_left_unreported_come_back():
    for at_call in itertools.count(0, 20):
        sim = journey(ow.World.flat(3, 1), (0, 0), (2, 0), speed=600)
        assert interrupted(lambda sim=sim: sim.step(9), at_call)
        if sim.tick:
            break
    mark = sim.snapshot()
    for _ in range(2):
        assert sim.step(0).arrived.tolist() == [0]
        sim.restore(mark)


@pytest.mark.parametrize("kind", ["flat", "lazy"])
def test_ctrl_c_tears_neither_a_restore_nor_a_snapshot_nor_a_hash(kind):
    sim, cell = running(kind)
    early = sim.snapshot()
    allowed = [future(sim)]
    for name in ("paint", "pour", "add_link", "remove"):
        EDITS[name](sim, cell)
    late = sim.snapshot()
    allowed.append(future(sim))
    for at_call in itertools.count(0, 13):
        sim.restore(late)
        cut_short = interrupted(lambda: (sim.restore(early), sim.snapshot(), sim.state_hash()), at_call)
        assert future(sim) in allowed
        if not cut_short:
            break
    assert at_call > 100


def test_only_its_own_simulation_takes_a_mark():
    sim, _ = busy("flat")
    mark = sim.snapshot()
    for other in (ow.Simulation(sim.world), copy.deepcopy(sim)):
        with pytest.raises(ow.InvalidValueError, match="another simulation"):
            other.restore(mark)
    with pytest.raises(ow.InvalidTypeError, match="Mark"):
        sim.restore(0)
    with pytest.raises(ow.InvalidTypeError, match="can't be pickled"):
        pickle.dumps(mark)
    sim.step(3)
    sim.restore(copy.deepcopy({"mark": mark})["mark"])
    assert (sim.tick, repr(mark)) == (mark.tick, "<Mark of tick 0>")


def test_dropped_marks_free_their_memory_while_the_first_is_held():
    sim, everywhere = ow.Simulation(ow.World.flat(128, 128)), np.ones((128, 128), bool)
    sim.movers.spawn([(0, 0)] * 200)
    root, sizes = sim.snapshot(), []
    tracemalloc.start()
    for turn in range(240):
        sim.world.set_cost(everywhere, 1 + turn)
        _last = sim.snapshot()
        if turn % 2:
            sim.restore(root)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes[120:]) < 1.2 * max(sizes[:120]) < 4e6


def test_the_last_mark_to_be_dropped_frees_all_old_chunks():
    sim = ow.Simulation(ow.World.flat(128, 128))
    sim.weather.rain()
    sim.step(40)
    sim.snapshot()
    tracemalloc.start()
    marks = [(sim.step(32), sim.snapshot()) for _ in range(5)]
    held = tracemalloc.get_traced_memory()[0]
    marks.clear()
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert left < held / 3


def test_a_rollback_reads_no_more_of_a_large_world_than_of_a_small_one(monkeypatch):
    def counting(arrays, others, chunks):
        read[-1] += len(chunks)
        return unlike(arrays, others, chunks)

    unlike, read, counts = _trail._unlike, [0], []
    monkeypatch.setattr(_trail, "_unlike", counting)
    for side in (64, 512):
        sim = journey(ow.World.flat(side, side), (0, 0), (30, 30))
        sim.water.add_source((8, 8), 1)
        sim.step(40)
        for _ in range(3):
            read.append(0)
            mark = sim.snapshot()
            sim.world.paint((20, 20), Tile.WALL)
            sim.step(8)
            sim.state_hash()
            sim.restore(mark)
        counts.append(read[-1])
    assert 0 < counts[0] == counts[1]


def test_two_simulations_of_one_world_each_restore_its_water():
    world = ow.World.flat(20, 20)
    one, other = ow.Simulation(world), ow.Simulation(world)
    dry = other.snapshot()
    world.set_water((3, 3), 5)
    one.step(3)
    wet, volume, state = one.snapshot(), one.water.volume, one.state_hash()
    other.restore(dry)
    assert one.water.volume == 0
    one.restore(wet)
    assert (one.water.volume, one.state_hash()) == (volume, state)
