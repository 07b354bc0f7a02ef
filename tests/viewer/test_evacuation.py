"""Shelters, forecasts, sight and steering, by the sandbox's commands."""

import time
from pathlib import Path

import numpy as np
import pytest

import orbway as ow
from orbway.formats._archive import read_scene
from tests.viewer.driving import PATIENCE, Driver


def run_until(driver, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(driver.sandbox.advance())


def foresee(driver):
    driver.sandbox.advance()
    run_until(driver, lambda: not driver.sandbox.evacuation.waits)


@pytest.fixture
def valley(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world = ow.World.flat(24, 6, heights=np.clip(0.4 * (np.indices((6, 24))[1] - 12), 0, None))
    world.add_spring((0, 0), 3)
    driver = Driver(world)
    driver.at("add_shelter", (22, 3))
    driver.do("overlay", name="departures")
    yield driver
    driver.sandbox.close()


def test_departures_are_the_librarys_and_count_down(valley):
    valley.do("pause", paused=True)
    sim, walker = valley.sim, valley.sandbox.walkers.navigator.walker
    last = ow.Navigator(sim.world, walker).latest_departures([(22, 3)], sim.forecast(60, walker), 4).times_at((5, 3))
    foresee(valley)
    assert valley.hover((5, 3))["departure"] == pytest.approx(last)
    sim.step(60)
    run_until(valley, lambda: valley.hover((5, 3))["departure"] == pytest.approx(last - 1))


def test_the_clock_waits_for_a_forecast_and_a_stroke_brings_a_new_one(valley):
    valley.do("pause", paused=True)
    foresee(valley)
    valley.drag("spring", (0, 0), remove=True)
    valley.do("pause", paused=False)
    valley.sandbox.advance()
    assert valley.frame()["evacuation"]["percent"] is not None
    run_until(valley, lambda: valley.sim.tick > 0)
    assert valley.sandbox.evacuation.forecaster.forecast.tick == 0
    run_until(valley, lambda: valley.hover((5, 3)).get("departure") == "a way stays open")


def test_an_evacuation_goes_on_after_a_save_and_ends_at_other_orders(valley):
    valley.at("spawn", (8, 3))
    valley.do("evacuate")
    valley.do("save")
    sim = ow.load("sandbox-1.orbway")
    resumed = Driver(sim.world, sim, scene=read_scene(Path("sandbox-1.orbway"), None))
    foresee(resumed)
    sim.step(900)
    assert resumed.frame()["evacuation"]["fates"]["safe"] == 20
    resumed.at("send", (20, 1))
    assert not any(resumed.frame()["evacuation"]["fates"].values())
    resumed.sandbox.close()


@pytest.fixture
def called(tmp_path, monkeypatch):
    """Twenty movers on dry ground that have just set out for a shelter, with no overlay to ask for forecasts."""
    monkeypatch.chdir(tmp_path)
    driver = Driver(ow.World.flat(24, 6))
    driver.do("pause", paused=True)
    driver.at("add_shelter", (22, 3))
    driver.at("spawn", (3, 3))
    driver.do("evacuate")
    foresee(driver)
    yield driver
    driver.sandbox.close()


def fates_later(driver):
    foresee(driver)
    driver.sim.step(900)
    return {fate: count for fate, count in driver.sandbox.evacuation.report()["fates"].items() if count}


def test_the_cut_off_set_out_when_a_way_is_opened(called):
    called.drag("wall", (12, 0), (12, 5))
    assert fates_later(called) == {"cut off": 20}
    called.do("undo")
    assert fates_later(called) == {"safe": 20}


def test_the_caught_say_so_and_try_again_at_the_next_call(called):
    for _ in range(30):
        called.drag("water", (7, 3), size=25)
    assert fates_later(called) == {"caught": 20}
    called.do("evacuate")
    assert fates_later(called) == {"caught": 20}
    for _ in range(30):
        called.do("undo")
    assert fates_later(called) == {"caught": 20}
    crowd = called.sandbox.crowd
    assert crowd.why_stuck(crowd.states()) == ["they were caught, and wait for a new order"]
    called.do("evacuate")
    assert fates_later(called) == {"safe": 20}


def test_nobody_is_safe_in_a_shelter_that_was_taken_away(called):
    assert fates_later(called) == {"safe": 20}
    called.at("add_shelter", (1, 3))
    called.at("remove_shelter", (22, 3))
    assert fates_later(called) == {"safe": 20}
    assert called.sim.movers.cells[:, 0].max() < 6
    called.at("remove_shelter", (1, 3))
    assert fates_later(called) == {}


def lazy_hills():
    return ow.World.planet(6_371_000, 10**7, heights=lambda directions: 5 * np.sin(3e5 * directions[:, 0]))


def test_a_lazy_viewshed_is_the_librarys_and_says_where_it_ends():
    driver, (face, u, v) = Driver(world := lazy_hills()), (4, 5_000_000, 5_000_000)
    driver.at("sight", (face, u, v))
    targets = [(face, u + step, v) for step in range(5, 190, 12)]
    verdicts = [driver.hover(cell)["sight"] for cell in targets]
    assert verdicts == ["seen" if world.sees((face, u, v), cell) else "hidden" for cell in targets]
    assert set(verdicts) == {"seen", "hidden"}
    assert driver.hover((face, u + 300, v))["sight"] == "too far to tell"
    driver.sandbox.close()


def test_a_body_on_a_planet_goes_the_way_that_it_is_steered():
    driver = Driver(ow.World.planet(40, 64))
    driver.at("take_body", (4, 32, 32))
    driver.at("take_body", (4, 32, 32))
    (before,) = driver.sim.movers.positions
    driver.do("steer", heading=[0, 1, 0])
    driver.sim.step(60)
    assert driver.sim.movers.positions[0] - before == pytest.approx([0, 4 * driver.world.cell_size, 0], abs=0.3)


def test_a_new_body_stands_beside_the_wall_that_was_clicked():
    driver = Driver(world := ow.World.flat(9, 9))
    world.paint([(x, y) for x in range(5) for y in range(9)], ow.Tile.WALL)
    driver.at("take_body", (3, 4))
    assert driver.sim.movers.cells.tolist() == [[5, 4, 0]]
