"""Where water is too shallow for a boat's draft, or too dangerous for a walker.

A water level stops at the top of its cell, and depth and speed can pass a limit while no level changes. So the cells
that are fit are kept for each limit in use, with a change log and a history like those of the terrain.
"""

from collections.abc import Callable

import numpy as np

from orbway.base._arrays import Bools, Ints, slices, sparse_zeros
from orbway.runtime._worklist import Feed
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK


class Sounding:
    """Which cells are within one limit. The water store keeps it current."""

    def __init__(self, store: ChunkStore, name: str, are_fit: Callable[[Ints], Bools], fit_when_dry: bool) -> None:
        self._store, self._are_fit = store, are_fit
        self.name = name
        """In the store's history."""
        self.deep: Bools = np.ones(store.nodes, np.bool_) if fit_when_dry else sparse_zeros(store.nodes, np.bool_)
        """[node] is set where it is fit."""
        self.changed = Feed()
        self.changes = 0
        """How much of the store's `version` is owed to it."""

    def measure(self, patches: Ints, are_new: bool) -> None:
        """Sound patches that were just loaded, or whose water may have changed."""
        store, rows = self._store, self.deep.reshape(-1, CHUNK)
        changed = []
        for chunks in slices(store.chunks_of(patches)):
            fit = self._are_fit((chunks[:, None] * CHUNK + np.arange(CHUNK)).ravel()).reshape(-1, CHUNK)
            differs = (fit != rows[chunks]).any(axis=1)
            chunks = chunks[differs]
            if len(chunks) and not are_new:
                store.history.keep(self.name, store.lasting_numbers(chunks * CHUNK).tolist(), rows[chunks])
                changed.append(chunks)
            rows[chunks] = fit[differs]
        if changed:
            store.note_derived_change()
            self.changed.post(np.concatenate(changed))
            self.changes += 1
