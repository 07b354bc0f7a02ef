"""Landmarks among the cells: distances from a few far ones, which bound the cost between any two from below.

Distances are measured with each step at the lesser of its two weights, so that their difference is a bound both ways.
They aren't repaired. An edit that makes a step lighter than the difference at its ends adds that excess to the
landmark's slack, which every bound gives up. Landmarks change how fast a route is found, and never which.
"""

import math
from functools import cache

import numpy as np

from orbway.base._arrays import Array, Floats, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import LEVEL_EDGES, OTHER_EDGES, Graph, next_step, node_beside, step_weight
from orbway.routing.search._queue import Queue, front, least_key, pop, push, restart
from orbway.runtime._intrinsics import float_to_bits, greatest_gap, prefetch
from orbway.runtime._kernels import inline, kernel, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, NO_NODE

LANDMARKS = 8
SHADE = np.float32(1 - 2.0**-21)
"""A float32 sum or difference times this is under the exact one."""
_ROUNDED_DOWN = 1 - 2.0**-24
_UNMEASURED, _AT_LANDMARK = 0, 1
_LEAST_ISLAND = 256
"""On an island of fewer cells a landmark goes anywhere."""
MEASURING, _SEEDS, _TAKEN, _KEPT, _SCANNED, _ISLAND, _FARTHEST = range(7)


class Landmarks(Struct):
    """The arrays by node and by chunk are empty until searches have earned them."""

    distance: Array
    """[node, landmark]"""
    excess: Array
    """[chunk, landmark]"""
    slack: Floats
    """[landmark] is the sum of those, or inf while it isn't measured."""
    seeds: Ints
    """For each large island, where the next landmark goes."""
    most: Floats
    """Scratch: one for each landmark, and then the distance of the cell that is _FARTHEST from all."""
    state: Ints


