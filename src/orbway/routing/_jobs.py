"""The kernels that take a batch of route queries from their ends to their records. One query is a batch of one.

A job goes through stages. A kernel returns where it needs Python, and goes on from there when it is called again.
"""

import math

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.geometry._shape import Shape
from orbway.routing._guides import CREDIT, DUE, IS_EAGER
from orbway.routing._records import record_words, write_record
from orbway.routing._status import FOUND, GOAL_BLOCKED, OUT_OF_BUDGET, START_BLOCKED, UNREACHABLE
from orbway.routing.graph._floors import Floors
from orbway.routing.graph._graph import Graph, has_links, is_ready, weight_to_metres
from orbway.routing.graph._islands import APART, JOINED, Parts, recall
from orbway.routing.hierarchy._gate_search import BEST_COST, GateSearch, advance_gates, begin_gates
from orbway.routing.hierarchy._gates import Gates, is_built
from orbway.routing.hierarchy._tube import search_dear_stretches, sweep_tube
from orbway.routing.hierarchy._unpacking import unpack
from orbway.routing.search._astar import run_astar, take_route, wanted_landmarks
from orbway.routing.search._jumps import Jumps, run_jumps, take_jumps
from orbway.routing.search._plains import PLAIN, ROUGH, WANTING, ground_between, may_jump
from orbway.routing.search._queue import overflowed
from orbway.routing.search._search import EXPANDED, FINISHED, NO_PAUSE, Search, clear
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import NO_NODE, column_distance, column_of
from orbway.world._cost import BLOCKED

EXACT_WITHIN = 64 + 1e-9
"""Cell widths within which "hpa" is exact."""
_SMALL_SIDE = 96
"""On a map no wider, it is exact at any distance."""
_SHORT = 128
"""A route over gates of at most this many cells is better searched exactly: a detour would weigh too much."""
_LEAST_SLACKS = 5
"""So is one that costs less than this many times the slack of one of its exits."""
_CREDIT_FOR_STEP = 2
"""What a cell's expansion earns toward landmarks. At first a jump point's earns the route's length, so that those come
about as soon as the hierarchy's would have."""
BEFORE_ASKING = 1000
"""An exact search expands so many cells before it asks whether there is a way at all."""
_LONGEST_STEP = 1.7
"""In cell widths. The long diagonal of a cell at a cube corner is 1.63."""
PAUSE_EVERY = 1 << 20
"""Expansions between chances for Ctrl-C: about a tenth of a second."""
_BATCH_WORK = PAUSE_EVERY // 8

RESUME = -1
"""In place of the expansions that a new batch starts from."""
PAUSED, ASKING, FULL = -1, -2, -3
"""A kernel gives the bytes of its records, or one of these: it wants chunks, budget or the hierarchy; it wants to know
whether the goals can be reached; or its next record doesn't fit."""

_NEW, _EXACT_NEW, _EXACT, FAR, _GATES, _SWEEP, _DEAR, DONE = range(8)
# The entries of `Jobs.state`, and then those of `Jobs.amounts`.
STAGE, OUTCOME, JOB, COUNT, CELLS, _USED, _WORK, _NEAREST, _ASK_AT, ALLOWANCE, _JUMPING, _IS_LEVEL, _BEGUN = range(13)
_WEIGHT, _WIDTHS, _SLACK = range(3)


class Jobs(Struct):
    """All that one thread's route queries read and write, but for the hierarchy."""

    graph: Graph
    floors: Floors
    parts: Parts
    """Empty where there are no islands."""
    search: Search
    jumps: Jumps
    account: Ints
    """That of the Guides."""
    ends: Ints
    """Each job's start, and then its goals. When it is done, [job] becomes the byte at which its record ends."""
    records: Ints
    state: Ints
    amounts: Floats


def make_jobs(graph: Graph, floors: Floors, parts: Parts, search: Search, jumps: Jumps, account: Ints) -> Jobs:
    ends, records, state = (np.zeros(size, np.int64) for size in (256, 1 << 15, 16))
    return Jobs(graph, floors, parts, search, jumps, account, ends, records, state, np.zeros(8))


@inline
def ends_of(jobs: Jobs, goals_each: int) -> tuple[int, Ints]:
    """Of the present job."""
    first = jobs.state[JOB] * (1 + goals_each)
    return wide(jobs.ends[first]), jobs.ends[first + 1 : first + 1 + goals_each]


@inline
def end_job(jobs: Jobs, outcome: int) -> None:
    """Without a route."""
    jobs.state[STAGE], jobs.state[OUTCOME], jobs.state[CELLS], jobs.amounts[_WEIGHT] = DONE, outcome, 0, math.inf


@routine
def _known_joined(jobs: Jobs, start: int, goals: Ints) -> bool:
    joined = len(jobs.parts.number) == 0
    for goal in goals:
        joined = joined or recall(jobs.parts, start, goal) == JOINED
    return joined


