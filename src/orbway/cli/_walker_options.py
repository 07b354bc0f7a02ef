"""The options that say who walks."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import OrbwayError
from orbway.cli._command import OptionGroup
from orbway.cli._values import cost_pairs, numbers

if TYPE_CHECKING:
    from orbway.routing._walker import Walker
    from orbway.world._world import World

_RENAMED = {"width": "walker_width", "height": "walker_height", "costs": "walker_costs"}


def _option(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Walker", show_default=False)


def _radians(name: str, degrees: float | None) -> float | None:
    return None if degrees is None else math.radians(_checks.number(name, degrees, 0, 90))


def _slope_table(text: str | None) -> Sequence[tuple[float, float]] | None:
    from orbway.formats.tables._slope_table import read_slope_table
    from orbway.routing._slope_functions import SLOPE_FUNCTIONS

    if text is None or text.lower() in SLOPE_FUNCTIONS:
        return None if text is None else SLOPE_FUNCTIONS[text.lower()]
    if os.path.isfile(text) or ("=" not in text and Path(text).suffix):
        return read_slope_table(Path(text))
    example, table = f"-20=2,0=1,20=4, a file, or one of {', '.join(SLOPE_FUNCTIONS)}", []
    for slope, factor in cost_pairs("--slope-cost", [text], example).items():
        if (degrees := numbers(slope)) is None or not abs(degrees[0]) <= 90 or factor is None:
            raise OrbwayError(
                f"--slope-cost takes degrees from -90 to 90, each with a factor, not {text!r}. "
                "To forbid slopes, give --max-up or --max-down."
            )
        table.append((math.radians(degrees[0]), factor))
    return table


def check_zones(walker: "Walker", world: "World") -> None:
    """No zone can be added after a command has begun, so a name that the world lacks is a slip."""
    zones = list(world.zones)
    if unknown := [name for name in walker.avoid if name not in zones]:
        others = f"Its zones are {_checks.shown(zones)}." if zones else "--zone NAME=FILE adds one."
        raise OrbwayError(f"--avoid names {unknown[0]!r}, but this world has no such zone. {others}")


@dataclass(frozen=True, kw_only=True)
class WalkerOptions(OptionGroup):
    """A command takes these as `walker: WalkerOptions`."""

    max_slope: Annotated[float | None, _option("The steepest slope in degrees. By default, 45.")] = None
    max_up: Annotated[float | None, _option("The steepest step uphill, in degrees.")] = None
    max_down: Annotated[float | None, _option("The steepest step downhill, in degrees.")] = None
    max_cross: Annotated[float | None, _option("The most that the ground may tilt across a step, in degrees.")] = None
    slope_penalty: Annotated[float | None, _option("What 45 degrees add to a step's cost. By default, 1.")] = None
    slope_rule: Annotated[
        str | None,
        _option(
            "How a cell's slope is measured: gentlest, steepest, or on real ground by default horn.", metavar="RULE"
        ),
    ] = None
    tobler: Annotated[bool, _option("Price slopes by Tobler's hiking function.", "--tobler")] = False
    slope_cost: Annotated[
        str | None,
        _option(
            "Or by tobler, herzog, minetti, pairs of degrees and a factor as -20=2,0=1,20=4, or a CSV of those.",
            metavar="NAME|PAIRS|FILE",
        ),
    ] = None
    max_step: Annotated[float | None, _option("Metres of rise that are exempt from the slope limit.")] = None
    max_drop: Annotated[float | None, _option("Metres that it may jump down, off a cliff or a floor.")] = None
    avoid: Annotated[
        list[str] | None, _option("Factors on entering zones, as fire=10,gate=wall.", metavar="ZONE=FACTOR")
    ] = None
    diagonals: Annotated[bool, _option("Whether to step diagonally. By default, yes.")] = True
    cut_corners: Annotated[bool, _option("A diagonal step needs only its two ends.", "--cut-corners")] = False
    walker_costs: Annotated[
        list[str] | None, _option("The walker's own costs, as mud=10,bush=wall.", metavar="TERRAIN=COST")
    ] = None
    max_wade: Annotated[int | None, _option("The deepest water level to wade. By default, 3.")] = None
    max_hazard: Annotated[
        int | None, _option("The highest class of flood hazard to stand in, up to 6. On real ground by default, 2.")
    ] = None
    walker_width: Annotated[int | None, _option("The walker's width in cells.")] = None
    walker_height: Annotated[int | None, _option("The walker's height in levels.")] = None
    boat: Annotated[bool, _option("Keep to deep water.", "--boat")] = False
    draft: Annotated[float | None, _option("Be a boat that needs so many metres of water.")] = None

    def build(self) -> "Walker":
        prices = {
            "--tobler": self.tobler or None,
            "--slope-cost": self.slope_cost,
            "--slope-penalty": self.slope_penalty,
        }
        if len(given := [flag for flag, value in prices.items() if value is not None]) > 1:
            raise OrbwayError(f"{given[0]} and {given[1]} both price slopes. Give one of them.")
        arguments: dict[str, Any] = {
            **{name: _radians(name, getattr(self, name)) for name in ("max_slope", "max_up", "max_down", "max_cross")},
            "slope_penalty": self.slope_penalty,
            "slope_rule": self.slope_rule,
            "slope_cost": orbway.TOBLER if self.tobler else _slope_table(self.slope_cost),
            "max_step": self.max_step,
            "max_drop": self.max_drop,
            "avoid": cost_pairs("--avoid", self.avoid or [], "fire=10,gate=wall"),
            "diagonals": self.diagonals,
            "costs": cost_pairs("--walker-costs", self.walker_costs or [], "mud=10,bush=wall") or None,
            "max_wade": self.max_wade,
            "max_hazard": self.max_hazard,
            "width": self.walker_width,
            "height": self.walker_height,
            "boat": self.boat,
            "cut_corners": self.cut_corners,
            "draft": self.draft,
        }
        try:
            return orbway.Walker(**{name: value for name, value in arguments.items() if value is not None})
        except OrbwayError as error:
            raise OrbwayError(error._message.renamed(_RENAMED)) from error
