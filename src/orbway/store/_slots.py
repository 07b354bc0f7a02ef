"""Which patch is in which slot, and which to drop when room is needed."""

import weakref
from typing import Protocol

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Bools, Int32s, Ints, distinct
from orbway.base._errors import LimitError
from orbway.base._messages import argument
from orbway.geometry._cubesphere import cell_to_tangent
from orbway.geometry._shape import Shape
from orbway.runtime._kernels import kernel
from orbway.store._layout import (
    CHUNK,
    MOST_PATCHES_AROUND,
    NO_COLUMN,
    RIM,
    SIDE,
    Layout,
    find_slots,
    join_patches,
    key_corners,
    with_patches_around,
)

_DROPPED_AT_ONCE = 16
"""One slot in this many is freed at a time, so that choosing them is a small part of loading them."""


class StoreFullError(LimitError):
    """More patches are needed at once than a world's memory budget holds."""


class Keeper(Protocol):
    """Something that holds node numbers between calls."""

    def patches_in_use(self) -> Ints: ...


@kernel
def _spread_latest(around: Int32s, times: Ints, latest: Ints) -> None:
    for patch in range(len(times)):
        for other in around[patch]:
            if other >= 0:
                latest[patch] = max(latest[patch], times[other])


class Slots:
    """The places of a world's patches. With room for all, a patch's slot is its key and none is ever dropped."""

    def __init__(self, shape: Shape, count: int, is_whole: bool) -> None:
        self.count, self._is_whole = count, is_whole
        self.layout = Layout(
            shape,
            count * CHUNK,
            corner=np.zeros((count, 3), np.int32),
            ticks=np.zeros((count if shape.is_planet else 0, 2, 2 * SIDE + 1)),
            rim=np.zeros((count, RIM), np.int32),
            around=np.zeros((count, MOST_PATCHES_AROUND), np.int32),
            surrounded=np.zeros(count, np.bool_),
        )
        self.key = np.full(count, -1, np.int64)
        """[patch] is its `patch_key`, or -1 for a free slot."""
        self.pinned: Bools = np.full(count, is_whole)
        """[patch] is set when its source can't give it again, so that it is never dropped."""
        self.last_used = np.zeros(count + 1, np.int64)
        """[patch] is the clock when it was last needed, and the last entry is the clock now."""
        self.keepers: weakref.WeakSet[Keeper] = weakref.WeakSet()
        self.margin = 1
        """The rings of patches that stay round those in use, since what is known of a patch rests on them."""
        self.in_order = NO_INTS
        """The slots in use, in the order of their keys."""
        self._sorted_keys = NO_INTS
        self._touching = np.zeros((count, MOST_PATCHES_AROUND), np.int64)

    @property
    def free(self) -> int:
        return self.count - len(self.in_order)

    def find(self, keys: Array) -> Ints:
        """The slots of patches, or -1 for those that aren't loaded."""
        found = np.array(keys, np.int64, order="C")
        find_slots(self._sorted_keys, self.in_order, found.reshape(-1))
        return found

    def missing_around(self, patches: Ints) -> Ints:
        """The keys of the patches that touch `patches` and aren't loaded."""
        keys = distinct(self._touching[patches[~self.layout.surrounded[patches]]].ravel())
        return np.asarray(keys[(keys >= 0) & (self.find(keys) < 0)])

    def corners_of(self, keys: Ints) -> Ints:
        return key_corners(self.layout.shape, keys)

    def choose(self, keys: Ints) -> Ints:
        """Free slots for new patches."""
        return keys if self._is_whole else np.flatnonzero(self.key < 0)[: len(keys)]

    def enter(self, keys: Ints, slots: Ints) -> None:
        """Put the patches with the sorted `keys` in the slots that `choose` gave."""
        layout, corners = self.layout, self.corners_of(keys)
        layout.corner[slots], self.key[slots], self.last_used[slots] = corners, keys, self.last_used[-1] - 1
        if layout.shape.is_planet:
            layout.ticks[slots] = cell_to_tangent(
                corners[:, 1:, None] + np.arange(-1, 2 * SIDE) / 2, layout.shape.width
            )
        is_new = self.find(keys) < 0
        places = np.searchsorted(self._sorted_keys, keys[is_new])
        self.in_order = np.insert(self.in_order, places, slots[is_new])
        self._sorted_keys = np.insert(self._sorted_keys, places, keys[is_new])
        self._join(slots)
        if len(slots) < len(self.in_order):
            self._join(np.setdiff1d(with_patches_around(layout, slots), slots, assume_unique=True))

    def oldest(self, least: int, most: int | None) -> Ints:
        """At least `least` patches that may be dropped, those longest unused first."""
        needed, now = self.last_used[:-1].copy(), self.last_used[-1]
        for keeper in self.keepers:
            needed[keeper.patches_in_use()] = now
        # To drop a patch would undo what is known of those within `margin`.
        for _ in range(self.margin):
            _spread_latest(self.layout.around, needed.copy(), needed)
        candidates = np.flatnonzero((self.key >= 0) & ~self.pinned & (needed < now))
        self.require_room(least + self.count - len(candidates))
        by_age = candidates[np.argsort(needed[candidates], kind="stable")]
        return by_age[: most or max(least, self.count // _DROPPED_AT_ONCE)]

    def require_room(self, patches: int) -> None:
        if patches > self.count:
            budget = argument("memory_budget")
            raise StoreFullError(
                f"This world's {budget} holds {self.layout.columns:,} columns, and more are needed at once. "
                f"Work on a smaller region, or raise {budget}."
            )

    def release(self, slots: Ints, beside: Ints) -> None:
        """Free slots. `beside` are the patches that touch them and stay."""
        layout = self.layout
        self.key[slots], layout.rim[slots], layout.around[slots], layout.surrounded[slots] = -1, NO_COLUMN, -1, False
        self.in_order = self.in_order[self.key[self.in_order] >= 0]
        self._sorted_keys = self.key[self.in_order]
        self._join(beside)

    def _join(self, patches: Ints) -> None:
        join_patches(self.layout, patches, self._sorted_keys, self.in_order, self._touching)
