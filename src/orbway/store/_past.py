"""A world's terrain as it was at a snapshot, put together a patch at a time."""

from typing import Any, cast

import numpy as np

from orbway.base._arrays import Array, Ints, sparse_zeros
from orbway.store._chunks import ChunkStore
from orbway.store._history import Snapshot
from orbway.store._layout import CHUNK
from orbway.store._terrain import LAYERS, Ground, bits_to_friction, heights_in, make_terrain


class Past:
    """It shares the store's layout, so nodes have the same numbers in both. Hold the store's lock to use it."""

    def __init__(self, store: ChunkStore, snapshot: Snapshot) -> None:
        self._store, self.number = store, snapshot.number
        # A copy of a world whose friction is all 1 again has none, but its history may.
        overwritten = np.array(list(store.history.recall(self.number, "friction").values()), np.uint32)
        self._least_friction = float(
            np.fmin.reduce(bits_to_friction(overwritten), None, initial=store.least_friction())
        )
        self.terrain = make_terrain(store.layout, store.terrain.journal, sparse_zeros).replaced(
            ground=Ground(np.zeros(0, np.float32), sparse_zeros(store.columns, np.float64)),
            friction=sparse_zeros(store.nodes if store.has_friction or len(overwritten) else 0, np.uint32),
        )
        self.links = store.links.copy()
        for ends, cost in store.history.recall(self.number, "links").items():
            a, b = store.nodes_numbered(np.array(ends)).tolist()
            self.links.set(a, b, cost)
        self._present = np.zeros(store.patches, np.bool_)
        store.slots.keepers.add(self)

    def least_friction(self) -> float:
        """No cell had less."""
        return self._least_friction

    def patches_in_use(self) -> Ints:
        return np.flatnonzero(self._present)

    def load_around(self, patches: Ints, rings: int = 1, use: bool = True) -> Ints:
        """As the store's."""
        store = self._store
        patches = store.load_around(patches, rings, use)
        new = patches[~self._present[patches]]
        store.publish()
        chunks = store.chunks_of(new)
        self.restore("ground", [heights_in(self.terrain.ground)], [store.ground], new)
        then, now = ([getattr(terrain, name) for name in LAYERS] for terrain in (self.terrain, store.terrain))
        self.restore("layers", then, now, chunks)
        if len(self.terrain.friction):
            self.restore("friction", [self.terrain.friction], [store.terrain.friction], chunks)
        self._present[new] = True
        return patches

    def restore(self, name: str, arrays: list[Array], present: list[Array], chunks: Ints) -> None:
        """Fill chunks of `arrays` from the `present` ones, and then from what the history keeps of them."""
        for array, source in zip(arrays, present, strict=True):
            array.reshape(-1, CHUNK)[chunks] = source.reshape(-1, CHUNK)[chunks] if len(source) else 0
        chunk_at = dict(zip(self._store.lasting_numbers(chunks * CHUNK).tolist(), chunks.tolist(), strict=True))
        for place, contents in self._store.history.recall(self.number, name, chunk_at).items():
            for array, row in zip(arrays, np.atleast_2d(contents), strict=True):
                array.reshape(-1, CHUNK)[chunk_at[cast(Any, place)]] = row
