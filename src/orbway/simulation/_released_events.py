"""What `Events` is called in a released pickle, when it was a pair. `_moved.py` leads here."""

from operator import itemgetter
from typing import Any

from orbway.simulation import _tick_events
from orbway.simulation._tick_events import NOBODY


class Events(_tick_events.Events, tuple[Any, ...]):
    """Protocols 0 and 1 make it with `tuple.__new__`, which takes only a tuple's class."""

    arrived, stuck = property(itemgetter(0)), property(itemgetter(1))
    displaced = entered_link = NOBODY

    def __new__(cls, *pair: Any) -> Any:
        return _tick_events.Events(*pair)

    def __reduce__(self) -> tuple[Any, ...]:
        return _tick_events.Events, tuple(self), vars(self)
