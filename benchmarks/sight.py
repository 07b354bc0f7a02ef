"""Viewsheds against GRASS's r.viewshed, and a tile map's field of view against tcod's."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import rasterio

import orbway as ow
from benchmarks import terrain
from benchmarks.rasters import write_dem
from benchmarks.report import seconds, side_by_side

SIDE, RADIUS = 2048, 10


def overlap(ours, theirs):
    """The cells that both see, as a share of those that either does."""
    return (ours & theirs).sum() / (ours | theirs).sum()


def grass_viewshed(path, cell, height):
    """Its mask, and the seconds of r.viewshed alone, which has room to work in memory."""
    with rasterio.open(path) as file:
        x, y = file.xy(cell[1], cell[0])
    script = (
        f"r.in.gdal {path} output=dem && g.region raster=dem && date +%s.%N > times && "
        f"r.viewshed -c -b dem output=seen coordinates={x},{y} observer_elevation={height} memory=3000 && "
        "date +%s.%N >> times && r.out.gdal -c seen output=seen.tif"
    )
    with tempfile.TemporaryDirectory() as folder:
        command = ["grass", "-c", path, Path(folder, "project"), "--exec", "sh", "-c", script]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        with rasterio.open(Path(folder, "seen.tif")) as file:
            return file.read(1) == 1, np.ptp(np.loadtxt(Path(folder, "times")))


def _against_grass(report, path, name, cell, height):
    def from_file_to_file():
        world = ow.load(path)
        ow.save(world.viewshed(cell, height, threads=1), path.with_name("seen.tif"), like=world)

    ours = min(seconds(from_file_to_file) for _ in range(2))
    report.row(f"Load {SIDE:,}², a viewshed from {name} on one thread, and a GeoTIFF", ours, "s")
    if shutil.which("grass"):
        seen, theirs = grass_viewshed(path, cell, height)
        report.row("  its speed against r.viewshed's", theirs / ours, "×", at_least=5)
        report.row("  their overlap", 100 * overlap(ow.load(path).viewshed(cell, height), seen), "%", at_least=95)


def _against_tcod(report, name, world):
    import tcod

    is_open = world.move_cost() > 0
    floors = np.argwhere(is_open)
    eyes = np.random.default_rng(0).permutation(floors)[:300].tolist()

    def by_tcod(y, x):
        """Only the square round the eye, since it copies all that it is given."""
        top, left = max(y - RADIUS, 0), max(x - RADIUS, 0)
        square = is_open[top : y + RADIUS + 1, left : x + RADIUS + 1]
        tcod.map.compute_fov(square, (y - top, x - left), RADIUS, True, tcod.constants.FOV_SYMMETRIC_SHADOWCAST)

    ours, theirs = side_by_side([lambda y, x: world.viewshed((x, y), radius=RADIUS), by_tcod], eyes, passes=15)
    report.row(f"A field of view of radius {RADIUS} on {name}", ours * 1e6, "µs")
    report.row("  its time against tcod's symmetric shadowcasting", ours / theirs, "×", at_most=3)
    rows, columns = np.transpose(eyes)
    views = np.array([world.viewshed((x, y))[rows, columns] for y, x in eyes])
    report.row("  pairs of cells of which only one sees the other", (views != views.T).sum(), at_most=0)


def run(report):
    _against_tcod(
        report,
        "80 × 50 cells with pillars",
        ow.World.from_costs(10 * (np.random.default_rng(0).random((50, 80)) > 0.08)),
    )
    _against_tcod(report, "256² cells", ow.World.from_costs(terrain.costs(256)))
    with tempfile.TemporaryDirectory() as folder:
        path = write_dem(Path(folder, "dem.tif"), SIDE)
        middle = ow.load(path).ground()[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4]
        y, x = (int(index) + SIDE // 4 for index in np.unravel_index(middle.argmax(), middle.shape))
        _against_grass(report, path, "the middle", (SIDE // 2, SIDE // 2), 1.7)
        _against_grass(report, path, "a summit's mast", (x, y), 30)
    planet = terrain.mars(256)
    planet.viewshed((0, 0, 0), radius=0)
    report.row(
        "A viewshed of Mars at 256, from 400 km up", seconds(lambda: planet.viewshed((4, 9, 9), 4e5, threads=1)), "s"
    )
