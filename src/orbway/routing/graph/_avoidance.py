"""What the zones that a walker avoids make of each cell: a factor on entering it, or a ban."""

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Ints, distinct, slices, sparse_zeros
from orbway.routing._walker import Walker, penalties_of
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.store._zones import Zones

OBSTACLES = "blocked"
"""The one zone among a query's own obstacles."""


class Avoidance:
    """It keeps two arrays by node, each empty for a walker that has no use for it."""

    def __init__(self, store: ChunkStore, walker: Walker, obstacles: Zones | None, snapshot: int | None) -> None:
        self._store, self._snapshot = store, snapshot
        self._factors = penalties_of(walker)
        self._bans = [(store.zones, name) for name, factor in walker.avoid.items() if factor is None]
        self._bans += [(obstacles, OBSTACLES)] if obstacles else []
        self.penalty = sparse_zeros(store.nodes if self._factors else 0, np.float32)
        """The largest factor of a cell's zones, or 0 in none."""
        self.barred = sparse_zeros(store.nodes if self._bans else 0, np.bool_)
        read = [store.zones] * bool(walker.avoid and snapshot is None) + ([obstacles] if obstacles else [])
        self._backlogs = [zones.changed.subscribe() for zones in read]

    @property
    def has_changes(self) -> bool:
        return any(self._backlogs)

    def take_changes(self) -> Ints:
        """The loaded chunks in which a zone has changed since the last call."""
        if not self.has_changes:
            return NO_INTS
        store = self._store
        keys, level_index = np.divmod(distinct(*(backlog.take() for backlog in self._backlogs)), store.shape.levels)
        patches = store.slots.find(keys)
        return np.asarray((level_index * store.patches + patches)[patches >= 0])

    def mark(self, chunks: Ints) -> tuple[Ints, Ints]:
        """Bring chunks up to date. Gives those in which a ban changed, and those in which a factor did."""
        banned, weighted = [NO_INTS], [NO_INTS]
        for part in slices(chunks) if self._bans or self._factors else ():
            numbers = (self._store.lasting_numbers(part * CHUNK) >> CHUNK_BITS).tolist()
            if self._bans:
                inside = [zones.read(name, numbers, self._snapshot) for zones, name in self._bans]
                banned.append(_write_changes(self.barred, part, np.any(inside, axis=0)))
            if self._factors:
                largest = np.zeros((len(part), CHUNK), np.float32)
                for name, factor in self._factors.items():
                    inside_one = self._store.zones.read(name, numbers, self._snapshot)
                    np.maximum(largest, np.float32(factor), out=largest, where=inside_one)
                weighted.append(_write_changes(self.penalty, part, largest))
        return np.concatenate(banned), np.concatenate(weighted)

    def ban_on(self, nodes: Ints) -> str | None:
        """The name of a forbidden zone that holds one of `nodes`."""
        chunks, places = np.divmod(self._store.lasting_numbers(nodes), CHUNK)
        for zones, name in self._bans:
            if zones.read(name, chunks.tolist(), self._snapshot)[np.arange(len(nodes)), places].any():
                return name
        return None


def _write_changes(array: Array, chunks: Ints, values: Array) -> Ints:
    """Pages that stay zero take no memory, so only the chunks that differ are written. Gives those."""
    rows = array.reshape(-1, CHUNK)
    differs = (rows[chunks] != values).any(axis=1)
    rows[chunks[differs]] = values[differs]
    return np.asarray(chunks[differs])
