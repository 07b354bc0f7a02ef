"""What the page says about the cell under the pointer."""

import math
from typing import Any

import numpy as np

from orbway.routing._navigator import Navigator
from orbway.routing._walker import penalties_of
from orbway.simulation._simulation import Simulation
from orbway.store._tiles import Tile
from orbway.viewer._stairs import dead_end
from orbway.viewer._strokes import Zone
from orbway.world._core import core_of
from orbway.world._cost import stands_on_soil


def _cost_parts(navigator: Navigator, node: int) -> list[tuple[str, int]]:
    """Each thing in a walkable cell that has a cost."""
    terrain, table = core_of(navigator.world).store.terrain, navigator._cache.tables.rules.table
    tile = Tile(terrain.tile[node])
    name = "plain ground" if tile == Tile.AIR else tile.name.lower().split("_")[0]
    parts = [
        ("the map's cost", terrain.base_cost[node]) if terrain.base_cost[node] else (name, table.tile[tile]),
        (f"water (level {terrain.water_level[node]})", table.water[terrain.water_level[node]]),
        (f"snow (level {terrain.snow[node]})", table.snow[terrain.snow[node]]),
        ("mud", table.wetness[terrain.wetness[node]] * stands_on_soil(terrain, node)),
    ]
    return [(cause, int(cost)) for cause, cost in parts if cost]


def current_at(sim: Simulation, node: int) -> float | None:
    """The water's speed in metres a second, which it has only when it runs in real time."""
    if sim.flow != "manning":
        return None
    return float(np.linalg.norm(sim.water.velocity(core_of(sim.world).store.cells_of(np.array(node)))))


def describe_cell(navigator: Navigator, node: int) -> dict[str, Any]:
    world = navigator.world
    cell = core_of(world).store.cells_of(np.array(node)).tolist()
    georeference = core_of(world).addressing.georeference
    located = world.is_planet or (georeference is not None and georeference.geographic_crs)
    ground, slope = world.ground(cell), world.slope(cell, rule=navigator.walker.slope_rule)
    water = core_of(world).water
    sides = ("−v", "+u", "+v", "−u") if world.is_planet else ("north", "east", "south", "west")
    zones = [name for name in world.zones if Zone(world, name).read(np.array([node]))[0]]
    factors = [(name, factor) for name, factor in penalties_of(navigator.walker).items() if name in zones]
    return {
        "cell": cell,
        "latlon": list(world.latlon(cell)) if located else None,
        "names": [name for name, place in world.places.items() if list(place) == cell],
        "height": None if math.isnan(ground) else ground + cell[-1] * world.level_height,
        "slope": None if math.isnan(slope) else math.degrees(slope),
        "water": world.water_depth(cell),
        "cost": navigator._cell_costs(cell),
        "friction": world.friction(cell),
        "fences": [side for bit, side in enumerate(sides) if core_of(world).store.terrain.fence[node] >> bit & 1],
        "parts": _cost_parts(navigator, node),
        "zones": zones,
        "penalty": max(factors, key=lambda pair: pair[1], default=None),
        "deadEnd": dead_end(navigator, node),
        "taps": [kind for kind, taps in (("spring", water.springs), ("drain", water.drains)) if node in taps],
        "blocked": navigator.why_blocked(cell),
    }
