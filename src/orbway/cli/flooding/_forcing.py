"""The rain, the inflows and the stages of a flood, on one clock."""

import os
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Floats
from orbway.base._errors import InvalidValueError
from orbway.cli._output import clock_time, metres, note
from orbway.cli._places import Cell, file_and_name
from orbway.cli._report import MM_AN_HOUR
from orbway.cli._values import numbers
from orbway.cli.flooding._options import HOUR, FloodOptions
from orbway.files._options import Options
from orbway.formats.tables._series import FLOW, LEVEL, RAIN, Quantity, Series, in_steps, read_series
from orbway.simulation._simulation import Simulation
from orbway.world._world import World

_SUDDEN = 0.5
"""Metres of stage over the surface at the start."""


class Placed(NamedTuple):
    where: str
    series: Series


def _steady(value: float) -> Series:
    return Series("", np.zeros(1), np.array([value]))


def _settable(pairs: Floats) -> Any:
    return pairs if len(pairs) > 1 else pairs[0, 1]


class Forcing:
    """It reads all the tables at once, before any world is loaded."""

    def __init__(self, options: FloodOptions, reading: Options) -> None:
        self._reading, self._duration = reading, options.duration
        self.rain = self._rain(options)
        self.inflows = [
            self._placed("--inflow", text, FLOW, "cubic metres a second, as 40,12=300") for text in options.inflow or []
        ]
        self.stages = [
            self._placed("--stage", text, LEVEL, "the water's height, as west=2.5") for text in options.stage or []
        ]
        self.tables = [each for each in (self.rain, *(each.series for each in self.inflows + self.stages)) if each.name]
        self.start = self._start(options.begin)
        """The date of second 0, if there is one."""
        for table in self.tables:
            self._check_span(table)

    @property
    def brings_water(self) -> bool:
        return bool(self.rain.values.any() or self.inflows or self.stages)

    def set_rain(self, sim: Simulation) -> None:
        sim.weather.runoff_rate = _settable(self.rain.pairs(self.start) * (1, MM_AN_HOUR))
        sim.weather.rain(float(self.rain.values.any()))

    def add_inflows(self, sim: Simulation, inflows: list[tuple[list[Cell], Series]]) -> None:
        """Each is shared by its cells. Those that meet in a cell add up, and the world's springs with them."""
        springs = [([cell], _steady(rate)) for cell, rate in sim.world.springs.items()] if inflows else []
        inflows, feeding, groups = inflows + springs, defaultdict(list), defaultdict(list)
        for index, (cells, _) in enumerate(inflows):
            for cell in cells:
                feeding[cell].append(index)
        for cell, indices in feeding.items():
            groups[tuple(indices)].append(cell)
        for group, cells in groups.items():
            parts = [inflows[at][1].pairs(self.start) * (1, len(cells) / len(inflows[at][0])) for at in group]
            times = np.unique(np.concatenate([part[:, 0] for part in parts]))
            total = np.column_stack([times, sum(np.interp(times, *part.T) for part in parts)])
            if total[:, 1].any():
                sim.water.add_source(cells, _settable(total))

    def set_stage(self, sim: Simulation, cells: list[Cell], stage: Series) -> None:
        sim.water.set_stage(cells, _settable(stage.pairs(self.start)))

    def _rain(self, options: FloodOptions) -> Series:
        rain = _steady(0) if options.rain is None else self._series(options.rain, RAIN)
        if rain is None:
            raise InvalidValueError(f"--rain must be mm an hour, as 50, or a CSV file, not {options.rain!r}.")
        if not rain.name:
            _checks.number("rain", rain.values[0].item(), RAIN.low, RAIN.high)
        if options.rain_hours is None:
            return rain
        end = HOUR * _checks.positive("rain_hours", options.rain_hours)
        if options.rain is None or rain.name:
            raise InvalidValueError("--rain-hours needs --rain, in mm an hour. A table says itself when it stops.")
        return Series("", *in_steps(np.array([-1, min(end, 2 * self._duration)]), rain.values))

    def _placed(self, flag: str, text: str, quantity: Quantity, value: str) -> Placed:
        where, _, rest = text.rpartition("=")
        if not where or (series := self._series(rest, quantity)) is None:
            raise InvalidValueError(f"{flag} takes a place and {value}, or a CSV file after the =, not {text!r}.")
        if not series.name and quantity is FLOW:
            _checks.positive(f"{flag}'s rate", series.values[0].item())
        elif not series.name:
            _checks.number(f"{flag}'s height", series.values[0].item(), quantity.low, quantity.high)
        return Placed(where, series)

    def _series(self, text: str, quantity: Quantity) -> Series | None:
        if (found := numbers(text)) is not None:
            return _steady(found[0]) if len(found) == 1 else None
        if (split := file_and_name(text)) is None and os.path.isfile(text.rpartition("#")[0]):
            split = Path(text.rpartition("#")[0]), text.rpartition("#")[2]
        return None if split is None else read_series(split[0], self._reading, quantity, split[1])

    def _start(self, begin: str | None) -> datetime | None:
        # A record of depths of rain begins with the span that its first row ends.
        dates = {
            table.name: table.first_date + timedelta(seconds=round(table.seconds[0]) if table.values[1:2].any() else 0)
            for table in self.tables
            if table.first_date
        }
        if begin is not None:
            try:
                dates["--begin"] = datetime.fromisoformat(begin)
            except ValueError:
                raise InvalidValueError(f"--begin must be a date, as 2024-03-01T14:30, not {begin!r}.") from None
        by_kind = {date.tzinfo is not None: name for name, date in dates.items()}
        if len(by_kind) > 1:
            raise InvalidValueError(
                f"{by_kind[True]} states its time zone and {by_kind[False]} doesn't, so they may be hours apart. "
                "Give both an offset, as +02:00, or neither."
            )
        return dates.get("--begin") or min(dates.values(), default=None)

    def _check_span(self, table: Series) -> None:
        pairs, since = table.pairs(self.start), f", from {self.start}" if self.start else ""
        (first, before), (last, after) = pairs[0], pairs[-1]
        if len(pairs) > 1 and (first >= self._duration or last <= 0):
            raise InvalidValueError(
                f"{table.name} lies wholly {'after' if last > 0 else 'before'} the flood's "
                f"{clock_time(self._duration)}{since}. Change its times, --begin or --hours."
            )
        if first > 0 and before:
            note(f"{table.name} begins at {clock_time(first)}, and its first value holds until then.")
        if last < self._duration and after:
            note(f"{table.name} ends at {clock_time(max(last, 0))}, and its last value holds from then.")


def check_stage(world: World, cells: list[Cell], stage: Series, start: datetime | None) -> None:
    if (peak := stage.values.max()) <= (lowest := world.ground(cells).min()):
        note(
            f"A stage peaks at {metres(peak)}, where the ground is at {metres(lowest)} or more, so it only drains. "
            "Are the two on one datum?"
        )
    first = np.interp(0, *stage.pairs(start).T)
    if (rise := first - (world.ground(cells) + world.water_depth(cells)).min()) > _SUDDEN:
        note(
            f"A stage begins {metres(rise)} above the ground or the water there, so it bursts in as from a dam. "
            f"If that water is there already, give --sea-level {first:.2f}."
        )
