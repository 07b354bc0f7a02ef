"""Places as they are typed, and what to do about one that is blocked."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.cli._command import OptionGroup
from orbway.cli._output import metres, note
from orbway.cli._values import numbers

if TYPE_CHECKING:
    from orbway.base._arrays import Ints
    from orbway.routing._navigator import Navigator
    from orbway.world._world import World

Cell = tuple[int, ...]
PLACE_HELP = (
    "lat,lon on a planet; x,y on a flat world; geo:lat,lon; map:x,y; a name from the map; "
    "a CSV or a file of points, lines or areas; or FILE#NAME for one of its places."
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_MOST_LABELS = 40
"""More names would hide the map."""


class NamedCell(NamedTuple):
    cell: Cell
    """Of a line or an area, the one in its middle."""
    name: str
    """Empty for coordinates that were typed."""
    subject: str
    """What messages call it: its flag, or its place in a file."""
    point: Any = None
    """Where in the cell it is, if that was given."""
    area: "Ints | None" = None
    """All the cells of a line or an area, with their level."""
    line: int = 0
    """Or feature, in its file."""

    @property
    def where(self) -> "Cell | orbway.Place":
        """What to ask a Navigator for."""
        return self.cell if self.area is None else orbway.Place(self.name, self.area)


def _option(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Places", show_default=False)


@dataclass(frozen=True, kw_only=True)
class PlaceOptions(OptionGroup):
    """A command takes these as `placing: PlaceOptions`."""

    snap: Annotated[bool, _option("Move a blocked place to the nearest walkable cell.", "--snap")] = False
    snap_distance: Annotated[float | None, _option("Snap, but no farther than this.", metavar="METRES")] = None
    name_column: Annotated[str | None, _option("The column that names a file's places.", metavar="HEADING")] = None

    def __post_init__(self) -> None:
        if self.snap_distance is not None:
            _checks.number("snap_distance", self.snap_distance, 0)

    def read(
        self, world: "World", text: str, flag: str, encoding: str | None, crs: str | None = None
    ) -> list[NamedCell]:
        """The place that was typed after `flag`, or those of the file that was."""
        if text in world.places:
            return [NamedCell(world.places[text], text, flag)]
        if (split := file_and_name(text)) is None:
            return [_parse_place(world, text, flag)]
        return self.read_file(world, split[0], encoding, split[1], crs)

    def read_one(self, world: "World", text: str, flag: str, encoding: str | None, crs: str | None = None) -> NamedCell:
        first, *others = self.read(world, text, flag, encoding, crs)
        if others:
            remedy = "Give them different names" if "#" in text else f"Choose it by name, as '{text}#{first.name}'"
            raise InvalidValueError(f"{text} holds {1 + len(others):,} places, and {flag} takes one. {remedy}.")
        return first

    def read_file(
        self, world: "World", path: Path, encoding: str | None, name: str | None = None, crs: str | None = None
    ) -> list[NamedCell]:
        from orbway.files._options import Options
        from orbway.formats.tables._places import places_for
        from orbway.world._core import core_of

        places, found = places_for(world, path, Options(encoding=encoding), self.name_column, crs), []
        if name is not None and name not in (names := [place.name for place in places]):
            raise InvalidValueError(f"{path} has no place named {name!r}. It has {_checks.shown(names)}.")
        for place in places:
            if name in (None, place.name):
                where = f"{path}, {place.counted} {place.line}:"
                subject = f"{where} {place.name}"
                if place.area is not None:
                    at = _area_at(world, place.area, place.level, subject)
                elif place.system is None:
                    at = NamedCell(tuple(core_of(world).addressing.rows(where, place.name).tolist()), "", subject)
                else:
                    at = place_at(world, place.system, place.coordinates, place.level, subject)
                found.append(at._replace(name=place.name, line=place.line))
        return found

    def settled(self, navigator: "Navigator", place: NamedCell, note_blocked: bool = False) -> NamedCell:
        """`place`, or with a note a walkable cell on its own side of the barriers.

        One that is blocked moves only if snapping is asked for. An area is blocked if all its cells are.
        """
        from orbway.world._core import core_of

        world, core = navigator.world, core_of(navigator.world)
        if place.area is not None and (is_open := navigator.is_walkable(place.area)).any():
            return place._replace(cell=_middle(world, place.area[is_open]))
        if not (self._snaps or note_blocked or core.addressing.barriers):
            return place
        moved, obstacle = None, navigator.why_blocked(place.cell)
        if obstacle is None or self._snaps:
            moved = navigator.snap(place.point if place.point and not place.cell[-1] else place.cell)
        if moved is not None:
            moved = tuple(map(int, moved))
            if obstacle and self.snap_distance is not None and _distance(world, place, moved) > self.snap_distance:
                moved = None
        if moved is None and note_blocked:
            note(f"{place.subject} is blocked by {obstacle}. {self.advice()}")
        if moved is None or moved == place.cell:
            return place
        cause = f"is blocked by {obstacle}" if obstacle else "is in a cell that stands for a barrier's other side"
        far = metres(_distance(world, place, moved))
        note(f"{place.subject} {cause}, and moves {far} to {describe_cell(world, moved)}.")
        return place._replace(cell=moved, area=None)

    def advice(self) -> str:
        """For a place that stays blocked."""
        if self.snap_distance is not None:
            return f"No walkable cell is within {metres(self.snap_distance)}."
        return "No walkable cell is near." if self.snap else "--snap takes the nearest walkable cell."

    @property
    def _snaps(self) -> bool:
        return self.snap or self.snap_distance is not None


def place_files(texts: Sequence[str]) -> list[Path]:
    return [split[0] for text in texts if (split := file_and_name(text))]


def lists_places(path: Path) -> bool:
    """Whether it is named like a table or a vector file."""
    from orbway.files.vector._reading import is_vector_file

    return is_vector_file(path) or path.suffix.lower() in _TABLE_SUFFIXES


def file_and_name(text: str) -> tuple[Path, str | None] | None:
    """The parts of FILE or FILE#NAME. A missing file is known by its ending, so that the message is about the file."""
    if os.path.isfile(text) and numbers(text) is None:
        return Path(text), None
    for end in (*(index for index, letter in enumerate(text) if letter == "#"), len(text)):
        if lists_places(path := Path(text[:end])):
            return path, text[end + 1 :] or None
    return None


