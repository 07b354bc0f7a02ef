"""Turning whatever users call a cell into node numbers. All input is checked here, once."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple, Protocol

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats, Ints, side_by_side, slices
from orbway.base._errors import InvalidTypeError, InvalidValueError, OutOfBoundsError, UnknownIdError
from orbway.base._messages import argument
from orbway.geometry._cubesphere import directions_to_cells, latlons_to_directions
from orbway.geometry._georeference import Georeference
from orbway.geometry._places import CubeFace, LatLon, MapPoint, NavNode, Point
from orbway.geometry._shape import ground_shape
from orbway.store._chunks import ChunkStore
from orbway.store._lasting import cells_to_lasting
from orbway.store._layout import CHUNK, patch_key, place_in_patch
from orbway.world._places import Place, holds_places

Cell = Sequence[Any] | Array | str | Place
"""(x, y[, level]), (face, u, v[, level]), a NavNode, LatLon, Point or MapPoint, a place's name, or a Place."""
Cells = Cell | Sequence[Cell]
"""One cell, a list or an (n, k) array of cells, or a boolean mask shaped like the ground."""

_PLACES = (LatLon, Point, MapPoint, str)
_WHOLE = frozenset([int, np.int64, np.int32, CubeFace])
_MOST_PARTS = 1 << 17
_FEW_ROWS = 16


class Selection(NamedTuple):
    """Checked cells. `shape` is that of a result with one value for each: () for a single cell."""

    nodes: Ints
    shape: tuple[int, ...]
    mask: Array | None = None

    def result(self, values: Array) -> Any:
        """`values`, one row for each node, as a getter returns them."""
        if self.shape:
            return values.reshape(self.shape + values.shape[1:])
        return values[0].item() if values.ndim == 1 else values[0]

    def spread(self, name: str, values: Array) -> Array:
        """A setter's one value, one for each cell, or a whole grid under a mask, as one for each node."""
        if self.mask is not None and values.shape == self.mask.shape:
            return np.asarray(values[self.mask])
        if values.shape == self.nodes.shape:
            return values
        if not values.shape:
            return values.repeat(len(self.nodes))
        raise InvalidValueError(
            f"{name} has shape {values.shape}, but must be one value or one for each of the {len(self.nodes)} cells."
        )


class Barriers(Protocol):
    """The shapes that a world's walls were drawn from."""

    def crossings(self, point: Floats, home: int, indices: Ints) -> Array:
        """How many of their edges part a point from each of some cells. Cells are indices in the flattened ground."""

    def state(self) -> dict[str, Any]:
        """As arrays, for a save."""


