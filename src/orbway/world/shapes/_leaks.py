"""The cells that keep an area whole where it is too thin to hold their centres.

A cell is known here by its index in the flattened ground, and -1 is off the map.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from orbway.base._arrays import Array, Bools, Ints
from orbway.geometry._cubesphere import cells_to_directions, directions_to_cells
from orbway.world.shapes._scan import CENTRE, Segments, counting
from orbway.world.shapes._sets import among, merged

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
    paths, faces, cells, steps, a, b = _crossed(shape, edges, _SIDES, is_taken)
    crossed, is_clear, is_backed = _pairs(a, b), [], []
    for aside in steps[:, ::-1], -steps[:, ::-1]:
        c, d = (indices_of(shape, faces, each + aside) for each in (cells, cells + steps))
        is_backed.append(is_taken(c) | is_taken(d))
        # If nothing crosses the three steps of a detour, then what the one step crosses ends there.
        is_cut = among(np.array([_pairs(a, c), _pairs(c, d), _pairs(d, b)]), crossed).any(axis=0)
        is_clear.append((c >= 0) & (d >= 0) & ~is_backed[-1] & ~is_cut)
    leaks = ~((is_clear[0] & is_backed[1]) | (is_clear[1] & is_backed[0]))
    plugged_paths, plugged, ordered = paths[leaks], a[leaks], merged(a[leaks])

    def is_closed(indices: Ints) -> Bools:
        return is_taken(indices) | among(indices, ordered)

    paths, faces, cells, steps, a, _ = _crossed(shape, edges, _DIAGONALS, is_closed)
    left, right = (is_closed(indices_of(shape, faces, cells + steps * part)) for part in _SIDES)
    return np.append(plugged_paths, paths[left & right]), np.append(plugged, a[left & right])


def _pairs(a: Ints, b: Ints) -> Array:
    """One number for a step, whichever way it goes."""
    return np.asarray(np.minimum(a, b) + 1j * np.maximum(a, b))


def _crossed(
    shape: tuple[int, ...], edges: Sequence[Segments], directions: Ints, is_taken: Callable[[Ints], Bools]
) -> list[Ints]:
    """The steps between open cells that edges cross, in the order of their `_pairs`.

    For each: the path, the face and the cell of one crossing, the step from there, and the indices of its two ends.
    """
    none = np.empty((0, 2), np.int64)
    found = [[none[:, 0], none[:, 0], none, none, none[:, 0], none[:, 0]]]
    for face, segments in enumerate(edges):
        for direction in directions:
            for paths, cells, steps in _crossings(segments, direction, np.array(shape[:-3:-1])):
                faces = np.full(len(paths), face)
                near, far = indices_of(shape, faces, cells), indices_of(shape, faces, cells + steps)
                is_open = (far >= 0) & ~is_taken(near) & ~is_taken(far)
                found.append([each[is_open] for each in (paths, faces, cells, steps, near, far)])
    columns = list(map(np.concatenate, zip(*found, strict=True)))
    order = np.argsort(columns[-2], kind="stable")
    firsts = order[np.unique(_pairs(columns[-2], columns[-1])[order], return_index=True)[1]]
    return [each[firsts] for each in columns]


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
