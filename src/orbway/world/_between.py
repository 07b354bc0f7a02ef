"""Checking and applying the edits that lie between cells: links and fences."""

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Ints
from orbway.base._errors import InvalidValueError, UnknownIdError
from orbway.geometry._shape import SIDES
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, NO_COLUMN

_MOST_CELL_WIDTHS = 10**8
"""Beside a dearer link, single steps would be lost to rounding."""


def _named(store: ChunkStore, node: int) -> tuple[int, ...]:
    return tuple(store.cells_of(np.array(node)).tolist())


def check_link(store: ChunkStore, a: int, b: int, cost: float) -> None:
    _checks.number("cost", _checks.positive("cost", cost), 0, _MOST_CELL_WIDTHS * store.shape.cell_width)
    if a == b:
        raise InvalidValueError(f"a and b are both {_named(store, a)}, but a link joins two cells.")


def add_link(store: ChunkStore, a: int, b: int, cost: float, both_ways: bool) -> None:
    check_link(store, a, b, cost)
    store.write_link(a, b, float(cost), both_ways)


def remove_link(store: ChunkStore, a: int, b: int, both_ways: bool) -> None:
    pairs = [pair for pair in [(a, b), (b, a)][: 1 + both_ways] if pair in store.links.costs]
    if not pairs:
        raise UnknownIdError(f"There is no link from a {_named(store, a)} to b {_named(store, b)}.")
    store.write_link(*pairs[0], None, len(pairs) > 1)


def set_fences(store: ChunkStore, a: Ints, b: Ints, fenced: bool) -> None:
    """Put up or take down the fence between each pair of nodes."""
    nodes, others = np.concatenate([a, b]), np.concatenate([b, a])
    columns = nodes % store.columns
    beside = store.neighbors_of(columns)[:, :SIDES]
    toward = (beside != NO_COLUMN) & (beside + (nodes - columns)[:, None] == others[:, None])
    bits, held = toward @ (1 << np.arange(SIDES)), store.terrain.fence[nodes]
    if not bits.all():
        first, second = (_named(store, ends[np.argmin(bits != 0)]) for ends in (nodes, others))
        raise InvalidValueError(f"a {first} and b {second} don't share a side on one level, so no fence fits between.")
    if not (fenced or (held & bits).all()):
        first, second = (_named(store, ends[np.argmin(held & bits != 0)]) for ends in (nodes, others))
        raise UnknownIdError(f"There is no fence between a {first} and b {second}.")
    cells, which = np.unique(nodes, return_inverse=True)
    changes = np.zeros(len(cells), np.int64)
    np.bitwise_or.at(changes, which, bits)
    held = store.terrain.fence[cells]
    store.write("fence", cells, held | changes if fenced else held & ~changes)


def fenced_pairs(store: ChunkStore) -> Ints:
    """Rows of the two nodes at each fence, in both orders."""
    chunks = store.chunks_of(np.flatnonzero(store.pinned))
    chunks = chunks[store.terrain.fence.reshape(-1, CHUNK).max(axis=1)[chunks] > 0]
    nodes = (chunks[:, None] * CHUNK + np.arange(CHUNK)).ravel()
    rows, sides = np.nonzero((store.terrain.fence[nodes, None] >> np.arange(SIDES)) & 1)
    nodes, columns = nodes[rows], nodes[rows] % store.columns
    beside = store.neighbors_of(columns)[np.arange(len(sides)), sides]
    return np.asarray(np.stack([nodes, nodes - columns + beside], 1)[beside != NO_COLUMN])
