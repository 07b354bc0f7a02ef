"""The programs in examples/ run, and show what they say."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

from orbway.cli import main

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


def test_the_miners_get_out_before_the_mine_is_full(run):
    names = run("mine")
    assert names["safe"] == len(names["miners"])
    assert (names["sim"].movers.cells[:, 3] >= 0).all()
    assert not names["sim"].navigator.is_walkable(names["block"](12, 0, -5))


def test_the_flood_cuts_the_road_and_the_cart_arrives_later(run):
    names = run("flood")
    assert not names["sim"].navigator.is_walkable(names["HOLLOW"])
    assert names["sim"].tick / 60 > 1.1 * names["road"].smooth_cost / 2


def test_hikers_cross_the_river_by_the_bridge_and_the_manuals_commands_agree(run):
    rasterio = pytest.importorskip("rasterio")
    names = run("hiking")
    world, field = names["world"], names["field"]
    river, road = world.cells_in("river.geojson"), world.cells_in("road.geojson")
    assert np.isinf(names["hours"][river & ~road]).all()
    # From the east bank by the bridge, the nearest hut is the inn on the west bank.
    x, y, _ = field.route((125, 110)).cells.T
    assert field.allocation[110, 125] == 2
    assert set(road[y, x][river[y, x]]) == {True}
    assert set(field.allocation.ravel()) == {-1, 0, 1, 2}

    Path("hours.tif").unlink()
    page = (EXAMPLES.parent / "docs" / "study.md").read_text(encoding="utf-8").replace("\\\n", " ")
    commands = re.findall(r"^orbway (.*)", page, re.MULTILINE)
    assert [main(shlex.split(command)) for command in commands] == [0] * 6
    with rasterio.open("hours.tif") as file:
        assert np.allclose(file.read(1, masked=True).filled(np.inf), names["hours"], rtol=1e-6)


def test_units_that_are_selected_and_sent_pass_the_gate(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    names = runpy.run_path(str(EXAMPLES / "gate.py"))
    game, side = names["Game"](), names["PIXELS"]
    try:
        selected = game.sim.movers.cells[:, 1] < 12
        pygame.event.post(pygame.Event(pygame.MOUSEBUTTONDOWN, button=pygame.BUTTON_LEFT, pos=(0, 0)))
        pygame.event.post(pygame.Event(pygame.MOUSEBUTTONUP, button=pygame.BUTTON_LEFT, pos=(16 * side, 12 * side)))
        pygame.event.post(pygame.Event(pygame.MOUSEBUTTONDOWN, button=pygame.BUTTON_RIGHT, pos=(32 * side, 8 * side)))
        assert all(game.frame(0.125) for _ in range(200))
        assert ((game.sim.movers.cells[:, 0] > 20) == selected).all()
        assert game.screen.get_at(game.pixels(game.sim.movers.positions[0]))[:3] == names["SELECTED"]

        for key_is, frames in ((pygame.KEYDOWN, 8), (pygame.KEYUP, 4)):
            pygame.event.post(pygame.Event(key_is, key=pygame.K_RIGHT))
            assert all(game.frame(0.125) for _ in range(frames))
            assert game.sim.movers.positions[game.hero, 0] == pytest.approx(6, abs=0.1)

        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
        pygame.event.post(pygame.Event(pygame.QUIT))
        assert not game.frame(0)
        assert not game.sim.navigator.route((0, 0), (39, 0))
    finally:
        pygame.quit()
