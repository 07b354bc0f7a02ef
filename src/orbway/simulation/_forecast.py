"""When each cell closes to a walker, and how deep its water gets."""

import math
from dataclasses import dataclass

import numpy as np

from orbway.base._arrays import Floats, read_only
from orbway.base._public import public
from orbway.routing._cache import GraphCache
from orbway.routing._walker import Walker
from orbway.store._layout import CHUNK
from orbway.world._core import core_of
from orbway.world._cost import BLOCKED
from orbway.world._world import World
from orbway.world.water_state._queries import water_depths


@public
@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What `Simulation.forecast` saw at the ends of its ticks. The grids are read-only."""

    seconds: float
    """How far it looked ahead."""
    closes: Floats
    """Shaped like the ground: the seconds until the walker first can't stand in each cell of level 0, or inf."""
    closes_by_level: Floats
    """The same for every level, from the lowest."""
    max_depth: Floats
    """Shaped like the ground: the most metres of water over the bottom of each cell of level 0."""

    def __repr__(self) -> str:
        closing = np.count_nonzero((self.closes > 0) & (self.closes < math.inf))
        return f"<Forecast of {self.seconds:,g} s: {closing:,} cells close, {self.max_depth.max():.3g} m deep at most>"


class FloodWatch:
    """Keeps the record of a whole world that a simulation is changing."""

    def __init__(self, world: World, walker: Walker) -> None:
        self._store, self._water_store = core_of(world).store, core_of(world).water
        self._cache, self._version, self._seconds = GraphCache(world, walker), -1, 0.0
        self._closes = np.full(self._store.nodes, math.inf)
        self._open = np.ones(self._store.nodes, np.bool_)
        self._most = np.zeros(self._store.nodes, np.int64)
        self.look(0.0)

    def look(self, seconds: float) -> None:
        """Note how things stand at a time."""
        store, self._seconds = self._store, seconds
        if self._version != store.version:
            self._cache.update(complete=True)
            closing = np.flatnonzero(self._open & (self._cache.tables.graph.cost == BLOCKED))
            self._closes[closing], self._open[closing], self._version = seconds, False, store.version
        if self._water_store.used:
            arrays, most = self._water_store.arrays, self._most.reshape(-1, CHUNK)
            chunks = store.chunks_of(np.flatnonzero(arrays.wet | arrays.stirred))
            most[chunks] = np.maximum(most[chunks], arrays.volume.reshape(-1, CHUNK)[chunks])

    def forecast(self) -> Forecast:
        store, depths = self._store, np.zeros(self._store.columns)
        at_their_deepest = self._water_store.arrays.replaced(volume=self._most)
        water_depths(store.terrain, at_their_deepest, np.arange(store.columns) + store.first_node(0), depths)
        closes = read_only(np.stack([store.to_grid(level) for level in self._closes.reshape(-1, store.columns)]))
        return Forecast(self._seconds, closes[-store.shape.lowest_level], closes, read_only(store.to_grid(depths)))
