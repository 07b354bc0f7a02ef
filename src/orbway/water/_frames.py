"""The frames of the water under the sky: which are in use, and the handing of volumes between them and the world."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Ints
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.runtime._intrinsics import use_widest_vectors
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE, with_patches_around
from orbway.store._terrain import Terrain
from orbway.water._borders import fence_in
from orbway.water._charting import chart
from orbway.water._inlets import Inlets
from orbway.water._momentum import roughness_to_drag
from orbway.water._open_sea import find_open_sea, hold_level
from orbway.water._rainfall import NO_RAINFALL, Rainfall, rain_caught, soil_of
from orbway.water._receiving import gauge
from orbway.water._schedule import muster
from orbway.water._sheet import (
    END,
    FIRST,
    FRAME,
    OPEN,
    RAIN,
    ROW,
    SOIL,
    SPEED,
    STATE_SIZE,
    Sheet,
    empty_sheet,
    in_frames,
    place_in_frame,
    row_for,
    sky_base,
)
from orbway.water._solver import Automaton
from orbway.water._survey import Spans, show_cell
from orbway.water._taps import SPRING, STAGE
from orbway.water._velocity import speed_at
from orbway.world._cost import stands_on_soil
from orbway.world._world_state import patch_corners, patches_at
from orbway.world.water_state._spans import WaterArrays, height_step, metres_to_height
from orbway.world.water_state._water_store import WaterStore

_OLD_ROW, _OLD_FRAME = 18, 336
"""The frames in saves of version 2, which hold flows and no speeds."""


@kernel
def take_up(terrain: Terrain, spans: Spans, sheet: Sheet, rainfall: Rainfall, patches: Ints) -> int:
    """Copy the world's volumes into the frames, with what the weather needs. Returns what the open sea gave."""
    exposed, from_sea = rainfall.runoff + rainfall.soaking + rainfall.evaporation > 0, 0
    for patch in patches:
        held, exposure = sheet.held[patch], sheet.exposure[patch]
        for column in range(patch * CHUNK, (patch + 1) * CHUNK):
            base, at = sky_base(spans, column), place_in_frame(column)
            is_open = base != NO_NODE
            held[at] = spans.volume[base] if is_open else 0
            if exposed:
                exposure[RAIN + at], exposure[OPEN + at] = is_open * rain_caught(rainfall, column), is_open
                exposure[SOIL + at] = (is_open and stands_on_soil(terrain, base)) * soil_of(rainfall, column)
        if sheet.has_sea[patch]:
            from_sea += hold_level(spans, sheet, patch)
        gauge(sheet, patch)
    return from_sea


@kernel
def put_back(terrain: Terrain, arrays: WaterArrays, spans: Spans, sheet: Sheet, speeds: Array, patches: Ints) -> None:
    """Copy the frames' volumes into the world, with their water levels and their speeds. `speeds` is scratch."""
    use_widest_vectors()
    width = np.float32(terrain.layout.shape.cell_width)
    for patch in patches:
        state, metrics, held = sheet.state[patch], sheet.metrics[row_for(sheet.metrics, patch)], sheet.held[patch]
        changed = shifted = sped = False
        for at in range(FIRST, END):
            speeds[at] = speed_at(state, metrics, at) * width
        for column in range(patch * CHUNK, (patch + 1) * CHUNK):
            base, at = sky_base(spans, column), wide(place_in_frame(column))
            if arrays.speed[column] != speeds[at]:
                arrays.speed[column], sped = speeds[at], True
            volume = int(held[at])
            if base == NO_NODE or volume == spans.volume[base]:
                continue
            surface = spans.bed[base] + int(volume / spans.area[column])
            changed, shifted = True, shifted or surface != spans.surface[base]
            spans.volume[base], spans.surface[base] = volume, surface
            node = base
            while node < len(spans.base):
                show_cell(terrain, spans, node, base)
                node += spans.columns
        arrays.stirred[patch] |= changed or sped
        if changed:
            arrays.wet[patch] = arrays.flowed[patch] = True
            arrays.uneven[patch] |= shifted and sheet.roofed[patch]


