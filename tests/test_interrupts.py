"""Ctrl-C leaves every world, simulation and navigator as some unbroken run would."""

import copy
import itertools
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import orbway as ow
from tests.interrupting import (
    busy,
    handling,
    interrupted,
    lazy_planet,
    on_another_thread,
    press,
    throw,
    until_signalled,
)
from tests.routing.worlds import countryside

EDITS = {
    "paint": lambda sim, cell: sim.world.paint([cell(3, 4), cell(9, 15)], ow.Tile.WALL),
    "set_cost": lambda sim, cell: sim.world.set_cost([cell(4, 3), cell(9, 15)], [0, 90]),
    "set_ground": lambda sim, cell: sim.world.set_ground([cell(3, 3), cell(9, 15)], 4),
    "set_wetness": lambda sim, cell: sim.world.set_wetness(cell(9, 15), 3),
    "set_snow": lambda sim, cell: sim.world.set_snow(cell(9, 15), 3),
    "set_water": lambda sim, cell: sim.world.set_water(cell(9, 15), 7),
    "fill_sea": lambda sim, cell: sim.world.fill_sea(0.1),
    "fill_basins": lambda sim, cell: sim.world.fill_basins(),
    "add_spring": lambda sim, cell: sim.world.add_spring(cell(9, 9), 2),
    "add_drain": lambda sim, cell: sim.water.add_drain(cell(3, 4)),
    "remove_spring": lambda sim, cell: sim.water.remove_source(cell(3, 3)),
    "remove_drain": lambda sim, cell: sim.world.remove_drain(cell(17, 3)),
    "add_link": lambda sim, cell: sim.world.add_link(cell(17, 14), cell(1, 15), 1),
    "remove_link": lambda sim, cell: sim.world.remove_link(cell(1, 18), cell(18, 18)),
    "pour": lambda sim, cell: sim.water.pour(cell(9, 15), 1),
    "snow": lambda sim, cell: sim.weather.snow(1, cell(9, 9), radius=3),
    "rate": lambda sim, cell: setattr(sim.weather, "wetting_rate", 60),
    "spawn": lambda sim, cell: sim.movers.spawn(cell(9, 9), walker=ow.Walker(max_step=1)),
    "send": lambda sim, cell: sim.movers.send([0, 1], cell(9, 9)),
    "stop": lambda sim, cell: sim.movers.stop(1),
    "remove": lambda sim, cell: sim.movers.remove(1),
    "set_speed": lambda sim, cell: sim.movers.set_speed([0, 1], 2),
}
CASES = [*(("flat", name) for name in EDITS), ("planet", "paint"), ("planet", "fill_sea"), ("lazy", "set_ground")]


def running(kind):
    sim, cell = busy(kind)
    sim.step(2)
    return sim, cell


def future(sim):
    """The state now and a tick on, which shows whether the tables have heard of a change."""
    now = sim.state_hash()
    sim.step()
    return now, sim.state_hash()


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_an_edit_happens_whole_or_not_at_all(kind, name):
    edited, cell = running(kind)
    EDITS[name](edited, cell)
    allowed = future(running(kind)[0]), future(edited)
    for at_call in itertools.count(0, 5 if kind == "lazy" else 1):
        sim, _ = running(kind)
        cut_short = interrupted(lambda sim=sim: EDITS[name](sim, cell), at_call)
        assert future(sim) in allowed
        if not cut_short:
            break
    assert at_call > 2


@pytest.mark.parametrize(("kind", "stride"), [("flat", 1), ("planet", 11), ("lazy", 23)])
def test_a_simulation_stops_between_ticks_and_loses_no_event(kind, stride):
    (sim, cell), (unbroken, _) = running(kind), running(kind)
    arrivals = 0
    for turn, at_call in enumerate(itertools.count(0, stride)):
        for each in (sim, unbroken):
            each.movers.send(0, cell(4 + turn % 2, 12))
            each.movers.set_speed(0, 600)
        before = sim.tick
        cut_short = interrupted(lambda: sim.step(2), at_call)
        if not cut_short:
            break
        expected = unbroken.step(sim.tick - before).arrived.tolist()
        assert sim.step(0).arrived.tolist() == expected
        assert sim.state_hash() == unbroken.state_hash()
        arrivals += len(expected)
    assert arrivals > 3


def test_an_interrupted_advance_keeps_its_part_of_a_tick_with_the_ticks_that_ran():
    def advanced(max_ticks):
        sim = ow.Simulation(ow.World.flat(2, 2))
        if max_ticks:
            sim.advance(3.5 / 60, max_ticks)
        return sim

    allowed, seen = [advanced(ticks).state_hash() for ticks in range(4)], set()
    for at_call in itertools.count():
        sim = advanced(0)
        if not interrupted(lambda sim=sim: sim.advance(3.5 / 60), at_call):
            break
        assert sim.state_hash() == allowed[sim.tick]
        seen.add(sim.tick)
    assert seen == {0, 1, 2, 3}


