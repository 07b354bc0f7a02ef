"""Whether there is a way, as far as that is known without a search: yes, no or unknown."""

from collections.abc import Callable

import numpy as np

from orbway.base._arrays import Bools, Bytes, Ints
from orbway.routing.graph._islands import Islands
from orbway.routing.graph._tables import Tables

NO, YES, UNKNOWN = range(3)
"""The first two are False and True as bytes."""


class Reach:
    """It asks the islands, which only a world that is held whole has. Call it within a query."""

    def __init__(self, tables: Tables, islands: Islands | None, supply: Callable[[], object]) -> None:
        self._tables, self.islands, self._supply = tables, islands, supply

    @property
    def can_deny(self) -> bool:
        """Whether it ever answers NO."""
        return self.islands is not None

    @property
    def decides(self) -> bool:
        """Whether it never answers UNKNOWN. Islands know neither of steps that go one way, nor of the time."""
        graph = self._tables.graph
        return self.islands is not None and not (graph.limits.one_way or graph.timetable.applies)

    def between(self, starts: Ints, ends: Ints, enough: bool = False) -> Bytes:
        """For walkable nodes: from each start, or from the one, to each end.

        With `enough`, the ends after the first that isn't ruled out all get NO.
        """
        if self.islands is None:
            return np.full(len(ends), UNKNOWN, np.uint8)
        pairs: Ints | slice = slice(None)
        if len(starts) > 1 and (self._tables.store.links.one_way or len(self._tables.graph.drops)):
            # Over links or drops that lead one way each answer takes a search, so a pair of islands asks once.
            _, firsts, pairs = np.unique(self.groups(starts) << 32 | self.groups(ends), True, True)
            starts, ends = starts[firsts], ends[firsts]
        while (joined := self.islands.joined(starts, ends, enough)) is None:
            self._supply()
        return joined[pairs].view(np.uint8) if self.decides else np.asarray(joined[pairs] * np.uint8(UNKNOWN))

    def from_any(self, starts: Ints, ends: Ints) -> Bools:
        """For each end, whether it isn't NO from all the starts."""
        may_reach = np.zeros(len(ends), np.bool_)
        while len(starts) and not may_reach.all():
            may_reach |= self.between(starts[:1], ends) != NO
            # A start that this one leads to can lead nowhere else.
            starts = starts[1:][self.between(starts[:1], starts[1:]) == NO] if len(starts) > 1 else starts[:0]
        return may_reach

    def groups(self, nodes: Ints) -> Ints:
        """For walkable nodes, numbers that are the same where all answers are. The tables must be complete."""
        return np.zeros_like(nodes) if self.islands is None else self.islands.of(nodes)
