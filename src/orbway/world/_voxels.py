"""Users' voxels, as an array or a function, checked and made the source of a store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Bytes, Floats
from orbway.base._errors import InvalidTypeError, InvalidValueError, LimitError
from orbway.base._messages import argument, keyword
from orbway.geometry._cubesphere import cells_to_directions
from orbway.geometry._shape import Shape
from orbway.store._sources import VoxelSource
from orbway.store._tiles import ROCK, Tile

VoxelFunction = Callable[[Floats, Floats], Any]
"""Gives n booleans or Tiles for (n, 3) unit directions and n heights in metres."""

MOST_LEVELS = 256


class Strata(ABC):
    """Orbway's own voxels, which are made a column at a time."""

    @abstractmethod
    def tiles(self, shape: Shape, directions: Floats) -> Bytes:
        """Indexed [level, row of `directions`]."""


class Voxels(NamedTuple):
    """In place of a world's heights: its tiles on every level, over ground at 0 m."""

    given: Array | VoxelFunction | Strata

    def source(self, shape: Shape) -> VoxelSource:
        given = self.given
        if isinstance(given, Strata):
            return VoxelSource(
                shape, lambda face, u, v: given.tiles(shape, cells_to_directions(face, u, v, shape.width))
            )
        if not callable(given):
            faces = given if shape.is_planet else given[:, None]
            return VoxelSource(shape, lambda face, u, v: _as_tiles(faces[:, face, v, u]))
        middles = (np.arange(shape.levels) + shape.lowest_level + 0.5) * shape.level_height

        def in_columns(face: Array, u: Array, v: Array) -> Bytes:
            directions = np.tile(cells_to_directions(face, u, v, shape.width), (shape.levels, 1))
            found = _checked_tiles("voxels(directions, heights)", given(directions, middles.repeat(len(face))))
            if found.shape != (len(directions),):
                raise InvalidValueError(
                    f"voxels gave shape {found.shape} for {len(directions)} directions and heights, "
                    "but must give one boolean or Tile for each."
                )
            return _as_tiles(found).reshape(shape.levels, -1)

        return VoxelSource(shape, in_columns)


def checked_volume(name: str, solid: object, is_planet: bool) -> Array:
    """An array indexed [level, y, x] or [level, face, v, u], which isn't copied."""
    volume = _as_array(name, solid)
    has_faces = volume.ndim == 4 and volume.shape[1] == 6 and volume.shape[2] == volume.shape[3]
    if has_faces and not is_planet:
        raise InvalidValueError(
            f"{name} holds the six faces of a planet. Give its radius in metres with " + keyword("radius") + "."
        )
    if is_planet and not (has_faces and len(volume) and volume.shape[2] > 1):
        raise InvalidValueError(
            f"{name} has shape {volume.shape}, but with a radius it must be [level, 6, n, n], with n from 2. "
            "To wrap a box of voxels round a planet, sample it in the function of World.planet(voxels=)."
        )
    if not is_planet and (volume.ndim != 3 or volume.size == 0):
        raise InvalidValueError(
            f"{name} has shape {volume.shape}, but must be indexed [level, y, x], or [level, face, v, u] for a planet."
        )
    if len(volume) > MOST_LEVELS:
        raise LimitError(
            f"{name} has {len(volume):,} levels, and the limit is {MOST_LEVELS}. Its first axis must be the one that "
            "points up, which np.moveaxis can see to. If it is, leave out levels of plain rock or air."
        )
    return _checked_tiles(name, volume)


def levels_of(name: str, volume: Array, levels: Sequence[int] | None) -> Sequence[int]:
    if isinstance(levels, range | list | tuple) and len(levels) != len(volume):
        raise InvalidValueError(
            argument("levels") + f" must be as many as the {len(volume)} of {name}, not {_checks.shown(levels)}."
        )
    return range(len(volume)) if levels is None else levels


def _as_array(name: str, voxels: object) -> Array:
    if np.ma.is_masked(voxels):
        raise InvalidValueError(f"{name} has masked values. Say what they are, as with .filled(False) for air.")
    try:
        return np.asarray(voxels)
    except ValueError:
        raise InvalidValueError(f"{name} must have rows of one length, not {_checks.shown(voxels)}.") from None


def _checked_tiles(name: str, voxels: object) -> Array:
    array, last = _as_array(name, voxels), len(Tile) - 1
    if array.dtype.kind not in "biuf":
        raise InvalidTypeError(f"{name} must hold booleans or Tiles, not {_checks.shown(voxels)}.")
    if array.dtype.kind == "f" or (array.dtype.kind != "b" and not 0 <= array.min() <= array.max() <= last):
        allowed = f"a voxel is True, False or a Tile from 0 to {last}. For densities or other ids, compare, as in a > 0"
        _checks.refuse(name, array, ~((array >= 0) & (array <= last) & (array == np.rint(array))), allowed)
    return array


def _as_tiles(checked: Array) -> Bytes:
    return np.asarray(checked * np.uint8(ROCK) if checked.dtype == np.bool_ else checked, np.uint8)
