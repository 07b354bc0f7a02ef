"""Seeded gradient noise in three dimensions. It needs no tables, so it has no period and no seam."""

import math

import numpy as np

from orbway._arrays import Floats
from orbway._kernels import inline, kernel, routine
from orbway.geometry._cubesphere import Vector

_LOW_32 = 0xFFFFFFFF
SEEDS = 2**31
"""Kernels take seeds below this, which keeps their hashes within 64 bits."""


@inline
def _corner(seed: int, x: int, y: int, z: int, dx: float, dy: float, dz: float) -> float:
    """The rise, over (dx, dy, dz), of the random slope at a lattice point."""
    mixed = (x * 374761393 + y * 668265263 + z * 1442695041 + seed * 1274126177) & _LOW_32
    mixed = ((mixed ^ (mixed >> 15)) * 1540483477) & _LOW_32
    mixed = ((mixed ^ (mixed >> 13)) * 1597334677) & _LOW_32
    return ((mixed >> 22) - 511.5) * dx + ((mixed >> 12 & 1023) - 511.5) * dy + ((mixed >> 2 & 1023) - 511.5) * dz


@inline
def _ease(part: float) -> float:
    return part * part * part * (part * (part * 6 - 15) + 10)


@routine
def noise(seed: int, point: Vector, frequency: float) -> float:
    """Smooth noise, mostly within ±1, with about `frequency` bumps to a unit."""
    # The lattice is turned and shifted so that no seam, pole or other octave lines up with it.
    a, b, c = point[0] * frequency, point[1] * frequency, point[2] * frequency
    shift = (seed & 255) * 0.618
    px, py, pz = 0.8 * b + 0.6 * c + shift, 0.36 * b - 0.8 * a - 0.48 * c - shift, 0.64 * c - 0.6 * a - 0.48 * b + 0.3
    x, y, z = math.floor(px), math.floor(py), math.floor(pz)
    dx, dy, dz = px - x, py - y, pz - z
    along_x, along_y, along_z = _ease(dx), _ease(dy), _ease(dz)
    total = 0.0
    for k in range(2):
        for j in range(2):
            near = _corner(seed, x, y + j, z + k, dx, dy - j, dz - k)
            far = _corner(seed, x + 1, y + j, z + k, dx - 1, dy - j, dz - k)
            weight = (along_y if j else 1 - along_y) * (along_z if k else 1 - along_z)
            total += weight * (near + along_x * (far - near))
    return total / 260


@routine
def fractal(seed: int, point: Vector, frequency: float, octaves: int) -> float:
    """Noise with finer and fainter noise on top."""
    total, strength = 0.0, 0.85
    for octave in range(octaves):
        total += strength * noise(seed + 101 * octave, point, frequency)
        frequency *= 2.07
        strength *= 0.5
    return total


@kernel
def _fill_fractal(seed: int, points: Floats, frequency: float, octaves: int, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = fractal(seed, (points[index, 0], points[index, 1], points[index, 2]), frequency, octaves)


def fractal_at(random: np.random.Generator, points: Floats, frequency: float, octaves: int) -> Floats:
    """A new field of fractal noise, read at (n, 3) points."""
    out = np.empty(len(points))
    _fill_fractal(int(random.integers(SEEDS)), np.ascontiguousarray(points), float(frequency), octaves, out)
    return out
