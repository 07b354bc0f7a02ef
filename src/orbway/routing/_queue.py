"""A bucket queue. Keys that share a bucket come out first in, first out.

So a search may reach a node again at a lower cost and must then expand it again. That is rare, and far
cheaper than a heap. First in, first out bounds it: last in, first out can take exponential time on ground
where all keys nearly tie.

The buckets cover a window of keys. Keys beyond it wait in one more bucket until the window moves on.
"""

from typing import NamedTuple

import numpy as np

from orbway._arrays import Int32s, Ints
from orbway._kernels import inline, lowest_bit, routine, unsigned, wide

BUCKETS = 4096
NO_KEY = 2**62
_BEYOND = BUCKETS
# Entry 0 ends a list, and entry 1 + bucket heads the list of each bucket.
_FIRST_ENTRY = BUCKETS + 2
_FREE, _CURRENT, _WINDOW, _SHIFT, _OVERFLOWED = range(5)


class Queue(NamedTuple):
    following: Int32s
    """[entry] is the next one in its bucket, or in the free list."""
    item: Int32s
    value: Ints
    far_key: Ints
    """[entry], kept only while it is beyond the window."""
    last: Int32s
    """[bucket] is its last entry, or its head."""
    occupied: Ints
    """One bit for each bucket that may hold entries."""
    state: Ints


def make_queue(capacity: int) -> Queue:
    size = _FIRST_ENTRY + capacity
    following = np.arange(1, size + 1, dtype=np.int32)
    following[:_FIRST_ENTRY] = following[-1] = 0
    # Padding keeps the states of two threads' queues out of one cache line.
    state = np.zeros(16, np.int64)
    state[_FREE] = _FIRST_ENTRY
    return Queue(
        following,
        item=np.zeros(size, np.int32),
        value=np.zeros(size, np.int64),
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
            if queue.following[bucket + 1] != 0:
                queue.following[queue.last[bucket]] = queue.state[_FREE]
                queue.state[_FREE] = queue.following[bucket + 1]
                queue.following[bucket + 1], queue.last[bucket] = 0, bucket + 1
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
    queue.following[unsigned(entry)] = 0
    queue.following[unsigned(queue.last[bucket])] = entry
    queue.last[bucket] = entry
    queue.occupied[bucket >> unsigned(6)] |= 1 << (wide(bucket) & 63)


@inline
def push(queue: Queue, item: int, value: int, key: int) -> None:
    entry = wide(queue.state[_FREE])
    if entry == 0:
        queue.state[_OVERFLOWED] = 1
        return
    queue.state[_FREE] = queue.following[unsigned(entry)]
    queue.item[unsigned(entry)] = item
    queue.value[unsigned(entry)] = value
    _append(queue, entry, key)


@routine
def _move_window(queue: Queue) -> bool:
    """Start the window at the least key beyond it, if there is one."""
    first = wide(queue.following[_BEYOND + 1])
    if first == 0:
        return False
    least, entry = NO_KEY, first
    while entry != 0:
        least, entry = min(least, queue.far_key[entry]), wide(queue.following[entry])
    queue.state[_WINDOW], queue.state[_CURRENT] = least >> queue.state[_SHIFT], 0
    queue.following[_BEYOND + 1], queue.last[_BEYOND] = 0, _BEYOND + 1
    entry = first
    while entry != 0:
        after = wide(queue.following[entry])
        _append(queue, entry, wide(queue.far_key[entry]))
        entry = after
    return True


@inline
def least_key(queue: Queue) -> int:
    """Move to the first bucket that holds an entry, and give its lowest possible key; NO_KEY if empty."""
    bucket = wide(queue.state[_CURRENT])
    if bucket == _BEYOND or queue.following[unsigned(bucket + 1)] == 0:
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
    entry = unsigned(queue.following[unsigned(queue.state[_CURRENT] + 1)])
    return wide(queue.item[entry]), wide(queue.value[entry])


@inline
def pop(queue: Queue) -> None:
    head = unsigned(queue.state[_CURRENT] + 1)
    entry = unsigned(queue.following[head])
    after = queue.following[entry]
    queue.following[head] = after
    bucket = unsigned(queue.state[_CURRENT])
    queue.last[bucket] = queue.last[bucket] if after != 0 else np.int32(head)
    queue.following[entry] = queue.state[_FREE]
    queue.state[_FREE] = entry
