"""The sandbox's movers: putting them down, sending them off and letting them roam."""

import numpy as np

from orbway._arrays import Ints
from orbway._errors import InvalidValueError, LimitError
from orbway.simulation._simulation import Simulation
from orbway.viewer._brushes import columns_near
from orbway.world._core import core_of

MOST_MOVERS = 20_000
_SQUAD, _SQUAD_SPREAD = 20, 9
_CELLS_A_SECOND = 4.0
"""Movers are quick enough to watch, whatever the size of a cell."""
_HAUNTS = 4096


class Crowd:
    def __init__(self, sim: Simulation) -> None:
        self._sim, self._store = sim, core_of(sim.world).store
        self._random = np.random.default_rng(0)
        self._haunts = np.empty(0, np.int64)
        """Nodes of the largest island, among which movers roam."""
        self._roaming = False

    def mainland(self) -> Ints:
        """Some nodes of the largest island, on every level."""
        islands = [self._store.from_grid(self._sim.navigator.islands(level)) for level in self._sim.world.levels]
        nodes = np.flatnonzero(np.concatenate(islands) == 1)
        if not len(nodes):
            raise InvalidValueError("No cell of this world can be walked on.")
        return self._random.choice(nodes, _HAUNTS)

    def scatter(self, count: int) -> None:
        """Add movers all over the largest island, and let everyone roam."""
        self._haunts = self.mainland()
        self._spawn(self._random.choice(self._haunts, count))
        self._roaming = True
        self.send_on(self._sim.movers.ids)

    def spawn_near(self, node: int) -> None:
        nodes = self._nodes_near(node)
        nodes = nodes[self._sim.navigator.is_walkable(self._store.cells_of(nodes))]
        if not len(nodes):
            raise InvalidValueError("Nobody can stand there.")
        self._spawn(self._random.permutation(nodes)[:_SQUAD])

    def remove_near(self, node: int) -> None:
        movers = self._sim.movers
        movers.remove(
            movers.ids[np.isin(core_of(self._sim.world).addressing.nodes_of(movers.cells), self._nodes_near(node))]
        )

    def remove_all(self) -> None:
        self._sim.movers.remove(self._sim.movers.ids)

    def send_to(self, node: int) -> None:
        self._roaming = False
        self._sim.movers.send(self._sim.movers.ids, self._store.cells_of(np.array(node)))

    def send_on(self, ids: Ints) -> None:
        """Give movers new goals, if they are roaming."""
        if self._roaming and len(ids):
            self._sim.movers.send(ids, self._store.cells_of(self._random.choice(self._haunts, len(ids))))

    def _nodes_near(self, node: int) -> Ints:
        column = node % self._store.columns
        return columns_near(self._store, np.array([column]), _SQUAD_SPREAD)[0] + node - column

    def _spawn(self, nodes: Ints) -> None:
        if len(self._sim.movers.ids) + len(nodes) > MOST_MOVERS:
            raise LimitError(f"The sandbox holds at most {MOST_MOVERS:,} movers.")
        self._sim.movers.spawn(self._store.cells_of(nodes), speed=_CELLS_A_SECOND * self._sim.world.cell_size)
