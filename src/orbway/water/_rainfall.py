"""What the weather does to standing water, in either flow: rain adds to it, the air dries it and soil soaks it up."""

from typing import Any

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.runtime._kernels import inline, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.water._lanes import larger, smaller
from orbway.water._series import Times, steady, whole_units
from orbway.world.water_state._spans import DEEPEST

NO_GRID = np.zeros(0, np.float32)


class Rainfall(Struct):
    """The rates are in steps of height a second."""

    runoff: float
    """The most of the hyetograph, or 0 where no rain falls."""
    hyetograph: Floats
    soaking: float
    evaporation: float
    intensity: float
    """Outside every region."""
    row: Ints
    """[patch] is its row of `regions`, or -1."""
    regions: Floats
    """[row, 0 for rain or 1 for snow, place in the patch], or NaN outside every region."""
    soils: Array
    """[column] is its share of `soaking`. It is empty where all are alike."""
    roofs: Array
    """[column] is the rain that buildings shed onto it, as an intensity. It is empty where they shed none."""


NO_RAINFALL = Rainfall(0.0, steady(0), 0.0, 0.0, 0.0, np.zeros(0, np.int64), np.zeros((0, 2, CHUNK)), NO_GRID, NO_GRID)


@inline
def intensity_over(row: Ints, regions: Floats, kind: int, elsewhere: float, patch: int, place: int) -> float:
    """Of the rain or the snow over a column."""
    local = regions[row[patch], kind, place] if row[patch] >= 0 else np.nan
    return elsewhere if np.isnan(local) else local


@inline
def rain_over(rainfall: Rainfall, column: int) -> float:
    patch, place = column >> CHUNK_BITS, column & (CHUNK - 1)
    return intensity_over(rainfall.row, rainfall.regions, wide(0), rainfall.intensity, patch, place)


@inline
def rain_caught(rainfall: Rainfall, column: int) -> float:
    """The intensity of what falls on an open column, and runs onto it from roofs."""
    return float(rain_over(rainfall, column) + (rainfall.roofs[column] if len(rainfall.roofs) else 0.0))


@inline
def soil_of(rainfall: Rainfall, column: int) -> Any:
    return rainfall.soils[column] if len(rainfall.soils) else np.float32(1)


@inline
def rain_onto(fallen: tuple[float, float], volume: float, area: float, intensity: float) -> Any:
    """The whole units that a span under the sky gains between two sums of the hyetograph."""
    return smaller(whole_units(intensity * area, fallen), larger(DEEPEST * area - volume, 0.0))


@inline
def losses_from(
    rainfall: Rainfall, times: Times, volume: float, area: float, is_open: float, soil: float
) -> tuple[Any, Any]:
    """The whole units that soak away from a span and that evaporate, once the rain is in it."""
    vapour = smaller(whole_units(rainfall.evaporation * is_open * area, times), volume)
    return smaller(whole_units(rainfall.soaking * soil * area, times), volume - vapour), vapour
