"""Pumps, which lift water from one cell to another."""

import numpy as np

from orbway.base._arrays import Ints
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK_BITS, NO_NODE
from orbway.water._survey import Spans, room_left, shift, span_column
from orbway.water._taps import Taps, amount_in, taps_at, water_above
from orbway.world.water_state._water_store import WaterStore


class Pumps:
    """A simulation's pumps."""

    def __init__(self, water_store: WaterStore) -> None:
        self._water_store = water_store
        self.rates: dict[tuple[int, int], float] = {}
        """Cubic metres a second, by the nodes of the intake and the outlet."""

    def set(self, ends: tuple[int, int], rate: float | None) -> None:
        """Put in a pump, or with None take it out."""
        water_store = self._water_store
        with water_store.changing():
            if rate is None:
                del self.rates[ends]
            else:
                self.rates[ends] = rate
                water_store.arrays.disturbed[water_store.store.patches_of(np.array(ends))] = True
            water_store.taps_version += 1

    def as_taps(self, tick_seconds: float) -> tuple[Taps, Ints]:
        """The intakes and their outlets, in the order of their cells."""
        ends = np.array(list(self.rates), np.int64).reshape(-1, 2)
        cells = self._water_store.store.cells_of(ends)
        order = np.lexsort((*cells[:, 1].T, *cells[:, 0].T))
        rates = np.array(list(self.rates.values()))[order]
        return taps_at(self._water_store, ends[order, 0], rates, tick_seconds), ends[order, 1]


@kernel
def pump(spans: Spans, intakes: Taps, outlets: Ints, clock: int, part: tuple[float, float]) -> None:
    """Move what each pump finds above the bottom of its intake's cell, as far as its outlet has room."""
    for index, node in enumerate(intakes.nodes):
        source, target = wide(spans.base[node]), wide(spans.base[outlets[index]])
        if source == NO_NODE or target == NO_NODE:
            continue
        here, there = span_column(spans, source), span_column(spans, target)
        most = min(water_above(spans, node), room_left(spans, target, there))
        if most > 0:
            amount = min(amount_in(intakes, index, clock, part), most)
            shift(spans, source, here, -amount)
            shift(spans, target, there, amount)
            spans.awake[here >> CHUNK_BITS] = spans.awake[there >> CHUNK_BITS] = True
