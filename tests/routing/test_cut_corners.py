"""Walkers whose diagonal steps need only their two ends."""

import math
import shutil
import subprocess

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import orbway as ow
from tests.routing.reference import Reference
from tests.routing.worlds import ALGORITHMS, drawn, path
from tests.simulation.crowds import all_arrived, finish, journey

CUTTER = ow.Walker(cut_corners=True)


def test_a_diagonal_passes_between_two_walls():
    world = drawn(".##/#.#/##.")
    assert not ow.Navigator(world).reachable((0, 0), (2, 2))
    route = ow.Navigator(world, CUTTER).route((0, 0), (2, 2))
    assert path(route.waypoints) == [(0, 0, 0), (2, 2, 0)]
    assert route.cost == pytest.approx(route.smooth_cost) == pytest.approx(2 * math.sqrt(2))


def test_a_fence_still_stops_the_diagonals_that_touch_it():
    world = drawn(".#/#.")
    world.add_fence((1, 0), (1, 1))
    assert not ow.Navigator(world, CUTTER).reachable((0, 0), (1, 1))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("shift", [0, 5])
def test_a_way_of_diagonals_alone_crosses_the_sides_and_the_corners_of_chunks(shift, algorithm):
    nav = ow.Navigator(ow.World.from_costs(10 * np.eye(170, k=shift, dtype=int)), CUTTER)
    assert nav.route((shift, 0), (160 + shift, 160), algorithm).cost == pytest.approx(160 * math.sqrt(2))
    assert nav.islands().max() == 1


def test_islands_follow_edits_that_part_and_join_corners():
    random = np.random.default_rng(0)
    is_open = random.random((50, 70)) < 0.42
    world = ow.World.from_costs(10 * is_open)
    nav = ow.Navigator(world, CUTTER)
    for _ in range(20):
        expected, count = ndimage.label(is_open, np.ones((3, 3)))
        islands = nav.islands()
        assert islands.max() == count == len(np.unique(islands * (count + 1) + expected)) - 1
        x, y = random.choice([15, 16, 31, 32], 2).tolist()
        is_open[y, x] ^= True
        world.set_cost((x, y), 10 * is_open[y, x])


@pytest.mark.parametrize("planet", [False, True])
def test_a_crowd_passes_between_corners(planet):
    world = ow.World.planet(12, 18) if planet else ow.World.flat(18, 18)
    v, u = np.indices(world.shape)[-2:]
    world.paint((u + v == 16) | (np.minimum(u, v) == 0) | (np.maximum(u, v) == 17), ow.Tile.WALL)
    face = (0,) * planet
    sim = journey(world, [(*face, 2, 3)] * 6, (*face, 14, 11), speed=8, walker=CUTTER)
    trail = finish(sim)
    assert all_arrived(sim)
    reference = Reference(world, CUTTER)
    assert reference.walkable[reference.nodes(trail.reshape(-1, trail.shape[-1]))].all()


@pytest.mark.skipif(shutil.which("grass") is None, reason="GRASS isn't installed (Debian: grass-core)")
def test_a_field_equals_that_of_grass_r_cost(tmp_path):
    random = np.random.default_rng(1)
    friction = (10 ** random.uniform(-1, 1, (90, 120))).astype(np.float32)
    friction[(random.random(friction.shape) < 0.35) | np.eye(90, 120, 10, dtype=bool)] = np.nan
    friction[40, 20] = 1
    grid = {"width": 120, "height": 90, "crs": "EPSG:32613", "transform": rasterio.Affine(1, 0, 0, 0, -1, 90)}
    with rasterio.open(tmp_path / "in.tif", "w", count=1, dtype="float32", nodata=np.nan, **grid) as file:
        file.write(friction, 1)
    script = (
        "r.in.gdal in.tif output=friction && g.region raster=friction && "
        "r.cost friction output=cost start_coordinates=20.5,49.5 && r.out.gdal -c cost output=out.tif"
    )
    command = ["grass", "-c", "in.tif", tmp_path / "project", "--exec", "sh", "-c", script]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with rasterio.open(tmp_path / "out.tif") as file:
        expected = file.read(1, masked=True).filled(np.inf)
    assert np.isfinite(expected).mean() > 0.6
    costs = ow.Navigator(ow.load(tmp_path / "in.tif", kind="friction"), CUTTER).cost_field((20, 40)).costs
    np.testing.assert_allclose(costs, expected, rtol=1e-6)
