import copy
import pickle
from typing import NamedTuple

import numpy as np

from orbway.runtime._kernels import kernel, routine
from orbway.runtime._structs import Struct

RECORD = np.dtype([("weight", np.float32), ("node", np.int32)])


class Scale(NamedTuple):
    negated: bool
    factor: float
    offset: int


class Inner(Struct):
    grid: np.ndarray
    scale: Scale


class Outer(Struct):
    records: np.ndarray
    inners: tuple[Inner, Inner]
    out: np.ndarray


@routine
def scaled(inner, row):
    value = inner.grid[row, inner.grid.shape[1] - 1] * inner.scale.factor + inner.scale.offset
    return -value if inner.scale.negated else value


@kernel
def fill(outer):
    for index, record in enumerate(outer.records):
        outer.out[index] = record.weight + scaled(outer.inners[index], record.node)


def example():
    grid = np.arange(6, dtype=np.int16).reshape(2, 3)
    inners = Inner(grid, Scale(False, 0.5, -7)), Inner(grid.T.copy(), Scale(True, 2.0, 1))
    return Outer(np.array([(0.25, 1), (100, 2)], RECORD), inners, np.zeros(2))


def test_a_kernel_reads_and_writes_through_nested_structs():
    outer = example()
    fill(outer)
    assert outer.out.tolist() == [0.25 + 5 * 0.5 - 7, 100 - (5 * 2 + 1)]


def test_a_copy_or_a_replacement_points_at_its_own_arrays():
    outer = example()
    fill(outer)
    expected, outer.out[:] = outer.out.tolist(), 0
    for twin in (copy.deepcopy(outer), pickle.loads(pickle.dumps(outer)), outer.replaced(out=np.zeros(2))):
        fill(twin)
        assert twin.out.tolist() == expected
    assert not outer.out.any()
