"""The simulation behind the page: it keeps time, obeys commands and says what each tab lacks."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Floats, Ints
from orbway.base._errors import InvalidValueError
from orbway.base._saved import State
from orbway.formats._archive import write_archive
from orbway.routing._walker import Walker, saved_walker
from orbway.simulation._simulation import Simulation
from orbway.simulation.movers._movers import MoverState
from orbway.viewer._block_picking import BlockPicker
from orbway.viewer._brushes import Drag, Painter, takes_a_voxel
from orbway.viewer._crowd import Crowd
from orbway.viewer._evacuation import Evacuation
from orbway.viewer._follow import Follow
from orbway.viewer._inspect import current_at, describe_cell
from orbway.viewer._limits import require_viewable
from orbway.viewer._marks import mover_marks, place_labels, tap_marks
from orbway.viewer._mirror import Mirror
from orbway.viewer._overlays import Overlays
from orbway.viewer._pace import pace_of, speeds_for
from orbway.viewer._packing import Packer
from orbway.viewer._picking import Picker, clicked_point
from orbway.viewer._protocol import binary_frame, checked_fields
from orbway.viewer._pyramid import Pyramid
from orbway.viewer._rules import rules_of
from orbway.viewer._saves import Saves
from orbway.viewer._sections import Sections
from orbway.viewer._stage import Stage
from orbway.viewer._strokes import saved_nodes
from orbway.viewer._trip import Trip
from orbway.viewer._viewshed import EYE_HEIGHTS
from orbway.viewer._walkers import Walkers
from orbway.world._construction import PagedRaster
from orbway.world._core import core_of

_PAUSED_WAIT = 1 / 60
_SLOWEST = 0.1
_LONGEST_TURN = 0.03
"""Seconds of stepping before the tabs get their turn. A simulation that can't keep up runs slow."""
_STATUS_EVERY = 0.4
_PAINTING_DISTANCE = 2000
"""Cells from the eye, where one is half a pixel. From farther, a drag would fill a lazy world's memory."""
_PROFILED_TICKS = 600
"""The profile starts afresh this often, so that its table shows the present."""
_ORDERS = {"walk", "send", "evacuate", "steer"}
_WORK = _ORDERS | {"name_place", "remove_place", "add_shelter", "remove_shelter", "weather", "flow"}
_WORK |= {"scatter", "clear_movers", "spawn", "despawn", "take_body"}
"""The commands, besides strokes, after which there is something to save. The others only choose how to look."""
_UNFORESEEN = {"paint", "undo", "redo", "weather", "flow", "walker"}
"""Those after which a forecast no longer holds."""
_ON_WALKABLE_GROUND = {"choose_end", "reach", "spawn", "send", "take_body"}

Ray = tuple[Floats, Floats]
Answer = dict[str, Any] | None


@dataclass
class Tab:
    """One page's own view, and what it has been sent, which takes the same memory however far behind the page is."""

    ground: Any
    """The revisions of its chunks, or the sheets that it watches."""
    follow: Follow
    view: dict[str, Any] | None = None
    """Its camera and level, as it last told them."""
    sent: dict[str, Any] = field(default_factory=dict)
    status_due: float = 0.0
    drag: Drag | None = None


