"""Spreading over a world's columns, for the generators: they lay roads and rivers before any navigator exists."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Floats, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.runtime._heap import Heap, pop, push
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import NO_COLUMN


class Spread(NamedTuple):
    """A forest of best ways, with one entry for each column."""

    cost: Floats
    parent: Ints
    """The next column toward the source; NO_COLUMN at a source and where nothing arrived."""
    source: Ints

    def way_back(self, column: int) -> Ints:
        """The columns from `column` to its source."""
        way = [column]
        while self.parent[way[-1]] != NO_COLUMN:
            way.append(int(self.parent[way[-1]]))
        return np.array(way)


@inline
def _has_room(neighbor: Int32s, values: Floats, column: int, diagonal: int) -> bool:
    """Whether the two columns that a diagonal passes between can be crossed."""
    return bool(
        np.isfinite(values[neighbor[column, diagonal % SIDES]] + values[neighbor[column, (diagonal + 1) % SIDES]])
    )


@kernel
def _spread(neighbor: Int32s, values: Floats, sources: Ints, flooding: bool, heap: Heap, out: Spread) -> None:
    """A column keeps the first way that reaches it: exact for a flood, and close enough for scenery."""
    for column in sources:
        out.cost[column], out.source[column] = values[column], column
        push(heap, column, out.cost[column])
    while heap.size[0]:
        column, _ = pop(heap)
        for direction in range(SIDES if flooding else DIRECTIONS):
            other = wide(neighbor[column, direction])
            if other == NO_COLUMN or out.source[other] != NO_COLUMN or not np.isfinite(values[other]):
                continue
            if direction >= SIDES and not _has_room(neighbor, values, column, direction):
                continue
            if flooding:
                out.cost[other] = max(out.cost[column], values[other])
            else:
                out.cost[other] = out.cost[column] + values[other] * (1.0 if direction < SIDES else 1.414)
            out.parent[other], out.source[other] = column, out.source[column]
            push(heap, other, out.cost[other])


def _run(neighbor: Int32s, values: Floats, sources: Ints, flooding: bool) -> Spread:
    count = len(values)
    out = Spread(np.full(count, np.inf), np.full(count, NO_COLUMN), np.full(count, NO_COLUMN))
    heap = Heap(np.empty(count), np.empty(count, np.int64), np.zeros(1, np.int64))
    _spread(neighbor, values, np.unique(sources), flooding, heap, out)
    return out


def cheap_ways(neighbor: Int32s, weights: Floats, sources: Ints) -> Spread:
    """Ways from each column to the nearest source. A weight of inf or NaN is never crossed."""
    return _run(neighbor, weights, sources, False)


def spill_heights(neighbor: Int32s, ground: Floats, outlets: Ints) -> Floats:
    """How high water stands in each column before it can leave by an outlet."""
    return _run(neighbor, ground, outlets, True).cost


@kernel
def _label(neighbor: Int32s, inside: Bools, stack: Ints, labels: Ints) -> None:
    count = 0
    for first in range(len(inside)):
        if labels[first] or not inside[first]:
            continue
        count += 1
        labels[first], stack[0], size = count, first, 1
        while size:
            size -= 1
            column = stack[size]
            for direction in range(SIDES):
                other = neighbor[column, direction]
                if other != NO_COLUMN and inside[other] and not labels[other]:
                    labels[other], stack[size] = count, other
                    size += 1


def connected_parts(neighbor: Int32s, inside: Bools) -> Ints:
    """Numbers from 1 for the joined parts of `inside`, and 0 elsewhere."""
    labels = np.zeros(len(inside), np.int64)
    _label(neighbor, inside, np.empty(len(inside), np.int64), labels)
    return labels


def largest_part(neighbor: Int32s, inside: Bools) -> Bools:
    labels = connected_parts(neighbor, inside)
    return np.asarray(labels == 1 + np.argmax(np.bincount(labels, minlength=2)[1:]))
