"""Springs and drains at work."""

import numpy as np

from orbway._arrays import Ints
from orbway._kernels import kernel, wide
from orbway.water._survey import Spans, room_left, shift, span_column
from orbway.world._reservoir import Reservoir
from orbway.world._spans import DEEPEST, FULL_AREA, NO_NODE
from orbway.world._terrain import CHUNK_BITS

TICKS_PER_SECOND = 60
_FRACTION_BITS = 32


class Taps:
    """A world's springs or its drains, as arrays in the order of their cells."""

    def __init__(self, reservoir: Reservoir, rates: dict[int, float]) -> None:
        store = reservoir.store
        nodes = np.array(list(rates), np.int64)
        order = np.lexsort(store.cells_of(nodes).T)
        self.nodes = nodes[order]
        self.patches = self.nodes % store.columns >> CHUNK_BITS
        most = DEEPEST * FULL_AREA * reservoir.unit * TICKS_PER_SECOND
        per_tick = np.minimum(np.array(list(rates.values()))[order], most) / reservoir.unit / TICKS_PER_SECOND
        fraction, whole = np.modf(per_tick)
        self._whole = whole.astype(np.int64)
        self._fraction = (fraction * 2**_FRACTION_BITS).astype(np.int64)

    def amounts(self, clock: int) -> Ints:
        """The whole units that each passes in one tick. Fractions of a unit add up over the ticks."""
        before = (self._fraction.view(np.uint64) * np.uint64(clock)).view(np.int64) & (2**_FRACTION_BITS - 1)
        return np.asarray(self._whole + ((before + self._fraction) >> _FRACTION_BITS))


@kernel
def feed(spans: Spans, nodes: Ints, amounts: Ints) -> int:
    """Add `amounts` to the spans of open cells, and return their sum. What has no room is left in `amounts`."""
    fed = 0
    for index, node in enumerate(nodes):
        base, column = wide(spans.base[node]), span_column(spans, node)
        if base == NO_NODE:
            amounts[index] = 0
            continue
        room = room_left(spans, base, column)
        fits = min(amounts[index], room)
        shift(spans, base, column, fits)
        spans.awake[column >> CHUNK_BITS] |= room > 0
        amounts[index] -= fits
        fed += fits
    return fed


@kernel
def drain(spans: Spans, nodes: Ints, amounts: Ints) -> int:
    """Enter in `change` what drains take of the water above the bottom of their cells, and return its sum."""
    drained = 0
    for index, node in enumerate(nodes):
        base, column = wide(spans.base[node]), span_column(spans, node)
        if base == NO_NODE:
            continue
        above = spans.volume[base] + spans.change[base] - (spans.bed[node] - spans.bed[base]) * spans.area[column]
        if above > 0:
            taken = min(amounts[index], above)
            spans.change[base] -= taken
            spans.awake[column >> CHUNK_BITS] = True
            drained += taken
    return drained
