"""Released pickles name a class by its private module. These stand-ins lead from one that has gone to its classes.

Newer pickles name only `orbway` itself: see `base/_public.py`.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

_NEW_HOMES: dict[str, str | dict[str, str]] = {
    "_errors": "base._errors",
    "_messages": "base._messages",
    "formats._options": "files._options",
    "routing._finder": "routing._status",
    "routing._raycast": "routing.lines._raycast",
    "routing._smoothing": "routing.lines._smoothing",
    "routing._via": {"_RouteVia": "routing._route:Route"},
    "routing.smoothing._smoothing": "routing.lines._smoothing",
    "simulation._movers": {"MoverState": "simulation.movers._movers"},
    "world._links": {"Link": "store._links"},
    "world._planet_terrain": {"PlanetTerrain": "world.generate._planet_terrain"},
    "world._state": {"restore_world": "world._world"},
    "world._tiles": {"Tile": "store._tiles"},
    "simulation._events": "simulation._released_events",
}
"""For each old module, its new name, or the new module of each of its classes, with any new name."""


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        homes = _NEW_HOMES[self.__name__.removeprefix("orbway.")]
        home = homes if isinstance(homes, str) else homes.get(name)
        if home is None or name.startswith("__"):
            raise AttributeError(name)
        module, _, new_name = home.partition(":")
        return getattr(importlib.import_module(f"orbway.{module}"), new_name or name)


def keep_released_names() -> None:
    sys.modules.update({f"orbway.{name}": _StandIn(f"orbway.{name}") for name in _NEW_HOMES})
