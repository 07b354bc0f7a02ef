"""Why a ramp or a ladder leads nowhere, which can't be seen by looking at it."""

import numpy as np

from orbway.routing._navigator import Navigator
from orbway.store._layout import NO_COLUMN
from orbway.store._tiles import FIRST_RAMP, Tile
from orbway.world._core import core_of

_COVERS = (Tile.FLOOR, Tile.SOIL, Tile.ROCK, Tile.WALL)


def dead_end(navigator: Navigator, node: int) -> tuple[str, str] | None:
    """The kind and the fault of one that is in a cell, or of a ramp that the cell covers."""
    store = core_of(navigator.world).store
    tiles, below, above = store.terrain.tile, node - store.columns, node + store.columns
    if tiles[node] in _COVERS and below >= 0 and tiles[below] >= FIRST_RAMP:
        return "Ramp", "the one below is shut by this cell, and needs an opening here"
    if tiles[node] == Tile.LADDER:
        is_joined = any(0 <= other < store.nodes and tiles[other] == Tile.LADDER for other in (below, above))
        return None if is_joined else ("Ladder", "leads nowhere: it needs another above it")
    if tiles[node] < FIRST_RAMP:
        return None
    if above >= store.nodes:
        return "Ramp", "leads nowhere: there is no level above"
    if tiles[above] in _COVERS:
        return "Ramp", f"leads nowhere: the {Tile(tiles[above]).name.lower()} over it leaves no opening"
    column = node % store.columns
    store.surround(np.array([column]))
    high_side = int(store.neighbors_of(np.array([column]))[0, tiles[node] - FIRST_RAMP])
    if high_side == NO_COLUMN:
        return "Ramp", "leads off the map"
    obstacle = navigator.why_blocked(store.cells_of(np.array(above - column + high_side)))
    return ("Ramp", f"leads nowhere: its top is blocked by {obstacle}") if obstacle else None
