"""The cells of a world that shapes take."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats, Ints, distinct
from orbway.base._errors import FormatError, InvalidValueError, LimitError
from orbway.base._messages import keyword
from orbway.files._numbers import parse_number
from orbway.files.vector._reading import read_shapes
from orbway.files.vector._shapes import SHELL, Shapes
from orbway.world._world_frame import WorldFrame
from orbway.world.shapes._leaks import plugs
from orbway.world.shapes._placing import Conversion, conversion_to, with_crs
from orbway.world.shapes._tracing import Tracer

_LARGEST_MASK, _MOST_LISTED = 2**32, 10**8
_WIDEST_BUFFER = 1e15
Spans = tuple[Ints, Ints]
"""The starts and stops of stretches of the flattened ground."""


# What has no place in the world's projection is inf or NaN, and drops out.
@np.errstate(invalid="ignore", over="ignore")
def cells_in(
    world: WorldFrame,
    shapes: Any,
    buffer: float = 0.0,
    *,
    layer: str | None = None,
    crs: Any = None,
    sparse: bool = False,
    all_touched: bool = False,
) -> Array:
    """See `World.cells_in`."""
    size = math.prod(world.shape)
    if not _checks.flag("sparse", sparse) and size > _LARGEST_MASK:
        raise LimitError(
            f"This world has {size:,} cells, and a mask may have {_LARGEST_MASK:,}. "
            "Give " + keyword("sparse", True) + " for a list of the cells."
        )
    found = _spans(world, with_crs(read_shapes(shapes, layer), crs), buffer, _checks.flag("all_touched", all_touched))
    starts, stops = _union(_union([spans]) for _, spans in found)
    if sparse:
        return as_cells(world, _listed(starts, stops))
    lengths = np.diff(np.column_stack([starts, stops]).ravel(), prepend=0, append=size)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(world.shape)


@np.errstate(invalid="ignore", over="ignore")
def indices_in(
    world: WorldFrame, shapes: Shapes, buffer: float = 0.0, columns: Sequence[str] = ()
) -> tuple[Ints, list[Floats]]:
    """Where the shapes' cells are in the flattened ground, and for each column the least number of their features."""
    if not columns:
        return _listed(*_union(_union([spans]) for _, spans in _spans(world, shapes, buffer))), []
    numbers = [numbers_in(shapes, column) for column in columns]
    indices, owners = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for paths, (starts, stops) in _spans(world, shapes, buffer):
        indices.append(_listed(starts, stops, sum(map(len, indices))))
        owners.append(paths.repeat(stops - starts))
    cells, slots = np.unique(np.concatenate(indices), return_inverse=True)
    leasts = [np.full(len(cells), math.inf) for _ in columns]
    for least, values in zip(leasts, numbers, strict=True):
        np.minimum.at(least, slots, values[np.concatenate(owners)])
    return cells, leasts


@np.errstate(invalid="ignore", over="ignore")
def spans_by_feature(world: WorldFrame, shapes: Shapes) -> tuple[Ints, Ints, Ints]:
    """The feature, the start and the stop of each span, in the order of features. Those of one don't overlap."""
    found = [(shapes.features[paths], *spans) for paths, spans in _spans(world, shapes, 0.0, is_needed=True)]
    features, starts, stops = map(np.concatenate, zip(*found, strict=True))
    # With the spans' ends as ranks, each feature gets a stretch of numbers to itself, and one union serves all.
    ends = distinct(starts, stops)
    firsts, lasts = _union(
        [(features * len(ends) + ends.searchsorted(starts), features * len(ends) + ends.searchsorted(stops))]
    )
    return firsts // len(ends), ends[firsts % len(ends)], ends[lasts % len(ends)]


def cells_by_feature(world: WorldFrame, shapes: Shapes) -> dict[int, Ints]:
    """Rows without a level, for each feature that takes any."""
    features, starts, stops = spans_by_feature(world, shapes)
    is_last = np.diff(features, append=-1) != 0
    cells = np.split(as_cells(world, _listed(starts, stops)), (stops - starts).cumsum()[is_last][:-1])
    return dict(zip(features[is_last].tolist(), cells, strict=True))


