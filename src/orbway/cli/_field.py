"""`orbway field`."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._progress import progress_bar
from orbway.cli._command import OptionGroup
from orbway.cli._grids import (
    AnyAngleFlag,
    LikeOption,
    check_grids,
    check_like,
    check_polygons,
    describe_extent,
    output_option,
    parse_breaks,
    require_whole,
    write_grid,
    write_polygons,
)
from orbway.cli._output import (
    JsonFlag,
    ThreadsOption,
    check_picture,
    cost_text,
    draw,
    protect_inputs,
    seconds,
    travel_time,
    working,
)
from orbway.cli._people import Census, PeopleOptions, print_table, write_table
from orbway.cli._places import PLACE_HELP, NamedCell, PlaceOptions, describe_cell, labels_of, place_files
from orbway.cli._report import Report
from orbway.cli._scheduler import SchedulerOption, client_of
from orbway.cli._streaming import Extents, Grids, stream
from orbway.cli._travel import TravelSource
from orbway.cli._walker_options import WalkerOptions, check_zones

if TYPE_CHECKING:
    from orbway.base._arrays import Floats
    from orbway.routing._field import CostField

_HOUR = 3600
_TIME_UNITS = {"seconds": 1, "minutes": 60, "hours": _HOUR}
_MOST_LISTED = 12
_NEED_WHOLE = ("isochrones", "like", "plot", "plot_allocation")


@dataclass(frozen=True, kw_only=True)
class _Outputs(OptionGroup):
    output: Annotated[list[Path] | None, output_option("Write the costs as .tif or .npy.", "--output", "-o")] = None
    durations: Annotated[Path | None, output_option("Write the travel times at --speed likewise.")] = None
    time_unit: Annotated[
        str | None, output_option("Their unit. By default, seconds.", metavar="|".join(_TIME_UNITS))
    ] = None
    allocation: Annotated[Path | None, output_option("Write the number of each cell's source, from 0.")] = None
    isochrones: Annotated[Path | None, output_option("Write the areas within --hours or --breaks as .geojson.")] = None
    like: LikeOption = None
    plot: Annotated[Path | None, output_option("Draw the bands of cost, or of time with --speed.")] = None
    plot_allocation: Annotated[Path | None, output_option("Draw each source's catchment in its own colour.")] = None

    def paths(self) -> list[Path | None]:
        return [*self.grids(), self.isochrones, self.plot, self.plot_allocation]

    def grids(self) -> list[Path | None]:
        return [*(self.output or []), self.durations, self.allocation]

    def speed_in_unit(self, speed: float) -> float:
        return speed * _TIME_UNITS[self.time_unit or "seconds"]

    def not_streamed(self) -> str | None:
        """One that needs the whole field at once."""
        wanted = {f"--{name}".replace("_", "-"): getattr(self, name) for name in _NEED_WHOLE}
        wanted["A .npy file"] = any(path.suffix.lower() == ".npy" for path in filter(None, self.grids()))
        return next((flag for flag, given in wanted.items() if given), None)

    def check(self, has_speed: bool, has_levels: bool) -> None:
        if self.durations and not has_speed:
            raise InvalidValueError("--durations needs --speed, in metres a second: 1.4 is a walk.")
        if self.time_unit is not None:
            _checks.choice("time_unit", self.time_unit, _TIME_UNITS)
            if not self.durations:
                raise InvalidValueError("--time-unit needs --durations.")
        if self.isochrones and not has_levels:
            raise InvalidValueError(
                "--isochrones needs their levels: --hours 1,2,4 with --speed, or --breaks in costs."
            )
        check_grids(self.grids(), self.like)
        check_polygons(self.isochrones)
        check_picture(self.plot)
        check_picture(self.plot_allocation)


def field(
    source: TravelSource,
    walker: WalkerOptions,
    placing: PlaceOptions,
    outputs: _Outputs,
    people: PeopleOptions,
    start: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="PLACES", help=f"Cost from the nearest of these; may be repeated: {PLACE_HELP}"),
    ] = None,
    goal: Annotated[
        list[str] | None, typer.Option("--to", metavar="PLACES", help="Or cost to the nearest of these.")
    ] = None,
    any_angle: AnyAngleFlag = False,
    within: Annotated[
        float | None, typer.Option(metavar="METRES", help="Count all ground this near a source, which may be solid.")
    ] = None,
    hours: Annotated[
        str | None, typer.Option(metavar="1,2,4", help="The isochrones' levels, in hours at --speed.")
    ] = None,
    breaks: Annotated[str | None, typer.Option(metavar="500,1000", help="Or their levels as costs.")] = None,
    max_cost: Annotated[float | None, typer.Option(help="Go no farther than this cost.")] = None,
    max_hours: Annotated[float | None, typer.Option(help="Or no farther than these hours at --speed.")] = None,
    threads: ThreadsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out every cell's cost from or to the nearest source, with travel times, catchments and people."""
    from orbway.routing._field import has_ends
    from orbway.routing._walker import penalties_of

    if bool(start) == bool(goal):
        raise InvalidValueError(
            "Give the sources with --from, or with --to, and not both. 'orbway corridor' takes both."
        )
    direction, texts, speed = "from" if start else "to", start or goal or [], source.plain_speed
    in_hours = None if hours is None else parse_breaks("--hours", hours)
    in_costs = None if breaks is None else parse_breaks("--breaks", breaks)
    levels = _as_cost("--hours", in_hours, "--breaks", in_costs, speed)
    max_hours = None if max_hours is None else _checks.positive("max_hours", max_hours)
    bound = _as_cost("--max-hours", max_hours, "--max-cost", max_cost, speed)
    if levels is not None and bound is not None and levels[-1] > bound:
        raise InvalidValueError(
            f"{'--hours' if hours else '--breaks'} goes past {'--max-hours' if max_hours else '--max-cost'}, "
            "so the last isochrone would be cut short. Raise the bound."
        )
    outputs.check(speed is not None, levels is not None)
    people.check()
    inputs = [*source.files(), *place_files(texts), *people.files(), outputs.like]
    protect_inputs(inputs, [*outputs.paths(), people.table])
    kind = source.travelling(walker.build())
    world = source.load_world(shares_encoding=bool(place_files(texts) or people.districts))
    check_zones(kind, world)
    out = Report.of(source.world, source.as_friction(), world, kind)
    if penalties_of(kind) and (hours or max_hours):
        raise InvalidValueError(
            "--hours and --max-hours bound times, but the factors of --avoid make costs more than times. "
            "Use --breaks and --max-cost; --durations still gives true times."
        )
    band_speed = None if penalties_of(kind) else speed
    needs_grid = outputs.durations or outputs.allocation or outputs.plot_allocation or outputs.isochrones
    if world.is_planet and (needs_grid or people.population or (outputs.output and not outputs.like)):
        require_whole(world, "On a planet, every output but --plot, and -o with --like,")
    needs_whole = "--any-angle" if any_angle else outputs.not_streamed()
    streams = _streams(world, needs_whole, bound is not None, scheduler is not None)
    check_like(world, outputs.like)
    census = Census(people, world, levels, source.vector_crs, source.encoding) if people.population else None
    navigator, reading = orbway.Navigator(world, kind), (f"--{direction}", source.encoding, source.vector_crs)
    sources = [place for text in texts for place in placing.read(world, text, *reading)]
    if within is None:
        sources = [placing.settled(navigator, place, note_blocked=True) for place in sources]
    terms: dict[str, Any] = {"direction": direction, "within": within, "threads": threads}

    began = time.perf_counter()
    if streams:
        with client_of(scheduler) as client:
            terms |= {"max_cost": bound, "memory_budget": source.memory_budget, "client": client}
            grids = Grids(
                outputs.output or [], outputs.durations, outputs.speed_in_unit(speed or 1), outputs.allocation
            )
            extents = stream(navigator, sources, terms, grids, levels, census)
        duration = time.perf_counter() - began
    else:
        with progress_bar("Cells", None if bound is not None else math.prod(world.shape)) as advance:
            goals = [place.where for place in sources]
            found = navigator.cost_field(goals, bound, any_angle=any_angle, progress=advance, **terms)
        duration, extents = time.perf_counter() - began, None
        if has_ends(found):
            if census is not None:
                census.count_field(found)
            _write(found, outputs, levels, speed, band_speed)
            bands: dict[str, Any] = {"breaks": in_costs} if breaks else {"hours": in_hours, "speed": band_speed}
            draw(found, outputs.plot, places=labels_of(sources), **bands)
            draw(found, outputs.plot_allocation, places=labels_of(sources), overlay="allocation", **bands)
            extents = _extents(found, levels, len(sources) if outputs.allocation or outputs.plot_allocation else None)
    if extents is None:
        reason = "No source is walkable." if within is None else f"No cell within {within:g} m of a source is walkable."
        (out.print_json if as_json else out.print_fields)({"status": "BLOCKED", "reason": reason})
        raise typer.Exit(1)

    report = _report(extents, direction, sources, levels, band_speed)
    headings = [_within(level, bool(hours)) for level in report["isochrones"]]
    if census is not None:
        report["people"] = census.report()
        if people.table:
            write_table(report["people"], headings, bound is not None, people.table)
    if as_json:
        out.print_json(report | {"any_angle": any_angle, "seconds": duration})
        return
    out.print_fields(_fields(world, report, headings) | {"time": seconds(duration)})
    if census is not None:
        print_table(report["people"], headings, bound is not None)


