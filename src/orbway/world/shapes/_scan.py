"""The cells of one face that segments touch or enclose, as runs along its rows.

Coordinates count cells, with their centres at whole numbers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.base._errors import LimitError

PROBE = np.array([-0.381966011, -0.236067977])
"""The point of a cell, from its centre, that tells whether it is inside. No drawn vertex has such coordinates."""
CENTRE = PROBE * 1e-6
"""Stands for the centre itself, through which drawn edges do pass."""
_BATCH = 2**16
_MOST_STEPS = 10**9


class Segments(NamedTuple):
    starts: Floats
    ends: Floats
    paths: Ints

    def where(self, chosen: Array | np.bool_) -> "Segments":
        return Segments(self.starts[chosen], self.ends[chosen], self.paths[chosen])

    def divided(self, counts: Array) -> Iterator["Segments"]:
        """Each in so many equal pieces."""
        for index, piece in counting(np.zeros(len(counts)), counts - 1):
            start, step = self.starts[index], (self.ends[index] - self.starts[index]) / counts[index, None]
            yield Segments(start + piece[:, None] * step, start + (piece[:, None] + 1) * step, self.paths[index])


class Runs(NamedTuple):
    """The cells from `firsts` to `lasts` of each row. They may reach past the face's sides, or be empty."""

    paths: Ints
    rows: Ints
    firsts: Array
    lasts: Array


def counting(firsts: Array, lasts: Array) -> Iterator[tuple[Ints, Ints]]:
    """Every whole number from each first to its last, after the index of that pair, in batches."""
    counts = np.maximum(lasts - firsts + 1, 0).astype(np.int64)
    stops = counts.cumsum()
    if (total := int(counts.sum())) > _MOST_STEPS:
        raise LimitError(
            f"These shapes take {total:,} steps to trace, and the limit is {_MOST_STEPS:,}. "
            "Simplify them, or give a smaller buffer."
        )
    for start in range(0, total, _BATCH):
        steps = np.arange(start, min(start + _BATCH, total))
        index = np.searchsorted(stops, steps, "right")
        yield index, firsts[index].astype(np.int64) + steps - stops[index] + counts[index]


def touched(segments: Segments, radius: float, slack: float, height: int) -> Iterator[Runs]:
    """The cells that come within `radius` of a segment, once they are made `slack` wider on every side."""
    rises = segments.starts[:, 1:] <= segments.ends[:, 1:]
    low, high = np.where(rises, segments.starts, segments.ends), np.where(rises, segments.ends, segments.starts)
    half = 0.5 + slack
    firsts, lasts = np.ceil(low[:, 1] - radius - half), np.floor(high[:, 1] + radius + half)
    for index, rows in counting(firsts.clip(0, height), lasts.clip(-1, height - 1)):
        (x, y), (dx, dy) = low[index].T, (high[index] - low[index]).T
        ends = []
        with np.errstate(divide="ignore", invalid="ignore"):
            # The outline reaches farthest where it leaves the row, from a point of the segment this far beyond.
            lead = half + np.nan_to_num(radius * np.abs(dx) / np.hypot(dx, dy))
            for side in (-1, 1):
                share = np.where(dy > 0, (rows + np.sign(side * dx) * lead - y) / dy, side * dx > 0).clip(0, 1)
                gap = (np.abs(y + share * dy - rows) - half).clip(0, radius)
                ends.append(x + share * dx + side * (np.sqrt(radius**2 - gap**2) + half))
        yield Runs(segments.paths[index], rows, np.ceil(ends[0]), np.floor(ends[1]))


def enclosed(edges: Segments, holds_probe: Bools, width: int, height: int) -> Runs:
    """The cells whose centres polygons hold, by the even-odd rule. Each edge has its polygon's shell for a path.

    `holds_probe` tells for each shell whether the first cell's probe is inside. From there the crossings are counted to
    its centre, down the first column and then along each row, so edges that are off the face aren't needed.
    """
    shifted = Segments(edges.starts - CENTRE, edges.ends - CENTRE, edges.paths)
    # The probe is at (1, 0) on these axes.
    (x, y), (end_x, end_y) = (
        (part @ np.array([PROBE, PROBE[::-1] * (1, -1)]).T / (PROBE @ PROBE)).T for part in shifted[:2]
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        at = x + (end_x - x) * y / (y - end_y)
    between = edges.paths[((y > 0) != (end_y > 0)) & (at > 0) & (at < 1)]
    holds_centre = holds_probe ^ (np.bincount(between, minlength=len(holds_probe)) % 2 == 1)
    shells, _, downs = _crossings(shifted, 0, 1)
    first = np.flatnonzero(holds_centre)
    shells, tops, bottoms = _between(np.append(shells, first), np.append(downs, np.zeros(len(first))), height)
    shells_across, rows, columns = _crossings(shifted, 1, height)
    lines, turns = [shells_across * height + rows], [columns]
    for index, row in counting(tops, bottoms):
        lines.append(shells[index] * height + row)
        turns.append(np.zeros(len(row)))
    line, firsts, lasts = _between(np.concatenate(lines), np.concatenate(turns), width)
    return Runs(line // height, line % height, firsts, lasts)


def _crossings(edges: Segments, axis: int, count: int) -> tuple[Ints, Ints, Floats]:
    """Where edges cross the first `count` grid lines across `axis`: the path, the line and the next cell along it."""
    a, b = edges.starts, edges.ends
    low, high = np.minimum(a[:, axis], b[:, axis]), np.maximum(a[:, axis], b[:, axis])
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for index, line in counting(np.ceil(low).clip(0, count), np.ceil(high).clip(0, count) - 1):
        start, step = a[index], b[index] - a[index]
        along = np.ceil(start[:, 1 - axis] + (line - start[:, axis]) / step[:, axis] * step[:, 1 - axis])
        found.append((edges.paths[index][along > 0], line[along > 0], along[along > 0]))
    paths, lines, cells = map(np.concatenate, zip(*found, strict=True))
    return paths, lines, cells


def _between(lines: Ints, turns: Floats, size: int) -> tuple[Ints, Floats, Floats]:
    """Each line goes in at one turn and out at the next: the line, first cell and last cell of each stretch inside."""
    order = np.lexsort((turns, lines))
    lines, turns = lines[order], turns[order].clip(0, size)
    goes_in = (np.arange(len(lines)) - np.searchsorted(lines, lines)) % 2 == 0
    stops = np.where(np.diff(lines, append=-1) == 0, np.roll(turns, -1), size)
    return lines[goes_in], turns[goes_in], stops[goes_in] - 1
