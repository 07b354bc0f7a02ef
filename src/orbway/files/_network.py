"""Keeping a file from leading GDAL or PROJ online.

The files that name others are searched before GDAL sees them, so that a refusal can name the address. What that
misses, such as a VRT inside an archive, meets a GDAL whose means of fetching are turned off.
"""

import html
import os
import re
from collections.abc import Iterable
from pathlib import Path

from orbway.base._errors import FileAccessError
from orbway.base._messages import keyword
from orbway.files._files import read_start, reading

OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "offline",
    "CPL_VSIL_CURL_ALLOWED_EXTENSIONS": ".offline",
    # curl knows no such kind of proxy, and gives up before it opens a socket.
    "GDAL_HTTP_PROXY": "offline://offline",
    "GDAL_HTTPS_PROXY": "offline://offline",
    # Looking for credentials asks a server too.
    "AWS_NO_SIGN_REQUEST": "YES",
    "AZURE_NO_SIGN_REQUEST": "YES",
    "GS_NO_SIGN_REQUEST": "YES",
}
"""GDAL's settings."""
_ADDRESS = re.compile(
    r"\b(https?|ftps?|s3|gs|dap4|dods):/|/vsi(curl|s3|gs|az|adls|oss|swift|(web)?hdfs)(_streaming)?[/?]"
    r"|^\s*(wms|wmts|wcs|eedai?|daas|plmosaic|ngw|ogcapi|stacit|stacta|gti|pg|georaster):",
    re.IGNORECASE,
)
_SERVICE = re.compile(
    r"<(GDAL_WMS|GDAL_WMTS|WCS_GDAL|WMS_Tile_Service|TileMap(Service)?|Services|[\w:]*Capabilities)\b"
    r'|<GDALTileIndexDataset|"stac_version"',
    re.IGNORECASE,
)
"""The start of a file that describes a web service, or an index of tiles that may lie anywhere."""
_LISTING = re.compile(r"<(VRTDataset|PAMDataset|MRF_META)", re.IGNORECASE)
_REFERENCE = re.compile(
    r"<(?:SourceFilename|SourceDataset|Source|DataFile|IndexFile|DEMPath|MDI\s+key=.(?:OVERVIEW_FILE|[XY]_DATASET))"
    r"\b[^>]*>(?:<!\[CDATA\[(.*?)]]>|([^<]*))",
    re.IGNORECASE | re.DOTALL,
)
_GRID_ADDRESS = re.compile(r"(?:grids=|PARAMETERFILE\[|PROJ4_GRIDS)[^\]+<]*?(https?:/[^\s\"\]<,]*)", re.IGNORECASE)
_KNOWN_SYSTEM = re.compile(r"https?://(www\.)?opengis\.net/def/crs", re.IGNORECASE)
"""These look like addresses, and are looked up in PROJ's own database."""
_SIDE_FILES = (".ovr", ".msk", ".aux.xml", ".OVR", ".MSK")


def require_local(path: Path, names: Iterable[str] = ()) -> None:
    """Refuse a raster that leads to an address: itself, by `names` that it holds, or by any file that they lead to."""
    waiting, seen = [str(path), *_files_named(path, path.parent, names)], set[str]()
    while waiting:
        name = waiting.pop()
        if not os.path.isfile(name) or (real := os.path.realpath(name)) in seen:
            continue
        seen.add(real)
        waiting += [name + ending for ending in _SIDE_FILES]
        file = Path(name)
        start = read_start(file).partition(b"\0")[0].decode("latin-1")
        if _LISTING.search(start):
            with reading(file):
                text = os.fsdecode(file.read_bytes())
            _refuse_grids(str(path), text)
            references = (held or html.unescape(plain) for held, plain in _REFERENCE.findall(text))
            waiting += _files_named(path, file.parent, references)
        elif _SERVICE.search(start) or ".gti." in file.name.lower():
            raise _refusal(str(path), f"a service or an index of tiles that {file.name} describes")


def require_local_crs(name: str, crs: str) -> None:
    """Refuse a coordinate system from a file that is an address, or names a grid of shifts by one."""
    if _ADDRESS.match(crs.strip()) and not _KNOWN_SYSTEM.match(crs.strip()):
        raise _refusal(name, crs)
    _refuse_grids(name, crs)


def explain_failure(name: str, failure: str) -> None:
    """If GDAL failed for being kept offline, say so."""
    if _ADDRESS.search(failure) or "offline://" in failure:
        raise _refusal(name, f"an address ({failure})") from None


def _files_named(path: Path, folder: Path, names: Iterable[str]) -> list[str]:
    """The local files that GDAL's names for datasets may mean, such as NETCDF:"a.nc":z or vrt://a.tif?bands=1."""
    files = []
    for name in map(str.strip, names):
        if _ADDRESS.search(name) or _SERVICE.search(name):
            raise _refusal(str(path), name[:200])
        for part in {name, *re.split(r'vrt://|["?:]', name)} - {""}:
            files += [part, os.path.join(folder, part)]
    return files


def _refuse_grids(name: str, text: str) -> None:
    if found := _GRID_ADDRESS.search(text):
        raise _refusal(name, found[1])


def _refusal(name: str, place: str) -> FileAccessError:
    return FileAccessError(
        f"{name} would go online, to {place}. If you trust it, give " + keyword("allow_network", True) + "."
    )
