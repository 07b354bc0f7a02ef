"""What a step reports."""

from typing import NamedTuple

import numpy as np

from orbway._arrays import Ints


class Events(NamedTuple):
    """The ids of the movers that arrived, and of those that became stuck, during a call."""

    arrived: Ints
    stuck: Ints


def joined(ticks: list[Events]) -> Events:
    """The events of several ticks, in the order in which they happened, with no id twice in one array."""
    if not ticks:
        return Events(np.empty(0, np.int64), np.empty(0, np.int64))
    if len(ticks) == 1:
        return ticks[0]
    lists = map(np.concatenate, zip(*ticks, strict=True))
    return Events(*(ids[np.sort(np.unique(ids, return_index=True)[1])] for ids in lists))
