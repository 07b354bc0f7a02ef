"""Telling a file's format."""

import codecs
import os
import re
from pathlib import Path

from orbway.base._errors import FormatError
from orbway.files._files import normalized, read_start
from orbway.formats import _movingai
from orbway.formats.raster import _esri_ascii, _gdal, _npy, _png, _zip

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


def format_of(path: Path) -> str:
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
