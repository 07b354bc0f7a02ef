"""The sandbox's overlays: one byte for each cell, what the legend needs, and what the pointer says of a cell."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Bools, Bytes, Ints
from orbway.geometry._cubesphere import cells_to_directions
from orbway.render._costs import CostScale
from orbway.render._palette import island_color_indices
from orbway.routing._field import CostField
from orbway.routing._journey_time import unpenalised
from orbway.routing._walker import WALKING_SPEED
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.store._tiles import AIR, SOIL, WALL
from orbway.viewer._clearings import walking_reach
from orbway.viewer._evacuation import Evacuation
from orbway.viewer._islands import Islands
from orbway.viewer._pacer import Pacer
from orbway.viewer._viewshed import EYE_HEIGHTS, Viewshed
from orbway.viewer._walkers import Walkers
from orbway.world._core import core_of
from orbway.world._cost import MIN_CELL_COST
from orbway.world.water_state._hazard import MOST_HAZARD

OVERLAYS = ("none", "cost", "walkability", "islands", "flow", "reach", "sight", "hazard", "departures", "chunks")
_LAZY_REACH = 200
"""The plain steps to which isochrones go in a lazy world."""

_WALKABLE, _TOO_STEEP, _BLOCKED = 1, 2, 3
_USUAL_COSTS = CostScale(MIN_CELL_COST, 20)
"""The scale holds at least these, so that it stays put while the weather comes and goes."""
_TOO_LATE, _STAYS_OPEN = 254, 255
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
    """For each of the nodes that it is of."""
    reading: Callable[[int], dict[str, Any]] = lambda _: {}
    """What it shows at one of those, by its index, beyond what is said of every cell."""
    legend: dict[str, Any] = field(default_factory=dict)


def _band_seconds(longest: float) -> float:
    """A round time, of which a few cover `longest`."""
    least = longest / _MOST_BANDS
    if _ROUND_SECONDS[0] / 2 < least <= _ROUND_SECONDS[-1]:
        return next(seconds for seconds in _ROUND_SECONDS if seconds >= least)
    unit = 86400 if least > 1 else 1
    power = unit * 10.0 ** math.floor(math.log10(least / unit)) if least else 1.0
    return next(times * power for times in (1, 2, 5, 10) if times * power >= least)


def _banded(seconds: Array, longest: float) -> tuple[Array, dict[str, Any]]:
    """The number of the band of each time, from 1, and what the legend needs."""
    band = _band_seconds(longest)
    bands = max(math.ceil(round(longest / band, 9)), 1)
    return np.clip(np.ceil(seconds / band), 1, bands), {"band": band, "bands": bands}


class Overlays:
    """A whole world's is drawn at once, and a lazy or a voxel world's for the nodes that are asked for."""

    def __init__(self, walkers: Walkers, map_scale: CostScale, evacuation: Evacuation) -> None:
        self._walkers, self._world, self._map_scale = walkers, walkers.navigator.world, map_scale
        self._store, self._evacuation = core_of(self._world).store, evacuation
        self._is_at_once = self._store.is_whole and not self._store.is_voxel
        is_offered = {"islands": self._store.is_whole, "departures": self._store.is_whole, "chunks": self._is_at_once}
        self.offered = [name for name in OVERLAYS if is_offered.get(name, True)]
        self.name = "none"
        self.origin: int | None = None
        """The node from which the reach is measured, and over which the eye is."""
        self.eye_height: float = EYE_HEIGHTS[0]
        self._drawing = _Drawing(np.zeros(0, np.uint8))
        self._shown: object = None
        """The `_moment` of the drawing."""
        self._revision, self._pacer = 0, Pacer()
        self._times: tuple[CostField, float | None] | None = None
        """The field of the isochrones, and its bound."""
        self._known_islands: Islands | None = None
        self._viewshed: Viewshed | None = None
        self._rebuilds: Ints | None = None
        self._rebuilt_at = np.full(self._store.nodes // CHUNK, -math.inf)

    def choose(self, name: str) -> None:
        self.name, self._shown, self._rebuilds = _checks.choice("name", name, self.offered), None, None
        self._pacer.hurry()

    def revision(self) -> int:
        """Catch up with the world, if that is due. The number grows whenever something may have changed."""
        store, moment = self._store, self._moment()
        fading = self.name == "chunks" and time.monotonic() < self._rebuilt_at.max() + 2 * _MARK_SECONDS
        if (moment != self._shown or fading) and self._pacer.is_due:
            with self._pacer.working():
                self._shown, self._revision = moment, self._revision + 1
                self._times = self._known_islands = self._viewshed = None
                self._drawing = self._drawn(np.arange(store.nodes * self._is_at_once))
        return self._revision

    def values(self) -> Bytes:
        """[node] of a whole world. It is the same array as before unless something may have changed."""
        self.revision()
        return self._drawing.values

    def values_at(self, nodes: Ints) -> Bytes:
        """Of a lazy or a voxel world."""
        return self._drawn(nodes).values

    @property
    def legend(self) -> dict[str, Any]:
        return self._drawing.legend

    def reading(self, node: int) -> dict[str, Any]:
        self.revision()
        return self._drawing.reading(node) if self._is_at_once else self._drawn(np.array([node])).reading(0)

    def _moment(self) -> object:
        """Differs whenever the chosen overlay may."""
        match self.name:
            case "none":
                return 0
            case "hazard":
                water = core_of(self._world).water
                return self._store.version, water.clock, dict(water.ledger)
            case "departures":
                return self._evacuation.departures, self._evacuation.seconds_used, self._evacuation.waits
        return self._store.version

    def _drawn(self, nodes: Ints) -> _Drawing:
        drawing: _Drawing = getattr(self, f"_{self.name}")(nodes)
        return replace(drawing, values=drawing.values.astype(np.uint8))

    def _read(self, read: Callable[..., Array], nodes: Ints, fill: float = 0) -> Array:
        """What a function of `cells` and `level` gives at `nodes`. A whole world is read by its grids."""
        if self._is_at_once:
            return np.concatenate([self._store.from_grid(read(None, level=at), fill) for at in self._world.levels])
        return read(self._store.cells_of(nodes), level=None)

    def _are_aloft(self, nodes: Ints) -> Bools:
        """Open air above the ground is left unmarked, so that the level below shows through."""
        store, tiles = self._store, self._store.terrain.tile
        found = (nodes >= store.first_node(1)) & (tiles[nodes] == AIR)
        below = tiles[nodes[found] - store.columns]
        found[found] = (below < SOIL) | (below > WALL)
        return np.asarray(found)

    def _none(self, nodes: Ints) -> _Drawing:
        return _Drawing(np.zeros(len(nodes), np.uint8))

    def _cost(self, nodes: Ints) -> _Drawing:
        """Costs times friction don't fit a byte, so with friction they are sent as shades of the scale."""
        navigator, store = self._walkers.navigator, self._store
        costs = self._read(navigator._cell_costs, nodes)
        walkable = np.flatnonzero(costs)
        shown = costs[walkable] * (1.0 if navigator.walker.boat else store.friction_of(nodes[walkable]))
        held = shown if store.has_friction and len(shown) else np.append(shown, _USUAL_COSTS)
        scale = CostScale(float(held.min()), float(max(held.max(), 2 * held.min())))
        scale = scale if self._is_at_once else self._map_scale
        if store.has_friction:
            costs[walkable] = scale.shades(shown)
        return _Drawing(costs, legend={"costs": scale})

    def _walkability(self, nodes: Ints) -> _Drawing:
        navigator, world, walker = self._walkers.navigator, self._world, self._walkers.navigator.walker

        def read(cells: Ints | None, level: int | None) -> Array:
            is_steep = (world.slope(cells, rule=walker.slope_rule) > walker.max_slope) & (not walker.boat)
            obstacles = np.where(is_steep & (world.move_cost(cells, level=level) > 0), _TOO_STEEP, _BLOCKED)
            return np.where(navigator.is_walkable(cells, level=level), _WALKABLE, obstacles).astype(np.uint8)

        values = np.where(self._are_aloft(nodes), 0, self._read(read, nodes))
        names = {_WALKABLE: "walkable", _TOO_STEEP: "too steep", _BLOCKED: "blocked", 0: "open air"}
        return _Drawing(values, lambda index: {"walkability": names[values[index]]})

    def _islands(self, nodes: Ints) -> _Drawing:
        islands = self._known_islands = self._known_islands or Islands(self._walkers.navigator)
        numbers = islands.numbers_at(nodes)

        def reading(node: int) -> dict[str, Any]:
            return {"island": {"number": numbers[node], "of": islands.count, "cells": islands.sizes[numbers[node]]}}

        return _Drawing(np.where(numbers > 0, 1 + island_color_indices(numbers), 0), reading, {"count": islands.count})

    def _flow(self, nodes: Ints) -> _Drawing:
        """0 where water would stay, else 1 to 255 for its heading, which turns from east toward south."""

        def read(cells: Ints | None, level: int | None) -> Array:
            flow = self._world.flow_direction(cells, level=level)
            east, south = (np.einsum("...i,...i->...", flow, axis) for axis in self._compass(cells))
            headings = 1 + np.rint(np.arctan2(south, east) / (2 * math.pi) * _HEADINGS).astype(int) % _HEADINGS
            return np.where(np.hypot(east, south) > 1e-6, headings, 0).astype(np.uint8)

        values = self._read(read, nodes)
        return _Drawing(values, lambda index: {"heading": (values[index] - 1.0) / _HEADINGS if values[index] else None})

    def _compass(self, cells: Ints | None) -> tuple[Array, Array]:
        """East and south at cells, or all over the ground. The page's shaders have the same."""
        if not self._world.is_planet:
            return np.array([1.0, 0, 0]), np.array([0, 1.0, 0])
        face, v, u = np.indices(self._world.shape) if cells is None else cells.T[[0, 2, 1]]
        zenith = cells_to_directions(face, u, v, self._store.shape.width)
        # The nudge gives a pole an east.
        east = np.cross((0, 1.0, 0), zenith) + np.array([1e-6, 0, 0])
        east /= np.linalg.norm(east, axis=-1, keepdims=True)
        return east, np.cross(east, zenith)

    def _reach(self, nodes: Ints) -> _Drawing:
        """Isochrones: 0 out of reach, else the number of the band of time, from 1."""
        if self.origin is None:
            return self._none(nodes)
        if self._times is None:
            origin = self._store.cells_of(np.array(self.origin))
            if obstacle := self._walkers.navigator.why_blocked(origin):
                return replace(self._none(nodes), legend={"blocked": obstacle})
            self._times = self._times_from(origin)
        costs, bound = self._times
        seconds = self._read(costs.cost_at, nodes, math.inf) / WALKING_SPEED
        reached = np.isfinite(seconds)
        longest = float(seconds[reached].max()) if bound is None else bound / WALKING_SPEED
        (values, legend), navigator = _banded(seconds, longest), self._walkers.navigator

        def reading(index: int) -> dict[str, Any]:
            may_be_later = self._world.is_lazy and navigator.is_walkable(self._store.cells_of(nodes[index]))
            return {"reach": seconds[index], "beyond": longest if may_be_later else None}

        return _Drawing(values * reached, reading, legend | {"isAnyAngle": navigator.walker.diagonals})

    def _times_from(self, origin: Ints) -> tuple[CostField, float | None]:
        walker, bound = unpenalised(self._walkers.navigator.walker, self._world), None
        navigator = self._walkers.navigator_of(walker)
        if self._world.is_lazy:
            seconds = walking_reach(navigator, origin, _LAZY_REACH) / WALKING_SPEED
            bound = (seconds - seconds % _band_seconds(seconds)) * WALKING_SPEED
        times = navigator.cost_field(origin, bound, direction="from", any_angle=walker.diagonals)
        if bound is None and not self._is_at_once:
            costs = times.cost_at(self._store.cells_of(Islands(navigator).walkable))
            bound = float(costs[np.isfinite(costs)].max())
        return times, bound

    def _sight(self, nodes: Ints) -> _Drawing:
        if self.origin is None:
            return self._none(nodes)
        viewshed = self._viewshed = self._viewshed or Viewshed(self._world, self.origin, self.eye_height)
        is_seen = self._read(viewshed.holds, nodes).astype(np.bool_)

        def reading(index: int) -> dict[str, Any]:
            verdict = "seen" if is_seen[index] else "hidden" if viewshed.looks_at(nodes[index]) else "too far to tell"
            return {"sight": verdict}

        legend = {"eye": self.eye_height, "radius": viewshed.radius}
        return _Drawing(is_seen & ~self._are_aloft(nodes), reading, legend)

    def _hazard(self, nodes: Ints) -> _Drawing:
        classes = core_of(self._world).water.hazards(nodes)
        values = np.where(self._are_aloft(nodes), 0, classes)
        return _Drawing(values, lambda index: {"hazard": classes[index]}, {"bands": MOST_HAZARD})

    def _departures(self, nodes: Ints) -> _Drawing:
        """0 where the walker can't stand, else the number of the band of the time that is left, or a verdict."""
        evacuation = self._evacuation
        if evacuation.departures is None:
            return replace(self._none(nodes), legend={"waits": evacuation.waits})
        left = self._read(evacuation.departures.times_at, nodes, -math.inf) - evacuation.seconds_used
        values, legend = _banded(left, evacuation.longest_wait)
        values[left < 0], values[left == math.inf] = _TOO_LATE, _STAYS_OPEN
        values *= self._read(self._walkers.navigator.is_walkable, nodes)
        words = {0: None, _TOO_LATE: "no way is in time", _STAYS_OPEN: "a way stays open"}
        legend |= {"speed": evacuation.speed, "ahead": evacuation.seconds_ahead, "closes": evacuation.longest_wait > 0}
        return _Drawing(values, lambda index: {"departure": words.get(values[index], left[index])}, legend)

    def _chunks(self, _: Ints) -> _Drawing:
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