def test_a_long_run_stops_at_the_next_tick():
    sim = ow.Simulation(ow.World.flat(2, 2))
    assert interrupted(lambda: sim.step(10**7), 200)
    assert 0 < sim.tick < 200


def test_building_tables_for_a_first_tick_can_be_interrupted_and_changes_no_result():
    def sent():
        sim = ow.Simulation(ow.World.flat(170, 3), refresh="never")
        sim.movers.send(sim.movers.spawn((0, 1)), (169, 1))
        return sim

    def through_mud(sim):
        sim.world.set_cost([(x, 1) for x in range(5, 160)], 90)
        return *future(sim), sim.movers.waypoints(0).tolist()

    expected, before_the_tick = through_mud(sent()), 0
    assert len(expected[2]) > 1
    for at_call in itertools.count():
        sim = sent()
        assert interrupted(sim.step, at_call)
        if sim.tick:
            break
        assert through_mud(sim) == expected
        before_the_tick += 1
    assert before_the_tick > 50


def test_a_programs_own_handler_is_called_once_between_ticks_and_the_run_goes_on(tmp_path, monkeypatch):
    (sim, _), (unbroken, _) = running("flat"), running("flat")
    step_water, saves = ow.Water._step, []

    def press_in_the_fifth_tick(water, *given):
        if water is sim.water and sim.tick == 4:
            press()
        return step_water(water, *given)

    monkeypatch.setattr(ow.Water, "_step", press_in_the_fifth_tick)
    with handling(lambda *_: saves.append(ow.save(sim, tmp_path / "a.orbway"))):
        sim.step(8)
    unbroken.step(3)
    assert (len(saves), sim.tick) == (1, 10)
    assert ow.load(tmp_path / "a.orbway").state_hash() == unbroken.state_hash()


def test_an_ignored_ctrl_c_stays_ignored():
    seen = []

    def heights(directions):
        press()
        seen.append(signal.getsignal(signal.SIGINT))
        return 0

    world = ow.World.planet(1e6, 10**6, heights=heights, memory_budget=2**24)
    with handling(signal.SIG_IGN):
        world.paint((0, 5, 5), ow.Tile.WALL)
    assert seen == [signal.SIG_IGN]


def run(program):
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result


PRESS_IN_AN_EDIT = """
import signal, orbway as ow

def heights(directions):
    signal.raise_signal(signal.SIGINT)
    return 0

world = ow.World.planet(1e6, 10**6, heights=heights, memory_budget=2**24)
try:
    world.paint((0, 5, 5), ow.Tile.WALL)
except KeyboardInterrupt:
    print("interrupted")
print(world.tile((0, 5, 5)).name)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("chain", "told"), [(False, []), (True, ["interrupted"])])
def test_a_hosts_handler_in_c_hears_ctrl_c_during_an_edit_and_after_it(chain, told):
    before = f"""
import faulthandler, signal, orbway as ow
ow.World.flat(2, 2).paint((0, 0), ow.Tile.WALL)
faulthandler.register(signal.SIGINT, all_threads=False, chain={chain})
"""
    after = "import contextlib\nwith contextlib.suppress(KeyboardInterrupt): signal.raise_signal(signal.SIGINT)"
    result = run(before + PRESS_IN_AN_EDIT + after)
    assert result.stdout.split() == [*told, "WALL"]
    *during, afterwards = result.stderr.split("Stack")[1:]
    assert {"in heights" in stack for stack in during} == {True}
    assert "in heights" not in afterwards


def test_a_host_may_first_import_threading_off_the_main_thread():
    on_a_thread = """
import _thread, sys
sys.modules.pop("threading", None)
done = _thread.allocate_lock()

def edit():
    try:
        import threading, orbway as ow
        world = ow.World.flat(9, 9)
        world.paint((0, 0), ow.Tile.WALL)
        print(ow.Navigator(world).route((1, 0), (0, 1)).status.name)
    finally:
        done.release()

