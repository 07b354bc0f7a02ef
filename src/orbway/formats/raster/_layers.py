"""Making a world of a grid of heights, of costs or of friction, or of several laid over one another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import FormatError, InapplicableOptionError, InvalidValueError, LimitError
from orbway.base._messages import keyword
from orbway.files._options import DEFAULT_MAX_CELLS, HEIGHT_OPTIONS, OVERLAYS, WORLD_OPTIONS, Options
from orbway.formats.raster._crs import with_coordinates_settled
from orbway.formats.raster._frame import Frame
from orbway.formats.raster._globe import globe_of, is_global, on_faces, place_on_faces, whole_globe
from orbway.formats.raster._grid import Grid, with_holes
from orbway.formats.raster._paging import budget_for, paged
from orbway.formats.raster._region import cell_size_for, part_under, region_for, with_assumed_body
from orbway.formats.raster._values import Costs, Friction, Heights, Layer, Table
from orbway.formats.raster._windows import FIELDS, FlatRaster, Window
from orbway.geometry._crs import body_of
from orbway.geometry._georeference import Georeference
from orbway.geometry._shape import Shape
from orbway.world._construction import (
    DEFAULT_MEMORY_BUDGET,
    LAZY_ABOVE,
    MOST_CELLS,
    checked_budget,
    fits_whole,
    flat_shape,
    planet_shape,
)
from orbway.world._core import core_of
from orbway.world._world import World, make_world

_NEEDS = {"cost_scale": "costs", "cost_table": "costs", "friction_table": "friction"}
"""The kind of grid that each option is about."""
GRID_OPTIONS = (
    WORLD_OPTIONS | HEIGHT_OPTIONS | {*_NEEDS, "kind", "radius", "cells", "nodata", "crs", "bounds", "memory_budget"}
)
_LEVEL_HEIGHT = 2.0
_LAZY_REGION_ABOVE = 2**25
"""Cells of a planet that is mostly holes."""

Overlays = Mapping[str, Grid]
"""The grids that lie over the heights, by the option that names each."""


def grid_to_world(grid: Grid, overlays: Overlays, options: Options) -> World:
    laid_out = lay_out(grid, overlays, options)
    if isinstance(laid_out, FlatRaster):
        return _flat(laid_out, _with_reality(options, laid_out.region is not None))
    world, main = _planet(laid_out, _with_reality(options, True)), laid_out[0].grid
    if body := body_of(main.crs):
        core_of(world).addressing.georeference = Georeference.of_planet(body.crs().to_wkt(), main.crs.to_wkt())
    return world


def _with_reality(options: Options, is_placed: bool) -> Options:
    return replace(options, real=True) if is_placed and options.real is None else options


def lay_out(grid: Grid, overlays: Overlays, options: Options) -> FlatRaster | list[Layer]:
    """The cells of a flat world or the layers of a planet, with no value read yet."""
    grid = with_coordinates_settled(grid, options)
    if grid.placement is None and options.radius is not None:
        grid = _as_picture_of_planet(grid)
    overlays = {option: _aligned(option, overlay, grid, options) for option, overlay in overlays.items()}
    if options.bounds is not None:
        grid = grid.within(options.bounds)
        if grid.placement is None:
            overlays = {option: overlay.within(options.bounds) for option, overlay in overlays.items()}
    layers = _layers(grid, overlays, options)
    if is_global(grid):
        return layers
    if options.radius is not None and (grid.crs or not grid.in_degrees):
        raise InapplicableOptionError("radius", f"{grid.name}, a region whose size in metres is known")
    region = None
    if grid.placement is not None:
        frame = Frame(grid.placement, (grid.height, grid.width))
        grid = with_assumed_body(grid, options)
        overlays = {option: with_assumed_body(overlay, options) for option, overlay in overlays.items()}
        if (region := region_for(grid, options)) is None:
            for option, overlay in overlays.items():
                overlays[option] = part_under(option, overlay, frame) if overlay.crs == grid.crs else overlay
            return _layers(grid, overlays, options)
        overlays = {option: part_under(option, overlay, region.frame) for option, overlay in overlays.items()}
    if options.cells is not None:
        hint = (
            "For a picture of a whole planet, give " + keyword("radius") + " too"
            if grid.placement is None
            else "Give " + keyword("cell_size")
        )
        raise InvalidValueError(
            keyword("cells") + f" is for a planet, and {grid.name} makes a flat world. " + hint + "."
        )
    return FlatRaster(_layers(grid, overlays, options), region, options.sea_level)


def faces_to_world(name: str, faces: Array, overlays: Overlays, options: Options) -> World:
    """A planet from an array indexed [face, v, u]."""
    options.allow_only(GRID_OPTIONS - {"cells", "cell_size", "crs", "bounds"}, f"{name}, which holds a planet's faces")
    options.limit_cells(name, faces.size)
    if options.radius is None:
        raise InvalidValueError(
            f"{name} holds the six faces of a planet. Give its radius in metres with " + keyword("radius") + "."
        )
    cells = faces.shape[1]
    shape = _planet_shape(name, options.radius, cells, options)
    overlays = {
        option: with_coordinates_settled(overlay, options) if overlay.placement else _as_picture_of_planet(overlay)
        for option, overlay in overlays.items()
    }
    main, *others = _layers(Grid.of(name, faces[0], options, kind="costs"), overlays, options)
    over = on_faces(globe_of(others, options), others, cells) if others else Window()
    values = main.converted(with_holes(faces, options.nodata), place_on_faces)
    return _whole(name, shape, over._replace(**{FIELDS[type(main)]: values}), options)


def _layers(grid: Grid, overlays: Overlays, options: Options) -> list[Layer]:
    """What each grid holds, with the main one first."""
    kind = options.kind_or(grid.kind)
    if kind != "heights":
        for name in options.given(HEIGHT_OPTIONS - (OVERLAYS - {kind})):
            raise InvalidValueError(
                keyword(name) + " is for heights, and doesn't go with " + keyword("kind", kind) + "."
            )
    grids, layers = {kind: grid, **overlays}, list[Layer]()
    for name in options.given(_NEEDS):
        if (needed := _NEEDS[name]) not in grids:
            raise InvalidValueError(
                keyword(name) + f" needs {needed}, and {grid.name} is read as {kind}. "
                "Give " + keyword("kind", needed) + ", or a second file as " + keyword(needed) + "."
            )
    for held, each in grids.items():
        if held == "heights":
            scale = 1.0 if options.height_scale is None else options.height_scale
            layers.append(Heights(each, scale, options.height_offset or 0.0))
        elif held == "friction":
            layers.append(Friction(each, Table.of("friction", options.friction_table)))
        else:
            as_friction = (
                keyword("kind", "friction")
                if each is grid
                else keyword("friction") + " in place of " + keyword("costs")
            )
            if options.cost_table is not None:
                as_friction += " and " + keyword("friction_table")
            is_guess = each is grid and not (options.kind or options.cost_table)
            hint = " If the file holds heights, give " + keyword("kind", "heights") + "." if is_guess else ""
            layers.append(Costs(each, Table.of("cost", options.cost_table), options.cost_scale, as_friction, hint))
    return layers


def _as_picture_of_planet(grid: Grid) -> Grid:
    if abs(grid.width - 2 * grid.height) > 1:
        raise InvalidValueError(
            f"{grid.name} is {grid.width} x {grid.height}, but "
            + keyword("radius")
            + " needs a map of a whole planet, "
            "twice as wide as it is high."
        )
    placement = whole_globe(grid.width, grid.height)
    if grid.width == 2 * grid.height - 1 > 1:
        # Such a grid has its samples on the poles, and on both sides of the antimeridian.
        step = 180 / (grid.height - 1)
        placement = placement._replace(left=-180 - step / 2, top=90 + step / 2, step_x=step, step_y=step)
    return replace(grid, placement=placement, in_degrees=True)


def _aligned(option: str, overlay: Grid, grid: Grid, options: Options) -> Grid:
    """`overlay` in known coordinates: its own, or those of `grid` where it has none."""
    if overlay.placement is None or grid.placement is None:
        own, under = overlay.stored, grid.stored
        if (own.width, own.height) != (under.width, under.height):
            raise InvalidValueError(
                keyword(option) + f" is {own.width} x {own.height} and {grid.name} is {under.width} x {under.height}. "
                "Unless both have map coordinates, they must be the same size."
            )
        own = replace(under, name=own.name, read=own.read, locate=own.locate)
        return replace(grid, name=own.name, warp=grid.warp._replace(stored=own)) if grid.warp else own
    if not overlay.crs and not overlay.in_degrees:
        return replace(overlay, crs=grid.crs, in_degrees=grid.in_degrees).in_unit(grid.unit or 1)
    return with_coordinates_settled(overlay, replace(options, crs=None))


def _planet(layers: Sequence[Layer], options: Options) -> World:
    grid = layers[0].grid
    is_region = not is_global(grid)
    if options.cell_size is not None and (options.cells is not None or not is_region):
        raise InvalidValueError(
            keyword("cell_size")
            + f" is for a flat world, and {grid.name} makes a planet. Give "
            + keyword("cells")
            + "."
        )
    body = body_of(grid.crs)
    radius = options.radius or (body and body.radius)
    if not radius:
        raise InvalidValueError(
            f"{grid.name} is a whole planet and doesn't say how large. "
            "Give its radius in metres with " + keyword("radius") + " (Earth's is 6371000)."
        )
    cells = options.cells or max((grid.period or grid.width) // 4, 2)
    most_whole = LAZY_ABOVE if options.memory_budget else DEFAULT_MAX_CELLS
    if is_region:
        cell_size = options.cell_size or cell_size_for(grid)
        cells = options.cells or max(round(min(radius * math.pi / 2 / cell_size, MOST_CELLS + 1)), 2)
        most_whole = 0 if options.memory_budget else _LAZY_REGION_ABOVE
    if options.max_cells is None and 6 * cells**2 > most_whole:
        shape = planet_shape(radius, cells, options.levels, options.level_height or _LEVEL_HEIGHT)
        if options.memory_budget is None or not fits_whole(shape, checked_budget(options.memory_budget)):
            return _paged_planet(layers, shape, options)
    options.limit_cells(
        f"A planet of {grid.name}",
        6 * cells**2,
        "Give fewer " + keyword("cells") + " or a part with " + keyword("bounds"),
    )
    shape = _planet_shape(grid.name, radius, cells, options)
    return _whole(grid.name, shape, on_faces(globe_of(layers, options), layers, cells), options)


def _paged_planet(layers: Sequence[Layer], shape: Shape, options: Options) -> World:
    globe = globe_of(layers, options)
    _require_data(layers[0].grid.name, globe.ground.values if globe.ground else None, options)
    budget = options.memory_budget or DEFAULT_MEMORY_BUDGET
    return make_world(shape, globe, sea_level=options.sea_level, real=options.real, memory_budget=budget)


def _planet_shape(name: str, radius: float, cells: int, options: Options) -> Shape:
    shape = planet_shape(radius, cells, options.levels, options.level_height or _LEVEL_HEIGHT)
    if options.memory_budget is not None and not fits_whole(shape, checked_budget(options.memory_budget)):
        raise LimitError(
            f"A planet of {name} is held whole, and 6 x {cells} x {cells} cells don't fit "
            + keyword("memory_budget", options.memory_budget)
            + ". Raise that, or give fewer "
            + keyword("cells")
            + " or a part with "
            + keyword("bounds")
            + "."
        )
    return shape


def _flat(raster: FlatRaster, options: Options) -> World:
    budget, (height, width) = budget_for(raster, options), raster.shape
    cell_size = raster.region.cell_size if raster.region else options.cell_size or 1.0
    shape = flat_shape(width, height, cell_size, raster.origin, options.levels, options.level_height or _LEVEL_HEIGHT)
    if budget is None or fits_whole(shape, budget):
        world = _whole(raster.name, shape, raster.read_whole(), options)
    else:
        # A file whose values can't be read at all is refused now.
        raster.read(slice(1), slice(1))
        world = make_world(shape, paged(raster), sea_level=options.sea_level, real=options.real, memory_budget=budget)
    core_of(world).addressing.georeference = raster.region.georeference if raster.region else None
    return world


def _require_data(name: str, ground: Array | None, options: Options) -> None:
    if ground is not None and np.isnan(np.fmax.reduce(ground, None)):
        within = " within " + keyword("bounds") if options.bounds else ""
        raise FormatError(f"{name} has no data" + within + ": every cell is a hole.")


def _whole(name: str, shape: Shape, cells: Window, options: Options) -> World:
    _require_data(name, cells.ground, options)
    return make_world(
        shape, cells.ground, costs=cells.costs, friction=cells.friction, sea_level=options.sea_level, real=options.real
    )
