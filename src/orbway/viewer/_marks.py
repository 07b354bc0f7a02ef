"""What stands on the stage besides the ground and the route, in the form that the page draws."""

from typing import Any

import numpy as np

from orbway._arrays import Array, Ints
from orbway.simulation._simulation import Simulation
from orbway.simulation.movers._movers import MoverState
from orbway.viewer._stage import Stage
from orbway.world._core import core_of


def mover_marks(sim: Simulation, stage: Stage, states: Ints) -> dict[str, Array]:
    """The marks of soft movers, and those of bodies, each followed by its radius."""
    movers = sim.movers
    marks = stage.marks(stage.points(movers.positions), movers.cells[:, -1], states == MoverState.STUCK)
    radii = (movers.radii / sim.world.cell_size).astype(np.float32)
    return {"movers": marks[radii == 0], "bodies": np.column_stack([marks, radii])[radii > 0]}


def tap_marks(sim: Simulation, stage: Stage) -> Array:
    """Springs, then drains in the other ink."""
    nodes = stage.tap_nodes()
    return stage.marks_at(nodes, np.arange(len(nodes)) >= len(core_of(sim.world).water.springs))


def place_labels(sim: Simulation) -> list[dict[str, Any]]:
    """Each named place's face, u, v and level."""
    core, places = core_of(sim.world), sim.world.places
    if not places:
        return []
    cells = np.array(list(places.values()))
    indices = np.column_stack([*core.store.indices_of(core.addressing.nodes_of(cells) % core.store.columns)])
    rows = np.column_stack([indices, cells[:, -1]]).tolist()
    return [{"name": name, "indices": row} for name, row in zip(places, rows, strict=True)]
