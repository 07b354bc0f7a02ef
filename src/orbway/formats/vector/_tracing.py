"""Laying shapes on the faces of a world. A flat world is one face."""

import math
import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints
from orbway.formats.vector._caps import capped
from orbway.formats.vector._placing import Conversion, cells_to_plane, plane_to_cells
from orbway.formats.vector._scan import PROBE, Runs, Segments, enclosed, touched
from orbway.formats.vector._shapes import HOLE, POINT, SHELL, Shapes
from orbway.geometry._cubesphere import (
    AXES,
    cells_to_directions,
    directions_to_cells,
    directions_to_latlons,
    latlons_to_directions,
    tangent_to_cell,
)
from orbway.world._world import World

_BEND = 1e-4
"""In cells: how far a straight piece may stray from the edge that it stands for."""
_FLAT_SLACK, _PLANET_SLACK = 1e-6, 2 * _BEND
"""In cells: what is this near a border is on it. Two faces must agree on where a line crosses their seam."""
_SPLIT = 0.4
"""Where a piece is tested and split. An S-shaped one is true at its middle."""
_MOST_SPLITS, _MOST_PIECES = 48, 1024
_DATUM_JUMP = 1000.0
"""Metres. A piece that never straightens is kept if two datum shifts meet there, and not if the map is cut open."""
_LEAST_DEPTH = 0.3
"""The cosine of the angle from a face's centre past which nothing is near it."""
_SCALLOP = 0.01
"""In cells: how far the row of caps that makes a planet's buffer falls short between two of them."""
_JUMP, _SURE_JUMP = 270, 330
"""Degrees of longitude. An edge that spans so many has jumped over the antimeridian."""


