"""Bringing the state of save format 1 up to format 2. Only the movers' part of it needs any change."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _saved

_RENAMED = {"bodies.spot": "bodies.point", "legs.last_spot": "legs.last_point"}


def migrated(state: Mapping[str, Any]) -> Mapping[str, Any]:
    """The movers' state in format 2. Pickles state no version, so format 1 is told by its keys."""
    if "bodies.spot" not in state:
        return state
    dearest = _saved.array(state, "waypoints.dearest", np.uint8, (None,)).astype(np.float32)
    return {_RENAMED.get(key, key): value for key, value in state.items()} | {"waypoints.dearest": dearest}
