"""What a grid's stored values mean: heights, costs or friction."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Bools, Bytes, Floats
from orbway.base._errors import FormatError, InvalidElementError, InvalidValueError
from orbway.base._messages import Message, keyword
from orbway.formats.raster._grid import Grid, rescaled
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED, checked_costs, checked_friction

Place = Callable[[Grid, tuple[int, ...]], str]
"""Names the place of an index in the values that are being converted."""

_FAULTY = 1e-30
"""The weight of a value that isn't allowed. Being the lightest, a thin line of them is picked, and then refused."""
_LISTED_CLASSES = 12


class MissingClassesError(InvalidValueError):
    """A table leaves out land-cover classes that a grid has."""

    def __init__(self, subject: str, name: str, classes: Iterable[float]) -> None:
        self.subject, self.name, self.classes = subject, name, sorted(classes)
        super().__init__(subject, name, self.classes)

    @classmethod
    def joined(cls, errors: Sequence["MissingClassesError"]) -> "MissingClassesError":
        """One for all the windows in which the first error's table fell short."""
        subject = errors[0].subject
        classes = {key for error in errors if error.subject == subject for key in error.classes}
        return cls(subject, errors[0].name, classes)

    @property
    def _message(self) -> Message:
        listed, more = ", ".join(f"{key:g}" for key in self.classes[:_LISTED_CLASSES]), self.classes[_LISTED_CLASSES:]
        listed += f" and {len(more):,} more" if more else ""
        remedy = "A cost of 0 makes a wall" if self.subject == "cost" else "None makes a barrier"
        return keyword(f"{self.subject}_table") + f" has no {self.subject} for class {listed} of {self.name}. {remedy}."


@dataclass(frozen=True, eq=False)
class Table:
    """The number for each land-cover class, with NaN for a barrier."""

    subject: str
    classes: Floats
    numbers: Floats

    @classmethod
    def of(cls, subject: str, table: Mapping[Any, Any] | None) -> "Table | None":
        if table is None:
            return None
        name, entries = f"{subject}_table", {math.inf: math.nan}
        for key, value in table.items():
            key = _checks.number(f"a class in {name}", key)
            is_barrier = value is None or (isinstance(value, float | np.floating) and not value < math.inf)
            entries[key] = (
                math.nan if is_barrier else _checks.number(f"the {subject} of class {key:g} in {name}", value)
            )
        classes, numbers = np.array(sorted(entries.items())).T
        return cls(subject, classes.copy(), numbers.copy())

    def lenient(self, stored: Array) -> tuple[Floats, Bools]:
        """The numbers, and where a class is missing."""
        # The last class is inf, and stands for no data too.
        at = np.minimum(np.searchsorted(self.classes, stored), len(self.classes) - 1)
        return self.numbers[at], (self.classes[at] != stored) & ~np.isnan(stored)

    def looked_up(self, name: str, stored: Array) -> Floats:
        numbers, missing = self.lenient(stored)
        if missing.any():
            raise MissingClassesError(self.subject, name, np.unique(stored[missing]).tolist())
        return numbers


@dataclass(frozen=True)
class Heights:
    grid: Grid
    scale: float = 1.0
    offset: float = 0.0

    def weights(self, stored: Array) -> Array:
        """float32 that is NaN at barriers, and elsewhere lower where the ground is cheaper."""
        weights = np.ones(stored.shape, np.float32)
        weights[~np.isfinite(stored)] = np.nan
        return weights

    def converted(self, stored: Array, place: Place) -> Array:
        """The values for the world. `stored` may be used up."""
        heights = rescaled(stored, self.scale, self.offset)
        if (infinite := np.isinf(heights)).any():
            heights[infinite] = np.nan
        return heights

    def is_open(self, converted: Array) -> Bools:
        is_open: Bools = ~np.isnan(converted)
        return is_open


@dataclass(frozen=True)
class Costs:
    grid: Grid
    table: Table | None
    scale: float | None
    as_friction: str
    """The option that would read the grid as friction."""
    hint: str
    """Follows the refusal of a value."""

    def weights(self, stored: Array) -> Array:
        return _weights(stored, self.table, zero=math.nan)

    def converted(self, stored: Array, place: Place) -> Bytes:
        costs = self.table.looked_up(self.grid.name, stored) if self.table else stored
        costs[np.isnan(costs)] = BLOCKED
        try:
            return checked_costs("costs", costs, self.scale)
        except InvalidElementError as error:
            where = keyword("cost_table") if self.table else place(self.grid, error.index)
            hint = " For friction, give " + self.as_friction + "." if error.value > 0 else ""
            raise FormatError(
                where + f" holds {error.value:g}, but " + error.allowed + "." + hint + self.hint
            ) from None

    def is_open(self, converted: Array) -> Bools:
        is_open: Bools = converted != BLOCKED
        return is_open

    @staticmethod
    def least(converted: Array) -> float:
        """Of the costs that are neither a wall nor plain ground, or inf."""
        own = converted[(converted != BLOCKED) & (converted != PLAIN_COST)]
        return float(own.min()) if own.size else math.inf


@dataclass(frozen=True)
class Friction:
    grid: Grid
    table: Table | None

    def weights(self, stored: Array) -> Array:
        return _weights(stored, self.table, zero=_FAULTY)

    def converted(self, stored: Array, place: Place) -> Array:
        friction = self.table.looked_up(self.grid.name, stored) if self.table else stored
        friction[np.isinf(friction)] = np.nan
        try:
            return checked_friction("friction", friction)
        except InvalidElementError as error:
            if self.table:
                where: str = keyword("friction_table") + f", for class {stored[error.index]:g},"
            else:
                where = place(self.grid, error.index)
            raise FormatError(where + f" holds {error.value:g}, but " + error.allowed + ".") from None

    def is_open(self, converted: Array) -> Bools:
        is_open: Bools = ~np.isnan(converted)
        return is_open

    @staticmethod
    def least(converted: Array) -> float:
        """inf if nobody can walk anywhere."""
        return float(np.fmin.reduce(converted, None, initial=math.inf))


Layer = Heights | Costs | Friction


def _weights(stored: Array, table: Table | None, zero: float) -> Array:
    numbers, missing = table.lenient(stored) if table else (stored, np.False_)
    with np.errstate(over="ignore"):
        weights = numbers.astype(np.float32)
    weights[numbers == 0] = zero
    weights[np.isinf(numbers)] = np.nan
    weights[missing | (weights < _FAULTY)] = _FAULTY
    return weights
