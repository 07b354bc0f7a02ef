"""Movers' orders as the planner is asked for them, and what it foretells of those."""

import numpy as np

from orbway.base._arrays import Array, Bytes, Ints
from orbway.routing._request import Goals, Request
from orbway.routing._status import FOUND, START_BLOCKED
from orbway.routing._tick_planner import Batch
from orbway.simulation.movers._crowd import Crowd
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster


def batch_of(kind: MoverClass, roster: Roster, rows: Ints, starts: Ints | None = None) -> Batch:
    """Of a mover's choices it has those that a search can reach. The `starts` are by default where the movers are."""
    orders, owners = roster.orders[rows], np.arange(len(rows))
    starts = roster.bodies["node"][rows].astype(np.int64) if starts is None else starts
    cells, within = kind.cache.numbers(orders["goal"]), orders["within"].astype(np.float64)
    aims = roster.legs["aim"][rows] if np.count_nonzero(within) else None
    if np.count_nonzero(orders["untried"]):
        sets = [near_choices(kind, roster, row) for row in rows.tolist()]
        sets = [own if len(own) else cells[index : index + 1] for index, own in enumerate(sets)]
        cells, owners = np.concatenate(sets), np.repeat(owners, list(map(len, sets)))
        aims = None if aims is None else np.where(orders["untried"][:, None], np.nan, aims)[owners]
    return Batch(starts, Goals(cells, orders["adjacent"][owners] != 0, within[owners], aims), owners)


def near_choices(kind: MoverClass, roster: Roster, row: int) -> Ints:
    number, cells = roster.orders["untried"].item(row), roster.choices[roster.orders["untried"].item(row)]
    if kind.planner.range == np.inf or not number:
        return cells
    metres = roster.choices.metres_from(number, roster.bodies["point"][row : row + 1])[0] - roster.orders["within"][row]
    return np.asarray(cells[metres <= kind.planner.range * kind.cache.store.shape.cell_width])


def request_of(kind: MoverClass, roster: Roster, row: int) -> Request:
    starts, goals, _ = batch_of(kind, roster, np.array([row]))
    return Request(kind.cache.numbers(starts).item(), goals, partial=bool(roster.orders["partial"][row]))


def errands_of(crowd: Crowd, rows: Ints) -> Ints:
    """A number for each of `rows`, which is the same for those of one kind that have the same ends."""
    orders = crowd.orders
    kinds, adjacent, untried = (orders[field][rows].astype(np.int64) for field in ("kind", "adjacent", "untried"))
    errands = kinds << 34 | adjacent << 33 | np.where(untried, 1 << 32 | untried, orders["goal"][rows])
    if len(ranged := np.flatnonzero(within := orders["within"][rows])):
        aims = crowd.legs["aim"][rows[ranged]] * (untried[ranged, None] == 0)
        errands[ranged] = ~numbered(errands[ranged], within[ranged], *aims.T)
    return np.asarray(errands)


def numbered(*columns: Array) -> Ints:
    """For each row of a table, the place of the first that equals it."""
    order = np.lexsort(columns)
    differs = np.zeros(len(order), np.bool_)
    for column in columns:
        differs[1:] |= column[order[1:]] != column[order[:-1]]
    numbers = np.empty(len(order), np.int64)
    numbers[order] = order[np.maximum.accumulate(np.where(differs, np.arange(len(order)), 0))]
    return numbers


def foretell_goals(kind: MoverClass, roster: Roster, rows: Ints, starts: Ints) -> Bytes:
    """As `obstacles`, for the very cells of the movers' goals."""
    goals = Goals(kind.cache.numbers(roster.orders["goal"][rows]))
    return kind.planner.foretell(Batch(starts, goals, np.arange(len(rows))))


def obstacles(kind: MoverClass, roster: Roster, rows: Ints, starts: Ints) -> Bytes:
    """Why a search from each of `starts` would fail, or FOUND where nothing shows that it would."""
    orders, outcomes = roster.orders, foretell_goals(kind, roster, rows, starts)
    if not (np.count_nonzero(outcomes != FOUND) or np.count_nonzero(orders["adjacent"][rows])):
        return outcomes
    has_more_ends = (orders["within"][rows] > 0) | (orders["untried"][rows] != 0)
    open_to_doubt = (orders["adjacent"][rows] != 0) | (has_more_ends & (outcomes != FOUND))
    if len(rest := np.flatnonzero(open_to_doubt & (outcomes != START_BLOCKED))):
        alike = rest[numbered(errands_of(roster.crowd, rows[rest]), kind.planner.groups(starts[rest]))]
        firsts = np.unique(alike)
        outcomes[firsts] = kind.planner.foretell(batch_of(kind, roster, rows[firsts], starts[firsts]))
        outcomes[rest] = outcomes[alike]
    return outcomes
