"""What the properties `solid` and `cost` say, wherever Tiled lets them be set.

They also count as members of a class, and inside a property whose type is a class, where the least nested wins.
"""

import dataclasses
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from orbway.base._checks import shown
from orbway.base._errors import FormatError, InvalidValueError, OrbwayError
from orbway.base._messages import keyword
from orbway.files._options import Options
from orbway.formats.tiled._documents import Part, read_document
from orbway.world._cost import BLOCKED, MAX_CELL_COST, checked_costs

_DEEPEST_CLASS = 32
_MOST_MEMBERS = 1000

_Values = dict[tuple[str, ...], Any]
"""The values of `solid` and `cost`, by their trail of names through nested classes."""


class Effect(NamedTuple):
    """What a layer, tile or object does to its cells. None leaves it to the layer or group around it."""

    solid: bool | None = None
    cost: int | None = None

    def within(self, outer: "Effect") -> "Effect":
        return Effect(outer.solid if self.solid is None else self.solid, outer.cost if self.cost is None else self.cost)

    @property
    def is_wall(self) -> bool:
        return bool(self.solid) or self.cost == BLOCKED

    @property
    def matters(self) -> bool:
        return bool(self.solid) or self.cost is not None


class Properties:
    """Reads one map's properties, with the classes of its project."""

    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self.solid_name = "solid" if options.solid_property is None else options.solid_property.strip()
        if self.solid_name.lower() in ("", "cost"):
            raise InvalidValueError(
                keyword("solid_property") + f" must name a property that is true or false, not {self.solid_name!r}."
            )
        self._meanings = {self.solid_name.lower(): "solid", "cost": "cost"}
        self._class_values: dict[str, _Values] = {}
        self._ignored: dict[str, None] = {}
        self.unknown_classes: set[str] = set()

    def of_layer(self, layer: Part) -> Effect:
        return self._effect([layer], layer.text("class"), is_terrain=True)

    def of_item(self, parts: Sequence[Part], is_terrain: bool = False, with_cost: bool = True) -> Effect:
        """`parts` are a tile, or an object with what it inherits from: its template, and then its tile."""
        names = (part.text(key) for part in parts for key in ("class", "type"))
        return self._effect(parts, next(filter(None, names), ""), is_terrain, with_cost)

    def warn_of_ignored(self) -> None:
        if self._ignored:
            first, *others = self._ignored
            more = f", as are {len(others):,} more" if others else ""
            warnings.warn(f"{first} It is taken for the game's own property and ignored{more}.", stacklevel=2)

    def _effect(self, parts: Sequence[Part], class_name: str, is_terrain: bool, with_cost: bool = True) -> Effect:
        defaults: _Values = {}
        given: _Values = {}
        for part in reversed(parts):
            inherited, own = self._listed(part, "properties")
            defaults, given = defaults | inherited, given | own
        defaults |= self._of_class(class_name)
        # Tiled starts every member of a class at false or 0, so as defaults those say nothing.
        values = {trail: value for trail, value in defaults.items() if value} | given
        found: dict[str, Any] = {} if with_cost else {"cost": None}
        for trail in sorted(values, key=lambda trail: (len(trail), not trail[-1].islower())):
            name = trail[-1].strip().lower()
            if self._meanings[name] not in found and values[trail] is not None:
                holder = Part(", ".join([parts[0].where, *trail[:-1]]), {name: values[trail]})
                value = self._checked(holder, name, len(trail) == 1 and trail in given, is_terrain)
                found |= {} if value is None else {self._meanings[name]: value}
        return Effect(**found)

    def _checked(self, holder: Part, name: str, is_direct: bool, is_terrain: bool) -> int | None:
        """None for a value that a game means otherwise, such as a price. A cost that lacks its scale is refused."""
        is_ours = is_direct and name != "cost"
        try:
            if name != "cost":
                return holder.flag(name)
            cost = holder.number(name)
            is_ours = is_direct and is_terrain and 0 < cost <= MAX_CELL_COST
            return int(checked_costs(f"{holder.where}: cost", cost, self._options.cost_scale))
        except OrbwayError as error:
            if is_ours:
                raise
            self._ignored[str(error)] = None
            return None

    def _listed(self, part: Part, key: str, depth: int = 0) -> tuple[_Values, _Values]:
        """The defaults of the classes that a list of properties or members has, and the values that it sets."""
        if isinstance(listed := part.entries.get(key), dict):
            return {}, self._flattened(listed)
        defaults: _Values = {}
        values = {}
        for item in part.parts(key):
            name = item.text("name")
            values[name] = item.entries.get("value")
            if item.entries.get("type") == "class":
                # Maps and projects spell this key differently.
                members = self._of_class(item.text("propertytype") or item.text("propertyType"), depth + 1)
                defaults |= {(name, *trail): value for trail, value in members.items()}
        return defaults, self._flattened(values)

    def _of_class(self, name: str, depth: int = 0) -> _Values:
        if name and name not in self._class_values:
            definitions, versions = self._definitions.get(name, []), []
            for definition in definitions:
                if depth > _DEEPEST_CLASS:
                    raise FormatError(f"{definition.where} holds itself, or classes more than {_DEEPEST_CLASS} deep.")
                defaults, values = self._listed(definition, "members", depth)
                versions.append(defaults | values)
                if len(versions[-1]) > _MOST_MEMBERS:
                    raise FormatError(
                        f"{definition.where} holds more than {_MOST_MEMBERS:,} members named cost or solid."
                    )
                if versions[-1] != versions[0]:
                    raise FormatError(
                        f"{definitions[0].where} and {definition.where} disagree about the class {shown(name)}. "
                        "Keep only the map's own project in that folder."
                    )
            if not definitions:
                self.unknown_classes.add(name)
            self._class_values[name] = versions[0] if versions else {}
        return self._class_values.get(name, {})

    @cached_property
    def _definitions(self) -> dict[str, list[Part]]:
        """The classes of the projects in the nearest folder that has any, from the map's own upwards."""
        found = (sorted(folder.glob("*.tiled-project")) for folder in self._path.resolve().parents)
        definitions: dict[str, list[Part]] = {}
        for path in next(filter(None, found), []):
            # A project is UTF-8, whatever the map has been saved as.
            for kind in read_document(path, dataclasses.replace(self._options, encoding=None)).parts("propertyTypes"):
                if kind.text("type") == "class":
                    definitions.setdefault(kind.text("name"), []).append(kind)
        return definitions

    def _flattened(self, values: dict[str, Any], trail: tuple[str, ...] = ()) -> _Values:
        found: _Values = {}
        for name, value in values.items():
            if isinstance(value, dict):
                found |= self._flattened(value, (*trail, name)) if len(trail) < _DEEPEST_CLASS else {}
            elif name.strip().lower() in self._meanings:
                found[(*trail, name)] = value
        return found
