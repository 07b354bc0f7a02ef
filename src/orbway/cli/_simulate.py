"""`orbway simulate`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.base._messages import keyword
from orbway.base._progress import progress_bar
from orbway.cli._output import JsonFlag, ThreadsOption, check_outputs, seconds
from orbway.cli._report import Report
from orbway.cli._walker_options import WalkerOptions, check_zones
from orbway.cli._world_options import WORLD_HELP, WorldOptions

if TYPE_CHECKING:
    from orbway.simulation._simulation import Simulation
    from orbway.world._world import World

_WEATHERS = ("clear", "rain", "snow", "storm")
_STORM_RUNOFF = 0.002
"""Metres a second, in a game."""
_MOVERS, _MOST_MOVERS = 500, 10_000_000
_CELLS_A_SECOND = 1.4
_REAL_TICK = 1.0
"""Seconds. In a thousand of a game's ticks, one who walks on real ground wouldn't leave the first cell."""


def simulate(
    options: WorldOptions,
    walker: WalkerOptions,
    world: Annotated[
        str, typer.Argument(metavar="[WORLD]", help=f"{WORLD_HELP} A saved simulation goes on where it stopped.")
    ] = "planet",
    ticks: Annotated[int, typer.Option(help="How many ticks to run.")] = 1000,
    tick_seconds: Annotated[
        float | None, typer.Option(help="A tick's length. By default 1 on real ground, and 1/60 in a game.")
    ] = None,
    flow: Annotated[
        str | None, typer.Option(metavar="cellular|manning", help="How water moves: as in games, or in real time.")
    ] = None,
    movers: Annotated[
        int | None, typer.Option(help="How many movers to add. By default 500, or none to a saved simulation.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(help="Their metres a second. By default 1.4, or in a game 1.4 cells' width.")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option("--algo", metavar="astar|hpa", help="How movers plan. By default, 'hpa'.")
    ] = None,
    weather: Annotated[
        str | None,
        typer.Option(metavar="|".join(_WEATHERS), help="Rain runs off as water on real ground, and in a storm."),
    ] = None,
    refresh: Annotated[
        str | None, typer.Option(metavar="on_change|rolling|never", help="When plans learn of changed costs.")
    ] = None,
    uniform_cost: Annotated[bool, typer.Option("--uniform-cost", help="Plan as if all cells cost the same.")] = False,
    threads: ThreadsOption = None,
    save: Annotated[Path | None, typer.Option(help="Save the simulation at the end, as .orbway.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run weather, water and movers without a picture, and show where the time went."""
    ticks = _checks.whole("ticks", ticks, 0)
    if weather is not None:
        _checks.choice("weather", weather, _WEATHERS)
    if save is not None and save.suffix.lower() != ".orbway":
        raise InvalidValueError(f"--save must end in .orbway, not {str(save)!r}.")
    check_outputs(save)
    count = None if movers is None else _checks.whole("movers", movers, 0, _MOST_MOVERS)
    kind, speed = walker.build(), None if speed is None else _checks.positive("speed", speed)
    settings: dict[str, Any] = {
        "algorithm": algorithm,
        "refresh": refresh and refresh.replace("-", "_"),
        "uniform_cost": uniform_cost,
    }
    settings |= {
        "flow": flow,
        "tick_seconds": None if tick_seconds is None else _checks.positive("tick_seconds", tick_seconds),
    }
    loaded = options.load_named(world, **{"threads": threads} if world.lower().endswith(".orbway") else {})
    sim = _simulation(loaded, options.seed, threads, {name: value for name, value in settings.items() if value})
    check_zones(kind, sim.world)
    if count := (0 if sim is loaded else _MOVERS) if count is None else count:
        _add_movers(sim, count, speed or _usual_speed(sim.world), kind, options.seed)
    storm = {} if weather is None else _set_weather(sim, weather, options.seed)
    report = _run(sim, ticks) | storm
    if save is not None:
        orbway.save(sim, save)
    out = Report.of(world, options, sim.world, kind, sim)
    if as_json:
        out.print_json(report)
    else:
        out.print_fields(_fields(report))
        print(f"\n{sim.profile}")


