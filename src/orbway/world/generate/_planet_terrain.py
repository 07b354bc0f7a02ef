"""The generator's terrain, as a function of direction alone."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Floats
from orbway.base._errors import InvalidValueError
from orbway.base._public import public
from orbway.geometry._cubesphere import Vector, latlons_to_directions
from orbway.runtime._kernels import inline, kernel, routine
from orbway.runtime._threads import for_each, thread_count
from orbway.world.generate._noise import SEEDS, fractal, noise

WALKING_SCALE = 163.0
"""Metres. Landforms repeat at ever smaller scales, down to those of a planet of this radius."""
_LAND_SHARE = 0.56
_LARGEST_RADIUS = 1e9
_BLOCK = 1 << 15
_RUN = 128
"""The points that are worked on together. Their scratch stays in the first-level cache."""
_DIRECTIONS, _SCALED, _BENT, _LAND, _SPARE = range(5)
"""The parts of that scratch, each of three rows."""


class _Recipe(NamedTuple):
    seed: int
    belt_axis: Vector
    coast: float
    """The value of `_continents` at the shore."""
    frequencies: Floats
    reliefs: Floats
    """For each scale of landforms, from the planet's own down: metres from the plains to the peaks."""


@inline
def _ramp(value: float, low: float, high: float) -> float:
    """Rises smoothly from 0 at `low` to 1 at `high`."""
    part = min(max((value - low) / (high - low), 0.0), 1.0)
    return part * part * (3 - 2 * part)


@routine
def _warp(seed: int, points: Floats, frequency: float, reach: float, out: Floats, count: int) -> None:
    for axis in range(3):
        noise(seed + 1 + axis, points, frequency, out[axis, :count])
        for index in range(count):
            out[axis, index] = points[axis, index] + reach * out[axis, index]


@routine
def _continents(recipe: _Recipe, work: Floats, out: Floats) -> None:
    """Higher inland. A winding belt round the planet joins most of the land into one mass."""
    points, bent, detail, axis = work[_DIRECTIONS], work[_BENT], work[_SPARE, 0, : len(out)], recipe.belt_axis
    _warp(recipe.seed, points, 1.2, 0.24, bent, len(out))
    fractal(recipe.seed + 4, bent, 1.45, 2, out)
    # The fine detail isn't bent, which would smear it into streaks.
    fractal(recipe.seed + 14, points, 5.5, 4, detail)
    for index in range(len(out)):
        off_belt = bent[0, index] * axis[0] + bent[1, index] * axis[1] + bent[2, index] * axis[2]
        out[index] = out[index] + 0.22 * detail[index] + 0.62 * math.exp(-8 * off_belt * off_belt)


@routine
def _mountains(seed: int, work: Floats, out: Floats) -> None:
    """Long ranges, from 0 to about 1, with spurs on their flanks and passes through them."""
    points, count, highest, frequency = work[_BENT], len(out), 0.0, 6.5
    bumps, crags, strength = work[_SPARE, 0, :count], work[_SPARE, 1], work[_SPARE, 2]
    noise(seed + 5, points, 1.5, out)
    for index in range(count):
        out[index], crags[index], strength[index] = 1 - _ramp(abs(out[index]), -0.1, 0.42), 0.0, 0.5
        highest = max(highest, out[index])
    if highest == 0:
        return
    for octave in range(4):
        noise(seed + 6 + octave, points, frequency, bumps)
        for index in range(count):
            crest = 1 - min(abs(bumps[index]) * 1.15, 1.0)
            crags[index] += strength[index] * crest * crest
            strength[index] *= 0.36 + 0.24 * crest
        frequency *= 2.03
    noise(seed + 10, points, 2.7, bumps)
    for index in range(count):
        out[index] = out[index] * (0.2 + 1.05 * crags[index]) * (0.05 + 0.95 * _ramp(bumps[index], -0.42, 0.3))


@routine
def _add_plateaus(seed: int, work: Floats, scattered: bool, out: Floats) -> None:
    """Tablelands. The edge is a cliff, which here and there eases into a ramp."""
    points, count, highest = work[_BENT], len(out), 0.0
    tableland, edges, outline = work[_SPARE, 0, :count], work[_SPARE, 1, :count], work[_SPARE, 2, :count]
    if scattered:
        noise(seed + 15, points, 0.35, tableland)
    for index in range(count):
        tableland[index] = 0.2 * _ramp(tableland[index], 0.1, 0.4) if scattered else 0.2
        highest = max(highest, tableland[index])
    if highest == 0:
        return
    noise(seed + 11, points, 5.0, edges)
    fractal(seed + 12, points, 2.6, 4, outline)
    for index in range(count):
        edge = 0.008 + 0.22 * _ramp(edges[index], -0.05, 0.45)
        out[index] += tableland[index] * _ramp(outline[index], 0.26 - edge, 0.26 + edge)


