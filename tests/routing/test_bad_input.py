"""Bad input raises an Orbway error that is also the fitting built-in, and names the argument."""

import math

import numpy as np
import pytest

import orbway as ow

A, B = (0, 0), (3, 1)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda nav: nav.route(A, (4, 0)), IndexError, r"goal \(4, 0\)"),
        (lambda nav: nav.route((0, 0, 1), B), IndexError, "start"),
        (lambda nav: nav.route((10**30, 0), B), ValueError, "start"),
        (lambda nav: nav.route((math.nan, 0), B), ValueError, "start"),
        (lambda nav: nav.route((0.5, 0), B), ValueError, "start"),
        (lambda nav: nav.route((0,), B), ValueError, "start"),
        (lambda nav: nav.route([A, B], B), ValueError, "start"),
        (lambda nav: nav.route(A, None), ValueError, "goal"),
        (lambda nav: nav.route(A, B, "dijkstra"), ValueError, "algorithm.*dijkstra"),
        (lambda nav: nav.route(A, B, max_nodes=-1), ValueError, "max_nodes.*-1"),
        (lambda nav: nav.route(A, B, partial="no"), TypeError, "partial"),
        (lambda nav: nav.route(A, B).sample(0), ValueError, "spacing"),
        (lambda nav: nav.route(A, B).sample(1e-12), ValueError, "spacing"),
        (lambda nav: nav.routes([A, B], [A, B, B]), ValueError, "starts has 2.*goals has 3"),
        (lambda nav: nav.routes([A, (9, 9)], B), IndexError, "starts"),
        (lambda nav: nav.routes(A, B, threads=0), ValueError, "threads"),
        (lambda nav: nav.nearest(A, np.ones((3, 3), bool)), ValueError, "goals"),
        (lambda nav: nav.reachable(A, (0, -1)), IndexError, "goal"),
        (lambda nav: nav.neighbors((7, 7)), IndexError, "cell"),
        (lambda nav: nav.islands(3), IndexError, "level"),
        (lambda nav: nav.cost_field(A, -1), ValueError, "max_cost"),
        (lambda nav: nav.cost_field(A, math.nan), ValueError, "max_cost"),
        (lambda nav: nav.cost_field(A, np.ones(2)), TypeError, "max_cost"),
        (lambda nav: nav.cost_field(A, direction="up"), ValueError, "direction"),
        (lambda nav: nav.cost_field(A).route((5, 5)), IndexError, "start"),
        (lambda nav: nav.cost_matrix([A], [(5, 5)]), IndexError, "destinations"),
        (lambda nav: nav.cost_matrix([A], progress=True), TypeError, "progress"),
        (lambda nav: ow.Navigator(np.ones((2, 2))), TypeError, "world"),
        (lambda nav: ow.Navigator(nav.world, "boat"), TypeError, "walker"),
        (lambda nav: ow.find_path(A, B, nav.world), TypeError, "nav"),
    ],
)
def test_a_bad_query_is_refused_and_does_no_harm(call, error, words):
    nav = ow.Navigator(ow.World.flat(4, 2))
    with pytest.raises(error, match=words) as raised:
        call(nav)
    assert isinstance(raised.value, ow.OrbwayError)
    assert nav.route(A, B).cost == pytest.approx(2 + math.sqrt(2))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_slope", value) for value in (-0.1, 45, math.nan, "steep")),
        *(("slope_penalty", value) for value in (-1, math.inf, 1e9)),
        *(("costs", value) for value in ({"lava": 1}, {"mud": 256}, {"mud": 1.5}, {"mud": [1, 2]}, ["mud"])),
        *(("width", value) for value in (0, -2, 1.5, 1001)),
        *(("slope_cost", value) for value in ("naismith", [], [(0, 1), (0, 2)], [(30, 1)], [(0, 0)], math.sin)),
        ("diagonals", "no"),
        ("max_wade", 8),
        ("height", 0),
        ("max_step", -1),
        ("slope_rule", "mean"),
    ],
    ids=str,
)
def test_a_bad_walker_is_refused(name, value):
    with pytest.raises(ow.OrbwayError, match=name):
        ow.Walker(**{name: value})


def test_a_slope_in_degrees_gets_a_hint():
    with pytest.raises(ow.InvalidValueError, match="degrees"):
        ow.Walker(max_slope=30)
