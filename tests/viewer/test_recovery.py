"""Autosaves: what they keep, and which game the command opens afterwards."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import orbway as ow
from orbway.viewer._saves import Saves
from tests.viewer.driving import Driver, viewing

RESUME = "game.autosave-1.orbway", "--save", "game.orbway"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.txt").write_text("....\n....\n")


def files():
    return sorted(path.name for path in Path().glob("*.orbway"))


def build(served, x):
    served.ask(lambda: (served.world.paint((x, 0), ow.Tile.WALL), served.sandbox.saves.note_change()))


def walls(world):
    return [x for x in range(4) if world.tile((x, 0)) == ow.Tile.WALL]


GOINGS_ON = {
    "a spring": lambda sim: sim.world.add_spring((1, 1), 0.1),
    "snow": lambda sim: sim.weather.snow(),
    "a mover": lambda sim: sim.movers.send(sim.movers.spawn((0, 0), 0.1), (8, 8)),
    "nothing": lambda sim: None,
}


@pytest.mark.parametrize("name", GOINGS_ON)
def test_what_happens_by_itself_after_a_save_is_autosaved_in_time(name, monkeypatch):
    driver = Driver(ow.World.flat(9, 9))
    GOINGS_ON[name](driver.sim)
    driver.do("save")
    for _ in range(300):
        driver.do("step")
    driver.sandbox.advance()
    assert (driver.sandbox.saves.has_unsaved, files()) == (name != "nothing", ["sandbox-1.orbway"])
    monkeypatch.setattr("orbway.viewer._saves._LONGEST_WAIT", 0)
    driver.sandbox.advance()
    kept = [ow.load(file).state_hash() for file in files()[1:]]
    assert kept == [driver.sim.state_hash()] * (name != "nothing")


def test_a_lake_that_fills_in_an_opened_save_outlasts_ctrl_c(capsys):
    sim = ow.Simulation(ow.World.flat(4, 4))
    sim.world.add_spring((1, 1), 0.5)
    ow.save(sim, "lake.orbway")
    with viewing("lake.orbway") as served:
        served.wait_until(lambda: served.sim.tick > 10)
    assert "orbway view lake.autosave-1.orbway" in capsys.readouterr().err
    assert ow.load("lake.autosave-1.orbway").water.volume == served.sim.water.volume > 0


def test_a_generated_world_is_autosaved_once_it_has_been_saved():
    for is_saved in (False, True):
        with viewing("--cells", "24", "--save", "game.orbway") as served:
            if is_saved:
                served.do("save")
            tick = served.ask(lambda: served.sim.tick)
            served.wait_until(lambda tick=tick: served.sim.tick > tick + 2)
        assert files() == ["game.autosave-1.orbway", "game.orbway"] * is_saved


def test_the_printed_command_opens_the_latest_work_after_every_crash(capsys):
    with viewing("map.txt", "--save", "game.orbway") as served:
        served.do("save")
        build(served, 0)
    assert capsys.readouterr().err.endswith(f"orbway view {' '.join(RESUME)}\n")

    with mock.patch("orbway.cli._view._keep_unsaved_work"), viewing(*RESUME) as served:
        assert walls(served.world) == [0]
        assert served.do("save") == {"notice": "Saved to game.orbway"}
        assert files() == ["game.orbway"]
        build(served, 1)
        served.ask(served.sandbox.saves.autosave)

    with viewing(*RESUME) as served:
        assert walls(served.world) == [0, 1]
        served.do("save")
    capsys.readouterr()

    for command in (RESUME, ("map.txt", "--save", "game.orbway")):
        with viewing(*command) as served:
            assert (walls(served.world), files()) == ([0, 1], ["game.orbway"])
        assert "unsaved" not in capsys.readouterr().err


def test_a_recovered_game_asks_before_it_replaces_a_later_save():
    with viewing("map.txt", "--save", "game.orbway") as served:
        served.do("save")
        build(served, 0)
    with viewing("map.txt", "--save", "game.orbway") as served:
        build(served, 3)
        served.do("save")
    with viewing(*RESUME) as served:
        assert walls(served.world) == [0]
        assert "other work" in served.do("save")["ask"]
    assert (walls(ow.load("game.orbway").world), files()) == ([3], ["game.autosave-1.orbway", "game.orbway"])


def test_an_autosave_that_is_also_the_file_of_save_stays():
    with viewing("map.txt") as served:
        build(served, 0)
    with viewing("map.autosave-1.orbway", "--save", "map.autosave-1.orbway") as served:
        build(served, 1)
        served.do("save")
    assert [walls(ow.load(file).world) for file in files()] == [[0, 1]]


def test_an_autosave_that_another_run_has_written_since_is_left_to_it():
    first, second = (Saves(lambda path, text=text: path.write_text(text), "map", None) for text in ("a", "bb"))
    first.autosave()
    second.note_opened(first.autosave_path, None)
    second.autosave()
    first.autosave()
    first.save()
    assert {name: Path(name).read_text() for name in files()} == {
        "map.autosave-1.orbway": "bb",
        "sandbox-1.orbway": "a",
    }


def test_work_whose_folder_has_gone_is_kept_in_the_users_data_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path)
    Path("stick").mkdir()
    with viewing("map.txt", "--save", "stick/game.orbway") as served:
        Path("stick").rmdir()
        build(served, 2)
    assert f"orbway view {tmp_path / 'game.autosave-1.orbway'}" in capsys.readouterr().err
    assert walls(ow.load("game.autosave-1.orbway").world) == [2]


@pytest.mark.parametrize("keep", [Saves.save, Saves.autosave])
def test_a_streamed_raster_outlasts_the_autosave_that_it_is_read_from(keep):
    heights = np.indices((1500, 1500)).sum(axis=0).astype(np.float32) / 64
    np.save("large.npy", heights)
    with viewing("large.npy", "--kind", "heights", "--memory-budget", str(2**24)) as served:
        build(served, 0)
    with viewing("large.autosave-1.orbway", "--memory-budget", str(2**24)) as served:
        assert served.world.is_lazy
        served.ask(lambda: keep(served.sandbox.saves))
        assert served.ask(lambda: served.world.ground((1400, 90))) == heights[90, 1400]
        build(served, 1)
    resumed = ow.load("large.autosave-1.orbway").world
    assert (walls(resumed), resumed.ground((90, 1400))) == ([0, 1], heights[1400, 90])
