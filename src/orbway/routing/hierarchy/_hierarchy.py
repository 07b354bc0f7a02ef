"""Building the abstract graph where searches want it, and keeping it in step with the tables.

Landmarks need every chunk built, and then some thirty searches of them all. A world gets them a step at a time, as
its searches do the work that landmarks would have spared.
"""

import numpy as np

from orbway.base._arrays import Ints, distinct, grown, slices, sparse_zeros
from orbway.routing.graph._islands import Islands
from orbway.routing.graph._tables import Tables
from orbway.routing.hierarchy._blocks import PIECES, make_members
from orbway.routing.hierarchy._exits import EXIT, make_border, most_exits
from orbway.routing.hierarchy._gates import (
    BLOCK,
    COSTS_USED,
    GATES_USED,
    MOST_COSTS,
    MOST_EXITS,
    Gates,
    build_gates,
    make_sweep,
)
from orbway.routing.hierarchy._landmarks import LANDMARKS, Landmarks
from orbway.routing.hierarchy._regions import (
    CHUNKS_IN_REGION,
    build_regions,
    list_chunks,
    list_regions,
    make_region_sweep,
    regions_across,
)
from orbway.runtime._worklist import make_worklist, take_all
from orbway.store._layout import CHUNK, MOST_PATCHES_AROUND, with_patches_around

_GATES_FOR_CHUNK, _COSTS_FOR_GATE = 16, 80
_MOST_GATES_AT_FIRST = 1 << 20
_EXPANSIONS_FOR_CHUNK = 250
"""Building a chunk takes as long as expanding about so many gates."""
_EAGERNESS = 32
"""Until all landmarks are placed, each gate that a search expands pays for so many expansions' worth of that."""
_PATIENCE = 8
"""Landmarks that are merely old get so many times less than searches take."""
_LEAST_PIECE = 64
_SPARE_REPAIR = 10_000
_REGIONS_AT_ONCE, _REGIONS_IN_STEP = 64, 2


