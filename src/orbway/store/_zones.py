"""Named sets of cells.

A zone is a mask of 256 bits for each chunk that it touches. Chunks go by their lasting numbers, so a zone takes memory
only where it lies, and a paged world needn't load or keep the patches under it.
"""

from collections.abc import Iterable, Mapping
from typing import cast

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Ints, distinct
from orbway.geometry._shape import Shape, indices_to_cells
from orbway.runtime._worklist import Feed
from orbway.store._history import History
from orbway.store._lasting import cells_to_lasting
from orbway.store._layout import CHUNK, CHUNK_BITS, SIDE, key_corners

MASK_BYTES = CHUNK // 8
_NO_CELLS = bytes(MASK_BYTES)

Masks = dict[int, bytes]
"""By the chunk's lasting number: the key of its patch times the world's levels, plus its level index."""


class Zones:
    def __init__(self, history: History) -> None:
        self._history = history
        self.masks: dict[str, Masks] = {}
        self.changed = Feed()
        """The lasting numbers of the chunks in which a zone gained or lost a cell."""

    def write(self, name: str, masks: Masks) -> bool:
        """Replace some chunks of a zone, which is made if it is new. Tells whether any cell changed."""
        held = self.masks.setdefault(name, {})
        chunks = [chunk for chunk, mask in masks.items() if mask != held.get(chunk, _NO_CELLS)]
        self._history.keep(_in_history(name), chunks, (held.get(chunk, _NO_CELLS) for chunk in chunks))
        for chunk in chunks:
            held[chunk] = masks[chunk]
            if masks[chunk] == _NO_CELLS:
                del held[chunk]
        self.changed.post(np.array(chunks, np.int64))
        return len(chunks) > 0

    def replace(self, name: str, masks: Masks) -> bool:
        """As `write`, for all of a zone."""
        return self.write(name, dict.fromkeys(self.masks.get(name, ()), _NO_CELLS) | masks)

    def combined(self, name: str, masks: Masks, adding: bool) -> Masks:
        """What a zone's chunks hold once the cells of `masks` are added, or taken away."""
        held = self.masks.get(name, {})
        old, given = _stacked(held.get(chunk, _NO_CELLS) for chunk in masks), _stacked(masks.values())
        return dict(zip(masks, map(bytes, old | given if adding else old & ~given), strict=True))

    def differences(self, name: str, snapshot: int) -> Masks:
        """What the chunks of a zone held at the snapshot of that number, where that isn't what they hold now."""
        held, then = self.masks.get(name, {}), cast(Masks, self._history.recall(snapshot, _in_history(name)))
        return {chunk: mask for chunk, mask in then.items() if mask != held.get(chunk, _NO_CELLS)}

    def read(self, name: str, chunks: list[int], snapshot: int | None = None) -> Bools:
        """[row of `chunks`, place] is set in the zone, as it is or as it was at the snapshot of that number."""
        held = self.masks.get(name, {})
        then = {} if snapshot is None else self._history.recall(snapshot, _in_history(name), chunks)
        return unpacked(then.get(chunk) or held.get(chunk, _NO_CELLS) for chunk in chunks)


def _in_history(name: str) -> str:
    return f"zone {name}"


def _stacked(masks: Iterable[bytes]) -> Bytes:
    return np.frombuffer(b"".join(masks), np.uint8).reshape(-1, MASK_BYTES)


def unpacked(masks: Iterable[bytes]) -> Bools:
    """[mask, place in its chunk]"""
    return np.unpackbits(_stacked(masks), axis=1).view(np.bool_)


def cells_to_masks(shape: Shape, rows: Ints) -> Masks:
    """From checked (n, k) rows of cells."""
    numbers = cells_to_lasting(shape, rows)
    chunks = distinct(owners := numbers >> CHUNK_BITS)
    inside = np.zeros((len(chunks), CHUNK), np.bool_)
    inside[chunks.searchsorted(owners), numbers & (CHUNK - 1)] = True
    return dict(zip(chunks.tolist(), map(bytes, np.packbits(inside, axis=1)), strict=True))


def masks_to_cells(shape: Shape, masks: Mapping[int, bytes]) -> Ints:
    """The rows of cells, in the order of their coordinates."""
    which, place = np.divmod(np.flatnonzero(unpacked(masks.values())), CHUNK)
    face, u, v, level_index = chunk_corners(shape, np.array(list(masks), np.int64))[which].T
    cells = indices_to_cells(shape, face, u + place % SIDE, v + place // SIDE, level_index + shape.lowest_level)
    return np.asarray(cells[np.lexsort(cells.T[::-1])])


def chunk_corners(shape: Shape, chunks: Array) -> Ints:
    """The face, u, v and level index of the first cells of chunks, from their lasting numbers."""
    keys, level_index = np.divmod(chunks, shape.levels)
    return np.column_stack([key_corners(shape, keys), level_index])
