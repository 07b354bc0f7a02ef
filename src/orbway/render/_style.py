"""Choosing colours and shading that suit a world, from its own heights and contents."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Ints
from orbway.geometry._georeference import described
from orbway.geometry._shape import EAST
from orbway.render._costs import CostScale, map_costs, scale_for
from orbway.store._tiles import AIR, PLAIN_COST, WALL
from orbway.world._core import core_of
from orbway.world._floors import open_ground
from orbway.world._world import World

_SAMPLES = 100_000
_PLEASING_SLOPE = 0.38
"""Relief that is gentler than this, as on any real planet, is shaded as if it were this steep."""
_PLEASING_BULGE = 0.035
"""Likewise for the height of a globe's peaks, as a share of its radius."""
_BODIES = {6_371_000: None, 3_389_500: "barren", 1_737_400: "airless"}
"""The ramps of the Earth, Mars and the Moon, by their mean radii."""
_GLOWS = {"barren": "dust", "airless": "faint"}


class Style(NamedTuple):
    ramp: str
    """Tints the ground by height: "living", "barren" or "airless". Or "paper", for a map of walls and costs alone."""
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
    has_relief: bool = False
    """Whether any dry ground is higher than the rest."""
    glow: str = "air"
    """The colour round a globe."""


def ramp_of_body(world: World) -> str | None:
    """The ramp of a world that is, or lies on, a real body where nothing grows."""
    radius, georeference = world.radius, core_of(world).addressing.georeference
    if georeference and georeference.geographic_crs:
        radius = described(georeference.geographic_crs).ellipsoid.semi_major_metre
    # Any other body with a coordinate system is bare rock, while a planet of any other size may be a game's.
    other = None if world.is_planet or radius is None else "airless"
    return next((ramp for size, ramp in _BODIES.items() if abs((radius or 0) / size - 1) < 0.01), other)


def style_of(world: World, columns: Ints, original: World | None = None) -> Style:
    """The style for the part of a world in `columns`. The world may stand in for an `original`."""
    store = core_of(world).store
    terrain, shape = store.terrain, store.shape
    known = np.flatnonzero(~np.isnan(store.ground[columns]))
    nodes = open_ground(store, columns[known])
    costs = map_costs(store, nodes)
    # An odd stride doesn't fall in step with the rows of a patch.
    nodes = nodes[:: len(nodes) // _SAMPLES | 1]
    if not len(nodes):
        return Style("paper", 0, 1, -1, 1, 1, 1, CostScale(), False)
    depths = core_of(world).water.depths(nodes)
    ground, wet = store.elevations_of(nodes), depths > 0
    land = ground if wet.all() else ground[~wet]
    low, high = np.quantile(land, [0.002, 0.999]).tolist()
    tiles = terrain.tile[nodes]
    lived_in = wet.any() or ((tiles != AIR) & (tiles != WALL)).any()
    has_relief = high > low and not wet.all()
    if high == low and not (lived_in or store.is_voxel):
        ramp = "paper"
    elif body := ramp_of_body(original or world):
        ramp = body
    else:
        ramp = "barren" if shape.is_planet and not (lived_in or not store.is_whole) else "living"
    if ramp == "living":
        # Low hills stay green: the colours of peaks are kept for real heights.
        cell_width = original.cell_size if original and original.is_voxel else shape.cell_width
        high = max(high, low + min(12 * cell_width, 1500, 0.07 * shape.radius or np.inf))
    beach = low - 1
    if wet.mean() > 0.02:
        shore = float(np.median((ground + depths)[wet]))
        low = max(low, shore) if shore < high and (land > shore).mean() > 0.9 else low
        beach = shore + min(0.022 * (high - low), 5) if shore <= low else beach
    others = store.neighbors_of(nodes % store.columns)[:, EAST]
    rises = (store.elevations_of(open_ground(store, np.maximum(others, 0).astype(np.int64))) - ground)[
        (others >= 0) & ~wet
    ]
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
        has_relief=has_relief,
        glow=_GLOWS.get(ramp, "air"),
    )
