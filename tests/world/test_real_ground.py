"""A world knows whether it is real ground, and its walkers take their defaults from that."""

import copy
import math
import pickle

import numpy as np
import pytest
from scipy import ndimage

import orbway as ow

HILL = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: ow.World.flat(4, 3, **options),
        lambda **options: ow.World.from_costs(np.full((3, 4), 10), **options),
        lambda **options: ow.World.from_friction(np.ones((3, 4)), **options),
    ],
)
def test_heights_on_cells_of_five_metres_are_real_unless_told(make):
    assert make(heights=HILL, cell_size=5).is_real
    assert not make(heights=HILL, cell_size=4.9).is_real
    assert not make(cell_size=30).is_real
    assert make(real=True).is_real
    assert not make(heights=HILL, cell_size=30, real=False).is_real
    with pytest.raises(ow.InvalidTypeError, match="real must be True or False"):
        make(real="no")


@pytest.mark.parametrize("cells", [8, 10**5])
def test_a_planet_is_real_unless_it_is_bare_or_generated(cells):
    assert ow.World.planet(1e6, cells, heights=lambda directions: directions[:, 0]).is_real
    assert not ow.World.planet(1e6, cells).is_real
    assert not ow.World.planet(1e6, cells, heights=ow.PlanetTerrain(0, 1e6)).is_real
    assert not ow.generate_planet(cells=cells, radius=1e6).is_real


@pytest.mark.parametrize("real", [False, True])
def test_a_save_and_a_pickle_keep_what_a_world_was_told(real, tmp_path):
    for world in ow.World.flat(4, 3, heights=HILL, cell_size=30, real=real), ow.World.planet(1e6, 10**5, real=real):
        ow.save(world, tmp_path / "world.orbway")
        for again in ow.load(tmp_path / "world.orbway"), pickle.loads(pickle.dumps(world)), copy.deepcopy(world):
            assert again.is_real is real


@pytest.mark.parametrize("real", [False, True])
def test_only_a_games_walker_stands_on_a_rim_by_default(real):
    world, rim = ow.World.flat(4, 3, heights=[[0, 60, 60, 60]] * 3, cell_size=10, real=real), (1, 1)
    walker = pickle.loads(pickle.dumps(ow.Walker()))
    navigator, sim = ow.Navigator(world, walker), ow.Simulation(world)
    assert navigator.walker is walker
    assert navigator.is_walkable(rim) == (not real)
    assert world.slope(rim, rule=walker.slope_rule) == pytest.approx(math.atan(3) if real else 0)
    assert sim.forecast(0).closes[1, 1] == (0 if real else math.inf)
    sim.movers.send(sim.movers.spawn((3, 1), speed=30), rim)
    assert sim.step(100).arrived.tolist() == ([] if real else [0])
    assert ow.Navigator(world, ow.Walker(slope_rule="gentlest")).is_walkable(rim)
    assert not ow.Navigator(world, ow.Walker(slope_rule="horn")).is_walkable(rim)


@pytest.mark.parametrize("algorithm", ["hpa", "astar", "any_angle"])
def test_no_route_on_real_ground_crosses_a_slope_over_its_limit_by_horns_rule(algorithm):
    random, limit = np.random.default_rng(0), math.radians(20)
    heights = 240 * ndimage.gaussian_filter(random.normal(size=(60, 60)), 3)
    # Sobel's weights are Horn's, and add up to eight cell widths.
    is_steep = np.hypot(*(ndimage.sobel(heights, axis) / (8 * 30) for axis in (0, 1))) > math.tan(limit)
    heights[[0, -1]] = heights[:, [0, -1]] = np.nan
    is_steep[[1, -2]] = is_steep[:, [1, -2]] = False
    navigator = ow.Navigator(ow.World.flat(60, 60, heights=heights, cell_size=30), ow.Walker(limit))
    routes = [route for route in navigator.routes(*random.integers(2, 58, (2, 200, 2)), algorithm) if route]
    assert len(routes) > 40
    assert is_steep.mean() > 0.1
    for route in routes:
        for x, y in route.cells[:, :2].T, np.rint(route.sample(2.3)[:, :2] / 30).astype(int).T:
            assert not is_steep[y, x].any()
