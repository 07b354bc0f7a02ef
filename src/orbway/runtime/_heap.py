"""A binary heap, for floods over heights. Their keys are too widely spread for a search's bucket queue."""

from typing import Any

from orbway.base._arrays import Array, Ints
from orbway.runtime._kernels import inline, routine, wide
from orbway.runtime._structs import Struct


class Heap(Struct):
    keys: Array
    items: Array
    size: Ints
    """[0] is the number of entries."""


@routine
def push(heap: Heap, item: int, key: Any) -> None:
    place = heap.size[0]
    heap.size[0] += 1
    while place > 0 and heap.keys[(place - 1) >> 1] > key:
        parent = (place - 1) >> 1
        heap.keys[place], heap.items[place] = heap.keys[parent], heap.items[parent]
        place = parent
    heap.keys[place], heap.items[place] = key, item


@inline
def pop(heap: Heap) -> tuple[int, Any]:
    """Take the item with the lowest key, and give both."""
    lowest = wide(heap.items[0]), heap.keys[0]
    heap.size[0] -= 1
    size, place = heap.size[0], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap.keys[child + 1] < heap.keys[child]:
            child += 1
        if heap.keys[child] >= heap.keys[size]:
            break
        heap.keys[place], heap.items[place] = heap.keys[child], heap.items[child]
        place = child
    heap.keys[place], heap.items[place] = heap.keys[size], heap.items[size]
    return lowest
