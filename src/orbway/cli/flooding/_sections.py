"""Where along a line across a valley its river comes in."""

import math

import numpy as np

from orbway.base._arrays import Floats
from orbway.cli._places import Cell
from orbway.world._world import World

_HALVINGS = 40


def shares_across(world: World, cells: list[Cell], peak: float) -> Floats | None:
    """Each cell's share of a river, as at critical flow, which covers no more ground than any slower flow does.

    None unless that leaves both ends of the line dry: one along a river, or over a plain, is no valley.
    """
    rows = np.array(cells)
    beds, along = world.ground(rows), rows[:, np.ptp(rows, axis=0).argmax()]
    needed = peak / (world.cell_size * math.sqrt(world.gravity))
    low, high = beds.min(), beds.min() + needed ** (2 / 3)
    for _ in range(_HALVINGS):
        level = (low + high) / 2
        low, high = (level, high) if (np.maximum(level - beds, 0) ** 1.5).sum() < needed else (low, level)
    flows: Floats = np.maximum(high - beds, 0) ** 1.5
    return flows / flows.sum() if flows.any() and not flows[[along.argmin(), along.argmax()]].any() else None
