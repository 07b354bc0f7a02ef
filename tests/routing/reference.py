"""The walking rules written a second time, plainly, with SciPy's Dijkstra for a search.

It reads a world through its public getters, and shares no code or tables with Orbway.
"""

import math
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import dijkstra

from orbway import Tile, Walker

TOLERANCE = 1e-4
MISSING = -1
EAST, WEST, SOUTH, NORTH = range(4)
HIGH_SIDES = {Tile.RAMP_E: EAST, Tile.RAMP_W: WEST, Tile.RAMP_S: SOUTH, Tile.RAMP_N: NORTH}
FARTHER = np.array([EAST, SOUTH, 4])
"""The rows of `Grid.around` toward which an even square reaches farther."""
SOLIDS = [Tile.SOIL, Tile.ROCK, Tile.WALL]

X, Y, Z = np.eye(3, dtype=np.int64)
NORMALS = np.array([X, -X, Y, -Y, Z, -Z])
U_AXES = np.array([-Z, Z, X, X, X, -X])
V_AXES = np.array([Y, Y, -Z, Z, Y, Y])


def centres(columns, size):
    """Unit vectors through the middles of planet cells."""
    face, u, v = np.moveaxis(np.asarray(columns)[..., :3], -1, 0)
    a, b = (np.tan(((index + 0.5) / size * 2 - 1) * math.pi / 4)[..., None] for index in (u, v))
    points = NORMALS[face] + a * U_AXES[face] + b * V_AXES[face]
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def columns_under(directions, size):
    """The (face, u, v) that each of (n, 3) directions points into."""
    face = np.argmax(directions @ NORMALS.T, axis=1)
    depth, a, b = ((directions * axes[face]).sum(1) for axes in (NORMALS, U_AXES, V_AXES))
    u, v = (np.floor((np.arctan(side / depth) * 4 / math.pi + 1) / 2 * size).clip(0, size - 1) for side in (a, b))
    return np.stack([face, u, v], 1).astype(np.int64)


def angle(a, b):
    return 2 * np.arctan2(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))


def all_columns(world):
    """Every (x, y) or (face, u, v), in the order of the ground's array."""
    indices = np.indices(world.shape).reshape(len(world.shape), -1).T
    return indices[:, [0, 2, 1]] if world.is_planet else indices[:, ::-1] + world.origin


