"""The way out of a flood, and the latest time to take one."""

import math
from typing import TYPE_CHECKING, Any

import orbway
from orbway.cli._output import clock_time, counted, metres, travel_time
from orbway.cli._places import NamedCell, PlaceOptions, describe_cell
from orbway.cli._route import why_not_whole

if TYPE_CHECKING:
    from orbway.routing._navigator import Navigator
    from orbway.routing._route import Route
    from orbway.simulation._forecast import Forecast


class Escape:
    """From one place to any of some others. `navigator` is on the ground as it is before the flood."""

    def __init__(
        self,
        navigator: "Navigator",
        placing: PlaceOptions,
        start: NamedCell,
        goals: list[NamedCell],
        speed: float | None,
    ) -> None:
        from orbway.routing._walker import WALKING_SPEED

        self._navigator, self._placing, self._speed = navigator, placing, speed or WALKING_SPEED
        self.places = [placing.settled(navigator, place, note_blocked=True) for place in (start, *goals)]
        self._latest: float | None = None
        """The last whole second at which to leave; inf if a way stays open to the end."""
        self._cut_off = 0
        """The walkable cells of a start with an area that have no way, though others have."""

    def find(self, forecast: "Forecast") -> None:
        navigator, self._end = self._navigator, forecast.seconds
        start, *goals = (place.where for place in self.places)
        self.now = self._last = navigator.nearest(start, goals, closes=forecast, speed=self._speed)
        if self.now:
            departures = navigator.latest_departures(goals, forecast, self._speed)
            # All who are in an area and have a way are to get out, so its time is that of its most urgent cell.
            area = self.places[0].area
            cells = [start] if area is None else area[navigator.is_walkable(area)].tolist()
            times = departures.times_at(cells).tolist()
            self._cut_off = 0 if area is None else times.count(-math.inf)
            latest, cell = min(zip(times, cells, strict=True), key=lambda pair: (pair[0] < 0, pair[0]))
            self._latest = latest if latest == math.inf else math.floor(max(latest, 0))
            self._last = departures.route(cell) or self.now

    @property
    def routes(self) -> "dict[str, Route]":
        """The way for one who leaves at once and, if it is another, that for one who leaves last."""
        differs = self.now.cells.tolist() != self._last.cells.tolist()
        return {"now": self.now} | ({"latest": self._last} if differs else {})

    def record(self) -> dict[str, Any]:
        from orbway.formats._route_files import route_record

        def timed(route: "Route") -> dict[str, Any]:
            return route_record(route, False) | {"duration": route.duration(self._speed)}

        return {
            "status": self.now.status.name,
            "reason": self._reason(),
            "speed": self._speed,
            "route": timed(self.now),
            "stays_open": self._latest == math.inf,
            "latest_departure": self._latest,
            "latest_route": timed(self._last),
            "cells_without_way": self._cut_off,
        }

    def fields(self) -> dict[str, str]:
        if self._latest is None:
            return {"way out": f"none. {self._reason()}"}
        fields = {"way out": f"{self._describe(self.now)} at {self._speed:g} m/s, for one who leaves at once"}
        way = self._describe(self._last) if len(self.routes) > 1 else "the same"
        if self._latest == math.inf:
            fields["leave by"] = f"any time: a way stays open for all {clock_time(self._end)}, and is {way}"
        else:
            fields["leave by"] = f"{clock_time(self._latest)}, when the way is {way}"
        if self._cut_off:
            fields["no way"] = f"from {counted(self._cut_off, 'cell')} of the start, even for one who leaves at once"
        departs = self._latest if self._latest < math.inf else 0
        if departs + (self._last if departs else self.now).duration(self._speed) > self._end:
            fields["caution"] = "that walk ends after the flood was last seen. Raise --hours."
        return fields

    def _describe(self, route: "Route") -> str:
        end = tuple(route.cells[-1].tolist())
        name = self.places[1 + (route.goal_index or 0)].name or describe_cell(route.world, end)
        return f"{metres(route.length)} to {name}, in {travel_time(route.duration(self._speed))}"

    def _reason(self) -> str | None:
        if self.now:
            return None
        start, *goals = self.places
        if not (dry := self._navigator.nearest(start.where, [goal.where for goal in goals])):
            return why_not_whole(self._navigator, dry, self.places[:2], self._placing)
        if self.now.status is orbway.Status.START_BLOCKED:
            return "The start closes in the first tick."
        if self.now.status is orbway.Status.GOAL_BLOCKED:
            return "The flood closes every place of --to, so none is a shelter."
        return f"Every way closes before one who leaves at once can pass at {self._speed:g} m/s."
