import io
import sys
from pathlib import Path

import pytest

NAMES = ["16room_000", "Berlin_0_256", "Paris_0_1024", "arena", "brc202d", "den520d", "maze512-4-0", "random512-10-0"]


@pytest.fixture
def scenarios(orbway):
    Path("a.map").write_text("type octile\nheight 2\nwidth 3\nmap\n.@.\n...\n")

    def scenarios(*lines):
        Path("a.scen").write_text("\n".join(["version 1", *(f"0 maps/a.map {line}" for line in lines)]))
        return "a.scen"

    return scenarios


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_of_each_benchmark_has_its_published_lengths(orbway, data, name):
    path = data / f"movingai/{name}.map.scen"
    result = orbway("scen", path, f"--json --every {len(path.read_text().splitlines()) // 40}")
    assert (result.status, result.json["failures"]) == (0, [])
    assert result.json["passed"] >= 40


def test_a_wrong_length_fails_with_its_line(orbway, scenarios):
    result = orbway("scen", scenarios("3 2 0 0 2 0 4", "3 2 0 0 2 0 2.83", "3 2 0 0 1 0 1"))
    assert result.status == 1
    assert "line 3: (0, 0) to (2, 0) is 4.0000, not 2.83\nline 4: (0, 0) to (1, 0) is GOAL_BLOCKED" in result.out


def test_the_hierarchy_may_be_longer_but_never_shorter(orbway, scenarios):
    report = orbway("scen", scenarios("3 2 0 0 2 0 3.2", "3 2 0 0 2 0 5"), "--algo hpa --json").json
    assert (report["passed"], report["max_excess"]) == (1, pytest.approx(0.25))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("9 9 0 0 2 0 4", "line 2 is for a map of 9 x 9"),
        ("3 2 0 0 7 0 4", "line 2: (0, 0) to (7, 0)"),
        ("3 2 0 0", "line 2 must"),
    ],
)
def test_a_faulty_scenario_names_its_line(orbway, scenarios, line, message):
    assert message in orbway("scen", scenarios(line)).error


def test_a_map_elsewhere_is_named_with_a_flag(orbway, scenarios):
    Path("a.map").rename("other.map")
    assert "--map" in orbway("scen", scenarios("3 2 0 0 2 0 4")).error
    assert orbway("scen a.scen --map other.map").status == 0


def test_a_terminal_gets_a_progress_bar(orbway, scenarios, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert orbway("scen", scenarios("3 2 0 0 2 0 4"), "--json").json["passed"] == 1
    assert "1/1" in terminal.getvalue()


def test_scenarios_in_another_encoding_find_their_map(orbway):
    Path("карта.map").write_text("type octile\nheight 1\nwidth 3\nmap\n...\n")
    Path("a.scen").write_text("version 1\n0 карта.map 3 1 0 0 2 0 2", encoding="cp1251")
    assert orbway("scen a.scen --encoding cp1251 --json").json["passed"] == 1
