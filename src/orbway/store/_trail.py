"""Following arrays by chunk that kernels write without notice: what they held earlier, and their hash."""

import hashlib

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Bools, Ints, slices, sparse_zeros
from orbway.runtime._kernels import brief_kernel
from orbway.store._chunks import ChunkStore
from orbway.store._history import History, Snapshot
from orbway.store._layout import CHUNK, SIDE

_NAME = "rows"
_LANES = 4
_NOTHING = bytes(8 * _LANES)
_NO_ROWS = np.zeros((0, 0, CHUNK))


@brief_kernel
def _flag_unlike(rows: Array, others: Array, index: int, chunks: Ints, flags: Bools) -> None:
    """Flag the chunks whose words differ from those in [chunk, index] of `others` or, if that is empty, from 0."""
    for place, chunk in enumerate(chunks):
        bits = 0
        if len(others):
            for word in range(rows.shape[1]):
                bits |= rows[chunk, word] ^ others[chunk, index, word]
        else:
            for word in range(rows.shape[1]):
                bits |= rows[chunk, word]
        flags[place] |= bits != 0


def _unlike(arrays: list[Array], others: Array, chunks: Ints) -> Bools:
    """Most of the chunks that may have changed haven't, and this spares copying them."""
    flags, others = np.zeros(len(chunks), np.bool_), others.view(np.int64)
    for index, array in enumerate(arrays):
        _flag_unlike(array.reshape(-1, CHUNK).view(np.int64), others, index, chunks, flags)
    return flags


def _rows_of(arrays: list[Array], chunks: Ints) -> Array:
    """[chunk, array, place]"""
    rows = np.empty((len(chunks), len(arrays), CHUNK), arrays[0].dtype)
    for index, array in enumerate(arrays):
        rows[:, index] = array.reshape(-1, CHUNK).take(chunks, axis=0)
    return rows


class Trail:
    """A copy of some arrays, with a history. It starts as zeros, and takes memory only for the chunks that aren't."""

    def __init__(self) -> None:
        self.rows: Array = _NO_ROWS
        """[chunk, array], as of the last `update` or `rewind`."""
        self._history = History()

    def update(self, arrays: list[Array], chunks: Ints) -> Ints:
        """Take in the chunks that may have changed, and give those that have."""
        changed = [NO_INTS]
        if not len(self.rows):
            self.rows = sparse_zeros((arrays[0].size // CHUNK, len(arrays), CHUNK), arrays[0].dtype)
        for part in slices(chunks):
            if len(part := part[_unlike(arrays, self.rows, part)]):
                changed.append(self._write(part, _rows_of(arrays, part)))
        return np.concatenate(changed)

    def mark(self) -> Snapshot:
        return self._history.take(0)

    def rewind(self, mark: Snapshot) -> Ints:
        """Put `rows` back as they were, and give the chunks that this changes."""
        then, chunks = self._history.recall(mark.number, _NAME), NO_INTS
        if then:
            chunks, rows = np.array(list(then), np.int64), np.array(list(then.values()))
            differs = (rows.view(np.int64) != self.rows[chunks].view(np.int64)).any(axis=(1, 2))
            chunks = self._write(chunks[differs], rows[differs])
            self._history.renew(mark)
        return chunks

    def _write(self, chunks: Ints, rows: Array) -> Ints:
        if len(chunks):
            self._history.keep(_NAME, chunks.tolist(), map(self.rows.__getitem__, chunks.tolist()))
            self.rows[chunks] = rows
        return chunks


class ChunkSum:
    """A hash of some arrays: the sum of one for each chunk, so that a change costs only its own.

    It doesn't depend on slots, or on the columns that overhang. A chunk of zeros adds nothing.
    """

    def __init__(self, store: ChunkStore) -> None:
        self._store = store
        self._hashes = sparse_zeros((store.nodes // CHUNK, _LANES), np.uint64)
        self.total = np.zeros(_LANES, np.uint64)

    def forget(self, chunks: Ints) -> None:
        self._replace(chunks, np.zeros(_LANES, np.uint64))

    def update(self, arrays: list[Array], chunks: Ints) -> None:
        """`chunks` must differ from each other."""
        for part in slices(chunks):
            hashes, counted = np.zeros((len(part), _LANES), np.uint64), _unlike(arrays, _NO_ROWS, part)
            if len(held := part[counted]):
                hashes[counted] = self._hashes_of(self._plain_rows(arrays, held), held)
            self._replace(part, hashes)

    def _hashes_of(self, rows: Array, chunks: Ints) -> Array:
        numbers = chunks if self._store.is_whole else self._store.lasting_numbers(chunks * CHUNK)
        zeros = bytes(rows[0].nbytes)
        digests = [
            _NOTHING if row == zeros else hashlib.sha256(b"%d %b" % (number, row)).digest()
            for number, row in zip(numbers.tolist(), map(np.ndarray.tobytes, rows), strict=True)
        ]
        return np.frombuffer(b"".join(digests), "<u8").reshape(-1, _LANES)

    def _replace(self, chunks: Ints, hashes: Array) -> None:
        self.total += (hashes - self._hashes[chunks]).sum(axis=0)
        self._hashes[chunks] = hashes

    def _plain_rows(self, arrays: list[Array], chunks: Ints) -> Array:
        store, shape = self._store, self._store.shape
        rows = _rows_of(arrays, chunks)
        if rows.dtype.kind == "f":
            # A height is the same however wide the store keeps it, and adding 0 takes the sign off a zero.
            rows = rows.astype(np.float64) + 0
        if shape.width % SIDE or shape.height % SIDE:
            corners = store.layout.corner[chunks % store.patches, 1:, None] + np.arange(SIDE)
            overhang = (corners[:, 0, None, :] >= shape.width) | (corners[:, 1, :, None] >= shape.height)
            np.copyto(rows, 0, where=overhang.reshape(-1, 1, CHUNK))
        return rows.astype(rows.dtype.newbyteorder("<"), copy=False)