class Grid:
    """Columns, and which of them touch: two are side by side when a side of each has the same midpoint."""

    def __init__(self, world, columns=None):
        self.radius, self.width, self.size = world.radius, world.cell_size, world.shape[-1]
        self.columns = all_columns(world) if columns is None else np.asarray(columns)
        self.numbers = {column: number for number, column in enumerate(map(tuple, self.columns.tolist()))}
        if world.is_planet:
            face, u, v = self.columns.T
            east, south = U_AXES[face], V_AXES[face]
            middles = self.size * NORMALS[face] + (2 * u + 1 - self.size)[:, None] * east
            middles += (2 * v + 1 - self.size)[:, None] * south
            self.spots = centres(self.columns, self.size)
        else:
            middles, east, south = 2 * self.columns, np.array([1, 0]), np.array([0, 1])
            self.spots = self.columns * self.width
        midpoints = np.concatenate([middles + east, middles - east, middles + south, middles - south])
        order = np.lexsort(midpoints.T)
        twins = (midpoints[order[:-1]] == midpoints[order[1:]]).all(1)
        first, second, count = order[:-1][twins], order[1:][twins], len(self.columns)
        sides = np.full(4 * count, MISSING)
        sides[first], sides[second] = second % count, first % count
        self.sides = sides.reshape(4, count)
        self.diagonals = [self._between(one, other) for one in (EAST, WEST) for other in (SOUTH, NORTH)]
        self.around = np.array([*self.sides, *(far for _, _, far in self.diagonals)])

    def _between(self, one, other):
        """The columns on two sides of each, and the fourth column that touches both."""
        left, right, own = self.sides[one], self.sides[other], np.arange(len(self.columns))
        far = np.full(len(own), MISSING)
        for candidate in self.sides[:, left]:
            shared = (self.sides[:, right] == candidate).any(0) & (candidate != own) & (candidate != MISSING)
            far[shared] = candidate[shared]
        return left, right, np.where((left == MISSING) | (right == MISSING), MISSING, far)

    def distance(self, a, b):
        if self.radius:
            return self.radius * angle(self.spots[a], self.spots[b])
        return np.linalg.norm(self.spots[a] - self.spots[b], axis=-1)

    def along(self, a, b, shares):
        """Points at shares of the way along the straight line or great circle between two columns."""
        start, end, shares = self.spots[a], self.spots[b], np.asarray(shares)[:, None]
        if not self.radius:
            return start + shares * (end - start)
        turn = angle(start, end)
        return (start * np.sin((1 - shares) * turn) + end * np.sin(shares * turn)) / np.sin(turn)

    def heading(self, a, b):
        """Unit vectors, level at the columns `a`, toward the columns `b`."""
        way = self.spots[b] - self.spots[a]
        if self.radius:
            way = way - (way * self.spots[a]).sum(-1, keepdims=True) * self.spots[a]
        with np.errstate(invalid="ignore"):
            return way / np.linalg.norm(way, axis=-1, keepdims=True)

    def crossed(self, a, b):
        """The columns that a line runs through, and its length in each. Their borders are found by bisection."""

        def under(shares):
            points = self.along(a, b, shares)
            return columns_under(points, self.size) if self.radius else np.floor(points / self.width + 0.5)

        length, starts, span = self.distance(a, b), np.zeros(1), 1.0
        while span * length > 1e-7 * self.width:
            span /= 2
            starts = np.concatenate([starts, starts + span])
            starts = starts[(under(starts) != under(starts + span)).any(1)]
        borders = np.concatenate([[0], np.sort(starts), [1]])
        lengths = np.diff(borders) * length
        inside = lengths > 1e-6 * self.width
        columns = under((borders[:-1] + borders[1:])[inside] / 2).astype(np.int64)
        return np.array([self.numbers[column] for column in map(tuple, columns.tolist())]), lengths[inside]


