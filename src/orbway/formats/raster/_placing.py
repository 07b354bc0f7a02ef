"""Putting a file's pixels on the map: by a transform, by control points, or by the coordinates along its axes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from orbway.base._arrays import Array, Floats
from orbway.base._errors import FormatError
from orbway.formats.raster._grid import Grid, Placement, Warp

MOST_STRETCH = 3
"""Square cells follow the short side of oblong pixels only until the long side is this many of them."""
_FIT = 0.5
"""In pixels: how far a control point may lie from where one transform for the whole raster puts it."""
_EVEN = 0.02
"""In pixels: coordinates that are this close to evenly spaced were only rounded."""


class UnplacedError(FormatError):
    """A raster has a place on the map that Orbway can't work out. The message says why."""


def by_transform(grid: Grid, transform: Sequence[float]) -> Grid:
    """`transform` is a, b, c, d, e, f, with x = a · column + b · row + c and y = d · column + e · row + f."""
    a, b, c, d, e, f = transform[:6]
    grid = replace(grid, transform=(a, b, c, d, e, f))
    if not (b or d):
        placement = Placement(c + min(a, 0) * grid.width, f + max(e, 0) * grid.height, abs(a), abs(e))
        return replace(grid.flipped(e > 0, a < 0), placement=placement)
    if not (np.isfinite(transform[:6]).all() and a * e != b * d):
        raise FormatError(f"{grid.name} has a transform that gives its pixels no area.")
    matrix = np.array([[a, b], [d, e]])
    corners = np.array([(0, 0), (grid.width, 0), (0, grid.height), (grid.width, grid.height)]) @ matrix.T + (c, f)
    (west, south), (east, north) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    sides = math.hypot(a, d), math.hypot(b, e)
    step = max(min(sides), max(sides) / MOST_STRETCH)
    to_stored = np.linalg.solve(matrix, [[step, 0, west - c], [0, -step, north - f]])
    return replace(
        grid,
        width=max(round((east - west) / step), 1),
        height=max(round((north - south) / step), 1),
        placement=Placement(west, north, step, step),
        warp=Warp(grid, partial(_transformed, to_stored)),
    )


def by_control_points(grid: Grid, pixels: Floats, places: Floats, nature: str) -> Grid:
    """Rows of (column, row), and the (x, y) of each. `nature` names them in a refusal."""
    if not (np.isfinite(pixels).all() and np.isfinite(places).all()):
        raise UnplacedError(f"is placed by {nature}, some of which are missing")
    if grid.in_degrees or (grid.crs and grid.crs.is_geographic):
        places = np.column_stack([np.unwrap(places[:, 0], period=360), places[:, 1]])
    terms = np.column_stack([pixels, np.ones(len(pixels))])
    fitted, _, rank, _ = np.linalg.lstsq(terms, places - places[0])
    if rank < 3 or np.linalg.matrix_rank(fitted[:2]) < 2:
        raise UnplacedError(f"is placed by {nature} that are fewer than three, or all in a line")
    error = np.abs(np.linalg.solve(fitted[:2].T, (terms @ fitted + places[0] - places).T)).max()
    if error > _FIT:
        raise UnplacedError(f"is placed by {nature} that bend it by {error:.2g} pixels")
    # Ten digits drop the noise of the fit, so that upright pixels stay as they are.
    fitted[:2] = np.round(fitted[:2], 10 - math.ceil(math.log10(np.abs(fitted[:2]).max())))
    fitted[2] += places[0]
    return by_transform(grid, fitted.T.ravel().tolist())


def by_axes(grid: Grid, xs: Array, ys: Array) -> Grid:
    """The x of each column's centre and the y of each row's, in any direction and at any spacing."""
    grid = grid.flipped(ys[0] < ys[-1], xs[0] > xs[-1])
    (across, width), (down, height) = _edges(np.sort(xs)), _edges(np.sort(-ys))
    left, top, wide, high = (float(part) for part in (across[0], -down[0], np.ptp(across), np.ptp(down)))
    grid = replace(grid, placement=Placement(left, top, wide / grid.width, high / grid.height))
    if len(across) == len(down) == 2:
        return grid
    edges = (across - left) * width / wide, (down + top) * height / high
    return replace(
        grid,
        width=width,
        height=height,
        placement=Placement(left, top, wide / width, high / height),
        warp=Warp(grid, partial(_between_edges, *edges)),
    )


def _edges(centres: Array) -> tuple[Floats, int]:
    """The edges of the pixels along a rising axis, and the even pixels to lay over them. Even ones give their ends."""
    rounding = 2 * float(np.spacing(np.abs(centres).max()))
    centres, count = centres.astype(np.float64), len(centres)
    step = (centres[-1] - centres[0]) / (count - 1)
    if np.abs(centres - np.linspace(centres[0], centres[-1], count)).max() <= max(_EVEN * step, rounding):
        return np.array([centres[0] - step / 2, centres[-1] + step / 2]), count
    gaps = np.diff(centres)
    edges = np.concatenate([centres[:1] - gaps[0] / 2, centres[:-1] + gaps / 2, centres[-1:] + gaps[-1] / 2])
    # With the centres among the edges, each value lies exactly at its own coordinate.
    halves = np.insert(edges, np.arange(1, count + 1), centres)
    return halves, round(np.ptp(edges) / max(gaps.min(), step / MOST_STRETCH))


def _between_edges(across: Floats, down: Floats, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
    def stored(halves: Floats, upright: Floats) -> Floats:
        if len(halves) == 2:
            return upright
        beyond: Floats = upright - np.clip(upright, halves[0], halves[-1])
        return beyond + np.interp(upright, halves, np.arange(len(halves)) / 2)

    return stored(across, columns), stored(down, rows)


def _transformed(matrix: Floats, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
    xs, ys = (a * columns + b * rows + c for a, b, c in matrix)
    return xs, ys
