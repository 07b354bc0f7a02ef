"""What a step reports."""

from typing import NamedTuple, Self

import numpy as np

from orbway.base._arrays import Ints, read_only

_NOBODY = read_only(np.empty(0, np.int64))


class _Unpacked(NamedTuple):
    arrived: Ints
    """Those that became `MoverState.ARRIVED`. Like the others, an array with no id twice, which may be empty."""
    stuck: Ints
    """Those that became `MoverState.STUCK`. `Movers.why_stuck` gives the reason."""


class Events(_Unpacked):
    """The ids of the movers to which something happened during a call. It unpacks as (arrived, stuck)."""

    displaced: Ints = _NOBODY
    """Those that were moved from where they couldn't stand."""
    entered_link: Ints = _NOBODY
    """Those that set off along a link."""

    def __new__(cls, arrived: Ints, stuck: Ints, *, displaced: Ints = _NOBODY, entered_link: Ints = _NOBODY) -> Self:
        events = super().__new__(cls, arrived, stuck)
        events.displaced, events.entered_link = displaced, entered_link
        return events

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, displaced={self.displaced!r}, entered_link={self.entered_link!r})"


def joined(ticks: list[Events]) -> Events:
    """The events of several ticks, in the order in which they happened, with no id twice in one array."""
    if not ticks:
        return Events(np.empty(0, np.int64), np.empty(0, np.int64))
    if len(ticks) == 1:
        return ticks[0]
    lists = map(np.concatenate, zip(*((*tick, tick.displaced, tick.entered_link) for tick in ticks), strict=True))
    arrived, stuck, displaced, entered_link = (ids[np.sort(np.unique(ids, return_index=True)[1])] for ids in lists)
    return Events(arrived, stuck, displaced=displaced, entered_link=entered_link)
