"""A field that is worked out a pane at a time has the values of a whole world's."""

import gc
import math
import os
import signal
import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import orbway as ow
from orbway.routing.streaming._streamed import streamed_field

LEAST_BUDGET = 2**24
WALKERS = [
    ow.Walker(slope_cost=ow.TOBLER, driven_below=0.9),
    ow.Walker(max_up=0.25, max_down=0.4, max_cross=0.35, cut_corners=True, avoid={"fire": 3.5}),
    ow.Walker(width=4, max_slope=0.6, avoid={"fire": None}),
    ow.Walker(max_slope=0.3, max_drop=6, diagonals=False, slope_rule="steepest"),
    ow.Walker(max_wade=7),
    ow.Walker(draft=1.5),
]


def scene(folder, seed, **options):
    """Hills with holes, friction, a sea, walls, fences and a zone."""
    random, shape = np.random.default_rng(seed), (470, 500)
    heights = gaussian_filter(random.standard_normal(shape), 7) * 500
    heights[random.random(shape) < 0.002] = np.nan
    friction = np.exp(gaussian_filter(random.standard_normal(shape), 3) * 5)
    np.save(path := folder / f"hills{len(options)}.npy", heights.astype(np.float32))
    sea_level = 12 if seed % len(WALKERS) == 5 else -20
    world = ow.load(path, kind="heights", cell_size=10, friction=friction, sea_level=sea_level, real=True, **options)
    for x, y in random.integers(0, 400, (4, 2)).tolist():
        world.paint([(x + step, y) for step in range(70)], ow.Tile.WALL)
        world.paint([(y, x + step) for step in range(70)], ow.Tile.FLOOR)
        world.add_fence([(x, y + 1 + step) for step in range(60)], [(x + 1, y + 1 + step) for step in range(60)])
        world.add_zone("fire", [(y + across, x + down) for across in range(50) for down in range(20)])
    return world


def assembled(world, walker, cells, watch=lambda _: None, **options):
    """Costs, allocation and penalties."""
    grids = np.full((3, *world.shape), np.nan)
    with streamed_field(world, walker, cells, np.arange(len(cells)), **{"direction": "from"} | options) as field:
        field.settle(watch)
        field.trace(watch)
        for part in field.parts(watch):
            assert np.isnan(grids[0, part.rows, part.columns]).all()
            for grid, values in zip(grids, part[2:], strict=True):
                grid[part.rows, part.columns] = 0 if values is None else values
    return grids


def assert_equal(grids, field):
    np.testing.assert_array_equal(grids[0], field.costs)
    np.testing.assert_array_equal(grids[1], field.allocation)
    np.testing.assert_allclose(grids[0] - grids[2], field.durations(1), rtol=1e-9, atol=1e-6)


@pytest.mark.parametrize("seed", range(len(WALKERS)))
def test_panes_give_the_values_of_a_whole_world(tmp_path, seed):
    whole, lazy = scene(tmp_path, seed), scene(tmp_path, seed, memory_budget=LEAST_BUDGET)
    assert lazy.is_lazy
    nav, random = ow.Navigator(whole, WALKERS[seed]), np.random.default_rng(seed)
    cells = [*random.choice(np.argwhere(nav.islands() == 1)[:, ::-1], 4).tolist(), [111, 112], [112, 223]]
    cells.append(cells[0])
    terms = {"direction": ("from", "to")[seed % 2], "within": 45.0 if seed in (2, 3) else None}
    terms["max_cost"] = 1500 if seed in (1, 4) else None
    expected = nav.cost_field(cells, **terms)
    assert np.isfinite(expected.costs).mean() > 0.05
    assert_equal(assembled(lazy, WALKERS[seed], cells, side=112, threads=1 + seed % 3, **terms), expected)
    if seed > 3:
        assert_equal(assembled(whole, WALKERS[seed], cells, side=256, **terms), expected)


def test_ties_fall_as_in_a_whole_world_on_a_way_that_winds_through_the_panes():
    costs = np.full((129, 200), 10)
    costs[:-9, 20::40] = costs[9:, 40::40] = 0
    world, cells = ow.World.from_costs(costs, origin=(-7, 30)), [(-7, 30), (3, 40), (-7, 50), (3, 30)]
    grids = assembled(world, ow.Walker(), cells, side=16, threads=1)
    assert_equal(grids, ow.Navigator(world).cost_field(cells, direction="from"))


def test_memory_stays_within_the_budget_and_working_files_are_removed(tmp_path):
    np.save(tmp_path / "plain.npy", np.ones((1300, 1300), np.float32))
    world, reached = ow.load(tmp_path / "plain.npy", kind="friction", memory_budget=LEAST_BUDGET), 0
    terms = {"direction": "to", "memory_budget": LEAST_BUDGET, "threads": 8, "folder": tmp_path}
    for bound in (600, None):
        gc.disable()
        if bound is None:
            tracemalloc.start()
        try:
            with streamed_field(world, ow.Walker(), [(9, 9)], np.arange(1), bound, **terms) as field:
                field.settle(int)
                field.trace(int)
                reached = sum(np.count_nonzero(part.allocation == 0) for part in field.parts(int))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            gc.enable()
    assert reached == 1300**2
    assert 0 < peak < LEAST_BUDGET
    assert os.listdir(tmp_path) == ["plain.npy"]


def test_a_world_with_links_is_refused():
    world = ow.World.flat(40, 40)
    world.add_link((0, 0), (39, 39), 1)
    with pytest.raises(ow.LimitError, match="has links"):
        assembled(world, ow.Walker(), [(0, 0)])


def test_workers_that_are_killed_lose_nothing(tmp_path):
    distributed = pytest.importorskip("distributed")
    whole, lazy = scene(tmp_path, 1), scene(tmp_path, 1, memory_budget=LEAST_BUDGET)
    nav = ow.Navigator(whole, WALKERS[1])
    cells, calls = np.argwhere(nav.islands() == 1)[::40_000, ::-1].tolist(), []
    expected = nav.cost_field(cells, direction="from")
    assembled(lazy, WALKERS[1], cells, max_cost=100)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())

        def kill_one_in_the_search_and_one_in_the_reading(count):
            calls.append(count)
            if count and sum(calls) in (5, 2 * panes + 1):
                os.kill(victims.pop(), signal.SIGTERM)

        panes = math.prod(-(-size // 160) for size in whole.shape)
        watch = kill_one_in_the_search_and_one_in_the_reading
        assert_equal(assembled(lazy, WALKERS[1], cells, watch, side=160, client=client), expected)
    assert not victims


def test_a_field_goes_on_when_its_only_worker_is_replaced(tmp_path):
    distributed = pytest.importorskip("distributed")
    lazy, calls = scene(tmp_path, 1, memory_budget=LEAST_BUDGET), []
    cells = np.argwhere(ow.Navigator(scene(tmp_path, 1), WALKERS[1]).islands() == 1)[:1, ::-1].tolist()
    expected = assembled(lazy, WALKERS[1], cells)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        submit, (victim,) = client.submit, client.run(os.getpid).values()

        def kill_with_the_third_pane(*arguments, **keywords):
            calls.append(keywords)
            if len(calls) == 3:
                os.kill(victim, signal.SIGKILL)
            return submit(*arguments, **keywords)

        client.submit = kill_with_the_third_pane
        np.testing.assert_allclose(assembled(lazy, WALKERS[1], cells, side=160, client=client)[0], expected[0], 1e-6)
    assert calls[2]["workers"]
