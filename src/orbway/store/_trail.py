"""Following arrays by chunk that kernels write without notice: what they held earlier, and their hash."""

import hashlib

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Ints, slices, sparse_zeros
from orbway.store._chunks import ChunkStore
from orbway.store._history import History, Snapshot
from orbway.store._layout import CHUNK, SIDE

_NAME = "rows"
_LANES = 4
_NOTHING = bytes(8 * _LANES)


def _rows_of(arrays: list[Array], chunks: Ints) -> Array:
    """[chunk, array, place]"""
    rows = np.empty((len(chunks), len(arrays), CHUNK), arrays[0].dtype)
    for index, array in enumerate(arrays):
        rows[:, index] = array.reshape(-1, CHUNK).take(chunks, axis=0)
    return rows


class Trail:
    """A copy of some arrays, with a history. It starts as zeros, and takes memory only for the chunks that aren't."""

    def __init__(self) -> None:
        self.rows: Array = np.zeros((0, 0, CHUNK))
        """[chunk, array], as of the last `update` or `rewind`."""
        self._history = History()

    def update(self, arrays: list[Array], chunks: Ints) -> Ints:
        """Take in the chunks that may have changed, and give those that have."""
        changed = [NO_INTS]
        if not len(self.rows):
            self.rows = sparse_zeros((arrays[0].size // CHUNK, len(arrays), CHUNK), arrays[0].dtype)
        for part in slices(chunks):
            now = _rows_of(arrays, part)
            differs = (now != self.rows.take(part, axis=0)).any(axis=(1, 2))
            changed.append(self._write(part[differs], now[differs]))
        return np.concatenate(changed)

    def mark(self) -> Snapshot:
        return self._history.take(0)

    def rewind(self, mark: Snapshot) -> Ints:
        """Put `rows` back as they were, and give the chunks that this changes."""
        then, chunks = self._history.recall(mark.number, _NAME), NO_INTS
        if then:
            chunks, rows = np.array(list(then), np.int64), np.array(list(then.values()))
            differs = (rows != self.rows[chunks]).any(axis=(1, 2))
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
        store = self._store
        for part in slices(chunks):
            rows, numbers = (
                self._bytes_of(arrays, part),
                part if store.is_whole else store.lasting_numbers(part * CHUNK),
            )
            contents, size = rows.tobytes(), rows[0].nbytes
            zeros, digests = bytes(size), []
            for index, number in enumerate(numbers.tolist()):
                row = contents[index * size : (index + 1) * size]
                digests.append(_NOTHING if row == zeros else hashlib.sha256(b"%d %b" % (number, row)).digest())
            self._replace(part, np.frombuffer(b"".join(digests), "<u8").reshape(-1, _LANES))

    def _replace(self, chunks: Ints, hashes: Array) -> None:
        self.total += (hashes - self._hashes[chunks]).sum(axis=0)
        self._hashes[chunks] = hashes

    def _bytes_of(self, arrays: list[Array], chunks: Ints) -> Array:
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
