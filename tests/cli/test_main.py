import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import orbway as ow


def in_new_process(arguments, **environment):
    """The command's result, with the heavy packages that it imported on its last line."""
    program = (
        "import sys; from orbway.cli import main; main(sys.argv[1:]);"
        "print(*sorted({'numba', 'rasterio', 'PIL', 'dask', 'rich'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", program, *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)


@pytest.mark.parametrize("arguments", ["--help", "route --help"])
def test_help_does_not_import_numba(arguments):
    *text, imported = in_new_process(arguments).stdout.splitlines()
    assert "route" in "".join(text)
    assert imported == "rich"


def test_a_plain_route_imports_nothing_optional(orbway, yard):
    assert in_new_process(f"route {yard} --from gate --to well --algo astar").stdout.splitlines()[-1] == "numba"


def test_only_the_first_run_says_that_it_is_compiling(orbway, yard, tmp_path):
    # A start outside the map ends the run after the one kernel that makes a world.
    first, second = (
        in_new_process(f"route {yard} --from 9,9 --to well", ORBWAY_CACHE_DIR=str(tmp_path / "cache")) for _ in range(2)
    )
    assert (first.stderr.count("Compiling"), second.stderr.count("Compiling")) == (1, 0)


def test_version_and_bare_command(orbway):
    assert orbway("--version") == (0, f"orbway {ow.__version__}\n", "")
    assert "Usage" in orbway().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fly", "No such command"),
        ("route yard.txt --from 0,0", "--to"),
        ("info yard.txt --cells many", "--cells"),
        ("info yard.txt --colour", "--colour"),
        ("info lost_cost_scale.tif", "lost_cost_scale.tif doesn't exist"),
        ("info yard.txt --radius 5", "--radius doesn't apply to a text map"),
        ("info yard.txt --cell-size -1", "--cell-size must be above 0"),
        ("info yard.txt --levels 1,2", "--levels must"),
        ("info yard.txt --level 3", "--level is 3, and this world has levels 0 to 0"),
        ("info planet --cells 10000000 --plot a.png", "too large to draw"),
        ("info yard.txt --max-cells 3", "raise --max-cells."),
        ("info yard.txt --max-slope 100", "--max-slope must be a finite number from 0 to 90"),
        ("info yard.txt --max-cross -1", "--max-cross must be a finite number from 0 to 90"),
        ("info yard.txt --draft 0", "--draft must be above 0"),
        ("info yard.txt --walker-width 0", "--walker-width"),
        ("info yard.txt --walker-costs mud", "--walker-costs takes pairs"),
        ("info yard.txt --plot a.doc", ".png"),
        ("info colony --radius 5", "--radius doesn't apply to a generated colony"),
        ("info colony --cells 1", "--cells must"),
        ("info faces.npy", "with --radius."),
        ("info faces.npy --radius 9", "Give --cost-scale to multiply"),
        ("info faces.npy --radius 9", "give --kind heights."),
        ("route yard.txt --from 0,0 --to 9,9", "--to (9, 9) is outside this 6 x 2 map"),
        ("route yard.txt --from 0,0 --to barn", "--to 'barn' isn't a place. Give x,y or x,y,level or one of ['gate'"),
        ("route yard.txt --from 0.5,0 --to 1,1", "whole numbers"),
        ("route yard.txt --from nan,0 --to 1,1", "whole numbers"),
        ("route yard.txt --from 0,0,2 --to 1,1", "--from is on level 2"),
        ("route yard.txt --from geo:1,2 --to 1,1", "coordinate system"),
        ("route yard.txt --from 0,0 --to 1,1 --algo dijkstra", "--algo must be one of"),
        ("route yard.txt --from 0,0 --to 1,1 -o nowhere/a.csv", "the folder nowhere doesn't exist"),
    ],
)
def test_bad_input_is_one_line_that_names_flags(orbway, yard, arguments, message):
    np.save("faces.npy", np.full((6, 2, 2), 0.5))
    assert message in orbway(arguments).error


def test_ctrl_c_ends_quietly(orbway, yard, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(ow.Navigator, "route", interrupt)
    assert orbway("route", yard, "--from gate --to well")[:2] == (130, "")


def test_input_that_ends_early_is_not_taken_for_ctrl_c(orbway, yard, monkeypatch):
    def run_out(*_, **__):
        raise EOFError("Ran out of input")

    monkeypatch.setattr(ow.Navigator, "route", run_out)
    result = orbway("route", yard, "--from gate --to well")
    assert result[:2] == (2, "")
    assert "ended too early: Ran out of input" in result.err


@pytest.mark.parametrize(
    "command",
    [
        "route costs.csv --from 0,0 --to 1,0 -o ./costs.csv",
        "route hill.png --costs costs.csv --from 0,0 --to 1,0 -o costs.csv",
        "info hill.png --plot hill.png",
        "matrix costs.csv places.csv -o places.csv",
    ],
)
def test_a_result_is_not_written_over_an_input(orbway, tmp_path, command):
    (tmp_path / "costs.csv").write_text("10,10\n10,10\n")
    (tmp_path / "places.csv").write_text("name,x,y\nA,0,0\n")
    Image.new("L", (2, 2)).save("hill.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "is an input" in orbway(command).error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
