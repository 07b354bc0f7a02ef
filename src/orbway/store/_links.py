"""Bridges, lifts and portals: extra steps between any two cells."""

import math
from collections import Counter
from typing import NamedTuple, Self

import numpy as np

from orbway.base._arrays import Array, Int32s, Ints, grown, sparse_zeros
from orbway.base._public import public
from orbway.runtime._kernels import kernel, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK_BITS, Layout, node_rank

OUTWARD, INWARD = range(2)
NO_LINK = 0
_LINK = np.dtype([("cost", np.float64), ("node", np.int32, 2), ("following", np.int32, 2)], align=True)


@public
class Link(NamedTuple):
    """A step from cell `a` to cell `b` that costs `cost` metres of plain ground."""

    a: tuple[int, ...]
    """The cell where it starts, with its level."""
    b: tuple[int, ...]
    """The cell where it ends, with its level."""
    cost: float
    """The whole cost of the step, whatever the distance and the cells' own costs. It may be less than walking."""
    both_ways: bool = True
    """Whether it also leads from `b` to `a`, at the same cost."""


class LinkLists(Struct):
    """Each link is in two lists: the OUTWARD one of its start and the INWARD one of its end."""

    first: Int32s
    """[OUTWARD or INWARD, node] is a row, or NO_LINK. A list is in the order of its far ends' coordinates."""
    rows: Array
    """A link's metres, which are inf in a free row; its start and its end; the row after it in each list."""


@kernel
def _relist(layout: Layout, lists: LinkLists, row: int, joining: bool) -> None:
    """Put a row in its two lists, or take it out."""
    link = lists.rows[row]
    for side in range(2):
        rank, before, after = node_rank(layout, wide(link.node[1 - side])), NO_LINK, lists.first[side, link.node[side]]
        while after != NO_LINK and node_rank(layout, wide(lists.rows[after].node[1 - side])) < rank:
            before, after = after, lists.rows[after].following[side]
        if joining:
            link.following[side] = after
        following = row if joining else link.following[side]
        if before == NO_LINK:
            lists.first[side, link.node[side]] = following
        else:
            lists.rows[before].following[side] = following


class Links:
    """The directed links of a world, by node. Adding or removing one costs the same however many there are."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.costs: dict[tuple[int, int], float] = {}
        self.one_way = 0
        """How many have no link back."""
        self.lists = LinkLists(np.zeros((2, 0), np.int32), np.full(1, np.array((math.inf, 0, 0), _LINK)))
        self._rows: dict[tuple[int, int], int] = {}
        self._free: list[int] = []
        self._partners: dict[int, Counter[int]] = {}
        self.version = 0

    def set(self, a: int, b: int, cost: float | None) -> None:
        """Give the link from `a` to `b` a cost, or with None remove it."""
        row = self._rows.get((a, b))
        if (row is None) != (cost is None):
            self._count(a, b, 1 if row is None else -1)
        self.version += 1
        if cost is not None:
            if row is None:
                row = self._rows[a, b] = self._free_row()
                self.lists.rows["node"][row] = a, b
                _relist(self._layout, self.lists, row, True)
            self.lists.rows["cost"][row] = self.costs[a, b] = cost
        elif row is not None:
            _relist(self._layout, self.lists, row, False)
            self.lists.rows["cost"][row] = math.inf
            self._free.append(row)
            del self._rows[a, b], self.costs[a, b]

    def copy(self) -> Self:
        twin = type(self)(self._layout)
        twin.costs, twin._rows, twin._free = dict(self.costs), dict(self._rows), list(self._free)
        first, ends = sparse_zeros(self.lists.first.shape, np.int32), self._ends()
        first[:, ends] = self.lists.first[:, ends]
        twin.lists, twin.one_way = LinkLists(first, self.lists.rows.copy()), self.one_way
        twin._partners = dict(self._partners)
        return twin

    def partners(self, patches: Ints) -> Ints:
        """The patches at the other ends of the links that start or end in `patches`."""
        linked = self._partners.keys() & patches.tolist() if self._partners else ()
        return np.array(sorted({other for patch in linked for other in self._partners[patch]}), np.int64)

    def patches_in_use(self) -> Ints:
        return np.array(list(self._partners), np.int64)

    def _count(self, a: int, b: int, change: int) -> None:
        self.one_way += -change if (b, a) in self._rows else change
        ends = [node % self._layout.columns >> CHUNK_BITS for node in (a, b)]
        for patch, other in (ends, ends[::-1]):
            counts = self._partners.pop(patch, Counter()) + Counter({other: change})
            if counts:
                self._partners[patch] = counts

    def _ends(self) -> Ints:
        rows = self.lists.rows
        return np.asarray(rows["node"][rows["cost"] < math.inf], np.int64)

    def _free_row(self) -> int:
        if not self._free:
            first, old = self.lists.first, self.lists.rows
            rows = grown(old, 2 * len(old))
            rows["cost"][len(old) :] = math.inf
            self._free = list(range(len(rows) - 1, len(old) - 1, -1))
            nodes = self._layout.columns * self._layout.shape.levels
            self.lists = LinkLists(first if first.size else sparse_zeros((2, nodes), np.int32), rows)
        return self._free.pop()
