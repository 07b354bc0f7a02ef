import copy
import json
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway.base._saved import digest
from orbway.geometry._georeference import Georeference
from orbway.world._world import restore_world
from orbway.world._world_state import world_state

CELL = (2, 5_000_000, 17)


def lived_in(world, a, b):
    world.paint(a, ow.Tile.BUSH)
    world.set_cost(b, 33)
    world.set_ground(b, -0.25)
    world.add_link(a, b, 2.5, both_ways=False)
    world.add_spring(a, 3.0)
    world.add_drain(b)
    simulation = ow.Simulation(world)
    simulation.weather.snow()
    simulation.step(45)
    return world


def flat():
    heights = np.random.default_rng(0).uniform(-1, 1, (5, 19))
    heights[4, 4] = np.nan
    world = ow.World.flat(19, 5, heights=heights, origin=(-3, -2), cell_size=0.7, levels=range(-1, 2), sea_level=0.1)
    world._addressing.places["well"] = (1, 1, 0)
    world._addressing.georeference = Georeference(1e6, 2e6, 0.7)
    return lived_in(world, (0, 0), (14, 1))


def planet():
    return lived_in(ow.World.planet(7.0, 5, center=(10**30, -1, 0.5), level_height=3.0), (0, 0, 0), (5, 4, 4))


def lazy(heights=-1.0):
    world = ow.World.planet(6_371_000, 10_000_000, heights=heights, sea_level=-0.5, memory_budget=2**24)
    return lived_in(world, CELL, (0, 0, 0))


def through_json(state):
    return {key: item if isinstance(item, np.ndarray) else json.loads(json.dumps(item)) for key, item in state.items()}


@pytest.mark.parametrize("make", [flat, planet, lazy, lambda: lazy(ow.PlanetTerrain(seed=3))])
@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda w: pickle.loads(pickle.dumps(w)), lambda w: restore_world(through_json(world_state(w)))],
)
def test_a_copy_has_everything_and_shares_nothing(make, duplicate):
    world = make()
    twin, before = duplicate(world), digest(world_state(world))
    assert digest(world_state(twin)) == before
    for name in ("shape", "center", "origin", "levels", "links", "places", "springs", "drains", "sea_level"):
        assert getattr(twin, name) == getattr(world, name)
    cells = [*world.springs, *world.drains]
    for getter in ("tile", "move_cost", "position", "water_depth", "water_level", "wetness", "snow"):
        assert (getattr(twin, getter)(cells) == getattr(world, getter)(cells)).all()
    ow.Simulation(twin).step(20)
    assert digest(world_state(world)) == before != digest(world_state(twin))


def test_a_lazy_planet_saves_only_its_edited_patches_and_asks_for_its_function_again():
    def heights(up):
        return up[:, 0]

    world = lazy(heights)
    world.ground([(3, 16 * index, 0) for index in range(100)])
    state = world_state(world)
    assert len(state["patches"]) < 30
    with pytest.raises(ow.InvalidValueError, match="heights="):
        restore_world(state)
    assert restore_world(state, heights=heights).ground((3, 9, 9)) == world.ground((3, 9, 9))


def damaged(value):
    if isinstance(value, np.ndarray):
        yield from (value.astype(np.complex64), value[None], np.concatenate([value, value]))
        if value.dtype != bool:
            yield from (np.full_like(value, extreme) for extreme in (np.array(-1).astype(value.dtype), 100))
    yield from (None, "x", -1, 1e300, [], [1, 2], {}, {"x": 1}, True)


@pytest.mark.parametrize("make", [flat, lazy])
def test_damaged_state_is_refused_or_gives_a_world_that_runs(make):
    state, refused = world_state(make()), 0
    for key, value in state.items():
        without = {other: item for other, item in state.items() if other != key}
        for broken in [without, *({**state, key: bad} for bad in damaged(value))]:
            try:
                world = restore_world(broken)
            except (ow.FormatError, ow.LimitError):
                refused += 1
            else:
                ow.Simulation(world).step(9)
    assert refused > 8 * len(state)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("tile", 12, "tile"), ("snow", 4, "snow"), ("water.volume", 1, "no room"), ("water.volume", 0, "ledger")],
)
def test_values_that_kernels_cannot_take_are_refused(key, value, message):
    state = world_state(flat())
    state[key][:] = value
    with pytest.raises(ow.FormatError, match=message):
        restore_world(state)
