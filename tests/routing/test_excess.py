"""How far over the optimum HPA* is, and that A* gives published lengths."""

import numpy as np
import pytest

import orbway as ow
from benchmarks import families, roads
from tests.routing.worlds import countryside

MOVING_AI = [
    "16room_000",
    "Berlin_0_256",
    "Paris_0_1024",
    "arena",
    "brc202d",
    "den520d",
    "maze512-4-0",
    "random512-10-0",
]


@pytest.fixture(scope="module", params=["generated", "costs512.npy"])
def terrain(request):
    if request.param == "generated":
        return ow.Navigator(ow.World.from_costs(countryside(0, 512)))
    return ow.Navigator(ow.World.from_costs(np.load(request.getfixturevalue("data") / "terrain" / request.param)))


def mainland(nav):
    """The cells of the largest island."""
    return nav.world.cell_at(nav.islands() == 1)


def excesses(nav, starts, goals, optima=None):
    if optima is None:
        optima = [route.cost for route in nav.routes(starts, goals, "astar", threads=1)]
    excess = np.array([route.cost for route in nav.routes(starts, goals, "hpa", threads=1)]) / optima - 1
    assert excess.min() > -1e-6
    return excess


def check_at_any_length(excess):
    assert excess.mean() <= 0.01
    assert np.quantile(excess, 0.99) <= 0.03
    assert excess.max() <= 0.10


def scenarios(data, name, count):
    """Starts, goals and published lengths, spread evenly from the shortest to the longest."""
    rows = np.loadtxt(data / "movingai" / f"{name}.map.scen", skiprows=1, usecols=range(4, 9))
    rows = rows[rows[:, 4] > 0]
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, count).astype(int))]
    return rows[:, :2].astype(int), rows[:, 2:4].astype(int), rows[:, 4]


@pytest.mark.parametrize(("least", "most", "count"), [(171, 1000, 200), (2, 48, 1000)], ids=["long", "short"])
def test_routes_over_open_country_are_within_half_a_percent(terrain, least, most, count):
    starts, goals = np.random.default_rng(0).choice(mainland(terrain), (2, 100_000))
    apart = np.linalg.norm(starts - goals, axis=1)
    chosen = np.flatnonzero((least <= apart) & (apart <= most))[:count]
    assert len(chosen) == count
    excess = excesses(terrain, starts[chosen], goals[chosen])
    assert excess.mean() <= 0.005
    assert excess.max() <= 0.05


@pytest.mark.parametrize("name", MOVING_AI)
def test_moving_ai_maps_give_published_lengths_and_nearly_so_with_hpa(data, name):
    nav = ow.Navigator(ow.load(data / "movingai" / f"{name}.map"))
    starts, goals, lengths = scenarios(data, name, 20)
    assert [route.cost for route in nav.routes(starts, goals, "astar")] == pytest.approx(lengths, rel=1e-5)
    starts, goals, lengths = scenarios(data, name, 500)
    # The published lengths have as few as six digits.
    check_at_any_length(excesses(nav, starts, goals, lengths * (1 - 1e-5)))


def test_routes_on_a_generated_planet_are_within_one_percent():
    nav = ow.Navigator(ow.generate_planet(seed=0, cells=192))
    check_at_any_length(excesses(nav, *np.random.default_rng(0).choice(mainland(nav), (2, 300))))


@pytest.mark.parametrize("name", families.ROUGH)
def test_routes_over_rough_ground_are_within_one_percent(name):
    nav, _ = families.ROUGH[name](256)
    starts, goals = roads.ends(nav.world, nav.islands() == 1, 40)
    excess = excesses(nav, starts, goals)
    assert excess.mean() <= 0.01
    assert excess.max() <= 0.05
