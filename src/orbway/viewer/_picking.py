"""Finding the cell under the page's pointer."""

import math

import numpy as np

from orbway.base._arrays import Array, Floats
from orbway.routing._navigator import Navigator
from orbway.store._tiles import AIR, Tile
from orbway.viewer._distant import unedited_surface
from orbway.viewer._stage import TAP_RADIUS, Stage
from orbway.viewer._strokes import Stroke
from orbway.world._core import core_of
from orbway.world._cost import has_support
from orbway.world._world import World

_RAY_STEP = 0.2
_MOST_RAY_STEPS = 20_000
_ROUGH_STEPS, _BEFORE_GROUND, _PAST_GROUND = 256, 300, 60
"""In a lazy world a ray is first followed over the unedited ground, and then through so many true cells round there."""
_CLICK_ANGLE, _MOST_MISSED = 0.003, 64
"""A click may miss by a few pixels, in radians. From afar that is many cells, of which so many are looked at."""
_TOPS = np.zeros(len(Tile))
"""How much of a wall's height each tile is drawn with."""
_TOPS[[Tile.SOIL, Tile.ROCK, Tile.WALL, Tile.DOOR, Tile.LADDER]] = 1
_TOPS[Tile.RAMP_N :] = 0.5
_MARK_ANGLE = 0.03
"""Radians from the pointer within which a mark counts as clicked: some 30 pixels, as it is small and may be moving."""


def clicked_point(points: Array, origin: Floats, direction: Floats) -> int | None:
    """The index of the point of the stage that is nearest to a ray, if that is near enough."""
    offsets = points - origin
    ahead = offsets @ direction
    angles = np.arctan2(np.linalg.norm(offsets - ahead[:, None] * direction, axis=1), ahead)
    return int(angles.argmin()) if angles.min(initial=np.inf) <= _MARK_ANGLE else None


