"""What the weather does to standing water: rain adds to it, soil soaks it up and the air dries it."""

import math
from typing import NamedTuple

from orbway.base._arrays import Ints
from orbway.runtime._kernels import inline, kernel
from orbway.simulation.weather._sweep import Sky, falling, is_sea_bed
from orbway.store._layout import CHUNK, NO_NODE
from orbway.store._terrain import Terrain
from orbway.world._cost import stands_on_soil
from orbway.world.water_state._spans import WaterArrays, base_of, column_area, is_open, room_in


class Exchange(NamedTuple):
    """Steps of height in one visit."""

    runoff: float
    soaking: float
    evaporation: float
    visit: int
    only_roofed: bool
    """Whether the water under the sky is left to a flow that takes the weather in each of its own steps."""


@inline
def _whole_units(rate: float, visit: int) -> int:
    """A rate's share for one visit. Fractions of a unit add up over the visits."""
    whole = math.floor(rate)
    return whole + math.floor((rate - whole) * (visit + 1)) - math.floor((rate - whole) * visit)


@kernel
def exchange_water(
    terrain: Terrain, arrays: WaterArrays, sky: Sky, rates: Exchange, patches: Ints
) -> tuple[int, int, int]:
    """Returns the volumes that fell on `patches`, soaked away and evaporated."""
    layout = terrain.layout
    rained = soaked = evaporated = 0
    for patch in patches:
        for place in range(CHUNK):
            column = patch * CHUNK + place
            if is_sea_bed(terrain, sky, column):
                continue
            area, highest = column_area(layout, column), len(arrays.volume) - layout.columns + column
            under_sky = base_of(terrain, highest) if is_open(terrain, highest) else NO_NODE
            for base in range(column, len(arrays.volume), layout.columns):
                volume = arrays.volume[base]
                if rates.only_roofed if base == under_sky else volume == 0:
                    continue
                gain = loss = vapour = 0
                if base == under_sky:
                    gain = _whole_units(rates.runoff * falling(sky, patch, place)[0] * area, rates.visit)
                    gain = min(gain, room_in(terrain, arrays, base))
                    vapour = min(_whole_units(rates.evaporation * area, rates.visit), volume + gain)
                if stands_on_soil(terrain, base):
                    loss = min(_whole_units(rates.soaking * area, rates.visit), volume + gain - vapour)
                rained, soaked, evaporated = rained + gain, soaked + loss, evaporated + vapour
                if gain != loss + vapour:
                    arrays.volume[base] += gain - loss - vapour
                    arrays.disturbed[patch], arrays.stirred[patch], arrays.surveyed[patch] = True, True, False
    return rained, soaked, evaporated
