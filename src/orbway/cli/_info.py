"""`orbway info`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.cli._output import JsonFlag, check_picture, draw, metres, protect_inputs, working
from orbway.cli._places import check_level, describe_cell
from orbway.cli._report import Report
from orbway.cli._walker_options import WalkerOptions, check_zones
from orbway.cli._world_options import WorldSource

if TYPE_CHECKING:
    from orbway.routing._navigator import Navigator
    from orbway.world._world import World

_MOST_LISTED = 5
_MOST_REPORTED = 100
"""Islands in the JSON report. Rough ground has thousands of single cells."""


def info(
    source: WorldSource,
    walker: WalkerOptions,
    level: Annotated[int | None, typer.Option(help="The level to describe: by default 0, or all of voxels.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the walkable islands, each in its own colour.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a world's size, heights and costs, and its separate walkable islands."""
    check_picture(plot)
    protect_inputs(source.files(), [plot])
    kind, world = walker.build(), source.load_world()
    check_zones(kind, world)
    out = Report.of(source.world, source, world, kind)
    check_level(world, level or 0, "--level is")
    levels = list(world.levels) if level is None and world.is_voxel else [level or 0]
    if plot is not None and world.is_lazy:
        what = "planet is too large to draw whole" if world.is_planet else "map is too large to draw its islands"
        remedy = "'orbway route --plot' draws a part" if world.is_planet else "--bounds reads a part"
        raise orbway.InvalidValueError(f"This {what}. {remedy}.")
    report = _outline(world)
    if not world.is_lazy:
        with working("Finding the islands"):
            report |= _terrain(world, levels) | _islands(orbway.Navigator(world, kind), levels)
    draw(world, plot, overlay="islands", walker=kind, level=level)
    if as_json:
        out.print_json(report)
    else:
        out.print_fields(_fields(world, report))


def _outline(world: "World") -> dict[str, Any]:
    from orbway.world._core import core_of

    report = {
        "kind": "planet" if world.is_planet else "flat",
        "shape": world.shape,
        "cell_size": world.cell_size,
        "radius": world.radius,
        "origin": None if world.is_planet else world.origin,
        "levels": [world.levels[0], world.levels[-1]],
        "places": world.places,
    }
    if (georeference := core_of(world).addressing.georeference) is not None:
        report["crs"] = georeference.source_crs or georeference.crs
        if georeference.geographic_crs and not world.is_planet:
            height, width = world.shape
            report["corners"] = world.latlon([(0, 0), (width - 1, height - 1)])
    return report


def _terrain(world: "World", levels: list[int]) -> dict[str, Any]:
    import numpy as np

    ground, counts, water = world.ground(), np.zeros(256, int), 0
    for level in levels:
        counts += np.bincount(world.move_cost(level=level).ravel(), minlength=256)
        water += int(np.count_nonzero(world.water_level(level=level)))
    heights = ground[~np.isnan(ground)]
    friction = np.concatenate([world.friction(level=level)[~np.isnan(ground)] for level in levels])
    passable = friction[np.isfinite(friction)]
    ends = {"min": passable.min(), "max": passable.max()} if passable.size else {"min": None, "max": None}
    return {
        "level": levels[0] if len(levels) == 1 else None,
        "cells": ground.size * len(levels),
        "holes": ground.size - heights.size,
        "heights": {"min": heights.min(), "mean": heights.mean(), "max": heights.max()} if heights.size else None,
        "water": water,
        "costs": {str(cost): counts[cost] for cost in np.flatnonzero(counts) if cost},
        "friction": ends | {"impassable": friction.size - passable.size} if (friction != 1).any() else None,
        "fences": sum(a[-1] in levels for a, _ in world.fences),
    }


def _islands(navigator: "Navigator", levels: list[int]) -> dict[str, Any]:
    import numpy as np

    world, labels = navigator.world, np.stack([navigator.islands(level).astype(np.int32) for level in levels])
    numbers, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    walkable = np.flatnonzero(numbers)
    largest = []
    for index in walkable[np.argsort(-sizes[walkable], kind="stable")][:_MOST_REPORTED]:
        at, *face, v, u = map(int, np.unravel_index(firsts[index], labels.shape))
        cell = (*face, u + world.origin[0], v + world.origin[1], levels[at])
        largest.append({"island": numbers[index], "cells": sizes[index], "cell": cell})
    return {"walkable": sizes[walkable].sum(), "islands": len(walkable), "largest_islands": largest}


def _fields(world: "World", report: dict[str, Any]) -> dict[str, str]:
    size = " x ".join(f"{side:,}" for side in (world.shape if world.is_planet else world.shape[::-1]))
    outline = "flat" if world.radius is None else f"a planet of radius {metres(world.radius)}"
    fields = {"world": f"{outline}, {size} cells of {metres(world.cell_size)}"}
    if world.origin != (0, 0):
        fields["origin"] = ",".join(map(str, world.origin))
    if len(world.levels) > 1:
        fields["levels"] = f"{world.levels[0]} to {world.levels[-1]}, each {metres(world.level_height)}"
    if "corners" in report:
        fields["corners"] = " to ".join(f"geo:{lat:.5f},{lon:.5f}" for lat, lon in report["corners"])
    if world.places:
        fields["places"] = ", ".join(f"{name} ({describe_cell(world, cell)})" for name, cell in world.places.items())
    if world.is_lazy:
        return fields | {"terrain": f"{'made' if world.is_planet else 'read'} on demand, and too large to sum up"}

    def share(count: int) -> str:
        return f"{count:,} {'cell' if count == 1 else 'cells'} ({count / report['cells']:.1%})"

    if heights := report["heights"]:
        fields["heights"] = f"{metres(heights['min'])} to {metres(heights['max'])}, mean {metres(heights['mean'])}"
    fields |= {name: share(report[name]) for name in ("holes", "water") if report[name]}
    if costs := list(report["costs"]):
        usual = max(costs, key=report["costs"].get)
        fields["costs"] = usual if len(costs) == 1 else f"{costs[0]} to {costs[-1]}, most often {usual}"
    if friction := report["friction"]:
        parts = [] if friction["min"] is None else [f"{friction['min']:,.6g} to {friction['max']:,.6g}"]
        parts += [f"impassable in {share(friction['impassable'])}"] if friction["impassable"] else []
        fields["friction"] = "; ".join(parts)
    if report["fences"]:
        fields["fences"] = f"{report['fences']:,}"
    fields |= {"walkable": share(report["walkable"]), "islands": f"{report['islands']:,}"}
    for island in report["largest_islands"][:_MOST_LISTED]:
        fields[f"  {island['island']}"] = f"{share(island['cells'])}, such as {describe_cell(world, island['cell'])}"
    return fields
