"""Telling a file's format, and handing it to its reader."""

import codecs
import inspect
import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, Protocol, cast

import numpy as np

from orbway.base import _checks
from orbway.base._errors import FormatError, InvalidValueError, LimitError
from orbway.base._messages import keyword
from orbway.formats import _movingai, _text
from orbway.formats._files import PathLike, checked_path, normalized, read_start
from orbway.formats._options import LIMITS, OVERLAYS, Options, checked_options
from orbway.formats.raster import _esri_ascii, _gdal, _npy, _png, _zip
from orbway.formats.raster._dataset import Dataset, closing_datasets
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._layers import GRID_OPTIONS, faces_to_world, grid_to_world, lay_out
from orbway.formats.raster._paging import windows
from orbway.formats.raster._stamp import Stamp
from orbway.formats.tables import _csv_grid
from orbway.world._construction import PagedRaster
from orbway.world._core import core_of

_BY_SUFFIX = {
    ".orbway": "archive",
    ".npy": "npy",
    ".csv": "csv",
    ".tsv": "csv",
    ".tmx": "tiled",
    ".tmj": "tiled",
    ".json": "tiled",
}
_TEXT_SUFFIXES = (".txt", ".text", ".map")
_NOT_MAPS = {
    r"\.scen": "a list of scenarios, which 'orbway scen' checks. The map is the .map file",
    r"\.(tsx|tsj|tx|tj)": "a Tiled tileset or template. The map is the .tmx or .tmj file",
    r"\.(xlsx?|ods)": "a workbook. Save the sheet as CSV",
    r"\.npz": "a bundle of arrays. Save the one array as .npy",
    r"\.(geojson|shp|gpx|kml)": "vector data, not a grid",
}
_LDTK = "an LDtk project or level, which Orbway doesn't read. In LDtk, turn on the export of Tiled maps"
_OGMO = "an Ogmo Editor project or level, which Orbway doesn't read. Export the grid as CSV"
_UNREAD_SUFFIXES = {
    r"\.ldtkl?": _LDTK,
    r"\.(ogmo|oel|oep)": _OGMO,
    r"\.(tscn|tres)": "a Godot scene or resource, which Orbway doesn't read. Export the grid as CSV or PNG",
    r"\.(unity|prefab|asset)": "a Unity scene or asset, which Orbway doesn't read. Export the grid as CSV or PNG",
    r"\.(umap|uasset)": "an Unreal level or asset, which Orbway doesn't read. Export the heightmap as PNG",
    r"\.yyp?": "a GameMaker project or room, which Orbway doesn't read. Export the grid as CSV",
    r"\.(mca|mcr|schem|schematic)": "a Minecraft region, which Orbway doesn't read. Export a heightmap as PNG",
    r"\.(obj|fbx|gltf|glb|stl|ply|dae|blend)": "a 3D model, not a grid. Export a heightmap as PNG or GeoTIFF",
    r"\.(las|laz|e57)": "a point cloud, not a grid. Make a GeoTIFF of it, as with PDAL",
    r"\.(osm|pbf|dxf|dwg|fgb|kmz|gpkg|gdb)": "vector data, not a grid",
    r"\.(raw|r16|r32)": "raw numbers that don't state their size. Save them as a 16-bit PNG or as .npy",
    r"\.(exr|psd|xcf|ase|aseprite)": "a picture of a kind that Orbway doesn't read. Save it as PNG or TIFF",
    r"\.(mat|rds|rdata|pkl|parquet)": "another program's data, which Orbway doesn't read. Save the grid as CSV or .npy",
    r"\.(gz|bz2|xz|7z|rar|tar|tgz)": "an archive. Unpack it, and give the map that is inside",
    r"\.(prj|tfw|pgw|jgw|wld)": "a side file that places a raster. Give the raster itself",
}
"""GDAL reads some files with these endings, so it is asked first."""
_UNREAD_JSON = {
    rb'"(fileType|app)"\s*:\s*"LDtk|"jsonVersion"\s*:': _LDTK,
    rb'"ogmoVersion"\s*:': _OGMO,
    rb'"type"\s*:\s*"(FeatureCollection|Feature|Topology)"': "vector data, not a grid",
}
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ZIP_MAGIC = b"PK\x03\x04"
_GRID_FORMAT_OPTIONS = {
    "npy": set(),
    "csv": {"decimal", "encoding"},
    "ascii": {"decimal", "encoding"},
    "png": {"band"},
    "raster": _gdal.OPTIONS,
    "zip": _gdal.OPTIONS | {"decimal", "encoding"},
}
_OWN_NODATA = {"costs": "cost_nodata", "friction": "friction_nodata"}
_MAIN = "path"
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
    - radius, cells: a planet's radius in metres, and the cells along each of its faces. Past 10⁸ in all, it is lazy.
    - cell_size: a flat world's cell width in metres. A raster with coordinates is resampled to it.
    - height_scale, height_offset: metres are value * height_scale + height_offset.
    - bounds: (west, south, east, north), the part to read, in the file's own coordinates.
    - costs: a second grid, as a path, an array or such a raster, to lay over the heights.
    - cost_scale, cost_table: multiply costs and round them, or look up each land-cover class in a dict.
    - friction, friction_table: a grid of real factors to lay over the heights, and the factor of each class.
    - cost_nodata, friction_nodata: a value that marks missing data in `costs` or `friction`.
    - crs, nodata, band, variable, decimal, encoding: say what the file leaves open.
    - solid_layers, cost_layers: the names of Tiled layers that are walls, and a dict of layers' costs.
    - solid_property: the name of a Tiled property that marks walls, such as "collides".
    - collision_shapes: whether the collision shapes of Tiled's tiles are walls.
    - legend: further characters of a text map, as for `parse_map`.
    - levels, level_height, sea_level, real: as for the constructors of World.
    - heights, threads: the function of a saved lazy planet, and the threads of a saved simulation.
    - memory_budget: the bytes that a raster's world may take. A flat one that needs more is read by window.
    - allow_network: whether a file such as a VRT may fetch its data from the addresses in it.
    - max_cells, max_bytes: the limits on a world's cells and on what is read or unpacked. Unless they are given, a flat
      raster past them is read by window.
    """
    file, checked = "This raster" if _is_raster(path) else checked_path("path", path), checked_options(options)
    try:
        return _read(file, checked) if isinstance(file, Path) else _read_grids(path, "raster", "a raster", checked)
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
    match form := _format_of(path):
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
    return _read_grids(path, form, str(path), options)


def _read_grids(source: Any, form: str, name: str, options: Options) -> Any:
    laid_over = options.given(OVERLAYS)
    overlay_options = {"decimal", "encoding", *(_OWN_NODATA[each] for each in laid_over)} if laid_over else set()
    options.allow_only(GRID_OPTIONS | _GRID_FORMAT_OPTIONS[form] | overlay_options, name)
    source, options = _settled(source, options)
    copies = {option: _settled(each, Options(), False)[0] for option, each in laid_over.items() if _is_xarray(each)}
    options = replace(options, **copies)
    with closing_datasets() as opened:
        options = _with_nodata_assigned(options)
        if form == "npy" and _npy.open_array(source).ndim == 3:
            return faces_to_world(name, _npy.open_faces(source, options), _overlays(options), options)
        sources = {_MAIN: source, **options.given(OVERLAYS)}
        grid, overlays = open_grid(_MAIN, source, options), _overlays(options)
        if grid.placement is None and grid.transform and not options.given({"cell_size", "radius"}):
            # The GeoTIFF of a world without a map keeps the size of its cells.
            options = replace(options, cell_size=grid.transform[0])
        world = grid_to_world(grid, overlays, options)
    if isinstance(paged := core_of(world).heights, PagedRaster):
        _remember(paged, sources, {_MAIN: grid, **overlays}, options, opened)
    return world


def _remember(
    paged: PagedRaster, sources: dict[str, Any], grids: dict[str, Grid], options: Options, opened: list[Dataset]
) -> None:
    """For its pickle: the files that are read as they are needed, and the values of the other grids."""
    from orbway.formats._recipes import Origin, remember

    stamps = {stamp for dataset in opened for stamp in dataset.stamps if not _zip.is_unpacked(stamp.path)}
    for option, source in sources.items():
        if _is_raster(source):
            continue
        path = checked_path(option, source).absolute() if isinstance(source, str | os.PathLike) else None
        form = path and _format_of(path)
        if path and (form in ("raster", "npy", "zip") or (form == "png" and grids[option].placement)):
            sources[option], file = path, _zip.archive_of(path) or path
            stamps |= {Stamp.of(file)} if file.is_file() else set()
        else:
            sources[option] = grids[option]
    tables: dict[str, Any] = {
        name: dict(table) for name, table in options.given({"cost_table", "friction_table"}).items()
    }
    remember(paged, Origin(sources, replace(options, costs=None, friction=None, **tables), sorted(stamps)))


def raster_from_recipe(recipe: dict[str, Any]) -> PagedRaster:
    """The raster of a pickled lazy world."""
    from orbway.formats._recipes import from_recipe

    def laid_out(origin: Any) -> Any:
        options = replace(origin.options, **{key: each for key, each in origin.sources.items() if key != _MAIN})
        with closing_datasets():
            return lay_out(open_grid(_MAIN, origin.sources[_MAIN], options), _overlays(options), options)

    return from_recipe(recipe, laid_out)


def _with_nodata_assigned(options: Options) -> Options:
    """`nodata` is the main grid's, but a value that no friction can have marks that too, unless it has its own.

    Real ground lies at 0 m and a little below, so such a value is the friction's alone if the friction holds it.
    """
    if options.friction is None or options.friction_nodata is not None or options.nodata is None or options.nodata > 0:
        return options
    shared = replace(options, friction_nodata=options.nodata)
    if options.nodata < _LOWEST_DRY_LAND:
        return shared
    grid = _overlay("friction", options.friction, options).stored
    parts = (grid.read(*window) for window in windows(f"Checking {grid.name}", grid.height, grid.width))
    return replace(shared, nodata=None) if any((part == options.nodata).any() for part in parts) else options


def _is_xarray(source: object) -> bool:
    return _comes_from(source, "xarray", "DataArray", "Dataset", "DataTree")


def _is_raster(source: object) -> bool:
    return _is_xarray(source) or _comes_from(source, "rasterio._base", "DatasetBase")


def _comes_from(source: object, module: str, *classes: str) -> bool:
    """A module that nobody has imported has made no objects."""
    return isinstance(source, tuple(getattr(sys.modules.get(module), name, ()) for name in classes))


def _settled(source: Any, options: Options, is_main: bool = True) -> tuple[Any, Options]:
    """What to read in place of an object: a copy of one band of a DataArray, or the file behind some datasets."""
    if _is_xarray(source):
        from orbway.formats.raster._xarray import plane_of

        return plane_of(source, options, is_main), options
    return (_is_raster(source) and _gdal.file_behind(source, options)) or (source, options)


def open_grid(name: str, source: Any, options: Options, is_main: bool = True) -> Grid:
    """The grid of a file's path, a DataArray or an open dataset, which messages call by the argument's `name`."""
    source, options = _settled(source, options, is_main)
    if isinstance(source, Grid):
        return source
    if _is_xarray(source):
        from orbway.formats.raster._xarray import open_plane

        return open_plane(source, options)
    if _is_raster(source):
        return _gdal.open_dataset(source, options, is_main)
    path = checked_path(name, source)
    return _open_grid(path, _format_of(path), options, is_main)


def _format_of(path: Path) -> str:
    """By content where that tells, and otherwise by the end of the name."""
    if os.path.isdir(path):
        return "raster"
    if _zip.archive_of(path) not in (None, path):
        return "zip"
    start, suffix = read_start(path), path.suffix.lower()
    if not start:
        raise FormatError(f"{path} is empty.")
    for suffixes, nature in _NOT_MAPS.items():
        if re.fullmatch(suffixes, suffix):
            raise FormatError(f"{path} is {nature}.")
    if start.startswith(_ZIP_MAGIC) and b"orbway.json" in start[:64]:
        return "archive"
    if suffix == ".zip":
        return "raster" if _gdal.opens(path) else "zip"
    if start.startswith(_npy.MAGIC):
        return "npy"
    if start.startswith(_png.MAGIC):
        return "png"
    for signature, nature in _UNREAD_JSON.items():
        if suffix == ".json" and re.search(signature, start):
            raise FormatError(f"{path} is {nature}.")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    # Signatures are ASCII, which every encoding keeps, though the wide ones pad it with zeros.
    text = normalized(start.replace(b"\0", b"" if start.startswith(_WIDE_MARKS) else b"\0").decode("ascii", "ignore"))
    if "\0" not in text or suffix == ".txt":
        if _movingai.SIGNATURE.search(text):
            return "movingai"
        if _esri_ascii.SIGNATURE.search(text):
            return "ascii"
        if re.search(r"<map\s", text):
            return "tiled"
        if suffix in _TEXT_SUFFIXES:
            is_numbers = re.search(r'^[-+"\d. ]*\d"?[,;\t ]+"?[-+]?\d', text, re.MULTILINE)
            return "csv" if is_numbers else "text"
    for suffixes, nature in _UNREAD_SUFFIXES.items():
        if re.fullmatch(suffixes, suffix) and not _gdal.opens(path):
            raise FormatError(f"{path} is {nature}.")
    return "raster"


def _open_grid(path: Path, form: str, options: Options, is_main: bool = True) -> Grid:
    match form:
        case "npy":
            return _npy.open_npy(path, options)
        case "csv":
            return _csv_grid.open_csv(path, options, options.kind_or("costs") == "costs")
        case "ascii":
            return _esri_ascii.open_ascii(path, options)
        case "png":
            table = {"costs": options.cost_table, "friction": options.friction_table}.get(options.kind or "")
            return _png.open_png(path, options, holds_classes=table is not None)
        case "zip":
            return _zip.open_zipped(path, options, partial(_open_unpacked, path, options, is_main))
        case "raster":
            return _gdal.open_raster(path, options, is_main=is_main)
    raise InvalidValueError(
        keyword(options.kind or "like") + f" must be a raster or a grid of numbers, and {path} is neither."
    )


def _open_unpacked(archive: Path, options: Options, is_main: bool, file: Path) -> Grid:
    if (form := _format_of(file)) not in _GRID_FORMAT_OPTIONS:
        raise FormatError(f"{archive} is an archive with no raster or grid in it: {file.name} is neither.")
    return _open_grid(file, form, options, is_main)


def _overlays(options: Options) -> dict[str, Grid]:
    return {option: _overlay(option, source, options) for option, source in options.given(OVERLAYS).items()}


def _overlay(option: str, source: Any, options: Options) -> Grid:
    """A grid to lay over the heights. The options that describe the main file don't apply to it."""
    shared = options.given({"cost_table", "friction_table", "cell_size", "decimal", "encoding", *LIMITS})
    own = Options(kind=option, nodata=getattr(options, _OWN_NODATA[option]), **shared)
    if isinstance(source, str | os.PathLike | Grid) or _is_raster(source):
        return open_grid(option, source, own, is_main=False)
    is_numeric = isinstance(source, np.ndarray) and source.dtype.kind in "iuf"
    array = source if is_numeric else _checks.numbers(option, source)
    if array.ndim != 2:
        raise InvalidValueError(f"{option} has shape {array.shape}, but must be a grid indexed [y, x].")
    # A paged world goes on reading it, and mustn't see the caller's later changes.
    return Grid.of(option, array.copy() if array.flags.writeable else array, own)
