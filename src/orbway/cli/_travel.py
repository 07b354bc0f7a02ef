"""WORLD with speeds in km/h by land cover and by road class, which become its friction."""

import dataclasses
import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orbway.base import _checks
from orbway.base._errors import InvalidValueError, OrbwayError
from orbway.cli._features import FeatureFile
from orbway.cli._output import SpeedOption, checked_speed, counted, note
from orbway.cli._values import cost_pairs
from orbway.cli._world_options import WorldSource

if TYPE_CHECKING:
    from orbway.base._arrays import Floats
    from orbway.files.vector._shapes import Shapes
    from orbway.formats.tables._speeds import Class, Speed
    from orbway.routing._walker import Walker
    from orbway.world._world import World

_KMH = 3.6
_FASTEST_WALK = 7.0
"""In km/h, where no table states modes."""
_ROUNDING = 1 - 1e-6
"""Friction is a float32."""
_FRICTION = "friction by speed"
_RIVALS = (
    ("speeds", "friction"),
    ("speeds", "friction_table"),
    ("road_speeds", "road_friction"),
    ("road_speeds", "road_cost"),
)
_CLASS_COLUMNS = ("class", "fclass", "highway", "road_class", "type")


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Speeds", show_default=False)


@dataclass(frozen=True, kw_only=True)
class TravelSource(WorldSource):
    speed: SpeedOption = None
    cover: Annotated[str | None, _option("A raster of land-cover classes to lay over the heights.", "FILE")] = None
    speeds: Annotated[
        str | None, _option("km/h by class of --cover, or else of WORLD: a CSV, or 11=0,41=2.5.", "TABLE")
    ] = None
    road_speeds: Annotated[
        str | None, _option("km/h on --roads: one number, a column, a CSV, or primary=80,path=5.", "TABLE")
    ] = None
    road_class: Annotated[str | None, _option("The column of --roads that holds their class.", "COLUMN")] = None

    def __post_init__(self) -> None:
        checked_speed(self.speed)
        for name, needed in (("cover", "speeds"), ("road_speeds", "roads"), ("road_class", "road_speeds")):
            if getattr(self, name) and not getattr(self, needed):
                raise InvalidValueError(f"--{name} needs --{needed}.".replace("_", "-"))
        for name, rival in _RIVALS:
            if getattr(self, name) and getattr(self, rival):
                raise InvalidValueError(
                    f"--{name} and --{rival} both set the pace. Give one of them.".replace("_", "-")
                )

    @property
    def plain_speed(self) -> float | None:
        """Metres a second where the friction is 1."""
        from orbway.routing._walker import WALKING_SPEED

        return self.speed or (WALKING_SPEED if self.speeds or self.road_speeds else None)

    def files(self) -> list[str | None]:
        return [*super().files(), self.cover, self.speeds, self.road_speeds]

    def as_friction(self) -> WorldSource:
        """The options by which its land cover is read, but for their table."""
        grid: dict[str, Any] = {"friction": self.cover} if self.cover else {"kind": self.kind or "friction"}
        return dataclasses.replace(self, speeds=None, cover=None, **grid) if self.speeds else self

    def travelling(self, walker: "Walker") -> "Walker":
        """`walker`, whom slopes don't slow where it drives."""
        if not (self.speeds or self.road_speeds):
            return walker
        given = [speed for table in (self._cover_speeds, self._road_speeds) for speed in table.values() if speed.kmh]
        walked = max((speed.kmh for speed in given if speed.is_driven is False), default=0.0)
        driven = min((speed.kmh for speed in given if speed.is_driven), default=math.inf)
        if walked >= driven:
            raise InvalidValueError(
                f"One class is walked at {walked:g} km/h and another is driven at {driven:g}, but walking and driving "
                "are told apart by their speed. Make all that is driven faster than all that is walked."
            )
        fastest_walk = min(max(_FASTEST_WALK, walked), max(walked, driven * 0.999))
        return dataclasses.replace(walker, driven_below=self._friction(fastest_walk) * _ROUNDING)

    def load_world(self, shares_encoding: bool = False) -> "World":
        from orbway.formats.raster._values import MissingClassesError

        try:
            return super().load_world(shares_encoding or any(map(_is_file, (self.speeds, self.road_speeds))))
        except MissingClassesError as error:
            if not (self.speeds and error.subject == "friction"):
                raise
            advice = "" if self.cover else " If that file holds heights, give the land cover as --cover."
            raise _missing("--speeds", list(error.classes), error.name, advice) from None
        except OrbwayError as error:
            names = {"friction": "cover", "friction_table": "speeds"} if self.speeds else {}
            raise OrbwayError(error._message.renamed(names)) from error

    def layers(self, has_other_shapes: bool = False) -> list[FeatureFile]:
        layers = super().layers(has_other_shapes)
        paced: dict[str, Any] = {"friction": _FRICTION, "prepared": self._with_friction} if self.road_speeds else {}
        return [layer._replace(**paced) if layer.kind == "road" else layer for layer in layers]

    def _given(self) -> dict[str, Any]:
        if not self.speeds:
            return super()._given()
        table = {
            key: self._friction(speed.kmh) if speed.kmh else None
            for key, speed in self._cover_speeds.items()
            if not isinstance(key, str)
        }
        return self.as_friction()._given() | {"friction_table": table}

    def _friction(self, kmh: float) -> float:
        assert self.plain_speed is not None
        return self.plain_speed * _KMH / kmh

    @cached_property
    def _cover_speeds(self) -> "dict[Class, Speed]":
        return self._table("--speeds", self.speeds, "11=0,41=2.5,82=5")

    @cached_property
    def _road_speeds(self) -> "dict[Class, Speed]":
        return {} if self._speed_column else self._table("--road-speeds", self.road_speeds, "primary=80,path=5")

    @property
    def _speed_column(self) -> str | None:
        text = self.road_speeds
        return text if text and _is_file(text) and not (os.path.isfile(text) or Path(text).suffix) else None

    def _table(self, flag: str, text: str | None, example: str) -> "dict[Class, Speed]":
        """One number for all is under the class inf."""
        from orbway.formats.tables._speeds import FASTEST, Speed, class_key, read_speeds

        if not text:
            return {}
        if _is_file(text):
            return read_speeds(Path(text), self.encoding)
        if flag == "--road-speeds" and "=" not in text:
            return {
                math.inf: Speed(_checks.number(flag, cost_pairs(flag, [f"all={text}"], example)["all"], 0, FASTEST))
            }
        return {
            class_key(name): Speed(_checks.number(f"The speed of {name} in {flag}", kmh or 0, 0, FASTEST))
            for name, kmh in cost_pairs(flag, [text], example).items()
        }

    def _with_friction(self, roads: "Shapes") -> "Shapes":
        """With a column of it, and without the roads whose speed is 0."""
        import numpy as np

        kmh = self._speeds_of_paths(roads)
        kept, friction = kmh > 0, np.zeros(int(roads.features.max(initial=-1)) + 1)
        friction[roads.features[kept]] = list(map(self._friction, kmh[kept]))
        if self._speed_column and (count := len(np.unique(roads.features[~kept]))):
            note(f"{roads.name} has a speed of 0 for {counted(count, 'road')}, left out.")
        paths = {name: getattr(roads, name)[kept] for name in ("sizes", "kinds", "features")}
        return roads._replace(points=roads.points[kept.repeat(roads.sizes)], columns={_FRICTION: friction}, **paths)

    def _speeds_of_paths(self, roads: "Shapes") -> "Floats":
        import numpy as np

        from orbway.formats.tables._speeds import FASTEST, class_key
        from orbway.world.shapes._cells import numbers_in

        table, features = self._road_speeds, roads.features.tolist()
        if self._speed_column:
            kmh, subject = numbers_in(roads, self._speed_column), f"{roads.name}: the column {self._speed_column!r}"
            _checks.refuse(subject, kmh, (kmh < 0) | (kmh > FASTEST), f"a speed is from 0 to {FASTEST} km/h")
            return kmh
        if math.inf in table or not features:
            keys: list[Class] = [math.inf] * len(features)
        else:
            classes = roads.columns[self._class_column(roads)]
            keys = [class_key(classes[feature]) for feature in features]
        if missing := set(keys) - table.keys():
            raise _missing("--road-speeds", sorted(missing, key=str), roads.name)
        return np.array([table[key].kmh for key in keys])

    def _class_column(self, roads: "Shapes") -> str:
        headings = {heading.casefold(): heading for heading in roads.columns}
        for name in [self.road_class.casefold()] if self.road_class else _CLASS_COLUMNS:
            if name in headings:
                return headings[name]
        known = f"--road-class takes one of {_checks.shown(list(roads.columns))}" if headings else "It has no columns"
        raise InvalidValueError(f"{roads.name} has no column {self.road_class or 'class'!r}. {known}.")


def _is_file(table: str | None) -> bool:
    """A missing one is known by having neither pairs nor only a number, so that the message is about the file."""
    return table is not None and (os.path.isfile(table) or ("=" not in table and any(map(str.isalpha, table))))


def _missing(flag: str, classes: "list[Class]", name: str, advice: str = "") -> InvalidValueError:
    from orbway.formats.tables._speeds import shown_class

    listed = ", ".join(map(shown_class, classes[:12])) + f" and {len(classes) - 12:,} more" * (len(classes) > 12)
    return InvalidValueError(f"{flag} has no speed for class {listed} of {name}. A speed of 0 closes one.{advice}")
