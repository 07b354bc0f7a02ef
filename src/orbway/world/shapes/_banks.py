"""Which side of the barriers a point is on. Cells can't tell, as a river and both its banks may lie in one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Array, Floats, Ints
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.files.vector._shapes import SHELL, Shapes, shapely_module
from orbway.geometry._cubesphere import cells_to_directions
from orbway.world._world_frame import WorldFrame
from orbway.world.shapes._placing import conversion_to
from orbway.world.shapes._scan import Segments
from orbway.world.shapes._sets import among, merged
from orbway.world.shapes._tracing import Tracer, joined, to_face

THROUGH = 2
"""Edges on the way through a barrier: in and out of an area, or over a line, which counts twice."""
_MARGIN = 12
"""Cells past a face's side within which its edges are known."""


class Edges:
    """Those of several layers of shapes, on each face. Points are a planet's directions, or cells from the first."""

    def __init__(self, world: WorldFrame, layers: Sequence[Shapes], saved: Sequence[list[Segments]] = ()) -> None:
        self._world, self._layers = world, [shapes for shapes in layers if len(shapes.points)]
        self._saved = saved
        self._trees: dict[int, Any] = {}

    def __add__(self, other: "Edges") -> "Edges":
        return Edges(self._world, [*self._layers, *other._layers], [*self._saved, *other._saved])

    @cached_property
    @np.errstate(invalid="ignore", over="ignore")
    def on_faces(self) -> list[Segments]:
        """In place of its path, each has what crossing it counts for."""
        none = Segments(np.empty((0, 2)), np.empty((0, 2)), np.empty(0, np.int64))
        layers = [[none] * (6 if self._world.is_planet else 1), *self._saved]
        for shapes in self._layers:
            counts = np.where(shapes.kinds >= SHELL, 1, THROUGH)
            drawn = Tracer(self._world, shapes, conversion_to(self._world, shapes)).on_faces(_MARGIN)
            layers.append([each._replace(paths=counts[each.paths]) for each in drawn])
        faces = map(joined, zip(*layers, strict=True))
        return [each.where((each.starts != each.ends).any(axis=1)) for each in faces]

    def tree(self, face: int) -> Any:
        if face not in self._trees:
            self._trees[face] = shapely_module().STRtree(_lines(*self.on_faces[face][:2]))
        return self._trees[face]

    def crossings(self, faces: Ints, starts: Floats, ends: Floats) -> Array:
        """How many edges lie between each two points near a face. One at a vertex may count twice."""
        counts = np.zeros(len(faces))
        for face, rows in by_face(faces):
            a, b = (to_face(self._world, face, points[rows]) for points in (starts, ends))
            known = np.isfinite(a + b).all(axis=1)
            ways, edges = self.tree(face).query(_lines(a[known], b[known]), "intersects")
            np.add.at(counts, rows[known][ways], self.on_faces[face].paths[edges])
            counts[rows[~known]] = np.inf
        return counts


class Banks:
    """The barriers that were laid on a world, and the point for which each cell stands."""

    def __init__(self, world: WorldFrame, barriers: Sequence[Shapes]) -> None:
        self.edges, self._shape = Edges(world, barriers), world.shape
        self.shared = np.empty(0, np.int64)
        """The cells that hold both a barrier and a road, in order."""
        self.on_roads = self.centres(self.shared)
        """Each of those stands for a point of its road, and any other for its centre."""

    def take_in(self, earlier: "Banks") -> None:
        self.edges = earlier.edges + self.edges
        self.shared, firsts = np.unique(np.append(self.shared, earlier.shared), return_index=True)
        self.on_roads = np.vstack([self.on_roads, earlier.on_roads])[firsts]

    def state(self) -> State:
        edges, faces = joined(self.edges.on_faces), self.edges.on_faces
        return {
            "edges": np.hstack([edges.starts, edges.ends]),
            "counts": edges.paths.astype(np.uint8),
            "faces": np.arange(len(faces), dtype=np.uint8).repeat([len(face.paths) for face in faces]),
            "shared": self.shared.copy(),
            "on_roads": self.on_roads.copy(),
        }

    def centres(self, indices: Ints) -> Floats:
        *face, v, u = np.unravel_index(indices, self._shape)
        return cells_to_directions(face[0], u, v, self._shape[-1]) if face else np.column_stack([u, v]).astype(float)

    def points_of(self, indices: Ints) -> Floats:
        points, is_shared = self.centres(indices), among(indices, self.shared)
        points[is_shared] = self.on_roads[self.shared.searchsorted(indices[is_shared])]
        return points

    def crossings(self, point: Floats, home: int, indices: Ints) -> Array:
        """How many edges part a point in the cell `home` from each of some cells near it."""
        ends = self.points_of(indices)
        faces = np.full(len(ends), home // (self._shape[-1] * self._shape[-2]))
        return self.edges.crossings(faces, np.broadcast_to(point, ends.shape), ends)


def saved_banks(world: WorldFrame, state: Mapping[str, Any]) -> Banks:
    """The inverse of `Banks.state`."""
    banks, count = Banks(world, []), 6 if world.is_planet else 1
    ends = _saved.array(state, "edges", np.float64, (None, 4))
    counts = _saved.array(state, "counts", np.uint8, (len(ends),), 1, THROUGH)
    faces = _saved.array(state, "faces", np.uint8, (len(ends),), 0, count - 1)
    banks.shared = _saved.array(state, "shared", np.int64, (None,), 0, math.prod(world.shape) - 1)
    banks.on_roads = _saved.array(state, "on_roads", np.float64, (len(banks.shared), len(world.shape)))
    if not (np.isfinite(ends).all() and np.isfinite(banks.on_roads).all() and (np.diff(banks.shared) > 0).all()):
        raise DamagedStateError("its barriers have no place on the world.")
    edges = Segments(ends[:, :2], ends[:, 2:], counts)
    banks.edges = Edges(world, [], [[edges.where(faces == face) for face in range(count)]])
    return banks


def by_face(faces: Ints) -> Iterator[tuple[int, Ints]]:
    return ((face, np.flatnonzero(faces == face)) for face in merged(faces).tolist())


def _lines(starts: Floats, ends: Floats) -> Any:
    return shapely_module().linestrings(np.stack([starts, ends], 1))
