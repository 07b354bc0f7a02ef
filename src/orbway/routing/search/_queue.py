"""A bucket queue. Keys that share a bucket come out first in, first out.

So a search may reach a node again at a lower cost and must then expand it again. That is rare, and far
cheaper than a heap. First in, first out bounds it: last in, first out can take exponential time on ground
where all keys nearly tie.

A key counts as a whole number of bucket widths: a tick. The fine buckets hold the ticks near the current one. Later
ticks wait in coarse buckets, each wheel of which is 64 times as wide as the last, and are dealt out when their turn
comes. So an entry moves only a few times, however widely the weights of steps differ. Coarse buckets can hold more than
the CPU's cache does, so their entries lie side by side in blocks.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Int32s, Ints, sparse_zeros
from orbway.runtime._intrinsics import bits_to_float, float_to_bits, highest_bit
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct

_FINE_BITS, _WHEEL_BITS = 12, 6
_FINE = 1 << _FINE_BITS
_WORDS = _FINE // 64 + 9
_BUCKETS = 64 * _WORDS
_LAST_EVEN_TICK = 1 << 52
"""From here on, ticks count the floats themselves, so that no key is too large for one."""
_FLOAT_TICKS = (1023 + 51) << 52
_EXPONENT = 0x7FF << 52
# Entry 0 ends a list, and entry 1 + bucket heads the list of each bucket.
_FIRST_ENTRY = _BUCKETS + 1
_ENTRY = np.dtype([("value", np.int64), ("node", np.int32), ("following", np.int32)], align=True)
_FAR_ENTRY = np.dtype([("value", np.int64), ("tick", np.int64), ("node", np.int32), ("next_block", np.int32)])
_BLOCK = 32
_FREE, _TICK, _WIDTH, _PER_WIDTH, _OVERFLOWED, _FREE_BLOCK, _NEWEST_BLOCK = range(7)


class Queue(Struct):
    entry: Array
    """Records of _ENTRY, so that one cache line serves a whole entry."""
    far: Array
    """Records of _FAR_ENTRY. A block is known by its first row, which names the next block. Block 0 ends a list."""
    last: Int32s
    """[bucket] is its last entry, or its head. For a coarse bucket it is a row of `far`."""
    occupied: Ints
    """One bit for each bucket that may hold entries."""
    state: Ints


def make_queue(capacity: int, far_capacity: int = 0) -> Queue:
    """Room in the coarse buckets takes no memory until it is used."""
    size = _FIRST_ENTRY + capacity
    entry = np.zeros(size, _ENTRY)
    entry["following"][_FIRST_ENTRY:-1] = np.arange(_FIRST_ENTRY + 1, size, dtype=np.int32)
    # Padding keeps the states of two threads' queues out of one cache line.
    state = np.zeros(16, np.int64)
    state[_FREE] = _FIRST_ENTRY
    last = np.arange(1, _BUCKETS + 1, dtype=np.int32)
    blocks = min(max(capacity, far_capacity), 2**30) // _BLOCK + _BUCKETS - _FINE
    return Queue(entry, sparse_zeros(blocks * _BLOCK, _FAR_ENTRY), last, np.zeros(_WORDS, np.int64), state)


def enlarged(queue: Queue) -> Queue:
    return make_queue(4 * len(queue.entry), 4 * len(queue.far))


@inline
def overflowed(queue: Queue) -> bool:
    """Whether an entry was ever lost for lack of room. The search must then be run again on a larger queue."""
    return bool(queue.state[_OVERFLOWED])


@inline
def _free_blocks(queue: Queue, first: int, last_row: int) -> None:
    queue.far[last_row & -_BLOCK].next_block = queue.state[_FREE_BLOCK]
    queue.state[_FREE_BLOCK] = first


@routine
def restart(queue: Queue, width: float) -> None:
    """Empty the queue, and make its buckets at most `width` wide."""
    for word in range(_WORDS):
        bits = wide(queue.occupied[word])
        queue.occupied[word] = 0
        while bits:
            bucket = word * 64 + lowest_bit(bits)
            bits &= bits - 1
            if bucket >= _FINE:
                _free_blocks(queue, wide(queue.entry[bucket + 1].following), wide(queue.last[bucket]))
                queue.entry[bucket + 1].following = 0
            elif queue.entry[bucket + 1].following != 0:
                queue.entry[queue.last[bucket]].following = queue.state[_FREE]
                queue.state[_FREE] = queue.entry[bucket + 1].following
                queue.entry[bucket + 1].following, queue.last[bucket] = 0, bucket + 1
    # A power of two divides without rounding.
    queue.state[_TICK], queue.state[_WIDTH] = 0, float_to_bits(width) & _EXPONENT
    queue.state[_PER_WIDTH] = float_to_bits(1 / bits_to_float(queue.state[_WIDTH]))


@inline
def _tick_of(queue: Queue, key: float) -> int:
    widths = key * bits_to_float(queue.state[_PER_WIDTH])
    return int(widths) if widths < _LAST_EVEN_TICK else float_to_bits(widths) - _FLOAT_TICKS


@routine
def _add_block(queue: Queue, bucket: int) -> int:
    """Lengthen a coarse bucket, and give the new block; 0 if there is no room."""
    block = wide(queue.state[_FREE_BLOCK])
    if block != 0:
        queue.state[_FREE_BLOCK] = queue.far[block].next_block
    elif queue.state[_NEWEST_BLOCK] + _BLOCK < len(queue.far):
        queue.state[_NEWEST_BLOCK] += _BLOCK
        block = wide(queue.state[_NEWEST_BLOCK])
    else:
        return 0
    if queue.entry[bucket + 1].following == 0:
        queue.entry[bucket + 1].following = block
        queue.occupied[bucket >> 6] |= 1 << (bucket & 63)
    else:
        queue.far[queue.last[bucket] & -_BLOCK].next_block = block
    queue.far[block].next_block = 0
    return block


@routine
def _put_far(queue: Queue, item: int, value: int, tick: int) -> None:
    wheel = wide(unsigned(highest_bit((tick ^ queue.state[_TICK]) >> _FINE_BITS)) // unsigned(_WHEEL_BITS))
    bucket = _FINE + 64 * wheel + ((tick >> (_FINE_BITS + _WHEEL_BITS * wheel)) & 63)
    row = wide(queue.last[unsigned(bucket)]) + 1
    if row % _BLOCK == 0 or queue.entry[unsigned(bucket + 1)].following == 0:
        row = _add_block(queue, bucket)
        if row == 0:
            queue.state[_OVERFLOWED] = 1
            return
    far = queue.far[unsigned(row)]
    far.node, far.value, far.tick, queue.last[unsigned(bucket)] = item, value, tick, row


@inline
def _put(queue: Queue, item: int, value: int, tick: int) -> None:
    now, entry = wide(queue.state[_TICK]), wide(queue.state[_FREE])
    tick = max(tick, now)
    if (tick ^ now) >> _FINE_BITS:
        _put_far(queue, item, value, tick)
    elif entry == 0:
        queue.state[_OVERFLOWED] = 1
    else:
        bucket, near = unsigned(tick & (_FINE - 1)), queue.entry[unsigned(entry)]
        queue.state[_FREE] = near.following
        near.node, near.value, near.following = item, value, 0
        queue.entry[unsigned(queue.last[bucket])].following = entry
        queue.last[bucket] = entry
        queue.occupied[bucket >> unsigned(6)] |= 1 << (wide(bucket) & 63)


@inline
def push(queue: Queue, item: int, value: int, key: float) -> None:
    _put(queue, item, value, _tick_of(queue, key))


@inline
def _block_end(block: int, last_row: int) -> int:
    return last_row + 1 if last_row & -_BLOCK == block else block + _BLOCK


@routine
def _deal_out(queue: Queue, bucket: int) -> None:
    """Move on to the least tick in a coarse bucket, and spread its entries over the finer ones."""
    first = block = wide(queue.entry[bucket + 1].following)
    least, last_row = wide(queue.far[first].tick), wide(queue.last[bucket])
    while block != 0:
        for row in range(block, _block_end(block, last_row)):
            least = min(least, queue.far[unsigned(row)].tick)
        block = wide(queue.far[block].next_block)
    queue.state[_TICK], queue.entry[bucket + 1].following = least, 0
    queue.occupied[bucket >> 6] &= ~(1 << (bucket & 63))
    block = first
    while block != 0:
        for row in range(block, _block_end(block, last_row)):
            far = queue.far[unsigned(row)]
            _put(queue, wide(far.node), wide(far.value), wide(far.tick))
        block = wide(queue.far[block].next_block)
    _free_blocks(queue, first, last_row)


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
            if queue.state[_OVERFLOWED]:
                return math.inf
    tick = wide(queue.state[_TICK])
    widths = float(tick) if tick < _LAST_EVEN_TICK else bits_to_float(tick + _FLOAT_TICKS)
    return widths * bits_to_float(queue.state[_WIDTH])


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
