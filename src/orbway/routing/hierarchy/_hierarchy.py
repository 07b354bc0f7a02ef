"""Keeping the abstract graph in step with the tables."""

from collections.abc import Callable

import numpy as np

from orbway._arrays import Array, Ints
from orbway.routing.graph._islands import Islands
from orbway.routing.graph._tables import Tables, slices
from orbway.routing.hierarchy._exits import make_border, make_exit_list
from orbway.routing.hierarchy._gates import (
    GATE_COLUMNS,
    GATES_USED,
    NODE,
    USERS,
    WORDS_USED,
    Gates,
    build_edges,
    choose_exits,
)
from orbway.routing.hierarchy._landmarks import LANDMARKS, Landmarks
from orbway.routing.search._search import Search
from orbway.store._terrain import CHUNK

_NO_LANDMARKS = np.zeros(LANDMARKS, np.bool_)


def grown(array: Array, rows: int) -> Array:
    """`array` with at least `rows` rows, the new ones zero."""
    if len(array) >= rows:
        return array
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Hierarchy:
    """The gates of every chunk whose tables are final, with landmarks where the whole world is known."""

    def __init__(self, tables: Tables, islands: Islands | None) -> None:
        self._tables = tables
        self.landmarks = None if islands is None else Landmarks(islands)
        chunks = len(tables.survey.revision)
        self.rebuilds = np.zeros(chunks, np.int64)
        """[chunk] is how often it has been built."""
        self.most_exits = 0
        self._seen_version = -1
        self._seen_revision = np.zeros(chunks, np.int64)
        self._unrepaired = np.zeros(chunks, np.bool_)
        capacity = 16 * tables.store.patches
        self.gates = Gates(
            gate_at=np.zeros(tables.store.nodes, np.int32),
            gate=np.zeros((capacity, GATE_COLUMNS), np.int32),
            chunk=np.zeros((chunks, 3), np.int32),
            words=np.zeros(16 * capacity, np.int64),
            tree=np.zeros((capacity, CHUNK), np.uint8),
            distance=np.zeros((capacity, LANDMARKS), np.int32),
            # About a hundred to a plain step, so that 32 bits hold ten million steps.
            distance_shift=tables.rules.unit.bit_length() - 4,
            unbuilt=np.zeros(chunks, np.bool_),
            state=np.array([1, 0, 0], np.int64),
        )

    @property
    def is_current(self) -> bool:
        return self._seen_version == self._tables.version and not (self.landmarks and self.landmarks.is_due)

    @property
    def valid_landmarks(self) -> Array:
        return _NO_LANDMARKS if self.landmarks is None else self.landmarks.valid

    def gate_nodes(self) -> Ints:
        table = self.gates.gate[: self.gates.state[GATES_USED]]
        return table[table[:, USERS] > 0, NODE].astype(np.int64)

    def update(self, search: Search) -> None:
        """Rebuild the chunks in which something changed. Islands must be current."""
        tables, first = self._tables, self._seen_version < 0
        if self._seen_version != tables.version:
            ready = np.tile(tables.graph.ready, tables.store.shape.levels)
            border, exits = make_border(), make_exit_list(tables.graph)
            self.most_exits = len(exits)
            for chunks in slices(np.flatnonzero((tables.survey.revision != self._seen_revision) & ready)):
                self._with_room(chunks, lambda rest: choose_exits(tables.graph, self.gates, rest, border, exits))
                self._seen_revision[chunks] = tables.survey.revision[chunks]
                self.rebuilds[chunks] += 1
            self._unrepaired |= self.gates.unbuilt
            for chunks in slices(np.flatnonzero(self.gates.unbuilt & ready)):
                self._with_room(chunks, lambda rest: build_edges(tables.graph, self.gates, search, rest))
            if self.landmarks and (first or self._unrepaired.any()):
                self.landmarks.repair(self.gates, np.flatnonzero(self._unrepaired))
            self._unrepaired[:] = False
        if self.landmarks and first:
            self.landmarks.measure_all(self.gates)
        elif self.landmarks and self.landmarks.is_due:
            self.landmarks.measure_one(self.gates)
        self._seen_version = tables.version

    def _with_room(self, chunks: Ints, build: Callable[[Ints], int]) -> None:
        """Run a kernel that stops when the arrays are full, growing them until it is through."""
        while len(chunks := chunks[build(chunks) :]):
            gates = self.gates
            rows = 3 * int(gates.state[GATES_USED]) // 2 + self.most_exits
            self.gates = gates._replace(
                gate=grown(gates.gate, rows),
                tree=grown(gates.tree, rows),
                distance=grown(gates.distance, rows),
                words=grown(gates.words, 3 * int(gates.state[WORDS_USED]) // 2 + 6 * self.most_exits),
            )
