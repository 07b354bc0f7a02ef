import math

import pytest

import orbway as ow

EARTH = 6_371_000


@pytest.mark.parametrize("angle", [0, 1 / EARTH, 1e-3, math.pi / 2, 3, math.pi])
def test_great_circle_distance_is_accurate_from_a_metre_to_the_antipode(angle):
    a, b = (EARTH, 0, 0), (2 * EARTH * math.cos(angle), 2 * EARTH * math.sin(angle), 0)
    assert ow.great_circle_distance(a, b, (0, 0, 0), EARTH) == pytest.approx(EARTH * angle, rel=1e-12)


def test_the_centre_is_subtracted_before_anything_is_rounded():
    far = 10**30
    distance = ow.great_circle_distance((far + EARTH, far, far), (far + EARTH, far + 1, far), (far,) * 3, EARTH)
    assert distance == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize(("degrees", "walkable"), [(0, True), (30, True), (45, True), (45.001, False), (180, False)])
def test_ground_is_walkable_up_to_45_degrees_whichever_way_is_down(degrees, walkable):
    up, aside = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    assert ow.is_walkable((aside, up, 0), (0, -1, 0)) is walkable
    assert ow.is_walkable((-up, 0, aside), (9.8, 0, 0)) is walkable


def test_a_slope_limit_can_be_given():
    assert not ow.is_walkable((1, 2, 0), (0, -1, 0), max_slope=0.4)
    assert ow.is_walkable((1, 0, 0), (0, -1, 0), max_slope=math.pi / 2)


def test_edge_cost_grows_with_slope_uphill_and_down():
    assert ow.edge_cost(7, 7, 3) == 3
    assert ow.edge_cost(0, 3, 3) == ow.edge_cost(3, 0, 3) == pytest.approx(6)
    assert ow.edge_cost(0, 1, math.sqrt(3), 3) == pytest.approx(3 * math.sqrt(3))
    assert ow.edge_cost(0, 5, 0) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ow.great_circle_distance((0, 0, 0), (1, 0, 0), (0, 0, 0), 1), "pos_a .* no direction"),
        (lambda: ow.great_circle_distance((1, 0, 0), (1, 0), (0, 0, 0), 1), "pos_b must be three"),
        (lambda: ow.great_circle_distance((1, 0, 0), (0, 1, 0), (0, 0, 0), -1), "planet_radius"),
        (lambda: ow.is_walkable((0, 1, 0), (0, -1, 0), 45), r"math.radians\(45\)"),
        (lambda: ow.is_walkable((0, math.nan, 0), (0, -1, 0)), "surface_normal"),
        (lambda: ow.edge_cost(0, 1, -1), "surface_distance"),
        (lambda: ow.edge_cost("0", 1, 1), "from_height"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ow.OrbwayError, match=message):
        call()
