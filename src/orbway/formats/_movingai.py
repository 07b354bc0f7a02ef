"""The Moving AI grid benchmarks: .map files and their .scen lists of queries."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from orbway.base._errors import FormatError, MissingFileError
from orbway.files._files import read_text
from orbway.files._options import WORLD_OPTIONS, Options
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED
from orbway.world._world import World

SIGNATURE = re.compile(r"^\s*type\s+octile", re.IGNORECASE | re.MULTILINE)
_PASSABLE, _IMPASSABLE = ".GS", "@OTW"
_SCENARIO_FIELDS = "bucket, map, width, height, start x and y, goal x and y, and length"
_SCENARIO = re.compile(r"\d+\s+(\S|\S.*?\S)" + r"\s+(\d{1,9})" * 6 + r"\s+(\d{1,15}(?:[.,]\d*)?)")


class Scenario(NamedTuple):
    line: int
    map_name: str
    map_size: tuple[int, int]
    start: tuple[int, int]
    goal: tuple[int, int]
    length: float


def read_map(path: Path, options: Options) -> World:
    options.allow_only(WORLD_OPTIONS | {"encoding"}, "a Moving AI map")
    lines = [line.strip() for line in read_text(path, options).split("\n")]
    start = next((number for number, line in enumerate(lines, 1) if line.lower() == "map"), None)
    if start is None:
        raise FormatError(f"{path} has no line 'map' after its header.")
    width, height = (_dimension(path, lines[:start], name) for name in ("width", "height"))
    options.limit_cells(str(path), width * height)
    rows = [(number, line) for number, line in enumerate(lines[start:], start + 1) if line]
    for number, row in rows:
        if stray := row.lstrip(_PASSABLE + _IMPASSABLE):
            raise FormatError(f"{path}, line {number}: {stray[0]!r} is none of {_PASSABLE + _IMPASSABLE}.")
        if len(row) != width:
            raise FormatError(f"{path}, line {number} has {len(row)} cells, but the header's width is {width}.")
    if len(rows) != height:
        raise FormatError(f"{path} has {len(rows)} rows, but the header's height is {height}.")
    costs = np.full(128, BLOCKED, np.uint8)
    costs[list(_PASSABLE.encode())] = PLAIN_COST
    symbols = np.frombuffer("".join(row for _, row in rows).encode(), np.uint8).reshape(height, width)
    return World.from_costs(costs[symbols], **options.given(WORLD_OPTIONS))


def _dimension(path: Path, header: list[str], name: str) -> int:
    for line in header:
        if found := re.fullmatch(rf"{name}\s+0*([1-9]\d{{0,17}})", line, re.IGNORECASE):
            return int(found[1])
    raise FormatError(f"{path} needs a line such as '{name} 64' in its header.")


def read_scenarios(path: Path, options: Options) -> list[Scenario]:
    scenarios = []
    for number, line in enumerate(read_text(path, options).split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].lower() == "version":
            continue
        found = _SCENARIO.fullmatch(" ".join(fields))
        if found is None:
            raise FormatError(f"{path}, line {number} must hold {_SCENARIO_FIELDS}, split by white space.")
        width, height, *ends = map(int, found.groups()[1:7])
        length = float(found[8].replace(",", "."))
        scenarios.append(Scenario(number, found[1], (width, height), (ends[0], ends[1]), (ends[2], ends[3]), length))
    if not scenarios:
        raise FormatError(f"{path} holds no scenarios.")
    return scenarios


def find_map(scenario_path: Path, map_name: str) -> Path:
    """A scenario's map: beside the file, or by its stated path from one of the folders above."""
    stated = Path(PureWindowsPath(map_name).as_posix())
    candidates = [scenario_path.parent / stated.name, *(folder / stated for folder in scenario_path.absolute().parents)]
    for candidate in candidates:
        if os.path.isfile(candidate):
            return candidate
    raise MissingFileError(f"{scenario_path} is for the map {map_name}, which isn't beside it. Name it with --map.")
