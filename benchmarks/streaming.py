"""A field that is larger than memory, by the command: on threads, and on two Dask workers of which one is killed.

It needs about 13 GB of temporary disk.
"""

import contextlib
import importlib.util
import io
import os
import signal
import tempfile
import threading
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.memory import in_new_process, resident_bytes
from benchmarks.rasters import HUGE, SMALL, TILE, in_fresh_process, write_dem
from benchmarks.report import seconds
from orbway.cli import main

LEAST_BUDGET = 48 << 20
"""So little that the smaller map is streamed too."""


def field(dem, output, *flags):
    with rasterio.open(dem) as file:
        middle = file.width // 2
    arguments = ["field", dem, "--from", f"{middle},{middle}", "--tobler", "-o", dem.with_name(output), *flags]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as notes:
        if main(list(map(str, arguments))):
            raise RuntimeError(notes.getvalue())


def on_two_workers(small, dem, kill_after):
    """Seconds, and the peak bytes of the command, its scheduler and the last workers together."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        flags = "--scheduler", cluster.scheduler_address
        field(small, "dask.tif", *flags)
        victim = min(client.run(os.getpid).values())
        killer = threading.Timer(kill_after, os.kill, (victim, signal.SIGKILL))
        killer.start()
        try:
            taken = seconds(lambda: field(dem, "dask.tif", *flags))
        finally:
            killer.cancel()
        if victim in client.run(os.getpid).values():
            raise RuntimeError("The field was done before its worker was killed.")
        return taken, resident_bytes("VmHWM") + sum(client.run(resident_bytes, "VmHWM").values())


def differences(first, second):
    with rasterio.open(first) as a, rasterio.open(second) as b:
        windows = (((top, min(top + 512, a.height)), (0, a.width)) for top in range(0, a.height, 512))
        return sum(np.count_nonzero(a.read(1, window=window) != b.read(1, window=window)) for window in windows)


def run(report):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, dem, huge = (write_dem(folder / f"{side}.tif", side) for side in (SMALL, TILE, HUGE))
        whole = in_fresh_process(field, small, dem, "whole.tif")[0]
        report.row(f"orbway field over {TILE:,}², held whole, a cell", 1e9 * whole / TILE**2, "ns")
        field(dem, "parts.tif", "--memory-budget", LEAST_BUDGET)
        report.row(
            "  cells that differ when streamed", differences(folder / "whole.tif", folder / "parts.tif"), at_most=0
        )

        def rows(name, taken, peak):
            report.row(name, taken, "s")
            report.row(
                "  its time for a cell, against the whole one's", taken / HUGE**2 / (whole / TILE**2), "×", at_most=3
            )
            report.row("  its peak memory", peak / 1e9, "GB", at_most=2)

        taken, peak, _ = in_fresh_process(field, small, huge, "threads.tif")
        rows(f"The same over {HUGE:,}², streamed", taken, peak)
        if importlib.util.find_spec("distributed") is None:
            print("  Dask is absent, so the run on two workers is skipped")
            return
        rows(
            "The same on two Dask workers, of which one is killed",
            *in_new_process(on_two_workers, small, huge, taken / 3),
        )
        report.row("  cells that differ", differences(folder / "threads.tif", folder / "dask.tif"), at_most=0)