class Addressing:
    """Knows a world's cells by all their names."""

    def __init__(self, store: ChunkStore) -> None:
        self._store = store
        self._shape = shape = store.shape
        self.georeference: Georeference | None = None
        self.barriers: Barriers | None = None
        self.places: dict[str, tuple[int, ...]] = {}
        self._levels = range(shape.lowest_level, shape.lowest_level + shape.levels)
        self._axes: tuple[range, ...] = (
            range(shape.origin_x, shape.origin_x + shape.width),
            range(shape.origin_y, shape.origin_y + shape.height),
        )
        self._form = "(x, y) or (x, y, level)"
        if shape.is_planet:
            self._axes = (range(6), *self._axes)
            self._form = "(face, u, v), (face, u, v, level) or LatLon(lat, lon)"

    def node(self, name: str, cell: Cell) -> int:
        """The node of exactly one cell."""
        node = self.plain_node(cell)
        if node is not None:
            return node
        selection = self.select(name, cell)
        if selection.shape:
            raise InvalidValueError(argument(name) + f" must be one cell, {self._form}, not {_checks.shown(cell)}.")
        return int(selection.nodes[0])

    def edit(self, cells: Cells, level: int | None, name: str, values: Array) -> tuple[Ints, Array]:
        """The nodes that a setter changes, and the value for each."""
        if cells is None:
            raise InvalidTypeError("cells is None. To set every cell, pass np.ones(world.shape, bool).")
        chosen = self.select("cells", cells, level)
        return chosen.nodes, chosen.spread(name, values)

    def select(self, name: str, cells: Cells | None, level: int | None = None) -> Selection:
        """The nodes of `cells`, or of a whole level for None. `level` serves cells that name none.

        On a lazy world this can drop patches to make room, which voids nodes from earlier calls.
        """
        store = self._store
        level = self.checked_level(level)
        if cells is None:
            store.require_whole(f"A call without {name}")
            nodes = store.to_grid(np.arange(store.columns)) + store.first_node(level)
            return Selection(nodes.ravel(), nodes.shape)
        node = self.plain_node(cells, level)
        if node is not None:
            return Selection(np.array([node]), ())
        rows, mask = self._rows(name, cells, level)
        store.begin_use()
        return Selection(self.nodes_of(rows.reshape(-1, rows.shape[-1])), rows.shape[:-1], mask)

    def rows(self, name: str, cells: Cells, level: int | None = None) -> Ints:
        """Checked cells with their level, (k,) for one and (n, k) for many. They outlast a lazy world's nodes."""
        return self._rows(name, cells, self.checked_level(level))[0]

    def rows_by_place(self, name: str, places: Any, level: int = 0) -> list[Ints]:
        """The (n, k) rows of each of what `holds_places`, in which a cell is a place by itself."""
        found = []
        for place in [places] if isinstance(places, Place) else places:
            if not isinstance(place, Place):
                found.append(self._one_row(name, place, level)[None])
                continue
            found.append(np.atleast_2d(self._rows(f"{name} {place.name!r}", place.cells, level)[0]))
            if not len(found[-1]):
                raise InvalidValueError(f"{name} {place.name!r} has no cells, and a Place needs one.")
        return found

    def nodes_of(self, rows: Ints) -> Ints:
        """The nodes of checked (n, k) rows."""
        return self._store.nodes_numbered(cells_to_lasting(self._shape, rows))

    def named(self, row: Array) -> tuple[int, ...]:
        """A row as the tuple that stands for one cell."""
        parts = row.tolist()
        return NavNode(CubeFace(parts[0]), *parts[1:]) if self._shape.is_planet else tuple(parts)

    def checked_level(self, level: int | None) -> int:
        level = 0 if level is None else _checks.whole("level", level)
        if level not in self._levels:
            raise OutOfBoundsError(f"level {level} doesn't exist. {self._describe_levels()}")
        return level

    def plain_node(self, cell: Any, level: int = 0) -> int | None:
        """The node of a tuple of integers inside a whole world. NumPy would cost more than a short search."""
        if (type(cell) is not tuple and type(cell) is not NavNode) or (parts := self._node_parts) is None:
            return None
        by_x, by_y, firsts = parts
        try:
            if len(cell) == 2:
                (x, y), first = cell, firsts[level]
            elif not _WHOLE.issuperset(map(type, cell)):
                return None
            elif self._shape.is_planet:
                x, y, first = cell[1], cell[2], firsts[cell[0], *(cell[3:] or (level,))]
            else:
                x, y, level = cell
                first = firsts[level]
            return first + by_x[x] + by_y[y] if type(x) in _WHOLE and type(y) in _WHOLE else None
        except (LookupError, ValueError):
            return None

    def plain_pair(self, start: Any, goal: Any) -> tuple[int | None, int | None]:
        """Two of `plain_node`, and quickest for the commonest of all."""
        if type(start) is tuple is type(goal) and len(start) == 2 == len(goal) and (parts := self._node_parts):
            (x, y), (u, v), (by_x, by_y, firsts) = start, goal, parts
            if type(x) is type(y) is type(u) is type(v) is int:
                try:
                    return firsts[0] + by_x[x] + by_y[y], firsts[0] + by_x[u] + by_y[v]
                except KeyError:
                    pass
        return self.plain_node(start), self.plain_node(goal)

    @cached_property
    def _node_parts(self) -> tuple[dict[int, int], dict[int, int], dict[Any, int]] | None:
        """A node is the sum of parts for its x, for its y, and for its level or its (face, level)."""
        shape, store = self._shape, self._store
        if not store.is_whole or shape.width + shape.height > _MOST_PARTS:
            return None
        by_x, by_y = (
            dict(enumerate((patch_key(shape, 0, u, v) * CHUNK + place_in_patch(u, v)).tolist(), origin))
            for origin, u, v in (
                (shape.origin_x, np.arange(shape.width), 0),
                (shape.origin_y, 0, np.arange(shape.height)),
            )
        )
        levels = {level: store.first_node(level) for level in self._levels}
        if not shape.is_planet:
            return by_x, by_y, levels
        starts = [patch_key(shape, face, 0, 0) * CHUNK for face in range(6)]
        return by_x, by_y, {(face, level): starts[face] + levels[level] for face in range(6) for level in levels}

    def _rows(self, name: str, cells: Any, level: int) -> tuple[Ints, Array | None]:
        if isinstance(cells, _PLACES):
            return self._place_rows(name, [cells], level)[0], None
        if holds_places(cells) and (parts := self.rows_by_place(name, cells, level)):
            rows = np.concatenate(parts)
            return rows[0] if isinstance(cells, Place) and len(rows) == 1 else rows, None
        # The keys of `world.places` say all that its values do.
        if isinstance(cells, Mapping) and any(self.places.get(key, self) is not cells[key] for key in cells):
            raise InvalidTypeError(
                f"{name} is a dict, whose values would be lost. Pass list({name}) as the cells, and the values in "
                "an argument of their own, such as initial= of cost_field."
            )
        if not isinstance(cells, np.ndarray):
            try:
                cells = cells if isinstance(cells, list | tuple) else list(cells)
            except TypeError:
                raise InvalidTypeError(argument(name) + f" must be {self._form}, not {_checks.shown(cells)}.") from None
            if cells and not isinstance(cells[0], Number):
                kinds = {type(cell) for cell in cells}
                if len(kinds) == 1 and isinstance(cells[0], _PLACES):
                    return self._place_rows(name, cells, level), None
                if any(issubclass(kind, _PLACES) for kind in kinds) or _is_ragged(cells):
                    return np.array([self._one_row(name, cell, level) for cell in cells]), None
        try:
            array = np.asarray(cells)
        except ValueError:
            raise InvalidValueError(argument(name) + f" must be {self._form}, not {_checks.shown(cells)}.") from None
        if array.dtype == np.bool_:
            return self._mask_rows(name, array, level), array
        return self._number_rows(name, array, level), None

    def _one_row(self, name: str, cell: Any, level: int) -> Ints:
        row = self._rows(name, cell, level)[0]
        if row.ndim != 1:
            raise InvalidValueError(f"{name} holds {_checks.shown(cell)}, but a cell is {self._form}.")
        return row

    def _mask_rows(self, name: str, mask: Array, level: int) -> Ints:
        expected = ground_shape(self._shape)
        if mask.shape != expected:
            raise InvalidValueError(f"{name} is a mask of shape {mask.shape}, but the ground's is {expected}.")
        *face, v, u = np.nonzero(mask)
        return side_by_side(*face, u + self._shape.origin_x, v + self._shape.origin_y, level, dtype=np.int64)

    def _number_rows(self, name: str, array: Array, level: int) -> Ints:
        size = len(self._axes)
        if array.shape == (0,):
            array = np.empty((0, size), np.int64)
        if array.ndim not in (1, 2) or array.shape[-1] not in (size, size + 1):
            raise InvalidValueError(argument(name) + f" must be {self._form}, not {_checks.shown(array)}.")
        rows = array.reshape(-1, array.shape[-1])
        if rows.dtype.kind not in "iu":
            if rows.dtype == object and all(isinstance(part, int) for part in rows.flat):
                raise self._outside(name, rows[np.argmax(np.abs(rows).max(axis=1))])
            rows = _checks.numbers(name, rows)
            fractional = (rows != np.rint(rows)).any(axis=1)
            if fractional.any():
                raise InvalidValueError(
                    f"{name} {tuple(rows[np.argmax(fractional)].tolist())} isn't a cell: cells are whole "
                    f"numbers, {self._form}. For a position in metres, pass Point(x, y, z)."
                )
        checked = self._inside(name, rows, level)
        return checked[0] if array.ndim == 1 else checked

    def _inside(self, name: str, rows: Array, level: int, given: Sequence[Any] | None = None) -> Ints:
        """`rows` as integers with their level, if all are in the world."""
        axes = (*self._axes, self._levels)[: rows.shape[1]]
        if not _are_within(rows, axes):
            inside = (rows >= [axis.start for axis in axes]) & (rows < [axis.stop for axis in axes])
            index = int(np.argmin(inside.all(axis=1)))
            if given is not None:
                raise OutOfBoundsError(f"{name} {given[index]} is outside this map.")
            raise self._outside(name, rows[index])
        checked = np.empty((len(rows), len(self._axes) + 1), np.int64)
        checked[:, -1], checked[:, : rows.shape[1]] = level, rows
        return checked

    def _outside(self, name: str, row: Array) -> OutOfBoundsError:
        cell, shape = tuple(row.tolist()), self._shape

        def fits(parts: Sequence[float]) -> bool:
            return all(axis.start <= part < axis.stop for part, axis in zip(parts, self._axes, strict=False))

        if fits(cell):
            return OutOfBoundsError(f"{name} {cell} is on a level that doesn't exist. {self._describe_levels()}")
        if shape.is_planet:
            return OutOfBoundsError(
                f"{name} {cell} is outside this planet. Cells are (face, u, v), with face from 0 to 5 "
                f"and u and v from 0 to {shape.width - 1}."
            )
        xs, ys = self._axes
        hint = f", from ({xs[0]}, {ys[0]}) to ({xs[-1]}, {ys[-1]})."
        if fits(cell[1::-1]):
            hint = f": did you mean {cell[1::-1] + cell[2:]}?"
        return OutOfBoundsError(
            f"{name} {cell} is outside this {shape.width} x {shape.height} map. Cells are (x, y){hint}"
        )

    def _describe_levels(self) -> str:
        return f"This world has levels={self._levels}; the constructors take levels= for more."

    def _place_rows(self, name: str, places: Sequence[Any], level: int) -> Ints:
        if isinstance(places[0], str):
            return np.array([self._one_row(name, self._named_place(name, place), level) for place in places])
        values = _checks.numbers(name, places)
        if values.ndim != 2:
            kind = type(places[0]).__name__
            raise InvalidValueError(
                f"{name} is a {kind} of shape {values.shape[1:]}. For many, pass a list of {kind}s."
            )
        finite = np.isfinite(values).all(axis=1)
        if not finite.all():
            raise InvalidValueError(f"{name} {places[int(np.argmin(finite))]} must hold finite numbers.")
        if isinstance(places[0], Point):
            return self._point_rows(name, places, values)
        if isinstance(places[0], LatLon) and np.abs(values[:, 0]).max() > 90:
            worst = places[int(np.argmax(np.abs(values[:, 0])))]
            raise OutOfBoundsError(f"{name} {worst} has a latitude outside -90 to 90. Latitude is first.")
        points = self.exact_points(name, places)
        if self._shape.is_planet:
            return self._direction_rows(points, level)
        return self._inside(name, np.floor(points + 0.5), level, places)

    def exact_points(self, name: str, places: Sequence[Any]) -> Floats:
        """LatLons, MapPoints or Points, all of one kind, as a planet's directions or else as fractional (x, y)."""
        values, on_planet, georeference = np.array(places, np.float64), self._shape.is_planet, self.georeference
        if isinstance(places[0], Point):
            return (
                values / np.linalg.norm(values, axis=1)[:, None]
                if on_planet
                else values[:, :2] / self._shape.cell_width
            )
        if on_planet and isinstance(places[0], LatLon):
            return latlons_to_directions(*values.T)
        if georeference is None:
            raise InvalidValueError(
                f"{name} {places[0]} needs a map with a coordinate system. Cells here are {self._form}."
            )
        if isinstance(places[0], LatLon):
            return georeference.latlons_to_cells(values)
        if not on_planet:
            return georeference.map_points_to_cells(values)
        latlons = georeference.map_points_to_latlons(values)
        if not (known := np.abs(latlons[:, 0]) <= 90).all():
            raise OutOfBoundsError(f"{name} {places[int(np.argmin(known))]} is outside this map.")
        return latlons_to_directions(*latlons.T)

    def _named_place(self, name: str, place: str) -> tuple[int, ...]:
        if place not in self.places:
            known = f"Its places are {_checks.shown(sorted(self.places))}." if self.places else "It has none."
            raise UnknownIdError(f"{name} {place!r} is neither a cell nor a named place of this world. {known}")
        return self.places[place]

    def _direction_rows(self, directions: Floats, level: int) -> Ints:
        return np.stack([*directions_to_cells(directions, self._shape.width), np.full(len(directions), level)], 1)

    def _point_rows(self, name: str, places: Sequence[Any], points: Floats) -> Ints:
        """The cells that hold positions, on the level whose floor is nearest."""
        shape = self._shape
        if shape.is_planet:
            distances = np.linalg.norm(points, axis=1)
            if not 0 < distances.min() <= distances.max() < math.inf:
                raise InvalidValueError(f"{name} {places[int(np.argmin(distances))]} has no direction.")
            rows, heights = self._direction_rows(points, 0), distances - shape.radius
        else:
            rows = self._inside(name, np.floor(points[:, :2] / shape.cell_width + 0.5), 0, places)
            heights = points[:, 2]
        if shape.levels > 1:
            above = np.nan_to_num(heights - self._ground_under(rows))
            rows[:, -1] = np.clip(np.floor(above / shape.level_height + 0.5), self._levels[0], self._levels[-1])
        return rows

    def _ground_under(self, rows: Ints) -> Floats:
        """A few cells at a time, since a lazy world may not hold all their patches at once."""
        ground = np.empty(len(rows))
        for part in slices(np.arange(len(rows)), max(1, self._store.patches // 4)):
            with self._store.lock:
                self._store.begin_use()
                ground[part] = self._store.ground_of(self.nodes_of(rows[part]))
        return ground


def _are_within(rows: Array, axes: Sequence[range]) -> bool:
    """NaN isn't."""
    if len(rows) <= _FEW_ROWS:
        return all(
            axis.start <= part < axis.stop for row in rows.tolist() for part, axis in zip(row, axes, strict=True)
        )
    return all(axis.start <= parts.min() and parts.max() < axis.stop for parts, axis in zip(rows.T, axes, strict=True))


def _is_ragged(cells: Sequence[Any]) -> bool:
    return len({len(cell) if hasattr(cell, "__len__") else -1 for cell in cells}) > 1
