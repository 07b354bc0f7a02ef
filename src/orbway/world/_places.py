"""Places that may have many cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Bools, Ints
from orbway.base._errors import InvalidValueError, OutOfBoundsError, UnknownIdError
from orbway.base._public import public
from orbway.geometry._shape import Shape, cells_to_surface_points


@public
@dataclass(frozen=True, eq=False, repr=False)
class Place:
    """Cells that count as one start or goal: a way leaves from whichever is best, and ends at the first that it meets.

    >>> import orbway as ow
    >>> nav = ow.Navigator(ow.World.flat(9, 1))
    >>> nav.route(ow.Place("wood", [(0, 0), (1, 0), (2, 0)]), ow.Place("marsh", [(7, 0), (8, 0)])).cost
    5.0
    """

    name: str
    """What reports call it. Several places may have the same."""
    cells: Any
    """One cell, many or a mask. From `World.places_in` they are rows with their level, and there is at least one."""
    properties: Mapping[str, Any] = field(default_factory=dict)
    """The attributes of the feature that it was read from."""

    def __post_init__(self) -> None:
        _checks.instance("name", self.name, str)
        if isinstance(self.cells, Iterator):
            object.__setattr__(self, "cells", list(self.cells))

    def __repr__(self) -> str:
        return f"<Place {self.name!r}>"


@public
class Places(Sequence[Place]):
    """Some `Place`s in order, each to be had by its index or its name. Results by place go by that index."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._places = tuple(_checks.instance("each of places", place, Place) for place in places)

    def __repr__(self) -> str:
        return f"<Places {_checks.shown(self.names)}>"

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Place]:
        return iter(self._places)

    @overload
    def __getitem__(self, key: int | str) -> Place: ...
    @overload
    def __getitem__(self, key: slice) -> "Places": ...
    def __getitem__(self, key: int | str | slice) -> "Place | Places":
        if isinstance(key, slice):
            return Places(self._places[key])
        if not isinstance(key, str):
            if not -len(self) <= (index := _checks.whole("A place's index", key)) < len(self):
                advice = f" Give its name as text, as {str(index)!r}." * (str(index) in self.names)
                raise OutOfBoundsError(f"There is no place {index} among {len(self):,}.{advice}")
            return self._places[index]
        named = [place for place in self._places if place.name == key]
        if not named:
            raise UnknownIdError(f"No place is named {key!r}. The names are {_checks.shown(self.names)}.")
        if len(named) > 1:
            raise InvalidValueError(f"{len(named):,} places are named {key!r}. Choose one by its index.")
        return named[0]

    @property
    def names(self) -> list[str]:
        """Each one's name."""
        return [place.name for place in self._places]


def holds_places(given: object) -> bool:
    """Whether it is a Place, or a sequence with one."""
    return isinstance(given, Place | Places) or (isinstance(given, list | tuple) and Place in map(type, given))


def open_sides(rows: Ints, owners: Ints) -> Bools:
    """[axis, way, cell] tells that the next cell on its face and level, down or up x or y, isn't of the same place."""
    is_open = np.ones((2, 2, len(rows)), np.bool_)
    for axis in range(2):
        keys = np.column_stack([rows[:, axis - 3], np.delete(rows, axis - 3, 1), owners])
        order = np.lexsort(keys.T)
        steps = np.diff(keys[order], axis=0)
        is_open[axis, 0, order[1:]] = is_open[axis, 1, order[:-1]] = (steps[:, 0] != 1) | steps[:, 1:].any(axis=1)
    return is_open


def middles(shape: Shape, rows: Ints, owners: Ints, preferred: Bools | None = None) -> Ints:
    """For each place, the index in `rows` of its cell that is nearest to its centroid, and `preferred` if any is.

    `owners` number the places of the rows, in order and with no gap.
    """
    points, firsts = cells_to_surface_points(shape, rows), np.flatnonzero(np.diff(owners, prepend=-1))
    centroids = np.add.reduceat(points, firsts) / np.bincount(owners)[:, None]
    away = np.square(points - centroids[owners]).sum(axis=1)
    if preferred is not None:
        away[~preferred & np.logical_or.reduceat(preferred, firsts)[owners]] = np.inf
    nearest = np.flatnonzero(away == np.minimum.reduceat(away, firsts)[owners])
    return nearest[np.diff(owners[nearest], prepend=-1) > 0]
