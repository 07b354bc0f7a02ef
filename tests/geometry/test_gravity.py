import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import orbway as ow
from orbway import FlowDirection

BELOW, ABOVE, LATERAL = FlowDirection.BELOW, FlowDirection.ABOVE, FlowDirection.LATERAL
ORIGIN, R = (0, 0, 0), 1_000_000
FAR = (10**30, -(10**30), 10**25)


def by_offset(position):
    return dict(zip(ow.NEIGHBOR_OFFSETS, ow.classify_neighbors(ow.gravity_direction(ORIGIN, position)), strict=True))


def test_fluid_flows_toward_planet_center():
    assert ow.gravity_direction(ORIGIN, (0, R, 0)) == (0, -1, 0)
    assert (by_offset((0, R, 0))[0, -1, 0], by_offset((0, R, 0))[0, 1, 0]) == (BELOW, ABOVE)


def test_fluid_flows_on_cubesphere_surface_correctly():
    assert ow.classify_neighbors(ow.gravity_direction(ORIGIN, (R, 0, 0))) == (ABOVE, BELOW, *[LATERAL] * 4)


def test_flow_crosses_cube_face_boundaries():
    assert ow.classify_cross_face_neighbor(ORIGIN, (R, R - 1, 0), (R - 1, R, 0)) is LATERAL


def test_flat_surface_spreads_evenly():
    lateral = [offset for offset, kind in by_offset((0, R, 0)).items() if kind is LATERAL]
    assert lateral == [(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)]


def test_fluid_collects_in_terrain_basins():
    bottom, edge = (0, R - 10, 0), (1, R, 0)
    assert ow.gravity_height(ORIGIN, bottom) == R - 10 < ow.gravity_height(ORIGIN, edge)
    assert ow.classify_cross_face_neighbor(ORIGIN, edge, bottom) is BELOW
    assert ow.classify_cross_face_neighbor(ORIGIN, bottom, edge) is ABOVE


def test_gravity_direction_on_all_six_faces():
    outward = np.array(ow.NEIGHBOR_OFFSETS)
    assert (ow.gravity_direction(ORIGIN, R * outward) == -outward).all()


def test_gravity_at_the_centre_is_minus_y():
    assert ow.gravity_direction(FAR, FAR) == (0, -1, 0)
    assert ow.gravity_height(FAR, FAR) == 0
    assert ow.classify_cross_face_neighbor(FAR, FAR, FAR) is LATERAL


def test_the_thresholds_are_exclusive_and_scale_with_the_voxel():
    assert ow.classify_neighbors((0.3, 0.31, -0.9)) == (LATERAL, LATERAL, BELOW, ABOVE, ABOVE, BELOW)
    assert ow.classify_cross_face_neighbor(ORIGIN, (R, 0, 0), (R + 200, 0, 0), voxel_size=1000) is LATERAL
    assert ow.classify_cross_face_neighbor(ORIGIN, (R, 0, 0), (R + 400, 0, 0), voxel_size=1000) is ABOVE


def test_one_voxel_is_told_apart_at_any_distance_from_the_centre():
    assert ow.classify_cross_face_neighbor(ORIGIN, (10**30, 0, 0), (10**30 - 1, 0, 0)) is BELOW


points = st.lists(st.tuples(*[st.integers(-50, 50)] * 3), min_size=1, max_size=5)


@given(points, st.sampled_from([(3, -4, 5), (2**60, 0, -(2**61)), FAR]))
def test_arrays_and_far_centres_give_the_answers_of_single_positions(offsets, centre):
    positions = [tuple(part + middle for part, middle in zip(offset, centre, strict=True)) for offset in offsets]
    for many in (positions, np.array(positions)):
        downs = ow.gravity_direction(centre, many)
        assert downs.tolist() == [list(ow.gravity_direction(ORIGIN, offset)) for offset in offsets]
        assert ow.gravity_height(centre, many) == pytest.approx(np.linalg.norm(offsets, axis=1))
        assert ow.classify_neighbors(downs).tolist() == [list(ow.classify_neighbors(down)) for down in downs]
        assert ow.classify_cross_face_neighbor(centre, positions[0], many).tolist() == [
            ow.classify_cross_face_neighbor(ORIGIN, offsets[0], offset) for offset in offsets
        ]


def test_a_chunk_is_uniform_exactly_when_all_its_voxels_classify_alike():
    random, found = np.random.default_rng(0), []
    for _ in range(300):
        size, voxel = int(random.choice([1, 3, 8])), int(random.choice([1, 2]))
        corner = random.integers(-40, 30, 3)
        voxels = corner + voxel * np.array(list(itertools.product(range(size), repeat=3)))
        classes = ow.classify_neighbors(ow.gravity_direction(ORIGIN, voxels))
        chunk = ow.ChunkFlowDirections(FAR, [c + int(p) for c, p in zip(FAR, corner, strict=True)], size, voxel)
        assert chunk.uniform == (classes == classes[0]).all()
        assert chunk.gravity_dir == pytest.approx(ow.gravity_direction(ORIGIN, voxels.mean(axis=0)))
        assert chunk.neighbor_classes == ow.classify_neighbors(chunk.gravity_dir)
        found.append(chunk.uniform)
    assert 50 < sum(found) < 250


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ow.gravity_direction(ORIGIN, (1, 2)), "voxel_pos must be three numbers"),
        (lambda: ow.gravity_direction(ORIGIN, [(1, 2, 3), (1, 2)]), "voxel_pos must be three numbers"),
        (lambda: ow.gravity_direction(None, (1, 2, 3)), "planet_center"),
        (lambda: ow.gravity_height(ORIGIN, np.ones((4, 2))), r"voxel_pos has shape \(4, 2\)"),
        (lambda: ow.gravity_height(ORIGIN, np.array([[1, np.nan, 1]])), r"voxel_pos\[0, 1\] is nan"),
        (lambda: ow.gravity_height(ORIGIN, (10**400, 0, 0)), "too far"),
        (lambda: ow.classify_neighbors((0, "down", 0)), "gravity_dir"),
        (lambda: ow.classify_cross_face_neighbor(ORIGIN, np.ones((2, 3)), np.ones((3, 3))), "neighbor_pos has shape"),
        (lambda: ow.classify_cross_face_neighbor(ORIGIN, FAR, FAR, 0), "voxel_size"),
        (lambda: ow.ChunkFlowDirections(ORIGIN, FAR, size=0), "size"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ow.OrbwayError, match=message):
        call()
