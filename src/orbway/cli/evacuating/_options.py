"""The options of `orbway evacuate`, beyond those of its flood."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.cli._command import OptionGroup
from orbway.cli._grids import LikeOption, check_grids, output_option
from orbway.cli._output import check_inputs, check_outputs, check_picture
from orbway.cli._values import numbers
from orbway.cli.flooding._options import FloodOptions

File = Path | None
MOST_PEOPLE = 2_000_000
MINUTE = 60
_MOST_MINUTES, _MOST_EARLIER = 7 * 24 * 60, 12


def _option(help: str, metavar: str, panel: str = "People") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True, kw_only=True)
class MaybeFlood(FloodOptions):
    hours: Annotated[
        float | None, _option("How long to run the flood. Without one, the most that people walk.", "N", "Water")
    ] = None  # type: ignore[assignment]


@dataclass(frozen=True, kw_only=True)
class EvacuationOptions(OptionGroup):
    people: Annotated[list[str], _option("A raster of counts, points, or buildings; may be repeated.", "FILE")]
    shelters: Annotated[list[str], _option("Where they are safe: points or areas; may be repeated.", "PLACES")]
    count_column: Annotated[str | None, _option("The column with each place's people.", "HEADING")] = None
    population_nodata: Annotated[float | None, _option("A further value for no data in a raster.", "VALUE")] = None
    total: Annotated[int | None, _option("Share out this many people, by the counts or else by area.", "N")] = None
    capacity_column: Annotated[str | None, _option("The column with the room in each shelter.", "HEADING")] = None
    candidates: Annotated[str | None, _option("Rank these sites for one more shelter.", "FILE")] = None
    speed: Annotated[float, _option("Metres a second on level ground, by default 1.2.", "M/S")] = 1.2
    warning: Annotated[float, _option("When they are warned, after the flood begins; -30 is before.", "MINUTES")] = 0.0
    delay: Annotated[str, _option("How long they take to leave, as 5, or spread evenly as 2,10.", "MINUTES")] = "0"
    earlier: Annotated[str, _option("Run again with warnings so much earlier: 5,15,60, or 0.", "MINUTES")] = "5,15,60"

    def __post_init__(self) -> None:
        _checks.number("speed", self.speed, 0.05, 50)
        _checks.number("warning", self.warning, -_MOST_MINUTES, _MOST_MINUTES)
        if self.total is not None:
            _checks.whole("total", self.total, 1, MOST_PEOPLE)
        if len(delays := self.delays) > 2 or delays[0] > delays[-1]:
            raise InvalidValueError(f"--delay takes minutes, or the least and the most, as 2,10, not {self.delay!r}.")
        if len(self.leads) > _MOST_EARLIER:
            raise InvalidValueError(f"--earlier takes at most {_MOST_EARLIER} times, since each is a run of its own.")

    @property
    def delays(self) -> list[float]:
        """In seconds, like `leads`."""
        return _seconds("delay", self.delay)

    @property
    def leads(self) -> list[float]:
        return sorted(set(_seconds("earlier", self.earlier)) - {0})


def _seconds(name: str, text: str) -> list[float]:
    if not (found := numbers(text)):
        raise InvalidValueError(f"--{name} must be minutes with commas between them, as 2,10, not {text!r}.")
    return [MINUTE * _checks.number(name, minutes, 0, _MOST_MINUTES) for minutes in found]


@dataclass(frozen=True, kw_only=True)
class EvacuationOutputs(OptionGroup):
    table: Annotated[File, output_option("Write how each place's people fare, as .csv.")] = None
    output: Annotated[File, output_option("Write the ways that people took, as .geojson.", "--output", "-o")] = None
    departures: Annotated[File, output_option("Write the last second to leave each cell, as .tif or .npy.")] = None
    queues: Annotated[File, output_option("Write the seconds that all lost to crowding in each cell.")] = None
    like: LikeOption = None
    plot: Annotated[File, output_option("Draw the last moments to leave, the ways, and who is caught.")] = None
    queue_plot: Annotated[File, output_option("Draw where people queued.")] = None
    curve: Annotated[File, output_option("Draw the arrivals against time, or write them as .csv.")] = None
    animation: Annotated[File, output_option("Draw the people and the water, as .gif, .webp or .png.")] = None

    def paths(self) -> list[File]:
        grids, pictures = [self.departures, self.queues], [self.plot, self.queue_plot, self.curve, self.animation]
        return [self.table, self.output, *grids, *pictures]

    @property
    def curve_is_table(self) -> bool:
        return self.curve is not None and self.curve.suffix.lower() == ".csv"

    def check(self) -> None:
        from orbway.formats._geojson import check_geojson_path
        from orbway.render._files import ANIMATED, picture_format

        if self.table and self.table.suffix.lower() != ".csv":
            raise InvalidValueError(f"--table writes a .csv file, and {self.table} is none.")
        if self.like and not (self.departures or self.queues):
            raise InvalidValueError("--like says where grids lie, and none is written. Give --departures or --queues.")
        if self.output:
            check_geojson_path(self.output)
        check_grids([self.departures, self.queues], self.like)
        check_inputs([self.like] if self.like else [])
        check_outputs(self.table, self.output, self.curve)
        for picture in self.plot, self.queue_plot, None if self.curve_is_table else self.curve:
            check_picture(picture)
        if self.animation:
            picture_format(self.animation, ANIMATED)
