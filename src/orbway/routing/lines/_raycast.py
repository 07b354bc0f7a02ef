"""How far a walker gets along a straight line."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Ints
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._messages import argument
from orbway.base._public import public
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing.graph._graph import Graph
from orbway.routing.lines._line import Line, is_too_long, line_between, trace_line
from orbway.runtime._kernels import kernel
from orbway.world._core import core_of


@public
class Raycast(NamedTuple):
    """The end of a straight line, or the place where it is stopped. It is true when it is `clear`."""

    clear: bool
    """Whether the line gets all the way to its end."""
    cell: tuple[int, ...] | None
    """The last cell reached, with its level; None if the walker can't stand at the start."""
    cost: float
    """That of the line as far as `cell`, in metres of plain level ground; inf without a cell."""

    def __bool__(self) -> bool:
        return self.clear


@kernel
def _cast(graph: Graph, start: int, end: int) -> tuple[bool, int, float]:
    trace = trace_line(graph, start, line_between(graph.layout, start, end), end, math.inf, math.inf, graph.no_profile)
    return trace.whole, trace.last, trace.cost


def raycast(cache: GraphCache, a: Ints, b: Ints) -> Raycast:
    store = cache.store

    def cast(scratch: Scratch) -> Raycast:
        first = cache.nodes(a)
        start, end = first.item(0), cache.nodes(b).item(0)
        if store.shape.is_planet or store.paging:
            _check_length(cache, line_between(store.layout, start, end))
        if not cache.walkable(first)[0]:
            return Raycast(False, None, math.inf)
        clear, last, cost = cache.until_supplied(lambda graph: _cast(graph, start, end), scratch)
        return Raycast(clear, core_of(cache.world).addressing.named(store.cells_of(np.array(last))), cost)

    return cache.query(cast)


def _check_length(cache: GraphCache, line: Line) -> None:
    store = cache.store
    if is_too_long(store.layout, line):
        raise InvalidValueError(
            "a and b are on opposite sides of the planet, so no one line joins them. Cast to a cell between."
        )
    # A line holds a band of patches round it, of about one for each cell of its length.
    if not store.is_whole and (widths := line.length / store.shape.cell_width) > store.patches:
        raise LimitError(
            f"a and b are {widths:,.0f} cells apart, but this world holds a line of at most {store.patches:,}. "
            "Cast it in parts, or raise " + argument("memory_budget") + "."
        )
