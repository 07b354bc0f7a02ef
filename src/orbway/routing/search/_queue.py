"""A bucket queue. Keys that share a bucket come out first in, first out.

So a search may reach a node again at a lower cost and must then expand it again. That is rare, and far
cheaper than a heap. First in, first out bounds it: last in, first out can take exponential time on ground
where all keys nearly tie.

A key counts as a whole number of bucket widths: a tick. The fine buckets hold the ticks near the current one. Later
ticks wait in coarse buckets, each wheel of which is 64 times as wide as the last, and are dealt out when their turn
comes. So an entry moves only a few times, however widely the weights of steps differ.
"""

import math
from typing import NamedTuple

import numpy as np

from orbway._arrays import Array, Int32s, Ints
from orbway._intrinsics import bits_to_float, float_to_bits, highest_bit
from orbway._kernels import inline, lowest_bit, routine, unsigned, wide

_FINE_BITS, _WHEEL_BITS = 12, 6
_FINE = 1 << _FINE_BITS
_WORDS = _FINE // 64 + 9
_BUCKETS = 64 * _WORDS
_LAST_TICK = 2.0**62
_EXPONENT = 0x7FF << 52
# Entry 0 ends a list, and entry 1 + bucket heads the list of each bucket.
_FIRST_ENTRY = _BUCKETS + 1
_ENTRY = np.dtype([("value", np.int64), ("node", np.int32), ("following", np.int32)], align=True)
_FREE, _TICK, _WIDTH, _PER_WIDTH, _OVERFLOWED = range(5)


class Queue(NamedTuple):
    entry: Array
    """Records of _ENTRY, so that one cache line serves a whole entry."""
    far_tick: Ints
    """[entry], kept only while it is in a coarse bucket."""
    last: Int32s
    """[bucket] is its last entry, or its head."""
    occupied: Ints
    """One bit for each bucket that may hold entries."""
    state: Ints


def make_queue(capacity: int) -> Queue:
    size = _FIRST_ENTRY + capacity
    entry = np.zeros(size, _ENTRY)
    entry["following"][_FIRST_ENTRY:-1] = np.arange(_FIRST_ENTRY + 1, size, dtype=np.int32)
    # Padding keeps the states of two threads' queues out of one cache line.
    state = np.zeros(16, np.int64)
    state[_FREE] = _FIRST_ENTRY
    last = np.arange(1, _BUCKETS + 1, dtype=np.int32)
    return Queue(entry, np.zeros(size, np.int64), last, np.zeros(_WORDS, np.int64), state)


def overflowed(queue: Queue) -> bool:
    """Whether an entry was ever lost for lack of room. The search must then be run again on a larger queue."""
    return bool(queue.state.item(_OVERFLOWED))


@routine
def restart(queue: Queue, width: float) -> None:
    """Empty the queue, and make its buckets at most `width` wide."""
    for word in range(_WORDS):
        bits = wide(queue.occupied[word])
        queue.occupied[word] = 0
        while bits:
            bucket = word * 64 + lowest_bit(bits)
            bits &= bits - 1
            if queue.entry[bucket + 1].following != 0:
                queue.entry[queue.last[bucket]].following = queue.state[_FREE]
                queue.state[_FREE] = queue.entry[bucket + 1].following
                queue.entry[bucket + 1].following, queue.last[bucket] = 0, bucket + 1
    # A power of two divides without rounding.
    queue.state[_TICK], queue.state[_WIDTH] = 0, float_to_bits(width) & _EXPONENT
    queue.state[_PER_WIDTH] = float_to_bits(1 / bits_to_float(queue.state[_WIDTH]))


@inline
def _tick_of(queue: Queue, key: float) -> int:
    return int(min(key * bits_to_float(queue.state[_PER_WIDTH]), _LAST_TICK))


