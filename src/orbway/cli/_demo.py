"""`orbway demo`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import FileAccessError
from orbway.base._progress import progress_bar
from orbway.cli._output import JsonFlag, ThreadsOption, check_outputs, note, seconds
from orbway.cli._report import Report
from orbway.runtime._interrupts import abandonable

_MOST_CELLS, _MOST_MOVERS, _MOST_FRAMES = 1024, 100_000, 600
_PICTURE_WIDTH, _ANIMATION_WIDTH = 1000, 480


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the pictures.")] = Path(),
    seed: Annotated[int, typer.Option(help="The seed of the planet.")] = 0,
    cells: Annotated[int, typer.Option(help="Cells along each of its faces.")] = 128,
    movers: Annotated[int, typer.Option(help="How many movers roam it.")] = 500,
    frames: Annotated[int, typer.Option(help="The frames of the animation. Each is half a second of the story.")] = 48,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a storm over a generated planet with a crowd on it, and write a picture and an animation."""
    from orbway.render._files import save_animation, save_picture
    from orbway.render._storm import Storm
    from orbway.runtime.compiling._supply import prepare

    cells, frames = _checks.whole("cells", cells, 16, _MOST_CELLS), _checks.whole("frames", frames, 1, _MOST_FRAMES)
    movers, seed = _checks.whole("movers", movers, 1, _MOST_MOVERS), _checks.whole("seed", seed, 0)
    picture, animation = output / "orbway-demo.png", output / "orbway-demo.gif"
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileAccessError(f"--output {str(output)!r} can't be made a folder: {error.strerror}.") from None
    check_outputs(picture, animation)
    prepare(["routes", "crowds", "pictures"])
    began = time.perf_counter()
    note("Making a planet, and sending a storm across it.")
    sim = orbway.Simulation(orbway.generate_planet(seed, cells), seed, threads=threads)
    storm, stills = Storm(sim, movers, seed), []
    out = Report("generated", sim.world, sim=sim)
    with progress_bar("Raining", frames) as advance:
        for frame in range(frames):
            abandonable(storm.pass_on)((frame + 1) / frames)
            stills.append(storm.picture(_ANIMATION_WIDTH))
            if frame == 5 * frames // 8:
                save_picture(picture, storm.picture(_PICTURE_WIDTH))
            advance(1)
    save_animation(animation, stills)
    report = storm.report() | {"seconds": time.perf_counter() - began, "picture": str(picture)}
    report["animation"] = str(animation)
    if as_json:
        out.print_json(report)
    else:
        out.print_fields({})
        print(f"\n{_story(report)}")


def _story(report: dict[str, Any]) -> str:
    return (
        f"A planet of {report['cells']:,} cells had {report['springs']} springs and {report['movers']:,} movers.\n"
        f"In {report['ticks']:,} ticks a storm crossed it, and left {report['mud']:,} cells of mud and "
        f"{report['snow']:,} of snow.\n"
        f"The movers finished {report['arrivals']:,} journeys, and {report['replans']:,} times they planned again for "
        f"mud, snow or water.\n"
        f"A tick took {seconds(report['mean_tick'])} on average.\n\n"
        f"Picture    {report['picture']}\nAnimation  {report['animation']}\n"
        "'orbway view' opens a planet to play with."
    )
