"""What the states of older saves and pickles mean today. Only routes and fields see to their own pickles.

A pickle states no version, so an older state is told by the entries that it lacks. Whoever adds an entry gives here
the value with which an older state goes on as it did.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _saved
from orbway.base._saved import State
from orbway.geometry._shape import Shape
from orbway.world._construction import is_real_ground
from orbway.world.water_state._hazard import MOST_HAZARD

ZEROS = object()
"""Stands for a field that is 0 in every record."""

_WORLD = {"water.inland": np.zeros(0, np.int64)}
_SIMULATION = {
    "rescue": True,
    "crowding": False,
    "flow": "cellular",
    "tick_seconds": 1 / 60,
    **{f"movers.orders.{name}": ZEROS for name in ("target", "within", "reason", "resting", "partial", "falls_short")},
    **{f"movers.orders.{name}": ZEROS for name in ("stage", "choices", "untried", "closes", "depart", "caught")},
    **{f"movers.queued.{name}": ZEROS for name in ("id", "choices", "closes", "depart")},
    **{f"movers.choices.{name}": np.zeros(0, np.int64) for name in ("cells", "sizes")},
    **{f"movers.legs.{name}": ZEROS for name in ("aim", "solid", "detouring")},
    **{f"movers.legs.{name}": ZEROS for name in ("slowing", "ticket", "delay", "late_after")},
    "movers.gates.keys": np.zeros(0, np.int64),
    "movers.gates.times": np.zeros(0),
}
_KIND_OF_MOVER = {"compare_from": 0, "compare_at": 0, "edited_at": 0, "land": np.zeros(0, np.int64)}
_WALKER = {"slope_rule": "gentlest"}
_RENAMED_SINCE_1 = {"movers.bodies.spot": "movers.bodies.point", "movers.legs.last_spot": "movers.legs.last_point"}


def migrated_world(state: Mapping[str, Any], shape: Shape, heights: Any) -> State:
    """`heights` is the ground of a whole world, or what a lazy one makes it from."""
    state = {**_WORLD, **state}
    if "is_real" not in state:
        # A world that was given no heights was saved with zeros.
        is_bare = isinstance(heights, np.ndarray | float) and not np.nan_to_num(heights).any()
        state["is_real"] = state.get("georeference") is not None or (not is_bare and is_real_ground(shape, heights))
    return state


def migrated_simulation(state: Mapping[str, Any]) -> State:
    if "movers.bodies.spot" in state:
        dearest = _saved.array(state, "movers.waypoints.dearest", np.uint8, (None,)).astype(np.float32)
        state = {_RENAMED_SINCE_1.get(key, key): value for key, value in state.items()}
        state["movers.waypoints.dearest"] = dearest
    kinds = [key.removesuffix(".walker") for key in state if key.endswith(".walker")]
    counters = {f"{kind}.{name}": value for kind in kinds for name, value in _KIND_OF_MOVER.items()}
    counters |= {key.replace(".asked", ".spent"): 0 for key in state if key.endswith(".asked")}
    # An older simulation's movers go on heeding no hazard.
    keys = (f"{kind}.walker" for kind in kinds)
    walkers = {key: {"max_hazard": MOST_HAZARD} | state[key] for key in keys if isinstance(state[key], dict)}
    counters["movers.legs.free_speed"] = state.get("movers.legs.speed")
    return {**_SIMULATION, **counters, **state, **walkers}


def migrated_walker(settings: Mapping[str, Any]) -> State:
    """Any other setting that is missing has had its default in every version."""
    return {**_WALKER, **settings}
