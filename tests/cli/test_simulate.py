import numpy as np
import pytest

import orbway as ow
from tests.routing.worlds import countryside

SECTIONS = ["HPA", "HPARebuild", "Repath", "PathCost", "StringPull", "Move", "LOS", "Avoid", "Water", "Weather", "Tick"]
SMALL = "simulate --cells 24 --movers 40"


def test_the_report_has_the_movers_the_journeys_and_every_section(orbway):
    result = orbway(SMALL, "--ticks 50")
    assert result.status == 0
    lines = result.out.splitlines()
    assert [line.split()[0] for line in lines[-len(SECTIONS) :]] == SECTIONS
    assert lines[3].startswith("movers      40: ")
    assert "on average over 40" in lines[5]


def test_the_same_seed_gives_the_same_run_on_any_threads(orbway):
    flags = ["--threads 1", "--threads 2", "--seed 1", "--algo astar"]
    reports = [orbway(SMALL, "--ticks 80 --weather storm --json", more).json for more in flags]
    assert [report["state_hash"] == reports[0]["state_hash"] for report in reports] == [True, True, False, False]
    assert list(reports[0]["profile"]) == SECTIONS
    assert reports[0]["profile"]["Move"]["count"] > 30


def test_uniform_cost_makes_journeys_longer_and_unfinished_ones_are_estimated_well(orbway):
    np.save("land.npy", countryside(1, 96))

    def journeys(flags):
        return orbway("simulate land.npy --movers 30 --speed 20 --json", flags).json["journeys"]

    whole, begun, uniform = journeys("--ticks 900"), journeys("--ticks 20"), journeys("--ticks 20 --uniform-cost")
    assert (whole["finished"], begun["count"]) == (30, 30)
    assert begun["mean_seconds"] == pytest.approx(whole["mean_seconds"], rel=0.02)
    assert uniform["mean_seconds"] > 1.05 * whole["mean_seconds"]


def test_a_saved_run_goes_on_as_if_it_had_not_stopped(orbway):
    whole = orbway(SMALL, "--weather rain --refresh rolling --ticks 300 --json").json
    assert orbway(SMALL, "--weather rain --refresh rolling --ticks 220 --save run.orbway").status == 0
    resumed = orbway("simulate run.orbway --ticks 80 --threads 1 --json").json
    assert (resumed["tick"], resumed["state_hash"]) == (300, whole["state_hash"])
    assert orbway("simulate run.orbway --ticks 1 --movers 5 --json").json["movers"] == 45
    assert "--algo can't be changed" in orbway("simulate run.orbway --algo astar").error


@pytest.mark.parametrize(("weather", "condition"), [("rain", "wetness"), ("snow", "snow"), ("storm", "water_depth")])
def test_weather_falls(orbway, yard, weather, condition):
    orbway("simulate", yard, f"--movers 0 --ticks 300 --weather {weather} --save end.orbway")
    assert getattr(ow.load("end.orbway").world, condition)((0, 1)) > 0


@pytest.mark.parametrize("world", ["colony --cells 32", "planet --radius 6371000 --cells 10000000 --sea-level -20000"])
def test_movers_get_routes_in_a_town_and_on_an_earth(orbway, world):
    report = orbway("simulate", world, "--movers 10 --ticks 60 --json").json
    assert report["journeys"]["count"] == report["moving"] + report["arrived"] == 10


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ticks -1", "--ticks must be"),
        ("--movers -1", "--movers must be"),
        ("--speed 0", "--speed must be"),
        ("--weather hail", "--weather must be one of"),
        ("--algo jps", "--algo must be one of"),
        ("--refresh often", "--refresh must be one of"),
        ("--threads 0", "--threads must be"),
        ("--save run.txt", "--save must end in .orbway"),
        ("--boat", "No cell was found"),
    ],
)
def test_bad_input_is_one_line(orbway, yard, flags, message):
    assert message in orbway("simulate", yard, flags).error


@pytest.mark.parametrize("movers", [0, 5])
def test_rain_on_lazy_real_ground_falls_round_the_movers_and_the_report_says_where(orbway, movers):
    np.save("plain.npy", np.zeros((1200, 1200), np.float32))
    command = f"simulate plain.npy --kind heights --cell-size 30 --memory-budget {2**26} --ticks 36 --weather rain"
    rain = orbway(command, f"--movers {movers} --json --save end.orbway").json["rain"]
    sim = ow.load("end.orbway")
    assert sim.world.water_depth(tuple(rain["middle"])) == pytest.approx(0.0005, rel=0.02)
    assert not movers or sim.weather.rainfall(sim.movers.cells).any()
    assert f"within {rain['radius']:,.0f} m of" in orbway(command, f"--movers {movers}").out
