import math
import pickle
import shutil
from fractions import Fraction

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import orbway as ow
from benchmarks.sight import grass_viewshed, overlap

EARTH = 6_378_137


def hills(shape, seed, relief=30):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return relief * smooth / smooth.std()


def cells_of(world, level=0):
    *face, v, u = np.indices(world.shape).reshape(len(world.shape), -1)
    return np.column_stack([*face, u + world.origin[0], v + world.origin[1], np.full(len(u), level)])


def by_lines(world, eye, level=0, **heights):
    return world.sees(eye, cells_of(world, level), **heights).reshape(world.shape)


def dem(path, heights, cell=30, crs="EPSG:32613"):
    transform = rasterio.Affine(cell, 0, 400_000, 0, -cell, 4_500_000)
    with rasterio.open(path, "w", "GTiff", *heights.shape[::-1], 1, crs, transform, "float32", np.nan) as file:
        file.write(heights, 1)
    return path


def is_clear_on_tiles(walls, a, b):
    """In exact fractions: a line must pass just to the left or just to the right of each corner that it touches."""
    (x, y), across, down = a, b[0] - a[0], b[1] - a[1]
    times = {Fraction(2 * step + 1, 2 * abs(span)) for span in (across, down) for step in range(abs(span))}
    times = sorted({Fraction(0), Fraction(1), *times})
    cells = [(round(x + across * (s + t) / 2), round(y + down * (s + t) / 2)) for s, t in zip(times, times[1:])]  # noqa: B905, RUF007
    is_pinched = (p != r and q != s and walls[q, r] and walls[s, p] for (p, q), (r, s) in zip(cells, cells[1:]))  # noqa: B905, RUF007
    return not any(walls[v, u] for u, v in cells[1:-1]) and not any(is_pinched)


@pytest.mark.parametrize("share", [0.03, 0.15, 0.35])
def test_a_tile_maps_view_is_symmetric_and_that_of_exact_lines(share):
    walls = np.random.default_rng(1).random((21, 35)) < share
    world = ow.World.from_costs(np.where(walls, 0, 10))
    floors = np.argwhere(~walls)[:, ::-1]
    views = np.array([world.viewshed(eye) for eye in map(tuple, floors)])
    assert np.array_equal(views[:, ~walls], views[:, ~walls].T)
    for eye, view in zip(floors[::7].tolist(), views[::7], strict=True):
        assert np.array_equal(view, by_lines(world, eye))
    for eye, view in zip(floors[::150].tolist(), views[::150], strict=True):
        assert view[~walls].tolist() == [is_clear_on_tiles(walls, eye, cell) for cell in floors.tolist()]


def test_a_room_shows_all_its_walls_and_nothing_behind_them():
    costs = np.full((13, 30), 10)
    costs[1:12, 1:29], costs[3:10, 3:27] = 0, 10
    expected = np.zeros(costs.shape, bool)
    expected[2:11, 2:28] = True
    assert np.array_equal(ow.World.from_costs(costs).viewshed((4, 3)), expected)


def test_a_diagonal_wall_does_not_leak():
    world = ow.World.from_costs(np.where(np.eye(20), 0, 10))
    assert not np.triu(world.viewshed((3, 12)), 1).any()


def test_radius_rows_and_origin():
    world = ow.World.flat(40, 30, cell_size=0.1, origin=(-7, 100))
    y, x = np.indices(world.shape)
    mask = world.viewshed((0, 110), radius=1)
    assert np.array_equal(mask, (x - 7) ** 2 + (y - 10) ** 2 <= 100)
    assert np.array_equal(world.viewshed((0, 110), radius=1, sparse=True), cells_of(world)[mask.ravel()])
    assert world.viewshed((0, 110), radius=0, sparse=True).tolist() == [[0, 110, 0]]


def test_sight_follows_edits_restores_and_pickles():
    sim = ow.Simulation(world := ow.World.flat(40, 3), threads=1)
    mark = sim.snapshot()
    assert world.sees((0, 1), (39, 1)) is True
    world.paint((20, 1), ow.Tile.WALL)
    assert world.sees((0, 1), (39, 1)) is False
    assert world.sees((0, 1), (39, 1), height=5)
    assert not pickle.loads(pickle.dumps(world)).viewshed((0, 1))[1, 39]
    sim.restore(mark)
    assert world.sees((0, 1), (39, 1))
    world.set_ground((20, 1), math.pi)
    assert not world.viewshed((0, 1))[1, 39]


