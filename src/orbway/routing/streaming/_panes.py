"""How a flat world is cut into square panes, and the cells along their borders."""

from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Ints
from orbway.store._layout import SIDE

MARGIN = 2 * SIDE
"""The cells round a pane that are searched with it. The widest walker fits, and a way may stray over the border."""

Rectangle = tuple[slice, slice]
"""Rows and columns."""


class Panes(NamedTuple):
    """Panes are numbered row by row. A seam is the two lines of cells on either hand of a border between them."""

    height: int
    width: int
    side: int
    """A multiple of SIDE."""

    @property
    def shape(self) -> tuple[int, int]:
        return -(-self.height // self.side), -(-self.width // self.side)

    @property
    def seam_cells(self) -> int:
        """No cell of a seam has this number or a higher one."""
        down, across = self.shape
        return 2 * (down - 1) * self.width + 2 * (across - 1) * self.height

    def holding(self, v: Ints, u: Ints) -> Ints:
        """The pane of each cell, or the nearest for one beyond the world."""
        down, across = v.clip(0, self.height - 1) // self.side, u.clip(0, self.width - 1) // self.side
        return np.asarray(down * self.shape[1] + across)

    def rectangle(self, pane: int, margin: int = 0) -> Rectangle:
        rows, columns = (
            slice(max(at * self.side - margin, 0), min((at + 1) * self.side + margin, size))
            for at, size in zip(divmod(pane, self.shape[1]), (self.height, self.width), strict=True)
        )
        return rows, columns

    def seam_of(self, pane: int) -> tuple[Ints, Ints, Ints]:
        """The v, the u and the number of each cell of a seam that is in a pane or touches it."""
        (down, across), (rows, columns) = self.shape, self.rectangle(pane, 1)
        v, u = np.arange(rows.start, rows.stop)[:, None], np.arange(columns.start, columns.stop)[None]
        row_lines, column_lines = self._lines(v, down), self._lines(u, across)
        level, upright = row_lines[:, 0] >= 0, column_lines[0] >= 0
        first_upright = 2 * (down - 1) * self.width
        parts = (
            (v[level], u, row_lines[level] * self.width + u),
            (v[~level], u[:, upright], first_upright + column_lines[:, upright] * self.height + v[~level]),
        )
        v, u, numbers = np.hstack([np.reshape(np.broadcast_arrays(*part), (3, -1)) for part in parts])
        return v, u, numbers

    def _lines(self, at: Ints, panes: int) -> Ints:
        """The number of each row or column among those of seams, or -1."""
        border, hand = np.divmod(at + 1, self.side)
        return np.where((border > 0) & (border < panes) & (hand < 2), 2 * (border - 1) + hand, -1)
