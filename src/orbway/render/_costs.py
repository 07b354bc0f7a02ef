"""Cost times friction, as shades of the cost ramp. Pictures and the sandbox share them."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bytes, Floats, Ints
from orbway.store._chunks import ChunkStore
from orbway.store._tiles import AIR, PLAIN_COST

CHEAPEST_SHOWN, DEAREST_SHOWN = 6, 40
"""The ends of the ramp, unless a world has dearer cells or friction."""
UNTINTED, IMPASSABLE = 0, 255
"""The shades between these run along the ramp."""


class CostScale(NamedTuple):
    """The ends of the ramp, which is logarithmic."""

    cheapest: float = CHEAPEST_SHOWN
    dearest: float = DEAREST_SHOWN

    def places(self, costs: Array) -> Floats:
        return np.asarray(np.log(np.clip(costs, *self) / self.cheapest) / np.log(self.dearest / self.cheapest))

    def shades(self, costs: Array) -> Bytes:
        """A cost of 0 is UNTINTED, and NaN or inf is IMPASSABLE."""
        shades = 1 + np.rint(self.places(costs) * (IMPASSABLE - 2))
        return np.where(np.isfinite(costs), shades * (costs > 0), IMPASSABLE).astype(np.uint8)


def scale_for(store: ChunkStore, costs: Array, least_top: float = DEAREST_SHOWN) -> CostScale:
    """A scale that holds `costs`. Friction has no usual size, so with it the cheapest stands for plain ground."""
    costs = costs[np.isfinite(costs) & (costs > 0)]
    unit = float(costs.min()) / PLAIN_COST if store.has_friction and len(costs) else 1.0
    return CostScale(CHEAPEST_SHOWN * unit, max(least_top * unit, float(costs.max(initial=0))))


def map_costs(store: ChunkStore, nodes: Ints) -> Array:
    """What `set_cost` and friction make of plain ground."""
    base = store.terrain.base_cost[nodes]
    costs = np.where(base > 0, base, np.float32(PLAIN_COST))
    return costs * store.friction_of(nodes) if store.has_friction else costs


def ground_shades(store: ChunkStore, nodes: Ints, scale: CostScale, tint_plain: bool) -> Bytes:
    """The shades that lie on the ground. `tint_plain` gives one to bare ground of the plain cost too."""
    costs = map_costs(store, nodes)
    tinted = costs != PLAIN_COST
    if tint_plain:
        tinted |= (store.terrain.tile[nodes] == AIR) & (nodes // store.columns == -store.shape.lowest_level)
    shades = np.zeros(len(nodes), np.uint8)
    shades[tinted] = scale.shades(costs[tinted])
    return shades