def clearance(heights, a, b, height, target_height, curve=0):
    """The least by which a line passes over the ground, at the diagonals across it."""
    corners = ndimage.uniform_filter(np.pad(heights, 1, "edge"), 2)[1:, 1:]
    (x, y), (across, down) = a, np.subtract(b[:2], a)
    t = np.arange(1, abs(across) + abs(down)) / max(abs(across) + abs(down), 1)
    xs, ys = x + across * t, y + down * t
    u = np.rint(xs).astype(int)
    v = np.rint(ys + (xs - u) * (1 if across * down > 0 else -1)).astype(int)
    corner = corners[v + (ys > v), u + (xs > u)]
    ground = heights[v, u] + 2 * abs(xs - u) * (corner - heights[v, u])
    line = (heights[y, x] + height) * (1 - t) + (heights[b[1], b[0]] + target_height) * t
    return (line - curve * (across**2 + down**2) * t * (1 - t) - ground).min(initial=math.inf)


@pytest.mark.parametrize(("eye", "height", "target_height"), [((20, 17), 1.7, 0), ((0, 36), 60, 0), ((44, 3), 10, 25)])
def test_hills_hide_what_a_plain_profile_says(eye, height, target_height, tmp_path):
    heights = hills((37, 45), 2, 8).astype(np.float32)
    world, curve = ow.load(dem(tmp_path / "dem.tif", heights, 500)), 500**2 / (2 * EARTH)
    assert world.cell_size == 500
    gaps = [clearance(heights.astype(float), eye, cell, height, target_height, curve) for cell in cells_of(world)]
    view = world.viewshed(eye, height, None, target_height)
    assert 0.02 < view.mean() < 0.98
    assert np.array_equal(view.ravel(), np.array(gaps) >= 0)