class Hierarchy:
    """The gates of the chunks and regions that searches have needed and, in a world with `islands`, landmarks."""

    def __init__(self, tables: Tables, islands: Islands | None) -> None:
        self._tables, store = tables, tables.store
        self._landmarks = None if islands is None else Landmarks(islands)
        self._stale = tables.reweighted.subscribe(), tables.forgotten.subscribe()
        graph = tables.graph
        units = self._units = store.patches if graph.stepped else store.nodes // CHUNK
        blocks = units * (PIECES if graph.stepped else 1)
        self.rebuilds = np.zeros(units, np.int64)
        """[unit] is how often it has been built."""
        self.credit = 0
        """Gates expanded by searches, and not yet spent on landmarks."""
        self._unbuilt, self._was_complete, self._next_region = units, False, 0
        self._border, self._sweep, self._region_sweep = make_border(graph), make_sweep(graph), make_region_sweep()
        regions = regions_across(store.shape)[2] * store.shape.levels if store.is_whole and not graph.stepped else 0
        capacity = min(_GATES_FOR_CHUNK * store.patches, _MOST_GATES_AT_FIRST)
        self.gates = Gates(
            block=np.zeros(blocks, BLOCK),
            members=make_members(graph),
            region=np.zeros(regions, BLOCK),
            exit=np.zeros(capacity, EXIT),
            original=np.zeros(capacity, np.int32),
            row=sparse_zeros(0 if graph.stepped else store.nodes, np.uint8),
            costs=np.zeros(_COSTS_FOR_GATE * capacity, np.float32),
            tree=grown(np.zeros((0, CHUNK), np.uint8), 0 if graph.stepped else capacity),
            distance=grown(np.zeros((0, LANDMARKS), np.float32), capacity if islands else 0),
            valid=np.zeros(LANDMARKS, np.bool_) if self._landmarks is None else self._landmarks.valid,
            wanted=make_worklist(blocks + regions),
            state=np.array([1, 0, 0, 0], np.int64),
        )

    @property
    def most_exits(self) -> int:
        """Of one block that has been built, or as many feeders."""
        graph = self._tables.graph
        most = self.gates.state.item(MOST_EXITS) + len(graph.links.rows) + 2 if graph.stepped else most_exits(graph)
        return int(most) + MOST_PATCHES_AROUND

    @property
    def is_current(self) -> bool:
        return not (self._stale[0] or self._stale[1])

    @property
    def is_settled(self) -> bool:
        """Whether searches can use it as it is, and have nothing to pay toward landmarks."""
        landmarks = self._landmarks
        return (
            self.is_current
            and landmarks is not None
            and not (self._unbuilt or landmarks.missing or landmarks.any_stale)
        )

    def gate_nodes(self) -> Ints:
        """The cells that the exits of built chunks lead to."""
        spans = [(block["first"], block["first"] + block["count"]) for block in self.gates.block if block["built"]]
        return np.unique(np.concatenate([self.gates.exit["target"][slice(*span)] for span in spans])).astype(np.int64)

    def supply(self, rings: int) -> None:
        """Build the chunks and the regions that searches want, and the chunks within `rings` of the first."""
        patches, chunks, wanted = self._tables.store.patches, len(self.gates.block), take_all(self.gates.wanted)
        wanted, regions = wanted[wanted < chunks], wanted[wanted >= chunks] - chunks
        self._build_regions(regions)
        self._build(wanted, True)
        for level in np.unique(wanted // patches).tolist() if rings else ():
            beside = self._tables.load_ahead(wanted[wanted // patches == level] % patches, rings, 1)
            self._build(level * patches + beside, False)

    def update(self) -> None:
        """Take in what the tables have changed."""
        stale, landmarks = self._forget_stale(), self._landmarks
        if landmarks is None:
            return
        if len(stale) and landmarks.valid.any():
            if 2 * len(stale) > self._units:
                landmarks.drop()
            else:
                self._build(stale, True)
                budget = self.gates.state.item(GATES_USED) + _SPARE_REPAIR
                landmarks.repair(self._tables.graph, self.gates, stale, np.zeros(self.most_exits, np.int64), budget)

    def spend(self) -> None:
        """Do the work toward landmarks that searches have earned."""
        assert self._landmarks is not None
        if self._unbuilt and (count := self.affordable()):
            self.credit -= self._build_on(count) * _EXPANSIONS_FOR_CHUNK // _EAGERNESS
        if not self._unbuilt and (count := self.affordable()):
            self._landmarks.measure(self._tables.graph, self.gates, count)
            self.credit = 0

    def maintain(self) -> None:
        """Repair a whole world's hierarchy, and take one short step toward having all its chunks and landmarks."""
        self.update()
        if not self._was_complete and self._next_region < len(self.gates.region):
            first, self._next_region = self._next_region, self._next_region + _REGIONS_IN_STEP
            self._build_regions(np.arange(first, min(self._next_region, len(self.gates.region))))
            return
        was_complete = self._was_complete
        self.complete(0)
        if was_complete and self._landmarks is not None and (self._landmarks.missing or self.affordable()):
            self._landmarks.measure(self._tables.graph, self.gates, 1)
            self.credit = 0

    @property
    def lacks_landmarks(self) -> bool:
        return self._landmarks is not None and self._landmarks.missing > 0

    def complete(self, most: int = LANDMARKS + 1) -> None:
        """Build every chunk of a whole world, and place at `most` so many of the landmarks that never were."""
        self.update()
        if self._landmarks is not None:
            if self._unbuilt:
                self._build_on(self._unbuilt)
            if not self._was_complete:
                self._build_regions(np.arange(len(self.gates.region)))
                # Growing takes as long as several ticks, so room for repairs is made now.
                self._grow()
                self._was_complete = True
            if count := min(self._landmarks.missing, most):
                self._landmarks.measure(self._tables.graph, self.gates, count)

    def affordable(self) -> int:
        """How many chunks to build now or, once all are, how many landmarks to place."""
        landmarks = self._landmarks
        if landmarks is None:
            return 0
        if self._unbuilt:
            count = self.credit * _EAGERNESS // _EXPANSIONS_FOR_CHUNK
            return min(count, self._unbuilt) if count >= min(_LEAST_PIECE, self._unbuilt) else 0
        gates = self.gates.state.item(GATES_USED)
        if landmarks.missing:
            return min(self.credit * _EAGERNESS // gates, landmarks.missing)
        return landmarks.any_stale and self.credit > gates * (_PATIENCE if landmarks.valid.all() else 1)

    def _forget_stale(self) -> Ints:
        stale, built = distinct(self._stale[0].take(), self._stale[1].take()), self.gates.block["built"]
        if self._tables.graph.stepped:
            stale = distinct(stale % self._units)
        stale = stale[built[stale] != 0]
        built[stale] = 0
        self._unbuilt += len(stale)
        if len(stale) and len(self.gates.region):
            list_regions(self._tables.store.layout, stale, regions := np.empty_like(stale))
            self.gates.region["built"][regions] = 0
        return np.asarray(stale)

    def _build_on(self, count: int) -> int:
        chunks = np.flatnonzero(self.gates.block["built"][: self._units] == 0)[:count]
        self._build(chunks, True)
        return len(chunks)

    def _build(self, chunks: Ints, use: bool) -> None:
        tables = self._tables
        if len(self._border.exits) < most_exits(tables.graph) * len(self._border.cells.node) // CHUNK:
            self._border = make_border(tables.graph)
        for part in slices(chunks):
            if not tables.graph.complete:
                patches = np.unique(part % tables.store.patches)
                tables.build(patches, use)
                tables.build(with_patches_around(tables.store.layout, patches), use)
                if self._stale[1]:
                    self._forget_stale()
            part = rest = part[self.gates.block["built"][part] == 0]
            while len(rest := rest[build_gates(tables.graph, self.gates, rest, self._border, self._sweep) :]):
                self._grow()
            self.rebuilds[part] += 1
            self._unbuilt -= len(part)

    def _build_regions(self, regions: Ints) -> None:
        for rest in slices(regions[self.gates.region["built"][regions] == 0], _REGIONS_AT_ONCE):
            chunks = np.empty(len(rest) * CHUNKS_IN_REGION, np.int64)
            chunks = chunks[: list_chunks(self._tables.store.layout, rest, chunks)]
            self._build(chunks[self.gates.block["built"][chunks] == 0], True)
            while len(rest := rest[build_regions(self._tables.graph, self.gates, rest, self._region_sweep) :]):
                self._grow()

    def _grow(self) -> None:
        gates = self.gates
        rows = 3 * gates.state.item(GATES_USED) // 2 + 2 * self.most_exits
        one_block = max(CHUNK * self.most_exits, gates.state.item(MOST_COSTS))
        self.gates = gates.replaced(
            exit=grown(gates.exit, rows),
            original=grown(gates.original, rows),
            tree=grown(gates.tree, 0 if self._tables.graph.stepped else rows),
            distance=grown(gates.distance, rows if self._landmarks else 0),
            costs=grown(gates.costs, 3 * gates.state.item(COSTS_USED) // 2 + 2 * one_block),
        )
