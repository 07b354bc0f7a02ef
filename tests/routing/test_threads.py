"""Batches, queries from several threads, and Ctrl-C."""

import itertools
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import orbway as ow
from tests.routing.worlds import ALGORITHMS, Scene, countryside, drawn, path, random_scene

ROUTING = Path(ow.__file__).with_name("routing")


def answers(routes):
    return [(route.status, route.cost, path(route.cells), path(route.waypoints)) for route in routes]


@pytest.fixture
def scene():
    return Scene(ow.World.from_costs(countryside(1, 176)))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_batch_gives_single_routes_in_order_on_any_number_of_threads(scene, algorithm):
    starts, goals = scene.random.integers(0, 176, (2, 40, 2))
    nav = ow.Navigator(scene.world)
    expected = answers(nav.route(start, goal, algorithm) for start, goal in zip(starts, goals, strict=True))
    for threads in (1, 2, 7, None):
        assert answers(ow.Navigator(scene.world).routes(starts, goals, algorithm, threads)) == expected


def test_one_start_or_one_goal_serves_a_whole_batch():
    nav = ow.Navigator(drawn("..."))
    assert [route.cost for route in nav.routes((0, 0), [(1, 0), (2, 0)])] == [1, 2]
    assert [route.cost for route in nav.routes([(0, 0), (1, 0)], (2, 0))] == [2, 1]
    assert nav.routes([], []) == []


def test_several_threads_share_one_navigator_with_edits_between(scene):
    nav = ow.Navigator(scene.world)
    pairs = [(start, start[::-1] ^ 127) for start in scene.random.integers(0, 40, (12, 2))]

    def ask(nav, start, goal):
        routes = [nav.route(start, goal, algorithm) for algorithm in ALGORITHMS]
        return answers([*routes, nav.cost_field(start, 30).route(start + 5)]), nav.reachable(start, goal)

    with ThreadPoolExecutor(6) as pool:
        for _ in range(6):
            for _ in range(5):
                scene.edit()
            fresh = ow.Navigator(scene.world)
            assert list(pool.map(lambda pair: ask(nav, *pair), pairs)) == [ask(fresh, *pair) for pair in pairs]


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_ends_a_batch_early_and_leaves_the_navigator_usable(scene, monkeypatch, threads):
    nav, made, make_route = ow.Navigator(scene.world), itertools.count(), ow.Route.__init__
    ends = scene.world.cell_at(nav.islands() == 1)[[0, -1]]
    expected = answers([nav.route(*ends, "astar")])

    def press_ctrl_c_at_the_tenth(*arguments):
        if next(made) == 10:
            signal.raise_signal(signal.SIGINT)
        make_route(*arguments)

    monkeypatch.setattr(ow.Route, "__init__", press_ctrl_c_at_the_tenth)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            nav.routes(np.tile(ends[0], (5000, 1)), ends[1], "astar", threads)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert next(made) < 500
    assert answers([nav.route(*ends, "astar")]) == expected


def interrupted(query, at_call):
    """Run a query with Ctrl-C at the start of one of routing's functions. False if it calls fewer than that."""
    calls, tracer = itertools.count(), sys.gettrace()

    def trace(frame, *_):
        if Path(frame.f_code.co_filename).is_relative_to(ROUTING) and next(calls) == at_call:
            raise KeyboardInterrupt

    sys.settrace(trace)
    try:
        query()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(tracer)
    return False


def test_ctrl_c_anywhere_in_an_update_leaves_no_trace():
    scene = random_scene(3, (170, 18), relief=0.2, clutter=0.01)
    nav, world = ow.Navigator(scene.world), scene.world
    ends = sorted(path(world.cell_at(nav.islands() == 1)))
    route = nav.route(ends[0], ends[-1])
    world.add_link(route.cells[20], route.cells[25], 1)
    for at_call in itertools.count():
        cell = route.cells[scene.random.integers(30, len(route.cells) - 30)]
        ground = world.ground(cell)
        world.set_ground(cell, ground + 5)
        cut_short = interrupted(lambda: nav.route(ends[0], ends[-1]), at_call)
        route = nav.route(ends[0], ends[-1])
        assert answers([route]) == answers([ow.Navigator(world).route(ends[0], ends[-1])])
        world.set_ground(cell, ground)
        if not cut_short:
            break
    assert at_call > 20


@pytest.mark.parametrize("options", [{}, {"adjacent": True}], ids=["plain", "adjacent"])
def test_a_route_and_its_smoothing_see_one_world_while_another_thread_paints(options):
    world, random = ow.World.flat(96, 96), np.random.default_rng(0)
    kept, painting = ow.Navigator(world), True

    def route_on():
        costs = []
        while painting:
            # A new navigator builds its tables in the middle of its search.
            for nav in (kept, kept, ow.Navigator(world)):
                costs.append(nav.route((0, 3), (95, 90), "astar", **options).smooth_cost)
        return costs

    kept.route((0, 3), (95, 90), "astar", **options).sample(1)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(3) as pool:
        routers = [pool.submit(route_on) for _ in range(3)]
        try:
            for x, y in random.integers(5, 60, (400, 2)).tolist():
                wall = [(x, y + down) for down in range(30)]
                world.paint(wall, ow.Tile.WALL)
                time.sleep(0.0005)
                world.paint(wall, ow.Tile.AIR)
        finally:
            painting = False
            sys.setswitchinterval(interval)
    assert np.isfinite(np.concatenate([router.result() for router in routers])).all()
