"""One face of a planet as a grid, with the faces round it unfolded past its edges."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints
from orbway.geometry._cubesphere import AXES, NORMAL, U_AXIS, V_AXIS, cell_to_tangent


class Face(NamedTuple):
    """Rows are v, and columns u."""

    face: int
    cells: int

    def inside(self, rows: range, columns: range) -> Bools:
        """Which are cells at all. None lies past a corner."""
        v, u = np.array(rows), np.array(columns)
        return np.logical_or.outer((v >= 0) & (v < self.cells), (u >= 0) & (u < self.cells))

    def true_cells(self, rows: range, columns: range) -> tuple[Ints, Ints, Ints]:
        """The face, v and u of each. Past a corner it is the nearest beside the face."""
        v, u = np.meshgrid(np.array(rows), np.array(columns), indexing="ij")
        face, past = np.full(u.shape, self.face), (np.minimum(u, v) < 0) | (np.maximum(u, v) >= self.cells)
        face[past], v[past], u[past] = self._folded(v[past], u[past])
        return face, v, u

    def latlons(self, rows: range, columns: range) -> tuple[Floats, Floats]:
        """The latitudes and longitudes of their centres."""
        along_v, along_u = (cell_to_tangent(np.array(part), self.cells) for part in (rows, columns))
        x, y, z = (normal + along_u * u + (along_v * v)[:, None] for normal, u, v in AXES[self.face].T)
        v, u = np.array(rows), np.array(columns)
        down, across = np.nonzero(np.logical_or.outer((v < 0) | (v >= self.cells), (u < 0) | (u >= self.cells)))
        face, v, u = self._folded(v[down], u[across])
        # Both faces of a seam must give a cell the same place, to the last bit.
        tangents = cell_to_tangent(u, self.cells)[:, None], cell_to_tangent(v, self.cells)[:, None]
        points = AXES[face, NORMAL] + tangents[0] * AXES[face, U_AXIS] + tangents[1] * AXES[face, V_AXIS]
        x[down, across], y[down, across], z[down, across] = points.T
        return np.degrees(np.arctan2(y, np.sqrt(x * x + z * z))), np.degrees(np.arctan2(x, z))

    def _folded(self, v: Ints, u: Ints) -> tuple[Ints, Ints, Ints]:
        """In half cells from the cube's centre, folding swaps the overhang for as much depth."""
        cells = self.cells
        a, b = (np.clip(2 * at + 1 - cells, 1 - 3 * cells, 3 * cells - 1) for at in (u, v))
        b = np.where(np.abs(a) > cells, b.clip(1 - cells, cells - 1), b)
        depth = 2 * cells - np.maximum(np.abs(a), np.abs(b))
        points = np.stack([depth, a.clip(-cells, cells), b.clip(-cells, cells)], -1) @ AXES[self.face]
        face = np.argmax(points @ AXES[:, NORMAL].T, axis=-1)
        v, u = (((points * AXES[face, axis]).sum(-1).astype(np.int64) + cells - 1) // 2 for axis in (V_AXIS, U_AXIS))
        return face, v, u
