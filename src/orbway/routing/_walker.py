"""Who is walking: the limits and costs of one kind of walker."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.base._messages import argument
from orbway.base._public import public
from orbway.geometry._surface import MAX_WALKABLE_SLOPE, checked_slope
from orbway.routing._slope_functions import SLOPE_FUNCTIONS
from orbway.store._tiles import Tile
from orbway.world._cost import MAX_CELL_COST, MAX_WATER_LEVEL, checked_costs
from orbway.world._migration import migrated_walker
from orbway.world._slope import SLOPE_RULES, usual_slope_rule
from orbway.world._world import World
from orbway.world._zones import checked_zone_name
from orbway.world.water_state._hazard import MOST_HAZARD

TERRAIN_NAMES: dict[str, tuple[str, Sequence[int]]] = {
    "ground": ("tile", [Tile.AIR]),
    "floor": ("tile", [Tile.FLOOR]),
    "bush": ("tile", [Tile.BUSH]),
    "door": ("tile", [Tile.DOOR]),
    "ladder": ("tile", [Tile.LADDER]),
    "ramp": ("tile", range(Tile.RAMP_N, Tile.RAMP_W + 1)),
    "mud": ("wetness", [2, 3]),
    "water": ("water", range(1, MAX_WATER_LEVEL + 1)),
    **{f"water{level}": ("water", [level]) for level in range(1, MAX_WATER_LEVEL + 1)},
    "snow": ("snow", [1, 2, 3]),
    **{f"snow{level}": ("snow", [level]) for level in (1, 2, 3)},
}
"""The entries of the cost table that each name in `Walker.costs` sets. A later name outranks an earlier one."""

WALKING_SPEED = 1.4
"""Metres a second, where no speed is given."""

_WIDEST = 31
_USUAL_WADE, _USUAL_HAZARD = 3, 2
_MOST_AVOIDED = 10**6
_LEAST_FACTOR, _MOST_FACTOR = 0.01, 20_001


@public
@dataclass(frozen=True)
class Walker:
    """A kind of walker, which never changes. Angles are radians.

    - max_slope: the steepest step, and the steepest ground to stand on.
    - slope_penalty: how much dearer a step at 45° is than a level one: 1 doubles it.
    - diagonals: whether it steps to eight neighbours, or only to four.
    - costs: other costs by terrain name, such as {"mud": 10, "bush": None}; None forbids. The names are ground,
      floor, bush, door, ladder, ramp, mud, water and snow, and for single levels water1 to water7 and snow1 to snow3.
    - max_wade: the deepest water level that it enters, from 0 to 7. Those over 3 cost as 3 does.
    - max_hazard: the highest `World.hazard` that it stands in, from 0 to 6. Boats ignore it. By default it is 2 in a
      world that `is_real`, unless `max_wade` is over 3, and otherwise 6, which is no limit.
    - width: the side of the square of walkable cells that it needs, up to 31; an even one reaches farther to +x and +y.
    - height: the levels of headroom that it needs.
    - max_step: metres of rise that are exempt from the slope limits, and that a step to another level may have.
      By default it is one voxel in a world that `is_voxel`, and 0 in any other.
    - slope_rule: "gentlest" lets it stand on a rim or a crest; "steepest" doesn't; "horn" is as in GIS tools.
      By default it is "horn" in a world that `is_real`, and "gentlest" in any other.
    - slope_cost: (signed slope, factor) pairs that replace `slope_penalty`, such as TOBLER, HERZOG or MINETTI.
      It is linear between them, and constant past their ends.
    - boat: keeps to water of level 4 or more, at a cost of 10, and ignores the ground under it and friction.
    - cut_corners: a diagonal step needs only its two ends, as in GIS tools.
    - max_up: the steepest step uphill, within `max_slope`.
    - max_down: the steepest step downhill, within `max_slope`.
    - max_cross: the most that the ground may tilt across a step.
    - draft: the least depth of water in metres. It makes the walker a boat.
    - max_drop: metres that it may jump down, off a cliff or a floor.
    - avoid: factors on entering zones, for planning alone, such as {"fire": 10, "red_door": None}; None forbids.
      They go from 1 to a million.
    - driven_below: ground of less friction is driven and not walked, so slopes don't slow it. Their limits still hold.
    """

    max_slope: float = MAX_WALKABLE_SLOPE
    slope_penalty: float = 1.0
    diagonals: bool = True
    _: KW_ONLY
    costs: Mapping[str, int | None] = field(default_factory=dict, hash=False)
    max_wade: int = 3
    width: int = 1
    height: int = 1
    max_step: float | None = None
    slope_rule: str | None = None
    slope_cost: Sequence[Sequence[float]] | None = field(default=None, repr=False)
    boat: bool = False
    cut_corners: bool = False
    max_up: float | None = None
    max_down: float | None = None
    max_cross: float | None = None
    draft: float | None = None
    max_drop: float = 0.0
    max_hazard: int | None = None
    avoid: Mapping[str, float | None] = field(default_factory=dict, hash=False)
    driven_below: float | None = None

    def __post_init__(self) -> None:
        checked = {
            "max_slope": checked_slope("max_slope", self.max_slope),
            "slope_penalty": _checks.number("slope_penalty", self.slope_penalty, 0, _MOST_FACTOR // 2),
            "diagonals": _checks.flag("diagonals", self.diagonals),
            "costs": _checked_overrides(self.costs),
            "max_wade": _checks.whole("max_wade", self.max_wade, 0, MAX_WATER_LEVEL),
            "width": _checks.whole("width", self.width, 1, _WIDEST),
            "height": _checks.whole("height", self.height, 1, 256),
            "max_step": None if self.max_step is None else _checks.number("max_step", self.max_step, 0),
            "slope_cost": _checked_slope_cost(self.slope_cost),
            "boat": _checks.flag("boat", self.boat) or self.draft is not None,
            "cut_corners": _checks.flag("cut_corners", self.cut_corners),
            "draft": None if self.draft is None else _checks.positive("draft", self.draft),
            "max_drop": _checks.number("max_drop", self.max_drop, 0),
            "avoid": _checked_avoid(self.avoid),
        }
        if self.slope_rule is not None:
            _checks.choice("slope_rule", self.slope_rule, SLOPE_RULES)
        if self.driven_below is not None:
            checked["driven_below"] = _checks.positive("driven_below", self.driven_below)
        if self.max_hazard is not None:
            checked["max_hazard"] = _checks.whole("max_hazard", self.max_hazard, 0, MOST_HAZARD)
        for name in ("max_up", "max_down", "max_cross"):
            if getattr(self, name) is not None:
                checked[name] = checked_slope(name, getattr(self, name))
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _settings(self) -> dict[str, Any]:
        """The arguments that make this walker again, as plain data."""
        return {**vars(self), "costs": dict(self.costs), "avoid": dict(self.avoid)}

    def __getstate__(self) -> dict[str, Any]:
        return self._settings()

    def __setstate__(self, settings: dict[str, Any]) -> None:
        vars(self).update(vars(saved_walker(settings)))


def resolved(walker: Walker, world: World) -> Walker:
    """`walker` with the settings that it leaves open filled in for this world."""
    if walker.slope_rule is not None and walker.max_step is not None:
        return walker
    # A copy skips the checks, which take milliseconds for a long `slope_cost`.
    filled = object.__new__(type(walker))
    vars(filled).update(
        vars(walker),
        slope_rule=walker.slope_rule or usual_slope_rule(world.is_real),
        max_step=world.level_height * world.is_voxel if walker.max_step is None else walker.max_step,
    )
    return filled


def hazard_limit(walker: Walker, is_real: bool) -> int:
    """The highest class that it stands in."""
    if walker.boat or (walker.max_hazard is None and not (is_real and walker.max_wade <= _USUAL_WADE)):
        return MOST_HAZARD
    return _USUAL_HAZARD if walker.max_hazard is None else walker.max_hazard


def saved_walker(settings: object) -> Walker:
    """The inverse of `Walker._settings`, for any version's."""
    found = migrated_walker(_checks.instance("walker", settings, dict))
    _saved.refuse_unknown("walker setting", found, (each.name for each in fields(Walker)))
    return Walker(**found)


