"""Zones as users name, list and save them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._errors import DamagedStateError, InvalidTypeError, InvalidValueError, UnknownIdError
from orbway.base._saved import State
from orbway.geometry._places import CubeFace, NavNode
from orbway.geometry._shape import Shape
from orbway.store._chunks import ChunkStore
from orbway.store._layout import CHUNK, SIDE, patch_key
from orbway.store._zones import MASK_BYTES, Masks, chunk_corners, masks_to_cells, unpacked

ZONE_KEYS = ("zones.names", "zones.chunks", "zones.masks")
"""In a saved state. A chunk's row is the index of its zone's name, then its first cell's face, u, v and level index."""


class ZoneCells(Mapping[str, list[tuple[int, ...]]]):
    """A world's zones as they were when it was made. It lists a zone's cells only when they are asked for."""

    def __init__(self, store: ChunkStore) -> None:
        self._shape, self._masks = store.shape, {name: dict(masks) for name, masks in sorted(store.zones.masks.items())}

    def __getitem__(self, name: str) -> list[tuple[int, ...]]:
        rows = masks_to_cells(self._shape, _known(self._masks, name)).tolist()
        return [NavNode(CubeFace(row[0]), *row[1:]) if self._shape.is_planet else tuple(row) for row in rows]

    def __contains__(self, name: object) -> bool:
        return name in self._masks

    def __iter__(self) -> Iterator[str]:
        return iter(self._masks)

    def __len__(self) -> int:
        return len(self._masks)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        sizes = {name: int(unpacked(masks.values()).sum()) for name, masks in self._masks.items()}
        return f"<Zones, with their numbers of cells: {sizes}>"


def checked_zone_name(subject: str, name: object) -> str:
    if not (isinstance(name, str) and name):
        raise (InvalidValueError if isinstance(name, str) else InvalidTypeError)(
            subject + f" must be a zone's name, such as 'fire', not {_checks.shown(name)}."
        )
    return str.__str__(name)


def _known(zones: Mapping[str, Masks], name: str) -> Masks:
    if name not in zones:
        others = f"Its zones are {_checks.shown(sorted(zones))}." if zones else "It has none."
        raise UnknownIdError(f"This world has no zone {_checks.shown(name)}. {others}")
    return zones[name]


def remove_zone(store: ChunkStore, name: str, masks: Masks | None) -> None:
    held = _known(store.zones.masks, checked_zone_name("name", name))
    store.write_zone(name, held if masks is None else masks, False)


def zones_state(store: ChunkStore) -> State:
    zones = sorted(store.zones.masks.items())
    if not zones:
        return {}
    rows = [(index, *entry) for index, (_, masks) in enumerate(zones) for entry in sorted(masks.items())]
    indices, chunks = (np.array([row[column] for row in rows], np.int64) for column in (0, 1))
    return {
        "zones.names": [name for name, _ in zones],
        "zones.chunks": np.column_stack([indices, chunk_corners(store.shape, chunks)]),
        "zones.masks": np.frombuffer(bytearray().join(row[2] for row in rows), np.uint8).reshape(-1, MASK_BYTES),
    }


def saved_zones(shape: Shape, state: Mapping[str, Any]) -> dict[str, Masks]:
    """The inverse of `zones_state`."""
    if state.keys().isdisjoint(ZONE_KEYS):
        return {}
    names = _checks.instance("zones.names", _saved.entry(state, "zones.names"), list)
    zones: dict[str, Masks] = {checked_zone_name("each of zones.names", name): {} for name in names}
    chunks = _saved.array(state, "zones.chunks", np.int64, (None, 5), 0)
    masks = list(map(bytes, _saved.array(state, "zones.masks", np.uint8, (len(chunks), MASK_BYTES))))
    indices, face, u, v, level_index = chunks.T
    outside = chunks >= (len(zones), 6 if shape.is_planet else 1, shape.width, shape.height, shape.levels)
    down, across = np.divmod(np.arange(CHUNK), SIDE)
    overhang = (across >= shape.width - u[:, None]) | (down >= shape.height - v[:, None])
    if len(zones) < len(names) or outside.any() or (chunks[:, 2:4] % SIDE).any() or (unpacked(masks) & overhang).any():
        raise DamagedStateError("its zones don't fit this world.")
    numbers = patch_key(shape, face, u, v) * shape.levels + level_index
    for index, number, mask in zip(indices.tolist(), numbers.tolist(), masks, strict=True):
        zones[names[index]][number] = mask
    return zones
