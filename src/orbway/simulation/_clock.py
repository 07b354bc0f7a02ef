"""The length of a tick."""

import math

GAME_TICK = 1 / 60
SHORTEST_TICK, LONGEST_TICK = 0.001, 3600


def ticks_in(seconds: float, tick_seconds: float) -> int:
    """How many ticks cover a time. One that is a whole number of them takes no more because its floats fall short."""
    return math.ceil(seconds / tick_seconds * (1 - 1e-12))


def ticks_between(game_ticks: int, tick_seconds: float) -> int:
    """How often to do what a game does once in `game_ticks`. A power of two gives a power of two.

    Longer ticks do it after fewer of them, so that it keeps to real time, and at last in every one.
    """
    return max(game_ticks >> max(round(math.log2(tick_seconds / GAME_TICK)), 0), 1)
