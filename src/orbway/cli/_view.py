"""`orbway view`."""

import dataclasses
import os
import shlex
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InapplicableOptionError, OrbwayError, TooManyCellsError
from orbway.cli._output import ThreadsOption, check_outputs, note
from orbway.cli._report import Report
from orbway.cli._walker_options import WalkerOptions
from orbway.cli._world_options import _GENERATOR_OPTIONS, WORLD_HELP, WorldOptions

if TYPE_CHECKING:
    from orbway.simulation._simulation import Simulation
    from orbway.viewer._sandbox import Sandbox
    from orbway.viewer._saves import Saves
    from orbway.world._world import World

_DEMO_LEVELS = "0,1"
"""A second level gives ladders and ramps somewhere to lead."""
_COLONY_LEVELS = 4
_PIXELS_FOR_A_CELL = 2
"""Resampling may leave a raster with fewer cells than pixels, so one is read whole up to this margin."""


def view(
    options: WorldOptions,
    walker: WalkerOptions,
    world: Annotated[
        str | None,
        typer.Argument(metavar="[WORLD]", help=f"{WORLD_HELP} By default, the demo planet.", show_default=False),
    ] = None,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1, or 0 for any free one.")] = 8765,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    save: Annotated[
        Path | None,
        typer.Option(
            help="Where Save writes, and where this command goes on from. By default, a new sandbox-N.orbway."
        ),
    ] = None,
    flow: Annotated[
        str | None,
        typer.Option(metavar="cellular|manning", help="How water moves. By default, manning on real ground."),
    ] = None,
    threads: ThreadsOption = None,
) -> None:
    """Watch and paint a living world in the browser. Ctrl-C ends it."""
    from orbway.viewer._server import Server
    from orbway.water._water import FLOWS

    if save is not None and save.suffix.lower() != ".orbway":
        raise orbway.InvalidValueError(f"--save must name a file that ends in .orbway, not {str(save)!r}.")
    check_outputs(save)
    kind = None if walker == WalkerOptions() else walker.build()
    flow = None if flow is None else _checks.choice("--flow", flow, FLOWS)
    with Server(port) as server:
        sandbox = _open(options, world, save, kind, flow, threads)
        sandbox.warm_up()
        try:
            with _on_termination(server.stop):
                print(f"The sandbox is at {server.url}", flush=True)
                note("Press Ctrl-C to stop.")
                if browser:
                    with suppress(OSError):
                        server.open_browser()
                server.run(sandbox)
        except KeyboardInterrupt:
            note("Stopped.")
        finally:
            _keep_unsaved_work(sandbox.saves)


def _open(
    options: WorldOptions,
    world: str | None,
    save: Path | None,
    walker: "orbway.Walker | None",
    flow: str | None,
    threads: int | None,
) -> "Sandbox":
    """The sandbox of WORLD, or the game that the same command has saved."""
    from orbway.base._saved import digest
    from orbway.files._files import checked_path
    from orbway.formats._archive import read_scene
    from orbway.viewer._pace import tick_seconds_for
    from orbway.viewer._sandbox import Sandbox
    from orbway.viewer._saves import is_autosave
    from orbway.viewer._showcase import start_showcase

    name, title = world or "planet", "Demo planet" if world is None else Path(world).name
    source, scene, news = checked_path("WORLD", name), None, []
    settings = {key: value for key, value in dataclasses.asdict(options).items() if value not in (None, [])}
    is_file = source.exists() or is_autosave(source)
    origin = digest({"world": world and (str(source.resolve()) if is_file else name), "options": settings})
    # Save removes an autosave, so one that is there holds work which the save lacks.
    if save is not None and save.is_file() and not (is_autosave(source) and source.exists()):
        with suppress(OrbwayError):
            scene = read_scene(save, options.max_bytes)
    if save is not None and scene and isinstance(scene.get("origins"), list) and origin in scene["origins"]:
        source, loaded = save, orbway.load(save, threads=threads, max_bytes=options.max_bytes)
        news.append(f"Going on from {save}. To start afresh, give --save another name.")
    else:
        demo_levels = _DEMO_LEVELS if world is None and not options.voxels else None
        loaded, scene = _load(dataclasses.replace(options, levels=options.levels or demo_levels), name), None
        if isinstance(loaded, orbway.World):
            loaded = orbway.Simulation(
                loaded, seed=options.seed, threads=threads, tick_seconds=tick_seconds_for(loaded)
            )
        else:
            scene = read_scene(source, options.max_bytes)
    if flow is not None:
        if flow != loaded.flow and (loaded.tick or scene):
            news.append(f"It was saved with {loaded.flow} flow. By --flow, its water goes on as {flow}, from rest.")
        loaded._set_flow(flow)
    sandbox = Sandbox(loaded, title, save, walker=walker, scene=scene)
    sandbox.origins = sorted({*sandbox.origins, origin})
    if world is None and scene is None:
        start_showcase(sandbox)
    if source.exists():
        sandbox.saves.note_opened(source, (scene or {}).get("last_save"))
    else:
        sandbox.saves.is_show = name in _GENERATOR_OPTIONS
    if earlier := sandbox.saves.earlier_autosave():
        news.append(f"An earlier run left unsaved work in {earlier}. {_how_to_resume(earlier, save)}")
    report = Report.of(str(source), options, loaded.world, sandbox.walkers.navigator.walker, loaded)
    for line in (*(f"{label.capitalize()} {text}." for label, text in report.opening().items()), *news):
        note(line)
    sandbox.greeting = " ".join(news) or None
    return sandbox


