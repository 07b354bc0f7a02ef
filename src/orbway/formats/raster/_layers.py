"""Making a world of a grid of heights, a grid of costs, or one laid over the other."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from orbway import _checks
from orbway._arrays import Array, Bytes, Floats
from orbway._errors import FormatError, InvalidValueError
from orbway.formats._options import WORLD_OPTIONS, Options
from orbway.formats.raster._crs import body_of, with_coordinates_settled
from orbway.formats.raster._globe import as_global, in_degrees, sample_faces, whole_globe
from orbway.formats.raster._grid import Grid, with_holes
from orbway.formats.raster._region import frame_for, on_frame, part_under, with_assumed_body
from orbway.world._cost import BLOCKED, checked_costs
from orbway.world._world import World

_HEIGHT_OPTIONS = frozenset({"height_scale", "height_offset", "costs"})
_COST_OPTIONS = frozenset({"cost_scale", "cost_table"})
GRID_OPTIONS = WORLD_OPTIONS | _HEIGHT_OPTIONS | _COST_OPTIONS | {"kind", "radius", "cells", "nodata", "crs", "bounds"}
_PLANET_OPTIONS = WORLD_OPTIONS - {"cell_size", "sea_level"}

Sampler = Callable[[Grid, bool], Floats]
"""Gives a grid's value for each cell of the new world, interpolated or not."""


def grid_to_world(grid: Grid, overlay: Grid | None, options: Options) -> World:
    """`overlay` holds the costs that lie over the heights in `grid`."""
    grid = with_coordinates_settled(grid, options)
    if grid.placement is None and options.radius is not None:
        grid = _as_picture_of_planet(grid)
    if overlay is not None:
        overlay = _aligned(overlay, grid, options)
    if options.bounds is not None:
        grid = grid.within(options.bounds)
        if overlay is not None and overlay.placement is None:
            overlay = overlay.within(options.bounds)
    if globe := as_global(grid, options):
        return _planet(globe, overlay, options)
    if options.cells is not None:
        hint = "For a picture of a whole planet, give radius= too" if grid.placement is None else "Give cell_size="
        raise InvalidValueError(f"cells= is for a planet, and {grid.name} makes a flat world. {hint}.")
    if options.radius is not None and (grid.crs or not grid.in_degrees):
        raise InvalidValueError(f"radius= doesn't apply to {grid.name}, a region whose size in metres is known.")
    return _flat(with_assumed_body(grid, options), overlay, options)


def faces_to_world(name: str, faces: Array, overlay: Grid | None, options: Options) -> World:
    """A planet from an array indexed [face, v, u]."""
    options.allow_only(GRID_OPTIONS - {"cells", "cell_size", "crs", "bounds"}, f"{name}, which holds a planet's faces")
    options.limit_cells(name, faces.size)
    if options.radius is None:
        raise InvalidValueError(f"{name} holds the six faces of a planet. Give its radius in metres with radius=.")
    cells = faces.shape[1]
    # The array stands in for the values of a grid that has its name.
    grid = Grid(name, cells, cells, lambda *_: with_holes(faces, options), kind="costs")
    if overlay is not None and overlay.placement is None:
        overlay = _as_picture_of_planet(overlay)

    def sample(layer: Grid, blend: bool) -> Floats:
        return grid.values(options) if layer is grid else _on_faces(layer, options, cells, blend)

    return _make_planet(options.radius, cells, *_layers(grid, overlay, sample, options), options)


def holds_costs(usual_kind: str, options: Options) -> bool:
    """Whether the main grid is read as costs. An option that only heights take says that it isn't."""
    return (options.kind or ("heights" if options.given(_HEIGHT_OPTIONS) else usual_kind)) == "costs"


def _as_picture_of_planet(grid: Grid) -> Grid:
    if abs(grid.width - 2 * grid.height) > 1:
        raise InvalidValueError(
            f"{grid.name} is {grid.width} x {grid.height}, but radius= needs a map of a whole planet, "
            "twice as wide as it is high."
        )
    placement = whole_globe(grid.width, grid.height)
    if grid.width == 2 * grid.height - 1 > 1:
        # Such a grid has its samples on the poles, and on both sides of the antimeridian.
        step = 180 / (grid.height - 1)
        placement = placement._replace(left=-180 - step / 2, top=90 + step / 2, step_x=step, step_y=step)
    return replace(grid, placement=placement, in_degrees=True)


def _aligned(overlay: Grid, grid: Grid, options: Options) -> Grid:
    """`overlay` in known coordinates: its own, or those of `grid` where it has none."""
    if overlay.placement is None or grid.placement is None:
        if (overlay.width, overlay.height) != (grid.width, grid.height):
            raise InvalidValueError(
                f"costs= is {overlay.width} x {overlay.height} and {grid.name} is {grid.width} x {grid.height}. "
                "Unless both have map coordinates, they must be the same size."
            )
        return replace(overlay, placement=grid.placement, crs=grid.crs, in_degrees=grid.in_degrees)
    if not overlay.crs and not overlay.in_degrees:
        return replace(overlay, crs=grid.crs, in_degrees=grid.in_degrees)
    return with_coordinates_settled(overlay, replace(options, crs=None))


