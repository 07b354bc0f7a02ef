import math

import numpy as np
import pytest

import orbway as ow

PUBLISHED = {
    "herzog": [1337.8, 278.19, -517.39, -78.199, 93.419, 19.825, 1.64],
    "minetti": [280.5, -58.7, -76.8, 51.9, 19.6, 2.5],
}


@pytest.fixture
def step_cost(orbway, tmp_path):
    def run(gradient, *flags):
        np.save(tmp_path / "step.npy", [[0.0, gradient]])
        return orbway("route step.npy --kind heights --from 0,0 --to 1,0 --max-slope 80 --json", *flags)

    return run


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize("gradient", [-0.45, -0.1, 0, 0.23])
def test_published_functions(step_cost, name, gradient):
    expected = np.polyval(PUBLISHED[name], gradient) / PUBLISHED[name][-1]
    assert step_cost(gradient, "--slope-cost", name.title()).json["cost"] == pytest.approx(expected, rel=2e-3)
    assert ow.Walker(slope_cost=name) == ow.Walker(slope_cost=getattr(ow, name.upper()))


@pytest.mark.parametrize("table", [ow.HERZOG, ow.MINETTI])
def test_a_steeper_slope_is_never_cheaper_past_the_best_descent(table):
    factors = np.array(table)[:, 1]
    assert (np.diff(factors[factors.argmin() :]) >= 0).all()
    assert (np.diff(factors[: factors.argmin()]) <= 0.01).all(), "Minetti's polynomial turns just before its end"


@pytest.mark.parametrize(
    "text",
    [
        "-45,2\n0,1\n45,4.5\n",
        "45 4.5\n0 1\n-45 2\n",
        "Our mules;\nSlope (%);Factor\n-100;2\n\n0;1\n100;4,5\n;\n",
        "Cost,Angle\n2,-45\n1,0\n4.5,45\n",
        "# From table 2\nNote,Slope,Slope factor\ndown,-45,2\n,0,1\nup,45,4.5\n",
    ],
)
def test_a_table_of_ones_own(step_cost, tmp_path, text):
    (tmp_path / "mules.csv").write_text(text)
    for table in "mules.csv", "-45=2,0=1,45=4.5":
        assert step_cost(math.tan(math.radians(9)), "--slope-cost", table).json["cost"] == pytest.approx(1.7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1\n20,-1\n", "line 2 has 20 and -1"),
        ("0,1\n20\n9,2\n", "line 2 doesn't hold two numbers"),
        ("slope,factor\n#DIV/0!,2\n0,1\n", "line 2 doesn't hold two numbers"),
        ("0,1\n0,2\n", "a second factor"),
        ("slope,speed\n0,5\n", "'speed' in a heading"),
        ("slope,factor\n", "no rows"),
    ],
)
def test_a_bad_table_is_refused(step_cost, tmp_path, text, message):
    (tmp_path / "mules.csv").write_text(text)
    assert message in step_cost(0, "--slope-cost mules.csv").error


def test_bad_flags_are_refused(step_cost):
    assert "tobler, herzog, minetti" in step_cost(0, "--slope-cost naismith").error
    assert "--max-up" in step_cost(0, "--slope-cost 0=1,30=wall").error
    assert "--slope-cost" in step_cost(0, "--slope-cost 0=0").error
    assert "both price slopes" in step_cost(0, "--slope-cost herzog --tobler").error