@inline
def _append(queue: Queue, entry: int, tick: int) -> None:
    now = wide(queue.state[_TICK])
    tick = max(tick, now)
    bucket, apart = unsigned(tick & (_FINE - 1)), (tick ^ now) >> _FINE_BITS
    if apart:
        wheel = wide(unsigned(highest_bit(apart)) // unsigned(_WHEEL_BITS))
        bucket = unsigned(_FINE + 64 * wheel + ((tick >> (_FINE_BITS + _WHEEL_BITS * wheel)) & 63))
        queue.far_tick[unsigned(entry)] = tick
    queue.entry[unsigned(entry)].following = 0
    queue.entry[unsigned(queue.last[bucket])].following = entry
    queue.last[bucket] = entry
    queue.occupied[bucket >> unsigned(6)] |= 1 << (wide(bucket) & 63)


@inline
def push(queue: Queue, item: int, value: int, key: float) -> None:
    entry = wide(queue.state[_FREE])
    if entry == 0:
        queue.state[_OVERFLOWED] = 1
        return
    queue.state[_FREE] = queue.entry[unsigned(entry)].following
    queue.entry[unsigned(entry)].node = item
    queue.entry[unsigned(entry)].value = value
    _append(queue, entry, _tick_of(queue, key))


@routine
def _deal_out(queue: Queue, bucket: int) -> None:
    """Move on to the least tick in a coarse bucket, and spread its entries over the finer ones."""
    first = entry = wide(queue.entry[bucket + 1].following)
    least = wide(queue.far_tick[first])
    while entry != 0:
        least, entry = min(least, queue.far_tick[unsigned(entry)]), wide(queue.entry[unsigned(entry)].following)
    queue.state[_TICK], queue.entry[bucket + 1].following, queue.last[bucket] = least, 0, bucket + 1
    queue.occupied[bucket >> 6] &= ~(1 << (bucket & 63))
    entry = first
    while entry != 0:
        after = wide(queue.entry[unsigned(entry)].following)
        _append(queue, entry, wide(queue.far_tick[unsigned(entry)]))
        entry = after


@inline
def _current(queue: Queue) -> int:
    return wide(queue.state[_TICK]) & (_FINE - 1)


@inline
def _next_occupied(queue: Queue, empty: int, words: int) -> int:
    """The first bucket after an `empty` one, in so many words of `occupied`, that holds entries; else -1."""
    word = empty >> 6
    queue.occupied[unsigned(word)] &= ~(1 << (empty & 63))
    while word < words and queue.occupied[unsigned(word)] == 0:
        word += 1
    return word * 64 + lowest_bit(queue.occupied[unsigned(word)]) if word < words else -1


@inline
def least_key(queue: Queue) -> float:
    """Move to the first bucket that holds an entry, and give its lowest possible key; inf if there is none."""
    if queue.entry[unsigned(_current(queue) + 1)].following == 0:
        bucket = _next_occupied(queue, _current(queue), _WORDS)
        if bucket < 0:
            return math.inf
        if bucket < _FINE:
            queue.state[_TICK] += bucket - _current(queue)
        else:
            _deal_out(queue, bucket)
    return float(queue.state[_TICK] * bits_to_float(queue.state[_WIDTH]))


@inline
def front(queue: Queue) -> tuple[int, int]:
    """The item and the value that `pop` would take. `least_key` must just have found one."""
    entry = unsigned(queue.entry[unsigned(_current(queue) + 1)].following)
    return wide(queue.entry[entry].node), wide(queue.entry[entry].value)


@inline
def pop(queue: Queue) -> None:
    bucket = unsigned(_current(queue))
    head = bucket + unsigned(1)
    entry = unsigned(queue.entry[head].following)
    after = queue.entry[entry].following
    queue.entry[head].following = after
    queue.last[bucket] = queue.last[bucket] if after != 0 else np.int32(head)
    queue.entry[entry].following = queue.state[_FREE]
    queue.state[_FREE] = entry


@inline
def take_batch(queue: Queue, values: Ints, items: Int32s, least: int, most: int) -> int:
    """Pop up to `most` items from the bucket that `least_key` found into `items`, and give their number.

    While there are under `least`, the next fine buckets are taken from too. An entry whose value is no longer its
    item's in `values` is stale, and is dropped.
    """
    bucket, count = _current(queue), 0
    while bucket >= 0:
        head = unsigned(bucket + 1)
        first = entry = last = queue.entry[head].following
        while entry != 0 and count < most:
            item = queue.entry[unsigned(entry)].node
            items[unsigned(count)] = item
            count += queue.entry[unsigned(entry)].value == values[unsigned(item)]
            last, entry = entry, queue.entry[unsigned(entry)].following
        queue.entry[head].following = entry
        queue.entry[unsigned(last)].following = queue.state[_FREE]
        queue.state[_FREE] = first
        if entry != 0:
            break
        queue.last[unsigned(bucket)] = head
        if count >= min(least, most):
            queue.occupied[unsigned(bucket >> 6)] &= ~(1 << (bucket & 63))
            break
        bucket = _next_occupied(queue, bucket, _FINE // 64)
    return count
