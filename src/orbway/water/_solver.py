"""The order of a tick of water, and its division among threads."""

import numpy as np

from orbway.base._arrays import NO_INTS, Ints
from orbway.geometry._shape import SIDES
from orbway.runtime._threads import for_each
from orbway.store._layout import CHUNK, SIDE
from orbway.water._flow import Parcels, apply_flow, deliver, plan_flow
from orbway.water._levelling import NO_SEA, PERIOD, Walk, level_bodies
from orbway.water._pumps import Pumps, pump
from orbway.water._survey import empty_spans, survey
from orbway.water._taps import WHOLE_TICK, drain, feed, make_taps
from orbway.world.water_state._spans import metres_to_height
from orbway.world.water_state._water_store import WaterStore

CHUNKS_PER_THREAD = 96
"""Fewer take less time than waking a thread."""


class Solver:
    """Moves a world's water. It holds only scratch: all state is the water_store's."""

    def __init__(
        self, water_store: WaterStore, pumps: Pumps, threads: int, tick_seconds: float, only_roofed: bool = False
    ) -> None:
        self._water_store, self._threads, self._tick_seconds = water_store, threads, tick_seconds
        self._store = store = water_store.store
        self._arrays = water_store.arrays
        self._spans = empty_spans(water_store, only_roofed)
        self._pumps = pumps
        self._parcels_per_patch = SIDES * SIDE * store.shape.levels
        self._parcels = Parcels(*np.zeros((2, store.patches * self._parcels_per_patch + 1), np.int64))
        # The padding keeps each thread's list out of the others' cache lines.
        self._found = np.zeros((threads, SIDES * store.shape.levels + 8, 2), np.int64)
        self._taps_version, self._tapped = -1, NO_INTS

    def step(self) -> int:
        """Advance one tick, and return the number of cells visited."""
        water_store, store, arrays = self._water_store, self._store, self._arrays
        with water_store.changing():
            store.begin_use()
            self._catch_up()
            water_store.clock += 1
            self._feed(WHOLE_TICK)
            visited = self._level() if water_store.clock % PERIOD == 0 else 0
            return visited + self._flow(drains=True) * CHUNK * store.shape.levels if arrays.awake.any() else visited

    def _catch_up(self) -> None:
        """Take in the edits since the last tick."""
        water_store, store, arrays = self._water_store, self._store, self._arrays
        if water_store.surveyor is not self._spans.base:
            water_store.surveyor = self._spans.base
            arrays.surveyed[:] = False
        if self._taps_version != water_store.taps_version:
            self._springs, self._drains = (
                make_taps(water_store, water_store.springs, self._tick_seconds),
                make_taps(water_store, water_store.drains, self._tick_seconds),
            )
            self._intakes, self._outlets = self._pumps.as_taps(self._tick_seconds)
            nodes = self._springs.nodes, self._drains.nodes, self._intakes.nodes, self._outlets
            self._tapped = np.unique(store.patches_of(np.concatenate(nodes)))
            self._taps_version = water_store.taps_version
        if arrays.disturbed.any():
            woken = store.load_around(np.flatnonzero(arrays.disturbed))
            arrays.awake[woken] = arrays.uneven[woken] = store.pinned[woken] = True
            arrays.disturbed[:] = False
        if len(self._tapped) and not arrays.surveyed[self._tapped].all():
            self._survey(self._tapped)

    def _survey(self, patches: Ints) -> None:
        self._store.surround(patches * CHUNK)
        survey(self._store.terrain, self._arrays, self._spans, patches)

    def _feed(self, part: tuple[float, float]) -> None:
        """Run the springs and the pumps."""
        water_store = self._water_store
        if water_store.springs:
            fed, overflows = feed(self._spans, self._springs, water_store.clock, part)
            water_store.ledger["sources"] += fed
            if overflows:
                self._overflow()
        if self._pumps.rates:
            pump(self._spans, self._intakes, self._outlets, water_store.clock, part)

    def _overflow(self) -> None:
        self._water_store.add("sources", self._springs.nodes, self._springs.left)
        self._catch_up()

    def _drain(self, part: tuple[float, float]) -> None:
        self._water_store.ledger["drains"] -= drain(self._spans, self._drains, self._water_store.clock, part)

    def _level(self) -> int:
        water_store, store, arrays = self._water_store, self._store, self._arrays
        streams = bool(water_store.springs or self._pumps.rates)
        ready = arrays.uneven & (arrays.due <= water_store.clock) if streams or water_store.drains else arrays.uneven
        patches = np.flatnonzero(ready)
        arrays.wet[patches] = True
        if not len(patches):
            return 0
        store.pinned |= arrays.awake
        inside, patches = store.pinned.copy(), patches[np.argsort(store.key[patches])]
        sea = NO_SEA if water_store.sea_level is None else metres_to_height(store.shape, water_store.sea_level)
        self._survey(np.flatnonzero(inside & (arrays.wet | arrays.awake)))
        walk = Walk(
            arrays.seen,
            arrays.queue,
            self._parcels.base,
            self._found[0],
            arrays.stirred,
            arrays.due,
            inside,
            sea,
            water_store.clock,
            streams,
        )
        from_sea, walked = level_bodies(self._spans, walk, patches)
        water_store.ledger["sea"] += from_sea
        return walked

    def _flow(self, drains: bool) -> int:
        water_store, arrays, spans = self._water_store, self._arrays, self._spans
        patches = np.flatnonzero(arrays.awake)
        self._store.pinned[patches] = arrays.wet[patches] = True
        self._survey(patches)
        parts = max(1, min(self._threads, len(patches) * self._store.shape.levels // CHUNKS_PER_THREAD))
        if parts == 1:
            deliver(spans, self._parcels, plan_flow(spans, patches, self._parcels, self._found[0]))
        else:
            self._plan_in_parts(patches, parts)
        if drains and water_store.drains:
            self._drain(WHOLE_TICK)
        touched = arrays.awake.copy()
        touched[patches] = True
        arrays.stirred[touched] = True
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