def make_landmarks(nodes: int) -> Landmarks:
    distance, excess = np.zeros((nodes, LANDMARKS), np.float32), sparse_zeros((nodes // CHUNK, LANDMARKS), np.float64)
    seeds = np.zeros(nodes // _LEAST_ISLAND + 1, np.int64)
    return Landmarks(
        distance, excess, np.full(LANDMARKS, math.inf), seeds, np.zeros(LANDMARKS + 1), np.zeros(8, np.int64)
    )


class Aim(Struct):
    """One thread's scratch."""

    landmarks: Landmarks
    terms: Array
    """[0, landmark] is the target's distance, [1] a factor that allows for rounding, and [2] the slack."""


def make_aim(landmarks: Landmarks) -> Aim:
    return Aim(landmarks, np.full((3, LANDMARKS), SHADE))


@cache
def no_aim() -> Aim:
    """With no landmarks nothing writes to it, so all can share one."""
    return make_aim(make_landmarks(0))


@inline
def aim_at(aim: Aim, target: int) -> bool:
    """Tells whether any landmark is measured."""
    landmarks, any_measured = aim.landmarks, False
    for landmark in range(LANDMARKS if len(landmarks.distance) else 0):
        aim.terms[0, landmark], aim.terms[2, landmark] = landmarks.distance[target, landmark], landmarks.slack[landmark]
        any_measured |= landmarks.slack[landmark] < math.inf
    return any_measured


@inline
def landmark_bound(aim: Aim, node: int) -> float:
    """No way between a cell and the target weighs less."""
    return np.float64(greatest_gap(aim.landmarks.distance, node, aim.terms, LANDMARKS))


@inline
def prefetch_distances(aim: Aim, node: int) -> None:
    prefetch(aim.landmarks.distance, node * LANDMARKS)


@routine
def _next_other_way(graph: Graph, node: int, after: int) -> tuple[int, int, float]:
    """As `next_step`, over the ladders, ramps, links and drops that lead out of a cell and then into it."""
    inward = after < 0
    edge, other, weight = next_step(graph, node, abs(after), inward)
    if other == NO_NODE and not inward:
        inward = True
        edge, other, weight = next_step(graph, node, wide(DIRECTIONS - 1), inward)
    return -edge if inward else edge, other, weight


@inline
def _least_weight(graph: Graph, node: int, other: int, direction: int) -> float:
    return min(step_weight(graph, node, other, direction, False), step_weight(graph, node, other, direction, True))


@inline
def _beyond(distance: float, weight: float) -> float:
    """As a float32 holds it, and never more than the step adds."""
    return max(np.float64(distance), np.float64(np.float32((distance + weight) * _ROUNDED_DOWN)))


@inline
def _lower(landmarks: Landmarks, queue: Queue, landmark: int, node: int, distance: float) -> None:
    before = landmarks.distance[unsigned(node), unsigned(landmark)]
    if distance < math.inf and (before == _UNMEASURED or distance < before):
        landmarks.state[_ISLAND] += before == _UNMEASURED
        landmarks.distance[unsigned(node), unsigned(landmark)] = distance
        push(queue, node, float_to_bits(distance), distance)


@inline
def _spread(graph: Graph, landmarks: Landmarks, queue: Queue, landmark: int, node: int, distance: float) -> None:
    edges, nearest = wide(graph.edge_mask[unsigned(node)]) & LEVEL_EDGES, math.inf
    while edges:
        direction, edges = wide(lowest_bit(edges)), edges & (edges - 1)
        other = node_beside(graph, node, direction)
        before = landmarks.distance[unsigned(other), unsigned(landmark)]
        if before == _UNMEASURED or before > distance + graph.paces[unsigned(DIRECTIONS + direction)]:
            _lower(landmarks, queue, landmark, other, _beyond(distance, _least_weight(graph, node, other, direction)))
    edge, other = wide(DIRECTIONS - 1), node if graph.edge_mask[unsigned(node)] & OTHER_EDGES else NO_NODE
    while other != NO_NODE:
        edge, other, weight = _next_other_way(graph, node, edge)
        if other != NO_NODE:
            _lower(landmarks, queue, landmark, other, _beyond(distance, weight))
    for each in range(LANDMARKS if distance > landmarks.most[LANDMARKS] else 0):
        apart = landmarks.distance[unsigned(node), each]
        nearest = min(nearest, apart if apart != _UNMEASURED and each != (landmark + 1) % LANDMARKS else math.inf)
    if landmarks.most[LANDMARKS] < nearest < math.inf:
        landmarks.most[LANDMARKS], landmarks.state[_FARTHEST] = nearest, node


@inline
def _next_seed(graph: Graph, landmarks: Landmarks, landmark: int) -> int:
    """A cell on an island that the landmark hasn't been placed on, or NO_NODE."""
    state = landmarks.state
    if state[_ISLAND] >= _LEAST_ISLAND:
        landmarks.seeds[state[_KEPT]] = state[_FARTHEST]
        state[_KEPT] += 1
    state[_ISLAND], landmarks.most[LANDMARKS] = 0, 0
    while state[_TAKEN] < state[_SEEDS] or state[_SCANNED] < len(landmarks.distance):
        if state[_TAKEN] < state[_SEEDS]:
            node, state[_TAKEN] = wide(landmarks.seeds[state[_TAKEN]]), state[_TAKEN] + 1
        else:
            node, state[_SCANNED] = wide(state[_SCANNED]), state[_SCANNED] + 1
        if graph.cost[node] and landmarks.distance[node, landmark] == _UNMEASURED:
            return node
    return NO_NODE


@kernel
def measure(graph: Graph, landmarks: Landmarks, queue: Queue, landmark: int, budget: int) -> bool:
    """Go on placing a landmark on each island, as far as can be from the others. Tells whether that is done."""
    state = landmarks.state
    if not state[MEASURING]:
        state[MEASURING], landmarks.slack[landmark] = 1, math.inf
        state[_TAKEN] = state[_KEPT] = state[_SCANNED] = state[_ISLAND] = 0
        for node in range(len(landmarks.distance)):
            landmarks.distance[node, landmark] = _UNMEASURED
        restart(queue, graph.least_step)
    while budget > 0:
        if least_key(queue) == math.inf:
            seed = _next_seed(graph, landmarks, landmark)
            if seed == NO_NODE:
                state[MEASURING], state[_SEEDS], landmarks.slack[landmark] = 0, state[_KEPT], 0
                for chunk in range(len(landmarks.excess)):
                    if landmarks.excess[chunk, landmark]:
                        landmarks.excess[chunk, landmark] = 0
                return True
            restart(queue, graph.least_step)
            _lower(landmarks, queue, landmark, seed, float(_AT_LANDMARK))
            continue
        node, bits = front(queue)
        pop(queue)
        distance = np.float64(landmarks.distance[unsigned(node), unsigned(landmark)])
        if bits == float_to_bits(distance):
            _spread(graph, landmarks, queue, landmark, node, distance)
            budget -= 1
    return False


@inline
def _compare(landmarks: Landmarks, node: int, other: int, weight: float, filling: bool) -> None:
    # Most steps have no excess, which this loop finds in one vector.
    matters, distance = filling, landmarks.distance
    for landmark in range(LANDMARKS):
        matters |= np.float64(distance[unsigned(other), landmark]) - distance[unsigned(node), landmark] > weight
    for landmark in range(LANDMARKS if matters else 0):
        here, there = landmarks.distance[unsigned(node), landmark], landmarks.distance[unsigned(other), landmark]
        if not filling:
            landmarks.most[landmark] = max(landmarks.most[landmark], np.float64(there) - np.float64(here) - weight)
        elif there != _UNMEASURED and landmarks.slack[landmark] < math.inf:
            landmarks.most[landmark] = min(landmarks.most[landmark], _beyond(there, weight))


@routine
def _compare_all(graph: Graph, landmarks: Landmarks, node: int, filling: bool) -> None:
    """Leave in `most` the greatest excess of a cell's steps or, if `filling`, the least distance that they give it."""
    for landmark in range(LANDMARKS):
        landmarks.most[landmark] = math.inf if filling else 0
    edges = wide(graph.edge_mask[unsigned(node)]) & LEVEL_EDGES
    while edges:
        direction, edges = wide(lowest_bit(edges)), edges & (edges - 1)
        other = node_beside(graph, node, direction)
        _compare(landmarks, node, other, _least_weight(graph, node, other, direction), filling)
    edge, other = wide(DIRECTIONS - 1), node if graph.edge_mask[unsigned(node)] & OTHER_EDGES else NO_NODE
    while other != NO_NODE:
        edge, other, weight = _next_other_way(graph, node, edge)
        if other != NO_NODE:
            _compare(landmarks, node, other, weight, filling)


@routine
def take_in(graph: Graph, landmarks: Landmarks, chunks: Ints) -> None:
    """Give new cells their distances, and sum the excess of chunks again.

    A step's excess counts at its nearer end. A way that leads away from a landmark leaves each cell once.
    """
    for chunk in chunks:
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            is_new = False
            for landmark in range(LANDMARKS if graph.cost[node] else 0):
                is_new |= landmarks.distance[node, landmark] == _UNMEASURED and landmarks.slack[landmark] < math.inf
            if is_new:
                _compare_all(graph, landmarks, node, True)
            for landmark in range(LANDMARKS if is_new else 0):
                if landmarks.distance[node, landmark] == _UNMEASURED and landmarks.most[landmark] < math.inf:
                    landmarks.distance[node, landmark] = landmarks.most[landmark]
    for chunk in chunks:
        for landmark in range(LANDMARKS):
            landmarks.slack[landmark] -= landmarks.excess[chunk, landmark] * SHADE
            landmarks.excess[chunk, landmark] = 0
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            if graph.cost[node]:
                _compare_all(graph, landmarks, node, False)
                for landmark in range(LANDMARKS):
                    landmarks.excess[chunk, landmark] += landmarks.most[landmark]
        for landmark in range(LANDMARKS):
            landmarks.slack[landmark] += landmarks.excess[chunk, landmark]