def without_penalties(walker: Walker) -> Walker:
    """The one whose costs are its times. It keeps out of the same zones."""
    return replace(walker, avoid={name: None for name, factor in walker.avoid.items() if factor is None})


def penalties_of(walker: Walker) -> dict[str, float]:
    """The factors in its `avoid` that make a cost more than a time."""
    return {name: factor for name, factor in walker.avoid.items() if factor is not None and factor > 1}


_from_settings = saved_walker
"""Released pickles call it by this name."""


def _checked_overrides(costs: object) -> Mapping[str, int | None]:
    if not isinstance(costs, Mapping | None):
        raise InvalidTypeError(
            argument("costs") + f" must be a dict such as {{'mud': 10}}, not {_checks.shown(costs)}."
        )
    checked: dict[str, int | None] = {}
    for name, cost in (costs or {}).items():
        _checks.choice("a name in costs", name, TERRAIN_NAMES)
        value = checked_costs(f"costs[{name!r}]", 0 if cost is None else cost)
        if value.ndim:
            raise InvalidValueError(f"costs[{name!r}] must be None or from 1 to {MAX_CELL_COST}, not {cost!r}.")
        checked[name] = int(value) or None
    return MappingProxyType(checked)


def _checked_avoid(avoid: object) -> Mapping[str, float | None]:
    if not isinstance(avoid, Mapping | None):
        raise InvalidTypeError(
            argument("avoid") + f" must be a dict such as {{'fire': 10, 'red_door': None}}, not {_checks.shown(avoid)}."
        )
    checked: dict[str, float | None] = {}
    for name, factor in (avoid or {}).items():
        name = checked_zone_name("a name in " + argument("avoid"), name)
        if factor is None or (isinstance(factor, Real) and float(factor) == math.inf):
            checked[name] = None
        elif isinstance(factor, Real) and not isinstance(factor, bool) and 1 <= float(factor) <= _MOST_AVOIDED:
            checked[name] = float(factor)
        else:
            raise (InvalidValueError if isinstance(factor, Real) else InvalidTypeError)(
                argument("avoid") + f" gives the zone {name!r} {_checks.shown(factor)}, but a factor is from 1 to "
                f"{_MOST_AVOIDED:,}. None or inf forbids a zone."
            )
    return MappingProxyType(checked)


def _checked_slope_cost(table: Iterable[Any] | None) -> tuple[tuple[float, float], ...] | None:
    if table is None:
        return None
    if isinstance(table, str):
        return SLOPE_FUNCTIONS[_checks.choice("slope_cost", table, SLOPE_FUNCTIONS)]
    pairs = _checks.numbers("slope_cost", list(table.items()) if isinstance(table, Mapping) else table)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or len(np.unique(pairs[:, 0])) != len(pairs) or not len(pairs):
        raise InvalidValueError(
            argument("slope_cost")
            + f" must be (slope, factor) pairs with different slopes, not {_checks.shown(table)}."
        )
    for slope, factor in pairs.tolist():
        checked_slope("the size of a slope in slope_cost", abs(slope))
        if not _LEAST_FACTOR <= factor <= _MOST_FACTOR:
            span = f"{_LEAST_FACTOR} to {_MOST_FACTOR:,}"
            raise InvalidValueError("A factor in " + argument("slope_cost") + f" must be from {span}, not {factor}.")
    return tuple((slope, factor) for slope, factor in sorted(pairs.tolist()))
