"""The sandbox keeps the defaults of real ground, says so, and shows it in time lapse."""

import numpy as np
import pytest

import orbway as ow
from tests.viewer.driving import Driver, viewing

REAL = "for real ground; runs with slope rule horn, manning flow, open edges, runoff 50 mm/h, no rescue"


@pytest.fixture(autouse=True)
def slope(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("slope.npy", 0.3 * np.indices((20, 20))[1])


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ([], REAL),
        (["--max-slope", "20"], REAL),
        (["--slope-rule", "gentlest"], REAL.replace("horn", "gentlest")),
        (
            ["--cell-size", "2"],
            "a game; runs with slope rule gentlest, cellular flow, closed edges, runoff 0 mm/h, rescue",
        ),
    ],
)
def test_the_command_says_which_rules_it_runs_with_also_from_a_save(flags, told, capsys):
    command = "slope.npy", "--kind", "heights", "--cell-size", "30", "--save", "game.orbway"
    for arguments in ((*command, *flags), ("game.orbway",)):
        with viewing(*arguments) as served:
            served.ask(served.sandbox.saves.save)
        assert told in capsys.readouterr().err


def test_every_walker_on_offer_measures_slopes_by_horns_rule():
    driver = Driver(ow.load("slope.npy", kind="heights", cell_size=30))
    assert list(driver.sandbox.walkers.kinds) == ["On foot", "Cart", "Climber", "Boat"]
    for name in ("Cart", "Climber", "On foot"):
        driver.do("walker", name=name)
        assert ["Slope rule", "horn"] in driver.frame()["settings"]["rules"]


def test_a_second_of_time_lapse_is_a_minute_of_rain_springs_and_walking():
    world = ow.load("slope.npy", kind="heights", cell_size=30)
    driver = Driver(world, ow.Simulation(world, threads=1, tick_seconds=1))
    assert driver.first["settings"]["speed"] == 60
    driver.drag("spring", (10, 10))
    driver.do("weather", kind="rain", intensity=1)
    driver.do("scatter", count=1)
    driver.sim.step(60)
    water, rain = driver.sim.water, 0.05 / 60 * 600**2
    assert sum(volume for volume in water.ledger.values() if volume > 0) * water.unit == pytest.approx(
        rain + 60 * 7.5, rel=0.01
    )
    assert driver.sim.movers.speeds.tolist() == [2]
    driver.do("speed", speed=960)
    with pytest.raises(ow.InvalidValueError, match="960"):
        driver.do("speed", speed=961)


def test_rain_on_lazy_real_ground_floods_the_middle_of_the_view():
    np.save("plain.npy", np.zeros((600, 600), np.float32))
    world = ow.load("plain.npy", kind="heights", cell_size=30, memory_budget=2**24)
    driver = Driver(world, ow.Simulation(world, threads=1, tick_seconds=60))
    for middle in (100, 200), (400, 300):
        focus = driver.sandbox.stage.points(world.position([middle]))[0].tolist()
        driver.do("look", focus=focus, north=[0, 1, 0], distance=50, tilt=0, level=0)
        assert "within 1,710 m" in driver.do("weather", kind="rain", intensity=0.5)["notice"]
        driver.sim.step(6)
        assert world.water_depth(middle) == pytest.approx(0.0025, rel=0.01)
    assert driver.sim.weather.rainfall([(100, 200), (400, 300)]).tolist() == [0, 0.5]
    assert driver.frame()["settings"].items() >= {"weather": "rain", "intensity": 0.5}.items()
    driver.do("weather", kind="clear", intensity=0.5)
    assert driver.frame()["settings"]["weather"] == "clear"
    driver.sandbox.close()
