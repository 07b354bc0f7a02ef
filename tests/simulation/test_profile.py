import json
from time import perf_counter

import pytest

import orbway as ow
from orbway.simulation._profile import Profile


def profile_of(seconds):
    profile = Profile()
    for time in seconds:
        profile._add("Move", time / 2, 1)
        profile._add("Move", time / 2, 2)
        profile._end_tick(perf_counter())
    return profile


def test_a_section_sums_within_a_tick_and_reports_mean_p99_and_worst():
    move = profile_of(range(1001))["Move"]
    assert (move.mean, move.p99, move.worst, move.count) == (500, 990, 1000, 3)


def test_memory_is_bounded_and_mean_and_worst_still_cover_every_tick():
    profile = profile_of([10_000] + [0] * 9999)
    assert (profile.ticks, profile["Move"].mean, profile["Move"].worst) == (10_000, 1, 10_000)
    assert len(profile._recent) + len(profile._waiting) < 5000


def test_every_section_is_reported_as_plain_data_even_before_the_first_tick():
    profile = ow.Simulation(ow.World.flat(2, 2)).profile
    sections = ["HPA", "HPARebuild", "Repath", "PathCost", "StringPull", "Move", "LOS", "Avoid", "Water", "Weather"]
    assert list(profile.sections) == sections
    nothing = {"mean": 0, "p99": 0, "worst": 0, "count": 0}
    assert json.loads(json.dumps(profile.summary())) == dict.fromkeys([*sections, "Tick"], nothing)
    assert [line.split()[0] for line in str(profile).splitlines()[1:]] == [*sections, "Tick"]


def test_a_simulation_fills_the_profile_and_reset_empties_it():
    simulation = ow.Simulation(ow.World.flat(16, 16))
    simulation.water.pour((0, 0), 5.0)
    simulation.step(4)
    profile, before = simulation.profile, simulation.state_hash()
    assert (profile.ticks, profile["Water"].count) == (4, 256)
    assert 0 < profile["Water"].mean <= profile["Tick"].mean <= profile["Tick"].worst
    profile.reset()
    assert (profile.ticks, profile["Water"].worst, simulation.state_hash()) == (0, 0, before)


def test_an_unknown_section_is_named():
    with pytest.raises(ow.InvalidValueError, match="not 'water'"):
        Profile()["water"]
