"""What the weather does to the soil and snow of a patch when its turn comes."""

import math
from typing import NamedTuple

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.store._layout import CHUNK, level_index_of
from orbway.store._terrain import Terrain, ground_at, note_change
from orbway.water._rainfall import intensity_over
from orbway.world._climate import WHOLE_LEVEL, Progress
from orbway.world._cost import MAX_SNOW, MAX_WETNESS, has_support, is_solid, stands_on_soil
from orbway.world.water_state._spans import SEVENTH, base_of, is_open, node_area

_FILM = SEVENTH // 16
"""Still water thinner than this, such as a drained floor keeps, lets the soil dry."""


class Rates(NamedTuple):
    """The progress toward a level in one visit."""

    wetting: int
    drying: int
    snowing: int
    melting: int
    flooding: int


class Sky(NamedTuple):
    """What falls, from 0 to 1."""

    rain: float
    snow: float
    row: Ints
    """[patch] is its row of `regions`, or -1 where it has the weather of the whole world."""
    regions: Floats
    """[row, 0 for rain or 1 for snow, place in the patch], or NaN for the weather of the whole world."""
    endless_sea: float
    """The level of a lazy world's sea, or -inf. Its bed is left as new patches have it, loaded or not."""
    inland: Bools
    """[column] is set where ground below that level isn't sea."""
    over_voxels: bool
    """Whether the ground that the sea may cover is the top of the blocks."""


@inline
def is_sea_bed(terrain: Terrain, sky: Sky, column: int) -> bool:
    ground, layout = ground_at(terrain.ground, column), terrain.layout
    if sky.over_voxels and sky.endless_sea > -math.inf:
        highest = len(terrain.tile) - layout.columns + column
        if not is_open(terrain, highest):
            return False
        level = level_index_of(layout, base_of(terrain, highest)) + layout.shape.lowest_level
        ground += level * layout.shape.level_height
    return bool(ground < sky.endless_sea and not sky.inland[column])


@inline
def advance(level: int, progress: int, change: int, most: int) -> tuple[int, int]:
    """A condition's level and progress after `change`. A level takes a whole level's progress to gain or to lose."""
    progress += change
    steps = progress // WHOLE_LEVEL if progress >= 0 else -(-progress // WHOLE_LEVEL)
    level, progress = level + steps, progress - steps * WHOLE_LEVEL
    if level > most or (level == most and progress > 0):
        return most, 0
    if level < 0 or (level == 0 and progress < 0):
        return 0, 0
    return level, progress


@inline
def weathered(
    state: tuple[int, int, int, int], rates: Rates, rain: float, snow: float, flooded: bool
) -> tuple[int, int, int, int]:
    """The wetness and its progress, and the snow and its progress, of soil after one visit."""
    wetness, wetting, cover, covering = state
    if flooded:
        return (*advance(wetness, max(wetting, 0), rates.flooding, MAX_WETNESS), 0, 0)
    gain = math.ceil(rates.wetting * rain)
    if snow > 0:
        cover, covering = advance(cover, covering, math.ceil(rates.snowing * snow), MAX_SNOW)
    elif cover > 0:
        gain += rates.melting
        cover, covering = advance(cover, covering, -rates.melting, MAX_SNOW)
    else:
        covering = max(covering - rates.melting, 0)
    # Snow keeps the soil under it from drying.
    change = gain if gain > 0 or cover > 0 else -rates.drying
    return (*advance(wetness, wetting, change, MAX_WETNESS), cover, covering)


@routine
def _find_exposed(terrain: Terrain, patch: int, exposed: Ints) -> None:
    """[place] gets the cell on which rain and snow land, or a number below 0 where they land on top of the world."""
    columns = terrain.layout.columns
    first = len(terrain.tile) - columns + patch * CHUNK
    while first >= columns and not (_holds_any(terrain.tile, first) or _holds_any(terrain.tile, first - columns)):
        first -= columns
    for place in range(CHUNK):
        node = first + place
        if is_solid(wide(terrain.tile[node])):
            node = -1
        while node >= 0 and not has_support(terrain, node):
            node -= columns
        exposed[place] = node


@inline
def _holds_any(values: Array, first: int) -> bool:
    """Of the chunk that begins at a node."""
    found = False
    for place in range(CHUNK):
        found |= values[unsigned(first + place)] != 0
    return found


@routine
def _is_plain(terrain: Terrain, progress: Progress, volume: Ints, first: int) -> bool:
    """Whether a chunk has no water, wetness or snow, as rock and open air have none."""
    return not (
        _holds_any(terrain.water_level, first)
        or _holds_any(terrain.wetness, first)
        or _holds_any(terrain.snow, first)
        or _holds_any(progress.wetness, first)
        or _holds_any(progress.snow, first)
        or (len(volume) > 0 and _holds_any(volume, first))
    )


@inline
def _weather_cell(
    terrain: Terrain, progress: Progress, node: int, rates: Rates, rain: float, snow: float, flooded: bool
) -> bool:
    """Advance the wetness and snow of one cell, and return whether anything changed."""
    before = (
        wide(terrain.wetness[node]),
        wide(progress.wetness[node]),
        wide(terrain.snow[node]),
        wide(progress.snow[node]),
    )
    wetness, wetting, cover, covering = weathered(before, rates, rain, snow, flooded)
    if wetness + wetting > 0 and not (stands_on_soil(terrain, node) and not is_solid(wide(terrain.tile[node]))):
        wetness, wetting = advance(before[0], before[1], -rates.drying, MAX_WETNESS)
    if (wetness, wetting, cover, covering) == before:
        return False
    if wetness != before[0] or cover != before[2]:
        note_change(terrain, node)
        terrain.wetness[node], terrain.snow[node] = wetness, cover
    progress.wetness[node], progress.snow[node] = wetting, covering
    return True


@kernel
def sweep_soil(
    terrain: Terrain,
    progress: Progress,
    volume: Ints,
    flowed: Bools,
    sky: Sky,
    rates: Rates,
    patches: Ints,
    exposed: Ints,
    busy: Bools,
) -> None:
    """Wet, dry, snow on and thaw `patches`. `volume` is empty in a dry world; `busy` gets the ones that changed.

    `exposed` is scratch for one chunk.
    """
    layout = terrain.layout
    for index, patch in enumerate(patches):
        changed, lowest, highest = False, len(terrain.tile), -1
        if sky.rain + sky.snow > 0 or sky.row[patch] >= 0:
            _find_exposed(terrain, patch, exposed)
            for node in exposed:
                lowest, highest = min(lowest, node if node >= 0 else lowest), max(highest, node)
        for first in range(patch * CHUNK, len(terrain.tile), layout.columns):
            is_struck = lowest < first + CHUNK and first <= highest
            if not is_struck and _is_plain(terrain, progress, volume, first):
                continue
            for place in range(CHUNK):
                node, column = first + place, patch * CHUNK + place
                if math.isnan(ground_at(terrain.ground, column)):
                    continue
                rain = snow = 0.0
                if is_struck and node == exposed[place]:
                    rain = intensity_over(sky.row, sky.regions, wide(0), sky.rain, patch, place)
                    snow = intensity_over(sky.row, sky.regions, wide(1), sky.snow, patch, place)
                flooded = terrain.water_level[node] > 0
                if not flooded and len(volume) and volume[node] > 0:
                    flooded = flowed[patch] or volume[node] >= _FILM * node_area(layout, node)
                    flooded |= is_sea_bed(terrain, sky, column)
                changed |= _weather_cell(terrain, progress, node, rates, rain, snow, flooded)
        busy[index] = changed
