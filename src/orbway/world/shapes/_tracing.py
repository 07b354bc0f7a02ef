"""Laying shapes on the faces of a world. A flat world is one face."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints
from orbway.files.vector._shapes import HOLE, LINE, POINT, SHELL, Shapes, shapely_module
from orbway.geometry._cubesphere import (
    AXES,
    cells_to_directions,
    directions_to_cells,
    directions_to_latlons,
    latlons_to_directions,
    tangent_to_cell,
)
from orbway.world._world_frame import WorldFrame
from orbway.world.shapes._antimeridian import take_short_ways
from orbway.world.shapes._caps import capped
from orbway.world.shapes._placing import Conversion, cells_to_plane, plane_to_cells
from orbway.world.shapes._scan import PROBE, Runs, Segments, enclosed, touched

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
_MOST_STRETCH = 1.16
"""The cell widths in one cell of a face's coordinates, along the long diagonal at a corner of the cube."""
_WIDENED_AT_ONCE = 32
"""Segments. Shapely takes minutes over the whole of a line that crosses itself often, as a recorded track does."""
_SCALLOP = 0.01
"""In cells: how far the row of caps that makes a planet's buffer falls short between two of them."""


class Tracer:
    def __init__(self, world: WorldFrame, shapes: Shapes, conversion: Conversion) -> None:
        self._world, self._shapes, self._conversion = world, shapes, conversion
        self._height, self._width = world.shape[-2:]
        self._slack = _PLANET_SLACK if world.is_planet else _FLAT_SLACK
        self._shells = np.maximum.accumulate(np.where(shapes.kinds == HOLE, 0, np.arange(len(shapes.kinds))))
        self._drawn: dict[tuple[float, bool], list[Segments]] = {}

    def runs(self, buffer: float, all_touched: bool) -> Iterator[tuple[int, Runs]]:
        """Runs of the cells that the shapes take, each after its face. They overlap.

        Unless `all_touched`, a buffer takes only the cells whose centres it holds, and so does an area that holds any.
        """
        edges, kinds = self._edges, self._shapes.kinds
        yield from self._points(edges.where(kinds[edges.paths] == POINT))
        if not buffer and (kinds == POINT).all():
            return
        radius, rings = buffer / self._world.cell_size, self._pieces.where(kinds[self._pieces.paths] >= SHELL)
        flat_radius = 0.0 if self._world.is_planet else radius
        drawn = self.on_faces(flat_radius, bool(buffer))
        holds_any = np.zeros(len(kinds), bool)
        for face, straight in enumerate(drawn if len(rings.paths) else ()):
            outlines = straight.where(kinds[straight.paths] >= SHELL)
            outlines = outlines._replace(paths=self._shells[outlines.paths])
            inside = enclosed(outlines, self._hold_probe(face, rings), self._width, self._height)
            holds_any[inside.paths[inside.firsts <= inside.lasts]] = not all_touched
            yield face, inside
        for face, straight in enumerate(drawn):
            # An area that only borders on a cell leaves it out, and a line along a border takes both sides.
            is_thin_area = (kinds[straight.paths] >= SHELL) & ~holds_any[self._shells[straight.paths]]
            rules = [(is_thin_area, 0.0, -self._slack), (kinds[straight.paths] == LINE, 0.0, self._slack)]
            if flat_radius > 2 * self._slack:
                rules.append((np.ones_like(is_thin_area), flat_radius, -self._slack if all_touched else -0.5))
            for chosen, reach, slack in rules:
                yield from ((face, runs) for runs in touched(straight.where(chosen), reach, slack, self._height))
            if buffer and self._world.is_planet:
                yield from self._buffered(face, straight, radius, all_touched)

    def outlines(self, buffer: float) -> list[Segments]:
        """On each face, the edges of the shapes once they are `buffer` wider. A planet's may lie a little within."""
        if not buffer:
            return self.on_faces()
        radius = buffer / self._world.cell_size
        margin, radius = (0.0, radius / _MOST_STRETCH) if self._world.is_planet else (radius, radius)
        return [_widened(each, radius) for each in self.on_faces(margin, True)]

    def on_faces(self, margin: float = 0.0, with_points: bool = False) -> list[Segments]:
        """For each face, straight pieces in its cells of at least the edges within `margin` cells of it."""
        if (margin, with_points) not in self._drawn:
            pieces = self._pieces.where((self._shapes.kinds[self._pieces.paths] != POINT) | with_points)
            placed = Segments(self._placed(pieces.starts), self._placed(pieces.ends), pieces.paths)
            faces = range(6 if self._world.is_planet else 1)
            self._drawn[margin, with_points] = [
                joined(self._straightened(face, pieces, placed, margin)) for face in faces
            ]
        return self._drawn[margin, with_points]

    @cached_property
    def _pieces(self) -> Segments:
        lengths = np.abs(self._edges.ends - self._edges.starts).max(axis=1) / self._conversion.degree
        return joined(self._edges.divided(np.ceil(lengths).clip(1, _MOST_PIECES)))

    @cached_property
    def _edges(self) -> Segments:
        """One from each point. That from a ring's last point closes it, and that from any other's has no length."""
        points, sizes = self._shapes.points, self._shapes.sizes
        following, lasts = np.arange(1, len(points) + 1), sizes.cumsum() - 1
        following[lasts] = np.where(self._shapes.kinds >= SHELL, lasts + 1 - sizes, lasts)
        if self._conversion.in_degrees:
            points = points.clip((-math.inf, -90), (math.inf, 90))
        edges = Segments(points, points[following], np.arange(len(sizes)).repeat(sizes))
        if self._conversion.in_degrees:
            take_short_ways(self._shapes, edges)
        return edges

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

    def _straightened(self, face: int, pieces: Segments, placed: Segments, radius: float) -> Iterator[Segments]:
        """The pieces that are near a face, in its cells, split until they are straight there."""
        drawn = Segments(
            to_face(self._world, face, placed.starts), to_face(self._world, face, placed.ends), placed.paths
        )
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
            true = to_face(self._world, face, self._placed(between))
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

    def _buffered(self, face: int, straight: Segments, radius: float, touches: bool) -> Iterator[tuple[int, Runs]]:
        """A planet's cells within `radius` cell widths of the segments of one face."""
        spacing, cells = math.sqrt(8 * _SCALLOP * max(radius, 10 * _SCALLOP)), self._width
        angle = min(radius * math.pi / (2 * cells), math.pi)
        for part in straight.divided(np.ceil(np.hypot(*(straight.ends - straight.starts).T) / spacing).clip(min=1)):
            part = part.where((np.abs(part.starts - (cells - 1) / 2) <= cells / 2 + _PLANET_SLACK).all(axis=1))
            centres = cells_to_directions(np.array(face), part.starts[:, 0], part.starts[:, 1], cells)
            for other in range(6):
                yield from ((other, runs) for runs in capped(other, cells, centres, part.paths, angle, touches))


