"""Rain and snow, everywhere or over regions."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks, _saved
from orbway.base._arrays import Floats, Ints, read_only
from orbway.base._errors import InvalidValueError
from orbway.base._messages import argument, keyword
from orbway.base._public import public
from orbway.base._saved import State
from orbway.geometry._shape import ground_shape
from orbway.runtime._locking import atomic
from orbway.simulation._clock import GAME_TICK, ticks_between
from orbway.simulation.weather._exchange import exchange_water
from orbway.simulation.weather._regions import Regions
from orbway.simulation.weather._sweep import Rates, Sky, sweep_soil, weathered
from orbway.store._layout import CHUNK
from orbway.water._rainfall import NO_GRID, Rainfall
from orbway.water._roofs import shed_by_roofs
from orbway.water._series import SUM, VALUE, checked_series, is_series, saved_series, steady, value_at
from orbway.world._addressing import Cell, Cells
from orbway.world._climate import ROUND, WHOLE_LEVEL, turn_of
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world.water_state._spans import height_step

_FLOODING_RATE = 1 / (ROUND * GAME_TICK)
"""The levels of wetness that soil gains in a second under water."""
_FASTEST = 60
"""Levels or metres a second."""
_REAL_RUNOFF = 50 / 3.6e6
"""50 mm an hour."""
_STORM_CELLS = 200
"""The radius of the rain that a command sets where it can't fall everywhere."""
_NO_VOLUMES, _NO_FLAGS = np.zeros(0, np.int64), np.zeros(0, np.bool_)


class _Setting:
    """A rate that is checked when it is set."""

    def __init__(self, default: float, doc: str) -> None:
        self.default, self.__doc__ = default, doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, weather: "Weather | None", owner: type) -> float:
        return self.default if weather is None else weather._settings[self._name]

    def __set__(self, weather: "Weather", value: float) -> None:
        weather._set_rate(self._name, _checks.number(self._name, value, 0, _FASTEST))


