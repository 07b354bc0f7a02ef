"""How much ground some cells cover."""

from typing import Any

import numpy as np

from orbway.base._arrays import Array, Floats
from orbway.world._world import World


def _cell_areas(world: World) -> Floats:
    """Square metres, in an array that broadcasts to the ground's shape."""
    if not world.is_planet:
        return np.array(world.cell_size**2)
    cells = world.shape[-1]
    secants = 1 + np.tan((np.arange(cells) + 0.5) * np.pi / (2 * cells) - np.pi / 4) ** 2
    return np.asarray(world.cell_size**2 * secants * secants[:, None] / (secants + secants[:, None] - 1) ** 1.5)


def extent_of(world: World, mask: Array) -> dict[str, Any]:
    """The count and the area of some cells. Those of a lazy planet come as a list, which gives no area."""
    area = (
        None if world.is_lazy and world.is_planet else np.broadcast_to(_cell_areas(world), mask.shape).sum(where=mask)
    )
    return {"cells": np.count_nonzero(mask), "area": area}


def extents_of(world: World, allocation: Array, count: int) -> list[dict[str, Any]]:
    owners, areas = allocation.ravel() + 1, np.broadcast_to(_cell_areas(world), allocation.shape).ravel()
    sums = (np.bincount(owners, weights, count + 1)[1:].tolist() for weights in (None, areas))
    return [{"cells": cells, "area": area} for cells, area in zip(*sums, strict=True)]
