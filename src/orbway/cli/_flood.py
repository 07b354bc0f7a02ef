"""`orbway flood`."""

import dataclasses
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError, OrbwayError
from orbway.base._progress import progress_bar
from orbway.cli._command import OptionGroup
from orbway.cli._escape import Escape, clock_time
from orbway.cli._features import FeatureOptions
from orbway.cli._grids import (
    LikeOption,
    check_grids,
    check_like,
    describe_extent,
    output_option,
    require_whole,
    write_grid,
)
from orbway.cli._output import (
    JsonFlag,
    SpeedOption,
    ThreadsOption,
    check_picture,
    checked_speed,
    metres,
    note,
    protect_inputs,
    seconds,
    working,
)
from orbway.cli._places import PLACE_HELP, NamedCell, PlaceOptions, describe_cell, labels_of, place_files
from orbway.cli._report import MM_AN_HOUR, Report
from orbway.cli._route import check_route_files
from orbway.cli._values import numbers
from orbway.cli._walker_options import WalkerOptions
from orbway.cli._world_options import WorldSource

if TYPE_CHECKING:
    from collections.abc import Callable

    from orbway.base._arrays import Bools, Floats
    from orbway.render._flood import FloodPainter
    from orbway.simulation._forecast import FloodWatch, Forecast
    from orbway.simulation._simulation import Simulation
    from orbway.world._world import World

_HOUR = 3600
_MOST_HOURS, _MOST_RAIN, _MOST_TICKS = 24 * 366, 10_000, 10**7
_TICK_LENGTHS, _ENOUGH_TICKS = (60, 30, 20, 10, 5, 2, 1), 240
_FRAMES, _FRAME_WIDTH = 48, 720
_FLOODED = 0.1
"""Metres of new water from which the report counts ground as flooded."""
_NEAR_EDGE = 3
"""Cells."""


