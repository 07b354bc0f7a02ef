"""What a cell can hold."""

from enum import IntEnum

import numpy as np

from orbway._arrays import Array


class Tile(IntEnum):
    """The content of a cell. Ramps are named for their high side. The numbers are stored, so they are fixed."""

    AIR = 0
    SOIL = 1
    ROCK = 2
    WALL = 3
    BUSH = 4
    FLOOR = 5
    DOOR = 6
    LADDER = 7
    RAMP_N = 8
    RAMP_E = 9
    RAMP_S = 10
    RAMP_W = 11


# Plain integers for kernels. A ramp's high side is the direction `tile - FIRST_RAMP`.
AIR, SOIL, ROCK, WALL, BUSH, FLOOR, DOOR, LADDER, FIRST_RAMP = (int(tile) for tile in list(Tile)[:9])

PLAIN_COST = 10


def grid_costs_to_cells(costs: Array) -> tuple[Array, Array]:
    """The tiles and base costs that a cost grid stands for: 0 is a wall, and 10 is ground with no cost of its own."""
    return (costs == 0) * np.uint8(WALL), costs * (costs != PLAIN_COST)