def _streams(world: "orbway.World", needs_whole: str | None, is_bounded: bool, on_cluster: bool) -> bool:
    """Whether the field is worked out in parts. One that can't be, on a lazy world, must be bounded to fit memory."""
    from orbway.routing.streaming._streamed import why_not_streamed

    if not (on_cluster or world.is_lazy):
        return False
    fault = why_not_streamed(world)
    if on_cluster and (fault or needs_whole):
        cause = f"This world {fault}" if fault else f"{needs_whole} needs the whole field at once"
        raise InvalidValueError(f"{cause}, so --scheduler can't share the field out.")
    if fault and not is_bounded:
        raise LimitError(
            f"This world {fault}, and is too large for a field over all of it. Give --max-cost or --max-hours."
        )
    if needs_whole and not is_bounded:
        raise LimitError(
            f"{needs_whole} needs the whole field in memory, and this world is too large for that. Write only .tif "
            "grids on its own cells, give --max-cost or --max-hours, or raise --memory-budget."
        )
    return not (fault or needs_whole)


def _as_cost(hours_flag: str, hours: Any, cost_flag: str, cost: Any, speed: float | None) -> Any:
    """Whichever of the two was given, as a cost."""
    import numpy as np

    if hours is None:
        return cost
    if cost is not None:
        raise InvalidValueError(f"{hours_flag} and {cost_flag} say the same in two units. Give one of them.")
    if speed is None:
        raise InvalidValueError(f"{hours_flag} needs --speed, in metres a second: 1.4 is a walk.")
    # So that 1.5 hours at 1.4 m/s are 7560 in a file, and not 7559.999999999999.
    return np.vectorize(lambda cost: float(f"{cost:.14g}"))(hours * _HOUR * speed)[()]


