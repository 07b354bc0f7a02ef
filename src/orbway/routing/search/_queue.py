"""A bucket queue. Keys that share a bucket come out first in, first out.

So a search may reach a node again at a lower cost and must then expand it again. That is rare, and far
cheaper than a heap. First in, first out bounds it: last in, first out can take exponential time on ground
where all keys nearly tie.

The buckets cover a window of keys. Keys beyond it wait in one more bucket until the window moves on.
"""

from typing import NamedTuple

import numpy as np

from orbway._arrays import Array, Int32s, Ints
from orbway._kernels import inline, lowest_bit, routine, unsigned, wide

BUCKETS = 4096
NO_KEY = 2**62
_BEYOND = BUCKETS
# Entry 0 ends a list, and entry 1 + bucket heads the list of each bucket.
_FIRST_ENTRY = BUCKETS + 2
_ENTRY = np.dtype([("value", np.int64), ("node", np.int32), ("following", np.int32)], align=True)
_FREE, _CURRENT, _WINDOW, _SHIFT, _OVERFLOWED = range(5)


class Queue(NamedTuple):
    entry: Array
    """Records of _ENTRY, so that one cache line serves a whole entry."""
    far_key: Ints
    """[entry], kept only while it is beyond the window."""
    last: Int32s
    """[bucket] is its last entry, or its head."""
    occupied: Ints
    """One bit for each bucket that may hold entries."""
    state: Ints


def make_queue(capacity: int) -> Queue:
    size = _FIRST_ENTRY + capacity
    entry = np.zeros(size, _ENTRY)
    entry["following"][_FIRST_ENTRY:-1] = np.arange(_FIRST_ENTRY + 1, size)
    # Padding keeps the states of two threads' queues out of one cache line.
    state = np.zeros(16, np.int64)
    state[_FREE] = _FIRST_ENTRY
    return Queue(
        entry,
        far_key=np.zeros(size, np.int64),
        last=np.arange(1, BUCKETS + 2, dtype=np.int32),
        occupied=np.zeros(BUCKETS // 64 + 1, np.int64),
        state=state,
    )


def overflowed(queue: Queue) -> bool:
    """Whether an entry was ever lost for lack of room. The search must then be run again on a larger queue."""
    return bool(queue.state[_OVERFLOWED])


@routine
def restart(queue: Queue, width: int) -> None:
    """Empty the queue, and make its buckets at most `width` wide."""
    for word in range(len(queue.occupied)):
        bits = wide(queue.occupied[word])
        queue.occupied[word] = 0
        while bits:
            bucket = word * 64 + lowest_bit(bits)
            bits &= bits - 1
            if queue.entry[bucket + 1].following != 0:
                queue.entry[queue.last[bucket]].following = queue.state[_FREE]
                queue.state[_FREE] = queue.entry[bucket + 1].following
                queue.entry[bucket + 1].following, queue.last[bucket] = 0, bucket + 1
    shift = 0
    while width >> (shift + 1):
        shift += 1
    queue.state[_SHIFT], queue.state[_WINDOW], queue.state[_CURRENT] = shift, 0, _BEYOND


@inline
def _append(queue: Queue, entry: int, key: int) -> None:
    bucket = unsigned(max((key >> queue.state[_SHIFT]) - queue.state[_WINDOW], queue.state[_CURRENT]))
    if bucket >= unsigned(_BEYOND):
        bucket = unsigned(_BEYOND)
        queue.far_key[unsigned(entry)] = key
    queue.entry[unsigned(entry)].following = 0
    queue.entry[unsigned(queue.last[bucket])].following = entry
    queue.last[bucket] = entry
    queue.occupied[bucket >> unsigned(6)] |= 1 << (wide(bucket) & 63)


@inline
def push(queue: Queue, item: int, value: int, key: int) -> None:
    entry = wide(queue.state[_FREE])
    if entry == 0:
        queue.state[_OVERFLOWED] = 1
        return
    queue.state[_FREE] = queue.entry[unsigned(entry)].following
    queue.entry[unsigned(entry)].node = item
    queue.entry[unsigned(entry)].value = value
    _append(queue, entry, key)


@routine
def _move_window(queue: Queue) -> bool:
    """Start the window at the least key beyond it, if there is one."""
    first = wide(queue.entry[_BEYOND + 1].following)
    if first == 0:
        return False
    least, entry = NO_KEY, first
    while entry != 0:
        least, entry = min(least, queue.far_key[entry]), wide(queue.entry[entry].following)
    queue.state[_WINDOW], queue.state[_CURRENT] = least >> queue.state[_SHIFT], 0
    queue.entry[_BEYOND + 1].following, queue.last[_BEYOND] = 0, _BEYOND + 1
    entry = first
    while entry != 0:
        after = wide(queue.entry[entry].following)
        _append(queue, entry, wide(queue.far_key[entry]))
        entry = after
    return True


@inline
def least_key(queue: Queue) -> int:
    """Move to the first bucket that holds an entry, and give its lowest possible key; NO_KEY if empty."""
    bucket = wide(queue.state[_CURRENT])
    if bucket == _BEYOND or queue.entry[unsigned(bucket + 1)].following == 0:
        word = bucket >> 6
        if bucket != _BEYOND:
            queue.occupied[unsigned(word)] &= ~(1 << (bucket & 63))
        while word < _BEYOND >> 6 and queue.occupied[unsigned(word)] == 0:
            word += 1
        if word < _BEYOND >> 6:
            bucket = word * 64 + lowest_bit(queue.occupied[unsigned(word)])
            queue.state[_CURRENT] = bucket
        elif _move_window(queue):
            bucket = 0
        else:
            queue.state[_CURRENT] = _BEYOND
            return NO_KEY
    return wide((queue.state[_WINDOW] + bucket) << queue.state[_SHIFT])


@inline
def front(queue: Queue) -> tuple[int, int]:
    """The item and the value that `pop` would take. `least_key` must just have found one."""
    entry = unsigned(queue.entry[unsigned(queue.state[_CURRENT] + 1)].following)
    return wide(queue.entry[entry].node), wide(queue.entry[entry].value)


@inline
def pop(queue: Queue) -> None:
    head = unsigned(queue.state[_CURRENT] + 1)
    entry = unsigned(queue.entry[head].following)
    after = queue.entry[entry].following
    queue.entry[head].following = after
    bucket = unsigned(queue.state[_CURRENT])
    queue.last[bucket] = queue.last[bucket] if after != 0 else np.int32(head)
    queue.entry[entry].following = queue.state[_FREE]
    queue.state[_FREE] = entry


@inline
def take_current(queue: Queue, values: Ints, items: Int32s, most: int) -> int:
    """Pop up to `most` items from the bucket that `least_key` found into `items`, and give their number.

    An entry whose value is no longer its item's in `values` is stale, and is dropped.
    """
    bucket = unsigned(queue.state[_CURRENT])
    head = bucket + unsigned(1)
    first = entry = last = queue.entry[head].following
    count = 0
    while entry != 0 and count < most:
        item = queue.entry[unsigned(entry)].node
        items[unsigned(count)] = item
        count += queue.entry[unsigned(entry)].value == values[unsigned(item)]
        last, entry = entry, queue.entry[unsigned(entry)].following
    queue.entry[head].following = entry
    queue.last[bucket] = queue.last[bucket] if entry != 0 else np.int32(head)
    queue.entry[unsigned(last)].following = queue.state[_FREE]
    queue.state[_FREE] = first
    return count
