"""`orbway scen`."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base._errors import FormatError, OutOfBoundsError
from orbway.base._progress import progress_bar
from orbway.cli._output import JsonFlag, ThreadsOption, seconds
from orbway.cli._report import Report
from orbway.cli._route import AlgorithmOption

if TYPE_CHECKING:
    from orbway.formats._movingai import Scenario
    from orbway.routing._navigator import Navigator
    from orbway.routing._route import Route

_TOLERANCE = 0.011
"""Published lengths are rounded, some to two decimals."""
_BATCH = 64
_MOST_LISTED = 10


def scen(
    file: Annotated[Path, typer.Argument(metavar="FILE.scen", help="A Moving AI scenario file.")],
    map_file: Annotated[Path | None, typer.Option("--map", help="The map, if it isn't beside the file.")] = None,
    algorithm: AlgorithmOption = "astar",
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Check only every Nth scenario.")] = 1,
    encoding: Annotated[str | None, typer.Option(help="The encoding of the scenario file, such as cp1251.")] = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Check every scenario of a Moving AI benchmark against its published length.

    With --algo hpa a longer route passes, and the excess is reported.
    """
    from orbway.files._options import Options
    from orbway.formats._movingai import read_scenarios

    scenarios = read_scenarios(file, Options(encoding=encoding))[::every]
    failures, excesses, began = [], [], time.perf_counter()
    with progress_bar(file.name, len(scenarios)) as advance:
        for scenario, found in _solved(file, map_file, scenarios, algorithm, threads):
            surplus = found.cost - scenario.length
            if not found or surplus < -_TOLERANCE or (algorithm == "astar" and surplus > _TOLERANCE):
                failures.append(_failure(scenario, found))
            if found:
                excesses.append(surplus / scenario.length if surplus > _TOLERANCE and scenario.length else 0.0)
            advance(1)
    report: dict[str, Any] = {
        "scenarios": len(scenarios),
        "passed": len(scenarios) - len(failures),
        "failed": len(failures),
        "algorithm": algorithm,
        "mean_excess": sum(excesses) / max(len(excesses), 1),
        "max_excess": max(excesses, default=0.0),
        "seconds": time.perf_counter() - began,
        "failures": failures,
    }
    out = Report("movingai", found.world)
    if as_json:
        out.print_json(report)
    else:
        _print_report(out, report)
    if failures:
        raise typer.Exit(1)


def _solved(
    file: Path, map_file: Path | None, scenarios: "list[Scenario]", algorithm: str, threads: int | None
) -> "Iterator[tuple[Scenario, Route]]":
    from orbway.formats._movingai import find_map

    for name in dict.fromkeys(scenario.map_name for scenario in scenarios):
        chosen = [scenario for scenario in scenarios if scenario.map_name == name]
        navigator = _navigator(file, map_file or find_map(file, name), chosen)
        for first in range(0, len(chosen), _BATCH):
            batch = chosen[first : first + _BATCH]
            starts, goals = [scenario.start for scenario in batch], [scenario.goal for scenario in batch]
            yield from zip(batch, navigator.routes(starts, goals, algorithm=algorithm, threads=threads), strict=True)


def _navigator(file: Path, map_file: Path, scenarios: "list[Scenario]") -> "Navigator":
    world = orbway.load(map_file)
    if not isinstance(world, orbway.World) or world.is_planet:
        raise FormatError(f"{map_file} isn't a flat map.")
    height, width = world.shape
    for scenario in scenarios:
        where = f"{file}, line {scenario.line}"
        if scenario.map_size != (width, height):
            stated = " x ".join(map(str, scenario.map_size))
            raise FormatError(f"{where} is for a map of {stated}, but {map_file} is {width} x {height}.")
        if any(x >= width or y >= height for x, y in (scenario.start, scenario.goal)):
            raise OutOfBoundsError(f"{where}: {scenario.start} to {scenario.goal} leaves the {width} x {height} map.")
    return orbway.Navigator(world)


def _failure(scenario: "Scenario", found: "Route") -> dict[str, Any]:
    asked = {"line": scenario.line, "start": scenario.start, "goal": scenario.goal, "published": scenario.length}
    return asked | {"status": found.status.name, "length": found.cost}


def _print_report(out: Report, report: dict[str, Any]) -> None:
    fields = {name: f"{report[name]:,}" for name in ("scenarios", "passed", "failed")}
    if report["algorithm"] != "astar":
        fields["excess"] = f"{report['mean_excess']:.3%} on average, {report['max_excess']:.3%} at most"
    out.print_fields(fields | {"time": seconds(report["seconds"])})
    for failure in report["failures"][:_MOST_LISTED]:
        result = f"{failure['length']:.4f}" if failure["status"] == "FOUND" else failure["status"]
        print(
            f"line {failure['line']}: {failure['start']} to {failure['goal']} is {result}, not {failure['published']}"
        )
