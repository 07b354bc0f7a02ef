"""Cost matrices, on threads and on a cluster."""

import math
import os
import signal

import numpy as np
import pytest

import orbway as ow
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import WALKERS, drawn, random_scene


def test_a_matrix_is_indexed_by_origin_and_then_destination():
    matrix = ow.Navigator(drawn(".m#.")).cost_matrix([(0, 0), (1, 0), (2, 0)], [(0, 0), (1, 0), (2, 0), (3, 0)])
    inf = math.inf
    np.testing.assert_allclose(matrix, [[0, 1.7, inf, inf], [1, 0, inf, inf], [inf, inf, inf, inf]])


def test_a_matrix_of_no_places_is_empty():
    nav = ow.Navigator(drawn(".."))
    assert nav.cost_matrix([], [(0, 0)]).shape == (0, 1)
    assert nav.cost_matrix([(0, 0)], []).shape == (1, 0)


@pytest.mark.parametrize("size", [(70, 33), 17], ids=["flat", "planet"])
def test_a_matrix_agrees_with_the_reference_on_any_number_of_threads(size):
    scene, walker = random_scene(6, size, range(2), clutter=0.12, links=4), WALKERS["hiker"]
    nav, reference, finished = ow.Navigator(scene.world, walker), scene.reference(walker), []
    places = scene.pick(reference, 16)[[*range(16), 0]]
    expected = [reference.field([place], "from")[reference.nodes(places)] for place in places]
    matrix = nav.cost_matrix(places, threads=1)
    np.testing.assert_allclose(matrix, expected, rtol=TOLERANCE)
    assert np.array_equal(nav.cost_matrix(places, places[:1], 3, progress=finished.append), matrix[:, :1])
    assert sum(finished) == len(places)


def test_a_cluster_gives_the_local_matrix_also_when_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    scene = random_scene(6, 17, range(2), links=4)
    nav, places = ow.Navigator(scene.world, WALKERS["hiker"]), scene.pick(scene.reference(), 150)
    expected, finished = nav.cost_matrix(places, places[:9]), []
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert np.array_equal(nav.cost_matrix(places[:20], places[:9], client=client), expected[:20])
        victim, _ = client.run(os.getpid).values()

        def kill_a_worker_early_on(count):
            finished.append(count)
            if len(finished) == 3:
                os.kill(victim, signal.SIGKILL)

        matrix = nav.cost_matrix(places, places[:9], client=client, progress=kill_a_worker_early_on)
        assert victim not in client.run(os.getpid, on_error="ignore").values()
    assert np.array_equal(matrix, expected)
    assert sum(finished) == len(places)


def test_a_cluster_takes_a_lazy_planet_whose_heights_are_a_lambda():
    distributed = pytest.importorskip("distributed")
    earth = ow.World.planet(6_371_000, 10_000_000, heights=lambda directions: 1e6 * directions[:, 1])
    nav, places = ow.Navigator(earth), [(4, 5, 5), (4, 9, 20)]
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert np.array_equal(nav.cost_matrix(places, client=client), nav.cost_matrix(places))


def test_a_world_that_workers_cannot_open_leaves_no_plugin_on_the_scheduler():
    distributed = pytest.importorskip("distributed")
    nav = ow.Navigator(ow.World.planet(6_371_000, 10_000_000, heights=math.nan))
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        before = set(cluster.scheduler.worker_plugins)
        with pytest.raises(ow.FormatError, match="heights"):
            nav.cost_matrix([(4, 5, 5)], client=client)
        assert set(cluster.scheduler.worker_plugins) == before


def test_a_matrix_too_large_to_hold_is_refused():
    with pytest.raises(ow.LimitError, match="60,000 origins"):
        ow.Navigator(ow.World.flat(300, 200)).cost_matrix(np.ones((200, 300), bool))