def _planet(grid: Grid, overlay: Grid | None, options: Options) -> World:
    if options.cell_size is not None:
        raise InvalidValueError(f"cell_size= is for a flat world, and {grid.name} makes a planet. Give cells=.")
    body = body_of(grid.crs)
    radius = options.radius or (body and body.radius)
    if not radius:
        raise InvalidValueError(
            f"{grid.name} is a whole planet and doesn't say how large. "
            "Give its radius in metres with radius= (Earth's is 6371000)."
        )
    cells = options.cells or max((grid.period or grid.width) // 4, 2)
    options.limit_cells(f"A planet of {grid.name}", 6 * cells**2, "Give fewer cells= or a part with bounds=")
    heights, costs = _layers(grid, overlay, lambda layer, blend: _on_faces(layer, options, cells, blend), options)
    return _make_planet(radius, cells, heights, costs, options)


def _on_faces(grid: Grid, options: Options, cells: int, blend: bool) -> Floats:
    if not (grid.in_degrees or (grid.crs and grid.crs.is_geographic)):
        if body_of(grid.crs) is None:
            raise InvalidValueError(f"{grid.name} has no coordinate system, so it can't be laid on a planet.")
        grid = in_degrees(grid, options)
    return sample_faces(replace(grid, in_degrees=True), options, cells, blend)


def _make_planet(radius: float, cells: int, heights: Floats | None, costs: Bytes | None, options: Options) -> World:
    ground = np.zeros((6, cells, cells)) if heights is None else heights
    world = World.planet(radius, cells, heights=ground, **options.given(_PLANET_OPTIONS))
    if costs is not None:
        world.set_cost(np.ones(costs.shape, bool), costs)
    # The sea comes last, or walls would push it aside.
    return world._with_sea(options.sea_level)


def _flat(grid: Grid, overlay: Grid | None, options: Options) -> World:
    options.limit_cells(grid.name, grid.width * grid.height, "Read a part with bounds=")
    arguments, georeference = options.given(WORLD_OPTIONS), None
    if grid.placement is None:
        heights, costs = _layers(grid, overlay, lambda layer, _: layer.values(options), options)
        arguments["origin"] = grid.origin
    else:
        frame = frame_for(grid, options)
        overlay = overlay and part_under(with_assumed_body(overlay, options), frame)
        heights, costs = _layers(grid, overlay, lambda layer, blend: on_frame(layer, frame, options, blend), options)
        arguments["cell_size"], georeference = frame.cell_size, frame.georeference
    if costs is not None:
        world = World.from_costs(costs, heights=heights, **arguments)
    else:
        assert heights is not None
        world = World.flat(heights.shape[1], heights.shape[0], heights=heights, **arguments)
    world._addressing.georeference = georeference
    return world


def _layers(grid: Grid, overlay: Grid | None, sample: Sampler, options: Options) -> tuple[Floats | None, Bytes | None]:
    """The heights and the costs of the new world's cells."""
    for_heights, for_costs = options.given(_HEIGHT_OPTIONS), options.given(_COST_OPTIONS)
    if holds_costs(grid.kind, options):
        for name in for_heights:
            raise InvalidValueError(f'{name}= is for heights, and doesn\'t go with kind="costs".')
        hint = "" if options.kind or options.cost_table else ' If the file holds heights, give kind="heights".'
        return None, _costs(grid, sample(grid, False), options, hint)
    if overlay is None:
        for name in for_costs:
            raise InvalidValueError(
                f"{name}= needs costs, and {grid.name} is read as heights. "
                'Give kind="costs", or a second file as costs=.'
            )
    heights = sample(grid, True)
    with np.errstate(over="ignore", invalid="ignore"):
        heights *= 1.0 if options.height_scale is None else options.height_scale
        heights += options.height_offset or 0.0
    heights[np.isinf(heights)] = np.nan
    if np.isnan(heights).all():
        raise FormatError(
            f"{grid.name} has no data{' within bounds=' if options.bounds else ''}: every cell is a hole."
        )
    return heights, None if overlay is None else _costs(overlay, sample(overlay, False), options, "")


def _costs(grid: Grid, values: Floats, options: Options, hint: str) -> Bytes:
    if options.cost_table is not None:
        values = _looked_up(grid.name, values, options.cost_table)
    values[np.isnan(values)] = BLOCKED
    try:
        return checked_costs("costs", values, options.cost_scale)
    except InvalidValueError as error:
        found = re.match(r"costs\[([\d, ]+)\] is (.*)", str(error))
        if found is None:
            raise
        *_, row, column = map(int, found[1].split(","))
        row, column = row + grid.origin[1], column + grid.origin[0]
        if options.cost_table is not None:
            where = "cost_table="
        elif values.ndim == 3 or grid.placement is not None:
            where = grid.name
        else:
            where = f"{grid.name}, {grid.locate(row, column) if grid.locate else f'cell ({column}, {row})'}"
        raise FormatError(f"{where} holds {found[2]}{hint}") from None


def _looked_up(name: str, classes: Floats, table: Mapping[Any, Any]) -> Floats:
    """The cost of each land-cover class. None in the table is a wall."""
    costs = {
        _checks.number("a class in cost_table", key): BLOCKED if cost is None or cost == np.inf else cost
        for key, cost in table.items()
    }
    known = ~np.isnan(classes)
    present, which = np.unique(classes[known], return_inverse=True)
    if missing := [f"{key:g}" for key in present.tolist() if key not in costs]:
        listed = ", ".join(missing[:12]) + (f" and {len(missing) - 12:,} more" if len(missing) > 12 else "")
        raise InvalidValueError(f"cost_table= has no cost for class {listed} of {name}. A cost of 0 makes a wall.")
    found = [_checks.number(f"the cost of class {key:g} in cost_table", costs[key]) for key in present.tolist()]
    classes[known] = np.array(found)[which]
    return classes
