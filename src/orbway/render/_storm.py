"""The story that `orbway demo` tells: a storm crosses a planet, and a crowd makes its way through it."""

import math
from typing import Any

import numpy as np
from PIL import Image

from orbway.base._arrays import Floats
from orbway.geometry._cubesphere import latlons_to_directions
from orbway.geometry._places import Point
from orbway.geometry._shape import cells_to_surface_points
from orbway.render._globe import GlobeView
from orbway.render._ground import draw_ground, whole_surface
from orbway.render._marks import Marks
from orbway.render._shading import ease
from orbway.simulation._errands import errands
from orbway.simulation._simulation import Simulation
from orbway.world._core import core_of
from orbway.world._cost import MUD_WETNESS
from orbway.world.generate._noise import fractal_at

_TICKS_FOR_FRAME = 30
_CELLS_A_SECOND = 6.0
_RADIUS = 0.3
"""The storm's, as an angle."""
_TRACK = 70
"""The degrees of longitude that it covers on each side of the middle. The camera turns with it, but less."""
_CAMERA_SHARE = 0.4
_SNOW_LINE = 0.8
"""Snow falls on land that is higher than this share of the mainland."""
_RUNOFF = 0.004
_HAUNTS = 4096
_ROUTES_SHOWN = 20


class Storm:
    def __init__(self, sim: Simulation, movers: int, seed: int) -> None:
        self._sim, self._seed, self._random = sim, seed, np.random.default_rng(seed)
        world = sim.world
        starts, self._haunts = errands(sim.navigator, max(movers, _HAUNTS), self._random)
        self._middle = self._landmost(world.latlon(self._haunts))
        self._peaks = world.ground() > np.quantile(world.ground(self._haunts), _SNOW_LINE)
        self._share, self._arrivals = 0.0, 0
        sim.weather.runoff_rate, sim.weather.wetting_rate, sim.weather.snow_rate = _RUNOFF, 1.2, 0.8
        sim.movers.send(sim.movers.spawn(starts[:movers], _CELLS_A_SECOND * world.cell_size), self._haunts[:movers])
        sim._traffic.prepare()

    @staticmethod
    def _landmost(latlons: Floats) -> Floats:
        """The latitude and longitude from which most of some places are well in view."""
        views = np.stack(np.meshgrid(np.arange(-40.0, 41, 10), np.arange(-180.0, 180, 10)), -1).reshape(-1, 2)
        facing = latlons_to_directions(*views.T) @ latlons_to_directions(*latlons.T).T
        return np.asarray(views[np.argmax(facing.clip(0).sum(axis=1))])

    def _on_track(self, share_of_turn: float) -> Floats:
        along = (2 * self._share - 1) * share_of_turn
        return latlons_to_directions(self._middle[0] - 14 * along, self._middle[1] + _TRACK * along)

    def pass_on(self, share: float) -> None:
        """Move the storm to a share of its track, and run a frame's ticks."""
        sim, self._share = self._sim, share
        sim.weather.clear()
        sim.weather.rain(region=Point(*self._on_track(1)), radius=_RADIUS * (sim.world.radius or 0))
        sim.weather.snow(region=self._peaks & (sim.weather.rainfall() > 0))
        arrived = sim.step(_TICKS_FOR_FRAME).arrived
        sim.movers.send(arrived, self._random.choice(self._haunts, len(arrived)))
        self._arrivals += len(arrived)

    def picture(self, width: int) -> Image.Image:
        world, surface = self._sim.world, whole_surface(self._sim.world, 0)
        camera = GlobeView(core_of(world).store, surface, self._on_track(_CAMERA_SHARE), width)
        picture, marks = draw_ground(world, camera, 0, None, surface).picture, Marks(camera, True)
        shown, surface_points = camera.points()
        pixels = np.array(picture)
        pixels[shown] = self._under_clouds(pixels[shown], surface_points)
        picture = Image.fromarray(pixels)
        movers, shape = self._sim.movers, core_of(world).store.shape
        cells = movers.cells
        for id in range(min(len(movers), _ROUTES_SHOWN)):
            way = np.vstack([cells[id], movers.waypoints(id)])
            marks.line(cells_to_surface_points(shape, way), ("outline", 3.6, 0.35), ("route", 1.8, 1))
        # Cell centres would make the movers hop.
        positions = movers.positions
        marks.dots(positions / np.linalg.norm(positions, axis=1, keepdims=True), "mover", 3.8, "text")
        marks.lay_over(picture)
        return picture

    def _under_clouds(self, colors: Floats, surface_points: Floats) -> Floats:
        """Lay a whirl of cloud over the storm, thin enough for the ground to show."""
        eye = self._on_track(1)
        east = np.cross((0, 1, 0), eye)
        east /= np.linalg.norm(east)
        near = surface_points @ eye > math.cos(2 * _RADIUS)
        flat = (surface_points[near] @ east + 1j * (surface_points[near] @ np.cross(eye, east))) / _RADIUS
        reach = np.abs(flat)
        whirled = flat * np.exp(1j * (2.6 * np.sqrt(reach) - 5 * self._share))
        points = np.stack([whirled.real, whirled.imag, np.full(len(flat), self._share)], 1)
        billows = fractal_at(np.random.default_rng(self._seed), points, 2.4, 5)
        arms = 0.2 * np.cos(2 * np.angle(whirled) + 3 * reach)
        cover = (
            ease(billows + arms + 0.75 - 0.75 * reach, -0.15, 0.75) * ease(reach, 0.03, 0.16) * ease(-reach, -1.8, -1.2)
        )
        shaded = colors.astype(np.float64)
        shaded[near] *= 1 - 0.3 * ease(-reach, -1.4, -0.7)[:, None]
        shaded[near] += (np.array([232, 238, 248]) - shaded[near]) * 0.85 * cover[:, None]
        return shaded

    def report(self) -> dict[str, Any]:
        sim = self._sim
        world, land = sim.world, sim.navigator.is_walkable()
        plans = round(sim.profile["Repath"].count * sim.profile.ticks)
        return {
            "cells": land.size,
            "springs": len(world.springs),
            "movers": len(sim.movers),
            "ticks": sim.tick,
            "mud": np.count_nonzero(land & (world.wetness() >= MUD_WETNESS) & (world.water_level() == 0)),
            "snow": np.count_nonzero(land & (world.snow() > 0)),
            "arrivals": self._arrivals,
            "replans": max(0, plans + len(sim.movers.waiting) - len(sim.movers) - self._arrivals),
            "mean_tick": sim.profile["Tick"].mean,
        }
