"""Exact costs from each of some cells to each of others."""

import math
from collections.abc import Callable

import numpy as np

from orbway._arrays import Floats
from orbway._errors import LimitError
from orbway.routing._finder import LAZY_BUDGET, Finder, OutOfBudgetError
from orbway.routing._planner import Located, Planner, Scratch
from orbway.routing._search import OPEN
from orbway.world._cost import BLOCKED

Progress = Callable[[int], object]
"""Called with the number of origins that were just finished."""


def _costs_from(planner: Planner, scratch: Scratch, origin: Located, destinations: Located) -> Floats:
    source, targets = planner.nodes(origin), planner.nodes(destinations)
    costs, walkable = np.full(len(targets), math.inf), planner.tables.graph.cost
    if walkable[source[0]] == BLOCKED:
        return costs
    wanted = np.flatnonzero(walkable[targets] != BLOCKED)
    if islands := planner.islands():
        wanted = wanted[islands.within_reach(int(source[0]), targets[wanted])]
    if len(wanted):
        try:
            Finder(planner, scratch).settle(source, targets[wanted], False)
        except OutOfBudgetError:
            cell = tuple(origin[0].tolist())
            raise LimitError(f"destinations are over {LAZY_BUDGET:,} cells of search from origin {cell}.") from None
        labels = scratch.search.label[targets[wanted]]
        costs[wanted] = np.where(labels == 0, math.inf, planner.tables.in_metres(labels - OPEN))
    return costs


def cost_matrix(
    planner: Planner, origins: Located, destinations: Located, threads: int, progress: Progress | None = None
) -> Floats:
    """One search from each origin, which stops when every destination is settled."""
    matrix = np.empty((len(origins), len(destinations)))

    def fill(row: int) -> None:
        matrix[row] = planner.query(lambda scratch: _costs_from(planner, scratch, origins[row : row + 1], destinations))
        if progress:
            progress(1)

    planner.for_each(fill, len(origins), threads)
    return matrix
