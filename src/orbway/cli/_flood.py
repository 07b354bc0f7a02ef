"""`orbway flood`."""

import time
from typing import Annotated

import typer

import orbway
from orbway.base._errors import InvalidValueError
from orbway.cli._grids import check_like
from orbway.cli._output import JsonFlag, SpeedOption, checked_speed, protect_inputs, seconds, working
from orbway.cli._places import PLACE_HELP, PlaceOptions, place_files
from orbway.cli._report import Report
from orbway.cli._walker_options import WalkerOptions
from orbway.cli._world_options import WorldSource
from orbway.cli.flooding._escape import Escape
from orbway.cli.flooding._options import FloodOptions
from orbway.cli.flooding._outputs import FloodOutputs


def flood(
    source: WorldSource,
    flooding: FloodOptions,
    outputs: FloodOutputs,
    walker: WalkerOptions,
    placing: PlaceOptions,
    start: Annotated[
        str | None, typer.Option("--from", metavar="PLACE", help=f"Find a way out of: {PLACE_HELP}")
    ] = None,
    goal: Annotated[
        list[str] | None, typer.Option("--to", metavar="PLACES", help="To any of these; may be repeated.")
    ] = None,
    speed: SpeedOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Flood a map with rain, inflows or a tide, in real time, and find the way out and the latest time to leave."""
    from orbway.cli.flooding._recording import Recording
    from orbway.cli.flooding._study import Flood, Study
    from orbway.cli.flooding._summary import Summary
    from orbway.world._world import restore_world
    from orbway.world._world_state import world_state

    speed = checked_speed(speed)
    if (start is None) != (not goal):
        raise InvalidValueError("A way out needs both --from and --to.")
    if speed is not None and start is None:
        raise InvalidValueError("--speed is for the way out, and needs --from and --to.")
    study = Study(source, flooding, placing)
    outputs.check(start is not None)
    files = place_files([*filter(None, [start]), *(goal or []), *(outputs.gauges or [])])
    protect_inputs([*study.files, *files, outputs.like], outputs.paths())
    flood, escape = Flood(study, walker.build()), None
    check_like(world := flood.world, outputs.like)
    if start is not None:
        # Routes are found on the ground as it is before the flood.
        navigator = orbway.Navigator(restore_world(world_state(world)), flood.walker)
        goals = [place for text in goal or [] for place in flood.read(text, "--to")]
        origin = placing.read_one(world, start, "--from", source.encoding, source.vector_crs)
        escape = Escape(navigator, placing, origin, goals, speed)

    began, summary = time.perf_counter(), Summary(flood)
    recording = Recording(flood, outputs, escape.places if escape else [])
    forecast = recording.run()
    if escape is not None:
        with working("Finding the way out"):
            escape.find(forecast)
    record = summary.record(forecast, recording.gauges) | {"seconds": time.perf_counter() - began}
    routes = escape.routes if escape else {}
    for path in outputs.output or []:
        orbway.save(routes, path)
    recording.write(forecast, list(routes.values()))
    report = Report.of(source.world, source, world, flood.walker, flood.sim)
    if as_json:
        report.print_json(record | (escape.record() if escape else {}))
    else:
        report.print_fields(
            summary.fields(record) | (escape.fields() if escape else {}) | {"time": seconds(record["seconds"])}
        )
    if escape is not None and not escape.now:
        raise typer.Exit(1)
