"""Where the people are, and the shelters."""

import itertools
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints
from orbway.base._checks import shown
from orbway.base._errors import FormatError, InvalidValueError, LimitError
from orbway.base._progress import progress_bar
from orbway.cli._output import counted, metres, note, working
from orbway.cli._people import read_population
from orbway.cli._places import NamedCell, PlaceOptions, describe_cell, file_and_name, lists_places
from orbway.cli._world_options import WorldSource
from orbway.cli.evacuating._options import MOST_PEOPLE, EvacuationOptions
from orbway.files._names import bare
from orbway.files._options import Options
from orbway.formats.tables._amounts import CAPACITY, PEOPLE, Amount, Columns, amounts_in, heading_of, numeric
from orbway.formats.tables._places import columns_in
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.routing._navigator import Navigator
from orbway.store._tiles import Tile
from orbway.world._core import core_of
from orbway.world._world import restore_world
from orbway.world._world_state import world_state
from orbway.world.shapes._cells import as_cells
from orbway.world.shapes._features import on_level

_YARD_AREA, _YARD_CELLS, _YARD_SHARE = 2500, 16, 0.1
"""An island is a yard if it has fewer square metres or cells, and less than this share of the largest.
One with a shore is a true island, whose people mustn't be put ashore."""
_WET = 0.01
_BLOCKED, _MOVED = "in buildings or on ground that can't be walked.", "on the nearest open ground, at most"
_LABELS = re.compile("(id|name|number|no|index)$|^unnamed")
"""The headings of numbers that count nobody."""
_FLOORS = ("floor", "storey", "story")


class Shelter(NamedTuple):
    name: str
    cell: tuple[int, ...]
    cells: Ints
    """Where people enter it."""
    capacity: float


def doors_of(shelters: list[Shelter]) -> Ints:
    """Of those that take anyone."""
    return np.concatenate([shelter.cells for shelter in shelters if shelter.capacity])


class Homes(NamedTuple):
    """The places that people start from. Those of a raster are its cells, and have no names."""

    names: list[str]
    cells: Ints
    starts: Ints
    """Each person's cell."""
    owners: Ints
    """Each person's place. It never falls."""


class _Home(NamedTuple):
    place: NamedCell
    people: float


