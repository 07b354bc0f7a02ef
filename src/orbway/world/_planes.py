"""A world's arrays by cell, and following which of their chunks change."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Ints, distinct
from orbway.runtime._worklist import Feed
from orbway.store._chunks import ChunkStore
from orbway.store._terrain import LAYERS
from orbway.world._core import Core


class Plane(NamedTuple):
    """Arrays of one type, by node or by column, that change together."""

    arrays: Callable[[], list[Array]]
    changed: Feed
    """Patches, or with `by_chunk` chunks."""
    is_used: Callable[[], bool] = lambda: True
    """Until it is, the arrays are all zeros, and needn't exist."""
    by_chunk: bool = False


def chunks_in(store: ChunkStore, array: Array, patches: Ints) -> Ints:
    """The rows of some patches in an array by node, or by column."""
    return patches if len(array) == store.columns else store.chunks_of(patches)


def terrain_planes(store: ChunkStore) -> dict[str, Plane]:
    """Those whose old contents the store's history keeps."""
    return {
        "layers": Plane(lambda: [getattr(store.terrain, name) for name in LAYERS], store.changed, by_chunk=True),
        "ground": Plane(lambda: [store.ground], store.moved),
        "friction": Plane(lambda: [store.terrain.friction], store.moved, lambda: store.has_friction),
    }


def planes_of(core: Core) -> dict[str, Plane]:
    """All the others. Marks and the hash cover whatever is listed here."""
    water, climate = core.water, core.climate
    return {
        "volume": Plane(lambda: [water.arrays.volume], water.changed, lambda: water.used),
        "speed": Plane(lambda: [water.arrays.speed], water.changed, lambda: water.used),
        "progress": Plane(lambda: list(climate.progress), climate.changed, lambda: climate.used),
    }


class Changes:
    """One reader's view of some planes. Of a paged world only the pinned patches count, as in a save."""

    def __init__(self, store: ChunkStore, planes: dict[str, Plane]) -> None:
        self._store, self._planes = store, planes
        self._backlogs = {name: plane.changed.subscribe() for name, plane in planes.items()}
        self._keys = np.full(store.patches, -1, np.int64)
        """[patch] is its key if it counted at the last look."""
        self._seen: set[str] = set()
        """The planes that have been used. A restore may have them unused again, which is a change too."""

    def take(self) -> tuple[dict[str, Ints], Ints]:
        """By plane, the chunks that may have changed; and the patches that have begun or ceased to count."""
        store, turned, found = self._store, NO_INTS, {}
        store.publish()
        if not store.is_whole or self._keys[0] < 0:
            keys = np.where(store.pinned, store.key, -1)
            turned, self._keys = np.flatnonzero(keys != self._keys), keys
        for name, plane in self._planes.items():
            posted = self._backlogs[name].take()
            if len(posted) + len(turned) and (name in self._seen or plane.is_used()):
                self._seen.add(name)
                array = plane.arrays()[0]
                chunks = posted if plane.by_chunk else chunks_in(store, array, posted)
                chunks = distinct(chunks, chunks_in(store, array, turned)) if len(turned) else chunks
                found[name] = chunks if store.is_whole else chunks[store.pinned[chunks % store.patches]]
        return found, turned
