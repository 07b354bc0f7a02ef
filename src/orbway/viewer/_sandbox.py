"""The simulation behind the page: it keeps time, obeys commands and says what each tab lacks."""

import itertools
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from orbway import _checks
from orbway._arrays import Array, Floats, Ints
from orbway._errors import LimitError
from orbway._messages import keyword
from orbway.formats._save import save
from orbway.simulation._simulation import Simulation
from orbway.simulation.movers._movers import MoverState
from orbway.viewer._brushes import dab
from orbway.viewer._crowd import Crowd
from orbway.viewer._inspect import describe_cell
from orbway.viewer._mirror import Mirror
from orbway.viewer._overlays import Overlays
from orbway.viewer._protocol import binary_frame
from orbway.viewer._stage import Stage
from orbway.viewer._trip import Trip
from orbway.world._core import core_of
from orbway.world._world import World

MOST_CELLS, LONGEST_SIDE = 2**24, 8190
_CHUNKS_IN_A_FRAME = 2048
_TICK = 1 / 60
_LONGEST_TURN = 0.03
"""Seconds of stepping before the tabs get their turn. A simulation that can't keep up runs slow."""
_STATUS_EVERY = 0.4
_PROFILED_TICKS = 600
"""The profile starts afresh this often, so that its table shows the present."""

Ray = tuple[Floats, Floats]


@dataclass
class Tab:
    """What one page has been sent, which takes the same memory however far behind the page is."""

    chunks: Ints
    sent: dict[str, Any] = field(default_factory=dict)
    status_due: float = 0.0
    last_dab: int | None = None


def require_viewable(world: World) -> None:
    store = core_of(world).store
    if world.is_lazy and not world.is_planet:
        remedy = "Read a part with " + keyword("bounds") + "."
        raise LimitError("The sandbox needs the whole map, and this one is read on demand. " + remedy)
    if world.is_lazy or store.nodes > MOST_CELLS or max(world.shape) > LONGEST_SIDE:
        raise LimitError(
            f"The sandbox shows up to {MOST_CELLS:,} cells over all levels and {LONGEST_SIDE:,} along a side, and "
            f"{world} is larger. Give a smaller " + keyword("cells") + " or " + keyword("bounds") + "."
        )


