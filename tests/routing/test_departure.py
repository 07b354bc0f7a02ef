import math

import pytest

import orbway as ow
from orbway.routing._departure import latest_departure


def leave(closes, end=100):
    """From the third cell of a lane, to either end, at a cell a second."""
    return latest_departure(ow.Navigator(ow.World.flat(10, 1)), (2, 0), [(0, 0), (9, 0)], closes, 1.0, end)


@pytest.mark.parametrize("far_closes", [30.7, 31.7, 64.7, 104.7])
def test_the_last_way_out_is_the_long_one(far_closes):
    now, second, last = leave({(1, 0): 10, (8, 0): far_closes})
    assert (now.goal_index, last.goal_index) == (0, 1)
    assert second == math.floor(far_closes - 7)


def test_a_way_that_stays_open_has_no_last_moment():
    _, second, last = leave({(1, 0): 10})
    assert (second, last.goal_index) == (math.inf, 1)


def test_there_is_no_moment_if_it_is_too_late_already():
    now, second, last = leave({(1, 0): 0.2, (8, 0): 3})
    assert (bool(now), second, bool(last)) == (False, None, False)
