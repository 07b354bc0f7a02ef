"""The array types, defined once."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Array = NDArray[Any]

_A = TypeVar("_A", bound=Array)


def read_only(array: _A) -> _A:
    """Lock `array` against writes, and return it."""
    array.flags.writeable = False
    return array
