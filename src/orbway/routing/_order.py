"""The order in which to visit stops, given the costs between them. The way back may cost otherwise."""

import numpy as np

from orbway.base._arrays import Floats, Ints

MOST_EXACT = 16
"""Up to so many stops the order is the cheapest there is."""
_LONGEST_MOVED = 3
_KICKS_WORK, _MOST_KICKS = 4_000_000, 600
_GAIN = 1e-9
"""As a share of the dearest step. A move that saves less may be rounding."""


def best_order(costs: Floats) -> Ints:
    """The indices between the first and the last of a square matrix, in the order of a cheap way through them all.

    It takes as few steps of infinite cost as it can.
    """
    is_way, count = np.isfinite(costs), len(costs) - 2
    dearest = costs.max(where=is_way, initial=0) or 1.0
    costs = np.where(is_way, costs / dearest, len(costs))
    if count < 2:
        return np.arange(1, count + 1)
    return _by_subsets(costs) if count <= MOST_EXACT else _by_local_search(costs)[1:-1]


def _by_subsets(costs: Floats) -> Ints:
    """Held and Karp's way: the least cost of visiting each set of stops, for each that may come last."""
    count, between = len(costs) - 2, costs[1:-1, 1:-1]
    stops, sets = np.arange(count), np.arange(1 << count)
    holds = (sets[:, None] >> stops) & 1 > 0
    least, sizes = np.full(holds.shape, np.inf), holds.sum(axis=1)
    least[1 << stops, stops] = costs[0, 1:-1]
    for size in range(2, count + 1):
        layer = sets[sizes == size]
        for last in range(count):
            ending = layer[holds[layer, last]]
            least[ending, last] = (least[ending ^ (1 << last)] + between[:, last]).min(axis=1)
    order, left = [count + 1], len(sets) - 1
    while left:
        last = int((least[left] + costs[1:-1, order[-1]]).argmin())
        order.append(last + 1)
        left ^= 1 << last
    return np.array(order[:0:-1])


def _by_local_search(costs: Floats) -> Ints:
    """From the nearest stop each time, improved by moves, and again after each of some seeded kicks."""
    tour, left = [0], list(range(1, len(costs) - 1))
    while left:
        tour.append(left.pop(int(costs[tour[-1], left].argmin())))
    best, random = _improved(costs, np.array([*tour, len(costs) - 1])), np.random.default_rng(0)
    for _ in range(min(_KICKS_WORK // costs.size, _MOST_KICKS)):
        a, b, c, d = np.sort(random.choice(len(best) - 1, 4, replace=False)) + 1
        other = _improved(costs, np.concatenate([best[:a], best[c:d], best[b:c], best[a:b], best[d:]]))
        if costs[other[:-1], other[1:]].sum() < costs[best[:-1], best[1:]].sum():
            best = other
    return best


def _improved(costs: Floats, tour: Ints) -> Ints:
    """Take the best move while one helps: a stretch is turned round (2-opt), or a short one put elsewhere (Or-opt)."""
    gaps = np.arange(len(tour) - 1)
    later = gaps - gaps[:, None]
    while True:
        # Gap i lies between the stops i and i + 1 of the tour.
        among = costs[np.ix_(tour, tour)]
        steps = np.diagonal(among, 1)
        turned = np.append(0, (np.diagonal(among, -1) - steps).cumsum())
        changes = among[:-1, :-1] + among[1:, 1:] - steps[:, None] - steps + turned[:-1] - turned[1:, None]
        changes[later < 2] = np.inf
        i, j = divmod(int(changes.argmin()), len(gaps))
        best, parts = changes[i, j], [tour[: i + 1], tour[j:i:-1], tour[j + 1 :]]
        for size in range(1, _LONGEST_MOVED + 1):
            closing = np.diagonal(among, size + 1) - steps[:-size] - steps[size:]
            changes = closing[:, None] + among.T[1:-size, :-1] + among[size:-1, 1:] - steps
            changes[(later[:-size] >= 0) & (later[:-size] <= size)] = np.inf
            i, j = divmod(int(changes.argmin()), len(gaps))
            if changes[i, j] < best:
                moved = slice(i + 1, i + 1 + size)
                rest, at = np.delete(tour, moved), j + 1 - size * (j > i)
                best, parts = changes[i, j], [rest[:at], tour[moved], rest[at:]]
        if best > -_GAIN:
            return tour
        tour = np.concatenate(parts)