def labels_of(places: Sequence[NamedCell]) -> "dict[str, Cell | orbway.Place]":
    """The names to write on a picture. Those that repeat get their number."""
    named = {(place.name, place.cell): index for index, place in enumerate(places) if place.name}
    if len(named) > _MOST_LABELS:
        return {}
    counts = Counter(name for name, _ in named)
    return {name + f" ({index})" * (counts[name] > 1): places[index].where for (name, _), index in named.items()}


def _parse_place(world: "World", text: str, name: str) -> NamedCell:
    """The coordinates in `text`. Messages call them `name`."""
    prefix, _, rest = text.strip().rpartition(":")
    system, parts = prefix.lower() or ("geo" if world.is_planet else "cell"), numbers(rest)
    size = 3 if system == "cell" and world.is_planet else 2
    if parts is None or system not in ("geo", "map", "cell") or len(parts) not in (size, size + 1):
        raise InvalidValueError(f"{name} {text!r} isn't a place. {_forms(world)}")
    return place_at(world, system, parts[:size], parts[size] if len(parts) > size else 0, name)


def place_at(world: "World", system: str, coordinates: list[float], level: float, name: str) -> NamedCell:
    """At coordinates that are "geo" (latitude and longitude), "map", "metres" (a position's) or "cell"."""
    from orbway.world._core import core_of
    from orbway.world.shapes._features import point_in

    place: Any
    if system == "cell":
        if not all(part.is_integer() for part in coordinates):
            listed = ",".join(f"{part:.12g}" for part in coordinates)
            raise InvalidValueError(f"{name} {listed} isn't a cell: cells are whole numbers. {_forms(world)}")
        place = tuple(map(int, coordinates))
    else:
        place = point_in(system, coordinates)
    check_level(world, level, f"{name} is on level")
    *column, _ = core_of(world).addressing.rows(name, place).tolist()
    return NamedCell((*column, int(level)), "", name, None if system == "cell" else place)


def _area_at(world: "World", cells: "Ints", level: float, name: str) -> NamedCell:
    from orbway.world.shapes._features import on_level

    check_level(world, level, f"{name} is on level")
    rows = on_level(cells, int(level))
    return NamedCell(_middle(world, rows), "", name, area=rows)


def _middle(world: "World", rows: "Ints") -> Cell:
    from orbway.world._core import core_of
    from orbway.world._places import middles

    return tuple(rows[middles(core_of(world).store.shape, rows, 0 * rows[:, 0])[0]].tolist())


def check_level(world: "World", level: float, subject: str) -> None:
    if level not in (levels := world.levels):
        raise InvalidValueError(f"{subject} {level:g}, and this world has levels {levels[0]} to {levels[-1]}.")


def _forms(world: "World") -> str:
    from orbway.base._checks import shown
    from orbway.world._core import core_of

    forms = ["lat,lon", "lat,lon,level", "cell:face,u,v"] if world.is_planet else ["x,y", "x,y,level"]
    if (georeference := core_of(world).addressing.georeference) is not None:
        forms += ["geo:lat,lon", "map:x,y"] if georeference.geographic_crs and not world.is_planet else ["map:x,y"]
    if world.places:
        forms.append(f"one of {shown(sorted(world.places))}")
    return f"Give {' or '.join(forms)}."


def describe_cell(world: "World", cell: Cell) -> str:
    """A cell in a form that can be typed back."""
    *column, level = cell
    place = ",".join(f"{part:.7f}".rstrip("0").rstrip(".") for part in world.latlon(cell)) if world.is_planet else None
    return (place or ",".join(map(str, column))) + (f",{level}" if level else "")


def _distance(world: "World", place: NamedCell, cell: Cell) -> float:
    """From the place's closest cell."""
    import numpy as np

    from orbway.geometry._shape import cells_to_surface_points, running_distances
    from orbway.world._core import core_of

    shape = core_of(world).store.shape
    points = cells_to_surface_points(shape, np.vstack([cell, place.cell if place.area is None else place.area]))
    closest = 1 + np.square(points[1:] - points[0]).sum(axis=1).argmin()
    return float(running_distances(shape, points[[closest, 0]])[-1])
