"""A route as a kernel hands it over: one run of 64-bit words, so that Python copies it in one step.

First come its outcome, its number of cells, its expansions and its cost in metres. Then its cells as rows of
coordinates, their elevations, and their nodes as 32-bit numbers.
"""

import struct
from collections.abc import Callable

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Int32s, Ints
from orbway.routing._status import STATUSES, Found, Status
from orbway.routing.graph._graph import Graph, elevation_of
from orbway.runtime._intrinsics import float_to_bits
from orbway.runtime._kernels import brief_kernel, inline, routine, unsigned, wide
from orbway.store._layout import column_indices, column_of, level_index_of

HEAD = struct.Struct("qqqd")
head_in: Callable[[bytes], tuple[int, int, int, float]] = HEAD.unpack_from
_HEAD_WORDS, _HEAD_BYTES, _WORD = HEAD.size // 8, HEAD.size, np.dtype(np.int64)


@inline
def record_words(count: int, is_planet: bool) -> int:
    return _HEAD_WORDS + count * (4 + is_planet) + (count + 1) // 2


@routine
def write_record(
    graph: Graph, outcome: int, path: Int32s, is_level: bool, expanded: int, cost: float, words: Ints
) -> None:
    """Of a path that `is_level`, the first cell's height stands for all."""
    layout, count = graph.layout, len(path)
    shape, columns = layout.shape, 3 + layout.shape.is_planet
    words[0], words[1], words[2], words[3] = outcome, count, expanded, float_to_bits(cost)
    elevations = _HEAD_WORDS + count * columns
    nodes = words[elevations + count :].view(np.int32)
    for index in range(count):
        node, end = wide(path[index]), _HEAD_WORDS + (index + 1) * columns
        face, u, v = column_indices(layout, column_of(layout, node))
        words[unsigned(end - columns)] = face
        words[unsigned(end - 3)], words[unsigned(end - 2)] = u + shape.origin_x, v + shape.origin_y
        words[unsigned(end - 1)] = level_index_of(layout, node) + shape.lowest_level
    for index in range(count):
        nodes[index] = path[index]
    measured = min(count, 1) if is_level else count
    for index in range(measured):
        words[unsigned(elevations + index)] = float_to_bits(elevation_of(graph, wide(path[index])))
    first = words[unsigned(elevations)] if count else 0
    for index in range(measured, count):
        words[unsigned(elevations + index)] = first


@brief_kernel
def _describe(graph: Graph, outcome: int, path: Int32s, expanded: int, cost: float, words: Ints) -> None:
    write_record(graph, outcome, path, False, expanded, cost, words)


def record_of(graph: Graph, found: Found) -> bytes:
    path, words = found.path, np.empty(record_words(len(found.path), graph.layout.shape.is_planet), np.int64)
    outcome, nodes = STATUSES.index(found.status), path if path.flags.writeable else path.copy()
    _describe(graph, outcome, nodes, found.expanded, float(found.cost), words)
    return words.tobytes()


def record_from(
    status: Status, expanded: int, cost: float, cells: Ints, elevations: Floats, path: Array = NO_INTS
) -> bytes:
    """A record from its parts. One that is never to be smoothed needs no `path`."""
    nodes = np.zeros(len(cells) + len(cells) % 2, np.int32)
    nodes[: len(path)] = path
    head = HEAD.pack(STATUSES.index(status), len(cells), expanded, cost)
    return b"".join([head, np.asarray(cells, np.int64).tobytes(), np.asarray(elevations, float).tobytes(), nodes.data])


def found_in(record: bytes, columns: int) -> Found:
    outcome, _, expanded, cost = HEAD.unpack_from(record)
    return Found(STATUSES[outcome], path_in(record, columns), cost, expanded)


def cells_in(record: bytes, columns: int) -> Ints:
    """Read-only, as are the elevations."""
    return np.ndarray(((len(record) - _HEAD_BYTES) // (8 * columns + 12), columns), _WORD, record, _HEAD_BYTES)


def elevations_in(record: bytes, columns: int) -> Floats:
    count = HEAD.unpack_from(record)[1]
    return np.frombuffer(record, np.float64, count, HEAD.size + 8 * count * columns)


def path_in(record: bytes, columns: int) -> Int32s:
    count = HEAD.unpack_from(record)[1]
    first = HEAD.size + 8 * count * (columns + 1)
    # NumPy's own copy would let go of the GIL, and another thread would keep this one waiting for it.
    return np.frombuffer(bytearray(record[first : first + 4 * count]), np.int32)
