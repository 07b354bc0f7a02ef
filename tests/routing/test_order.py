import math
from itertools import permutations

import numpy as np
import pytest

from orbway.routing import _order


def total(costs, order):
    return costs[[0, *order], [*order, len(costs) - 1]].sum()


def hills(seed, count):
    """Costs among points, with a price on climbing."""
    x, y, z = np.random.default_rng(seed).random((3, count + 2))
    return np.hypot(x - x[:, None], y - y[:, None]) + 0.3 * (z - z[:, None]).clip(0) ** 2


@pytest.mark.parametrize("count", range(8))
def test_a_few_stops_get_the_cheapest_order(count):
    costs = hills(count, count)
    costs[np.random.default_rng(count).random(costs.shape) < 0.15] = math.inf
    order = _order.best_order(costs).tolist()
    assert sorted(order) == list(range(1, count + 1))
    assert total(costs, order) == pytest.approx(min(total(costs, each) for each in permutations(order)))


@pytest.mark.parametrize("seed", range(3))
def test_the_local_search_finds_the_cheapest_order_where_that_is_known(seed, monkeypatch):
    costs = hills(seed, 14)
    least = total(costs, _order.best_order(costs))
    monkeypatch.setattr(_order, "MOST_EXACT", 0)
    order = _order.best_order(costs)
    assert sorted(order) == list(range(1, 15))
    assert total(costs, order) == pytest.approx(least)
