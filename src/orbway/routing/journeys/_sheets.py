"""The graph of a coarse level, a tile at a time."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.routing.graph._slope_factor import SlopeFactors, slope_factor
from orbway.routing.journeys._blocks import FIRST_CORNER, NO_BLOCK, PART_BITS
from orbway.routing.journeys._spokes import SPOKES
from orbway.runtime._kernels import inline

# The columns of a node's traits. The first three are its surface point.
HEIGHT, DEARNESS, ROUGHNESS, BARRED, FIRST_SPOKE = range(3, 8)
"""DEARNESS is what a level metre costs there. ROUGHNESS is how far the ground's gradient, from cell to cell, strays
from that of the block as a whole. BARRED is the share of an unsurveyed block that is sea, hole or wall. The spokes
are factors on DEARNESS, which only level 1 heeds. They are 1 where they aren't known."""
TRAITS = FIRST_SPOKE + SPOKES


class Sheet(NamedTuple):
    """The graph of one tile. An edge may have an end in another."""

    nodes: Ints
    anchors: Ints
    """[node] is a true cell in it."""
    traits: Floats
    surveyed: Bools
    edges: Ints
    """Rows of the nodes from and to which they lead."""
    tolls: Floats
    """[edge] is the cost of its link, or NaN if it is walked."""

    def with_nodes(self, which: Array) -> "Sheet":
        """Only some of them, or in another order."""
        return Sheet(self.nodes[which], self.anchors[which], self.traits[which], self.surveyed[which], *self[4:])


def joined(sheets: list[Sheet]) -> Sheet:
    """With its nodes sorted, and its edges in the order of the sheets."""
    whole = Sheet(*map(np.concatenate, zip(*sheets, strict=True)))
    return whole.with_nodes(np.argsort(whole.nodes, kind="stable"))


def hindrance(share: Floats) -> Floats:
    """What going round obstacles that cover a share of the ground multiplies its cost by."""
    return 1 + share**2


@inline
def slope_dearness(slopes: SlopeFactors, most: float, gradient: float, roughness: float) -> float:
    """What a gradient between two nodes multiplies the cost by, for a walker that climbs at `most` so steeply."""
    up, down = min(max(gradient + roughness, -most), most), min(max(gradient - roughness, -most), most)
    return (slope_factor(slopes, up) + slope_factor(slopes, down)) / 2


def edges_between(keys: Ints, rings: Ints) -> Ints:
    """From whole blocks to those in their rings, and back from any that aren't among them."""
    heads = rings.copy()
    sides = heads[:, :FIRST_CORNER]
    sides[:, 1::2][sides[:, 1::2] == sides[:, ::2]] = NO_BLOCK
    edges = np.stack([np.broadcast_to(keys[:, None], heads.shape), heads], -1)[heads != NO_BLOCK]
    outside = keys[np.searchsorted(keys, edges[:, 1]) % max(len(keys), 1)] != edges[:, 1]
    return np.asarray(np.concatenate([edges, edges[outside, ::-1]]) << PART_BITS)
