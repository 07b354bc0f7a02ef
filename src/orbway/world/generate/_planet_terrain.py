"""The generator's terrain, as a function of direction alone."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orbway import _checks
from orbway._arrays import Floats
from orbway._errors import InvalidValueError
from orbway._kernels import inline, kernel, routine, wide
from orbway._threads import for_each, thread_count
from orbway.geometry._cubesphere import Vector, latlons_to_directions
from orbway.world.generate._noise import SEEDS, fractal, noise

WALKING_SCALE = 163.0
"""Metres. Landforms repeat at ever smaller scales, down to those of a planet of this radius."""
_LAND_SHARE = 0.56
_LARGEST_RADIUS = 1e9
_BLOCK = 1 << 15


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
def _warped(seed: int, point: Vector, frequency: float, reach: float) -> Vector:
    return (
        point[0] + reach * noise(seed + 1, point, frequency),
        point[1] + reach * noise(seed + 2, point, frequency),
        point[2] + reach * noise(seed + 3, point, frequency),
    )


@routine
def _continents(recipe: _Recipe, point: Vector) -> float:
    """Higher inland. A winding belt round the planet joins most of the land into one mass."""
    x, y, z = bent = _warped(recipe.seed, point, 1.2, 0.24)
    off_belt = x * recipe.belt_axis[0] + y * recipe.belt_axis[1] + z * recipe.belt_axis[2]
    # The fine detail isn't bent, which would smear it into streaks.
    outline = fractal(recipe.seed + 4, bent, 1.45, wide(2)) + 0.22 * fractal(recipe.seed + 14, point, 5.5, wide(4))
    return outline + 0.62 * math.exp(-8 * off_belt * off_belt)


@routine
def _mountains(seed: int, point: Vector) -> float:
    """Long ranges, from 0 to about 1, with spurs on their flanks and passes through them."""
    spine = 1 - _ramp(abs(noise(seed + 5, point, 1.5)), -0.1, 0.42)
    if spine == 0:
        return 0.0
    crags, strength, frequency = 0.0, 0.5, 6.5
    for octave in range(4):
        crest = 1 - min(abs(noise(seed + 6 + octave, point, frequency)) * 1.15, 1.0)
        crags += strength * crest * crest
        strength *= 0.36 + 0.24 * crest
        frequency *= 2.03
    return spine * (0.2 + 1.05 * crags) * (0.05 + 0.95 * _ramp(noise(seed + 10, point, 2.7), -0.42, 0.3))


@routine
def _plateaus(seed: int, point: Vector) -> float:
    """1 on a tableland and 0 below it. The edge is a cliff, which here and there eases into a ramp."""
    edge = 0.008 + 0.22 * _ramp(noise(seed + 11, point, 5.0), -0.05, 0.45)
    return _ramp(fractal(seed + 12, point, 2.6, wide(4)), 0.26 - edge, 0.26 + edge)


@routine
def _height(recipe: _Recipe, direction: Vector) -> float:
    inland = _continents(recipe, direction) - recipe.coast
    rise = 0.16 * inland + 0.035 * math.tanh(14 * inland) if inland > 0 else 0.55 * math.tanh(2.6 * inland)
    height = recipe.reliefs[0] * rise
    for scale in range(len(recipe.reliefs)):
        relief, frequency, seed = recipe.reliefs[scale], recipe.frequencies[scale], recipe.seed + 1000 * (scale + 1)
        # Each scale's landforms fade toward the coast that the larger ones drew.
        ashore = _ramp(inland, 0.02, 0.36) if scale == 0 else _ramp(height / relief, 0.0, 0.5)
        point = direction[0] * frequency, direction[1] * frequency, direction[2] * frequency
        height += relief * (0.02 + 0.05 * ashore) * fractal(seed + 13, point, 6.5, wide(4))
        if ashore > 0:
            point = _warped(seed, point, 4.0, 0.025)
            # On the smaller scales, tablelands come in scattered groups: everywhere, they would craze the land.
            tableland = 0.2 if scale == 0 else 0.2 * _ramp(noise(seed + 15, point, 0.35), 0.1, 0.4)
            height += relief * ashore * (_mountains(seed, point) + tableland * _plateaus(seed, point))
    return float(height)


@kernel
def _fill(recipe: _Recipe, directions: Floats, continents_only: bool, out: Floats) -> None:
    for index in range(len(out)):
        direction = directions[index, 0], directions[index, 1], directions[index, 2]
        out[index] = _continents(recipe, direction) if continents_only else _height(recipe, direction)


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


@dataclass(frozen=True)
class PlanetTerrain:
    """Continents, mountains, cliffs and hills for a planet of `radius` metres, with the coast at height 0.

    Call it with (n, 3) unit directions, or pass it to `World.planet` as `heights`. Each height depends on
    its direction alone, and there is relief down to a few metres however large the planet is.

    >>> PlanetTerrain(seed=7, radius=6_371_000)([[0, 1, 0], [1, 0, 0]]).shape
    (2,)
    """

    seed: int = 0
    radius: float = WALKING_SCALE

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
