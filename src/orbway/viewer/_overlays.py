"""The sandbox's overlays: one byte for each cell, what the legend needs, and what the pointer says of a cell."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from orbway._arrays import Array, Bytes, Ints
from orbway.geometry._cubesphere import cells_to_directions
from orbway.render._costs import CostScale
from orbway.render._palette import island_color_indices
from orbway.routing._walker import WALKING_SPEED, penalties_of
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.store._tiles import AIR, SOIL, WALL
from orbway.viewer._islands import Islands
from orbway.viewer._pacer import Pacer
from orbway.viewer._walkers import Walkers
from orbway.world._core import core_of
from orbway.world._cost import MIN_CELL_COST

OVERLAYS = ("none", "cost", "walkability", "islands", "flow", "reach", "chunks")

_WALKABLE, _TOO_STEEP, _BLOCKED = 1, 2, 3
_USUAL_COSTS = CostScale(MIN_CELL_COST, 20)
"""The scale holds at least these, so that it stays put while the weather comes and goes."""
_HEADINGS = 255
_ENTRANCE = 128
_MARK_STEPS, _MARK_SECONDS = 7, 3.0
"""A rebuilt chunk's mark fades in this many steps, over this long."""
_MOST_BANDS = 8
_ROUND_SECONDS = [
    *(1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(3600 * hours for hours in (1, 2, 3, 6, 12)),
]


@dataclass
class _Drawing:
    values: Array
    """[node]"""
    reading: Callable[[int], dict[str, Any]] = lambda _: {}
    """What it shows at a node, beyond what is said of every cell."""
    legend: dict[str, Any] = field(default_factory=dict)


def _band_seconds(longest: float) -> float:
    """A round time, of which a few cover `longest`."""
    least = longest / _MOST_BANDS
    if _ROUND_SECONDS[0] / 2 < least <= _ROUND_SECONDS[-1]:
        return next(seconds for seconds in _ROUND_SECONDS if seconds >= least)
    unit = 86400 if least > 1 else 1
    power = unit * 10.0 ** math.floor(math.log10(least / unit)) if least else 1.0
    return next(times * power for times in (1, 2, 5, 10) if times * power >= least)


class Overlays:
    def __init__(self, walkers: Walkers) -> None:
        self._walkers, self._world = walkers, walkers.navigator.world
        self._store = core_of(self._world).store
        self.name = "none"
        self.origin: int | None = None
        """The node from which the reach is measured."""
        self._drawing = _Drawing(np.zeros(self._store.nodes, np.uint8))
        self._version, self._pacer = -1, Pacer()
        self._rebuilds: Ints | None = None
        self._rebuilt_at = np.full(self._store.nodes // CHUNK, -math.inf)

    def choose(self, name: str) -> None:
        self.name, self._version, self._rebuilds = name, -1, None
        self._pacer.hurry()

    def values(self) -> Bytes:
        """[node] for the chosen overlay. It is the same array as before unless something may have changed."""
        version = self._store.version
        fading = self.name == "chunks" and time.monotonic() < self._rebuilt_at.max() + 2 * _MARK_SECONDS
        stale = self._version < 0 or (self.name != "none" and (version != self._version or fading))
        if stale and self._pacer.is_due:
            with self._pacer.working():
                drawing = getattr(self, f"_{self.name}")()
                self._version, self._drawing = version, replace(drawing, values=drawing.values.astype(np.uint8))
        return self._drawing.values

    @property
    def legend(self) -> dict[str, Any]:
        return self._drawing.legend

    def reading(self, node: int) -> dict[str, Any]:
        self.values()
        return self._drawing.reading(node)

    def _by_node(self, on_level: Callable[[int], Array]) -> Array:
        return np.concatenate([self._store.from_grid(on_level(level)) for level in self._world.levels])

    def _none(self) -> _Drawing:
        return _Drawing(np.zeros(self._store.nodes, np.uint8))

    def _cost(self) -> _Drawing:
        """Costs times friction don't fit a byte, so with friction they are sent as shades of the scale."""
        navigator = self._walkers.navigator
        costs = self._by_node(lambda level: navigator._cell_costs(level=level))
        nodes = np.flatnonzero(costs)
        shown = costs[nodes] * (1.0 if navigator.walker.boat else self._store.friction_of(nodes))
        held = shown if self._store.has_friction and len(shown) else np.append(shown, _USUAL_COSTS)
        scale = CostScale(float(held.min()), float(max(held.max(), 2 * held.min())))
        if self._store.has_friction:
            costs[nodes] = scale.shades(shown)
        return _Drawing(costs, legend={"costs": scale})

    def _walkability(self) -> _Drawing:
        navigator, world, store = self._walkers.navigator, self._world, self._store
        walker, tiles = navigator.walker, store.terrain.tile
        is_steep = (world.slope(rule=walker.slope_rule) > walker.max_slope) & (not walker.boat)
        values = self._by_node(
            lambda level: np.where(
                navigator.is_walkable(level=level),
                _WALKABLE,
                np.where(is_steep & (world.move_cost(level=level) > 0), _TOO_STEEP, _BLOCKED),
            )
        )
        # Open air above the ground is left unmarked, so that the level below shows through.
        below = tiles[store.first_node(0) : -store.columns]
        values[store.first_node(1) :][(tiles[store.first_node(1) :] == AIR) & ((below < SOIL) | (below > WALL))] = 0
        names = {_WALKABLE: "walkable", _TOO_STEEP: "too steep", _BLOCKED: "blocked", 0: "open air"}
        values = values.astype(np.uint8)
        return _Drawing(values, lambda node: {"walkability": names[values[node]]})

    def _islands(self) -> _Drawing:
        islands = Islands(self._walkers.navigator)
        numbers = islands.numbers

        def reading(node: int) -> dict[str, Any]:
            return {"island": {"number": numbers[node], "of": islands.count, "cells": islands.sizes[numbers[node]]}}

        return _Drawing(np.where(numbers > 0, 1 + island_color_indices(numbers), 0), reading, {"count": islands.count})

    def _flow(self) -> _Drawing:
        """0 where water would stay, else 1 to 255 for its heading, which turns from east toward south."""

        def on_level(level: int) -> Array:
            flow = self._world.flow_direction(level=level)
            east, south = (np.einsum("...i,...i->...", flow, axis) for axis in self._compass)
            headings = 1 + np.rint(np.arctan2(south, east) / (2 * math.pi) * _HEADINGS).astype(int) % _HEADINGS
            return np.where(np.hypot(east, south) > 1e-6, headings, 0).astype(np.uint8)

        values = self._by_node(on_level)
        return _Drawing(values, lambda node: {"heading": (values[node] - 1.0) / _HEADINGS if values[node] else None})

    @cached_property
    def _compass(self) -> tuple[Array, Array]:
        """East and south at each cell. The page's shaders have the same."""
        if not self._world.is_planet:
            return np.array([1.0, 0, 0]), np.array([0, 1.0, 0])
        face, v, u = np.indices(self._world.shape)
        zenith = cells_to_directions(face, u, v, self._store.shape.width)
        # The nudge gives a pole an east.
        east = np.cross((0, 1.0, 0), zenith) + np.array([1e-6, 0, 0])
        east /= np.linalg.norm(east, axis=-1, keepdims=True)
        return east.astype(np.float32), np.cross(east, zenith).astype(np.float32)

    def _reach(self) -> _Drawing:
        """Isochrones: 0 out of reach, else the number of the band of time, from 1."""
        if self.origin is None:
            return self._none()
        navigator, origin = self._walkers.navigator, self._store.cells_of(np.array(self.origin))
        if obstacle := navigator.why_blocked(origin):
            return replace(self._none(), legend={"blocked": obstacle})
        walker = navigator.walker
        # A cost is a time only without the factors of zones.
        if penalties_of(walker).keys() & self._world.zones.keys():
            forbidden = {name: None for name, factor in walker.avoid.items() if factor is None}
            navigator = self._walkers.navigator_of(replace(walker, avoid=forbidden))
        costs = navigator.cost_field(origin, direction="from", any_angle=walker.diagonals)
        by_level = [self._store.from_grid(costs.cost_at(level=level), math.inf) for level in self._world.levels]
        seconds = np.concatenate(by_level) / WALKING_SPEED
        reached = np.isfinite(seconds)
        band = _band_seconds(float(seconds[reached].max()))
        values = np.where(reached, np.maximum(np.ceil(seconds / band), 1), 0)
        return _Drawing(values, lambda node: {"reach": seconds[node]}, {"band": band, "bands": int(values.max())})

    def _chunks(self) -> _Drawing:
        navigator = self._walkers.navigator
        entrances, rebuilds = navigator._entrances(), navigator._rebuild_counts()
        now = time.monotonic()
        if self._rebuilds is not None:
            self._rebuilt_at[rebuilds != self._rebuilds] = now
        self._rebuilds = rebuilds
        marks = np.ceil(_MARK_STEPS * np.maximum(1 - (now - self._rebuilt_at) / _MARK_SECONDS, 0))
        values = np.repeat(marks.astype(np.uint8), CHUNK)
        values[core_of(self._world).addressing.nodes_of(entrances)] |= _ENTRANCE
        return _Drawing(
            values,
            lambda node: {"chunk": {"builds": rebuilds[node >> CHUNK_BITS], "isEntrance": values[node] >= _ENTRANCE}},
        )
