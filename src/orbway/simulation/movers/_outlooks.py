"""The closing times that movers heed."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import read_only
from orbway.base._saved import State
from orbway.geometry._shape import ground_shape
from orbway.routing.graph._timetable import COURSE, NO_TIMETABLE, RISES, Timetable
from orbway.store._chunks import ChunkStore

OUTLOOK_KEYS = ("since", "last", "grid", "first_level", "ranks", "times", "closes", "rises", "costs")


class Outlook:
    """A whole world's timetable, which nothing changes, and the simulation's second from which its times count."""

    def __init__(self, store: ChunkStore, timetable: Timetable, since: float) -> None:
        self._store, self.timetable, self.since = store, timetable, since

    def is_same(self, timetable: Timetable, since: float) -> bool:
        own = self.timetable
        if since != self.since or own.course is not timetable.course or own.first_level != timetable.first_level:
            return False
        return all(np.array_equal(getattr(own, name), getattr(timetable, name)) for name in ("grid", "ranks", "times"))

    @cached_property
    def digest(self) -> str:
        return _saved.Hasher()(self.state())

    def state(self) -> State:
        store, timetable = self._store, self.timetable
        state: State = {name: getattr(timetable, name) for name in ("last", "grid", "first_level", "ranks", "times")}
        for name in COURSE.names if len(timetable.course) and COURSE.names else ():
            layers = timetable.course[name].reshape(store.nodes, -1).T.reshape(-1, store.columns)
            state[name] = np.stack([store.to_grid(np.ascontiguousarray(layer)) for layer in layers])
        return state | {"since": self.since}

    @classmethod
    def restored(cls, store: ChunkStore, state: Mapping[str, Any]) -> Self:
        store.require_whole("A mover's closing times")
        shape, course = store.shape, np.zeros(store.nodes if "closes" in state else 0, COURSE)
        for name, each in (("closes", 1), ("rises", RISES), ("costs", RISES)) if len(course) else ():
            layers = _saved.array(state, name, COURSE[name].base, (each * shape.levels, *ground_shape(shape)))
            values = np.concatenate([store.from_grid(layer) for layer in layers]).reshape(each, -1).T
            course[name] = values.reshape(course[name].shape)
        faces = (
            (6 if shape.is_planet else 1, shape.height, shape.width)
            if np.size(_saved.entry(state, "grid"))
            else (0, 0, 0)
        )
        ranks = _saved.array(state, "ranks", np.int64, (None,)).copy()
        timetable = NO_TIMETABLE.replaced(
            grid=read_only(_saved.array(state, "grid", np.float64, (None, *faces)).copy()),
            first_level=_checks.whole("first_level", _saved.entry(state, "first_level"), 0, shape.levels),
            ranks=ranks,
            times=_saved.array(state, "times", np.float64, ranks.shape).copy(),
            course=course,
            last=_checks.number("last", _saved.entry(state, "last"), 0),
        )
        return cls(store, timetable, _checks.number("since", _saved.entry(state, "since"), 0))
