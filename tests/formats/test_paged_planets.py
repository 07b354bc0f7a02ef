"""Global rasters under cells that are far finer than their pixels, and journeys' files and pictures."""

import csv
import json
import pickle

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import orbway as ow

FINE = {"radius": 1e6, "cells": 1_500_000}


@pytest.fixture
def heights():
    return np.random.default_rng(0).uniform(0, 900, (18, 36))


@pytest.fixture
def world(write, heights):
    return ow.load(write("heights.npy", heights), kind="heights", **FINE)


def random_cells(count):
    return np.random.default_rng(1).integers((6, FINE["cells"], FINE["cells"]), size=(count, 3))


def test_heights_are_bilinear_also_across_the_antimeridian(world, heights):
    cells = np.vstack([random_cells(200), [(5, FINE["cells"] // 2 + side, 900_000) for side in (-1, 0)]])
    cells = cells[np.abs(world.latlon(cells)[:, 0]) < 85]
    wrapped = np.hstack([heights[:, -1:], heights, heights[:, :1]])
    expected = RegularGridInterpolator((np.arange(85, -90, -10), np.arange(-185, 190, 10)), wrapped)
    assert world.is_lazy
    assert world.ground(cells) == pytest.approx(expected(world.latlon(cells)))


def test_a_pole_is_no_cliff(world):
    middle = FINE["cells"] // 2
    assert np.ptp(world.ground([(2, middle + u, middle + v) for u in (-1, 0) for v in (-1, 0)])) < 0.05


def test_holes_costs_and_friction_are_those_of_the_pixel(write, heights):
    heights[9, 18] = np.nan
    costs, friction = np.full(heights.shape, 10), np.full(heights.shape, 0.5)
    costs[8, 18], costs[8, 19], friction[7, 18] = 4, 0, 3
    world = ow.load(write("heights.npy", heights), kind="heights", costs=costs, friction=friction, **FINE)
    assert np.isnan(world.ground(ow.LatLon(-0.01, 0.01)))
    assert np.isfinite(world.ground(ow.LatLon(0.01, 0.01)))
    assert [world.move_cost(ow.LatLon(5, lon)) for lon in (5, 15, 25)] == [4, 0, 10]
    assert [world.friction(ow.LatLon(lat, 5)) for lat in (15, 25)] == [3, 0.5]
    route = ow.Navigator(world, ow.Walker(slope_penalty=0)).route(ow.LatLon(5, 5), ow.LatLon(5, 5.002), "astar")
    assert route.cost == pytest.approx(0.2 * route.length)


def test_a_save_and_a_pickle_hold_the_raster(world, tmp_path):
    world.paint((0, 5, 5), ow.Tile.WALL)
    ow.save(world, tmp_path / "planet.orbway")
    for copy in ow.load(tmp_path / "planet.orbway"), pickle.loads(pickle.dumps(world)):
        assert copy.ground(random_cells(20)).tolist() == world.ground(random_cells(20)).tolist()
        assert copy.move_cost((0, 5, 5)) == 0


def test_a_limit_that_was_given_still_holds(write, heights):
    with pytest.raises(ow.LimitError, match="max_cells"):
        ow.load(write("heights.npy", heights), kind="heights", max_cells=10**9, **FINE)


def test_a_rover_sets_out_from_olympus_mons_for_hellas(data):
    mars, coarse = (ow.load(data / "planets/mars.tif", cells=cells) for cells in (5_000_000, 90))
    cells = np.random.default_rng(0).integers((6, 90, 90), size=(50, 3))
    places = [ow.LatLon(*place) for place in coarse.latlon(cells)]
    # The coarse cells differ only where they keep a crater's rim or a canyon.
    assert np.isclose(mars.ground(places), coarse.ground(cells), atol=1).mean() > 0.9
    rover = ow.Navigator(mars, ow.Walker(max_slope=np.radians(20), slope_rule="horn"))
    journey = rover.journey(ow.LatLon(18.65, -133.8), ow.LatLon(-42.4, 70.5))
    assert 8.8e6 < journey.estimate < 1.1e7
    assert next(journey.legs()).elevations.min() > 15_000


def test_an_outline_is_saved_in_each_form(world, tmp_path):
    journey = ow.Navigator(world).journey(ow.LatLon(10, 150), ow.LatLon(-20, -160))
    for suffix in ("geojson", "csv", "json"):
        ow.save(journey, tmp_path / f"way.{suffix}")
    (feature,) = json.loads((tmp_path / "way.geojson").read_text())["features"]
    west, east = feature["geometry"]["coordinates"]
    assert [*west[0][:2], *east[-1][:2]] == pytest.approx([150, 10, -160, -20], abs=1e-3)
    assert feature["properties"]["estimate"] == journey.estimate
    assert json.loads((tmp_path / "way.json").read_text())["outline"] == journey.outline.tolist()
    rows = list(csv.DictReader((tmp_path / "way.csv").read_text().splitlines()))
    assert [float(row["elevation"]) for row in rows] == pytest.approx(world.ground(journey.outline), abs=1e-2)
    with pytest.raises(ow.OrbwayError, match="smooth"):
        ow.save(journey, tmp_path / "way.csv", smooth=True)


def test_a_journey_that_has_no_way_is_saved_and_drawn(world, tmp_path):
    world.paint((0, 9, 9), ow.Tile.WALL)
    journey = ow.Navigator(world).journey((0, 5, 5), (0, 9, 9))
    for suffix in ("csv", "json", "geojson"):
        ow.save(journey, tmp_path / f"way.{suffix}")
    (feature,) = json.loads((tmp_path / "way.geojson").read_text())["features"]
    assert (feature["properties"]["status"], feature["geometry"]) == ("GOAL_BLOCKED", None)
    assert ow.plot(journey, width=100).width == 100
