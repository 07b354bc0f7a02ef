"""Where water is too shallow for a boat's draft.

A water level stops at the top of its cell, and depth can pass a draft while no level changes. So the cells that are
deep enough are kept for each draft in use, with a change log and a history like those of the terrain.
"""

from collections.abc import Callable

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints, slices, sparse_zeros
from orbway.runtime._worklist import Feed
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK

_ROUNDING = 1 - 1e-9


class Sounding:
    """Which cells hold water of at least one depth. The water store keeps it current."""

    def __init__(self, store: ChunkStore, depths: Callable[[Ints], Floats], draft: float) -> None:
        self._store, self._depths, self._draft = store, depths, draft
        self.name = f"deeper than {draft!r}"
        """In the store's history."""
        self.deep: Bools = sparse_zeros(store.nodes, np.bool_)
        """[node]"""
        self.changed = Feed()
        self.changes = 0
        """How much of the store's `version` is owed to it."""

    def measure(self, patches: Ints, are_new: bool) -> None:
        """Sound patches that were just loaded, or whose water may have changed."""
        store, rows = self._store, self.deep.reshape(-1, CHUNK)
        for chunks in slices(store.chunks_of(patches)):
            depths = self._depths((chunks[:, None] * CHUNK + np.arange(CHUNK)).ravel())
            deep = depths.reshape(-1, CHUNK) >= self._draft * _ROUNDING
            differs = (deep != rows[chunks]).any(axis=1)
            chunks = chunks[differs]
            if len(chunks) and not are_new:
                store.history.keep(self.name, store.lasting_numbers(chunks * CHUNK).tolist(), rows[chunks])
                store.note_derived_change()
                self.changed.post(chunks)
                self.changes += 1
            rows[chunks] = deep[differs]
