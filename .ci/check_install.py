"""Runs the installed `orbway` command as a user would. The arguments name the checks."""

import re
import signal
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import numpy as np

import orbway

COMMAND = str(Path(sys.executable).with_name("orbway"))
CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGE = Path(orbway.__file__).parent


def demo(folder: Path) -> None:
    subprocess.run([COMMAND, "demo"], cwd=folder, check=True, timeout=900)
    assert list(folder.rglob("*.png")), "the demo wrote no picture"


def view(folder: Path) -> None:
    arguments = [COMMAND, "view", "--port", "0", "--no-browser"]
    # A shell starts background jobs with Ctrl-C ignored, and children inherit that unless a handler is set.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://127\.0\.0\.1:\S+", line)))
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=300) as page:
                assert b"<canvas" in page.read()
            server.send_signal(signal.SIGINT)
            assert server.wait(300) == 0
        finally:
            server.kill()


def extras(folder: Path) -> None:
    (folder / "heights.tif").write_bytes(b"II*\0")
    result = subprocess.run([COMMAND, "info", "heights.tif"], cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 2, result
    assert "[geo]" in result.stderr, result


def write_maps(folder: Path) -> None:
    import pyogrio.raw
    import rasterio
    import shapely

    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.001, 0, 10, 0, -0.001, 45)}
    with rasterio.open(folder / "level.tif", "w", "GTiff", 20, 20, 1, dtype="float32", **place) as file:
        file.write(np.full((1, 20, 20), 7, np.float32))
    wells = shapely.to_wkb([shapely.Point(10.01, 44.99)])
    pyogrio.raw.write(str(folder / "well.gpkg"), wells, [], [], geometry_type="Point", crs="EPSG:4326")


def frozen(folder: Path) -> None:
    build = [sys.executable, "-m", "PyInstaller", "--log-level=ERROR", CHECKOUT / ".ci" / "small_game.py"]
    subprocess.run(build, cwd=folder, check=True, timeout=900)
    moved, home = (folder / "dist" / "small_game").rename(folder / "another place"), folder / "home"
    home.mkdir(0o555)
    write_maps(folder)
    result = subprocess.run(
        [moved / "small_game"], cwd=folder, env={"HOME": str(home)}, capture_output=True, text=True, timeout=300
    )
    assert re.fullmatch(r"FOUND with \d+ waypoints, at tick 40\nFOUND at 7 m, in 1 place\n", result.stdout), result
    # Root can write there, and would have if anything had been compiled.
    assert not list(home.iterdir())


def study(folder: Path) -> None:
    subprocess.run([sys.executable, CHECKOUT / "examples" / "hiking.py"], cwd=folder, check=True, timeout=900)
    assert (folder / "hours.tif").is_file()


def installed_files() -> set[Path]:
    return {path for path in PACKAGE.rglob("*") if path.is_file() and path.suffix != ".pyc"}


if __name__ == "__main__":
    before = installed_files()
    assert PACKAGE / "py.typed" in before
    assert Path(sys.prefix).resolve() in PACKAGE.resolve().parents
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            {check.__name__: check for check in (demo, view, extras, frozen, study)}[name](Path(scratch))
    # Root can write to a read-only folder, so this shows that nothing needs to.
    assert installed_files() == before
