"""Every report begins with how the values were read, and with the defaults that it ran with."""

from pathlib import Path

import numpy as np
import pytest

import orbway as ow

ENDS = "--from 1,1 --to 8,8"
COMMANDS = [f"route {ENDS}", f"route {ENDS} --journey", f"corridor {ENDS}", "field --from 1,1", "info"]
COMMANDS += ["flood --rain 10 --hours 0.01", "simulate --ticks 2 --movers 2"]


@pytest.fixture(autouse=True)
def dem(orbway):
    """A slope of 12 x 12 cells of 30 m, which its file places on a map."""
    rows = "\n".join(" ".join([str(100 + y)] * 12) for y in range(12))
    Path("dem.asc").write_text(f"ncols 12\nnrows 12\nxllcorner 500000\nyllcorner 4400000\ncellsize 30\n{rows}\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_says_first_how_it_read_and_ran(orbway, command):
    first, second, *_ = orbway(command, "dem.asc").out.splitlines()
    assert first.split()[:3] == ["read", "as", "heights"]
    assert "--kind" in first
    assert "for real ground; runs with slope rule horn" in second
    for flags, real, rule in (
        ("", True, "horn"),
        ("--no-real", False, "gentlest"),
        ("--slope-rule steepest", True, "steepest"),
    ):
        report = orbway(command, "dem.asc --json", flags).json
        assert list(report.items())[:2] == [("read_as", "heights"), ("real", real)]
        assert report["settings"]["slope_rule"] == rule


def test_each_kind_of_world_is_named(orbway, yard):
    np.save("grid.npy", np.full((4, 4), 10))
    ow.save(ow.World.flat(2, 2), "a.orbway")
    kinds = {"grid.npy": "costs", "grid.npy --height-scale 2": "heights", "dem.asc --kind friction": "friction"}
    kinds |= {yard: "text", "a.orbway": "saved", "colony --cells 16": "generated"}
    assert {world: orbway("info --json", world).json["read_as"] for world in kinds} == kinds


def test_a_matrix_keeps_its_table_clean(orbway):
    Path("huts.csv").write_text("name,x,y\na,1,1\nb,2,2")
    result = orbway("matrix dem.asc huts.csv")
    assert result.out.startswith("from,a,b")
    assert "read as   heights" in result.err
    assert next(iter(orbway("matrix dem.asc huts.csv --json").json)) == "read_as"


@pytest.mark.parametrize("weather", ["", "--weather rain", "--weather storm"])
def test_a_simulation_on_real_ground_has_real_water(orbway, weather):
    report = orbway("simulate dem.asc --ticks 5 --movers 0 --json", weather).json
    expected = {"slope_rule": "horn", "flow": "manning", "open_edges": True, "rescue": False}
    assert report["settings"] == expected | {"runoff_rate": pytest.approx(0.05 / 3600)}


def test_movers_on_real_ground_walk_at_a_walking_pace(orbway):
    orbway("simulate dem.asc --ticks 0 --movers 9 --save a.orbway")
    orbway("simulate a.orbway --ticks 20 --save b.orbway")
    before, after = (ow.load(name).movers.positions for name in ("a.orbway", "b.orbway"))
    assert 20 < np.linalg.norm(after - before, axis=1).max() <= 20 * 1.4 + 0.1


def test_a_games_defaults_can_be_asked_for(orbway):
    report = orbway("simulate dem.asc --ticks 1 --movers 0 --no-real --json").json
    assert (report["flow"], report["tick_seconds"], report["settings"]["open_edges"]) == ("cellular", 1 / 60, False)
    floods = (orbway("flood dem.asc --rain 90 --hours 0.3 --json", flag).json for flag in ("", "--no-real"))
    assert [report["volumes"]["edges"] != 0 for report in floods] == [True, False]