class Tracer:
    def __init__(self, world: World, shapes: Shapes, conversion: Conversion) -> None:
        self._world, self._shapes, self._conversion = world, shapes, conversion
        self._height, self._width = world.shape[-2:]
        self._slack = _PLANET_SLACK if world.is_planet else _FLAT_SLACK
        self._shells = np.maximum.accumulate(np.where(shapes.kinds == HOLE, 0, np.arange(len(shapes.kinds))))

    def runs(self, buffer: float) -> Iterator[tuple[int, Runs]]:
        """Runs of the cells that the shapes touch, each after its face. They overlap."""
        edges, kinds = self._edges(), self._shapes.kinds
        if not buffer:
            yield from self._points(edges.where(kinds[edges.paths] == POINT))
            edges = edges.where(kinds[edges.paths] != POINT)
        if not len(edges.paths):
            return
        radius = 0.0 if self._world.is_planet else buffer / self._world.cell_size
        lengths = np.abs(edges.ends - edges.starts).max(axis=1) / self._conversion.degree
        pieces = _joined(edges.divided(np.ceil(lengths).clip(1, _MOST_PIECES)))
        placed = Segments(self._placed(pieces.starts), self._placed(pieces.ends), pieces.paths)
        rings = pieces.where(kinds[pieces.paths] >= SHELL)
        for face in range(6 if self._world.is_planet else 1):
            straight = _joined(self._straightened(face, pieces, placed, radius))
            is_ring = kinds[straight.paths] >= SHELL
            # An area that only borders on a cell leaves it out, and a line along a border takes both sides.
            is_area = is_ring | (radius > 2 * self._slack)
            for chosen, slack in ((is_area, -self._slack), (~is_area, self._slack)):
                yield from ((face, runs) for runs in touched(straight.where(chosen), radius, slack, self._height))
            if len(rings.paths):
                outlines = straight.where(is_ring)
                outlines = outlines._replace(paths=self._shells[outlines.paths])
                yield face, enclosed(outlines, self._hold_probe(face, rings), self._width, self._height)
            if buffer and self._world.is_planet:
                yield from self._buffered(face, straight, buffer / self._world.cell_size)

    def _edges(self) -> Segments:
        """One from each point. That from a ring's last point closes it, and that from any other's has no length."""
        points, sizes = self._shapes.points, self._shapes.sizes
        following, lasts = np.arange(1, len(points) + 1), sizes.cumsum() - 1
        following[lasts] = np.where(self._shapes.kinds >= SHELL, lasts + 1 - sizes, lasts)
        if self._conversion.in_degrees:
            points = points.clip((-math.inf, -90), (math.inf, 90))
        edges = Segments(points, points[following], np.arange(len(sizes)).repeat(sizes))
        if self._conversion.in_degrees:
            self._take_short_ways(edges)
        return edges

    def _take_short_ways(self, edges: Segments) -> None:
        """Edges are straight in longitude and latitude, but many files don't cut theirs at the antimeridian."""
        starts, ends = edges.starts[:, 0], edges.ends[:, 0]
        spans = np.abs(ends - starts)
        in_doubt = (spans > 180) & (spans < _SURE_JUMP) & (np.maximum(np.abs(starts), np.abs(ends)) < 180)
        jumps = (spans >= np.where(in_doubt, _JUMP, _SURE_JUMP)) & (spans < 360 - 1e-6)
        if in_doubt.any():
            index = np.argmax(in_doubt)
            warnings.warn(
                f"{self._shapes.name} has an edge from longitude {starts[index]:g} to {ends[index]:g}, which is taken "
                f"to cross {'the antimeridian' if jumps[index] else 'longitude 0'}. "
                "A vertex between the two says which way it goes.",
                stacklevel=2,
            )
        ends[jumps] -= 360 * np.sign(ends - starts)[jumps]

    def _points(self, points: Segments) -> Iterator[tuple[int, Runs]]:
        """A point is in one cell, as a place is."""
        placed = self._placed(points.starts)
        placed, paths = placed[known := np.isfinite(placed).all(axis=1)], points.paths[known]
        if self._world.is_planet:
            faces, u, v = directions_to_cells(placed, self._width)
        else:
            faces, (u, v) = np.zeros(len(placed), np.int64), np.floor(placed + 0.5).clip(-1, 2**62).astype(np.int64).T
        for face in range(6):
            if (here := (faces == face) & (v >= 0) & (v < self._height)).any():
                yield face, Runs(paths[here], v[here], u[here], u[here])

    def _placed(self, points: Floats) -> Floats:
        """Directions on a planet, and otherwise cells from the first one."""
        points = self._conversion.forward(points)
        if self._world.is_planet:
            return latlons_to_directions(points[:, 1], points[:, 0])
        return plane_to_cells(self._world, points) - self._world.origin

    def _on_face(self, face: int, placed: Floats) -> Floats:
        if not self._world.is_planet:
            return placed
        local = placed @ AXES[face].T
        depth = np.where(local[:, :1] > _LEAST_DEPTH, local[:, :1], np.nan)
        return np.asarray(tangent_to_cell(local[:, 1:] / depth, self._width))

    def _straightened(self, face: int, pieces: Segments, placed: Segments, radius: float) -> Iterator[Segments]:
        """The pieces that are near a face, in its cells, split until they are straight there."""
        drawn = Segments(self._on_face(face, placed.starts), self._on_face(face, placed.ends), placed.paths)
        if not (self._conversion.stages or self._world.is_planet):
            yield drawn.where(np.isfinite(drawn.ends - drawn.starts).all(axis=1))
            return
        size = np.array([self._width, self._height])
        for _ in range(_MOST_SPLITS):
            lengths = np.hypot(*(drawn.ends - drawn.starts).T)
            reach = (lengths + radius + 1)[:, None]
            near = np.isfinite(lengths) & ((drawn.starts > -reach) & (drawn.starts < size + reach)).all(axis=1)
            pieces, drawn = pieces.where(near), drawn.where(near)
            between = pieces.starts + _SPLIT * (pieces.ends - pieces.starts)
            true = self._on_face(face, self._placed(between))
            bent = ~(np.hypot(*(drawn.starts + _SPLIT * (drawn.ends - drawn.starts) - true).T) <= _BEND)
            yield drawn.where(~bent)
            if not bent.any():
                return
            pieces, drawn = _split(pieces.where(bent), between[bent]), _split(drawn.where(bent), true[bent])
        yield drawn.where(np.hypot(*(drawn.ends - drawn.starts).T) * self._world.cell_size < _DATUM_JUMP)

    def _hold_probe(self, face: int, rings: Segments) -> Bools:
        """For each shell, whether its polygon holds a face's first cell: by a ray along y, in the shapes' own plane."""
        if self._world.is_planet:
            probe = directions_to_latlons(cells_to_directions(np.array([face]), PROBE[:1], PROBE[1:], self._width))[
                :, ::-1
            ]
        else:
            probe = cells_to_plane(self._world, PROBE[None] + self._world.origin)
        (x, y), count = self._conversion.backward(probe)[0], len(self._shells)
        a, b = rings.starts - (x, y), rings.ends - (x, y)
        round_north = np.zeros(count, bool)
        if self._conversion.in_degrees:
            turns = np.rint(a[:, 0] / 360) * 360
            a[:, 0], b[:, 0] = a[:, 0] - turns, b[:, 0] - turns
            # A ring that goes round the globe encloses the nearer pole.
            steps = rings.ends[:, 0] - rings.starts[:, 0]
            winding, side = (np.bincount(rings.paths, each, count) for each in (steps, steps * rings.starts[:, 1]))
            round_north = (np.abs(winding) > 180) & (winding * side >= 0)
        crosses = ((a[:, 0] > 0) != (b[:, 0] > 0)) & ((a[:, 0] * b[:, 1] > a[:, 1] * b[:, 0]) == (a[:, 0] > 0))
        crossed: Ints = np.append(rings.paths[crosses], np.flatnonzero(round_north))
        return np.asarray(np.bincount(self._shells[crossed], minlength=count) % 2 == 1)

    def _buffered(self, face: int, straight: Segments, radius: float) -> Iterator[tuple[int, Runs]]:
        """A planet's cells within `radius` cell widths of the segments of one face."""
        spacing, cells = math.sqrt(8 * _SCALLOP * max(radius, 10 * _SCALLOP)), self._width
        angle = min(radius * math.pi / (2 * cells), math.pi)
        for part in straight.divided(np.ceil(np.hypot(*(straight.ends - straight.starts).T) / spacing).clip(min=1)):
            part = part.where((np.abs(part.starts - (cells - 1) / 2) <= cells / 2 + _PLANET_SLACK).all(axis=1))
            centres = cells_to_directions(np.array(face), part.starts[:, 0], part.starts[:, 1], cells)
            for other in range(6):
                yield from ((other, runs) for runs in capped(other, cells, centres, part.paths, angle))


def _split(segments: Segments, at: Floats) -> Segments:
    return _joined([segments._replace(ends=at), segments._replace(starts=at)])


def _joined(parts: Iterable[Segments]) -> Segments:
    return Segments(*map(np.concatenate, zip(*parts, strict=True)))