class Reference:
    """Every legal step of one walker in a world as it is now. Nodes are numbered level by level.

    `base_costs` holds what `set_cost` was given, indexed [level, column], and 0 elsewhere.
    """

    def __init__(self, world, walker=None, base_costs=0, grid=None):
        self.world, self.walker, self.grid = world, walker or Walker(), grid or Grid(world)
        if self.walker.max_step is None:
            self.walker = replace(self.walker, max_step=world.level_height if world.is_voxel else 0)
        self.levels, self.count = world.levels, len(self.grid.columns)
        climb = 31 * world.is_voxel if self.walker.boat else int(self.walker.max_step / world.level_height + 1e-9)
        self.climb = min(climb, len(self.levels) - 1)
        self.shifts = sorted(range(-self.climb, self.climb + 1), key=lambda shift: (abs(shift), -shift))
        self.cells = np.concatenate([np.c_[self.grid.columns, np.full(self.count, level)] for level in self.levels])
        self.ground = np.asarray(world.ground(self.grid.columns), float)
        self.tiles = self._read(world.tile)
        self.friction = np.ones(len(self.cells)) if self.walker.boat else self._read(world.friction).ravel()
        self.fences = self.nodes([cell for fence in world.fences for cell in fence]).reshape(-1, 2)
        self.penalty = np.ones(len(self.cells))
        for name, factor in self.walker.avoid.items():
            inside = self.nodes(world.zones.get(name, []))
            self.penalty[inside] = np.maximum(self.penalty[inside], math.inf if factor is None else factor)
        self.footing = self._footing(np.asarray(base_costs))
        self.entry_costs, self.overhead = self._on_level_squares().ravel(), self._overhead().ravel()
        self._lay_squares_over_terraces()
        self.walkable = self.entry_costs > 0
        # What a line pays for ten metres in each cell.
        self.cell_costs = self.entry_costs * np.where(self.walkable, self.friction * self.penalty, 0)
        starts, ends, costs = map(np.concatenate, zip(*self._level_steps(), *self._climbs(), strict=True))
        # A ramp may run beside a step.
        order = np.argsort(costs)
        order = order[np.unique((starts * len(self.cells) + ends)[order], return_index=True)[1]]
        self.steps = csr_array((costs[order], (starts[order], ends[order])), shape=(len(self.cells),) * 2)
        self.edges = self._with_jumps([*self._drops(), *self._links()])

    def node(self, cell):
        cell, size = tuple(map(int, cell)), self.grid.columns.shape[1]
        return self.levels.index(cell[size] if len(cell) > size else 0) * self.count + self.grid.numbers[cell[:size]]

    def nodes(self, cells):
        return np.array([self.node(cell) for cell in cells], int)

    def cell(self, node):
        return tuple(self.cells[node].tolist())

    def neighbors(self, cell):
        row = slice(*self.edges.indptr[self.node(cell) :][:2])
        return dict(zip(map(self.cell, self.edges.indices[row]), self.edges.data[row], strict=True))

    def beside(self, cell):
        """The cells in which the walker's square touches one and doesn't cover it. Fences and solids may part them."""
        level, column = divmod(self.node(cell), self.count)

        def unfenced(*way):
            nodes = np.array(way) + level * self.count
            return MISSING not in way and not self._fenced(nodes[:-1], nodes[1:]).any()

        near = [side for side in self.grid.sides[:, column] if unfenced(column, side)]
        for left, right, far in np.array(self.grid.diagonals)[:, :, column] if self.walker.diagonals else ():
            solid = np.isin(self.tiles[level, [left, right]], SOLIDS) | np.isnan(self.ground[[left, right]])
            near += [far] * (unfenced(column, left, far, right, column) and not solid.all())
        touching = np.isin(np.arange(self.count), near)
        covering = np.arange(self.count) == column
        touches, covers = self._over_squares(np.array([touching, covering]), np.max)
        return self.cells[np.flatnonzero(touches & ~covers) + level * self.count]

    def field(self, goals, direction="to"):
        """Each node's cost to the nearest goal, or from it."""
        nodes = self.nodes(goals)
        if not self.walkable[nodes].any():
            return np.full(len(self.cells), math.inf)
        edges = self.edges.T if direction == "to" else self.edges
        return dijkstra(edges, indices=nodes[self.walkable[nodes]], min_only=True)

    def cost(self, start, goal):
        return self.field([start], "from")[self.node(goal)]

    def walk(self, route):
        """Check that each step of a route is legal, and that they add up to its cost."""
        nodes = self.nodes(route.cells)
        assert self.walkable[nodes].all()
        assert len(set(nodes.tolist())) == len(nodes), "the route visits a cell twice"
        costs = self.edges[nodes[:-1], nodes[1:]] if len(nodes) > 1 else np.zeros(0)
        assert costs.all(), f"an illegal step leaves {route.cells[np.argmin(costs)]}"
        assert route.cost == pytest.approx(costs.sum(), rel=TOLERANCE, abs=0)

    def line(self, a, b):
        """The nodes on a straight line between two cells, and its length in each. Checks that it is legal."""
        (level, first), (other_level, last) = (divmod(self.node(cell), self.count) for cell in (a, b))
        assert level == other_level, f"the line from {a} to {b} changes level"
        columns, lengths = self.grid.crossed(first, last)
        nodes = columns + level * self.count
        legal = self.steps[nodes[:-1], nodes[1:]] > 0
        assert legal.all(), f"the line from {a} to {b} leaves {self.cell(nodes[np.argmin(legal)])} by no legal step"
        return nodes, lengths

    def leg_costs(self, cells, route):
        """The price of each leg through some of a route's cells, without slope factors."""
        places = {cell: index for index, cell in enumerate(map(tuple, route.cells.tolist()))}
        costs = []
        for a, b in pairwise(map(tuple, np.asarray(cells).tolist())):
            assert places[a] < places[b]
            first, last = self.node(a), self.node(b)
            is_link = self.edges[first, last] != self.steps[first, last]
            if places[b] == places[a] + 1 and (is_link or a[-1] != b[-1]):
                costs.append(self.edges[first, last])
            else:
                nodes, lengths = self.line(a, b)
                costs.append(lengths @ self.cell_costs[nodes] / 10)
        return np.array(costs)

    def _read(self, getter):
        return np.asarray(getter(self.cells)).reshape(len(self.levels), self.count)

    def _over_squares(self, values, reduce):
        """The least or the most of [row, column] values in the walker's square round each column."""
        own = np.arange(self.count)
        around = np.vstack([own, np.where(self.grid.around == MISSING, own, self.grid.around)])
        for _ in range((self.walker.width - 1) // 2):
            values = reduce(values[:, around], axis=1)
        return values if self.walker.width % 2 else reduce(values[:, around[[0, *(1 + FARTHER)]]], axis=1)

    @cached_property
    def _free(self):
        """The free levels between a head and the ceiling."""
        free = np.full(self.tiles.shape, math.inf)
        for level in reversed(range(len(self.levels) - 1)):
            free[level] = np.where(np.isin(self.tiles[level + 1], [*SOLIDS, Tile.FLOOR]), 0, free[level + 1] + 1)
        return free - (self.walker.height - 1)

    def _overhead(self):
        return self._over_squares(self._free, np.min)

    def _lay_squares_over_terraces(self):
        """Let a wide walker stand where its square isn't on one level, and on a ramp take the way up."""
        is_ramp, width = np.isin(self.tiles, list(HIGH_SIDES)), self.walker.width
        if width == 1 or len(self.levels) == 1:
            return
        near_ramp = self._over_squares(is_ramp | np.roll(is_ramp, 1, axis=0), np.max).ravel()
        doubtful = is_ramp.ravel() | (self.entry_costs == 0) & (near_ramp | (self.climb > 0))
        for node in np.flatnonzero(doubtful & (self.footing.ravel() > 0)).tolist():
            square = {node % self.count}
            for rows in [FARTHER] * (1 - width % 2) + [slice(None)] * ((width - 1) // 2):
                square |= set(self.grid.around[rows][:, list(square - {MISSING})].ravel().tolist())
            if (self.world.is_planet or MISSING not in square) and (cells := self._laid(node, square - {MISSING})):
                self.entry_costs[node], self.overhead[node] = self.footing.flat[node], self._free.flat[cells].min()

    def _laid(self, node, square):
        """A cell in each of the columns, such that all that share a side are joined; or None."""
        cells, found = [node], {node % self.count: node}
        for cell in cells:
            for column in self.grid.sides[[NORTH, EAST, SOUTH, WEST], cell % self.count].tolist():
                if column not in square:
                    continue
                shifts = [1] * self._leads_up(cell, column) + [*self.shifts, 1, -1]
                trials = [(cell // self.count + shift) * self.count + column for shift in shifts]
                joined = [other for other in trials if self._straddles(cell, other)]
                if column not in found and joined:
                    found[column] = joined[0]
                    cells.append(joined[0])
                if found.get(column) not in joined:
                    return None
        fenced = self.fences[np.isin(self.fences, cells).any(1)] % self.count
        return None if np.isin(fenced, list(square)).all(1).any() else cells

    def _leads_up(self, node, column):
        side = HIGH_SIDES.get(self.tiles.flat[node])
        return side is not None and bool(self.grid.sides[side, node % self.count] == column)

    def _straddles(self, a, b):
        if not (0 <= b < len(self.cells) and self.footing.flat[b]):
            return False
        (low, high), levels = sorted((a, b)), abs(b // self.count - a // self.count)
        rise = self.ground[high % self.count] - self.ground[low % self.count] + levels * self.world.level_height
        is_step = levels <= self.climb and (self.walker.boat or abs(rise) <= self.walker.max_step + 1e-9)
        joined = is_step or (levels == 1 and self._leads_up(low, high % self.count))
        return levels == 0 or (joined and self._free.flat[low] >= levels)

    def _footing(self, base_costs):
        """What each cell costs a walker one cell wide, and 0 where it can't stand."""
        walker, tiles, water = self.walker, self.tiles, self._read(self.world.water_level)
        solid = np.isin(tiles, SOLIDS) | np.isnan(self.ground)
        below = np.vstack([np.full(self.count, Tile.SOIL), tiles[:-1]])
        supported = np.isin(below, SOLIDS) | np.isin(tiles, [Tile.FLOOR, Tile.LADDER, *HIGH_SIDES])
        if walker.boat:
            # Water is addressed by the cell at its bottom, so that is where a boat counts as being.
            deep = water >= 4 if walker.draft is None else self._read(self.world.water_depth) >= walker.draft
            costs = np.where(~solid & supported & deep, 10, 0)
        else:
            standing = ~solid & supported & (water <= walker.max_wade) & (self._tilts() <= walker.max_slope + 1e-9)
            standing &= np.isfinite(self.friction).reshape(tiles.shape)
            costs = np.where(standing, self._dearest(base_costs, water, below), 0)
        for rise in range(1, min(walker.height, len(self.levels))):
            costs[:-rise][solid[rise:] | (tiles[rise:] == Tile.FLOOR)] = 0
        costs[np.isinf(self.penalty).reshape(tiles.shape)] = 0
        return costs

    def _on_level_squares(self):
        walker, costs = self.walker, self.footing.copy()
        for rows in [slice(None)] * ((walker.width - 1) // 2) + [FARTHER] * (1 - walker.width % 2):
            # A cube corner has no eighth neighbour, whereas the edge of a map is in the way.
            roomy = np.where(self.grid.around == MISSING, self.world.is_planet, costs[:, self.grid.around] > 0)
            costs = np.where(roomy[:, rows].all(1), costs, 0)
        return np.where(self._astride_fences(), 0, costs)

    def _astride_fences(self):
        """[level, column] is set where the walker's square covers the cells on both sides of a fence."""
        directions, columns = np.nonzero(self.grid.around != MISSING)
        ring = csr_array((np.ones(len(columns)), (columns, self.grid.around[directions, columns])), (self.count,) * 2)
        levels, ends = np.divmod(self.fences, self.count)
        covers = [eye_array(self.count, format="csr")[end] for end in ends.T]
        for _ in range((self.walker.width - 1) // 2):
            covers = [cover + cover @ ring for cover in covers]
        if self.walker.width % 2 == 0:
            farther = np.isin(directions, FARTHER) * 1.0
            core = csr_array((farther, (self.grid.around[directions, columns], columns)), (self.count,) * 2)
            covers = [cover + cover @ core for cover in covers]
        fences, columns = (covers[0] * covers[1]).nonzero()
        astride = np.zeros(self.tiles.shape, bool)
        astride[levels[fences, 0], columns] = True
        return astride

    def _fenced(self, a, b):
        size = len(self.cells)
        return np.isin(a * size + b, [self.fences @ [size, 1], self.fences @ [1, size]])

    def _level_cost(self, a, b, distance):
        return distance * self.entry_costs[b] / 10 * self.penalty[b] * (self.friction[a] + self.friction[b]) / 2

    def _dearest(self, base_costs, water, below):
        tiles, snow, wetness = self.tiles, self._read(self.world.snow), self._read(self.world.wetness)
        bases = [
            (tiles == Tile.AIR, 10, "ground"),
            (tiles == Tile.FLOOR, 8, "floor"),
            (tiles == Tile.BUSH, 14, "bush"),
            (tiles == Tile.DOOR, 10, "door"),
            (tiles == Tile.LADDER, 10, "ladder"),
            (np.isin(tiles, list(HIGH_SIDES)), 10, "ramp"),
        ]
        conditions = [
            ((wetness >= 2) & (tiles != Tile.FLOOR) & (below == Tile.SOIL), 17, "mud"),
            *((water == level, 12 if level < 3 else 17, f"water{level}") for level in range(1, 8)),
            *((snow == level, cost, f"snow{level}") for level, cost in {1: 12, 2: 13, 3: 17}.items()),
        ]

        def priced(rows):
            names = self.walker.costs
            costs = [names.get(name, names.get(name.rstrip("1234567"), usual)) or math.inf for _, usual, name in rows]
            return np.max([np.where(row[0], cost, 0) for row, cost in zip(rows, costs, strict=True)], axis=0)

        base = priced(bases)
        costs = np.maximum(np.where((base_costs > 0) & (base < math.inf), base_costs, base), priced(conditions))
        return np.where(costs < math.inf, costs, 0).astype(int)

    @cached_property
    def gradients(self):
        """[column] is the vector up the plane that best fits its neighbours, of which the four sides count double."""
        own, around = np.arange(self.count)[:, None], self.grid.around.T
        rises = np.where(around == MISSING, np.nan, self.ground[around] - self.ground[own])
        weights = np.where(np.isnan(rises), 0, np.sqrt([2] * 4 + [1] * 4))
        rises = np.where(np.abs(rises) > self.walker.max_step + 1e-9, rises, 0)
        offsets = np.nan_to_num(self.grid.heading(own, around)) * (self.grid.distance(own, around) * weights)[..., None]
        return (np.linalg.pinv(offsets, rcond=0.1) @ (rises * weights)[..., None])[..., 0]

    def _suits_heading(self, a, b):
        """Whether steps are within max_up, max_down and max_cross."""
        walker, rise, (a, b) = self.walker, self._whole_rise(a, b), (a % self.count, b % self.count)
        up, down = (math.inf if limit is None else limit + 1e-9 for limit in (walker.max_up, walker.max_down))
        slope = np.arctan2(rise, self.grid.distance(a, b))
        legal = (slope <= up) & (-slope <= down) | (np.abs(rise) <= walker.max_step + 1e-9)
        for here, there in ((a, b), (b, a)) if walker.max_cross is not None and not walker.boat else ():
            gradient, heading = self.gradients[here], self.grid.heading(here, there)
            across = gradient - (gradient * heading).sum(1, keepdims=True) * heading
            legal &= np.arctan(np.linalg.norm(across, axis=1)) <= walker.max_cross + 1e-9
        return legal

    def _tilts(self):
        """The angle between each column's normal and up."""
        if self.walker.slope_rule == "horn":
            return np.arctan(np.linalg.norm(self.gradients, axis=1))
        own, sides, gradients = np.arange(self.count), self.grid.sides, []
        rises = np.where(sides == MISSING, np.nan, self.ground[sides] - self.ground)
        rises[np.abs(rises) <= self.walker.max_step + 1e-9] = 0
        with np.errstate(invalid="ignore"):
            slopes = np.nan_to_num(rises / self.grid.distance(own, sides))
        for ahead, behind in (slopes[[EAST, WEST]], slopes[[SOUTH, NORTH]]):
            if self.walker.slope_rule == "steepest":
                gradients.append(np.maximum(abs(ahead), abs(behind)))
            else:
                gradients.append(np.where(ahead * behind < 0, np.minimum(abs(ahead), abs(behind)), 0))
        return np.arctan(np.hypot(*gradients))

    def _rise(self, a, b):
        return np.zeros(len(a)) if self.walker.boat else self.ground[b % self.count] - self.ground[a % self.count]

    def _whole_rise(self, a, b):
        levels = b // self.count - a // self.count
        return self._rise(a, b) + (0 if self.walker.boat else levels * self.world.level_height)

    def _in_reach(self, a, b):
        """Whether the rise between walkable nodes, which may be on any levels, allows a step."""
        levels, rise = b // self.count - a // self.count, self._whole_rise(a, b)
        legal = (np.abs(levels) <= self.climb) & (np.abs(rise) <= self.walker.max_step + 1e-9)
        legal &= self.walkable[a] & self.walkable[b] & (self.overhead[np.minimum(a, b)] >= np.abs(levels))
        legal &= self.overhead[np.where(rise > 0, a, b)] >= np.ceil(np.abs(rise) / self.world.level_height - 1e-9)
        return np.where(levels == 0, self._passable(a, b, self.grid.distance(a % self.count, b % self.count)), legal)

    def _passable(self, a, b, distance):
        rise, walker = np.abs(self._rise(a, b)), self.walker
        gentle = np.arctan2(rise, distance) <= walker.max_slope + 1e-9
        levels = self._rise(a, b) / self.world.level_height + (b // self.count - a // self.count)
        roomy = self.overhead[np.where(levels > 0, a, b)] >= np.ceil(np.abs(levels) - 1e-9)
        return self.walkable[a] & self.walkable[b] & (gentle | (rise <= walker.max_step + 1e-9) & roomy)

    def _sideways(self, a, b):
        """Whether steps between nodes in side-by-side columns are legal."""
        return self._in_reach(a, b) & self._unparted(a, b) & self._unparted(b, a)

    def _unparted(self, a, b):
        """Whether neither a fence nor the side of a ramp at `a` lies between side-by-side nodes."""
        tiles, sides = self.tiles.ravel(), self.grid.sides
        east_west = (sides[[EAST, WEST]][:, a % self.count] == b % self.count).any(0)
        legal = ~self._fenced(a, a - a % self.count + b % self.count)
        legal &= ~np.isin(tiles[a], [Tile.RAMP_E, Tile.RAMP_W]) | east_west
        return legal & (~np.isin(tiles[a], [Tile.RAMP_N, Tile.RAMP_S]) | ~east_west)

    def _priced(self, a, b):
        distance = self.grid.distance(a % self.count, b % self.count)
        slope = np.arctan2(self._whole_rise(a, b), distance)
        if self.walker.slope_cost is None:
            factor = 1 + self.walker.slope_penalty * np.abs(slope) / (math.pi / 4)
        else:
            factor = np.interp(slope, *np.transpose(self.walker.slope_cost))
        return a, b, self._level_cost(a, b, distance) * factor

    def _walkable_in(self, nodes, columns):
        """For each shift of level: which nodes have a walkable cell in their `columns`, and those cells."""
        for shift in self.shifts:
            others = (nodes // self.count + shift) * self.count + columns
            which = np.flatnonzero((columns != MISSING) & (others >= 0) & (others < len(self.cells)))
            which = which[self.walkable[others[which]]]
            yield which, others[which]

    def _has_way_round(self, a, b, columns):
        if self.walker.cut_corners:
            return self._unparted(a, columns) & self._unparted(b, columns)
        found = np.zeros(len(a), bool)
        for which, corner in self._walkable_in(a, columns):
            found[which] |= self._sideways(a[which], corner) & self._sideways(b[which], corner)
        return found

    def _level_steps(self):
        nodes = np.flatnonzero(self.walkable)
        columns = nodes % self.count
        for side in self.grid.sides[:, columns]:
            for which, b in self._walkable_in(nodes, side):
                legal = self._sideways(nodes[which], b) & self._suits_heading(nodes[which], b)
                yield self._priced(nodes[which][legal], b[legal])
        for left, right, far in self.grid.diagonals if self.walker.diagonals else ():
            for which, b in self._walkable_in(nodes, far[columns]):
                a = nodes[which]
                legal = self._in_reach(a, b) & self._suits_heading(a, b)
                for corner in (left, right):
                    legal &= self._has_way_round(a, b, corner[columns[which]])
                yield self._priced(a[legal], b[legal])

    def _climbs(self):
        under_the_top = self.tiles[:-1].ravel()
        feet = np.flatnonzero((under_the_top == Tile.LADDER) & (self.tiles[1:].ravel() == Tile.LADDER))
        ways = [(feet, feet + self.count, self.grid.width)]
        for ramp, side in HIGH_SIDES.items():
            feet = np.flatnonzero(under_the_top == ramp)
            feet = feet[self.grid.sides[side, feet % self.count] != MISSING]
            heads = (feet // self.count + 1) * self.count + self.grid.sides[side, feet % self.count]
            ways.append((feet, heads, math.sqrt(2) * self.grid.width))
        for feet, heads, distance in ways:
            legal = self._passable(feet, heads, distance) & (self.overhead[feet] >= 1)
            legal &= ~self._fenced(feet, heads - self.count) & ~self._fenced(feet + self.count, heads)
            for a, b in ((feet[legal], heads[legal]), (heads[legal], feet[legal])):
                yield a, b, self._level_cost(a, b, distance)

    def _drops(self):
        """Walk off each side of each cell, and fall to the first one that can be stood in."""
        walker, height = self.walker, self.world.level_height
        for a in np.flatnonzero(self.walkable) if walker.max_drop and not walker.boat else ():
            level, column = divmod(a, self.count)
            for side in self.grid.sides[:, column]:
                below = [b for b in range(level * self.count + side, -1, -self.count) if self.walkable[b]]
                if side == MISSING or not below:
                    continue
                b, over = below[0], np.array([level * self.count + side])
                levels, rise = level - b // self.count, self.ground[side] - self.ground[column]
                if not 0 < levels * height - rise <= walker.max_drop + 1e-9 or self.steps[a, b]:
                    continue
                distance, ends = self.grid.distance(column, side), (np.array([a]), np.array([b]))
                gentle = math.atan2(abs(rise), distance) <= walker.max_slope + 1e-9
                legal = self._unparted(ends[0], over)[0] and levels <= math.ceil(walker.max_drop / height)
                if levels == 0:
                    too_steep = walker.max_down is not None and math.atan2(-rise, distance) > walker.max_down + 1e-9
                    legal &= (too_steep or not gentle) and -rise > walker.max_step and self._unparted(*ends[::-1])[0]
                if legal and self.overhead[b] >= levels + (0 if gentle else math.ceil(max(-rise, 0) / height - 1e-9)):
                    yield a, b, self._level_cost(a, b, distance)

    def _links(self):
        links = [(link.a, link.b, link.cost) for link in self.world.links]
        links += [(link.b, link.a, link.cost) for link in self.world.links if link.both_ways]
        links = [(self.node(a), self.node(b), cost) for a, b, cost in links]
        return [(a, b, cost * self.penalty[b]) for a, b, cost in links if self.walkable[a] and self.walkable[b]]

    def _with_jumps(self, jumps):
        cheapest = {(a, b): cost for a, b, cost in sorted(jumps, key=lambda jump: -jump[2])}
        links = [(a, b, cost) for (a, b), cost in cheapest.items() if not 0 < self.steps[a, b] <= cost]
        if not links:
            return self.steps
        starts, ends, costs = map(np.array, zip(*links, strict=True))
        added = csr_array((costs, (starts, ends)), shape=self.steps.shape)
        return self.steps - self.steps * (added > 0) + added
