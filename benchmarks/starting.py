"""How long a first run takes, from the wheel and from source, and whether the wheel's kernels are as fast."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import venv
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np

from benchmarks.loading import least_seconds
from benchmarks.report import Report, seconds

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "70beef9"
GAME = ROOT / ".ci" / "small_game.py"
COMMAND = "from orbway.cli import run_as_program; raise SystemExit(run_as_program())"


def _run(*words: object, cwd: Path = ROOT, **variables: object) -> bytes:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run([*map(str, words)], cwd=cwd, env=environment, check=True, capture_output=True).stdout


def from_the_wheel(report: Report, folder: Path) -> None:
    _run(sys.executable, "-m", "tools.wheel")
    venv.create(folder / "venv", with_pip=True)
    python, home = folder / "venv" / "bin" / "python", folder / "home"
    _run(python, "-m", "pip", "install", max((ROOT / "dist").glob("orbway-*.whl"), key=os.path.getmtime))
    fresh = partial(_run, python, HOME=home, ORBWAY_CACHE_DIR=home)
    numba, game = least_seconds(partial(fresh, "-c", "import numba"), partial(fresh, GAME, "colony"))
    report.row("From the wheel: a colony, a smoothed route and 40 ticks", game, "s")
    report.row("  against importing Numba", game / numba, "×", at_most=5)

    _run(python, "-m", "pip", "install", "scipy")
    local = partial(_run, sys.executable)
    rounds = [[json.loads(run("-m", "benchmarks.workloads")) for run in (fresh, local)] for _ in range(6)]
    assert not home.exists(), "the wheel compiled something"
    for name in rounds[0][0]:
        portable, native = np.min([[times[name] for times in pair] for pair in rounds], axis=0)
        report.row(f"The wheel's time against a local compile's: {name}", portable / native, "×", at_most=1.15)


def from_source(report: Report, folder: Path) -> None:
    with tarfile.open(fileobj=BytesIO(_run("git", "archive", FIRST_RELEASE, "src"))) as archive:
        archive.extractall(folder / "release", filter="data")
    walls = np.random.default_rng(1).random((200, 200)) < 0.15
    walls[:, :3] = walls[:, -3:] = False
    (folder / "map.txt").write_text("\n".join(map("".join, np.where(walls, "#", "."))))
    for words in (["route", "map.txt", "--from", "0,0", "--to", "199,199"], ["demo"]):
        command = partial(_run, sys.executable, "-c", COMMAND, *words, cwd=folder)
        then, now = (
            seconds(partial(command, PYTHONPATH=root / "src", ORBWAY_CACHE_DIR=tempfile.mkdtemp(dir=folder)))
            for root in (folder / "release", ROOT)
        )
        report.row(f"From source, with an empty cache: orbway {words[0]}", now, "s")
        report.row("  against the first release", now / then, "×", at_most=0.6)


def run(report: Report) -> None:
    for measure in (from_the_wheel, from_source):
        with tempfile.TemporaryDirectory() as folder:
            measure(report, Path(folder))
