"""A lazy world as the page holds it: square sheets of samples, at every spacing from one cell up.

A sheet is drawn from the world's source, which loads nothing, and then takes in the few patches that were edited. So
looking round neither fills the world's memory nor drives the movers' land out of it.
"""

import time
import zlib
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.base._errors import InvalidValueError, OrbwayError
from orbway.geometry._cubesphere import cells_to_directions, directions_to_cells
from orbway.geometry._shape import Shape
from orbway.store._layout import CHUNK, patch_key, place_in_patch
from orbway.store._sources import Contents
from orbway.store._tiles import AIR
from orbway.viewer._overlays import Overlays
from orbway.viewer._packing import OVERLAY_SHIFT, ZONE_SHIFT, Cells, Packer
from orbway.world._core import core_of
from orbway.world._world import World

SIDE = 63
"""Samples across a sheet, without its rim of one. With its two edges, that is the 64 quads of the page's mesh."""
MOST_WATCHED = 400
_ROW = SIDE + 2
_MOST_KEPT = 1024
_SHARE_OF_TIME, _LONGEST_TURN = 0.3, 0.4
"""Drawing sheets may take this share of the time since it last did, and so many seconds at once."""
_THIN_THINGS_UP_TO = 8
"""Up to this stride, a wall or a road that runs between the samples still shows."""


class Place(NamedTuple):
    """Sample (i, j) of a sheet is the middle one of the `stride`² cells from (u + i × stride, v + j × stride)."""

    face: int
    u: int
    v: int
    stride: int
    level: int
    """That at which a voxel world is cut open. Any other world's sheets hold all levels, and have 0."""


Watched = dict[Place, int]
"""The sheets that a tab wants, the most urgent first, each with the checksum of the copy that it has."""