def _simulation(loaded: "World | Simulation", seed: int, threads: int | None, settings: dict[str, Any]) -> "Simulation":
    if isinstance(loaded, orbway.World):
        usual: dict[str, Any] = {"tick_seconds": _REAL_TICK} if loaded.is_real else {}
        return orbway.Simulation(loaded, seed, threads=threads, **usual | settings)
    saved = loaded._settings()
    for name, value in settings.items():
        if saved[name] != value:
            raise InvalidValueError(
                keyword(name) + f" can't be changed in a saved simulation. This one has {saved[name]!r}."
            )
    return loaded


def _usual_speed(world: "World") -> float:
    from orbway.routing._walker import WALKING_SPEED

    return WALKING_SPEED if world.is_real else _CELLS_A_SECOND * world.cell_size


def _add_movers(sim: "Simulation", count: int, speed: float, walker: "orbway.Walker", seed: int) -> None:
    import numpy as np

    from orbway.simulation._errands import errands

    starts, goals = errands(orbway.Navigator(sim.world, walker), count, np.random.default_rng([seed, sim.tick]))
    sim.movers.send(sim.movers.spawn(starts, speed, walker=walker), goals)


def _set_weather(sim: "Simulation", weather: str, seed: int) -> dict[str, Any]:
    """Gives what the report has to say of it."""

    def among_movers() -> tuple[int, ...]:
        import numpy as np

        from orbway.simulation._errands import errands

        cells = sim.movers.cells if len(sim.movers) else errands(sim.navigator, 1, np.random.default_rng(seed))[0]
        return tuple(cells[np.abs(cells - np.median(cells, axis=0)).sum(axis=1).argmin()].tolist())

    if not sim.world.is_real:
        sim.weather.runoff_rate = _STORM_RUNOFF if weather == "storm" else 0.0
    if weather == "clear":
        sim.weather.clear()
    elif weather == "snow":
        sim.weather.snow()
    elif disc := sim.weather._rain_widely(1, among_movers):
        return {"rain": {"middle": disc[0], "radius": disc[1]}}
    return {}


def _run(sim: "Simulation", ticks: int) -> dict[str, Any]:
    import numpy as np

    from orbway.simulation.movers.planning._time_left import seconds_left

    # Neither compiling nor building the first tables belongs in the profile.
    orbway.warm_up()
    sim._traffic.prepare()
    journeys: list[float] = []
    began = time.perf_counter()
    with progress_bar("Simulating", ticks) as advance:
        for tick in range(1, ticks + 1):
            journeys += [tick * sim.tick_seconds] * len(sim.step().arrived)
            advance(1)
    duration, finished = time.perf_counter() - began, len(journeys)
    # Leaving out the journeys that aren't over would count only the short ones.
    journeys += (ticks * sim.tick_seconds + seconds_left(sim._traffic)).tolist()
    states = np.bincount(sim.movers.states, minlength=len(orbway.MoverState))
    return {
        "ticks": ticks,
        "tick": sim.tick,
        "seconds": duration,
        **sim._settings(),
        "movers": len(sim.movers),
        **{state.name.lower(): states[state] for state in orbway.MoverState},
        "waiting": len(sim.movers.waiting),
        "journeys": {"count": len(journeys), "finished": finished, "mean_seconds": np.mean(journeys or np.nan)},
        "state_hash": sim.state_hash(),
        "profile": sim.profile.summary(),
    }


def _fields(report: dict[str, Any]) -> dict[str, str]:
    states = ", ".join(f"{report[name]:,} {name}" for name in ("moving", "arrived", "stuck", "idle") if report[name])
    costs = "uniform costs" if report["uniform_cost"] else f"true costs, refresh {report['refresh']}"
    ticks = f"{report['ticks']:,} of {report['tick_seconds']:.3g} s"
    fields = {
        "ticks": f"{ticks} in {seconds(report['seconds'])}, up to tick {report['tick']:,}",
        "movers": f"{report['movers']:,}: {states}" if states else "none",
        "planning": f"{report['algorithm']} on {costs}",
    }
    if (journeys := report["journeys"])["count"]:
        fields["journey"] = f"{journeys['mean_seconds']:,.1f} s on average over {journeys['count']:,}"
        if unfinished := journeys["count"] - journeys["finished"]:
            fields["journey"] += f", of which {unfinished:,} are estimated from the way that is left"
    if rain := report.get("rain"):
        fields["rain"] = f"within {rain['radius']:,.0f} m of {rain['middle']}; for all of a part, give --bounds"
    return fields | {"state hash": report["state_hash"]}