@pytest.mark.parametrize("seed", range(12))
def test_a_viewshed_is_its_lines_whatever_the_ground_holds(seed):
    random, shape = np.random.default_rng(seed), (50, 67)
    heights = hills(shape, seed, [0, 0.5, 4][seed % 3]).round(seed % 2 * 6)
    heights[random.random(shape) < 0.1 * (seed % 4 == 1)] = np.nan
    world = ow.World.flat(67, 50, heights=heights, cell_size=5, levels=range(-1, 3), sea_level=-1 if seed % 2 else None)
    for tile, level, share in [(ow.Tile.WALL, 0, 0.02), (ow.Tile.FLOOR, 1, 0.05), (ow.Tile.AIR, -1, 0.2)][: seed // 3]:
        world.paint(random.random(shape) < share, tile, level=level)
    places = cells_of(world)[~np.isnan(heights.ravel())]
    for eye, level in zip(random.permutation(places)[:4], (0, 0, 1, -1), strict=True):
        terms = {"height": random.choice([0, 1.7, 12]), "target_height": random.choice([0, 1])}
        view = world.viewshed(eye, level=level, threads=2, **terms)
        assert np.array_equal(view, by_lines(world, eye, level, **terms))
        assert not view[np.isnan(heights)].any()
    places = places[world.tile(places) != ow.Tile.WALL]
    a, b = random.choice(places, (2, 2000))
    assert np.array_equal(world.sees(a, b, 9, 0.5), world.sees(b, a, 0.5, 9))


def test_a_tilted_plane_is_all_in_view_even_from_the_ground():
    y, x = np.indices((40, 40))
    assert ow.World.flat(40, 40, heights=0.5 * x - 0.25 * y).viewshed((11, 30), height=0).all()


def test_floors_and_cellars():
    world = ow.World.flat(9, 1, levels=range(-1, 2))
    world.paint([(x, 0, 1) for x in range(4)], ow.Tile.FLOOR)
    world.paint((7, 0, -1), ow.Tile.AIR)
    assert world.sees((0, 0, 1), [(0, 0, 0), (3, 0, 0), (3, 0, 1), (8, 0, 0)]).tolist() == [False, False, True, True]
    assert world.sees((7, 0, 0), (7, 0, -1))
    world.paint((7, 0, 0), ow.Tile.FLOOR)
    assert not world.sees(cells_of(world), (7, 0, -1), height=30, target_height=1.9).any()
    assert set(world.viewshed((0, 0, 1), sparse=True)[:, 2]) >= {0, 1}


def test_an_eye_stays_under_a_tunnels_roof():
    solid = np.ones((4, 3, 20), bool)
    solid[1, 1] = False
    assert ow.World.from_voxels(solid).sees((0, 1, 1), (19, 1, 1))


@pytest.mark.parametrize("radius", [None, 14])
def test_voxels_block_the_lines_that_pass_through_them(radius):
    random = np.random.default_rng(3)
    solid = random.random((8, 6, 20, 20) if radius else (8, 30, 40)) < 0.04
    world = ow.World.from_voxels(solid, 1, radius=radius)
    level, *face, v, u = np.nonzero(~solid)
    a, b = random.choice(np.column_stack([*face, u, v, level]), (2, 600))

    def point(cells, height):
        feet = world.position(cells)
        return feet + height * (feet / np.linalg.norm(feet, axis=1)[:, None] if radius else np.array([0, 0, 1]))

    def is_clear(start, end):
        points = start + np.linspace(0, 1, 6000)[:, None] * (end - start)
        if radius:
            levels = np.floor(np.linalg.norm(points, axis=1) - radius).astype(int)
            face, u, v = ow.geometry._cubesphere.directions_to_cells(points, 20)
            return levels.min() >= 0 and not solid[levels, face, v, u].any()
        return not solid[*np.floor(points + np.array([0.5, 0.5, 0])).astype(int).T[::-1]].any()

    expected, found = np.array(list(map(is_clear, point(a, 0.73), point(b, 0.31)))), world.sees(a, b, 0.73, 0.31)
    assert 0.05 < expected.mean() < 0.8
    # Samples miss a line's shortest stretches.
    assert (found != expected).mean() < 0.01
    assert np.array_equal(found, world.sees(b, a, 0.31, 0.73))
    assert np.array_equal(world.viewshed(a[0]), by_lines(world, a[0], a[0, -1]))


@pytest.mark.parametrize("eye", [(4, 40, 40), (0, 0, 0), (2, 79, 30)])
@pytest.mark.parametrize("height", [20, 3000, 1e6])
def test_a_smooth_planet_is_seen_to_its_horizon(eye, height):
    world = ow.World.planet(1000, 81)
    angles = np.arccos(np.clip(world.position() @ world.position(eye) / 1e6, -1, 1))
    horizon, view = math.acos(1000 / (1000 + height)), world.viewshed(eye, height)
    assert view[angles < horizon].all()
    assert not view[angles > horizon + world.cell_size / 1000].any()
    assert np.array_equal(world.viewshed(eye, height, 150), view & (angles <= 0.15))


def test_a_rough_planet_is_its_lines_and_they_are_symmetric():
    world, eye = ow.World.planet(400, 49, heights=hills((6, 49, 49), 5, 3)), (0, 47, 2)
    view = world.viewshed(eye, 60)
    assert view.any(axis=(1, 2)).sum() == 3
    assert np.array_equal(view, by_lines(world, eye, height=60))
    assert np.array_equal(view.ravel(), world.sees(cells_of(world), eye, 0, 60))


def test_a_ship_sinks_below_the_seas_horizon(tmp_path):
    world = ow.load(dem(tmp_path / "sea.tif", np.full((3, 400), -900, np.float32), 100), sea_level=0)
    reach = sum(math.sqrt(2 * EARTH * height) for height in (20, 10))
    assert world.viewshed((0, 1), 20, None, 10)[1].sum() == pytest.approx(reach / 100, abs=1.5)


def test_a_lazy_planet_is_seen_across_a_corner_within_its_radius():
    def swell(directions):
        return 2 * np.sin(directions @ (4e5, 1e5, 0)) + np.cos(directions @ (0, 3e5, 5e5))

    world, eye = ow.World.planet(6.4e6, 10**7, heights=swell, memory_budget=2**25), (4, 9, 5)
    cells = world.viewshed(eye, 4, 60, sparse=True)
    near = world.viewshed(eye, 1e5, 60, sparse=True)
    assert len(set(cells[:, 0])) == 3
    assert 0.1 < len(cells) / len(near) < 0.9
    some, listed = near[::37], set(map(tuple, cells.tolist()))
    assert world.sees(eye, some, 4).tolist() == [cell in listed for cell in map(tuple, some.tolist())]
    assert not world.sees(ow.LatLon(51.5, 0), ow.LatLon(48.9, 2.4))
    assert world.sees((4, 5000, 5000), (4, 5600, 5300), 100, 100)
    with pytest.raises(ow.InvalidValueError, match="Give radius="):
        world.viewshed(eye, sparse=True)
    with pytest.raises(ow.LimitError, match="sparse=True"):
        world.viewshed(eye, radius=10)
    with pytest.raises(ow.LimitError, match="memory_budget"):
        world.viewshed(eye, radius=1e6, sparse=True)


def test_a_raster_read_by_window_is_seen_as_it_is_whole(tmp_path):
    path = dem(tmp_path / "dem.tif", hills((900, 900), 6).astype(np.float32))
    whole, lazy = ow.load(path), ow.load(path, memory_budget=2**24)
    assert lazy.is_lazy
    for eye in (5, 890), (450, 333):
        assert np.array_equal(lazy.viewshed(eye, 90, 2500), whole.viewshed(eye, 90, 2500))
    a, b = np.random.default_rng(0).integers(900, size=(2, 30, 2))
    assert 0 < whole.sees(a, b, 120, 120).sum() < 30
    assert np.array_equal(lazy.sees(a, b, 120, 120), whole.sees(a, b, 120, 120))


@pytest.mark.skipif(shutil.which("grass") is None, reason="GRASS isn't installed (Debian: grass-core)")
def test_a_viewshed_is_that_of_grass(tmp_path):
    path = dem(tmp_path / "dem.tif", hills((150, 200), 7, 6).astype(np.float32), 100)
    assert overlap(ow.load(path).viewshed((60, 80), 30), grass_viewshed(path, (60, 80), 30)[0]) > 0.98


def test_a_route_keeps_out_of_sight():
    world = ow.World.flat(21, 9)
    world.paint([(x, 4) for x in range(2, 19)], ow.Tile.WALL)
    world.add_zone("watched", seen := world.viewshed((10, 0), radius=9))
    route = ow.Navigator(world, ow.Walker(avoid={"watched": None})).route((0, 1), (20, 1))
    assert route
    assert not seen[route.cells[:, 1], route.cells[:, 0]].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda world: world.viewshed((0, 0), height=-1), "height must be"),
        (lambda world: world.viewshed((0, 0), radius=math.nan), "radius must be"),
        (lambda world: world.viewshed([(0, 0), (1, 0)]), "one cell"),
        (lambda world: world.viewshed((2, 0)), "is a hole"),
        (lambda world: world.viewshed((0, 0), level=1), "doesn't exist"),
        (lambda world: world.sees((0, 0), (3, 0)), "outside"),
        (lambda world: world.sees([(0, 0)] * 2, [(1, 0)] * 3), "pair up"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ow.OrbwayError, match=message):
        call(ow.World.flat(3, 1, heights=[[0, 0, np.nan]]))


def test_a_place_sees_from_all_its_cells():
    world, cells, calls = ow.World.flat(30, 20, heights=hills((20, 30), 0, 3)), [(3, 4), (25, 9), (14, 17)], []
    seen = np.any([world.viewshed(cell) for cell in cells], axis=0)
    np.testing.assert_array_equal(world.viewshed(ow.Place("ridge", cells), progress=calls.append), seen)
    rows = world.viewshed(ow.Place("ridge", cells), sparse=True)
    assert sorted(rows[:, 1::-1].tolist()) == np.argwhere(seen).tolist()
    assert sum(calls) == 3
