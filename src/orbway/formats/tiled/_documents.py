"""Tiled's maps, tilesets and templates, with the XML forms recast as the JSON ones so that one reader serves both.

pytiled-parser can't do this job: it fails on a JSON map with an XML template, and unpacks layers without a bound.
"""

import base64
import json
import math
import re
import sys
import zlib
from pathlib import Path
from typing import Any, Self
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from orbway.base._arrays import Array, Floats
from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.files._files import read_text
from orbway.files._options import Options

_LAYER_TYPES = {"layer": "tilelayer", "objectgroup": "objectgroup", "group": "group", "imagelayer": "imagelayer"}
_LISTS = {"tileset": "tilesets", "tile": "tiles", "object": "objects"}
_SINGLES = {("tile", "objectgroup"), ("tileset", "tileoffset"), ("tileset", "grid")}
_LARGEST_NUMBER = 2**40
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


class Part:
    """An element of a Tiled document. Its getters check what they return, and name the element where it is wrong."""

    def __init__(self, where: str, entries: object) -> None:
        if not isinstance(entries, dict):
            raise FormatError(f"{where} is {shown(entries)}, which isn't how Tiled writes it.")
        self.where = where
        self.entries: dict[str, Any] = entries

    def __contains__(self, key: str) -> bool:
        return self.entries.get(key) is not None

    def wrong(self, key: str, expected: str) -> FormatError:
        if key not in self:
            return FormatError(f"{self.where} has no {key}.")
        return FormatError(f"{self.where}: {key} must be {expected}, not {shown(self.entries[key])}.")

    def text(self, key: str, default: str = "") -> str:
        value = self.entries[key] if key in self else default
        if not isinstance(value, str):
            raise self.wrong(key, "text")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        try:
            value = float(self.entries.get(key, default))  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not abs(value) <= _LARGEST_NUMBER:
            raise self.wrong(key, "a number")
        return value

    def whole(self, key: str, default: int | None = None, least: float = -math.inf) -> int:
        value = self.number(key, default)
        if not value.is_integer() or value < least:
            raise self.wrong(key, "a whole number" + (f" of at least {least}" if math.isfinite(least) else ""))
        return int(value)

    def flag(self, key: str) -> bool:
        word = str(self.entries.get(key, False)).strip().lower()
        if word not in ("true", "1", "yes", "false", "0", "no"):
            raise self.wrong(key, "true or false")
        return word in ("true", "1", "yes")

    def parts(self, key: str) -> list[Self]:
        items = self.entries.get(key, [])
        if not isinstance(items, list):
            raise self.wrong(key, "a list")
        found = []
        for index, item in enumerate(items):
            label = (item.get("name") or item.get("id", index)) if isinstance(item, dict) else index
            found.append(type(self)(f"{self.where}, {key.removesuffix('s')} {shown(label)}", item))
        return found

    def part(self, key: str) -> Self:
        """An element that may be left out, and is then empty."""
        return type(self)(f"{self.where}, {key}", self.entries[key] if key in self else {})

    def pair(self, keys: tuple[str, str], default: Floats | tuple[float, float] = (0, 0)) -> Floats:
        return np.array([self.number(key, value) for key, value in zip(keys, default, strict=True)])


def read_document(path: Path, options: Options) -> Part:
    text = read_text(path, options).lstrip()
    try:
        if text.startswith("<"):
            root = ElementTree.fromstring(text)
            return Part(str(path), _recast(root) | {"type": root.tag})
        return Part(str(path), json.loads(text))
    except DefusedXmlException:
        raise FormatError(
            f"{path} declares XML entities, which Tiled never writes and Orbway doesn't expand."
        ) from None
    except FormatError:
        raise
    except (SyntaxError, ValueError, RecursionError) as error:
        raise FormatError(f"{path} is cut short, or isn't a Tiled file: {error}.") from None


def _recast(element: Element) -> dict[str, Any]:
    entries: dict[str, Any] = dict(element.attrib)
    lists: dict[str, list[Any]] = {}
    for child in element:
        if element.tag == "template" or (element.tag, child.tag) in _SINGLES:
            entries[child.tag] = _recast(child)
        elif child.tag in _LAYER_TYPES:
            lists.setdefault("layers", []).append(_recast(child) | {"type": _LAYER_TYPES[child.tag]})
        elif child.tag in _LISTS:
            lists.setdefault(_LISTS[child.tag], []).append(_recast(child))
        elif child.tag == "properties":
            lists["properties"] = [_recast_property(item) for item in child]
        elif child.tag == "image":
            entries |= {f"image{side}": child.attrib[side] for side in ("width", "height") if side in child.attrib}
        elif child.tag == "data":
            entries |= child.attrib
            if chunks := child.findall("chunk"):
                lists["chunks"] = [chunk.attrib | {"data": _tile_data(chunk)} for chunk in chunks]
            else:
                entries["data"] = _tile_data(child)
        elif child.tag in ("polygon", "polyline"):
            points = child.get("points", "").split()
            lists[child.tag] = [dict(zip("xy", point.split(","), strict=False)) for point in points]
        elif child.tag in ("point", "ellipse", "capsule"):
            entries[child.tag] = True
    return entries | lists


def _recast_property(element: Element) -> dict[str, Any]:
    """The value of a class is a dict of the members that are set."""
    if element.get("type") != "class":
        return {"value": element.text} | element.attrib
    members = (_recast_property(member) for member in element.iterfind("properties/property"))
    return element.attrib | {"value": {member.get("name", ""): member["value"] for member in members}}


def _tile_data(element: Element) -> str:
    return ",".join(tile.get("gid", "0") for tile in element) or element.text or ""


def tile_ids(layer: Part, block: Part, shape: tuple[int, int]) -> Array:
    """The tiles of a layer, or of one chunk of it, with their flip bits."""
    data, count = block.entries.get("data"), shape[0] * shape[1]
    if isinstance(data, str) and layer.text("encoding") == "base64":
        packed = _unpacked(block.where, data, layer.text("compression"), 4 * count)
        ids: Array = np.frombuffer(packed, "<u4", len(packed) // 4)
    else:
        try:
            ids = np.array(re.findall(r"[^,\s]+", data) if isinstance(data, str) else data, np.uint32)
        except (TypeError, ValueError, OverflowError):
            raise block.wrong("data", "tile numbers") from None
    if ids.shape != (count,):
        found = "more" if ids.size > count else f"{ids.size:,}"
        raise FormatError(f"{block.where} should hold {shape[1]} x {shape[0]} tiles, but holds {found}.")
    return ids.reshape(shape)


def _unpacked(where: str, data: str, compression: str, size: int) -> bytes:
    """At most one tile more than `size` bytes, which is enough to tell that there are too many."""
    if compression not in ("", "zlib", "gzip", "zstd"):
        raise FormatError(
            f"{where} is compressed with {shown(compression)}. In Tiled's Map Properties, choose another layer format."
        )
    unpacker, damage = _unpacker(compression)
    try:
        packed = base64.b64decode("".join(data.split()), validate=True)
        if not compression:
            return packed
        content: bytes = unpacker.decompress(packed, size + 4)
    except (ValueError, damage) as error:
        raise FormatError(f"{where} has damaged {compression or 'base64'} data: {error}.") from None
    if len(content) <= size and not unpacker.eof:
        raise FormatError(f"{where} has data that is cut short.")
    return content


def _unpacker(method: str) -> tuple[Any, type[Exception]]:
    """A decompressor whose output can be bounded, and the error that it raises."""
    if method != "zstd":
        return zlib.decompressobj(_ZLIB_OR_GZIP), zlib.error
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor(), zstd.ZstdError
