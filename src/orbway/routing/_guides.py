"""What spares exact searches their work in a whole world: its plain ground, and landmarks among its cells.

Landmarks take nine searches of the whole world. It gets them a slice at a time, as its routes do the work that
landmarks would have spared. A stepped graph has neither, as its memory goes by the surface.
"""

import numpy as np

from orbway.base._arrays import Ints, slices
from orbway.routing.graph._graph import Graph
from orbway.routing.graph._tables import Tables
from orbway.routing.search._landmarks import LANDMARKS, MEASURING, Landmarks, make_landmarks, measure, no_aim, take_in
from orbway.routing.search._plains import FOR_GATES, Plains, draw_all, erase, make_plains, may_jump
from orbway.routing.search._queue import Queue, enlarged, make_queue, overflowed
from orbway.runtime._kernels import brief_kernel
from orbway.runtime._worklist import Backlog

CREDIT, DUE, IS_EAGER = range(3)
_NEVER = 2**62
_MOST_NODES = 1 << 23
"""Landmarks take 32 bytes a cell."""
_FIRST_AFTER = 4
"""Searches first expand so many times the world's cells."""
_PATIENCE = 8
"""Landmarks that edits have merely blunted get so many times less than searches earn, and so slow them little."""
_LEAST_SLICE, _MOST_SLICE = 1 << 12, 1 << 18
_STALE_SHARE, _STALE_STEPS = 1 / 8, 16
"""A landmark is measured again once such a share of the chunks has changed, or it has so many steps of slack."""
_MOST_CHANGED = 1 / 4
"""An edit of a greater share of the chunks drops all."""


@brief_kernel
def _update(graph: Graph, plains: Plains, landmarks: Landmarks, chunks: Ints) -> None:
    for chunk in chunks[: len(chunks) if len(plains.moves) else 0]:
        erase(graph, plains, chunk)
    if len(landmarks.distance):
        take_in(graph, landmarks, chunks)


@brief_kernel
def _may_jump(graph: Graph, plains: Plains) -> bool:
    return may_jump(graph, plains)


class Guides:
    """Only the writer of a GraphCache may call its methods, but for those that say otherwise."""

    def __init__(self, tables: Tables, is_wanted: bool) -> None:
        self._tables, self._changes = tables, tables.reweighted.subscribe() if is_wanted else Backlog()
        self.plains, self._is_drawn = make_plains(tables.store.shape, is_wanted), False
        self._first_due = (
            _FIRST_AFTER * tables.store.nodes if is_wanted and tables.store.nodes <= _MOST_NODES else _NEVER
        )
        self.account = np.zeros(8, np.int64)
        """What searches have earned, and what they need for the next slice; and whether landmarks have yet to be
        placed. Threads add to it without a lock."""
        self._queue: Queue | None = None
        self._serves_all = True
        self._drop_landmarks()

    def _drop_landmarks(self) -> None:
        self.landmarks: Landmarks = no_aim().landmarks
        self.account[CREDIT], self.account[DUE], self.account[IS_EAGER] = 0, self._first_due, self._serves_all
        self._placed = self._changed = 0
        self._measured_at, self._meanwhile = [0] * LANDMARKS, Backlog()

    @property
    def is_due(self) -> bool:
        """Whether searches have earned a slice of work on landmarks."""
        return bool(self.account.item(CREDIT) >= self.account.item(DUE))

    def yield_to_hierarchy(self) -> None:
        """Where that serves many routes, landmarks spare less, and come no sooner than they are paid for."""
        if self._serves_all:
            self._serves_all = self.account[IS_EAGER] = False
            self.account[CREDIT] = 0

    def draw(self) -> None:
        """Within a query: draw all of complete tables, so that a search's expansions don't depend on earlier ones."""
        if not self._is_drawn and self._tables.graph.complete:
            draw_all(self._tables.graph, self.plains)
            self._is_drawn = True

    def suffice(self) -> bool:
        """Within a query of complete tables: whether jumps are likely to serve every route."""
        plains = self.plains
        if not _may_jump(self._tables.graph, plains):
            return False
        self.draw()
        return bool(plains.roughness.mean() * max(plains.width, plains.level_height) < plains.limits[FOR_GATES])

    def update(self) -> None:
        """Take in what the tables have changed."""
        if not self._changes:
            return
        chunks, self._is_drawn = self._changes.take(), False
        if len(chunks) > max(_MOST_CHANGED * len(self.landmarks.excess), 9) and len(self.landmarks.excess):
            self._drop_landmarks()
        for part in slices(chunks):
            _update(self._tables.graph, self.plains, self.landmarks, part)
        self._changed += len(chunks)
        if self.account.item(DUE) == _NEVER and len(self.landmarks.excess) and self._is_stale():
            self.account[CREDIT], self.account[DUE] = 0, _PATIENCE * _LEAST_SLICE

    def spend(self) -> None:
        """Do the work toward landmarks that searches have earned."""
        tables, account = self._tables, self.account
        if not self.is_due:
            return
        if not len(self.landmarks.distance):
            tables.build_all()
            self.landmarks, account[CREDIT] = make_landmarks(tables.store.nodes), _LEAST_SLICE
        if not self.landmarks.state[MEASURING]:
            self._meanwhile, self._queue = tables.reweighted.subscribe(), self._queue or make_queue(1 << 16)
        assert self._queue is not None
        landmark, is_placed = self._placed % LANDMARKS, self._placed > LANDMARKS
        budget = min(account.item(CREDIT) // (_PATIENCE if is_placed else 1), _MOST_SLICE)
        is_done = measure(tables.graph, self.landmarks, self._queue, landmark, budget)
        if overflowed(self._queue):
            self._queue, self.landmarks.state[MEASURING], self.landmarks.slack[landmark] = (
                enlarged(self._queue),
                0,
                np.inf,
            )
        elif is_done:
            for part in slices(self._meanwhile.take()):
                _update(tables.graph, self.plains, self.landmarks, part)
            self._placed, self._measured_at[landmark], self._is_drawn = self._placed + 1, self._changed, False
        # The first landmark starts anywhere, so it is placed again once the others are.
        is_placed = self._placed > LANDMARKS
        account[IS_EAGER] = self._serves_all and not is_placed
        is_over = is_placed and not (self.landmarks.state[MEASURING] or self._is_stale())
        account[CREDIT], account[DUE] = 0, _NEVER if is_over else _LEAST_SLICE * (_PATIENCE if is_placed else 1)

    def _is_stale(self) -> bool:
        changed, landmarks = self._changed - self._measured_at[self._placed % LANDMARKS], self.landmarks
        is_slack = max(landmarks.slack.tolist()) > _STALE_STEPS * self._tables.graph.least_step
        return is_slack or changed > _STALE_SHARE * len(landmarks.excess)
