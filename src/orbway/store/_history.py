"""Keeping what edits overwrite, for as long as a Route, a CostField or a mark may ask how the world was.

A snapshot is only a number. The first change to a chunk after one keeps the chunk's old contents under that
number, however many results hold the snapshot. So an edit's cost doesn't depend on them.
"""

import bisect
import weakref
from collections.abc import Hashable, Iterable
from itertools import takewhile
from typing import Any

_LEAST_SWEPT = 1024

Entries = dict[str, dict[Hashable, Any]]
"""Old contents, by what they are of and then by where they were."""


class _Kept(dict[str, dict[Hashable, list[tuple[int, Any]]]]):
    """In each list, an entry serves the snapshots up to its number that the entry before it doesn't.

    The places are in the order in which they last got one.
    """


class Snapshot:
    """Stands for a world as it was at one version."""

    def __init__(self, version: int, kept: _Kept) -> None:
        self.number, self.version = 0, version
        self._kept = kept
        """Only snapshots hold on to it, so it goes with the last of them."""
        self.views: dict[Hashable, Any] = {}
        """What its holders have worked out from it, and share."""


def _is_held(number: int, held: weakref.ref[Snapshot]) -> bool:
    return (snapshot := held()) is not None and snapshot.number == number


class History:
    def __init__(self) -> None:
        self._numbered = 0
        self._held: list[tuple[int, weakref.ref[Snapshot]]] = []
        self._shared = weakref.ref(_Kept())
        self._size, self._sweep_at = 0, _LEAST_SWEPT

    @property
    def _kept(self) -> _Kept:
        return _Kept() if (kept := self._shared()) is None else kept

    def take(self, version: int) -> Snapshot:
        if (kept := self._shared()) is None:
            self._shared, self._held, self._size = weakref.ref(kept := _Kept()), [], 0
            self._sweep_at = _LEAST_SWEPT
        self.renew(snapshot := Snapshot(version, kept))
        return snapshot

    def renew(self, snapshot: Snapshot) -> None:
        """Have a snapshot stand for the present. If that is as it was then, the changes between can be forgotten."""
        snapshot.number = self._numbered = self._numbered + 1
        self._held.append((snapshot.number, weakref.ref(snapshot)))
        self._grow(1)

    def newest(self) -> int:
        """The number of the newest snapshot that is still held, or 0."""
        while self._held and not _is_held(*self._held[-1]):
            self._held.pop()
        return self._held[-1][0] if self._held else 0

    def keep(self, name: str, places: Iterable[Hashable], contents: Iterable[Any]) -> None:
        """Take the contents of some places before they change. Arrays are copied if they are needed."""
        if not (number := self.newest()):
            return
        kept, added = self._kept.setdefault(name, {}), 0
        for place, content in zip(places, contents, strict=True):
            entries = kept.get(place)
            if not entries or entries[-1][0] < number:
                kept[place] = entries = kept.pop(place, [])
                entries.append((number, content.copy() if hasattr(content, "shape") else content))
                added += 1
        self._grow(added)

    def recall(self, number: int, name: str, places: Iterable[Hashable] | None = None) -> dict[Hashable, Any]:
        """What `places`, or all, held at a snapshot. Those that haven't changed since are left out."""
        kept, found = self._kept.get(name, {}), {}
        if places is None:
            places = takewhile(lambda place: kept[place][-1][0] >= number, reversed(kept))
        for place in places:
            entries = kept.get(place, ())
            index = bisect.bisect_left(entries, number, key=lambda entry: entry[0])
            if index < len(entries):
                found[place] = entries[index][1]
        return found

    def export(self, snapshot: Snapshot) -> Entries:
        """All in which the world at a snapshot differs from the world now."""
        return {name: self.recall(snapshot.number, name) for name in self._kept}

    def adopt(self, entries: Entries) -> Snapshot:
        """The snapshot that `export` described, in a copy of its world."""
        snapshot = self.take(-1)
        for name, contents in entries.items():
            self.keep(name, contents, contents.values())
        return snapshot

    def _grow(self, entries: int) -> None:
        self._size += entries
        if self._size < self._sweep_at:
            return
        self._held = [(number, held) for number, held in self._held if _is_held(number, held)]
        numbers, self._size = [number for number, _ in self._held], len(self._held)
        for kept in self._kept.values():
            for place, old in list(kept.items()):
                served = [0, *(bisect.bisect_right(numbers, number) for number, _ in old)]
                kept[place] = [entry for index, entry in enumerate(old) if served[index + 1] > served[index]]
                self._size += len(kept[place])
                if not kept[place]:
                    del kept[place]
        self._sweep_at = max(2 * self._size, _LEAST_SWEPT)
