"""The space that the page draws in.

Its unit is a cell's width. A planet is centred on the origin; on a flat world cell (u, v) is at (u, -v), and z is up.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base._arrays import Array, Floats, Ints
from orbway.geometry._cubesphere import AXES, fold_over_seam
from orbway.geometry._shape import cells_to_surface_points, surface_points_to_positions
from orbway.render import _palette
from orbway.render._sampling import locate
from orbway.render._style import style_of
from orbway.render._surface import FILM
from orbway.store._tiles import AIR, LADDER, Tile
from orbway.viewer._distant import overall_look
from orbway.viewer._pyramid import MOST_WATCHED, SIDE, coarsest_stride
from orbway.world._core import core_of
from orbway.world._floors import open_ground
from orbway.world._world import World

_TALLEST_STOREY = 1.6
"""In cells. Taller walls would hide the rooms."""
_EVENING_PASSES = 6
TAP_RADIUS = 0.45
_ROOF_STEP = 2048
"""Over four times as many levels as a world can have, so that the page can take a mark's number apart."""


class Stage:
    def __init__(self, world: World) -> None:
        self._world, self._store = world, core_of(world).store
        self._water = core_of(world).water
        self.has_friction = self._store.has_friction
        shape = self._shape = core_of(world).store.shape
        if world.is_lazy:
            self.style, self._steepenings = overall_look(world)
        else:
            self.style = style_of(world, np.arange(self._store.columns))
            self._steepenings = [self.style.steepening]
        self._precision = np.float64 if world.is_lazy else np.float32
        bulge = min(self.style.bulge, self._steepenings[0]) if world.is_lazy else self.style.bulge
        self.lift = (bulge if shape.is_planet else min(self._steepenings[0], 2)) / shape.cell_width
        """The stage's units in a metre of height."""
        if shape.levels > 1 and not shape.is_planet:
            self.lift = min(self.lift, _TALLEST_STOREY / shape.level_height)
        if world.is_voxel:
            self.lift = 1 / shape.cell_width
        self.radius = shape.radius / shape.cell_width
        self.storey = shape.level_height * self.lift
        self.wall = self.storey if shape.levels > 1 else 0.8
        """How tall solids are drawn. With no level above to carry, they are kept low enough to see over."""

    def description(self) -> dict[str, Any]:
        """All that the page needs before the first chunk."""
        shape, levels = self._shape, self._world.levels
        pyramid = {"side": SIDE, "coarsest": coarsest_stride(shape), "mostWatched": MOST_WATCHED}
        return {
            "isPlanet": shape.is_planet,
            "pyramid": pyramid if self._world.is_lazy or self._world.is_voxel else None,
            "isLazy": self._world.is_lazy,
            "isVoxel": self._world.is_voxel,
            "steepenings": self._steepenings,
            "width": shape.width,
            "height": shape.height,
            "cellSize": shape.cell_width,
            "lowestLevel": levels[0],
            "highestLevel": levels[-1],
            "radius": self.radius,
            "lift": self.lift,
            "storey": self.storey,
            "wall": self.wall,
            "tapRadius": TAP_RADIUS,
            "roofStep": _ROOF_STEP,
            "film": FILM * shape.level_height,
            "axes": AXES.tolist(),
            "style": self.style._asdict(),
            "hasFriction": self.has_friction,
            "tiles": {tile.name: int(tile) for tile in Tile},
            "palette": {
                "colors": _palette.COLORS,
                "tiles": [_palette.TILES.get(tile, _palette.COLORS["hole"]) for tile in Tile],
                "ramps": _palette.RAMPS | _palette.SANDBOX_RAMPS,
                "islands": _palette.ISLANDS,
                "mud": _palette.MUD_OPACITY,
                "snow": _palette.SNOW_OPACITY,
            },
        }

    def seams(self) -> Ints:
        """Rows of (face, u, v) just off a face's edge, each followed by the (face, u, v) that lies there."""
        cells = self._shape.width
        rows = [
            (face, u, v, *fold_over_seam(face, u, v, cells))
            for face in range(6 if self._shape.is_planet and self._store.is_whole and not self._store.is_voxel else 0)
            for along in range(cells)
            for u, v in ((-1, along), (cells, along), (along, -1), (along, cells))
        ]
        return np.array(rows, np.int64).reshape(-1, 6)

    def points(self, positions: Floats, evened: bool = False) -> Array:
        """The world's positions, in metres, as points of the stage.

        A line that takes each cell's own height would draw as a staircase on a slope, unless it is `evened`.
        """
        shape = self._shape
        heights = np.linalg.norm(positions, axis=1) - shape.radius if shape.is_planet else positions[:, 2].copy()
        surface_points = positions / (shape.radius + heights[:, None] if shape.is_planet else shape.cell_width)
        for _ in range(_EVENING_PASSES * evened):
            heights[1:-1] = (heights[:-2] + 2 * heights[1:-1] + heights[2:]) / 4
        if shape.is_planet:
            return np.asarray(surface_points * (self.radius + heights[:, None] * self.lift), self._precision)
        u, v = surface_points[:, 0] - shape.origin_x, surface_points[:, 1] - shape.origin_y
        return np.stack([u, -v, heights * self.lift], 1).astype(self._precision)

    def heading_in_world(self, heading: list[float]) -> Floats:
        """A direction of the stage as one of the world's positions, of length 1 at most."""
        turned = np.array(heading) * (1 if self._shape.is_planet else np.array([1, -1, 0]))
        return np.asarray(turned / max(float(np.linalg.norm(turned)), 1))

    def marks(self, points: Array, levels: Array, other_ink: ArrayLike = 0) -> Array:
        """Rows of a point and a number: 1 for the other ink, 2 for each level, and more for each up to its roof."""
        points, store = np.nan_to_num(points), self._store
        to_roof = np.zeros(len(points), np.int64)
        # In a voxel world, what is underground shows faintly through the rock.
        if self._shape.levels > 1 and not store.is_voxel:
            columns = self.locate(points.astype(np.float64))[0]
            for level in self._world.levels[:0:-1]:
                tiles = store.terrain.tile[columns + store.first_node(level)]
                to_roof = np.where((level > levels) & (tiles != AIR) & (tiles != LADDER), level - levels, to_roof)
        return np.column_stack([points, 2 * levels + _ROOF_STEP * to_roof + other_ink]).astype(self._precision)

    def marks_at(self, nodes: Ints, other_ink: ArrayLike) -> Array:
        """Marks on cells, or on the water over them, which is where the pointer finds those cells."""
        if not len(nodes):
            return np.empty((0, 4), np.float32)
        cells, elevations = self._store.cells_of(nodes), self._store.elevations_of(nodes) + self._water.depths(nodes)
        return self.marks(
            self._points_at(cells, np.nan_to_num(elevations, nan=self.style.low)), cells[:, -1], other_ink
        )

    def line_through(self, cells: Ints) -> Array:
        """Marks for a line that the page lays on the ground itself, so that its cells needn't be loaded."""
        return np.column_stack([self._points_at(cells, np.zeros(len(cells))), 2 * cells[:, -1]]).astype(self._precision)

    def node_under(self, point: list[float]) -> int:
        """On level 0, or on top of a voxel world."""
        return int(open_ground(self._store, self.locate(np.array([point]))[0])[0])

    def level_to_see(self, cell: Ints) -> int:
        """Its own, but a voxel world needn't be cut open for a cell under the sky."""
        is_outside = self._world.is_voxel and self._world.floor_under(cell)[-1] <= cell[-1]
        return self._world.levels[-1] if is_outside else int(cell[-1])

    def _points_at(self, cells: Ints, elevations: Floats) -> Array:
        shape = self._shape
        return self.points(surface_points_to_positions(shape, cells_to_surface_points(shape, cells), elevations))

    def tap_nodes(self) -> Ints:
        return np.array([*self._water.springs, *self._water.drains], np.int64)

    def indices(self, node: int) -> list[int]:
        """The face, u, v and level, by which the page knows a cell."""
        level_index, column = divmod(node, self._store.columns)
        return [*map(int, self._store.indices_of(np.array(column))), level_index + self._shape.lowest_level]

    def locate(self, points: Floats) -> tuple[Ints, Floats]:
        """The columns and the heights of points of the stage."""
        surface_points, heights = self.taken_apart(points)
        return locate(self._store, surface_points).columns, heights

    def taken_apart(self, points: Floats) -> tuple[Floats, Floats]:
        """The surface points and the heights of points of the stage."""
        if self._shape.is_planet:
            distances = np.maximum(np.linalg.norm(points, axis=1), 1e-9)
            return points / distances[:, None], distances - self.radius
        return points * (1, -1, 0) + (0, 0, 1), points[:, 2]
