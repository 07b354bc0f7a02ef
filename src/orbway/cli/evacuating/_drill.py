"""One run of an evacuation: the people leave, queue and fill the shelters as the water rises."""

import dataclasses
import math
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.base._errors import LimitError
from orbway.base._progress import progress_bar
from orbway.cli._output import clock_time, long_progress
from orbway.cli.evacuating._town import Homes, Shelter
from orbway.cli.flooding._study import Flood
from orbway.simulation._clock import ticks_in
from orbway.simulation._forecast import Forecast
from orbway.simulation._simulation import Simulation
from orbway.simulation._tick_events import Events
from orbway.simulation.movers._crowd import MOVING
from orbway.world._core import core_of
from orbway.world._world import World, restore_world
from orbway.world._world_state import world_state

_GOLDEN = (math.sqrt(5) - 1) / 2
_ROUNDING = 1e-6
_TICKS, _MOST_TICKS = (5.0, 2.0, 1.0, 0.5), 10**7


class Fate(IntEnum):
    SAFE = 0
    NO_ROOM = 1
    """At a shelter that was full, with no other in reach."""
    CAUGHT = 2
    CUT_OFF = 3
    """With no way to a shelter, on ground that stays open."""
    ON_THE_WAY = 4
    """Or yet to leave, when time ran out."""


class Plan(NamedTuple):
    """Times are seconds from the flood's start."""

    flood: Flood
    dry: World
    forecast: Forecast | None
    homes: Homes
    shelters: list[Shelter]
    speed: float
    warning: float
    delays: list[float]
    tick_seconds: float | None
    """None leaves it to the cells' size."""

    @property
    def departures(self) -> Floats:
        """Steps of the golden ratio give every place an even spread, however few its people."""
        shares = (0.5 + _GOLDEN * np.arange(len(self.homes.starts))) % 1
        return np.asarray(self.warning + self.delays[0] + shares * (self.delays[-1] - self.delays[0]))


def put_off(forecast: Forecast, seconds: float) -> Forecast:
    """That of the same flood, begun so much later."""
    closes, rises = forecast.closes_by_level, forecast._rises.copy()
    rises["seconds"] += seconds
    closes = np.where(closes > 0, closes + seconds, 0)
    return dataclasses.replace(forecast, seconds=forecast.seconds + seconds, closes_by_level=closes, _rises=rises)


