"""Plain ground as bitmaps, in which a jump finds its end by counting zeros.

A cell is plain if it is level with all round it, costs the same as each that it can step to, and has no other edge.
All others are rough, and so is one that isn't drawn yet. The levels lie one below the other, as one tall map.

Each of the four sides has its own order of the cells, in which a step to that side leads to the next bit.
"""

import numpy as np

from orbway.base._arrays import Array, Bytes, Floats, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS, EAST, SIDES, SOUTH, Shape
from orbway.routing.graph._graph import (
    EVEN,
    LEVEL_EDGES,
    OTHER_EDGES,
    READY,
    WALKABLE,
    Graph,
    is_ready,
    node_beside,
)
from orbway.runtime._kernels import inline, kernel, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import (
    CHUNK,
    CHUNK_BITS,
    SIDE,
    SIDE_BITS,
    column_indices,
    column_of,
    level_index_of,
    patch_of,
    place_in_patch,
)

ANY_WAY = DIRECTIONS
"""As the heading in which a cell was entered: by no step on its level."""
LONGEST_RUN = (1 << 19) - 1
_OBSTACLE, _ROUGH_CELL = 64, 128
"""The work that they give a search, in corners. Each obstacle has ways round both sides, and those often tie."""
PLAIN, ROUGH, WANTING = range(3)
FOR_GATES, FOR_CELLS = range(2)
_LIMITS = 32_000.0, 2560.0
_SAMPLES, _GOLDEN = 64, 40_503
"""The last is the golden ratio's fraction in 16 bits, which gives each sample a row and a column of its own."""
_LIGHTEST_LINK = 1 / 16
"""In cell widths. Sums with the fractions of a lighter one may round, and a jump would then differ from its steps."""


def _onward(heading: int, moves: int) -> int:
    """The `moves` from a plain cell that no way has as cheaply, and with its diagonal earlier, without that cell."""
    if heading == ANY_WAY:
        return moves
    if heading >= SIDES:
        return moves & (1 << heading | 1 << heading - SIDES | 1 << (heading + 1) % SIDES)
    onward = 1 << heading
    for side, behind, ahead in ((heading + 1, heading + 1, heading), (heading + 3, heading + 2, heading + 3)):
        if not (moves >> SIDES + behind % SIDES) & 1:
            onward |= 1 << side % SIDES | 1 << SIDES + ahead % SIDES
    return moves & onward


ONWARD = np.array([[_onward(heading, moves) for moves in range(256)] for heading in range(ANY_WAY + 1)], np.uint8)
_PASSES = ONWARD[:SIDES] == 1 << np.arange(SIDES)[:, None]
_ENDS = (ONWARD[:SIDES] == 0) & (np.arange(256) > 0)
_BITS = _PASSES.astype(np.int32) | _ENDS.astype(np.int32) << SIDE
"""[side, moves] has a bit for a cell that a jump passes and, SIDE bits up, for one at which it ends in vain."""
_SIDES_AT_CORNER = np.array(
    [[(moves >> side & 1) + (moves >> (side + 1) % SIDES & 1) for side in range(SIDES)] for moves in range(256)]
)
_OUTER_CORNERS = ((_SIDES_AT_CORNER == 2) & (np.arange(256)[:, None] >> np.arange(SIDES, DIRECTIONS) & 1 == 0)).sum(1)
_WORK = _OUTER_CORNERS + _OBSTACLE // 4 * (_OUTER_CORNERS - (_SIDES_AT_CORNER == 0).sum(1))
"""[moves] for a plain cell. Whatever its outline, an obstacle has four more outer corners than inner ones."""
_WORK[0] = _ROUGH_CELL


class Plains(Struct):
    """The arrays are empty where nothing can be jumped over."""

    moves: Bytes
    """[node] is the level edges of a plain cell, and 0 for a rough one."""
    bits: Ints
    """A word for each 64 cells that jumps pass, and then one for those at which they end in vain."""
    lines: Array
    """The same in pieces of SIDE bits, so that threads which draw two chunks write no piece in common."""
    roughness: Array
    """[chunk] is 0 until it is drawn. Then it is 1, and the work of searching it in corners."""
    limits: Floats
    """Under these, jumps are quicker than the hierarchy, and than the search over cells. The first bounds the roughness
    times the route's span in cells, as the hierarchy's time grows more slowly."""
    width: int
    height: int
    """Of the tall map, in whole patches."""
    level_height: int


