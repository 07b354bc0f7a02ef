"""Marking the movers, and putting them back as they were.

A mark copies all that the roster holds, whatever its records' fields, and the public numbers of the traffic and of each
kind. All else only spares work, and is told to doubt what it knows.
"""

from collections import deque
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Ints, grown
from orbway.simulation.movers._crowd import CELL, SAVED, Crowd
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers._traffic import Traffic
from orbway.store._layout import CHUNK, CHUNK_BITS

_Members = dict[str, Any]
_CONTAINERS = (list, deque, dict)


def _as_bytes(records: Array) -> Array:
    """NumPy copies records a field at a time, which takes many times as long."""
    return records.view(np.uint8)


def _copy(value: Any, present: Any = None) -> Any:
    """A copy that shares nothing that is ever written. Records go into the `present` ones, if those are as many."""
    if isinstance(value, np.ndarray):
        if value.dtype.names is None:
            return value.copy() if len(value) else value
        if present is None:
            return _as_bytes(value).copy().view(value.dtype)
        records = present if len(present) == len(value) else grown(value[:0], len(value))
        _as_bytes(records)[:] = _as_bytes(value)
        return records
    if isinstance(value, Crowd):
        return Crowd(*(map(_copy, value) if present is None else map(_copy, value, present)))
    if isinstance(value, dict):
        return {key: item.copy() if isinstance(item, _CONTAINERS) else item for key, item in value.items()}
    return value.copy() if isinstance(value, _CONTAINERS) else value


def _members(holder: object) -> _Members:
    return {name: _copy(value) for name, value in vars(holder).items()}


def _numbers(holder: object) -> _Members:
    return {name: value for name, value in vars(holder).items() if name[0] != "_" and isinstance(value, int | float)}


def _renumber(roster: Roster, slots: Ints) -> None:
    """Move the nodes of a paged world's movers to other slots. Their footprints are to be made anew."""
    shifts, queued = (slots - np.arange(len(slots))) * CHUNK, roster.all_queued()
    for records in (*roster.crowd, queued):
        for nodes in (records[field] for field, saved in SAVED[records.dtype].items() if saved is CELL):
            nodes += shifts[(nodes >> CHUNK_BITS) % len(slots)]
    roster.queued.clear()
    roster.enqueue(queued)


class TrafficMark:
    """Hold the store's lock to make or restore one."""

    def __init__(self, traffic: Traffic) -> None:
        roster, self._traffic = traffic.roster, traffic
        self._kinds, self._watch = list(traffic.kinds), list(traffic.watch)
        self._held: list[tuple[object, _Members]] = [
            *((holder, _numbers(holder)) for holder in (traffic, *self._kinds)),
            *((holder, _members(holder)) for holder in (roster, roster.choices)),
            *((holder, _members(holder)) for _, *others in self._watch for holder in others),
        ]
        self._tables = [kind.mark() for kind in self._kinds]
        self._were_checked = [monitor.is_current for monitor, *_ in self._watch]
        self._queue = traffic.path_queue.mark()

    def restore(self, slots: Ints | None) -> None:
        """Once the world is restored. If that has dropped land meanwhile, `slots` tells where each patch now is."""
        traffic = self._traffic
        for holder, members in self._held:
            present = vars(holder)
            present.update({name: _copy(value, present[name]) for name, value in members.items()})
        if slots is not None:
            _renumber(traffic.roster, slots)
        traffic.go_back_to(self._kinds, self._watch)
        for kind, tables in zip(self._kinds, self._tables, strict=True):
            kind.rewind(tables)
        for (monitor, *_), was_checked in zip(self._watch, self._were_checked, strict=True):
            monitor.rewind(was_checked and slots is None)
        traffic.path_queue.rewind(self._queue)