def _option(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Water", show_default=False)


@dataclass(frozen=True, kw_only=True)
class _Water(OptionGroup):
    rain: Annotated[float | None, _option("Rain on every cell, in mm an hour.", metavar="MM")] = None
    rain_hours: Annotated[float | None, _option("Stop the rain after these hours. By default it goes on.")] = None
    inflow: Annotated[
        list[str] | None, _option("Cubic metres a second that enter at a place; may be repeated.", metavar="PLACE=RATE")
    ] = None
    drain: Annotated[list[str] | None, _option("Take away all water that comes here.", metavar="PLACES")] = None
    soak: Annotated[float, _option("What soil takes up, in mm an hour. By default, 0.", metavar="MM")] = 0.0
    roughness: Annotated[str, _option("Manning's n, or a raster of it. By default, 0.03.", metavar="N|FILE")] = "0.03"
    closed_edges: Annotated[bool, _option("Hold water back at the map's edges and holes.", "--closed-edges")] = False
    tick_seconds: Annotated[float | None, _option("How finely times are told. By default, from 1 to 60.")] = None

    def check(self) -> None:
        _checks.number("soak", self.soak, 0, _MOST_RAIN)
        if self.rain is not None:
            _checks.number("rain", self.rain, 0, _MOST_RAIN)
        if self.rain_hours is not None:
            _checks.positive("rain_hours", self.rain_hours)
            if self.rain is None:
                raise InvalidValueError("--rain-hours needs --rain, in mm an hour.")
        if numbers(self.roughness) is None and not os.path.isfile(self.roughness):
            raise InvalidValueError(f"--roughness must be a number, such as 0.03, or a file, not {self.roughness!r}.")

    def inflows(self) -> list[tuple[str, float]]:
        found = []
        for text in self.inflow or []:
            place, _, rate = text.rpartition("=")
            if not place or len(rates := numbers(rate) or []) != 1:
                raise InvalidValueError(
                    f"--inflow takes a place and cubic metres a second, as 40,12=300, not {text!r}."
                )
            found.append((place, _checks.positive("--inflow's rate", rates[0])))
        return found

    def tick_for(self, duration: float) -> float:
        if self.tick_seconds is None:
            return next((tick for tick in _TICK_LENGTHS if duration / tick >= _ENOUGH_TICKS), min(duration, 1))
        if duration > _MOST_TICKS * _checks.positive("tick_seconds", self.tick_seconds):
            raise InvalidValueError(f"--tick-seconds {self.tick_seconds:g} makes over {_MOST_TICKS:,} ticks. Raise it.")
        return self.tick_seconds

    def roughness_on(self, source: WorldSource) -> "float | Floats":
        if (found := numbers(self.roughness)) is not None:
            if len(found) != 1:
                raise InvalidValueError(f"--roughness must be one number, as 0.03, not {self.roughness!r}.")
            return found[0]
        # A raster of friction is laid over the heights in just the way that this one needs.
        bare: dict[str, Any] = {field.name: None for field in dataclasses.fields(FeatureOptions)}
        over = dataclasses.replace(source, friction=self.roughness, friction_table=None, **bare)
        try:
            grid: Floats = over.load_world(shares_encoding=True).friction()
        except OrbwayError as error:
            raise InvalidValueError(f"--roughness {self.roughness} can't be laid over the heights: {error}") from error
        return grid


@dataclass(frozen=True, kw_only=True)
class _Outputs(OptionGroup):
    depth: Annotated[Path | None, output_option("Write the greatest depths, in metres, as .tif or .npy.")] = None
    closes: Annotated[Path | None, output_option("Write the seconds at which cells close to the walker.")] = None
    like: LikeOption = None
    animation: Annotated[Path | None, output_option("Draw the flood as it goes, as .gif, .webp or .png.")] = None
    plot: Annotated[Path | None, output_option("Draw the greatest depths, and the way out.")] = None
    output: Annotated[
        list[Path] | None, output_option("Write the way out as .geojson, .csv or .json.", "--output", "-o")
    ] = None

    def paths(self) -> list[Path | None]:
        return [self.depth, self.closes, self.animation, self.plot, *(self.output or [])]

    def check(self, has_route: bool) -> None:
        from orbway.render._files import ANIMATED, picture_format

        if self.output and not has_route:
            raise InvalidValueError(
                "-o writes the way out, and needs --from and --to. Grids go to --depth and --closes."
            )
        if self.like and not (self.depth or self.closes):
            raise InvalidValueError("--like says where grids lie, and none is written. Give --depth or --closes.")
        check_grids([self.depth, self.closes], self.like)
        check_route_files(self.output or [])
        check_picture(self.plot)
        if self.animation is not None:
            picture_format(self.animation, ANIMATED)


def flood(
    source: WorldSource,
    water: _Water,
    outputs: _Outputs,
    walker: WalkerOptions,
    placing: PlaceOptions,
    hours: Annotated[float, typer.Option(help="How long to run the flood.", show_default=False)],
    start: Annotated[
        str | None, typer.Option("--from", metavar="PLACE", help=f"Find a way out of: {PLACE_HELP}")
    ] = None,
    goal: Annotated[
        list[str] | None, typer.Option("--to", metavar="PLACES", help="To any of these; may be repeated.")
    ] = None,
    speed: SpeedOption = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Flood a map with rain or inflows, in real time, and find the way out and the latest time to leave."""
    duration, speed = _HOUR * _checks.number("hours", hours, 0.0001, _MOST_HOURS), checked_speed(speed)
    if (start is None) != (not goal):
        raise InvalidValueError("A way out needs both --from and --to.")
    if speed is not None and start is None:
        raise InvalidValueError("--speed is for the way out, and needs --from and --to.")
    water.check()
    outputs.check(start is not None)
    inflows, tick_seconds = water.inflows(), water.tick_for(duration)
    files = place_files([*(text for text, _ in inflows), *(water.drain or []), *filter(None, [start]), *(goal or [])])
    protect_inputs([*source.files(), *files, water.roughness, outputs.like], outputs.paths())
    kind, world = walker.build(), source.load_world(shares_encoding=bool(files))
    require_whole(world, "A flood")
    check_like(world, outputs.like)
    if not (water.rain or inflows or world.springs or world.water_depth().any()):
        raise InvalidValueError("There is no water. Give --rain in mm an hour, or --inflow PLACE=RATE.")

    def read(text: str, flag: str) -> list[NamedCell]:
        return placing.read(world, text, flag, source.encoding)

    navigator, escape = orbway.Navigator(_copy_of(world) if start else world, kind), None
    if start is not None:
        goals = [place for text in goal or [] for place in read(text, "--to")]
        escape = Escape(navigator, placing, placing.read_one(world, start, "--from", source.encoding), goals, speed)
    sim = orbway.Simulation(world, threads=threads, flow="manning", tick_seconds=tick_seconds)
    sim.water.roughness = water.roughness_on(source)
    # A flood is real water even on a bare grid of heights, unless its user says that this is a game.
    sim.water.open_edges = not water.closed_edges and source.real is not False
    springs = [(place, rate) for text, rate in inflows for place in read(text, "--inflow")]
    drains = [place for text in water.drain or [] for place in read(text, "--drain")]
    _add_taps(sim, springs, drains)
    places = labels_of([*(escape.places if escape else []), *(place for place, _ in springs), *drains])

    began, ledger, pictures = time.perf_counter(), sim.water.ledger, _Pictures(world, outputs, places)
    first_depths = world.water_depth()
    forecast = _run(sim, water, kind, duration, pictures.add_frame)
    if escape is not None:
        with working("Finding the way out"):
            escape.find(forecast, tick_seconds)
    report = _report(sim, forecast, ledger, first_depths, kind) | {"seconds": time.perf_counter() - began}
    for path, grid in (outputs.depth, forecast.max_depth), (outputs.closes, forecast.closes):
        if path is not None:
            write_grid(_on_land(world, grid), path, world, outputs.like)
    routes = escape.routes if escape else {}
    for path in outputs.output or []:
        orbway.save(routes, path)
    pictures.write(forecast, list(routes.values()))
    out = Report.of(source.world, source, world, kind, sim)
    if as_json:
        out.print_json(report | (escape.record() if escape else {}))
    else:
        out.print_fields(
            _fields(world, report) | (escape.fields() if escape else {}) | {"time": seconds(report["seconds"])}
        )
    if escape is not None and not escape.now:
        raise typer.Exit(1)


def _copy_of(world: "World") -> "World":
    """Routes are found on the ground as it is before the flood."""
    from orbway.world._world import restore_world
    from orbway.world._world_state import world_state

    return restore_world(world_state(world))


def _closed_in(forecast: "Forecast") -> "Bools":
    """The cells that were open at first, and then closed."""
    return (forecast.closes > 0) & (forecast.closes < math.inf)


def _on_land(world: "World", grid: "Floats") -> "Floats":
    import numpy as np

    return np.where(np.isnan(world.ground()), np.nan, grid)


def _add_taps(sim: "Simulation", springs: list[tuple[NamedCell, float]], drains: list[NamedCell]) -> None:
    import numpy as np

    world = sim.world
    for place, rate in (*springs, *((place, None) for place in drains)):
        if math.isnan(world.ground(place.cell)):
            raise InvalidValueError(f"{place.subject} {describe_cell(world, place.cell)} is where the map has no data.")
        if rate is None:
            sim.water.add_drain(place.cell)
            continue
        sim.water.add_source(place.cell, rate + sim.water.sources.get(place.cell, 0))
        if sim.water.open_edges and not world.is_planet:
            x, y = np.subtract(place.cell[:2], world.origin)
            holes = np.pad(np.isnan(world.ground()), _NEAR_EDGE, constant_values=True)
            if holes[y : y + 2 * _NEAR_EDGE + 1, x : x + 2 * _NEAR_EDGE + 1].any():
                note(
                    f"{place.subject} {describe_cell(world, place.cell)} is beside an open edge, over which some may "
                    "leave at once. Move it inland, or give --closed-edges with a --drain."
                )


def _run(
    sim: "Simulation",
    water: _Water,
    walker: "orbway.Walker",
    duration: float,
    add_frame: "Callable[[FloodWatch, float], None]",
) -> "Forecast":
    from orbway.simulation._clock import ticks_in
    from orbway.simulation._forecast import FloodWatch

    ticks, watch = ticks_in(duration, sim.tick_seconds), FloodWatch(sim.world, walker)
    sim.weather.runoff_rate, sim.weather.soak_rate = (water.rain or 0) * MM_AN_HOUR, water.soak * MM_AN_HOUR
    rainy_ticks = (water.rain_hours or math.inf) * _HOUR / sim.tick_seconds if water.rain else 0
    add_frame(watch, 0.0)
    with progress_bar("Flooding", ticks) as advance:
        for tick in range(ticks):
            if tick == 0 or rainy_ticks - 1 < tick <= rainy_ticks + 1:
                # A tick in which the rain stops gets its share.
                sim.weather.rain(min(max(rainy_ticks - tick, 0), 1))
            sim.step()
            watch.look((tick + 1) * sim.tick_seconds)
            if (tick + 1) % -(-ticks // _FRAMES) == 0 or tick + 1 == ticks:
                add_frame(watch, (tick + 1) * sim.tick_seconds)
            advance(1)
    return watch.forecast()


class _Pictures:
    """The animation and the plot, where they are asked for."""

    def __init__(self, world: "World", outputs: _Outputs, places: dict[str, tuple[int, ...]]) -> None:
        self._world, self._outputs, self._places = world, outputs, places
        self._frames: list[Any] = []
        self._still = self._painter(None) if outputs.plot else None
        self._moving = self._painter(_FRAME_WIDTH) if outputs.animation else None

    def _painter(self, width: int | None) -> "FloodPainter":
        from orbway.render._flood import FloodPainter

        return FloodPainter(self._world, width)

    def add_frame(self, watch: "FloodWatch", elapsed: float) -> None:
        if self._moving is not None:
            closed, title = _closed_in(watch.forecast()), f"Depth at {clock_time(elapsed)}"
            self._frames.append(self._moving.picture(self._world.water_depth(), closed, title, [], self._places))

    def write(self, forecast: "Forecast", routes: "list[orbway.Route]") -> None:
        from orbway.render._files import save_animation, save_picture

        plot, animation = self._outputs.plot, self._outputs.animation
        if plot and self._still:
            closed = _closed_in(forecast)
            with working(f"Drawing {plot}"):
                save_picture(
                    plot, self._still.picture(forecast.max_depth, closed, "Greatest depth", routes, self._places)
                )
        if animation:
            with working(f"Drawing {animation}"):
                save_animation(animation, self._frames, 8)


def _report(
    sim: "Simulation", forecast: "Forecast", before: dict[str, int], first_depths: "Floats", walker: "orbway.Walker"
) -> dict[str, Any]:
    import numpy as np

    from orbway.world._cost import MAX_WATER_LEVEL
    from orbway.world._extents import extent_of

    world, depths, water = sim.world, forecast.max_depth, sim.water
    closing = _closed_in(forecast)
    deepest = np.zeros(world.shape, np.bool_)
    deepest.flat[np.argmax(depths)] = True
    moved = {way: (units - before[way]) * water.unit for way, units in water.ledger.items()}
    return {
        "duration": forecast.seconds,
        "tick_seconds": sim.tick_seconds,
        "volumes": {way: moved[way] for way in ("rain", "sources", "edges", "drains", "soaked")}
        | {"stored": sum(moved.values())},
        "max_depth": {"depth": depths.max(), "cell": tuple(world.cell_at(deepest)[0].tolist())},
        "flooded": extent_of(world, depths - first_depths >= _FLOODED) | {"depth": _FLOODED},
        "closed": extent_of(world, closing)
        | {
            "depth": None if walker.boat else (walker.max_wade + 1) * world.level_height / MAX_WATER_LEVEL,
            "first": np.min(forecast.closes, where=closing, initial=math.inf),
        },
    }


def _fields(world: "World", report: dict[str, Any]) -> dict[str, str]:
    volumes, deepest, closed = report["volumes"], report["max_depth"], report["closed"]

    def listed(**ways: str) -> str:
        return ", ".join(f"{abs(volumes[way]):,.0f} m³ {text}" for way, text in ways.items() if volumes[way]) or "none"

    too_deep = f", where the walker meets {metres(closed['depth'])} of water" if closed["depth"] else ""
    first = f", the first at {clock_time(closed['first'])}" if closed["cells"] else ""
    return {
        "simulated": f"{clock_time(report['duration'])}, in ticks of {report['tick_seconds']:g} s",
        "water in": listed(rain="of rain", sources="from inflows"),
        "water out": listed(edges="over the edges", drains="down drains", soaked="into the soil"),
        "stored": f"{volumes['stored']:z,.0f} m³ more than at the start",
        "deepest": f"{metres(deepest['depth'])} at {describe_cell(world, deepest['cell'])}",
        "flooded": f"{describe_extent(report['flooded'])}, by {metres(_FLOODED)} or more",
        "closed": (describe_extent(closed) if closed["cells"] else "no cells") + too_deep + first,
    }
