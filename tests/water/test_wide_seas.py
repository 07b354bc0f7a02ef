"""A region that is laid on a planet keeps its inland depressions dry, as a flat map does. A whole globe doesn't."""

import pickle

import numpy as np
import pytest
from scipy import ndimage, sparse, spatial

import orbway as ow
from orbway.render._overview import coarse_planet


def bodies_of(world, mask):
    """Labels by cell. On a cube 2n wide, the centres of cells that share a side are 2 apart, or √2 over an edge."""
    points = world.position()[mask]
    on_cube = np.arctan(points / np.abs(points).max(axis=1, keepdims=True)) * 4 / np.pi * world.shape[1]
    pairs = spatial.KDTree(on_cube).query_pairs(2.01, output_type="ndarray")
    graph = sparse.coo_matrix((np.ones(len(pairs)), pairs.T), (len(points),) * 2)
    labels = np.full(mask.shape, -1)
    labels[mask] = sparse.csgraph.connected_components(graph, directed=False)[1]
    return labels


@pytest.mark.parametrize("cells", [90, 100_000])
@pytest.mark.parametrize(("levels", "depth"), [(range(1), 0), (range(2), 100)])
def test_walls_keep_the_sea_out_unless_it_tops_them_whole_or_lazy(tmp_path, cells, levels, depth):
    costs = np.full((60, 80), 10)
    costs[20:40, 30:50], costs[21:39, 31:49] = 0, 10
    path = written(tmp_path / "land.tif", np.full(costs.shape, -100.0), -20, 35)
    ow.save(world := ow.load(path, costs=costs, sea_level=0, cells=cells, levels=levels), tmp_path / "land.orbway")
    for each in world, ow.load(tmp_path / "land.orbway"):
        assert each.water_depth([ow.LatLon(5, 20), ow.LatLon(5, 0)]) == pytest.approx([depth, 100], abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_sea_is_the_largest_body_and_those_beside_the_rest_of_the_planet(seed):
    random, bare = np.random.default_rng(seed), ow.World.planet(1e4, 21 + 9 * seed)
    heights = np.where(random.random(bare.shape) < 0.5, -1.0, 1.0)
    heights[random.random(bare.shape) < 0.05] = np.nan
    heights[beyond := bare.position() @ random.normal(size=3) > 3000] = np.nan
    holes, low = bodies_of(bare, np.isnan(heights)), bodies_of(bare, heights < 0)
    with_beyond = bodies_of(bare, (heights < 0) | (holes == holes[beyond][0]))
    is_outer = with_beyond == with_beyond[beyond][0]
    sea = (heights < 0) & (is_outer | (low == np.bincount(low[low >= 0]).argmax()))
    assert 0 < sea.sum() < (heights < 0).sum()
    world = ow.World.planet(1e4, bare.shape[1], heights=heights)
    world.fill_sea(0)
    assert np.array_equal(world.water_depth() > 0, sea)


def test_a_whole_globe_with_gaps_and_a_games_planet_flood_all_their_low_ground():
    heights = np.sign(np.random.default_rng(0).normal(size=(6, 20, 20)))
    heights[0, :4, :4] = np.nan
    assert np.array_equal(ow.World.planet(1e4, 20, heights=heights, sea_level=0).water_depth() > 0, heights < 0)
    heights[0] = np.nan
    game = ow.World.planet(1e4, 20, heights=heights, sea_level=0, real=False)
    assert np.array_equal(game.water_depth() > 0, heights < 0)


def written(path, heights, left, top):
    rasterio = pytest.importorskip("rasterio")
    transform, (height, width) = rasterio.Affine(1, 0, left, 0, -1, top), heights.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, "EPSG:4326", transform, "float32") as file:
        file.write(heights.astype(np.float32), 1)
    return path


@pytest.mark.parametrize("cells", [200, 100_000])
@pytest.mark.parametrize("width", [80, 360])
def test_a_continent_keeps_its_depressions_dry_whole_or_lazy(tmp_path, cells, width):
    heights = np.full((60, width), 100.0)
    heights[10:40, 5:25] = heights[:8, 60:70] = heights[30:36, 26:34] = heights[44:50, 40:50] = -100
    heights[46:48, 44:46] = np.nan
    # Round the globe, this bay opens onto the largest sea across the raster's sides. Otherwise it is at the edge.
    heights[20:24, :5] = heights[20:24, -6:] = -100
    world = ow.load(written(tmp_path / "land.tif", heights, -20, 35), sea_level=0, cells=cells)
    assert (world.is_planet, world.is_lazy) == (True, cells > 200)
    ow.save(world, tmp_path / "land.orbway")
    pixels = (15, 25), (65, 4), (width - 3, 22), (30, 33), (42, 47)
    places = [ow.LatLon(35 - y, x - 20) for x, y in pixels]
    copies = [ow.load(tmp_path / "land.orbway"), pickle.loads(pickle.dumps(world))]
    for each in world, *copies, *([coarse_planet(world, 200)] if world.is_lazy else []):
        assert each.water_depth(places) == pytest.approx([100, 100, 100, 0, 0], abs=0.01)
        assert each.wetness(places).tolist() == [3, 3, 3, 0, 0]


@pytest.mark.parametrize("seed", range(2))
def test_a_lazy_region_has_the_sea_of_its_pixels_right_up_to_the_shores(tmp_path, seed):
    random = np.random.default_rng(seed)
    heights = 100 * np.sign(ndimage.gaussian_filter(random.normal(size=(60, 80)), 1) + 0.05)
    world = ow.load(written(tmp_path / "land.tif", heights, 150, 35), sea_level=0, cells=100_000)
    bodies, _ = ndimage.label(np.pad(heights < 0, 1, constant_values=True))
    bodies, outer = bodies[1:-1, 1:-1], bodies[0, 0]
    own, _ = ndimage.label(heights < 0)
    sea = (bodies == outer) | (own == 1 + np.bincount(own.ravel())[1:].argmax())
    xs, ys = random.uniform(0.01, 79.99, 1000), random.uniform(0.01, 59.99, 1000)
    places = [ow.LatLon(35 - y, (x + 330) % 360 - 180) for x, y in zip(xs, ys, strict=True)]
    low = np.argwhere(heights < 0)
    nearest = low[spatial.KDTree(low + 0.5).query(np.column_stack([ys, xs]))[1]]
    expected = (world.ground(places) < 0) & sea[tuple(nearest.T)]
    assert 0 < expected.sum() < (world.ground(places) < 0).sum()
    assert np.array_equal(world.water_depth(places) > 0, expected)


@pytest.mark.parametrize("sea_level", [None, 1])
@pytest.mark.parametrize("kind", ["flat", "outlined", "planet"])
def test_fill_basins_leaves_dry_a_real_valley_that_runs_off_the_map(kind, sea_level):
    heights = np.tile([0.0, 5, 9, 3, 8, 4, 2], (3, 1))
    heights[[0, 2], 1:] = 20
    if kind == "planet":
        faces = np.full((6, 9, 9), np.nan)
        faces[0, 1:4, 1:8] = heights
        world = ow.World.planet(1e4, 9, heights=faces, sea_level=sea_level)
    else:
        heights = np.pad(heights, 1, constant_values=np.nan) if kind == "outlined" else heights
        world = ow.World.flat(*heights.shape[::-1], heights=heights, cell_size=10, sea_level=sea_level)
    world.fill_basins()
    assert world.water_depth()[world.ground() > 0].max() == world.water_depth()[world.ground() == 3] == 5
    assert np.count_nonzero(world.water_depth()[world.ground() > 0]) == 1
