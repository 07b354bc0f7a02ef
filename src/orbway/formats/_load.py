"""Handing a file to its reader."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ParamSpec, Protocol, cast

from orbway.base._errors import FormatError, InapplicableOptionError, LimitError
from orbway.base._messages import keyword
from orbway.files._files import PathLike, checked_path
from orbway.files._options import OVERLAYS, Options, checked_options
from orbway.formats import _movingai, _text
from orbway.formats._detection import format_of
from orbway.formats._opening import (
    GRID_FORMAT_OPTIONS,
    MAIN,
    OWN_NODATA,
    is_raster,
    is_xarray,
    open_grid,
    open_overlay,
    open_overlays,
    settled,
)
from orbway.formats.raster import _npy
from orbway.formats.raster._dataset import closing_datasets
from orbway.formats.raster._layers import GRID_OPTIONS, faces_to_world, grid_to_world
from orbway.formats.raster._paging import windows
from orbway.world._construction import PagedRaster
from orbway.world._core import checked_gravity, core_of
from orbway.world._world import World

_LOWEST_DRY_LAND = -500


_P = ParamSpec("_P")


class _Load(Protocol[_P]):
    def __call__(self, path: PathLike | Any, *args: _P.args, **options: _P.kwargs) -> Any: ...


def _taking(options: Callable[_P, Options]) -> Callable[[Any], _Load[_P]]:
    """Give a function the fields of Options for its keywords, in type checkers and in `help`."""

    def typed(function: Any) -> _Load[_P]:
        own = inspect.signature(function)
        keywords = inspect.signature(options).parameters.values()
        function.__signature__ = own.replace(parameters=[own.parameters["path"], *keywords])
        return cast(_Load[_P], function)

    return typed


@_taking(Options)
def load(path: PathLike | Any, **options: Any) -> Any:
    """Read a World from a map's file, or a World or a Simulation from a file that `save` wrote.

    Maps are elevation rasters, PNG, .npy and CSV grids, Tiled and Moving AI maps, and text drawings. A raster
    of the whole globe becomes a planet. An option that doesn't apply to the file is refused. In place of a path,
    a raster may be an xarray DataArray or an open rasterio dataset.

    - kind: "costs", "friction" or "heights". By default, .npy and CSV files hold costs and other grids hold heights.
      `height_scale`, `height_offset`, `costs` and `friction` imply heights.
      "voxels" reads a .npy file as `World.from_voxels` does an array, with `cell_size` or `level_height` for its size.
    - radius, cells: a planet's radius in metres, and the cells along each of its faces. Past 10⁸ in all, it is lazy.
    - cell_size: a flat world's cell width in metres. A raster with coordinates is resampled to it.
    - height_scale, height_offset: metres are value * height_scale + height_offset.
    - bounds: (west, south, east, north), the part to read, in the file's own coordinates. In degrees it may cross the
      antimeridian. Without coordinates it is (x0, y0, x1, y1) in cells, ends excluded, and cells keep their numbers.
    - costs: a second grid, as a path, an array or such a raster, to lay over the heights.
    - cost_scale, cost_table: multiply costs and round them, or look up each land-cover class in a dict.
    - friction, friction_table: a grid of real factors to lay over the heights, and the factor of each class.
    - cost_nodata, friction_nodata: a value that marks missing data in `costs` or `friction`.
    - nodata: the same for the main grid. Without `friction_nodata`, one of 0 or less serves the friction too; one from
      -500 to 0 that the friction holds serves it alone, since real ground lies there.
    - crs: overrides the coordinate system: "EPSG:4326", WKT, a PROJ string, or "metres" for a plain grid.
    - band, variable: the band, from 1, and the variable of a NetCDF file or an xarray Dataset, as "z" or "surface/z".
    - decimal, encoding: "." or "," in CSV and ESRI ASCII, and the encoding of a text file.
    - solid_layers, cost_layers: the names of Tiled layers that are walls, and a dict of layers' costs.
    - solid_property: the name of a Tiled property that marks walls, such as "collides".
    - collision_shapes: whether the collision shapes of Tiled's tiles are walls.
    - object_costs: whether the `cost` of Tiled's objects is one of movement, or the game's own, such as a price.
    - legend: further characters of a text map, as for `parse_map`.
    - levels, level_height, sea_level, real, gravity: as for the constructors of World.
    - heights, voxels, threads: the function of a saved lazy planet, and the threads of a saved simulation.
    - memory_budget: the bytes that a raster's world may take. A flat one that needs more is read by window.
      For a saved lazy world it replaces the saved budget.
    - allow_network: whether a file such as a VRT may fetch its data from the addresses in it.
    - max_cells, max_bytes: the limits on a world's cells and on what is read or unpacked. Unless they are given, a flat
      raster past them is read by window.
    """
    file, checked = "This raster" if is_raster(path) else checked_path("path", path), checked_options(options)
    gravity, checked = checked_gravity(checked.gravity), replace(checked, gravity=None)
    try:
        loaded = _read(file, checked) if isinstance(file, Path) else _read_grids(path, "raster", "a raster", checked)
        if gravity is not None:
            if not isinstance(loaded, World):
                raise InapplicableOptionError("gravity", str(file))
            core_of(loaded).gravity = gravity
        return loaded
    except OverflowError:
        raise FormatError(f"{file} has sizes or heights that are too large to work with.") from None
    except MemoryError:
        raise LimitError(
            f"{file} doesn't fit in memory. Read a part with "
            + keyword("bounds")
            + ", or give fewer "
            + keyword("cells")
            + "."
        ) from None


def _read(path: Path, options: Options) -> Any:
    match form := format_of(path):
        case "archive":
            from orbway.formats._archive import read_archive

            return read_archive(path, options)
        case "tiled":
            from orbway.formats.tiled._map import read_tiled

            return read_tiled(path, options)
        case "movingai":
            return _movingai.read_map(path, options)
        case "text":
            return _text.read_drawing(path, options)
        case "npy" if options.kind == "voxels":
            from orbway.formats._voxels import read_voxels

            return read_voxels(path, options)
    return _read_grids(path, form, str(path), options)


def _read_grids(source: Any, form: str, name: str, options: Options) -> Any:
    if options.kind == "voxels":
        raise FormatError(
            keyword("kind", "voxels") + f" is for .npy files, and {name} is none. Save the array with np.save."
        )
    laid_over = options.given(OVERLAYS)
    overlay_options = {"decimal", "encoding", *(OWN_NODATA[each] for each in laid_over)} if laid_over else set()
    options.allow_only(GRID_OPTIONS | GRID_FORMAT_OPTIONS[form] | overlay_options, name)
    source, options = settled(source, options)
    copies = {option: settled(each, Options(), False)[0] for option, each in laid_over.items() if is_xarray(each)}
    options = replace(options, **copies)
    with closing_datasets() as opened:
        options = _with_nodata_assigned(options)
        if form == "npy" and _npy.open_array(source).ndim == 3:
            return faces_to_world(name, _npy.open_faces(source, options), open_overlays(options), options)
        sources = {MAIN: source, **options.given(OVERLAYS)}
        grid, overlays = open_grid(MAIN, source, options), open_overlays(options)
        if grid.placement is None and grid.transform and not options.given({"cell_size", "radius"}):
            # The GeoTIFF of a world without a map keeps the size of its cells.
            options = replace(options, cell_size=grid.transform[0])
        world = grid_to_world(grid, overlays, options)
    if isinstance(paged := core_of(world).heights, PagedRaster):
        from orbway.formats._recipes import origin_of, with_recipe

        origin = origin_of(sources, {MAIN: grid, **overlays}, options, opened)
        core_of(world).page_from(with_recipe(paged, origin))
    return world


def _with_nodata_assigned(options: Options) -> Options:
    """`nodata` is the main grid's, but a value that no friction can have marks that too, unless it has its own.

    Real ground lies at 0 m and a little below, so such a value is the friction's alone if the friction holds it.
    """
    if options.friction is None or options.friction_nodata is not None or options.nodata is None or options.nodata > 0:
        return options
    shared = replace(options, friction_nodata=options.nodata)
    if options.nodata < _LOWEST_DRY_LAND:
        return shared
    grid = open_overlay("friction", options.friction, options).stored
    parts = (grid.read(*window) for window in windows(f"Checking {grid.name}", grid.height, grid.width))
    return replace(shared, nodata=None) if any((part == options.nodata).any() for part in parts) else options
