"""The options of `load`, and the limits on what it reads."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from orbway.base import _checks
from orbway.base._errors import (
    InapplicableOptionError,
    InvalidTypeError,
    InvalidValueError,
    LimitError,
    TooManyCellsError,
)
from orbway.base._messages import argument, keyword

DEFAULT_MAX_CELLS = 100_000_000
DEFAULT_MAX_BYTES = 2**32
LIMITS = frozenset({"max_cells", "max_bytes", "allow_network"})
"""What a file may do. These go with every file."""
WORLD_OPTIONS = frozenset({"cell_size", "levels", "level_height", "sea_level", "real"})
"""What `load` hands on to the constructor of a flat world."""
OVERLAYS = frozenset({"costs", "friction"})
HEIGHT_OPTIONS = OVERLAYS | {"height_scale", "height_offset"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `load`, each declared here alone. None stands for one that wasn't given."""

    kind: str | None = None
    radius: float | None = None
    cells: int | None = None
    cell_size: float | None = None
    height_scale: float | None = None
    height_offset: float | None = None
    nodata: float | None = None
    cost_nodata: float | None = None
    friction_nodata: float | None = None
    band: int | None = None
    variable: str | None = None
    crs: Any = None
    """An EPSG code, WKT, a PROJ string, or an object that prints as one. Once it is checked, it is text."""
    bounds: Sequence[float] | None = None
    costs: Any = None
    cost_scale: float | None = None
    cost_table: Mapping[Any, Any] | None = None
    friction: Any = None
    friction_table: Mapping[Any, Any] | None = None
    decimal: str | None = None
    encoding: str | None = None
    solid_layers: Sequence[str] | str | None = None
    solid_property: str | None = None
    cost_layers: Mapping[str, float] | None = None
    collision_shapes: bool | None = None
    object_costs: bool | None = None
    legend: Mapping[str, Any] | None = None
    levels: Sequence[int] | None = None
    level_height: float | None = None
    sea_level: float | None = None
    real: bool | None = None
    gravity: float | None = None
    heights: Any = None
    voxels: Any = None
    threads: int | None = None
    memory_budget: int | None = None
    allow_network: bool | None = None
    max_cells: int | None = None
    max_bytes: int | None = None

    def given(self, names: Collection[str]) -> dict[str, Any]:
        """Those of `names` that have a value."""
        return {name: getattr(self, name) for name in sorted(names) if getattr(self, name) is not None}

    def kind_or(self, usual: str) -> str:
        """What the main grid holds. Unless `kind` is given, an option for heights says that it is heights."""
        return self.kind or ("heights" if self.given(HEIGHT_OPTIONS) else usual)

    def allow_only(self, names: Collection[str], subject: str) -> None:
        """Refuse any other option, which would otherwise be ignored in silence."""
        for name in self.given(OPTION_NAMES - LIMITS - set(names)):
            raise InapplicableOptionError(name, subject)

    def limit_cells(self, subject: str, count: float, remedy: str = "") -> None:
        if not count <= (limit := self.max_cells or DEFAULT_MAX_CELLS):
            raise TooManyCellsError(
                f"{subject} has {_count(count)} cells, and the limit is {limit:,}. "
                + (remedy + ", or raise " if remedy else "If that is right, raise ")
                + keyword("max_cells")
                + "."
            )

    def limit_bytes(self, subject: str, count: float, remedy: str = "") -> None:
        if not count <= (limit := self.max_bytes or DEFAULT_MAX_BYTES):
            raise LimitError(
                f"{subject} takes {_count(count)} bytes, and the limit is {limit:,}. "
                + (remedy + ", or raise " if remedy else "If that is right, raise ")
                + keyword("max_bytes")
                + "."
            )


OPTION_NAMES = frozenset(field.name for field in dataclasses.fields(Options))


def _count(count: float) -> str:
    return f"{count:,.0f}" if count < 1e30 else "countless"


def checked_options(given: Mapping[str, Any]) -> Options:
    """Options from keyword arguments, of which those that are None count as absent."""
    for name in given.keys() - OPTION_NAMES:
        raise InvalidTypeError(f"load has no option {name!r}. It has {', '.join(sorted(OPTION_NAMES))}.")
    return Options(**{name: _checked(name, value) for name, value in given.items() if value is not None})


def _checked(name: str, value: Any) -> Any:
    match name:
        case "kind":
            return _checks.choice(name, value, ("costs", "friction", "heights", "voxels"))
        case "decimal":
            return _checks.choice(name, value, (".", ","))
        case "radius" | "cell_size" | "cost_scale" | "level_height":
            return _checks.positive(name, value)
        case "nodata" | "cost_nodata" | "friction_nodata" if isinstance(value, Real) and value != value:
            # NaN is always missing, and is what many a raster states as its no-data value.
            return None
        case "height_scale" | "height_offset" | "nodata" | "cost_nodata" | "friction_nodata" | "sea_level":
            return _checks.number(name, value)
        case "band" | "max_cells" | "max_bytes" | "memory_budget":
            return _checks.whole(name, value, 1)
        case "cells":
            return _checks.whole(name, value, 2)
        case "collision_shapes" | "object_costs" | "real" | "allow_network":
            return _checks.flag(name, value)
        case "variable" | "encoding" | "solid_property":
            return _checks.instance(name, value, str)
        case "crs":
            return f"EPSG:{value}" if str(value).isdecimal() else str(value)
        case "cost_table" | "friction_table" | "cost_layers" | "legend" if not isinstance(value, Mapping):
            raise InvalidTypeError(argument(name) + f" must be a dict, not {_checks.shown(value)}.")
        case "bounds":
            if _checks.numbers(name, value).shape != (4,):
                raise InvalidValueError(
                    argument("bounds") + f" must be west, south, east and north, not {_checks.shown(value)}."
                )
            return tuple(_checks.number(name, edge) for edge in value)
    return value
