"""How an evacuation went, in words, as JSON and as tables."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.cli._output import clock_time, metres, print_rows
from orbway.cli._places import NamedCell, describe_cell
from orbway.cli.evacuating._drill import Drill, Fate, Plan
from orbway.cli.evacuating._what_if import counts_of
from orbway.cli.flooding._study import distances_from
from orbway.formats.tables._places import kept_as_text, write_csv
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world.shapes._cells import as_cells

_FATES = [fate.name.lower() for fate in Fate]
_MEANINGS = {
    "no_room": "reach only shelters that are full",
    "cut_off": "have no way to a shelter, and stand on ground that stays open",
    "on_the_way": "have yet to arrive when time is up. Raise --hours",
}
_MOST_LISTED, _QUEUES, _QUEUE_RADIUS, _LEAST_QUEUE = 10, 3, 15.0, 120.0
_CURVE_ROWS = 200


def names_of(plan: Plan, places: Ints) -> list[str]:
    names = [plan.homes.names[at] if at < len(plan.homes.names) else "" for at in places.tolist()]
    return [name or where for name, where in zip(names, _typed(plan.dry, plan.homes.cells[places]), strict=True)]


def _coordinates(world: World, cells: Ints) -> dict[str, Array]:
    """Under the headings of a table of places. On a map they are its own, since its cells may be resampled."""
    georeference = core_of(world).addressing.georeference
    if world.is_planet or (georeference and georeference.geographic_crs):
        headings, values = ("lat", "lon"), world.latlon(cells).round(6)
    elif georeference:
        headings, values = ("map_x", "map_y"), georeference.cells_to_map_points(cells).round(2)
    else:
        headings, values = ("x", "y"), cells[:, :2]
    return dict(zip(headings, values.T, strict=True)) | ({"level": cells[:, -1]} if len(world.levels) > 1 else {})


def _typed(world: World, cells: Ints) -> list[str]:
    """In a form that can be typed back."""
    if not len(cells) or world.is_planet or "x" in (found := _coordinates(world, cells)):
        return [describe_cell(world, tuple(cell)) for cell in cells.tolist()]
    prefix, rows = "geo:" if "lat" in found else "map:", np.column_stack(list(found.values())).tolist()
    return [prefix + ",".join(f"{part:.12g}" for part in row) for row in rows]


def _by_place(drill: Drill) -> Ints:
    """[place, fate]"""
    size = len(drill.plan.homes.cells) * len(Fate)
    return np.bincount(drill.plan.homes.owners * len(Fate) + drill.fates, minlength=size).reshape(-1, len(Fate))


def record_of(drill: Drill, earlier: list[Drill], queues: Floats) -> dict[str, Any]:
    """Times are seconds from the flood's start. Of places, it has those that lose anyone, the worst first."""
    plan, counts, delays = drill.plan, _by_place(drill), drill.sim.movers.delays
    arrivals, lost = np.sort(drill.times[drill.fates == Fate.SAFE]), counts[:, 1:].sum(axis=1)
    worst = np.lexsort((-lost, -counts[:, Fate.CAUGHT]))[: np.count_nonzero(lost)]
    return {
        "people": len(drill.fates),
        **counts_of(drill),
        "has_flood": plan.forecast is not None,
        "speed": plan.speed,
        "warning": plan.warning,
        "delays": [plan.delays[0], plan.delays[-1]],
        "tick_seconds": drill.sim.tick_seconds,
        "arrivals": {
            name: arrivals[math.ceil(share * len(arrivals)) - 1] if len(arrivals) else None
            for name, share in (("half", 0.5), ("nine_tenths", 0.9), ("last", 1))
        },
        "caught_after_leaving": np.count_nonzero(drill.has_left & (drill.fates == Fate.CAUGHT)),
        "first_caught": np.min(drill.times, where=drill.fates == Fate.CAUGHT, initial=math.inf),
        "queueing": {"mean": delays.mean(), "longest": delays.max(), "places": _worst_queues(plan, queues)},
        "shelters": [_shelter(drill, index) for index in range(len(plan.shelters))],
        "places": [
            {"name": name, "cell": plan.homes.cells[at], "people": counts[at].sum()}
            | dict(zip(_FATES, counts[at].tolist(), strict=True))
            for at, name in zip(worst.tolist(), names_of(plan, worst), strict=True)
        ],
        "earlier": [{"seconds": plan.warning - run.plan.warning} | counts_of(run) for run in earlier],
    }


