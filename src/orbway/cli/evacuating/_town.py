"""Where the people are, and the shelters."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.base._checks import shown
from orbway.base._errors import FormatError, InvalidValueError, LimitError
from orbway.base._progress import progress_bar
from orbway.cli._output import metres, note, working
from orbway.cli._places import NamedCell, PlaceOptions, describe_cell, file_and_name
from orbway.cli._world_options import WorldSource
from orbway.cli.evacuating._options import MOST_PEOPLE, EvacuationOptions
from orbway.files._names import bare
from orbway.files._options import Options
from orbway.files.vector._reading import is_vector_file
from orbway.formats.raster._population import Population
from orbway.formats.tables._amounts import CAPACITY, PEOPLE, Amount, amounts_in, heading_of, numeric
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
"""An island is a yard if it has fewer square metres or cells, and less than this share of the largest."""
_WET = 0.01
_LABELS = re.compile("(id|name|number|no|index)$|^unnamed")
"""The headings of numbers that count nobody."""


class Shelter(NamedTuple):
    name: str
    cell: tuple[int, ...]
    cells: Ints
    """Where people enter it."""
    capacity: float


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
        for level, grid in zip(world.levels, islands, strict=True):
            if len(yards := np.flatnonzero(is_yard[grid] & (grid > 0))):
                streets.paint(on_level(as_cells(world, yards), level), Tile.WALL)
        self._streets = Navigator(streets, navigator.walker)

    def shelters(self, texts: list[str], flag: str) -> list[Shelter]:
        found = []
        for text in texts:
            places, capacities = self._read(text, flag, CAPACITY, self._options.capacity_column)
            for place, capacity in zip(places, capacities or [math.nan] * len(places), strict=True):
                cells = np.array([place.cell]) if place.area is None else place.area
                if (is_open := self._navigator.is_walkable(cells)).mean() < 0.5:
                    cells = np.concatenate([cells[is_open], self._doorsteps(cells[~is_open], place.subject)[0]])
                cells = np.unique(cells[self._navigator.is_walkable(cells)], axis=0)
                name = place.name or describe_cell(self._world, place.cell)
                found.append(Shelter(name, place.cell, cells, math.inf if math.isnan(capacity) else capacity // 1))
        return found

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

        # A raster can't tell a yard from the street, but a point may be meant for a locked room.
        is_open = np.where(owners < len(listed), self._navigator.is_walkable(starts), self._streets.is_walkable(starts))
        if not is_open.all():
            starts[~is_open], farthest = self._doorsteps(starts[~is_open], "A place of --people")
            note(
                f"{np.count_nonzero(~is_open):,} people are in buildings or on ground that can't be walked. "
                f"They start on the nearest open ground, at most {metres(farthest)} away."
            )
        cells = np.concatenate(
            [np.array([home.place.cell for home in listed], int).reshape(-1, starts.shape[1]), lived_in]
        )
        return Homes([home.place.name for home in listed], cells, starts, owners)

    def _read(
        self, text: str, flag: str, amount: Amount, wanted: str | None
    ) -> tuple[list[NamedCell], list[float] | None]:
        """The places, and each one's amount if their file has any. The points of one feature share its amount."""
        source, world = self._source, self._world
        places = self._placing.read(world, text, flag, source.encoding, source.vector_crs)
        if text in world.places or (split := file_and_name(text)) is None:
            return places, None
        columns = columns_in(world, path := split[0], Options(encoding=source.encoding), self._placing.name_column)
        if (heading := heading_of(amount, path, columns, wanted)) is None:
            others = [key for key in numeric(columns) if not _LABELS.search(bare(key))]
            if others and amount is PEOPLE and self._options.total is None:
                raise FormatError(
                    f"{path} has no column 'people', but has numbers under {shown(others)}. Choose one with "
                    "--count-column, or share out a --total."
                )
            return places, None
        if _names(columns[heading], places):
            places = [place._replace(name=f"place {at}") for at, place in enumerate(places, 1)]
        amounts, shares = amounts_in(amount, path, heading, columns[heading]), Counter(each.line for each in places)
        return places, [amounts[place.line] / shares[place.line] for place in places]

    def _listed(self, text: str) -> list[_Home]:
        places, counts = self._read(text, "--people", PEOPLE, self._options.count_column)
        if counts is None:
            if self._options.total is None and any(place.area is not None for place in places):
                raise FormatError(f"{text} has areas, and no column 'people'. Give --count-column or --total.")
            counts = [1.0 if place.area is None else len(place.area) for place in places]
        elif blanks := sum(map(math.isnan, counts)):
            note(f"{text} has no count for {blanks:,} of its places, which are taken to be empty.")
        return [_Home(*pair) for pair in zip(places, np.nan_to_num(counts).tolist(), strict=True)]

    def _raster(self, path: Path) -> Floats:
        with working(f"Reading {path}"):
            population = Population(self._world, path)
            if not population.is_within:
                note(f"{path} reaches past this world. Only the people who live on it are counted.")
            return population.on_cells()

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
        cells = np.array([place.cell]) if place.area is None else place.area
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


def _names(column: dict[int, str], places: list[NamedCell]) -> bool:
    """Whether the places were named from it, for want of a better."""
    return all(place.name == column[place.line] for place in places if column[place.line])


def _is_raster(text: str) -> bool:
    if (split := file_and_name(text)) is None:
        return Path(text).suffix[1:].isalpha()
    return not (is_vector_file(split[0]) or split[0].suffix.lower() in (".csv", ".tsv", ".txt"))
