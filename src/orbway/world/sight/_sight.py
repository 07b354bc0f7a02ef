"""Viewsheds and lines of sight: what is loaded for them, and which way each is worked out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Ints, distinct
from orbway.base._errors import InvalidValueError
from orbway.geometry._cubesphere import AXES, directions_to_cells
from orbway.geometry._shape import Shape, cells_to_surface_points, ground_shape, indices_to_cells, running_distances
from orbway.runtime._threads import for_each, thread_count
from orbway.store._layout import CHUNK, SIDE, patch_key
from orbway.world._core import Core
from orbway.world.sight._horizon import survey_area, sweep_quadrant
from orbway.world.sight._line import GRAZE, SAME, look_at_pairs, look_over
from orbway.world.sight._scenery import UNSURE, Scenery, make_scenery
from orbway.world.sight._shadows import cast_shadows

_NO_SLOTS = np.zeros((0, 0), np.int64)
_LINES_AT_ONCE = 1 << 14
"""So many pass between two chances for Ctrl-C."""
_FIRST_STRETCH = 128
"""The cells of a line that a lazy world loads at first. Most long lines are blocked within them."""


class _Window(NamedTuple):
    """A rectangle of one face."""

    face: int
    left: int
    top: int
    right: int
    bottom: int


class Sight:
    """Its caller checks the arguments, and holds the store's lock. `heights` are the eye's and the target's."""

    def __init__(self, core: Core) -> None:
        self._core, self._store, self._shape = core, core.store, core.store.shape
        shape, georeference = self._shape, core.addressing.georeference
        body = None if shape.is_planet or georeference is None else georeference.body_radius
        self._curve = shape.cell_width**2 / (2 * body) if body else 0.0
        self._scenery: Scenery | None = None
        self._sectors = np.zeros((0, 3))

    def mask(
        self, eye: Ints | int, level: int | None, heights: tuple[float, float], radius: float, threads: int | None
    ) -> Bools:
        """`eye` is a row, or a whole world's node. Without a `level` it is of the eye's."""
        mask = np.zeros(ground_shape(self._shape), np.bool_)
        for (face, left, top, right, bottom), _, seen in self._views(eye, [level], heights, radius, threads):
            (mask[face] if self._shape.is_planet else mask)[top:bottom, left:right] = seen.view(np.bool_)
        return mask

    def cells(
        self, eye: Ints | int, level: int | None, heights: tuple[float, float], radius: float, threads: int | None
    ) -> Ints:
        """Without a `level` they are of all."""
        shape, parts = self._shape, []
        levels = range(shape.lowest_level, shape.lowest_level + shape.levels) if level is None else [level]
        for window, each, seen in self._views(eye, list(levels), heights, radius, threads):
            v, u = np.nonzero(seen)
            parts.append(
                indices_to_cells(shape, np.array(window.face), u + window.left, v + window.top, np.array(each))
            )
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def between_nodes(self, eyes: Ints, targets: Ints, heights: tuple[float, float]) -> Bools | None:
        """None if the lines lead off what is loaded."""
        seen, scenery = np.empty(len(eyes), np.bool_), self._current()
        for first in range(0, len(seen), _LINES_AT_ONCE):
            part = slice(first, first + _LINES_AT_ONCE)
            if not look_at_pairs(scenery, eyes[part], targets[part], *heights, seen[part]):
                return None
        return seen

    def between(self, eyes: Ints, targets: Ints, heights: tuple[float, float]) -> Bools | None:
        """For pairs of rows."""
        if self._store.is_whole:
            nodes_of = self._core.addressing.nodes_of
            return self.between_nodes(nodes_of(eyes), nodes_of(targets), heights)
        return np.array([self._along(pair, heights) for pair in np.stack([eyes, targets], 1)], np.bool_)

    def _along(self, ends: Ints, heights: tuple[float, float]) -> bool:
        """Load ever more of one line, until it is blocked or all there."""
        store, shape = self._store, self._shape
        store.begin_use()
        nodes, points = self._core.addressing.nodes_of(ends), cells_to_surface_points(shape, ends)
        store.surround(nodes)
        length, stretch = running_distances(shape, points)[-1] / shape.cell_width, _FIRST_STRETCH
        while (seen := self.between_nodes(nodes[:1], nodes[1:], heights)) is None:
            store.slots.require_room(stretch // SIDE)
            share = min(stretch / max(length, 1), 1)
            way = points[0] + np.linspace(0, share, 4 * stretch)[:, None] * (points[1] - points[0])
            u, v = np.rint(way[:, :2].T).astype(np.int64)
            indices = directions_to_cells(way, shape.width) if shape.is_planet else (0, u, v)
            # Lines to the cells in front of a solid run a little apart from this one.
            store.load_around(
                store.load(distinct(patch_key(shape, *indices))), 2 + (stretch > 2 * length + _FIRST_STRETCH)
            )
            stretch *= 2
        return bool(seen[0])

    def _current(self) -> Scenery:
        store, scenery, sea = self._store, self._scenery, self._core.water.sea_level
        # A voxel world's levels start from its ground, which the sea mustn't lift.
        sea = -math.inf if sea is None or store.is_voxel else float(sea)
        if scenery is None or scenery.terrain is not store.terrain or scenery.sea != sea:
            scenery = self._scenery = make_scenery(store.terrain, sea, self._curve, store.is_voxel)
        if not store.is_whole:
            scenery.paged[0] = store.loads + store.drops
        return scenery

    def _views(
        self,
        eye: Ints | int,
        levels: list[int | None],
        heights: tuple[float, float],
        radius: float,
        threads: int | None,
    ) -> Iterator[tuple[_Window, int, Bytes]]:
        """Each window on each level, with what is seen in it."""
        store, shape = self._store, self._shape
        store.begin_use()
        node = eye if isinstance(eye, int) else int(self._core.addressing.nodes_of(eye[None])[0])
        level_index, column = divmod(node, store.columns)
        if math.isnan(store.ground.item(column)):
            cell = tuple(store.cells_of(np.array(node)).tolist())
            raise InvalidValueError(f"Cell {cell} is a hole, which has no ground to look from. Choose one beside it.")
        windows = (
            _planet_windows(shape, store.cells_of(np.array(node)), radius)
            if shape.is_planet
            else [self._flat_window(column, radius)]
        )
        grids = [_NO_SLOTS] * len(windows) if store.is_whole else self._load(windows)
        scenery, own_level = self._current(), level_index + shape.lowest_level
        is_in_plan = not (shape.is_planet or self._curve) and max(heights) + 2 * GRAZE <= shape.level_height
        for level in levels:
            level = own_level if level is None else level
            for window, slots in zip(windows, grids, strict=True):
                _, left, top, right, bottom = window
                seen = np.empty((bottom - top, right - left), np.uint8)
                if len(self._sectors) < (diagonals := right - left + bottom - top + 2):
                    self._sectors = np.zeros((diagonals, 3))
                may_cast = is_in_plan and level == own_level
                if not (may_cast and cast_shadows(scenery, slots, left, top, node, radius, self._sectors, seen)):
                    self._look(window, slots, node, level, heights, radius, thread_count(threads), seen)
                yield window, level, seen

    def _look(
        self,
        window: _Window,
        slots: Ints,
        eye: int,
        level: int,
        heights: tuple[float, float],
        radius: float,
        threads: int,
        seen: Bytes,
    ) -> None:
        store, scenery, corner = self._store, self._current(), window[:3]
        terms, (rows, columns) = (eye, store.first_node(level), heights, radius), seen.shape
        _, is_built, is_dug = survey_area(scenery, slots, corner, seen)
        seen.fill(UNSURE)

        def sweep(quadrant: int) -> None:
            room = 4 * (rows + columns)
            while not sweep_quadrant(scenery, slots, corner, quadrant, *terms, is_built, np.empty((3, room, 3)), seen):
                room *= 4

        def follow_lines(band: int) -> None:
            look_over(scenery, slots, corner, (band * step, min((band + 1) * step, rows)), *terms, seen)

        step = max(_LINES_AT_ONCE // columns, 1)
        bands = -(-rows // step)
        if not (self._shape.is_planet or store.is_voxel or is_dug or level < 0 or eye < store.first_node(0)):
            for_each(sweep, 4, min(threads, bands))
        for_each(follow_lines, bands, threads)

    def _flat_window(self, column: int, radius: float) -> _Window:
        shape, (patch, place) = self._shape, divmod(column, CHUNK)
        _, left, top = self._store.layout.corner[patch].tolist()
        u, v = left + place % SIDE, top + place // SIDE
        reach = int(min(radius * SAME / shape.cell_width, shape.width + shape.height))
        return _Window(
            0, max(u - reach, 0), max(v - reach, 0), min(u + reach + 1, shape.width), min(v + reach + 1, shape.height)
        )

    def _load(self, windows: list[_Window]) -> list[Array]:
        """The slots of each window's patches, as a grid."""
        store = self._store
        spans = [
            (face, range(left // SIDE * SIDE, right, SIDE), range(top // SIDE * SIDE, bottom, SIDE))
            for face, left, top, right, bottom in windows
        ]
        store.slots.require_room(sum(len(us) * len(vs) for _, us, vs in spans))
        grids = [
            store.load(patch_key(self._shape, face, np.array(us), np.array(vs)[:, None])) for face, us, vs in spans
        ]
        store.load_around(np.concatenate([grid.ravel() for grid in grids]))
        return list(grids)


def _planet_windows(shape: Shape, cell: Ints, radius: float) -> list[_Window]:
    """They hold all the cells that lines within the radius can touch."""
    angle, windows = (radius + 3 * shape.cell_width) / shape.radius, []
    for face, (depth, *along) in enumerate((AXES @ cells_to_surface_points(shape, cell)).tolist()):
        ends = []
        for part in along:
            # As the longitudes that a cap spans, round the face's other axis.
            middle, room = math.atan2(part, depth), math.hypot(part, depth)
            half = math.asin(math.sin(angle) / room) if angle < math.pi / 2 and math.sin(angle) < room else 2 * math.pi
            first, last = (((middle + side) * 2 / math.pi + 0.5) * shape.width for side in (-half, half))
            ends.append((max(math.floor(first), 0), min(math.ceil(last), shape.width)))
        (left, right), (top, bottom) = ends
        if left < right and top < bottom:
            windows.append(_Window(face, left, top, right, bottom))
    return windows
