"""Walking from gate to gate, and waiting there for one's turn."""

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing.graph._graph import LINK, Graph, cheapest_step, dearness, has_edge
from orbway.routing.graph._rules import Rules
from orbway.runtime._kernels import inline, kernel, routine, wide
from orbway.simulation.movers._crowd import CLIMBING, MOVING, RIDING, STANDING, STARTING, Crowd
from orbway.simulation.movers.motion._vectors import centre_of, plus, vector
from orbway.simulation.movers.motion._walk import cost_now, go_on, remember
from orbway.simulation.movers.motion.people._density import along_side, open_beside, side_toward
from orbway.simulation.movers.motion.people._gates import Gates, book_climb, book_step
from orbway.store._layout import NO_NODE, column_of
from orbway.store._terrain import Terrain
from orbway.store._tiles import PLAIN_COST

_MOST_CELLS = 1 << 16
_MOST_BOOKED = 64
"""Of the steps that a body took in one tick."""
_ROUNDING = 1e-9
_AT_ONCE = 1e-300
"""A ticket for the very start of a simulation, where 0 would be none."""


@routine
def _book_side(graph: Graph, gates: Gates, crowd: Crowd, row: int, node: int, side: int, start: float) -> float:
    heading, lean = vector(crowd.bodies[row].heading), (side + 1) % SIDES
    lean = lean if along_side(graph.layout, node, lean, heading) >= 0 else lean ^ 2
    pace = max(dearness(graph, node) / PLAIN_COST * crowd.legs[row].slope_factor, 1.0)
    return book_step(graph, gates, node, side, lean, pace, start)


@inline
def _book_exit(graph: Graph, gates: Gates, crowd: Crowd, row: int, start: float) -> float:
    """The time at which a mover may leave its rail's cell."""
    leg = crowd.legs[row]
    node, edge = wide(leg.rail), wide(leg.exit)
    if leg.mode == CLIMBING:
        edge = cheapest_step(graph, node, wide(crowd.waypoints[leg.next].node))[0]
    if not 0 <= edge < DIRECTIONS:
        return book_climb(graph, gates, node, edge, start) if 0 <= edge < LINK else start
    turn, side = start, edge % SIDES
    for _ in range(1 + edge // SIDES):
        if node != NO_NODE and has_edge(graph, node, side):
            turn = max(turn, _book_side(graph, gates, crowd, row, node, side, start))
            node, side = open_beside(graph, node, side), (side + 1) % SIDES
    return turn


@inline
def _go_in_turn(
    terrain: Terrain, graph: Graph, rules: Rules, crowd: Crowd, gates: Gates, row: int, tick: int, seconds: float
) -> bool:
    """As `go_on`, a cell at a time."""
    leg, start, spent = crowd.legs[row], tick * seconds, 0.0
    for _ in range(_MOST_CELLS):
        needed, crosses = 0.0, leg.mode != STARTING and leg.mode != RIDING and leg.leave < 1
        if leg.mode != STARTING:
            needed = (1 - leg.share) * leg.effort * cost_now(terrain, rules, crowd, row) / (PLAIN_COST * leg.speed)
        if crosses and leg.ticket == 0 and spent + needed <= seconds + _ROUNDING:
            leg.ticket = max(_book_exit(graph, gates, crowd, row, start), _AT_ONCE)
        wait = max(min(leg.ticket - start - needed, seconds) - spent, 0.0) if crosses else 0.0
        leg.delay, spent = leg.delay + wait * (1 - leg.slowing), spent + wait
        leaves = spent + needed <= seconds + _ROUNDING and (leg.ticket <= start + seconds or not crosses)
        if (leaves or spent < seconds) and go_on(
            terrain, graph, rules, crowd, row, tick, needed if leaves else seconds - spent
        ):
            return True
        if leaves and crosses:
            leg.ticket = 0.0
        spent += needed
        if not leaves or leg.mode == STANDING:
            break
    return False


@kernel
def walk_in_turn(
    terrain: Terrain,
    graph: Graph,
    rules: Rules,
    crowd: Crowd,
    gates: Gates,
    kind: int,
    tick: int,
    seconds: float,
    arrivals: Ints,
) -> tuple[int, int]:
    """As `walk`, for all rows."""
    arrived = moved = 0
    for row in range(len(arrivals)):
        leg = crowd.legs[row]
        if crowd.orders[row].kind == kind and not leg.solid:
            remember(crowd.bodies[row], leg)
            if leg.mode != STANDING and leg.speed > 0:
                moved += 1
                if _go_in_turn(terrain, graph, rules, crowd, gates, row, tick, seconds):
                    arrivals[arrived] = crowd.orders[row].id
                    arrived += 1
    return arrived, moved


@kernel
def book_bodies(graph: Graph, crowd: Crowd, gates: Gates, kind: int, rows: Ints, start: float) -> None:
    """Bodies book their steps afterwards. One that was early then waits in the gate, and so holds up the rest."""
    for row in rows:
        body, leg = crowd.bodies[row], crowd.legs[row]
        node, end, layout = wide(leg.last_node), wide(body.node), graph.layout
        if crowd.orders[row].kind != kind or crowd.orders[row].state != MOVING or node == end:
            continue
        edge, heading = cheapest_step(graph, node, end)[0], vector(body.heading)
        if DIRECTIONS <= edge < LINK:
            leg.ticket = max(leg.ticket, book_climb(graph, gates, node, edge, start))
        for _ in range(_MOST_BOOKED if edge < DIRECTIONS else 0):
            side = side_toward(layout, node, plus(centre_of(layout, end), centre_of(layout, node), -1.0))
            if not has_edge(graph, node, side):
                side = (
                    (side + 1) % SIDES
                    if along_side(layout, node, (side + 1) % SIDES, heading) >= 0
                    else (side + 3) % SIDES
                )
            if has_edge(graph, node, side) and along_side(layout, node, side, heading) > 0:
                leg.ticket = max(leg.ticket, _book_side(graph, gates, crowd, row, node, side, start))
            node = open_beside(graph, node, side)
            if node == NO_NODE or column_of(layout, node) == column_of(layout, end):
                break
