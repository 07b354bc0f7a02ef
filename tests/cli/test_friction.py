import numpy as np
import pytest

import orbway as ow


def test_info_reports_friction_and_fences(orbway):
    world = ow.World.from_friction([[0.002, 5, 3000, np.nan]])
    world.add_fence((0, 0), (1, 0))
    ow.save(world, "w.orbway")
    lines = [" ".join(line.split()) for line in orbway("info w.orbway").out.splitlines()]
    assert {"friction 0.002 to 3,000; impassable in 1 cell (25.0%)", "fences 1"} <= set(lines)
    assert orbway("info w.orbway --json").json["friction"] == pytest.approx({"min": 0.002, "max": 3e3, "impassable": 1})


@pytest.mark.parametrize(("friction", "text"), [(1e-9, "4e-09,"), (1e15, "4e+15,")])
def test_tiny_and_huge_costs_keep_their_digits(orbway, tmp_path, friction, text):
    np.save("f.npy", np.full((2, 5), friction))
    assert text in orbway("route f.npy --kind friction --from 0,0 --to 4,0").out
    (tmp_path / "p.csv").write_text("name,x,y\na,0,0\nb,4,0\n")
    row = orbway("matrix f.npy p.csv --kind friction").out.splitlines()[1]
    assert float(row.split(",")[2]) == pytest.approx(4 * friction, rel=1e-4, abs=0)


@pytest.mark.parametrize(
    "command", ["route h.npy --from 0,0 --to 1,0 -o", "matrix h.npy p.csv -o", "info h.npy --plot"]
)
def test_a_result_cant_overwrite_the_friction(orbway, tmp_path, command):
    path = tmp_path / ("f.png" if "info" in command else "f.csv")
    path.write_text("1,2\n")
    assert "is an input" in orbway(command, path, "--friction", path).error
    assert path.read_text() == "1,2\n"
