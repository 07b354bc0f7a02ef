"""Timetables, from what users give as `closes`."""

import math
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Array, Floats, read_only
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.base._messages import argument, keyword
from orbway.geometry._shape import ground_shape
from orbway.routing._walker import Walker, hazard_limit
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.graph._timetable import COURSE as COURSE
from orbway.routing.graph._timetable import NO_TIMETABLE, RISES, Timetable
from orbway.store._layout import rank_of
from orbway.world._core import core_of
from orbway.world._world import World

RISE = np.dtype([("cell", np.int64), ("seconds", np.float32, RISES), ("costs", np.uint8, RISES)])
"""A cell's lasting number, when it was seen to have grown dearer, and its costs from then."""
_LONGEST_WAY = 2.0**50
"""As a weight: 40 million plain cells. A dearer way that stays open gets a time all the same, which is safe."""


class Foresight:
    """What routes read of a Forecast."""

    closes_by_level: Floats
    tick: int
    tick_seconds: float
    walker: Walker
    _rises: Array


Closes = ArrayLike | Mapping[Any, float] | Foresight
"""The seconds at which cells close: a Forecast, a grid, one for each level, or a dict by cell."""

_timetables: weakref.WeakKeyDictionary[Foresight, Timetable] = weakref.WeakKeyDictionary()


def timetable_of(world: World, walker: Walker, closes: Closes) -> Timetable:
    if isinstance(closes, Foresight):
        _check_forecast(world, walker, closes)
        return _timetables.get(closes) or _timetables.setdefault(closes, _foreseen(world, closes))
    return _listed(world, closes) if isinstance(closes, Mapping) else _gridded(world, closes)


def counting_down(world: World, timetable: Timetable) -> Timetable:
    """For a backward search. Its horizon is so late that a way which stays open begins after the last change."""
    last = max(
        float(np.max(each, where=each < math.inf, initial=timetable.last)) for each in (timetable.grid, timetable.times)
    )
    longest = weight_to_metres(core_of(world).store.shape, _LONGEST_WAY) / timetable.speed
    return timetable.replaced(last=last, horizon=last + longest)


def _check_forecast(world: World, walker: Walker, forecast: Foresight) -> None:
    store = core_of(world).store
    store.require_whole("A forecast", "Load the part that floods as a world of its own.")
    if not isinstance(forecast.walker, Walker):
        raise InvalidValueError("This forecast is from an older Orbway. Make it again, or give its closes_by_level.")
    if (shape := forecast.closes_by_level.shape) != (own := (store.shape.levels, *ground_shape(store.shape))):
        raise InvalidValueError(f"This forecast is of another world: it has shape {shape}, and the world {own}.")
    ours, theirs = (
        {name: getattr(each, name) for name in ("max_wade", "draft", "boat", "width", "costs")}
        | {"max_hazard": hazard_limit(each, world.is_real)}
        for each in (walker, forecast.walker)
    )
    if differing := [name for name in ours if ours[name] != theirs[name]]:
        raise InvalidValueError(
            f"This forecast is for a walker with another {' and '.join(differing)}, so its times aren't safe for this "
            "one. Give this walker to Simulation.forecast."
        )


def _foreseen(world: World, forecast: Foresight) -> Timetable:
    """What was seen at the end of a tick may have come at its start."""
    store, rises, tick = core_of(world).store, forecast._rises, forecast.tick_seconds
    course, nodes = np.zeros(store.nodes, COURSE), store.nodes_numbered(rises["cell"])
    closes = np.concatenate([store.from_grid(level.astype(np.float32)) for level in forecast.closes_by_level])
    course["closes"], course["rises"] = np.maximum(closes - tick, 0), math.inf
    course["rises"][nodes], course["costs"][nodes] = rises["seconds"] - tick, rises["costs"]
    last = max(float(np.max(each, where=each < math.inf, initial=0)) for each in (closes, rises["seconds"]))
    return NO_TIMETABLE.replaced(course=course, last=last)


def _checked_times(closes: ArrayLike) -> Floats:
    times = _checks.numbers("closes", closes)
    if np.asarray(closes).dtype == np.bool_:
        raise InvalidTypeError(
            argument("closes")
            + " must be seconds, not True and False. Give cells that are shut as "
            + keyword("blocked")
            + "."
        )
    if np.isnan(times.min(initial=0)):
        _checks.refuse(
            "closes", times, np.isnan(times), "it must be seconds: inf where a cell never closes, 0 where it has"
        )
    return times


def _gridded(world: World, closes: ArrayLike) -> Timetable:
    shape, grid = core_of(world).store.shape, _checked_times(closes)
    if grid.shape not in (ground := ground_shape(shape), (shape.levels, *ground)):
        raise InvalidValueError(
            f"closes has shape {grid.shape}, but must have the ground's, {ground}, or be one such grid for each "
            "level, or a dict of seconds by cell."
        )
    faces = np.ascontiguousarray(grid).reshape(-1, 6 if shape.is_planet else 1, shape.height, shape.width)
    return NO_TIMETABLE.replaced(grid=read_only(faces), first_level=-shape.lowest_level if grid.shape == ground else 0)


def _listed(world: World, closes: Mapping[Any, float]) -> Timetable:
    shape, times = core_of(world).store.shape, _checked_times(list(closes.values()))
    if times.ndim != 1:
        raise InvalidValueError(argument("closes") + " must give each cell one number of seconds.")
    rows = np.atleast_2d(core_of(world).addressing.rows("closes", list(closes)))
    face, u, v = rows[:, 0] * shape.is_planet, rows[:, -3] - shape.origin_x, rows[:, -2] - shape.origin_y
    ranks = rank_of(shape, rows[:, -1] - shape.lowest_level, face, u, v)
    # A cell that is named twice, in two ways, closes at the earlier time.
    order = np.lexsort((times, ranks))
    return NO_TIMETABLE.replaced(ranks=ranks[order], times=times[order])
