"""A tick of water in real time: as many stable steps as it takes, with springs, drains and caves served in each."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Bools, Floats, Ints
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.runtime._threads import for_each
from orbway.store._layout import CHUNK, with_patches_around
from orbway.water._flow import apply_flow
from orbway.water._inertial import FILM, Step, gravity_in, make_scratch, roughness_to_drag, send
from orbway.water._levelling import PERIOD
from orbway.water._open_sea import find_open_sea, hold_level
from orbway.water._pumps import Pumps
from orbway.water._rainfall import NO_RAINFALL, Rainfall, enter_weather
from orbway.water._receiving import gauge, receive, steps_a_second, steps_for_inflow
from orbway.water._sheet import (
    FLOW_U,
    FRAME,
    chart,
    empty_sheet,
    fence_in,
    in_frames,
    muster,
    place_in_frame,
    put_back,
    take_up,
)
from orbway.water._solver import CHUNKS_PER_THREAD, Solver
from orbway.water._velocity import velocities
from orbway.world._world_state import patch_corners, patches_at
from orbway.world.water_state._spans import DEEPEST, FULL_AREA, height_step, metres_to_height
from orbway.world.water_state._water_store import WaterStore

_T = TypeVar("_T")

_GOLDEN = 40503
"""Out of 2¹⁶. Its multiples spread as evenly as any can."""
_LEAST_FILM = 8 / FULL_AREA
"""In steps. A cell keeps four units against rounding, and would stay astir for ever if it had to give them up."""


class ManningSolver(Solver):
    """Moves water under the sky by its momentum, and leaves what is under a roof to the cellular flow."""

    def __init__(self, water_store: WaterStore, pumps: Pumps, threads: int, tick_seconds: float) -> None:
        super().__init__(water_store, pumps, threads, tick_seconds, only_roofed=True)
        store = self._store
        self.open_edges = False
        self.steps = 0
        """How many it has ever taken."""
        self._sheet = empty_sheet(store)
        self._scratch = [make_scratch() for _ in range(threads)]
        self._charted, self._was_surveyed, self._wanted = np.zeros((3, store.patches), np.bool_)
        self._flowing = np.zeros(store.patches, np.bool_)
        """[patch] is set where flows may be other than 0."""
        self._drops = store.drops
        self._rainfall = NO_RAINFALL
        self._active = np.zeros(0, np.int64)
        self._shared = self._active
        """The active patches in which taps or the cellular flow also work, on the world's own volumes."""
        self._open_sea = self._active
        """Its columns in the active patches."""

    def set_roughness(self, roughness: Floats) -> None:
        """One value, or one for each column."""
        drag = roughness_to_drag(self._store.shape, roughness)
        self._sheet = self._sheet.replaced(drag=in_frames(drag if drag.ndim else np.full(CHUNK, drag)))

    def velocities(self, nodes: Ints) -> Floats:
        found = np.zeros((len(nodes), 3))
        velocities(self._store.terrain, self._arrays, self._sheet, nodes, found)
        return found

    def holding_water(self) -> Ints:
        """The patches that have any, other than an endless sea."""
        patches = np.flatnonzero(self._arrays.wet & self._store.pinned & ~self._arrays.awake)
        return np.asarray(patches[self._water_store.beyond_the_sea(patches) != 0])

    def run(self, tick: int, rainfall: Rainfall | None) -> int:
        """Advance one tick, and return the number of cells visited over all its steps."""
        water_store, sheet, self._rainfall = self._water_store, self._sheet, rainfall or NO_RAINFALL
        with water_store.changing():
            self._store.begin_use()
            self._catch_up()
            water_store.clock += 1
            sheet.moving[:] = self._weathered()
            try:
                self._enlist_awake()
                return self._take_steps(tick)
            finally:
                self._put_back(self._active)
                self._arrays.awake[sheet.moving] = True
                self._let_go()

    def state(self) -> State:
        store, flows = self._store, self._sheet.state[:, FLOW_U:]
        patches = store.loaded_patches()
        patches = patches[self._flowing[patches]]
        patches = patches[flows[patches].any(axis=1)]
        # Adding 0 takes the sign off a zero, which would change the hash.
        return {"steps": self.steps, "patches": patch_corners(store, patches), "flows": flows[patches] + 0}

    def restore(self, state: Mapping[str, Any], steps: int) -> None:
        patches = patches_at(self._store, state, "patches")
        flows = _saved.array(state, "flows", np.float32, (len(patches), 2 * FRAME), -1e15, 1e15)
        if np.isnan(flows).any():
            raise DamagedStateError("flows has values that aren't numbers.")
        self._sheet.state[self._flowing, FLOW_U:], self._flowing[:] = 0, False
        self.steps, self._sheet.state[patches, FLOW_U:] = steps, flows
        self._flowing[patches] = self._store.pinned[patches] = True

    def _catch_up(self) -> None:
        tapped = self._tapped
        super()._catch_up()
        if tapped is not self._tapped:
            self._charted[tapped] = False

    def _weathered(self) -> Bools:
        """The patches on whose water the weather acts."""
        rainfall, acted_on = self._rainfall, np.zeros(self._store.patches, np.bool_)
        if rainfall.runoff:
            acted_on[:] = rainfall.intensity > 0
            in_regions = np.flatnonzero(rainfall.row >= 0)
            rainy = np.nan_to_num(rainfall.regions[:, 0], nan=rainfall.intensity).max(axis=1) > 0
            acted_on[in_regions] = rainy[rainfall.row[in_regions]]
        if rainfall.soaking or rainfall.evaporation:
            acted_on[self.holding_water()] = True
        return acted_on

    def _take_steps(self, tick: int) -> int:
        water_store, shape = self._water_store, self._store.shape
        feeds = [*water_store.springs.values(), *self._pumps.rates.values()]
        rise = self._rainfall.runoff + min(max(feeds, default=0) / (water_store.unit * FULL_AREA), DEEPEST)
        least, done, visited = steps_for_inflow(shape, rise), 0.0, 0
        while done < 1 and (len(self._active) or feeds):
            pace = max(steps_a_second(self._sheet, self._active), least)
            # Steps of one length to the end of the tick: a last short one would jolt the water in every tick.
            left = math.ceil((1 - done) * self._tick_seconds * pace)
            part = done, (done + (1 - done) / left if left > 1 else 1.0)
            visited += len(self._active) * CHUNK
            self._step(tick, part)
            if len(self._tapped) or len(self._shared):
                self._serve(part)
            self._enlist_awake()
            done = part[1]
        return visited

    def _step(self, tick: int, part: tuple[float, float]) -> None:
        terrain, sheet, shape, ledger = self._store.terrain, self._sheet, self._store.shape, self._water_store.ledger
        self.steps, sea = self.steps + 1, self._water_store.sea_level
        step = Step(
            seconds=(part[1] - part[0]) * self._tick_seconds,
            dither=self.steps * _GOLDEN % 2**16 / 2**16,
            gravity=gravity_in(shape),
            film=max(FILM / height_step(shape), _LEAST_FILM),
            open_edges=self.open_edges,
            sea=-math.inf if sea is None else float(metres_to_height(shape, sea)),
        )
        times = (tick + part[0]) * self._tick_seconds, (tick + part[1]) * self._tick_seconds
        ledger["edges"] -= sum(self._in_parts(lambda own, share: send(terrain, sheet, self._scratch[own], step, share)))
        for volumes in self._in_parts(lambda _, share: receive(sheet, self._rainfall, times, share)):
            enter_weather(ledger, *volumes)
        self._hold_open_sea()

    def _find_open_sea(self, active: Bools) -> None:
        store, level = self._store, self._water_store.endless_sea
        if level is not None:
            store.load_around(np.flatnonzero(store.pinned))
            count = find_open_sea(store.terrain, self._arrays, store.pinned, metres_to_height(store.shape, level))
            columns = self._arrays.queue[:count].astype(np.int64) % store.columns
            self._open_sea = columns[active[store.patches_of(columns)]]

    def _hold_open_sea(self) -> None:
        if len(self._open_sea) and (level := self._water_store.endless_sea) is not None:
            sea = metres_to_height(self._store.shape, level)
            self._water_store.ledger["sea"] += hold_level(self._spans, self._sheet, self._open_sea, sea)

    def _in_parts(self, job: Callable[[int, Ints], _T]) -> list[_T]:
        parts = min(self._threads, len(self._active) // CHUNKS_PER_THREAD)
        if parts < 2:
            return [job(0, self._active)]
        shares, results = np.array_split(self._active, parts), []
        for_each(lambda part: results.append(job(part, shares[part])), parts, parts)
        return results

    def _serve(self, part: tuple[float, float]) -> None:
        """Run the taps, and the water under roofs, for a part of the tick."""
        self._put_back(self._shared)
        self._feed(part)
        if self._water_store.drains:
            self._drain(part)
        apply_flow(self._store.terrain, self._spans, self._tapped)
        self._arrays.wet[self._tapped] = self._arrays.stirred[self._tapped] = True
        if len(roofed := self._shared[self._sheet.roofed[self._shared]]):
            # The cellular flow puts to sleep the patches in which it moves nothing.
            self._sheet.moving[self._arrays.awake] = True
            self._arrays.awake[roofed] = True
            if self.steps % PERIOD == 0:
                self._level()
            self._flow(drains=False)
        self._take_up(self._shared)

    def _overflow(self) -> None:
        """It may reach any patch, so all the water goes back to the world first."""
        self._put_back(np.setdiff1d(self._active, self._shared))
        self._let_go()
        super()._overflow()
        self._survey(self._tapped)

    def _enlist_awake(self) -> None:
        """Make the patches active in which water may move, and no others."""
        sheet, arrays, store = self._sheet, self._arrays, self._store
        if not store.is_whole:
            store.load_around(np.flatnonzero(sheet.moving | arrays.awake | arrays.uneven))
        if muster(arrays, sheet, self._wanted):
            self._change_active()
        np.logical_and(arrays.uneven, sheet.roofed, out=arrays.uneven)

    def _change_active(self) -> None:
        sheet, store, wanted = self._sheet, self._store, self._wanted
        active, joining = np.flatnonzero(wanted), np.flatnonzero(wanted & ~sheet.active)
        store.pinned[active] = True
        self._find_open_sea(wanted)
        self._survey(joining if store.is_whole else active)
        self._put_back(self._active[~wanted[self._active]])
        sheet.state[self._flowing & ~wanted, FLOW_U:], self._flowing[:] = 0, wanted
        chart(store.terrain, self._spans, sheet, active[~self._charted[active]])
        # A spring at an edge is where a river enters the map, and mustn't run straight back out.
        springs = np.fromiter(self._water_store.springs, np.int64) % store.columns
        sheet.outlets[springs // CHUNK, place_in_frame(springs)] = 0
        self._take_up(joining)
        self._charted[active], sheet.active[:], self._active = True, wanted, active
        fence_in(sheet, active)
        shared = sheet.roofed.copy()
        shared[self._tapped] = True
        self._shared = active[shared[active]]

    def _let_go(self) -> None:
        """The world has all the volumes again, and anyone may change them."""
        self._sheet.active[:] = False
        self._active = self._shared = self._open_sea = self._active[:0]

    def _survey(self, patches: Ints) -> None:
        """Also forget the charts of land that has changed, or whose neighbours may be in other slots."""
        store, surveyed = self._store, self._arrays.surveyed
        store.surround(patches * CHUNK)
        if self._drops != store.drops:
            self._drops, self._charted[:] = store.drops, False
        if len(edited := np.flatnonzero(self._was_surveyed & ~surveyed)):
            self._charted[with_patches_around(store.layout, edited)] = False
        super()._survey(patches)
        self._was_surveyed[:] = surveyed

    def _take_up(self, patches: Ints) -> None:
        take_up(self._store.terrain, self._spans, self._sheet, self._rainfall, patches)
        gauge(self._sheet, patches)
        self._hold_open_sea()

    def _put_back(self, patches: Ints) -> None:
        put_back(self._store.terrain, self._arrays, self._spans, self._sheet, patches)
