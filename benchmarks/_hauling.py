"""Colonists haul through a flat voxel world while it is dug, built in and flooded."""

import time
from typing import NamedTuple

import numpy as np

import orbway as ow

_SPEED, _EDIT_EVERY, _REVIEW_EVERY = 4.0, 6, 300
_SPRINGS, _SPRING_RATE = 8, 4.0
_LONGEST_HAUL = 120
"""Cells along each axis."""


class Haul(NamedTuple):
    loads: int
    edits: int
    flooded: float
    """Cubic metres."""
    in_solids: int
    """Colonists found there, summed over all ticks."""
    left_behind: int
    """Those that had a way, and stood stuck for five seconds or hadn't arrived in the end."""
    tick_seconds: np.ndarray


def _in_solids(sim: ow.Simulation) -> int:
    world, movers = sim.world, sim.movers
    feet = np.floor(movers.positions + np.array([0.5, 0.5, 1e-9])).astype(int)
    return int(((world.tile(movers.cells) == ow.Tile.ROCK) | (world.tile(feet) == ow.Tile.ROCK)).sum())


def _with_a_way(sim: ow.Simulation, rows: np.ndarray) -> set[int]:
    cells, goals = sim.movers.cells, sim.movers.goals
    return {row for row in rows.tolist() if sim.navigator.reachable(cells[row], goals[row])}


def haul(world: ow.World, places: np.ndarray, colonists: int, seconds: int) -> Haul:
    """`places` are rows of cells that are joined at first. After `seconds`, the last loads are brought home."""
    random, sim = np.random.default_rng(0), ow.Simulation(world)
    movers, ticks, last = sim.movers, [], 60 * seconds

    def send_on(ids: np.ndarray) -> None:
        for id, cell in zip(ids, movers.cells[ids], strict=True):
            some = random.choice(places, 64)
            movers.send(id, some[np.argmax(np.abs(some - cell).max(axis=1) < _LONGEST_HAUL)])

    def edit() -> None:
        """Under a colonist, on it or beside it."""
        cell = random.choice(movers.cells) + random.integers(-1, 2, 3) * (2, 2, 1)
        cell = np.clip(cell, 0, (world.shape[1] - 1, world.shape[0] - 1, world.levels[-3]))
        world.paint(cell, ow.Tile.AIR if random.random() < 0.7 else ow.Tile.ROCK)

    send_on(movers.spawn(random.choice(places, colonists), _SPEED))
    springs = {tuple(cell) for cell in random.choice(places, _SPRINGS).tolist()}
    for cell in springs:
        world.add_spring(cell, _SPRING_RATE)
    loads = in_solids = left_behind = 0
    waiting: set[int] = set()
    while sim.tick < last or (sim.tick < 2 * last + 3600 and (movers.states == ow.MoverState.MOVING).any()):
        if sim.tick < last and sim.tick % _EDIT_EVERY == 0:
            edit()
        for cell in springs if sim.tick == last else ():
            world.remove_spring(cell)
        began = time.perf_counter()
        arrived = sim.step().arrived
        ticks.append(time.perf_counter() - began)
        loads, in_solids = loads + len(arrived), in_solids + _in_solids(sim)
        if sim.tick < last:
            send_on(arrived)
        if sim.tick % _REVIEW_EVERY == 0:
            stuck = np.flatnonzero(movers.states == ow.MoverState.STUCK)
            before, waiting = waiting, _with_a_way(sim, stuck)
            left_behind += len(before & waiting)
            if sim.tick < last:
                send_on(np.setdiff1d(stuck, list(waiting)).astype(int))
    left_behind += len(_with_a_way(sim, np.flatnonzero(movers.states != ow.MoverState.ARRIVED)))
    return Haul(loads, last // _EDIT_EVERY, sim.water.volume * sim.water.unit, in_solids, left_behind, np.array(ticks))
