"""Maps drawn in text, with one character for each cell."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Array
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._files import as_typed, normalized, read_text
from orbway.files._options import WORLD_OPTIONS, Options, checked_options
from orbway.store._tiles import PLAIN_COST, Tile
from orbway.world._core import core_of
from orbway.world._cost import MAX_CELL_COST, MAX_SNOW, MAX_WATER_LEVEL, MAX_WETNESS, is_solid
from orbway.world._world import World

LEGEND = {
    ".": "air",
    "%": "soil",
    "R": "rock",
    "#": "wall",
    "b": "bush",
    "_": "floor",
    "+": "door",
    "H": "ladder",
    "^": "ramp_n",
    ">": "ramp_e",
    "v": "ramp_s",
    "<": "ramp_w",
    "?": "hole",
    "d": "wetness 1",
    "m": "wetness 2",
    "M": "wetness 3",
    "s": "snow 1",
    "S": "snow 2",
    "*": "snow 3",
    "~": f"water {MAX_WATER_LEVEL}",
    **{str(level): f"water {level}" for level in range(1, MAX_WATER_LEVEL + 1)},
    "r": "cost 2",
    "X": "cost 90",
}
_MOST = {"cost": MAX_CELL_COST, "water": MAX_WATER_LEVEL, "wetness": MAX_WETNESS, "snow": MAX_SNOW}
_LEVEL = re.compile(r"level\s+([-+]?\d{1,3})\s*:?", re.IGNORECASE)
_DEFINITION = re.compile(r"(\S)\s*=\s*([a-z]{3}.*)", re.IGNORECASE)


class _Meaning(NamedTuple):
    tile: Tile = Tile.AIR
    cost: int | None = None
    water: int = 0
    wetness: int = 0
    snow: int = 0
    hole: bool = False
    place: str | None = None


def parse_map(
    text: str,
    *,
    legend: Mapping[str, str | float | Tile] | None = None,
    heights: ArrayLike | None = None,
    cell_size: float = 1.0,
    levels: Sequence[int] | None = None,
    level_height: float = 2.0,
    sea_level: float | None = None,
    real: bool = False,
) -> World:
    """A flat world from a drawing. Rows are lines, or are split by `/` in a single line.

    `.` is open ground, `#` a wall, `b` a bush, `m` mud, `_` a floor, `+` a door and `H` a ladder; `^ > v <` are
    ramps that point uphill, and `1` to `7` are water. A line such as `level 1` starts another level. `legend`
    gives a character a Tile, a cost, or words such as "bush, snow 2, place camp". Unless `real` is
    True, the world has a game's defaults.

    >>> parse_map("..b/m#k", legend={"k": 25}).move_cost().tolist()
    [[10, 10, 14], [17, 0, 25]]
    """
    text = normalized(_checks.instance("text", text, str))
    if "\n" not in text.strip():
        text = text.replace("/", "\n")
    given = {"cell_size": cell_size, "levels": levels, "level_height": level_height, "sea_level": sea_level}
    return _parse("The map", text, checked_options(given | {"legend": legend, "heights": heights, "real": real}))


def read_drawing(path: Path, options: Options) -> World:
    options.allow_only(WORLD_OPTIONS | {"legend", "heights", "encoding"}, "a text map")
    return _parse(str(path), read_text(path, options), options)


def _parse(name: str, text: str, options: Options) -> World:
    definitions, drawings = _sections(name, as_typed(text))
    legend = {symbol: _meaning("The legend", words) for symbol, words in LEGEND.items()} | definitions
    for symbol, words in (options.legend or {}).items():
        if not isinstance(symbol, str) or len(symbol) != 1 or symbol.isspace():
            raise InvalidValueError(f"legend has the key {_checks.shown(symbol)}, but keys are single characters.")
        legend[symbol] = _meaning(f"legend[{symbol!r}]", _in_words(words))
    grids = _grids(name, drawings, "".join(legend))
    height, width = next(iter(grids.values())).shape
    drawn = range(min(0, *grids), max(0, *grids) + 1)
    options.limit_cells(name, width * height * len(drawn))
    arguments: dict[str, Any] = {"levels": drawn, "real": False}
    arguments |= options.given(WORLD_OPTIONS - {"sea_level"} | {"heights"})
    world = World.flat(width, height, **arguments)
    if missing := [level for level in grids if level not in world.levels]:
        raise InvalidValueError(f"{name} draws level {missing[0]}, which " + keyword("levels") + " leaves out.")
    marks = [
        (legend[chr(code)], np.insert(np.argwhere(grid == code)[:, ::-1], 2, level, axis=1))
        for level, grid in sorted(grids.items())
        for code in np.flatnonzero(np.bincount(grid.ravel())).tolist()
        # Most cells are open air, which levels from 0 up already hold.
        if level < 0 or legend[chr(code)] != _Meaning()
    ]
    # Conditions come after every tile, since water needs the walls that hold it.
    for meaning, cells in marks:
        _build(name, world, meaning, cells)
    for meaning, cells in marks:
        for setter, amount in (
            (world.set_water, meaning.water),
            (world.set_wetness, meaning.wetness),
            (world.set_snow, meaning.snow),
        ):
            if amount:
                setter(cells, amount)
    # The sea comes last, or the tiles would push it aside.
    core_of(world).fill_first_sea(options.sea_level)
    return world


def _sections(name: str, text: str) -> tuple[dict[str, _Meaning], dict[int, dict[int, str]]]:
    """The map's own legend, and each level's rows by their line numbers."""
    definitions: dict[str, _Meaning] = {}
    drawings: dict[int, dict[int, str]] = {}
    level = 0
    for number, line in enumerate((line.strip() for line in text.split("\n")), 1):
        if not line or line.startswith("//"):
            continue
        if found := _LEVEL.fullmatch(line):
            level = int(found[1])
            if level in drawings:
                raise FormatError(f"{name}, line {number} starts level {level} a second time.")
        elif found := _DEFINITION.fullmatch(line):
            definitions[found[1]] = _meaning(f"{name}, line {number}", found[2])
        else:
            drawings.setdefault(level, {})[number] = line
    if not drawings:
        raise FormatError(f"{name} has no rows.")
    return definitions, drawings


def _grids(name: str, drawings: dict[int, dict[int, str]], symbols: str) -> dict[int, Array]:
    """Each level's characters as code points."""
    first_level, first_rows = next(iter(drawings.items()))
    first_line, width = next((number, len(row)) for number, row in first_rows.items())
    grids = {}
    for level, rows in drawings.items():
        for number, row in rows.items():
            if stray := row.lstrip(symbols):
                raise FormatError(
                    f"{name}, line {number}, column {len(row) - len(stray) + 1}: {stray[0]!r} isn't in the legend. "
                    "Define a character in a line such as 'k = cost 25', and start a title or comment with //."
                )
            if len(row) != width:
                raise FormatError(f"{name}, line {number} has {len(row)} cells, but line {first_line} has {width}.")
        if len(rows) != len(first_rows):
            raise FormatError(
                f"{name}, line {min(rows)}: level {level} has {len(rows)} rows, "
                f"but level {first_level} has {len(first_rows)}."
            )
        codes = np.frombuffer("".join(rows.values()).encode("utf-32-le", "surrogatepass"), "<u4")
        grids[level] = codes.reshape(-1, width)
    return grids