def make_plains(shape: Shape, is_wanted: bool) -> Plains:
    width, level_height = (-(-size // SIDE) * SIDE for size in (shape.width, shape.height))
    is_wanted = is_wanted and not shape.is_planet and max(width, level_height) <= LONGEST_RUN
    nodes = width * level_height * shape.levels * is_wanted
    bits = sparse_zeros(2 * (SIDES * nodes // 64 + 1), np.int64)
    moves, roughness = sparse_zeros(nodes, np.uint8), np.zeros(nodes // CHUNK, np.uint16)
    return Plains(
        moves,
        bits,
        bits.view(np.uint16),
        roughness,
        np.array(_LIMITS),
        width,
        level_height * shape.levels,
        level_height,
    )


@inline
def node_at(plains: Plains, x: int, y: int) -> int:
    return (((y >> SIDE_BITS) * plains.width + (x & -SIDE)) << SIDE_BITS) + wide(place_in_patch(x, y))


@inline
def place_of(graph: Graph, plains: Plains, node: int) -> tuple[int, int]:
    _, u, v = column_indices(graph.layout, column_of(graph.layout, node))
    return u, v + level_index_of(graph.layout, node) * plains.level_height


@inline
def bit_of(plains: Plains, side: int, x: int, y: int) -> int:
    cells = len(plains.moves)
    place = y * plains.width + x if side & 1 else x * plains.height + y
    return side * cells + (place if side in (EAST, SOUTH) else cells - 1 - place)


@inline
def jump(plains: Plains, bit: int) -> tuple[int, bool]:
    """The steps from a cell to the next that a jump doesn't pass, and whether anything may lie beyond that."""
    word = (bit + 1) >> 6
    stops = ~plains.bits[unsigned(2 * word)] & (-1 << ((bit + 1) & 63))
    while stops == 0:
        word += 1
        stops = ~plains.bits[unsigned(2 * word)]
    return word * 64 + lowest_bit(stops) - bit, plains.bits[unsigned(2 * word + 1)] & stops & -stops == 0


@inline
def _moves_of(graph: Graph, node: int) -> int:
    mask = wide(graph.edge_mask[unsigned(node)])
    if mask & (EVEN | OTHER_EDGES) != EVEN:
        return 0
    differing = 0
    for direction in range(DIRECTIONS):
        differing |= (
            graph.cost[unsigned(node_beside(graph, node, direction))] != graph.cost[unsigned(node)]
        ) << direction
    return 0 if differing & mask else mask & LEVEL_EDGES


@routine
def _draw_lines(graph: Graph, plains: Plains, chunk: int) -> None:
    x, y = place_of(graph, plains, chunk * CHUNK)
    for side in range(SIDES):
        along, across = (1, SIDE) if side & 1 else (SIDE, 1)
        back = 0 if side in (EAST, SOUTH) else SIDE - 1
        for line in range(SIDE):
            bits = 0
            for index in range(SIDE):
                moves = plains.moves[unsigned(chunk * CHUNK + line * across + (index ^ back) * along)]
                bits |= _BITS[unsigned(side), unsigned(moves)] << index
            bit = bit_of(plains, side, x + (back if side & 1 else line), y + (line if side & 1 else back))
            piece = (bit >> 6) * 8 + (bit & 63) // SIDE
            plains.lines[piece], plains.lines[piece + 4] = bits & 0xFFFF, bits >> SIDE


@routine
def draw(graph: Graph, plains: Plains, chunk: int) -> None:
    """Of a READY chunk. Threads may draw one at once, and search it meanwhile."""
    roughness, any_plain = 0, False
    for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
        if graph.edge_mask[unsigned(node)] & WALKABLE:
            moves = _moves_of(graph, node)
            roughness += _WORK[unsigned(moves)]
            if moves:
                plains.moves[unsigned(node)], any_plain = moves, True
    if any_plain:
        _draw_lines(graph, plains, chunk)
    plains.roughness[chunk] = 1 + max(roughness, 0)


@inline
def erase(graph: Graph, plains: Plains, chunk: int) -> None:
    any_plain = False
    for node in range(chunk * CHUNK, (chunk + 1) * CHUNK if plains.roughness[chunk] else 0):
        if plains.moves[node]:
            plains.moves[node], any_plain = 0, True
    if any_plain:
        _draw_lines(graph, plains, chunk)
    plains.roughness[chunk] = 0


@kernel
def draw_all(graph: Graph, plains: Plains) -> None:
    """Of tables that are complete."""
    for chunk in range(len(plains.roughness)):
        if not plains.roughness[chunk]:
            draw(graph, plains, chunk)


@inline
def may_jump(graph: Graph, plains: Plains) -> bool:
    """Friction, a timetable and diagonals of their own each make one step unlike the next."""
    allowed = len(plains.moves) > 0 and len(graph.friction) == 0 and not graph.timetable.applies
    for link in graph.links.rows:
        allowed &= link.cost >= _LIGHTEST_LINK * graph.layout.shape.cell_width
    return allowed and graph.diagonals and not graph.lone_diagonals


@inline
def _sample(plains: Plains, index: int, count: int, box: tuple[int, int, int, int], levels: tuple[int, int]) -> int:
    left, top, across, down = box
    x, y = left + int((index + 0.5) * (across / count)), top + (((index * _GOLDEN + 0x8000) & 0xFFFF) * down >> 16)
    return node_at(plains, x, y + levels[index & 1])


@routine
def ground_between(graph: Graph, plains: Plains, start: int, goal: int, is_far: bool, is_exact: bool) -> int:
    """Whether the square round two READY cells is PLAIN enough for jumps to be quickest, by a sample of its chunks.

    Between cells that are far apart it may be WANTING chunks, so that the answer depends on the world alone.
    """
    (x, y), (other_x, other_y) = place_of(graph, plains, start), place_of(graph, plains, goal)
    levels = y - y % plains.level_height, other_y - other_y % plains.level_height
    y, other_y = y - levels[0], other_y - levels[1]
    span = max(abs(x - other_x), abs(y - other_y))
    left, top = max((x + other_x - span) >> 1, 0), max((y + other_y - span) >> 1, 0)
    box = left, top, min(span, plains.width - left), min(span, plains.level_height - top)
    limit = plains.limits[FOR_CELLS] if is_exact or not is_far else plains.limits[FOR_GATES] / span
    count, total, known = min((span // SIDE + 1) ** 2, _SAMPLES), 0, 0
    for index in range(count):
        node = _sample(plains, index, count, box, levels) if index else start
        chunk = node >> CHUNK_BITS
        if not plains.roughness[unsigned(chunk)] and graph.stage[patch_of(graph.layout, node)] == READY:
            draw(graph, plains, chunk)
        roughness = wide(plains.roughness[unsigned(chunk)])
        total, known = total + max(roughness - 1, 0), known + (roughness > 0)
        if total >= limit * count:
            return ROUGH
    for index in range(count if is_far and known < count else 0):
        is_ready(graph, _sample(plains, index, count, box, levels))
    return WANTING if is_far and known < count else PLAIN if total < limit * known else ROUGH
