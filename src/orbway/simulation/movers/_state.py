"""The movers as saved state, and back. Cells are rows of coordinates, and all that a kernel will trust is checked."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS, Array, Ints, grown
from orbway.base._errors import FormatError
from orbway.base._saved import State
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between, ground_shape
from orbway.routing._request import WIDEST_RANGE
from orbway.routing._walker import resolved, saved_walker
from orbway.simulation.movers._bodies import LEAST_RADIUS, has_agent
from orbway.simulation.movers._choices import Choices
from orbway.simulation.movers._crowd import (
    AGENT,
    BODY,
    CELL,
    ERRAND,
    LARGEST,
    LEG,
    MISPLACED,
    ORDER,
    SAVED,
    STANDING,
    STARTING,
    STUCK,
    WALKING,
    WAYPOINT,
)
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._movers import Movers
from orbway.simulation.movers._outlooks import OUTLOOK_KEYS, Outlook
from orbway.simulation.movers._roster import Roster, in_spans
from orbway.simulation.movers._traffic import Traffic
from orbway.simulation.movers.planning._path_queue import queue_keys
from orbway.store._chunks import ChunkStore
from orbway.store._lasting import checked_lasting
from orbway.world._core import core_of
from orbway.world._migration import ZEROS
from orbway.world._world import World

_SETS = ("choices", "untried")
"""The fields that name a set of goals."""
_PARTS = {"orders": ORDER, "bodies": BODY, "legs": LEG, "waypoints": WAYPOINT}
_KEPT_FROM_VERSION_2 = ("radius", "velocity", "home", "slope_factor")
"""Of an agent's fields. With 0 in the others it takes its order for a new one."""
_SETTINGS = ("spacing", "plan_budget", "refresh_budget")
_COUNTERS = ("changed_at", "refresh_from", "review_from", "compare_from", "compare_at", "edited_at")
_FARTHEST_FROM_CENTRE = 2
"""In cell widths."""


def mover_state(traffic: Traffic, hashed: bool = False) -> State:
    """One that is only to be `hashed` is quicker to make: it has records as bytes, and a hash for a grid of costs."""
    roster, store = traffic.roster, core_of(traffic.world).store
    rows, records_state = roster.rows(), partial(_records_to_hash if hashed else _records_state, store)
    firsts, ends = roster.legs["next"][rows], roster.legs["end"][rows]
    state: State = {
        "next_id": roster.next_id,
        "kinds": len(traffic.kinds),
        "route_lengths": (ends - firsts).astype(np.int64),
    }
    state |= {name: getattr(traffic, name) for name in _SETTINGS}
    for part in _PARTS:
        records = getattr(roster.crowd, part).take(in_spans(firsts, ends) if part == "waypoints" else rows)
        state |= records_state(part, records)
    state |= records_state("queued", roster.all_queued())
    state |= _choices_state(roster.choices, state)
    state |= _outlooks_state(roster, state, hashed)
    state |= {"gates.keys": roster.gate_keys, "gates.times": roster.gate_times} | traffic.path_queue.state()
    if len(roster.agents) and len(members := np.flatnonzero(has_agent(roster.orders, roster.legs))):
        state |= records_state("agents", roster.agents.take(members))
    for kind in traffic.kinds:
        state |= _saved.prefixed(f"kind{kind.number}", _kind_state(traffic.world, kind, hashed))
    return state


def _choices_state(choices: Choices, state: State) -> State:
    """The sets of goals, and the fields that name them, numbered in the order in which they first come."""
    keys = [*(f"orders.{field}" for field in _SETS), "queued.choices"]
    if not any(np.count_nonzero(state[key]) for key in keys):
        return {"choices.cells": NO_INTS, "choices.sizes": NO_INTS}
    used, firsts = np.unique(np.concatenate([[0], *(state[key] for key in keys)]), return_index=True)
    sets = [choices[number] for number in used[np.argsort(firsts)].tolist()]
    numbers = np.argsort(np.argsort(firsts)).astype(np.int32)
    return {key: numbers[np.searchsorted(used, state[key])] for key in keys} | {
        "choices.cells": np.concatenate(sets),
        "choices.sizes": np.array(list(map(len, sets[1:])), np.int64),
    }


