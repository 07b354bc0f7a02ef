"""The cells that keep an area whole where it is too thin to hold their centres.

A cell is known here by its index in the flattened ground, and -1 is off the map.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from orbway.base._arrays import Array, Bools, Ints
from orbway.formats.vector._scan import CENTRE, Segments, counting
from orbway.geometry._cubesphere import cells_to_directions, directions_to_cells

_SIDES, _DIAGONALS = np.array([(1, 0), (0, 1)]), np.array([(1, 1), (-1, 1)])
_JUST_PAST = 0.501


def indices_of(shape: tuple[int, ...], faces: Ints, cells: Ints) -> Ints:
    """Of the (u, v) of cells on their faces, or one step past a side. No cell lies past a corner of the cube."""
    height, width = shape[-2:]
    past = (cells < 0) | (cells >= (width, height))
    indices = np.where(past.any(axis=1), -1, (faces * height + cells[:, 1]) * width + cells[:, 0])
    if len(shape) == 3:
        over = past.sum(axis=1) == 1
        u, v = cells[over].clip(-_JUST_PAST, width - 1 + _JUST_PAST).T
        face, u, v = directions_to_cells(cells_to_directions(faces[over], u, v, width), width)
        indices[over] = (face * height + v) * width + u
    return np.asarray(indices)


def plugs(shape: tuple[int, ...], edges: Sequence[Segments], is_taken: Callable[[Ints], Bools]) -> tuple[Ints, Ints]:
    """The paths and the further cells that leave no step through a shape, even between two corners.

    `edges` are those on each face. A step that only clips the corner of an area needs none.
    """
    paths, faces, cells, steps = _crossed(shape, edges, _SIDES)
    near, far = (indices_of(shape, faces, each) for each in (cells, cells + steps))
    crossed = _pairs(near, far)
    leaks = _one_each(near, far, (far >= 0) & ~is_taken(near) & ~is_taken(far))
    a, b, faces, cells, steps = (each[leaks] for each in (near, far, faces, cells, steps))
    is_clear, is_backed = [], []
    for aside in steps[:, ::-1], -steps[:, ::-1]:
        c, d = (indices_of(shape, faces, each + aside) for each in (cells, cells + steps))
        # If nothing crosses the three steps of a detour, then what the one step crosses ends there.
        is_clear.append((c >= 0) & (d >= 0) & ~np.isin([_pairs(a, c), _pairs(c, d), _pairs(d, b)], crossed).any(axis=0))
        is_backed.append(is_taken(c) | is_taken(d))
    leaks = leaks[~((is_clear[0] & is_backed[1]) | (is_clear[1] & is_backed[0]))]
    plugged_paths, plugged = paths[leaks], near[leaks]

    paths, faces, cells, steps = _crossed(shape, edges, _DIAGONALS)
    near, far, *beside = (indices_of(shape, faces, cells + steps * part) for part in ((0, 0), (1, 1), (1, 0), (0, 1)))
    at_near, at_far, left, right = (is_taken(each) | np.isin(each, plugged) for each in (near, far, *beside))
    leaks = _one_each(near, far, (far >= 0) & ~at_near & ~at_far & left & right)
    return np.append(plugged_paths, paths[leaks]), np.append(plugged, near[leaks])


def _pairs(a: Ints, b: Ints) -> Array:
    """One number for a step, whichever way it goes."""
    return np.asarray(np.minimum(a, b) + 1j * np.maximum(a, b))


def _one_each(near: Ints, far: Ints, chosen: Bools) -> Ints:
    """The first of the chosen crossings of each step, counting from the lesser cell."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(near[rows], kind="stable")]
    return rows[np.unique(_pairs(near[rows], far[rows]), return_index=True)[1]]


def _crossed(shape: tuple[int, ...], edges: Sequence[Segments], directions: Ints) -> list[Ints]:
    """Wherever an edge crosses a step in one of some directions: its path, the face, the cell there and the step."""
    none = np.empty((0, 2), np.int64)
    found = [(none[:, 0], none[:, 0], none, none)]
    for face, segments in enumerate(edges):
        for direction in directions:
            for paths, cells, steps in _crossings(segments, direction, np.array(shape[:-3:-1])):
                found.append((paths, np.full(len(paths), face), cells, steps))
    return list(map(np.concatenate, zip(*found, strict=True)))


def _crossings(edges: Segments, direction: Ints, size: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
    normal, starts, spans = direction[::-1] * (1, -1), edges.starts - CENTRE, edges.ends - edges.starts
    ends, reach = np.array([starts @ normal, (edges.ends - CENTRE) @ normal]), size.sum()
    lows, highs = np.ceil(np.sort(ends, axis=0)).clip(-reach, reach)
    for index, line in counting(lows, highs - 1):
        shares = (line - ends[0, index]) / (ends[1, index] - ends[0, index])
        points = starts[index] + shares[:, None] * spans[index]
        inside = ((points >= -0.5) & (points < size - 0.5)).all(axis=1)
        # The place along the line gives the cell, which rounding might otherwise take from beside it.
        points, line, axis = points[inside], line[inside], int(direction[1])
        along = np.floor(points[:, axis] + 0.5).astype(np.int64)
        cells = along[:, None] * direction + line[:, None] * ((1, 0) if axis else (0, -1))
        steps = np.where(points[:, axis, None] >= along[:, None], direction, -direction)
        yield edges.paths[index][inside], cells, steps
