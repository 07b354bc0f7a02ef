"""Places as they are typed, and what to do about one that is blocked."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway._errors import InvalidValueError
from orbway.cli._output import note
from orbway.cli._values import numbers

if TYPE_CHECKING:
    from orbway.routing._navigator import Navigator
    from orbway.world._world import World

Cell = tuple[int, ...]
PLACE_HELP = "lat,lon on a planet; x,y on a flat world; geo:lat,lon; map:x,y; or a name from the map."
SnapFlag = Annotated[bool, typer.Option("--snap", help="Move a blocked place to the nearest walkable cell.")]


def parse_place(world: "World", text: str, name: str) -> Cell:
    """The cell that `text` stands for. Messages call it `name`."""
    if text in world.places:
        return world.places[text]
    prefix, _, rest = text.strip().rpartition(":")
    system, parts = prefix.lower() or ("geo" if world.is_planet else "cell"), numbers(rest)
    size = 3 if system == "cell" and world.is_planet else 2
    if parts is None or system not in ("geo", "map", "cell") or len(parts) not in (size, size + 1):
        raise InvalidValueError(f"{name} {text!r} isn't a place. {_forms(world)}")
    return cell_at(world, system, parts[:size], parts[size] if len(parts) > size else 0, name)


def cell_at(world: "World", system: str, coordinates: list[float], level: float, name: str) -> Cell:
    """The cell at coordinates that are "geo" (latitude and longitude), "map" or "cell"."""
    from orbway.world._core import core_of

    place: Any
    if system == "cell":
        if not all(part.is_integer() for part in coordinates):
            listed = ",".join(f"{part:.12g}" for part in coordinates)
            raise InvalidValueError(f"{name} {listed} isn't a cell: cells are whole numbers. {_forms(world)}")
        place = tuple(map(int, coordinates))
    else:
        place = (orbway.LatLon if system == "geo" else orbway.MapPoint)(*coordinates)
    check_level(world, level, f"{name} is on level")
    *column, _ = core_of(world).addressing.rows(name, place).tolist()
    return (*column, int(level))


def check_level(world: "World", level: float, subject: str) -> None:
    if level not in (levels := world.levels):
        raise InvalidValueError(f"{subject} {level:g}, and this world has levels {levels[0]} to {levels[-1]}.")


def _forms(world: "World") -> str:
    from orbway._checks import shown
    from orbway.world._core import core_of

    forms = ["lat,lon", "lat,lon,level", "cell:face,u,v"] if world.is_planet else ["x,y", "x,y,level"]
    if (georeference := core_of(world).addressing.georeference) is not None:
        forms += ["geo:lat,lon", "map:x,y"] if georeference.geographic_crs else ["map:x,y"]
    if world.places:
        forms.append(f"one of {shown(sorted(world.places))}")
    return f"Give {' or '.join(forms)}."


def describe_cell(world: "World", cell: Cell) -> str:
    """A cell in a form that can be typed back."""
    *column, level = cell
    place = ",".join(f"{part:.7f}".rstrip("0").rstrip(".") for part in world.latlon(cell)) if world.is_planet else None
    return (place or ",".join(map(str, column))) + (f",{level}" if level else "")


def snapped(navigator: "Navigator", cell: Cell, name: str) -> Cell:
    """`cell` if it is walkable or nothing near it is, and else the nearest that is, with a note."""
    reason = navigator.why_blocked(cell)
    nearest = None if reason is None else navigator.snap(cell)
    if nearest is None:
        return cell
    moved = tuple(map(int, nearest))
    note(f"{name} is blocked by {reason}, and moves to {describe_cell(navigator.world, moved)}.")
    return moved
