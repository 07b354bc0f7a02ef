"""A route's start, stops and goal, and which of them it doesn't reach."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Ints
from orbway.routing._route import Route, stops_asked
from orbway.routing._status import Status


class Stops(NamedTuple):
    cells: Ints
    missed: Bools


def stops_of(route: Route) -> Stops:
    legs, cells = route.legs, stops_asked(route)
    if cells is None:
        cells = np.concatenate([legs[0].cells[:1], *(leg.cells[-1:] for leg in legs)])
        return Stops(cells, np.zeros(len(cells), np.bool_))
    missed = np.zeros(len(cells), np.bool_)
    for index, leg in enumerate(legs):
        if leg.status is Status.START_BLOCKED:
            missed[index] = True
        elif not leg:
            # That there is no way on from a stop which is itself out of reach says nothing of the next.
            missed[index + 1] = leg.status is not Status.UNREACHABLE or not missed[index]
    return Stops(cells, missed)
