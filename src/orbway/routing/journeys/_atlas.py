"""What the coarse levels look like to one walker, from samples of the world's source. All its journeys share this."""

from collections import OrderedDict
from functools import cached_property

import numpy as np

from orbway.base._arrays import Array, Floats, Ints, slices
from orbway.geometry._cubesphere import cells_to_directions, components
from orbway.geometry._shape import Shape, distance_between
from orbway.routing._cache import GraphCache
from orbway.routing._land import Land
from orbway.routing.graph._rules import Rules
from orbway.routing.graph._standing import as_felt
from orbway.routing.journeys._blocks import PART_BITS, RATIO, make_levels, numbers_at
from orbway.routing.journeys._sheets import (
    BARRED,
    DEARNESS,
    FIRST_SPOKE,
    HEIGHT,
    ROUGHNESS,
    TRAITS,
    Sheet,
    edges_between,
    hindrance,
)
from orbway.routing.journeys._spokes import SPOKES, spokes_of
from orbway.routing.journeys._surveys import Surveyor
from orbway.runtime._kernels import kernel, wide
from orbway.store._layout import CHUNK, SIDE
from orbway.store._sources import TILE, Contents
from orbway.store._tiles import PLAIN_COST, grid_costs_to_cells
from orbway.world._core import core_of
from orbway.world._cost import MAX_WATER_LEVEL, MAX_WETNESS, verdict_of

_ALL_STEEP = 8.0
_KEPT_TILES = 2048
_TILES_AT_ONCE = 8
_RASTER_WINDOW = 64
_KEPT_LOOKS = 8192
"""A look takes 3 kB."""
_NO_WAY = 32.0
"""What a spoke with no way counts as, against the patch's dearest cell. There may be a way that misses the hub."""
LOOK_HEIGHT, LOOK_ROUGHNESS = SPOKES, SPOKES + 1
"""The columns of a look, after its spokes."""


def _surface_points(shape: Shape, face: Ints, places: Floats) -> Floats:
    """Of rows of fractional u and v."""
    if shape.is_planet:
        return cells_to_directions(face, places[:, 0], places[:, 1], shape.width)
    return np.column_stack([places, np.ones(len(places))])


@kernel
def _judge_untouched(rules: Rules, cells: Ints, depths: Floats, verdicts: Ints) -> None:
    """`cells` are a row of tiles and one of base costs, under so many level heights of sea, which soaks the soil."""
    for index, depth in enumerate(depths):
        if (
            index
            and depth == depths[index - 1]
            and cells[0, index] == cells[0, index - 1]
            and cells[1, index] == cells[1, index - 1]
        ):
            verdicts[index] = verdicts[index - 1]
            continue
        water, wetness = int(min(depth, 1.0) * MAX_WATER_LEVEL), MAX_WETNESS if depth > 0 else 0
        verdict = verdict_of(rules.table, cells[0, index], cells[1, index], water, wide(0), wetness)
        verdicts[index] = as_felt(rules.table, rules.afloat, verdict, water)


@kernel
def _sum_up(dearness: Floats, ground: Floats, width: float, most: float, looks: Floats) -> None:
    """Fill in the height and the roughness of patches from their open cells, and bound their spokes."""
    for patch in range(len(looks)):
        cells, heights, count, total, dearest = dearness[patch], ground[patch], 0, 0.0, 0.0
        for place in range(CHUNK):
            if cells[place] < np.inf:
                count, total, dearest = count + 1, total + heights[place], max(dearest, cells[place])
        strays, steps = 0.0, 0
        for along, apart in ((1, SIDE), (SIDE, 1)):
            for first in range(apart, SIDE * apart, 4 * apart):
                tilt = (heights[first + (SIDE - 1) * along] - heights[first]) / (SIDE - 1)
                for place in range(first, first + (SIDE - 1) * along, along):
                    stray = abs(heights[place + along] - heights[place] - tilt) / width
                    if stray < np.inf and cells[place] < np.inf:
                        strays, steps = strays + min(stray, most), steps + 1
        looks[patch, LOOK_HEIGHT], looks[patch, LOOK_ROUGHNESS] = total / max(count, 1), strays / max(steps, 1)
        for spoke in range(SPOKES if count else 0):
            looks[patch, spoke] = min(looks[patch, spoke], _NO_WAY * dearest)


