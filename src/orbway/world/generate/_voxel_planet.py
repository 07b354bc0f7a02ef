"""The generator's planet in blocks: soil over rock, with tunnels and caverns. All lengths are in voxels."""

import math
from dataclasses import dataclass

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Bytes, Floats
from orbway.geometry._shape import Shape
from orbway.store._tiles import AIR, BUSH, ROCK, SOIL
from orbway.world._voxels import Strata
from orbway.world.generate._noise import fractal_at
from orbway.world.generate._planet_terrain import PlanetTerrain, relief_of

_LOW_RELIEF, _HIGH_RELIEF = 8, 24
"""A small planet's relief is raised toward the first, and a large one's is pressed down to the second."""
_PEAKS = 1.3
"""The highest ground, as a multiple of the relief."""
_SHALLOWEST, _DEEPEST = 4, 32
_HEADROOM = 3
_HILL, _THICKET, _TUNNEL, _CAVERN = 90, 24, 22, 50
"""The distances at which each repeats."""
_FLATTENING = 2.2
"""Tunnels are so much wider than tall, and gentler than they would be, so that most can be walked."""
_SHORE = 1.5
"""Ground that is lower has no caves under it, which keeps the sea out of them."""


def _radius_of(cells: int) -> float:
    return 2 * cells / math.pi


def _relief(cells: int) -> float:
    natural = relief_of(_radius_of(cells))
    return min(max(natural, min(2 * natural, _LOW_RELIEF)), _HIGH_RELIEF)


def usual_levels(cells: int) -> range:
    depth = min(max(round(_radius_of(cells) / 4), _SHALLOWEST), _DEEPEST)
    return range(-depth, math.ceil(_PEAKS * _relief(cells)) + _HEADROOM)


@dataclass(frozen=True)
class VoxelPlanet(Strata):
    """A lazy planet's save holds only the seed, so what this makes of one may never change."""

    seed: int

    def __post_init__(self) -> None:
        _checks.whole("seed", self.seed, 0)

    def tiles(self, shape: Shape, directions: Floats) -> Bytes:
        radius, levels = _radius_of(shape.width), np.arange(shape.levels) + shape.lowest_level
        heights = self._heights(shape.width, directions)
        tops = np.clip(np.rint(heights), levels[0], max(levels[-1] + 1 - _HEADROOM, 0))
        peaks = heights / _relief(shape.width) + 0.15 * self._noise(1, directions, radius / _THICKET) > 0.62
        depths = tops.astype(np.int16) - levels[:, None].astype(np.int16)
        tiles = (depths > 0) * np.uint8(ROCK)
        tiles[(depths > 0) & (depths <= np.where(peaks, 0, 2))] = SOIL

        rows, columns = np.nonzero((depths > 0) & (heights > _SHORE) & (levels[:, None] > levels[0]))
        points = directions[columns] * (radius + _FLATTENING * (levels[rows, None] + 0.5))
        widths = (0.22 + 0.5 * np.clip(self._noise(2, directions, radius / _CAVERN) - 0.2, 0, 0.4))[columns]
        # A tunnel runs where two noises are both near 0.
        for field in (3, 4):
            near = np.abs(self._noise(field, points, 1 / _TUNNEL)) < widths
            rows, columns, points, widths = rows[near], columns[near], points[near], widths[near]
        tiles[rows, columns] = AIR
        # A pit that is open to the sky ends above the sea's level, or the sea would fill it.
        if (coast := -shape.lowest_level) > 0:
            tiles[coast - 1, (heights > _SHORE) & ~tiles[coast:].any(axis=0)] = ROCK

        grown = np.flatnonzero((tops > 0) & (self._noise(5, directions, radius / _THICKET, 3) > 0.3))
        rows = tops[grown].astype(np.int64) - shape.lowest_level
        on_soil = tiles[rows - 1, grown] == SOIL
        tiles[rows[on_soil], grown[on_soil]] = BUSH
        return np.asarray(tiles)

    def _heights(self, cells: int, directions: Floats) -> Floats:
        radius, relief = _radius_of(cells), _relief(cells)
        scale = relief / relief_of(radius)
        heights = scale * PlanetTerrain(self.seed, radius)(directions)
        if scale < 1:
            # Pressing a large planet's mountains down flattens its hills too.
            hills = 0.35 + self._noise(0, directions, radius / _HILL, 3)
            heights += (1 - scale) * 0.4 * relief * np.clip(heights, 0, 1) * np.maximum(hills, 0)
        return heights

    def _noise(self, field: int, points: Floats, frequency: float, octaves: int = 1) -> Floats:
        return fractal_at(np.random.default_rng([self.seed, 2, field]), points, frequency, octaves)
