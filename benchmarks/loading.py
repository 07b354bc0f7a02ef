"""How loading grows with the map, and how quickly the command starts."""

import base64
import subprocess
import sys
import tempfile
import time
import tracemalloc
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

import orbway as ow

# The larger has ten times the cells, to within 0.1%.
SMALL, LARGE = 500, 1581
ROUNDS = 5


def heights_of(side):
    y, x = np.indices((side, side))
    return (1000 + 300 * np.sin(x / 40) * np.cos(y / 55)).astype(np.uint16)


def walls_of(side):
    return np.random.default_rng(0).random((side, side)) < 0.15


def drawing_of(side, wall):
    return "\n".join(map("".join, np.where(walls_of(side), wall, ".").tolist()))


def write_geotiff(path, values, left, top, step):
    height, width = values.shape
    transform = rasterio.Affine(step, 0, left, 0, -step, top)
    with rasterio.open(path, "w", "GTiff", width, height, 1, "EPSG:4326", transform, values.dtype) as dataset:
        dataset.write(values, 1)


def write_tiled(path, side):
    data = base64.b64encode(zlib.compress(walls_of(side).astype("<u4").tobytes())).decode()
    size = f'width="{side}" height="{side}"'
    path.write_text(
        f'<map {size} tilewidth="8" tileheight="8"><layer name="Walls" {size}>'
        '<properties><property name="solid" value="true"/></properties>'
        f'<data encoding="base64" compression="zlib">{data}</data></layer></map>'
    )


def write_ascii(path, side):
    header = f"ncols {side}\nnrows {side}\nxllcorner 0\nyllcorner 0\ncellsize 10"
    np.savetxt(path, heights_of(side), "%d", header=header, comments="")


WRITERS = {
    "global.tif": lambda path, side: write_geotiff(path, np.tile(heights_of(side), 2), -180, 90, 180 / side),
    "region.tif": lambda path, side: write_geotiff(path, heights_of(side), 7, 46, 1 / 3600),
    "heights.asc": write_ascii,
    "heights.png": lambda path, side: Image.fromarray(heights_of(side)).save(path),
    "costs.npy": lambda path, side: np.save(path, np.where(walls_of(side), 0, 10).astype(np.uint8)),
    "costs.csv": lambda path, side: np.savetxt(path, np.where(walls_of(side), 0, 10), "%d", ","),
    "tiled.tmx": write_tiled,
    "octile.map": lambda path, side: path.write_text(
        f"type octile\nheight {side}\nwidth {side}\nmap\n{drawing_of(side, '@')}"
    ),
    "drawing.txt": lambda path, side: path.write_text(drawing_of(side, "#")),
    "saved.orbway": lambda path, side: ow.save(ow.World.flat(side, side, heights=heights_of(side)), path),
}


def least_seconds(clock, *jobs):
    """The best time of each job. They take turns, so that a busy moment slows all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(ROUNDS):
        for index, job in enumerate(jobs):
            began = clock()
            job()
            best[index] = min(best[index], clock() - began)
    return best


def peak_bytes(job):
    """What Python and NumPy allocate at the peak. GDAL's own cache isn't seen."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def growth(report, folder):
    for name, write in WRITERS.items():
        loads = []
        for side in (SMALL, LARGE):
            path = folder / f"{side}-{name}"
            write(path, side)
            loads.append(partial(ow.load, path))
        small, large = least_seconds(time.process_time, *loads)
        report.row(f"Load {name}, 10x the cells: time", large / small, "x", at_most=12)
        small, large = map(peak_bytes, loads)
        report.row(f"Load {name}, 10x the cells: memory", large / small, "x", at_most=12)


def start_up(report, folder):
    path = folder / "small.txt"
    path.write_text("\n".join(["." * 64] * 64))
    route = [Path(sys.executable).with_name("orbway"), "route", path, "--from", "0,0", "--to", "63,63", "--algo"]
    commands = ([sys.executable, "-c", "import numba"], [*route, "astar"], [*route, "hpa"])
    numba, *runs = least_seconds(
        time.perf_counter, *(partial(subprocess.run, words, check=True, capture_output=True) for words in commands)
    )
    for algorithm, seconds in zip(("astar", "hpa"), runs, strict=True):
        report.row(f"Warm orbway route --algo {algorithm}, against importing Numba", seconds / numba, "x", at_most=4)


def run(report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        growth(report, Path(folder))
        start_up(report, Path(folder))
