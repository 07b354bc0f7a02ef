"""Roughness and soaking: a number, rasters, land-cover classes and shapes, each over the last."""

import dataclasses
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._errors import InvalidValueError, OrbwayError
from orbway.cli._features import shapes_on, without_features
from orbway.cli._output import check_inputs
from orbway.cli._values import cost_pairs, numbers
from orbway.cli._world_options import WorldSource
from orbway.cli.flooding._options import FloodOptions
from orbway.files.vector._reading import is_vector_file
from orbway.formats.raster._values import MissingClassesError
from orbway.formats.tables._series import RAIN
from orbway.world._world import World
from orbway.world.shapes._cells import numbers_in, spans_by_feature


class _Kind(NamedTuple):
    usual: float
    least: float
    most: float
    allowed: str
    example: str


_KINDS = {
    "roughness": _Kind(0.03, math.ulp(0), 10, "Manning's n is above 0 and at most 10", "21=0.02,41=0.1"),
    "soak": _Kind(0, 0, RAIN.high, f"soil takes up from 0 to {RAIN.high:,} mm an hour", "21=0,41=25"),
}


class Covering:
    """`name` is "roughness" or "soak"."""

    def __init__(self, name: str, options: FloodOptions) -> None:
        self._flag, self._kind, self._cover = f"--{name}", _KINDS[name], options.cover
        self._base, self._layers = self._kind.usual, list[tuple[str, float | str | None]]()
        """Each file, with the number or the column of its shapes, or None for a raster."""
        for text in getattr(options, name) or []:
            self._add(text)
        flag = f"{self._flag}-table"
        self._table = cost_pairs(flag, getattr(options, f"{name}_table") or [], self._kind.example)
        for key, value in self._table.items():
            self._checked(f"{flag}, for class {key},", math.inf if value is None else value)
        if self._table and options.cover is None:
            raise InvalidValueError(f"{flag} needs --cover, a raster of land-cover classes.")
        check_inputs(self.files)

    @property
    def files(self) -> list[str]:
        return [path for path, _ in self._layers] + ([self._cover] if self._cover else [])

    def on(self, world: World, source: WorldSource) -> float | Floats:
        if not (self._layers or self._table):
            return self._base
        grid = np.full(world.shape, float(self._base))
        if self._table and self._cover:
            grid = self._under_raster(grid, source, self._cover, self._table)
        for path, value in self._layers:
            if value is None:
                grid = self._under_raster(grid, source, path, {})
                continue
            shapes, cells, _ = shapes_on(world, path, source.vector_crs)
            if not isinstance(value, str):
                grid.flat[cells] = value
            elif len(cells):
                values = self._checked(f"{path}: the column {value!r}", numbers_in(shapes, value))
                by_feature = dict(zip(shapes.features.tolist(), values, strict=True))
                for feature, start, stop in np.column_stack(spans_by_feature(world, shapes)).tolist():
                    grid.flat[start:stop] = by_feature[feature]
        return grid

    def _add(self, text: str) -> None:
        path, _, value = text.rpartition("=")
        if (found := numbers(text)) is not None and len(found) == 1:
            self._base = self._checked(self._flag, found[0])
        elif os.path.isfile(text) and not is_vector_file(Path(text)):
            self._layers.append((text, None))
        elif path and value and is_vector_file(Path(path)) and len(found := numbers(value) or []) < 2:
            self._layers.append((path, self._checked(self._flag, found[0]) if found else value))
        else:
            raise InvalidValueError(
                f"{self._flag} must be a number, a raster, or shapes with their number or column, as "
                f"roads.geojson={self._kind.example[3:].partition(',')[0]}, not {text!r}."
            )

    def _checked(self, subject: str, values: Any) -> Any:
        given = np.asarray(values)
        if (wrong := ~((given >= self._kind.least) & (given <= self._kind.most))).any():
            raise InvalidValueError(f"{subject} has {given[wrong][0]:g}, but {self._kind.allowed}.")
        return values

    def _under_raster(self, grid: Floats, source: WorldSource, path: str, table: dict[str, Any]) -> Floats:
        """A raster of friction is laid over the heights in just the way that this one needs, but can't hold 0."""
        may_be_zero, tiny = self._kind.least == 0, 1e-12
        over = dataclasses.replace(
            without_features(source),
            friction=path,
            friction_table=[f"{key}={value or tiny}" for key, value in table.items()],
            friction_nodata=0 if may_be_zero and not table else None,
        )
        try:
            values: Floats = over.load_world(shares_encoding=True).friction()
        except MissingClassesError as error:
            listed = ", ".join(f"{key:g}" for key in error.classes[:12])
            raise InvalidValueError(f"{self._flag}-table has no number for class {listed} of {path}.") from error
        except OrbwayError as error:
            flag = "--cover" if table else self._flag
            raise InvalidValueError(f"{flag} {path} can't be laid over the heights: {error}") from error
        values = np.where(np.isfinite(values), values, 0 if may_be_zero and not table else grid)
        self._checked(f"{self._flag} {path}", values)
        return np.where(values < 2 * tiny, 0, values) if may_be_zero else values