class Picker:
    def __init__(self, world: World, stage: Stage) -> None:
        self._world, self._stage, self._water = world, stage, core_of(world).water
        self._store, self._shape = core_of(world).store, core_of(world).store.shape

    def pick(
        self, origin: Floats, direction: Floats, level: int, in_air: bool, before: Stroke | None = None
    ) -> int | None:
        """The node at which a ray first meets what is drawn up to `level`.

        With `in_air` the ray stops on `level` even where that is empty, which is where a brush builds. It meets the
        world as it was `before` a stroke, which would otherwise climb onto what it has just built.
        """
        return self._first_hit(origin, direction, level, in_air, before, self._stage.wall)

    def floor_behind(self, origin: Floats, direction: Floats, level: int) -> int | None:
        """The node at which a ray would meet `level` if nothing stood on it."""
        return self._first_hit(origin, direction, level, True, None, 0.0)

    def _first_hit(
        self, origin: Floats, direction: Floats, level: int, in_air: bool, before: Stroke | None, wall: float
    ) -> int | None:
        store, terrain = self._store, self._store.terrain
        points = self._along(origin, direction, level)
        columns, heights = self._stage.locate(points)
        ground = store.ground_of(columns)
        ground = before.ground_before(columns + store.first_node(level), ground) if before else ground
        above_ground = heights - np.nan_to_num(ground, nan=self._stage.style.low) * self._stage.lift
        lowest = level if in_air else min(level, 0)
        hits = []
        for shown in range(lowest, level + 1):
            nodes = columns + store.first_node(shown)
            tiles = before.tiles_before(nodes, terrain.tile[nodes]) if before else terrain.tile[nodes]
            # Below the ground, unbroken soil is drawn flat.
            top = np.maximum(_TOPS[tiles] * wall * (shown >= 0), self._water.depths(nodes) * self._stage.lift)
            above_floor = above_ground - shown * self._stage.storey
            inside = above_floor <= top
            if shown > lowest:
                # An upper floor is a slab, which the ray has to pass through.
                crossing = np.concatenate([[False], above_floor[:-1] > 0])
                inside &= (above_floor > 0) | crossing
            for index in np.flatnonzero(inside).tolist():
                if shown == lowest or tiles[index] != AIR or has_support(terrain, int(nodes[index])):
                    hits.append((index, -shown, int(nodes[index])))
                    break
        if not hits:
            return None
        index, _, node = min(hits)
        tap = self._tap_on(origin, direction, float((points[index] - origin) @ direction), lowest, level)
        return node if tap is None or (before and len(before.nodes)) else tap

    def distance(self, origin: Floats, node: int) -> float:
        """In cells, from the start of a ray."""
        return float(np.linalg.norm(self._stage.marks_at(np.array([node]), 0)[0, :3] - origin))

    def walkable_near(self, navigator: Navigator, origin: Floats, node: int) -> int:
        """A walkable cell that a click from `origin` may have been meant for, or else the one that it met."""
        cell, cells = (
            self._store.cells_of(np.array(node)),
            min(_CLICK_ANGLE * self.distance(origin, node), _MOST_MISSED),
        )
        found = navigator.snap(cell, max_distance=cells * self._shape.cell_width)
        return core_of(self._world).addressing.node("cell", found or cell)

    def _tap_on(self, origin: Floats, direction: Floats, reach: float, lowest: int, highest: int) -> int | None:
        """The spring or drain, on these levels, whose ball a ray meets within `reach`."""
        nodes = self._stage.tap_nodes()
        nodes = nodes[(nodes >= self._store.first_node(lowest)) & (nodes < self._store.first_node(highest + 1))]
        if not len(nodes):
            return None
        feet = self._stage.marks_at(nodes, 0)[:, :3].astype(np.float64)
        zeniths = feet / np.linalg.norm(feet, axis=1, keepdims=True) if self._shape.is_planet else np.array([0, 0, 1])
        offsets = feet + TAP_RADIUS * zeniths - origin
        along = offsets @ direction
        misses = np.linalg.norm(offsets - along[:, None] * direction, axis=1)
        misses[(along < 0) | (along > reach + 1)] = math.inf
        return int(nodes[np.argmin(misses)]) if misses.min() <= TAP_RADIUS else None

    def _along(self, origin: Floats, direction: Floats, level: int) -> Floats:
        """Points on a ray, from where it enters the space that the world takes up."""
        low, high = self._height_range(level)
        if self._shape.is_planet:
            nearest = -float(origin @ direction)
            miss = float(origin @ origin) - nearest**2
            outer, inner = (
                (self._stage.radius + height) ** 2 - miss for height in (high, max(low, -self._stage.radius))
            )
            if outer < 0:
                return np.empty((0, 3))
            enter, leave = nearest - math.sqrt(outer), nearest + (-math.sqrt(inner) if inner > 0 else math.sqrt(outer))
        else:
            box = np.array([[-0.5, 0.5 - self._shape.height, low], [self._shape.width - 0.5, 0.5, high]])
            reaches = (box - origin) / np.where(np.abs(direction) < 1e-12, 1e-12, direction)
            enter, leave = reaches.min(axis=0).max(), reaches.max(axis=0).min()
        enter = max(enter, 0.0)
        if self._world.is_lazy and enter < leave:
            enter, leave = self._near_ground(origin, direction, enter, leave, level)
        steps = min(max(math.ceil((leave - enter) / _RAY_STEP), 0), _MOST_RAY_STEPS)
        return np.asarray(origin + np.linspace(enter, leave, steps)[:, None] * direction)

    def _height_range(self, level: int) -> tuple[float, float]:
        """Heights of the stage that hold all that is drawn up to `level`."""
        ground, style = self._store.ground, self._stage.style
        if self._world.is_lazy:
            # Its style was read from few samples, which miss the peaks and the pits.
            margin = style.high - style.low + _BEFORE_GROUND / self._stage.lift
            ground = np.array([style.low - margin, style.high + margin])
        low = np.fmin.reduce(ground, initial=style.low) * self._stage.lift + min(level, 0) * self._stage.storey - 1
        highest = max(np.fmax.reduce(ground, initial=style.high), self._water.sea_level or -math.inf)
        return low, highest * self._stage.lift + (level + 1) * self._stage.storey + 1 + style.deep * self._stage.lift

    def _rough_surface(self, surface_points: Floats, level: int) -> Floats:
        """The heights on the stage of a lazy world as it is drawn, without its edits."""
        stage = self._stage
        return (
            unedited_surface(self._world, surface_points, stage.style.low) * stage.lift + min(level, 0) * stage.storey
        )

    def _near_ground(
        self, origin: Floats, direction: Floats, enter: float, leave: float, level: int
    ) -> tuple[float, float]:
        """The short part of a ray, between those reaches, round where it first comes to the unedited surface."""
        above, below = enter, leave
        while below - above > _PAST_GROUND:
            reaches = np.geomspace(above + 1, below + 1, _ROUGH_STEPS) - 1
            surface_points, heights = self._stage.taken_apart(origin + reaches[:, None] * direction)
            is_under = heights <= self._rough_surface(surface_points, level)
            if not is_under.any():
                return enter, min(enter + _BEFORE_GROUND, leave)
            first = int(is_under.argmax())
            above, below = reaches[max(first - 1, 0)], reaches[first]
        return max(above - _BEFORE_GROUND, enter), min(below + _PAST_GROUND, leave)
