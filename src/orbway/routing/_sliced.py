"""An exact search that runs a slice at a time, and can be saved between two.

It runs backward from its ends, so the walker may move on meanwhile, and another walker with the same ends may take it
over. A slower one runs forward from the start, to find out if that is walled in. Steps may change between slices: the
way is then read off the costs as they were found, along the steps as they are.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS, Array, Bools, Int32s, Ints, sparse_zeros
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.routing._budget import EXPANSIONS_FOR_CELL, Budget
from orbway.routing._cache import GraphCache
from orbway.routing._land import BUILD, Land
from orbway.routing._query import Pocket
from orbway.routing._scratch import Scratch
from orbway.routing._status import Found, Status
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.search._labels import SIGN, UNREACHED, UNREACHED_INSIDE
from orbway.routing.search._queue import overflowed
from orbway.routing.search._search import (
    EXPANDED,
    FINISHED,
    NO_PAUSE,
    TOUCHED,
    descend,
    resume,
    run_search,
    suspend,
)
from orbway.runtime._worklist import take_all
from orbway.store._lasting import checked_lasting

_LEAST_ROOM, _MOST_ROOM = 1 << 16, 1 << 30
"""Entries of the queue."""
_PROBE_AFTER, _PROBE_SHARE = 2048, 8
"""Once the search has expanded the first, that from the start gets one expansion for every so many of its own."""
_ALONE_UNTIL = 256
"""Expansions after which the patches round those that a search wants are made with them, which is cheaper."""
_NO_COSTS = np.empty(0)


class _Front:
    """One search: its labels, and the nodes that it has yet to expand."""

    def __init__(self, cache: GraphCache, inward: bool, nodes: Ints, labels: Ints | int, waiting: Array) -> None:
        self._cache, self._inward = cache, inward
        self.label, self._touched = (sparse_zeros(cache.store.nodes + 1, kind) for kind in (np.int64, np.int32))
        self._state = np.zeros(16, np.int64)
        self.label[nodes], self._touched[: len(nodes)], self._state[TOUCHED] = labels, nodes, len(nodes)
        self.waiting: Int32s = waiting.astype(np.int32)
        self._room = _LEAST_ROOM
        cache.store.slots.keepers.add(self)

    @staticmethod
    def from_sources(cache: GraphCache, inward: bool, sources: Ints) -> "_Front":
        sources = sources[np.sort(np.unique(sources, return_index=True)[1])]
        return _Front(cache, inward, sources, SIGN, sources)

    @property
    def expanded(self) -> int:
        return int(self._state.item(EXPANDED))

    @property
    def has_sources(self) -> bool:
        return bool(self._state[TOUCHED])

    @property
    def nodes(self) -> Ints:
        return self._touched[: self._state[TOUCHED]].astype(np.int64)

    def patches_in_use(self) -> Ints:
        return np.flatnonzero(np.bincount(self._cache.store.patches_of(self._touched[: self._state[TOUCHED]])))

    def advance(self, scratch: Scratch, land: Land, targets: Ints, budget: Budget, until: int) -> bool:
        """Search until the one target or, with none, everything is settled. False if it stops before that."""
        while self._room < 4 * len(self.waiting):
            self._room *= 2
        queue = scratch.queue_of(self._room)
        search = scratch.search.replaced(label=self.label, touched=self._touched, state=self._state, queue=queue)
        resume(self._cache.tables.graph, search, self.waiting, targets, self._inward)
        while True:
            before, graph = self.expanded, land.view()
            pause_at = int(min(until, before + max(budget.left, 0) * EXPANSIONS_FOR_CELL))
            outcome = run_search(graph, search, NO_INTS, _NO_COSTS, targets, self._inward, np.inf, pause_at)
            budget.spent += (self.expanded - before) / EXPANSIONS_FOR_CELL
            if outcome == FINISHED or not self._supply(land, budget):
                break
        self.waiting = search.path[: suspend(search)].copy()
        if overflowed(queue):
            # Some entries are lost, and to expand a node again does no harm.
            self.waiting, self._room = self.nodes.astype(np.int32), 2 * self._room
            return False
        return outcome == FINISHED

    def _supply(self, land: Land, budget: Budget) -> bool:
        """Tells whether the search wanted patches, and now has them."""
        if land.is_free:
            return self._cache.supply()
        if not len(wanted := self._cache.store.key[take_all(self._cache.tables.graph.wanted)]):
            return False
        ahead = land.around(land.unpaid(BUILD, wanted), int(self.expanded >= _ALONE_UNTIL))
        return land.make(np.union1d(wanted, ahead), budget)

    def state(self) -> State:
        nodes, numbers = self.nodes, self._cache.numbers
        state = {"cells": numbers(nodes), "labels": self.label[nodes], "waiting": numbers(self.waiting)}
        return state | {"expanded": self.expanded, "room": self._room}

    @staticmethod
    def restored(cache: GraphCache, inward: bool, state: Mapping[str, Any]) -> "_Front":
        cells, waiting = (checked_lasting(cache.store.shape, state, key) for key in ("cells", "waiting"))
        labels = _saved.array(state, "labels", np.int64, cells.shape, high=UNREACHED_INSIDE - 1)
        are_distinct = all(len(np.unique(listed)) == len(listed) for listed in (cells, waiting))
        if not (are_distinct and np.isin(waiting, cells).all() and np.isfinite(labels.view(float)).all()):
            raise DamagedStateError("a search's cells don't fit together.")
        front = _Front(cache, inward, cache.store.nodes_numbered(cells), labels, cache.store.nodes_numbered(waiting))
        front._state[EXPANDED] = _checks.whole("expanded", _saved.entry(state, "expanded"), 0, NO_PAUSE // 2)
        front._room = _checks.whole("room", _saved.entry(state, "room"), _LEAST_ROOM, _MOST_ROOM)
        return front


FRONT_KEYS = ("cells", "labels", "waiting", "expanded", "room")


class SlicedSearch:
    """With no ends, it only looks whether the start is walled in."""

    def __init__(self, cache: GraphCache, land: Land, ends: Ints) -> None:
        self._cache, self._land = cache, land
        self._back: _Front = _Front.from_sources(cache, True, ends)
        self._probe: _Front | None = None

    @property
    def expanded(self) -> int:
        return self._back.expanded + (self._probe.expanded if self._probe else 0)

    def advance(self, scratch: Scratch, start: int, budget: Budget, most: int) -> Found | Pocket | None:
        """Within a query: the way from a READY `start`, the pocket that shows there is none, or None as yet.

        The way is UNREACHABLE if steps have changed so that it can't be read off. It gives up after `most` expansions.
        """
        back, starts, needs_probe = self._back, np.array([start]), not self._cache.reach.decides
        if self._probe is not None and self._probe.label[start] == UNREACHED and not len(self._probe.waiting):
            self._probe = None
        while self.expanded < most:
            has_ends, before = back.has_sources, self.expanded
            until = min(max(2 * back.expanded, _PROBE_AFTER) if needs_probe else NO_PAUSE, most)
            if has_ends and back.advance(scratch, self._land, starts, budget, until):
                return Pocket(back.nodes, False) if back.label[start] == UNREACHED else self.way_from(scratch, start)
            if needs_probe and (back.expanded >= _PROBE_AFTER or not has_ends):
                probe = self._probe = self._probe or _Front.from_sources(self._cache, False, starts)
                due = back.expanded // _PROBE_SHARE if has_ends else most
                ran_out = probe.expanded < due and probe.advance(scratch, self._land, NO_INTS, budget, due)
                # One that has met the other search shows only that there is a way.
                if ran_out and probe.label[start] != UNREACHED and not back.label[probe.nodes].any():
                    return Pocket(probe.nodes, True)
            if self.expanded == before:
                return None
        return Found(Status.OUT_OF_BUDGET)

    def has_settled(self, nodes: Ints) -> Bools:
        """Whose way is known, after one has been found."""
        return np.asarray((self._back.label[nodes] != UNREACHED) & ~np.isin(nodes, self._back.waiting))

    def way_from(self, scratch: Scratch, start: int) -> Found:
        labels, room = self._back.label, scratch.search.path
        count, weight = self._cache.until_supplied(lambda graph: descend(graph, labels, start, room))
        if labels[room[count - 1]] != SIGN:
            return Found(Status.UNREACHABLE)
        return Found(Status.FOUND, room[:count].copy(), weight_to_metres(self._cache.store.shape, weight))

    def state(self) -> State:
        probe = _saved.prefixed("probe", self._probe.state()) if self._probe else {}
        return _saved.prefixed("back", self._back.state()) | probe

    @staticmethod
    def restored(cache: GraphCache, land: Land, state: Mapping[str, Any]) -> "SlicedSearch":
        search = SlicedSearch(cache, land, NO_INTS)
        search._back = _Front.restored(cache, True, _saved.part(state, "back"))
        if probe := _saved.part(state, "probe"):
            search._probe = _Front.restored(cache, False, probe)
        return search
