"""Paying for the land that a paged world has to make, so that planning there can keep to a budget."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Ints
from orbway.base._saved import State
from orbway.routing._budget import Budget
from orbway.routing._cache import GraphCache
from orbway.routing.graph._graph import Graph
from orbway.routing.journeys._blocks import Blocks
from orbway.store._layout import CHUNK

LOAD, BUILD = -2, -1
"""What is paid for is one of these and a patch, or from 1 up a level of a journey and a tile whose sheet is drawn."""
_PRICES, _SHEET_PRICE = {LOAD: 150, BUILD: 30}, 550
_CALL_PRICE = 300
"""For any number of them at once."""
_KINDS = 16
_UNPAID = -2
_LEDGER_SHARE, _LEAST_LEDGER = 4, 2048
"""The ledger has an entry for one in so many slots, so that the store seldom drops what counts as paid for."""


class Land:
    """The ledger of what has lately been paid for. It goes by this, and never by what is really loaded.

    In a world that is held whole there is nothing to pay.
    """

    def __init__(self, cache: GraphCache) -> None:
        self._cache, self._store, self._patches = cache, cache.store, Blocks(cache.store.shape, 1)
        self.is_free = cache.store.is_whole
        self._paid: dict[int, None] = {}
        """Oldest first."""
        slots = 0 if self.is_free else cache.store.patches
        self._room = max(slots // _LEDGER_SHARE, min(len(_PRICES) * slots, _LEAST_LEDGER))
        self._key_paid, self._stage = np.full(slots, _UNPAID), np.zeros(slots, np.uint8)
        """[patch] is its key once it is known to be paid for."""
        self._view: tuple[Graph, Graph] | None = None

    def around(self, keys: Ints, rings: int) -> Ints:
        """The keys of some patches, and of those within `rings` of them."""
        return keys if self.is_free else self._patches.widened(keys, rings)

    def unpaid(self, kind: int, keys: Ints) -> Ints:
        return keys[[entry not in self._paid for entry in _entries(kind, keys)]] if len(keys) else keys

    def afford(self, kind: int, keys: Ints, budget: Budget) -> int:
        """Pay for as many of `keys`, from the first, as the budget allows. Gives their number."""
        entries, price = _entries(kind, keys), _PRICES.get(kind, _SHEET_PRICE)
        owing = [index for index, entry in enumerate(entries) if entry not in self._paid]
        count = int(min(len(owing), max((budget.left - _CALL_PRICE) / price, 1)))
        if count and not budget.pay(_CALL_PRICE + count * price):
            count = 0
        self._paid |= dict.fromkeys(entries[index] for index in owing[:count])
        if (excess := len(self._paid) - self._room) > 0:
            self._forget(list(islice(self._paid, excess)))
        return owing[count] if count < len(owing) else len(keys)

    def make(self, keys: Ints, budget: Budget) -> bool:
        """Within a query: make patches READY as far as the budget allows, and tell whether all now are."""
        if self.is_free:
            return True
        if len(new := self.unpaid(BUILD, np.unique(keys))):
            under = self.around(new, self._cache.tables.rings)
            self._store.slots.require_room(len(under) * len(_PRICES) * self._store.patches // self._room)
            under = self.unpaid(LOAD, under)
            count = self.afford(LOAD, under, budget)
            self._store.load(under[:count])
            if count < len(under):
                return False
            if (count := self.afford(BUILD, new, budget)) < len(new):
                self._build(new[:count])
                return False
        self._build(keys)
        return True

    def view(self) -> Graph:
        """The graph, in which a search wants any patch that isn't paid for, even if it is READY."""
        graph = self._cache.tables.graph
        if self.is_free:
            return graph
        np.multiply(graph.stage, self._key_paid == self._store.key, out=self._stage)
        if self._view is None or self._view[0] is not graph:
            self._view = graph, graph.replaced(stage=self._stage)
        return self._view[1]

    def clear(self) -> None:
        self._paid, self._key_paid[:] = {}, _UNPAID

    def state(self) -> State:
        return {"land": np.fromiter(self._paid, np.int64)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._paid = dict.fromkeys(_saved.array(state, "land", np.int64, (None,), 0).tolist())

    def _build(self, keys: Ints) -> None:
        slots = self._store.load(keys)
        self._cache.prepare(slots * CHUNK)
        self._key_paid[slots] = np.where([entry in self._paid for entry in _entries(BUILD, keys)], keys, _UNPAID)

    def _forget(self, entries: list[int]) -> None:
        for entry in entries:
            del self._paid[entry]
        built = np.array([entry // _KINDS for entry in entries if entry % _KINDS == BUILD - LOAD], np.int64)
        slots = self._store.slots.find(built)
        self._key_paid[slots[slots >= 0]] = _UNPAID


def _entries(kind: int, keys: Ints) -> list[int]:
    entries: list[int] = (keys * _KINDS + (kind - LOAD)).tolist()
    return entries