def _load(options: WorldOptions, name: str) -> "World | Simulation":
    """A world that is too large to show whole is made lazy, or else refused, before the work of making it."""
    from orbway.viewer._limits import MOST_CELLS, is_viewable, require_viewable, too_large
    from orbway.world._construction import DEFAULT_MEMORY_BUDGET, LAZY_ABOVE

    is_file, side = os.path.exists(os.path.expanduser(name)), max(options.cells or 0, 0)
    is_colony = name == "colony" and not is_file
    layers = _COLONY_LEVELS if is_colony else 6 * len(options._given().get("levels", [0]))
    streamed = dataclasses.replace(options, memory_budget=options.memory_budget or DEFAULT_MEMORY_BUDGET)
    if layers * side**2 > MOST_CELLS and not options.voxels:
        if is_colony or 6 * side**2 <= LAZY_ABOVE:
            raise too_large(f"{name} with --cells {side}")
        return (streamed if is_file else options).load_named(name)
    loaded = None
    if is_file and options.max_cells is None and options.memory_budget is None:
        with suppress(TooManyCellsError):
            loaded = dataclasses.replace(options, max_cells=_PIXELS_FOR_A_CELL * MOST_CELLS).load_named(name)
        if loaded is None or not is_viewable(_world_of(loaded)):
            try:
                loaded = streamed.load_named(name)
            except InapplicableOptionError:
                raise too_large(name) from None
    loaded = options.load_named(name) if loaded is None else loaded
    require_viewable(_world_of(loaded))
    return loaded


def _world_of(loaded: "World | Simulation") -> "World":
    return loaded if isinstance(loaded, orbway.World) else loaded.world


def _how_to_resume(autosave: Path, save: Path | None) -> str:
    return "To go on from it, run: " + shlex.join(
        ["orbway", "view", str(autosave), *["--save", str(save)] * bool(save)]
    )


def _keep_unsaved_work(saves: "Saves") -> None:
    if not saves.has_unsaved:
        return
    if saves.is_slow:
        note("Saving your changes, with a copy of the raster. This takes a while.")
    saves.autosave_at_end()
    if saves.trouble:
        note(f"The latest changes are lost: {saves.trouble}")
    if saves.autosave_path:
        note(f"Your unsaved work is in {saves.autosave_path}. {_how_to_resume(saves.autosave_path, saves.path)}")


@contextmanager
def _on_termination(stop: Callable[[], None]) -> Iterator[None]:
    """Stop in good order when the terminal is closed or the program is told to end."""
    numbers = []
    # Only the main thread may set handlers.
    with suppress(ValueError):
        for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda *_: stop())
                numbers.append(number)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
