"""The search for discs, against a look at every one."""

import numpy as np
import pytest

from orbway.runtime._kernels import kernel
from orbway.simulation.movers.motion.bodies._buckets import MOST_FOUND, empty, enter, find, make_buckets, sort


@kernel
def fill(buckets, centres, radii, levels, tiers, sorted_after):
    empty(buckets)
    for index in range(len(radii)):
        centre = centres[index, 0], centres[index, 1], centres[index, 2]
        enter(buckets, index, centre, radii[index], (levels[index], levels[index]), tiers[index])
        if index == sorted_after:
            sort(buckets)


@kernel
def search(buckets, point, level, reach, but, found):
    return find(buckets, point, (level, level), reach, but, found)


@pytest.mark.parametrize("terraced", [False, True])
@pytest.mark.parametrize("is_planet", [False, True])
@pytest.mark.parametrize("count", [3, 300])
def test_it_finds_all_that_are_in_reach_and_each_once(count, is_planet, terraced):
    rng = np.random.default_rng(count)
    centres, levels = rng.uniform(-9, 9, (count, 3)) * (1, 1, is_planet), rng.integers(3, size=count)
    radii, found, total = 10 ** rng.uniform(-2, 0, count), np.zeros(MOST_FOUND, np.int32), 0
    buckets, tiers = make_buckets(radii, count, 1e-9, is_planet, terraced)
    fill(buckets, centres, radii, levels, tiers, 2 * count // 3)
    for point, reach in zip(rng.permutation(centres)[:40], rng.uniform(0, 7, 40), strict=False):
        near = (np.linalg.norm(centres - point, axis=1) < reach + radii) & (np.abs(levels - 1) <= terraced)
        near[[0, 7 % count]] = False
        number = search(buckets, tuple(point), 1, reach, (0, 7 % count), found)
        assert sorted(found[:number]) == np.flatnonzero(near).tolist()
        total += number
    assert total > 100 or count == 3
