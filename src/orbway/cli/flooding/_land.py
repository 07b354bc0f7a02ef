"""The ground that a flood runs over: its gaps and pits, and the barriers, buildings, bridges and culverts on it."""

import math
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Bools
from orbway.base._errors import FormatError, InvalidValueError
from orbway.cli._features import FeatureFile, shapes_on
from orbway.cli._output import counted, metres, note, working
from orbway.cli._places import Cell, place_at
from orbway.cli._world_options import WorldSource
from orbway.cli.flooding._options import FloodOptions
from orbway.files.vector._shapes import LINE, POINT, Shapes
from orbway.store._tiles import Tile
from orbway.world._conditioning import breach_pits, fill_gaps
from orbway.world._world import World
from orbway.world.shapes._cells import as_cells, cells_by_feature, numbers_in
from orbway.world.shapes._placing import as_places

_LARGEST_CULVERT = 50
"""Metres. Asset registers often give sizes in millimetres."""
_LOWEST_BRIDGE = 0.5
"""Metres. A DEM with less room under a bridge likely has its deck in place of the river's bed."""


class Culvert(NamedTuple):
    a: Cell
    b: Cell
    width: float
    height: float


class Land:
    """It changes the world."""

    def __init__(self, world: World, source: WorldSource, options: FloodOptions, layers: list[FeatureFile]) -> None:
        self._world, self._source, self._options = world, source, options
        self._is_mended = not (options.raw_dem or source.real is False or world.is_planet or world.is_voxel)
        self.mended: dict[str, Any] = {"gap_cells": 0, "pits": 0, "cut_cells": 0, "deepest_cut": 0.0}
        if self._is_mended:
            self._fill_gaps()
        # A bridge is a road too, so that it crosses a river that is a barrier.
        bridges = [FeatureFile("road", path, 0.0, None, None) for path in options.bridges or []]
        source.lay(world, layers + bridges, lets_water_pass=True)
        for path in options.buildings or []:
            world.paint(as_cells(world, shapes_on(world, path, source.vector_crs)[1]), Tile.WALL)
        self.culverts = self._culverts()

    def finish(self, outlets: list[Cell], has_open_edges: bool) -> None:
        """Breach the pits, but not those that drain at `outlets`, and then span the rivers."""
        if self._is_mended:
            with working("Breaching pits"):
                self._breach(outlets + [end for culvert in self.culverts for end in culvert[:2]], has_open_edges)
        for path in self._options.bridges or []:
            self._add_bridges(path)

    def _fill_gaps(self) -> None:
        world, ground = self._world, self._world.ground()
        heights, is_wide = fill_gaps(ground)
        if (filled := np.isnan(ground) & ~np.isnan(heights)).any():
            world.set_ground(filled, heights[filled].astype(np.float32))
            if is_wide.any():
                world.set_friction(is_wide, math.inf)
            if world.sea_level is not None and (heights[filled] < world.sea_level).any():
                world.fill_sea(world.sea_level)
        self.mended["gap_cells"] = np.count_nonzero(filled)

    def _breach(self, outlets: list[Cell], has_open_edges: bool) -> None:
        world, depths = self._world, self._world.water_depth()
        is_outlet: Bools = depths > 0
        for x, y, _ in [*outlets, *world.drains]:
            is_outlet[y - world.origin[1], x - world.origin[0]] = True
        surface = world.ground() + depths
        heights, pits = breach_pits(surface, np.isin(world.tile(), (Tile.WALL, Tile.DOOR)), is_outlet, has_open_edges)
        if pits:
            is_cut = heights < surface
            world.set_ground(is_cut, heights[is_cut])
            deepest = (surface - heights)[is_cut].max()
            self.mended |= {"pits": pits, "cut_cells": np.count_nonzero(is_cut), "deepest_cut": deepest}

    def _add_bridges(self, path: str) -> None:
        world, crs = self._world, self._source.vector_crs
        shapes, indices, _ = shapes_on(world, path, crs)
        decks = shapes_on(world, path, crs, columns=["deck"])[2][0] if "deck" in _headings(shapes) else None
        cells = as_cells(world, indices)
        is_free = ~np.isnan(world.ground(cells)) & (world.tile(cells) != Tile.WALL)
        if not is_free.any():
            return
        world.add_bridge(cells[is_free], None if decks is None else decks[is_free])
        room = world.bridges
        blocked = [
            feature + 1
            for feature, span in cells_by_feature(world, shapes).items()
            if max(room.get((*cell, 0), 0) for cell in span.tolist()) < _LOWEST_BRIDGE
        ]
        if blocked:
            note(
                f"{path} has {counted(len(blocked), 'bridge')} less than {metres(_LOWEST_BRIDGE)} above the ground, "
                f"first feature {blocked[0]}. If the DEM has a deck, it dams the river: give that one as --culverts."
            )

    def _culverts(self) -> list[Culvert]:
        """Those between the same two cells become one, with the area of all."""
        joined: dict[tuple[Cell, ...], tuple[float, float]] = {}
        for path in self._options.culverts or []:
            for a, b, width, height in self._read_culverts(path):
                area, tallest = joined.get(ends := tuple(sorted((a, b))), (0.0, 0.0))
                joined[ends] = area + width * height, max(tallest, height)
        return [Culvert(a, b, area / height, height) for (a, b), (area, height) in joined.items()]

    def _read_culverts(self, path: str) -> list[Culvert]:
        world, culverts, outside = self._world, [], 0
        shapes = shapes_on(world, path, self._source.vector_crs)[0]
        if len(others := shapes.features[shapes.kinds != LINE]):
            raise FormatError(f"{path}, feature {others.min() + 1} isn't a line from a culvert's inlet to its outlet.")
        if not len(shapes.points):
            return []
        lasts = np.cumsum(shapes.sizes) - 1
        ends = shapes.points[np.column_stack([lasts + 1 - shapes.sizes, lasts]).ravel()]
        system, points = as_places(world, shapes._replace(points=ends, kinds=np.full(len(lasts), POINT)))
        columns = shapes.features + 1, points.reshape(-1, 2, 2), _sizes(shapes), _barrels(shapes)
        for feature, pair, size, barrels in zip(*columns, strict=True):
            subject = f"{path}, feature {feature}"
            if not 0 < min(size) <= max(size) <= _LARGEST_CULVERT:
                raise FormatError(
                    f"{subject} measures {max(size) if min(size) > 0 else min(size):g}, but a culvert's size is in "
                    f"metres, above 0 and at most {_LARGEST_CULVERT}."
                )
            if barrels < 1 or barrels % 1:
                raise FormatError(f"{subject} has {barrels:g} barrels, but a culvert has a whole number, from 1.")
            try:
                a, b = (place_at(world, system, point.tolist(), 0, subject).cell for point in pair)
            except InvalidValueError:
                outside += 1
                continue
            if a == b:
                raise InvalidValueError(
                    f"{subject} begins and ends in one cell of {metres(world.cell_size)}. Draw it right through its "
                    "embankment, or give a smaller --cell-size."
                )
            for end in a, b:
                if world.tile(end) in (Tile.WALL, Tile.ROCK):
                    raise InvalidValueError(f"{subject} ends in a building, or where the map has no data.")
            culverts.append(Culvert(a, b, barrels * size[0], size[1]))
        if outside:
            note(f"{path} has {counted(outside, 'culvert')} with an end off the map, left out.")
        return culverts


