import itertools

import numpy as np
import pytest

import orbway as ow
from orbway.geometry._cubesphere import cells_to_directions, directions_to_cells, fold_over_seam

# Each face's normal, u axis and v axis.
FRAMES = {
    ow.CubeFace.POS_X: "+x -z +y",
    ow.CubeFace.NEG_X: "-x +z +y",
    ow.CubeFace.POS_Y: "+y +x -z",
    ow.CubeFace.NEG_Y: "-y +x +z",
    ow.CubeFace.POS_Z: "+z +x +y",
    ow.CubeFace.NEG_Z: "-z -x +y",
}
SIZES = [2, 3, 16, 17, 33]


def frame(face):
    return [int(f"{sign}1") * np.eye(3, dtype=int)["xyz".index(axis)] for sign, axis in FRAMES[face].split()]


def all_cells(size):
    return list(itertools.product(range(6), range(size), range(size)))


def neighbors_by_shared_corners(size):
    """Cells touch where they have a corner in common, in whole numbers on a cube."""
    at_corner = {}
    for face, u, v in all_cells(size):
        normal, along_u, along_v = frame(face)
        for du, dv in itertools.product((0, 1), repeat=2):
            corner = size * normal + (2 * (u + du) - size) * along_u + (2 * (v + dv) - size) * along_v
            at_corner.setdefault(tuple(corner), []).append((face, u, v))
    touching = {cell: set() for cell in all_cells(size)}
    for cells in at_corner.values():
        for a, b in itertools.permutations(cells, 2):
            touching[a].add(b)
    return touching


@pytest.mark.parametrize("size", SIZES)
def test_folding_over_seams_finds_the_cells_that_share_a_corner(size):
    expected = neighbors_by_shared_corners(size)
    steps = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]
    for (face, u, v), touching in expected.items():
        if u in (0, size - 1) or v in (0, size - 1):
            folded = [fold_over_seam(face, u + du, v + dv, size) for du, dv in steps]
            assert sorted(cell for cell in folded if cell[0] >= 0) == sorted(touching)


@pytest.mark.parametrize("size", SIZES)
def test_a_planet_joins_the_same_cells_and_24_have_seven_neighbours(size):
    store = ow.World.planet(1.0, size)._store
    expected = neighbors_by_shared_corners(size)
    rows = store.neighbors_of(store.columns_at(*np.array(list(expected)).T))
    for row, touching in zip(rows, expected.values(), strict=True):
        assert sorted(map(tuple, store.cells_of(row[row >= 0])[:, :3].tolist())) == sorted(touching)
    assert np.bincount((rows >= 0).sum(axis=1), minlength=9)[7:].tolist() == [24, 6 * size**2 - 24]


@pytest.mark.parametrize("size", [2, 5])
def test_cell_centres_are_spaced_evenly_in_angle(size):
    world = ow.World.planet(10.0, size, heights=2.0)
    for face, u, v in all_cells(size):
        normal, along_u, along_v = frame(face)
        a, b = np.radians(90 * (np.array([u, v]) + 0.5) / size - 45)
        on_cube = normal + np.tan(a) * along_u + np.tan(b) * along_v
        assert world.position((face, u, v)) == pytest.approx(12 * on_cube / np.linalg.norm(on_cube))


@pytest.mark.parametrize("size", [2, 7, 512, 10_000_000])
def test_the_inverse_projection_finds_the_cell_from_anywhere_in_it(size):
    random = np.random.default_rng(size)
    face, (u, v) = random.integers(0, 6, 2000), random.integers(0, size, (2, 2000))
    u[:500], v[250:750] = 0, size - 1
    du, dv = random.uniform(-0.499, 0.499, (2, 2000))
    found = directions_to_cells(3.7 * cells_to_directions(face, u + du, v + dv, size), size)
    assert (np.array(found) == (face, u, v)).all()


@pytest.mark.parametrize(
    ("lat", "lon", "face"), [(90, 0, 2), (-90, 50, 3), (0, 0, 4), (0, 90, 0), (0, -90, 1), (0, 270, 1), (0, 180, 5)]
)
def test_north_is_plus_y_and_longitude_zero_is_plus_z(lat, lon, face):
    assert ow.World.planet(1.0, 5).cell_at(ow.LatLon(lat, lon)) == ow.NavNode(ow.CubeFace(face), 2, 2, 0)


def test_latitudes_and_positions_lead_back_to_their_cells():
    world = ow.World.planet(50.0, 6, heights=np.random.default_rng(0).uniform(-5, 5, (6, 6, 6)), levels=range(-1, 3))
    cells = np.array([(*cell, index % 4 - 1) for index, cell in enumerate(all_cells(6))])
    assert (world.cell_at([ow.Point(*row) for row in world.position(cells)]) == cells).all()
    assert (world.cell_at([ow.LatLon(*row) for row in world.latlon(cells)])[:, :3] == cells[:, :3]).all()


def test_a_planet_centred_at_ten_to_the_thirty_is_the_same_planet():
    centre = (10**30, -(10**30), 10**30 + 1)
    heights = np.random.default_rng(0).uniform(0, 1, (6, 8, 8))
    near, far = (ow.World.planet(20.0, 8, heights=heights, center=at) for at in ((0, 0, 0), centre))
    assert far.center == centre
    assert (near.position() == far.position()).all()
    routes = [ow.Navigator(world).route((0, 1, 1), (1, 5, 2), algorithm="astar") for world in (near, far)]
    assert routes[0]
    assert (routes[0].cells.tolist(), routes[0].cost) == (routes[1].cells.tolist(), routes[1].cost)
