"""Choosing whom a tick plans for. It goes by coordinates and counts alone."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.geometry._shape import distance_between
from orbway.runtime._kernels import inline, kernel, wide
from orbway.simulation.movers._crowd import CLIMBING, DEARER, SENT, STANDING, Crowd
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._legs import halt
from orbway.simulation.movers.motion._vectors import centre_of, vector
from orbway.simulation.movers.planning._goals import errands_of
from orbway.store._layout import Layout, level_index_of

UNHURRIED_SHARE = 8
"""Movers whose routes still serve get this many times less of the budget."""
LEAST_CROWD = 8
_WIDTHS_FOR_MEMBER = 8
"""A field pays when LEAST_CROWD wait for one goal, and one for every so many cells of the way there."""
_FIELD_SHARE, _CELLS_FROM_FIELD = 2, 10
"""The way counts this many times less when it is read off a field, and the plan itself for so many cells."""
_LARGEST_CROWD, _WIDTHS_FOR_SERVED = 128, 16
"""A field may not outlast the tick, so whatever the budget it serves one for every so many cells of the way."""
_AREA_FOR_CELL = 25
"""A crowd that has only just asked needs a new field, which counts as the square of the way over this."""
_UNDER_WAY_SHARE = 3
"""Movers that are sent elsewhere as they walk get this many times less of the budget, since games do that often."""
_ENDS_FOR_CELL = 8
"""So many cells in range of a goal count as one of the way."""
_RANGE_PRICE = 12
"""Each further goal to choose from counts as 1, or as this and its cells in range."""
_NEED_SHIFT = 60
_NOT_NOW = 2**63 - 1


class Turn(NamedTuple):
    rows: Ints
    crowds: Ints
    """For each row, a number that it shares with those that one field is to serve, or -1."""
    widths: Floats
    """For each row, the cell widths straight to its goal."""
    urgent: Ints
    """All the waiting rows that have no route that serves."""
    price: float


@inline
def _metres_to(layout: Layout, crowd: Crowd, row: int, node: int) -> float:
    return float(distance_between(layout.shape, vector(crowd.bodies[row].point), centre_of(layout, node)))


@inline
def _metres_to_goal(layout: Layout, crowd: Crowd, row: int) -> float:
    return _metres_to(layout, crowd, row, wide(crowd.orders[row].goal))


@inline
def _still_serves(layout: Layout, crowd: Crowd, row: int, metres: float) -> bool:
    """Whether a route that was made for another goal ends less than half as far from this one as the mover is."""
    leg, order = crowd.legs[row], crowd.orders[row]
    if leg.mode == STANDING:
        return False
    end, goal = wide(crowd.waypoints[leg.end - 1].node), wide(order.goal)
    short = distance_between(layout.shape, centre_of(layout, end), centre_of(layout, goal)) - order.within
    return level_index_of(layout, end) == level_index_of(layout, goal) and bool(2 * short < metres - order.within)


@kernel
def wind_down(layout: Layout, crowd: Crowd, rows: Ints) -> None:
    """End the routes that no longer serve before their next ladder, ramp or link, which may be hard to take back."""
    for row in rows:
        leg = crowd.legs[row]
        if leg.mode >= CLIMBING:
            leg.end = leg.next + 1
        elif not _still_serves(layout, crowd, row, _metres_to_goal(layout, crowd, row)):
            for index in range(leg.next, leg.end):
                if not crowd.waypoints[index].straight:
                    leg.end = index
                    break
            if leg.end == leg.next:
                halt(layout, crowd, row)


@kernel
def _rank(layout: Layout, crowd: Crowd, rows: Ints, least_price: int, ranks: Ints, terms: Floats) -> None:
    """The rows of `terms` are the cell widths to the goal, the price of a plan, and how many times that counts."""
    for index, row in enumerate(rows):
        order, mode, metres = crowd.orders[row], crowd.legs[row].mode, _metres_to_goal(layout, crowd, row)
        need = DEARER if order.need == SENT and _still_serves(layout, crowd, row, metres) else wide(order.need)
        ranks[index] = need << _NEED_SHIFT | order.asked_at if mode < CLIMBING else _NOT_NOW
        widths, ends = metres / layout.shape.cell_width, math.pi * (order.within / layout.shape.cell_width) ** 2
        terms[0, index], terms[1, index] = widths, widths + least_price + ends / _ENDS_FOR_CELL
        is_under_way = need == SENT and mode != STANDING
        terms[2, index] = UNHURRIED_SHARE if need == DEARER else _UNDER_WAY_SHARE if is_under_way else 1


def price_from_field(widths: Floats) -> Floats:
    return widths / _FIELD_SHARE + _CELLS_FROM_FIELD


@kernel
def measure_widths(layout: Layout, crowd: Crowd, rows: Ints, nodes: Ints, widths: Floats) -> None:
    """From movers straight to cells."""
    for index, row in enumerate(rows):
        widths[index] = _metres_to(layout, crowd, row, nodes[index]) / layout.shape.cell_width


def next_turn(layout: Layout, roster: Roster, waiting: Ints, tick: int, budget: int, least_price: int) -> Turn:
    """Those of the `waiting` rows that `budget` covers, most urgent first. A plan counts as the latter, and its way."""
    crowd, ranks, terms = roster.crowd, np.empty(len(waiting), np.int64), np.empty((3, len(waiting)))
    _rank(layout, crowd, waiting, least_price, ranks, terms)
    most, last = max(2 * _LARGEST_CROWD, budget // _CELLS_FROM_FIELD), _NOT_NOW - 1
    if len(waiting) > most:
        last = min(last, int(np.partition(ranks, most)[most]))
    soon, urgent = (ranks <= last).nonzero()[0], waiting[ranks < DEARER << _NEED_SHIFT]
    soon = soon[ranks[soon].argsort(kind="stable")[:most]]
    rows, (widths, prices, shares), crowds, new = waiting[soon], terms[:, soon], np.full(len(soon), -1), []
    if np.count_nonzero(untried := crowd.orders["untried"][rows]):
        others = np.array([max(len(roster.choices[number]) - 1, 0) for number in untried.tolist()])
        is_ranged = crowd.orders["within"][rows] > 0
        prices = prices + others * np.where(is_ranged, _RANGE_PRICE + prices - widths - least_price, 1)
    cells = prices * shares
    if (hurried := np.count_nonzero(shares != UNHURRIED_SHARE)) >= LEAST_CROWD:
        crowds[:hurried] = _crowds(errands_of(crowd, rows[:hurried]), widths[:hurried])
        cells = np.where(crowds < 0, cells, price_from_field(widths))
        firsts = np.flatnonzero(crowds == np.arange(len(rows)))
        new = firsts[crowd.orders["asked_at"][rows[firsts]] >= tick - 1].tolist()
        for first in new:
            cells[first] += widths[crowds == first].max() ** 2 / _AREA_FOR_CELL
        # A crowd is served together, in the turn of its first member.
        together = np.argsort(np.where(crowds < 0, np.arange(len(rows)), crowds), kind="stable")
        rows, crowds, widths, cells, shares = (part[together] for part in (rows, crowds, widths, cells, shares))
    count = int(cells.cumsum().searchsorted(budget))
    # Only a mover that stands or is cut off is worth overdrawing the budget for.
    if count == 0 or (count < len(rows) and (shares[count] == 1 or crowds[count] >= 0)):
        count += 1
    if count < len(rows) and crowds[count - 1] not in (-1, *new):
        members = np.flatnonzero(crowds == crowds[count - 1])
        least = min(math.ceil(widths[members].max() / _WIDTHS_FOR_SERVED), _LARGEST_CROWD)
        count = max(count, int(members[: max(least, 1)][-1]) + 1)
    price = float((cells[:count] / shares[:count]).sum())
    return Turn(rows[:count], crowds[:count], widths[:count], urgent, price)


def _crowds(errands: Ints, widths: Floats) -> Ints:
    """For each mover, the index of the first with its errand if they are enough to share a field, else -1."""
    _, first, group, size = np.unique(errands, return_index=True, return_inverse=True, return_counts=True)
    farthest = np.zeros(len(first))
    np.maximum.at(farthest, group, widths)
    enough = size >= np.clip(farthest / _WIDTHS_FOR_MEMBER, LEAST_CROWD, _LARGEST_CROWD)
    return np.asarray(np.where(enough, first, -1)[group])
