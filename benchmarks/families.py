"""HPA* against A* on maps of every kind. Where a real map is absent, a generated one stands in. Tests use them too."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter

import orbway as ow
from benchmarks import roads, terrain
from benchmarks.report import Report, side_by_side

_SIZE, _PAIRS, _TIMED = 512, 200, 50
_HIKER = ow.Walker(slope_cost="tobler")

Family = tuple[ow.Navigator, np.ndarray | None]
"""A navigator, and a mask for the ends of its routes, or None for the largest island."""


def _of_costs(costs: np.ndarray) -> Family:
    return ow.Navigator(ow.World.from_costs(costs)), None


def _noise(size: int) -> Family:
    return _of_costs(np.random.default_rng(0).integers(1, 256, (size, size)))


def _friction_patches(size: int) -> Family:
    return ow.Navigator(ow.World.from_friction(terrain.friction(size, 6))), None


def _friction_noise(size: int) -> Family:
    return ow.Navigator(ow.World.from_friction(10 ** np.random.default_rng(0).uniform(0, 6, (size, size)))), None


def _mountains(size: int) -> Family:
    rises = (gaussian_filter(np.random.default_rng(n).normal(size=(size, size)), n) for n in (2, 6, 20))
    heights = sum(metres * rise / rise.std() for metres, rise in zip((8, 40, 200), rises, strict=True))
    return ow.Navigator(ow.World.flat(size, size, heights=heights, cell_size=30), _HIKER), None


def _front_range(size: int, cell_size: float | None = None) -> Family:
    path = terrain.DATA / "regions" / "front_range.asc"
    return (
        (ow.Navigator(ow.load(path, crs="EPSG:4326", cell_size=cell_size), _HIKER), None)
        if path.is_file()
        else _mountains(size)
    )


def _pillars(size: int) -> Family:
    costs = np.full((size, size), 10)
    costs[::2, ::2] = 0
    return _of_costs(costs)


def _scattered_walls(size: int) -> Family:
    return _of_costs(np.where(np.random.default_rng(0).random((size, size)) < 0.3, 0, 10))


def _links(size: int) -> Family:
    costs = terrain.costs(size)
    nav, random = _of_costs(costs)[0], np.random.default_rng(0)
    for a, b in random.choice(np.argwhere(costs.T), (300, 2)):
        nav.world.add_link(a, b, random.uniform(1, 50))
    return nav, None


def _roads(family: str, contrast: int) -> Family:
    world, mask = roads.road_map(family, contrast)
    return ow.Navigator(world), mask


def _game(size: int, name: str) -> Family:
    path = terrain.DATA / "movingai" / f"{name}.map"
    return (ow.Navigator(ow.load(path)), None) if path.is_file() else _scattered_walls(size)


ROUGH: dict[str, Callable[[int], Family]] = {
    "noise of 1 to 255": _noise,
    "friction over six decades, in patches": _friction_patches,
    "friction over six decades, cell by cell": _friction_noise,
    "front_range.asc with Tobler": _front_range,
    "the same at 25 m": lambda size: _front_range(size, 25),
    "generated mountains with Tobler": _mountains,
}
OTHERS: dict[str, Callable[[int], Family]] = {
    "open ground": lambda size: _of_costs(np.full((size, size), 10)),
    "pillars": _pillars,
    "30% scattered walls": _scattered_walls,
    "300 links": _links,
    "road to road at 255:1": lambda _: _roads("curved", 255),
    "road to road on a planet": lambda _: _roads("planet", 20),
    "a maze": lambda size: _game(size, "maze512-4-0"),
    "rooms": lambda size: _game(size, "16room_000"),
    "a small game map": lambda size: _game(size, "den520d"),
}


def _measure(report: Report, name: str) -> None:
    nav, mask = (ROUGH | OTHERS)[name](_SIZE)
    starts, goals = roads.ends(nav.world, nav.islands() == 1 if mask is None else mask, _PAIRS)
    quick, exact = ([route.cost for route in nav.routes(starts, goals, way)] for way in ("hpa", "astar"))
    excess = 100 * (np.divide(quick, exact, out=np.ones(_PAIRS), where=np.greater(exact, 0)) - 1)
    report.row(f"{name}: mean excess", excess.mean(), "%", at_most=1)
    report.row(f"{name}: worst excess", excess.max(), "%", at_most=5)
    pairs = [(tuple(a), tuple(b)) for a, b in zip(starts.tolist()[:_TIMED], goals.tolist(), strict=False)]
    nav._cache.update(hierarchy=True)
    hpa, astar = side_by_side([lambda a, b, way=way: nav.route(a, b, way).cells for way in ("hpa", "astar")], pairs)
    report.row(f"{name}: HPA*'s time against A*'s", hpa / astar, "×", at_most=1.2)


def run(report: Report) -> None:
    for name in ROUGH | OTHERS:
        _measure(report, name)
