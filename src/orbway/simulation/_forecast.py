"""When each cell closes to a walker, and how deep, fast and dangerous its water gets."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Bytes, Floats, Ints, read_only
from orbway.base._public import public
from orbway.routing._cache import GraphCache
from orbway.routing._closes import COURSE, RISE, Foresight
from orbway.routing._walker import Walker
from orbway.runtime._kernels import kernel
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK
from orbway.store._terrain import Terrain
from orbway.world._core import core_of
from orbway.world._cost import BLOCKED
from orbway.world._world import World
from orbway.world.water_state._hazard import danger_in
from orbway.world.water_state._spans import WaterArrays


@public
@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Foresight):
    """What `Simulation.forecast` saw at the ends of its ticks. The arrays are read-only.

    The grids are shaped like the ground, and are of level 0. Routes and movers take it whole, as `closes`.
    """

    seconds: float
    """How far it looked ahead."""
    closes: Floats
    """The seconds until the walker first can't stand in each cell, or inf."""
    closes_by_level: Floats
    """The same for every level, from the lowest."""
    max_depth: Floats
    """The most metres of water over the bottom of each cell."""
    max_speed: Floats
    """The most metres a second of its water, while it is wet."""
    max_hazard: Bytes
    """Its highest `World.hazard`."""
    arrival: Floats
    """The seconds until it is first wet, with 1 cm of water: 0 if it is now, and inf if it stays dry."""
    times: Floats
    """The seconds of each row of `gauges`: 0, and the end of every tick. It is empty without any."""
    gauges: Floats
    """[time, gauge] is the metres of water over the bottom of each cell that was given as `gauges`."""
    gauge_speeds: Floats
    """The same for its metres a second."""
    walker: Walker
    """To whom cells close."""
    tick: int
    """That of the simulation when it was made. Its times count from then."""
    tick_seconds: float
    """The seconds between two of its looks."""
    _rises: Array

    def __repr__(self) -> str:
        closing = np.count_nonzero((self.closes > 0) & (self.closes < math.inf))
        return f"<Forecast of {self.seconds:,g} s: {closing:,} cells close, {self.max_depth.max():.3g} m deep at most>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """What an older one didn't record is empty."""
        vars(self).update({field.name: np.zeros(0) for field in fields(self)} | state)


class _Peaks(Struct):
    """[column], for level 0."""

    depth: Floats
    speed: Floats
    hazard: Bytes
    arrival: Floats


@kernel
def _note_peaks(terrain: Terrain, arrays: WaterArrays, peaks: _Peaks, patches: Ints, seconds: float) -> None:
    first = -terrain.layout.shape.lowest_level * terrain.layout.columns
    for patch in patches:
        for column in range(patch * CHUNK, (patch + 1) * CHUNK):
            depth, speed, hazard = danger_in(terrain, arrays, first + column)
            peaks.depth[column] = max(peaks.depth[column], depth)
            if hazard:
                peaks.speed[column], peaks.hazard[column] = (
                    max(peaks.speed[column], speed),
                    max(peaks.hazard[column], hazard),
                )
                peaks.arrival[column] = min(peaks.arrival[column], seconds)


@kernel
def _note_costs(costs: Bytes, dearest: Bytes, closes: Floats, course: Array, seconds: float) -> None:
    """Of more rises than a course holds, the first two become one, at the earlier time and the higher cost."""
    for node in range(len(costs)):
        cost, before = costs[node], dearest[node]
        if cost == before or before == BLOCKED or BLOCKED < cost < before:
            continue
        dearest[node], cell = cost, course[node]
        if cost == BLOCKED:
            closes[node] = seconds
            continue
        index = int(cell.costs[0] != BLOCKED)
        if cell.costs[1] != BLOCKED:
            cell.costs[0] = cell.costs[1]
        cell.rises[index], cell.costs[index] = seconds, cost


@kernel
def _read_gauges(terrain: Terrain, arrays: WaterArrays, nodes: Ints, out: Floats) -> None:
    for index, node in enumerate(nodes):
        out[0, index], out[1, index], _ = danger_in(terrain, arrays, node)


class FloodWatch:
    """Keeps the record of a whole world that a simulation is changing. `gauges` are nodes."""

    def __init__(self, world: World, walker: Walker, tick: int, tick_seconds: float, gauges: Ints = NO_INTS) -> None:
        self._about = walker, tick, tick_seconds
        self._store, self._water_store = store, _ = core_of(world).store, core_of(world).water
        self._cache, self._version, self._seconds = GraphCache(world, walker), -1, 0.0
        self._cache.update(complete=True)
        self._dearest = self._cache.tables.graph.cost.copy()
        """BLOCKED once it has closed."""
        self._course = np.zeros(store.nodes, COURSE)
        self._closes, self._course["rises"] = np.where(self._dearest, math.inf, 0), math.inf
        columns = store.columns
        self._peaks = _Peaks(
            np.zeros(columns), np.zeros(columns), np.zeros(columns, np.uint8), np.full(columns, math.inf)
        )
        self._stirred = self._water_store.changed.subscribe()
        self._stirred.posts.append(store.loaded_patches())
        self._gauges, self._reading = np.array(gauges), np.zeros((2, len(gauges)))
        self._times: list[float] = []
        self._readings: list[Floats] = []
        self.look(0.0)

    def look(self, seconds: float) -> None:
        """Note how things stand at a time."""
        store, water_store, self._seconds = self._store, self._water_store, seconds
        if self._version != store.version:
            self._cache.update(complete=True)
            _note_costs(self._cache.tables.graph.cost, self._dearest, self._closes, self._course, float(seconds))
            self._version = store.version
        if self._stirred and water_store.used:
            _note_peaks(store.terrain, water_store.arrays, self._peaks, self._stirred.take(), float(seconds))
            if len(self._gauges):
                self._reading = np.empty_like(self._reading)
                _read_gauges(store.terrain, water_store.arrays, self._gauges, self._reading)
        if len(self._gauges):
            self._times.append(seconds)
            self._readings.append(self._reading)

    def forecast(self) -> Forecast:
        store, peaks = self._store, self._peaks
        closes = read_only(np.stack([store.to_grid(level) for level in self._closes.reshape(-1, store.columns)]))
        readings: Array = np.reshape(self._readings, (len(self._times), *self._reading.shape))
        grids = [store.to_grid(each) for each in (peaks.depth, peaks.speed, peaks.hazard, peaks.arrival)]
        series = [np.array(self._times), readings[:, 0].copy(), readings[:, 1].copy()]
        risen = np.flatnonzero(self._course["costs"][:, 0])
        rises, course = np.empty(len(risen), RISE), self._course[risen]
        rises["cell"], rises["seconds"], rises["costs"] = store.lasting_numbers(risen), course["rises"], course["costs"]
        parts: list[Any] = [
            closes[-store.shape.lowest_level],
            closes,
            *map(read_only, grids + series),
            *self._about,
            rises,
        ]
        return Forecast(self._seconds, *parts)