class Drill:
    """Arrays have an item for each person, and the movers' ids are their indices."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.departures, count = plan, plan.departures, len(plan.homes.starts)
        world = restore_world(world_state(plan.dry))
        tick = plan.tick_seconds or next((each for each in _TICKS if each * plan.speed <= world.cell_size), _TICKS[-1])
        self.sim = Simulation(
            world, threads=plan.flood.threads, flow="manning", tick_seconds=tick, rescue=False, crowding=True
        )
        self.sim._holds_water, self._water = True, None
        if plan.forecast:
            self._water = Simulation(
                world, threads=plan.flood.threads, flow="manning", tick_seconds=plan.forecast.tick_seconds
            )
            plan.flood.bring_water(self._water)
        self._dry_ticks = ticks_in(max(-self.departures.min(), 0), tick)
        """Before the flood."""
        self._ticks = self._dry_ticks + ticks_in(plan.flood.duration, tick)
        if self._ticks > _MOST_TICKS:
            raise LimitError(f"People would walk for over {_MOST_TICKS:,} ticks. Raise --tick-seconds.")
        self._closes = plan.forecast and put_off(plan.forecast, self._dry_ticks * tick)

        self.fates = np.full(count, Fate.ON_THE_WAY, np.int8)
        self.times = np.full(count, math.inf)
        """When each reached its shelter, or was caught."""
        self.shelters = np.full(count, -1)
        self.full_at = np.full(len(plan.shelters), math.inf)
        self._room = np.array([shelter.capacity for shelter in plan.shelters])
        self._is_desperate = np.zeros(count, bool)
        """Whether any shelter will do, since none with room is in reach."""

        self._doors = np.concatenate([shelter.cells for shelter in plan.shelters])
        self._owners = np.arange(len(plan.shelters)).repeat([len(shelter.cells) for shelter in plan.shelters])
        self._door_nodes = core_of(world).addressing.select("shelters", self._doors).nodes
        stays_open = closing_times(plan.forecast, world, self._doors) == math.inf
        self.is_flooded = np.bincount(self._owners, stays_open) == 0
        """For each shelter."""
        self._doors, self._owners, self._door_nodes = (
            each[stays_open] for each in (self._doors, self._owners, self._door_nodes)
        )

    @property
    def now(self) -> float:
        return (self.sim.tick - self._dry_ticks) * self.sim.tick_seconds

    @property
    def nodes(self) -> Array:
        return self.column("bodies", "node")

    def column(self, table: str, name: str) -> Array:
        """Without the copy that the movers' properties make."""
        roster = self.sim.movers._roster
        return np.asarray(getattr(roster, table)[name][: roster.count])

    def run(self, description: str, each_tick: Callable[["Drill"], None] = lambda _: None) -> None:
        """Until nobody is on the way, or the flood's time is up."""
        sim, plan, count = self.sim, self.plan, len(self.fates)
        self._send(sim.movers.spawn(plan.homes.starts, plan.speed, walker=plan.flood.walker))
        each_tick(self)

        def worded(done: int) -> str:
            return f"{count - done:,} of {count:,} people are still out after {clock_time(sim.tick * sim.tick_seconds)}"

        with long_progress(description, count, worded, is_even=False) as advance:
            advance(count - (moving := self._moving()))
            while moving and sim.tick < self._ticks:
                events = self._step()
                self._admit(events.arrived)
                self._reconsider(events.stuck)
                each_tick(self)
                moving, before = self._moving(), moving
                advance(before - moving)
        self._conclude()

    def wait_for_water(self, each_tick: Callable[["Drill"], None]) -> None:
        """After `run`, go on until the last is caught. That changes nobody's fate."""
        last = np.max(self.times, where=self.fates == Fate.CAUGHT, initial=self.now)
        with progress_bar(
            "Waiting for the water", ticks := ticks_in(last - self.now, self.sim.tick_seconds)
        ) as advance:
            for _ in range(ticks):
                self._step()
                each_tick(self)
                advance(1)

    @property
    def has_left(self) -> Bools:
        has_moved = (self.sim.movers.cells != self.plan.homes.starts).any(axis=1)
        return np.asarray(has_moved | (self.fates <= Fate.NO_ROOM))

    @property
    def set_out(self) -> Floats:
        """When those left who did."""
        return np.asarray(self.departures[self.has_left])

    def count(self, fate: Fate) -> int:
        return int(np.count_nonzero(self.fates == fate))

    def _step(self) -> Events:
        """The water keeps the forecast's ticks, since with others it would be a slightly different flood.

        Each of them runs once its start has come, which is when the people expect it.
        """
        if (water := self._water) is not None and self.now >= 0:
            water.step(math.floor(self.now / water.tick_seconds + _ROUNDING) + 1 - water.tick)
        return self.sim.step()

    def _moving(self) -> int:
        return int(np.count_nonzero(self.column("orders", "state") == MOVING))

    def _send(self, ids: Ints) -> None:
        has_room = self._room[self._owners] > 0
        self._is_desperate[ids] |= not has_room.any()
        for is_desperate, doors in (False, self._doors[has_room]), (True, self._doors):
            if len(doors) and len(some := ids[self._is_desperate[ids] == is_desperate]):
                depart = np.maximum(self.departures[some] - self.now, 0)
                self.sim.movers.send(some, any_of=doors, closes=self._closes, depart=depart)

    def _admit(self, ids: Ints) -> None:
        """News that a shelter is full reaches all who are making for it at once."""
        if not len(ids):
            return
        nodes, left, filled = self.nodes[ids], np.ones(len(ids), bool), False
        for shelter in np.unique(self._owners[np.isin(self._door_nodes, nodes)]).tolist():
            there = np.flatnonzero(left & np.isin(nodes, self._door_nodes[self._owners == shelter]))
            self.shelters[ids[there]] = shelter
            left[taken := there[: int(min(self._room[shelter], len(there)))]] = False
            self._room[shelter] -= len(taken)
            if len(taken) and not self._room[shelter]:
                self.full_at[shelter], filled = self.now, True
        self.fates[ids[~left]] = Fate.SAFE
        self.fates[ids[left & self._is_desperate[ids]]] = Fate.NO_ROOM
        self.times[ids[self.fates[ids] != Fate.ON_THE_WAY]] = self.now
        again: Bools = np.zeros(len(self.fates), bool)
        again[ids[left]] = True
        if filled:
            is_bound = ~np.isin(self.column("orders", "goal"), self._door_nodes[self._room[self._owners] > 0])
            again |= (is_bound | (self.departures > self.now)) & (self.column("orders", "state") == MOVING)
        self._send(np.flatnonzero(again & ~self._is_desperate & (self.fates == Fate.ON_THE_WAY)))

    def _reconsider(self, ids: Ints) -> None:
        is_caught = self.column("orders", "caught")[ids] != 0
        self.fates[ids[is_caught]], self.times[ids[is_caught]] = Fate.CAUGHT, self.now
        if not self._room[self._owners].all() and len(lost := ids[~is_caught & ~self._is_desperate[ids]]):
            self._is_desperate[lost] = True
            self._send(lost)

    def _conclude(self) -> None:
        """Those who have no way stay where they are, and the forecast tells what becomes of them."""
        closes = closing_times(self.plan.forecast, self.sim.world, self.sim.movers.cells)
        is_open = self.fates == Fate.ON_THE_WAY
        is_stuck = is_open & (self.column("orders", "state") != MOVING)
        self.fates[is_stuck] = np.where(closes[is_stuck] < math.inf, Fate.CAUGHT, Fate.CUT_OFF)
        early = max(self._water.tick_seconds - self.sim.tick_seconds, 0) if self._water else 0
        self.times[is_stuck] = np.maximum(closes[is_stuck] - early, 0)
        self.shelters[self.fates > Fate.NO_ROOM] = -1


def closing_times(forecast: Forecast | None, world: World, cells: Ints) -> Floats:
    if forecast is None:
        return np.full(len(cells), math.inf)
    return np.asarray(forecast.closes_by_level[cells[:, -1] - world.levels[0], *grid_index(world, cells)])


def grid_index(world: World, cells: Ints) -> tuple[Ints, ...]:
    *face, u, v, _ = cells.T
    left, top = (0, 0) if world.is_planet else world.origin
    return *face, v - top, u - left
