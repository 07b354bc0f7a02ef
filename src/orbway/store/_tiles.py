"""What a cell can hold."""

from enum import IntEnum

import numpy as np

from orbway.base._arrays import Array
from orbway.base._public import public


@public
class Tile(IntEnum):
    """The content of a cell. Ramps are named for their high side. The numbers are stored, so they are fixed."""

    AIR = 0
    """Open space. Over something solid it is plain ground, at a cost of 10."""
    SOIL = 1
    """A solid that rain turns to mud for those who walk on it."""
    ROCK = 2
    """A solid that never gets muddy. A hole reads as this."""
    WALL = 3
    """A built solid, which never gets muddy. A cost of 0 or inf makes one."""
    BUSH = 4
    """Undergrowth, at a cost of 14."""
    FLOOR = 5
    """A floor or a road, at a cost of 8. It needs nothing below, holds water, and never gets muddy."""
    DOOR = 6
    """Lets walkers through at a cost of 10, and holds water back."""
    LADDER = 7
    """Costs 10, and needs nothing below. Walkers climb between two that are one above the other."""
    RAMP_N = 8
    """Leads one level up toward −y, or −v on a planet. A ramp costs 10, and is entered only along its axis."""
    RAMP_E = 9
    """Leads one level up toward +x, or +u on a planet."""
    RAMP_S = 10
    """Leads one level up toward +y, or +v on a planet."""
    RAMP_W = 11
    """Leads one level up toward −x, or −u on a planet."""


# Plain integers for kernels. A ramp's high side is the direction `tile - FIRST_RAMP`.
AIR, SOIL, ROCK, WALL, BUSH, FLOOR, DOOR, LADDER, FIRST_RAMP = (int(tile) for tile in list(Tile)[:9])

PLAIN_COST = 10


def grid_costs_to_cells(costs: Array) -> tuple[Array, Array]:
    """The tiles and base costs that a cost grid stands for: 0 is a wall, and 10 is ground with no cost of its own."""
    return (costs == 0) * np.uint8(WALL), costs * (costs != PLAIN_COST)
