"""Where each tick's time goes."""

from collections import deque
from dataclasses import asdict, dataclass
from time import perf_counter
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._public import public
from orbway.runtime._interrupts import uninterrupted

SECTIONS = ("HPA", "HPARebuild", "Repath", "PathCost", "StringPull", "Move", "LOS", "Avoid", "Water", "Weather")
_WHOLE_TICK = "Tick"
_NAMES = (*SECTIONS, _WHOLE_TICK)
_SECONDS = {name: 2 * index for index, name in enumerate(_NAMES)}
"""Where a section's seconds are in a row. Its count follows them."""
_WINDOW = 4096
"""The latest ticks, from which the 99th percentile is taken."""
_BATCH = 128
"""Rows wait in a list until there are this many, since a NumPy call for each would cost more than a quiet tick."""


@public
@dataclass(frozen=True)
class Timing:
    """What one section of the tick takes.

    - mean: its seconds in a tick, over all ticks since the last reset.
    - p99: the 99th percentile of those, over the latest 4,096 ticks.
    - worst: the most seconds in a tick.
    - count: the mean number of things that it counted in a tick.
    """

    mean: float
    p99: float
    worst: float
    count: float


@public
class Profile:
    """`Simulation.profile`: the time and the counts of each section of the tick.

    `profile["Water"]` is a section's Timing, and `profile["Tick"]` that of the whole tick. What each times, and counts:

    - PathCost: pricing the cells that changed; costs looked up, also by searches and by walking.
    - HPARebuild: rebuilding the hierarchy; chunks refreshed. HPA is these two together, and counts updates.
    - Repath: planning; plans. It includes StringPull: smoothing, summed over threads; path cells.
    - LOS: checking the way ahead, freeing movers and looking for better ways; movers checked and cells priced.
    - Avoid: avoidance; pairs of movers. Move: walking; movers that walked.
    """

    sections = SECTIONS
    """The names of the parts of a tick, without "Tick". Some lie within others, so their times don't add up."""

    def __init__(self) -> None:
        self.reset()

    @uninterrupted
    def reset(self) -> None:
        """Forget the ticks so far, such as those that waited for kernels to compile."""
        self._ticks = 0
        self._row: list[float] = [0.0] * (2 * len(_NAMES))
        self._waiting: list[list[float]] = []
        self._total, self._worst = np.zeros((2, len(self._row)))
        self._recent: deque[list[float]] = deque(maxlen=_WINDOW)

    @property
    def ticks(self) -> int:
        """How many ticks the figures cover."""
        return self._ticks

    def __getitem__(self, section: str) -> Timing:
        return self._timings()[_checks.choice("section", section, _NAMES)]

    def summary(self) -> dict[str, dict[str, Any]]:
        """The `mean`, `p99`, `worst` and `count` of every section and of "Tick", as plain data. Times are seconds."""
        return {name: asdict(timing) for name, timing in self._timings().items()}

    def __str__(self) -> str:
        lines = [f"{'Section':<12}{'mean ms':>10}{'p99 ms':>10}{'worst ms':>10}{'count':>14}"]
        for name, timing in self._timings().items():
            times = "".join(f"{1000 * time:>10.3f}" for time in (timing.mean, timing.p99, timing.worst))
            lines.append(f"{name:<12}{times}{timing.count:>14,.1f}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Profile of {self._ticks:,} ticks>"

    def _add(self, section: str, seconds: float = 0.0, count: int = 0) -> None:
        """Add to a section in the current tick."""
        place = _SECONDS[section]
        self._row[place] += seconds
        self._row[place + 1] += count

    def _lap(self, section: str, since: float, count: int = 0) -> float:
        """Add the time `since` a reading of `perf_counter` to a section, and return the new reading."""
        now = perf_counter()
        self._add(section, now - since, count)
        return now

    def _end_tick(self, since: float) -> None:
        """Close the tick that began at a reading of `perf_counter`."""
        self._lap(_WHOLE_TICK, since, 1)
        self._waiting.append(self._row)
        self._recent.append(self._row)
        self._row = [0.0] * len(self._row)
        self._ticks += 1
        if len(self._waiting) == _BATCH:
            self._take_in()

    @uninterrupted
    def _take_in(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            rows = np.array(waiting)
            self._total += rows.sum(axis=0)
            self._worst = np.maximum(self._worst, rows.max(axis=0))

    def _timings(self) -> dict[str, Timing]:
        self._take_in()
        means = (self._total / max(self._ticks, 1)).tolist()
        p99s = np.percentile(list(self._recent), 99, axis=0).tolist() if self._ticks else means
        worsts = self._worst.tolist()
        return {name: Timing(means[at], p99s[at], worsts[at], means[at + 1]) for name, at in _SECONDS.items()}