def _spans(
    world: WorldFrame, shapes: Shapes, buffer: float, all_touched: bool = False, is_needed: bool = False
) -> Iterator[tuple[Ints, Spans]]:
    """Spans after the path that takes each. If there are none it warns, or refuses shapes that are needed."""
    buffer = min(_checks.number("buffer", buffer, 0), _WIDEST_BUFFER)
    if not len(shapes.points):
        warnings.warn(f"{shapes.name} holds no shapes, or only empty ones.", stacklevel=2)
        return
    conversion, taken = conversion_to(world, shapes), []
    tracer = Tracer(world, shapes, conversion)
    for paths, spans in _traced(world, tracer, buffer, all_touched):
        taken.append(_union([spans]))
        yield paths, spans
    if not taken:
        _report_off_map(world, shapes, conversion, buffer, is_needed)
    elif not all_touched and (buffer or (shapes.kinds >= SHELL).any()):
        bounds = np.column_stack(_union(taken)).ravel()
        outlines = tracer.outlines(buffer)
        paths, cells = plugs(world.shape, outlines, lambda cells: bounds.searchsorted(cells, "right") % 2 == 1)
        yield paths, (cells, cells + 1)


def _report_off_map(world: WorldFrame, shapes: Shapes, conversion: Conversion, buffer: float, is_needed: bool) -> None:
    (west, south), (east, north) = shapes.points.min(axis=0), shapes.points.max(axis=0)
    fault = f"{shapes.name} lies wholly off this map, from ({west:.8g}, {south:.8g}) to ({east:.8g}, {north:.8g}). "
    # A layer may well have nothing in one part of a map, so that alone is no fault.
    if any(_traced(world, Tracer(world, shapes._replace(points=shapes.points[:, ::-1]), conversion), buffer, True)):
        raise FormatError(fault + "Its axes seem to be swapped: x or longitude comes first.")
    if is_needed:
        raise InvalidValueError(fault + "Check its coordinate system.")
    warnings.warn(fault + "Check its coordinate system.", stacklevel=2)


def _traced(world: WorldFrame, tracer: Tracer, buffer: float, all_touched: bool) -> Iterator[tuple[Ints, Spans]]:
    height, width = world.shape[-2:]
    for face, (paths, rows, firsts, lasts) in tracer.runs(buffer, all_touched):
        if (kept := (firsts <= lasts) & (lasts >= 0) & (firsts < width)).any():
            row_starts = (face * height + rows[kept]) * width
            starts, ends = (row_starts + part[kept].clip(0, width - 1).astype(np.int64) for part in (firsts, lasts))
            yield paths[kept], (starts, ends + 1)


def _union(parts: Iterable[Spans]) -> Spans:
    """Spans in order, which neither overlap nor meet."""
    none = np.empty(0, np.int64)
    starts, stops = (np.sort(np.concatenate(ends)) for ends in zip((none, none), *parts, strict=True))
    gaps = np.flatnonzero(starts[1:] > stops[:-1])
    return np.append(starts[:1], starts[gaps + 1]), np.append(stops[gaps], stops[-1:])


def _listed(starts: Ints, stops: Ints, already: int = 0) -> Ints:
    lengths = stops - starts
    if (total := int(lengths.sum())) + already > _MOST_LISTED:
        raise LimitError(f"These shapes cover over {_MOST_LISTED:,} cells, which are too many to list.")
    return np.asarray(np.arange(total) + (stops - lengths.cumsum()).repeat(lengths))


def as_cells(world: WorldFrame, indices: Ints) -> Ints:
    """Rows without a level, so that a setter's `level` serves them."""
    *face, v, u = np.unravel_index(indices, world.shape)
    return np.column_stack([*face, u + world.origin[0], v + world.origin[1]])


def numbers_in(shapes: Shapes, column: str) -> Floats:
    """For each path, its feature's number in a column."""
    headings = {heading.casefold(): heading for heading in shapes.columns}
    heading = column if column in shapes.columns else headings.get(column.casefold())
    if heading is None and len(shapes.features):
        known = f"It has {', '.join(map(repr, shapes.columns))}" if headings else "It has none"
        raise InvalidValueError(f"{shapes.name} has no column {column!r}. {known}.")
    features, slots = np.unique(shapes.features, return_inverse=True)
    numbers = np.empty(len(features))
    for index, feature in enumerate(features.tolist()):
        value = shapes.columns[heading or column][feature]
        number = parse_number(str(value).strip(), ".") if "," not in str(value) else None
        if number is None or math.isnan(number):
            given = f"not {_checks.shown(value)}" if number is None or isinstance(value, str) else "but is empty"
            raise FormatError(f"{shapes.name}, feature {feature + 1}: {heading} must be a number, {given}.")
        numbers[index] = number
    return numbers[slots]