class Frames:
    """Between `enlist` and `let_go`, the frames of the `active` patches hold their volumes."""

    def __init__(self, water_store: WaterStore, automaton: Automaton, is_real: bool) -> None:
        self._water_store, self._automaton, self._is_real = water_store, automaton, is_real
        self._store, self._arrays, self._spans = water_store.store, water_store.arrays, automaton.spans
        self.sheet, self.rainfall = empty_sheet(self._store), NO_RAINFALL
        self.active = self.shared = NO_INTS
        """`shared` are the active patches in which the automaton also works, on the world's own volumes."""
        self._charted, self._was_surveyed, self._wanted = np.zeros((3, self._store.patches), np.bool_)
        self.flowing: Bools = np.zeros(self._store.patches, np.bool_)
        """[patch] is set where speeds may be other than 0."""
        self._drops, self._speeds = self._store.drops, np.zeros(FRAME, np.float32)
        self._inlets: Inlets | None = None
        self._inlets_as_of: object = None

    def set_roughness(self, roughness: Floats) -> None:
        """One value, or one for each column."""
        drag = roughness_to_drag(self._store.shape, roughness)
        self.sheet = self.sheet.replaced(drag=in_frames(drag if drag.ndim else np.full(CHUNK, drag)))

    def enlist(self, tapped: Ints) -> None:
        """Make the patches active in which water may move, and no others."""
        sheet, arrays, store = self.sheet, self._arrays, self._store
        if not store.is_whole:
            store.load_around(np.union1d(np.flatnonzero(sheet.moving | arrays.awake | arrays.uneven), tapped))
        if muster(arrays, sheet, tapped, self._wanted):
            self._change_active()
        np.logical_and(arrays.uneven, sheet.roofed, out=arrays.uneven)

    def take_up(self, patches: Ints) -> None:
        self._water_store.ledger["sea"] += take_up(self._store.terrain, self._spans, self.sheet, self.rainfall, patches)

    def put_back(self, patches: Ints) -> None:
        put_back(self._store.terrain, self._arrays, self._spans, self.sheet, self._speeds, patches)

    def let_go(self, patches: Ints) -> None:
        """Put back the patches that the world doesn't have yet. Then anyone may change its volumes."""
        self.put_back(patches)
        self.sheet.active[:] = False
        self.active = self.shared = NO_INTS

    def state(self) -> State:
        store, currents = self._store, self.sheet.state[:, SPEED:]
        patches = store.loaded_patches()
        patches = patches[self.flowing[patches]]
        patches = patches[currents[patches].any(axis=1)]
        # Adding 0 takes the sign off a zero, which would change the hash.
        return {"patches": patch_corners(store, patches), "currents": currents[patches] + 0}

    def restore(self, state: Mapping[str, Any]) -> None:
        patches = patches_at(self._store, state, "patches")
        key, size = ("flows", 2 * _OLD_FRAME) if "flows" in state else ("currents", STATE_SIZE - SPEED)
        currents = _saved.array(state, key, np.float32, (len(patches), size), -1e15, 1e15)
        if np.isnan(currents).any():
            raise DamagedStateError(f"{key} has values that aren't numbers.")
        self.sheet.state[self.flowing, SPEED:], self.flowing[:] = 0, False
        self.sheet.state[patches, SPEED:] = self._from_flows(patches, currents) if key == "flows" else currents
        self.flowing[patches] = self._store.pinned[patches] = True

    def _from_flows(self, patches: Ints, old: Array) -> Array:
        """Each flow ran through the greater of the depths beside it."""
        store, rows, columns = self._store, *np.divmod(np.arange(_OLD_ROW**2), _OLD_ROW)
        flows = np.zeros((len(patches), 2, FRAME), np.float32)
        flows[..., (rows + 1) * ROW + columns + 1] = old.reshape(-1, 2, _OLD_FRAME)[..., : _OLD_ROW**2]
        nodes = (patches[:, None] * CHUNK + np.arange(CHUNK)).ravel() + store.first_node(0)
        depths = in_frames(self._water_store.depths(nodes)) / height_step(store.shape)
        sills = np.stack([np.maximum(depths, np.roll(depths, -stride, 1)) for stride in (1, ROW)], 1)
        return np.concatenate([flows / np.maximum(sills, 1), flows], 1).reshape(len(patches), STATE_SIZE - SPEED)

    def _change_active(self) -> None:
        sheet, store, wanted = self.sheet, self._store, self._wanted
        active, joining = np.flatnonzero(wanted), np.flatnonzero(wanted & ~sheet.active)
        store.pinned[active] = True
        self.put_back(self.active[~wanted[self.active]])
        resting = np.flatnonzero(self.flowing & ~wanted)
        sheet.state[resting, SPEED:], self.flowing[:] = 0, wanted
        self._water_store.still(resting)
        self._find_open_sea(active)
        inlets = self._current_inlets()
        self._survey(joining if store.is_whole else active)
        if len(uncharted := active[~self._charted[active]]):
            chart(store.terrain, self._spans, sheet, uncharted, self._is_real)
            inlets.shut(sheet, uncharted)
        self.take_up(joining)
        self._charted[active], sheet.active[:], self.active = True, wanted, active
        fence_in(sheet, active)
        shared, conduits = sheet.roofed.copy(), self._automaton.taps.conduits
        if len(conduits):
            ends = store.patches_of(np.stack([conduits["a"], conduits["b"]], 1))
            shared[ends[sheet.roofed[ends].any(axis=1)]] = True
        self.shared = active[shared[active]]

    def _current_inlets(self) -> Inlets:
        """Outlets are charted again when sources come or go, or the ground or the sea moves."""
        taps, store, sea = self._automaton.taps.taps, self._store, self._water_store.sea_level
        is_open = self.sheet.clock[0]["open_edges"] != 0
        sources, stages = (taps[(taps["kind"] == kind) & is_open] for kind in (SPRING, STAGE))
        as_of = sources["node"].tobytes(), stages.tobytes(), len(sources) + len(stages) and (store.moves, sea)
        if self._inlets is None or as_of != self._inlets_as_of:
            is_tide = self._water_store.in_sea(stages["node"] % store.columns, self._is_real)
            is_tide &= sea is not None and stages["peak"] > sea
            self._inlets, self._inlets_as_of = Inlets(store, sources, stages, is_tide), as_of
            self._charted[self.sheet.has_outlets] = False
        return self._inlets

    def _find_open_sea(self, active: Ints) -> None:
        store, sheet, level = self._store, self.sheet, self._water_store.endless_sea
        if level is not None:
            store.load_around(np.flatnonzero(store.pinned))
            count = find_open_sea(store.terrain, self._arrays, store.pinned, metres_to_height(store.shape, level))
            columns = self._arrays.queue[:count].astype(np.int64) % store.columns
            sheet.is_sea[active] = sheet.has_sea[active] = False
            sheet.is_sea[columns >> CHUNK_BITS, place_in_frame(columns)] = sheet.has_sea[columns >> CHUNK_BITS] = True

    def _survey(self, patches: Ints) -> None:
        """Also forget the charts of land that has changed, or whose neighbours may be in other slots."""
        self._store.surround(patches * CHUNK)
        if self._drops != self._store.drops:
            self._drops, self._charted[:] = self._store.drops, False
        self.forget_edited()
        self._automaton.survey(patches)
        self._was_surveyed[:] = self._arrays.surveyed

    def forget_edited(self) -> None:
        """Call before anything surveys the patches that were edited."""
        if len(edited := np.flatnonzero(self._was_surveyed & ~self._arrays.surveyed)):
            self._charted[with_patches_around(self._store.layout, edited)] = self._was_surveyed[edited] = False
