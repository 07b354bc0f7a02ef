"""A planet seen from far away, with its relief standing out.

From far away, raising the ground moves a point straight out from the picture's centre. So each spoke of
the picture is a one-dimensional problem: walk along it over the planet, and keep what rises above all before.
"""

import functools
import math

import numpy as np

from orbway.base._arrays import Array, Bools, Floats
from orbway.render._palette import mix, rgb
from orbway.render._sampling import blend, locate
from orbway.render._shading import ease
from orbway.render._surface import DEPTH, HEIGHT, Surface
from orbway.render._views import View, camera_axes
from orbway.runtime._kernels import kernel
from orbway.store._chunks import ChunkStore

_FILLED = 0.465
"""The highest peak's distance from the centre, as a share of the picture's width."""
_FARTHEST_ANGLE = 1.9
"""Peaks show from beyond the horizon, which is at π/2."""
_SUN = np.array([-0.48, -0.52, 0.707])
"""In the camera's axes."""


@kernel
def _trace(horizons: Floats, radii: Floats, rays: Floats, angles: Floats, margins: Floats) -> None:
    """For each ray (distance from the centre, fractional spoke), find the angle at which it meets the ground.

    `radii` is how far out each step of each spoke appears and `horizons` its running maximum. A margin is
    how many pixels the ray lies inside the outline.
    """
    spokes, steps = radii.shape
    for index in range(len(rays)):
        distance, first = rays[index, 0], math.floor(rays[index, 1])
        angles[index] = margins[index] = 0.0
        for side in range(2):
            spoke, weight = (first + side) % spokes, 1 - abs(first + side - rays[index, 1])
            reach = min(distance, horizons[spoke, steps - 1])
            low, high = 1, steps - 1
            while low < high:
                middle = (low + high) >> 1
                if horizons[spoke, middle] < reach:
                    low = middle + 1
                else:
                    high = middle
            short = (radii[spoke, low] - reach) / max(radii[spoke, low] - radii[spoke, low - 1], 1e-9)
            angles[index] += weight * (low - short) * _FARTHEST_ANGLE / (steps - 1)
            margins[index] += weight * (horizons[spoke, steps - 1] - distance)


@functools.lru_cache(maxsize=2)
def _backdrop(width: int, radius: int, glow: str) -> Array:
    """Stars, and the glow of the air round a planet of `radius` pixels."""
    random = np.random.default_rng(0)
    pixels = np.tile(rgb("space"), (width, width, 1))
    stars = random.integers(width, size=(2, width // 3))
    pixels[stars[0], stars[1]] += 0.6 * random.random((stars.shape[1], 1), np.float32) ** 3
    y, x = np.indices((width, width)) + 0.5 - width / 2
    distance = np.hypot(x, y)
    sunward = 0.6 + 0.55 * (x * _SUN[0] + y * _SUN[1]) / np.maximum(distance, 1)
    return mix(pixels, rgb(glow), 0.7 * sunward * np.exp(-np.maximum(distance / radius - 1, 0) / 0.035))


class GlobeView(View):
    scale_holds = "at the centre"

    def __init__(self, store: ChunkStore, surface: Surface, facing: Floats, width: int | None) -> None:
        self.width = self.height = width or 1000
        self._store, self._axes = store, camera_axes(facing)
        self._glow = surface.style.glow
        tops = np.nan_to_num(surface.relief[:, HEIGHT]) + np.maximum(surface.relief[:, DEPTH], 0)
        tops = np.maximum(1 + tops * (surface.style.bulge / store.shape.radius), 0.1)
        self._radii = (tops * (_FILLED * self.width / tops.max())).astype(np.float32)[:, None]
        """[column] is the distance of its surface from the planet's centre, in pixels."""
        self._radius = float(np.quantile(self._radii[::7], 0.3))
        self.pixels_per_cell = self._radius * store.shape.cell_width / store.shape.radius

        turns = np.linspace(0, 2 * math.pi, 2 * self.width, endpoint=False)[:, None]
        angles = np.linspace(0, _FARTHEST_ANGLE, max(self.width // 4, 64))
        radii = self._radius_at(self._directions(turns, angles)).reshape(len(turns), -1) * np.sin(angles)
        self._horizons = np.maximum.accumulate(radii, axis=1)
        x, y = (part.ravel() - self.width / 2 for part in self._centres())
        turns = np.arctan2(y, x)
        angles, margins = np.empty(len(x)), np.empty(len(x))
        _trace(self._horizons, radii, np.stack([np.hypot(x, y), self._spoke(turns)], 1), angles, margins)
        self._shown = margins > -0.5
        self._coverage = np.minimum(margins[self._shown] + 0.5, 1)
        self._points = self._directions(turns[self._shown], angles[self._shown])

    def points(self) -> tuple[Bools, Floats]:
        return self._shown.reshape(self.height, self.width), self._points

    def points_at(self, x: Floats, y: Floats) -> Floats:
        """Only the picture's edges are asked for, and they lie in space."""
        return np.full((len(x), 3), np.nan)

    def light(self, points: Floats) -> Array:
        # Lower than the sun itself, so that the relief shows even where the sun is overhead.
        return np.asarray((np.array([-0.68, -0.73, 0.1]) @ self._axes)[:, None], np.float32)

    def project(self, points: Floats) -> Floats:
        seen = points @ self._axes.T
        places = seen[:, :2] * self._radius_at(points)[:, None]
        spokes, steps = self._horizons.shape
        spoke = np.rint(self._spoke(np.arctan2(seen[:, 1], seen[:, 0]))).astype(int) % spokes
        step = np.minimum(np.arccos(np.clip(seen[:, 2], -1, 1)) / _FARTHEST_ANGLE, 1) * (steps - 1)
        clear = np.hypot(*places.T) > self._horizons[spoke, step.astype(int)] - 0.004 * self.width
        return np.where((clear & (seen[:, 2] > 0.03))[:, None], places + self.width / 2, np.nan)

    def finish(self, pixels: Array, shown: Bools) -> None:
        seen = (self._points @ self._axes.T).astype(np.float32)
        daylight = ease(seen @ _SUN.astype(np.float32), -0.45, 0.85)
        ground = pixels[shown] * (0.32 + 0.75 * daylight)[:, None]
        mix(ground, rgb(self._glow), 0.45 * daylight * (1 - np.maximum(seen[:, 2], 0)) ** 3)
        pixels[:] = _backdrop(self.width, max(round(self._radius), 1), self._glow)
        pixels[shown] = mix(pixels[shown], ground, self._coverage)

    def _spoke(self, turns: Floats) -> Floats:
        return turns * (len(self._horizons) / (2 * math.pi))

    def _directions(self, turns: Floats, angles: Floats) -> Floats:
        sines = np.sin(angles)
        parts = np.broadcast_arrays(np.cos(turns) * sines, np.sin(turns) * sines, np.cos(angles))
        return np.asarray(np.stack(parts, -1).reshape(-1, 3) @ self._axes)

    def _radius_at(self, points: Floats) -> Floats:
        return np.asarray(blend(self._store, self._radii, locate(self._store, points))[0], np.float64)
