"""What the pickle of a lazy raster world holds in place of its readers: enough to load it again, as plain data."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from orbway.base._errors import InvalidValueError
from orbway.base._public import public
from orbway.files._files import checked_path
from orbway.files._options import OPTION_NAMES, OVERLAYS, Options
from orbway.formats._detection import format_of
from orbway.formats._opening import MAIN, is_raster, open_grid, open_overlays
from orbway.formats._saved_raster import SavedRaster, _reopened
from orbway.formats.raster import _zip
from orbway.formats.raster._dataset import Dataset, closing_datasets
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._layers import lay_out
from orbway.formats.raster._stamp import Stamp
from orbway.geometry._crs import parse_crs
from orbway.world._construction import PagedRaster, Recipe

_DETAILS = ("kind", "in_degrees", "unit", "transform")


class Origin(NamedTuple):
    sources: Mapping[str, Any]
    """By option: an absolute Path, a DataArray, an open dataset, or a Grid that is held in memory."""
    options: Options
    stamps: Iterable[Stamp]


@public
class RasterRecipe(Recipe):
    """How a lazy world's raster is read again. The world's pickle holds one, and programs have no need to make any."""

    def __init__(self, origin: Origin | SavedRaster, least_cost: int | None, least_friction: float) -> None:
        self._origin, self._bounds = origin, (least_cost, least_friction)

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(origin := self._origin, SavedRaster):
            maker, (path, *details) = origin.__reduce__()
            return {
                "bounds": self._bounds,
                "save": os.fspath(path),
                "is_held": maker is SavedRaster,
                "details": details,
            }
        return {
            "bounds": self._bounds,
            "sources": {option: _plain(source) for option, source in origin.sources.items()},
            "options": origin.options.given(OPTION_NAMES - OVERLAYS),
            "stamps": [(os.fspath(stamp.path), stamp.size, stamp.modified) for stamp in origin.stamps],
        }

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._bounds = state["bounds"]
        if "save" in state:
            maker: Any = SavedRaster if state["is_held"] else _reopened
            self._origin = maker(Path(state["save"]), *state["details"])
        else:
            sources = {option: _restored(source) for option, source in state["sources"].items()}
            stamps = [Stamp(Path(path), size, modified) for path, size, modified in state["stamps"]]
            self._origin = Origin(sources, Options(**state["options"]), stamps)

    def open(self) -> PagedRaster:
        """The raster, unless its files have changed."""
        if isinstance(origin := self._origin, SavedRaster):
            return PagedRaster(origin, *self._bounds, self)
        for stamp in origin.stamps:
            stamp.check()
        options = replace(origin.options, **{key: each for key, each in origin.sources.items() if key != MAIN})
        with closing_datasets():
            raster: Any = lay_out(open_grid(MAIN, origin.sources[MAIN], options), open_overlays(options), options)
        return PagedRaster(raster, *self._bounds, self)


def with_recipe(paged: PagedRaster, origin: Origin | SavedRaster) -> PagedRaster:
    return paged._replace(recipe=RasterRecipe(origin, paged.least_cost, paged.least_friction))


def origin_of(sources: Mapping[str, Any], grids: Mapping[str, Grid], options: Options, opened: list[Dataset]) -> Origin:
    """The files that are read as they are needed, and the values of the other grids."""
    kept = dict(sources)
    stamps = {stamp for dataset in opened for stamp in dataset.stamps if not _zip.is_unpacked(stamp.path)}
    for option, source in sources.items():
        if is_raster(source):
            continue
        path = checked_path(option, source).absolute() if isinstance(source, str | os.PathLike) else None
        form = path and format_of(path)
        if path and (form in ("raster", "npy", "zip") or (form == "png" and grids[option].placement)):
            kept[option], file = path, _zip.archive_of(path) or path
            stamps |= {Stamp.of(file)} if file.is_file() else set()
        else:
            kept[option] = grids[option]
    tables: dict[str, Any] = {
        name: dict(table) for name, table in options.given({"cost_table", "friction_table"}).items()
    }
    return Origin(kept, replace(options, costs=None, friction=None, **tables), sorted(stamps))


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
