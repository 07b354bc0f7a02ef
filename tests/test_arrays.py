"""The quicker stand-ins for NumPy's own functions."""

import numpy as np
import pytest

from orbway.base._arrays import distinct, side_by_side


@pytest.mark.parametrize("sizes", [(0,), (1,), (32,), (33,), (0, 0), (20, 20), (5000, 3, 0)])
def test_distinct_is_the_sorted_union(sizes):
    random = np.random.default_rng(0)
    parts = [random.integers(-5, 1 + size, size, np.int32) for size in sizes]
    found = distinct(*parts)
    assert found.dtype == np.int64
    assert found.tolist() == np.unique(np.concatenate(parts)).tolist()


def test_side_by_side_broadcasts():
    parts = np.arange(3), np.arange(2)[:, None], 7
    assert np.array_equal(side_by_side(*parts), np.stack(np.broadcast_arrays(*parts), -1))
