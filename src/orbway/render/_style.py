"""Choosing colours and shading that suit a world, from its own heights and contents."""

from typing import NamedTuple

import numpy as np

from orbway._arrays import Ints
from orbway.geometry._shape import EAST
from orbway.render._costs import CostScale, map_costs, scale_for
from orbway.store._tiles import AIR, PLAIN_COST, WALL
from orbway.world._core import core_of
from orbway.world._world import World

_SAMPLES = 100_000
_PLEASING_SLOPE = 0.38
"""Relief that is gentler than this, as on any real planet, is shaded as if it were this steep."""
_PLEASING_BULGE = 0.035
"""Likewise for the height of a globe's peaks, as a share of its radius."""


class Style(NamedTuple):
    ramp: str
    """Tints the ground by height: "living" or "barren". Or "paper", for a map of walls and costs alone."""
    low: float
    high: float
    beach: float
    """The height under which the ground is sand."""
    deep: float
    """The depth of the darkest water."""
    steepening: float
    bulge: float
    """What a globe's heights are multiplied by."""
    costs: CostScale
    tint_plain: bool
    """Whether plain ground takes its colour from the cost ramp, as it does on paper beside other costs."""


def style_of(world: World, columns: Ints) -> Style:
    """The style for the part of a world in `columns`."""
    store = core_of(world).store
    terrain, shape = store.terrain, store.shape
    known = np.flatnonzero(~np.isnan(store.ground[columns]))
    costs = map_costs(store, columns[known] + store.first_node(0))
    # An odd stride doesn't fall in step with the rows of a patch.
    known = known[:: len(known) // _SAMPLES | 1]
    if not len(known):
        return Style("paper", 0, 1, -1, 1, 1, 1, CostScale(), False)
    columns = columns[known]
    depths = core_of(world).water.depths(columns + store.first_node(0))
    ground, wet = store.ground_of(columns), depths > 0
    land = ground if wet.all() else ground[~wet]
    low, high = np.quantile(land, [0.002, 0.999]).tolist()
    tiles = terrain.tile[columns + store.first_node(0)]
    lived_in = wet.any() or ((tiles != AIR) & (tiles != WALL)).any()
    if high == low and not lived_in:
        ramp = "paper"
    else:
        ramp = "barren" if shape.is_planet and not (lived_in or not store.is_whole) else "living"
    if ramp == "living":
        # Low hills stay green: the colours of peaks are kept for real heights.
        high = max(high, low + min(12 * shape.cell_width, 1500, 0.07 * shape.radius or np.inf))
    beach = low - 1
    if wet.mean() > 0.02:
        shore = float(np.median((ground + depths)[wet]))
        low = max(low, shore) if shore < high and (land > shore).mean() > 0.9 else low
        beach = shore + min(0.022 * (high - low), 5) if shore <= low else beach
    others = store.neighbors_of(columns)[:, EAST]
    rises = (store.ground[others] - ground)[(others >= 0) & ~wet]
    rises = rises[~np.isnan(rises)]
    slope = float(np.sqrt(2 * np.mean(rises**2))) / shape.cell_width if rises.any() else np.inf
    return Style(
        ramp,
        low,
        max(high, low + 1e-9),
        beach,
        deep=max(float(np.quantile(depths[wet], 0.9)) if wet.any() else 0, 2 * shape.level_height),
        steepening=float(np.clip(_PLEASING_SLOPE / slope, 1, 60 if shape.cell_width > 20 else 2)),
        bulge=float(np.clip(_PLEASING_BULGE * shape.radius / max(float(np.ptp(land)), 1e-9), 1, 30)),
        costs=scale_for(store, costs),
        tint_plain=ramp == "paper" and bool((costs != PLAIN_COST).any()),
    )
