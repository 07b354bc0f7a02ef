"""The programs in examples/ run, and show what they say."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name):
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        assert (tmp_path / f"{name}.png").is_file()
        return names

    return run


def test_colonists_run_errands_on_several_floors(run):
    names = run("colony")
    assert names["errands"] > 60
    assert names["highest"] >= 4


def test_the_rover_takes_as_long_as_its_plan_says(run):
    names = run("rover")
    assert names["sim"].tick / 60 == pytest.approx(names["route"].smooth_cost / names["SPEED"], rel=0.02)


def test_the_flood_cuts_the_road_and_the_cart_arrives_later(run):
    names = run("flood")
    assert not names["sim"].navigator.is_walkable(names["HOLLOW"])
    assert names["sim"].tick / 60 > 1.1 * names["road"].smooth_cost / 2
