"""GPX and KML, recast as GeoJSON. GDAL isn't asked, since its reader of KML follows links to other files."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from orbway.base._errors import FormatError

_GPX_LAYERS = {"wpt": "waypoints", "rte": "routes", "trk": "tracks"}
_Feature = dict[str, Any]


def markup_layers(name: str, text: str) -> dict[str | None, list[_Feature]]:
    """The features of each layer. A KML file has its folders, and all of its features under None."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException:
        raise FormatError(f"{name} declares XML entities, which Orbway doesn't expand.") from None
    except (SyntaxError, ValueError) as error:
        raise FormatError(f"{name} is cut short, or isn't GPX or KML: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    layers: dict[str | None, list[_Feature]] = {}
    if root.tag == "gpx":
        for item in root:
            if item.tag in _GPX_LAYERS:
                layers.setdefault(_GPX_LAYERS[item.tag], []).append(_gpx_feature(item))
        return layers
    if root.tag not in ("kml", "Document", "Folder"):
        raise FormatError(f"{name} is neither GPX nor KML: it starts with <{root.tag}>.")
    if root.find(".//NetworkLink") is not None:
        raise FormatError(f"{name} links to other files, which aren't followed. Save their placemarks in it.")
    features = {item: _kml_feature(item) for item in root.iter("Placemark")}
    for folder in root.iter("Folder"):
        inside = layers.setdefault(folder.findtext("name", "").strip(), [])
        inside += [features[item] for item in folder.iter("Placemark")]
    return layers | {None: list(features.values())}


def _texts(item: Element) -> dict[str, str]:
    return {child.tag: child.text.strip() for child in item if child.text and child.text.strip()}


def _gpx_feature(item: Element) -> _Feature:
    def positions(part: Element) -> list[list[str]]:
        points = (point for point in part.iter() if point.tag in ("wpt", "rtept", "trkpt"))
        return [[point.get("lon", ""), point.get("lat", "")] for point in points]

    if item.tag == "wpt":
        geometry: _Feature = {"type": "MultiPoint", "coordinates": positions(item)}
    else:
        geometry = {"type": "MultiLineString", "coordinates": list(map(positions, item.findall("trkseg") or [item]))}
    return {"geometry": geometry, "properties": _texts(item)}


def _kml_feature(item: Element) -> _Feature:
    fields = {each.get("name"): each.findtext("value") for each in item.iter("Data")}
    fields |= {each.get("name"): each.text for each in item.iter("SimpleData")}
    geometry = {"type": "GeometryCollection", "geometries": list(_kml_geometries(item))}
    return {"geometry": geometry, "properties": fields | _texts(item)}


def _kml_geometries(item: Element) -> Iterator[_Feature]:
    def positions(part: Element) -> list[list[str]]:
        # Many programs put a space after each comma, though spaces are what parts the positions.
        text = ",".join(number.strip() for number in part.findtext("coordinates", "").split(","))
        return [position.split(",") for position in text.split()]

    rings = set()
    for part in item.iter():
        if part.tag == "Polygon":
            own = [*part.iterfind("outerBoundaryIs/LinearRing"), *part.iterfind("innerBoundaryIs/LinearRing")]
            rings.update(own)
            yield {"type": "Polygon", "coordinates": list(map(positions, own))}
        elif part.tag == "Point":
            yield {"type": "MultiPoint", "coordinates": positions(part)}
        elif part.tag in ("LineString", "LinearRing") and part not in rings:
            yield {"type": "LineString", "coordinates": positions(part)}
        elif part.tag == "Track":
            yield {"type": "LineString", "coordinates": [(each.text or "").split() for each in part.iter("coord")]}
