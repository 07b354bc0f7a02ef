"""Water in real time: when it runs, in which cycles, and how the automaton serves what lies under a roof."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS, Bools, Floats, Ints
from orbway.base._saved import State
from orbway.runtime._kernels import kernel, wide
from orbway.runtime._threads import for_each
from orbway.store._layout import CHUNK
from orbway.water._flow import apply_flow
from orbway.water._frames import Frames
from orbway.water._levelling import PERIOD
from orbway.water._offshore import find_offshore
from orbway.water._rainfall import NO_RAINFALL, Rainfall
from orbway.water._receiving import receive, run_conduits
from orbway.water._schedule import MOMENTS, SLOW, STEPS_PER_CYCLE, haste_of_inflow, needs, next_beat
from orbway.water._sending import Scratch, make_scratch, send
from orbway.water._series import Times, peak_of
from orbway.water._sheet import Sheet
from orbway.water._solver import CHUNKS_PER_THREAD, Automaton
from orbway.water._survey import Spans
from orbway.water._taps import SPRING, STAGE, Taps
from orbway.water._velocity import velocities
from orbway.water._works import Works
from orbway.world.water_state._spans import DEEPEST, FULL_AREA, height_step, metres_to_height
from orbway.world.water_state._water_store import WaterStore

FILM = 1e-4
"""Metres of water that cling to the ground."""
_LEAST_FILM = 8 / FULL_AREA
"""In steps. A cell keeps four units against rounding, and would stay astir for ever if it had to give them up."""
_MARGIN = 1.02
"""Water may gather this much haste in a cycle before its step is halved."""
_ROUND_SECONDS = (10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05)
_STEPS_PER_RUN, _MOST_LAG = 4, 1 / 32
"""Short ticks are gathered into runs of about so many steps, and of at most this share of the time since an edit."""
_MOST_COUNT = 2**60


@kernel
def _beat(spans: Spans, sheet: Sheet, rainfall: Rainfall, taps: Taps, own: Scratch, patches: Ints, sends: bool) -> None:
    """Send from a run of the patches that begin a step, or else receive in those that still have to.

    A large sheet doesn't fit in the cache, so a patch receives as soon as all its senders in the run have sent.
    """
    around = sheet.layout.around
    for index, patch in enumerate(patches):
        if not sends:
            if sheet.senders[patch, 1] >= 0:
                receive(spans, sheet, rainfall, taps, own.totals, patch)
            continue
        send(spans, sheet, own, patch, patches[min(index + 1, len(patches) - 1)])
        for place in range(-1, around.shape[1]):
            other = patch if place < 0 else wide(around[patch, place])
            if other < 0:
                break
            if sheet.senders[other, 1] == patch and sheet.senders[other, 0] >= patches[0]:
                receive(spans, sheet, rainfall, taps, own.totals, other)


class ManningFlow:
    """Moves water under the sky by its momentum.

    Where ticks are much shorter than its steps, it waits, and then runs for all the ticks that it is behind. It meets
    them at round times, and before every edit.
    """

    def __init__(
        self, water_store: WaterStore, works: Works, threads: int, tick_seconds: float, gravity: float, is_real: bool
    ) -> None:
        self._water_store, self._works, self._threads, self._tick_seconds = water_store, works, threads, tick_seconds
        self._store, self._arrays = store, _ = water_store.store, water_store.arrays
        self._automaton = Automaton(water_store, works, threads, only_roofed=True)
        self.frames = Frames(water_store, self._automaton, is_real)
        self.open_edges = is_real
        self._scratch = [make_scratch() for _ in range(threads)]
        self._beginning, self._ending = np.zeros((2, store.patches), np.int64)
        self._clock = self.frames.sheet.clock[0]
        self._gravity = self._clock["gravity"] = gravity * height_step(store.shape) / store.shape.cell_width**2
        self._clock["film"] = max(FILM / height_step(store.shape), _LEAST_FILM)
        self._round_ticks = [round(seconds / tick_seconds) for seconds in _ROUND_SECONDS]
        self._tick = self._behind = self._due = self._age = 0
        """The tick that has ended; how many it has yet to run; when it next will; and the ticks since an edit."""
        self._cycles = 0
        self._weighed: Taps | None = None
        self._offshore_as_of: object = None
        self._always = NO_INTS
        """The patches whose taps may set water moving."""

    @property
    def steps(self) -> int:
        """How many beats it has ever taken."""
        return int(self._clock["beats"])

    def velocities(self, nodes: Ints) -> Floats:
        found = np.zeros((len(nodes), 3))
        velocities(self._store.terrain, self._arrays, self.frames.sheet, nodes, found)
        return found

    def holding_water(self) -> Ints:
        """The patches that have any, other than an endless sea."""
        patches = np.flatnonzero(self._arrays.wet & self._store.pinned & ~self._arrays.awake)
        return np.asarray(patches[self._water_store.beyond_the_sea(patches) != 0])

    def waits(self, tick: int) -> bool:
        """Let a tick pass if no run is due in it, and tell whether it did."""
        if tick + 1 >= self._due:
            return False
        self._tick, self._behind = tick + 1, self._behind + 1
        return True

    def step(self, tick: int, rainfall: Rainfall | None) -> int:
        water_store = self._water_store
        if water_store.before_edit != self._catch_up:
            water_store.catch_up()
        water_store.before_edit, self.frames.rainfall = None, rainfall or NO_RAINFALL
        self._tick, self._behind = tick + 1, self._behind + 1
        self._store.begin_use()
        visited, haste = self._run()
        if rainfall is not None or self._works.drives_water or self._arrays.awake.any():
            most = min(_STEPS_PER_RUN / max(haste * self._tick_seconds, 1e-9), self._age * _MOST_LAG)
            ticks = next((ticks for ticks in self._round_ticks if 1 < ticks <= most), 1)
            self._due = (self._tick // ticks + 1) * ticks
        water_store.before_edit = self._catch_up
        return visited

    def state(self) -> State:
        counts = {"steps": self.steps, "cycles": self._cycles, "ran_to": self._tick - self._behind}
        return counts | {"behind": self._behind, "due": self._due, "age": self._age} | self.frames.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self._clock["beats"] = _checks.whole("steps", _saved.entry(state, "steps"), 0, _MOST_COUNT)
        self._cycles, ran_to, self._due, self._age = (
            _checks.whole(name, state.get(name, 0), 0, _MOST_COUNT) for name in ("cycles", "ran_to", "due", "age")
        )
        self._behind = _checks.whole("behind", state.get("behind", 0), 0, self._round_ticks[0])
        self._tick, self._due = ran_to + self._behind, min(self._due, ran_to + max(self._round_ticks[0], 1))
        self.frames.restore(state)
        # A save is checked by restoring it over the living world, whose own flow must keep its place.
        if self._age and self._water_store.before_edit is None:
            self._water_store.before_edit = self._catch_up

    def _catch_up(self) -> None:
        if self._behind:
            self._run()
        self._due = self._age = 0

    def _run(self) -> tuple[int, float]:
        """For the ticks that it is behind. Returns the number of cells visited, and the mean steps a second."""
        water_store, frames, sheet = self._water_store, self.frames, self.frames.sheet
        times = (self._tick - self._behind) * self._tick_seconds, self._tick * self._tick_seconds
        self._age, self._behind = self._age + self._behind, 0
        with water_store.changing():
            self._take_in_edits()
            water_store.clock += 1
            sea, runoff = water_store.sea_level, frames.rainfall.runoff and peak_of(frames.rainfall.hyetograph, times)
            self._clock["sea"] = -math.inf if sea is None else metres_to_height(self._store.shape, sea)
            self._clock["open_edges"], self._clock["least"] = self.open_edges, haste_of_inflow(self._gravity, runoff)
            self._find_offshore()
            sheet.moving[:] = self._weathered(runoff > 0) & ~sheet.offshore
            try:
                return self._run_cycles(times), needs(sheet, frames.active)[1]
            finally:
                frames.let_go(frames.active)
                self._arrays.awake[sheet.moving] = True
                for scratch in self._scratch:
                    water_store.enter(scratch.totals)

    def _take_in_edits(self) -> None:
        if self._water_store.surveyor is not self._automaton.spans.base:
            self._arrays.surveyed[:] = False
        self.frames.forget_edited()
        is_edited = self._arrays.disturbed.any()
        self._automaton.catch_up()
        if is_edited or self._weighed is not self._automaton.taps:
            self._weigh_taps()

    def _find_offshore(self) -> None:
        """A stage may be a tide, which rises too gently to be told from a ripple."""
        store, offshore, sea = self._store, self.frames.sheet.offshore, self._clock["sea"]
        is_endless = self.open_edges and store.is_whole and not (store.shape.is_planet or self._works.stages)
        as_of = (sea, self._water_store.land_version) if is_endless and sea > -math.inf else None
        if as_of != self._offshore_as_of:
            offshore[:], self._offshore_as_of = False, as_of
            if as_of is not None:
                find_offshore(store.terrain, self._arrays, int(sea), offshore)

    def _weigh_taps(self) -> None:
        """Give their patches steps that suit the most water that they can bring."""
        store, least = self._store, self.frames.sheet.least
        self._weighed = taps = self._automaton.taps
        springs, stages = (taps.taps[taps.taps["kind"] == kind] for kind in (SPRING, STAGE))
        pipes, step = taps.conduits, height_step(store.shape)
        full = pipes["rate"] + pipes["width"] * pipes["height"] * np.sqrt(taps.gravity * pipes["height"]) / taps.unit
        rises = np.minimum(np.concatenate([springs["factor"] * springs["peak"], full, full]) / FULL_AREA, DEEPEST)
        depths = np.clip(np.nan_to_num(stages["peak"] - store.elevations_of(stages["node"])) / step, 0, DEEPEST)
        hastes = haste_of_inflow(self._gravity, 1) * np.cbrt(rises), SLOW[0] * np.sqrt(self._gravity * depths)
        nodes = np.concatenate([springs["node"], pipes["a"], pipes["b"], stages["node"]])
        least[:] = 0
        np.maximum.at(least, store.patches_of(nodes), np.concatenate(hastes))
        self._always = np.unique(store.patches_of(nodes))

    def _weathered(self, rains: bool) -> Bools:
        """The patches on whose water the weather acts."""
        rainfall, acted_on = self.frames.rainfall, np.zeros(self._store.patches, np.bool_)
        if rains:
            acted_on[:] = rainfall.intensity > 0
            in_regions = np.flatnonzero(rainfall.row >= 0)
            rainy = np.nan_to_num(rainfall.regions[:, 0], nan=rainfall.intensity).max(axis=1) > 0
            acted_on[in_regions] = rainy[rainfall.row[in_regions]]
            if len(rainfall.roofs) and len(in_regions):
                pinned = np.flatnonzero(self._store.pinned & ~acted_on)
                acted_on[pinned] = rainfall.roofs.reshape(-1, CHUNK)[pinned].any(axis=1)
        if rainfall.soaking or rainfall.evaporation:
            acted_on[self.holding_water()] = True
        return acted_on

    def _run_cycles(self, times: Times) -> int:
        frames, (now, end), visited = self.frames, times, 0
        # Rain that is yet to begin must find its patches active.
        always = np.union1d(self._always, np.flatnonzero(frames.sheet.moving)) if self._clock["least"] else self._always
        while now < end:
            frames.enlist(always)
            if not len(frames.active):
                break
            # Steps of one length to the end: a last short one would jolt the water in every tick.
            left = max(math.ceil((end - now) * needs(frames.sheet, frames.active)[0] * _MARGIN), 1)
            steps = min(left, 1 if len(frames.shared) else STEPS_PER_CYCLE)
            cycle = now, now + (end - now) * steps / left if steps < left else end
            visited += self._run_cycle(cycle, steps)
            if len(frames.shared):
                self._serve(cycle)
            now = cycle[1]
        return visited * CHUNK

    def _run_cycle(self, times: Times, steps: int) -> int:
        """Returns the steps that its patches took."""
        clock, sheet, active = self._clock, self.frames.sheet, self.frames.active
        spans, taps, taken = self._automaton.spans, self._automaton.taps, 0
        clock["begin"], clock["end"], clock["length"], clock["next"] = *times, steps * MOMENTS, 0
        while (counts := next_beat(sheet, active, self._beginning, self._ending))[0]:
            self._half_beat(self._beginning[: counts[0]], True, self._threads)
            if len(taps.conduits):
                run_conduits(spans, sheet, taps)
            # Few are left to receive.
            self._half_beat(self._ending[: counts[1]], False, 1)
            taken += counts[0]
        return taken

    def _half_beat(self, patches: Ints, sends: bool, threads: int) -> None:
        shared = self._automaton.spans, self.frames.sheet, self.frames.rainfall, self._automaton.taps
        parts = min(threads, len(patches) // CHUNKS_PER_THREAD)
        if parts < 2:
            _beat(*shared, self._scratch[0], patches, sends)
            return
        shares = np.array_split(patches, parts)
        for_each(lambda part: _beat(*shared, self._scratch[part], shares[part], sends), parts, parts)

    def _serve(self, times: Times) -> None:
        """Run the water under roofs, and the taps beside it."""
        frames, automaton, arrays, sheet = self.frames, self._automaton, self._arrays, self.frames.sheet
        shared, served = frames.shared, sheet.roofed & sheet.active
        frames.put_back(shared)
        if len(automaton.tapped):
            if automaton.feed(served, times):
                # It may reach any patch, so all the water goes back to the world first.
                frames.let_go(np.setdiff1d(frames.active, shared))
                automaton.overflow()
                frames.forget_edited()
            apply_flow(self._store.terrain, automaton.spans, shared)
            arrays.wet[shared] = arrays.stirred[shared] = True
        # The automaton puts to sleep the patches in which it moves nothing.
        sheet.moving[arrays.awake] = True
        arrays.awake[served] = True
        self._cycles += 1
        if self._cycles % PERIOD == 0:
            automaton.level()
        automaton.flow(served, times)
        frames.take_up(frames.shared)
