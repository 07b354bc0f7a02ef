"""Areas that share out a world's cells. They are held as stretches of rows, so the world may be of any size."""

import numpy as np

from orbway.base._arrays import Ints, distinct
from orbway.base._errors import FormatError
from orbway.files.vector._shapes import SHELL, Shapes
from orbway.world._world_frame import WorldFrame
from orbway.world.shapes._cells import spans_by_feature


class Districts:
    """A cell belongs to the first feature that holds its centre. So no cell counts twice, however they overlap."""

    def __init__(self, world: WorldFrame, shapes: Shapes) -> None:
        if len(others := shapes.features[shapes.kinds < SHELL]):
            raise FormatError(
                f"{shapes.name}, feature {others[0] + 1} is a point or a line, but a district is an area."
            )
        features, starts, stops = spans_by_feature(world, shapes)
        self._bounds = distinct(starts, stops)
        firsts, lasts = self._bounds.searchsorted(starts), self._bounds.searchsorted(stops)
        counts, nobody = lasts - firsts, np.iinfo(np.int64).max
        self._owners = np.full(len(self._bounds) + 1, nobody)
        """[n] is the feature of the cells that have so many bounds up to them."""
        stretches = np.arange(counts.sum()) + (lasts - counts.cumsum()).repeat(counts)
        np.minimum.at(self._owners, stretches + 1, features.repeat(counts))
        self._owners[self._owners == nobody] = -1

    def holding(self, indices: Ints) -> Ints:
        """The feature of each of some cells of the flattened ground, or -1."""
        return self._owners[self._bounds.searchsorted(indices, "right")]
