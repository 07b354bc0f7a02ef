"""Finding the voxel under the page's pointer, in a world that is cut open at a level."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.store._tiles import AIR, BUSH, SOIL, WALL
from orbway.viewer._picking import Picker
from orbway.viewer._strokes import Stroke
from orbway.world._floors import floors_under


class _Hit(NamedTuple):
    block: int
    """What the ray meets, or under water the bed."""
    beside: int
    """The open cell on the near side of it. On the face of the cut there is none, and this is the block."""
    reach: float


class BlockPicker(Picker):
    def pick(
        self, origin: Floats, direction: Floats, level: int, in_air: bool, before: Stroke | None = None
    ) -> int | None:
        """The cell in which one would stand where a ray ends, or on the face of the cut the block itself."""
        if (hit := self._hit(origin, direction, level, before)) is None:
            return None
        tap = self._tap_on(origin, direction, hit.reach, self._shape.lowest_level, level)
        if tap is not None and not (before and len(before.nodes)):
            return tap
        return self._floor_of(hit.beside if SOIL <= self._store.terrain.tile[hit.block] <= WALL else hit.block)

    def aim(self, origin: Floats, direction: Floats, level: int, digs: bool, last: int | None) -> int | None:
        """The voxel to dig or to build in. A stroke keeps to the level of its `last` one, so tunnels are level."""
        if last is None:
            hit = self._hit(origin, direction, level, None)
            return hit and (hit.block if digs else hit.beside)
        own = last // self._store.columns
        _, columns, levels = self._cells_along(origin, direction, min(own + self._shape.lowest_level, level))
        arrived = np.flatnonzero(levels < own + digs)
        return int(columns[arrived[0]]) + own * self._store.columns if len(arrived) else None

    def _hit(self, origin: Floats, direction: Floats, level: int, before: Stroke | None) -> _Hit | None:
        store, top = self._store, level - self._shape.lowest_level
        points, columns, levels = self._cells_along(origin, direction, level)
        indices = np.clip(np.floor(levels), 0, top).astype(np.int64)
        nodes, is_shown = columns + indices * store.columns, levels < top + 1
        tiles = before.tiles_before(nodes, store.terrain.tile[nodes]) if before else store.terrain.tile[nodes]
        is_wet = self._water.depths(nodes) > (levels - indices) * self._shape.level_height
        is_filled = (tiles != AIR) & (tiles != BUSH)
        if not len(met := np.flatnonzero(is_shown & (is_filled | is_wet | (levels < 0)))):
            return None
        index = int(met[0])
        node, reach = int(nodes[index]), float((points[index] - origin) @ direction)
        if is_filled[index]:
            return _Hit(node, int(nodes[index - 1]) if index and is_shown[index - 1] else node, reach)
        floor = self._floor_of(node)
        return _Hit(floor - store.columns if floor >= store.columns else floor, floor, reach)

    def _cells_along(self, origin: Floats, direction: Floats, level: int) -> tuple[Floats, Ints, Floats]:
        """Points on a ray, their columns, and their fractional level indices."""
        points, stage = self._along(origin, direction, level), self._stage
        columns, heights = stage.locate(points)
        ground = np.nan_to_num(self._store.ground_of(columns)) * stage.lift
        return points, columns, (heights - ground) / stage.storey - self._shape.lowest_level

    def _floor_of(self, node: int) -> int:
        index, column = divmod(node, self._store.columns)
        return int(floors_under(self._store, np.array([column]), index + self._shape.lowest_level)[0])

    def _height_range(self, level: int) -> tuple[float, float]:
        ground, stage = self._store.ground, self._stage
        low, high = (float(end.reduce(ground, initial=0)) * stage.lift for end in (np.fmin, np.fmax))
        return low + self._shape.lowest_level * stage.storey - 1, high + (level + 1) * stage.storey + 1

    def _rough_surface(self, surface_points: Floats, level: int) -> Floats:
        return np.minimum(super()._rough_surface(surface_points, 0), (level + 1) * self._stage.storey)
