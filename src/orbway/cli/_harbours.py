"""Snapping a boat's places to one body of water, since the nearest to a port is often a lagoon or a cut-off bay."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from orbway.base._errors import LimitError
from orbway.cli._output import metres, note
from orbway.cli._places import Cell, NamedCell, PlaceOptions, _distance, describe_cell

if TYPE_CHECKING:
    from orbway.routing._navigator import Navigator

_OPEN_WATER = 200
"""Water on which a boat can go half of so many cells is no pocket."""
_MOST_POCKETS = 12


def settled_together(
    placing: PlaceOptions, navigator: "Navigator", places: Sequence[NamedCell], are_stops: bool = True
) -> list[NamedCell]:
    """As `PlaceOptions.settled`, but a boat's places snap to the water that moves them least in all.

    Unless they `are_stops` of one route, a place stays on water that it shares with another.
    """
    world, moves = navigator.world, {}
    if navigator.walker.boat and placing._snaps:
        # An area that holds water stays, and stands for the water in its middle.
        stays = [place.area is not None and bool(navigator.is_walkable(place.area).any()) for place in places]
        ends = [placing.settled(navigator, place) if stay else place for place, stay in zip(places, stays, strict=True)]
        moves = _moves(navigator, ends, [0 if stay else placing.snap_distance for stay in stays], are_stops)
    settled = []
    for index, place in enumerate(places):
        if (cell := moves.get(index)) is None:
            settled.append(placing.settled(navigator, place, not are_stops))
            continue
        far, there = metres(_distance(world, place, cell)), describe_cell(world, cell)
        note(f"{place.subject} is by water that is cut off from the other places, and moves {far} to {there}.")
        settled.append(place._replace(cell=cell, area=None))
    return settled


def _moves(
    navigator: "Navigator", places: list[NamedCell], limits: list[float | None], are_stops: bool
) -> dict[int, Cell]:
    """By index, for those whose nearest water won't do. `limits` are the metres that each may move."""
    cells = [place.cell for place in places]
    found = {index: navigator.snap(cell, max_distance=limits[index]) for index, cell in enumerate(cells)}
    nearest = {index: tuple(map(int, cell)) for index, cell in found.items() if cell is not None}
    bodies: dict[Cell, list[int]] = {}
    for index, cell in nearest.items():
        bodies.setdefault(next((body for body in bodies if _are_joined(navigator, cell, body)), cell), []).append(index)
    if len(bodies) < 2:
        return {}
    movable = [index for members in bodies.values() if are_stops or len(members) == 1 for index in members]
    waters = {index: _waters_near(navigator, cells[index], nearest[index], limits[index]) for index in movable}
    choices = dict.fromkeys([*sorted(bodies, key=lambda body: -len(bodies[body])), *itertools.chain(*waters.values())])
    best: dict[int, Cell] = {}
    least = (math.inf, math.inf)
    for body in choices:
        ends, missed, total = {}, 0, 0.0
        for index in movable:
            end = _closest_on(navigator, body, cells[index], waters[index])
            far = math.inf if end is None else _distance(navigator.world, places[index], end)
            if end is None or ((most := limits[index]) is not None and far > most):
                missed += 1
            else:
                ends[index], total = end, total + far
            if (missed, total) >= least:
                break
        else:
            is_shared = len(ends) > 1 or len(bodies.get(body, ())) > 1
            if not (are_stops and missed) and is_shared:
                best, least = ends, (missed, total)
    return {index: end for index, end in best.items() if end != nearest[index]}


def _are_joined(navigator: "Navigator", a: Cell, b: Cell) -> bool:
    """Those that are too far apart to tell may be."""
    try:
        return navigator.reachable(a, b)
    except LimitError:
        return True


def _waters_near(navigator: "Navigator", place: Cell, nearest: Cell, most: float | None) -> list[Cell]:
    """The nearest cell of each pocket of water, by distance, up to the first open water."""
    import numpy as np

    waters, pockets, reach = [nearest], [], _OPEN_WATER * navigator.world.cell_size
    while len(waters) < _MOST_POCKETS:
        field = navigator.cost_field(waters[-1], reach)
        pockets.append(field.cells)
        if field.cost_at(pockets[-1]).max() > reach / 2:
            break
        if (cell := navigator.snap(place, max_distance=most, blocked=np.concatenate(pockets))) is None:
            break
        waters.append(tuple(map(int, cell)))
    return waters


def _closest_on(navigator: "Navigator", body: Cell, place: Cell, waters: list[Cell]) -> Cell | None:
    """The closest cell to `place` on the water that holds `body`."""
    for cell in (cell for cell in waters if _are_joined(navigator, cell, body)):
        return cell
    way = navigator.route(body, place, partial=True).cells
    return tuple(way[-1].tolist()) if len(way) else None
