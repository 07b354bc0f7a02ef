"""`orbway evacuate`."""

import dataclasses
import time
from typing import Any

import orbway
from orbway.base._errors import InvalidValueError
from orbway.cli._grids import check_like
from orbway.cli._output import JsonFlag, check_inputs, protect_inputs, seconds, working
from orbway.cli._places import PlaceOptions, place_files
from orbway.cli._report import Report
from orbway.cli._walker_options import WalkerOptions
from orbway.cli._world_options import WorldSource
from orbway.cli.evacuating._options import MINUTE, EvacuationOptions, EvacuationOutputs, MaybeFlood

_DRY_HOURS = 24.0


def evacuate(
    source: WorldSource,
    options: EvacuationOptions,
    flooding: MaybeFlood,
    outputs: EvacuationOutputs,
    walker: WalkerOptions,
    placing: PlaceOptions,
    as_json: JsonFlag = False,
) -> None:
    """Walk people to shelters, through a flood or without one, and tell who gets out, how, and when they must leave."""
    from orbway.cli.evacuating._drill import Drill, Plan
    from orbway.cli.evacuating._recording import Recording
    from orbway.cli.evacuating._summary import fields_of, print_tables, record_of
    from orbway.cli.evacuating._town import Town
    from orbway.cli.evacuating._what_if import check_candidates, earlier_warnings, ranked
    from orbway.cli.flooding._study import Flood, Study
    from orbway.cli.flooding._summary import describe_mending
    from orbway.world._world import restore_world
    from orbway.world._world_state import world_state

    began = time.perf_counter()
    if flooding.hours is None and (flooding.rain or flooding.inflow or flooding.stage):
        raise InvalidValueError("A flood needs --hours, which is how long to run it.")
    may_flood, sites = flooding.hours is not None, [options.candidates] if options.candidates else []
    study = Study(source, flooding if may_flood else dataclasses.replace(flooding, hours=_DRY_HOURS), placing)
    if not may_flood and options.warning < 0:
        raise InvalidValueError("--warning is before the flood, and there is none. Give --rain, --inflow or --stage.")
    if MINUTE * options.warning >= study.options.duration:
        raise InvalidValueError(f"--warning is in minutes, and {options.warning:g} is after the end. Raise --hours.")
    outputs.check()
    check_inputs(files := place_files([*options.people, *options.shelters, *sites]))
    protect_inputs([*study.files, *files, *options.people, outputs.like], outputs.paths())

    flood = Flood(study, walker.build(), needs_water=False)
    check_like(flood.world, outputs.like)
    navigator = orbway.Navigator(dry := restore_world(world_state(flood.world)), flood.walker)
    town = Town(navigator, options, placing, source)
    shelters, candidates = town.shelters(), town.candidates()
    check_candidates(candidates)
    homes = town.homes()
    forecast = flood.run([], lambda *_: None) if may_flood and flood.has_water else None
    timing = MINUTE * options.warning, options.delays, flooding.tick_seconds
    plan = Plan(flood, dry, forecast, homes, shelters, options.speed, *timing)

    drill, recording = Drill(plan), Recording(plan, outputs)
    drill.run("Walking", recording.look)
    if outputs.animation:
        drill.wait_for_water(recording.film)
    earlier = earlier_warnings(drill, options.leads, navigator)
    with working("Summing up"):
        record: dict[str, Any] = record_of(drill, earlier, recording.queues) | {"mended": flood.mended}
    if candidates:
        record["candidates"] = ranked(drill, candidates, navigator)
    recording.write(drill, earlier, navigator)
    record["seconds"] = time.perf_counter() - began
    report = Report.of(source.world, source, dry, flood.walker, flood.sim if forecast else None)
    if as_json:
        report.print_json(record)
    else:
        mending = describe_mending(flood.mended)
        report.print_fields(mending | fields_of(plan, record) | {"time": seconds(record["seconds"])})
        print_tables(record)
