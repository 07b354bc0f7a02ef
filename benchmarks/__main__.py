"""Runs the benchmarks that are named, or all, and prints each figure beside its target."""

import argparse
import importlib
import os
import platform

from benchmarks.report import Report
from benchmarks.terrain import DATA

PARTS = (
    "games",
    "any_angle",
    "astar",
    "hierarchy",
    "families",
    "fields",
    "edits",
    "calls",
    "voxels",
    "planets",
    "journeys",
    "water",
    "flood",
    "evacuation",
    "crowds",
    "bodies",
    "arrivals",
    "snapshots",
    "loading",
    "rasters",
    "streaming",
    "sight",
    "starting",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores")
    print("Real maps" if DATA.is_dir() else "The real maps are absent, so generated ones stand in")
    report = Report()
    report.row("W: w9-pathfinding's A*, long routes at 512²", report.W * 1000, "ms")
    for part in parts:
        print(f"\n{part}")
        importlib.import_module(f"benchmarks.{part}").run(report)
    print(f"\n{len(report.missed)} of {report.targets} targets missed", *report.missed, sep="\n  ")


if __name__ == "__main__":
    main()
