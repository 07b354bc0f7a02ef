"""Keeping work that follows the terrain from crowding out the simulation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHORTEST_REST, _LONGEST_REST = 0.1, 4.0
_REST_FOR_WORK = 6


class Pacer:
    """After each piece of work it rests several times as long as that took."""

    def __init__(self) -> None:
        self._rested_at = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._rested_at

    def hurry(self) -> None:
        self._rested_at = 0.0

    @contextmanager
    def working(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        now = time.monotonic()
        self._rested_at = now + min(max(_REST_FOR_WORK * (now - started), _SHORTEST_REST), _LONGEST_REST)