@public
class Weather:
    """`Simulation.weather`. Each patch of 16 × 16 columns has its turn about twice a second, or in every longer tick.

    A `region` is cells or a mask; with `radius`, it is the one cell at the middle of a disc of that many metres.
    Weather over a region replaces what was there, and weather without one replaces everything.
    """

    __slots__ = (
        "_calm",
        "_hyetograph",
        "_now",
        "_on_water",
        "_only_roofed",
        "_rain",
        "_rates",
        "_regions",
        "_roofs_as_of",
        "_round",
        "_settings",
        "_snow",
        "_soaking",
        "_soils",
        "_store",
        "_turns",
        "_turns_as_of",
        "_visit_seconds",
        "_world",
    )

    wetting_rate = _Setting(0.6, "The levels of wetness that soil gains in a second of full rain.")
    drying_rate = _Setting(1 / 45, "The levels of wetness that soil loses in a second.")
    snow_rate = _Setting(0.3, "The levels of snow that settle in a second of full snowfall.")
    melt_rate = _Setting(1 / 45, "The levels of snow that melt in a second when none falls.")
    evaporation_rate = _Setting(0.0, "The metres of water under the sky that evaporate in a second.")

    def __init__(self, world: World, tick_seconds: float, only_roofed: bool, now: Callable[[], float]) -> None:
        self._world, self._only_roofed, self._now = world, only_roofed, now
        self._round = ticks_between(ROUND, tick_seconds)
        self._visit_seconds = self._round * tick_seconds
        self._settings = {name: rate.default for name, rate in vars(Weather).items() if isinstance(rate, _Setting)}
        self._hyetograph = steady(_REAL_RUNOFF if world.is_real else 0.0)
        self._soaking: Floats = np.array(0.0)
        self._soils = NO_GRID
        self._rain = self._snow = 0.0
        self._regions = Regions(world)
        self._store = store = core_of(world).store
        self._turns: dict[int, Ints] = {}
        self._turns_as_of = (0, 0)
        self._calm = np.zeros(store.patches, np.int64)
        """[patch] is the sum of its stamps when a visit last changed nothing, so that the next can be spared."""
        self._changed()

    @property
    def runoff_rate(self) -> float:
        """The metres of water that a second of full rain leaves at present: 50 mm an hour on real ground.

        Assign a number, or a hyetograph: (seconds from now, rate) pairs, linear between and held past the ends.
        """
        return float(value_at(self._hyetograph, self._now()))

    @runoff_rate.setter
    @atomic
    def runoff_rate(self, rate: float | ArrayLike) -> None:
        if is_series(rate):
            series = checked_series("runoff_rate", rate, self._now(), 0, _FASTEST)
        else:
            series = steady(_checks.number("runoff_rate", rate, 0, _FASTEST))
        self._check_runoff(self._rain, series[:, VALUE].max())
        core_of(self._world).water.catch_up()
        self._hyetograph = series
        self._changed()

    @property
    def soak_rate(self) -> Any:
        """The metres of standing water that soil takes up in a second: one number, or a read-only grid of them."""
        return self._soaking if self._soaking.ndim else float(self._soaking)

    @soak_rate.setter
    @atomic
    def soak_rate(self, rate: ArrayLike) -> None:
        rates = self._checked_soaking(rate)
        core_of(self._world).water.catch_up()
        self._set_soaking(rates)
        self._changed()

    def rain(self, intensity: float = 1.0, region: Cells | Cell | None = None, *, radius: float | None = None) -> None:
        """Let it rain, with an intensity from 0 to 1, until the weather is next set.

        On a lazy world that `is_real` it needs a region, unless `runoff_rate` is 0.
        """
        self._set(_checks.number("intensity", intensity, 0, 1), 0.0, region, radius)

    def snow(self, intensity: float = 1.0, region: Cells | Cell | None = None, *, radius: float | None = None) -> None:
        """Let it snow, with an intensity from 0 to 1, until the weather is next set."""
        self._set(0.0, _checks.number("intensity", intensity, 0, 1), region, radius)

    def clear(self, region: Cells | Cell | None = None, *, radius: float | None = None) -> None:
        """Stop the rain and the snow."""
        self._set(0.0, 0.0, region, radius)

    def rainfall(self, cells: Cells | None = None) -> Any:
        """The intensity of the rain over cells."""
        return self._falling(cells, 0, self._rain)

    def snowfall(self, cells: Cells | None = None) -> Any:
        """The intensity of the snowfall over cells."""
        return self._falling(cells, 1, self._snow)

    def _falling(self, cells: Cells | None, kind: int, elsewhere: float) -> Any:
        chosen = core_of(self._world).addressing.select("cells", cells)
        return chosen.result(self._regions.at(chosen.nodes % self._store.columns, kind, elsewhere))

    @atomic
    def _set(self, rain: float, snow: float, region: Any, radius: float | None) -> None:
        columns = None if region is None and radius is None else self._regions.columns_of(region, radius)
        if columns is None:
            self._check_runoff(rain, self._most_runoff)
        core_of(self._world).water.catch_up()
        if columns is None:
            self._rain, self._snow = rain, snow
            self._regions.clear()
        else:
            self._regions.set(columns, rain, snow)
        self._changed()

    @atomic
    def _set_rate(self, name: str, rate: float) -> None:
        core_of(self._world).water.catch_up()
        self._settings[name] = rate
        self._changed()

    def _checked_soaking(self, rate: Any) -> Floats:
        if not is_series(rate):
            return np.array(_checks.number("soak_rate", rate, 0, _FASTEST))
        store, rates = self._store, np.array(_checks.numbers("soak_rate", rate))
        store.require_whole("A grid of soak_rate", "Give one number.")
        if rates.shape != (shape := ground_shape(store.shape)):
            raise InvalidValueError(
                argument("soak_rate") + f" has shape {rates.shape}, but must be one number or a grid of {shape}."
            )
        rates[np.isnan(store.to_grid(store.ground)) & np.isnan(rates)] = 0
        _checks.refuse(
            "soak_rate", rates, ~((rates >= 0) & (rates <= _FASTEST)), f"it is from 0 to {_FASTEST} m a second"
        )
        return read_only(rates)

    def _set_soaking(self, rates: Floats) -> None:
        self._soaking, most = rates, rates.max()
        self._soils = self._store.from_grid((rates / most).astype(np.float32)) if rates.ndim and most else NO_GRID

    @property
    def _most_runoff(self) -> float:
        return float(self._hyetograph[:, VALUE].max())

    def _needs_region(self, runoff_rate: float) -> bool:
        """A lazy game's rain everywhere is scenery. On real ground, leaving out its water would be a wrong answer."""
        return runoff_rate > 0 and self._world.is_real and not self._store.is_whole

    def _check_runoff(self, rain_everywhere: float, runoff_rate: float) -> None:
        if rain_everywhere and self._needs_region(runoff_rate):
            raise InvalidValueError(
                f"Rain everywhere can't run off at a runoff_rate of {runoff_rate * 3.6e6:,.6g} mm an hour, because "
                "this world is too large to hold at once. Let it rain only over a region, as in rain(1, cell, "
                "radius=1000), or load a part of the map with " + keyword("bounds") + ". For mud everywhere and no "
                "flood, keep runoff_rate at 0."
            )

    def _rain_widely(self, intensity: float, middle: Callable[[], Cell]) -> tuple[Cell, float] | None:
        """Let it rain everywhere or, where that needs a region, only on a disc. Gives its middle and its radius."""
        if not self._needs_region(self._most_runoff):
            self.rain(intensity)
            return None
        # The disc takes at most a twentieth of the memory budget, which it never gives back.
        radius = min(_STORM_CELLS, math.isqrt(self._store.columns) // 8) * self._store.shape.cell_width
        cell = middle()
        self.clear()
        self.rain(intensity, cell, radius=radius)
        return cell, radius

    @property
    def _wide_rain(self) -> float:
        """The intensity that `_rain_widely` set."""
        return self._rain or (self._regions.most_rain if self._needs_region(self._most_runoff) else 0.0)

    def _changed(self) -> None:
        self._calm[:] = -1
        # In a lazy world runoff everywhere would wake patch after patch for ever, so only that of regions counts.
        regions, rain = self._regions, self._rain if self._store.is_whole else 0.0
        runoff, step = self._most_runoff if rain or regions.most_rain else 0.0, height_step(self._store.shape)
        self._on_water = Rainfall(
            runoff / step,
            self._hyetograph / (1, step, step),
            float(self._soaking.max()) / step,
            self.evaporation_rate / step,
            rain,
            regions.row,
            regions.intensities,
            self._soils,
            NO_GRID,
        )
        self._roofs_as_of: object = None
        rates = self.wetting_rate, self.drying_rate, self.snow_rate, self.melt_rate, _FLOODING_RATE
        self._rates = Rates(*(round(rate * self._visit_seconds * WHOLE_LEVEL) for rate in rates))

    def _step(self, tick: int) -> int:
        """Visit the patches whose turn it is, and return the number of cells visited."""
        world, turn = self._world, tick % self._round
        store, climate = self._store, core_of(world).climate
        climate.used = True
        patches = self._patches_in(turn)
        if not store.is_whole:
            for land in climate.open_land[turn :: self._round]:
                land[:] = weathered(land.tolist(), self._rates, self._rain, self._snow, False)
        if self._moves_water:
            self._exchange(patches, tick // self._round)
        return self._sweep(patches) * CHUNK * store.shape.levels

    def _patches_in(self, turn: int) -> Ints:
        store = self._store
        if self._turns_as_of != (store.loads, store.drops):
            self._turns, self._turns_as_of = {}, (store.loads, store.drops)
        if turn not in self._turns:
            loaded = store.loaded_patches()
            self._turns[turn] = loaded[turn_of(store.key[loaded]) % self._round == turn]
        return self._turns[turn]

    def _sky(self) -> Sky:
        water_store = core_of(self._world).water
        sea = -math.inf if water_store.endless_sea is None else water_store.endless_sea
        regions = self._regions
        return Sky(
            self._rain, self._snow, regions.row, regions.intensities, sea, water_store.is_inland, self._store.is_voxel
        )

    def _marks(self, patches: Ints) -> Ints:
        terrain = self._store.terrain
        stamps = terrain.stamp.reshape(-1, len(self._calm))
        return np.asarray(stamps[:, patches].sum(axis=0))

    def _sweep(self, patches: Ints) -> int:
        world = self._world
        water_store = core_of(world).water
        volume, flowed, marks = _NO_VOLUMES, _NO_FLAGS, self._marks(patches)
        needed = marks != self._calm[patches]
        if water_store.used:
            arrays = water_store.arrays
            volume, flowed = arrays.volume, arrays.flowed
            needed |= flowed[patches] | arrays.stirred[patches]
        if not needed.any():
            return 0
        patches, marks = patches[needed], marks[needed]
        busy = np.zeros(len(patches), np.bool_)
        sweep_soil(
            self._store.terrain,
            core_of(world).climate.progress,
            volume,
            flowed,
            self._sky(),
            self._rates,
            patches,
            np.empty(CHUNK, np.int64),
            busy,
        )
        if (changed := core_of(world).climate.changed).has_readers:
            changed.post(patches[busy])
        if water_store.used:
            busy |= flowed[patches]
            flowed[patches] = arrays.stirred[patches] = False
        self._calm[patches] = np.where(busy, -1, marks)
        return len(patches)

    @property
    def _moves_water(self) -> bool:
        rates = self._on_water
        return bool(rates.runoff or ((rates.soaking or rates.evaporation) and core_of(self._world).water.used))

    @property
    def _is_calm(self) -> bool:
        """Whether the last visit to each patch changed nothing, and no standing water will come or go."""
        return not self._moves_water and bool((self._calm >= 0).all())

    def _rainfall(self) -> Rainfall | None:
        """What a flow in real time has to do to the water under the sky, if anything."""
        return self._with_roofs() if self._only_roofed and self._moves_water else None

    def _with_roofs(self) -> Rainfall:
        water_store = core_of(self._world).water
        as_of = water_store.land_version, water_store.used or -self._store.version
        if self._on_water.runoff and as_of != self._roofs_as_of:
            with self._store.lock:
                self._on_water = self._on_water.replaced(roofs=shed_by_roofs(water_store, self._on_water))
            self._roofs_as_of = as_of
        return self._on_water

    def _exchange(self, patches: Ints, visit: int) -> None:
        water_store, store = core_of(self._world).water, self._store
        if self._only_roofed and not (self._on_water.soaking and store.shape.levels > 1):
            return
        rainfall, patches = self._with_roofs(), patches[store.pinned[patches]]
        times = visit * self._visit_seconds, (visit + 1) * self._visit_seconds
        with water_store.changing(is_edit=False):
            rained, soaked, evaporated = exchange_water(
                store.terrain, water_store.arrays, self._sky(), rainfall, times, self._only_roofed, patches
            )
        for entry, units in ("rain", rained), ("soaked", -soaked), ("evaporated", -evaporated):
            water_store.ledger[entry] += units

    def _state(self) -> State:
        runoff = self._hyetograph[:, :SUM].copy() if len(self._hyetograph) > 1 else self._most_runoff
        rates = self._settings | {"runoff_rate": runoff, "soak_rate": self.soak_rate}
        return {"rain": self._rain, "snow": self._snow, **rates, **self._regions.state()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        with _saved.reading():
            self._rain, self._snow = (_checks.number(key, _saved.entry(state, key), 0, 1) for key in ("rain", "snow"))
            for name in self._settings:
                self._settings[name] = _checks.number(name, _saved.entry(state, name), 0, _FASTEST)
            if is_series(runoff := _saved.entry(state, "runoff_rate")):
                self._hyetograph = saved_series(state, "runoff_rate", slice(None), 0, _FASTEST)
            else:
                self._hyetograph = steady(_checks.number("runoff_rate", runoff, 0, _FASTEST))
            if _saved.entry(state, "soak_rate") is not self._soaking:
                self._set_soaking(self._checked_soaking(state["soak_rate"]))
            self._regions.restore(state)
        self._changed()