class Town:
    """Reads places, and moves those that lie in buildings to the nearest street. `navigator` is on the dry ground."""

    def __init__(
        self, navigator: Navigator, options: EvacuationOptions, placing: PlaceOptions, source: WorldSource
    ) -> None:
        self._navigator, self._options, self._placing, self._source = navigator, options, placing, source
        self._world = world = navigator.world
        streets = restore_world(world_state(world))
        islands = [navigator.islands(level) for level in world.levels]
        sizes = np.bincount(np.concatenate([grid.ravel() for grid in islands]), minlength=2)
        is_yard = sizes < min(max(_YARD_AREA / world.cell_size**2, _YARD_CELLS), _YARD_SHARE * sizes[1])
        ground = islands[-world.levels[0]]
        is_yard[ground[_beside((ground == 0) & ((world.water_depth() >= _WET) | np.isnan(world.ground())))]] = False
        for level, grid in zip(world.levels, islands, strict=True):
            if len(yards := np.flatnonzero(is_yard[grid] & (grid > 0))):
                streets.paint(on_level(as_cells(world, yards), level), Tile.WALL)
        self._streets = Navigator(streets, navigator.walker)

    def shelters(self) -> list[Shelter]:
        found = [each for text in self._options.shelters for each in self._sites(text, "--shelters")]
        if not any(shelter.capacity for shelter in found):
            raise InvalidValueError("--shelters has room for nobody. Leave a capacity blank where there is no limit.")
        return found

    def candidates(self) -> list[Shelter]:
        return self._sites(text, "--candidates") if (text := self._options.candidates) else []

    def _sites(self, text: str, flag: str) -> list[Shelter]:
        """The points of one feature are the doors of one shelter."""
        places, capacities = self._read(text, flag, CAPACITY, self._options.capacity_column)
        found, moves = [], []
        for line, group in itertools.groupby(places, lambda place: place.line):
            first, *others = group
            cells = np.concatenate([_cells_of(place) for place in (first, *others)])
            if (is_open := self._is_open(cells, self._navigator.is_walkable(cells).all())).mean() < 0.5:
                doors, farthest = self._doorsteps(cells[~is_open], first.subject)
                cells = np.concatenate([cells[is_open], doors])
                moves.append(farthest)
            cells = np.unique(cells[self._navigator.is_walkable(cells)], axis=0)
            name, room = first.name or describe_cell(self._world, first.cell), (capacities or {}).get(line, math.nan)
            if not self._streets.is_walkable(cells).any():
                note(f"{name} of {flag} is shut in, so only those who are already there can reach it.")
            found.append(Shelter(name, first.cell, cells, math.inf if math.isnan(room) else room // 1))
        if moves:
            note(
                f"{flag} has {counted(len(moves), 'site')} {_BLOCKED} The way in is {_MOVED} {metres(max(moves))} away."
            )
        return found

    def _is_open(self, cells: Ints, is_meant: Any) -> Bools:
        """A yard is open only to a place that is all walkable, which may be meant for a locked room."""
        return np.asarray(is_meant | self._streets.is_walkable(cells))

    def homes(self) -> Homes:
        options, world = self._options, self._world
        rasters = [text for text in options.people if text not in world.places and _is_raster(text)]
        listed = [home for text in options.people if text not in rasters for home in self._listed(text)]
        grid = sum((self._raster(Path(text)) for text in rasters), np.zeros(world.shape)).ravel()
        lived_in = on_level(as_cells(world, np.flatnonzero(grid)), 0)
        counts = self._whole(np.concatenate([[home.people for home in listed], grid[grid != 0]]))
        parts = [self._spread(home.place, count) for home, count in zip(listed, counts.tolist(), strict=False)]
        starts = np.concatenate([*parts, lived_in.repeat(counts[len(listed) :], axis=0)])
        owners = np.arange(len(counts)).repeat(counts)

        is_meant = np.zeros(len(counts), bool)
        is_meant[: len(listed)] = [self._navigator.is_walkable(_cells_of(home.place)).all() for home in listed]
        if not (is_open := self._is_open(starts, is_meant[owners])).all():
            starts[~is_open], farthest = self._doorsteps(starts[~is_open], "A place of --people")
            note(f"--people has {np.count_nonzero(~is_open):,} {_BLOCKED} They start {_MOVED} {metres(farthest)} away.")
        cells = np.concatenate(
            [np.array([home.place.cell for home in listed], int).reshape(-1, starts.shape[1]), lived_in]
        )
        return Homes([home.place.name for home in listed], cells, starts, owners)

    def _read(
        self, text: str, flag: str, amount: Amount, wanted: str | None
    ) -> tuple[list[NamedCell], dict[int, float] | None]:
        """The places, and the amount of each line or feature if their file has any."""
        source, world = self._source, self._world
        places = self._placing.read(world, text, flag, source.encoding, source.vector_crs)
        if text in world.places or (split := file_and_name(text)) is None:
            return places, None
        columns = columns_in(world, path := split[0], Options(encoding=source.encoding), self._placing.name_column)
        floors = [key for key in numeric(columns) if bare(key) in _FLOORS]
        if floors and len(world.levels) > 1 and not any(place.cell[-1] for place in places):
            note(f"{path} is all on level 0. If {shown(floors[0])} is each place's level, call it 'level'.")
        if flag == "--candidates" and wanted and bare(wanted) not in map(bare, columns):
            wanted = None
        if (heading := heading_of(amount, path, columns, wanted)) is None:
            self._check_unused(amount, path, columns)
            return places, None
        if _names(columns[heading], places):
            places = [place._replace(name=f"place {at}") for at, place in enumerate(places, 1)]
        return places, amounts_in(amount, path, heading, columns[heading])

    def _check_unused(self, amount: Amount, path: Path, columns: Columns) -> None:
        """A file without the usual column may have its amounts under another heading."""
        if not (others := [key for key in numeric(columns) if not _LABELS.search(bare(key))]):
            return
        lack = f"{path} has no column {shown(amount.headings[0])}, but has numbers under {shown(others)}."
        if amount is CAPACITY:
            note(f"{lack} Its places have no limit, unless you choose one with --capacity-column.")
        elif self._options.total is None:
            raise FormatError(f"{lack} Choose one with --count-column, or share out a --total.")
        else:
            note(f"{lack} The total is shared out evenly, unless you choose one with --count-column.")

    def _listed(self, text: str) -> list[_Home]:
        """The points of one feature share its people."""
        places, amounts = self._read(text, "--people", PEOPLE, self._options.count_column)
        if amounts is None:
            if self._options.total is None and any(place.area is not None for place in places):
                raise FormatError(f"{text} has areas, and no column 'people'. Give --count-column or --total.")
            return [_Home(place, len(_cells_of(place))) for place in places]
        shares = Counter(place.line for place in places)
        counts = [amounts[place.line] / shares[place.line] for place in places]
        if blanks := sum(map(math.isnan, counts)):
            note(f"{text} has no count for {blanks:,} of its places, which are taken to be empty.")
        return [_Home(*pair) for pair in zip(places, np.nan_to_num(counts).tolist(), strict=True)]

    def _raster(self, path: Path) -> Floats:
        with working(f"Reading {path}"):
            return read_population(self._world, path, self._options.population_nodata).on_cells()

    def _whole(self, counts: Floats) -> Ints:
        """What is rounded off one place is carried to the next, so the total holds."""
        total = counts.sum() if self._options.total is None else self._options.total
        if total < 0.5 or not counts.any():
            raise InvalidValueError("--people has nobody on this map.")
        if total > MOST_PEOPLE:
            raise LimitError(f"--people has {total:,.0f} people, and at most {MOST_PEOPLE:,} walk. Use --bounds.")
        return np.array(np.diff(np.floor(np.cumsum(counts * (total / counts.sum())) + 0.5), prepend=0), np.int64)

    def _spread(self, place: NamedCell, count: int) -> Ints:
        """Evenly over an area, without its lakes."""
        cells = _cells_of(place)
        if len(cells) > 1 and (is_dry := self._world.water_depth(cells) < _WET).any():
            cells = cells[is_dry]
        return np.asarray(cells[((np.arange(count) + 0.5) * len(cells) / max(count, 1)).astype(np.int64)])

    def _doorsteps(self, cells: Ints, subject: str) -> tuple[Ints, float]:
        """The nearest cell of a street for each, and the most metres between the two."""
        distinct, slots = np.unique(cells, axis=0, return_inverse=True)
        found: list[Any] = []
        with progress_bar("Finding doorsteps", len(distinct)) as advance:
            for cell in map(tuple, distinct.tolist()):
                if (step := self._streets.snap(cell, max_distance=self._placing.snap_distance)) is None:
                    within = "near" if (most := self._placing.snap_distance) is None else f"within {metres(most)}"
                    raise InvalidValueError(
                        f"{subject}, at {describe_cell(self._world, cell)}, has no walkable ground {within}."
                    )
                found.append(step)
                advance(1)
        shape, steps = core_of(self._world).store.shape, np.array(found)
        ends = (tuple(cells_to_surface_points(shape, rows).T) for rows in (distinct, steps))
        return steps[slots.ravel()], float(np.max(distance_between(shape, *ends)))


def _beside(cells: Bools) -> Bools:
    padded = np.pad(cells, [(0, 0)] * (cells.ndim - 2) + [(1, 1)] * 2)
    return padded[..., :-2, 1:-1] | padded[..., 2:, 1:-1] | padded[..., 1:-1, :-2] | padded[..., 1:-1, 2:]


def _cells_of(place: NamedCell) -> Ints:
    return np.array([place.cell]) if place.area is None else place.area


def _names(column: dict[int, str], places: list[NamedCell]) -> bool:
    """Whether the places were named from it, for want of a better."""
    matches = [place.name == column[place.line] for place in places if column[place.line]]
    return bool(matches) and all(matches)


def _is_raster(text: str) -> bool:
    if (split := file_and_name(text)) is None:
        return Path(text).suffix[1:].isalpha()
    return not lists_places(split[0])