class Sandbox:
    """Only one thread may use it. Saves go to `save_path`, or to new files in the current folder."""

    def __init__(self, sim: Simulation, title: str, save_path: Path | None = None) -> None:
        require_viewable(sim.world)
        self.sim, self._title, self._save_path = sim, title, save_path
        self.stage = Stage(sim.world)
        self.trip, self.crowd = Trip(sim.navigator, self.stage), Crowd(sim)
        self._mirror, self._overlays = (
            Mirror(sim.world, self.stage.style),
            Overlays(sim.navigator, self.stage.style.costs if self.stage.has_friction else None),
        )
        self._paused, self._speed = False, 1.0
        self._next_tick = time.monotonic()

    def warm_up(self) -> None:
        """Do now what would keep the first tab waiting: compiling kernels, and packing the whole world."""
        self.sim.navigator.islands()
        self.stage.pick(np.zeros(3), np.array([0, 0, 1.0]), 0, in_air=False)
        describe_cell(self.sim.navigator, 0)
        self.frame_for(self.open_tab()[0])
        self._step()
        self.sim.profile.reset()

    def advance(self) -> float:
        """Run the ticks that are due, and return the seconds until there are more."""
        started = time.monotonic()
        self._next_tick = max(self._next_tick, started - 4 * _LONGEST_TURN)
        if self._paused:
            self._next_tick = started + _TICK
        while self._next_tick <= started and time.monotonic() < started + _LONGEST_TURN:
            self._step()
            self._next_tick += _TICK / self._speed
        return max(self._next_tick - time.monotonic(), 0.0)

    def open_tab(self) -> tuple[Tab, bytes]:
        """A new tab's record, and its first frame."""
        header = {"world": self.stage.description() | {"title": self._title}}
        return Tab(self._mirror.nothing_sent()), binary_frame(header, {"seams": self.stage.seams()})

    def frame_for(self, tab: Tab) -> bytes | None:
        """All that changed since the tab's last frame, or None if nothing did."""
        self.trip.refresh()
        self._mirror.refresh(self._overlays.values())
        header: dict[str, Any] = {}
        arrays, unseen = self._mirror.changes(tab.chunks, _CHUNKS_IN_A_FRAME)
        if len(arrays["places"]):
            header["unseen"] = unseen
        else:
            arrays = {}

        def is_news(name: str, value: object) -> bool:
            known, tab.sent[name] = tab.sent.get(name), value
            return bool(known != value)

        if is_news("route", self.trip.revision):
            header["route"] = self.trip.report
            arrays |= self.trip.arrays
        arrays |= {name: points for name, points in self._points().items() if is_news(name, points.tobytes())}
        if is_news("settings", settings := self._settings()):
            header["settings"] = settings
        if time.monotonic() >= tab.status_due and is_news("tick", (self.sim.tick, len(self.sim.movers.ids))):
            header["status"], tab.status_due = self._status(), time.monotonic() + _STATUS_EVERY
        return binary_frame(header, arrays) if header or arrays else None

    def obey(self, tab: Tab, name: str, fields: dict[str, Any]) -> dict[str, Any] | None:
        """Carry out a command from `parse_command`, and return its answer if it has one."""
        if "ray" in fields:
            return self._obey_pointer(tab, name, **fields)
        match name:
            case "clear_route":
                self.trip.set_ends([])
            case "algorithm":
                self.trip.set_algorithm(fields["name"])
            case "scatter":
                self.crowd.scatter(fields["count"])
            case "clear_movers":
                self.crowd.remove_all()
            case "weather":
                self._set_weather(**fields)
            case "pause":
                self._paused = fields["paused"]
            case "step":
                self._paused, tab.status_due = True, 0.0
                self._step()
            case "speed":
                self._speed = fields["speed"]
            case "overlay":
                self._overlays.choose(fields["name"])
            case "save":
                return {"notice": f"Saved to {self._save()}"}
        return None

    def _obey_pointer(self, tab: Tab, name: str, ray: Ray, level: int, **fields: Any) -> dict[str, Any] | None:
        levels = self.sim.world.levels
        level = _checks.whole("level", level, levels[0], levels[-1])
        node = self.stage.pick(*ray, level, in_air=fields.get("in_air", name == "paint"))
        if name == "hover":
            return {"hover": None if node is None else describe_cell(self.sim.navigator, node)}
        if name == "paint":
            previous, tab.last_dab = tab.last_dab if fields.pop("dragging") else None, node
            if node is not None:
                dab(self.sim, node=node, previous=previous, lift=self.stage.lift, **fields)
        elif node is not None:
            crowd = self.crowd
            actions = {"spawn": crowd.spawn_near, "despawn": crowd.remove_near, "send": crowd.send_to}
            actions.get(name, self.trip.choose_end)(node)
        return None

    def _step(self) -> None:
        if self.sim.profile.ticks >= _PROFILED_TICKS:
            self.sim.profile.reset()
        self.crowd.send_on(self.sim.step().arrived)

    def _set_weather(self, kind: str, intensity: float) -> None:
        self.sim.weather.clear()
        if kind != "clear" and intensity:
            (self.sim.weather.rain if kind == "rain" else self.sim.weather.snow)(intensity)

    def _save(self) -> Path:
        numbered = (Path(f"sandbox-{number}.orbway") for number in itertools.count(1))
        path = self._save_path or next(path for path in numbered if not path.exists())
        save(self.sim, path)
        return path

    def _points(self) -> dict[str, Array]:
        """Rows of a point of the stage and a number: 1 for a stuck mover or a drain, else 0."""
        world, movers = self.sim.world, self.sim.movers
        taps = [*world.springs, *world.drains]
        places = world.position(taps) if taps else np.empty((0, 3))
        kinds = np.arange(len(taps)) >= len(world.springs)
        stuck = movers.states == MoverState.STUCK
        return {
            "movers": np.column_stack([self.stage.points(movers.positions), stuck]).astype(np.float32),
            "taps": np.column_stack([self.stage.points(places), kinds]).astype(np.float32),
        }

    def _settings(self) -> dict[str, Any]:
        rain, snow = self.sim.weather._rain, self.sim.weather._snow
        return {
            "paused": self._paused,
            "speed": self._speed,
            "overlay": self._overlays.name,
            "weather": "rain" if rain else "snow" if snow else "clear",
            "intensity": rain or snow,
        }

    def _status(self) -> dict[str, Any]:
        states = np.bincount(self.sim.movers.states, minlength=len(MoverState))
        return {
            "tick": self.sim.tick,
            "movers": {state.name.lower(): states[state] for state in MoverState},
            "profile": self.sim.profile.summary(),
        }
