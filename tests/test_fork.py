"""A child that is forked while other threads work has free locks and whole worlds."""

import faulthandler
import itertools
import os
import threading
import time
import traceback

import pytest

import orbway as ow
from orbway.runtime._kernels import kernel, when_compiling
from tests.interrupting import busy

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def succeeds_in_a_child(action):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        faulthandler.dump_traceback_later(120, exit=True, file=2)
        action()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


@pytest.mark.parametrize("kind", ["flat", "lazy"])
@pytest.mark.parametrize("work", ["queries", "edits", "ticks"])
def test_a_child_edits_routes_and_saves_whatever_another_thread_was_doing(kind, work, tmp_path):
    (sim, cell), stop, tiles = busy(kind, 48), threading.Event(), itertools.cycle([ow.Tile.WALL, ow.Tile.AIR])
    world, nav, ends = sim.world, sim.navigator, (cell(1, 30), cell(40, 33))
    wall = [cell(20, y) for y in range(25, 40)]

    def query():
        world.set_cost(cell(5, 40), 20 + next(tiles))
        return nav.route(*ends).waypoints

    action = {"queries": query, "edits": lambda: world.paint(wall, next(tiles)), "ticks": lambda: sim.step(5)}[work]

    def check():
        assert len(set(world.tile(wall).tolist())) == 1
        world.paint(cell(2, 30), ow.Tile.WALL)
        assert nav.route(*ends).waypoints.tolist() == ow.Navigator(world).route(*ends).waypoints.tolist()
        sim.step()
        ow.save(sim, tmp_path / "a.orbway")

    def keep_working():
        while not stop.is_set():
            action()

    sim.step(40)
    check()
    thread = threading.Thread(target=keep_working)
    thread.start()
    try:
        for _ in range(6):
            time.sleep(0.003)
            assert succeeds_in_a_child(check)
    finally:
        stop.set()
        thread.join()


def test_a_child_compiles_though_another_thread_was_compiling():
    def fresh_kernel():
        names = {"__name__": __name__}
        exec("def double(number): return 2 * number", names)
        return kernel(names["double"])

    theirs, ours, compiling = fresh_kernel(), fresh_kernel(), threading.Event()
    thread = threading.Thread(target=theirs, args=[1])
    with when_compiling(compiling.set):
        thread.start()
        assert compiling.wait(120)
    assert succeeds_in_a_child(lambda: ours(2))
    thread.join()
