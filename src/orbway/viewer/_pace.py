"""How fast the sandbox's time goes. Real ground is shown in time lapse, as its floods take hours."""

from orbway.simulation._clock import GAME_TICK
from orbway.simulation._simulation import Simulation
from orbway.world._world import World

_REAL_TICKS = {5: 0.1, 500: 1.0, 5000: 10.0}
"""The seconds of a tick, for cells under so many metres. Water then crosses about as much of a cell in each."""
_LONGEST_TICK = 60.0
_SPEEDS = (0.25, 1, 4, 16)


def tick_seconds_for(world: World) -> float:
    if not world.is_real:
        return GAME_TICK
    return next((seconds for width, seconds in _REAL_TICKS.items() if world.cell_size < width), _LONGEST_TICK)


def pace_of(sim: Simulation) -> int:
    """The simulated seconds that one second shows at the usual speed. Movers and springs are slower by as much."""
    return max(round(sim.tick_seconds / GAME_TICK), 1) if sim.world.is_real else 1


def speeds_for(sim: Simulation) -> list[float]:
    """Those on offer, as multiples of real time."""
    return sorted({1, *(speed * pace_of(sim) for speed in _SPEEDS)})