def to_face(world: WorldFrame, face: int, placed: Floats) -> Floats:
    """A planet's directions as a face's fractional cells, which go on past its sides. A flat world's stay as given."""
    if not world.is_planet:
        return placed
    local = placed @ AXES[face].T
    depth = np.where(local[:, :1] > _LEAST_DEPTH, local[:, :1], np.nan)
    return np.asarray(tangent_to_cell(local[:, 1:] / depth, world.shape[-1]))


def _widened(segments: Segments, radius: float) -> Segments:
    """Rings, which overlap, round all that is within `radius` of each path."""
    if not len(segments.paths):
        return segments
    shapely, segments = shapely_module(), segments.where(np.argsort(segments.paths, kind="stable"))
    places = np.arange(len(segments.paths)) - segments.paths.searchsorted(segments.paths)
    firsts, slots = np.flatnonzero(is_first := places % _WIDENED_AT_ONCE == 0), is_first.cumsum() - 1
    lines = shapely.line_merge(shapely.multilinestrings(shapely.linestrings(np.stack(segments[:2], 1)), indices=slots))
    areas = shapely.buffer(np.where(shapely.is_empty(lines), shapely.points(segments.starts[firsts]), lines), radius)
    parts, owners = shapely.get_parts(areas, return_index=True)
    rings, polygons = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    paths = segments.paths[firsts[owners[polygons[ring[1:]]]]]
    return Segments(points[:-1], points[1:], paths).where(ring[:-1] == ring[1:])


def _split(segments: Segments, at: Floats) -> Segments:
    return joined([segments._replace(ends=at), segments._replace(starts=at)])


def joined(parts: Iterable[Segments]) -> Segments:
    return Segments(*map(np.concatenate, zip(*parts, strict=True)))
