"""Surveying a block: splitting it into the parts within which a walker can get from anywhere to anywhere."""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.geometry._shape import DIRECTIONS, Shape
from orbway.routing._cache import GraphCache
from orbway.routing.graph._graph import (
    LINK,
    UNIT,
    Graph,
    elevation_of,
    most_jumps,
    next_step,
    penalty_at,
    weight_to_metres,
)
from orbway.routing.graph._slope_factor import slope_factor
from orbway.routing.journeys._blocks import (
    PART_BITS,
    cells_in_patches,
    mean_points,
    nodes_to_numbers,
    numbers_to_nodes,
    numbers_to_points,
)
from orbway.routing.journeys._edits import Edits
from orbway.routing.journeys._sheets import BARRED, DEARNESS, FIRST_SPOKE, HEIGHT, TRAITS, Sheet, hindrance
from orbway.routing.journeys._spokes import SPOKES, spokes_of
from orbway.runtime._kernels import inline, kernel, wide
from orbway.store._layout import CHUNK, NO_NODE, column_of, step_length
from orbway.store._terrain import friction_at
from orbway.store._tiles import PLAIN_COST
from orbway.world._core import core_of

NO_EDGE = -1
_MOST_KEPT = 8192
"""A patch's survey takes about 12 kB."""
_ROAD = 0.85
_NO_WAY = 1024.0
"""The factor of a spoke with no way. One that leads through another part or level isn't seen."""


class Survey(NamedTuple):
    members: Ints
    """The nodes of the level below that are in the block and can be stood in, sorted."""
    parts: Ints
    """[member]. The largest is 0."""
    anchors: Ints
    traits: Floats
    edges: Ints
    """Those of the level below that don't stay within one part."""
    tolls: Floats


def places_in(ordered: Ints, wanted: Ints) -> Ints:
    """The indices of `wanted` in a sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


@inline
def list_edges(edges: Ints, first: Ints, following: Ints) -> None:
    """Thread the edges that have both ends into a list for each node."""
    for node in range(len(first)):
        first[node] = NO_EDGE
    for edge in range(len(edges)):
        if min(edges[edge, 0], edges[edge, 1]) >= 0:
            following[edge], first[edges[edge, 0]] = first[edges[edge, 0]], edge


@kernel
def _number_components(edges: Ints, following: Ints, work: Ints, component: Ints) -> None:
    """Tarjan's strongly connected components, without recursion. `work` is zeros, and `component` is all -1."""
    pending, order, low, stack, caller = work[0], work[1], work[2], work[3], work[4]
    list_edges(edges, pending, following)
    visited = height = 0
    for root in range(len(component)):
        node = -1 if order[root] else root
        if node >= 0:
            caller[node] = -1
        while node >= 0:
            if not order[node]:
                visited += 1
                order[node] = low[node] = visited
                stack[height] = node
                height += 1
            if pending[node] != NO_EDGE:
                other, pending[node] = edges[pending[node], 1], following[pending[node]]
                if not order[other]:
                    caller[other], node = node, other
                elif component[other] < 0:
                    low[node] = min(low[node], order[other])
                continue
            while low[node] == order[node] and component[node] < 0:
                height -= 1
                component[stack[height]] = node
            if caller[node] >= 0:
                low[caller[node]] = min(low[caller[node]], low[node])
            node = caller[node]


def survey_of(shape: Shape, sheet: Sheet) -> Survey:
    """Of the block that a sheet shows. Its blocks that are barred all over don't count."""
    is_open = sheet.traits[:, BARRED] < 1
    members, anchors, traits = sheet.nodes[is_open], sheet.anchors[is_open], sheet.traits[is_open]
    ends, component = places_in(members, sheet.edges), np.full(len(members), -1)
    _number_components(ends, np.empty(len(ends), np.int64), np.zeros((5, len(members)), np.int64), component)
    _, parts, sizes = np.unique(component, return_inverse=True, return_counts=True)
    by_size = np.argsort(-sizes, kind="stable")
    parts, sizes = np.argsort(by_size)[parts], sizes[by_size]

    summed, sums = traits.copy(), np.zeros((len(sizes), TRAITS))
    summed[:, DEARNESS] = 1 / traits[:, DEARNESS]
    np.add.at(sums, parts, summed)
    means = sums / sizes[:, None]
    means[:, :HEIGHT], means[:, BARRED] = mean_points(shape, sums[:, :HEIGHT]), 0
    means[:, DEARNESS] = 1 / means[:, DEARNESS]
    off_centre = ((traits[:, :HEIGHT] - means[parts, :HEIGHT]) ** 2).sum(axis=1)
    central = np.lexsort((off_centre, parts))[np.cumsum(sizes) - sizes]

    sides = np.append(parts, -1)[ends]
    kept = sides[:, 0] != sides[:, 1]
    return Survey(members, parts, anchors[central], means, sheet.edges[kept], sheet.tolls[kept])


