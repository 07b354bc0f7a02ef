"""Sets of small numbers that kernels add to and Python takes from, at a cost that doesn't grow with their range."""

import weakref

import numpy as np

from orbway.base._arrays import NO_INTS, Bools, Ints, distinct, sparse_zeros
from orbway.runtime._intrinsics import count_up
from orbway.runtime._kernels import inline
from orbway.runtime._structs import Struct

_LONGEST_BACKLOG = 64


class Worklist(Struct):
    listed: Bools
    items: Ints
    """[0] is their number, and they follow it."""


def make_worklist(size: int) -> Worklist:
    return Worklist(np.zeros(size, np.bool_), sparse_zeros(size + 1, np.int64))


@inline
def enlist(worklist: Worklist, item: int) -> int:
    """Add an item, and give its place among the items; -1 if it was there already. Threads may add at once."""
    if worklist.listed[item]:
        return -1
    worklist.listed[item] = True
    # Two threads that add one item list it twice, and may so overfill the list.
    place = min(count_up(worklist.items, 0), len(worklist.listed) - 1)
    worklist.items[place + 1] = item
    return place


def listed_in(worklist: Worklist) -> Ints:
    """The items, in the order in which they came."""
    count = worklist.items.item(0)
    if not count:
        return NO_INTS
    return np.flatnonzero(worklist.listed) if count > len(worklist.listed) else worklist.items[1 : count + 1].copy()


def take_all(worklist: Worklist) -> Ints:
    """Empty a worklist, and give its items."""
    if len(items := listed_in(worklist)):
        worklist.listed[items], worklist.items[0] = False, 0
    return items


class Backlog:
    """What a Feed has posted since one reader last looked."""

    def __init__(self) -> None:
        self.posts: list[Ints] = []

    def __bool__(self) -> bool:
        return bool(self.posts)

    def take(self) -> Ints:
        """The items, sorted, and each once."""
        if not (count := len(self.posts)):
            return NO_INTS
        if count == 1 == len(self.posts[0]):
            return self.posts.pop()
        return distinct(*[self.posts.pop() for _ in range(count)])


class Feed:
    """Tells any number of readers which chunks or patches changed. It doesn't keep its readers alive."""

    def __init__(self) -> None:
        self._backlogs: set[weakref.ref[Backlog]] = set()
        """A WeakSet takes several microseconds to go through."""

    @property
    def has_readers(self) -> bool:
        return bool(self._backlogs)

    def subscribe(self) -> Backlog:
        backlog = Backlog()
        self._backlogs.add(weakref.ref(backlog, self._backlogs.discard))
        return backlog

    def post(self, items: Ints) -> None:
        for reader in self._backlogs.copy() if len(items) else ():
            if (backlog := reader()) is not None:
                backlog.posts.append(items)
                if len(backlog.posts) > _LONGEST_BACKLOG:
                    backlog.posts.append(backlog.take())
