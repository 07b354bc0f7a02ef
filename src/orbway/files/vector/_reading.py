"""Reading shapes from a file or an object."""

import glob
import json
import os
import re
import shutil
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Ints
from orbway.base._errors import FormatError, InapplicableOptionError, InvalidTypeError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._files import checked_path, read_start, read_text, reading
from orbway.files._options import Options
from orbway.files.vector._markup import markup_layers
from orbway.files.vector._shapes import LONLAT, Shapes, from_geojson, from_geometries, shapely_module
from orbway.files.vector._surfaces import as_polygons

_BINARY = {".gpkg": ("GeoPackage", b"SQLite format 3\0"), ".shp": ("shapefile", b"\0\0\x27\x0a")}
"""GDAL gets only files that start so. It goes by content, and some of its formats name addresses to fetch."""
_MARKUP, _ZIPPED = (".gpx", ".kml"), (".zip", ".kmz")
_LAYER_SUFFIXES = (".geojson", ".json", *_BINARY, *_MARKUP)
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
LAYER_MARK = "|layername="
"""As QGIS writes the source of a layer."""
_EMPTY_RECORDS = (2, 22, 30, 38)
"""The lengths, in words, of a shapefile's null shape and of its lines and polygons without points."""
_MEND = "Repair or delete it in a GIS, as with Fix Geometries in QGIS."
_REMOTE = re.compile(r"[a-z][a-z0-9+]+:/|/vsi", re.IGNORECASE)


def is_vector_file(path: Path) -> bool:
    return LAYER_MARK in str(path) or path.suffix.lower() in (*_LAYER_SUFFIXES, *_ZIPPED)


def read_shapes(source: Any, layer: str | None = None, options: Options | None = None) -> Shapes:
    layer = None if layer is None else _checks.instance("layer", layer, str)
    if isinstance(source, str | os.PathLike):
        text, _, marked = os.fsdecode(source).partition(LAYER_MARK)
        path = checked_path("shapes", text)
        if _REMOTE.match(text) and not os.path.exists(path):
            raise InvalidValueError(f"{text} isn't a local file, and only those are read. Download or unpack it first.")
        shapes = _from_file(path, str(path), layer or marked or None, options or Options())
    elif layer is not None:
        raise InapplicableOptionError("layer", "shapes that aren't in a file")
    else:
        shapes = _from_object(source)
    if not (finite := np.isfinite(shapes.points).all(axis=1)).all():
        feature = shapes.features.repeat(shapes.sizes)[np.argmin(finite)]
        raise FormatError(f"{shapes.name}, feature {feature + 1} has a coordinate that isn't a finite number.")
    return shapes


def _from_object(source: Any) -> Shapes:
    # The class is asked, since the property itself makes a dict of every feature.
    if hasattr(type(source), "__geo_interface__") and hasattr(source, "total_bounds"):
        # GeoPandas leaves its coordinate system out of that dict.
        columns = {str(heading): source[heading].to_numpy() for heading in getattr(source, "columns", ())}
        crs = LONLAT if source.crs is None else source.crs.to_wkt()
        return from_geometries("shapes", source.geometry.to_numpy(), crs, columns)
    document = getattr(source, "__geo_interface__", source)
    if isinstance(document, list | tuple) or (isinstance(document, np.ndarray) and document.dtype == object):
        document = {"type": "FeatureCollection", "features": list(document)}
    if not isinstance(document, Mapping):
        raise InvalidTypeError(
            "shapes must be a vector file's path, a GeoJSON dict, an object with __geo_interface__ or a list of "
            f"geometries, not {_checks.shown(source)}."
        )
    return from_geojson("shapes", document)


def _from_file(path: Path, name: str, layer: str | None, options: Options) -> Shapes:
    start, suffix = read_start(path), path.suffix.lower()
    if not start:
        raise FormatError(f"{name} is empty.")
    if suffix in _ZIPPED:
        return _from_zip(path, layer, options)
    if suffix in _BINARY:
        nature, magic = _BINARY[suffix]
        if not start.startswith(magic):
            raise FormatError(f"{name} is damaged, or isn't a {nature}.")
        return _from_gdal(path, name, layer, options)
    if suffix not in _LAYER_SUFFIXES:
        remedy = "Give the .shp file" if suffix in _SHAPEFILE_PARTS else "Convert it, as with ogr2ogr"
        raise FormatError(
            f"{name} isn't a .geojson, .json, .gpkg, .shp, .gpx or .kml file, or a .zip of one. {remedy}."
        )
    if suffix in _MARKUP:
        layers = markup_layers(name, read_text(path, options))
        if layer is not None or None not in layers:
            layer = _chosen_layer(name, list(filter(None, layers)), layer)
        return from_geojson(name, {"type": "FeatureCollection", "features": layers[layer]})
    try:
        document = json.loads(read_text(path, options), strict=False)
    except json.JSONDecodeError as error:
        raise FormatError(f"{name}, line {error.lineno}, column {error.colno} isn't JSON: {error.msg}.") from None
    except RecursionError:
        raise FormatError(f"{name} is nested too deeply to be GeoJSON.") from None
    shapes = from_geojson(name, document)
    _chosen_layer(name, [str(document.get("name", path.stem))], layer)
    return shapes


