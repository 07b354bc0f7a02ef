"""What can reach what, through random edits, against SciPy's graph searches."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse.csgraph import breadth_first_order, connected_components

import orbway as ow
from tests.routing.reference import MISSING
from tests.routing.worlds import Scene

WORLDS = {
    "flat": lambda: ow.World.flat(130, 70),
    "storeys": lambda: ow.World.flat(70, 35, levels=range(2)),
    "planet": lambda: ow.World.planet(20, 33),
}


class Paddocks(Scene):
    """Large pieces of land, parted by walls and fences, which one small edit can join or part."""

    def __init__(self, world, seed):
        super().__init__(world, seed)
        self.borders = []
        for level in world.levels:
            if level:
                self.paint(np.arange(self.count), level, ow.Tile.FLOOR)
            inside = np.isin(np.arange(self.count), self.patches(0.5, 14))
            sides, columns = np.nonzero(inside & ~inside[self.grid.sides] & (self.grid.sides != MISSING))
            a, b = self.cells(columns, level), self.cells(self.grid.sides[sides, columns], level)
            world.add_fence(a, b)
            self.borders += zip(a, b, strict=True)
        self.undoing = []

    def change(self):
        """Join two pieces, or undo an earlier change. Gives the cells at it."""
        world, random = self.world, self.random
        if random.integers(6) < len(self.undoing):
            undo, *ends = self.undoing.pop(random.integers(len(self.undoing)))
            undo(*ends)
            return ends
        a, b = self.borders[random.integers(len(self.borders))]
        match random.integers(5):
            case 0 | 1:
                world.add_fence(a, b)
                world.remove_fence(a, b)
                closings = world.add_fence, lambda a, _: world.paint(a, ow.Tile.WALL)
                self.undoing.append((closings[random.integers(2)], a, b))
            case 2 if len(world.levels) > 1:
                a, b = (*a[:-1], 0), (*a[:-1], 1)
                world.paint([a, b], ow.Tile.LADDER)
                self.undoing.append((lambda _, b: world.paint(b, ow.Tile.FLOOR), a, b))
            case _:
                b = self.cells(random.integers(self.count, size=1), random.choice(world.levels))[0]
                world.add_link(a, b, 3, both_ways=bool(random.integers(3)))
                self.undoing.append((world.remove_link, a, b))
        return [a, b]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", WORLDS)
def test_reachable_and_islands_follow_every_edit(kind, seed):
    scene = Paddocks(WORLDS[kind](), seed)
    # One navigator knows only what its questions have shown it, and the other lists everything.
    asking, listing, answers = ow.Navigator(scene.world), ow.Navigator(scene.world), set()
    for _ in range(20):
        changed = [cell for _ in range(scene.random.integers(1, 4)) for cell in scene.change()]
        reference = scene.reference()
        for start in (changed[-1], *scene.pick(reference, 1)):
            reached = breadth_first_order(reference.edges, reference.node(start), return_predecessors=False)
            for goal in (*changed, *scene.pick(reference, 3)):
                expected = reference.walkable[reference.node(goal)] and reference.node(goal) in reached
                assert asking.reachable(start, goal) == listing.reachable(start, goal) == expected
                answers.add(bool(expected))
        found = np.concatenate([listing.islands(level).ravel() for level in scene.world.levels])
        _, expected = connected_components(reference.edges.multiply(reference.edges.T))
        assert np.array_equal(found > 0, reference.walkable)
        pairs = np.unique(np.c_[found, expected][reference.walkable], axis=0)
        assert len(pairs) == found.max() == len(np.unique(pairs[:, 1]))
        assert (np.diff(np.bincount(found)[1:]) <= 0).all()
    assert answers == {True, False}


@pytest.mark.parametrize(("size", "share"), [(40, 0.2), (40, 0.42), (150, 0.4)])
def test_islands_follow_single_cells_that_open_and_close(size, share):
    random = np.random.default_rng(size)
    costs = 10 * (random.random((size, size)) > share)
    nav = ow.Navigator(ow.World.from_costs(costs))
    for x, y in random.integers(0, 40, (400, 2)).tolist():
        costs[y, x] = 10 - costs[y, x]
        nav.world.set_cost((x, y), costs[y, x])
        labels = ndimage.label(costs)[0]
        for a, b in (random.integers(-5, 6, (4, 2, 2)) + np.array([x, y])).clip(0, size - 1).tolist():
            assert nav.reachable(a, b) == (labels[a[1], a[0]] == labels[b[1], b[0]] != 0)