def _shelter(drill: Drill, index: int) -> dict[str, Any]:
    shelter, is_there = drill.plan.shelters[index], drill.shelters == index
    counts = counts_of(drill, is_there)
    return {
        "name": shelter.name,
        "cell": shelter.cell,
        "capacity": shelter.capacity,
        "floods": bool(drill.is_flooded[index]),
        "safe": counts["safe"],
        "no_room": counts["no_room"],
        "full_at": drill.full_at[index],
        "last_arrival": np.max(drill.times, where=is_there, initial=-math.inf),
    }


def _queue_radius(plan: Plan) -> float:
    return max(_QUEUE_RADIUS, 1.5 * plan.dry.cell_size)


def _worst_queues(plan: Plan, queues: Floats) -> list[dict[str, Any]]:
    found, queues = list[dict[str, Any]](), queues.copy()
    while len(found) < _QUEUES and queues.any():
        cell = (*as_cells(plan.dry, np.array([queues.argmax()]))[0].tolist(), 0)
        is_near = distances_from(plan.dry, NamedCell(cell, "", "")) <= _queue_radius(plan)
        found.append({"cell": cell, "seconds": queues[is_near].sum()})
        queues[is_near] = 0
    return sorted((each for each in found if each["seconds"] >= _LEAST_QUEUE), key=lambda each: -each["seconds"])


def _when(seconds: float) -> str:
    return f"{clock_time(-seconds)} before the flood" if seconds < 0 else clock_time(seconds)


def fields_of(plan: Plan, record: dict[str, Any]) -> dict[str, str]:
    def share(fate: str) -> str:
        percent = 100 * record[fate] / record["people"]
        text = "under 0.1" if 0 < percent < 0.1 else "over 99.9" if 99.9 < percent < 100 else f"{percent:.3g}"
        return f"{record[fate]:,} ({text}%)"

    least, most = record["delays"]
    leaving = f"{clock_time(least)} to {clock_time(most)} later" if most > least else f"{clock_time(least)} later"
    leaving = leaving if most else "at once"
    warned = _when(plan.warning) if plan.warning < 0 else f"at {_when(plan.warning)}"
    fields = {
        "flood": f"{clock_time(plan.flood.duration)}, from whose start times count" if plan.forecast else "none",
        "people": f"{record['people']:,} at {plan.speed:g} m/s, warned {warned}, who leave {leaving}",
        "safe": share("safe"),
    }
    if record["safe"]:
        half, most_of, last = map(_when, record["arrivals"].values())
        fields["safe"] += f": half of them by {half}, 90% by {most_of}, the last at {last}"
    if plan.forecast:
        fields["caught"] = share("caught")
    if caught := record["caught"]:
        out, first = record["caught_after_leaving"], _when(record["first_caught"])
        fields["caught"] += f": {caught - out:,} at home and {out:,} after leaving, the first at {first}"
    fields |= {fate.replace("_", " "): f"{share(fate)} {text}" for fate, text in _MEANINGS.items() if record[fate]}
    queueing = record["queueing"]
    mean, longest = (clock_time(each) if each >= 1 else "under 1 s" for each in (queueing["mean"], queueing["longest"]))
    fields["crowding"] = f"costs {mean} each on average, and {longest} at most"
    radius = metres(_queue_radius(plan))
    for at, queue in enumerate(queueing["places"], 1):
        lost = f"{queue['seconds'] / 60:,.0f} person-minutes"
        fields[f"queue {at}"] = f"{lost} within {radius} of {_typed(plan.dry, np.array([queue['cell']]))[0]}"
    return fields


