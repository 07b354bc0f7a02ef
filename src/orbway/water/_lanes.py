"""What the loops over whole frames share. It has no branches, so that they compile to vector instructions."""

from typing import Any

import numpy as np

from orbway.base._arrays import Array
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import inline

NEGLIGIBLE = np.float32(1e-12)
"""Flows that decayed any further would become subnormal numbers, which are slow."""
_ZERO = np.float32(0)


@inline
def larger(a: Any, b: Any) -> Any:
    """One instruction, where `max` also looks for NaN."""
    return a if a > b else b


@inline
def smaller(a: Any, b: Any) -> Any:
    return a if a < b else b


@inline
def leaving(outflows: tuple[Any, Any, Any, Any]) -> Any:
    east, west, south, north = outflows
    return (larger(east, _ZERO) + larger(west, _ZERO)) + (larger(south, _ZERO) + larger(north, _ZERO))


@inline
def fetch(table: Array, patch: int, first: int, end: int) -> None:
    """Ask for a part of a patch's row while there is arithmetic to do. A large sheet doesn't fit in the cache."""
    for at in range(first, end, 64 // table.itemsize):
        prefetch(table, patch * table.shape[1] + at)
