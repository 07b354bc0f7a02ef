"""What a step reports."""

from typing import NamedTuple

from orbway._arrays import Ints


class Events(NamedTuple):
    """The ids of the movers that arrived, and of those that became stuck, during a call."""

    arrived: Ints
    stuck: Ints
