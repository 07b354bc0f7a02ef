"""What one journey knows: the atlas, and over it the blocks that the journey has surveyed.

An unsurveyed block is one node, which is taken to join all its neighbours. A surveyed one has a node for each of its
parts, and only the edges that the level below has. So a dead end, once surveyed, is known on every level above.
"""

from collections import defaultdict

import numpy as np

from orbway.base._arrays import Bools, Ints, distinct
from orbway.routing.journeys._atlas import Atlas
from orbway.routing.journeys._blocks import FIRST_CORNER, NO_BLOCK, PART_BITS, cells_in_patches
from orbway.routing.journeys._edits import Edits
from orbway.routing.journeys._sheets import ROUGHNESS, Sheet, edges_between, joined
from orbway.routing.journeys._surveys import Survey, bars_a_side, has_road, places_in, survey_of

_NO_NODE = -1
_FLANKS = np.array([[1, 2], [3, 4], [5, 6], [7, 0]])
"""[corner] is the places in a ring of the two blocks that a step to that corner passes between."""


def _among(keys: Ints, known: "set[int] | dict[int, Survey]") -> Bools:
    return np.array([key in known for key in keys.ravel().tolist()], np.bool_).reshape(keys.shape)


class Chart:
    """Its state is its public members. All else follows from those and the atlas."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas, self._levels, self._store = atlas, atlas.levels, atlas.store
        self.patches: dict[int, Survey] = {}
        """As they were when they were surveyed."""
        self.surveyed: dict[int, set[int]] = {level: set() for level in atlas.levels}
        """By level. What holds a surveyed block is surveyed too."""
        self.outdated: set[int] = set()
        """Surveyed patches in or beside which the world has since been edited."""
        self.has_news = False
        """Set whenever the world is seen to have been edited."""
        self._barring: set[int] = set()
        self._roads: set[int] = set()
        self._sheets: dict[tuple[int, int], Sheet] = {}
        self._surveys: dict[tuple[int, int], Survey] = {}
        self._linked: defaultdict[int, set[int]] = defaultdict(set)
        """By level, the tiles whose sheets rest on blocks that may be anywhere."""
        self._edits = Edits(atlas.cache)

    def notice_edits(self) -> None:
        if (edited := self._edits.take()) is None:
            self._sheets, self._surveys, self.outdated, self.has_news = {}, {}, set(self.patches), True
        elif len(edited):
            self.outdated |= self.patches.keys() & self._levels[1].widened(edited).tolist()
            self.has_news = True

    def unseen_edits(self, level: int, tiles: Ints) -> Ints:
        """The patches under the sorted tiles of a level that have edits which the chart lacks."""
        edited = self._edits.all()
        edited = distinct(edited[~_among(edited, self.patches)], np.fromiter(self.outdated, np.int64))
        return edited[places_in(tiles, self._levels[level + 1].over(self._levels[1], edited)) >= 0]

    def enter(self, surveys: dict[int, Survey]) -> None:
        """Take in the surveys of patches."""
        patches = np.fromiter(surveys, np.int64)
        self.patches |= surveys
        self.outdated -= surveys.keys()
        self._barring -= surveys.keys()
        self._roads -= surveys.keys()
        self._roads |= {patch for patch, survey in surveys.items() if has_road(survey)}
        for (patch, survey), ring in zip(surveys.items(), self._levels[1].rings(patches), strict=True):
            if len(survey.members) and bars_a_side(survey, ring[:FIRST_CORNER]):
                self._barring.add(patch)
        self.mark_surveyed(1, patches)

    def mark_surveyed(self, level: int, keys: Ints) -> None:
        """Above level 1, a survey is then worked out when it is needed."""
        marked = keys
        for at in range(level, self.atlas.root + 1):
            blocks, tiles = self._levels[at], self._levels[at + 1]
            self.surveyed[at].update(marked.tolist())
            affected = {*tiles.over(blocks, blocks.widened(keys)).tolist(), *self._linked[at]}
            for tile in affected:
                self._sheets.pop((at, tile), None)
                self._surveys.pop((at + 1, tile), None)
            marked = np.unique(tiles.over(blocks, marked))
            keys = np.fromiter(affected & self.surveyed[at + 1] | set(marked.tolist()), np.int64)

    @property
    def sees_roads(self) -> bool:
        """Whether the source may have roads, or a surveyed patch has one."""
        return bool(self._roads) or self.atlas.has_costs

    def unsurveyed(self, level: int, keys: Ints) -> Ints:
        return keys[~_among(keys, self.surveyed[level])]

    def beside_barriers(self, patches: Ints) -> Bools:
        """Which touch a surveyed patch that can't be crossed every way. What bars that is likely to go on."""
        return np.asarray(_among(self._levels[1].rings(patches), self._barring).any(axis=1))

    def blocks_of(self, level: int, cells: Ints) -> Ints:
        """Of true cells."""
        return self._levels[level].over(self._levels[1], cells >> PART_BITS)

    def nodes_of(self, level: int, cell: int) -> Ints:
        """All those of the block that holds a true cell."""
        key = self.blocks_of(level, np.array([cell])).item()
        return key << PART_BITS | np.arange(len(self._survey(level, key).anchors) if key in self.surveyed[level] else 1)

    def nodes_at(self, level: int, cell: int) -> Ints:
        """The node that holds a true cell or, if the chart has none, all those of its block."""
        node = np.array([cell])
        for at in range(1, level + 1):
            node = self._nodes_over(at, node) if node[0] != _NO_NODE else node
        return node if node[0] != _NO_NODE else self.nodes_of(level, cell)

    def nodes_under(self, level: int, cell: int, is_exact: bool) -> Ints:
        """The nodes of the level below in the block of a true cell or, if `is_exact`, in its part of that."""
        key = self.blocks_of(level, np.array([cell])).item()
        if is_exact and key in self.surveyed[level]:
            survey = self._survey(level, key)
            return survey.members[np.isin(survey.parts, self.nodes_at(level, cell) % (1 << PART_BITS))]
        return self.sheet(level - 1, key).nodes if level > 1 else cells_in_patches(self._store.shape, np.array([key]))

    def sheet(self, level: int, tile: int) -> Sheet:
        if (sheet := self._sheets.get((level, tile))) is not None:
            return sheet
        sheet, rings = self.atlas.sheet(level, tile)
        keys = sheet.nodes >> PART_BITS
        if self.surveyed[level].isdisjoint([*keys.tolist(), *rings.ravel().tolist()]):
            return sheet
        sheet = self._sheets[level, tile] = self._with_surveys(level, tile, sheet, keys, rings)
        return sheet

    def _with_surveys(self, level: int, tile: int, plain: Sheet, keys: Ints, rings: Ints) -> Sheet:
        own, around = _among(keys, self.surveyed[level]), _among(rings, self.surveyed[level])
        # A wall that runs through the corner between two blocks lies in the other two.
        around[:, FIRST_CORNER:] |= around[:, _FLANKS].all(axis=2)
        edges = edges_between(keys[~own], np.where(around, NO_BLOCK, rings)[~own])
        parts = [plain.with_nodes(~own)._replace(edges=edges, tolls=np.full(len(edges), np.nan))]
        for key, roughness in zip(keys[own].tolist(), plain.traits[own, ROUGHNESS].tolist(), strict=True):
            _, _, anchors, traits, edges, tolls = self._survey(level, key)
            # Like its unsurveyed neighbours', so that a way is neither drawn to known ground nor kept from it.
            traits = np.where(np.arange(traits.shape[1]) == ROUGHNESS, roughness, traits)
            nodes = key << PART_BITS | np.arange(len(anchors))
            parts.append(Sheet(nodes, anchors, traits, np.ones(len(nodes), np.bool_), edges, tolls))
        sheet = joined(parts)
        edges, tolls = sheet.edges, sheet.tolls
        if not np.isnan(tolls).all():
            self._linked[level].add(tile)
        finer = slice(len(parts[0].edges), None)
        edges[finer] = self._nodes_over(level, edges[finer].ravel()).reshape(-1, 2)
        order = np.lexsort((tolls, np.isnan(tolls), edges[:, 1], edges[:, 0]))
        edges, tolls = edges[order], tolls[order]
        kept = (edges != _NO_NODE).all(axis=1)
        kept[1:] &= (edges[1:] != edges[:-1]).any(axis=1) | (np.isnan(tolls[1:]) != np.isnan(tolls[:-1]))
        return sheet._replace(edges=edges[kept], tolls=tolls[kept])

    def _survey(self, level: int, key: int) -> Survey:
        if level == 1:
            return self.patches[key]
        if (level, key) not in self._surveys:
            self._surveys[level, key] = survey_of(self._store.shape, self.sheet(level - 1, key))
        return self._surveys[level, key]

    def _nodes_over(self, level: int, finer: Ints) -> Ints:
        """The nodes that hold those of the level below, or _NO_NODE for one that a survey left out."""
        keys = finer >> PART_BITS
        keys = keys if level == 1 else self._levels[level].over(self._levels[level - 1], keys)
        known = np.array(sorted(self.surveyed[level].intersection(np.unique(keys).tolist())), np.int64)
        if not len(known):
            return keys << PART_BITS
        surveys = [self._survey(level, key) for key in known.tolist()]
        members = np.concatenate([survey.members for survey in surveys])
        order = np.argsort(members, kind="stable")
        parts = np.append(np.concatenate([survey.parts for survey in surveys])[order], -1)
        found = np.where(places_in(known, keys) >= 0, parts[places_in(members[order], finer)], 0)
        return np.where(found >= 0, keys << PART_BITS | found, _NO_NODE)