@kernel
def _list_steps(graph: Graph, nodes: Ints, traits: Floats, edges: Ints, tolls: Floats) -> int:
    """List the steps from and into the cells of a patch, and fill in their heights and dearness. Gives their number."""
    layout, count = graph.layout, 0
    for index, node in enumerate(nodes):
        height, total, level_steps = elevation_of(graph, node), 0.0, 0
        for side in range(2):
            edge, other, weight = next_step(graph, node, wide(-1), side == 1)
            while other != NO_NODE:
                here, there = column_of(layout, node), column_of(layout, other)
                if side == 0 or here // CHUNK != there // CHUNK:
                    edges[count, side], edges[count, 1 - side] = node, other
                    tolls[count] = weight_to_metres(layout.shape, weight) if edge >= LINK else math.nan
                    count += 1
                if side == 0 and edge < DIRECTIONS:
                    length = step_length(layout, here, there, edge)
                    gradient = (elevation_of(graph, other) - height) / (length * layout.shape.cell_width)
                    total += weight / (length * UNIT * PLAIN_COST * slope_factor(graph.slopes, gradient))
                    level_steps += 1
                edge, other, weight = next_step(graph, node, edge, side == 1)
        traits[index, HEIGHT], traits[index, DEARNESS] = height, total / level_steps if level_steps else 1.0
    return count


@kernel
def _fill_dearness(graph: Graph, nodes: Ints, dearness: Floats) -> None:
    for index, node in enumerate(nodes):
        dearness[index] = graph.cost[node] / PLAIN_COST * friction_at(graph.friction, node) * penalty_at(graph, node)


def _add_spokes(graph: Graph, nodes: Ints, survey: Survey) -> None:
    """Those of each part, over its cells on all levels. The `nodes` are the survey's members."""
    dearness, cells = np.empty(len(nodes)), np.full((len(survey.anchors), CHUNK), math.inf)
    _fill_dearness(graph, nodes, dearness)
    np.minimum.at(cells, (survey.parts, survey.members % CHUNK), dearness)
    spokes = spokes_of(cells, np.zeros_like(cells), np.zeros(2))
    survey.traits[:, FIRST_SPOKE:] = np.minimum(spokes / survey.traits[:, DEARNESS, None], _NO_WAY)


def _survey_patch(cache: GraphCache, patch: int) -> Survey:
    """Within a query: from the true cells as they are now."""
    store = cache.store
    numbers = cells_in_patches(store.shape, np.array([patch]))
    nodes = numbers_to_nodes(store, numbers)
    walkable = cache.walkable(nodes)
    numbers, nodes = numbers[walkable], nodes[walkable]
    room = 2 * ((LINK + most_jumps(cache.tables.graph) // CHUNK) * len(nodes) + len(store.links.costs))
    traits, edges, tolls = np.zeros((len(nodes), TRAITS)), np.empty((room, 2), np.int64), np.empty(room)
    count = _list_steps(cache.tables.graph, nodes, traits, edges, tolls)
    traits[:, :HEIGHT], traits[:, FIRST_SPOKE:] = numbers_to_points(store, numbers), 1
    traits[:, DEARNESS] *= hindrance(np.array(1 - min(len(nodes) / CHUNK, 1)))
    sheet = Sheet(numbers, numbers, traits, walkable[walkable], nodes_to_numbers(store, edges[:count]), tolls[:count])
    survey = survey_of(store.shape, sheet)
    if not store.shape.is_planet:
        _add_spokes(cache.tables.graph, nodes, survey)
    return survey


class Surveyor:
    """Surveys patches for all of one walker's journeys, and keeps the results for as long as the world is the same."""

    def __init__(self, cache: GraphCache) -> None:
        self._cache, self._edits = cache, Edits(cache)
        self._kept: dict[int, Survey] = {}

    def survey(self, patches: Ints) -> dict[int, Survey]:
        cache, edited = self._cache, self._edits.take()
        if edited is None or len(edited) or core_of(cache.world).climate.used or len(self._kept) > _MOST_KEPT:
            self._kept = {}
        missing = [patch for patch in patches.tolist() if patch not in self._kept]

        def survey(_: object) -> dict[int, Survey]:
            cache.prepare(numbers_to_nodes(cache.store, np.array(missing) << PART_BITS))
            return {patch: _survey_patch(cache, patch) for patch in missing}

        self._kept |= cache.query(survey) if missing else {}
        return {patch: self._kept[patch] for patch in patches.tolist()}


def bars_a_side(survey: Survey, beside: Ints) -> bool:
    """Whether the largest part of a patch has no way into one of the patches `beside` it."""
    from_largest = np.append(survey.parts, -1)[places_in(survey.members, survey.edges[:, 0])] == 0
    return not set(beside[beside >= 0].tolist()) <= set((survey.edges[from_largest, 1] >> PART_BITS).tolist())


def has_road(survey: Survey) -> bool:
    """Whether the largest part of a patch is far cheaper to cross in some direction than on the whole."""
    spokes = survey.traits[:1, FIRST_SPOKE:]
    return bool(((spokes + spokes[:, ::-1])[:, : SPOKES // 2] / 2 < _ROAD).any())
