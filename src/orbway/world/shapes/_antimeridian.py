"""Which way round the globe a long edge goes.

RFC 7946 has every edge straight in longitude and latitude, but many files don't cut theirs at the antimeridian.
"""

import numpy as np

from orbway.base._errors import FormatError
from orbway.files.vector._shapes import HOLE, SHELL, Shapes
from orbway.world.shapes._scan import Segments

_JUMP, _SURE_JUMP = 270, 330
"""Degrees of longitude: the least that an edge spans if it jumps, and if it is a line's and surely does."""
_FEW_POINTS = 6


def take_short_ways(shapes: Shapes, edges: Segments) -> None:
    """Move the ends of those edges that jump over the antimeridian, and refuse any that may or may not."""
    (starts, before), (ends, after) = edges.starts.T, edges.ends.T
    spans = np.abs(ends - starts)
    least = np.where(np.maximum(np.abs(starts), np.abs(ends)) < 180, _JUMP, _SURE_JUMP)
    if not (is_long := (spans >= least) & (spans < 360 - 1e-6)).any():
        return
    # A detailed outline comes up to the antimeridian in short steps, and its jump is just one more.
    lead = np.bincount(edges.paths, np.where(is_long, spans - 360, spans))
    is_detailed = ((shapes.sizes > _FEW_POINTS) & (lead >= 0))[edges.paths]
    # A box that is meant as it is written has its inside on the left.
    areas = np.bincount(edges.paths, starts * after - ends * before)
    is_as_written = ((shapes.kinds >= SHELL) & (np.where(shapes.kinds == HOLE, -areas, areas) > 0))[edges.paths]
    jumps = is_long & (is_detailed | ((shapes.kinds < SHELL)[edges.paths] & (spans >= _SURE_JUMP)))
    if (in_doubt := is_long & ~jumps & ~is_as_written).any():
        index = np.argmax(in_doubt)
        raise FormatError(
            f"{shapes.name}, feature {shapes.features[edges.paths[index]] + 1} has an edge from longitude "
            f"{starts[index]:g} to {ends[index]:g}, which could go either way round the globe. Add a vertex between "
            "the two, or to cross the antimeridian write longitudes past 180, as 170 to 190."
        )
    ends[jumps] -= 360 * np.sign(ends - starts)[jumps]
