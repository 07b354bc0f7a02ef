from pathlib import Path

import numpy as np
import pytest

import orbway as ow


def test_info_counts_costs_and_islands(orbway, yard):
    report = orbway("info", yard, "--json --plot islands.png").json
    assert (report["shape"], report["costs"], report["walkable"]) == ([2, 6], {"10": 8, "17": 2}, 10)
    assert [(island["cells"], island["cell"]) for island in report["largest_islands"]] == [
        (8, [0, 0, 0]),
        (2, [5, 0, 0]),
    ]
    assert Path("islands.png").stat().st_size > 0
    text = orbway("info", yard).out
    assert all(part in text for part in ("6 x 2 cells", "gate (0,0)", "2 cells (16.7%), such as 5,0"))


def test_islands_are_those_of_the_walker(orbway):
    Path("a.txt").write_text(".m.")
    assert [orbway("info a.txt --json", flags).json["islands"] for flags in ("", "--walker-costs mud=wall")] == [1, 2]


def test_info_gives_heights_and_holes(orbway):
    np.save("a.npy", [[1, np.nan, 4]])
    report = orbway("info a.npy --height-scale 2 --json").json
    assert (report["heights"], report["holes"]) == ({"min": 2, "mean": 5, "max": 8}, 1)


def test_a_world_with_nowhere_to_stand(orbway):
    Path("a.txt").write_text("??")
    assert "walkable  0 cells" in orbway("info a.txt").out


def test_land_cover_and_layers_come_from_flags(orbway, data):
    np.save("heights.npy", np.zeros((1, 3)))
    np.save("cover.npy", [[11, 41, 82]])
    flags = "--costs cover.npy --cost-table 11=wall,41=14 --cost-table 82=8"
    assert orbway("info heights.npy --json", flags).json["costs"] == {"8": 1, "14": 1}
    flags = "--solid-layers Above --cost-layers Ground=12"
    assert orbway("info", data / "tiled/orthogonal/orthogonal.tmx", flags, "--json").json["costs"] == {"12": 75}


def test_generated_worlds_follow_their_seed_and_size(orbway):
    report = orbway("info planet --seed 2 --cells 8 --radius 500 --json").json
    assert report["heights"]["max"] == pytest.approx(ow.generate_planet(2, 8, radius=500).ground().max())
    assert orbway("info colony --cells 32 --level 1 --json").json["shape"] == [32, 32]
    assert "on demand" in orbway("info planet --cells 10000000").out


def test_it_describes_every_level_of_a_voxel_world(orbway):
    blocks = np.zeros((6, 4, 5), bool)
    blocks[:3] = True
    ow.save(ow.World.from_voxels(blocks), "blocks.orbway")
    report = orbway("info blocks.orbway --json").json
    assert (report["walkable"], report["largest_islands"][0]["cell"]) == (20, [0, 0, 3])
    assert orbway("info blocks.orbway --level 1 --json").json["walkable"] == 0
