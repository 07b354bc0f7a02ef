"""Large elevation rasters from the file to the answer, against GRASS's r.walk."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio

import orbway as ow
from benchmarks.memory import in_new_process, resident_bytes
from benchmarks.report import seconds

SMALL, TILE, HUGE = 600, 3600, 20_000
CELL, LEFT, TOP = 30, 200_000, 5_000_000
HIKER = ow.Walker(slope_cost="tobler")


def relief(rows, side):
    """Rows of a range of mountains: seven octaves of smooth noise, from 15 km across down to 240 m."""
    heights = np.full((len(rows), side), 1500, np.float32)
    for octave in range(7):
        span = 512 >> octave
        lattice = np.random.default_rng(octave).standard_normal((side // span + 2,) * 2, np.float32)
        (top, down), (left, across) = (np.divmod(np.array(at, np.float32) / span, 1) for at in (rows, range(side)))
        top, left = top.astype(int), left.astype(int)
        down, across = (share * share * (3 - 2 * share) for share in (down[:, None], across))
        lines = lattice[top] * (1 - down) + lattice[top + 1] * down
        heights += 450 * 0.45**octave * (lines[:, left] * (1 - across) + lines[:, left + 1] * across)
    return heights


def write_dem(path, side):
    transform = rasterio.Affine(CELL, 0, LEFT, 0, -CELL, TOP)
    with rasterio.open(path, "w", "GTiff", side, side, 1, "EPSG:32613", transform, "float32", tiled=True) as dataset:
        for top in range(0, side, 512):
            rows = range(side)[top : top + 512]
            dataset.write(relief(rows, side), 1, window=((rows.start, rows.stop), (0, side)))
    return path


def field(path):
    world = ow.load(path)
    middle = world.shape[0] // 2
    ow.save(ow.Navigator(world, HIKER).cost_field((middle, middle)), path.with_name("field.tif"))


def route(path, share, algorithm="astar"):
    """Across a share of the map, round its middle."""
    world = ow.load(path)
    side = world.shape[0]
    length = max(round(share * side), 10)
    x, y = (side - length) // 2, side // 2 - length // 4
    found = ow.Navigator(world, HIKER).route((x, y), (x + length, y + length // 2), algorithm=algorithm)
    if not found:
        raise RuntimeError(f"The route on {path.name} ended as {found.status}.")


def measure(work, small, path, arguments):
    work(small, *arguments)
    before, began = resident_bytes("VmRSS"), time.perf_counter()
    work(path, *arguments)
    return time.perf_counter() - began, resident_bytes("VmHWM"), before


def in_fresh_process(work, small, path, *arguments):
    """Seconds, peak bytes, and the bytes held beforehand. A run on the `small` map has loaded the kernels."""
    # This compiles them if need be, which would count toward the peak.
    work(small, *arguments)
    return in_new_process(measure, work, small, path, arguments)


def r_walk_seconds(dem):
    """Import, r.walk and export, without the time that GRASS takes to start."""
    middle = (TILE // 2 + 0.5) * CELL
    script = f"""set -e
        r.in.gdal input=dem.tif output=dem
        g.region raster=dem
        r.mapcalc "friction = 0"
        r.walk elevation=dem friction=friction output=cost start_coordinates={LEFT + middle},{TOP - middle} memory=2000
        r.out.gdal -c input=cost output=grass.tif
    """

    def session(commands):
        command = ["grass", "--tmp-location", dem.name, "--exec", "sh", "-c", commands]
        return seconds(lambda: subprocess.run(command, cwd=dem.parent, check=True, capture_output=True))

    return session(script) - session("true")


def against_grass(report, small, dem):
    whole, peak, before = in_fresh_process(field, small, dem)
    short, by_astar, by_hpa = (
        in_fresh_process(route, small, dem, *arguments)[0] for arguments in ((0,), (0.8,), (0.8, "hpa"))
    )
    report.row("Load 3,600², a whole Tobler field and a GeoTIFF", whole, "s")
    report.row("  the process's peak memory, a cell", peak / TILE**2, "bytes", at_most=40)
    report.row("  without Python and its libraries", (peak - before) / TILE**2, "bytes")
    report.row("Load 3,600² and an 11-cell route", short, "s")
    report.row("Load 3,600² and the first long route by A*", by_astar, "s")
    report.row("  by HPA*, against that", by_hpa / by_astar, "×", at_most=3)
    if shutil.which("grass") is None:
        print("  GRASS is absent, so the comparison with r.walk is skipped")
        return
    grass = r_walk_seconds(dem)
    report.row("GRASS: import, r.walk and export", grass, "s")
    report.row("  the field, against that", whole / grass, "×", at_most=0.5)
    report.row("  the 11-cell route, against that", short / grass, "×", at_most=0.1)


def run(report):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_dem(folder / "small.tif", SMALL)
        against_grass(report, small, write_dem(folder / "dem.tif", TILE))
        taken, peak, _ = in_fresh_process(route, small, write_dem(folder / "huge.tif", HUGE), 2000 / HUGE)
        report.row("Load a tiled 20,000² GeoTIFF and a route of 2,000 cells", taken, "s")
        report.row("  the process's peak memory", peak / 1e9, "GB", at_most=2)