def _outlooks_state(roster: Roster, state: State, hashed: bool) -> State:
    """Likewise."""
    keys = "orders.closes", "queued.closes"
    if not roster.outlooks:
        return {}
    used, firsts = np.unique(np.concatenate([[0], *(state[key] for key in keys)]), return_index=True)
    numbers = np.argsort(np.argsort(firsts)).astype(np.int32)
    found: State = {key: numbers[np.searchsorted(used, state[key])] for key in keys}
    for number, own in zip(numbers[1:].tolist(), used[1:].tolist(), strict=True):
        outlook = roster.outlooks[own]
        found |= _saved.prefixed(f"outlook{number}", {"digest": outlook.digest} if hashed else outlook.state())
    return found


def _count_outlooks(state: Mapping[str, Any]) -> int:
    return sum(key.startswith("outlook") and key.endswith(".since") for key in state)


def _restore_timing(traffic: Traffic, state: Mapping[str, Any], *errands: Array) -> None:
    roster, store, count = traffic.roster, core_of(traffic.world).store, _count_outlooks(state)
    roster.outlooks = {at: Outlook.restored(store, _saved.part(state, f"outlook{at}")) for at in range(1, count + 1)}
    _require(all((each["closes"] <= count).all() for each in errands), "an order heeds times that aren't listed")
    roster.gate_keys = _saved.array(state, "gates.keys", np.int64, (None,)).copy()
    roster.gate_times = _saved.array(state, "gates.times", np.float64, roster.gate_keys.shape, -1, 1e30).copy()
    roster.has_departures = True


def _restore_choices(traffic: Traffic, state: Mapping[str, Any], *fields: Array) -> None:
    cells = checked_lasting(core_of(traffic.world).store.shape, state, "choices.cells")
    sizes = _saved.array(state, "choices.sizes", np.int64, (None,), 1, len(cells))
    _require(sizes.sum() == len(cells), "the sets of goals don't fit their sizes")
    numbers = np.array([0, *map(traffic.roster.choices.add, np.split(cells, np.cumsum(sizes))[:-1])])
    for field in fields:
        _require((field < len(numbers)).all(), "an order names a set of goals that isn't listed")
        field[:] = numbers[field]


def _records_state(store: ChunkStore, part: str, records: Array) -> State:
    return {
        f"{part}.{field}": store.cells_of(records[field].astype(np.int64)) if saved is CELL else records[field].copy()
        for field, saved in SAVED[records.dtype].items()
    }


def _records_to_hash(store: ChunkStore, part: str, records: Array) -> State:
    """Apart from the bytes are the fields whose numbers a load changes: sets of goals, and a paged world's nodes."""
    fields = SAVED[records.dtype]
    state = {field: records[field] for field in (*_SETS, "closes") if field in fields}
    for field in () if store.is_whole else (field for field, saved in fields.items() if saved is CELL):
        state[field] = store.lasting_numbers(records[field].astype(np.int64))
    mask = _bytes_of(records.dtype, frozenset(fields.keys() - state.keys()))
    return _saved.prefixed(part, state) | {part: records.view(mask.dtype).reshape(-1, len(mask)) & mask}


@cache
def _bytes_of(dtype: np.dtype[Any], fields: frozenset[str]) -> Array:
    """A record in which only the bits of some fields are set, as the widest words that fit."""
    layout: Any = dtype.fields
    mask = np.zeros(dtype.itemsize, np.uint8)
    for kind, offset, *_ in (layout[field] for field in fields):
        mask[offset : offset + kind.itemsize] = 255
    return mask.view(f"u{dtype.alignment}")


def _kind_state(world: World, kind: MoverClass, hashed: bool) -> State:
    store = core_of(world).store
    state = {"walker": kind.walker._settings(), "edited": kind.world_was_edited}
    state |= {name: getattr(kind, name) for name in _COUNTERS}
    state |= kind.planner.land.state()
    if hashed:
        state["costs"] = kind.hash_of_costs()
    elif kind.cache.lags:
        # The world may have been edited since the last tick, so which of these lag isn't known yet.
        state["costs"] = np.stack([store.to_grid(level) for level in kind.planned_costs().reshape(-1, store.columns)])
    return state


