"""A search that settles whole chunks at a time, on any number of threads.

A chunk is woken when a step leads into it more cheaply than its labels say, and the one with the cheapest such step
is settled next. That may wake it again later, so this pays only on open ground, where it is several times as quick as
the search over cells. Either can go on from where the other stopped.

Labels only ever fall, and end as the least that the steps allow. So they are the same to the bit in whatever order,
on however many threads and by whichever search they were found. Only the thread that has taken a chunk writes it.
Others may read labels that are about to fall, and are then woken again.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Int32s, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, WEST
from orbway.routing.graph._build_state import STEP_IN_FRAME, framed
from orbway.routing.graph._graph import EVEN, OTHER_EDGES, Graph, is_ready, next_step, step_weight
from orbway.routing.search._labels import UNREACHED, cost_in, extended
from orbway.routing.search._search import best_step
from orbway.routing.search._sheet import (
    ALL_ROWS,
    OTHER_EDGE_WORK,
    Sheet,
    exceeds,
    flags_of,
    load,
    load_slopes,
    make_sheet,
    relax,
    shut_out,
    store,
    take_other_edges,
)
from orbway.runtime._heap import Heap, pop, push
from orbway.runtime._kernels import inline, kernel, lowest_bit, routine, unsigned, wide
from orbway.runtime._rows import exchange, peek
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE, SIDE, SIDE_BITS

# The entries of `Sweep.state`.
_LOCK, _BUSY, _TURNS, _SETTLED, STATUS, REACHED, _CREDIT = range(7)
GOING, FINISHED, WANTING, GAVE_UP = range(4)
_UNTOLD = 1 << SIDE
"""With a chunk's rows: it has labels that its neighbours haven't been offered."""
_TAKEN = _UNTOLD << 1
_NO_CHUNK, _WAIT = -1, -2
_MOST_CALLS = 64
_LONGEST_WAIT = 1 << 17
"""The looks that a thread with nothing to do takes at the others, before it leaves them to it."""
_VISIT_WORK, _SHARING_WORK = 1100, 2000
"""Beside that of its rows. The second is added when the queue and the labels pass between threads."""
_EVEN_WORTH, _FRICTION_WORTH, _SLOPE_WORTH, _ROUND_WORTH = 45, 80, 100, 120
"""The work of the search over cells, for each cell of four kinds of ground."""
_LEAST_STEPS_APART = 2.0**50
"""A cost of so many of the lightest steps might not change by one, which only the search over cells allows for."""
_CALL = np.dtype([("chunk", np.int64), ("rows", np.int64), ("key", np.float64)])


class Sweep(Struct):
    """What its threads share. While they run, all but `shut` is under the lock."""

    rows: Int32s
    """[chunk] has a bit for each row that was woken, and _UNTOLD and _TAKEN."""
    key: Floats
    """[chunk] while it is awake. No label in it can fall below that."""
    heap: Heap
    visited: Bools
    shut: Bools
    """[node] is set where nobody may stand, whatever the tables say. It may be empty."""
    cut_corners: bool
    state: Ints


class Worker(Struct):
    sheet: Sheet
    calls: Array
    """Records of _CALL: the chunks that it is about to wake."""


def make_sweep(nodes: int, shuts: bool = False, cut_corners: bool = False) -> Sweep:
    chunks = nodes // CHUNK
    room = 4 * chunks + 4 * _MOST_CALLS
    return Sweep(
        np.zeros(chunks, np.int32),
        np.zeros(chunks),
        Heap(np.empty(room), np.empty(room, np.int32), np.zeros(1, np.int64)),
        np.zeros(chunks, np.bool_),
        sparse_zeros(nodes * shuts, np.bool_),
        cut_corners,
        np.zeros(8, np.int64),
    )


def can_sweep(graph: Graph) -> bool:
    return not (graph.timetable.applies or graph.stepped)


def make_worker(graph: Graph) -> Worker:
    return Worker(make_sheet(graph), np.zeros(_MOST_CALLS, _CALL))


@inline
def _lock(sweep: Sweep) -> None:
    while exchange(sweep.state, _LOCK, 1):
        while peek(sweep.state, _LOCK):
            pass


@inline
def _unlock(sweep: Sweep) -> None:
    exchange(sweep.state, _LOCK, 0)


@inline
def _queue(sweep: Sweep, chunk: int) -> None:
    if sweep.heap.size[0] < len(sweep.heap.keys):
        push(sweep.heap, chunk, sweep.key[chunk])
    else:
        sweep.state[STATUS] = GAVE_UP


@routine
def _wake(sweep: Sweep, chunk: int, rows: int, key: float) -> None:
    before = wide(sweep.rows[chunk])
    sweep.rows[chunk] = before | rows
    if not before & ~_TAKEN or key < sweep.key[chunk]:
        sweep.key[chunk] = key
        if not before & _TAKEN:
            _queue(sweep, chunk)


@routine
def _wake_all(sweep: Sweep, worker: Worker, count: int) -> None:
    for call in worker.calls[:count]:
        _wake(sweep, call.chunk, call.rows, call.key)


@inline
def _call(sweep: Sweep, worker: Worker, count: int, node: int, key: float) -> int:
    """Add to the worker's `count` calls that a node's cost may fall as far as `key`. Gives their new number."""
    chunk, row = node >> CHUNK_BITS, 1 << ((node >> SIDE_BITS) & (SIDE - 1))
    last = worker.calls[unsigned(max(count - 1, 0))]
    if count and last.chunk == chunk:
        last.rows, last.key = last.rows | row, min(last.key, key)
        return count
    if count == _MOST_CALLS:
        _lock(sweep)
        _wake_all(sweep, worker, count)
        _unlock(sweep)
        count = 0
    call = worker.calls[unsigned(count)]
    call.chunk, call.rows, call.key = chunk, row, key
    return count + 1


@inline
def _offer_across(
    graph: Graph, sweep: Sweep, worker: Worker, count: int, first: int, start: int, cells: int, side: int, inward: bool
) -> int:
    """Call the chunks to which some `cells` on a `side`, as bits from the place `start`, lead more cheaply."""
    sheet = worker.sheet
    while cells:
        place, cells = start + lowest_bit(cells) * (SIDE if side & 1 else 1), cells & (cells - 1)
        at = framed(place & (SIDE - 1), place >> SIDE_BITS)
        cost, mask = sheet.reach[unsigned(at)], wide(sheet.mask[unsigned(at)])
        for direction in (side, SIDES + side, SIDES + (side - 1) % SIDES):
            there = unsigned(at + STEP_IN_FRAME[unsigned(direction)])
            held, offer = sheet.reach[there], cost + graph.paces[unsigned(DIRECTIONS + direction)]
            if (offer < held) & (mask >> direction):
                if held < math.inf:
                    offer = cost + step_weight(graph, first + place, sheet.node[there], direction, inward)
                if offer < held:
                    count = _call(sweep, worker, count, sheet.node[there], offer)
    return count


@routine
def _offer_other_edges(
    graph: Graph, sweep: Sweep, worker: Worker, labels: Ints, count: int, first: int, inward: bool
) -> tuple[int, int]:
    """As `_offer_across`, by ladders, ramps, links and drops. Also gives the work."""
    sheet, work = worker.sheet, 0
    for place in range(CHUNK):
        u, v = place % SIDE, place // SIDE
        if (sheet.lowered[v] >> u) & 1 and sheet.mask[framed(u, v)] & OTHER_EDGES:
            edge, other, weight = next_step(graph, first + place, wide(DIRECTIONS - 1), inward)
            while other != NO_NODE:
                label, work = extended(labels[first + place], weight), work + OTHER_EDGE_WORK
                if label < labels[other]:
                    count = _call(sweep, worker, count, other, cost_in(label))
                edge, other, weight = next_step(graph, first + place, edge, inward)
    return count, work


@inline
def _worth_of(graph: Graph, flags: int) -> int:
    if flags & EVEN:
        return _ROUND_WORTH if graph.layout.shape.is_planet else _SLOPE_WORTH
    return _FRICTION_WORTH if len(graph.friction) else _EVEN_WORTH


@routine
def _visit(
    graph: Graph, sweep: Sweep, worker: Worker, labels: Ints, chunk: int, rows: int, inward: bool, limit: float
) -> tuple[int, int, int, int]:
    """Settle a chunk. Gives the number of calls, or -1 if it can't; the new cells, their worth, and the work."""
    sheet, first, work, more = worker.sheet, chunk * CHUNK, _VISIT_WORK, 0
    across, down = load(graph, sheet, labels, chunk)
    if len(sweep.shut):
        shut_out(sheet, sweep.shut, first, across, down, sweep.cut_corners)
    for place in range(CHUNK if rows & _UNTOLD else 0):
        sheet.lowered[place // SIDE] |= wide(labels[first + place] != UNREACHED) << (place % SIDE)
    flags, rows = flags_of(sheet), ALL_ROWS if rows & _UNTOLD else rows
    if flags & EVEN:
        load_slopes(graph, sheet, first, across, down)
    if flags & OTHER_EDGES:
        rows, more = take_other_edges(graph, sheet, labels, first, rows, inward)
    work += more + relax(graph, sheet, across, down, rows, inward, flags & EVEN != 0, limit)
    if exceeds(sheet, graph.least_step * _LEAST_STEPS_APART):
        return -1, 0, 0, work
    new, west, east, count = store(sheet, labels, first, across), 0, 0, wide(0)
    for v in range(SIDE):
        west, east = west | (sheet.lowered[v] & 1) << v, east | ((sheet.lowered[v] >> (across - 1)) & 1) << v
    count = _offer_across(graph, sweep, worker, count, first, 0, sheet.lowered[0], NORTH, inward)
    count = _offer_across(graph, sweep, worker, count, first, across - 1, east, EAST, inward)
    count = _offer_across(graph, sweep, worker, count, first, (down - 1) * SIDE, sheet.lowered[down - 1], SOUTH, inward)
    count = _offer_across(graph, sweep, worker, count, first, 0, west, WEST, inward)
    if flags & OTHER_EDGES:
        count, more = _offer_other_edges(graph, sweep, worker, labels, count, first, inward)
        work += more
    return count, new, new * _worth_of(graph, flags), work


@inline
def _next_chunk(graph: Graph, sweep: Sweep, labels: Ints, targets: Ints, limit: float, until: int) -> int:
    """Under the lock."""
    heap, state = sweep.heap, sweep.state
    if state[STATUS] != GOING or state[REACHED] >= until:
        return _NO_CHUNK
    # An entry is stale once its chunk was taken by one with a lower key.
    while heap.size[0] and not 0 < sweep.rows[heap.items[0]] < _TAKEN:
        pop(heap)
    key = heap.keys[0] if heap.size[0] else math.inf
    while not state[_BUSY] and state[_SETTLED] < len(targets) and cost_in(labels[targets[state[_SETTLED]]]) <= key:
        state[_SETTLED] += 1
    if key == math.inf or key > limit or 0 < len(targets) == state[_SETTLED]:
        state[STATUS] = GOING if state[_BUSY] else FINISHED
        return _WAIT if state[_BUSY] else _NO_CHUNK
    if state[_CREDIT] < 0 or not is_ready(graph, wide(heap.items[0]) * CHUNK):
        state[STATUS] = GAVE_UP if state[_CREDIT] < 0 else WANTING
        return _NO_CHUNK
    return pop(heap)[0]


@inline
def _has_news(sweep: Sweep, turns: int) -> bool:
    """Wait a little for another thread to finish a chunk."""
    looks = 0
    while looks < _LONGEST_WAIT and peek(sweep.state, _TURNS) == turns:
        looks += 1
    return looks < _LONGEST_WAIT


@kernel
def run_sweep(
    graph: Graph,
    sweep: Sweep,
    worker: Worker,
    labels: Ints,
    targets: Ints,
    inward: bool,
    limit: float,
    threads: int,
    until: int,
) -> None:
    """One thread's share, while the STATUS is GOING and it has REACHED under `until` cells.

    It is FINISHED once all `targets`, or all nodes if there are none, are settled or cost more than `limit`. Its credit
    is the work that it has spared the search over cells, shared among its `threads`. It gives up without any.
    """
    state = sweep.state
    _lock(sweep)
    while True:
        chunk, turns = _next_chunk(graph, sweep, labels, targets, limit, until), state[_TURNS]
        if chunk < 0:
            _unlock(sweep)
            if chunk == _NO_CHUNK or not _has_news(sweep, turns):
                return
            _lock(sweep)
            continue
        rows, key = wide(sweep.rows[chunk]), sweep.key[chunk]
        sweep.rows[chunk], sweep.visited[chunk] = _TAKEN, True
        state[_BUSY] += 1
        _unlock(sweep)
        count, new, worth, work = _visit(graph, sweep, worker, labels, chunk, rows, inward, limit)
        _lock(sweep)
        if count < 0:
            _wake(sweep, chunk, rows, key)
            state[STATUS] = GAVE_UP
        _wake_all(sweep, worker, max(count, 0))
        sweep.rows[chunk] ^= _TAKEN
        if sweep.rows[chunk]:
            _queue(sweep, chunk)
        state[_BUSY] -= 1
        state[_TURNS] += 1
        state[REACHED] += new
        # A chunk that was half searched already says nothing of how sweeping pays.
        state[_CREDIT] += 0 if rows & _UNTOLD else worth - (work + _SHARING_WORK * (threads > 1)) // threads


@kernel
def begin_sweep(sweep: Sweep, labels: Ints, nodes: Int32s, allowance: int) -> None:
    """Begin with the labels of `nodes`, whose steps haven't been followed. It may waste an `allowance` of work."""
    for chunk in sweep.heap.items[: sweep.heap.size[0]]:
        sweep.rows[chunk] = 0
    sweep.heap.size[0] = 0
    for entry in range(len(sweep.state)):
        sweep.state[entry] = 0
    sweep.state[_CREDIT] = allowance + _EVEN_WORTH * len(nodes)
    for node in nodes:
        sweep.key[node >> CHUNK_BITS] = math.inf
    for node in nodes:
        sweep.key[node >> CHUNK_BITS] = min(sweep.key[node >> CHUNK_BITS], cost_in(labels[node]))
    for node in nodes:
        _wake(sweep, wide(node >> CHUNK_BITS), _UNTOLD, sweep.key[node >> CHUNK_BITS])


@kernel
def hand_over(graph: Graph, sweep: Sweep, labels: Ints, chunks: Ints, inward: bool, waiting: Int32s) -> int:
    """Put the `chunks` that are awake to sleep, and list the nodes from which a search over cells has to go on."""
    count = 0
    for chunk in chunks:
        rows, sweep.rows[chunk], sweep.visited[chunk] = sweep.rows[chunk], 0, True
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            woken = (rows >> (node // SIDE % SIDE)) & 1
            label = best_step(graph, labels, node, inward, wide(-1))[1] if woken else UNREACHED
            if label < labels[node] or (rows & _UNTOLD and sweep.key[chunk] <= cost_in(labels[node]) < math.inf):
                labels[node], waiting[count], count = min(label, labels[node]), node, count + 1
    return count