@inline
def _is_small(shape: Shape) -> bool:
    return not shape.is_planet and max(shape.width, shape.height) ** 2 * shape.levels <= _SMALL_SIDE**2


@inline
def _open(jobs: Jobs, start: int, goals: Ints, exact_within: float, budget: int) -> None:
    graph, state = jobs.graph, jobs.state
    layout, ready, metres = graph.layout, is_ready(graph, start), math.inf
    for goal in goals:
        ready &= is_ready(graph, goal)
        apart = column_distance(layout, column_of(layout, start), column_of(layout, goal))
        if graph.cost[goal] != BLOCKED and apart < metres:
            metres, state[_NEAREST] = apart, goal
    state[_IS_LEVEL] = False
    jobs.amounts[_WIDTHS] = widths = metres / layout.shape.cell_width
    if not ready:
        return
    if graph.cost[start] == BLOCKED or metres == math.inf:
        end_job(jobs, START_BLOCKED if graph.cost[start] == BLOCKED else GOAL_BLOCKED)
    else:
        is_exact, ground, plains = widths <= exact_within or _is_small(layout.shape), ROUGH, jobs.jumps.plains
        if may_jump(graph, plains):
            ground = ground_between(graph, plains, start, wide(state[_NEAREST]), widths > EXACT_WITHIN, is_exact)
        if ground == ROUGH and widths > _LONGEST_STEP * budget and not has_links(graph):
            end_job(jobs, OUT_OF_BUDGET)
        elif ground != WANTING:
            state[STAGE], state[_JUMPING] = _EXACT_NEW if is_exact or ground == PLAIN else FAR, ground == PLAIN


@inline
def _search_exactly(jobs: Jobs, start: int, goals: Ints, nearest: int, pause_at: int) -> bool:
    """Begin or go on, as `run_astar` does, and tell whether that has ended. An allowance rules landmarks out."""
    graph, search, state = jobs.graph, jobs.search, jobs.state
    may_guide, is_jumping = state[ALLOWANCE] == 0, state[_JUMPING] != 0
    if is_jumping:
        outcome = run_jumps(graph, search, jobs.jumps, start, goals, nearest, may_guide, pause_at)
    else:
        outcome = run_astar(graph, jobs.floors, search, start, goals, nearest, may_guide, pause_at)
    if outcome == FINISHED and is_jumping:
        state[CELLS], jobs.amounts[_WEIGHT], state[_IS_LEVEL] = take_jumps(graph, search, jobs.jumps, start, goals)
    elif outcome == FINISHED:
        state[CELLS], jobs.amounts[_WEIGHT] = take_route(graph, search, start, goals)
    return outcome == FINISHED


@inline
def _earn_landmarks(jobs: Jobs, start: int, goals: Ints, by_steps: bool) -> None:
    """After an exact search. Steps earn them only if asked to, since those of "hpa" are too few to gain by them."""
    search, state, amounts, account = jobs.search, jobs.state, jobs.amounts, jobs.account
    if account[DUE] >= NO_PAUSE or amounts[_WIDTHS] <= EXACT_WITHIN / 2:
        return
    if state[_JUMPING] or (
        by_steps and wanted_landmarks(jobs.graph, search, start, goals, wide(state[_NEAREST]), amounts[_WEIGHT])
    ):
        earned = int(amounts[_WIDTHS]) if state[_JUMPING] and account[IS_EAGER] else _CREDIT_FOR_STEP
        account[CREDIT] += (search.state[EXPANDED] - state[_BEGUN]) * earned


@routine
def _work_exactly(jobs: Jobs, start: int, goals: Ints, exact_within: float, budget: int, pause_at: int) -> int:
    """Take a job through the stages that need no hierarchy. Gives ASKING, or else PAUSED even if it is DONE.

    The allowance binds only a job that is exact from the start, since no other's expansions are always the same.
    """
    state, search = jobs.state, jobs.search
    if state[STAGE] == _NEW:
        _open(jobs, start, goals, exact_within, budget)
        if state[STAGE] == FAR and not _known_joined(jobs, start, goals):
            return ASKING
        is_far = state[STAGE] == _EXACT_NEW and jobs.amounts[_WIDTHS] > exact_within
        if is_far and len(jobs.parts.number) and recall(jobs.parts, start, wide(state[_NEAREST])) == APART:
            return ASKING
    while _EXACT_NEW <= state[STAGE] <= _EXACT:
        nearest = wide(state[_NEAREST]) if state[STAGE] == _EXACT_NEW else wide(NO_NODE)
        if nearest != NO_NODE:
            state[STAGE], state[_BEGUN] = _EXACT, search.state[EXPANDED]
            state[_ASK_AT] = state[_BEGUN] + BEFORE_ASKING
        most = state[ALLOWANCE] if state[ALLOWANCE] and jobs.amounts[_WIDTHS] <= exact_within else NO_PAUSE
        until = min(pause_at, state[_ASK_AT], most)
        if _search_exactly(jobs, start, goals, nearest, until):
            _earn_landmarks(jobs, start, goals, exact_within > EXACT_WITHIN)
            state[STAGE], state[OUTCOME] = DONE, FOUND if state[CELLS] else UNREACHABLE
        elif search.state[EXPANDED] >= most:
            end_job(jobs, OUT_OF_BUDGET)
        elif search.state[EXPANDED] < state[_ASK_AT]:
            break
        else:
            state[_ASK_AT] = NO_PAUSE
            if not _known_joined(jobs, start, goals):
                return ASKING
    return PAUSED


