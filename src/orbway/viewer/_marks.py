"""What stands on the stage besides the ground and the route, in the form that the page draws."""

from typing import Any

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.simulation._simulation import Simulation
from orbway.simulation.movers._movers import MoverState
from orbway.viewer._stage import Stage
from orbway.world._core import core_of


def mover_marks(sim: Simulation, stage: Stage, states: Ints) -> dict[str, Array]:
    """The marks of soft movers; those of bodies, each followed by its radius; and again those of the caught."""
    movers = sim.movers
    marks = stage.marks(stage.points(movers.positions), movers.cells[:, -1], states == MoverState.STUCK)
    radii = (movers.radii / sim.world.cell_size).astype(marks.dtype)
    sized = np.column_stack([marks, radii])
    return {
        "movers": marks[radii == 0],
        "bodies": sized[radii > 0],
        "caught": sized[np.isin(movers.ids, movers.caught)],
    }


def tap_marks(sim: Simulation, stage: Stage) -> Array:
    """Springs, then drains in the other ink."""
    nodes = stage.tap_nodes()
    return stage.marks_at(nodes, np.arange(len(nodes)) >= len(core_of(sim.world).water.springs))


def place_labels(sim: Simulation) -> list[dict[str, Any]]:
    """Each named place's face, u, v and level."""
    shape = core_of(sim.world).store.shape

    def indices(cell: tuple[int, ...]) -> list[int]:
        return (
            [*map(int, cell)] if shape.is_planet else [0, cell[0] - shape.origin_x, cell[1] - shape.origin_y, cell[2]]
        )

    return [{"name": name, "indices": indices(cell)} for name, cell in sim.world.places.items()]
