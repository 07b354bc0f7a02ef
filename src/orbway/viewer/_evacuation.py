"""The sandbox's shelters, the last moments to leave for them, and the movers that have been sent there."""

import math
from typing import Any

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import NO_INTS, Bools, Ints
from orbway.base._errors import InvalidValueError
from orbway.base._saved import State
from orbway.routing._departures import Departures
from orbway.simulation._forecast import Forecast
from orbway.simulation._simulation import Simulation
from orbway.simulation.movers._movers import MoverState
from orbway.viewer._crowd import Crowd
from orbway.viewer._forecaster import TICKS_AHEAD, Forecaster
from orbway.viewer._strokes import saved_nodes
from orbway.viewer._walkers import Walkers
from orbway.world._core import core_of

_MOST_SHELTERS = 100


class Evacuation:
    """It is of the chosen walker, at the speed of the sandbox's movers."""

    def __init__(self, sim: Simulation, walkers: Walkers, crowd: Crowd) -> None:
        self._sim, self._walkers, self._crowd, self._store = sim, walkers, crowd, core_of(sim.world).store
        self.forecaster = Forecaster(sim)
        self.shelters: Ints = NO_INTS
        self.departures: Departures | None = None
        self.longest_wait = 0.0
        """The seconds by which every cell that will close has done so, which bound the departures."""
        self.waits = False
        """Whether the clock has to wait for a forecast."""
        self._planned: Forecast | None = None
        """That of the `departures`."""
        self._evacuees: Ints = NO_INTS
        self._is_called = False
        """Whether the evacuees have yet to be sent."""

    @property
    def speed(self) -> float:
        return self._crowd.speed

    @property
    def seconds_used(self) -> float:
        """Since the time from which the `departures` count."""
        return (self._sim.tick - self._planned.tick) * self._sim.tick_seconds if self._planned else 0.0

    @property
    def seconds_ahead(self) -> float:
        return TICKS_AHEAD * self._sim.tick_seconds

    def add_shelter(self, node: int) -> None:
        self._store.require_whole("An evacuation", "Open a smaller part of it.")
        if obstacle := self._walkers.navigator.why_blocked(self._store.cells_of(np.array(node))):
            raise InvalidValueError(f"A shelter can't go there: it is blocked by {obstacle}.")
        if len(self.shelters) >= _MOST_SHELTERS:
            raise InvalidValueError(f"The sandbox holds at most {_MOST_SHELTERS} shelters.")
        self._set_shelters(np.union1d(self.shelters, [node]))

    def remove_shelter(self, index: int) -> None:
        """The evacuees make for those that are left, or stop if there are none."""
        self._set_shelters(np.delete(self.shelters, index))
        if not len(self.shelters):
            self._sim.movers.stop(self._uncaught(self._sim.movers.ids))
            self._evacuees = NO_INTS
        self._is_called = len(self._evacuees) > 0

    def call(self) -> None:
        """The movers of the chosen walker set out as soon as there is a forecast."""
        if not len(self.shelters):
            raise InvalidValueError("There is nowhere to go. Click on safe ground with the Shelter tool.")
        if not len(ids := self._crowd.of_chosen_walker()):
            raise InvalidValueError(f"No mover has the walker {self._walkers.name!r}. Put some down with Spawn.")
        if len(caught := np.intersect1d(ids, self._sim.movers.caught)):
            # They try again, by a new forecast, as in the old one their cells never open.
            self._sim.movers.stop(caught)
            self.forecaster.forget()
        self._crowd.stop_roaming(ids)
        self._evacuees, self._is_called = ids, True

    def release(self, ids: Ints) -> None:
        """They have other orders."""
        self._evacuees = np.setdiff1d(self._evacuees, ids)

    def keep_up(self, is_shown: bool) -> None:
        """Look ahead while the departures are shown or anyone seeks a shelter, and lead those by each new forecast."""
        is_wanted = len(self.shelters) > 0 and (is_shown or self._is_called or self._is_under_way())
        if is_wanted:
            self.forecaster.keep_up(self._walkers.navigator.walker)
        else:
            self.forecaster.rest()
        forecast = self.forecaster.forecast if len(self.shelters) else None
        self.waits = bool(is_wanted and forecast is None)
        is_news, cells = forecast is not self._planned, self._store.cells_of(self.shelters)
        if is_news:
            self._planned, self.departures = forecast, None
        if is_news and forecast:
            closes = forecast.closes_by_level
            self.longest_wait = float(closes.max(where=closes < math.inf, initial=0))
            self.departures = self._walkers.navigator.latest_departures(cells, forecast, self.speed)
        if forecast and (is_news or self._is_called):
            self._sim.movers.send(self._uncaught(self._crowd.of_chosen_walker()), any_of=cells, closes=forecast)
            self._is_called = False

    def are_lost(self) -> Bools:
        """For each shelter, whether it will close."""
        if self.departures is None:
            return np.zeros(len(self.shelters), np.bool_)
        return np.asarray(self.departures.times_at(self.departures.shelters) < math.inf)

    def report(self) -> dict[str, Any]:
        fates = {fate: np.count_nonzero(are) for fate, are in self._fates().items() if not self._is_called}
        return {
            "shelters": len(self.shelters),
            "lost": np.count_nonzero(self.are_lost()),
            "fates": fates,
            "percent": self.forecaster.percent if self.waits else None,
        }

    def state(self) -> State:
        return {
            "shelters": self._store.lasting_numbers(self.shelters),
            "evacuees": self._evacuees,
            "is_called": self._is_called,
        }

    def restore(self, state: State) -> None:
        if "shelters" in state:
            self.shelters = saved_nodes(self._store, state, "shelters")
            self._evacuees = _saved.array(state, "evacuees", np.int64, (None,))
            self._is_called = _saved.entry(state, "is_called") is True

    def _set_shelters(self, nodes: Ints) -> None:
        self.shelters, self.departures, self._planned = nodes, None, None

    def _uncaught(self, ids: Ints) -> Ints:
        """The evacuees among `ids` that can still move."""
        return np.setdiff1d(np.intersect1d(self._evacuees, ids), self._sim.movers.caught)

    def _is_under_way(self) -> bool:
        fates = self._fates()
        return bool((fates["on the way"] | fates["cut off"]).any())

    def _fates(self) -> dict[str, Bools]:
        """Each has an item for every evacuee that hasn't been removed."""
        movers = self._sim.movers
        rows = np.flatnonzero(np.isin(movers.ids, self._evacuees)) if len(self._evacuees) else NO_INTS
        states, is_caught = movers.states[rows], np.isin(movers.ids[rows], movers.caught)
        return {
            "safe": states == MoverState.ARRIVED,
            "on the way": states == MoverState.MOVING,
            "cut off": (states == MoverState.STUCK) & ~is_caught,
            "caught": is_caught,
        }
