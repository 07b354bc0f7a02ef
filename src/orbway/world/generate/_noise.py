"""Seeded gradient noise in three dimensions. It needs no tables, so it has no period and no seam.

It is worked out for a run of points at a time, indexed [axis, point], in a loop that the compiler vectorizes.
"""

from typing import Any

import numpy as np

from orbway.base._arrays import Floats
from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline, kernel, routine, wide

SEEDS = 2**31
"""Kernels take seeds below this, which keeps their hashes within 64 bits."""
_ALONG_X, _ALONG_Y, _ALONG_Z = 374761393, 668265263, 1442695041


@inline
def _corner(lattice: Any, dx: float, dy: float, dz: float) -> float:
    """The rise, over (dx, dy, dz), of the random slope at a lattice point. The casts keep its hash in 32-bit lanes."""
    mixed = np.uint32(lattice)
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> 15)) * np.uint32(1540483477))
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> 13)) * np.uint32(1597334677))
    x, y, z = np.int32(mixed >> 22), np.int32(mixed >> 12 & 1023), np.int32(mixed >> 2 & 1023)
    return float((np.float64(x) - 511.5) * dx + (np.float64(y) - 511.5) * dy + (np.float64(z) - 511.5) * dz)


@inline
def _edge(lattice: Any, dx: float, dy: float, dz: float, along_x: float) -> float:
    near = _corner(lattice, dx, dy, dz)
    return near + along_x * (_corner(lattice + _ALONG_X, dx - 1, dy, dz) - near)


@inline
def _ease(part: float) -> float:
    return part * part * part * (part * (part * 6 - 15) + 10)


@inline
def _on_lattice(seed: int, points: Floats, index: int, frequency: float) -> Vector:
    """The lattice is turned and shifted so that no seam, pole or other octave lines up with it."""
    a, b, c = points[0, index] * frequency, points[1, index] * frequency, points[2, index] * frequency
    shift = (seed & 255) * 0.618
    return 0.8 * b + 0.6 * c + shift, 0.36 * b - 0.8 * a - 0.48 * c - shift, 0.64 * c - 0.6 * a - 0.48 * b + 0.3


@inline
def _cube_of(place: Vector) -> Vector:
    return np.floor(place[0]), np.floor(place[1]), np.floor(place[2])


@inline
def _is_outside(place: Vector, cube: Vector) -> bool:
    x, y, z = _cube_of(place)
    return bool((x != cube[0]) | (y != cube[1]) | (z != cube[2]))


@inline
def _noise_at(seed: int, place: Vector, cube: Vector) -> float:
    (x, y, z), dx, dy, dz = cube, place[0] - cube[0], place[1] - cube[1], place[2] - cube[2]
    along_x, along_y, along_z = _ease(dx), _ease(dy), _ease(dz)
    lattice = np.int32(x) * _ALONG_X + np.int32(y) * _ALONG_Y + np.int32(z) * _ALONG_Z + seed * 1274126177
    total = (1 - along_y) * (1 - along_z) * _edge(lattice, dx, dy, dz, along_x)
    total += along_y * (1 - along_z) * _edge(lattice + _ALONG_Y, dx, dy - 1, dz, along_x)
    total += (1 - along_y) * along_z * _edge(lattice + _ALONG_Z, dx, dy, dz - 1, along_x)
    total += along_y * along_z * _edge(lattice + _ALONG_Y + _ALONG_Z, dx, dy - 1, dz - 1, along_x)
    return total / 260


@routine
def _add_noise(seed: int, points: Floats, frequency: float, strength: float, out: Floats) -> None:
    cube = _cube_of(_on_lattice(seed, points, wide(0), frequency))
    outside = wide(_is_outside(_on_lattice(seed, points, len(out) - 1, frequency), cube))
    for index in range(0 if outside else len(out)):
        outside += _is_outside(_on_lattice(seed, points, index, frequency), cube)
    # Most octaves of a large planet hold a whole patch in one cube, whose corners are then hashed only once.
    for index in range(0 if outside else len(out)):
        out[index] += strength * _noise_at(seed, _on_lattice(seed, points, index, frequency), cube)
    for index in range(len(out) if outside else 0):
        place = _on_lattice(seed, points, index, frequency)
        out[index] += strength * _noise_at(seed, place, _cube_of(place))


@routine
def _octaves(seed: int, points: Floats, frequency: float, octaves: int, strength: float, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = 0.0
    for octave in range(octaves):
        _add_noise(seed + 101 * octave, points, frequency, strength, out)
        frequency *= 2.07
        strength *= 0.5


@inline
def noise(seed: int, points: Floats, frequency: float, out: Floats) -> None:
    """Smooth noise, mostly within ±1, with about `frequency` bumps to a unit."""
    _octaves(seed, points, frequency, wide(1), 1.0, out)


@inline
def fractal(seed: int, points: Floats, frequency: float, octaves: int, out: Floats) -> None:
    """Noise with finer and fainter noise on top."""
    _octaves(seed, points, frequency, wide(octaves), 0.85, out)


@kernel
def _fill_fractal(seed: int, points: Floats, frequency: float, octaves: int, out: Floats) -> None:
    fractal(seed, points, frequency, octaves, out)


def fractal_at(random: np.random.Generator, points: Floats, frequency: float, octaves: int) -> Floats:
    """A new field of fractal noise, read at (n, 3) points."""
    out = np.empty(len(points))
    seed = int(random.integers(SEEDS))
    if len(points):
        _fill_fractal(seed, np.array(points.T, order="C"), float(frequency), octaves, out)
    return out
