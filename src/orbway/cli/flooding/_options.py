"""The options that say what floods a map."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.cli._command import OptionGroup
from orbway.cli._output import ThreadsOption

HOUR = 3600
_MOST_HOURS, _MOST_TICKS = 24 * 366, 10**7
_TICK_LENGTHS, _ENOUGH_TICKS = (60, 30, 20, 10, 5, 2, 1), 240
_COVERING = "N|RASTER|SHAPES=N"
Texts = list[str] | None


def _water(help: str, metavar: str | None = None, *names: str, panel: str = "Water") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def _land(help: str, metavar: str | None = None, *names: str) -> Any:
    return _water(help, metavar, *names, panel="Land")


@dataclass(frozen=True, kw_only=True)
class FloodOptions(OptionGroup):
    """A command takes these as `flooding: FloodOptions`, and hands them to `Flood`."""

    hours: Annotated[float, _water("How long to run the flood.")]
    rain: Annotated[str | None, _water("Rain on every cell, in mm an hour, or a table in time.", "MM|CSV")] = None
    rain_hours: Annotated[float | None, _water("Stop a steady rain after these hours. By default it goes on.")] = None
    inflow: Annotated[
        Texts,
        _water("Cubic metres a second at a place, shapes or an edge such as west; may be repeated.", "WHERE=RATE|CSV"),
    ] = None
    inflow_radius: Annotated[float | None, _water("Spread each inflow this far round its place.", "METRES")] = None
    stage: Annotated[
        Texts,
        _water("The water's height at places, shapes or an edge such as west; may be repeated.", "WHERE=METRES|CSV"),
    ] = None
    drain: Annotated[Texts, _water("Take away all water that comes to places, shapes or an edge.", "WHERE")] = None
    begin: Annotated[
        str | None, _water("When the flood begins, as 2024-03-01T14:30. By default, at the tables' first date.", "DATE")
    ] = None
    closed_edges: Annotated[bool, _water("Hold water back at the map's edges.", None, "--closed-edges")] = False
    tick_seconds: Annotated[float | None, _water("How finely times are told. By default, from 1 to 60.")] = None
    threads: ThreadsOption = None

    roughness: Annotated[Texts, _land("Manning's n, by default 0.03. Later ones lie over earlier.", _COVERING)] = None
    soak: Annotated[Texts, _land("The mm an hour that soil takes up, by default 0; likewise.", _COVERING)] = None
    cover: Annotated[str | None, _land("A raster of land-cover classes, for the two tables.", "RASTER")] = None
    roughness_table: Annotated[Texts, _land("Manning's n of each class, as 21=0.02,41=0.1.", "CLASS=N")] = None
    soak_table: Annotated[Texts, _land("The soaking of each class, as 21=0,41=25.", "CLASS=MM")] = None
    buildings: Annotated[Texts, _land("Shapes that water and walkers go round, and rain runs off.", "FILE")] = None
    bridges: Annotated[Texts, _land("Shapes that water goes under. A column 'deck' has heights.", "FILE")] = None
    culverts: Annotated[Texts, _land("Lines with 'width' and 'height', or 'diameter'; and 'barrels'.", "FILE")] = None
    raw_dem: Annotated[bool, _land("Fill no gaps in the heights, and breach no pits.", None, "--raw-dem")] = False

    @property
    def duration(self) -> float:
        return HOUR * _checks.number("hours", self.hours, 0.0001, _MOST_HOURS)

    @property
    def tick(self) -> float:
        duration = self.duration
        if self.tick_seconds is None:
            return next((tick for tick in _TICK_LENGTHS if duration / tick >= _ENOUGH_TICKS), min(duration, 1))
        if duration > _MOST_TICKS * _checks.positive("tick_seconds", self.tick_seconds):
            raise InvalidValueError(f"--tick-seconds {self.tick_seconds:g} makes over {_MOST_TICKS:,} ticks. Raise it.")
        return self.tick_seconds