def coarsest_stride(shape: Shape) -> int:
    """That at which one sheet covers a face."""
    return 1 << ((max(shape.width, shape.height) - 1) // SIDE).bit_length()


def sampled_indices(shape: Shape, place: Place) -> tuple[Ints, Ints, Ints]:
    """The face, u and v of a sheet's samples. Past its face, they repeat the first that lies beyond the edge."""
    offsets, stride = np.arange(-1, SIDE + 1) * place.stride + place.stride // 2, place.stride
    u, v = (
        np.minimum(first + offsets, -(-size // stride) * stride + stride // 2)
        for first, size in ((place.u, shape.width), (place.v, shape.height))
    )
    u, v, face = np.tile(u, _ROW), np.repeat(v, _ROW), np.full(_ROW**2, place.face)
    if not shape.is_planet:
        return face, np.clip(u, 0, shape.width - 1), np.clip(v, 0, shape.height - 1)
    off = (np.minimum(u, v) < 0) | (np.maximum(u, v) >= shape.width)
    face[off], u[off], v[off] = directions_to_cells(
        cells_to_directions(face[off], u[off], v[off], shape.width), shape.width
    )
    return face, u, v


@dataclass
class _Sheet:
    source: Future[Any]
    moment: object = None
    """The state of the world that the rest shows."""
    made_at: float = 0.0
    arrays: tuple[Array, ...] = ()
    overlay: str = "none"
    checksum: int = 0


class Pyramid:
    """The source is read on a thread of its own, as a coarse sheet of a raster may take seconds."""

    _ARRAYS: tuple[str, ...] = ("ground", "cells", "depth")

    def __init__(self, world: World, packer: Packer, overlays: Overlays) -> None:
        self._core, self._store, self._packer, self._overlays = core_of(world), core_of(world).store, packer, overlays
        self._sheets: dict[Place, _Sheet] = {}
        """Those longest unwatched first."""
        self._rested_from = time.monotonic()
        self._reader = ThreadPoolExecutor(1, "orbway-sheets")

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)

    def nothing_sent(self) -> Watched:
        return {}

    def watch(self, rows: Ints, level: int) -> Watched:
        """From a tab's rows of a place and a checksum. What nobody waits for any more isn't read."""
        shape, (face, u, v, stride, _) = self._store.shape, rows.T
        exists = (face < (6 if shape.is_planet else 1)) & (u < shape.width) & (v < shape.height)
        if not (exists & (stride > 0) & (stride <= coarsest_stride(shape))).all():
            raise InvalidValueError("sheets lists one that this world doesn't have.")
        watched = {Place._make([*place, level]): checksum for *place, checksum in rows.tolist()}
        for place in [place for place, sheet in self._sheets.items() if sheet.source.cancel()]:
            del self._sheets[place]
        self._fetch(watched)
        return watched

    def news(self, watched: Watched) -> tuple[dict[str, Any], dict[str, Array]]:
        """For a frame: the watched sheets that are ready and differ from the tab's, and the trouble with any."""
        sheets = self._fetch(watched)
        header = self._refresh(sheets)
        news = {place: sheet for place, sheet in sheets.items() if sheet.arrays and sheet.checksum != watched[place]}
        if not news:
            return header, {}
        watched.update({place: sheet.checksum for place, sheet in news.items()})
        parts = map(np.stack, zip(*(sheet.arrays for sheet in news.values()), strict=True))
        header["sheets"] = [[*place[:-1], sheet.checksum, sheet.overlay] for place, sheet in news.items()]
        return header, dict(zip(self._ARRAYS, parts, strict=True))

    def _refresh(self, sheets: Mapping[Place, _Sheet]) -> dict[str, Any]:
        """Draw those that are out of date, the oldest first, for as long as there is time."""
        moment, header, now = self._moment(), {}, time.monotonic()
        stale = [place for place, sheet in sheets.items() if sheet.source.done() and sheet.moment != moment]
        deadline = now + min(_SHARE_OF_TIME * (now - self._rested_from), _LONGEST_TURN)
        for place in sorted(stale, key=lambda place: sheets[place].made_at):
            sheet = sheets[place]
            sheet.moment, sheet.made_at, sheet.overlay = moment, time.monotonic(), self._overlays.name
            try:
                sheet.arrays = self._drawn(place, sheet.source.result())
            except OrbwayError as error:
                header["trouble"], hole = str(error), Contents(np.full(_ROW**2, np.nan))
                sheet.arrays = self._untouched(place, hole if sheet.source.exception() else sheet.source.result())
            sheet.checksum = 1 + zlib.crc32(b"".join([sheet.overlay.encode(), *map(bytes, sheet.arrays)]))
            if time.monotonic() > deadline:
                break
        self._rested_from = time.monotonic()
        return header

    def _fetch(self, places: Mapping[Place, object]) -> dict[Place, _Sheet]:
        for place in places:
            known = self._sheets.pop(place, None)
            self._sheets[place] = known or _Sheet(self._reader.submit(self._sample, place))
        found = {place: self._sheets[place] for place in places}
        for place in list(self._sheets)[:-_MOST_KEPT]:
            self._sheets.pop(place).source.cancel()
        return found

    def _sample(self, place: Place) -> Any:
        return self._store.sample(*sampled_indices(self._store.shape, place))

    def _moment(self) -> object:
        """Differs whenever a sheet may."""
        water, weather = self._core.water, self._core.climate.open_land[0, ::2].tolist()
        return self._store.version, water.clock, dict(water.ledger), weather, self._overlays.revision()

    def _untouched(self, place: Place, source: Any) -> tuple[Array, ...]:
        """The ground by sample, and the cells and their depths by level and sample."""
        indices = sampled_indices(self._store.shape, place)
        return np.array(source.ground, np.float32), *self._packer.untouched(source, *indices)

    def _drawn(self, place: Place, source: Any) -> tuple[Array, ...]:
        (ground, packed, depth), indices = self._untouched(place, source), sampled_indices(self._store.shape, place)
        self._lay_edits(place, indices, ground, Cells(packed, depth))
        self._lay_zones(indices, packed)
        if place.stride == 1 and self._overlays.name != "none":
            self._store.begin_use()
            values = self._overlays.values_at(self._nodes_over(self._store.columns_at(*indices)))
            packed |= values.reshape(packed.shape).astype(np.uint32) << OVERLAY_SHIFT
        return ground, packed, depth

    def _lay_edits(self, place: Place, indices: tuple[Ints, Ints, Ints], ground: Array, cells: Cells) -> None:
        store = self._store

        def lay(samples: Ints, columns: Ints) -> None:
            ground[samples] = store.ground[columns]
            for own, true in zip(cells, self._packer.cells(self._nodes_over(columns)), strict=True):
                own[:, samples] = true.reshape(len(own), -1)

        if not store.pinned.any():
            return
        slots = store.slots.find(patch_key(store.shape, *indices))
        edited = np.flatnonzero((slots >= 0) & store.pinned[slots])
        lay(edited, slots[edited] * CHUNK + place_in_patch(*indices[1:])[edited])
        if 1 < place.stride <= _THIN_THINGS_UP_TO:
            lay(*self._built_columns(place))

    def _built_columns(self, place: Place) -> tuple[Ints, Ints]:
        """The samples that stand for edited columns with something on the ground, and those columns."""
        store, patches = self._store, np.flatnonzero(self._store.pinned)
        corners, span = store.layout.corner[patches], SIDE * place.stride
        is_near = (np.abs(corners[:, 1:] - (place.u + span // 2, place.v + span // 2)) < span).all(axis=1)
        columns = (patches[is_near & (corners[:, 0] == place.face), None] * CHUNK + np.arange(CHUNK)).ravel()
        columns = columns[store.terrain.tile[columns + store.first_node(0)] != AIR]
        _, u, v = store.indices_of(columns)
        i, j = (u - place.u) // place.stride + 1, (v - place.v) // place.stride + 1
        inside = (np.minimum(i, j) >= 0) & (np.maximum(i, j) < _ROW)
        return (j * _ROW + i)[inside], columns[inside]

    def _lay_zones(self, indices: tuple[Ints, Ints, Ints], levels: Array) -> None:
        shape = self._store.shape
        if self._store.zones.masks:
            keys, rows = np.unique(patch_key(shape, *indices), return_inverse=True)
            for level_index, packed in enumerate(levels):
                kinds = self._packer.zones(keys * shape.levels + level_index)
                packed |= kinds[rows, place_in_patch(*indices[1:])].astype(np.uint32) << ZONE_SHIFT

    def _nodes_over(self, columns: Ints) -> Ints:
        """Those of every level, level by level."""
        return (np.arange(self._store.shape.levels)[:, None] * self._store.columns + columns).ravel()
