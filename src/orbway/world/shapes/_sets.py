"""Sets of cells as sorted arrays. NumPy's own functions hash them, which takes ten times as long."""

import numpy as np

from orbway.base._arrays import Array, Bools, Ints


def merged(*parts: Ints) -> Ints:
    """In order, and each once."""
    items = np.sort(np.concatenate([np.empty(0, np.int64), *parts]))
    return np.asarray(items[np.diff(items, prepend=items[:1] - 1) != 0])


def among(items: Array, ordered: Array) -> Bools:
    return np.asarray(ordered.searchsorted(items, "right") > ordered.searchsorted(items))