class Atlas:
    """Its sheets know nothing of edits. What it holds changes how fast an answer comes, never which."""

    def __init__(self, cache: GraphCache, land: Land) -> None:
        self.cache, self.store, self.land = cache, cache.store, land
        self.levels = make_levels(cache.store.shape)
        self.root = len(self.levels) - 1
        self.surveyor = Surveyor(cache)
        self._sheets: OrderedDict[tuple[float | None, int, int], tuple[Sheet, Ints]] = OrderedDict()
        self._looks: OrderedDict[tuple[float | None, int], Array] = OrderedDict()

    @cached_property
    def has_costs(self) -> bool:
        """Whether the world is flat, and its source has costs or friction, in which there may be roads."""
        if self.store.shape.is_planet:
            return False
        return any(part is not None for part in self.store.sample(*np.zeros((3, 1), np.int64))[1:])

    @property
    def sea_level(self) -> float | None:
        return core_of(self.cache.world).water.sea_level

    def sheet(self, level: int, tile: int) -> tuple[Sheet, Ints]:
        """With a node for each block. Also gives the rings round those."""
        if (key := (self.sea_level, level, tile)) not in self._sheets:
            self._draw(level, [tile])
        self._sheets.move_to_end(key)
        return self._sheets[key]

    def prepare(self, level: int, tiles: Ints) -> None:
        """Draw the sheets of many tiles, which is quicker together."""
        missing = [tile for tile in tiles.tolist() if (self.sea_level, level, tile) not in self._sheets]
        for first in range(0, len(missing), _TILES_AT_ONCE):
            self._draw(level, missing[first : first + _TILES_AT_ONCE])

    def looks(self, tiles: Ints) -> list[Array]:
        """For each tile of level 1 on a flat world, [patch, column] from all its cells. The patches are 8 rows of 8,
        and any past the world's edge have no way across."""
        sea_level, kept = self.sea_level, self._looks
        for part in slices(tiles[[(sea_level, tile) not in kept for tile in tiles.tolist()]], _TILES_AT_ONCE // 2):
            kept.update(zip([(sea_level, tile) for tile in part.tolist()], self._look_through(part), strict=True))
        for tile in tiles.tolist():
            kept.move_to_end((sea_level, tile))
        looks = [kept[sea_level, tile] for tile in tiles.tolist()]
        while len(kept) > _KEPT_LOOKS:
            kept.popitem(last=False)
        return looks

    def _look_through(self, tiles: Ints) -> Array:
        shape, rules = self.store.shape, self.cache.tables.rules
        down, across = np.divmod(np.arange(RATIO * RATIO), RATIO)
        corners = self.levels[2].corners(tiles)[:, None] + SIDE * np.stack([0 * down, across, down], 1)
        inside = (corners[..., 1] < shape.width) & (corners[..., 2] < shape.height)
        corners, places = corners[inside], np.arange(CHUNK)
        contents = Contents(*(part if part is None else part.ravel() for part in self.store.unedited(corners)))
        u, v = (corners[:, 1:2] + places % SIDE).ravel(), (corners[:, 2:] + places // SIDE).ravel()
        dearness = self._dearness(contents, np.zeros_like(u), u, v).reshape(-1, CHUNK)
        ground = np.asarray(np.zeros(len(u)) if rules.afloat else contents.ground, np.float64).reshape(-1, CHUNK)
        limits = np.maximum(rules.max_gradient * shape.cell_width * np.sqrt([1, 2]), rules.max_step)
        found = np.column_stack([spokes_of(dearness, ground, limits), np.empty((len(ground), 2))])
        _sum_up(dearness, ground, shape.cell_width, rules.max_gradient, found)
        looks = np.zeros((*inside.shape, found.shape[1]), np.float32)
        looks[..., :SPOKES], looks[inside] = np.inf, found
        return looks

    def _draw(self, level: int, tiles: list[int]) -> None:
        blocks = self.levels[level]
        groups = [blocks.within(self.levels[level + 1], tile) for tile in tiles]
        every = np.concatenate(groups)
        anchors, traits = self._look_at(level, every)
        if level == 1 and self.has_costs:
            across, down = (blocks.corners(every)[:, 1:] // SIDE % RATIO).T
            which = np.repeat(np.arange(len(tiles)), list(map(len, groups)))
            spokes = np.array(self.looks(np.array(tiles)))[which, down * RATIO + across, :SPOKES]
            traits[:, FIRST_SPOKE:] = np.where(spokes < np.inf, spokes / traits[:, DEARNESS, None], 1)
        rings, first = blocks.rings(every), 0
        for tile, keys in zip(tiles, groups, strict=True):
            part, first = slice(first, first + len(keys)), first + len(keys)
            edges, surveyed = edges_between(keys, rings[part]), np.zeros(len(keys), np.bool_)
            sheet = Sheet(keys << PART_BITS, anchors[part], traits[part], surveyed, edges, np.full(len(edges), np.nan))
            self._sheets[self.sea_level, level, tile] = sheet, rings[part]
        while len(self._sheets) > _KEPT_TILES:
            self._sheets.popitem(last=False)

    def _pattern(self, level: int) -> tuple[int, int]:
        """The sites along a side of a block, and the cells that they are spread over.

        A function is paid for by the cell. A raster is paid by the window, so there a block gets one full of sites.
        """
        side = self.levels[level].side
        if self.store.shape.is_planet:
            return 2, side
        return SIDE if level == 1 else 8, side if side < TILE else _RASTER_WINDOW

    def _look_at(self, level: int, keys: Ints) -> tuple[Ints, Floats]:
        """The anchors and traits of blocks. Each site is a true cell and its neighbour, by turns along u and v."""
        shape, rules, blocks = self.store.shape, self.cache.tables.rules, self.levels[level]
        count, spread = self._pattern(level)
        corners, size = blocks.corners(keys), np.array([shape.width, shape.height])
        extents = np.minimum(blocks.side, size - corners[:, 1:])
        middles, spreads = corners[:, 1:] + (extents - 1) / 2, np.minimum(extents, spread)
        down, across = np.divmod(np.arange(count * count), count)
        offsets, axis = (np.stack([across, down], 1) + 0.5) / count - 0.5, (across + down) % 2
        sites = np.floor(middles[:, None] + spreads[:, None] * offsets + 0.5).astype(np.int64)
        steps = np.eye(2, dtype=np.int64)[axis]
        # The neighbour lies toward the middle, so that both are read from one window.
        toward = np.where((offsets * steps).sum(axis=1) > 0, -1, 1)
        u, v = np.moveaxis(np.stack([sites, np.clip(sites + steps * toward[:, None], 0, size - 1)]), -1, 0)
        face = np.broadcast_to(corners[:, :1], u.shape)
        contents = self.store.sample(face.ravel(), u.ravel(), v.ravel())
        dearness = self._dearness(contents, face.ravel(), u.ravel(), v.ravel()).reshape(u.shape)[0]
        ground = np.zeros(u.shape) if rules.afloat else np.asarray(contents.ground, np.float64).reshape(u.shape)

        centres = _surface_points(shape, corners[:, 0], middles)
        beside = [_surface_points(shape, corners[:, 0], middles + step) for step in np.eye(2)]
        runs = np.stack([distance_between(shape, components(centres), components(other)) for other in beside], 1)
        is_open = np.isfinite(dearness)
        opened = np.maximum(is_open.sum(axis=1), 1)
        heights = np.where(is_open, ground[0], 0).sum(axis=1) / opened
        tilts = np.where(is_open, ground[0] - heights[:, None], 0) @ offsets / (offsets**2).sum(axis=0) / spreads
        rises = np.nan_to_num(ground[1] - ground[0]) * toward
        is_steep = is_open & (np.abs(rises) > np.maximum(rules.max_gradient * runs[:, axis], rules.max_step))
        strays = np.minimum(np.abs(rises - tilts[:, axis]) / runs[:, axis], rules.max_gradient)
        usable = (is_open & ~is_steep).mean(axis=1)
        # The harmonic mean stands for a walker that keeps to the cheaper ground.
        mean = opened / np.maximum((1 / dearness).sum(axis=1), np.finfo(float).tiny * opened)
        traits = np.ones((len(keys), TRAITS))
        traits[:, :HEIGHT], traits[:, HEIGHT], traits[:, BARRED] = centres, heights, 1 - is_open.mean(axis=1)
        traits[:, DEARNESS] = np.where(is_open.any(axis=1), mean, 1) * np.where(
            usable, hindrance(1 - usable), _ALL_STEEP
        )
        traits[:, ROUGHNESS] = np.where(is_open, strays, 0).sum(axis=1) / opened
        best = np.arange(len(keys)), np.argmin(np.abs(offsets).sum(axis=1) + 2 * is_steep + 4 * ~is_open, axis=1)
        return numbers_at(shape, corners[:, 0], u[0][best], v[0][best]), traits

    def _dearness(self, contents: Contents, face: Ints, u: Ints, v: Ints) -> Floats:
        """What a level metre of untouched cells costs, under the sea; inf where the walker can't be."""
        (ground, costs, friction), rules, draft = contents, self.cache.tables.rules, self.cache.walker.draft
        assert ground is not None
        tiles, base_costs = grid_costs_to_cells(np.full(len(ground), PLAIN_COST, np.uint8) if costs is None else costs)
        depths = core_of(self.cache.world).water.untouched_depths(u, v, ground, face)
        verdicts, cells = np.empty(len(ground), np.int64), np.array([tiles, base_costs], np.int64)
        _judge_untouched(rules, cells, np.asarray(depths / self.store.shape.level_height, np.float64), verdicts)
        is_barred, dearness = (verdicts < 0) | np.isnan(ground) | (depths < (draft or 0)), verdicts / PLAIN_COST
        if friction is not None and not rules.afloat:
            dearness, is_barred = dearness * friction, is_barred | ~np.isfinite(friction)
        return np.where(is_barred, np.inf, 1.0 if rules.uniform else dearness)