def print_tables(record: dict[str, Any]) -> None:
    fates = [fate for fate in _FATES if fate == "safe" or any(each[fate] for each in (record, *record["earlier"]))]
    headings = [fate.replace("_", " ") for fate in fates]

    def counts(row: dict[str, Any]) -> list[str]:
        return [f"{row[fate]:,}" for fate in fates]

    def shelter(row: dict[str, Any]) -> list[str]:
        room = "no limit" if row["capacity"] == math.inf else f"{row['capacity']:,.0f}"
        state = "floods" if row["floods"] else f"full at {_when(row['full_at'])}" if row["full_at"] < math.inf else ""
        return [
            row["name"],
            room,
            f"{row['safe']:,}",
            state + f", {row['no_room']:,} left outside" * bool(row["no_room"] and state),
        ]

    def site(row: dict[str, Any]) -> list[str]:
        saved = (
            "floods" if row["floods"] else "about " * (row["is_estimate"] and row["saved"] > 0) + f"{row['saved']:,}"
        )
        return [row["name"], saved, f"{row['walking_saved'] / 60:,.0f}"]

    more = "... --json lists all"
    print_rows(["shelter", "room", "safe", ""], list(map(shelter, record["shelters"])), 4 * _MOST_LISTED, more)
    if record["places"]:
        rows = [[row["name"], f"{row['people']:,}", *counts(row)] for row in record["places"][: _MOST_LISTED + 1]]
        print_rows(["worst places", "people", *headings], rows, _MOST_LISTED, "... --table lists all")
    if record["earlier"]:
        rows = [[f"{clock_time(row['seconds'])} earlier", *counts(row)] for row in record["earlier"]]
        print_rows(["warning", *headings], [["as given", *counts(record)], *rows])
    if "candidates" in record:
        rows = list(map(site, record["candidates"]))
        print_rows(["one more shelter", "more are safe", "minutes less on foot"], rows, _MOST_LISTED, more)


def write_table(drill: Drill, latest: Floats, path: Path) -> None:
    """`latest` is each person's last moment to leave, and a place's is that of its most urgent."""
    plan, counts, owners = drill.plan, _by_place(drill), drill.plan.homes.owners
    people, rows = counts.sum(axis=1), []
    first = np.cumsum(people) - people
    queued = np.bincount(owners, drill.sim.movers.delays, len(people))
    lived_in = np.flatnonzero(people)
    for at, name in zip(lived_in.tolist(), map(kept_as_text, names_of(plan, lived_in)), strict=True):
        own = slice(first[at], first[at] + people[at])
        is_safe, last = drill.fates[own] == Fate.SAFE, latest[own].min()
        shelter = plan.shelters[np.bincount(drill.shelters[own][is_safe]).argmax()].name if is_safe.any() else ""
        arrival = f"{drill.times[own][is_safe].max():.12g}" if is_safe.any() else ""
        leave_by = "any time" if last == math.inf else "no way" if last == -math.inf else math.floor(last)
        queueing = f"{queued[at] / people[at]:.1f}"
        rows.append([name, people[at], *counts[at], leave_by, kept_as_text(shelter), arrival, queueing])
    located = _coordinates(plan.dry, plan.homes.cells[lived_in])
    headings = ["place", "people", *_FATES, "leave_by", "shelter", "last_arrival", "mean_queueing", *located]
    write_csv(path, [headings, *([*row, *at] for row, *at in zip(rows, *located.values(), strict=True))])


def write_curve(drill: Drill, path: Path) -> None:
    """How many have met each fate by each time."""
    begin, end = drill.plan.warning, np.max(drill.times, where=np.isfinite(drill.times), initial=drill.now)
    begin = np.min(drill.times, initial=begin)
    step = next(each for each in (1, 2, 5, 10, 30, 60, 300, 600, math.inf) if (end - begin) / each <= _CURVE_ROWS)
    step = min(step, 3600)
    times = step * np.arange(math.floor(begin / step), math.ceil(end / step) + 1)
    series = [drill.set_out, *(drill.times[drill.fates == fate] for fate in (Fate.SAFE, Fate.NO_ROOM, Fate.CAUGHT))]
    counts = [np.sort(each).searchsorted(times, "right") for each in series]
    write_csv(
        path, [["seconds", "have_left", "safe", "no_room", "caught"], *np.column_stack([times, *counts]).tolist()]
    )
