"""What a step reports."""

from dataclasses import dataclass, field

import numpy as np

from orbway.base._arrays import Ints, read_only
from orbway.base._public import public

NOBODY = read_only(np.empty(0, np.int64))


@public
@dataclass(frozen=True, eq=False)
class Events:
    """The ids of the movers to which something happened during a call."""

    arrived: Ints = field(default_factory=lambda: NOBODY)
    """Those that became `MoverState.ARRIVED`. Like the others, an array with no id twice, which may be empty."""
    stuck: Ints = field(default_factory=lambda: NOBODY)
    """Those that became `MoverState.STUCK`. `Movers.why_stuck` gives the reason."""
    displaced: Ints = field(default_factory=lambda: NOBODY, kw_only=True)
    """Those that were moved from where they couldn't stand."""
    entered_link: Ints = field(default_factory=lambda: NOBODY, kw_only=True)
    """Those that set off along a link."""


def joined(ticks: list[Events]) -> Events:
    """The events of several ticks, in the order in which they happened, with no id twice in one array."""
    if not ticks:
        return Events()
    if len(ticks) == 1:
        return ticks[0]
    lists = map(np.concatenate, zip(*(vars(tick).values() for tick in ticks), strict=True))
    arrived, stuck, displaced, entered_link = (ids[np.sort(np.unique(ids, return_index=True)[1])] for ids in lists)
    return Events(arrived, stuck, displaced=displaced, entered_link=entered_link)
