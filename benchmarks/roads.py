"""Maps with roads one cell wide through dearer land, which HPA* finds hardest. The tests use them too."""

import numpy as np
from numpy.typing import NDArray

import orbway as ow

FAMILIES = ("straight", "curved", "side steps", "along borders", "through corners", "planet")
CONTRASTS = (2, 5, 20, 255)
_CHUNK = 16


def _line(family: str, size: int, random: np.random.Generator) -> NDArray[np.int64]:
    """The cells of one road, each a step from the last. It runs on past the edges of the map."""
    middle, heading = random.uniform(0, size, 2), np.full(3 * size, random.uniform(0, 2 * np.pi))
    if family == "curved":
        heading += np.cumsum(random.normal(0, 0.06, len(heading)))
    elif family == "along borders":
        middle = middle // _CHUNK * _CHUNK - 0.5
        heading[:] = random.integers(2) * np.pi / 2 + random.normal(0, 0.03)
    elif family == "through corners":
        middle = middle // _CHUNK * _CHUNK - 0.49
        heading[:] = np.arctan2(random.choice([-2, -1, 1, 2]), random.choice([1, 2]))
    steps = np.stack([np.cos(heading), np.sin(heading)], 1)
    points = np.cumsum(steps / np.abs(steps).max(1, keepdims=True), 0)
    cells = np.rint(points - points[len(points) // 2] + middle).astype(np.int64)
    return np.concatenate([cells, np.c_[cells[1:, 0], cells[:-1, 1]]]) if family == "side steps" else cells


def road_map(family: str, contrast: int, size: int = 384, seed: int = 0) -> tuple[ow.World, NDArray[np.bool_]]:
    """A world of about `size`² cells whose land costs `contrast` times its roads, and the mask of the roads."""
    random, count = np.random.default_rng(seed), size // 10
    if family == "planet":
        world = ow.World.planet(size, round(size / 6**0.5))
        roads = np.zeros(world.shape, bool)
        turns = np.linspace(0, 2 * np.pi, 6 * world.shape[-1], endpoint=False)
        for _ in range(count // 2):
            axes = np.linalg.qr(random.normal(size=(3, 2)))[0]
            points = np.c_[np.cos(turns), np.sin(turns)] @ axes.T
            face, u, v, _ = world.cell_at([ow.Point(*point) for point in points]).T
            roads[face, v, u] = True
    else:
        world, roads = ow.World.flat(size, size), np.zeros((size, size), bool)
        cells = np.concatenate([_line(family, size, random) for _ in range(count)])
        x, y = cells[((cells >= 0) & (cells < size)).all(1)].T
        roads[y, x] = True
    world.set_cost(np.ones_like(roads), np.where(roads, 1, contrast))
    return world, roads


def ends(world: ow.World, among: NDArray[np.bool_], count: int) -> NDArray[np.int64]:
    """Seeded starts and goals in a mask."""
    return np.random.default_rng(0).choice(world.cell_at(among), (2, count))