@routine
def _add_landforms(recipe: _Recipe, work: Floats, heights: Floats) -> None:
    """Turn the values of `_continents` into heights."""
    points, count = work[_SCALED], len(heights)
    ashore, forms = work[_LAND, 0], work[_LAND, 1, :count]
    for index in range(count):
        inland = heights[index] - recipe.coast
        rise = 0.16 * inland + 0.035 * math.tanh(14 * inland) if inland > 0 else 0.55 * math.tanh(2.6 * inland)
        heights[index], ashore[index] = recipe.reliefs[0] * rise, _ramp(inland, 0.02, 0.36)
    for scale in range(len(recipe.reliefs)):
        relief, frequency, seed = recipe.reliefs[scale], recipe.frequencies[scale], recipe.seed + 1000 * (scale + 1)
        for axis in range(3):
            for index in range(count):
                points[axis, index] = work[_DIRECTIONS, axis, index] * frequency
        fractal(seed + 13, points, 6.5, 4, forms)
        most_ashore = 0.0
        for index in range(count):
            # Each scale's landforms fade toward the coast that the larger ones drew.
            if scale:
                ashore[index] = _ramp(heights[index] / relief, 0.0, 0.5)
            heights[index] += relief * (0.02 + 0.05 * ashore[index]) * forms[index]
            most_ashore = max(most_ashore, ashore[index])
        if most_ashore > 0:
            _warp(seed, points, 4.0, 0.025, work[_BENT], count)
            _mountains(seed, work, forms)
            # On the smaller scales, tablelands come in scattered groups: everywhere, they would craze the land.
            _add_plateaus(seed, work, scale > 0, forms)
            for index in range(count):
                heights[index] += relief * ashore[index] * forms[index]


@kernel
def _fill_runs(recipe: _Recipe, directions: Floats, continents_only: bool, work: Floats, out: Floats) -> None:
    for first in range(0, len(out), _RUN):
        run = out[first : first + _RUN]
        for index in range(len(run)):
            for axis in range(3):
                work[_DIRECTIONS, axis, index] = directions[first + index, axis]
        _continents(recipe, work, run)
        if not continents_only:
            _add_landforms(recipe, work, run)


def _fill(recipe: _Recipe, directions: Floats, continents_only: bool, out: Floats) -> None:
    _fill_runs(recipe, directions, continents_only, np.empty((_SPARE + 1, 3, _RUN)), out)


def relief_of(radius: float) -> float:
    """Metres from plain to peak: in step with the radius on a small planet, and about 6 km on Earth."""
    return 0.086 * min(radius, math.sqrt(800 * radius))


@functools.lru_cache(maxsize=16)
def _recipe(seed: int, radius: float) -> _Recipe:
    random = np.random.default_rng(seed)
    axis = latlons_to_directions(random.uniform(45, 70), random.uniform(-180, 180))
    smaller_scales = max(0, round(math.log10(radius / WALKING_SCALE)))
    scales = np.geomspace(radius, WALKING_SCALE, smaller_scales + 1)
    # The smaller scales pile up on each other, so each is gentler than a planet of its size.
    reliefs = np.array([relief_of(scale) * (0.7 if index else 1) for index, scale in enumerate(scales)])
    recipe = _Recipe(int(random.integers(SEEDS)), tuple(axis.tolist()), 0.0, radius / scales, reliefs)
    samples = random.normal(size=(4096, 3))
    values = np.empty(len(samples))
    _fill(recipe, samples / np.linalg.norm(samples, axis=1, keepdims=True), True, values)
    return recipe._replace(coast=float(np.quantile(values, 1 - _LAND_SHARE)))


@public
@dataclass(frozen=True)
class PlanetTerrain:
    """Continents, mountains, cliffs and hills for a planet of `radius` metres, with the coast at height 0.

    Call it with (n, 3) unit directions, or pass it to `World.planet` as `heights`. Each height depends on
    its direction alone, and there is relief down to a few metres however large the planet is.

    >>> PlanetTerrain(seed=7, radius=6_371_000)([[0, 1, 0], [1, 0, 0]]).shape
    (2,)
    """

    seed: int = 0
    """A whole number from 0. The same seed and radius always give the same heights."""
    radius: float = WALKING_SCALE
    """In metres. Give `World.planet` the same, or the slopes won't be the intended ones."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", _checks.whole("seed", self.seed, 0))
        radius = _checks.number("radius", _checks.positive("radius", self.radius), 0, _LARGEST_RADIUS)
        object.__setattr__(self, "radius", radius)

    def __call__(self, directions: ArrayLike) -> Floats:
        given = _checks.numbers("directions", directions)
        if given.shape[-1:] != (3,):
            raise InvalidValueError(f"directions has shape {given.shape}, but must be (n, 3).")
        lengths = np.linalg.norm(given, axis=-1)
        _checks.refuse("the length of directions", lengths, ~(np.abs(lengths - 1) < 1e-3), "it must be 1")
        rows, recipe = np.array(given.reshape(-1, 3), order="C"), _recipe(self.seed, self.radius)
        heights = np.empty(len(rows))

        def fill_block(index: int) -> None:
            block = slice(index * _BLOCK, (index + 1) * _BLOCK)
            _fill(recipe, rows[block], False, heights[block])

        for_each(fill_block, -(-len(rows) // _BLOCK), thread_count(None))
        return heights.reshape(lengths.shape)
