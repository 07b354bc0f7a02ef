"""How many people live within each time of a field, district by district."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orbway.base._errors import InvalidValueError, OrbwayError
from orbway.cli._command import OptionGroup
from orbway.cli._output import check_inputs, check_outputs, note, print_rows, working

if TYPE_CHECKING:
    from orbway.base._arrays import Floats
    from orbway.formats.raster._population import Population
    from orbway.routing._field import CostField
    from orbway.world._world import World
    from orbway.world.shapes._districts import Districts

_ALL = slice(None)
_MOST_LISTED = 40
_BAND_CELLS = 2**21
"""Their costs fit the least memory budget."""


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="People", show_default=False)


@dataclass(frozen=True, kw_only=True)
class PeopleOptions(OptionGroup):
    population: Annotated[
        Path | None, _option("People in each pixel, to count within --hours or --breaks.", "RASTER")
    ] = None
    population_nodata: Annotated[float | None, _option("A further value that marks missing data in it.", "VALUE")] = (
        None
    )
    districts: Annotated[str | None, _option("Count them for each of these areas.", "FILE")] = None
    district_column: Annotated[str | None, _option("The column that names the districts.", "HEADING")] = None
    table: Annotated[Path | None, _option("Write the counts as .csv.", "FILE")] = None

    def files(self) -> list[str | Path]:
        return list(filter(None, (self.population, self.districts)))

    def check(self) -> None:
        needs = dict.fromkeys(("population_nodata", "districts", "table"), "population")
        for name, needed in (needs | {"district_column": "districts"}).items():
            if getattr(self, name) is not None and getattr(self, needed) is None:
                raise InvalidValueError(f"--{name.replace('_', '-')} needs --{needed}.")
        if self.table and self.table.suffix.lower() != ".csv":
            raise InvalidValueError(f"--table writes a .csv file, and {self.table} is none.")
        check_inputs(self.files())
        check_outputs(self.table)


def read_population(world: "World", path: Path, nodata: float | None) -> "Population":
    from orbway.formats.raster._population import Population

    population = Population(world, path, nodata)
    if not population.is_within:
        note(f"{path} reaches past this world. Only the people who live on it are counted.")
    return population


class Census:
    """Sums people by district and by band of cost. Each person is in one district, and in one band or has no way."""

    def __init__(
        self, options: PeopleOptions, world: "World", levels: "Floats | None", crs: str | None, encoding: str | None
    ) -> None:
        import numpy as np

        assert options.population is not None
        self._population = read_population(world, options.population, options.population_nodata)
        self._width = world.shape[-1]
        self._levels, self._names = np.zeros(0) if levels is None else levels, list[str]()
        self._districts: Districts | None = None
        if options.districts:
            with working(f"Reading {options.districts}"):
                self._read_districts(options.districts, options.district_column, world, crs, encoding)
        self._sums = np.zeros((1 + len(self._names), len(self._levels) + 2))
        """The first row is for those in no district. The last columns are for those who are farther, and cut off."""

    def _read_districts(
        self, path: str, column: str | None, world: "World", crs: str | None, encoding: str | None
    ) -> None:
        from orbway.files._options import Options
        from orbway.files.vector._reading import read_shapes
        from orbway.world.shapes._districts import Districts
        from orbway.world.shapes._features import feature_names
        from orbway.world.shapes._placing import with_crs

        try:
            shapes = with_crs(read_shapes(path, None, Options(encoding=encoding)), crs)
            self._names = [name or f"district {at + 1}" for at, name in enumerate(feature_names(shapes, column))]
            self._districts = Districts(world, shapes)
        except OrbwayError as error:
            raise OrbwayError(
                error._message.renamed({"crs": "vector_crs", "name_column": "district_column"})
            ) from error

    def count_field(self, field: "CostField") -> None:
        """A lazy world's goes by bands of rows, since its whole grid may not fit."""
        from orbway.routing._field import cost_rows

        if not field.world.is_lazy:
            return self.count(field.costs)
        step = max(_BAND_CELLS // self._width, 1)
        for top in range(0, field.world.shape[0], step):
            self.count(cost_rows(field, rows := slice(top, top + step)), rows)

    def count(self, costs: "Floats", rows: slice = _ALL, columns: slice = _ALL) -> None:
        """Add the people of the whole ground, or of a rectangle of a flat one, whose cells have these `costs`."""
        import numpy as np

        people = self._population.on_cells(rows, columns).ravel()
        lived_in = np.flatnonzero(people)
        there = costs.ravel()[lived_in]
        slots = self._levels.searchsorted(there) + np.isinf(there)
        if self._districts is not None:
            v, u = np.divmod(lived_in, costs.shape[-1])
            indices = (v + (rows.start or 0)) * self._width + u + (columns.start or 0)
            slots += (1 + self._districts.holding(indices)) * self._sums.shape[1]
        self._sums += np.bincount(slots, people[lived_in], self._sums.size).reshape(self._sums.shape)

    def report(self) -> dict[str, Any]:
        def counts(sums: "Floats") -> dict[str, Any]:
            return {"total": sums.sum(), "within": sums[:-2].cumsum(), "farther": sums[-2], "no_way": sums[-1]}

        found = counts(self._sums.sum(axis=0))
        if self._districts is not None:
            found["districts"] = [{"name": name} | counts(self._sums[at]) for at, name in enumerate(self._names, 1)]
            found["in_no_district"] = counts(self._sums[0])
        return found


def _table(
    people: dict[str, Any], bands: list[str], is_bounded: bool
) -> tuple[list[str], list[tuple[str, list[float]]]]:
    """Headings, and rows of a name and its counts. A search that was cut short can't tell who has no way."""
    last = ["farther" if bands else "reached", "not reached" if is_bounded else "no way"]
    named = [(district["name"], district) for district in people.get("districts", [])]
    if named and people["in_no_district"]["total"]:
        named.append(("in no district", people["in_no_district"]))
    rows = [
        (name, [row["total"], *row["within"], row["farther"], row["no_way"]]) for name, row in [*named, ("all", people)]
    ]
    return ["district", "people", *bands, *last], rows


def write_table(people: dict[str, Any], bands: list[str], is_bounded: bool, path: Path) -> None:
    from orbway.formats.tables._places import kept_as_key, write_csv

    headings, rows = _table(people, bands, is_bounded)
    write_csv(path, [headings, *([kept_as_key(name), *(f"{count:.12g}" for count in each)] for name, each in rows)])


def print_table(people: dict[str, Any], bands: list[str], is_bounded: bool) -> None:
    headings, rows = _table(people, bands, is_bounded)
    lines = [[name, *(f"{count:,.0f}" for count in counts)] for name, counts in rows]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED - 1 : -1] = [["... --table lists all"]]
    print_rows(headings, lines)
