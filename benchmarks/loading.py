"""How loading grows with the map, and how quickly the command starts."""

import base64
import multiprocessing
import subprocess
import sys
import tempfile
import time
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

import orbway as ow
from benchmarks.memory import in_new_process, peak_bytes

# The larger has ten times the cells, to within 0.1%.
SMALL, LARGE = 500, 1581
TINY = 32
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


def least_seconds(*jobs):
    """The best time of each job. They take turns, so that a busy moment slows all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(ROUNDS):
        for index, job in enumerate(jobs):
            began = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - began)
    return best


def load_seconds(path):
    began = time.process_time()
    ow.load(path)
    return time.process_time() - began


def first_load_seconds(tiny, *paths):
    """The best time of each load as a process's first large one, which is what a user waits for.

    Loading again in one process would reuse the small map's freed memory, while the large map's goes back to
    the system and has to be paged in anew. `tiny` brings in the imports and the kernels.
    """
    ow.load(tiny)
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        rounds = [[pool.apply(load_seconds, (path,)) for path in paths] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0)


def growth(report, folder):
    for name, write in WRITERS.items():
        paths = [folder / f"{side}-{name}" for side in (TINY, SMALL, LARGE)]
        for path, side in zip(paths, (TINY, SMALL, LARGE), strict=True):
            write(path, side)
        small, large = in_new_process(first_load_seconds, *paths)
        report.row(f"Load {name}, ten times the cells: time", large / small, "×", at_most=12)
        small, large = (peak_bytes(partial(ow.load, path)) for path in paths[1:])
        report.row(f"Load {name}, ten times the cells: memory", large / small, "×", at_most=12)


def start_up(report, folder):
    path = folder / "small.txt"
    path.write_text("\n".join(["." * 64] * 64))
    route = [Path(sys.executable).with_name("orbway"), "route", path, "--from", "0,0", "--to", "63,63", "--algo"]
    commands = ([sys.executable, "-c", "import numba"], [*route, "astar"], [*route, "hpa"])
    numba, *runs = least_seconds(
        *(partial(subprocess.run, words, check=True, capture_output=True) for words in commands)
    )
    for algorithm, seconds in zip(("astar", "hpa"), runs, strict=True):
        report.row(f"Warm orbway route --algo {algorithm}, against importing Numba", seconds / numba, "×", at_most=4)


def run(report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        growth(report, Path(folder))
        start_up(report, Path(folder))
