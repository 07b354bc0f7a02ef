"""The costs that a kind's movers plan on, where those may lag behind the world, for marks and the hash."""

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.routing._cache import GraphCache
from orbway.runtime._worklist import Feed
from orbway.store._history import Snapshot
from orbway.store._layout import CHUNK
from orbway.store._trail import ChunkSum, Trail


class CostTrail:
    """After a `rewind`, `rows` are the costs, until the next tick has put them back into the tables."""

    def __init__(self, cache: GraphCache) -> None:
        self._cache, self._trail, self._sum = cache, Trail(), ChunkSum(cache.store)
        self._source: Array | None = None
        self._repriced = Feed().subscribe()
        """The chunks in which the source may differ from the trail."""
        self._unsummed = Feed()
        self._to_sum = self._unsummed.subscribe()

    @property
    def rows(self) -> Array:
        return self._trail.rows

    def mark(self, costs: Array) -> Snapshot:
        self._follow(costs)
        return self._trail.mark()

    def rewind(self, costs: Array | None, mark: Snapshot) -> None:
        if costs is not None:
            self._follow(costs)
        self._unsummed.post(chunks := self._trail.rewind(mark))
        self._repriced.posts.append(chunks)

    def total(self, costs: Array) -> Array:
        self._follow(costs)
        self._sum.update([self.rows], self._to_sum.take())
        return self._sum.total.copy()

    def doubtful(self, costs: Array) -> Ints:
        """The chunks in which the tables may differ from some costs."""
        if costs is not self.rows or self._source is not self._cache.tables.graph.cost:
            return np.arange(costs.size // CHUNK)
        self._repriced.posts.append(chunks := self._repriced.take())
        return chunks

    def _follow(self, costs: Array) -> None:
        if costs is self.rows:
            return
        chunks = self._repriced.take()
        if costs is not self._source:
            self._source, self._repriced = costs, self._cache.tables.reweighted.subscribe()
            chunks = np.arange(costs.size // CHUNK)
        if len(chunks):
            self._unsummed.post(self._trail.update([costs], chunks))