class Sandbox:
    """Only one thread may use it. Saves go to `save_path`, or to new files in the current folder.

    It goes on from a `scene` that it saved with `sim`. A `walker` takes the place of that scene's choice.
    """

    def __init__(
        self,
        sim: Simulation,
        title: str,
        save_path: Path | None = None,
        *,
        walker: Walker | None = None,
        scene: State | None = None,
    ) -> None:
        require_viewable(sim.world)
        self.sim, self._title = sim, title
        world, self._store = sim.world, core_of(sim.world).store
        copies_raster = isinstance(core_of(world).heights, PagedRaster)
        self.saves = Saves(lambda path: write_archive(sim, path, self._scene()), title, save_path, copies_raster)
        self.origins: Sequence[str] = ()
        """Saved with the scene, so that a command can tell a game of its own."""
        self.greeting: str | None = None
        """Shown to the first tab."""
        self.stage, self.walkers = Stage(sim.world), Walkers(sim.world, walker or _saved_walker(scene or {}))
        self.trip, self.crowd = Trip(self.walkers, self.stage), Crowd(sim, self.walkers)
        self._painter, self.evacuation = Painter(sim, self.stage.lift), Evacuation(sim, self.walkers, self.crowd)
        self._overlays = Overlays(self.walkers, self.stage.style.costs, self.evacuation)
        self._picker = (BlockPicker if world.is_voxel else Picker)(world, self.stage)
        packer = Packer(world, self.stage.style, self.walkers.avoid)
        self._ground = (Sections if world.is_voxel else Pyramid if world.is_lazy else Mirror)(
            world, packer, self._overlays
        )
        self._store.slots.keepers.add(self)
        self._paused, self._speed = False, float(pace_of(sim))
        self._latest = self._unopened = self._new_tab()
        """The tab that was last used, whose view is saved. Until one opens, a stand-in holds the saved scene's."""
        self._next_tick = time.monotonic()
        if scene:
            self._restore(scene, keeps_walker=walker is None)

    def close(self) -> None:
        self.evacuation.forecaster.close()
        if isinstance(self._ground, Pyramid):
            self._ground.close()

    def patches_in_use(self) -> Ints:
        """Those of the nodes that it holds, which a lazy world must keep."""
        origin = [] if self._overlays.origin is None else [self._overlays.origin]
        held = np.concatenate([np.array(self.trip.ends + origin, np.int64), *self._painter.nodes_held()])
        return np.unique(self._store.patches_of(held))

    def warm_up(self) -> None:
        """Do now what would keep the first tab waiting: compiling kernels, and packing the whole world."""
        if self._store.is_whole:
            self.walkers.navigator.islands()
        self._picker.pick(np.zeros(3), np.array([0, 0, 1.0]), 0, in_air=False)
        describe_cell(self.walkers.navigator, self.stage.node_under([0, 0, 1]))
        self.frame_for(self._new_tab())
        if not self._paused:
            self._step()
        self.sim.profile.reset()

    def advance(self) -> float:
        """Run the ticks that are due, and return the seconds until there are more."""
        self.saves.autosave_if_due()
        self.evacuation.keep_up(is_shown=self._overlays.name == "departures")
        started = time.monotonic()
        self._next_tick = max(self._next_tick, started - 4 * _LONGEST_TURN)
        if self._paused or self.evacuation.waits:
            self._next_tick = started + _PAUSED_WAIT
        while self._next_tick <= started and time.monotonic() < started + _LONGEST_TURN:
            self._step()
            self._next_tick += self.sim.tick_seconds / self._speed
        return min(max(self._next_tick - time.monotonic(), 0.0), _STATUS_EVERY)

    def open_tab(self) -> tuple[Tab, bytes]:
        """A new tab's record, and its first frame."""
        choices = {"walkers": list(self.walkers.kinds), "overlays": self._overlays.offered, "eyes": EYE_HEIGHTS}
        facts = {"title": self._title, "isReal": self.sim.world.is_real, "speeds": speeds_for(self.sim)}
        world = self.stage.description() | choices | facts
        tab = self._new_tab()
        tab.view, tab.follow.id = self._latest.view, self._unopened.follow.id
        header, self.greeting = {"world": world, "view": tab.view, "greeting": self.greeting}, None
        if self._latest is self._unopened:
            self._latest, self._unopened.follow.id = tab, None
        return tab, binary_frame(header, {"seams": self.stage.seams()})

    def _new_tab(self) -> Tab:
        return Tab(self._ground.nothing_sent(), Follow(self.sim.movers, self.stage))

    def frame_for(self, tab: Tab) -> bytes | None:
        """All that changed since the tab's last frame, or None if nothing did."""
        self.trip.refresh()
        header, arrays = self._ground.news(tab.ground)

        def is_news(name: str, value: object) -> bool:
            known, tab.sent[name] = tab.sent.get(name), value
            return bool(known != value)

        if is_news("route", self.trip.revision):
            header["route"] = self.trip.report
            arrays |= self.trip.arrays
        states = self.crowd.states()
        origin = self._overlays.origin if self._overlays.name in ("reach", "sight") else None
        marks = mover_marks(self.sim, self.stage, states) | {"taps": tap_marks(self.sim, self.stage)}
        marks["origin"] = self.stage.marks_at(np.array([] if origin is None else [origin], np.int64), 0)
        marks["shelters"] = self.stage.marks_at(self.evacuation.shelters, self.evacuation.are_lost())
        followed, marks["ahead"] = tab.follow.report()
        if is_news("followed", (followed,)):
            header["followed"] = followed
        arrays |= {name: rows for name, rows in marks.items() if is_news(name, rows.tobytes())}
        header |= {name: value for name, value in self._panels().items() if is_news(name, value)}
        if is_news("labels", self.sim.world.places):
            header["labels"] = place_labels(self.sim)
        if time.monotonic() >= tab.status_due and is_news("status", (self.sim.tick, self._paused, states.tobytes())):
            header["status"], tab.status_due = self._status(states), time.monotonic() + _STATUS_EVERY
        return binary_frame(header, arrays) if header or arrays else None

    def obey(self, tab: Tab, name: str, fields: dict[str, Any]) -> Answer:
        """Carry out a command from `parse_command`, and return its answer if it has one."""
        if name not in ("hover", "watch"):
            self._latest = tab
        if name == "step":
            tab.status_due = 0.0
        if name == "watch" and isinstance(self._ground, Pyramid):
            level = self._checked_level(fields["level"]) if self.sim.world.is_voxel else 0
            tab.ground = self._ground.watch(fields["sheets"], level)
        answer = self._obey_pointer(tab, name, **fields) if "ray" in fields else self._obey_panel(tab, name, fields)
        if name in _UNFORESEEN:
            self.evacuation.forecaster.forget()
        # A route's two clicks are quicker made again than a huge raster is copied.
        if name in _WORK or (name == "choose_end" and not self.saves.is_slow):
            self.saves.note_change()
        if name in _ORDERS and self._paused:
            return {"notice": "The clock is paused, so nobody moves until you press Play."}
        return answer

    def _obey_panel(self, tab: Tab, name: str, fields: dict[str, Any]) -> Answer:
        match name:
            case "clear_route":
                self.trip.set_ends([])
            case "algorithm":
                self.trip.set_algorithm(fields["name"])
            case "walker":
                self.walkers.name = _checks.choice("name", fields["name"], self.walkers.kinds)
                self.trip.set_ends(self.trip.ends)
                self._overlays.choose(self._overlays.name)
            case "zone":
                self._painter.zone = _checks.choice("name", fields["name"], self._zones())
            case "evacuate":
                self.evacuation.call()
            case "steer":
                self._steer(tab.follow, fields["heading"])
            case "eye":
                self._overlays.eye_height = fields["height"]
                self._overlays.choose(self._overlays.name)
            case "scatter":
                self.crowd.scatter(fields["count"], self.stage.node_under(tab.view["focus"]) if tab.view else None)
                self.evacuation.release(self.crowd.roamers)
            case "walk":
                tab.follow.id = self.crowd.walk(self.trip.walkable_ends())
            case "follow_again":
                tab.follow.id = fields["id"]
            case "unfollow":
                tab.follow.leave()
            case "build":
                self.crowd.build = fields["name"]
            case "clear_movers":
                self.crowd.remove_all()
            case "weather":
                return self._set_weather(**fields)
            case "flow":
                self.sim._set_flow(fields["name"])
            case "pause":
                self._paused = fields["paused"]
            case "step":
                self._paused = True
                self._step()
            case "speed":
                self._next_tick = time.monotonic()
                self._speed = _checks.number("speed", fields["speed"], _SLOWEST, speeds_for(self.sim)[-1])
            case "overlay":
                self._overlays.choose(fields["name"])
            case "look":
                tab.view = fields
            case "remove_place":
                core_of(self.sim.world).addressing.places.pop(fields["name"], None)
            case "undo" | "redo":
                history = self._painter.history
                if (stroke := history.undo() if name == "undo" else history.redo()) is None:
                    return {"notice": f"There is nothing to {name}."}
                self.saves.note_change()
                return {"notice": f"{'Undid' if name == 'undo' else 'Redid'} a stroke of {stroke.brush}."}
            case "save" if self.saves.foreign_file:
                return {"ask": f"{self.saves.foreign_file} holds other work, which saving there would replace."}
            case "save" | "save_over" | "save_copy":
                return {"notice": f"Saved to {self.saves.save(as_copy=name == 'save_copy')}"}
        return None

    def _obey_pointer(self, tab: Tab, command: str, /, ray: Ray, level: int, **fields: Any) -> Answer:
        world, level = self.sim.world, self._checked_level(level)
        if command == "paint":
            return self._paint(tab, ray, level, **fields)
        if command == "follow":
            if (id := tab.follow.clicked(*ray)) is None:
                raise InvalidValueError("There is no mover there. Click one to follow it.")
            tab.follow.id = id
            return None
        if command == "take_body" and (id := tab.follow.clicked(*ray, bodies_only=True)) is not None:
            tab.follow.id = id
            return None
        if command == "remove_shelter":
            if (index := clicked_point(self.stage.marks_at(self.evacuation.shelters, 0)[:, :3], *ray)) is None:
                raise InvalidValueError("There is no shelter there.")
            self.evacuation.remove_shelter(index)
            return None
        node = self._picker.pick(*ray, level, in_air=fields.get("in_air", False))
        if node is None and command == "hover":
            return {"hover": None}
        if node is None:
            raise InvalidValueError("There is no ground there. Click on the world.")
        if world.is_lazy and command in _ON_WALKABLE_GROUND:
            node = self._picker.walkable_near(self.walkers.navigator, ray[0], node)
        match command:
            case "hover":
                facts = describe_cell(self.walkers.navigator, node) | self._overlays.reading(node)
                facts["current"] = current_at(self.sim, node)
                return {"hover": facts | {"indices": self.stage.indices(node)}}
            case "choose_end":
                self.trip.choose_end(node)
            case "reach" | "sight":
                self._overlays.origin = node
                self._overlays.choose(command)
            case "add_shelter":
                self.evacuation.add_shelter(node)
            case "take_body":
                tab.follow.id = self.crowd.spawn_body(node)
            case "name_place":
                if fields["name"] in world.places:
                    raise InvalidValueError(f"There is a place called {_checks.shown(fields['name'])} already.")
                core_of(world).addressing.places[fields["name"]] = world._cell_of(node)
            case "spawn":
                self.crowd.spawn_near(node)
            case "despawn":
                self.crowd.remove_near(node)
            case "send":
                self.crowd.send_to(node)
                self.evacuation.release(self.sim.movers.ids)
        return None

    def _steer(self, follow: Follow, heading: list[float]) -> None:
        follow.steer(self.crowd.speed * self.stage.heading_in_world(heading))
        if any(heading):
            self.crowd.stop_roaming(ids := np.array([follow.id]))
            self.evacuation.release(ids)

    def _checked_level(self, level: int) -> int:
        return _checks.whole("level", level, self.sim.world.levels[0], self.sim.world.levels[-1])

    def _paint(self, tab: Tab, ray: Ray, level: int, dragging: bool, brush: str, **options: Any) -> Answer:
        drag = tab.drag
        if not (dragging and drag and drag.stroke.brush == brush and drag.stroke.is_open):
            drag = tab.drag = self._painter.begin(brush)
        if isinstance(self._picker, BlockPicker) and takes_a_voxel(brush, options["remove"]):
            node = self._picker.aim(*ray, level, brush == "dig" or options["remove"], drag.last)
        else:
            node = self._picker.pick(*ray, level, in_air=True, before=drag.stroke)
        if node is not None and self.sim.world.is_lazy and self._picker.distance(ray[0], node) > _PAINTING_DISTANCE:
            drag.last = None
            raise InvalidValueError("Zoom in to paint: from here, a cell is smaller than a pixel.")
        changed = self._painter.dab(drag, node, level, **options)
        if options["remove"] and not self.sim.world.is_voxel and drag.stroke.layer is self._painter.piles:
            changed |= self._painter.erase_behind(drag, self._picker.floor_behind(*ray, level), level, options["size"])
        if changed:
            self.saves.note_change()
        return {"dabbed": None if node is None else self.stage.indices(node)}

    def _step(self) -> None:
        if self.sim.profile.ticks >= _PROFILED_TICKS:
            self.sim.profile.reset()
        sim, heeds_time = self.sim, self.saves.heeds_time
        version, walks = self._store.version, heeds_time and (sim.movers.states == MoverState.MOVING).any()
        self.crowd.keep_roaming(sim.step())
        if heeds_time and (walks or self._store.version != version or not sim.water._is_idle):
            self.saves.note_time()

    def _set_weather(self, kind: str, intensity: float) -> Answer:
        if kind != "rain" or not intensity:
            self.sim.weather.snow(intensity if kind == "snow" else 0)
        elif disc := self.sim.weather._rain_widely(intensity, self._middle_of_view):
            return {"notice": f"It rains within {disc[1]:,.0f} m of the middle of the view. Rain again to move it."}
        return None

    def _middle_of_view(self) -> tuple[int, ...]:
        view = self._latest.view
        return self.sim.world._cell_of(self.stage.node_under(view["focus"] if view else [0, 0, 1]))

    def _zones(self) -> dict[str, float | None]:
        """The chosen one stays on offer when its last cell is rubbed out."""
        zones = self.walkers.zones()
        return zones | {self._painter.zone: zones.get(self._painter.zone, 1.0)}

    def _panels(self) -> dict[str, Any]:
        rain, snow, history = self.sim.weather._wide_rain, self.sim.weather._snow, self._painter.history
        settings = {
            "paused": self._paused,
            "speed": self._speed,
            "overlay": self._overlays.name,
            "legend": self._overlays.legend,
            "weather": "rain" if rain else "snow" if snow else "clear",
            "intensity": rain or snow,
            "flow": self.sim.flow,
            "rules": rules_of(self.sim, self.walkers.navigator.walker),
            "walker": self.walkers.name,
            "zone": self._painter.zone,
            "zones": list(self._zones().items()),
            "build": self.crowd.build,
            "eye": self._overlays.eye_height,
            "roaming": len(self.crowd.roamers) > 0,
        }
        work = {
            "canUndo": bool(history.done),
            "canRedo": bool(history.undone),
            "isUnsaved": self.saves.has_unsaved,
            "autosave": self.saves.autosave_path and str(self.saves.autosave_path),
            "trouble": self.saves.trouble,
        }
        return {"settings": settings, "work": work, "evacuation": self.evacuation.report()}

    def _status(self, states: Ints) -> dict[str, Any]:
        counts = np.bincount(states, minlength=len(MoverState))
        # The start of a journey takes seconds, in which its mover would seem to hang.
        waiting = self.sim.movers.waiting if self.sim.world.is_lazy else ()
        planning = np.count_nonzero((states == MoverState.MOVING) & np.isin(self.sim.movers.ids, waiting))
        counts[MoverState.MOVING] -= planning
        movers = {state.name.lower(): counts[state] for state in MoverState}
        return {
            "tick": self.sim.tick,
            "seconds": self.sim.tick * self.sim.tick_seconds if self.sim.world.is_real else None,
            "movers": movers | ({"waiting for Play" if self._paused else "planning": planning} if planning else {}),
            "whyStuck": self.crowd.why_stuck(states),
            "profile": self.sim.profile.summary(),
        }

    def _scene(self) -> State:
        """All that the page shows and the simulation doesn't hold. Choices are kept as the commands that make them."""
        commands = {
            "pause": {"paused": self._paused},
            "speed": {"speed": self._speed},
            "overlay": {"name": self._overlays.name},
            "eye": {"height": self._overlays.eye_height},
            "algorithm": {"name": self.trip.algorithm},
            "build": {"name": self.crowd.build},
            "walker": {"name": self.walkers.name},
        } | ({"look": self._latest.view} if self._latest.view else {})
        origin = self._overlays.origin
        return {
            "origins": list(self.origins),
            "last_save": self.saves.last_save,
            "commands": commands,
            "walker": self.walkers.custom._settings(),
            "ends": self._store.lasting_numbers(np.array(self.trip.ends, np.int64)),
            "reach": self._store.lasting_numbers(np.array([] if origin is None else [origin], np.int64)),
            **self.crowd.state(),
            **self.evacuation.state(),
            **self._latest.follow.state(),
            **_saved.prefixed("covered", self._painter.piles.state()),
        }

    def _restore(self, scene: State, keeps_walker: bool) -> None:
        with _saved.reading():
            self.origins = [str(each) for each in _checks.instance("origins", _saved.entry(scene, "origins"), list)]
            commands = _checks.instance("commands", _saved.entry(scene, "commands"), dict)
            for name in ("pause", "speed", "overlay", "eye", "algorithm", "build", "look", *["walker"] * keeps_walker):
                if name in commands:
                    fields = checked_fields(name, _checks.instance(name, commands[name], dict))
                    self._obey_panel(self._unopened, name, fields)
            ends, reach = (saved_nodes(self._store, scene, key).tolist() for key in ("ends", "reach"))
            self.trip.set_ends(ends[:2])
            self._overlays.origin = next(iter(reach), None)
            self.crowd.restore(scene)
            self.evacuation.restore(scene)
            self._unopened.follow.restore(scene)
            self._painter.piles.restore(_saved.part(scene, "covered"))


def _saved_walker(scene: State) -> Walker | None:
    with _saved.reading():
        return saved_walker(scene["walker"]) if "walker" in scene else None