def _write(
    found: "CostField", outputs: _Outputs, levels: "Floats | None", speed: float | None, band_speed: float | None
) -> None:
    for path in outputs.output or []:
        write_grid(found, path, found.world, outputs.like)
    if outputs.durations and speed:
        write_grid(found.durations(outputs.speed_in_unit(speed)), outputs.durations, found.world, outputs.like)
    if outputs.allocation:
        write_grid(found.allocation, outputs.allocation, found.world, outputs.like)
    if outputs.isochrones and levels is not None:
        columns = {"hours": levels / (_HOUR * band_speed)} if band_speed else {}
        with working(f"Writing {outputs.isochrones}"):
            write_polygons(found.isochrones(levels), columns, outputs.isochrones)


def _extents(found: "CostField", levels: "Floats | None", catchments: int | None) -> Extents:
    import numpy as np

    from orbway.world._extents import extent_of, extents_of

    world = found.world
    costs = found.cost_at(found.cells) if world.is_lazy else found.costs
    reached = np.isfinite(costs)
    return Extents(
        extent_of(world, reached),
        float(np.max(costs, where=reached, initial=0)),
        [extent_of(world, costs <= cost) for cost in ([] if levels is None else levels)],
        None if catchments is None else extents_of(world, found.allocation, catchments),
    )


def _report(
    extents: Extents, direction: str, sources: list[NamedCell], levels: "Floats | None", speed: float | None
) -> dict[str, Any]:
    listed = [{"index": index, "name": place.name, "cell": place.cell} for index, place in enumerate(sources)]
    if extents.catchments is not None:
        listed = [place | extent for place, extent in zip(listed, extents.catchments, strict=True)]

    def level(cost: float) -> dict[str, Any]:
        return {"cost": cost} | ({"duration": cost / speed} if speed else {})

    bands = zip([] if levels is None else levels, extents.within, strict=True)
    return {
        "status": "FOUND",
        "direction": direction,
        "sources": listed,
        "reached": extents.reached,
        "farthest": level(extents.farthest),
        "isochrones": [level(cost) | extent for cost, extent in bands],
    }


def _within(level: dict[str, Any], in_hours: bool) -> str:
    return f"within {level['duration'] / _HOUR:g} h" if in_hours else f"within {level['cost']:,.10g}"


def _fields(world: "orbway.World", report: dict[str, Any], headings: list[str]) -> dict[str, str]:
    sources, farthest = report["sources"], report["farthest"]
    fields = {"sources": f"{len(sources):,}, with costs {report['direction']} the nearest"}
    for place in sources[:_MOST_LISTED]:
        where = describe_cell(world, place["cell"])
        text = f"{place['name']} at {where}" if place["name"] else where
        fields[f"  {place['index']}"] = text + (f", nearest for {describe_extent(place)}" if "cells" in place else "")
    if len(sources) > _MOST_LISTED:
        fields["  ..."] = "--json lists all"
    fields["reached"] = describe_extent(report["reached"])
    fields["farthest"] = cost_text(world, farthest["cost"], explained=True)
    if "duration" in farthest:
        fields["farthest"] += f", or {travel_time(farthest['duration'])}"
    return fields | dict(zip(headings, map(describe_extent, report["isochrones"]), strict=True))
