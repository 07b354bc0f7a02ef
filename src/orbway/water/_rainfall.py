"""What the weather does to standing water, in either flow: rain adds to it, the air dries it and soil soaks it up."""

from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.runtime._kernels import inline
from orbway.store._layout import CHUNK
from orbway.water._lanes import larger, smaller
from orbway.world.water_state._spans import DEEPEST

Times = tuple[float, float]
"""From one time to another, in seconds since the first tick."""


class Rainfall(NamedTuple):
    """The rates are in steps of height a second."""

    runoff: float
    soaking: float
    evaporation: float
    intensity: float
    """Outside every region."""
    row: Ints
    """[patch] is its row of `regions`, or -1."""
    regions: Floats
    """[row, 0 for rain or 1 for snow, place in the patch], or NaN outside every region."""


NO_RAINFALL = Rainfall(0.0, 0.0, 0.0, 0.0, np.zeros(0, np.int64), np.zeros((0, 2, CHUNK)))


@inline
def intensity_over(row: Ints, regions: Floats, kind: int, elsewhere: float, patch: int, place: int) -> float:
    """Of the rain or the snow over a column."""
    local = regions[row[patch], kind, place] if row[patch] >= 0 else np.nan
    return elsewhere if np.isnan(local) else local


@inline
def _units(rate: float, times: Times) -> Any:
    """Parts of a unit add up over time."""
    return np.floor(rate * times[1]) - np.floor(rate * times[0])


@inline
def rain_onto(rainfall: Rainfall, times: Times, volume: float, area: float, intensity: float) -> Any:
    """The whole units that a span under the sky gains."""
    return smaller(_units(rainfall.runoff * intensity * area, times), larger(DEEPEST * area - volume, 0.0))


@inline
def losses_from(
    rainfall: Rainfall, times: Times, volume: float, area: float, is_open: float, on_soil: float
) -> tuple[Any, Any]:
    """The whole units that soak away from a span and that evaporate, once the rain is in it. The flags are 0 or 1."""
    vapour = smaller(_units(rainfall.evaporation * is_open * area, times), volume)
    return smaller(_units(rainfall.soaking * on_soil * area, times), volume - vapour), vapour


def enter_weather(ledger: dict[str, int], rained: int, soaked: int, evaporated: int) -> None:
    ledger["rain"] += rained
    ledger["soaked"] -= soaked
    ledger["evaporated"] -= evaporated
