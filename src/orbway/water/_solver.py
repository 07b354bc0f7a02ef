"""The order of a tick of water, and its division among threads."""

import numpy as np

from orbway._arrays import Ints
from orbway._threads import for_each
from orbway.geometry._shape import SIDES
from orbway.water._flow import Parcels, apply_flow, deliver, plan_flow
from orbway.water._levelling import NO_SEA, PERIOD, Walk, level_bodies
from orbway.water._survey import empty_spans, survey
from orbway.water._taps import drain, feed, make_taps
from orbway.world._reservoir import Reservoir
from orbway.world._spans import metres_to_height
from orbway.world._terrain import CHUNK, SIDE

_CHUNKS_PER_THREAD = 96
"""Fewer take less time than waking a thread."""


class Solver:
    """Moves a world's water. It holds only scratch: all state is the reservoir's."""

    def __init__(self, reservoir: Reservoir, threads: int) -> None:
        self._reservoir, self._threads = reservoir, threads
        self._store = store = reservoir.store
        self._pool = reservoir.pool
        self._spans = empty_spans(reservoir)
        self._parcels_per_patch = SIDES * SIDE * store.shape.levels
        self._parcels = Parcels(*np.zeros((2, store.patches * self._parcels_per_patch + 1), np.int64))
        # The padding keeps each thread's list out of the others' cache lines.
        self._found = np.zeros((threads, SIDES * store.shape.levels + 8, 2), np.int64)
        self._everywhere = np.ones(store.patches, np.bool_)
        self._taps_version = -1

    def step(self) -> int:
        """Advance one tick, and return the number of cells visited."""
        reservoir, store, pool = self._reservoir, self._store, self._pool
        with reservoir.changing():
            self._catch_up()
            reservoir.clock += 1
            if reservoir.springs:
                self._feed()
            visited = self._level() if reservoir.clock % PERIOD == 0 else 0
            return visited + self._flow() * CHUNK * store.shape.levels if pool.awake.any() else visited

    def _catch_up(self) -> None:
        """Take in the edits since the last tick."""
        reservoir, store, pool = self._reservoir, self._store, self._pool
        if reservoir.surveyor is not self._spans.base:
            reservoir.surveyor = self._spans.base
            pool.surveyed[:] = False
        if self._taps_version != reservoir.taps_version:
            self._springs, self._drains = (
                make_taps(reservoir, reservoir.springs),
                make_taps(reservoir, reservoir.drains),
            )
            self._tapped = np.union1d(self._springs.nodes, self._drains.nodes) % store.columns // CHUNK
            self._taps_version = reservoir.taps_version
        if pool.disturbed.any():
            woken = reservoir.load_around(np.flatnonzero(pool.disturbed))
            pool.awake[woken] = pool.uneven[woken] = store.edited[woken] = True
            pool.disturbed[:] = False
        if len(self._tapped) and not pool.surveyed[self._tapped].all():
            self._survey(self._tapped)

    def _survey(self, patches: Ints) -> None:
        if self._store.lazy:
            self._reservoir.load_around(patches)
        survey(self._store.terrain, self._pool, self._spans, patches)

    def _feed(self) -> None:
        reservoir, springs = self._reservoir, self._springs
        fed, overflows = feed(self._spans, springs, reservoir.clock)
        reservoir.ledger["sources"] += fed
        if overflows:
            reservoir.add("sources", springs.nodes, springs.left)
            self._catch_up()

    def _level(self) -> int:
        reservoir, store, pool = self._reservoir, self._store, self._pool
        ready = pool.uneven & (pool.due <= reservoir.clock) if reservoir.springs or reservoir.drains else pool.uneven
        patches = np.flatnonzero(ready)
        pool.wet[patches] = True
        if not len(patches):
            return 0
        inside, sea = self._everywhere, NO_SEA
        if store.lazy:
            store.edited |= pool.awake
            inside, patches = store.edited.copy(), patches[np.argsort(store.key[patches])]
            if reservoir.sea_level is not None:
                sea = metres_to_height(store.shape, reservoir.sea_level)
        self._survey(np.flatnonzero(inside & (pool.wet | pool.awake)))
        walk = Walk(
            pool.seen,
            pool.queue,
            self._parcels.base,
            self._found[0],
            pool.due,
            inside,
            sea,
            reservoir.clock,
            bool(reservoir.springs),
        )
        from_sea, walked = level_bodies(self._spans, walk, patches)
        reservoir.ledger["sea"] += from_sea
        return walked

    def _flow(self) -> int:
        reservoir, pool, spans = self._reservoir, self._pool, self._spans
        patches = np.flatnonzero(pool.awake)
        self._store.edited[patches] = pool.wet[patches] = True
        self._survey(patches)
        parts = max(1, min(self._threads, len(patches) * self._store.shape.levels // _CHUNKS_PER_THREAD))
        if parts == 1:
            deliver(spans, self._parcels, plan_flow(spans, patches, self._parcels, self._found[0]))
        else:
            self._plan_in_parts(patches, parts)
        if reservoir.drains:
            reservoir.ledger["drains"] -= drain(spans, self._drains, reservoir.clock)
        touched = pool.awake.copy()
        touched[patches] = True
        pool.stirred[touched] = True
        changed, terrain = np.flatnonzero(touched), self._store.terrain
        if parts == 1:
            apply_flow(terrain, spans, changed)
        else:
            shares = np.array_split(changed, parts)
            for_each(lambda part: apply_flow(terrain, spans, shares[part]), parts, parts)
        return len(patches)

    def _plan_in_parts(self, patches: Ints, parts: int) -> None:
        shares, counts = np.array_split(patches, parts), [0] * parts
        starts = np.cumsum([0, *map(len, shares)]) * self._parcels_per_patch
        parcels = [Parcels(self._parcels.base[start:], self._parcels.amount[start:]) for start in starts[:-1]]

        def plan(part: int) -> None:
            counts[part] = plan_flow(self._spans, shares[part], parcels[part], self._found[part])

        for_each(plan, parts, parts)
        for part in range(parts):
            deliver(self._spans, parcels[part], counts[part])
