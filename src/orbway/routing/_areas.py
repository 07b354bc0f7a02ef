"""Starts and goals that have many cells, as a request holds them."""

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Bools, Floats, Ints
from orbway.base._errors import InvalidValueError
from orbway.base._messages import argument
from orbway.geometry._shape import Shape
from orbway.routing._request import Goals, checked_terms, one_cell, some_cells
from orbway.store._lasting import cells_to_lasting, lasting_to_cells, lasting_to_points
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._places import holds_places, middles, open_sides
from orbway.world._world import World


def some_places(world: World, name: str, given: Cells) -> Goals:
    """A cell that is given outside any Place is one by itself."""
    if not holds_places(given) or not (parts := core_of(world).addressing.rows_by_place(name, given)):
        return Goals(some_cells(world, name, given))
    cells = cells_to_lasting(core_of(world).store.shape, np.concatenate(parts))
    owners = np.arange(len(parts)).repeat(list(map(len, parts)))
    return Goals(cells, places=owners if len(cells) > len(parts) else None)


def one_place(world: World, name: str, given: Cell) -> Goals:
    if not holds_places(given):
        return Goals(one_cell(world, name, given))
    if (found := some_places(world, name, given)).size != 1:
        raise InvalidValueError(argument(name) + f" must be one place, not {_checks.shown(given)}.")
    return found


def with_checked_terms(world: World, goals: Goals, adjacent: bool, within: ArrayLike | None) -> Goals:
    if adjacent is False and within is None:
        return goals
    return with_terms(core_of(world).store.shape, goals, *checked_terms(world, adjacent, within, goals.size))


def with_terms(shape: Shape, goals: Goals, adjacent: bool, within: float | Floats) -> Goals:
    """`within` is one for all, or one for each place. An area's rim alone needs them, being closer to all outside."""
    if goals.places is None or not (adjacent or np.any(within)):
        return goals._replace(adjacent=adjacent, within=within if goals.places is None else 0.0)
    rim = on_rim(shape, goals)
    return goals._replace(adjacent=rim & adjacent, within=rim * np.broadcast_to(within, goals.size)[goals.places])


def on_rim(shape: Shape, goals: Goals) -> Bools:
    """For each cell, whether one of its sides isn't shared with another of its place, on its face and its level."""
    owners = goals.place_of(np.arange(len(goals.cells)))
    return np.asarray(open_sides(lasting_to_cells(shape, goals.cells), owners).any(axis=(0, 1)))


def middle_cells(shape: Shape, goals: Goals, preferred: Ints | None = None) -> Ints:
    """A cell to stand for each place, which is among the cells `preferred` if any is."""
    if goals.places is None:
        return goals.cells
    is_preferred = None if preferred is None else np.isin(goals.cells, preferred)
    return goals.cells[middles(shape, lasting_to_cells(shape, goals.cells), goals.places, is_preferred)]


def facing(shape: Shape, cells: Ints, others: Ints) -> Ints:
    """`cells` in the order of their distance from the one of `others` that is about the closest to them."""
    here, there = lasting_to_points(shape, cells), lasting_to_points(shape, others)
    aim = there[0]
    for points in (here, there) * 2:
        aim = points[np.square(points - aim).sum(axis=1).argmin()]
    return cells[np.argsort(np.square(here - aim).sum(axis=1), kind="stable")]
