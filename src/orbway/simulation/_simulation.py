"""The tick."""

from collections.abc import Mapping
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from orbway import _checks, _saved
from orbway._saved import State
from orbway._threads import thread_count
from orbway.simulation._events import Events
from orbway.simulation._profile import Profile
from orbway.simulation._weather import Weather
from orbway.water._taps import TICKS_PER_SECOND
from orbway.water._water import Water
from orbway.world._state import world_state
from orbway.world._world import World

if TYPE_CHECKING:
    from orbway.routing._navigator import Navigator

_ALGORITHMS = ("hpa", "astar")
_MOST_TICKS = 2**60
_ROUNDING = 1e-9
"""Sixty calls of advance(1 / 60) must make sixty ticks, though the floats fall just short."""


class Simulation:
    """Runs a world's weather and water, 60 ticks to the second. It changes the world in place.

    The same seed and calls give the same result on any number of `threads`.
    """

    def __init__(self, world: World, seed: int = 0, algorithm: str = "hpa", threads: int | None = None) -> None:
        self._world = _checks.instance("world", world, World)
        self._seed = _checks.whole("seed", seed, 0)
        self._algorithm = _checks.choice("algorithm", algorithm, _ALGORITHMS)
        self._threads = thread_count(threads)
        self._tick = 0
        self._remainder = 0.0
        """The part of a tick that `advance` has been given and not yet run."""
        self._water = Water(world, self._threads)
        self._weather = Weather(world)
        self._profile = Profile()

    def __repr__(self) -> str:
        return f"<Simulation at tick {self._tick:,} of {self._world!r}>"

    @property
    def world(self) -> World:
        return self._world

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self._tick

    @property
    def water(self) -> Water:
        return self._water

    @property
    def weather(self) -> Weather:
        return self._weather

    @property
    def profile(self) -> Profile:
        return self._profile

    @cached_property
    def navigator(self) -> "Navigator":
        """A navigator for your own queries. It sees the current world, and never changes the simulation."""
        from orbway.routing._navigator import Navigator

        return Navigator(self._world)

    def step(self, ticks: int = 1) -> Events:
        """Run a number of ticks."""
        for _ in range(_checks.whole("ticks", ticks, 0)):
            self._run_tick()
        return Events(np.empty(0, np.int64), np.empty(0, np.int64))

    def advance(self, seconds: float, max_ticks: int = 8) -> Events:
        """Run the ticks that fit in `seconds`, and keep the part of a tick that remains for the next call.

        Whole ticks beyond `max_ticks` are dropped, so that one slow frame doesn't slow the next.
        """
        seconds, max_ticks = _checks.number("seconds", seconds, 0), _checks.whole("max_ticks", max_ticks, 1)
        owed = min(self._remainder + seconds * TICKS_PER_SECOND, _MOST_TICKS)
        ticks = int(owed + _ROUNDING)
        self._remainder = max(owed - ticks, 0.0)
        return self.step(min(ticks, max_ticks))

    def state_hash(self) -> str:
        """A hash of everything that decides the future. Two simulations with the same hash go on alike."""
        return _saved.digest(_saved.prefixed("world", world_state(self._world)) | self._state())

    def _run_tick(self) -> None:
        profile, start = self._profile, perf_counter()
        lap = profile._lap("Weather", start, self._weather._step(self._tick))
        profile._lap("Water", lap, self._water._step())
        self._tick += 1
        profile._end_tick(start)

    def _state(self) -> State:
        """All that isn't in the world. The water, with its springs and its ledger, is the world's."""
        return {
            "seed": self._seed,
            "algorithm": self._algorithm,
            "tick": self._tick,
            "remainder": self._remainder,
            **_saved.prefixed("weather", self._weather._state()),
        }

    @classmethod
    def _from_state(cls, world: World, state: Mapping[str, Any], threads: int | None = None) -> Self:
        threads = thread_count(threads)
        with _saved.reading():
            simulation = cls(world, _saved.entry(state, "seed"), _saved.entry(state, "algorithm"), threads)
            simulation._tick = _checks.whole("tick", _saved.entry(state, "tick"), 0, _MOST_TICKS)
            simulation._remainder = _checks.number("remainder", _saved.entry(state, "remainder"), 0, 1)
        simulation._weather._restore(_saved.part(state, "weather"))
        return simulation
