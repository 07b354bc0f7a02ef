"""HPA* against A* on maps of every kind: it has to be close to the optimum, and never much slower."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter

import orbway as ow
from benchmarks import roads, terrain
from benchmarks.report import Report, mean_seconds

_SIZE, _PAIRS, _TIMED = 512, 300, 60
_HIKER = ow.Walker(slope_cost="tobler")

Family = tuple[ow.Navigator, np.ndarray | None]
"""A navigator, and a mask for the ends of its routes, or None for the largest island."""


def _of_costs(costs: np.ndarray) -> Family:
    return ow.Navigator(ow.World.from_costs(costs)), None


def _noise() -> Family:
    return _of_costs(np.random.default_rng(0).integers(1, 256, (_SIZE, _SIZE)))


def _friction_patches() -> Family:
    return ow.Navigator(ow.World.from_friction(terrain.friction(_SIZE, 6))), None


def _friction_noise() -> Family:
    return ow.Navigator(ow.World.from_friction(10 ** np.random.default_rng(0).uniform(0, 6, (_SIZE, _SIZE)))), None


def _mountains() -> Family:
    rises = (gaussian_filter(np.random.default_rng(n).normal(size=(_SIZE, _SIZE)), n) for n in (2, 6, 20))
    heights = sum(metres * rise / rise.std() for metres, rise in zip((8, 40, 200), rises, strict=True))
    return ow.Navigator(ow.World.flat(_SIZE, _SIZE, heights=heights, cell_size=30), _HIKER), None


def _front_range(cell_size: float | None = None) -> Family:
    path = terrain.DATA / "regions" / "front_range.asc"
    return (
        (ow.Navigator(ow.load(path, crs="EPSG:4326", cell_size=cell_size), _HIKER), None)
        if path.is_file()
        else _mountains()
    )


def _pillars() -> Family:
    costs = np.full((_SIZE, _SIZE), 10)
    costs[::2, ::2] = 0
    return _of_costs(costs)


def _scattered_walls() -> Family:
    return _of_costs(np.where(np.random.default_rng(0).random((_SIZE, _SIZE)) < 0.3, 0, 10))


def _links() -> Family:
    costs = terrain.costs(_SIZE)
    nav, random = _of_costs(costs)[0], np.random.default_rng(0)
    for a, b in random.choice(np.argwhere(costs.T), (300, 2)):
        nav.world.add_link(a, b, random.uniform(1, 50))
    return nav, None


def _roads(family: str, contrast: int) -> Family:
    world, mask = roads.road_map(family, contrast)
    return ow.Navigator(world), mask


def _game(name: str) -> Family:
    path = terrain.DATA / "movingai" / f"{name}.map"
    return (ow.Navigator(ow.load(path)), None) if path.is_file() else _scattered_walls()


ROUGH: dict[str, Callable[[], Family]] = {
    "noise of 1 to 255": _noise,
    "friction over six decades, in patches": _friction_patches,
    "friction over six decades, cell by cell": _friction_noise,
    "front_range.asc with Tobler": _front_range,
    "the same at 25 m": lambda: _front_range(25),
    "generated mountains with Tobler": _mountains,
}
OTHERS: dict[str, Callable[[], Family]] = {
    "open ground": lambda: _of_costs(np.full((_SIZE, _SIZE), 10)),
    "pillars": _pillars,
    "30% scattered walls": _scattered_walls,
    "300 links": _links,
    "road to road at 255:1": lambda: _roads("curved", 255),
    "road to road on a planet": lambda: _roads("planet", 20),
    "a maze": lambda: _game("maze512-4-0"),
    "rooms": lambda: _game("16room_000"),
    "a small game map": lambda: _game("den520d"),
}


def measure(report: Report, name: str) -> None:
    nav, mask = (ROUGH | OTHERS)[name]()
    starts, goals = roads.ends(nav.world, nav.islands() == 1 if mask is None else mask, _PAIRS)
    quick, exact = ([route.cost for route in nav.routes(starts, goals, way)] for way in ("hpa", "astar"))
    excess = 100 * (np.divide(quick, exact, out=np.ones(_PAIRS), where=np.greater(exact, 0)) - 1)
    report.row(f"{name}: mean excess", excess.mean(), "%", at_most=1)
    report.row(f"{name}: worst excess", excess.max(), "%", at_most=5)
    pairs = [(tuple(a), tuple(b)) for a, b in zip(starts.tolist()[:_TIMED], goals.tolist(), strict=False)]
    hpa, astar = (mean_seconds(lambda a, b, way=way: nav.route(a, b, way).cells, pairs) for way in ("hpa", "astar"))
    report.row(f"{name}: HPA*'s time against A*'s", hpa / astar, "×", at_most=1.2)


def run(report: Report) -> None:
    for name in ROUGH | OTHERS:
        measure(report, name)
