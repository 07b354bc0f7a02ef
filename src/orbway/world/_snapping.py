"""The walkable cell for a place, judged from where in its own cell the place is."""

import math
from collections.abc import Callable

import numpy as np

from orbway.base._arrays import Bools, Ints
from orbway.geometry._cubesphere import cells_to_directions, directions_to_cells
from orbway.geometry._places import LatLon, MapPoint, Point
from orbway.geometry._shape import Shape, cells_to_surface_points, ground_shape, indices_to_cells
from orbway.world._addressing import Cell
from orbway.world._core import Core

_FARTHEST = 64
"""Cells. From farther, a fraction of one decides nothing."""
_DETOUR = 4
"""Cells by which one on the place's own bank may be farther than the nearest."""


def on_own_bank(core: Core, place: Cell, nearest: Cell, is_walkable: Callable[[Ints], Bools]) -> tuple[int, ...]:
    """The nearest walkable cell to `place` itself that no barrier parts from it. `nearest` is that to its cell."""
    addressing, shape = core.addressing, core.store.shape
    is_exact, first = isinstance(place, LatLon | MapPoint | Point), addressing.rows("nearest", nearest)
    if not (is_exact or addressing.barriers):
        return addressing.named(first)
    home = addressing.rows("place", place)
    barriers = addressing.barriers if home[-1] == 0 else None
    stays, dimensions = (home == first).all(), len(home) - 1
    may_differ = (is_exact and barriers) if stays else (is_exact or barriers)
    if not may_differ or home[-1] != first[-1]:
        return addressing.named(first)
    point, other = cells_to_surface_points(shape, np.array([home, first]))[:, :dimensions]
    if is_exact:
        point = addressing.exact_points("place", [place])[0] - (
            0 if shape.is_planet else (shape.origin_x, shape.origin_y)
        )
    unit = shape.cell_width / shape.radius if shape.is_planet else 1
    reach, here = float(np.linalg.norm(other - point)) / unit + _DETOUR, _indices(shape, home[None])
    if reach > _FARTHEST or (stays and barriers and not barriers.crossings(point, here[0], here)[0]):
        return addressing.named(first)
    cells = np.vstack([_around(shape, home, reach), first])
    cells = cells[np.unique(np.ravel_multi_index((cells - cells.min(0)).T, np.ptp(cells, 0) + 1), return_index=True)[1]]
    distances = np.linalg.norm(cells_to_surface_points(shape, cells)[:, :dimensions] - point, axis=1) / unit
    chosen = np.flatnonzero(distances <= reach)
    chosen = chosen[is_walkable(cells[chosen])]
    crossings = barriers.crossings(point, here[0], _indices(shape, cells[chosen])) if barriers else 0 * chosen
    is_other = (cells[chosen] != home).any(axis=1)
    return addressing.named(cells[chosen[np.lexsort((distances[chosen].round(9), is_other, crossings))[0]]])


def _around(shape: Shape, home: Ints, reach: float) -> Ints:
    """Cells near one, some more than once. A planet's are narrower than their width, and go on over its seams."""
    steps = np.arange(-2 * math.ceil(reach), 2 * math.ceil(reach) + 1) * (0.75 if shape.is_planet else 0.5)
    u, v = (part.ravel() for part in np.meshgrid(home[-3] + steps, home[-2] + steps))
    if shape.is_planet:
        face, u, v = directions_to_cells(cells_to_directions(home[:1], u, v, shape.width), shape.width)
    else:
        face, u, v = u, (u - shape.origin_x).clip(0, shape.width - 1), (v - shape.origin_y).clip(0, shape.height - 1)
    return indices_to_cells(shape, face, u.astype(np.int64), v.astype(np.int64), np.full(len(u), home[-1]))


def _indices(shape: Shape, cells: Ints) -> Ints:
    *face, u, v, _ = cells.T
    return np.asarray(np.ravel_multi_index((*face, v - shape.origin_y, u - shape.origin_x), ground_shape(shape)))
