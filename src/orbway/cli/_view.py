"""`orbway view`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

import orbway
from orbway.cli._output import ThreadsOption, check_outputs, note
from orbway.cli._world_options import WORLD_HELP, WorldOptions

_DEMO_LEVELS = "0,1"
"""A second level gives ladders and ramps somewhere to lead."""


def view(
    options: WorldOptions,
    world: Annotated[
        str | None,
        typer.Argument(metavar="[WORLD]", help=f"{WORLD_HELP} By default, the demo planet.", show_default=False),
    ] = None,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1, or 0 for any free one.")] = 8765,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    save: Annotated[
        Path | None, typer.Option(help="Where the Save button writes. By default, a new sandbox-N.orbway here.")
    ] = None,
    threads: ThreadsOption = None,
) -> None:
    """Watch and paint a living world in the browser. Ctrl-C ends it."""
    import threading
    import webbrowser

    from orbway.viewer._sandbox import Sandbox, require_viewable
    from orbway.viewer._server import Server
    from orbway.viewer._showcase import start_showcase

    if save is not None and save.suffix.lower() != ".orbway":
        raise orbway.InvalidValueError(f"--save must name a file that ends in .orbway, not {str(save)!r}.")
    check_outputs(save)
    with Server(port) as server:
        if world is None:
            options = dataclasses.replace(options, levels=options.levels or _DEMO_LEVELS)
        loaded = options.load_named(world or "planet")
        if isinstance(loaded, orbway.World):
            require_viewable(loaded)
            loaded = orbway.Simulation(loaded, seed=options.seed, threads=threads)
        sandbox = Sandbox(loaded, "Demo planet" if world is None else Path(world).name, save)
        if world is None:
            start_showcase(sandbox)
        sandbox.warm_up()
        try:
            print(f"The sandbox is at {server.url}", flush=True)
            note("Press Ctrl-C to stop.")
            if browser:
                # A browser that runs in the terminal would otherwise hold up the server.
                threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
            server.run(sandbox)
        except KeyboardInterrupt:
            note("Stopped.")