def _headings(shapes: Shapes) -> set[str]:
    return {heading.casefold() for heading in shapes.columns}


def _is_stated(shapes: Shapes, column: str) -> Bools:
    """For each path. Registers leave a field that doesn't apply empty, or 0."""
    values = next((values for heading, values in shapes.columns.items() if heading.casefold() == column), None)
    if values is None:
        return np.zeros(len(shapes.features), np.bool_)
    return np.array([values[at] not in (None, "", 0) and values[at] == values[at] for at in shapes.features])


def _barrels(shapes: Shapes) -> list[float]:
    barrels, is_stated = np.ones(len(shapes.features)), _is_stated(shapes, "barrels")
    barrels[is_stated] = numbers_in(shapes._replace(features=shapes.features[is_stated]), "barrels")
    return list(barrels.tolist())


def _sizes(shapes: Shapes) -> list[tuple[float, float]]:
    """Each path's width and height. A pipe is a box of its own height and area."""
    headings = _headings(shapes)
    is_pipe, sizes = np.zeros(len(shapes.features), np.bool_), np.empty((len(shapes.features), 2))
    if "diameter" in headings:
        is_pipe = _is_stated(shapes, "diameter") | ("width" not in headings)
    elif not {"width", "height"} <= headings:
        raise FormatError(f"{shapes.name} needs the columns 'width' and 'height', or 'diameter', in metres.")
    pipes, boxes = (shapes._replace(features=shapes.features[chosen]) for chosen in (is_pipe, ~is_pipe))
    sizes[is_pipe] = np.outer(numbers_in(pipes, "diameter"), (math.pi / 4, 1))
    sizes[~is_pipe] = np.column_stack([numbers_in(boxes, "width"), numbers_in(boxes, "height")])
    return [(width, height) for width, height in sizes.tolist()]
