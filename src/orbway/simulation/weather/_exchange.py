"""The weather's visit to the water that the cellular flow moves."""

import numpy as np

from orbway.base._arrays import Ints
from orbway.runtime._kernels import kernel
from orbway.simulation.weather._sweep import Sky, is_sea_bed
from orbway.store._layout import CHUNK, NO_NODE
from orbway.store._terrain import Terrain
from orbway.water._rainfall import Rainfall, losses_from, rain_caught, rain_onto, soil_of
from orbway.water._series import Times, sums_at
from orbway.world._cost import stands_on_soil
from orbway.world.water_state._spans import WaterArrays, base_of, column_area, is_open


@kernel
def exchange_water(
    terrain: Terrain, arrays: WaterArrays, sky: Sky, rainfall: Rainfall, times: Times, only_roofed: bool, patches: Ints
) -> tuple[int, int, int]:
    """Returns the volumes that fell on `patches`, soaked away and evaporated.

    With `only_roofed`, the water under the sky is left to a flow that takes the weather in each of its own steps.
    """
    layout, fallen = terrain.layout, sums_at(rainfall.hyetograph, times)
    rained = soaked = evaporated = 0
    for patch in patches:
        for place in range(CHUNK):
            column = patch * CHUNK + place
            if is_sea_bed(terrain, sky, column):
                continue
            area, highest = np.float64(column_area(layout, column)), len(arrays.volume) - layout.columns + column
            under_sky = base_of(terrain, highest) if is_open(terrain, highest) else NO_NODE
            rain = rain_caught(rainfall, column) if rainfall.runoff else 0.0
            for base in range(column, len(arrays.volume), layout.columns):
                volume, is_outside = np.float64(arrays.volume[base]), base == under_sky
                if only_roofed if is_outside else volume == 0:
                    continue
                gain = rain_onto(fallen, volume, area, rain * is_outside)
                soil = stands_on_soil(terrain, base) * soil_of(rainfall, column)
                loss, vapour = losses_from(rainfall, times, volume + gain, area, is_outside, soil)
                rained, soaked, evaporated = rained + int(gain), soaked + int(loss), evaporated + int(vapour)
                if gain != loss + vapour:
                    arrays.volume[base] += int(gain - loss - vapour)
                    arrays.disturbed[patch], arrays.stirred[patch], arrays.surveyed[patch] = True, True, False
    return rained, soaked, evaporated