def restore_movers(traffic: Traffic, movers: Movers, state: Mapping[str, Any]) -> None:
    """Fill a new simulation's movers. Raises FormatError for a state that is damaged."""
    world, roster = traffic.world, traffic.roster
    with _saved.reading():
        state = _migrated_agents(state)
        kinds = _checks.whole("kinds", _saved.entry(state, "kinds"), 0, len(state))
        _saved.refuse_unknown("movers' entry", state, _known_keys(kinds, _count_outlooks(state)) + queue_keys(state))
        for name in _SETTINGS:
            setattr(movers, name, _saved.entry(state, name))
        for number in range(kinds):
            _restore_kind(traffic, _saved.part(state, f"kind{number}"))
        next_id = _checks.whole("next_id", _saved.entry(state, "next_id"), 0, LARGEST)
        lengths = _saved.array(state, "route_lengths", np.int64, (None,), 0, 2**31)
        parts = {
            part: _restored_records(
                world, state, part, dtype, int(lengths.sum()) if dtype is WAYPOINT else len(lengths)
            )
            for part, dtype in _PARTS.items()
        }
        count = len(_saved.array(state, "queued.id", np.int64, (None,))) if state.get("queued.id") is not ZEROS else 0
        queued = _restored_records(world, state, "queued", ERRAND, count) if count else np.zeros(0, ERRAND)
        _restore_choices(traffic, state, *(parts["orders"][field] for field in _SETS), queued["choices"])
        _restore_timing(traffic, state, parts["orders"], queued)
        members, agents = np.flatnonzero(has_agent(parts["orders"], parts["legs"])), np.zeros(0, AGENT)
        if len(members) or _saved.part(state, "agents"):
            agents = _restored_records(world, state, "agents", AGENT, len(members))
    parts["bodies"]["frozen"] = parts["legs"]["speed"] == 0
    parts["legs"]["end"] = np.cumsum(lengths)
    parts["legs"]["next"] = parts["legs"]["end"] - lengths
    _check_together(world, len(traffic.kinds), next_id, **parts)
    _check_orders(world, parts["orders"], queued)
    roster.enqueue(queued)
    for kind in traffic.kinds:
        kind.count = int(np.count_nonzero(parts["orders"]["kind"] == kind.number))
    roster.crowd = roster.crowd._replace(**parts)
    roster.ids, roster.count, roster.next_id = parts["orders"]["id"].copy(), len(lengths), next_id
    widths = np.array([kind.walker.width for kind in traffic.kinds])[parts["orders"]["kind"][members]]
    _require((2 * agents["radius"] <= 1.001 * widths * world.cell_size).all(), "a body is wider than its walker")
    solid = parts["legs"]["solid"][members] != 0
    _require(np.where(solid, agents["radius"] >= LEAST_RADIUS, agents["radius"] == 0).all(), "a radius is too small")
    traffic.bodies.take_in(members, agents)
    roster.waypoints_used = len(parts["waypoints"])
    # A full pool is packed anew, which is better done now than in the first tick.
    roster.take_waypoints(1)
    with _saved.reading():
        traffic.path_queue.restore(state)
    traffic.release_kinds()


def _migrated_agents(state: Mapping[str, Any]) -> Mapping[str, Any]:
    if "agents.misplaced" not in state:
        return state
    agents = dict.fromkeys(SAVED[AGENT], ZEROS) | {
        name: _saved.entry(state, f"agents.{name}") for name in _KEPT_FROM_VERSION_2
    }
    agents["stance"] = _saved.array(state, "agents.misplaced", np.uint8, (None,), 0, 1) * np.uint8(MISPLACED)
    return {key: value for key, value in state.items() if not key.startswith("agents.")} | _saved.prefixed(
        "agents", agents
    )


def _known_keys(kinds: int, outlooks: int) -> list[str]:
    keys = [
        "next_id",
        "kinds",
        "route_lengths",
        "choices.cells",
        "choices.sizes",
        "gates.keys",
        "gates.times",
        *_SETTINGS,
    ]
    keys += [f"outlook{number}.{key}" for number in range(1, outlooks + 1) for key in OUTLOOK_KEYS]
    for part, dtype in (_PARTS | {"queued": ERRAND, "agents": AGENT}).items():
        keys += [f"{part}.{field}" for field in SAVED[dtype]]
    names = ("walker", "edited", "costs", "land", *_COUNTERS)
    return keys + [f"kind{kind}.{name}" for kind in range(kinds) for name in names]


