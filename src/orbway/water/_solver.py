"""What every flow does, and the cellular one: the order of its tick, and its division among threads."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from orbway.base._arrays import NO_INTS, Bools, Ints
from orbway.base._saved import State
from orbway.geometry._shape import SIDES
from orbway.runtime._threads import for_each
from orbway.store._layout import CHUNK, SIDE, with_patches_around
from orbway.water._flow import Parcels, apply_flow, deliver, plan_flow
from orbway.water._levelling import NO_SEA, PERIOD, Walk, level_bodies
from orbway.water._rainfall import Rainfall
from orbway.water._series import Times
from orbway.water._survey import empty_spans, find_wet, survey
from orbway.water._taps import work_conduits, work_taps
from orbway.water._works import Works
from orbway.world.water_state._spans import metres_to_height
from orbway.world.water_state._water_store import LEDGER_ENTRIES, WaterStore

CHUNKS_PER_THREAD = 96
"""Fewer take less time than waking a thread."""


class Flow(Protocol):
    """A way to move a world's water."""

    def step(self, tick: int, rainfall: Rainfall | None) -> int:
        """Advance one tick, and return the number of cells visited. `rainfall` is what the weather leaves to it."""

    def state(self) -> State:
        """What it keeps from tick to tick, besides the world's volumes."""

    def restore(self, state: Mapping[str, Any]) -> None:
        """In place of what it holds."""


class Automaton:
    """Moves water from span to span, and works its taps. It holds only scratch: all state is the water store's."""

    def __init__(self, water_store: WaterStore, works: Works, threads: int, only_roofed: bool) -> None:
        self._water_store, self._works, self._threads = water_store, works, threads
        self._store = store = water_store.store
        self._arrays = water_store.arrays
        self.spans = empty_spans(water_store, only_roofed)
        self._parcels_per_patch = SIDES * SIDE * store.shape.levels
        self._parcels = Parcels(*np.zeros((2, store.patches * self._parcels_per_patch + 1), np.int64))
        # The padding keeps each thread's list out of the others' cache lines.
        self._found = np.zeros((threads, SIDES * store.shape.levels + 8, 2), np.int64)
        self._totals = np.zeros(len(LEDGER_ENTRIES), np.int64)
        self._running = np.zeros(store.patches, np.bool_)
        self._taps_version, self.tapped = -1, NO_INTS

    def catch_up(self) -> None:
        """Take in the edits since the last tick."""
        water_store, store, arrays = self._water_store, self._store, self._arrays
        if water_store.surveyor is not self.spans.base:
            water_store.surveyor = self.spans.base
            arrays.surveyed[:] = False
        if self._taps_version != water_store.taps_version:
            self.taps = taps = self._works.taps()
            nodes = taps.taps["node"], taps.conduits["a"], taps.conduits["b"]
            self.tapped = np.unique(store.patches_of(np.concatenate(nodes)))
            self._taps_version = water_store.taps_version
        if arrays.disturbed.any():
            near = store.load_around(np.flatnonzero(arrays.disturbed))
            is_wet = np.zeros(len(near), np.bool_)
            find_wet(arrays.volume, store.columns, np.array(near, np.int64), is_wet)
            # An edit far from any water wakes nothing, so a lazy world needn't make and keep the land round it.
            woken = np.intersect1d(near, with_patches_around(store.layout, near[is_wet]), assume_unique=True)
            arrays.awake[woken] = arrays.uneven[woken] = store.pinned[woken] = True
            arrays.disturbed[:] = False
        if len(self.tapped) and not arrays.surveyed[self.tapped].all():
            self.survey(self.tapped)

    def survey(self, patches: Ints) -> None:
        self._store.surround(patches * CHUNK)
        survey(self._store.terrain, self._arrays, self.spans, patches)

    def feed(self, served: Bools, times: Times) -> bool:
        """Run all but the drains. Tells whether a spring has water left, which `overflow` must then take."""
        overflows = len(self.taps.taps) > 0 and work_taps(self.spans, self.taps, served, False, times, self._totals)
        if len(self.taps.conduits):
            work_conduits(self.spans, self.taps, served, times, self._running)
        self._water_store.enter(self._totals)
        return overflows

    def overflow(self) -> None:
        self._water_store.add("sources", self.taps.taps["node"].copy(), self.taps.left)
        self.catch_up()

    def _drain(self, served: Bools, times: Times) -> None:
        if self._water_store.drains:
            work_taps(self.spans, self.taps, served, True, times, self._totals)
            self._water_store.enter(self._totals)

    def level(self) -> int:
        water_store, store, arrays = self._water_store, self._store, self._arrays
        streams = self._works.drives_water
        ready = arrays.uneven & (arrays.due <= water_store.clock) if streams or water_store.drains else arrays.uneven
        patches = np.flatnonzero(ready)
        arrays.wet[patches] = True
        if not len(patches):
            return 0
        store.pinned |= arrays.awake
        inside, patches = store.pinned.copy(), patches[np.argsort(store.key[patches])]
        sea = NO_SEA if water_store.sea_level is None else metres_to_height(store.shape, water_store.sea_level)
        self.survey(np.flatnonzero(inside & (arrays.wet | arrays.awake)))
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
        from_sea, walked = level_bodies(self.spans, walk, patches)
        water_store.ledger["sea"] += from_sea
        return walked

    def flow(self, served: Bools, times: Times) -> int:
        """Move water in the patches that are awake, and return their number. Drains run in those that are `served`."""
        arrays, spans = self._arrays, self.spans
        patches = np.flatnonzero(arrays.awake)
        self._store.pinned[patches] = arrays.wet[patches] = True
        self.survey(patches)
        parts = max(1, min(self._threads, len(patches) * self._store.shape.levels // CHUNKS_PER_THREAD))
        if parts == 1:
            deliver(spans, self._parcels, plan_flow(spans, patches, self._parcels, self._found[0]))
        else:
            self._plan_in_parts(patches, parts)
        self._drain(served, times)
        if len(self.taps.conduits):
            arrays.awake[self._running], self._running[:] = True, False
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
            counts[part] = plan_flow(self.spans, shares[part], parcels[part], self._found[part])

        for_each(plan, parts, parts)
        for part in range(parts):
            deliver(self.spans, parcels[part], counts[part])


class CellularFlow:
    """Moves all water in cells a tick."""

    def __init__(self, water_store: WaterStore, works: Works, threads: int, tick_seconds: float) -> None:
        self._water_store, self._works, self._threads, self._tick_seconds = water_store, works, threads, tick_seconds
        self._automaton: Automaton | None = None
        self._everywhere = np.ones(water_store.store.patches, np.bool_)

    def step(self, tick: int, rainfall: Rainfall | None) -> int:
        water_store, store, arrays = self._water_store, self._water_store.store, self._water_store.arrays
        if self._automaton is None:
            self._automaton = Automaton(water_store, self._works, self._threads, only_roofed=False)
        automaton, times = self._automaton, (tick * self._tick_seconds, (tick + 1) * self._tick_seconds)
        with water_store.changing():
            store.begin_use()
            if water_store.surveyor is not automaton.spans.base:
                water_store.still(np.flatnonzero(arrays.wet))
            automaton.catch_up()
            water_store.clock += 1
            if len(automaton.tapped) and automaton.feed(self._everywhere, times):
                automaton.overflow()
            visited = automaton.level() if water_store.clock % PERIOD == 0 else 0
            if arrays.awake.any():
                visited += automaton.flow(self._everywhere, times) * CHUNK * store.shape.levels
            return visited

    def state(self) -> State:
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """All of it is the world's."""
