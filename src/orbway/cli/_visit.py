"""The order of the stops of `orbway route --visit`."""

from collections.abc import Sequence

import orbway
from orbway.base._errors import LimitError
from orbway.base._progress import progress_bar
from orbway.cli._places import Cell, NamedCell

_MOST_STOPS = 500


def in_best_order(
    navigator: "orbway.Navigator", stops: Sequence[NamedCell], has_goal: bool, adjacent: bool, within: float | None
) -> tuple[list[NamedCell], bool]:
    """`stops` begin with the start, and may end with a goal. Also tells whether no order has cheaper exact legs."""
    import numpy as np

    from orbway.routing._order import MOST_EXACT, best_order

    count, is_near = len(stops) - 1 - has_goal, adjacent or within is not None
    if count > _MOST_STOPS:
        raise LimitError(f"--visit has {count:,} stops, and may have {_MOST_STOPS}.")

    def leaving(stop: NamedCell) -> "Cell | orbway.Place":
        if not is_near or np.any(navigator.is_walkable(stop.where)):
            return stop.where
        return navigator.snap(stop.cell) or stop.cell

    origins, ends = [stops[0].where, *map(leaving, stops[1 : count + 1])], [stop.where for stop in stops[1:]]
    # Without a goal, the last column is that of stopping anywhere, for nothing.
    costs = np.zeros((count + 2, count + 2))
    with progress_bar("Stops", len(origins)) as advance:
        found = navigator.cost_matrix(origins, ends, adjacent=adjacent, within=within, progress=advance)
    costs[:-1, 1 : len(stops)] = found
    # Where a leg may end in many cells, the next doesn't begin in the one that the matrix took.
    is_best = count <= MOST_EXACT and not is_near and all(stop.area is None for stop in stops[1 : count + 1])
    return [stops[0], *(stops[index] for index in best_order(costs)), *stops[count + 1 :]], is_best
