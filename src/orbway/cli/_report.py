"""How every report begins: with how the world's values were read, and with the settings that depend on its ground."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orbway
from orbway.cli._output import print_fields, print_json
from orbway.cli._world_options import _GENERATOR_OPTIONS, WorldOptions

if TYPE_CHECKING:
    from orbway.routing._walker import Walker
    from orbway.simulation._simulation import Simulation
    from orbway.world._world import World

MM_AN_HOUR = 1 / 3.6e6
"""In metres a second."""
_FORMATS = {"archive": "saved", "tiled": "tiled", "text": "text", "movingai": "movingai"}
_PHRASES = {
    "heights": "heights",
    "costs": "cell costs, where 10 is plain ground",
    "friction": "friction, where 1 is plain ground",
    "voxels": "voxels",
    "saved": "a saved world",
    "tiled": "a Tiled map's walls and costs",
    "text": "a text map's tiles",
    "movingai": "a Moving AI map's walls",
    "generated": "a generated world",
}


class Report:
    def __init__(
        self, read_as: str, world: "World", walker: "Walker | None" = None, sim: "Simulation | None" = None
    ) -> None:
        from orbway.routing._walker import resolved

        self._read_as, self._phrase, self._is_real = read_as, _PHRASES[read_as], world.is_real
        self._settings: dict[str, Any] = {"slope_rule": resolved(walker or orbway.Walker(), world).slope_rule}
        if sim is not None:
            self._settings |= {"flow": sim.flow, "open_edges": sim.water.open_edges}
            self._settings |= {"runoff_rate": sim.weather._most_runoff, "rescue": sim.rescue}

    @classmethod
    def of(
        cls, name: str, options: "WorldOptions", world: "World", walker: "Walker", sim: "Simulation | None" = None
    ) -> "Report":
        """For the world that WORLD and its options made."""
        report = cls(kind := _read_as(name, options, world), world, walker, sim)
        for overlay in "costs", "friction":
            if path := getattr(options, overlay):
                report._phrase += f", with {overlay} from {path}"
        if kind in ("heights", "costs") and not (options.kind or options.costs or options.friction):
            others = "heights" if kind == "costs" else "costs"
            report._phrase += f" (for {others} or friction, give --kind)"
        return report

    def opening(self) -> dict[str, str]:
        settings, sim_words = self._settings, []
        if "flow" in settings:
            sim_words = [
                f"{settings['flow']} flow",
                "open edges" if settings["open_edges"] else "closed edges",
                f"runoff {settings['runoff_rate'] / MM_AN_HOUR:,.6g} mm/h",
                "rescue" if settings["rescue"] else "no rescue",
            ]
        ground = "real ground" if self._is_real else "a game"
        words = ", ".join([f"slope rule {settings['slope_rule']}", *sim_words])
        return {"read as": self._phrase, "defaults": f"for {ground}; runs with {words}"}

    def print_fields(self, fields: Mapping[str, object]) -> None:
        print_fields({**self.opening(), **fields})

    def print_json(self, record: Mapping[str, Any]) -> None:
        print_json({"read_as": self._read_as, "real": self._is_real, "settings": self._settings, **record})


def _read_as(name: str, options: "WorldOptions", world: "World") -> str:
    from orbway.files._options import HEIGHT_OPTIONS
    from orbway.formats._detection import format_of
    from orbway.world._core import core_of

    if name in _GENERATOR_OPTIONS and not os.path.isfile(name):
        return "generated"
    form = format_of(Path(name)) if os.path.exists(name) else "raster"
    # A table that has coordinates is a list of heights at points.
    is_bare = form in ("npy", "csv") and core_of(world).addressing.georeference is None
    has_heights = any(getattr(options, option) is not None for option in HEIGHT_OPTIONS)
    return _FORMATS.get(form) or options.kind or ("costs" if is_bare and not has_heights else "heights")
