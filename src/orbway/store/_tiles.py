"""What a cell can hold."""

from enum import IntEnum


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