def _chosen_layer(name: str, layers: Collection[str], layer: str | None) -> str:
    if not layers:
        raise FormatError(f"{name} holds no layer of shapes.")
    if layer is None and len(layers) == 1:
        return next(iter(layers))
    if layer is not None and layer in layers:
        return layer
    fault = "has several layers" if layer is None else f"has no layer {layer!r}"
    raise InvalidValueError(
        f"{name} {fault}. Choose one of {', '.join(map(repr, layers))} with "
        + keyword("layer")
        + f', or as "{name}{LAYER_MARK}{next(iter(layers))}".'
    )


def _from_zip(path: Path, layer: str | None, options: Options) -> Shapes:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with reading(path), zipfile.ZipFile(path) as archive:
                members = {PurePosixPath(entry.filename): entry for entry in archive.infolist()}
                # macOS adds a hidden twin of each file.
                found = [each for each in members if each.suffix.lower() in _LAYER_SUFFIXES and each.name[0] != "."]
                found = [each for each in found if each.suffix.lower() != ".json"] or found
                are_distinct = len({each.stem for each in found}) == len(found)
                layers = {each.stem if are_distinct else str(each): each for each in found}
                main = layers[_chosen_layer(str(path), layers, layer if len(layers) > 1 else None)]
                parts = [each for each in members if each.with_suffix("") == main.with_suffix("")]
                options.limit_bytes(f"{path}, unpacked,", sum(members[each].file_size for each in parts))
                unpacked = {each: Path(archive.extract(members[each], folder)) for each in parts}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise FormatError(f"{path} can't be unpacked: {error}.") from None
        return _from_file(unpacked[main], str(path), layer if len(layers) == 1 else None, options)


def _with_geometry(pyogrio: Any, path: Path, layer: str) -> Ints:
    """The ids of the features that the file says have a geometry. GDAL gives a damaged one as none."""
    if path.suffix.lower() == ".gpkg":
        column = pyogrio.read_info(path, layer)["geometry_name"].replace('"', '""')
        query = f'"{column}" IS NOT NULL'
        return np.asarray(pyogrio.raw.read(path, layer, read_geometry=False, where=query, return_fids=True)[1])
    index = next(filter(Path.exists, (path.with_suffix(".shx"), path.with_suffix(".SHX"))))
    return np.flatnonzero(~np.isin(np.fromfile(index, ">i4", offset=100)[1::2], _EMPTY_RECORDS))


def _from_gdal(path: Path, name: str, layer: str | None, options: Options) -> Shapes:
    pyogrio, shapely = _checks.optional_module("pyogrio", "geo", "Reading vector files"), shapely_module()
    if path.suffix.lower() == ".shp" and not any(path.with_suffix(end).exists() for end in (".shx", ".SHX")):
        raise FormatError(f"{name} lacks its .shx file. A shapefile is several files, which must stay together.")
    source, failures = str(path.absolute()), (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError)
    if pyogrio.util.vsi_path(source) != source:
        # pyogrio takes a path with "!" or ";" for an address, and would open another.
        with tempfile.TemporaryDirectory() as folder, reading(path):
            for part in path.parent.glob(f"{glob.escape(path.stem)}.*"):
                if part.stem == path.stem and (part == path or part.suffix.lower() in _SHAPEFILE_PARTS):
                    shutil.copyfile(part, Path(folder, re.sub(r"[^\w .-]", "_", part.name)))
            return _from_gdal(Path(folder, re.sub(r"[^\w .-]", "_", path.name)), name, layer, options)
    # GDAL's remarks are about what is dropped anyway, such as measures, or is mended here, such as an open ring.
    with warnings.catch_warnings(action="ignore"):
        try:
            chosen = _chosen_layer(name, [each for each, kind in pyogrio.list_layers(source) if kind], layer)
            details, ids, stored, fields = pyogrio.raw.read(
                source, chosen, force_2d=True, encoding=options.encoding, datetime_as_string=True, return_fids=True
            )
            is_there = stored.astype(bool)
            is_meant = is_there if is_there.all() else np.isin(ids, _with_geometry(pyogrio, Path(source), chosen))
        except UnicodeError as error:
            raise FormatError(f"{name} has text that can't be read ({error}). Save it as UTF-8.") from None
        except failures as error:
            raise FormatError(f"{name} can't be read: {error}") from None
        geometries = shapely.from_wkb(stored, on_invalid="fix")
        unread = np.flatnonzero(shapely.is_missing(geometries) & is_there)
        geometries[unread] = shapely.from_wkb(
            np.array(list(map(as_polygons, stored[unread])), object), on_invalid="fix"
        )
    if len(lost := np.flatnonzero(shapely.is_missing(geometries) & is_meant)):
        more = f", as are {len(lost) - 1:,} more" if len(lost) > 1 else ""
        raise FormatError(f"{name}: the geometry of feature {lost[0] + 1} is damaged{more}. {_MEND}")
    # A GeoPackage has entries that stand for no coordinate system.
    crs = None if re.match(r'\w+\["Undefined', details["crs"] or "") else details["crs"]
    return from_geometries(name, geometries, crs, dict(zip(details["fields"], fields, strict=True)))