@inline
def _work_over_gates(jobs: Jobs, gates: Gates, scratch: GateSearch, start: int, goals: Ints, pause_at: int) -> None:
    graph, search, state, amounts = jobs.graph, jobs.search, jobs.state, jobs.amounts
    if state[STAGE] == FAR and is_built(graph, gates, start):
        begin_gates(graph, gates, search, scratch, start, goals, amounts[_WIDTHS])
        state[STAGE] = _GATES
    if state[STAGE] == _GATES:
        if advance_gates(graph, gates, search, scratch, goals, pause_at) != FINISHED or overflowed(search.queue):
            return
        if scratch.costs[BEST_COST] == math.inf:
            end_job(jobs, UNREACHABLE)
            return
        state[CELLS], amounts[_SLACK] = unpack(graph, gates, search, scratch, start)
        state[STAGE] = _SWEEP if state[CELLS] > _SHORT else _EXACT_NEW
    if state[STAGE] == _SWEEP:
        count, amounts[_WEIGHT] = sweep_tube(graph, search, wide(state[CELLS]), goals)
        if count:
            state[STAGE], state[CELLS] = _DEAR, count
    if state[STAGE] == _DEAR:
        count, weight = search_dear_stretches(graph, search, wide(state[CELLS]), amounts[_WEIGHT], goals)
        if count:
            state[CELLS], amounts[_WEIGHT], state[OUTCOME] = count, weight, FOUND
            state[STAGE] = _EXACT_NEW if weight < _LEAST_SLACKS * amounts[_SLACK] else DONE


@inline
def _begin(jobs: Jobs, expanded: int, count: int) -> None:
    state = jobs.state
    if expanded != RESUME:
        state[STAGE], state[JOB], state[COUNT], state[_USED], state[_WORK] = _NEW, 0, count, 0, 0
        jobs.search.state[EXPANDED] = expanded


@routine
def _hand_over(jobs: Jobs, budget: int) -> int:
    """Write the record of a job that is DONE. Gives FULL, the bytes of a batch that ends here, or 0 to go on."""
    state, search, shape = jobs.state, jobs.search, jobs.graph.layout.shape
    expanded, used = wide(search.state[EXPANDED]), wide(state[_USED])
    if expanded > budget:
        end_job(jobs, OUT_OF_BUDGET)
    words = record_words(wide(state[CELLS]), shape.is_planet)
    if used + words > len(jobs.records):
        return FULL
    cost, path = weight_to_metres(shape, jobs.amounts[_WEIGHT]), search.path[: state[CELLS]]
    outcome, is_level = wide(state[OUTCOME]), state[_IS_LEVEL] != 0
    write_record(jobs.graph, outcome, path, is_level, expanded, cost, jobs.records[used : used + words])
    clear(search)
    jobs.ends[state[JOB]] = 8 * (used + words)
    state[STAGE], state[JOB], state[_USED], state[_WORK] = _NEW, state[JOB] + 1, used + words, state[_WORK] + expanded
    if state[JOB] >= state[COUNT] or state[_WORK] > _BATCH_WORK:
        return 8 * (used + words)
    search.state[EXPANDED] = 0
    return 0


@kernel
def find_exactly(
    jobs: Jobs, expanded: int, count: int, goals_each: int, exact_within: float, budget: int, pause_at: int
) -> int:
    """Work through `count` jobs, or fewer if they take long. It has PAUSED at one that is FAR."""
    _begin(jobs, expanded, count)
    result = 0
    while result == 0:
        start, goals = ends_of(jobs, goals_each)
        result = _work_exactly(jobs, start, goals, exact_within, budget, pause_at)
        if jobs.state[STAGE] == DONE and not overflowed(jobs.search.queue):
            result = _hand_over(jobs, budget)
    return result


@kernel
def find_over_gates(jobs: Jobs, gates: Gates, scratch: GateSearch, goals_each: int, budget: int, pause_at: int) -> int:
    """Go on with a batch in which `find_exactly` has met a job that is FAR."""
    result = 0
    while result == 0:
        start, goals = ends_of(jobs, goals_each)
        _work_over_gates(jobs, gates, scratch, start, goals, pause_at)
        was_new = jobs.state[STAGE] == _NEW
        result = _work_exactly(jobs, start, goals, EXACT_WITHIN, budget, pause_at)
        if jobs.state[STAGE] == DONE and not overflowed(jobs.search.queue):
            result = _hand_over(jobs, budget)
        elif was_new and result == PAUSED and jobs.state[STAGE] == FAR:
            result = 0
    return result
