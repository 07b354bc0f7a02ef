"""A new pickle names only public classes, so it opens wherever their modules move."""

import inspect
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pytest

import orbway as ow
from tests.pickles import private_names

UNPICKLED = {"Journey", "Mark", "Movers", "RasterRecipe", "Water", "Weather"}
"""A journey is in progress, and the others are parts of a simulation."""
CLASSES = [name for name in ow.__all__ if inspect.isclass(getattr(ow, name))]


def raised(call):
    with pytest.raises(ow.OrbwayError) as caught:
        call()
    # Once Dask is imported, an error is pickled with its traceback.
    return caught.value.with_traceback(None)


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    world = ow.World.flat(12, 6, real=True)
    world.paint([(5, y) for y in range(4)], ow.Tile.WALL)
    world.add_zone("fire", (8, 5))
    lazy = ow.World.planet(1e5, 10**5, heights=ow.PlanetTerrain(0, 1e5), memory_budget=2**25)
    np.save(globe := tmp_path_factory.mktemp("maps") / "globe.npy", np.arange(72.0).reshape(6, 12))
    nav, lazy_nav = ow.Navigator(world, ow.Walker(avoid={"fire": 10})), ow.Navigator(lazy)
    sim, ends = ow.Simulation(world), ((0, 0), (11, 0))
    sim.movers.send(sim.movers.spawn([(0, 0), (0, 2)], radius=[0, 0.3]), (11, 0))
    places = world.places_in({"type": "LineString", "coordinates": [[0.5, 0.5], [3.5, 0.5]]}, crs="metres")
    return [
        *(world, lazy, ow.load(globe, kind="heights", radius=1e6, cells=10**6, memory_budget=2**25)),
        *(nav, nav.walker, nav.raycast(*ends), nav.neighbors((0, 0))[0], world.add_link((0, 0), (0, 5), 50)),
        *(nav.route(*ends, algorithm) for algorithm in ("astar", "hpa", "any_angle")),
        *(nav.route(*ends, via=[(2, 5)]), nav.route(*ends, closes=np.full(world.shape, 99)), nav.route((0, 0), (5, 0))),
        *(nav.latest_departures([(0, 0)], sim.forecast(1)), places, places[0]),
        *(nav.cost_field((0, 0)), nav.cost_field((0, 0), any_angle=True)),
        *(lazy_nav.route((0, 3, 5), (0, 8, 5)), lazy_nav.cost_field((0, 3, 5), 5)),
        *(sim.step(5), sim, sim.forecast(1), sim.profile, sim.profile["Water"]),
        *(ow.PlanetTerrain(), ow.ChunkFlowDirections((0, 0, 0), (99, 0, 0))),
        *(ow.LatLon(1, 2), ow.MapPoint(1, 2), ow.Point(1, 2, 3), ow.NavNode(ow.CubeFace.POS_X, 1, 2)),
        *(ow.Tile.BUSH, ow.Status.FOUND, ow.MoverState.STUCK, ow.CubeFace.POS_X, ow.FlowDirection.BELOW),
        *(getattr(ow, name)("Words.") for name in CLASSES if name.endswith("Error")),
        *(raised(lambda: ow.World.from_costs([[-1]])), raised(lambda: ow.load(globe, max_cells=5))),
    ]


@pytest.mark.parametrize("name", CLASSES)
def test_a_pickle_names_only_public_classes(things, name):
    kind = getattr(ow, name)
    assert kind.__module__ == "orbway"
    samples = [thing for thing in things if isinstance(thing, kind)]
    assert samples or name in UNPICKLED
    for sample in samples:
        pickled = pickle.dumps(sample)
        words = [word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)]
        assert [word for word in words if word.startswith("orbway.")] == []
        assert private_names(pickled) == set()
        assert isinstance(pickle.loads(pickled), kind)


def test_an_error_keeps_its_words_and_its_notes():
    error = raised(lambda: ow.World.from_costs([[-1]]))
    error.add_note("In the cellar.")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.__notes__) == (ow.InvalidValueError, str(error), ["In the cellar."])


def test_zones_are_pickled_as_a_dict(things):
    assert pickle.loads(pickle.dumps(things[0].zones)) == {"fire": [(8, 5, 0)]}
    assert private_names(pickle.dumps(things[0].zones)) == set()


def test_a_pickle_opens_before_orbway_is_imported():
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).shape)"
    pickled = pickle.dumps(ow.World.flat(3, 2))
    assert (
        subprocess.run([sys.executable, "-c", program], input=pickled, capture_output=True).stdout.strip() == b"(2, 3)"
    )