done.acquire()
_thread.start_new_thread(edit, ())
done.acquire()
"""
    result = run(on_a_thread + PRESS_IN_AN_EDIT)
    assert (result.stdout.split(), result.stderr) == (["FOUND", "interrupted", "WALL"], "")


def test_a_second_ctrl_c_in_a_slow_edit_is_told_why_it_waits(capsys, monkeypatch):
    def heights(directions):
        press()
        monkeypatch.setattr(time, "monotonic", lambda later=time.monotonic() + 5: later)  # noqa: B008
        press()
        return 0

    world = ow.World.planet(1e6, 10**6, heights=heights, memory_budget=2**24)
    with handling(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        world.paint((0, 5, 5), ow.Tile.WALL)
    assert world.tile((0, 5, 5)) == ow.Tile.WALL
    assert "as soon as this edit or tick is whole" in capsys.readouterr().err


def answer(nav, start, goal):
    route = nav.route(start, goal)
    return route.cost, route.cells.tolist(), route.waypoints.tolist()


def test_a_first_route_that_is_interrupted_at_any_call_keeps_no_lock():
    world, ends = ow.World.flat(170, 3), ((0, 0), (169, 2))
    expected = answer(ow.Navigator(world), *ends)
    for at_call in itertools.count():
        nav = ow.Navigator(world)
        cut_short = interrupted(lambda nav=nav: answer(nav, *ends), at_call, throw)
        # The edit makes the other thread a writer, which waits for every reader.
        world.set_cost((0, 2), 20 + at_call % 2)
        assert on_another_thread(lambda nav=nav: answer(nav, *ends)) == expected
        if not cut_short:
            break
    assert at_call > 50


@pytest.mark.parametrize(("interrupt", "stride"), [(press, 29), (throw, 11)])
def test_interrupted_paging_leaves_a_planet_as_it_was(interrupt, stride):
    ends = (4, 500_000, 500_000), (4, 500_004, 500_003)
    far_off = [(1, 16 * index, 0) for index in range(400)]
    world = lazy_planet()
    nav = ow.Navigator(world)
    expected = answer(nav, *ends), world.water_depth([ends[0], ends[1]]).tolist()
    for at_call in itertools.count(0, stride):
        # With its memory full, the planet has to drop chunks to load those of the route.
        world.ground(far_off)
        cut_short = interrupted(lambda: nav.route(*ends), at_call, interrupt)
        assert on_another_thread(lambda: (answer(nav, *ends), world.water_depth([*ends]).tolist())) == expected
        if not cut_short:
            break
    assert at_call > 50


def test_an_interrupted_save_leaves_a_file_that_loads(tmp_path):
    (sim, _), path = running("flat"), tmp_path / "a.orbway"
    ow.save(sim, path)
    allowed = future(sim)
    for at_call in itertools.count(0, 37):
        cut_short = interrupted(lambda: ow.save(sim, path), at_call)
        assert ow.load(path).state_hash() in allowed
        if not cut_short:
            break
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_real_signals_into_ticks_edits_and_routes_leave_the_states_of_an_unbroken_run(tmp_path):
    """ORBWAY_TEST_SIGNALS=1000 makes it a soak."""
    count, random = int(os.environ.get("ORBWAY_TEST_SIGNALS", 30)), np.random.default_rng(0)
    (sim, _), (unbroken, _) = busy("flat", 96), busy("flat", 96)
    land = ow.World.from_costs(countryside(1, 176))
    nav = ow.Navigator(land)
    ends = land.cell_at(nav.islands() == 1)[[0, -1]]
    for each in (sim, unbroken):
        each.step(40)
        each.world.paint((50, 50), ow.Tile.WALL)
    answer(nav, *ends)
    struck = 0
    for turn in range(count):
        delay = random.uniform(0.0005, 0.008)
        if turn % 3 == 0:
            struck += until_signalled(lambda: sim.step(10**7), delay)
            unbroken.step(sim.tick - unbroken.tick)
        elif turn % 3 == 1:
            cells, walls = random.integers(20, 96, (300, 2)), []
            tiles = itertools.cycle([ow.Tile.WALL, ow.Tile.AIR])

            def paint(cells=cells, walls=walls, tiles=tiles):
                walls.append(next(tiles))
                sim.world.paint(cells, walls[-1])

            struck += until_signalled(paint, delay)
            for tile in walls[:-1]:
                unbroken.world.paint(cells, tile)
            if sim.state_hash() != unbroken.state_hash():
                unbroken.world.paint(cells, walls[-1])
        else:

            def edit_and_route():
                land.set_cost(random.integers(20, 150, (3, 2)), int(random.integers(1, 99)))
                answer(nav, *ends)

            struck += until_signalled(edit_and_route, delay)
            assert on_another_thread(lambda: answer(nav, *ends)) == answer(ow.Navigator(copy.copy(land)), *ends)
        ow.save(sim, tmp_path / "a.orbway")
        assert sim.state_hash() == unbroken.state_hash() == ow.load(tmp_path / "a.orbway").state_hash()
    print(f"{struck} of {count} signals raised KeyboardInterrupt")
    assert struck > 0.9 * count
