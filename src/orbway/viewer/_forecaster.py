"""A forecast that is kept up with the sandbox. It may take a minute, so it is made on a thread of its own."""

import threading
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from orbway.routing._walker import Walker
from orbway.simulation._forecast import Forecast
from orbway.simulation._simulation import Simulation

TICKS_AHEAD = 3600
"""A minute of watching at the usual speed."""
_QUIET_SECONDS = 0.4
"""After a change it waits for such a lull, so that a stroke doesn't start one with every dab."""


class _Run:
    def __init__(self, pool: ThreadPoolExecutor, sim: Simulation, walker: Walker) -> None:
        self.ticks, self.is_cancelled, self._has_copy = 0, False, threading.Event()
        self.outcome: Future[Forecast] = pool.submit(
            sim.forecast, TICKS_AHEAD * sim.tick_seconds, walker, progress=self._note
        )
        self.outcome.add_done_callback(lambda _: self._has_copy.set())
        # Until its first tick it may still be reading the simulation.
        self._has_copy.wait()

    def _note(self, ticks: int) -> None:
        self.ticks += ticks
        self._has_copy.set()
        if self.is_cancelled:
            raise CancelledError


class Forecaster:
    def __init__(self, sim: Simulation) -> None:
        self._sim, self._pool = sim, ThreadPoolExecutor(1, "orbway-forecast")
        self._forecast: Forecast | None = None
        self._run: _Run | None = None
        self._quiet_at = 0.0

    def close(self) -> None:
        self.forget()
        self._pool.shutdown(wait=False)

    @property
    def forecast(self) -> Forecast | None:
        """None unless it still tells of what is to come."""
        return self._forecast if self._ticks_used() < TICKS_AHEAD else None

    @property
    def percent(self) -> int:
        """How far the next one has got."""
        return min(100 * self._run.ticks // TICKS_AHEAD, 99) if self._run else 0

    def forget(self) -> None:
        """The user has changed what is to come."""
        self.rest()
        self._forecast, self._quiet_at = None, time.monotonic() + _QUIET_SECONDS

    def rest(self) -> None:
        if self._run:
            self._run.is_cancelled, self._run = True, None

    def keep_up(self, walker: Walker) -> None:
        """Take in one that is ready, or begin the next if half of the last is used up."""
        if self._run and self._run.outcome.done():
            run, self._run = self._run, None
            self._forecast = run.outcome.result()
        elif not self._run and 2 * self._ticks_used() >= TICKS_AHEAD and time.monotonic() >= self._quiet_at:
            self._run = _Run(self._pool, self._sim, walker)

    def _ticks_used(self) -> int:
        return self._sim.tick - self._forecast.tick if self._forecast else TICKS_AHEAD
