"""What the pickle of a lazy raster world holds in place of its readers: enough to load it again, as plain data."""

import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from orbway.base._errors import InvalidValueError
from orbway.formats._options import OPTION_NAMES, OVERLAYS, Options
from orbway.formats._saved_raster import SavedRaster, _reopened
from orbway.formats.raster._crs import parse_crs
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._stamp import Stamp
from orbway.world._construction import PagedRaster

_DETAILS = ("kind", "in_degrees", "unit", "transform")


class Origin(NamedTuple):
    sources: Mapping[str, Any]
    """By option: an absolute Path, a DataArray, an open dataset, or a Grid that is held in memory."""
    options: Options
    stamps: Iterable[Stamp]


_origins: "weakref.WeakKeyDictionary[Any, Origin]" = weakref.WeakKeyDictionary()


def remember(paged: PagedRaster, origin: Origin) -> None:
    _origins[paged.raster] = origin


def raster_to_recipe(paged: PagedRaster) -> dict[str, Any] | PagedRaster:
    """A raster from a pickle of an earlier version has no known origin, and stays as it is."""
    bounds = {"least_cost": paged.least_cost, "least_friction": paged.least_friction}
    if isinstance(paged.raster, SavedRaster):
        maker, (path, *details) = paged.raster.__reduce__()
        return bounds | {"save": os.fspath(path), "is_held": maker is SavedRaster, "details": details}
    if (origin := _origins.get(paged.raster)) is None:
        return paged
    return bounds | {
        "sources": {option: _plain(source) for option, source in origin.sources.items()},
        "options": origin.options.given(OPTION_NAMES - OVERLAYS),
        "stamps": [(os.fspath(stamp.path), stamp.size, stamp.modified) for stamp in origin.stamps],
    }


def from_recipe(recipe: Mapping[str, Any], lay_out: Callable[[Origin], Any]) -> PagedRaster:
    bounds = recipe["least_cost"], recipe["least_friction"]
    if "save" in recipe:
        maker: Any = SavedRaster if recipe["is_held"] else _reopened
        return PagedRaster(maker(Path(recipe["save"]), *recipe["details"]), *bounds)
    stamps = [Stamp(Path(path), size, modified) for path, size, modified in recipe["stamps"]]
    for stamp in stamps:
        stamp.check()
    sources = {option: _restored(source) for option, source in recipe["sources"].items()}
    origin = Origin(sources, Options(**recipe["options"]), stamps)
    paged = PagedRaster(lay_out(origin), *bounds)
    remember(paged, origin)
    return paged


def _plain(source: Any) -> Any:
    if isinstance(source, Path):
        return os.fspath(source)
    if isinstance(source, Grid):
        return {name: getattr(source, name) for name in ("name", *_DETAILS)} | {
            "values": source.read(slice(0, source.height), slice(0, source.width)),
            "placement": source.placement and tuple(source.placement),
            "crs": source.crs and source.crs.to_wkt(version="WKT2_2019"),
        }
    if not hasattr(source, "dims"):
        raise InvalidValueError(
            f"This world reads the open dataset {source.name}, so it can't be pickled. "
            "A world that is loaded by its path has no such need."
        )
    return source


def _restored(plain: Any) -> Any:
    if isinstance(plain, str):
        return Path(plain)
    if not isinstance(plain, dict):
        return plain
    grid = Grid.of(plain["name"], plain["values"], Options(), **{name: plain[name] for name in _DETAILS})
    placement, crs = plain["placement"], plain["crs"]
    return replace(grid, placement=placement and Placement(*placement), crs=crs and parse_crs(crs))
