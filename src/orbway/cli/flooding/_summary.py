"""What a report says of a flood."""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Bools
from orbway.cli._grids import describe_extent
from orbway.cli._output import clock_time, counted, metres
from orbway.cli._places import NamedCell, describe_cell
from orbway.cli.flooding._study import Flood
from orbway.simulation._forecast import Forecast
from orbway.world._cost import MAX_WATER_LEVEL
from orbway.world._extents import extent_of, extents_of
from orbway.world._world import World
from orbway.world.water_state._hazard import MOST_HAZARD

_FLOODED, _WET = 0.1, 0.01
"""Metres of new water from which ground counts as flooded, and of any from which a gauge is wet."""
_LATE, _MANY = 0.9, 0.02
"""A flood still spreads if, after this share of its time, it wets or closes this share of all that it does."""
_MOST_LISTED = 20
"""Gauges."""


def closed_in(forecast: Forecast) -> Bools:
    """The cells that were open at first, and then closed."""
    return (forecast.closes > 0) & (forecast.closes < math.inf)


def _still_spreads(forecast: Forecast) -> bool:
    reached = (times[(times > 0) & (times < math.inf)] for times in (forecast.arrival, forecast.closes))
    return any(np.count_nonzero(times > _LATE * forecast.seconds) > _MANY * len(times) for times in reached)


def name_of(world: World, gauge: NamedCell) -> str:
    return gauge.name or describe_cell(world, gauge.cell)


def level_under(world: World, gauge: NamedCell) -> float:
    return float(world.ground(gauge.cell) + gauge.cell[-1] * world.level_height)


class Summary:
    """Make it before the flood runs."""

    def __init__(self, flood: Flood) -> None:
        self._flood, self._ledger, self._depths = flood, flood.sim.water.ledger, flood.world.water_depth()

    def record(self, forecast: Forecast, gauges: list[NamedCell]) -> dict[str, Any]:
        flood, depths, closing = self._flood, forecast.max_depth, closed_in(forecast)
        world, water, walker = flood.world, flood.sim.water, flood.walker
        moved = {way: (units - self._ledger[way]) * water.unit for way, units in water.ledger.items()}

        def highest(grid: Any) -> tuple[int, ...]:
            mask = np.zeros(world.shape, np.bool_)
            mask.flat[np.argmax(grid)] = True
            return tuple(world.cell_at(mask)[0].tolist())

        return {
            "begin": flood.start and flood.start.isoformat(),
            "duration": forecast.seconds,
            "tick_seconds": flood.sim.tick_seconds,
            "mended": flood.mended,
            "volumes": {way: moved[way] for way in ("rain", "sources", "stages", "edges", "drains", "soaked")}
            | {"stored": sum(moved.values())},
            "max_depth": {"depth": depths.max(), "cell": highest(depths)},
            "max_speed": {"speed": forecast.max_speed.max(), "cell": highest(forecast.max_speed)},
            "flooded": extent_of(world, depths - self._depths >= _FLOODED) | {"depth": _FLOODED},
            "hazard": extents_of(world, forecast.max_hazard.astype(np.int64) - 1, MOST_HAZARD),
            "closed": extent_of(world, closing)
            | {
                "depth": None if walker.boat else (walker.max_wade + 1) * world.level_height / MAX_WATER_LEVEL,
                "hazard": None if walker.max_hazard == MOST_HAZARD else walker.max_hazard,
                "first": np.min(forecast.closes, where=closing, initial=math.inf),
            },
            "still_spreads": _still_spreads(forecast),
            "gauges": [_gauge_record(world, forecast, index, gauge) for index, gauge in enumerate(gauges)],
        }

    def fields(self, record: dict[str, Any]) -> dict[str, str]:
        world, volumes, closed = self._flood.world, record["volumes"], record["closed"]
        deepest, fastest, gauges = record["max_depth"], record["max_speed"], record["gauges"]

        def listed(sign: int, **ways: str) -> str:
            found = (f"{abs(volumes[way]):,.0f} m³ {text}" for way, text in ways.items() if sign * volumes[way] > 0)
            return ", ".join(found) or "none"

        limits = [f"a hazard over class {closed['hazard']}"] * (closed["hazard"] is not None)
        limits += [f"{metres(closed['depth'])} of water"] if closed["depth"] else []
        limit = f", where the walker meets {' or '.join(limits)}" if limits else ""
        first = f", the first at {clock_time(closed['first'])}" if closed["cells"] else ""
        change = "less" if volumes["stored"] < -0.5 else "more"
        since = f" from {self._flood.start}" if self._flood.start else ""
        classes = (f"H{at} {each['area']:,.0f} m²" for at, each in enumerate(record["hazard"], 1) if each["cells"])
        fields = describe_mending(record["mended"]) | {
            "simulated": f"{clock_time(record['duration'])}{since}, in ticks of {record['tick_seconds']:g} s",
            "water in": listed(1, rain="of rain", sources="from inflows", stages="at stages"),
            "water out": listed(
                -1, edges="over the edges", stages="at stages", drains="down drains", soaked="into the soil"
            ),
            "stored": f"{abs(volumes['stored']):,.0f} m³ {change} than at the start",
            "deepest": f"{metres(deepest['depth'])} at {describe_cell(world, deepest['cell'])}",
            "fastest": f"{fastest['speed']:.2f} m/s at {describe_cell(world, fastest['cell'])}",
            "flooded": f"{describe_extent(record['flooded'])}, by {metres(_FLOODED)} or more",
            "hazard": ", ".join(classes) or "none",
            "closed": (describe_extent(closed) if closed["cells"] else "no cells") + limit + first,
        }
        if record["still_spreads"]:
            fields["unfinished"] = "the flood still spreads at the end, so its peak may come later. Raise --hours."
        fields |= {f"gauge {at}": _describe_gauge(gauge) for at, gauge in enumerate(gauges[:_MOST_LISTED], 1)}
        more = len(gauges) - _MOST_LISTED
        return fields | ({"gauges": f"{more:,} more, which --json lists"} if more > 0 else {})


def describe_mending(mended: dict[str, Any]) -> dict[str, str]:
    parts = [f"filled {counted(mended['gap_cells'], 'cell')} without data"] if mended["gap_cells"] else []
    if mended["pits"]:
        cuts = f"{counted(mended['cut_cells'], 'cell')} by up to {metres(mended['deepest_cut'])}"
        parts.append(f"breached {counted(mended['pits'], 'false pit')}, cutting {cuts}")
    return {"mended": f"{'; '.join(parts)} (to keep them, give --raw-dem)"} if parts else {}


def _gauge_record(world: World, forecast: Forecast, index: int, gauge: NamedCell) -> dict[str, Any]:
    depths = forecast.gauges[:, index]
    is_wet, deepest = depths >= _WET, depths.max()
    return {
        "name": name_of(world, gauge),
        "cell": gauge.cell,
        "depth": deepest,
        "level": level_under(world, gauge) + deepest,
        "speed": forecast.gauge_speeds[:, index].max(),
        "arrival": np.min(forecast.times, where=is_wet, initial=math.inf),
        "peak": forecast.times[np.argmax(depths)] if is_wet.any() else math.inf,
    }


def _describe_gauge(gauge: dict[str, Any]) -> str:
    if gauge["arrival"] == math.inf:
        return f"{gauge['name']}: dry, on ground at {gauge['level']:,.2f} m"
    peak = f"peaks at {gauge['level']:,.2f} m, {metres(gauge['depth'])} deep, at {clock_time(gauge['peak'])}"
    return f"{gauge['name']}: wet from {clock_time(gauge['arrival'])}; {peak}"