def _restore_kind(traffic: Traffic, state: Mapping[str, Any]) -> None:
    store = core_of(traffic.world).store
    kind = traffic.add_kind(resolved(saved_walker(_saved.entry(state, "walker")), traffic.world))
    for name in _COUNTERS:
        setattr(kind, name, _checks.whole(name, _saved.entry(state, name), 0, LARGEST))
    if not _checks.flag("edited", _saved.entry(state, "edited")):
        kind.seen_version = kind.version
    kind.planner.land.restore(state)
    if kind.cache.lags:
        costs = _saved.array(state, "costs", np.uint8, (store.shape.levels, *ground_shape(store.shape)))
        kind.saved_costs = np.concatenate([store.from_grid(level) for level in costs])


def _restored_records(world: World, state: Mapping[str, Any], part: str, dtype: np.dtype[Any], count: int) -> Array:
    found = {}
    for field, saved in SAVED[dtype].items():
        key = f"{part}.{field}"
        if saved is CELL:
            cells = _saved.array(state, key, np.int64, (count, len(world.shape) + 1))
            found[field] = core_of(world).addressing.nodes_of(core_of(world).addressing.rows(key, cells))
        elif state.get(key) is not ZEROS:
            found[field] = _saved.array(state, key, dtype[field].base, (count, *dtype[field].shape), *saved[1:])
            _require(not np.isnan(found[field]).any(), f"{key} holds NaN")
    records = grown(np.zeros(0, dtype), count)
    for field, values in found.items():
        records[field] = values
    return records


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise FormatError(f"The saved state is damaged: {otherwise}.")


def _check_together(
    world: World, kinds: int, next_id: int, orders: Array, bodies: Array, legs: Array, waypoints: Array
) -> None:
    _require((np.diff(orders["id"], append=next_id) > 0).all(), "the movers' ids aren't in order")
    _require((orders["kind"] < kinds).all(), "a mover is of a kind that isn't listed")
    routed = legs["mode"] != STANDING
    _require(((legs["end"] > legs["next"]) == routed).all(), "a mover's mode doesn't fit the length of its route")
    under_way, heading_for = legs[routed], waypoints[legs["next"][routed]]
    walking = under_way["mode"] == WALKING
    fitting = (walking == (heading_for["straight"] != 0)) | (under_way["mode"] == STARTING)
    _require(fitting.all(), "a mover's mode doesn't fit its next waypoint")
    _require((under_way["slope_factor"][walking] > 0).all(), "a mover's slope factor is 0")
    _require(
        not legs["swerving"][~np.isin(legs["mode"], (STARTING, WALKING))].any(),
        "a mover swerves, though it isn't walking",
    )
    soft = legs["solid"] == 0
    for points, nodes in (
        (bodies["point"], bodies["node"]),
        (bodies["point"][soft], legs["rail"][soft]),
        (legs["last_point"], legs["last_node"]),
        (legs["start"], legs["anchor"]),
        (legs["entry"], legs["rail"]),
    ):
        _require(_are_near(world, points, nodes.astype(np.int64)), "a mover's position isn't in its cell")


def _check_orders(world: World, orders: Array, queued: Array) -> None:
    targets, widest = orders["target"][orders["target"] != 0] - 1, np.float32(WIDEST_RANGE * world.cell_size)
    _require(np.isin(np.append(targets, queued["id"]), orders["id"]).all(), "an order names a mover that isn't listed")
    _require((np.append(orders["within"], queued["within"]) <= widest).all(), "an order's range is too wide")
    _require(((orders["choices"] != 0) == (orders["untried"] != 0)).all(), "an order has no goals left to try")
    _require((orders["state"][orders["resting"] != 0] == STUCK).all(), "a mover that can't stand isn't stuck")


def _are_near(world: World, points: Array, nodes: Ints) -> bool:
    shape = core_of(world).store.shape
    sizes = np.linalg.norm(points, axis=1) if shape.is_planet else points[:, 2]
    centres = cells_to_surface_points(shape, core_of(world).store.cells_of(nodes))
    apart = distance_between(shape, components(points), components(centres))
    return bool(np.allclose(sizes, 1, rtol=0, atol=1e-9) and (apart <= _FARTHEST_FROM_CENTRE * shape.cell_width).all())