def _in_words(value: Any) -> str:
    if isinstance(value, Tile):
        return value.name
    if isinstance(value, float | np.floating) and value == np.inf:
        return "wall"
    return value if isinstance(value, str) else f"cost {_checks.whole('a cost in legend', value)}"


def _meaning(where: str, words: str) -> _Meaning:
    parts: dict[str, Any] = {}
    for phrase in words.split(","):
        word, _, rest = phrase.strip().replace("\t", " ").partition(" ")
        word, rest = word.lower(), rest.strip()
        if word.upper() in Tile.__members__ and not rest:
            parts["tile"] = Tile[word.upper()]
        elif word == "hole" and not rest:
            parts["hole"] = True
        elif word == "place" and rest:
            parts["place"] = rest
        elif word in _MOST and re.fullmatch(r"\d{1,3}", rest) and int(rest) <= _MOST[word]:
            parts[word] = int(rest)
        else:
            amounts = ", ".join(f"{name} 0 to {most}" for name, most in _MOST.items())
            raise FormatError(f"{where}: {_checks.shown(phrase.strip())} isn't a tile, hole, place NAME, {amounts}.")
    meaning = _Meaning(**parts)
    if meaning.water and (meaning.hole or meaning.cost == 0 or is_solid(meaning.tile)):
        raise FormatError(f"{where}: a solid cell can't hold water.")
    return meaning


def _build(name: str, world: World, meaning: _Meaning, cells: Array) -> None:
    world.paint(cells, meaning.tile)
    if meaning.cost is not None and (meaning.tile, meaning.cost) != (Tile.AIR, PLAIN_COST):
        world.set_cost(cells, meaning.cost)
    if meaning.hole:
        world.set_ground(cells, np.nan)
    if meaning.place is not None:
        if len(cells) > 1 or meaning.place in world.places:
            raise FormatError(f"{name} marks more than one cell as the place {meaning.place!r}.")
        core_of(world).addressing.places[meaning.place] = tuple(cells[0].tolist())
