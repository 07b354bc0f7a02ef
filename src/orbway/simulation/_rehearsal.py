"""Compiling what a first tick needs on a toy world, where Ctrl-C can end it. In the real tick it would have to wait."""

import functools
from typing import TYPE_CHECKING

from orbway.runtime._interrupts import abandonable
from orbway.water._levelling import PERIOD
from orbway.world._world import World

if TYPE_CHECKING:
    from orbway.simulation._simulation import Simulation

LONG = 160
"""Cells enough for a route to be found over the hierarchy."""
_SHORT = 8


@functools.cache
@abandonable
def rehearse_water(simulation: "type[Simulation]", flow: str) -> None:
    toy = simulation(World.flat(_SHORT, 1), threads=1, flow=flow)
    toy.water.add_source((0, 0), 1.0)
    for _ in range(PERIOD):
        toy._run_tick()


@functools.cache
@abandonable
def rehearse_movers(simulation: "type[Simulation]", over_hierarchy: bool) -> None:
    length = LONG if over_hierarchy else _SHORT
    toy = simulation(World.flat(length, 1), threads=1)
    toy.movers.send(toy.movers.spawn((0, 0)), (length - 1, 0))
    toy._run_tick()
    toy._run_tick()


@functools.cache
@abandonable
def rehearse_bodies(simulation: "type[Simulation]") -> None:
    toy = simulation(World.flat(_SHORT, 1), threads=1)
    toy.movers.send(toy.movers.spawn((0, 0), radius=0.5), (_SHORT - 1, 0))
    toy._run_tick()
